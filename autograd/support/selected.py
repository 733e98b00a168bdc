"""`where`, and the chain rule for gradients that count only under a condition.

`backward()` knows which operand a `where` chose, and skips the other. A gradient that is a graph, or a vector, cannot
skip: it travels as `Selected(condition, gradient)`. For `where(x > 0, log(x), 0)` the gradient that reaches `x` is
`Selected(x > 0, 1 / x)`, and only at the end does it become `where(x > 0, 1 / x, 0)`. So the infinite slope at 0 is
never multiplied by anything.

Everything here works on floats, arrays and nodes alike.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.core.ops import define
from autograd.support.conditions import AND, NOT, OR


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


def _times(upstream: Any, local: Any) -> Any:
    if type(local) is float and abs(local) == 1.0:
        return upstream if local > 0.0 else -upstream
    if type(upstream) is float and upstream == 1.0:
        return local
    return upstream * local


def _keeps_zero(local: Any) -> bool:
    return type(local) is float and math.isfinite(local)


def chain(upstream: Any, local: Any) -> Any:
    """upstream × local, under the conditions of both."""
    if type(upstream) is not Selected:
        if type(local) is not Selected:
            return _times(upstream, local)
        return Selected(local.condition, _times(upstream, local.gradient))
    if type(local) is not Selected:
        return Selected(upstream.condition, _times(upstream.gradient, local), upstream.zeroed and _keeps_zero(local))
    both, product = AND(upstream.condition, local.condition), _times(upstream.gradient, local.gradient)
    if upstream.zeroed and _keeps_zero(local.gradient):  # then `both` often goes unused, and is never compiled
        return Selected(both, WHERE(local.condition, product, 0.0), zeroed=True)
    return Selected(both, product)


def settle(gradient: Any) -> Any:
    """The gradient as a plain one, with 0 where it does not count."""
    if type(gradient) is not Selected:
        return gradient
    return gradient.gradient if gradient.zeroed else WHERE(gradient.condition, gradient.gradient, 0.0)


def add(first: Any, second: Any) -> Any:
    """The sum at a fan-out. `first` is None if nothing has arrived yet."""
    if first is None:
        return second
    if type(first) is not Selected or type(second) is not Selected:
        return settle(first) + settle(second)
    if first.condition is second.condition:
        return Selected(first.condition, first.gradient + second.gradient, first.zeroed and second.zeroed)
    return Selected(OR(first.condition, second.condition), settle(first) + settle(second), zeroed=True)


class Gradient:
    """A gradient that is a graph, with `chain` and `add` as the `*` and `+=` that the sweep uses."""

    __slots__ = ("held",)

    def __init__(self, held: Any) -> None:
        self.held = held

    def __mul__(self, local: Any) -> Any:
        return local(self.held) if callable(local) else Gradient(chain(self.held, local))

    def __iadd__(self, other: Gradient) -> Gradient:
        return Gradient(add(self.held, other.held))

    @staticmethod
    def inside(gradient: Any) -> Any:
        return gradient.held if type(gradient) is Gradient else gradient
