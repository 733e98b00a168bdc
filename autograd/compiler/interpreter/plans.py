"""What is worked out before a program runs: which loops may run many rounds at once, and where each value is kept.

Two things are never computed. An index such as `8 * i + j` stays a sum of multiples, which gives the strides of a view.
A product that is only added somewhere stays two factors, which makes a nest of loops one matrix product.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import dropwhile
from operator import itemgetter
from typing import Any

import numpy as np

from autograd.compiler.interpreter.functions import function_for
from autograd.compiler.ir.statements import ACCESSES, Block, Operand, Statement, bounds, effects, operands, walk
from autograd.compiler.ir.wholes import Affine, affine
from autograd.compiler.passes.sharing import Sharing, sharing
from autograd.core import ops

Counters = frozenset[Statement]  # of the loops along which something may differ
Room = Counter[Counters]  # how many arrays are held, of each shape
_UNKNOWN = 256  # stands for a count or a size that only the running program knows


@dataclass(slots=True)
class Step:
    """A statement. `fetch` takes its operands from the list of all values, and its own goes to `slot`."""

    statement: Statement
    fetch: Callable[[list[Any]], Any]
    function: Callable[..., Any] | None
    index: Affine  # of a load, a store or an add. Its terms are the last operands
    slot: int = 0
    copies: bool = False  # for a load: whether its entries may change while its value is in use
    bodies: list[list[Step]] = field(default_factory=list)
    rounds: Rounds | None = None


@dataclass
class Rounds:
    """What a loop needs besides."""

    slots: slice  # of its counter, and then of the values in its body
    shared: Sharing | None  # None if the rounds must run in turn
    room: Room  # that each round takes, by the outer loops
    has_loops: bool
    undone: list[int] | None  # if a round may take any amount of room: the slots of the outer buffers that it changes


class Plan:
    def __init__(self, program: Block, dtype: np.dtype[Any], row: Statement | None) -> None:
        """`row` is the whole number that a failed check gives as its row."""
        self.dtype, self.slots = dtype, dict[Statement, int]()
        self.has_whole_loops = any(s.op == "for" and s.detail.whole for s in walk(program))
        later = dropwhile(lambda s: s is not row and row not in (body.counter for body in s.bodies), walk(program))
        self._rows = {s: row for s in later if s.op == "check" and row and s.block.is_within(row.block)}
        self._users = Counter(x for s in walk(program) for x in operands(s))
        self._needs: dict[Statement, tuple[list[Operand], Affine]] = {}
        self._last_uses: dict[Statement, list[Statement]] = {}
        self._varies: dict[Statement, Counters] = {}
        self._constants: dict[str, tuple[int, Any]] = {}  # their slots count from the end
        self._size = 0
        self._find_needs(program)
        with np.errstate(over="ignore"):
            self.steps, _ = self._block(program, frozenset(), frozenset())
        self.values = [None] * self._size + [x for _, x in reversed(self._constants.values())]

    def _find_needs(self, block: Block) -> set[Statement]:
        """Return what the block needs from outside."""
        needed: set[Statement] = set()
        for s in reversed(block):
            if s.kind is None or s in needed:
                self._needs[s] = args, _ = self._operands(s)
                used = {x for x in args if type(x) is Statement}.union(*map(self._find_needs, s.bodies))
                self._last_uses[s] = [x for x in used - needed if x.block is block and x.kind and x.op != "index"]
                needed |= used
        return {x for x in needed if x.block is not block}

    def _operands(self, s: Statement) -> tuple[list[Operand], Affine]:
        if s.op == "check":
            return [*s.args, self._rows.get(s, 0)], ({}, 0)
        if s.op not in ACCESSES:
            return list(s.args), ({}, 0)
        buffer, index, *values = s.args
        if self._is_product(s):
            values = list(values[0].args)
        terms, constant = affine(index)
        return [buffer, *values, *terms], (terms, constant)

    def _is_product(self, s: Statement) -> bool:
        x = s.args[2] if s.op == "add" else None
        return type(x) is Statement and x.op is ops.MUL and x.block is s.block and self._users[x] == 1

    def _slot_of(self, x: Operand) -> int:
        if type(x) is Statement:
            return self.slots[x]
        number = np.dtype(self.dtype if type(x) is float else type(x)).type(x)
        return self._constants.setdefault(repr(x), (-1 - len(self._constants), number))[0]

    def _new_slot(self) -> int:
        self._size += 1
        return self._size - 1

    def _block(self, block: Block, around: Counters, masked: Counters) -> tuple[list[Step], Room]:
        """A value takes the slot of one of its shape that is no longer needed, which frees that one's memory."""
        steps, room = [], Room()
        free: dict[Counters, list[int]] = defaultdict(list)
        loads: dict[Statement, dict[Statement, Step]] = defaultdict(dict)  # those in use, by buffer
        for s in filter(self._needs.__contains__, block):
            args, index = self._needs[s]
            slots = list(map(self._slot_of, args))
            fetch = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1 or None))
            steps.append(step := Step(s, fetch, function_for(s.op, self.dtype) if s.is_pure else None, index))
            varies = self._varies[s] = self._variation(s, around, masked)
            if s.op == "if":
                for body in s.bodies:
                    inner, taken = self._block(body, around, varies)
                    step.bodies.append(inner)
                    room += taken
            elif s.bodies:
                room += self._loop(step, around, varies)
            elif s.op == "alloc":
                room[varies] += s.args[0] if _is_fixed(s) else _UNKNOWN
            elif s.op == "load":
                loads[s.args[0]][s] = step

            for buffer in effects([s])[1] if s.kind is None else ():
                for load in loads.pop(buffer, {}).values():
                    load.copies = True
            for x in self._last_uses[s]:
                free[self._varies[x]].append(self.slots[x])
                if x.op == "load":
                    loads[x.args[0]].pop(x, None)
            room[varies] += not free[varies]
            step.slot = self.slots[s] = free[varies].pop() if free[varies] else self._new_slot()
            if s.kind is None and s.op != "alloc":
                free[varies].append(step.slot)
        return steps, room

    def _variation(self, s: Statement, around: Counters, masked: Counters) -> Counters:
        """The loops along which the largest array that a statement makes may differ."""
        args, (terms, _) = self._needs[s]
        if s.op == "alloc":
            return around if s.detail.given is None and s.detail.constants is None else frozenset()
        if self._is_product(s):
            args = [args[0], *terms]
        return (frozenset() if s.kind else masked).union(*(self._varies[x] for x in args if type(x) is Statement))

    def _loop(self, step: Step, around: Counters, masked: Counters) -> Room:
        """Return the room for all its rounds at once."""
        loop = step.statement
        (body,), count = loop.bodies, loop.args[0]
        shared = _shared(loop)
        own = self._varies[body.counter] = frozenset([body.counter] if shared else [])
        first = self.slots[body.counter] = self._new_slot()
        steps, inside = self._block(body, around | own, masked)
        step.bodies.append(steps)

        each, whole = Room(), Room()
        most = count if type(count) is int else min(bounds(count)[1], _UNKNOWN)
        for counters, arrays in inside.items():
            each[counters - own] += arrays if counters & own else 0
            whole[counters - own] += arrays * most if counters & own else arrays
        whole[masked] += _UNKNOWN * (loop.op == "while")  # all lanes wait for the slowest, so let them be fewer
        undone = None
        if any(s.op == "alloc" and not _is_fixed(s) for s in walk(body)):
            undone = [self.slots[x] for x in effects(body)[1] if not x.block.is_within(body)]
        has_loops = any(s.op in ("for", "while") for s in walk(body))
        step.rounds = Rounds(slice(first, self._size), shared, +each, has_loops, undone)
        return whole


def _shared(loop: Statement) -> Sharing | None:
    if loop.detail.spread and any(s.op == "if" for s in loop.bodies[0]):
        return None  # its rounds are large jobs of several kinds, and under masks each would do them all
    return Sharing() if loop.detail.spread or loop.detail.lanes > 1 else sharing(loop)


def _is_fixed(buffer: Statement) -> bool:
    return type(buffer.args[0]) is int and not buffer.detail.grows
