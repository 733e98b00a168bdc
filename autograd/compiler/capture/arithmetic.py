"""Python's and NumPy's rules, for an op on recorded numbers that may be plain in eager code.

It gets the check or the rounding that their types call for. Where neither would do, it is refused.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from autograd.compiler.capture.numbers import Whole, as_whole, kind_of, operand_of, range_of
from autograd.compiler.capture.plain import (
    NARROW_FLOATS,
    VALUE,
    Types,
    is_narrow,
    may_be_plain,
    tell_apart,
    typed,
    types_of,
)
from autograd.compiler.capture.state import current
from autograd.compiler.ir.statements import MOST
from autograd.core.value import Value
from autograd.functions.rounding import ISFINITE
from autograd.support.conditions import AND, NOT, OR, Condition
from autograd.support.recording import now, trace_error
from autograd.support.selected import WHERE

Function = Callable[..., Any]
_PYTHONS: Types = frozenset([float, int, bool])
_EXACT = 2**53  # up to here a float holds every int
_INEXACT = "The int {} meets floats, and is too large for a float to hold exactly. Start from a float, such as 1.0."


@cache
def _results(function: Function, *operands: Types) -> Types | None:
    """The types that it gives, or None if eager code raises for one of them."""

    def result(kinds: tuple[type, ...]) -> type:
        ones = [kind(1) if kind in _PYTHONS or issubclass(kind, np.generic) else 1 for kind in kinds]
        return Value if Value in kinds else type(function(*ones))

    try:
        return frozenset(map(result, product(*operands)))
    except TypeError:
        return None


def as_eagerly(function: Function, compute: Function, *operands: Any) -> Any:
    """What `compute` gives, held to what the operator `function` does in eager code."""
    if not may_be_plain(*operands):
        return compute(*operands)
    given, since = [types_of(x) for x in operands], now()
    if (types := _results(function, *given)) is None:
        raise trace_error(
            f"{function.__name__} met plain numbers of types that it does not take", "Call int() or float() on them."
        )
    if function is operator.add and types == {np.bool_}:
        compute = OR
    elif all(issubclass(kind, (int, np.integer)) and kind is not bool for kind in types):
        operands = tuple(as_whole(x) if isinstance(x, Condition) else x for x in operands)
    else:
        _refuse_unlike_truths(function, given[0], types)
    if len(operands) == 1:  # no op of one operand rounds
        return (cast if types.isdisjoint(NARROW_FLOATS) else typed)(compute(*operands), types, since)
    if (common := _results(operator.add, *given) or VALUE) & NARROW_FLOATS:
        operands = tuple(x if own <= NARROW_FLOATS else cast(x, common) for x, own in zip(operands, given, strict=True))
    result = compute(*operands)
    if all(own & _PYTHONS for own in given):
        _check_as_python(function, result, types, *operands)
    return cast(result, types, since)


def _refuse_unlike_truths(function: Function, first: Types, results: Types) -> None:
    """`~True` is -2 only for Python's bool, and `True + True` is True only for NumPy's."""
    if function is operator.invert and bool in first:
        problem, way_out = "`~` met a truth value that may be Python's bool", "Write `not`."
    elif function is operator.add and np.bool_ in results:
        problem, way_out = "Two truth values that may be NumPy's were added", "Write |, or call int() on one."
    else:
        return
    current().suspect_loops()
    raise trace_error(problem, way_out)


def _require(condition: Any, error: type[Exception], message: str, shown: Any = None) -> None:
    state = current()
    state.check(state.placer.convert(operand_of(condition), bool), error, message, operand_of(shown))


def _check_as_python(function: Function, result: Any, types: Types, a: Any, b: Any) -> None:
    if kind_of(result) is bool:
        for whole, other in (a, b), (b, a):  # Python compares an int with a float exactly
            if kind_of(whole) is int and kind_of(other) is float and (isinstance(other, Value) or abs(other) >= _EXACT):
                require_exact(whole)
    if kind_of(result) is not float:
        return
    if function in (operator.truediv, operator.floordiv, operator.mod):
        _require(b != 0, ZeroDivisionError, "A plain number was divided by zero.")
    elif function is operator.pow:
        _check_power(result, types, a, b)
    if int in types and function is not operator.pow and not all(kind_of(x) is bool for x in (a, b)):
        tell_apart()
        if Value not in types:
            _require(NOT(abs(result) > _EXACT), OverflowError, _INEXACT, result)


def _check_power(result: Any, types: Types, base: Any, exponent: Any) -> None:
    """A variable that starts at a plain 1.0 may well go negative or huge as a Value, and NaN or inf is then right."""
    if Value in types:
        tell_apart()
    if isinstance(exponent, Value) or exponent < 0:
        _require(OR(base != 0, NOT(exponent < 0)), ZeroDivisionError, "A plain 0 was raised to a negative power.")
    if types <= _PYTHONS:
        if isinstance(exponent, Value) or exponent % 1:
            is_real = OR(result == result, NOT(AND(base < 0, exponent == exponent)))
            _require(is_real, ValueError, "A power of the plain number {} would be complex.", base)
        _require_finite(result, base, exponent)


def _require_finite(result: Any, *operands: Any) -> None:
    """On plain floats, `**` and the functions of `math` raise where a `Value` becomes infinite."""
    is_allowed = NOT(abs(result) == math.inf)
    for x in operands:
        is_allowed = OR(is_allowed, NOT(ISFINITE(x * 1.0)))
    _require(is_allowed, OverflowError, "A function of plain numbers gave {}.", result)


def from_math(result: Any, *operands: Any) -> Any:
    """The result of a function of `math`."""
    if not all(map(kind_of, operands)) or not may_be_plain(*operands):
        return result
    if kind_of(result) is bool:
        return typed(result, [bool])
    is_allowed = AND(result == result, OR(result != -math.inf, NOT(ISFINITE(operands[0] * 1.0))))
    for x in operands:
        is_allowed = OR(is_allowed, x != x)
    _require(is_allowed, ValueError, "The plain number {} is outside a function's domain.", operands[0])
    _require_finite(result, *operands)
    return converted(result, float, *operands)


def converted(result: Any, kind: type, *operands: Any) -> Any:
    """The result of a function that gives this type for plain numbers."""
    if not may_be_plain(*operands):
        return result
    since = max(x._order for x in operands if isinstance(x, Value)) + 1
    return cast(result, frozenset([kind]).union(*(types_of(x) & VALUE for x in operands)), since)


def require_exact(whole: Any) -> None:
    """An int is about to become a float, where eager code keeps it whole."""
    low, high = range_of(whole)
    if (low < -_EXACT or high > _EXACT) and int in types_of(whole) and not current().is_in_library:
        _require(AND(whole >= -_EXACT, whole <= _EXACT), OverflowError, _INEXACT, whole)


def cast(x: Any, types: Types, since: int | None = None) -> Any:
    """`x` as a number of these types: rounded as a `float32` is, or checked to fit a `uint8`."""
    narrow = [kind for kind in types if is_narrow(kind) and kind_of(x) is not bool]
    if narrow and Value in types:
        tell_apart()
    for kind in narrow:
        if kind not in NARROW_FLOATS and (Value not in types or type(x) is Whole):
            _require_fit(x, np.iinfo(kind))
        elif kind in NARROW_FLOATS and types - _PYTHONS == {kind}:
            x = _rounded(x * 1.0, np.finfo(kind)) if isinstance(x, Value) else float(kind(x))
    return typed(x, types, now() if since is None else since)


def _require_fit(x: Any, narrow: np.iinfo[Any]) -> None:
    problem = f"The number {{}} does not fit {narrow.dtype}, so NumPy would wrap it round. Call int() on the items."
    _require(NOT(OR(x < narrow.min, x > min(narrow.max, MOST))), OverflowError, problem, x)


def _rounded(x: Any, narrow: np.finfo[Any]) -> Any:
    """The nearest float of a narrower type, by Veltkamp's splitting. Its subnormals are multiples of the least."""
    limit = current().whole_limit
    if limit <= 2.0 ** (narrow.nmant + 1):
        return x
    scaled, shift = x * (limit / 2.0 ** (narrow.nmant + 1) + 1.0), 0.75 * limit * float(narrow.smallest_subnormal)
    near = WHERE(abs(x) < float(narrow.smallest_normal), (x + shift) - shift, scaled - (scaled - x))
    return WHERE(near == 0.0, x * 0.0, WHERE(abs(near) <= float(narrow.max), near, x * math.inf))
