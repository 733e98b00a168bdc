"""NumPy's functions that make arrays, view them, or move their elements about."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.arrays import indexing
from autograd.arrays.dispatch import Function, implements, numpys_own, on_objects, records
from autograd.arrays.indexing import assign, choose, converted
from autograd.arrays.interface import (
    as_array,
    broadcast,
    is_numbers,
    kind_of,
    kind_of_dtype,
    rearranged,
    run,
    widest,
    zeros,
)
from autograd.arrays.loops.elements import counting
from autograd.arrays.objects import is_recording
from autograd.core.value import Value
from autograd.functions.requiring import require


def _view(function: Function, a: Any, *args: Any, **options: Any) -> Any:
    return rearranged(as_array(a), lambda view: function(view, *args, **options))


def _view_each(function: Function, *arrays: Any) -> Any:
    views = tuple(_view(function, a) for a in arrays)
    return views[0] if len(views) == 1 else views


def _moved(function: Function, a: Any, *args: Any, **options: Any) -> Any:
    """Let NumPy move the places of the elements about, and then fetch from those."""
    a = as_array(a)
    return indexing.get(a.ravel(), function(np.arange(a.size).reshape(a.shape), *args, **options))


_function: Any
_VIEWS = (np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose, np.squeeze)
_MORE_VIEWS = (np.expand_dims, np.broadcast_to, np.diagonal, np.flip, np.fliplr, np.flipud, np.rot90)
for _function in (*_VIEWS, *_MORE_VIEWS, np.lib.stride_tricks.sliding_window_view):
    records(_function)(partial(_view, _function))
for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    records(_function)(partial(_view_each, _function))
for _function in (np.delete, np.resize):
    records(_function)(partial(_moved, _function))
# NumPy writes these with the functions above, and never converts the array.
for _function in (np.shape, np.ndim, np.size, np.hstack, np.vstack, np.dstack, np.split, np.array_split, np.hsplit):
    records(_function)(partial(numpys_own, _function))
for _function in (np.vsplit, np.dsplit, np.tril_indices_from, np.triu_indices_from):
    records(_function)(partial(numpys_own, _function))
implements(np.real)(lambda val: val)


def _kind(a: Any, dtype: Any) -> type:
    return kind_of(a) if dtype is None else kind_of_dtype(dtype)


@implements(np.zeros_like, np.empty_like)
def _zeros_like(a: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None) -> Any:
    a = as_array(a)
    return zeros(a.shape if shape is None else shape, _kind(a, dtype))


@implements(np.full_like)
def _full_like(a: Any, fill_value: Any, *args: Any, **options: Any) -> Any:
    out = _zeros_like(a, *args, **options)
    fill = as_array(fill_value)
    assign(out, fill.astype(kind_of(out)) if is_numbers(fill) else fill, fresh=True)
    return out


@implements(np.ones_like)
def _ones_like(a: Any, *args: Any, **options: Any) -> Any:
    return _full_like(a, 1, *args, **options)


@records(np.copy)
def copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    return as_array(converted(a, kind_of(a)))


@implements(np.astype)
def astype(a: Any, dtype: Any, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True) -> Any:
    """Values stay Values under any float type."""
    a, kind = as_array(a), kind_of_dtype(dtype)
    if not copy and kind is kind_of(a):
        return a
    out = as_array(converted(a, kind))
    return out.astype(dtype) if is_numbers(out) else out


@records(np.copyto)
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    assign(dst, src if where is True else choose(where, src, dst))


@records(np.putmask)
def _putmask(a: Any, mask: Any, values: Any) -> None:
    _copyto(a, np.resize(as_array(values), a.shape), where=as_array(mask).reshape(a.shape))


@records(np.unravel_index)
def _unravel_index(indices: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    require(np.all((indices >= 0) & (indices < math.prod(shape))), f"An index is out of bounds for the shape {shape}.")
    return tuple(indices // math.prod(shape[k + 1 :]) % n for k, n in enumerate(shape))


@records(np.broadcast_arrays)
def _broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Any, ...]:
    arrays = [as_array(x) for x in args]
    shape = np.broadcast_shapes(*(a.shape for a in arrays))
    return tuple(broadcast(a, shape) for a in arrays)


@records(np.meshgrid)
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Any, ...]:
    shapes = [grid.shape for grid in np.meshgrid(*[[0, 0]] * len(xi), sparse=True, indexing=indexing)]  # type: ignore[call-overload]
    grids = tuple(
        as_array(x).reshape([-1 if n == 2 else 1 for n in shape]) for x, shape in zip(xi, shapes, strict=True)
    )
    grids = grids if sparse else _broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def part(a: Any, axis: int, index: Any) -> Any:
    """`a[index]` along one axis."""
    return a[(*[slice(None)] * normalize_axis_index(axis, a.ndim), index)]


@records(np.concatenate)
def _concatenate(arrays: Any, axis: int | None = 0, dtype: Any = None, casting: str = "same_kind") -> Any:
    arrays = [as_array(a).ravel() if axis is None else as_array(a) for a in arrays]
    axis = normalize_axis_index(axis or 0, arrays[0].ndim)
    before, after = arrays[0].shape[:axis], arrays[0].shape[axis + 1 :]
    if any((a.ndim, a.shape[:axis], a.shape[axis + 1 :]) != (arrays[0].ndim, before, after) for a in arrays):
        raise ValueError(f"Arrays of shapes {[a.shape for a in arrays]} cannot be joined along axis {axis}.")
    kind = widest(*(_kind(a, dtype) for a in arrays))
    out, start = zeros((*before, sum(a.shape[axis] for a in arrays), *after), kind), 0
    for a in arrays:
        assign(part(out, axis, slice(start, start + a.shape[axis])), a, fresh=True)
        start += a.shape[axis]
    return out


@records(np.stack)
def _stack(arrays: Any, axis: int = 0, **options: Any) -> Any:
    return _concatenate([np.expand_dims(as_array(a), axis) for a in arrays], axis, **options)


@records(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return _concatenate([a if a.ndim > 1 else a.reshape(-1, 1) for a in map(as_array, tup)], 1)


@records(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return _concatenate([arr, values], axis)


@implements(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    arr, values = as_array(arr), as_array(values)
    places = np.arange(arr.size + values.size)
    order = np.insert(places[: arr.size].reshape(arr.shape), obj, places[arr.size :].reshape(values.shape), axis)
    return np.concatenate([arr, values], None)[order]


@records(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(a.shape)
    for steps, along in np.broadcast(shift, axis):
        length = a.shape[normalize_axis_index(along, a.ndim)]
        if isinstance(steps, Value) and length:
            a = _take(a, (run(counting, length) - as_array(converted(steps, int))) % length, along)
        else:
            cut = -int(steps) % length if length else 0
            a = _concatenate([part(a, along, slice(cut, None)), part(a, along, slice(cut))], along)
    return a


@records(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    a, counts = as_array(A), np.atleast_1d(reps).tolist()
    pairs = list(zip([1] * (a.ndim - len(counts)) + counts, (1,) * (len(counts) - a.ndim) + a.shape, strict=True))
    copies = broadcast(a.reshape([k for _, n in pairs for k in (1, n)]), sum(pairs, ()))
    return copy(copies).reshape([count * n for count, n in pairs])


@records(np.repeat)
def _repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a = as_array(a)
    if np.ndim(repeats):
        return _moved(np.repeat, a, repeats, axis)
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    before, n, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    return copy(broadcast(np.expand_dims(a, axis + 1), (*before, n, repeats, *after))).reshape(
        *before, n * repeats, *after
    )


@implements(np.pad)
def _pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if mode in ("edge", "reflect", "symmetric", "wrap") and not options and is_recording():
        return _moved(np.pad, array, pad_width, mode)
    if mode != "constant" or isinstance(pad_width, dict) or options.keys() - {"constant_values"}:
        return on_objects(np.pad, array, pad_width, mode, **options)
    a = as_array(array)
    widths = np.broadcast_to(pad_width, (a.ndim, 2))
    fills = broadcast(as_array(options.get("constant_values", kind_of(a)(0))), (a.ndim, 2))
    for axis in range(a.ndim):
        shapes = [(*a.shape[:axis], width, *a.shape[axis + 1 :]) for width in widths[axis]]
        before, after = (broadcast(fills[axis, side, ...], shapes[side]) for side in (0, 1))
        a = np.concatenate([before, a, after], axis)
    return a


@records(np.diag)
def _diag(v: Any, k: int = 0) -> Any:
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    n = len(v) + abs(k)
    out = zeros((n, n), kind_of(v))
    assign(out.reshape(-1)[k if k >= 0 else -k * n :: n + 1][: len(v)], v, fresh=True)
    return out


@records(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    marks, values = np.full(a.shape, -1), as_array(val).ravel()
    np.fill_diagonal(marks, np.arange(values.size), wrap)
    indexing.put(a, marks >= 0, values[marks[marks >= 0]])


@records(np.tril)
def _tril(m: Any, k: int = 0) -> Any:
    return choose(np.tri(*m.shape[-2:], k=k, dtype=bool), m, kind_of(m)(0))  # type: ignore[call-overload]


@records(np.triu)
def _triu(m: Any, k: int = 0) -> Any:
    return choose(np.tri(*m.shape[-2:], k=k - 1, dtype=bool), kind_of(m)(0), m)  # type: ignore[call-overload]


@records(np.take)
def _take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    a, indices = as_array(a), as_array(indices)
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    if mode != "raise":
        indices = indices % a.shape[axis] if mode == "wrap" else np.clip(indices, 0, a.shape[axis] - 1)
    return indexing.get(a, (*[slice(None)] * axis, as_array(indices)))


def _along(a: Any, indices: Any, axis: int) -> tuple[Any, ...]:
    if indices.ndim != a.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    index = [run(counting, n).reshape(-1, *[1] * (a.ndim - k - 1)) for k, n in enumerate(a.shape)]
    index[normalize_axis_index(axis, a.ndim)] = indices
    return tuple(index)


@records(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    a = as_array(arr).ravel() if axis is None else as_array(arr)
    return indexing.get(a, _along(a, indices, axis or 0))


@records(np.put_along_axis)
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    indexing.put(arr, _along(arr, indices, axis), values)


@implements(np.where)
def _where(condition: Any, *choices: Any) -> Any:
    return choose(condition, *choices) if choices else np.nonzero(condition)


@implements(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = choose(condition, choice, default)
    return default


@implements(np.bincount)
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    x = as_array(x)
    if weights is not None and as_array(weights).shape != x.shape:
        raise ValueError("The weights and list don't have the same length.")
    if is_numbers(x):
        minlength = len(np.bincount(x, minlength=minlength))
    else:
        message = "A recorded bincount has minlength bins, so give minlength, and indices from 0 to one less."
        require(np.all((x >= 0) & (x < minlength)), message)
    out = zeros(minlength, int if weights is None else float)
    np.add.at(out, x, 1 if weights is None else weights)
    return out
