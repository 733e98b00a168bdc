"""The gamma function, its logarithm, and the first two derivatives of that.

Below `_FAR` each is a fitted ratio with its zeros factored out, and from there on Stirling's series. A line stands for
most of each ratio, so that the roundings in the long polynomials count for little. Negative arguments take a detour.
"""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary import coefficients as fitted
from autograd.compiler.llvm.elementary import libm
from autograd.compiler.llvm.elementary.exponentials import exp
from autograd.compiler.llvm.elementary.logarithms import log
from autograd.compiler.llvm.elementary.powers import long_log
from autograd.compiler.llvm.elementary.registers import Floats

_FAR = 8.0


def _stirling(x: Floats) -> Floats:
    """lgamma(x) - (x - 1/2) (log(x) - 1), from `_FAR` on."""
    inverse = 1.0 / x
    series = (inverse * inverse).polynomial(fitted.LGAMMA_FAR[x.width])
    return inverse.times_plus(series, (math.log(2 * math.pi) - 1) / 2)


def _near_lgamma(x: Floats, zeros: Floats) -> Floats:
    """lgamma(x) from 1/2 to `_FAR`, where `zeros` is (x - 1) (x - 2)."""
    return zeros / x.times_plus(0.5, x.ratio(fitted.LGAMMA, fitted.LGAMMA_DENOMINATOR) + 1.25)


def lgamma(x: Floats) -> Floats:
    small = x < 0.5  # there lgamma(x) = lgamma(x + 1) - log(x)
    near = _near_lgamma(small.choose(x + 1.0, x), (x - 1.0) * small.choose(x, x - 2.0)) + small.choose(-log(x), 0.0)
    far = (x - 0.5).times_plus(log(x) - 1.0, _stirling(x))
    return libm.patch((x < _FAR).choose(near, far), x < 0.0, "lgamma", x)


def gamma(x: Floats) -> Floats:
    """exp(lgamma(x)) would magnify the rounding of lgamma, so that is kept small, or carried in two floats."""
    # Step down to between 1 and 2. The factors are exact, and their product is a head and the rest.
    reduced, product, lost = x, x.constant(1.0), x.constant(0.0)
    for _ in range(int(_FAR) - 2):
        steps = reduced.compare("oge", 2.0)
        reduced = steps.choose(reduced - 1.0, reduced)
        factor = steps.choose(reduced, 1.0)
        leading = product * factor.head()
        lost = lost.times_plus(factor, product.times_plus(factor - factor.head(), leading - leading.head()))
        product = leading.head()
    small = x < 1.0
    logarithm = _near_lgamma(small.choose(x + 1.0, reduced), (reduced - 1.0) * small.choose(x, reduced - 2.0))

    size = x.at_most(200.0)
    (head, rest), power = long_log(size), size - 0.5
    head = head - 1.0
    tail = power.times_plus(rest, (power - power.head()) * head)
    exponent, first_loss = (power.head() * head).plus_exactly(_stirling(size))
    exponent, second_loss = exponent.plus_exactly(tail)

    near = x < _FAR
    out = exp(near.choose(logarithm, exponent), near.choose(0.0, first_loss + second_loss))
    out = near.choose(out.times_plus(product, out * lost) / small.choose(x, 1.0), out)
    for n in range(int(_FAR), 24):  # the factorials that a float can hold come out exact
        out = x.compare("oeq", n).choose(float(math.factorial(n - 1)), out)
    return libm.patch(out, x < 0.0, "tgamma", x)


def _digamma(x: Floats) -> Floats:
    root, rest = fitted.DIGAMMA_ROOT[x.width]
    factor = x.times_plus(0.25, x.ratio(fitted.DIGAMMA, fitted.DIGAMMA_DENOMINATOR) + 0.75)
    near = (x - root).times_plus(factor, factor * -rest) / x
    inverse = 1.0 / x
    series = inverse.times_plus((inverse * inverse).polynomial(fitted.DIGAMMA_FAR[x.width]), 0.5)
    return (x < _FAR).choose(near, (-inverse).times_plus(series, log(x)))


def _from_pole(x: Floats) -> Floats:
    """x less the nearest whole number."""
    return x - x.rint()


def _reflected_digamma(x: Floats) -> Floats:
    """digamma(x) = digamma(1 - x) - π cot(π x)."""
    r = _from_pole(x)
    out = r.times_plus((r * r).polynomial(fitted.COT[x.width]), _digamma(1.0 - x)) - 1.0 / r
    return r.compare("oeq", 0.0).choose(math.nan, out)


def digamma(x: Floats) -> Floats:
    return libm.rarely(_digamma(x), x < 0.0, "reflected_digamma", _reflected_digamma, x)


def _next_trigamma(x: Floats) -> Floats:
    """trigamma(x + 1)."""
    bend = x.at_most(2.0**x.fraction).ratio(fitted.TRIGAMMA, fitted.TRIGAMMA_DENOMINATOR)
    return 1.0 / (x + (bend + 0.5))


def _reflected_trigamma(x: Floats) -> Floats:
    """trigamma(x) = (π / sin(π x))² - trigamma(1 - x)."""
    r = _from_pole(x)
    return 1.0 / r / r + ((r * r).polynomial(fitted.CSC[x.width]) - _next_trigamma(-x))


def trigamma(x: Floats) -> Floats:
    inverse = 1.0 / x
    usual = inverse.times_plus(inverse, _next_trigamma(x))
    return libm.rarely(usual, x < 0.0, "reflected_trigamma", _reflected_trigamma, x)
