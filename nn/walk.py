"""The one walk over what a model holds. `parameters()`, `fit`, `save` and `load` all see a model through it."""

from __future__ import annotations

import argparse
import operator
import site
import sys
import sysconfig
from collections import ChainMap, UserDict, UserList, deque
from collections.abc import Callable, Iterable, Iterator, ValuesView
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache, partial
from types import MappingProxyType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from autograd import Value
from nn.mentions import scratch

_RECORDS = (SimpleNamespace, argparse.Namespace, UserDict, UserList, ChainMap)
_PLAIN = {bool, int, float, str, type(None), np.float64, np.float32, np.int64}


@dataclass(eq=False, slots=True)
class Part:
    """Something in a model, and the last step of the way to it."""

    thing: Any
    holder: Part | None = None
    key: Any = ""
    is_item: bool = False  # `holder[key]`, as opposed to `holder.key`
    first: Part | None = None  # where the walk met the same thing before

    def path(self) -> list[Part]:
        """The steps from the model, which is not one itself."""
        steps, part = [], self
        while part.holder is not None:
            steps.append(part)
            part = part.holder
        return steps[::-1]

    @property
    def name(self) -> str:
        """As in a model file: `heads.a.0`."""
        return ".".join(str(step.key) for step in self.path())

    def __str__(self) -> str:
        """As in Python: `heads['a'][0]`."""
        return "".join(f"[{step.key!r}]" if step.is_item else f".{step.key}" for step in self.path()).lstrip(".")


def inside(part: Part, plain: bool = False) -> list[Part]:
    """The attributes and items of a part. What a call only notes down, as in `self.last = x`, is not among them.

    Nor are numbers, strings and None, unless `plain`: a vocabulary has very many, and none leads to a weight.
    """
    thing = part.thing
    if isinstance(thing, (Value, float, int, str)):
        return []
    named = attributes(thing) if is_open(type(thing)) else {}
    left_out = {*getattr(type(thing), "_caches", ()), *notes(thing)} if named else ()
    skipped = () if plain else _PLAIN
    parts = [Part(x, part, key) for key, x in named.items() if type(x) not in skipped and key not in left_out]
    return parts + [Part(x, part, key, True) for key, x in items(thing).items() if type(x) not in skipped]


def walk(model: Any, inside: Callable[[Part], list[Part]] = inside) -> Iterator[Part]:
    """The model and then its parts, each before its own. A thing that is met again is not entered again."""
    met: dict[int, Part] = {}
    waiting = [Part(model)]
    while waiting:
        part = waiting.pop()
        if not isinstance(part.thing, Value):
            part.first = met.get(id(part.thing))
            if part.first is None:
                met[id(part.thing)] = part
                waiting += reversed(inside(part))
        yield part


def attributes(thing: Any) -> dict[str, Any]:
    """Those of an instance, in its `__dict__` or in slots."""
    if isinstance(thing, MethodType):
        return {"__self__": thing.__self__}
    if isinstance(thing, partial):
        return {"func": thing.func, "args": thing.args, "keywords": thing.keywords}
    kind: type = type(thing)
    slots = {name: getattr(thing, name) for name in _slots(kind) if hasattr(thing, name)}
    return {**getattr(thing, "__dict__", {}), **slots}


@lru_cache(maxsize=256)
def _slots(kind: type) -> list[str]:
    names = []
    for base in kind.__mro__:
        declared = vars(base).get("__slots__", ())
        for name in [declared] if isinstance(declared, str) else declared:
            if not name.endswith("__"):
                names.append(f"_{base.__name__.lstrip('_')}{name}" if name.startswith("__") else name)
    return names


def items(thing: Any) -> dict[Any, Any]:
    """Those of a container, by key or position."""
    if not _as_in_version_1.get():
        if isinstance(thing, MappingProxyType):
            return dict(thing)
        if isinstance(thing, (frozenset, ValuesView)):
            return dict(enumerate(thing))
        if is_table(thing) and np.any(thing.dtypes == np.dtype(object)):
            thing = thing.to_numpy()
    if isinstance(thing, np.ndarray):
        return dict(enumerate(thing.flat)) if thing.dtype == object else {}
    if isinstance(thing, dict):
        return dict(thing)
    return dict(enumerate(thing)) if isinstance(thing, (list, tuple, deque, set)) else {}


