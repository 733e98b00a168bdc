"""What a recorded function read from outside itself. The program holds those things as constants, so each call first
makes sure that they have not changed.
"""

from __future__ import annotations

import ctypes
import dis
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, ItemsView, Iterator, KeysView, Sequence, ValuesView
from contextlib import suppress
from functools import lru_cache, partial
from inspect import ismemberdescriptor
from io import IOBase
from itertools import pairwise
from logging import Logger
from operator import is_, length_hint
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from autograd.compiler.capture.source import codes_in
from autograd.core.backward import Node
from autograd.functions.elementwise import is_masked_array
from autograd.support.recording import TraceError

ABSENT: Any = object()
ATOMS = (float, int, str, bytes, complex, type(None), range, np.generic, np.dtype, np.ufunc, Node)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
_CONTAINERS = (list, dict, set, deque, bytearray, KeysView, ValuesView, ItemsView)
_READ_BY_NAME = frozenset({"eval", "exec", "getattr", "vars", "__dict__"})  # code with these may read any attribute
_CYTHON = {"cython_function_or_method", "fused_cython_function"}  # types that name no module to go by
_OURS = ("autograd", "nn")
_OTHERS = {"numpy", "scipy", "pandas", "sklearn", "matplotlib", "torch", "jax", "IPython", "tqdm", "_pytest"}
_LIBRARIES = (sys.stdlib_module_names - {"__main__"}) | _OTHERS | set(_OURS)
_CHECK = """
def check():
    try:
        if {}:
            return
    except ValueError:  # a cell has been emptied
        pass
    look_closely()
"""


def package_of(thing: Any) -> str:
    """The top package that a module, a function or a class belongs to; for any other object, that of its class."""
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__")
    elif isinstance(thing, ModuleType):
        module = thing.__name__
    else:
        kind = thing if isinstance(thing, type) else type(thing)
        module = "builtins" if kind.__name__ in _CYTHON else kind.__module__
    return str(module).partition(".")[0]


def is_ours(thing: Any) -> bool:
    return package_of(thing) in _OURS


def is_users(thing: Any) -> bool:
    return package_of(thing) not in _LIBRARIES


def is_installed(thing: Any) -> bool:
    """Whether it comes from an installed package, which may be the user's own or a large library full of caches."""
    file = getattr(sys.modules.get(package_of(thing)), "__file__", None)
    return "site-packages" in str(file) or "dist-packages" in str(file)


def _is_searched(thing: Any) -> bool:
    """Whether its code is searched for what it may read."""
    return is_users(thing) and not is_installed(thing)


@lru_cache(maxsize=1024)
def _names_read(code: CodeType, logs: bool = False) -> tuple[frozenset[str], frozenset[str]]:
    """The variables that the code loads, and every name in it. `logs` leaves out those that it only appends to."""
    steps = [step for each in codes_in(code) for step in dis.get_instructions(each)]
    loads = (
        (step, then)
        for step, then in pairwise(steps)
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        or (step.opname == "LOAD_DEREF" and step.argval in code.co_freevars)
    )
    loaded = (step.argval for step, then in loads if not (logs and then.argval in ("append", "extend")))
    return frozenset(loaded), frozenset(name for each in codes_in(code) for name in each.co_names)


def _read_by(classes: list[Any], names: frozenset[str]) -> frozenset[str]:
    """The names, and those in the methods that they name."""
    members = (getattr(each[key], "fget", each[key]) for each in classes for key in each.keys() & {*names, "__call__"})
    codes = (member.__code__ for member in members if isinstance(member, FunctionType))
    return names.union({"__call__"}, *(_names_read(code)[1] for code in codes))


_memcmp = (ctypes.PyDLL("msvcrt") if sys.platform == "win32" else ctypes.PyDLL(None)).memcmp
_memcmp.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t


