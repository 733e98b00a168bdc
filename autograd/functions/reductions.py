"""Ops that make one node of many operands."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from autograd.arrays.objects import ARRAYS, is_long
from autograd.core.ops import DIV, EXP, SQRT, Function, Op, define, flat
from autograd.functions.elementary import LOG1P
from autograd.functions.elementwise import scalars
from autograd.functions.geometry import length_rule
from autograd.support.conditions import EQUAL, NOT_EQUAL
from autograd.support.selected import WHERE, only_if

STOP_GRADIENT = define("stop_gradient", float, np.positive, flat, spelling=lambda x: x)


def add_up(*xs: Any) -> Any:
    return reduce(operator.add, xs)  # the built-in sum rounds differently from one Python version to the next


def _extreme(name: str, beats: Function) -> Op:
    """`maximum` or `minimum`. NaN beats everything, and tied operands share the gradient equally."""

    def value(*xs: Any) -> Any:
        return reduce(lambda best, x: WHERE(EQUAL(x, x), WHERE(beats(x, best), x, best), x), xs)

    def on_floats(best: float, *xs: float) -> float:  # the same, several times sooner
        for x in xs:
            if beats(x, best) or x != x:
                best = x
        return best

    def rule(out: Any, *xs: Any) -> list[Any]:
        chosen = [EQUAL(x, out) for x in xs]
        share = DIV(1.0, add_up(0.0, *chosen))
        return [only_if(condition, share) for condition in chosen]

    return define(name, on_floats, value, rule, value)


def _mean(*xs: Any) -> Any:
    return add_up(*xs) / float(len(xs))


def _dot(*xs: Any) -> Any:
    """The operands are one vector and then the other."""
    return add_up(*map(operator.mul, xs, xs[len(xs) // 2 :]))


def _norm(*xs: Any) -> Any:
    largest = MAXIMUM(*map(abs, xs))  # squares of the unscaled operands could overflow or vanish
    scaled = [x / largest for x in xs]
    return WHERE((largest > 0.0) & (largest < math.inf), largest * SQRT(_dot(*scaled, *scaled)), largest)


def _hypot(*xs: float) -> float:
    length = math.hypot(*xs)
    return math.nan if length == math.inf and any(map(math.isnan, xs)) else length  # hypot lets inf hide a NaN


def log_total(largest: Any, xs: Sequence[Any]) -> Any:
    """log(Σ exp(x - largest)). The largest term is exactly 1, and keeping it out of the sum saves the small ones."""
    tied = [EQUAL(x, largest) for x in xs]
    rest = add_up(*(WHERE(top, 0.0, EXP(x - largest)) for x, top in zip(xs, tied, strict=True)))
    return LOG1P(rest + add_up(-1.0, *tied))


def _logsumexp(*xs: Any) -> Any:
    largest = MAXIMUM(*xs)
    return largest + log_total(largest, xs)


def _logsumexp_rule(out: Any, *xs: Any) -> list[Any]:
    largest = STOP_GRADIENT(MAXIMUM(*xs))  # exp(x - out) would inherit the rounding of a large `out`
    present = [NOT_EQUAL(x, -math.inf) for x in xs]  # a term of -inf is not in the sum, so it is not selected
    terms = [WHERE(counts, EXP(x - largest), 0.0) for x, counts in zip(xs, present, strict=True)]
    scale = DIV(1.0, add_up(*terms))
    return [only_if(counts, term * scale) for term, counts in zip(terms, present, strict=True)]


MAXIMUM = _extreme("maximum", operator.gt)
MINIMUM = _extreme("minimum", operator.lt)
SUM = define("sum", add_up, add_up, lambda out, *xs: (1.0,) * len(xs), add_up)
MEAN = define("mean", _mean, _mean, lambda out, *xs: (1.0 / len(xs),) * len(xs), _mean)
DOT = define("dot", _dot, _dot, lambda out, *xs: xs[len(xs) // 2 :] + xs[: len(xs) // 2], _dot)
NORM = define("norm", _hypot, None, length_rule, _norm)
LOGSUMEXP = define("logsumexp", _logsumexp, None, _logsumexp_rule, _logsumexp)
# One term over the total. It is a division with a name of its own, so that a loss can tell a probability from a logit.
SOFTMAX = define("softmax", DIV.value, DIV.array, DIV.rule, DIV)


def reduced(op: Op, values: Any, empty: float | None = None) -> Any:
    array = values[0] if type(values) is tuple and len(values) == 1 else values
    if is_long(array):
        return array._reduced(op)
    operands = scalars(values)
    if not operands and empty is None:
        raise ValueError(f"{op.name} needs at least one value but got none.")
    return op(*operands) if operands else empty


def sum(values: Iterable[Any]) -> Any:
    """The sum, from left to right, as one node."""
    return reduced(SUM, values, empty=0.0)


def mean(values: Iterable[Any]) -> Any:
    """The average, as one node."""
    return reduced(MEAN, values)


def norm(values: Iterable[Any]) -> Any:
    """The Euclidean length, free of overflow. At the zero vector its gradient is 0."""
    return reduced(NORM, values, empty=0.0)


def logsumexp(values: Iterable[Any]) -> Any:
    """log(Σ exp(x)), free of overflow. A term of -inf passes nothing back."""
    return reduced(LOGSUMEXP, values)


def _is_matrix(values: Any) -> bool:
    first: Any = values[0] if isinstance(values, (list, tuple)) and values else None
    return getattr(values, "ndim", 1) > 1 or (hasattr(first, "__len__") and np.ndim(first) > 0)


def dot(a: Iterable[Any], b: Iterable[Any]) -> Any:
    """Σ aᵢbᵢ for two vectors of one length, as one node."""
    if _is_matrix(a) or _is_matrix(b):
        raise ValueError("dot takes two vectors but got a matrix; write a @ b for a matrix product.")
    if is_long(a) or is_long(b):
        vectors: list[Any] = [x if isinstance(x, ARRAYS) else scalars(x) for x in (a, b)]
        return np.dot(*vectors)
    left, right = scalars(a), scalars(b)
    if len(left) != len(right):
        raise ValueError(f"dot needs two vectors of one length but got {len(left)} and {len(right)} values.")
    return reduced(DOT, left + right, empty=0.0)
