"""The op table: for each op, its value and its rule. No other part of the engine knows a derivative.

A rule takes the op's result and its operands, and returns one local gradient per operand: how fast the result changes
with that operand. For `x * y` that is `(y, x)`. Rules are written with the engine's own ops, so they run on whatever
they are given. On the float 0.0 the rule of `sin` gives 1.0, which is all that `backward()` needs. On a `Value` it
gives a new `cos` node, which can be differentiated again or compiled.

A local gradient of `None` means that the operand was not selected, and gets nothing back. That is not the same as 0,
because 0 times an infinite slope further down would be NaN.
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


def _power_rule(out: Any, x: Any, y: Any) -> tuple[Any, Any]:
    lowered = POW(x, y - 1.0)
    # x ** 0 is level even at x = 0, where x ** -1 is infinite. And 0 ** y is level in y, although log(0) is infinite.
    level = AND(EQUAL(y, 0.0), NOT(abs(lowered) < math.inf))
    return WHERE(level, 0.0, y * lowered), out * LOG(WHERE(EQUAL(x, 0.0), 1.0, x))


def _constant_power_rule(out: Any, x: Any, n: float) -> tuple[Any, None]:
    if n == 0.0:
        return None, None
    lowered = x if n == 2.0 else POW_CONSTANT(x, n - 1.0)
    return n * lowered, None


POW = define("pow", math.pow, np.power, _power_rule)
POW_CONSTANT: Op = define("**", math.pow, np.power, _constant_power_rule)  # such as x ** 2, which needs no logarithm


# Elementary functions. `functions/elementary.py` has more, and they are defined in the same way.


def _sech2(x: Any) -> Any:
    """The slope of tanh. It keeps its digits far out in the tails, where 1 - tanh² rounds to 0."""
    small = EXP(-2.0 * abs(x))
    return 4.0 * small / (1.0 + small * (2.0 + small))


EXP = define("exp", math.exp, np.exp, lambda out, x: (out,))
LOG = define("log", math.log, np.log, lambda out, x: (DIV(1.0, x),))
SQRT = define("sqrt", math.sqrt, np.sqrt, lambda out, x: (DIV(0.5, out),))
SIN = define("sin", math.sin, np.sin, lambda out, x: (COS(x),))
COS: Op = define("cos", math.cos, np.cos, lambda out, x: (-SIN(x),))
TANH = define("tanh", math.tanh, np.tanh, lambda out, x: (SECH2(x),))
SECH2: Op = define("sech2", _sech2, _sech2, lambda out, x: (-2.0 * out * TANH(x),), _sech2)


# Conditions. As numbers they are 0 or 1.

LESS = define("<", operator.lt, np.less, flat)
LESS_EQUAL = define("<=", operator.le, np.less_equal, flat)
GREATER = define(">", operator.gt, np.greater, flat)
GREATER_EQUAL = define(">=", operator.ge, np.greater_equal, flat)
EQUAL = define("equal", operator.eq, np.equal, flat)
NOT_EQUAL = define("!=", operator.ne, np.not_equal, flat, spelling=lambda x, y: NOT(EQUAL(x, y)))
AND = define("&", lambda p, q: bool(p and q), np.logical_and, flat)
OR = define("|", lambda p, q: bool(p or q), np.logical_or, flat)
NOT: Op = define("~", operator.not_, np.logical_not, flat)
CONDITIONS = frozenset({LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL, AND, OR, NOT})


# Selection


@dataclass(slots=True)
class Selected:
    """A gradient that counts only where `condition` holds. Floats have no need of this."""

    condition: Any
    gradient: Any
    zeroed: bool = False  # whether `gradient` is known to be 0 elsewhere


def only_if(condition: Any, slope: Any = 1.0) -> Any:
    """The local gradient of an operand that is selected when `condition` holds."""
    if isinstance(condition, (int, float, np.generic)):  # a plain yes or no
        return slope if condition else None
    return Selected(condition, slope)


WHERE = define(
    "where", lambda c, x, y: x if c else y, np.where, lambda out, c, x, y: (None, only_if(c), only_if(NOT(c)))
)
RELU = define(
    "relu", lambda x: 0.0 if x <= 0.0 else x, lambda x: np.maximum(x, 0.0), lambda out, x: (only_if(out > 0.0),)
)
