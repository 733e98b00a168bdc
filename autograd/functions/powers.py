"""`x ** y` where the exponent is a `Value`. The core has the simpler case of a constant exponent."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.ops import LOG, define
from autograd.core.value import Value
from autograd.support.conditions import AND, EQUAL, NOT
from autograd.support.extending import extends
from autograd.support.selected import WHERE


def _power_rule(out: Any, x: Any, y: Any) -> tuple[Any, Any]:
    lowered = POW(x, y - 1.0)
    # x ** 0 is level even at x = 0, where x ** -1 is infinite. And 0 ** y is level in y, although log(0) is infinite.
    level = AND(EQUAL(y, 0.0), NOT(abs(lowered) < math.inf))
    return WHERE(level, 0.0, y * lowered), out * LOG(WHERE(EQUAL(x, 0.0), 1.0, x))


POW = define("pow", math.pow, np.power, _power_rule)


@extends(Value)
class _Powers(Value):
    _to_power, __rpow__ = Value._binary(POW), Value._binary(POW, reflected=True)
