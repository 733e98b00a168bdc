"""Choosing between numbers without a Python branch. What is not chosen passes no gradient back."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.ops import DIV, EXP, define
from autograd.core.value import Value, as_float
from autograd.functions.elementwise import elementwise, unmasked
from autograd.functions.reductions import MAXIMUM, MINIMUM, STOP_GRADIENT, add_up, log_total, reduced
from autograd.functions.requiring import require
from autograd.functions.rounding import FLOOR
from autograd.support.conditions import AND, EQUAL
from autograd.support.selected import WHERE, only_if


def _take(index: Any, *xs: Any) -> Any:
    out: Any = math.nan
    for i, x in enumerate(xs):
        out = WHERE(EQUAL(index, float(i)), x, out)
    return out


def _take_rule(out: Any, index: Any, *xs: Any) -> list[Any]:
    return [None, *(only_if(EQUAL(index, float(i))) for i in range(len(xs)))]


def _log_loss(index: Any, *xs: Any) -> Any:
    largest = MAXIMUM(*xs)
    return log_total(largest, xs) - (TAKE(index, *xs) - largest)


def _log_loss_rule(out: Any, index: Any, *xs: Any) -> list[Any]:
    largest = STOP_GRADIENT(MAXIMUM(*xs))
    terms = [EXP(x - largest) for x in xs]
    chosen = [EQUAL(index, float(i)) for i in range(len(xs))]
    rest = add_up(*(WHERE(c, 0.0, term) for c, term in zip(chosen, terms, strict=True)))
    scale = DIV(1.0, add_up(*terms))
    return [None, *(WHERE(c, -rest, term) * scale for c, term in zip(chosen, terms, strict=True))]


TAKE = define("take", _take, None, _take_rule, _take)
# logsumexp(xs) - xs[index]. As two ops, the chosen operand would get p - 1, which is 0 once p rounds to 1.
LOG_LOSS = define("log_loss", _log_loss, None, _log_loss_rule, _log_loss)

# x + t·v, which `jvp` differentiates by t. At t = 0 it is x itself, even if v is infinite or x is -0.
ALONG = define(
    "along",
    lambda x, t, v: x + t * v if t else x,
    lambda x, t, v: np.where(t == 0, x, x + t * v),
    lambda out, x, t, v: (1.0, v, t),
    spelling=lambda x, t, v: where(EQUAL(t, 0.0), x, x + t * v),
)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose without a Python branch. The operand that is not chosen passes no gradient back."""
    return elementwise(WHERE, condition, if_true, if_false)


def equal(a: Any, b: Any) -> Any:
    """The condition that two numbers are equal."""
    return elementwise(EQUAL, a, b)


def maximum(*values: Any) -> Any:
    """The largest of several arguments, element by element, or of one sequence. Ties share the gradient."""
    return elementwise(MAXIMUM, *values) if len(values) > 1 else reduced(MAXIMUM, values)


def minimum(*values: Any) -> Any:
    """The smallest of several arguments, element by element, or of one sequence. Ties share the gradient."""
    return elementwise(MINIMUM, *values) if len(values) > 1 else reduced(MINIMUM, values)


def clip(x: Any, low: Any, high: Any) -> Any:
    """`minimum(maximum(x, low), high)`. A bound of None is no bound."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def stop_gradient(x: Any) -> Any:
    """The same number, with no gradient passing back through it."""
    return elementwise(STOP_GRADIENT, x)


def take(values: Any, index: Any) -> Any:
    """`values[index]`, where the index may be a recorded `Value`. From a table, it takes a row."""
    table = np.asarray(unmasked(values) if hasattr(values, "__len__") else list(values), dtype=object)
    if table.ndim == 0 or len(table) == 0:
        raise ValueError("take needs a sequence with at least one value.")
    index = index if isinstance(index, Value) else as_float(index)
    require(*_index_check(index, len(table)))
    return elementwise(TAKE, index, *table) if isinstance(index, Value) else table[int(index)]


def _index_check(index: Any, length: int) -> tuple[Any, str, Any]:
    return is_index(index, length), f"take needs a whole-number index from 0 to {length - 1} but got {{}}.", index


def index_check(node: Any) -> tuple[Any, str, Any]:
    """The arguments of the `require` for a `take` that was made before the recording, and so was checked only then."""
    index, *table = node._operands()
    return _index_check(index, len(table))


def is_index(number: Any, length: int) -> Any:
    """The condition that `number` is one of 0, 1, ..., `length` - 1."""
    if isinstance(number, Value):
        return AND(AND(number >= 0, number < length), EQUAL(FLOOR(number), number))
    return 0 <= number < length and number == int(number)
