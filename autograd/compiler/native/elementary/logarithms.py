"""log and log1p.

Write x = 2^k (1 + f), with 1 + f between √½ and √2. Then log(1 + f) = 2 atanh(s), where s = f / (2 + f) is small.
"""

from __future__ import annotations

import math

from autograd.compiler.native.elementary.coefficients import LOG
from autograd.compiler.native.elementary.registers import Bits, Floats


def _exponent(x: Floats) -> Bits:
    """k plus the bias, for a positive x that is not subnormal. The sum carries into the exponent from √2 up."""
    return x.bits() + int((2 - math.sqrt(2)) * 2**x.fraction) >> x.fraction


def _unbiased(exponent: Bits, extra: Floats | None = None) -> Floats:
    """Put in the last places of a float, a small integer can be had as a float by one subtraction."""
    shifter = exponent.constant(2.0**exponent.fraction)
    start = 2.0**exponent.fraction + exponent.bias
    return (exponent | shifter.bits()).floats() - (start if extra is None else extra + start)


def decompose(x: Floats) -> tuple[Floats, Floats]:
    """k and f. They are finite for any x, but mean something only if x is positive and finite."""
    subnormal = x < 2.0 ** (1 - x.bias)
    x = subnormal.choose(x * 2.0**x.width, x)
    exponent = _exponent(x)
    near_one = (x.bits() - (exponent - x.bias << x.fraction)).floats()
    return _unbiased(exponent, subnormal.choose(x.width, 0.0)), near_one - 1.0


def _assemble(x: Floats, k: Floats, f: Floats) -> Floats:
    """log(x) from k and f. As 2s = f - s f, the rounding of s touches only a small part of the result."""
    s = f / (f + 2.0)
    square = s * s
    near_zero = s.times_plus(square.times_plus(square.polynomial(LOG[x.width]), -f), f)
    k = (x > 0.0).choose(k, (x < 0.0).choose(math.nan, -math.inf))
    return (x < math.inf).choose(k.times_plus(math.log(2), near_zero), x)


def log(x: Floats) -> Floats:
    return _assemble(x, *decompose(x))


def log1p(x: Floats) -> Floats:
    """The rounded sum 1 + x gives only k. Then f = x / 2^k + (1 / 2^k - 1) keeps all the digits of x."""
    total = x + 1.0
    exponent = _exponent(total)
    scale = ((exponent ^ -1) + (2 * x.bias + 3) << x.fraction).floats()  # 4 / 2^k, since 1 / 2^k can be subnormal
    f = (x * scale).times_plus(0.25, scale.times_plus(0.25, -1.0))
    return _assemble(total, _unbiased(exponent), (total > 0.0).choose(f, 0.0)).with_sign_of(x)
