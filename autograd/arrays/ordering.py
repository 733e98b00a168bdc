"""NumPy's functions that compare elements: sorting, searching, quantiles, and the tests that have no gradient."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.arrays.dispatch import Function, implements, on_objects
from autograd.arrays.indexing import choose, converted
from autograd.arrays.interface import as_array, as_operand, is_numbers, moved_last, run
from autograd.arrays.loops import ordering, reductions
from autograd.arrays.loops.elements import counting
from autograd.arrays.objects import ARRAYS, is_recording, plain
from autograd.arrays.selections import Selection
from autograd.arrays.shaping import part
from autograd.arrays.trees import numbers
from autograd.core.value import Value
from autograd.functions.requiring import require
from autograd.support import recording


def _numbers(x: Any) -> Any:
    if isinstance(x, Value):
        return x._data
    if isinstance(x, ARRAYS) and not is_numbers(x):
        return numbers(x)
    return type(x)(map(_numbers, x)) if type(x) in (list, tuple) else plain(x)


def _level(function: Function, recorded: Function | None = None) -> None:
    """Implement a function that has no gradient, so that eagerly NumPy can run it on the plain numbers."""

    def ours(*args: Any, **options: Any) -> Any:
        if not is_recording():
            return function(*_numbers(args), **{name: _numbers(x) for name, x in options.items()})
        if recorded is None:
            raise recording.trace_error(
                f"np.{function.__name__} was called on Values",
                "Call it outside the function, or keep every element and choose with np.where(condition, a, b).",
            )
        return recorded(*args, **options)

    implements(function)(ours)


def _place_of_extreme(sign: float, a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    lines = as_array(a).ravel() if axis is None else moved_last(a, [axis])
    if not lines.shape[-1]:
        raise ValueError("attempt to get argmax or argmin of an empty sequence")
    out = run(reductions.reduce, ordering.place_of_extreme, lines, lines.ndim - 1, int, sign)
    return np.expand_dims(as_array(out), tuple(range(a.ndim)) if axis is None else axis) if keepdims else out


def _argsort(a: Any, axis: int | None = -1, kind: Any = None, order: None = None, *, stable: Any = None) -> Any:
    if axis is None:
        return _argsort(as_array(a).ravel())
    if not is_recording():
        return np.argsort(_numbers(a), axis, stable=True)
    return np.moveaxis(run(ordering.sorting_order, moved_last(a, [axis])), -1, axis)


def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    return as_operand(run(ordering.search, as_array(a), as_array(v), side == "right"))


def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    bins = as_array(bins)
    require(np.all(bins[1:] >= bins[:-1]), "While recording, the bins of digitize must rise.")
    return _searchsorted(bins, x, "left" if right else "right")


def _nonzero(a: Any) -> tuple[Selection, ...]:
    mask = converted(a, bool)
    flat, places = mask.ravel(), run(counting, mask.size)
    strides = [math.prod(a.shape[k + 1 :]) for k in range(a.ndim)]
    return tuple(Selection(flat, places // stride % a.shape[k], (mask, k)) for k, stride in enumerate(strides))


def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Any:
    a, b = as_array(a), as_array(b)
    close = (np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    return as_array(a1).shape == as_array(a2).shape and np.all(_isclose(a1, a2, 0, 0, equal_nan))


implements(np.argsort)(_argsort)
implements(np.argpartition)(lambda a, kth, axis=-1: _argsort(a, axis))
_level(np.argmax, partial(_place_of_extreme, 1.0))
_level(np.argmin, partial(_place_of_extreme, -1.0))
_level(np.nanargmax, lambda a, *args, **options: np.argmax(choose(a != a, -math.inf, a), *args, **options))
_level(np.nanargmin, lambda a, *args, **options: np.argmin(choose(a != a, math.inf, a), *args, **options))
_level(np.searchsorted, _searchsorted)
_level(np.digitize, _digitize)
_level(np.isclose, _isclose)
_level(np.allclose, lambda *args, **options: np.all(_isclose(*args, **options)))
_level(np.array_equal, _array_equal)
_level(np.isposinf, lambda x: x == math.inf)
_level(np.isneginf, lambda x: x == -math.inf)
_level(np.nonzero, _nonzero)
_level(np.flatnonzero, lambda a: _nonzero(a.ravel())[0])
for _function in (np.argwhere, np.lexsort, np.isin, np.linalg.matrix_rank):
    _level(_function)


@implements(np.sort)
def _sort(a: Any, axis: int | None = -1, *args: Any, **options: Any) -> Any:
    return np.take_along_axis(a, _argsort(a, axis), axis)


implements(np.partition)(lambda a, kth, axis=-1: _sort(a, axis))


@implements(np.unique)
def _unique(ar: Any, return_index: bool = False, *args: Any, axis: int | None = None, **options: Any) -> Any:
    recording.refuse("np.unique was called on Values", "The size of its result depends on the numbers. Use np.sort.")
    _, first, *rest = np.unique(_numbers(ar), True, *args, axis=axis, **options)
    results = (np.take(ar, first, axis), *([first] if return_index else []), *rest)
    return results if len(results) > 1 else results[0]


def _quantile(
    whole: int, skip_nan: bool, a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """Interpolate between the sorted elements. `q` runs from 0 to `whole`."""
    if method != "linear":
        theirs = np.nanquantile if skip_nan else np.quantile
        return on_objects(theirs, a, np.divide(q, whole), axis, method=method, keepdims=keepdims)
    a, q = as_array(a), as_array(q)
    require(np.all((q >= 0) & (q <= whole)), f"Quantiles must be in the range [0, {whole}]")
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    kept = tuple(n for k, n in enumerate(a.shape) if k not in axes)
    lines = np.sort(moved_last(a, axes).reshape(*kept, -1))
    count = np.sum(lines == lines, -1, keepdims=True) if skip_nan else np.full((1,) * lines.ndim, lines.shape[-1])
    place = np.maximum(count - 1, 0) * (q.ravel() / whole)
    below = place.astype(int)
    share = place - below
    low, high = (np.take_along_axis(lines, k, -1) for k in (below, np.minimum(below + 1, np.maximum(count - 1, 0))))
    out = choose(share == 0, low, low * (1 - share) + high * share) if is_numbers(q) else low + (high - low) * share
    if not skip_nan:
        last = part(lines, -1, slice(-1, None))
        out = choose(last != last, math.nan, out)
    shape = tuple(1 if k in axes else n for k, n in enumerate(a.shape)) if keepdims else kept
    return as_operand(np.moveaxis(out, -1, 0).reshape(q.shape + shape))


implements(np.quantile)(partial(_quantile, 1, False))
implements(np.percentile)(partial(_quantile, 100, False))
implements(np.nanquantile)(partial(_quantile, 1, True))
implements(np.nanpercentile)(partial(_quantile, 100, True))
implements(np.median)(lambda a, *args, **options: _quantile(1, False, a, 0.5, *args, **options))
implements(np.nanmedian)(lambda a, *args, **options: _quantile(1, True, a, 0.5, *args, **options))
