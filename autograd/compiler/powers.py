"""Small constant powers as at most three roundings, which is many times quicker than `pow`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any


def small_power(apply: Callable[..., Any], constant: Callable[[float], Any], x: Any, exponent: float) -> Any:
    """`x ** exponent`, written by `apply(name, *operands)`. None if the exponent is not a small one."""

    def whole_power(base: Any) -> Any:
        out = constant(1.0)
        for _ in range(abs(int(exponent))):
            out = apply("*" if exponent > 0 else "/", out, base)
        return out

    if exponent in (0.5, -0.5, 1.5, -1.5):  # unlike sqrt, pow treats -0 as 0 and -inf as inf
        x = apply("where", apply("equal", x, constant(-math.inf)), constant(math.inf), apply("+", x, constant(0.0)))
        return apply("*" if exponent > 0 else "/", whole_power(x), apply("sqrt", x))
    return whole_power(x) if exponent in range(-3, 5) else None
