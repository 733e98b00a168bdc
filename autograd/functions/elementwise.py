"""Applying an op to whatever users hold: Values, numbers, and sequences or arrays of either."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from autograd.arrays.objects import Shaped, as_value_array, is_recording
from autograd.core import ops
from autograd.core.ops import Op
from autograd.core.value import NUMBERS, Value, as_float
from autograd.functions.powers import POW


def elementwise(op: Op, *arguments: Any) -> Any:
    """Apply `op` to Values and numbers, or element by element to sequences and arrays of either."""
    if op is POW and isinstance(arguments[1], NUMBERS):
        op = ops.POW_CONSTANT
    if not any(hasattr(x, "__len__") and not isinstance(x, (str, bytes)) for x in arguments):
        out = op(*[x if isinstance(x, Value) else as_float(x) for x in arguments])
        return np.bool_(out) if type(out) is bool else out  # ~True would be -2
    if is_recording() and (first := next((x for x in arguments if isinstance(x, Shaped)), None)) is not None:
        return first._elementwise(op, arguments)
    arrays = [np.asarray(unmasked(x)) for x in arguments]
    if op.array is not None and all(array.dtype.kind in "biuf" for array in arrays):
        with np.errstate(all="ignore"):
            return op.array(*(array.astype(float) for array in arrays))
    shape, places = broadcast(arrays)
    results = [elementwise(op, *operands) for operands in places]
    out = np.array(results, dtype=object if any(isinstance(x, Value) for x in results) else None)
    return as_value_array(out.reshape(shape)[()])


def is_masked_array(data: Any) -> bool:
    return isinstance(data, np.ndarray) and hasattr(data, "filled")  # naming the class would import numpy.ma


def unmasked(data: Any) -> Any:
    """`data` with no masked array in it. `np.asarray` would drop the mask and use the numbers under it."""
    if isinstance(data, (list, tuple)):
        if any(issubclass(kind, (list, tuple, np.ndarray)) for kind in set(map(type, data))):
            return [unmasked(x) for x in data]
    elif is_masked_array(data):
        if np.ma.is_masked(data):
            raise ValueError(
                "This array has masked entries, and a Value cannot be masked. Leave them out, as in a.compressed() "
                "or x[~a.mask], or give them a number with a.filled(0)."
            )
        return np.ma.getdata(data)
    return data


def broadcast(arguments: Sequence[Any]) -> tuple[tuple[int, ...], Iterator[tuple[Any, ...]]]:
    """The shape that the arguments broadcast to, and their elements at each place in it."""
    arrays = np.broadcast_arrays(*arguments)
    return arrays[0].shape, zip(*(array.ravel().tolist() for array in arrays), strict=True)


def scalars(values: Any) -> list[Any]:
    """The Values and floats in an iterable, nested or not, or in an array of any shape."""
    if hasattr(values, "__array__") and not isinstance(values, np.generic):  # a DataFrame iterates over its names
        values = np.asarray(unmasked(values)).ravel().tolist()
    elif isinstance(values, dict):
        raise TypeError("Expected a sequence of Values or numbers but got a dict; pass its .values().")
    elif isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        return [values if isinstance(values, Value) else as_float(values)]
    flat = []
    for x in values:
        if isinstance(x, Value) or type(x) is float:
            flat.append(x)
        else:
            flat.extend(scalars(x))
    return flat
