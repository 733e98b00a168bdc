"""The gamma function, its logarithm, and every derivative of that."""

from __future__ import annotations

import math
from functools import cache, partial
from typing import Any

from autograd.core.ops import DIV, LOG, Op, define
from autograd.functions.elementary import TAN, horner
from autograd.functions.naming import from_scipy, unary
from autograd.functions.rounding import ISINF, RINT
from autograd.support.selected import WHERE

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)  # B₂, B₄, ...
_gamma, _gammaln, _digamma = from_scipy("gamma"), from_scipy("gammaln"), from_scipy("psi")


def _lgamma(x: Any) -> Any:
    """SciPy's, mended at subnormal numbers and at -inf. `math.lgamma` loses its digits near 1 and 2."""
    return WHERE(abs(x) < 1e-30, -LOG(abs(x)), _gammaln(WHERE(ISINF(x), math.inf, x)))


def _zeta(n: int, x: Any) -> Any:
    """The sum of 1 / (x + k)ⁿ⁺¹ over k = 0, 1, ...: the first terms as they are, the rest by Euler and Maclaurin."""
    terms = 10 + n
    inverse = DIV(1.0, x + float(terms))
    series = [b * math.comb(n + 2 * j, 2 * j) / (n + 2 * j) for j, b in enumerate(_BERNOULLI, start=1)]
    total = (horner(inverse * inverse, [1 / n, *series]) + 0.5 * inverse) * math.prod([inverse] * n, start=1.0)
    for k in reversed(range(terms)):
        total = total + math.prod([DIV(1.0, x + float(k))] * (n + 1), start=1.0)
    return total


@cache
def _cot_derivative(n: int) -> list[int]:
    """The nth derivative of cot, as a polynomial in cot. Each step multiplies by cot' = -1 - cot²."""
    if n == 0:
        return [0, 1]
    slope = [power * coefficient for power, coefficient in enumerate(_cot_derivative(n - 1))][1:]
    return [-a - b for a, b in zip([*slope, 0, 0], [0, 0, *slope], strict=True)]


def _polygamma(order: float, x: Any) -> Any:
    """The derivative of `digamma` of an order from 1 up. A negative x is reflected to 1 - x."""
    n = int(order)
    size = float(math.factorial(n)) * _zeta(n, WHERE(x < 0.0, 1.0 - x, x))
    poles = math.pi ** (n + 1) * horner(DIV(1.0, TAN(math.pi * (x - RINT(x)))), _cot_derivative(n))
    return WHERE(x < 0.0, -size - poles, size if n % 2 else -size)


_trigamma = partial(_polygamma, 1.0)

GAMMA = define("gamma", _gamma, _gamma, lambda out, x: (out * DIGAMMA(x),))
LGAMMA = define("lgamma", _lgamma, _lgamma, lambda out, x: (DIGAMMA(x),))
DIGAMMA: Op = define("digamma", _digamma, _digamma, lambda out, x: (TRIGAMMA(x),))
TRIGAMMA: Op = define("trigamma", _trigamma, _trigamma, lambda out, x: (POLYGAMMA(2.0, x),))
POLYGAMMA: Op = define("polygamma", _polygamma, _polygamma, lambda out, n, x: (None, POLYGAMMA(n + 1.0, x)), _polygamma)

gamma = unary(GAMMA, "The gamma function, which is (x - 1)! at a whole number", scipy="gamma")
lgamma = unary(LGAMMA, "log |gamma(x)|", scipy="gammaln")
digamma = unary(DIGAMMA, "The derivative of lgamma", scipy="psi")