def unchanged(thing: Any) -> Callable[[], bool]:
    """A test of whether a container still holds the very objects, or an array the very bits, that it holds now."""
    if is_masked_array(thing):
        has_its_data, mask = unchanged(thing.data), np.ma.getmaskarray(thing).copy()
        return lambda: has_its_data() and np.array_equal(np.ma.getmaskarray(thing), mask)
    if isinstance(thing, np.ndarray):
        was, layout = thing.copy("K"), (thing.shape, thing.dtype)  # the copy keeps the objects in it alive
        if thing.nbytes > 4096 and thing.flags.forc:
            same = partial(_memcmp, thing.ctypes.data, was.ctypes.data, thing.nbytes)
            return lambda: (thing.shape, thing.dtype) == layout and not same() and was is not None
        bits = was.tobytes()
        return lambda: thing.shape == was.shape and thing.tobytes() == bits
    if isinstance(thing, dict):
        keys, values = list(thing), list(thing.values())
        return lambda: list(thing) == keys and all(map(is_, thing.values(), values))
    items = list(thing)
    if type(thing) is list and len(items) > 64:  # compare the two arrays of pointers, which is 100 times quicker
        size = ctypes.sizeof(ctypes.c_void_p)
        starts = [ctypes.c_void_p.from_address(id(x) + list.__basicsize__ - 2 * size) for x in (thing, items)]
        return lambda: len(thing) == len(items) and not _memcmp(*starts, size * len(items))
    same_item = _is_same if isinstance(thing, ItemsView) else is_  # whose pairs are made anew
    return lambda: len(thing) == len(items) and all(map(same_item, thing, items))


def _is_same(now: Any, before: Any) -> bool:
    if now is before:
        return True
    if type(now) is not type(before):
        return False
    if type(now) is tuple:
        return len(now) == len(before) and all(map(_is_same, now, before))
    return isinstance(now, (float, int, str, np.generic)) and repr(now) == repr(before)


def _is_a_setting(holder: Any, key: str, x: Any) -> bool:
    """Whether a private attribute of a library's object says what that object computes."""
    if is_ours(holder):
        return x is None or isinstance(x, str) or callable(x)
    return key in ("__wrapped__", "_delegate_to") or isinstance(x, np.ndarray)


def state_of(source: Any) -> object:
    """Something that changes when a random generator is drawn from, or an iterator moves on."""
    if isinstance(source, GENERATORS):
        with suppress(NotImplementedError):  # the system's generator has no state
            return pickle.dumps(source)
    return length_hint(source, -1) if hasattr(source, "__length_hint__") else object()


