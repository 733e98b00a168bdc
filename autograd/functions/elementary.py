"""The elementary functions beyond the core's, and all of them as functions that also take numbers and arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.ops import DIV, EXP, Op, define
from autograd.functions.naming import from_scipy, unary
from autograd.support.selected import WHERE, only_if


def horner(x: Any, coefficients: Sequence[float]) -> Any:
    """The polynomial with these coefficients, the constant first."""
    return reduce(lambda total, coefficient: total * x + coefficient, map(float, reversed(coefficients)))


def _sech2(x: Any) -> Any:
    """The slope of tanh. It keeps its digits far out in the tails, where 1 - tanh² rounds to 0."""
    small = EXP(-2.0 * abs(x))
    return 4.0 * small / (1.0 + small * (2.0 + small))


def _sigmoid(x: Any) -> Any:
    small = EXP(-abs(x))  # which cannot overflow
    return WHERE(x < 0.0, small, 1.0) / (1.0 + small)


def _softplus(x: Any) -> Any:
    return RELU(x) + LOG1P(EXP(-abs(x)))


def _atan_slope(x: Any) -> Any:
    """An op of its own, because the rule of `/` would square the denominator, which overflows too soon."""
    return 1.0 / (1.0 + x * x)


EXPM1 = define("expm1", math.expm1, np.expm1, lambda out, x: (EXP(x),))
LOG1P = define("log1p", math.log1p, np.log1p, lambda out, x: (DIV(1.0, 1.0 + x),))
EXP2 = define("exp2", lambda x: 2.0**x, np.exp2, lambda out, x: (math.log(2) * out,))
LOG2 = define("log2", math.log2, np.log2, lambda out, x: (DIV(math.log2(math.e), x),))
LOG10 = define("log10", math.log10, np.log10, lambda out, x: (DIV(math.log10(math.e), x),))
CBRT = define("cbrt", lambda x: float(np.cbrt(x)), np.cbrt, lambda out, x: (DIV(1 / 3, out * out),))
TAN = define("tan", math.tan, np.tan, lambda out, x: (1.0 + out * out,))
ATAN = define("atan", math.atan, np.arctan, lambda out, x: (ATAN_SLOPE(x),))
ATAN_SLOPE: Op = define("atan_slope", _atan_slope, _atan_slope, lambda out, x: (-2.0 * (x * out) * out,), _atan_slope)
ERF = define("erf", math.erf, from_scipy("erf"), lambda out, x: (2.0 / math.sqrt(math.pi) * EXP(-(x * x)),))
TANH = define("tanh", math.tanh, np.tanh, lambda out, x: (SECH2(x),))
SECH2: Op = define("sech2", _sech2, _sech2, lambda out, x: (-2.0 * out * TANH(x),), _sech2)
RELU = define(
    "relu", lambda x: 0.0 if x <= 0.0 else x, lambda x: np.maximum(x, 0.0), lambda out, x: (only_if(out > 0.0),)
)
SIGMOID: Op = define("sigmoid", _sigmoid, _sigmoid, lambda out, x: (out * SIGMOID(-x),), _sigmoid)
SOFTPLUS = define("softplus", _softplus, _softplus, lambda out, x: (SIGMOID(x),), _softplus)

exp = unary(ops.EXP, "e to the power x")
expm1 = unary(EXPM1, "exp(x) - 1, accurate near 0", scipy="expm1")
exp2 = unary(EXP2, "2 to the power x", scipy="exp2")
log = unary(ops.LOG, "The natural logarithm")
log1p = unary(LOG1P, "log(1 + x), accurate near 0", scipy="log1p")
log2 = unary(LOG2, "The logarithm to base 2")
log10 = unary(LOG10, "The logarithm to base 10")
cbrt = unary(CBRT, "The cube root", scipy="cbrt")
sqrt = unary(ops.SQRT, "The square root")
sin = unary(ops.SIN, "The sine")
cos = unary(ops.COS, "The cosine")
tan = unary(TAN, "The tangent")
atan = unary(ATAN, "The inverse tangent")
tanh = unary(TANH, "The hyperbolic tangent")
erf = unary(ERF, "The error function", scipy="erf")
sigmoid = unary(SIGMOID, "1 / (1 + exp(-x))", scipy="expit")
relu = unary(RELU, "x if it is positive, else 0")
softplus = unary(SOFTPLUS, "log(1 + exp(x))")
