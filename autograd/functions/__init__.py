"""The ops as functions. Each takes Values and plain numbers, and gives a `Value` if it was given one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.ops import Op
from autograd.core.value import Value, as_float, elementwise
from autograd.support import recording


def _function(op: Op, meaning: str) -> Callable[[Any], Any]:
    method = getattr(Value, op.name)

    def function(x: Any) -> Any:
        if isinstance(x, Value):
            return method(x)
        return op(x) if type(x) is float else elementwise(op, x)

    function.__name__ = function.__qualname__ = op.name
    function.__doc__ = f"{meaning}, for a Value, a number, or each element of a sequence or array of either."
    return function


exp = _function(ops.EXP, "e to the power x")
expm1 = _function(ops.EXPM1, "exp(x) - 1, accurate near 0")
log = _function(ops.LOG, "The natural logarithm")
log1p = _function(ops.LOG1P, "log(1 + x), accurate near 0")
sqrt = _function(ops.SQRT, "The square root")
sin = _function(ops.SIN, "The sine")
cos = _function(ops.COS, "The cosine")
tan = _function(ops.TAN, "The tangent")
atan = _function(ops.ATAN, "The inverse tangent")
tanh = _function(ops.TANH, "The hyperbolic tangent")
erf = _function(ops.ERF, "The error function")
sigmoid = _function(ops.SIGMOID, "1 / (1 + exp(-x))")
relu = _function(ops.RELU, "x if it is positive, else 0")
softplus = _function(ops.SOFTPLUS, "log(1 + exp(x))")


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose without a Python branch. The operand that is not chosen passes no gradient back."""
    return elementwise(ops.WHERE, condition, if_true, if_false)


def equal(a: Any, b: Any) -> Any:
    """The condition that two numbers are equal."""
    return elementwise(ops.EQUAL, a, b)


def maximum(*values: Any) -> Any:
    """The largest of several arguments, element by element, or of one sequence. Ties share the gradient."""
    return elementwise(ops.MAXIMUM, *values) if len(values) > 1 else _reduce(ops.MAXIMUM, values)


def minimum(*values: Any) -> Any:
    """The smallest of several arguments, element by element, or of one sequence. Ties share the gradient."""
    return elementwise(ops.MINIMUM, *values) if len(values) > 1 else _reduce(ops.MINIMUM, values)


def clip(x: Any, low: Any, high: Any) -> Any:
    """`minimum(maximum(x, low), high)`. A bound of None is no bound."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def stop_gradient(x: Any) -> Any:
    """The same number, with no gradient passing back through it."""
    return elementwise(ops.STOP_GRADIENT, x)


def take(values: Any, index: Any) -> Any:
    """`values[index]`, where the index may be a recorded `Value`. From a table, it takes a row."""
    table = np.asarray(values if hasattr(values, "__len__") else list(values), dtype=object)
    if table.ndim == 0 or len(table) == 0:
        raise ValueError("take needs a sequence with at least one value.")
    index = index if isinstance(index, Value) else as_float(index)
    message = f"take needs a whole-number index from 0 to {len(table) - 1} but got {{}}."
    require(is_index(index, len(table)), message, index)
    return elementwise(ops.TAKE, index, *table) if isinstance(index, Value) else table[int(index)]


def is_index(number: Any, length: int) -> Any:
    """The condition that `number` is one of 0, 1, ..., `length` - 1."""
    if isinstance(number, Value):
        return ops.EQUAL(ops.TAKE(number, *map(float, range(length))), number)
    return 0 <= number < length and number == int(number)


def require(condition: Any, message: str, shown: Any = None) -> None:
    """Raise `ValueError(message)` unless `condition` holds. In a recording, the check runs at every call.

    The number `shown`, if given, replaces `{}` in the message. Sequences of either go element by element.
    """
    current = recording.this_thread.recording
    if isinstance(condition, Iterable):
        conditions = np.array(scalars(condition), dtype=object)
        for each, number in np.broadcast(conditions, np.array(shown, dtype=object).ravel()):
            require(each, message, number)
    elif current is not None and isinstance(condition, Value):
        current.checks.append((condition, message, shown))
    elif not condition:
        raise ValueError(fill_in(message, shown._data if isinstance(shown, Value) else shown))


def fill_in(message: str, shown: float | None) -> str:
    """The message of a failed `require`."""
    return message if shown is None else message.replace("{}", str(shown).removesuffix(".0"))


def scalars(values: Any) -> list[Any]:
    """The Values and floats in an iterable, nested or not, or in an array of any shape."""
    if hasattr(values, "__array__") and not isinstance(
        values, np.generic
    ):  # iterating over a DataFrame would give the names of its columns
        values = np.asanyarray(values).ravel().tolist()
    elif isinstance(values, dict):
        raise TypeError("Expected a sequence of Values or numbers but got a dict; pass its .values().")
    elif isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        return [values if isinstance(values, Value) else as_float(values)]
    flat = []
    for x in values:
        if isinstance(x, Value) or type(x) is float:
            flat.append(x)
        else:
            flat.extend(scalars(x))
    return flat


def _reduce(op: Op, values: Any, empty: float | None = None) -> Any:
    operands = scalars(values)
    if not operands and empty is None:
        raise ValueError(f"{op.name} needs at least one value but got none.")
    return op(*operands) if operands else empty


def sum(values: Iterable[Any]) -> Any:
    """The sum, from left to right, as one node."""
    return _reduce(ops.SUM, values, empty=0.0)


def mean(values: Iterable[Any]) -> Any:
    """The average, as one node."""
    return _reduce(ops.MEAN, values)


def norm(values: Iterable[Any]) -> Any:
    """The Euclidean length, free of overflow. At the zero vector its gradient is 0."""
    return _reduce(ops.NORM, values, empty=0.0)


def logsumexp(values: Iterable[Any]) -> Any:
    """log(Σ exp(x)), free of overflow."""
    return _reduce(ops.LOGSUMEXP, values)


def _is_matrix(values: Any) -> bool:
    first: Any = values[0] if isinstance(values, (list, tuple)) and values else None
    return getattr(values, "ndim", 1) > 1 or (hasattr(first, "__len__") and np.ndim(first) > 0)


def dot(a: Iterable[Any], b: Iterable[Any]) -> Any:
    """Σ aᵢbᵢ for two vectors of one length, as one node."""
    left, right = scalars(a), scalars(b)
    if _is_matrix(a) or _is_matrix(b):
        raise ValueError("dot takes two vectors but got a matrix; write a @ b for a matrix product.")
    if len(left) != len(right):
        raise ValueError(f"dot needs two vectors of one length but got {len(left)} and {len(right)} values.")
    return _reduce(ops.DOT, left + right, empty=0.0)
