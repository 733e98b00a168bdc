"""Marking the result of a library function, so that a diagram can show the whole call as one box."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar, cast

from autograd.core.ops import COPY
from autograd.core.value import Value, blank
from autograd.support import recording
from autograd.support.copying import reduce_node

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Call:
    """One call of a named function. It holds no result, or the graph would have cycles."""

    name: str
    lengths: dict[str, int | None]  # of each argument that is a list
    operands: tuple[Any, ...]  # the arguments, end to end
    numbers: tuple[float, ...]  # what they held at the time
    results: int


class Result(Value):
    """An ordinary node that also knows the call that returned it. The call lives exactly as long as its results."""

    __slots__ = ("_call", "_position")

    _call: Call
    _position: int

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {field: getattr(self, field) for field in ("_grad", "label", *Result.__slots__)})


def named(name: str, result: T, /, **arguments: Any) -> T:
    """`result`, marked as `name(*arguments)`. A function ends with `return named("hinge", loss, score=score, y=y)`.

    The result and each argument are a Value, a float, or a flat list of them. The arguments must include every Value
    that the function read, its weights too; a call that read any other is drawn op by op.
    """
    if recording.this_thread.recording is not None:
        return result
    lengths: dict[str, int | None] = {}
    operands: list[Any] = []
    for key, argument in arguments.items():
        lengths[key] = len(argument) if type(argument) is list else None
        operands += argument if type(argument) is list else (argument,)
    numbers = tuple([x._data if isinstance(x, Value) else x for x in operands])
    if isinstance(result, list):
        call = Call(name, lengths, tuple(operands), numbers, len(result))
        return cast(T, [_marked(each, call, position) for position, each in enumerate(result)])
    return cast(T, _marked(result, Call(name, lengths, tuple(operands), numbers, 1), 0))


def _marked(value: Any, call: Call, position: int) -> Any:
    """A node to take the place of `value`, with the same op and operands, so that the graph grows no longer."""
    if not isinstance(value, Value):
        return value
    if type(value) is not Value or value._operation is None or id(value) in map(id, call.operands):
        value = COPY(value)  # it has an identity of its own to keep
    out = blank(Result)  # filling the fields by name is quicker than a loop over the slots
    out._data, out._grad, out._operation, out.label = value._data, 0.0, value._operation, value.label
    out._left, out._left_data = value._left, value._left_data
    out._right, out._right_data = value._right, value._right_data
    out._order, out._call, out._position = recording.now(), call, position
    return out