def holds_only_values(thing: Any) -> list[Value]:
    """The items of a list, a tuple or an array of nothing else. A model may have very many, so they go in bulk."""
    found = thing.ravel().tolist() if isinstance(thing, np.ndarray) and thing.dtype == object else thing
    return found if type(found) in (list, tuple) and set(map(type, found)) == {Value} else []


def is_table(thing: Any) -> bool:
    """Whether it is a Series or a DataFrame."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(thing, (pandas.Series, pandas.DataFrame))


def notes(thing: Any) -> set[str]:
    """The attributes in which a call of `thing` notes things down."""
    return set() if type(thing).__module__.startswith("nn.") else scratch(type(thing))


def is_module(kind: type) -> bool:
    return hasattr(kind, "_caches")  # `Module` itself is built on this walk


def is_open(kind: type) -> bool:
    """Whether the walk enters such an object's attributes. A logger or a figure would lead all over the program."""
    return is_module(kind) or (not _as_in_version_1.get() and _holds_parts(kind))


@lru_cache(maxsize=256)
def _holds_parts(kind: type) -> bool:
    if issubclass(kind, (*_RECORDS, partial, MethodType)) or hasattr(kind, "fit_transform"):
        return True
    if issubclass(kind, (type, Enum)) or any(_package(base.__module__) in ("autograd", "nn") for base in kind.__mro__):
        return False  # an optimizer or a program refers to weights, but they are not its own
    return not is_library(kind.__module__) or hasattr(kind, "parameters") or hasattr(kind, "__dataclass_fields__")


def _package(module: str) -> str:
    return module.partition(".")[0]


@cache
def is_library(module: str) -> bool:
    """Whether the Python module of this name is ours, the standard library's or an installed package's."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or _package(module) in ("autograd", "nn"):
        return module != "__main__"
    if not isinstance(file, str):
        return _package(module) in sys.stdlib_module_names
    return file.startswith((sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()))


_as_in_version_1 = ContextVar("as_in_version_1", default=False)


def is_as_in_version_1() -> bool:
    return _as_in_version_1.get()


@contextmanager
def as_in_version_1() -> Iterator[None]:
    """Enter only modules and plain containers, as the writer of a version 1 file did.

    This is no argument of `walk`, since it must also reach a `super().parameters()` in the user's code.
    """
    token = _as_in_version_1.set(True)
    try:
        yield
    finally:
        _as_in_version_1.reset(token)


@contextmanager
def left_unchanged(model: Any) -> Iterator[list[Any]]:
    """On leaving, put back each attribute and item in the model that was assigned, added or removed meanwhile.

    It gives the objects that have those attributes.
    """

    def everything(part: Part) -> list[Part]:
        if holds_only_values(part.thing):
            return []
        noted = notes(part.thing) if is_open(type(part.thing)) else ()
        return inside(part) + [Part(getattr(part.thing, name, None), part, name) for name in noted]

    things = [part.thing for part in walk(model, everything) if not (part.first or isinstance(part.thing, Value))]
    objects = [(thing, attributes(thing)) for thing in things if is_open(type(thing))]
    containers = [(thing, items(thing)) for thing in things if isinstance(thing, (list, deque, set, dict, np.ndarray))]
    try:
        yield [thing for thing, _ in objects]
    finally:
        for thing, before in objects:
            for name in _changed(before, attributes(thing)):
                object.__setattr__(thing, name, before[name]) if name in before else object.__delattr__(thing, name)
        for thing, before in containers:
            if _changed(before, items(thing)):
                _refill(thing, before)


def _changed(before: dict[Any, Any], now: dict[Any, Any]) -> Iterable[Any]:
    if all(map(operator.is_, before.values(), now.values())) and list(before) == list(now):  # quick, and usual
        return ()
    return [key for key in before | now if key not in before or key not in now or before[key] is not now[key]]


def _refill(container: Any, before: dict[Any, Any]) -> None:
    if isinstance(container, np.ndarray):
        for index, each in before.items():
            container.flat[index] = each
    else:
        container.clear()
        fill = container.update if isinstance(container, (dict, set)) else container.extend
        fill(before if isinstance(container, dict) else before.values())
