"""Bringing back, for the reverse sweep, the values that the forward rounds computed.

    for i in range(n):                      for i in range(n):
        x = load(cell, 0)                       x = load(cell, 0)
        store(cell, 0, sin(x))                  store(history, i, x)
    for i in reversed(range(n)):      ->        store(cell, 0, sin(x))
        ... cos(x) ...                      for i in reversed(range(n)):
                                                ... cos(load(history, i)) ...

What came from memory that has been overwritten since is saved, at one position for each run of its block. The rest is
computed again. A loop that reads nothing overwritten needs no history: each round is replayed where it is undone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import written_out
from autograd.compiler.ir.statements import (
    WRITES,
    Block,
    Operand,
    Statement,
    bounds,
    effects,
    operands,
    substitute,
    walk,
)
from autograd.compiler.passes.copying import Copier
from autograd.compiler.passes.sharing import is_elementary, sharing

_ROOMY = 2**13  # up to this many positions, a loop of uncertain length gets room for its longest run
_MOST_APART = 8  # histories of one loop


@dataclass
class _Position:
    """Where a block's histories keep its present run: at `index`, out of `size`, or out of `end` so far."""

    index: Operand
    size: int | None
    end: Operand = None
    loop: Statement | None = None


class _Replay(Copier):
    """Copies a body for its values alone. If those will have the same bits, its checks need not all run again."""

    is_exact = True

    def copy(self, s: Statement, *args: Operand) -> Operand:
        if s.op in WRITES and s.args[0] not in self.new:
            return None
        new = super().copy(s, *args)
        if s.op in ("check", "while") and self.is_exact:
            new.detail = replace(s.detail, repeated=True)
        return new


