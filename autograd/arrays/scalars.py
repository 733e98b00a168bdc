"""What each ufunc of NumPy and SciPy does to one element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from autograd.core.ops import DIV, LOG, OPS, POW_CONSTANT, Op
from autograd.core.value import Value
from autograd.functions.composed import formula_for
from autograd.functions.naming import scipy_op
from autograd.functions.powers import POW
from autograd.functions.reductions import MAXIMUM, MINIMUM
from autograd.functions.rounding import FLOORDIV, MOD
from autograd.support.conditions import AND, EQUAL, NOT, OR
from autograd.support.selected import WHERE

Scalar = Callable[..., Any]
_PLAIN = (float, int, bool, np.float64)


def _never_raising(function: Scalar, op: Op) -> Scalar:
    """One of Python's operators. On two plain numbers it might raise or give a complex number, so the op stands in."""
    return lambda x, y: op(float(x), float(y)) if type(x) in _PLAIN and type(y) in _PLAIN else function(x, y)


divide, power = _never_raising(operator.truediv, DIV), _never_raising(operator.pow, POW)


def _of_two(op: Op) -> Scalar:
    """The op, by the quick way that an operator of `Value` takes where it can."""
    method = Value._binary(op)
    return lambda x, y: method(x, y) if type(x) is Value else op(x, y)


maximum, minimum = _of_two(MAXIMUM), _of_two(MINIMUM)


def same(x: Any) -> Any:
    return x


def clip(x: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(x, low), high)


def _skipping_nan(op: Op) -> Scalar:
    return lambda x, y: op(WHERE(x != x, y, x), WHERE(y != y, x, y))


def _differ(p: Any, q: Any) -> Any:
    return NOT(EQUAL(NOT(p), NOT(q)))


def _signbit(x: Any) -> Any:
    return OR(x < 0.0, DIV(1.0, x) < 0.0)


def _relative_entropy(x: Any, y: Any) -> Any:
    edge = WHERE(AND(x == 0.0, y >= 0.0), 0.0, WHERE(OR(x != x, y != y), math.nan, math.inf))
    return WHERE(AND(x > 0.0, y > 0.0), x * LOG(DIV(x, y)), edge)


def _huber(delta: Any, r: Any) -> Any:
    return WHERE(delta < 0.0, math.inf, WHERE(abs(r) <= delta, 0.5 * r * r, delta * (abs(r) - 0.5 * delta)))


# By name, since SciPy is slow to import and the ufunc behind `np.clip` is private.
_WRITTEN: dict[str, Scalar] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": divide,
    "power": power,
    "float_power": power,
    "floor_divide": _never_raising(operator.floordiv, FLOORDIV),
    "remainder": _never_raising(operator.mod, MOD),
    "negative": operator.neg,
    "positive": same,
    "conjugate": same,
    "absolute": abs,
    "fabs": abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: divide(1.0, x),
    "maximum": maximum,
    "minimum": minimum,
    "fmax": _skipping_nan(MAXIMUM),
    "fmin": _skipping_nan(MINIMUM),
    "clip": clip,
    "signbit": _signbit,
    "copysign": lambda x, y: WHERE(_signbit(y), -abs(x), abs(x)),
    "heaviside": lambda x, middle: WHERE(x == 0.0, middle, WHERE(x > 0.0, 1.0, WHERE(x < 0.0, 0.0, math.nan))),
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "logical_xor": _differ,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "entr": lambda x: -_relative_entropy(x, 1.0),
    "rel_entr": _relative_entropy,
    "huber": _huber,
}
# What some of them mean when the result is a condition.
_LOGIC: dict[str, Scalar] = {"invert": NOT, "bitwise_xor": _differ}
_LOGIC |= dict.fromkeys(("add", "maximum", "bitwise_or"), OR)
_LOGIC |= dict.fromkeys(("multiply", "minimum", "bitwise_and"), AND)

# Those with two results, as two calls.
PAIRS: dict[Any, Scalar] = {
    np.divmod: lambda x, y: (np.floor_divide(x, y), np.remainder(x, y)),
    np.modf: lambda x: (x - np.trunc(x), np.trunc(x)),
}


@cache
def scalar_function(ufunc: np.ufunc, kind: type) -> Scalar:
    """What gives one element, of that kind, of the ufunc's result."""
    name = ufunc.__name__
    op = next((op for op in OPS.values() if op.array is ufunc and op is not POW_CONSTANT), None) or scipy_op(ufunc)
    function = (_LOGIC.get(name) if kind is bool else None) or _WRITTEN.get(name) or op or formula_for(ufunc)
    if function is None:
        raise TypeError(
            f"{name} has no derivative here, so it cannot take Values. Write it with the functions that do "
            f"(docs/arrays.md lists them), or give it one with autograd.primitive({name}, derivative)."
        )
    return function
