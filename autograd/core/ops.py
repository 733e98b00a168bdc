"""The op table: for each op, its value and its local gradients.

A rule takes the op's output and its operands, and returns one local gradient per operand. It is written with the
engine's own operators, so it runs on whatever it is given. Take the rule of `sin`, `lambda out, x: (COS(x),)`. On the
float 0.0 it gives 1.0, which `backward()` multiplies by the upstream gradient. On a `Value` it gives a new `cos` node,
which can be differentiated again or compiled. No other part of the engine knows a derivative.

A local gradient of `None` means that the operand was not selected and gets nothing back. That is not the same as 0,
because 0 times an infinite slope further down would be NaN.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from autograd.core.node import Node

Function = Callable[..., Any]


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """One operation. Calling it works on floats, on NumPy arrays of floats and on nodes."""

    name: str
    value: Function  # on floats; it may raise where IEEE 754 gives inf or NaN
    array: Function | None  # the same on arrays, element by element; it never raises
    rule: Callable[..., Sequence[Any]]
    spelling: Function | None = None  # the value in terms of other ops, if the compiler has no instruction for it

    def __call__(self, *operands: Any) -> Any:
        function = self.value
        for operand in operands:
            if type(operand) is not float:
                if isinstance(operand, Node):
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

    def local_gradients(self, out: Any, operands: Sequence[Any]) -> Sequence[Any]:
        """Run the rule, with a division by zero giving inf or NaN."""
        try:
            return self.rule(out, *operands)
        except ZeroDivisionError:
            with np.errstate(all="ignore"):
                slopes = self.rule(*(np.float64(x) if type(x) is float else x for x in (out, *operands)))
            return [float(slope) if isinstance(slope, float) else slope for slope in slopes]

    def __repr__(self) -> str:
        return f"Op({self.name!r})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        return _find, (self.name,)


OPS: dict[str, Op] = {}


def define(name: str, value: Function, array: Function | None, rule: Function, spelling: Function | None = None) -> Op:
    """Add an op to the table."""
    OPS[name] = Op(name, value, array, rule, spelling)
    return OPS[name]


def _find(name: str) -> Op:
    return OPS[name]


@dataclass(slots=True)
class Selected:
    """A gradient that counts only where `condition` holds, when that is not a plain yes or no."""

    condition: Any
    gradient: Any
    zeroed: bool = False  # whether `gradient` is known to be 0 elsewhere


def only_if(condition: Any, slope: Any = 1.0) -> Any:
    """The local gradient of an operand that is selected when `condition` holds."""
    if type(condition) is not bool and isinstance(condition, (Node, np.ndarray)):
        return Selected(condition, slope)
    return slope if condition else None


def _flat(out: Any, *operands: Any) -> tuple[None, ...]:
    return (None,) * len(operands)


# Arithmetic


def _power_rule(out: Any, x: Any, y: Any) -> tuple[Any, Any]:
    lowered = POW(x, y - 1.0)
    # x ** 0 is flat even at x = 0, where x ** -1 is infinite. And 0 ** y is flat in y, although log(0) is infinite.
    flat = AND(EQUAL(y, 0.0), NOT(abs(lowered) < math.inf))
    return WHERE(flat, 0.0, y * lowered), out * LOG(WHERE(EQUAL(x, 0.0), 1.0, x))


def _constant_power_rule(out: Any, x: Any, n: float) -> tuple[Any, None]:
    return n * (x if n == 2.0 else POWER(x, n - 1.0)) if n else None, None


ADD = define("+", operator.add, np.add, lambda out, x, y: (1.0, 1.0))
SUB = define("-", operator.sub, np.subtract, lambda out, x, y: (1.0, -1.0))
MUL = define("*", operator.mul, np.multiply, lambda out, x, y: (y, x))
DIV = define("/", operator.truediv, np.divide, lambda out, x, y: (1.0 / y, -out / y))  # x / y² would overflow sooner
POW = define("pow", math.pow, np.power, _power_rule)
# The same with a constant exponent, which needs no logarithm.
POWER: Op = define("**", math.pow, np.power, _constant_power_rule)
NEG = define("neg", operator.neg, np.negative, lambda out, x: (-1.0,))
ABS = define("abs", abs, np.abs, lambda out, x: (SIGN(x),))
SIGN: Op = define("sign", lambda x: math.copysign(1.0, x) if abs(x) > 0 else x, np.sign, _flat)
COPY = define("copy", float, np.positive, lambda out, x: (1.0,), spelling=lambda x: x)
STOP_GRADIENT = define("stop_gradient", float, np.positive, _flat, spelling=lambda x: x)


# Elementary functions. The forms below keep their digits far out in the tails, where 1 - tanh² rounds to 0.


def _sigmoid(x: Any) -> Any:
    small = EXP(-abs(x))
    return WHERE(x < 0.0, small, 1.0) / (1.0 + small)


def _sech2(x: Any) -> Any:
    small = EXP(-2.0 * abs(x))
    return 4.0 * small / (1.0 + small * (2.0 + small))


def _softplus(x: Any) -> Any:
    return RELU(x) + LOG1P(EXP(-abs(x)))


def _erf(x: Any) -> Any:
    from scipy.special import erf  # slow to import, and needed for arrays alone

    return erf(x)


EXP = define("exp", math.exp, np.exp, lambda out, x: (out,))
EXPM1 = define("expm1", math.expm1, np.expm1, lambda out, x: (EXP(x),))
LOG = define("log", math.log, np.log, lambda out, x: (1.0 / x,))
LOG1P = define("log1p", math.log1p, np.log1p, lambda out, x: (1.0 / (1.0 + x),))
SQRT = define("sqrt", math.sqrt, np.sqrt, lambda out, x: (0.5 / out,))
SIN = define("sin", math.sin, np.sin, lambda out, x: (COS(x),))
COS: Op = define("cos", math.cos, np.cos, lambda out, x: (-SIN(x),))
TAN = define("tan", math.tan, np.tan, lambda out, x: (1.0 + out * out,))
ATAN = define("atan", math.atan, np.arctan, lambda out, x: (1.0 / (1.0 + x * x),))
ERF = define("erf", math.erf, _erf, lambda out, x: (2.0 / math.sqrt(math.pi) * EXP(-(x * x)),))
TANH = define("tanh", math.tanh, np.tanh, lambda out, x: (SECH2(x),))
SECH2: Op = define("sech2", _sech2, _sech2, lambda out, x: (-2.0 * out * TANH(x),), _sech2)
SIGMOID: Op = define("sigmoid", _sigmoid, _sigmoid, lambda out, x: (out * SIGMOID(-x),), _sigmoid)
SOFTPLUS = define("softplus", _softplus, _softplus, lambda out, x: (SIGMOID(x),), _softplus)


# Conditions. As numbers they are 0 or 1.

LESS = define("<", operator.lt, np.less, _flat)
LESS_EQUAL = define("<=", operator.le, np.less_equal, _flat)
GREATER = define(">", operator.gt, np.greater, _flat)
GREATER_EQUAL = define(">=", operator.ge, np.greater_equal, _flat)
EQUAL = define("equal", operator.eq, np.equal, _flat)
AND = define("&", lambda p, q: bool(p and q), np.logical_and, _flat)
OR = define("|", lambda p, q: bool(p or q), np.logical_or, _flat)
NOT = define("~", operator.not_, np.logical_not, _flat)
CONDITIONS = frozenset({LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, AND, OR, NOT})


# Selection


def _extreme(name: str, beats: Function) -> Op:
    """`maximum` or `minimum`. NaN beats everything, and tied operands share the gradient equally."""

    def value(*xs: Any) -> Any:
        return reduce(lambda best, x: WHERE(EQUAL(x, x), WHERE(beats(x, best), x, best), x), xs)

    def rule(out: Any, *xs: Any) -> list[Any]:
        chosen = [EQUAL(x, out) for x in xs]
        share = DIV(1.0, _sum(0.0, *chosen))
        return [only_if(condition, share) for condition in chosen]

    return define(name, value, value, rule, value)


def _take(index: Any, *xs: Any) -> Any:
    out: Any = math.nan
    for i, x in enumerate(xs):
        out = WHERE(EQUAL(index, float(i)), x, out)
    return out


def _take_rule(out: Any, index: Any, *xs: Any) -> list[Any]:
    return [None, *(only_if(EQUAL(index, float(i))) for i in range(len(xs)))]


WHERE = define(
    "where", lambda c, x, y: x if c else y, np.where, lambda out, c, x, y: (None, only_if(c), only_if(NOT(c)))
)
RELU = define(
    "relu", lambda x: 0.0 if x <= 0.0 else x, lambda x: np.maximum(x, 0.0), lambda out, x: (only_if(out > 0.0),)
)
MAXIMUM = _extreme("maximum", operator.gt)
MINIMUM = _extreme("minimum", operator.lt)
TAKE = define("take", _take, None, _take_rule, _take)


# One node for many operands


def _sum(*xs: Any) -> Any:
    return reduce(operator.add, xs)  # the built-in sum rounds differently from one Python version to the next


def _mean(*xs: Any) -> Any:
    return _sum(*xs) / float(len(xs))


def _dot(*xs: Any) -> Any:
    """The operands are one vector and then the other."""
    return _sum(*map(operator.mul, xs, xs[len(xs) // 2 :]))


def _norm(*xs: Any) -> Any:
    largest = MAXIMUM(*map(abs, xs))  # squares of the unscaled operands could overflow or vanish
    scaled = [x / largest for x in xs]
    return WHERE((largest > 0.0) & (largest < math.inf), largest * SQRT(_dot(*scaled, *scaled)), largest)


def _hypot(*xs: float) -> float:
    length = math.hypot(*xs)
    return math.nan if length == math.inf and any(map(math.isnan, xs)) else length  # hypot lets inf hide a NaN


def _norm_rule(out: Any, *xs: Any) -> list[Any]:
    nonzero = NOT(EQUAL(out, 0.0))
    return [only_if(nonzero, x / out) for x in xs]


def _logsumexp(*xs: Any) -> Any:
    largest = MAXIMUM(*xs)
    # The largest term is exactly 1. Keeping it out of the sum saves the digits of the small ones.
    tied = [EQUAL(x, largest) for x in xs]
    rest = _sum(*(WHERE(top, 0.0, EXP(x - largest)) for x, top in zip(xs, tied, strict=True)))
    return largest + LOG1P(rest + _sum(-1.0, *tied))


def _logsumexp_rule(out: Any, *xs: Any) -> list[Any]:
    largest = STOP_GRADIENT(MAXIMUM(*xs))  # exp(x - out) would inherit the rounding of a large `out`
    terms = [EXP(x - largest) for x in xs]
    scale = 1.0 / _sum(*terms)
    return [term * scale for term in terms]


SUM = define("sum", _sum, _sum, lambda out, *xs: (1.0,) * len(xs), _sum)
MEAN = define("mean", _mean, _mean, lambda out, *xs: (1.0 / len(xs),) * len(xs), _mean)
DOT = define("dot", _dot, _dot, lambda out, *xs: xs[len(xs) // 2 :] + xs[: len(xs) // 2], _dot)
NORM = define("norm", _hypot, None, _norm_rule, _norm)
LOGSUMEXP = define("logsumexp", _logsumexp, None, _logsumexp_rule, _logsumexp)
# One term over the total. It is a division with a name of its own, so that a loss can tell a probability from a logit.
SOFTMAX = define("softmax", DIV.value, DIV.array, DIV.rule, DIV)
