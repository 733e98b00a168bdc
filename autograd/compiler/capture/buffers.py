"""Numbers in the program's memory, and the rules for writing to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NoReturn

import numpy as np

from autograd.compiler.capture.arithmetic import require_exact
from autograd.compiler.capture.numbers import kind_of, offset, operand_of, range_of, recorded, rounded
from autograd.compiler.capture.plain import Types, joined, typed
from autograd.compiler.capture.state import Region, current
from autograd.compiler.ir.builder import widest
from autograd.compiler.ir.statements import Statement
from autograd.core.value import Value
from autograd.support.recording import trace_error

_RESERVED_AT_ONCE, _SHORT, _FEW_RUNS = 2**26, 256, 4


class Gone:
    """Fills a list or an array whose contents have moved into the program, so that no stale number can be read."""

    def _refuse(self, *args: Any) -> NoReturn:
        raise trace_error(
            "Code that cannot be seen into read a list or an array that a loop or a branch had written",
            "Pass it to that code as an argument.",
        )

    __bool__ = __float__ = __index__ = __iter__ = __len__ = __neg__ = __abs__ = __eq__ = __lt__ = __gt__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __pow__ = _refuse


def rounds(count: Any) -> Iterator[Any]:
    """A loop of our own, which only loads and stores."""
    return map(recorded, current().placer.rounds(operand_of(count)))


class Column:
    """Room in the program for many objects of one form. A variable is a column of one."""

    birth: Region

    def allocate(self, size: Any, birth: Region) -> None:
        self.birth = birth
        for part in self.parts():
            part.allocate(size, birth)

    def parts(self) -> Sequence[Column]:
        return ()

    def call(self, name: str) -> None:
        """Give it a name for the listing."""
        for part in self.parts():
            part.call(name)

    def reserve(self, size: Any) -> None:
        for part in self.parts():
            part.reserve(size)

    def fill(self, values: Sequence[Any], birth: Region) -> None:
        """Allocate, and take in the contents of a list."""
        self.allocate(len(values), birth)
        for i, value in enumerate(values):
            self.put(i, value)

    def get(self, index: Any) -> Any:
        raise NotImplementedError

    def put(self, index: Any, value: Any) -> None:
        """Store at an index that holds nothing yet."""
        raise NotImplementedError

    def replace(self, index: Any, value: Any) -> None:
        self.put(index, value)


def refuse_form(value: Any) -> NoReturn:
    raise trace_error(
        f"A {type(value).__name__} went into a list that a loop or a branch writes, beside items of another form,",
        "Keep such a list to numbers, or to tuples, lists or arrays of one form.",
    )


def _common_buffer(values: Sequence[Any]) -> Statement | None:
    """The buffer from which the values are loaded, if they are a run of its entries, as in `list(x)`."""
    home, first = getattr(values[0], "home", None), getattr(values[0], "position", 0)
    is_run = all(
        getattr(x, "home", None) is home and getattr(x, "position", 0) == i for i, x in enumerate(values, first)
    )
    return home() if home is not None and is_run and values[0]._order > current().since else None


@dataclass
class Numbers(Column):
    kind: type
    types: Types | None = None  # for a variable or a list: what eager code may have there
    item_type: type | None = None  # for an array that is an ordinary one in eager code

    def __post_init__(self) -> None:
        self.made: Statement | None = None
        self.make: Callable[[], Statement] | None = None  # for a buffer that may never be needed
        self.base, self.size = 0, 0
        self.is_shared = False  # whether the buffer must stay as it is, so that a write needs a copy
        self.owner: Any = None  # the real array that this stands for
        self.pool: Numbers | None = None  # the larger one that it has become a part of
        self.is_pool = self.is_lent = self.is_retired = self.was_read = False

    @property
    def buffer(self) -> Statement:
        if self.is_retired:
            Gone()._refuse()
        if self.made is None and self.make is not None:
            self.made = self.make()
        assert self.made is not None
        return self.made

    def allocate(self, size: Any, birth: Region, zeroed: bool = False) -> None:
        self.birth, self.size, placer = birth, size, current().placer
        with placer.inside(birth.block):
            room = most if 0 < (most := range_of(size)[1]) <= _SHORT else size  # the passes do more with a fixed size
            self.made = placer.alloc(operand_of(room), self.kind, zeroed=zeroed, grows=type(room) is not int)

    def call(self, name: str) -> None:
        self.buffer.detail = replace(self.buffer.detail, name=name.strip("_"))

    def fill(self, values: Sequence[Any], birth: Region) -> None:
        state, is_array = current(), isinstance(values, np.ndarray) and values.dtype != object
        if is_array or not any(issubclass(kind, Value) for kind in set(map(type, values))):
            table: Any = np.array(values, self.kind)
            self.allocate(len(values), birth, zeroed=not table.tobytes().strip(b"\0"))
            if not self.buffer.detail.zeroed:
                self.buffer.detail, self.is_shared = replace(self.buffer.detail, constants=table), True
            return
        if (runs := state.runs_of_leaves(values)) and self._fill_from(runs, birth):
            return
        self.allocate(len(values), birth)
        if (source := _common_buffer(values)) is not None:
            with state.placer.inside(birth.block):
                state.placer.copy(source, values[0].position, self.buffer, 0, len(values))
            state.origins.forget(self.buffer)
            return
        is_one = all(x is values[0] for x in values)
        state.copied += 1 if is_one else len(values)
        with state.placer.inside(birth.block):
            for i in rounds(len(values)) if is_one else range(len(values)):
                self._store(i, values[0 if is_one else i])

    def _fill_from(self, runs: list[tuple[Statement, int, int]], birth: Region) -> bool:
        """A table of leaves is read where it lies. Return False if its parts lie all over."""
        placer, (buffer, _, length), size = current().placer, runs[0], sum(run[2] for run in runs)
        is_gathered = len(runs) > _FEW_RUNS and all(run[0] is buffer for run in runs)
        if len(runs) == 1 and length == buffer.args[0]:
            self.birth, self.size, self.made, self.is_shared = birth, size, buffer, True
            return True
        if 2 * len(runs) > size and not is_gathered:
            return False
        self.allocate(size, birth)
        with placer.inside(birth.block):
            if is_gathered:
                places = np.concatenate([np.arange(start, start + length) for _, start, length in runs])
                table = placer.alloc(size, int, constants=places)
                with placer.loop(size) as i:
                    placer.store(self.buffer, i, placer.load(buffer, placer.load(table, i)))
            else:
                for run, place in zip(runs, accumulate((run[2] for run in runs), initial=0), strict=False):
                    placer.copy(run[0], run[1], self.buffer, place, run[2])
        return True

    def reserve(self, size: Any) -> None:
        self.prepare(self.kind)
        most, buffer = range_of(size)[1], self.buffer
        if most <= _RESERVED_AT_ONCE and not buffer.detail.grows:
            buffer.args = (max(buffer.args[0], most),)
        else:
            buffer.detail = replace(buffer.detail, grows=True)
            current().placer.emit("grow", buffer, operand_of(size))

    def get(self, index: Any) -> Any:
        state = current()
        load = state.placer.load(self.buffer, operand_of(offset(index, (self.base, 1))))
        state.origins.loaded(state.placer, load)
        item = recorded(load)
        self.was_read = True
        return typed(item, types) if (types := [self.item_type] if self.item_type else self.types) else item

    def put(self, index: Any, value: Any) -> None:
        kind = kind_of(value)
        if kind is None:
            refuse_form(value)
        self.prepare(kind)
        if self.types is not None:
            self._admit(value, self.types)
        current().statements += 1
        self._store(offset(index, (self.base, 1)), value)

    def _store(self, index: Any, value: Any) -> None:
        state, operands = current(), (self.buffer, operand_of(index), operand_of(value))
        state.placer.store(*operands)
        state.origins.stored(state.placer, *operands)

    def _admit(self, value: Any, known: Types) -> None:
        """A new type must be known before every loop in which the numbers were read."""
        if self.kind is float and kind_of(value) is int:
            require_exact(value)
        if not (types := joined([value], self.kind, is_carried=False)) <= known:
            self.types = known | types
            if self.was_read:
                current().do_in(self.birth.nearest_open(), lambda: None)

    def prepare(self, kind: type) -> None:
        """Get ready for a write. A change of buffer must come before every loop in which the old one was read."""
        if self.is_shared or widest(kind, self.kind) is not self.kind:
            if self.pool is not None or self.is_pool:
                refuse_form(kind(0))
            current().do_in(self.birth.nearest_open(), lambda: self._move(widest(kind, self.kind)))

    def _move(self, kind: type) -> None:
        state, old = current(), self.buffer
        table = old.detail.constants
        if kind is float and self.kind is int and table is not None and np.abs(table).max(initial=0) > 2**53:
            refuse_form(0.0)
        size = state.placer.emit("length", old, kind=int) if old.detail.grows else old.args[0]
        new = state.placer.alloc(size, kind, grows=old.detail.grows)
        state.placer.copy(old, 0, new, 0, size)
        self.take(new, kind)

    def take(self, buffer: Statement, kind: type, base: int = 0, pool: Numbers | None = None) -> None:
        """From now on the numbers are in a buffer that may be written to, and no longer in the real array."""
        state, owner = current(), self.owner
        if self.is_shared and owner is not None and owner.dtype == object:
            plain = owner.view(np.ndarray)
            was = plain.copy()
            state.on_undo(lambda: np.copyto(plain, was))
            plain.fill(Gone())
        state.origins.forget(buffer)
        state.change(self, made=buffer, kind=kind, base=base, pool=pool, is_shared=False)
        if self.item_type is np.float64:  # from now on it may hold Values
            state.change(self, item_type=None)

    def converted(self, value: Any) -> Any:
        """A number as an array of this kind would store it."""
        if widest(kind_of(value) or float, self.kind) is self.kind:
            return value
        return value != 0 if self.kind is bool else rounded(value) if isinstance(value, Value) else int(value)
