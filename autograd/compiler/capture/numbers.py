"""Recorded whole numbers and truth values. A float needs no class of its own, since it is any `Value`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.capture.state import current
from autograd.compiler.ir import wholes
from autograd.compiler.ir.placing import Placed
from autograd.compiler.ir.statements import LEAST, MOST, Operand, Statement, bounds
from autograd.core import ops
from autograd.core.ops import Op
from autograd.core.value import Value
from autograd.functions.rounding import TRUNC
from autograd.support.conditions import AND, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT, NOT_EQUAL, Condition
from autograd.support.recording import trace_error
from autograd.support.selected import WHERE

_OVERFLOW = "A whole number passed 64 bits. Start from a float, such as 1.0, or reduce it with % sooner."


def kind_of(x: Any) -> type | None:
    """float, int or bool, or None if it is no number that a program can hold."""
    if isinstance(x, (bool, np.bool_, Condition)):
        return bool
    if isinstance(x, (int, np.integer)):
        return int if LEAST <= int(x) <= MOST and type(x).__module__ in ("builtins", "numpy") else None
    return int if type(x) is Whole else float if isinstance(x, (float, np.floating, Value)) else None


def recorded(operand: Operand) -> Any:
    """What the user's code gets for an operand."""
    if type(operand) is not Statement:
        return operand
    current().statements += 1
    return (Whole if operand.kind is int else Truth if operand.kind is bool else Placed)(operand)


def operand_of(x: Any) -> Operand:
    return current().placer.place(x)


def whole_operand(x: Any, role: str = "An index") -> Operand:
    """A count or an index. A number that is recorded as a float must be whole when the program runs."""
    if not isinstance(x, Value):
        return int(x) if isinstance(x, np.bool_) else x.__index__() if hasattr(x, "__index__") else range(x).stop
    state, operand = current(), operand_of(x)
    if kind_of(x) is float:
        is_whole = state.placer.apply("is whole", operand, state.whole_limit)
        state.check(
            is_whole, TypeError, f"{role} must be a whole number that a float holds exactly but is {{}}.", operand
        )
        return _as_int(operand)
    return state.placer.convert(operand, int)


def _as_int(x: Operand) -> Operand:
    """A float that has been checked. `min(n, 1000)` is at most 1000, so an index below it may need no check."""
    whole = current().placer.convert(x, int)
    if type(whole) is Statement:
        low, high = wholes.limits(x)
        whole.low, whole.high = math.floor(max(whole.low, low)), math.ceil(min(whole.high, high))
    return whole


def as_whole(x: Any, role: str = "An index") -> Any:
    return x if type(x) in (int, Whole) else recorded(whole_operand(x, role))


def rounded(x: Value, op: Op = TRUNC) -> Any:
    """`int(x)`, `round(x)` and their kin."""
    if kind_of(x) is not float:
        return recorded(whole_operand(x))
    state, operand = current(), operand_of(x)
    fits = state.placer.apply(LESS, state.placer.apply(ops.ABS, operand), 2.0**63)
    state.check(fits, ValueError, "The number {} cannot become a whole number of 64 bits.", operand)
    return recorded(_as_int(operand if op is TRUNC else state.placer.apply(op, operand)))


def within(x: Any, low: int, high: int) -> Any:
    """Note a range that a whole number is known to lie in."""
    if type(x) is Whole:
        x.statement.low, x.statement.high = max(x.statement.low, low), min(x.statement.high, high)
    return x


def range_of(x: Any) -> tuple[int, int]:
    return bounds(x.statement if type(x) is Whole else x)


def select(condition: Any, yes: Any, no: Any) -> Any:
    """`where` for whole numbers."""
    if type(condition) is bool:
        return yes if condition else no
    return recorded(current().placer.apply(WHERE, *map(operand_of, (condition, yes, no))))


def larger(a: Any, b: Any) -> Any:
    holds = range_of(a)[0] >= range_of(b)[1] or a > b
    return within(select(holds, a, b), *map(max, range_of(a), range_of(b)))


def smaller(a: Any, b: Any) -> Any:
    holds = range_of(a)[1] <= range_of(b)[0] or a < b
    return within(select(holds, a, b), *map(min, range_of(a), range_of(b)))


