"""sin, cos and tan. They share nearly all their work when they have the same argument."""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary import libm
from autograd.compiler.llvm.elementary.coefficients import COS, HALF_PI, SIN
from autograd.compiler.llvm.elementary.registers import Bits, Floats

_HUGE = {32: 12_000.0, 64: 13_000_000.0}  # up to here, k times a short piece of π/2 is exact


def _reduce(x: Floats) -> tuple[Bits, Floats, Floats]:
    """k, sin(r) and cos(r), where |x| = k π/2 + r and |r| ≤ π/4."""
    *leading, middle, small, smallest = HALF_PI[x.width]
    r = abs(x)
    k, quadrant = r.nearest_whole(2 / math.pi)
    for piece in leading:  # these steps are exact
        r = k.times_plus(-piece, r)
    rounded = k.times_plus(-middle, r)
    lost = k.times_plus(-middle, r - rounded)
    r = k.times_plus(-smallest, rounded + k.times_plus(-small, lost))
    return quadrant, *_near_zero(r)


def _near_zero(r: Floats) -> tuple[Floats, Floats]:
    square = r * r
    sine = (r * square).times_plus(square.polynomial(SIN[r.width]), r)
    return sine, square.times_plus(square.polynomial(COS[r.width]), 1.0)


def _swapped(x: Floats) -> tuple[Bits, Floats, Floats]:
    """k, and sin(x) and cos(x) up to their signs."""
    quadrant, sine, cosine = _reduce(x)
    odd = (quadrant << x.width - 1).sign_is_set()
    return quadrant, odd.choose(cosine, sine), odd.choose(sine, cosine)


def _finish(name: str, x: Floats, usual: Floats) -> Floats:
    return libm.patch(usual, abs(x) > _HUGE[x.width], name, x)


def _sine(x: Floats) -> Floats:
    quadrant, sine, _ = _swapped(x)
    return _finish("sin", x, sine.flipped(quadrant >> 1 ^ x.bits() >> x.width - 1))


def _cosine(x: Floats) -> Floats:
    quadrant, _, cosine = _swapped(x)
    return _finish("cos", x, cosine.flipped(quadrant + 1 >> 1))


def _alone(x: Floats, which: int) -> Floats:
    """In a loop, one number that needs no reduction takes a branch round it: the same bits in half the time."""

    def small() -> tuple[str, str]:
        sine, cosine = _near_zero(abs(x))
        return sine.with_sign_of(x).name, cosine.name

    both = x.f.either((abs(x) < 0.78).name, x.type(), small, lambda: (_sine(x).name, _cosine(x).name))
    return Floats(x.f, 1, both[which])


def sin(x: Floats) -> Floats:
    return _alone(x, 0) if x.lanes == 1 and x.f.is_in_loop else _sine(x)


def cos(x: Floats) -> Floats:
    return _alone(x, 1) if x.lanes == 1 and x.f.is_in_loop else _cosine(x)


def tan(x: Floats) -> Floats:
    quadrant, sine, cosine = _swapped(x)
    return _finish("tan", x, (sine / cosine).flipped(quadrant ^ x.bits() >> x.width - 1))
