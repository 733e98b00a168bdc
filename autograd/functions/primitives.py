"""A user's own op, with its own derivative."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any, NoReturn

import numpy as np

from autograd.core.ops import Function, Op
from autograd.core.value import Value, as_float
from autograd.functions.elementwise import broadcast, elementwise
from autograd.support import recording
from autograd.support.recording import TraceError, this_thread

_FLOATS_ONLY = (TypeError, AttributeError)  # what math, SciPy and NumPy raise when they meet a Value


def _floats_only(what: str) -> TraceError:
    return TraceError(
        f"{what} works on floats only, but compile and higher orders run it on Values. "
        "Write it with autograd's functions in place of math's or SciPy's."
    )


def _on_numbers(function: Function, numbers: Sequence[float]) -> Any:
    """Run the user's code as if nothing were being differentiated, so that a `grad` inside it gives floats."""
    running, this_thread.transforms = this_thread.transforms, 0
    try:
        return function(*numbers)
    except ZeroDivisionError:  # give inf or NaN, as the same code does on Values
        with np.errstate(all="ignore"):
            return function(*map(np.float64, numbers))
    finally:
        this_thread.transforms = running


class Primitive:
    """The callable that `primitive` returns."""

    def __init__(self, function: Function, derivative: Function, name: str | None) -> None:
        update_wrapper(self, function, updated=())
        self.function, self.derivative = function, derivative
        self.name = name or str(getattr(function, "__name__", "primitive")).strip("<>")
        self.op = UserOp(self.name, self._value, None, self._rule, self._spelling)
        self.op.owner = self

    def __call__(self, *arguments: Any) -> Any:
        if this_thread.recording is not None:
            # The body is compiled later, or not at all if only its gradient is used, but its `require` calls count now.
            with suppress(*_FLOATS_ONLY, TraceError):
                for operands in broadcast(arguments)[1]:
                    recording.call(self.function, *operands)
        return elementwise(self.op, *arguments)

    def _number(self, result: Any) -> float:
        if isinstance(result, Value):
            raise TypeError(
                f"The primitive {self.name} made a Value from floats. Pass each Value it uses as an argument."
            )
        return as_float(result)

    def _value(self, *numbers: float) -> float:
        if this_thread.recording is not None and any(
            map(math.isnan, numbers)
        ):  # that of a loop, which is not known yet
            return math.nan
        return self._number(_on_numbers(self.function, numbers))

    def _rule(self, out: Any, *operands: Any) -> Sequence[Any]:
        if not isinstance(out, Value):
            return [
                s if s is None else self._number(s)
                for s in self._listed(_on_numbers(self.derivative, operands), operands)
            ]
        try:
            result = recording.call(self.derivative, *operands)
        except _FLOATS_ONLY:  # a first derivative can still be had, as a node that cannot be looked into
            return [
                s if s is None else Primitive(partial(self._slope, i), self._refuse, f"{self.name}'")(*operands)
                for i, s in enumerate(self._rule(None, *out._numbers()))
            ]
        return [s if s is None or isinstance(s, Value) else as_float(s) for s in self._listed(result, operands)]

    def _slope(self, position: int, *operands: Any) -> Any:
        if any(isinstance(x, Value) for x in operands):
            self._refuse()
        return self._rule(None, *operands)[position]

    def _refuse(self, *operands: Any) -> NoReturn:
        raise _floats_only(f"The derivative of the primitive {self.name}")

    def _listed(self, result: Any, operands: Sequence[Any]) -> list[Any]:
        slopes = list(result) if hasattr(result, "__len__") and getattr(result, "ndim", 1) > 0 else [result]
        if len(slopes) != len(operands):
            raise ValueError(
                f"The derivative of {self.name} must return {len(operands)} local gradients, one per argument, "
                f"but returned {len(slopes)}."
            )
        return slopes

    def _spelling(self, *operands: Any) -> Any:
        try:
            result = recording.call(self.function, *operands)
        except _FLOATS_ONLY as error:
            raise _floats_only(f"The primitive {self.name}") from error
        return result.item() if isinstance(result, np.ndarray) else result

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
