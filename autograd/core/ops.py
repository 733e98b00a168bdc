"""The op table: for each op, its value and its rule. No other part of the engine knows a derivative.

A rule takes the op's result and its operands, and returns one local gradient per operand: how fast the result changes
with that operand. For `x * y` that is `(y, x)`. Rules are written with the engine's own ops, so they run on whatever
they are given. On the float 0.0 the rule of `sin` gives 1.0, which is all that `backward()` needs. On a `Value` it
gives a new `cos` node, which can be differentiated again or compiled.

A local gradient of `None` means that the operand gets nothing back, as when a relu gave 0. That is not the same as a
slope of 0, because 0 times an infinite slope further down would be NaN.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Function = Callable[..., Any]


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """One operation. Calling it works on floats, on NumPy arrays of floats and on nodes."""

    name: str
    value: Function  # on floats; it may raise where IEEE 754 gives inf or NaN
    array: Function | None  # the same on arrays, element by element; it never raises
    rule: Callable[..., Sequence[Any]]
    spelling: Function | None = None  # for the compiler alone: the same value, written with simpler ops
    node_type: Any = None  # a subclass of Value, if its nodes are special, as those of `<` are

    def __call__(self, *operands: Any) -> Any:
        function = self.value
        for operand in operands:
            if type(operand) is not float:
                if hasattr(operand, "_apply"):  # a node, so the result is one too
                    return operand._apply(self, operands)
                if isinstance(operand, np.ndarray):
                    function = self.array or function
        try:
            return function(*operands)
        except (ArithmeticError, ValueError):
            if self.array is None:
                raise
            with np.errstate(all="ignore"):
                return float(self.array(*operands))

    def __repr__(self) -> str:
        return f"Op({self.name!r})"


OPS: dict[str, Op] = {}


def define(name: str, value: Function, array: Function | None, rule: Function, spelling: Function | None = None) -> Op:
    """Add an op to the table."""
    OPS[name] = Op(name, value, array, rule, spelling)
    return OPS[name]


def flat(out: Any, *operands: Any) -> tuple[None, ...]:
    """The rule of an op that passes nothing back."""
    return (None,) * len(operands)


# Arithmetic. A rule divides with DIV, which gives inf where Python's `/` would raise.

ADD = define("+", operator.add, np.add, lambda out, x, y: (1.0, 1.0))
SUB = define("-", operator.sub, np.subtract, lambda out, x, y: (1.0, -1.0))
MUL = define("*", operator.mul, np.multiply, lambda out, x, y: (y, x))
DIV: Op = define("/", operator.truediv, np.divide, lambda out, x, y: (DIV(1.0, y), DIV(-out, y)))
NEG = define("neg", operator.neg, np.negative, lambda out, x: (-1.0,))
ABS = define("abs", abs, np.abs, lambda out, x: (SIGN(x),))
SIGN: Op = define("sign", lambda x: math.copysign(1.0, x) if abs(x) > 0 else x, np.sign, flat)
COPY = define("copy", float, np.positive, lambda out, x: (1.0,), spelling=lambda x: x)  # a new node for the same number


def _constant_power_rule(out: Any, x: Any, n: float) -> tuple[Any, None]:
    if n == 0.0:
        return None, None
    lowered = x if n == 2.0 else POW_CONSTANT(x, n - 1.0)
    return n * lowered, None


POW_CONSTANT: Op = define("**", math.pow, np.power, _constant_power_rule)  # such as x ** 2, which needs no logarithm


# Elementary functions. `autograd/functions/` has more, such as tanh and relu, defined in the same way.

EXP = define("exp", math.exp, np.exp, lambda out, x: (out,))
LOG = define("log", math.log, np.log, lambda out, x: (DIV(1.0, x),))
SQRT = define("sqrt", math.sqrt, np.sqrt, lambda out, x: (DIV(0.5, out),))
SIN = define("sin", math.sin, np.sin, lambda out, x: (COS(x),))
COS: Op = define("cos", math.cos, np.cos, lambda out, x: (-SIN(x),))
