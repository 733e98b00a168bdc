"""One row for each op: how users reach it, and two references that owe nothing to the engine."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np
from scipy import special

import autograd as ag
from autograd.core import ops
from autograd.functions.elementary import ATAN_SLOPE
from autograd.functions.reductions import SOFTMAX
from autograd.functions.selection import LOG_LOSS


class Row(NamedTuple):
    op: str
    call: Callable  # on Values
    exact: Callable  # on mpmath's numbers
    ieee: Callable  # on NumPy's, for zeros, infinities and NaN
    points: list  # where it is smooth
    bitwise: bool = False  # whether compiled values must equal eager ones
    constant: bool = False  # whether its gradient is 0 by definition


def each(*numbers):
    return [(x,) for x in numbers]


def power(n):
    points = REALS if n == int(n) else POSITIVE
    return Row("**", lambda x: x**n, lambda x: x ** mp.mpf(n), lambda x: np.float_power(x, n), points)


def arithmetic(name, function):
    return Row(name, function, function, function, PAIRS, bitwise=True)


def condition(name, call, truth, points):
    return Row(name, call, lambda *xs: int(truth(*xs)), truth, points, bitwise=True)


def logsumexp(*xs):
    return np.logaddexp.reduce(xs) if not np.isnan(xs).any() else math.nan


REALS = each(-30.0, -2.5, -0.3, 1e-3, 0.7, 4.0, 25.0)
POSITIVE = each(1e-9, 0.3, 1.7, 40.0, 1e12)
PAIRS = [(1.5, 2.5), (-0.7, 3.0), (40.0, -1e-3), (-2.0, -9.0)]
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
    Row("sech2", ops.SECH2, lambda x: mp.sech(x) ** 2, lambda x: np.cosh(x) ** -2, REALS),
    Row("sigmoid", ag.sigmoid, lambda x: 1 / (1 + mp.exp(-x)), special.expit, REALS),
    Row("softplus", ag.softplus, lambda x: mp.log1p(mp.exp(x)), lambda x: np.logaddexp(0, x), REALS),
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
        lambda c, x, y: LOG_LOSS(ops.GREATER(c, 0.0), y, x),
        lambda c, x, y: mp.log1p(mp.exp(y - x if c > 0 else x - y)),
        lambda c, x, y: np.log1p(np.exp(-abs(x - y))) - (pick(c, x, y) - np.maximum(x, y)),
        [*TRIPLES, (1.0, 50.0, 0.0)],
    ),
]
