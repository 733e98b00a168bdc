"""The hooks for operators, on numbers, lists, arrays and the user's own classes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from autograd.compiler.capture import arrays, lists, prelude
from autograd.compiler.capture.arithmetic import as_eagerly
from autograd.compiler.capture.arrays import StoredArray, live
from autograd.compiler.capture.branches import looked_at
from autograd.compiler.capture.buffers import Column
from autograd.compiler.capture.calls import callee, holds_recorded, shown, unseen
from autograd.compiler.capture.control import and_, choose, not_
from autograd.compiler.capture.dtypes import as_items_of, narrow_type
from autograd.compiler.capture.guards import ATOMS, is_users
from autograd.compiler.capture.libraries import as_one_array
from autograd.compiler.capture.lists import collect
from autograd.compiler.capture.numbers import Truth, Whole, kind_of, operand_of
from autograd.compiler.capture.objects import (
    ARRAYS,
    Maybe,
    items_of,
    resolved,
    storage_of,
    stored_list,
)
from autograd.compiler.capture.plain import typed, types_of
from autograd.compiler.capture.replacements import checked
from autograd.compiler.capture.sequences import Range, exported, pull
from autograd.compiler.capture.state import UNSET, current
from autograd.compiler.ir.placing import Placed
from autograd.core.value import Value
from autograd.support.conditions import Condition
from autograd.support.recording import now, trace_error

_OPERATORS = {name.strip("_"): getattr(operator, name) for name in dir(operator) if name.startswith("__")}
_NODES, _WHOLES = {Value, Placed, Truth, Condition}, {int, Whole}
_SCALARS = {float, bool, *_NODES, *_WHOLES}
_SIMPLE = {"add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def binary(name: str, left: Any, right: Any) -> Any:
    if name in _SIMPLE and _is_ordinary(name, left, right):
        return _OPERATORS[name](left, right)
    if kind_of(left) and kind_of(right):
        return as_eagerly(_OPERATORS[name], partial(_arithmetic, name), left, right)
    if is_users(type(left)) or is_users(type(right)):
        return _overloaded(name, left, right)
    joins_lists = (
        type(left) is type(right) is list if name == "add" else name == "mul" and list in (type(left), type(right))
    )
    if joins_lists and any(stored_list(x) or isinstance(x, Value) for x in (left, right)):
        return lists.combine(name, left, right)
    are_sequences = any(isinstance(left, kind) and isinstance(right, kind) for kind in (list, tuple))
    if name in _MIRRORED and are_sequences and any(stored_list(x) or holds_recorded(x) for x in (left, right)):
        return callee(prelude.compared)(partial(binary, name), left, right)
    if name in ("add", "mul") and not isinstance(left, ARRAYS) and not isinstance(right, ARRAYS):
        return current().made(
            _OPERATORS[name](*(items_of(x) if type(x) is list else mapping(x) for x in (left, right)))
        )
    if isinstance(left, str):
        return _OPERATORS[name](left, shown(right))
    if isinstance(left, ARRAYS) or isinstance(right, ARRAYS):
        left, right = (as_one_array(x) if stored_list(x) else x for x in (left, right))
    return callee(_OPERATORS[name])(left, right)


def _is_ordinary(name: str, left: Any, right: Any) -> bool:
    """A quick test that nearly all arithmetic passes: on a Value, or on Python's ints."""
    a, b, types = type(left), type(right), current().types
    if a in _NODES and id(left) not in types:
        return b in _SCALARS
    if b in _NODES and id(right) not in types:
        return a in _SCALARS
    return a in _WHOLES and b in _WHOLES and name not in _MIRRORED and id(left) not in types and id(right) not in types


def _arithmetic(name: str, left: Any, right: Any) -> Any:
    state = current()
    if isinstance(left, Value) != isinstance(right, Value):  # NumPy's scalars would treat a whole number as a float
        left, right = (x.item() if isinstance(x, np.generic) else x for x in (left, right))
    may_be_an_int = isinstance(left, Value) and kind_of(left) is float and kind_of(right) is int
    if (
        name in ("mod", "floordiv") and may_be_an_int and (state.merges or state.is_in_loop)
    ):  # which is exact at any size
        message = "The number {} is too large for a float to give its remainder exactly."
        state.check(operand_of(not_(abs(left) > state.whole_limit)), OverflowError, message, operand_of(left))
    result = _OPERATORS[name](left, right)
    return checked(result) if state.handled and name not in _SIMPLE else result


def _overloaded(name: str, left: Any, right: Any) -> Any:
    tries = [(left, f"__{name}__", right), (right, f"__{_MIRRORED.get(name, 'r' + name)}__", left)]
    if type(left) is not type(right) and isinstance(right, type(left)):
        tries.reverse()
    for first, special, second in tries:
        method = getattr(type(first), special, None)
        if isinstance(method, FunctionType) and is_users(method):
            if (result := callee(method)(first, second)) is not NotImplemented:
                return result
        elif isinstance(first, ARRAYS) or (isinstance(first, (list, tuple)) and isinstance(second, (list, tuple))):
            break
    return unseen(_OPERATORS[name], left, right)