class Guards:
    def __init__(self) -> None:
        self.names: dict[int, tuple[Any, str]] = {}  # of each object from outside
        self.unread: set[int] = set()  # containers among them, whose contents nobody has looked at
        self.altered: set[int] = set()  # containers that the function changed
        self.written: set[Any] = set()  # places that it has set on every path, and so no longer reads from outside
        self.own: dict[int, type] = {}  # the classes that it defined
        self._perhaps_written: set[Any] = set()
        self.consumable: list[Any] = []  # generators and iterators that unseen code may reach
        self._entries: dict[Any, tuple[dict[Any, Any], Any, Any, str]] = {}
        self._attributes: dict[Any, tuple[Any, str, Any, str]] = {}
        self._tests: list[tuple[Callable[[], bool], str]] = []
        self._seen: set[tuple[int, object]] = set()

    def __bool__(self) -> bool:
        return bool(self._entries or self._attributes or self._tests)

    # While recording

    def name_of(self, thing: Any) -> str | None:
        """None if it is not from outside."""
        known = self.names.get(id(thing))
        return known and known[1]

    def note(self, thing: Any, name: str) -> None:
        """`thing` has come from outside."""
        if isinstance(thing, ATOMS) or id(thing) in self.names or id(thing) in self.own:
            return
        self.names[id(thing)] = thing, name
        if isinstance(thing, np.ndarray):
            self._tests.append((unchanged(thing), name))
            if thing.dtype == object:
                self._note_items(thing.flat, name)
        elif isinstance(thing, _CONTAINERS):
            self.unread.add(id(thing))
        elif isinstance(thing, (tuple, frozenset)):
            self._note_items(thing, name)
        elif isinstance(thing, MethodType):
            self.note(thing.__self__, name.rpartition(".")[0] or name)
        elif isinstance(thing, partial):
            self._tests.append((unchanged(thing.keywords), f"a keyword of {name}"))
            for part in (thing.func, *thing.args, *thing.keywords.values()):
                self.note(part, f"an argument of {name}")

    def _note_items(self, container: Any, name: str) -> None:
        if type(container) is list and all(issubclass(kind, ATOMS) for kind in set(map(type, container))):
            return
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            if not isinstance(item, ATOMS):
                self.note(item, f"{name}[{key!r}]")

    def contents(self, container: Any) -> None:
        """All that a container holds is being read."""
        if id(container) in self.unread:
            self.unread.remove(id(container))
            name = self.names[id(container)][1]
            self._tests.append(((lambda: False) if id(container) in self.altered else unchanged(container), name))
            self._note_items(container, name)

    def wrote(self, holder: Any, key: Any) -> None:
        """An item or an attribute has been set."""
        if id(holder) in self.names:
            self.written |= {(id(holder), key), (id(getattr(holder, "__dict__", holder)), key)}
            self.altered.add(id(holder))

    def merge(self, paths: list[set[Any]]) -> None:
        """The program takes one of several paths, each of which has written to these places."""
        self.written = set.intersection(*paths)
        self._perhaps_written.update(*paths)

    def _comes_from_outside(self, place: Any, name: str) -> bool:
        if place in self._perhaps_written and place not in self.written:  # so one call could read what another left
            self._tests.append((lambda: False, name))
        return place not in self.written

    def entry(self, mapping: dict[Any, Any], key: Any, name: str) -> None:
        place = id(mapping), key
        if place not in self._entries and self._comes_from_outside(place, name):
            self._entries[place] = mapping, key, (value := dict.get(mapping, key, ABSENT)), name
            self.note(value, name)

    def _slot(self, holder: Any, key: str, name: str) -> None:
        place = id(holder), key
        if place not in self._attributes and self._comes_from_outside(place, name):
            with suppress(ValueError):  # a cell that is empty
                value = getattr(holder, key, ABSENT)
                if not isinstance(value, MethodType):  # which is made anew each time
                    self._attributes[place] = holder, key, value, name
                self.note(value, name)

    def attribute(self, holder: Any, key: str) -> None:
        """An attribute is being read that is stored, and not computed."""
        own = getattr(holder, "__dict__", None)
        if id(holder) not in self.names:  # its class is from outside all the same
            kind = holder if isinstance(holder, type) else type(holder)
            if is_users(kind) and (kind is holder or key not in (own or ())):
                self.note(kind, kind.__name__)
                if id(kind) in self.names and not callable(getattr(kind, key, None)):
                    self.attribute(kind, key)
            return
        if key == "__dict__":
            return self.everything(holder)
        name = f"{self.names[id(holder)][1]}.{key}"
        if type(own) is dict:
            self.entry(own, key, name)
        if type(own) is not dict or key not in own:
            is_slot = hasattr(type(getattr(type(holder), key, None)), "__set__")
            self._slot(holder if is_slot or isinstance(holder, type) else type(holder), key, name)

    def function(self, function: FunctionType) -> None:
        """A function is being called. It may read its global variables and, if it is from outside, its closure."""
        code = function.__code__
        loaded = _names_read(code)[0]
        for name in loaded.difference(code.co_freevars) & function.__globals__.keys():
            self.entry(function.__globals__, name, name)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name in loaded:
                self._slot(cell, "cell_contents", name)
        self._slot(function, "__code__", f"the code of {function.__name__}")
        if function.__defaults__:
            self._slot(function, "__defaults__", f"a default argument of {function.__name__}")
        for key in function.__kwdefaults__ or ():
            self.entry(function.__kwdefaults__ or {}, key, f"the default for {key} of {function.__name__}")

    def everything(self, thing: Any, wanted: frozenset[str] | None = None) -> None:
        """`thing` goes to code that we cannot see into. Of the user's objects it may read the `wanted` attributes."""
        pending = [(thing, wanted)]
        while pending:
            thing, wanted = pending.pop()
            name = self.name_of(thing)
            if name is None or (id(thing), wanted) in self._seen:
                continue
            self._seen.add((id(thing), wanted))
            if isinstance(thing, FunctionType) and _is_searched(thing):
                self.function(thing)
                wanted = _names_read(thing.__code__)[1] | (wanted or frozenset())
                wanted = None if wanted & _READ_BY_NAME else wanted
            pending += [(part, wanted) for part in self._parts(thing, name, wanted) if not isinstance(part, ATOMS)]

    def _parts(self, thing: Any, name: str, wanted: frozenset[str] | None) -> list[Any]:
        if isinstance(thing, Logger) or (isinstance(thing, IOBase) and (thing.closed or thing.writable())):
            return []  # what goes out cannot change a result
        if isinstance(thing, (*GENERATORS, Iterator)):
            self.consumable.append(thing)
        elif isinstance(thing, (*_CONTAINERS, tuple, frozenset)):
            self.contents(thing)
            return list(thing.values() if isinstance(thing, dict) else thing)
        elif isinstance(thing, FunctionType) and _is_searched(thing):
            loaded, free = _names_read(thing.__code__, logs=True)[0], thing.__code__.co_freevars
            cells = [cell for name, cell in zip(free, thing.__closure__ or (), strict=True) if name in loaded]
            outer = [self._attributes.get((id(cell), "cell_contents"), (None,) * 3)[2] for cell in cells]
            return [*map(thing.__globals__.get, loaded), *outer, *(thing.__defaults__ or ())]
        elif isinstance(thing, MethodType):
            self.note(thing.__func__, name)
            code = getattr(thing.__func__, "__code__", None)
            self.everything(thing.__self__, _names_read(code)[1] if code and _is_searched(thing.__func__) else wanted)
            return [thing.__func__]
        elif isinstance(thing, partial):
            return [thing.func, *thing.args, *thing.keywords.values()]
        elif hasattr(thing, "to_numpy") and not isinstance(thing, type):  # pandas
            was = thing.copy()
            self._tests.append((lambda: bool(was.equals(thing)), name))
        elif not isinstance(thing, np.ndarray):
            return self._stored(thing, name, wanted)
        return []

    def _stored(self, thing: Any, name: str, wanted: frozenset[str] | None) -> list[Any]:
        """Guard the attributes of an object, and return them."""
        own = getattr(thing, "__dict__", {})
        if not own and not isinstance(thing, type):
            slots = (key for kind in type(thing).__mro__ for key, x in vars(kind).items() if ismemberdescriptor(x))
            own = {key: getattr(thing, key, None) for key in slots if not key.startswith("__")}
        if _is_searched(thing):
            methods = [vars(kind) for kind in type(thing).__mro__ if is_users(kind)]
            keys = {key for each in (own, *methods) for key in each if key == "__call__" or not key.startswith("__")}
            while wanted is not None and (more := _read_by(methods, wanted)) != wanted:
                wanted = more
            keys = keys if wanted is None else keys & wanted
        elif isinstance(thing, (ModuleType, type)):
            return []
        else:  # what is private to a library is mostly its caches
            keys = {key for key, x in own.items() if key[0] != "_" or _is_a_setting(thing, key, x)}
        for key in keys:
            if not isinstance(getattr(type(thing), key, None), property):
                self.attribute(thing, key)
        found = [own.get(key, getattr(type(thing), key, None)) for key in keys]
        if wanted is not None:
            for part in found:
                self.everything(part, wanted)
        return found

    # Afterwards

    def changed(self) -> str | None:
        """The name of something that is no longer as it was read."""
        for mapping, key, value, name in self._entries.values():
            if not _is_same(dict.get(mapping, key, ABSENT), value):
                return name
        for holder, key, value, name in self._attributes.values():
            try:
                if not _is_same(getattr(holder, key, ABSENT), value):
                    return name
            except ValueError:
                return name
        return next((name for test, name in self._tests if not test()), None)

    def forget(self, holders: Sequence[Any], key: str) -> None:
        """Stop watching one attribute of these objects."""
        for holder in holders:
            self._entries.pop((id(vars(holder)), key), None)

    def restore(self) -> None:
        """Undo what a refused recording did to variables and attributes."""
        for mapping, key, value, _ in self._entries.values():
            if value is ABSENT:
                mapping.pop(key, None)
            elif dict.get(mapping, key, ABSENT) is not value:
                mapping[key] = value
        for holder, key, value, _ in self._attributes.values():
            with suppress(ValueError):
                if value is not ABSENT and getattr(holder, key, ABSENT) is not value:
                    setattr(holder, key, value)

    def checker(self) -> Callable[[], None] | None:
        """What raises if anything has changed. Where nothing has, it runs no Python code for a variable."""
        self.names, self._seen, self.consumable = {}, set(), []
        things: dict[str, Any] = {}

        def named(*each: Any) -> list[str]:
            new = {f"x{len(things) + i}": thing for i, thing in enumerate(each)}
            things.update(new)
            return list(new)

        tests = [
            "{}({}, {}) is {}".format(*named(x.get, key, ABSENT, was)) for x, key, was, _ in self._entries.values()
        ]
        tests += [
            "{}.{key} is {}".format(*named(x, was), key=key)
            if key in ("__code__", "cell_contents")
            else "getattr({}, {}, {}) is {}".format(*named(x, key, ABSENT, was))
            for x, key, was, _ in self._attributes.values()
        ]
        tests += ["{}()".format(*named(test)) for test, _ in self._tests]

        def look_closely() -> None:
            if (name := self.changed()) is not None:
                raise TraceError(
                    f"{name} has changed since the function was compiled, and the program holds what it was then. "
                    "Compile the function again. For a number that changes, pass it as an argument or make it a Value."
                )

        things["look_closely"] = look_closely
        exec(_CHECK.format(" and ".join(tests) or "True"), things)  # five times quicker than a loop
        return things["check"] if self else None
