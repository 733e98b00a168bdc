"""Marking the result of a library function, so that a diagram can show the whole call as one box."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from autograd.arrays.objects import ValueArray
from autograd.arrays.vectors import Vector, elements
from autograd.core.ops import COPY
from autograd.core.value import Value, blank
from autograd.support import recording
from autograd.support.conditions import Condition
from autograd.support.copying import reduce_node

T = TypeVar("T")
Shape = tuple[int, ...]
Key = str | int  # of an argument: its name, or its position

_SCALARS = (Value, float, int, np.generic)
_SETTINGS = (int, str, np.integer)


@dataclass(eq=False, slots=True)
class Call:
    """One call of a named function. It holds no result, or the graph would have cycles."""

    name: str
    arguments: dict[Key, Shape]
    operands: list[Any]  # the arguments, end to end and row by row
    settings: Mapping[Key, Any]
    is_numpys: bool = False
    shapes: tuple[Shape, ...] = ()  # of the result, or of each part of a tuple

    @property
    def results(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def is_on_arrays(self) -> bool:
        """Whether shapes matter to it, as they do not to a function of flat lists."""
        return self.is_numpys or any(len(shape) > 1 for shape in (*self.arguments.values(), *self.shapes))


class Result(Value):
    """An ordinary node that also knows the call that returned it. The call lives exactly as long as its results."""

    __slots__ = ("_call", "_position")

    _call: Call
    _position: int

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {field: getattr(self, field) for field in ("_grad", "label", *Result.__slots__)})


def named(name: str, result: T, settings: Mapping[str, Any] | None = None, /, **arguments: Any) -> T:
    """`result`, marked as `name(*arguments)`. A function ends with `return named("hinge", loss, score=score, y=y)`.

    The result and each argument are a Value, a number, an array, or lists of those to any depth. The result may be a
    tuple of them too, and comes back in the same form. `settings`, such as `{"stride": 2}`, are written in the box.

    The weights of layers need not be passed, as a picture finds them. A call that read any other Value which is not
    among its arguments is drawn op by op.
    """
    if recording.this_thread.recording is not None:
        return result
    operands: list[Any] = []
    shapes: dict[Key, Shape] = {key: _flatten(argument, operands) for key, argument in arguments.items()}
    call = Call(name, shapes, operands, {**settings} if settings else {})  # type: ignore[dict-item]
    given = set(map(id, operands))
    items = _results(result, call)
    for position, x in enumerate(items):
        if isinstance(x, Value):
            items[position] = _twin(x, type(x) is Value and id(x) not in given, call, position)
    return _refilled(result, iter(items))  # type: ignore[no-any-return]


class _ThisThread(threading.local):
    is_in_array_call = False


_this_thread = _ThisThread()


def is_outermost() -> bool:
    """Whether an array function that is called now should be marked.

    Those that it calls in turn are not. Nor is any under `compile` or `grad`, whose graphs are seldom seen.
    """
    state = recording.this_thread
    return not (_this_thread.is_in_array_call or state.recording or state.transforms)


def array_call(name: str, compute: Callable[[], Any], args: Sequence[Any], options: Mapping[Any, Any]) -> Any:
    """`compute()`, marked as NumPy's `name(*args, **options)`, unless it only moves Values about or takes no array."""
    start = recording.now()
    _this_thread.is_in_array_call = True
    try:
        result = compute()
    finally:
        _this_thread.is_in_array_call = False
    if recording.now() == start + 1:  # it made no node, so a view still costs no more than a view
        return result
    shapes: dict[Key, Shape] = {}
    operands: list[Any] = []
    settings: dict[Key, Any] = {}
    for key, argument in chain(enumerate(args), options.items()):
        if argument is result:  # it worked in place
            return result
        if isinstance(argument, np.ndarray):
            shapes[key] = argument.shape
            operands += argument.ravel().tolist()
        elif _is_setting(argument):
            settings[key] = argument
        elif isinstance(argument, (*_SCALARS, list, tuple)) or np.ndim(argument):
            shapes[key] = _flatten(argument, operands)
    if not any(shapes.values()):
        return result
    if type(result) is Value:  # the same as below, only quicker
        call = Call(name, shapes, operands, settings, True, ((),))
        return _twin(result, True, call, 0) if result._order > start else result
    items = _results(result, call := Call(name, shapes, operands, settings, True))
    is_computed = False
    for position, x in enumerate(items):
        if isinstance(x, Value):
            is_computed |= (is_new := type(x) is Value and x._order > start)
            items[position] = _twin(x, is_new, call, position)
    return _refilled(result, iter(items)) if is_computed else result


def _is_setting(x: Any) -> bool:
    return x is None or isinstance(x, _SETTINGS) or (type(x) is tuple and all(map(_is_setting, x)))


def _flatten(x: Any, flat: list[Any]) -> Shape:
    """Add the scalars of `x` to `flat`, and give its shape. Rows of unequal lengths count as one long row."""
    if isinstance(x, _SCALARS):
        flat.append(x)
        return ()
    if hasattr(x, "__array__"):
        array = np.asarray(x)
        flat += array.ravel().tolist()
        return array.shape
    if isinstance(x, str) or not isinstance(x, (list, Vector, Iterable)):
        flat.append(x)
        return ()
    rows, start = elements(x) if isinstance(x, Vector) else list(x), len(flat)
    if all(issubclass(kind, _SCALARS) for kind in set(map(type, rows))):
        flat += rows
        return (len(rows),)
    shapes = {_flatten(row, flat) for row in rows}
    return (len(rows), *shapes.pop()) if len(shapes) == 1 else (len(flat) - start,)


def _results(result: Any, call: Call) -> list[Any]:
    """The scalars in what a call returned. The call is told their shapes."""
    items: list[Any] = []
    call.shapes = (
        tuple([_flatten(part, items) for part in result]) if isinstance(result, tuple) else (_flatten(result, items),)
    )
    return items


def _refilled(x: Any, items: Iterator[Any]) -> Any:
    """Something of the type, shape and layout of `x`, which holds the next `items`. `x` may be a view, so it stays."""
    if isinstance(x, (list, tuple)):
        return getattr(x, "_make", type(x))([_refilled(row, items) for row in x])
    if not isinstance(x, np.ndarray):
        return next(items)
    filled = np.fromiter(items, x.dtype, x.size).reshape(x.shape)
    if x.ndim < 2 and type(x) is ValueArray:
        return filled.view(ValueArray)
    out = x.copy("K")
    np.asarray(out)[...] = filled
    return out


def _twin(value: Value, is_new: bool, call: Call, position: int) -> Value:
    """A node to take the place of `value`, with the same op and operands, so that the graph grows no longer."""
    if not is_new or value._operation is None:
        if isinstance(value, Condition):
            return value
        value = COPY(value)  # it has an identity of its own to keep
    out = blank(Result)  # filling the fields by name is quicker than a loop over the slots
    out._data, out._grad, out._operation, out.label = value._data, 0.0, value._operation, value.label
    out._left, out._left_data = value._left, value._left_data
    out._right, out._right_data = value._right, value._right_data
    out._order, out._call, out._position = recording.now(), call, position
    return out
