"""The little that the loops need of an array, whatever its type: a shape, a kind, views, and a way to make one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from autograd.arrays.objects import ARRAYS, Shaped, as_value_array, is_proxy, is_recording
from autograd.core.value import Value, as_float
from autograd.functions.elementwise import unmasked
from autograd.support import recording
from autograd.support.conditions import Condition

Shape = tuple[int, ...]


def is_numbers(a: Any) -> bool:
    """Whether `a` is an ordinary NumPy array of numbers."""
    return isinstance(a, np.ndarray) and a.dtype != object


def holds_proxy(x: Any) -> bool:
    return any(map(holds_proxy, x)) if isinstance(x, (list, tuple)) else is_proxy(x)


def as_array(x: Any) -> Any:
    """`x` as an array. One that already is an array is not copied, and its numbers do not become objects."""
    if isinstance(x, Shaped):
        return x
    if is_recording() and holds_proxy(x):
        return np.stack([as_array(row) for row in x])
    return as_value_array(np.asarray(unmasked(x)))


def as_operand(x: Any) -> Any:
    """`x` as an array with at least one axis, or else as a scalar of Python's or ours."""
    if type(x) is float or isinstance(x, Value):
        return x
    a = as_array(x)
    return a if a.ndim else a.item() if isinstance(a, np.ndarray) else a[()]


def shape_of(x: Any) -> Shape:
    return x.shape if isinstance(x, ARRAYS) else ()


def kind_of(x: Any) -> type:
    """float, int or bool: what a scalar is, or what an array holds. What is recorded may say so by its `kind`."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        # Plain ints do not count: NumPy pads an object array with them.
        if not x.size or type(x.item(0)) in (float, int, Value):
            return float
        return widest(*map(kind_of, x.flat))
    if getattr(x, "kind", None) in (float, int, bool):
        return x.kind  # type: ignore[no-any-return]
    if hasattr(x, "dtype"):
        return kind_of_dtype(x.dtype)
    return bool if isinstance(x, (bool, Condition)) else int if isinstance(x, Integral) else float


def kind_of_dtype(dtype: Any) -> type:
    letter = np.dtype(dtype).kind
    if letter not in "biufO":
        raise TypeError(f"Values are real numbers, and do not mix with {np.dtype(dtype)}.")
    return bool if letter == "b" else int if letter in "iu" else float


def widest(*kinds: type) -> type:
    return float if float in kinds else int if int in kinds else bool


def rearranged(a: Any, view: Callable[[Any], Any]) -> Any:
    """The view of an array of any type."""
    return a.rearranged(view) if isinstance(a, Shaped) else view(a)


def broadcast(x: Any, shape: Shape) -> Any:
    """An array as a view of that shape. A scalar stays as it is."""
    return x if not isinstance(x, ARRAYS) or x.shape == shape else rearranged(x, lambda a: np.broadcast_to(a, shape))


def moved_last(a: Any, axes: Sequence[int]) -> Any:
    """A view with those axes at the end."""
    return rearranged(a, lambda view: np.moveaxis(view, axes, range(-len(axes), 0)))


def zeros(shape: int | Sequence[int], kind: type = float) -> Any:
    """An array of zeros that can hold Values. One of `kind` int or bool holds indices or conditions."""
    shape = tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
    kind = kind_of_dtype(kind)
    if (r := recording.this_thread.recording) and (made := r.zeros(shape, kind)) is not None:
        return made
    return as_value_array(np.full(shape, kind(0), object if r or kind is float else kind))


def zeros_to_fill(shape: Shape) -> Any:
    """Zeros, for a loop that writes no cell again once it has read it. A compiled gradient then saves nothing of them.

    The user might write to a result, so hand out only a copy.
    """
    out = zeros(shape)
    out.promise_single_writes()
    return out


def array(data: Any) -> Any:
    """A new array that can hold Values, from Values, numbers, or sequences and arrays of them.

    >>> a = array([[1, 2], [3, 4]])
    >>> a[0] *= Value(5)
    >>> a.sum().data
    22.0
    """
    source = as_array(data)
    if is_recording():
        out = zeros(source.shape)
        out[...] = source
        return out
    items = [x if isinstance(x, Value) else as_float(x) for x in source.flat]
    return as_value_array(np.fromiter(items, object, len(items)).reshape(source.shape))


def run(loop: Callable[..., Any], *args: Any) -> Any:
    """Call a function of `loops/`, in the form that the compiler keeps as loops if it is recording."""
    if is_recording():
        return recording.callee(loop)(*args)
    # Python's floats meet a Value several times faster than NumPy's.
    return loop(*[x.astype(object) if type(x) is np.ndarray and x.dtype.kind == "f" else x for x in args])
