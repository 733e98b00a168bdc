"""What rewritten code calls. On plain numbers and objects, each hook does what Python would have done."""

from __future__ import annotations

import operator
import sys
from collections import namedtuple
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import resolve_name
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from autograd.compiler.capture import arrays, columns, lists, prelude
from autograd.compiler.capture.arrays import StoredArray, live
from autograd.compiler.capture.branches import looked_at
from autograd.compiler.capture.buffers import Column
from autograd.compiler.capture.calls import callee, handed_over, holds_recorded, shown, unseen
from autograd.compiler.capture.columns import ARRAYS, NOTHING, Maybe, Unsettled, items_of, stored_list
from autograd.compiler.capture.control import and_, branch, choose, each, not_, or_, until
from autograd.compiler.capture.guards import ATOMS, is_ours, is_users
from autograd.compiler.capture.libraries import in_brackets
from autograd.compiler.capture.lists import collect
from autograd.compiler.capture.numbers import Truth, Whole, kind_of, operand_of, position
from autograd.compiler.capture.replacements import DECLINED, REPLACEMENTS, checked
from autograd.compiler.capture.sequences import Generator, Range, array_item, decided, exported, indexed, pull, split
from autograd.compiler.capture.state import UNSET, Again, Place, current, variables_of
from autograd.compiler.ir.placing import Placed
from autograd.core.value import Value
from autograd.support.conditions import Condition
from autograd.support.recording import TraceError, trace_error

__all__ = [
    "NOTHING",
    "Generator",
    "and_",
    "branch",
    "callee",
    "choose",
    "collect",
    "decided",
    "each",
    "handed_over",
    "not_",
    "or_",
    "pull",
    "shown",
    "until",
]

