"""A user's own op, with its own derivative."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any

from autograd.ops import Function, Op
from autograd.recording import TraceError
from autograd.value import Value, as_float, elementwise


class Primitive:
    """The callable that `primitive` returns."""

    def __init__(self, function: Function, derivative: Function, name: str | None) -> None:
        update_wrapper(self, function, updated=())
        self.function, self.derivative = function, derivative
        self.name = name or str(getattr(function, "__name__", "primitive")).strip("<>")
        self.op = UserOp(self.name, self._value, None, self._rule, self._spelling)
        self.op.owner = self

    def __call__(self, *arguments: Any) -> Any:
        return elementwise(self.op, *arguments)

    def _number(self, result: Any) -> float:
        if isinstance(result, Value):
            raise TypeError(
                f"The primitive {self.name} made a Value from floats. Pass each Value it uses as an argument."
            )
        return as_float(result)

    def _value(self, *numbers: float) -> float:
        return self._number(self.function(*numbers))

    def _rule(self, out: Any, *operands: Any) -> Sequence[Any]:
        on_numbers = not isinstance(out, Value)
        result = self.derivative(*operands) if on_numbers else self._on_values(self.derivative, "derivative", operands)
        slopes = list(result) if hasattr(result, "__len__") else [result]
        if len(slopes) != len(operands):
            raise ValueError(
                f"The derivative of {self.name} must return {len(operands)} local gradients, one per argument, "
                f"but returned {len(slopes)}."
            )
        return [s if s is None or (isinstance(s, Value) and not on_numbers) else self._number(s) for s in slopes]

    def _spelling(self, *operands: Any) -> Any:
        return self._on_values(self.function, "function", operands)

    def _on_values(self, function: Function, role: str, operands: Sequence[Any]) -> Any:
        try:
            return function(*operands)
        except TypeError as error:
            raise TraceError(
                f"The {role} of the primitive {self.name} works on floats only, but compile and higher orders run "
                "it on Values. Write it with autograd's functions in place of math's or SciPy's."
            ) from error

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:  # it took the place of a decorated function
            return name
        return Primitive, (self.function, self.derivative, self.name)


class UserOp(Op):
    owner: Primitive

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self.owner, "op")


def primitive(
    function: Function | None = None, derivative: Function | None = None, name: str | None = None
) -> Callable[..., Any]:
    """Define an op: one node, whose local gradients come from `derivative`.

    `derivative` takes the same arguments as `function` and returns one local gradient per argument. For `backward()`
    both may use any code on floats. Higher orders and `compile` run them on Values.

    >>> @primitive(derivative=lambda x: 3 * x * x)
    ... def cube(x):
    ...     return x * x * x
    >>> x = Value(2)
    >>> cube(x).backward()
    >>> x.grad
    12.0
    """
    if derivative is None:
        raise TypeError("primitive needs a derivative: write primitive(f, df), or @primitive(derivative=df) above f.")
    if function is None:
        return partial(primitive, derivative=derivative, name=name)
    return Primitive(function, derivative, name)
