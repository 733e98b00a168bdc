"""Python's `%` and `//`, to the bit. Both start from C's `fmod`, which is exact but takes a loop."""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary import libm
from autograd.compiler.llvm.elementary.registers import Floats, Mask


def _fmod(x: Floats, y: Floats) -> Floats:
    """x - q y, with y in two halves. No step rounds if q has few digits, or if y is whole and x is not huge."""
    size, step = abs(x), abs(y)
    q = (size / step).floor()
    rest = (-q).times_plus(step - step.head(), (-q).times_plus(step.head(), size))
    rest = (rest < 0.0).choose(rest + step, rest)  # the quotient was rounded up to a whole number
    short = (q < 2.0 ** (x.fraction - x.fraction // 2)) & (size < 2.0**x.bias)
    whole = step.floor().compare("oeq", step) & (size < 2.0 ** (x.fraction + 1))
    return libm.patch(rest.with_sign_of(x), ~((short | whole) & (rest < math.inf)), "fmod", x, y)


def _wraps(rest: Floats, y: Floats) -> Mask:
    """Python's remainder has the sign of y, and C's has that of x."""
    return rest * y.constant(1.0).with_sign_of(y) < 0.0


def remainder(x: Floats, y: Floats) -> Floats:
    rest = _fmod(x, y)
    return _wraps(rest, y).choose(rest + y, rest).with_sign_of(y)


def floor_divide(x: Floats, y: Floats) -> Floats:
    """The steps of CPython's own."""
    rest = _fmod(x, y)
    nearly = (x - rest) / y - _wraps(rest, y).choose(1.0, 0.0)
    whole = nearly.floor() + (nearly - nearly.floor() > 0.5).choose(1.0, 0.0)
    return y.compare("oeq", 0.0).choose(x / y, whole.with_sign_of(x / y))
