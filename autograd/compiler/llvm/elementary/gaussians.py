"""The tails of the bell curve. Each is a Gaussian over a divisor that is nearly a straight line."""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary.coefficients import ERFC, ERFC_DENOMINATOR, SQRT_HALF_PI, SQRT_PI
from autograd.compiler.llvm.elementary.exponentials import exp
from autograd.compiler.llvm.elementary.logarithms import log1p
from autograd.compiler.llvm.elementary.registers import Floats


def _gaussian(x: Floats, factor: float) -> Floats:
    """exp(factor x²), for a factor of ±1 or -1/2. exp would magnify the rounding of x², so none is lost."""
    size = abs(x).at_most(40.0)
    head = size.head()
    return exp(*(head * factor * head).plus_exactly((size - head) * factor * (size + head)))


def _slope(x: Floats, normal: bool = False) -> Floats:
    """s in erfc(t) = exp(-t²) / (1 + |x| s), where t is |x|, or |x| / √2 for the `normal` distribution."""
    scale, (limit, rest) = (math.sqrt(0.5), SQRT_HALF_PI[x.width]) if normal else (1.0, SQRT_PI[x.width])
    t = (abs(x) * scale).at_most(2.0 ** (x.fraction + 2))
    return limit - t.ratio(ERFC, ERFC_DENOMINATOR).times_plus(scale, -rest)


def erfc(x: Floats) -> Floats:
    tail = _gaussian(x, -1.0) / abs(x).times_plus(_slope(x), 1.0)
    return (x < 0.0).choose(2.0 - tail, tail)


def erfcx(x: Floats) -> Floats:
    scaled = 0.5 / abs(x).times_plus(_slope(x) * 0.5, 0.5)  # halved, so that the divisor cannot overflow
    return (x < 0.0).choose(_gaussian(x, 1.0).times_plus(2.0, -scaled), scaled)


def _normal_tail(x: Floats) -> Floats:
    return _gaussian(x, -0.5) / abs(x).times_plus(_slope(x, normal=True) * 2.0, 2.0)


def ndtr(x: Floats) -> Floats:
    return (x < 0.0).choose(_normal_tail(x), 1.0 - _normal_tail(x))


def log_ndtr(x: Floats) -> Floats:
    """On the left it is -x²/2 less the logarithm of the divisor, so nothing underflows."""
    left = x < 0.0
    logarithm = log1p(left.choose(abs(x).times_plus(_slope(x, normal=True) * 2.0, 1.0), -_normal_tail(x)))
    return left.choose((x * -0.5).times_plus(x, -logarithm), logarithm)


def inverse_mills(x: Floats) -> Floats:
    height = math.sqrt(2 / math.pi)
    left = abs(x).times_plus(_slope(x, normal=True) * height, height)
    return (x < 0.0).choose(left, _gaussian(x, -0.5) * (height / 2) / (1.0 - _normal_tail(x)))
