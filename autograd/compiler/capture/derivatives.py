"""`grad` and its kin while recording.

If the function left no loop or branch, the graph of its Values is swept as usual. Otherwise a `derive` statement asks
the passes for the Jacobian.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.arrays.trees import as_scalars, shape_of
from autograd.compiler.capture.arrays import SMALL, StoredArray, give_home, home_of, owner_of
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.columns import Rows
from autograd.compiler.capture.guards import Guards
from autograd.compiler.capture.numbers import operand_of
from autograd.compiler.capture.objects import freeze, stored_list
from autograd.compiler.capture.replacements import DECLINED, REPLACEMENTS
from autograd.compiler.capture.sequences import exported
from autograd.compiler.capture.state import current
from autograd.compiler.ir.statements import Statement, operands, walk
from autograd.core.backward import Node
from autograd.core.ops import COPY
from autograd.core.value import Value
from autograd.functions.selection import ALONG
from autograd.support.recording import trace_error


class Entry(Value):
    """An input of the program, or the fresh copy of an input of a derivative. As a statement it is a load."""

    __slots__ = ("home", "position")
    home: Callable[[], Statement | None]
    position: int


def entries(values: Sequence[Any], home: Callable[[], Statement | None], are_copies: bool) -> list[Entry]:
    made = []
    for position, x in enumerate(values):
        entry = Entry(x._data if isinstance(x, Value) else float(x))
        entry.home, entry.position = home, position
        if are_copies:
            entry._operation, entry._left, entry._left_data = (
                COPY,
                x if isinstance(x, Value) else entry._data,
                entry._data,
            )
        made.append(entry)
    return made


def as_argument(values: list[Entry], shape: tuple[int, ...]) -> Any:
    """One entry, or a real array of them whose copy in the program's memory is the buffer that they come from."""
    if not shape:
        return values[0]
    state, array = current(), np.empty(shape, object)
    array.reshape(-1)[:] = values
    if values:
        give_home(state.made(array), float, state.region, _lasting(values))
    return as_value_array(array)


def _lasting(values: list[Entry]) -> Callable[[], Statement]:
    """The buffer that the entries come from or, once their derivative is over, a new one."""
    region = current().region

    def make() -> Statement:
        with current().placer.inside(region.nearest_open().block):
            return values[0].home() or flat_buffer(values)

    return make


def as_array(x: Any) -> Any:
    """A `StoredArray` for an array or a list that is in the program's memory, and else `x` with its present numbers."""
    is_stored = stored_list(x) or (type(x) in (list, tuple) and _holds_stored(x) and shape_of(x) is not None)
    if is_stored and (array := REPLACEMENTS[np.array](x)) is not DECLINED:
        return array
    return exported(x)


def _holds_stored(x: Any) -> bool:
    if type(x) in (list, tuple) and not stored_list(x):
        return any(map(_holds_stored, x))
    return isinstance(x, StoredArray)


def flat_buffer(*arrays: StoredArray | Sequence[Any], **details: Any) -> Statement:
    """A new buffer that holds these numbers, one array after another."""
    state, column = current(), Numbers(float)
    starts = list(accumulate((x.size if isinstance(x, StoredArray) else len(x) for x in arrays), initial=0))
    column.birth, column.made = state.region, state.placer.alloc(starts[-1], **details)
    for array, start in zip(arrays, starts, strict=False):
        if isinstance(array, StoredArray):
            Rows(column, array.shape, array.strides, is_variable=True).copy_in(start, array)
        else:
            for i, x in enumerate(array, start):
                state.placer.store(column.made, i, operand_of(x))
    return column.made


