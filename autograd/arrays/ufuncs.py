"""NumPy's and SciPy's ufuncs on Values and on arrays of them, with their methods such as `reduce`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from autograd.arrays import indexing, products
from autograd.arrays.indexing import assign, boxed, choose, converted, mapped
from autograd.arrays.interface import (
    as_array,
    as_operand,
    broadcast,
    kind_of,
    kind_of_dtype,
    moved_last,
    rearranged,
    run,
    shape_of,
    widest,
)
from autograd.arrays.loops import reductions
from autograd.arrays.objects import ValueArray, as_value_array, is_proxy, is_recording, plain
from autograd.arrays.scalars import PAIRS, scalar_function
from autograd.arrays.selections import Selection
from autograd.core.value import Value
from autograd.functions.elementwise import is_masked_array
from autograd.functions.named import array_call, is_outermost
from autograd.functions.reductions import LOGSUMEXP, MAXIMUM, MINIMUM, NORM

# NumPy's loops for objects call the same operator or method of a Value as ours, and sooner.
_AS_OBJECTS = frozenset(
    getattr(np, name)
    for names in (
        "add subtract multiply divide negative absolute square less less_equal greater greater_equal equal not_equal",
        "exp expm1 log log1p sqrt sin cos tan tanh arctan matmul",
    )
    for name in names.split()
)
_ORDINARY = {ValueArray, np.ndarray, Value, float, int}
_PRODUCTS = {"matmul": products.matmul, "vecdot": products.vecdot, "matvec": products.matvec, "vecmat": products.vecmat}
_FAMILIAR = {"add.reduce": "sum", "multiply.reduce": "prod", "maximum.reduce": "max", "minimum.reduce": "min"}
_FAMILIAR |= {"add.accumulate": "cumsum", "multiply.accumulate": "cumprod"}
# Reductions that are one node eagerly, with the loop that has the same value and gradient.
_REDUCTIONS: dict[Any, Any] = {
    np.maximum: (MAXIMUM, reductions.extreme, 1.0),
    np.minimum: (MINIMUM, reductions.extreme, -1.0),
    np.logaddexp: (LOGSUMEXP, reductions.log_sum_exp),
    np.hypot: (NORM, reductions.length),
}


def apply_ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
    """`__array_ufunc__`. The result is whole before any of it is written to `out`, which may overlap an operand."""
    if (method != "__call__" or ufunc.signature) and not out and is_outermost():
        return _as_one_call(ufunc, method, inputs, options)
    if method == "__call__" and not options and not out and (result := _as_objects(ufunc, inputs)) is not None:
        return result
    if Selection in map(type, inputs):
        return NotImplemented
    if any(map(_is_masked, inputs)) and not any(isinstance(x, Value) or is_proxy(x) for x in inputs):
        return getattr(ufunc, method)(
            *map(plain, inputs), **options, **({"out": tuple(map(plain, out))} if out else {})
        )
    if method == "at":
        return _at(ufunc, *inputs)
    if method == "__call__":
        if ufunc is np.matmul and out and out[0] is inputs[0]:  # `a @= b` spells out the usual axes
            options.pop("axes", None)
        if (where := options.pop("where", True)) is not True:  # NumPy leaves the rest of a new array undefined
            result = choose(where, _call(ufunc, inputs, options), out[0] if out else 0.0)
        else:
            result = _call(ufunc, inputs, options)
    else:
        result = _METHODS[method](ufunc, *map(as_array, inputs), **options)
    if out is None:
        return result
    for target, part in zip(out, result if ufunc.nout > 1 else (result,), strict=True):
        if len(shape_of(part)) > target.ndim:
            raise ValueError(f"non-broadcastable output operand with shape {target.shape} doesn't match {part.shape}")
        indexing.require_room(target, part)
        if is_proxy(target) and kind_of(target) is not float and kind_of(part) is float:
            raise TypeError(f"Cannot cast ufunc {ufunc.__name__!r} output from float to {kind_of(target).__name__}")
        assign(target, part, fresh=True)
    return out if ufunc.nout > 1 else out[0]


def _as_one_call(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A product, a reduction and the like, marked so that a picture shows it as one box."""
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    shown = {"axis": 0, **options} if name in _FAMILIAR else options
    return array_call(
        _FAMILIAR.get(name, name), lambda: apply_ufunc(None, ufunc, method, *inputs, **options), inputs, shown
    )


def _is_masked(x: Any) -> bool:
    """Whether `x` has masked entries. Only NumPy's own loop carries the mask to the result."""
    return is_masked_array(x) and np.ma.is_masked(x)


@cache
def _result_kind(ufunc: np.ufunc, *kinds: type) -> type:
    return kind_of_dtype(ufunc.resolve_dtypes((*map(np.dtype, kinds), None))[-1])


@np.errstate(all="ignore")  # NumPy would report the flags that Python's floats leave behind
def _as_objects(ufunc: np.ufunc, operands: Sequence[Any]) -> Any:
    """The result of NumPy's loop for objects where that is ours, or else None."""
    is_whole_power = ufunc is np.power and type(operands[1]) is int  # any other power might be complex
    if not (ufunc in _AS_OBJECTS or is_whole_power) or is_recording():
        return None
    types = set(map(type, operands))
    if types <= _ORDINARY and (ValueArray in types or np.ndarray in types):
        try:
            return as_value_array(ufunc(*map(boxed, operands)))
        except (ArithmeticError, TypeError):  # at a plain number, which has no methods and will not divide by 0
            pass
    return None


