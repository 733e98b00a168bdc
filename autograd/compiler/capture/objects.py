"""What stands for the user's objects: a list whose items are in the program's memory, a variable that may hold nothing,
and what a write to an object goes through.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.compiler.capture.arrays import StoredArray, home_of, owner_of
from autograd.compiler.capture.buffers import Column, Gone
from autograd.compiler.capture.numbers import offset, operand_of
from autograd.compiler.capture.state import Region, current, refuse_copy
from autograd.support.recording import trace_error

NOTHING: Any = type("Nothing", (), {})()  # the result of a function that has not returned: any other will do for it
UNSETTLED_READ = "A variable was read"  # how each error starts that a first round alone may be the cause of
ARRAYS = (np.ndarray, StoredArray)


class Unsettled:
    """What a variable holds when it is not simply an object. Rewritten code reads it through `get`."""

    def get(self) -> Any:
        raise NotImplementedError


@dataclass(eq=False)
class Lost(Unsettled):
    reason: str

    def get(self) -> Any:
        raise trace_error(
            f"{UNSETTLED_READ} that a loop or a branch left holding {self.reason},",
            "From arm to arm, or from round to round, a variable may hold different numbers, but in tuples, lists or "
            "arrays of one form. Use it inside the branch, or let a number stand for the choice.",
        )


@dataclass(eq=False)
class Maybe(Unsettled):
    """`value` if the recorded condition `is_there` holds, and else None or unbound."""

    value: Any
    is_there: Any
    absent: Any

    def get(self) -> Any:
        error, problem = (TypeError, "is None") if self.absent is None else (UnboundLocalError, "has not been assigned")
        current().check(operand_of(self.is_there), error, f"A variable that is used here {problem} for these inputs.")
        return self.value


@dataclass(eq=False)
class StoredList:
    """`length` items of a column, from `start` on. A real list, filled with `Gone`, stands for it."""

    column: Column
    start: Any
    length: Any
    is_row: bool = False  # whether the column also holds other lists

    def handle(self, existing: list[Any] | None = None) -> list[Any]:
        state = current()
        state.made(self)  # its length is handed on only by the loops that begin after this
        handle = state.made([]) if existing is None else existing
        was, handle[:] = handle[:], [Gone()]
        if existing is not None:
            state.on_undo(lambda: handle.__setitem__(slice(None), was))
            state.register(state.homes, handle, (handle, self))
        else:
            state.homes[id(handle)] = handle, self
        return handle

    def get(self, index: Any) -> Any:
        return self.column.get(offset(self.start, (index, 1)))


def stored_list(x: Any) -> StoredList | None:
    found = current().homes.get(id(x)) if type(x) is list else None
    return found and found[1]


def length_of(x: Any) -> Any:
    return view.length if (view := stored_list(x)) else len(x)


def items_of(x: Sequence[Any]) -> Sequence[Any]:
    """The items of a list or a tuple, as they are now."""
    view = stored_list(x)
    if view is None:
        current().guards.contents(x)
        return x
    if type(view.length) is not int:
        raise trace_error(
            "A list whose length depends on the inputs was used as a whole",
            "Loop over it, index it, or pass it to sum, max or min.",
        )
    return [resolved(view.get(i)) for i in range(view.length)]


def resolved(x: Any) -> Any:
    return x.get() if isinstance(x, Unsettled) else x


def storage_of(x: Any) -> list[Any]:
    """What a write to a list, an array or another object goes through."""
    if isinstance(x, ARRAYS):
        numbers = x.numbers if isinstance(x, StoredArray) else home_of(x)
        owner = numbers.owner if numbers else owner_of(x)
        return [each for each in (numbers, owner) if each is not None]
    return [x, view.column] if (view := stored_list(x)) else [x]


def is_fresh(x: Any, regions: Sequence[Region]) -> bool:
    """Whether it was made in one of the regions, so that nothing from before them refers to it."""
    births = [each.birth if isinstance(each, Column) else current().born(each) for each in storage_of(x)]
    return all(any(birth.is_within(region) for region in regions) for birth in births)


def freeze(x: Any) -> None:
    for each in storage_of(x):
        current().freeze(each)


def freeze_copied(x: Any) -> None:
    """The program has taken a copy of it. A write earlier in a kept round also follows that, in the next round."""
    state = current()
    writes = [state.written_in_place[id(each)][1] for each in storage_of(x) if id(each) in state.written_in_place]
    if writes and any(max(writes) > loop.since and not is_fresh(x, [loop]) for loop in state.loops()):
        refuse_copy()
    freeze(x)
