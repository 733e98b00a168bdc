"""Angles and lengths: the inverse trigonometric functions, `hypot`, and the hyperbolic functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.ops import DIV, SQRT, Op, define
from autograd.functions.naming import binary, unary
from autograd.support.conditions import EQUAL
from autograd.support.selected import WHERE


def _one_less_square(x: Any) -> Any:
    return (1.0 - x) * (1.0 + x)  # which keeps its digits near ±1


def length_rule(out: Any, *xs: Any) -> list[Any]:
    """The rule of the length of a vector."""
    # At the zero vector the direction jumps. The root is a 0 with no finite slope, so a second derivative is NaN there.
    zero, root = EQUAL(out, 0.0), SQRT(out)
    return [WHERE(zero, root, DIV(x, out)) for x in xs]


def _atan2_rule(out: Any, y: Any, x: Any) -> tuple[Any, Any]:
    length = HYPOT(x, y)  # x² + y² could overflow or vanish
    return DIV(DIV(x, length), length), -DIV(DIV(y, length), length)


ASIN = define("asin", math.asin, np.arcsin, lambda out, x: (DIV(1.0, SQRT(_one_less_square(x))),))
ACOS = define("acos", math.acos, np.arccos, lambda out, x: (DIV(-1.0, SQRT(_one_less_square(x))),))
ATAN2 = define("atan2", math.atan2, np.arctan2, _atan2_rule)
HYPOT = define("hypot", math.hypot, np.hypot, length_rule)
SINH = define("sinh", math.sinh, np.sinh, lambda out, x: (COSH(x),))
COSH: Op = define("cosh", math.cosh, np.cosh, lambda out, x: (SINH(x),))
ASINH = define("asinh", math.asinh, np.arcsinh, lambda out, x: (1.0 / HYPOT(x, 1.0),))
ACOSH = define("acosh", math.acosh, np.arccosh, lambda out, x: (DIV(1.0, SQRT(x - 1.0) * SQRT(x + 1.0)),))
ATANH = define("atanh", math.atanh, np.arctanh, lambda out, x: (DIV(1.0, _one_less_square(x)),))

asin = unary(ASIN, "The inverse sine")
acos = unary(ACOS, "The inverse cosine")
atan2 = binary(ATAN2, "The angle of the point (b, a), from -π to π")
hypot = binary(HYPOT, "The length of the vector (a, b)")
sinh = unary(SINH, "The hyperbolic sine")
cosh = unary(COSH, "The hyperbolic cosine")
asinh = unary(ASINH, "The inverse hyperbolic sine")
acosh = unary(ACOSH, "The inverse hyperbolic cosine")
atanh = unary(ATANH, "The inverse hyperbolic tangent")
