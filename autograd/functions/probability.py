"""The ops of likelihoods: the tails of the normal distribution, and logarithms of probabilities."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.ops import DIV, EXP, LOG, Function, Op, define
from autograd.functions.elementary import ERF, LOG1P, SIGMOID, horner
from autograd.functions.naming import binary, from_scipy, unary
from autograd.functions.rounding import ISINF, RINT
from autograd.support.conditions import AND, EQUAL
from autograd.support.selected import WHERE

_erfcx = from_scipy("erfcx")
_HEIGHT = math.sqrt(2 / math.pi)  # twice that of the normal density at 0
_FAR_LEFT = -16.0


def _bell(x: Any) -> Any:
    """exp(-x²/2), in two factors. In one, exp would magnify the rounding of x² a thousandfold in the tails."""
    size = WHERE(abs(x) > 40.0, 40.0, abs(x))
    head = RINT(64.0 * size) / 64.0
    return EXP(-0.5 * head * head) * EXP(-0.5 * (size - head) * (size + head))


def _scaled_tail(x: Any) -> Any:
    """ndtr(-|x|) / exp(-x²/2), which does not underflow."""
    return 0.5 * _erfcx(abs(x) * math.sqrt(0.5))


def _ndtr(x: Any) -> Any:
    tail = _bell(x) * _scaled_tail(x)
    return WHERE(x < 0.0, tail, 1.0 - tail)


def _log_ndtr(x: Any) -> Any:
    scaled = _scaled_tail(x)
    return WHERE(x < 0.0, LOG(scaled) - 0.5 * x * x, LOG1P(-_bell(x) * scaled))


def _inverse_mills(x: Any) -> Any:
    """The normal density over `ndtr`, which is the slope of `log_ndtr`."""
    bell, scaled = _bell(x), _scaled_tail(x)
    return WHERE(x < 0.0, DIV(0.5 * _HEIGHT, scaled), 0.5 * _HEIGHT * bell / (1.0 - bell * scaled))


def _far_left(x: Any) -> Any:
    """-x (x + inverse_mills(x)), as a series. Below `_FAR_LEFT` the sum itself would cancel."""
    inverse = DIV(1.0, x)
    return horner(inverse * inverse, [1, -2, 10, -74, 706, -8162, 110410, -1708394, 29752066, -576037442])


def _inverse_mills_rule(out: Any, x: Any) -> tuple[Any]:
    series = _far_left(x)
    excess = DIV(series, x)
    return (-WHERE(x < _FAR_LEFT, series + excess * excess, out * (x + out)),)


def _erfcx_rule(out: Any, x: Any) -> tuple[Any]:
    z = -math.sqrt(2) * x
    return (WHERE(z < _FAR_LEFT, -out * DIV(_far_left(z), x), 2.0 * x * out - 2 / math.sqrt(math.pi)),)


ERFC = define("erfc", math.erfc, from_scipy("erfc"), lambda out, x: (-ERF.rule(None, x)[0],))
ERFCX = define("erfcx", _erfcx, _erfcx, _erfcx_rule)
NDTR = define("ndtr", _ndtr, _ndtr, lambda out, x: (EXP(-0.5 * x * x) * (0.5 * _HEIGHT),))
LOG_NDTR = define("log_ndtr", _log_ndtr, _log_ndtr, lambda out, x: (INVERSE_MILLS(x),))
INVERSE_MILLS: Op = define("inverse_mills", _inverse_mills, _inverse_mills, _inverse_mills_rule)


def _gap(x: Any, y: Any) -> Any:
    """x - y, but 0 for equal infinities: two impossible events have the logarithms -inf and -inf."""
    return WHERE(AND(EQUAL(x, y), ISINF(x)), 0.0, x - y)


def _logaddexp(x: Any, y: Any) -> Any:
    return WHERE(x > y, x, y) + LOG1P(EXP(-abs(_gap(x, y))))


def _logit(p: Any) -> Any:
    return WHERE(p < 0.3, LOG(DIV(p, 1.0 - p)), LOG1P(DIV(2.0 * p - 1.0, 1.0 - p)))  # the second keeps its digits at ½


def _times_logarithm(name: str, logarithm: Function, offset: float) -> Op:
    """x log(offset + y), which is 0 where x is, even if the logarithm is infinite."""

    def value(x: Any, y: Any) -> Any:
        return WHERE(AND(EQUAL(x, 0.0), EQUAL(y, y)), 0.0, x * logarithm(y))

    def rule(out: Any, x: Any, y: Any) -> tuple[Any, Any]:
        return logarithm(y), DIV(x, WHERE(AND(EQUAL(x, 0.0), EQUAL(y, -offset)), 1.0, y + offset))

    return define(name, value, value, rule, value)


LOGADDEXP = define(
    "logaddexp", _logaddexp, np.logaddexp, lambda out, x, y: (SIGMOID(_gap(x, y)), SIGMOID(-_gap(x, y))), _logaddexp
)
LOGIT = define("logit", _logit, _logit, lambda out, p: (DIV(1.0, p * (1.0 - p)),), _logit)
XLOGY, XLOG1PY = _times_logarithm("xlogy", LOG, 0.0), _times_logarithm("xlog1py", LOG1P, 1.0)

erfc = unary(ERFC, "1 - erf(x), accurate in the tail", scipy="erfc")
erfcx = unary(ERFCX, "exp(x²) erfc(x)", scipy="erfcx")
ndtr = unary(NDTR, "The probability that a standard normal variable is below x", scipy="ndtr")
log_ndtr = unary(LOG_NDTR, "log(ndtr(x)), accurate in both tails", scipy="log_ndtr")
logaddexp = binary(LOGADDEXP, "log(exp(a) + exp(b)), without overflow")
logit = unary(LOGIT, "log(x / (1 - x)), the inverse of sigmoid", scipy="logit")
xlogy = binary(XLOGY, "a log(b), and 0 where a is 0", scipy="xlogy")
xlog1py = binary(XLOG1PY, "a log(1 + b), and 0 where a is 0", scipy="xlog1py")
