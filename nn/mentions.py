"""The names that a function reads and writes, found in its bytecode, so without running it.

`save` and `parameters()` have no example to call a model with. This is how they tell what `__call__` computes with from
what it only notes down, as in `self.last = x`.
"""

from __future__ import annotations

import dis
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any

_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_VARIABLES = ("LOAD_GLOBAL", "LOAD_DEREF")
_ONLY_ADD = ("append", "appendleft", "extend", "insert", "clear")


@dataclass
class Mentions:
    read: set[str] = field(default_factory=set)  # attributes of anything, and strings, which may be keys or attributes
    variables: set[str] = field(default_factory=set)  # those from outside the function that it reads
    written: set[str] = field(default_factory=set)  # attributes of `self`, assigned or added to
    replaced: set[str] = field(default_factory=set)  # those that get an argument, or anything for sure, before a read

    def include(self, other: Mentions) -> None:
        self.read |= other.read
        self.variables |= other.variables
        self.written |= other.written


@lru_cache(maxsize=1024)
def mentions(code: CodeType, me: str | None = None) -> Mentions:
    """Those of a function and the functions inside it. `me` is its name for `self`: by default, its first argument."""
    me = me or (code.co_varnames[0] if code.co_argcount else None)
    found, branched, arguments = Mentions(), False, code.co_varnames[1 : code.co_argcount]
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, step in enumerate(steps):
        name, kind = step.argval, step.opname
        value, target = _loaded(steps[max(i - 2, 0) : i])
        if kind == "STORE_ATTR" or (kind in _READS + _VARIABLES and _only_written(steps[i + 1 : i + 3])):
            if me is not None and target == me:
                found.written.add(name)
                if kind == "STORE_ATTR" and name not in found.read and (not branched or value in arguments):
                    found.replaced.add(name)
        elif kind in _READS or (kind == "LOAD_CONST" and isinstance(name, str)):
            found.read.add(name)
        elif kind in _VARIABLES and steps[i + 1].argval not in ("shape", "dtype"):
            found.variables.add(name)
        elif isinstance(name, CodeType):
            found.include(mentions(name, me))
        branched = branched or "JUMP" in kind
    return found


def _loaded(steps: list[dis.Instruction]) -> list[Any]:
    """The last two things that these steps name. Python 3.13 loads two variables in one step."""
    names = [name for step in steps for name in (step.argval if isinstance(step.argval, tuple) else [step.argval])]
    return [None, None, *names][-2:]


def _only_written(following: list[dis.Instruction]) -> bool:
    """Whether what was just loaded goes on as `.append(...)` or as `[key] = ...`."""
    if following[0].opname in _READS:
        return following[0].argval in _ONLY_ADD
    return following[0].opname.startswith("LOAD") and following[-1].opname == "STORE_SUBSCR"


def definitions(kind: type, name: str) -> Iterator[Any]:
    """What a class and its bases define under a name, with the function in place of a property and the like."""
    for base in kind.__mro__:
        if name in vars(base):
            member = vars(base)[name]
            if isinstance(member, (property, cached_property)):
                yield member.fget if isinstance(member, property) else member.func
            else:
                yield (
                    getattr(member, "__wrapped__", member) if callable(member) else getattr(member, "__func__", member)
                )


def scratch(kind: type) -> set[str]:
    """The attributes that calling an instance writes, and whose earlier contents play no part in the result."""
    entry = next(definitions(kind, "__call__"), None)
    if not isinstance(entry, FunctionType):
        return set()
    found, followed, needed = Mentions(read={"__call__"}), set[str](), set[str]()
    while names := found.read - followed:
        followed |= names
        for function in (each for name in names for each in definitions(kind, name)):
            if isinstance(function, FunctionType):
                found.include(own := mentions(function.__code__))
                needed |= own.read - own.replaced
    return (found.written - needed) | mentions(entry.__code__).replaced
