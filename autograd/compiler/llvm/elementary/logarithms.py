"""The logarithms, and the inverse hyperbolic functions.

Write x = 2^k (1 + f), with 1 + f between √½ and √2. Then log(1 + f) = 2 atanh(s), where s = f / (2 + f) is small.
"""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary.coefficients import LOG, LOG10_2
from autograd.compiler.llvm.elementary.registers import Bits, Floats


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


def _near_zero(f: Floats) -> Floats:
    """log(1 + f). As 2s = f - s f, the rounding of s touches only a small part of the result."""
    s = f / (f + 2.0)
    square = s * s
    return s.times_plus(square.times_plus(square.polynomial(LOG[f.width]), -f), f)


def _assemble(x: Floats, k: Floats, rest: Floats, log_of_two: float = math.log(2)) -> Floats:
    """k log(2) + rest, or what a logarithm gives if x is not positive and finite."""
    k = (x > 0.0).choose(k, (x < 0.0).choose(math.nan, -math.inf))
    return (x < math.inf).choose(k.times_plus(log_of_two, rest), x)


def log(x: Floats) -> Floats:
    k, f = decompose(x)
    return _assemble(x, k, _near_zero(f))


def log2(x: Floats) -> Floats:
    k, f = decompose(x)
    return _assemble(x, k, _near_zero(f) * (1 / math.log(2)), 1.0)


def log10(x: Floats) -> Floats:
    """With log10(2) in two pieces, a power of 10 gives a whole number."""
    (k, f), (head, rest) = decompose(x), LOG10_2[x.width]
    return _assemble(x, k, _near_zero(f).times_plus(math.log10(math.e), k * rest), head)


def log1p(x: Floats) -> Floats:
    """The rounded sum 1 + x gives only k. Then f = x / 2^k + (1 / 2^k - 1) keeps all the digits of x."""
    total = x + 1.0
    exponent = _exponent(total)
    scale = ((exponent ^ -1) + (2 * x.bias + 3) << x.fraction).floats()  # 4 / 2^k, since 1 / 2^k can be subnormal
    f = (x * scale).times_plus(0.25, scale.times_plus(0.25, -1.0))
    return _assemble(total, _unbiased(exponent), _near_zero((total > 0.0).choose(f, 0.0))).with_sign_of(x)


def _log1p_or_of_twice(size: Floats, usual: Floats) -> Floats:
    """log1p(usual), but log(2 size) where that is the same, and `usual` may have overflowed."""
    huge = size > 2.0 ** (size.fraction + 2)
    return log1p(huge.choose(size, usual)) + huge.choose(math.log(2), 0.0)


def asinh(x: Floats) -> Floats:
    size = abs(x)
    return _log1p_or_of_twice(size, size + x * x / (x.times_plus(x, 1.0).sqrt() + 1.0)).with_sign_of(x)


def acosh(x: Floats) -> Floats:
    above = x - 1.0
    return (x < 1.0).choose(math.nan, _log1p_or_of_twice(x, above + above.times_plus(above, above + above).sqrt()))


def atanh(x: Floats) -> Floats:
    """2x / (1 - x) is taken as 2x plus the rest, so that for a small x only a small part is rounded."""
    size = abs(x)
    twice = size + size
    return (size > 1.0).choose(math.nan, log1p(twice.times_plus(size / (1.0 - size), twice)) * 0.5).with_sign_of(x)