span = slice
_OPERATORS = {name.strip("_"): getattr(operator, name) for name in dir(operator) if name.startswith("__")}
_SCALARS = {float, int, bool, Value, Placed, Whole, Truth, Condition, np.float64}
_SIMPLE = {"add", "sub", "mul", "lt", "le", "gt", "ge", "eq", "ne"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


# Variables


def read(x: Any) -> Any:
    return x.get() if isinstance(x, Unsettled) else x


def made(x: Any) -> Any:
    return current().made(x)


def own(cells: Any) -> None:
    """These variables are new, and inner functions may assign them."""
    for place in variables_of(cells):
        current().made(place.holder)


def rebinding(cells: Any) -> None:
    for place in variables_of(cells):
        current().announce(place)


def opaque(what: str) -> None:
    current().opaque(what)


def defined(kind: type) -> None:
    if current().is_active:
        current().guards.own[id(kind)] = kind


def imported(module: Any, name: str) -> None:
    current().guards.note(module, name)


def imported_from(name: str | None, level: int, names: tuple[str, ...]) -> None:
    package = sys._getframe(1).f_globals.get("__package__")
    module = sys.modules[resolve_name("." * level + (name or ""), package)]
    for key in names if is_users(module) else ():
        current().guards.entry(vars(module), key, f"{module.__name__}.{key}")


def unpack(value: Any, pattern: tuple[Any, ...]) -> list[Any]:
    if type(value) is tuple and len(value) == len(pattern) and all(type(x) is str and x[:1] != "*" for x in pattern):
        return value  # type: ignore[return-value]
    items: list[Any] = []
    for part, item in zip(pattern, split(value, pattern), strict=True):
        items += [unpack(item, part)] if type(part) is tuple else item if part[:1] == "*" else [item]
    return items


def mapping(x: Any) -> Any:
    current().guards.contents(x)
    return x


def new_set(items: Any) -> Any:
    return made(set(pull(items)))


def new_dict(pairs: Any) -> Any:
    return made(dict(pull(pairs)))


# Operators


def binary(name: str, left: Any, right: Any) -> Any:
    if type(left) in _SCALARS and type(right) in _SCALARS and type(left) is not np.float64:
        return _OPERATORS[name](left, right) if name in _SIMPLE else _arithmetic(name, left, right)
    if kind_of(left) and kind_of(right):
        if isinstance(left, Value) != isinstance(right, Value):  # NumPy's scalars would treat a whole number as a float
            left, right = (x.item() if isinstance(x, np.generic) else x for x in (left, right))
        return _arithmetic(name, left, right)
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
        return made(_OPERATORS[name](*(items_of(x) if type(x) is list else mapping(x) for x in (left, right))))
    if isinstance(left, str):
        return _OPERATORS[name](left, shown(right))
    return callee(_OPERATORS[name])(left, right)


def _arithmetic(name: str, left: Any, right: Any) -> Any:
    state = current()
    may_be_an_int = isinstance(left, Value) and kind_of(left) is float and kind_of(right) is int
    if (
        name in ("mod", "floordiv") and may_be_an_int and (state.merges or state.is_in_loop)
    ):  # which is exact at any size
        message = "The number {} is too large for a float to give its remainder exactly."
        state.check(operand_of(not_(abs(left) > state.whole_limit)), OverflowError, message, operand_of(left))
    result = _OPERATORS[name](left, right)
    return checked(result) if state.handled else result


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
        return _OPERATORS[name](x)
    return callee(getattr(type(x), f"__{name}__", _OPERATORS[name]) if is_users(type(x)) else _OPERATORS[name])(x)


def in_place(name: str, target: Any, other: Any) -> Any:
    if type(target) in _SCALARS or isinstance(target, (*ATOMS, tuple)):
        return binary(name, target, other)
    if type(target) is list and name == "add":
        lists.extend(target, other)
    elif type(target) is list:
        lists.real(target, f"__i{name}__")(other)
    elif isinstance(target, ARRAYS):
        other = exported(other)
        _OPERATORS["i" + name](_writable(target, other), other)
    elif not hasattr(type(target), f"__i{name}__"):
        return binary(name, target, other)
    elif (result := callee(getattr(target, f"__i{name}__"))(other)) is not target:
        return binary(name, target, other) if result is NotImplemented else result
    return target


def _writable(array: Any, value: Any, index: Any = ()) -> Any:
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
    left, state = read(left), current()
    if left is not right and (state.merges or state.region is not state.top):
        are_numbers = kind_of(left) and kind_of(right) and any(isinstance(x, Value) for x in (left, right))
        are_alike = (isinstance(left, ARRAYS) and isinstance(right, ARRAYS)) or type(left) is type(right)
        storage = [x for thing in (left, right) for x in columns.storage_of(thing)] if are_alike else []
        if are_numbers or any(id(x) in state.frozen or isinstance(x, Column) for x in storage):
            raise trace_error("`is` compared objects that a loop or a branch may have chosen", "Compare them with ==.")
    return left is right


def is_in(x: Any, container: Any) -> Any:
    state = current()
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


# Items and attributes


def item(container: Any, key: Any, may_be_none: bool = False) -> Any:
    kind = type(container)
    if kind is tuple and type(key) is int:
        return container[key]
    if kind is list or (isinstance(container, tuple) and kind.__getitem__ is tuple.__getitem__):
        return lists.item(container, key, may_be_none)
    if isinstance(container, ARRAYS):
        result = array_item(container, exported(key))
        return made(result) if isinstance(result, np.ndarray) and result.base is None else result
    state = current()
    if kind is dict:
        if name := state.guards.name_of(container):
            state.guards.entry(container, key, f"{name}[{key!r}]")
        return container[key]
    if kind is Range or (kind is range and isinstance(key, Value)):
        items = indexed(container)
        return items and items.at(position(key, items.length()))
    if is_users(kind) and isinstance(method := getattr(kind, "__getitem__", None), FunctionType):
        return callee(method)(container, key)
    if isinstance(container, (str, range, type)) or is_ours(kind):
        return container[key]
    joined = in_brackets(container, key)
    return unseen(operator.getitem, container, key) if joined is DECLINED else joined


class Items:
    """Stands for `container` on the left of an assignment."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def __getitem__(self, key: Any) -> Any:
        return item(self.container, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        container, kind = self.container, type(self.container)
        if kind is list:
            lists.set_item(container, key, value)
        elif isinstance(container, ARRAYS):
            key, value = exported(key), exported(value)
            _writable(container, value, key)[key] = value
        elif kind is dict:
            _write(Place(container, key, str(key)), value)
        elif is_users(kind) and isinstance(method := getattr(kind, "__setitem__", None), FunctionType):
            callee(method)(container, key, value)
        else:
            unseen(operator.setitem, container, key, value)

    def __delitem__(self, key: Any) -> None:
        callee(self.container.__delitem__)(key)


def _write(place: Place, value: Any) -> None:
    state = current()
    state.about_to_write(place.holder)
    state.guards.wrote(place.holder, place.key)
    state.write(place, value)


def attribute(holder: Any, name: str) -> Any:
    if isinstance(holder, (Value, StoredArray)):
        return getattr(holder, name)
    if isinstance(holder, np.ndarray):
        return getattr(live(holder), name)
    kind, guards = type(holder), current().guards
    if kind is super:
        for base in holder.__self_class__.__mro__:
            if name in vars(base):
                guards.attribute(base, name)
        return getattr(holder, name)
    found = None if isinstance(holder, (ModuleType, type)) else getattr(kind, name, None)
    if is_users(holder) or is_ours(kind) or kind is SimpleNamespace:
        if isinstance(found, property) and is_users(found.fget):
            return callee(found.fget)(holder)
        is_computed = hasattr(type(found), "__get__") and not callable(found) and type(found) not in _STORED
        if is_computed and name not in getattr(holder, "__dict__", ()):
            return callee(_ours_get)(holder, name) if isinstance(found, property) else unseen(getattr, holder, name)
        if isinstance(kind.__getattribute__, FunctionType):
            return unseen(getattr, holder, name)
        if found is None and name not in getattr(holder, "__dict__", (name,)) and hasattr(kind, "__getattr__"):
            return callee(kind.__getattr__)(holder, name)
        guards.attribute(holder, name)
    elif guards.name_of(holder) and not isinstance(holder, (ModuleType, type, list, dict, set, tuple)):
        guards.everything(holder)
        guards.note(result := getattr(holder, name), f"{guards.name_of(holder)}.{name}")
        return result
    return getattr(holder, name)


_STORED = MemberDescriptorType, GetSetDescriptorType, type(namedtuple("Pair", "first").first)  # type: ignore[attr-defined]


def _ours_get(holder: Any, name: str) -> Any:
    return getattr(holder, name)


def _stores_plainly(kind: Any, found: Any) -> bool:
    is_slot = type(found) is MemberDescriptorType or not hasattr(type(found), "__set__")
    return is_slot and (kind.__setattr__ is object.__setattr__ or kind is SimpleNamespace)


class Attributes:
    """Stands for `holder` on the left of an assignment."""

    def __init__(self, holder: Any) -> None:
        self.holder = holder

    def __getitem__(self, name: str) -> Any:
        return attribute(self.holder, name)

    def __setitem__(self, name: str, value: Any) -> None:
        holder, kind = self.holder, type(self.holder)
        found = getattr(kind, name, None)
        if isinstance(holder, Value):
            setattr(holder, name, value)
        elif isinstance(found, property) and found.fset is not None and is_users(found.fset):
            callee(found.fset)(holder, value)
        elif _stores_plainly(kind, found):
            _write(Place(holder, name, name), value)
        else:
            unseen(setattr, holder, name, value)

    def __delitem__(self, name: str) -> None:
        unseen(delattr, self.holder, name)


def _getattr(holder: Any, name: str, default: Any = UNSET) -> Any:
    try:
        return attribute(holder, name)
    except AttributeError:
        if default is UNSET:
            raise
        return default


# Exceptions and other statements


def raising(make: Callable[[], Any]) -> Any:
    state = current()
    state.raising += 1
    try:
        error = make()
    finally:
        state.raising -= 1
    error = error() if isinstance(error, type) else error
    if isinstance(error, BaseException):
        vars(error)["raised_by_the_user"] = True
    return error


class Trying:
    """Around the body of a `try`. A program has no handlers, so it must raise whatever Python would have caught."""

    def __init__(self, handled: Callable[[], Any]) -> None:
        self.kinds = [kind or BaseException for kind in handled()]

    def __enter__(self) -> None:
        self.outer = current().handled
        if current().is_active:
            current().handled = [*self.outer, *self.kinds]

    def __exit__(self, *details: Any) -> None:
        current().handled = self.outer


class Suppressing(Trying):
    """`contextlib.suppress`, which is a `try` by another name."""

    def __exit__(self, *details: Any) -> Any:
        super().__exit__()
        error = details[1]
        return isinstance(error, tuple(self.kinds)) and not _is_the_recordings(error)


def _is_the_recordings(error: object) -> bool:
    return current().is_active and isinstance(error, (TraceError, Again))


def caught() -> None:
    """At the start of a handler, which must not swallow what the recording raised."""
    if _is_the_recordings(sys.exc_info()[1]):
        raise


def entering(manager: Any) -> Any:
    if not isinstance(manager, (np.errstate, Suppressing)):
        current().opaque("A `with` block was entered")
    return manager


def matched(subject: Any) -> Any:
    if holds_recorded(subject) and not isinstance(subject, (list, tuple)):
        raise trace_error("`match` was given a recorded number", "Use `if` and `elif`.")
    current().guards.everything(subject)
    return exported(subject)


REPLACEMENTS.update(
    {
        getattr: _getattr,
        operator.getitem: item,
        suppress: lambda *kinds: Suppressing(lambda: kinds),
        hasattr: lambda holder, name: _getattr(holder, name, NOTHING) is not NOTHING,
        setattr: lambda holder, name, value: Attributes(holder).__setitem__(name, value),
        abs: lambda x: unary("abs", x),
        divmod: lambda a, b: (binary("floordiv", a, b), binary("mod", a, b)),
    }
)
