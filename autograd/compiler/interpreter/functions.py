"""The function for each pure statement. It takes NumPy's scalars and arrays, never raises, and returns no view."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from autograd.core.ops import Op
from autograd.support.streams import word


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if type(condition) is np.ndarray:
        return np.where(condition, yes, no)
    return (yes if condition else no).copy()


def _draw(key: Any, n: Any) -> Any:
    return word(key, n) if key.ndim or n.ndim else np.int64(word(int(key), int(n)))


# By name, for floats and whole numbers alike. On scalars, an operator is ten times quicker than its ufunc.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "neg": operator.neg,
    "abs": abs,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "equal": operator.eq,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "~": operator.invert,
    ">>": operator.rshift,
    "<<": operator.lshift,
    "where": _where,
    # A result that does not fit wraps round, by a multiple of 2**64.
    "fits +": lambda a, b: (a + b < a) == (b < 0),
    "fits -": lambda a, b: (a - b > a) == (b < 0),
    "fits *": lambda a, b: abs(np.float64(a) * b - a * b) < 2.0**62,
    "int": lambda x: x.astype(np.int64),
    "is whole": lambda x, limit: (abs(x) <= limit) & (x == np.trunc(x)),
    "draw": _draw,
}


@cache
def function_for(op: Op | str, dtype: np.dtype[Any]) -> Callable[..., Any]:
    if isinstance(op, str):
        return dtype.type if op == "float" else _FUNCTIONS[op]
    if op.name in _FUNCTIONS:
        return _FUNCTIONS[op.name]
    function = op.array or np.vectorize(lambda *xs: op(*map(float, xs)), otypes=[float])
    return function if isinstance(function, np.ufunc) else lambda *xs: dtype.type(function(*xs))
