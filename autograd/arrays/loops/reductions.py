"""Loops that make one number of many. Each `line` reduces the elements of `a` whose index starts with `start`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from autograd.arrays.interface import zeros
from autograd.arrays.loops.nests import Index, each, fold
from autograd.arrays.scalars import Scalar, divide, same
from autograd.core.ops import EXP, SQRT
from autograd.functions.elementary import LOG1P
from autograd.functions.reductions import NORM, STOP_GRADIENT
from autograd.functions.rounding import ISFINITE
from autograd.support.conditions import OR
from autograd.support.selected import WHERE


def reduce(line: Callable[..., Any], a: Any, kept: int, kind: type, *options: Any) -> Any:
    """Reduce all but the first `kept` axes."""
    if kept == 0:
        return line(a, (), *options)
    out = zeros(a.shape[:kept], kind)

    def element(start: Index) -> None:
        out[start] = line(a, start, *options)

    each(out.shape, element)
    return out


def combined(a: Any, start: Index, combine: Scalar, identity: Any) -> Any:
    """A sum, a product and the like."""
    return fold(a.shape, lambda total, index: combine(total, a[index]), identity, start)


def _best(a: Any, start: Index, key: Scalar) -> Any:
    """The largest `key` of an element, or NaN if there is one. It has no gradient."""

    def better(state: Any, index: Index) -> Any:
        (best, nans), x = state, key(STOP_GRADIENT(a[index]))
        return WHERE(x > best, x, best), nans + WHERE(x == x, 0.0, 1.0)  # a plain comparison can run in vector lanes

    best, nans = fold(a.shape, better, (-math.inf, 0.0), start)
    return WHERE(nans > 0.0, math.nan, best)


def _count(a: Any, start: Index, number: Any) -> Any:
    return fold(a.shape, lambda total, index: total + WHERE(a[index] == number, 1.0, 0.0), 0.0, start)


def extreme(a: Any, start: Index, sign: float) -> Any:
    """The largest element, or for a `sign` of -1 the smallest. Ties share the gradient equally."""
    best = sign * _best(a, start, lambda x: sign * x)
    shift = WHERE(ISFINITE(best), best, 0.0)  # the mean of the ties themselves could round or overflow
    excess = fold(a.shape, lambda total, index: total + WHERE(a[index] == best, a[index] - shift, 0.0), 0.0, start)
    return shift + divide(excess, _count(a, start, best))


def log_sum_exp(a: Any, start: Index) -> Any:
    """Shifted so that no term overflows. A term of -inf passes nothing back."""
    largest = _best(a, start, same)

    def add(total: Any, index: Index) -> Any:
        x = a[index]  # the largest term is 1, and keeping that out of the sum saves the digits of the small ones
        return total + WHERE(x == -math.inf, 0.0, EXP(x - largest) - WHERE(x == largest, 1.0, 0.0))

    rest = fold(a.shape, add, 0.0, start) + (_count(a, start, largest) - 1.0)
    return WHERE(ISFINITE(largest), largest + LOG1P(rest), largest)


def length(a: Any, start: Index) -> Any:
    """The Euclidean length, scaled so that no square overflows or vanishes."""
    largest = _best(a, start, abs)
    scale = WHERE(OR(largest <= 0.0, largest == math.inf), 1.0, largest)
    squares = fold(a.shape, lambda total, index: total + (a[index] / scale) ** 2, 0.0, start)
    total = fold(a.shape, lambda total, index: total + a[index], 0.0, start)
    return WHERE(squares == 0.0, NORM(total), scale * SQRT(squares))  # at the zero vector, the op knows the derivatives


def add_rows(a: Any, summed: int, kind: type) -> Any:
    """The sum over the first `summed` axes, which adds whole rows so as to read memory in order."""
    out = zeros(a.shape[summed:], kind)

    def element(index: Index) -> None:
        out[index[summed:]] += a[index]

    each(a.shape, element)
    return out


def accumulate(a: Any, combine: Scalar, kind: type) -> Any:
    """The running totals along the last axis, which is not empty."""
    out = zeros(a.shape, kind)

    def line(start: Index) -> None:
        out[(*start, 0)] = a[(*start, 0)]
        for i in range(1, a.shape[-1]):
            out[(*start, i)] = combine(out[(*start, i - 1)], a[(*start, i)])

    each(a.shape[:-1], line)
    return out
