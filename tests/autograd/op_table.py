"""One row for each op: how users reach it, and two references that owe nothing to the engine."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import mpmath as mp
import numpy as np
from scipy import special

import autograd as ag
from autograd.core import ops
from autograd.functions.elementary import ATAN_SLOPE, SECH2
from autograd.functions.gammas import POLYGAMMA, TRIGAMMA
from autograd.functions.probability import INVERSE_MILLS
from autograd.functions.reductions import SOFTMAX
from autograd.functions.selection import ALONG, LOG_LOSS
from autograd.support.conditions import GREATER


class Row(NamedTuple):
    op: str
    call: Callable  # on Values
    exact: Callable  # on mpmath's numbers
    ieee: Callable  # on NumPy's, for zeros, infinities and NaN
    points: list  # where it is smooth
    bitwise: bool = False  # whether compiled values must equal eager ones
    constant: bool = False  # whether its gradient is 0 by definition
    ulps: int = 4  # more where the eager value is SciPy's, or a long formula


def each(*numbers):
    return [(x,) for x in numbers]


def power(n):
    points = REALS if n == int(n) else POSITIVE
    return Row("**", lambda x: x**n, lambda x: x ** mp.mpf(n), lambda x: np.float_power(x, n), points)


def arithmetic(name, function):
    return Row(name, function, function, function, PAIRS, bitwise=True)


def condition(name, call, truth, points):
    return Row(name, call, lambda *xs: int(truth(*xs)), truth, points, bitwise=True)


def polygamma(name, call, n):
    def exact(x):
        if n == 1 and x < 0:  # mpmath would step up to 0 one by one
            return (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - mp.mpf(x))
        return mp.psi(n, x)

    def ieee(x):
        if x <= 0 and x == np.floor(x):
            return math.nan if np.isinf(x) else math.inf * (-1) ** (n + 1)
        with mp.workdps(25):
            return float(exact(x)) if np.isfinite(x) else (-1) ** (n + 1) / x

    return Row(name, call, exact, ieee, OFF_POLES, ulps=32)


def erfcx(x):
    return mp.exp(x * x) * mp.erfc(x) if x < 1e8 else (1 - 1 / (2 * x * x)) / (x * mp.sqrt(mp.pi))


def log_ndtr(x):
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def inverse_mills(x):
    return mp.sqrt(2 / mp.pi) / erfcx(-x / mp.sqrt(2))


def mills_by_scipy(x):
    return -x if x < -1e9 else math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2))


def lgamma(x):
    return mp.loggamma(x).real


def lgamma_by_c(x):
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def logsumexp(*xs):
    return np.logaddexp.reduce(xs) if not np.isnan(xs).any() else math.nan


REALS = each(-30.0, -2.5, -0.3, 1e-3, 0.7, 4.0, 25.0)
POSITIVE = each(1e-9, 0.3, 1.7, 40.0, 1e12)
PAIRS = [(1.5, 2.5), (-0.7, 3.0), (40.0, -1e-3), (-2.0, -9.0)]
WITHIN_ONE = each(-0.999, -0.3, 1e-3, 0.7)
OFF_POLES = each(-7.2, -0.3, 1e-3, 0.7, 4.0, 25.0)
FRACTIONS = each(-30.2, -2.6, -0.3, 0.1, 0.7, 4.4)
UNEVEN = [(1.5, 2.5), (-0.7, 3.0), (40.0, -0.3), (-20.0, -9.0)]
TRIPLES = [(1.5, 2.5, -0.2), (-0.7, -3.0, 4.0), (9.0, 1e-3, 2.0)]

ROWS = [
    arithmetic("+", operator.add),
    arithmetic("-", operator.sub),
    arithmetic("*", operator.mul),
    arithmetic("/", operator.truediv),
    Row("softmax", SOFTMAX, operator.truediv, operator.truediv, PAIRS, bitwise=True),
    Row("pow", operator.pow, operator.pow, np.float_power, [(1.5, 2.5), (0.2, -3.0), (7.0, 0.0), (1.0, 1.0)]),
    *map(power, (0, 1, 2, 3, 7, -1, -2, 0.5, -0.5, 1.5, 0.3)),
    Row("neg", operator.neg, operator.neg, operator.neg, REALS, bitwise=True),
    Row("abs", abs, abs, abs, REALS, bitwise=True),
    Row("sign", np.sign, mp.sign, np.sign, REALS),
    Row("copy", ops.COPY, operator.pos, operator.pos, REALS, bitwise=True),
    Row("along", ALONG, along := lambda x, t, v: x + t * v if t else x, along, TRIPLES, bitwise=True),
    Row("stop_gradient", ag.stop_gradient, operator.pos, operator.pos, REALS, bitwise=True, constant=True),
    Row("exp", ag.exp, mp.exp, np.exp, REALS),
    Row("expm1", ag.expm1, mp.expm1, np.expm1, REALS),
    Row("log", ag.log, mp.log, np.log, POSITIVE),
    Row("log1p", ag.log1p, mp.log1p, np.log1p, POSITIVE + each(-0.999)),
    Row("sqrt", ag.sqrt, mp.sqrt, np.sqrt, POSITIVE, bitwise=True),
    Row("sin", ag.sin, mp.sin, np.sin, REALS),
    Row("cos", ag.cos, mp.cos, np.cos, REALS),
    Row("tan", ag.tan, mp.tan, np.tan, REALS),
    Row("atan", ag.atan, mp.atan, np.arctan, REALS),
    Row("atan_slope", ATAN_SLOPE, slope := lambda x: 1 / (1 + x * x), slope, REALS),
    Row("erf", ag.erf, mp.erf, special.erf, each(-5.0, -0.3, 1e-3, 0.7, 4.0)),
    Row("tanh", ag.tanh, mp.tanh, np.tanh, REALS),
    Row("sech2", SECH2, lambda x: mp.sech(x) ** 2, lambda x: np.cosh(x) ** -2, REALS),
    Row("sigmoid", ag.sigmoid, lambda x: 1 / (1 + mp.exp(-x)), special.expit, REALS),
    Row("softplus", ag.softplus, lambda x: mp.log1p(mp.exp(x)), lambda x: np.logaddexp(0, x), REALS),
    Row("exp2", ag.exp2, lambda x: 2**x, np.exp2, REALS),
    Row("log2", ag.log2, lambda x: mp.log(x, 2), np.log2, POSITIVE),
    Row("log10", ag.log10, mp.log10, np.log10, POSITIVE),
    Row("cbrt", ag.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt, REALS),
    Row("asin", ag.asin, mp.asin, np.arcsin, WITHIN_ONE),
    Row("acos", ag.acos, mp.acos, np.arccos, WITHIN_ONE),
    Row("atan2", ag.atan2, mp.atan2, np.arctan2, PAIRS),
    Row("hypot", ag.hypot, mp.hypot, np.hypot, PAIRS),
    Row("sinh", ag.sinh, mp.sinh, np.sinh, REALS),
    Row("cosh", ag.cosh, mp.cosh, np.cosh, REALS),
    Row("asinh", ag.asinh, mp.asinh, np.arcsinh, REALS),
    Row("acosh", ag.acosh, mp.acosh, np.arccosh, each(1.001, 1.7, 40.0, 1e12)),
    Row("atanh", ag.atanh, mp.atanh, np.arctanh, WITHIN_ONE),
    Row("erfc", ag.erfc, mp.erfc, special.erfc, each(-4.0, -0.3, 1e-3, 0.7, 4.0, 9.0)),
    Row("erfcx", ag.erfcx, erfcx, special.erfcx, each(-4.0, -0.3, 0.7, 2.0, 25.0, 1e6), ulps=8),
    Row("ndtr", ag.ndtr, mp.ncdf, special.ndtr, each(-12.0, -0.3, 1e-3, 0.7, 4.0), ulps=8),
    Row("log_ndtr", ag.log_ndtr, log_ndtr, special.log_ndtr, each(-1e6, -17.0, -15.0, -2.5, 1e-3, 4.0), ulps=8),
    Row("inverse_mills", INVERSE_MILLS, inverse_mills, mills_by_scipy, each(-1e6, -30.0, -2.5, 0.7, 4.0), ulps=8),
    Row("logaddexp", ag.logaddexp, lambda x, y: mp.log(mp.exp(x) + mp.exp(y)), np.logaddexp, [*PAIRS, (1.0, 1.0)]),
    Row("logit", ag.logit, lambda p: mp.log(p / (1 - p)), special.logit, each(1e-9, 0.2, 0.4, 0.501, 0.999)),
    Row("xlogy", ag.xlogy, lambda x, y: x * mp.log(y), special.xlogy, [(1.5, 2.5), (-0.7, 1e-3), (0.0, 0.4)]),
    Row("xlog1py", ag.xlog1py, lambda x, y: x * mp.log1p(y), special.xlog1py, [(1.5, 2.5), (-0.7, 1e-9), (0.0, -0.4)]),
    Row("gamma", ag.gamma, mp.gamma, special.gamma, OFF_POLES),
    Row("lgamma", ag.lgamma, lgamma, lgamma_by_c, OFF_POLES + POSITIVE),
    Row("digamma", ag.digamma, mp.digamma, special.digamma, OFF_POLES, ulps=8),
    polygamma("trigamma", TRIGAMMA, 1),
    *(polygamma("polygamma", partial(POLYGAMMA, float(n)), n) for n in (2, 3)),
    Row("floor", ag.floor, mp.floor, np.floor, FRACTIONS, bitwise=True),
    Row("ceil", ag.ceil, mp.ceil, np.ceil, FRACTIONS, bitwise=True),
    Row("trunc", ag.trunc, int, np.trunc, FRACTIONS, bitwise=True),
    Row("rint", ag.rint, mp.nint, np.rint, FRACTIONS, bitwise=True),
    Row("%", operator.mod, operator.mod, np.remainder, UNEVEN, bitwise=True),
    Row("//", operator.floordiv, lambda x, y: mp.floor(x / y), np.floor_divide, UNEVEN, bitwise=True),
    condition("isnan", ag.isnan, math.isnan, REALS),
    condition("isinf", ag.isinf, math.isinf, REALS),
    condition("isfinite", ag.isfinite, math.isfinite, REALS),
    condition("<", operator.lt, operator.lt, PAIRS),
    condition("<=", operator.le, operator.le, PAIRS),
    condition(">", operator.gt, operator.gt, PAIRS),
    condition(">=", operator.ge, operator.ge, PAIRS),
    condition("equal", ag.equal, operator.eq, PAIRS),
    condition("!=", operator.ne, operator.ne, PAIRS),
    condition("&", lambda x, y: (x > 0) & (y > 0), lambda x, y: x > 0 and y > 0, PAIRS),
    condition("|", lambda x, y: (x > 0) | (y > 0), lambda x, y: x > 0 or y > 0, PAIRS),
    condition("~", lambda x: ~ag.equal(x > 0, 1), lambda x: not x > 0, REALS),
    Row(
        "where",
        lambda c, x, y: ag.where(c > 0, x, y),
        pick := lambda c, x, y: x if c > 0 else y,
        pick,
        TRIPLES,
        bitwise=True,
    ),
    Row("take", lambda c, x, y: ag.take([y, x], c > 0), pick, pick, TRIPLES, bitwise=True),
    Row("relu", ag.relu, lambda x: max(x, 0), lambda x: np.maximum(x, 0), REALS, bitwise=True),
    Row("maximum", ag.maximum, max, np.maximum, PAIRS, bitwise=True),
    Row("maximum", ag.maximum, max, lambda *xs: np.max(xs), TRIPLES, bitwise=True),
    Row("minimum", ag.minimum, min, np.minimum, PAIRS, bitwise=True),
    Row(
        "minimum",
        ag.clip,
        lambda x, a, b: min(max(x, a), b),
        lambda x, a, b: np.minimum(np.maximum(x, a), b),
        TRIPLES,
        bitwise=True,
    ),
    Row("sum", lambda *xs: ag.sum(xs), add := lambda x, y, z: x + y + z, add, TRIPLES, bitwise=True),
    Row("mean", lambda *xs: ag.mean(xs), mean := lambda x, y: (x + y) / 2, mean, PAIRS, bitwise=True),
    Row("dot", lambda x, y, z: ag.dot([x, y], [z, 2]), dot := lambda x, y, z: x * z + y * 2, dot, TRIPLES),
    Row(
        "norm",
        lambda *xs: ag.norm(xs),
        lambda *xs: mp.norm(xs),
        lambda x, y: np.hypot(x, y) + 0 * np.sign(x) * np.sign(y),
        PAIRS,
    ),
    Row("logsumexp", lambda *xs: ag.logsumexp(xs), lambda *xs: mp.log(sum(map(mp.exp, xs))), logsumexp, TRIPLES),
    Row(
        "log_loss",
        lambda c, x, y: LOG_LOSS(GREATER(c, 0.0), y, x),
        lambda c, x, y: mp.log1p(mp.exp(y - x if c > 0 else x - y)),
        lambda c, x, y: np.log1p(np.exp(-abs(x - y))) - (pick(c, x, y) - np.maximum(x, y)),
        [*TRIPLES, (1.0, 50.0, 0.0)],
    ),
]
