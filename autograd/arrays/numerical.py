"""NumPy's numerical methods: grids, differences, integrals and interpolation, and a few functions of each element."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.arrays import scalars
from autograd.arrays.dispatch import implements, records
from autograd.arrays.indexing import choose, mapped
from autograd.arrays.interface import array, as_array, as_operand, broadcast, kind_of, run, widest
from autograd.arrays.loops import elements, ordering
from autograd.arrays.objects import is_recording
from autograd.arrays.shaping import part
from autograd.core.ops import SIN
from autograd.support.selected import WHERE


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is None or high is None:
        return np.maximum(a, low) if low is not None else np.positive(a) if high is None else np.minimum(a, high)
    operands = [as_operand(x) for x in (a, low, high)]
    return mapped(scalars.clip, widest(*map(kind_of, operands)) if is_recording() else float, *operands)


@implements(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale if decimals else np.rint(a)


def _sinc(x: Any) -> Any:
    angle = math.pi * x
    square, series = angle * angle, 1.0
    for k in range(12, 0, -2):  # near 0, the derivatives of the quotient would lose their digits
        series = 1.0 - series * square / (k * (k + 1))
    return WHERE(square < 0.1, series, scalars.divide(SIN(angle), angle))


implements(np.fix)(np.trunc)
implements(np.sinc)(lambda x: mapped(_sinc, float, x))


@implements(np.linspace)
def _linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    start, stop = as_array(start), as_array(stop)
    steps = num - 1 if endpoint else num
    step = (stop - start) / steps if steps > 0 else math.nan
    counts = run(elements.counting, num).reshape(-1, *[1] * max(start.ndim, stop.ndim))
    out = counts * (step if steps > 0 else stop - start) + start
    if endpoint and num > 1:
        out[-1] = as_operand(stop)
    out = np.moveaxis(out if dtype is None else out.astype(dtype), 0, axis)
    return (out, step) if retstep else out


@implements(np.logspace)
def _logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    return np.power(base, np.linspace(start, stop, num, endpoint))


@implements(np.geomspace)
def _geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    ratio = np.divide(stop, start)
    return start * np.power(ratio, np.linspace(0, 1, num, endpoint).reshape(-1, *[1] * np.ndim(ratio)))


def _neighbours(a: Any, axis: int) -> tuple[Any, Any]:
    return part(a, axis, slice(None, -1)), part(a, axis, slice(1, None))


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = as_array(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if n and (prepend is not None or append is not None):
        edge = tuple(1 if k == axis % a.ndim else size for k, size in enumerate(a.shape))
        parts = [as_array(x) for x in (prepend, a, append) if x is not None]
        a = np.concatenate([x if x.ndim else broadcast(x, edge) for x in parts], axis)
    for _ in range(n):
        before, after = _neighbours(a, axis)
        a = after != before if kind_of(a) is bool else after - before
    return a


@implements(np.trapezoid)
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = as_array(y)
    if x is not None:
        x = as_array(x)
        dx = np.diff(x).reshape(-1, *[1] * (y.ndim - 1 - axis % y.ndim)) if x.ndim == 1 else np.diff(x, axis=axis)
    before, after = _neighbours(y, axis)
    return np.sum(dx * (after + before) / 2.0, axis)


@implements(np.gradient)
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = as_array(f)
    axes = normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    if len(spacings) <= 1 and not any(map(np.ndim, spacings)):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    slopes = [_slopes(np.moveaxis(f, k, -1), as_array(h), edge_order) for k, h in zip(axes, spacings, strict=True)]
    out = tuple(np.moveaxis(slope, -1, k) for slope, k in zip(slopes, axes, strict=True))
    return out if len(out) > 1 else out[0]


def _slopes(f: Any, spacing: Any, edge_order: int) -> Any:
    """Along the last axis, the slope of the parabola through each point and its two neighbours."""
    n = f.shape[-1]
    if edge_order not in (1, 2) or n <= edge_order or spacing.shape not in ((), (n,)):
        raise ValueError("gradient needs an edge_order of 1 or 2, more points than that, and one step or all places.")
    h = np.diff(spacing) if spacing.ndim else broadcast(spacing, (n - 1,))
    chords = np.diff(f) / h
    bend = np.diff(chords) / (h[:-1] + h[1:])
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        first, last = first - h[:1] * bend[..., :1], last + h[-1:] * bend[..., -1:]
    inner = chords[..., :-1] + h[:-1] * bend if spacing.ndim else (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
    return np.concatenate([first, inner, last], -1)


@implements(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = as_array(x), as_array(xp), as_array(fp)
    if xp.ndim != 1 or xp.shape != fp.shape or not len(xp):
        raise ValueError(f"interp needs xp and fp of one length, not 0, but got shapes {xp.shape} and {fp.shape}.")
    if period is not None:
        period = abs(period)
        order = np.argsort(xp % period)
        x, xp, fp = as_array(x % period), np.take(xp % period, order), np.take(fp, order)
        xp, fp = np.concatenate([xp[-1:] - period, xp, xp[:1] + period]), np.concatenate([fp[-1:], fp, fp[:1]])
    left, right = as_operand(fp[0] if left is None else left), as_operand(fp[-1] if right is None else right)
    return as_operand(run(ordering.interpolate, x, xp, fp, left, right))


@records(np.vander)
def _vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    powers = np.stack([x**k for k in range(len(x) if N is None else N)], 1)
    return powers if increasing else powers[:, ::-1]


@implements(np.unwrap)
def _unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: float = 2 * math.pi) -> Any:
    steps = np.diff(p, axis=axis)
    turns = choose(np.abs(steps) <= period / 2, 0.0, np.rint(steps / period))
    turns = turns if discont is None else choose(np.abs(steps) < discont, 0.0, turns)
    out = array(p)
    part(out, axis, slice(1, None))[...] -= period * np.cumsum(turns, axis)
    return out