class Derivation:
    """One call of `grad`. `given` holds the inputs: stored arrays, or object arrays of Values and floats."""

    def __init__(self, given: Sequence[Any], originals: Sequence[Any]) -> None:
        state = current()
        self.given, self.region, self.is_open = list(given), state.region, True
        self._statements, self._sources = state.statements, list[Statement]()
        self._mark: Statement | None = None
        self._before = self.region.block[-1] if self.region.block else None
        self._enclosing = [each for each in state.derivations if each.is_open]
        state.derivations = [*self._enclosing, self]
        self._homes = [self._whole_home(x) for x in originals]
        self.fresh = [
            [] if isinstance(x, StoredArray) else entries(x.ravel().tolist(), self._home(i), are_copies=True)
            for i, x in enumerate(given)
        ]
        self.arguments = [
            self._stored(i) if isinstance(x, StoredArray) else as_argument(self.fresh[i], x.shape)
            for i, x in enumerate(given)
        ]

    def _whole_home(self, x: Any) -> Callable[[], Statement] | None:
        """The buffer that holds just what a real array holds now, and always will."""
        numbers = home_of(x)
        is_whole = numbers is not None and numbers.is_shared and x.size == numbers.size > SMALL and x.flags.c_contiguous
        if numbers is None or not is_whole or not owner_of(x).flags.c_contiguous:
            return None
        made, make = numbers.made, numbers.make
        return lambda: made or (make and make()) or numbers.buffer

    def _home(self, i: int) -> Callable[[], Statement | None]:
        return lambda: self._begin()[i] if self.is_open else None

    def _stored(self, i: int) -> StoredArray:
        numbers = Numbers(float)
        numbers.birth, numbers.made, numbers.size, numbers.is_shared = (
            self.region,
            self._begin()[i],
            self.given[i].size,
            True,
        )
        current().statements += 1
        return StoredArray(numbers, self.given[i].shape)

    def _begin(self) -> list[Statement]:
        """The buffers of the inputs. Nothing before the first that is loaded depends on them, so they can wait."""
        state = current()
        if self._mark is None:
            for outer in self._enclosing:  # its mark must come first, though it may be only later that it is needed
                if outer.is_open:
                    outer._begin()
            sources = []
            with state.placer.inside(self.region.block):
                for array, home in zip(self.given, self._homes, strict=True):
                    if home is None:
                        sources.append(flat_buffer(array if isinstance(array, StoredArray) else array.ravel().tolist()))
                    else:
                        original = home()
                        sources.append(state.placer.alloc(array.size))
                        state.placer.copy(original, 0, sources[-1], 0, array.size)
                    state.origins.forget(sources[-1])  # or a loss would go back past the inputs
                self._sources, self._mark = sources, state.placer.emit("mark")
        return self._sources

    def close(self) -> None:
        """The collector cannot see into an object array, so a cycle through one would never be freed."""
        self.is_open, self.given, self.fresh, self.arguments, self._homes = False, [], [], [], []

    def output(self, result: Any, name: str) -> Any:
        result = as_array(result)
        return result if isinstance(result, StoredArray) else as_scalars(result, name)

    @property
    def needs_statements(self) -> bool:
        return current().statements != self._statements

    def jacobians(self, results: Sequence[Any]) -> list[list[Any]]:
        """For each result, which is a stored array or an object array, its derivatives by each input."""
        state, sources = current(), self._begin()
        outputs = flat_buffer(*(y if isinstance(y, StoredArray) else y.ravel().tolist() for y in results))
        starts = list(accumulate((y.size for y in results), initial=0))
        blocks = [Numbers(float) for _ in self.given]
        for numbers, x in zip(blocks, self.given, strict=True):
            numbers.allocate(starts[-1] * x.size, state.region)
        state.placer.emit("derive", self._mark, outputs, *sources, *(numbers.buffer for numbers in blocks))
        return [
            [
                _real(StoredArray(numbers, y.shape + x.shape, start * x.size))
                for numbers, x in zip(blocks, self.given, strict=True)
            ]
            for y, start in zip(results, starts, strict=False)
        ]

    def note(self, nodes: Sequence[Node]) -> None:
        """Remember what the graph took from before the recording. Its gradient alone may not show that."""
        state = current()
        state.differentiated.update(map(id, takewhile(lambda node: node._order < state.since, nodes)))

    def reads(self, leaves: Sequence[Value]) -> bool:
        """Whether the function used these captured leaves in any way but to make its arguments of them."""
        places = set(filter(None, map(current().placer.source, leaves)))
        buffers = {buffer for buffer, _ in places}
        own = walk(takewhile(lambda s: s is not self._before, reversed(self.region.block)))
        uses = (s for s in own if s.op is not ALONG and not (s.op == "store" and s.args[0] in self._sources))
        loads = (x.args for s in uses for x in operands(s) if x.op == "load" and x.args[0] in buffers)
        return any(type(index) is not int or (buffer, index) in places for buffer, index in loads)

    def watch(self, f: Callable[..., Any]) -> Callable[[], None]:
        """What raises unless a later call of `f` would compute the same. No list or array that it reads may change."""
        guards = Guards()
        guards.note(f, "the function")
        guards.everything(f)
        for thing, _ in guards.names.values():
            if isinstance(thing, (list, np.ndarray, StoredArray)):
                freeze(thing)

        def require_unchanged() -> None:
            if (name := guards.changed()) is not None:
                raise trace_error(
                    f"{name} was changed between vjp and its pullback, which runs a function with loops again,",
                    "Pass it to vjp as one more argument of the function.",
                )

        return require_unchanged


def _real(array: StoredArray) -> Any:
    if array.size > SMALL:
        return array
    return as_value_array(current().made(np.array(array, copy=True))) if array.shape else array[()]
