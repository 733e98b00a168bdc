"""Keeping things for as long as a model lives, where its own code, its copies and its pickles do not see them.

What is kept may refer back to the model, as a loss that reads its weights does. A table of weak keys would then keep
the model alive for good. So while the collector makes a full pass, each model holds its own entry, and the table none.
"""

from __future__ import annotations

import gc
import weakref
from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat, tee
from operator import is_not
from typing import Any

_PARKED = "_kept_during_collection"


class _Entry:
    """Another thread may run during the collection. To it this is opaque, and in a copy or a pickle it is None."""

    __slots__ = ("kept",)

    def __init__(self) -> None:
        self.kept: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


_models: dict[int, weakref.ref[Any]] = {}  # both by the id of the model
_entries: dict[int, _Entry | None] = {}


def kept_for(model: Any) -> dict[Any, Any]:
    """The same dict at each call. A model that allows no weak reference or no attribute gets a new one."""
    key = id(model)
    if (known := _models.get(key)) is not None and known() is model:
        return {} if (entry := _entries.get(key)) is None else entry.kept
    if not hasattr(model, "__weakref__") or not hasattr(model, "__dict__"):
        return {}
    _entries[key] = entry = _Entry()
    _models[key] = weakref.ref(model, partial(_entries.pop, key))
    return entry.kept


def _park(phase: str, details: dict[str, int]) -> None:
    """Before a collection. For its end this gives way to a callback that is made of built-in functions alone.

    A Ctrl-C that came meanwhile is raised in the next Python code to run, and the collector would swallow it.
    """
    if phase != "start":
        return
    parked, stand_in, callbacks = list[Any](), list[Any](), gc.callbacks
    coming_back = map(callbacks.__setitem__, map(callbacks.index, stand_in), [_park])
    is_full = details["generation"] == 2
    stand_in.append(partial(set[Any]().update, chain(coming_back, _taking_back(parked) if is_full else ())))
    callbacks[callbacks.index(_park)] = stand_in[0]
    for key, reference in list(_models.items()) if is_full else ():
        if (model := reference()) is None:
            del _models[key]
        elif (entry := _entries.get(key)) is not None:
            parked.append(reference)
            vars(model)[_PARKED], _entries[key] = entry, None


def _taking_back(parked: list[Any]) -> Iterator[None]:
    """As it is used up, it moves the entries of the models that have survived back into the table."""
    these, those = tee(filter(partial(is_not, None), map(weakref.ref.__call__, parked)))
    return map(_entries.__setitem__, map(id, these), map(dict.pop, map(vars, those), repeat(_PARKED), repeat(None)))


gc.callbacks.append(_park)
