"""The inverse trigonometric functions. Each is the angle of a point, brought into the first eighth of a turn."""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary.coefficients import ATAN
from autograd.compiler.llvm.elementary.registers import Floats, Mask


def _first_quadrant(t: Floats, steep: Mask) -> Floats:
    """atan(t) for t up to 1, or atan(1 / t) = π/2 - atan(t) where `steep`."""
    square = t * t
    angle = (t * square).times_plus(square.polynomial(ATAN[t.width]), t)
    return steep.choose(math.pi / 2 - angle, angle)


def atan(x: Floats) -> Floats:
    size = abs(x)
    return _first_quadrant(size.at_most(1.0) / size.at_least(1.0), size > 1.0).with_sign_of(x)


def atan2(y: Floats, x: Floats) -> Floats:
    rise, run = abs(y), abs(x)
    steep = rise > run
    t = steep.choose(run, rise) / steep.choose(rise, run)
    t = rise.compare("oeq", run).choose((run > 0.0).choose(1.0, 0.0), t)  # for 0 / 0 and inf / inf
    angle = _first_quadrant(t, steep)
    return x.bits().sign_is_set().choose(math.pi - angle, angle).with_sign_of(y)


def _other_side(x: Floats) -> Floats:
    """√(1 - x²), by (1 - x) (1 + x), which keeps its digits near 1."""
    gap = 1.0 - abs(x)
    return gap.times_plus(abs(x), gap).sqrt()


def asin(x: Floats) -> Floats:
    return atan2(x, _other_side(x))


def acos(x: Floats) -> Floats:
    return atan2(_other_side(x), x)
