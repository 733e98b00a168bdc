"""The hooks that read and write items and attributes."""

from __future__ import annotations

import operator
from collections import namedtuple
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from autograd.arrays.selections import with_masks
from autograd.compiler.capture import lists
from autograd.compiler.capture.arrays import live
from autograd.compiler.capture.calls import callee, holds_recorded, unseen
from autograd.compiler.capture.dtypes import Method, as_items_of, item_type
from autograd.compiler.capture.guards import is_ours, is_users
from autograd.compiler.capture.libraries import in_brackets
from autograd.compiler.capture.numbers import position
from autograd.compiler.capture.objects import ARRAYS
from autograd.compiler.capture.operators import writable
from autograd.compiler.capture.plain import answer, may_be_plain, types_of
from autograd.compiler.capture.replacements import DECLINED
from autograd.compiler.capture.sequences import Range, array_item, exported, indexed
from autograd.compiler.capture.state import UNSET, Place, current
from autograd.compiler.capture.ties import bare, is_bare
from autograd.core.value import Value


def item(container: Any, key: Any, may_be_none: bool = False) -> Any:
    kind = type(container)
    if kind is tuple and type(key) is int:
        return container[key]
    if kind is list or (isinstance(container, tuple) and kind.__getitem__ is tuple.__getitem__):
        return lists.item(container, key, may_be_none)
    if isinstance(container, ARRAYS):
        result = array_item(container, with_masks(exported(key)))
        return current().made(result) if isinstance(result, np.ndarray) and result.base is None else result
    state = current()
    if kind is dict:
        if name := state.guards.name_of(container):
            state.guards.entry(container, key, f"{name}[{key!r}]")
        return container[key]
    if kind in (Range, range) and type(key) is slice:
        return lists.part_of_range(container, key)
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
            key, value = with_masks(exported(key)), as_items_of(container, exported(value))
            writable(container, value, key)[key] = value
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
    if isinstance(holder, Value):
        return getattr(holder, name)
    if isinstance(holder, ARRAYS):
        array = live(holder) if isinstance(holder, np.ndarray) else holder
        member = getattr(array, name)
        if callable(member) and holds_recorded(array) and hasattr(np.ndarray, name):
            return Method(holder, name) if is_bare(holder) or item_type(array) else member
        return bare(member) if is_bare(holder) else member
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


def attribute_or(holder: Any, name: str, default: Any = UNSET) -> Any:
    try:
        is_its_number = name == "data" and default is holder
        if (
            may_be_plain(holder)
            and not is_its_number
            and not answer(lambda kind: hasattr(kind, name), types_of(holder))
        ):
            raise AttributeError(f"A plain number has no attribute {name!r}.")
        return attribute(holder, name)
    except AttributeError:
        if default is UNSET:
            raise
        return default
