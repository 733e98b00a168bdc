"""NumPy's products of arrays, from `@` to `einsum`."""

from __future__ import annotations

import math
import string
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.arrays.dispatch import implements, on_objects, records
from autograd.arrays.interface import as_array, as_operand, broadcast, kind_of, moved_last, rearranged, run, widest
from autograd.arrays.loops import products


def _kind(*factors: Any) -> type:
    return widest(int, *map(kind_of, factors))


def _summed(factors: list[Any], count: int) -> Any:
    """The product of arrays that broadcast, summed over its last `count` axes."""
    shape = np.broadcast_shapes(*(a.shape for a in factors))
    return run(products.sum_of_products, [broadcast(a, shape) for a in factors], len(shape) - count, _kind(*factors))


def _require_inner(name: str, a: Any, b: Any, axis: int) -> None:
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[axis]:
        raise ValueError(f"{name}: shapes {a.shape} and {b.shape} are not aligned")


def matmul(a: Any, b: Any) -> Any:
    _require_inner("matmul", a, b, -min(b.ndim, 2))
    if b.ndim == 1:
        return _summed([a, b], 1)
    if a.ndim == 1:
        return matmul(a[None], b)[..., 0, :]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    left, right = broadcast(a, batch + a.shape[-2:]), broadcast(b, batch + b.shape[-2:])
    return run(products.matrix_product, left, right, _kind(a, b))


def vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    a, b = moved_last(a, [axis]), moved_last(b, [axis])
    _require_inner("vecdot", a, b, -1)
    return _summed([a, b], 1)


def matvec(a: Any, b: Any) -> Any:
    return vecdot(a, b[..., None, :])


def vecmat(a: Any, b: Any) -> Any:
    return matmul(a[..., None, :], b)[..., 0, :]


implements(np.linalg.matmul)(np.matmul)
implements(np.linalg.vecdot)(np.vecdot)


@records(np.tensordot, np.linalg.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_array(a), as_array(b)
    left, right = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    a, b = moved_last(a, normalize_axis_tuple(left, a.ndim)), moved_last(b, normalize_axis_tuple(right, b.ndim))
    rows, inner = a.shape[: a.ndim - np.size(left)], a.shape[a.ndim - np.size(left) :]
    columns = b.shape[: b.ndim - np.size(right)]
    if inner != b.shape[len(columns) :]:
        raise ValueError(f"shape-mismatch for sum: {inner} and {b.shape[len(columns) :]}")
    n, m, p = map(math.prod, (rows, inner, columns))
    return matmul(a.reshape(n, m), b.reshape(p, m).T if columns else b.reshape(m)).reshape(rows + columns)


@records(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if not a.ndim or not b.ndim:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else _tensordot(a, b, (-1, -2))


@records(np.inner)
def _inner(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    return as_operand(_tensordot(a, b, (-1, -1))) if a.ndim and b.ndim else a * b


@records(np.vdot)
def _vdot(a: Any, b: Any) -> Any:
    return matmul(as_array(a).ravel(), as_array(b).ravel())


@records(np.outer, np.linalg.outer)
def _outer(a: Any, b: Any) -> Any:
    return as_array(a).reshape(-1, 1) * as_array(b).ravel()


@records(np.kron)
def _kron(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    ndim = max(a.ndim, b.ndim)
    a, b = (x.reshape((1,) * (ndim - x.ndim) + x.shape) for x in (a, b))
    blocks = np.expand_dims(a, tuple(range(1, 2 * ndim, 2))) * np.expand_dims(b, tuple(range(0, 2 * ndim, 2)))
    return blocks.reshape([n * m for n, m in zip(a.shape, b.shape, strict=True)]) if ndim else blocks


@implements(np.cross, np.linalg.cross)
def _cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = np.moveaxis(as_array(a), axisa, 0), np.moveaxis(as_array(b), axisb, 0)
    if len(u) != 3 or len(v) != 3:
        return on_objects(np.cross, a, b, axisa, axisb, axisc)
    return np.stack([u[j] * v[k] - u[k] * v[j] for j, k in ((1, 2), (2, 0), (0, 1))], axisc)


@implements(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return np.diagonal(a, offset, axis1, axis2).sum(-1, dtype)


@records(np.einsum)
def _einsum(subscripts: Any, *operands: Any, optimize: Any = False, dtype: Any = None) -> Any:
    if not isinstance(subscripts, str):
        return on_objects(np.einsum, subscripts, *operands)
    arrays = [as_array(x) for x in operands]
    terms, result = _parse(subscripts, [a.ndim for a in arrays])
    if optimize and len(arrays) > 2:
        stand_ins = [np.broadcast_to(0.0, a.shape) for a in arrays]
        for step in np.einsum_path(subscripts, *stand_ins, optimize=optimize)[0][1:-1]:
            taken = [(terms.pop(k), arrays.pop(k)) for k in sorted(step, reverse=True)]
            needed = sorted({letter for term, _ in taken for letter in term} & {*result, *"".join(terms)})
            terms.append("".join(needed))
            arrays.append(as_array(_contract(taken, terms[-1])))
    return _contract(list(zip(terms, arrays, strict=True)), result)


def _parse(subscripts: str, ndims: list[int]) -> tuple[list[str], str]:
    """A letter for each axis of each operand and of the result."""
    np.einsum(subscripts, *[np.zeros((1,) * ndim) for ndim in ndims])  # NumPy's own checks of the text
    inputs, arrow, result = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    counts = [ndim - len(term.replace("...", "")) for term, ndim in zip(terms, ndims, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)[: max(counts)]
    if not arrow:
        result = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    terms = [term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, counts, strict=True)]
    return terms, result.replace("...", spare)


def _contract(operands: list[tuple[str, Any]], result: str) -> Any:
    """Give every operand an axis for every letter, those of the result first, and sum over the rest."""
    letters = "".join(dict.fromkeys(result + "".join(term for term, _ in operands)))

    def aligned(term: str, a: Any) -> Any:
        own = "".join(letter for letter in letters if letter in term)
        index = (*[slice(None) if letter in term else None for letter in letters], ...)
        return rearranged(a, lambda v: np.einsum(f"{term}->{own}", v)[index] if term else v[index])

    return _summed([aligned(term, a) for term, a in operands], len(letters) - len(result))


@implements(np.convolve)
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    short, long = sorted((np.atleast_1d(as_array(v)), np.atleast_1d(as_array(a))), key=len)
    if short.ndim > 1 or long.ndim > 1 or not len(short):
        raise ValueError(
            f"convolve takes two vectors that are not empty but got shapes {long.shape} and {short.shape}."
        )
    n, m = len(long), len(short)
    parts = {"full": slice(None), "same": slice((m - 1) // 2, (m - 1) // 2 + n), "valid": slice(m - 1, n)}
    if mode not in parts:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    return run(products.convolve, long, short, _kind(long, short))[parts[mode]]


@implements(np.correlate)
def _correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = as_array(a), as_array(v)
    return _convolve(a, v[::-1], mode) if len(a) >= len(v) else _convolve(v, a[::-1], mode)[::-1]


@implements(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    p, x = as_array(p), as_array(x)
    if p.ndim == 1:
        return as_operand(run(products.horner, p, x))
    total = np.zeros(x.shape)
    for row in p:
        total = total * x + row
    return total
