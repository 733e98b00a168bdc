"""The elementary functions beyond the core's, and all of them as functions that also take numbers and arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.ops import DIV, EXP, RELU, WHERE, Op, define
from autograd.core.value import Value
from autograd.functions import rounding
from autograd.functions.elementwise import elementwise


def _sigmoid(x: Any) -> Any:
    small = EXP(-abs(x))  # which cannot overflow
    return WHERE(x < 0.0, small, 1.0) / (1.0 + small)


def _softplus(x: Any) -> Any:
    return RELU(x) + LOG1P(EXP(-abs(x)))


def _atan_slope(x: Any) -> Any:
    """An op of its own, because the rule of `/` would square the denominator, which overflows too soon."""
    return 1.0 / (1.0 + x * x)


def _erf(x: Any) -> Any:
    return import_module("scipy.special").erf(x)  # slow to import, and needed for arrays alone


EXPM1 = define("expm1", math.expm1, np.expm1, lambda out, x: (EXP(x),))
LOG1P = define("log1p", math.log1p, np.log1p, lambda out, x: (DIV(1.0, 1.0 + x),))
TAN = define("tan", math.tan, np.tan, lambda out, x: (1.0 + out * out,))
ATAN = define("atan", math.atan, np.arctan, lambda out, x: (ATAN_SLOPE(x),))
ATAN_SLOPE: Op = define("atan_slope", _atan_slope, _atan_slope, lambda out, x: (-2.0 * (x * out) * out,), _atan_slope)
ERF = define("erf", math.erf, _erf, lambda out, x: (2.0 / math.sqrt(math.pi) * EXP(-(x * x)),))
SIGMOID: Op = define("sigmoid", _sigmoid, _sigmoid, lambda out, x: (out * SIGMOID(-x),), _sigmoid)
SOFTPLUS = define("softplus", _softplus, _softplus, lambda out, x: (SIGMOID(x),), _softplus)


def _function(op: Op, meaning: str) -> Callable[[Any], Any]:
    """The op as a public function, and as a method of `Value` if it is not one yet."""
    if not hasattr(Value, op.name):
        setattr(Value, op.name, (lambda x: op(x)) if op in ops.CONDITIONS else Value._unary(op))
    method, is_number = getattr(Value, op.name), op not in ops.CONDITIONS

    def function(x: Any) -> Any:
        if isinstance(x, Value):
            return method(x)
        return op(x) if type(x) is float and is_number else elementwise(op, x)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"{meaning}, for a Value, a number, or each element of a sequence or array of either."
    return function


exp = _function(ops.EXP, "e to the power x")
expm1 = _function(EXPM1, "exp(x) - 1, accurate near 0")
log = _function(ops.LOG, "The natural logarithm")
log1p = _function(LOG1P, "log(1 + x), accurate near 0")
sqrt = _function(ops.SQRT, "The square root")
sin = _function(ops.SIN, "The sine")
cos = _function(ops.COS, "The cosine")
tan = _function(TAN, "The tangent")
atan = _function(ATAN, "The inverse tangent")
tanh = _function(ops.TANH, "The hyperbolic tangent")
erf = _function(ERF, "The error function")
sigmoid = _function(SIGMOID, "1 / (1 + exp(-x))")
relu = _function(ops.RELU, "x if it is positive, else 0")
softplus = _function(SOFTPLUS, "log(1 + exp(x))")
sign = _function(ops.SIGN, "-1, 0 or 1, by the sign of x")
floor = _function(rounding.FLOOR, "x rounded down")
ceil = _function(rounding.CEIL, "x rounded up")
trunc = _function(rounding.TRUNC, "x rounded towards 0")
rint = _function(rounding.RINT, "The nearest whole number, the even one at a tie")
isnan = _function(rounding.ISNAN, "The condition that x is NaN")
isinf = _function(rounding.ISINF, "The condition that x is inf or -inf")
isfinite = _function(rounding.ISFINITE, "The condition that x is neither infinite nor NaN")