class History:
    """`forward` lies in the block `root`. `origins` gives the forward loop or branch that each reversed one undoes.

    No loop that holds a `kept` statement is replayed, and a kept value is saved even if it could be computed again.
    """

    def __init__(
        self,
        root: Block,
        forward: Sequence[Statement],
        origins: dict[Statement, Statement],
        kept: Sequence[Statement] = (),
    ) -> None:
        self._root, self._origins, self._builder = root, origins, Builder()
        self._start = root.index(forward[0]) if forward else 0
        self._owners = {body: s for s in walk(forward) for body in s.bodies}
        self._overwritten: set[Statement] = set()  # loads whose buffer may change before the reverse sweep
        changed: set[Statement] = set()
        for top in reversed(forward):
            changed |= {x for x in effects([top])[1] if not (x.detail.is_written_once and x.block is root)}
            self._overwritten.update(s for s in walk([top]) if s.op in ("load", "length") and s.args[0] in changed)
        self._kept = set(kept)
        self._positions = {root: _Position(0, 1)}
        # One lane and many may round `exp` differently, and a condition or an index must come out as it did.
        deciding: set[Statement] = set()
        for s in reversed(list(walk(forward))):
            if s.kind in (int, bool) or s in deciding or (s.op in WRITES and s.args[0] in deciding):
                deciding.update(operands(s))
        self._deciding, self._exact = deciding, set(filter(is_elementary, deciding))

    def can_replay(self, loop: Statement) -> bool:
        body = loop.bodies[0]
        if not self._kept.isdisjoint(walk(body)):
            return False
        return loop.op == "for" and all(s.args[0].block.is_within(body) for s in walk(body) if s in self._overwritten)

    def restore(self, statements: Sequence[Statement], moved: Statement | None = None) -> None:
        """Give the reversed `statements` what they need. The forward loop `moved` runs as its own replay."""
        for s in statements:
            origin = self._origins.get(s)
            if origin is not None and origin.op == "for":
                self._save_whole_buffers(origin)
            if origin is not None and self.can_replay(origin):
                self._replay(origin.bodies[0], s.bodies[0], Copier if origin is moved else _Replay)
            elif origin is not None:
                for forward, body in zip(origin.bodies, s.bodies, strict=True):
                    self.restore(list(body))
                    self._bring_back(forward, body)

    def _save_whole_buffers(self, loop: Statement) -> None:
        """A loop that reads the same entries over and over, as `matrix @ state` does, reads them from a saved copy."""
        changed, reads = effects([loop])[1], defaultdict[Statement, list[Statement]](list)
        for s in walk([loop]):
            if s.op == "load" and s in self._overwritten and s.args[0] not in changed:
                reads[s.args[0]].append(s)
        for buffer, loads in reads.items():
            builder, size = self._builder, buffer.args[0]
            is_fixed = type(size) is int and not buffer.detail.grows and loop.block.is_within(buffer.block)
            if not is_fixed or sum(self._runs(s.block, loop.block) for s in loads) < 2 * size:
                continue
            position = self._position(loop.block)
            history = self._new_history(position, buffer.detail.holds, size)
            with builder.at(loop.block, loop.block.index(loop)):
                start = builder.apply("*", position.index, size)
                with builder.loop(size) as i:
                    builder.store(history, builder.apply("+", start, i), builder.load(buffer, i))
            for s in loads:
                with builder.at(s.block, s.block.index(s)):
                    s.args = history, builder.apply("+", start, s.args[1])
                self._overwritten.remove(s)

    def _runs(self, block: Block, outer: Block) -> int:
        """How often a block runs for each run of an outer one, as far as that is known."""
        if block is outer:
            return 1
        owner = self._owners[block]
        count = owner.args[0] if owner.op == "for" and type(owner.args[0]) is int else 1
        return count * self._runs(owner.block, outer)

    def _replay(self, forward: Block, body: Block, kind: type[Copier]) -> None:
        undoing, copier = list(body), kind(self._builder)
        copier.new[forward.counter] = body.counter
        if isinstance(copier, _Replay):
            inside = list(walk(forward))
            sums = (s.args[0] for s in inside if s.op == "add" and s.args[0].block.is_within(forward))
            copier.is_exact = self._exact.isdisjoint(inside) and self._deciding.isdisjoint(sums)
        with self._builder.at(body, 0):
            copier.copy_all(forward)
            again = list(body)
        substitute(undoing, copier.new)
        origins = {s: copier.new[self._origins[s]] for s in walk(undoing) if s in self._origins}
        History(body, again, origins).restore(undoing)

    def _bring_back(self, forward: Block, body: Block) -> None:
        needed = {x for s in walk(body) for x in operands(s) if x.block is forward}
        saved = self._worth_saving(forward, needed)
        position = self._position(forward) if saved else _Position(0, 1)
        histories: dict[Statement, tuple[Statement, int, int]] = {}
        for record in self._records(forward, saved):
            history = self._save(record, position)
            histories |= {s: (history, len(record), k) for k, s in enumerate(record)}
        copier = Copier(self._builder)
        if forward.counter is not None:
            copier.new[forward.counter] = body.counter
        undoing = list(body)
        with self._builder.at(body, 0):
            index = position.index
            if type(index) is Statement and index.block is forward and index.op != "index":
                index = self._builder.apply(index.op, *map(copier.operand, index.args))
            for s in forward:
                if s in histories:
                    history, width, k = histories[s]
                    place = written_out(self._builder, ({}, k), (copier.operand(index), width))
                    copier.new[s] = self._builder.load(history, place)
                elif s in needed:
                    copier.copy_all([s])
        substitute(undoing, copier.new)

    def _worth_saving(self, forward: Block, needed: set[Statement]) -> list[Statement]:
        """Choose what to save. `needed` gains what it takes to compute the rest."""
        lost: dict[Statement, frozenset[Statement]] = {}  # for each value, a few of the lost loads that it comes from
        for s in forward:
            behind = [x for operand in operands(s) for x in lost.get(operand, ())]
            lost[s] = frozenset(
                [s]
                if s in self._overwritten or s in self._exact or s in self._kept
                else list(dict.fromkeys(behind))[:4]
            )
        saved = []
        for s in reversed(forward):
            if s in needed:
                further = lost[s] - needed
                if s in lost[s] or len(further) > (s.kind is not bool) or (lost[s] and is_elementary(s)):
                    saved.append(s)
                else:
                    needed.update(operands(s))
        return saved

    def _new_buffer(self, size: int | None, holds: type, zeroed: bool = False) -> Statement:
        builder = Builder(Block())
        buffer = builder.alloc(size or 0, holds, grows=size is None, zeroed=zeroed, name="history")
        buffer.block = self._root
        self._root.insert(self._start, buffer)
        return buffer

    def _new_history(self, position: _Position, holds: type, width: int = 1) -> Statement:
        """A buffer with room for `width` entries at each position."""
        builder, history = self._builder, self._new_buffer(position.size and position.size * width, holds)
        if (loop := position.loop) is not None:
            body = loop.bodies[0]
            block, after = (loop.block, loop) if loop.op == "for" else (body, position.end)
            with builder.at(block, block.index(after) + (loop.op != "for")):
                builder.emit("grow", history, builder.apply("*", position.end, width))
        return history

    def _records(self, forward: Block, saved: list[Statement]) -> list[list[Statement]]:
        """The values that share a history. Lanes want each in its own, but a processor follows only so many at once."""
        floats = [s for s in saved if s.kind is float]
        if len(floats) <= _MOST_APART or forward.counter is None or sharing(self._owners[forward]):
            return [[s] for s in saved]
        return [floats, *([s] for s in saved if s.kind is not float)]

    def _save(self, record: list[Statement], position: _Position) -> Statement:
        builder, block = self._builder, record[0].block
        history = self._new_history(position, record[0].kind or float, len(record))
        with builder.at(block, len(block)):
            for k, s in enumerate(record):
                builder.store(history, written_out(builder, ({}, k), (position.index, len(record))), s)
        return history

    def _position(self, block: Block) -> _Position:
        if block not in self._positions:
            owner = self._owners[block]
            outer = self._position(owner.block)
            self._positions[block] = outer if owner.op == "if" else self._loop_position(owner, outer)
        return self._positions[block]

    def _loop_position(self, loop: Statement, outer: _Position) -> _Position:
        builder, (body,), count = self._builder, loop.bodies, loop.args[0]
        most = max(bounds(count)[1], 0)
        is_regular = loop.op == "for" and outer.size is not None and (type(count) is int or outer.size * most <= _ROOMY)
        used = None if is_regular or outer.size == 1 else self._new_buffer(1, int, zeroed=True)
        with builder.at(loop.block, loop.block.index(loop)):
            start = builder.apply("*", outer.index, most) if is_regular else builder.load(used) if used else 0
            end = builder.apply("+", start, count) if loop.op == "for" else None
            if type(start) is Statement and used:
                self._overwritten.add(start)
            if used and loop.op == "for":
                builder.store(used, 0, end)
        with builder.at(body, 0):
            index = builder.apply("+", start, body.counter)
            if loop.op == "while":
                end = builder.apply("+", index, 1)
                if used:
                    builder.store(used, 0, end)
        return _Position(index, (outer.size or 0) * most) if is_regular else _Position(index, None, end, loop)
