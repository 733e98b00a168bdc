"""How a `Value` meets the rest of Python: it acts as its number, or it raises."""

from __future__ import annotations

from typing import Any, NoReturn

from autograd.core.ops import COPY
from autograd.core.value import Value, blank
from autograd.support import recording
from autograd.support.extending import extends

CUTS_THE_GRAPH = (
    "Turning a Value into a float would cut the graph. For math.exp(x) write x.exp() or autograd.exp(x), and so on; "
    "autograd.primitive(f, derivative) adds a function that autograd lacks. "
    "An array that is to hold Values comes from autograd.zeros(shape) or autograd.array(data), or has dtype=object."
)


@extends(Value)
class _Protocols(Value):
    def __float__(self) -> NoReturn:
        raise TypeError(CUTS_THE_GRAPH)

    def __index__(self) -> NoReturn:
        raise TypeError("A Value cannot serve as an integer. To index with it, write take(values, index).")

    def __pos__(self) -> Value:
        return self

    def __format__(self, spec: str) -> str:
        if spec:
            recording.refuse("A Value was formatted as a number", "Its digits are not known until the program runs.")
        return format(self._data, spec) if spec else repr(self)

    def _keep_result(self) -> None:
        """Before an inner node is edited, it becomes a copy of a twin that keeps the op and its true result."""
        if self._operation is not COPY and self._numbers():
            twin = blank(Value)
            for field in Value.__slots__:
                setattr(twin, field, getattr(self, field))
            twin._order -= 0.5  # type: ignore[assignment]
            self._operation, self._left, self._left_data = COPY, twin, twin._data
            self._right = self._right_data = None

    @property
    def _op(self) -> str:
        """micrograd's name for `op`, which its drawing code reads."""
        return self.op

    @property
    def _prev(self) -> frozenset[Any]:
        """micrograd's name for the operands that are Values."""
        return frozenset(x for x in self.operands if isinstance(x, Value))
