"""exp, and the functions that are built on it.

The slope of `tanh` calls `exp(-2.0 * abs(x))`, and that of `erf` calls `exp(-(x * x))`. The functions here spell those
arguments just as their rules do, so a value and its slope cost one exponential between them.
"""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary.coefficients import ERF, ERF_DENOMINATOR, EXP, LN2
from autograd.compiler.llvm.elementary.registers import Bits, Floats

SATURATED = {32: 105.0, 64: 750.0}  # beyond ± this, exp rounds to 0 or inf


def _reduce(x: Floats, tail: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """`q, a, b` such that exp(x + tail) = (1 + q) a b, where |q| < 0.42 and a b = 2^k.

    2^k comes in two halves because it may overflow or vanish where the result does not.
    """
    ln2, ln2_rest = LN2[x.width]
    x = x.at_least(-SATURATED[x.width]).at_most(SATURATED[x.width])
    k, exponents = x.nearest_whole(1 / (ln2 + ln2_rest), offset=2 * x.bias)
    r = k.times_plus(-ln2, x)
    r = k.times_plus(-ln2_rest, r) if tail is None else r + k.times_plus(-ln2_rest, tail)
    return _expand(r, exponents)


def _expand(r: Floats, exponents: Bits) -> tuple[Floats, Floats, Floats]:
    half = exponents >> 1
    q = (r * r).times_plus(r.polynomial(EXP[r.width]), r)
    return q, (half << r.fraction).floats(), (exponents - half << r.fraction).floats()


def exp(x: Floats, tail: Floats | None = None) -> Floats:
    """`tail` holds digits of the argument that do not fit in `x`."""
    q, a, b = _reduce(x, tail)
    return q.times_plus(a, a) * b


def exp2(x: Floats) -> Floats:
    x = x.at_least(-1.5 * x.bias).at_most(1.5 * x.bias)
    k, exponents = x.nearest_whole(1.0, offset=2 * x.bias)
    q, a, b = _expand((x - k) * math.log(2), exponents)
    return q.times_plus(a, a) * b


def _modest_expm1(x: Floats) -> Floats:
    """It overflows a little too soon, and loses the sign of -0."""
    q, a, b = _reduce(x)
    return q.times_plus(a * b, a.times_plus(b, -1.0))


def expm1(x: Floats) -> Floats:
    return (x > 50.0).choose(exp(x), _modest_expm1(x)).with_sign_of(x)


def _halves(x: Floats) -> tuple[Floats, Floats]:
    """exp(|x|) / 2 and exp(-|x|) / 2. The first is finite a little further than exp is."""
    q, a, b = _reduce(abs(x))
    rising = q.times_plus(a, a) * (b * 0.5)
    return rising, 0.25 / rising


def cosh(x: Floats) -> Floats:
    rising, falling = _halves(x)
    return rising + falling


def sinh(x: Floats) -> Floats:
    """Near 0 the halves would cancel, so there it is expm1(x) (1 + exp(-x)) / 2."""
    rising, falling = _halves(x)
    rise = _modest_expm1(abs(x))
    return (abs(x) > 1.0).choose(rising - falling, rise.times_plus(falling, rise * 0.5)).with_sign_of(x)


def tanh(x: Floats) -> Floats:
    drop = _modest_expm1(-2.0 * abs(x))
    return (drop / (drop + 2.0)).with_sign_of(x)


def erf(x: Floats) -> Floats:
    """erf(x) = (1 - exp(-x²)) + exp(-x²) (1 - exp(x²) erfc(x)). No term is negative, so no digits cancel at any x."""
    exponent, size = -(x * x), abs(x).at_most(6.0)
    ratio = size.ratio(ERF, ERF_DENOMINATOR)
    return exp(exponent).times_plus(size.times_plus(ratio, size), -_modest_expm1(exponent)).with_sign_of(x)
