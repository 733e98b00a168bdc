"""Running the steps of a plan: branches, loops, and how many rounds of a loop to take at once."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.interpreter import signals
from autograd.compiler.interpreter.lanes import Lanes, both
from autograd.compiler.interpreter.memory import Memory
from autograd.compiler.interpreter.plans import Plan, Rounds, Step
from autograd.compiler.ir.running import Stopped, require_room
from autograd.compiler.ir.statements import Block, Statement
from autograd.weights import Array

_ROOM = 2**20  # numbers, for the arrays of one loop
_MOST_GROWN = 2**22  # numbers, for the copies of one buffer. Only one whose size was not known can get there
_FEWEST = 6  # rounds that are worth an axis by themselves


class _TooWide(Exception):
    """A buffer has turned out too large for each lane to have a copy."""


class Interpreted:
    """What a `Kernel` offers."""

    def __init__(self, program: Block, dtype: np.dtype[Any], rows: Statement | None) -> None:
        self.plan = Plan(program, dtype, rows)

    def frame(self) -> Frame:
        return Frame(self.plan)


class Frame:
    """The memory for one run at a time."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.is_stopped: Callable[[], object] = bool
        self._given: dict[Any, Array] = {}
        self._values: list[Any] = []
        self._bytes: dict[Statement, int] = {}
        self._signals: list[Callable[[], object]] = []
        self._may_stop = True

    def runner(self) -> Callable[[], None]:
        return self.run

    def bind(self, key: Any, array: Array) -> None:
        self._given[key] = array.reshape(-1)

    @np.errstate(all="ignore")
    def run(self) -> None:
        self._values, self._may_stop = self.plan.values.copy(), True
        try:
            if self.plan.has_whole_loops:
                signals.with_signals_held(lambda: self._block(self.plan.steps, Lanes()), self._signals)
            else:
                self._block(self.plan.steps, Lanes())
        finally:
            self._values, self._bytes = [], {}

    def _block(self, steps: list[Step], lanes: Lanes) -> None:
        """No statement runs unless a lane does, so a value that is the same for all has passed its checks."""
        values = self._values
        for step in steps:
            if step.function is not None:
                values[step.slot] = step.function(*step.fetch(values))
            else:
                values[step.slot] = _ACTIONS[step.statement.op](self, step, lanes, *step.fetch(values))
                if lanes.failed is not None and lanes.are_idle:
                    return

    # Memory

    def _alloc(self, step: Step, lanes: Lanes, size: Any) -> Memory:
        buffer = step.statement.detail
        if buffer.given is not None:
            return Memory(self._given[buffer.given])
        dtype = self.plan.dtype if buffer.holds is float else buffer.holds
        if buffer.constants is not None:
            return Memory(np.ascontiguousarray(buffer.constants, dtype).reshape(-1))
        memory = Memory(np.empty(0, dtype), lanes.shape)
        memory.length = max(lanes.largest(size), 0)
        memory.array = self._zeros(step.statement, memory, max(memory.length, 1))
        return memory

    def _grow(self, step: Step, lanes: Lanes, memory: Memory, size: Any) -> None:
        memory.length, old = max(lanes.largest(size), memory.length), memory.array
        if memory.length * memory.copies > len(old):
            length = max(memory.length, 2 * len(old) // memory.copies)
            memory.array = self._zeros(step.statement.args[0], memory, length)
            memory.array[: len(old)] = old

    def _zeros(self, buffer: Statement, memory: Memory, length: int) -> Array:
        size = length * memory.copies
        if size > _MOST_GROWN and memory.copies > 1:
            raise _TooWide
        if size > 1024:
            self._bytes[buffer] = size * memory.array.itemsize
            require_room(sum(self._bytes.values()), 0)
        return np.zeros(size, memory.array.dtype)

    def _load(self, step: Step, lanes: Lanes, memory: Memory, *terms: Any) -> Any:
        if lanes.shape:
            return memory.entries(step.index, terms, lanes).load(step.copies)
        return memory.array[_place(step, terms)]

    def _store(self, step: Step, lanes: Lanes, memory: Memory, value: Any, *terms: Any) -> None:
        if lanes.shape:
            memory.entries(step.index, terms, lanes).store(value, lanes)
        else:
            memory.array[_place(step, terms)] = value

    def _add(self, step: Step, lanes: Lanes, memory: Memory, *rest: Any) -> None:
        count = len(rest) - len(step.index[0])
        factors, terms = rest[:count], rest[count:]
        if lanes.shape:
            memory.entries(step.index, terms, lanes).add(factors, lanes)
        else:
            memory.array[_place(step, terms)] += factors[0] * factors[1] if count == 2 else factors[0]

    # Checks and branches

    def _check(self, step: Step, lanes: Lanes, holds: Any, shown: Any, row: Any) -> None:
        if not (holds.all() if holds.ndim else holds):
            lanes.check(holds, step.statement.detail, shown, row)

    def _branch(self, step: Step, lanes: Lanes, holds: Any) -> None:
        if holds.ndim:
            self._where(holds, step.bodies[0], lanes)
            self._where(~holds, step.bodies[1], lanes)
        else:
            self._block(step.bodies[not holds], lanes)

    def _where(self, holds: Any, steps: list[Step], lanes: Lanes) -> bool:
        """Run a block in the lanes in which a condition holds. Return whether there are any."""
        outer, mask = lanes.mask, both(lanes.mask, holds)
        if running := np.count_nonzero(mask):
            lanes.mask = None if running == mask.size else mask
            self._block(steps, lanes)
            lanes.mask = both(outer, lanes.alive)
        return bool(running)

    # Loops

    def _loop(self, step: Step, lanes: Lanes, count: Any, going: Memory | None = None) -> None:
        loop, rounds, may_stop = step.statement.detail, step.rounds, self._may_stop
        assert rounds is not None
        self._may_stop = may_stop and not loop.whole
        left = range(lanes.largest(count))[:: -1 if loop.backwards else 1]
        width = self._width(rounds, lanes, len(left))
        while width > 1 and len(left) > 1 and not lanes.are_idle:
            if self._at_once(step, rounds, lanes, count, left[:width]):
                left = left[width:]
            else:
                width = min(width, len(left)) // 4
        self._in_turn(step, rounds, lanes, count, left, going)
        self._values[rounds.slots], self._may_stop = self.plan.values[rounds.slots], may_stop

    def _width(self, rounds: Rounds, lanes: Lanes, count: int) -> int:
        """How many rounds to run at once."""
        if rounds.shared is None or count < 2:
            return 1
        room = sum(
            arrays * math.prod([len(lanes.axes[x][1]) for x in counters if x in lanes.axes])
            for counters, arrays in rounds.room.items()
        )
        width = min(_ROOM // max(room, 1), count)
        for terms, constant in rounds.shared.gaps:  # rounds that are this far apart meet at an entry
            gaps = np.abs(constant + sum(factor * self._values[self.plan.slots[x]] for x, factor in terms.items()))
            width = int(np.min(gaps, initial=width, where=gaps > 0))
        return width if width >= _FEWEST or lanes.shape or rounds.has_loops else 1

    def _at_once(self, step: Step, rounds: Rounds, lanes: Lanes, count: Any, taken: range) -> bool:
        """Return False, with all as it was, if so many do not fit into memory."""
        self._poll()
        inner = lanes.times(step.statement.bodies[0].counter, taken)
        counter = np.arange(taken.start, taken.stop, taken.step).reshape(-1, *[1] * len(lanes.shape))
        self._values[rounds.slots.start] = counter
        saved = [(self._values[slot].array, self._values[slot].array.copy()) for slot in rounds.undone or ()]
        try:
            self._where(counter < count, step.bodies[0], inner) if count.ndim else self._block(step.bodies[0], inner)
        except _TooWide:
            if rounds.undone is None:
                raise
            for array, was in saved:
                array[...] = was
            return False
        lanes.take_failure(inner)
        return True

    def _in_turn(self, step: Step, rounds: Rounds, lanes: Lanes, count: Any, left: range, going: Memory | None) -> None:
        for i in left:
            self._poll()
            self._values[rounds.slots.start] = np.int64(i)
            holds = count > i if count.ndim else None
            if going is not None:
                holds = both(holds, going.entries(({}, 0), (), lanes).load(True) if lanes.shape else going.array[0])
            if holds is not None and holds.ndim:
                if not self._where(holds, step.bodies[0], lanes) and not step.statement.detail.backwards:
                    return
            elif (holds is None or holds) and not lanes.are_idle:
                self._block(step.bodies[0], lanes)
            else:
                return

    def _poll(self) -> None:
        if self._may_stop:
            if self._signals:
                signals.handle(self._signals)
            if self.is_stopped():
                raise Stopped


def _place(step: Step, values: tuple[Any, ...]) -> Any:
    """The index, where there are no lanes."""
    terms, place = step.index
    if terms:
        for factor, value in zip(terms.values(), values, strict=True):
            place += factor * value
    return place


_ACTIONS: dict[str, Callable[..., Any]] = {
    "alloc": Frame._alloc,
    "grow": Frame._grow,
    "length": lambda frame, step, lanes, memory: np.int64(memory.length),
    "load": Frame._load,
    "store": Frame._store,
    "add": Frame._add,
    "check": Frame._check,
    "if": Frame._branch,
    "for": Frame._loop,
    "while": Frame._loop,
}
