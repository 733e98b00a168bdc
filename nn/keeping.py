"""Keeping things for as long as a model lives, where its own code, its copies and its pickles do not see them.

What is kept may refer back to the model, as a loss that reads its weights does. A table of weak keys would then keep
the model alive for good. So while the collector makes a full pass, each model holds its own entry, and the table none.
"""

from __future__ import annotations

import gc
import weakref
from typing import Any

_PARKED = "_kept_during_collection"
_table: dict[int, tuple[weakref.ref[Any], dict[Any, Any] | None]] = {}  # by the id of the model


def kept_for(model: Any) -> dict[Any, Any]:
    """The same dict at each call. A model that allows no weak reference or no attribute gets a new one."""
    key = id(model)
    if (known := _table.get(key)) is not None:
        return {} if known[1] is None else known[1]
    if not hasattr(model, "__weakref__") or not hasattr(model, "__dict__"):
        return {}
    kept: dict[Any, Any] = {}
    _table[key] = weakref.ref(model, lambda _, forget=_table.pop: forget(key, None)), kept  # type: ignore[misc]
    return kept


class _Parked:
    """Another thread may run during the collection. To it this is opaque, and in a copy or a pickle it is None."""

    __slots__ = ("kept",)

    def __init__(self, kept: dict[Any, Any]) -> None:
        self.kept = kept

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def _park(phase: str, details: dict[str, int]) -> None:
    for key, (reference, kept) in list(_table.items()) if details["generation"] == 2 else ():
        if (model := reference()) is None:
            continue
        if phase == "start" and kept is not None:
            vars(model)[_PARKED], _table[key] = _Parked(kept), (reference, None)
        elif phase == "stop" and kept is None:
            _table[key] = reference, vars(model).pop(_PARKED, _Parked({})).kept


gc.callbacks.append(_park)