def _arithmetic(name: str, a: Operand, b: Operand) -> Any:
    state = current()
    placer = state.placer
    if name in ("+", "-", "*"):
        state.check(fits := placer.apply(f"fits {name}", a, b), OverflowError, _OVERFLOW)
        if fits is not True and name == "*" and any(type(x) is int and abs(x) > 2**32 for x in (a, b)):
            state.doubt_loops("A whole number could have outgrown 64 bits")
    elif name in ("//", "%"):
        state.check(placer.convert(b, bool), ZeroDivisionError, "A whole number was divided by zero.")
        if name == "//" and bounds(b)[0] < 0:
            state.check(placer.apply("fits -", 0, a), OverflowError, _OVERFLOW)
    elif name in ("<<", ">>"):
        state.check(placer.apply(GREATER_EQUAL, b, 0), ValueError, "A shift must not be negative but is {}.", b)
    if name == "<<":
        state.check(placer.apply(LESS, b, 63), OverflowError, _OVERFLOW)
        return _arithmetic("*", a, placer.apply("<<", 1, b))
    return within(recorded(placer.apply(name, a, b)), *wholes.result_range(name, bounds(a), bounds(b)))


def _method(op: str | Op, special: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """With a float on the other side, a whole number is the `Value` that it also is."""
    as_float = getattr(Value, special, lambda self, other: NotImplemented)

    def method(self: Whole, other: Any) -> Any:
        if kind_of(other) not in (int, bool):
            if isinstance(other, int):
                raise trace_error("A whole number of more than 64 bits met a recorded one", "Use a float.")
            return as_float(self, other)
        a, b = (whole_operand(x) for x in ((other, self) if reflected else (self, other)))
        if op is NOT_EQUAL:
            return recorded(current().placer.apply(NOT, current().placer.apply(EQUAL, a, b)))
        if isinstance(op, str):
            return _arithmetic(op, a, b)
        return recorded(current().placer.apply(op, a, b))

    return method


class Truth(Placed, Condition):
    __slots__ = ()


class Whole(Placed):
    """An `int` whose number is known only when the program runs."""

    __slots__ = ()
    kind = int

    def __neg__(self) -> Any:
        return 0 - self

    def __invert__(self) -> Any:
        return -1 - self

    def __abs__(self) -> Any:
        return larger(self, -self)

    def __pow__(self, exponent: Any) -> Any:
        if kind_of(exponent) is int and (type(exponent) is Whole or exponent > 64):
            raise trace_error("A recorded whole number was raised to a whole power", "Make the base a float.")
        if kind_of(exponent) is not int or exponent < 0:
            return Value.__pow__(self, exponent)
        power: Any = 1
        for _ in range(exponent):
            power = power * self
        return power

    def __rpow__(self, base: Any) -> Any:
        if kind_of(base) is int and base not in (-1, 2):  # the powers of these two are exact as floats
            raise trace_error("A whole number was raised to a recorded power", f"Write {base}.0 for {base}.")
        return (
            1 - 2 * _arithmetic("%", self.statement, 2)
            if kind_of(base) is int and base == -1
            else Value.__rpow__(self, base)
        )

    def __index__(self) -> Any:
        raise trace_error(
            "A recorded whole number went to code that needs a plain one",
            "Use it in arithmetic, in range() or as an index.",
        )

    __int__ = __float__ = __index__


_NAMES = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%", "and": "&", "or": "|", "xor": "^"}
for _name, _op in (_NAMES | {"lshift": "<<", "rshift": ">>"}).items():
    setattr(Whole, f"__{_name}__", _method(_op, f"__{_name}__"))
    setattr(Whole, f"__r{_name}__", _method(_op, f"__r{_name}__", reflected=True))
_TESTS = LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL
for _name, _test in zip(("lt", "le", "gt", "ge", "eq", "ne"), _TESTS, strict=True):
    setattr(Whole, f"__{_name}__", _method(_test, f"__{_name}__"))


def position(index: Any, length: Any) -> Any:
    """An index as Python means it: from the end if it is negative, and checked."""
    state, raw = current(), as_whole(index)
    placer, (low, high) = state.placer, range_of(raw)
    given, size = operand_of(raw), operand_of(length)
    at = given if low >= 0 else placer.apply("+", given, size)
    at = placer.apply(WHERE, placer.apply(LESS, given, 0), at, given) if low < 0 <= high else at
    inside = placer.apply(AND, placer.apply(GREATER_EQUAL, at, 0), placer.apply(LESS, at, size))
    count = f" for {length} items" if type(length) is int else ""
    state.check(inside, IndexError, f"The index {{}} is out of range{count}.", given)
    return recorded(at)


def offset(start: Any, *terms: tuple[Any, int]) -> Any:
    """A sum of checked indices times their strides, which cannot overflow."""
    placer, total = current().placer, operand_of(start)
    for index, stride in terms:
        total = placer.apply("+", total, placer.apply("*", operand_of(index), stride))
    return recorded(total)