def _call(ufunc: np.ufunc, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    operands = [as_operand(x) for x in inputs]
    if not options and (result := _as_objects(ufunc, operands)) is not None:
        return result
    if ufunc.__name__.endswith("(vectorized)"):  # the user's own function of Values
        return as_value_array(ufunc(*[boxed(np.asarray(x) if is_proxy(x) else x) for x in operands]))
    if ufunc in PAIRS:
        return PAIRS[ufunc](*operands)
    if ufunc.__name__ in _PRODUCTS:
        return _PRODUCTS[ufunc.__name__](*map(as_array, operands), **options)
    scalar_function(ufunc, float)  # an unknown one is refused by name
    kind = _result_kind(ufunc, *map(kind_of, operands))
    if kind is int and not is_recording():  # conditions count as Values
        kind = float
    return mapped(scalar_function(ufunc, kind), kind, *operands)


def _total_kind(ufunc: np.ufunc, a: Any, dtype: Any) -> type:
    kind = kind_of(a) if dtype is None else kind_of_dtype(dtype)
    if ufunc in (np.add, np.multiply) and dtype is None:
        kind = widest(kind, int)
    kind = _result_kind(ufunc, kind, kind)
    return float if kind is int and not is_recording() else kind


def _reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    if axis is None or (a.ndim == 0 and axis in (0, -1)):
        axis = range(a.ndim)
    axes = sorted(normalize_axis_tuple(axis, a.ndim))
    kind = _total_kind(ufunc, a, dtype)
    neutral = initial if ufunc.identity is None else kind(ufunc.identity)
    empty = not math.prod(a.shape[k] for k in axes)
    if neutral is None and (empty or where is not True):
        raise ValueError(f"The reduction {ufunc.__name__} has no identity, so it needs initial= here.")
    if where is not True:
        a = as_array(choose(broadcast(as_array(where), a.shape), a, neutral))
    shape = tuple(n for k, n in enumerate(a.shape) if k not in axes)
    if empty:
        out = as_operand(np.full(shape, neutral, object if kind is float else kind))
    else:
        out = _reduce_axes(ufunc, a, axes, shape, kind)
    if initial is not None:
        out = mapped(scalar_function(ufunc, kind), kind, initial, out)
    if keepdims and a.ndim:
        return rearranged(
            as_array(out if shape or kind is not float else as_value_array(np.array(out, object))),
            lambda v: np.expand_dims(v, axes),
        )
    return out


def _reduce_axes(ufunc: np.ufunc, a: Any, axes: list[int], shape: tuple[int, ...], kind: type) -> Any:
    if not is_recording() and ufunc in (np.add, np.multiply) and kind is float:
        with np.errstate(all="ignore"):
            return as_value_array(ufunc.reduce(plain(a), tuple(axes)))
    if is_recording() and kind is bool and ufunc in (np.logical_or, np.logical_and):  # a count can run in vector lanes
        count = _reduce_axes(np.add, as_array(a != 0 if ufunc is np.logical_or else a == 0), axes, shape, float)
        return count > 0.0 if ufunc is np.logical_or else count == 0.0
    if ufunc is np.add and shape and axes == list(range(len(axes))) and kind is not bool:
        return run(reductions.add_rows, a, len(axes), kind)
    a = moved_last(a, axes)
    if ufunc in _REDUCTIONS and kind is float:
        op, line, *options = _REDUCTIONS[ufunc]
        if is_recording():
            return run(reductions.reduce, line, a, len(shape), kind, *options)
        nodes = [op(*row) for row in plain(a).reshape(math.prod(shape), -1).tolist()]
        return as_operand(np.fromiter(nodes, object, len(nodes)).reshape(shape))
    if ufunc.identity is None:
        return _accumulate(ufunc, a.reshape(*shape, -1), -1)[(*[slice(None)] * len(shape), -1)]
    out = run(
        reductions.reduce, reductions.combined, a, len(shape), kind, scalar_function(ufunc, kind), kind(ufunc.identity)
    )
    return np.bool_(out) if kind is bool and not shape and not is_recording() else out


def _accumulate(ufunc: np.ufunc, a: Any, axis: int = 0, dtype: Any = None) -> Any:
    axis, kind = normalize_axis_index(axis, a.ndim), _total_kind(ufunc, a, dtype)
    if not a.size:
        return converted(a, kind)
    if not is_recording() and ufunc in (np.add, np.multiply) and kind is float:
        with np.errstate(all="ignore"):
            return as_value_array(ufunc.accumulate(plain(a), axis))
    out = run(reductions.accumulate, moved_last(a, [axis]), scalar_function(ufunc, kind), kind)
    return rearranged(out, lambda v: np.moveaxis(v, -1, axis))


def _outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    return _call(ufunc, (a[(..., *[None] * b.ndim)], b), options)


def _reduceat(ufunc: np.ufunc, a: Any, indices: Any, axis: int = 0, dtype: Any = None) -> Any:
    rows, starts = np.moveaxis(a, axis, 0), indices.tolist()
    if not all(0 <= start < len(rows) for start in starts):
        raise IndexError(f"an index is out of bounds in {ufunc.__name__}.reduceat [0, {len(rows)})")
    ends = [*starts[1:], len(rows)]
    return np.stack(
        [_reduce(ufunc, rows[i : max(j, i + 1)], 0, dtype) for i, j in zip(starts, ends, strict=True)], axis
    )


def _at(ufunc: np.ufunc, a: Any, index: Any, values: Any = None) -> None:
    function = scalar_function(ufunc, kind_of(a))
    if values is None:
        indexing.put(a, index, 0.0, lambda x, _: function(x))
    else:
        indexing.put(a, index, values, function)


_METHODS: dict[str, Any] = {"reduce": _reduce, "accumulate": _accumulate, "outer": _outer, "reduceat": _reduceat}
