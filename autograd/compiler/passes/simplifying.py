"""Doing less: in a register what was done in memory, and once what was done in every round.

    store(p, 0, a)                   k = exp(a)
    for i in range(n):         ->    for i in range(n):
        k = exp(load(p, 0))              add(total, 0, k * load(x, i))
        add(total, 0, k * load(x, i))

A buffer whose indices are all constants also falls apart into cells, which LLVM keeps in registers.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import is_counted
from autograd.compiler.ir.statements import ACCESSES, BLANK, Block, Operand, Statement, bounds, effects, walk
from autograd.compiler.passes.copying import Copier
from autograd.compiler.passes.products import product_in
from autograd.core import ops
from autograd.support.conditions import GREATER, LESS, OR
from autograd.support.selected import WHERE

Contents = dict[Statement, dict[Operand, Operand]]  # for each buffer, the entries that are known
_FEW_ROUNDS, _MOST_UNROLLED = 4, 64  # of a loop that is written out, and the statements that this gives


@dataclass
class _Open:
    """A loop that is being written."""

    count: Operand
    changed: set[Statement]
    outside: Contents


def simplified(program: Block, builder: Builder | None = None, unrolled: Collection[Statement] = ()) -> Block:
    simplifier = Simplifier(program, builder or Builder(), unrolled)
    simplifier.copy_all(program)
    return simplifier.builder.block


def short_loops(block: Block) -> set[Statement]:
    """Those that are better written out. Their buffers can then fall apart."""
    found: set[Statement] = set()
    for s in block:
        if s.bodies and _unrolled_length(s) <= _MOST_UNROLLED and not any(map(product_in, walk([s]))):
            found.update(t for t in walk([s]) if t.op == "for")
        elif s.bodies and not product_in(s):
            found.update(*map(short_loops, s.bodies))
    return found


def _unrolled_length(s: Statement) -> float:
    if s.op in ("mark", "while") or (s.op == "for" and not (is_counted(s) and s.args[0] <= _FEW_ROUNDS)):
        return math.inf
    inside = sum(_unrolled_length(t) for body in s.bodies for t in body)
    return s.args[0] * inside if s.op == "for" else (s.kind is not int) + inside


def _splittable(program: Block) -> set[Statement]:
    buffers = set()
    for s in walk(program):
        if s.op == "alloc" and s.detail.is_plain and type(s.args[0]) is int and s.args[0] > 1:
            buffers.add(s)
        elif s.op == "derive":
            buffers.difference_update(s.args)
        elif s.op in ACCESSES and type(s.args[1]) is not int:
            buffers.discard(s.args[0])
    return buffers


class Simplifier(Copier):
    def __init__(self, program: Block, builder: Builder, unrolled: Collection[Statement]) -> None:
        super().__init__(builder)
        self._unrolled = unrolled
        self._split = _splittable(program)
        self._cells: dict[Statement, dict[int, Statement]] = {}  # of each buffer that is split
        self._contents: Contents = {}
        self._loops: dict[Block, _Open] = {}
        self._checked: set[tuple[Operand, Block]] = set()
        self._entering = _Open(None, set(), {})  # the loop or branch whose body comes next

    def copy(self, s: Statement, *args: Operand) -> Operand:
        builder = self.builder
        if s.is_pure:
            home = self._home(args)
            if home is builder.block:
                return self.apply(s.op, *args)
            with builder.inside(home):
                return self.apply(s.op, *args)
        if s.op in ACCESSES:
            buffer, index = self._entry(*args[:2])
            return self._load(buffer, index) if s.op == "load" else self._write(s.op, buffer, index, args[2])
        if s.bodies:
            return self._compound(s, *args)
        if s.op == "check":
            return self._check(s, *args)
        new = super().copy(s, *args)
        if s in self._split:
            self._cells[new] = {}
        elif s.op == "alloc" and new.is_cell and s.detail.zeroed:
            self._contents[new] = {0: BLANK if s.detail.holds is float else s.detail.holds(0)}
        elif s.op in ("mark", "derive"):  # a source must be loaded after its mark, or nothing would depend on it
            self._contents = {}
        return new

    def apply(self, op: Any, *args: Operand) -> Operand:
        return self.builder.apply(op, *args)

    def _home(self, args: tuple[Operand, ...]) -> Block:
        """The outermost block in which the operands are at hand. Nothing leaves a branch."""
        block = self.builder.block
        if block in self._loops:
            deepest = max([x.block.depth for x in args if type(x) is Statement], default=0)
            while block in self._loops and block.depth > deepest and block.parent is not None:
                block = block.parent
        return block

    def _entry(self, buffer: Statement, index: Operand) -> tuple[Statement, Operand]:
        cells = self._cells.get(buffer)
        if cells is None:
            return buffer, 0 if buffer.is_cell else index  # any other index has failed its check
        if index not in cells:
            with self.builder.inside(buffer.block):
                name = buffer.detail.name and f"{buffer.detail.name}_{index}"
                cells[index] = self.builder.alloc_like(buffer, 1, name=name)
        return cells[index], 0

    def _leaves_loop(self, *args: Operand) -> _Open | None:
        """The loop that is being written, if it surely runs a round and the operands come from before it."""
        block = self.builder.block
        loop = self._loops.get(block)
        outside = all(type(x) is not Statement or x.block is not block for x in args)
        return loop if loop and loop.count is not None and outside else None

    def _load(self, buffer: Statement, index: Operand) -> Operand:
        builder, table = self.builder, buffer.detail.constants
        if table is not None and type(index) is int:
            return table.item(index % table.size)  # one that is out of range is in code that never runs
        known = self._contents.get(buffer, {}).get(index)
        if known is not None:
            return known
        loop = self._leaves_loop(buffer, index)
        is_safe = type(index) is int and type(buffer.args[0]) is int and 0 <= index < buffer.args[0]
        if loop and buffer not in loop.changed and (is_safe or self._has_left_its_check()):
            with builder.inside(builder.block.parent):  # type: ignore[arg-type]
                contents, self._contents = self._contents, loop.outside
                runs = is_safe or builder.apply(GREATER, loop.count, 0)
                value = self._load(buffer, builder.apply(WHERE, runs, index, 0))
                self._contents = contents
        else:
            value = builder.load(buffer, index)
        self._contents[buffer] = {**self._recent(buffer), index: value}
        return value

    def _has_left_its_check(self) -> bool:
        """Whether each check that has stayed in the loop is of an index that changes, and so not of this one."""
        block = self.builder.block
        return all(getattr(s.args[1], "block", None) is block for s in block if s.op == "check")

    def _recent(self, buffer: Statement) -> dict[Operand, Operand]:
        known = self._contents.get(buffer, {})
        return known if len(known) < 64 else {}

    def _write(self, op: str, buffer: Statement, index: Operand, value: Operand) -> None:
        known = self._recent(buffer)
        if op == "add" and buffer.is_cell and index in known:
            plus = "+" if buffer.detail.holds is int else ops.ADD
            op, value = "store", value if known[index] is BLANK else self.builder.apply(plus, known[index], value)
        elif op == "store" and known.get(index) is value:
            return
        (self.builder.store if op == "store" else self.builder.add)(buffer, index, value)
        others = {i: x for i, x in known.items() if type(i) is int and type(index) is int and i != index}
        self._contents[buffer] = {**others, index: value} if op == "store" else others

    def _check(self, s: Statement, condition: Operand, shown: Operand) -> None:
        builder = self.builder
        block: Block | None = builder.block
        while block is not None:
            if (condition, block) in self._checked:
                return
            block = block.parent
        if not s.detail.repeated:
            self._checked.add((condition, builder.block))
        if loop := self._leaves_loop(condition, shown):
            with builder.inside(builder.block.parent):  # type: ignore[arg-type]
                self._check(s, builder.apply(OR, builder.apply(LESS, loop.count, 1), condition), shown)
        else:
            builder.check(condition, s.detail, shown)

    def _compound(self, s: Statement, first: Operand, *rest: Operand) -> Operand:
        if s.op == "if" and type(first) is bool:
            return self.copy_all(s.bodies[not first])
        if s.op != "if" and bounds(first)[1] <= 0:
            return None
        if s.op == "for" and (first == 1 or s in self._unrolled):
            for self.new[s.bodies[0].counter] in range(first)[:: -1 if s.detail.backwards else 1]:  # noqa: B020
                self.copy_all(s.bodies[0])
            return None
        before, changed = self._contents if len(self._contents) < 256 else {}, set()
        for old in effects([s])[1]:
            changed.add(new := self.operand(old))
            if new in self._cells:
                indices = {t.args[1] for t in walk([s]) if t.op in ("store", "add") and t.args[0] is old}
                changed.update(self._entry(new, index)[0] for index in indices)
        self._entering = _Open(first if s.op == "for" else None, changed, before)
        new = super().copy(s, first, *rest)
        self._contents = {buffer: known for buffer, known in before.items() if buffer not in changed}
        return new

    def copy_body(self, s: Statement, body: Block) -> None:
        entering = self._entering
        self._contents = {
            x: known for x, known in entering.outside.items() if s.op == "if" or x not in entering.changed
        }
        if s.op != "if" and all(t.op != "mark" for t in body):
            self._loops[self.builder.block] = entering
        self.copy_all(body)
        self._entering = entering
