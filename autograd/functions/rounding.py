"""Ops that go in steps: rounding, Python's `%` and `//`, and the tests for NaN and infinity."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.ops import define, flat
from autograd.core.value import Value
from autograd.functions.naming import unary
from autograd.support import recording
from autograd.support.conditions import EQUAL, NOT, define_condition
from autograd.support.extending import extends

# Python rounds to an int, which has no -0.
FLOOR = define("floor", lambda x: math.copysign(math.floor(x), x), np.floor, flat)
CEIL = define("ceil", lambda x: math.copysign(math.ceil(x), x), np.ceil, flat)
TRUNC = define("trunc", lambda x: math.copysign(math.trunc(x), x), np.trunc, flat)
RINT = define("rint", lambda x: math.copysign(round(x), x), np.rint, flat)

FLOORDIV = define("//", operator.floordiv, np.floor_divide, flat)
MOD = define("%", operator.mod, np.remainder, lambda out, x, y: (1.0, -FLOORDIV(x, y)))

ISNAN = define_condition("isnan", math.isnan, np.isnan, lambda x: NOT(EQUAL(x, x)))
ISINF = define_condition("isinf", math.isinf, np.isinf, lambda x: EQUAL(abs(x), math.inf))
ISFINITE = define_condition("isfinite", math.isfinite, np.isfinite, lambda x: abs(x) < math.inf)

sign = unary(ops.SIGN, "-1, 0 or 1, by the sign of x")
floor = unary(FLOOR, "x rounded down")
ceil = unary(CEIL, "x rounded up")
trunc = unary(TRUNC, "x rounded towards 0")
rint = unary(RINT, "The nearest whole number, the even one at a tie")
isnan = unary(ISNAN, "The condition that x is NaN")
isinf = unary(ISINF, "The condition that x is inf or -inf")
isfinite = unary(ISFINITE, "The condition that x is neither infinite nor NaN")


def _to_number(convert: Callable[..., Any], instead: str) -> Callable[..., Any]:
    """A method that gives a plain number. That cuts no gradient, as the number is level between its steps."""

    def method(self: Value, *digits: int | None) -> Any:
        recording.refuse(
            "A Value was rounded to a plain number",
            f"That number would be frozen into the program. Write autograd.{instead}(x), which gives a Value.",
        )
        return convert(self._data, *digits)

    return method


@extends(Value)
class _Rounding(Value):
    __mod__, __rmod__ = Value._binary(MOD), Value._binary(MOD, reflected=True)
    __floordiv__, __rfloordiv__ = Value._binary(FLOORDIV), Value._binary(FLOORDIV, reflected=True)
    __int__ = __trunc__ = _to_number(int, "trunc")
    __floor__, __ceil__ = _to_number(math.floor, "floor"), _to_number(math.ceil, "ceil")
    __round__ = _to_number(round, "rint")

    def __divmod__(self, other: Any) -> tuple[Value, Value]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Value, Value]:
        return other // self, other % self
