"""Comparisons and logic. Their results are nodes too, which are 0 or 1 as numbers and pass no gradient back."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.core.ops import Function, Op, define, flat
from autograd.core.value import NUMBERS, Value, make_node
from autograd.support.extending import extends

CONDITIONS: set[Op] = set()


class Condition(Value):
    """The result of a comparison: a `Value` that is 0 or 1, and that combines with `&`, `|` and `~`."""

    __slots__ = ()

    def __and__(self, other: Any) -> Value:
        return _apply(AND, self, other)

    def __or__(self, other: Any) -> Value:
        return _apply(OR, self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Value:
        return make_node(NOT, (self,))

    def __repr__(self) -> str:
        return f"Condition({bool(self._data)})"


def define_condition(name: str, value: Function, array: Function, spelling: Function | None = None) -> Op:
    """Add an op whose result is true or false."""
    op = define(name, value, array, flat, spelling)
    op.node_type = Condition
    CONDITIONS.add(op)
    return op


LESS = define_condition("<", operator.lt, np.less)
LESS_EQUAL = define_condition("<=", operator.le, np.less_equal)
GREATER = define_condition(">", operator.gt, np.greater)
GREATER_EQUAL = define_condition(">=", operator.ge, np.greater_equal)
EQUAL = define_condition("equal", operator.eq, np.equal)
NOT_EQUAL = define_condition("!=", operator.ne, np.not_equal, spelling=lambda x, y: NOT(EQUAL(x, y)))
AND = define_condition("&", lambda p, q: bool(p and q), np.logical_and)
OR = define_condition("|", lambda p, q: bool(p or q), np.logical_or)
NOT: Op = define_condition("~", operator.not_, np.logical_not)


def _apply(op: Op, x: Value, y: Any) -> Value:
    return make_node(op, (x, y)) if isinstance(y, (Value, *NUMBERS)) else x._with_other(op, y)


def _method(op: Op) -> Callable[[Any, Any], Any]:
    return lambda x, y: _apply(op, x, y)


@extends(Value)
class _Comparisons(Value):
    __lt__, __le__ = _method(LESS), _method(LESS_EQUAL)
    __gt__, __ge__ = _method(GREATER), _method(GREATER_EQUAL)
    __eq__, __ne__ = _method(EQUAL), _method(NOT_EQUAL)
    __hash__ = object.__hash__  # in a dict or a set, two nodes that hold the same number are still two nodes

    def __bool__(self) -> bool:
        return bool(self._data)