def unary(name: str, x: Any) -> Any:
    if kind_of(x):
        return as_eagerly(_OPERATORS[name], _OPERATORS[name], x)
    return callee(getattr(type(x), f"__{name}__", _OPERATORS[name]) if is_users(type(x)) else _OPERATORS[name])(x)


def negation(x: Any) -> Any:
    return typed(not_(x), [bool])


def logical(either: Callable[..., Any], first: Any, second: Callable[[], Any]) -> Any:
    """`and` or `or`. Where a condition decides, `either` has True or False in its place, and eager code has not."""
    if not isinstance(first, Condition):
        return either(first, second)
    types, since = set(types_of(first)), now()

    def noted() -> Any:
        types.update(types_of(x) if kind_of(x := second()) else ())
        return x

    return typed(either(first, noted), types, since)


def in_place(name: str, target: Any, other: Any) -> Any:
    if type(target) in _SCALARS or isinstance(target, (*ATOMS, tuple)):
        return binary(name, target, other)
    if type(target) is list and name == "add":
        lists.extend(target, other)
    elif type(target) is list:
        lists.real(target, f"__i{name}__")(other)
    elif isinstance(target, ARRAYS) and holds_recorded(target) and narrow_type([target]):
        result = as_items_of(target, binary(name, target, other))
        writable(target, result)[...] = result
    elif isinstance(target, ARRAYS):
        other = exported(as_one_array(other) if stored_list(other) else other)
        _OPERATORS["i" + name](writable(target, other), other)
    elif not hasattr(type(target), f"__i{name}__"):
        return binary(name, target, other)
    elif (result := callee(getattr(target, f"__i{name}__"))(other)) is not target:
        return binary(name, target, other) if result is NotImplemented else result
    return target


def writable(array: Any, value: Any, index: Any = ()) -> Any:
    if isinstance(array, StoredArray):
        return array
    entries = index if type(index) is tuple else (index,)
    parts = [y for x in entries for y in ((x.start, x.stop) if type(x) is slice else (x,))]
    target = arrays.for_writing(array, holds_recorded(parts) or (array.dtype != object and holds_recorded(value)))
    return live(target) if target is array else target


def is_(left: Any, right: Any) -> Any:
    left = looked_at(left)
    if type(left) is Maybe and left.absent is None:
        return not_(left.is_there)
    if left is UNSET:
        raise UnboundLocalError("A variable was read before it was assigned.")
    left, state = resolved(left), current()
    if left is not right and (state.merges or state.region is not state.top):
        are_numbers = kind_of(left) and kind_of(right) and any(isinstance(x, Value) for x in (left, right))
        are_alike = (isinstance(left, ARRAYS) and isinstance(right, ARRAYS)) or type(left) is type(right)
        storage = [x for thing in (left, right) for x in storage_of(thing)] if are_alike else []
        if are_numbers or any(id(x) in state.frozen or isinstance(x, Column) for x in storage):
            raise trace_error("`is` compared objects that a loop or a branch may have chosen", "Compare them with ==.")
    return left is right


def is_in(x: Any, container: Any) -> Any:
    state = current()
    state.about_to_look_up(x)
    if is_users(type(container)) and hasattr(type(container), "__contains__"):
        return callee(type(container).__contains__)(container, x)
    if type(container) in (range, Range) and (type(x) is Whole or type(container) is Range):
        start, stop, step = container.start, container.stop, container.step
        inside = choose(
            step > 0, lambda: and_(start <= x, lambda: x < stop), lambda: and_(stop < x, lambda: x <= start)
        )
        return and_(inside, lambda: (x - start) % step == 0)
    is_recorded = isinstance(x, Value) and x._order > state.since
    if state.is_active and isinstance(container, (list, tuple, set, frozenset, dict, range, *ARRAYS)):
        if isinstance(container, ARRAYS):
            return binary("eq", container, x).any()
        if (
            is_recorded
            or stored_list(container)
            or (isinstance(container, (list, tuple)) and kind_of(x) and holds_recorded(container))
        ):
            return callee(any)(callee(map)(partial(binary, "eq", x), collect(container)))
    if isinstance(container, Iterator):
        return x in pull(container)
    if type(container) is dict and (name := state.guards.name_of(container)):
        state.guards.entry(container, x, f"{name}[{x!r}]")
        return x in container
    state.guards.everything(container)
    return exported(x) in (exported(container) if type(container) is not dict else container)


def mapping(x: Any) -> Any:
    current().guards.contents(x)
    return x
