"""Giving an op its names: as a public function, as a method of `Value`, and in NumPy and `scipy.special`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from autograd.core.ops import Function, Op
from autograd.core.value import Value
from autograd.functions.elementwise import elementwise
from autograd.support.conditions import CONDITIONS

F = TypeVar("F", bound=Function)

_IN_SCIPY: dict[str, Op] = {}


def from_scipy(name: str) -> Function:
    """A function of `scipy.special`, which is slow to import and so waits for the first call."""

    def function(x: Any) -> Any:
        out = getattr(import_module("scipy.special"), name)(x)
        return out if isinstance(out, np.ndarray) else float(out)

    return function


def is_in(module: str, ufunc: np.ufunc) -> bool:
    """Whether `ufunc` is the module's own, and no namesake. Whoever holds one has imported the module."""
    return getattr(sys.modules.get(module), ufunc.__name__, None) is ufunc


def scipy_op(ufunc: np.ufunc) -> Op | None:
    """The op for a ufunc of `scipy.special`, if we have one."""
    return _IN_SCIPY.get(ufunc.__name__) if is_in("scipy.special", ufunc) else None


def unary(op: Op, meaning: str, scipy: str = "") -> Callable[[Any], Any]:
    """The public function for an op of one operand. `scipy` is its name in `scipy.special`."""
    is_condition = op in CONDITIONS
    method = getattr(Value, op.name, None) or ((lambda x: op(x)) if is_condition else Value._unary(op))

    def function(x: Any) -> Any:
        if isinstance(x, Value):
            return method(x)
        return op(x) if type(x) is float and not is_condition else elementwise(op, x)

    return _publish(op, function, method, meaning, scipy)


def binary(op: Op, meaning: str, scipy: str = "") -> Callable[[Any, Any], Any]:
    """The same for two operands, which broadcast."""

    def function(a: Any, b: Any, /) -> Any:
        return elementwise(op, a, b)

    return _publish(op, function, function, meaning, scipy)


def _publish(op: Op, function: F, method: Function, meaning: str, scipy: str) -> F:
    setattr(Value, op.name, method)
    if isinstance(op.array, np.ufunc):  # on an object array, np.arcsin looks for a method `arcsin`
        setattr(Value, op.array.__name__, method)
    if scipy:
        _IN_SCIPY[scipy] = op
    function.__name__ = function.__qualname__ = op.name
    function.__module__ = "autograd.functions"
    function.__doc__ = f"{meaning}, for a Value, a number, or each element of a sequence or array of either."
    return function
