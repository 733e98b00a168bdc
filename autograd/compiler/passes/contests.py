"""Finding a loop that keeps the best of its rounds, as a maximum or a search for the nearest point does.

    for i in range(n):
        if x[i] > best:
            best, place = x[i], i

Each round needs the one before, but only to compare with it. So groups of rounds can each find a winner of their own,
and the best of those is what the loop would have found, if a tie is settled by the order of the rounds.
"""

from __future__ import annotations

from dataclasses import dataclass

from autograd.compiler.ir.statements import LOOPS, Block, Operand, Statement, effects, operands, walk
from autograd.compiler.passes.sharing import accesses
from autograd.support.conditions import GREATER, GREATER_EQUAL, LESS, LESS_EQUAL
from autograd.support.selected import WHERE

_ORDERS = (LESS, LESS_EQUAL, GREATER, GREATER_EQUAL)
_MOST_CELLS = 16
_MIXED = object()  # a value that may depend on what the winner so far has left


@dataclass
class Contest:
    """A round for which `test` holds overwrites all the `cells`, and `best` with its score. Others change none."""

    test: Statement
    best: Statement
    cells: list[Statement]
    seeks_largest: bool

    @property
    def first_wins(self) -> bool:
        """A tie."""
        return self.test.op in (LESS, GREATER)


def contests_in(loop: Statement) -> list[Contest]:
    """There are none unless they account for every cell that a round hands to the next."""
    if loop.op != "for" or loop.detail.backwards:
        return []
    body, groups = loop.bodies[0], list[set[Statement]]()
    cells = [x for x, uses in accesses(body).items() if x.is_cell and {s.op for s in uses} == {"load", "store"}]
    for cell in cells if len(cells) <= _MOST_CELLS else ():
        own = _swayed(body, cell)
        groups = [*filter(own.isdisjoint, groups), own.union(*(x for x in groups if x & own))]
    found = [_contest(body, [x for x in cells if x in swayed], swayed) for swayed in groups]
    return list(filter(None, found)) if all(found) else []


def _contest(body: Block, cells: list[Statement], swayed: set[Statement]) -> Contest | None:
    tests = [s for s in walk(body) if s in swayed and s.op in _ORDERS]
    if len(tests) != 1 or not all(_is_harmless(s, body, cells) for s in swayed):
        return None
    (test,) = tests
    if any(test.block.is_within(arm) for s in swayed for arm in s.bodies):
        return None
    lost, won = _Round(body, cells, swayed, test, False), _Round(body, cells, swayed, test, True)
    if any(lost.of(x) is not x or won.is_swayed(won.of(x)) for x in cells):
        return None
    for side, (old, score) in enumerate((test.args, test.args[::-1])):
        if (best := won.of(old)) in cells and _are_equal(won.of(best), won.of(score), effects(body)[1]):
            return Contest(test, best, cells, seeks_largest=(test.op in (LESS, LESS_EQUAL)) == (side == 0))
    return None


def _are_equal(a: Operand, b: Operand, changed: set[Statement], depth: int = 8) -> bool:
    """In `if ok and x[i] > best: best = x[i]`, the score is computed in two branches."""
    if type(a) is not Statement or type(b) is not Statement:
        return repr(a) == repr(b)
    is_repeatable = depth > 0 and a.op == b.op and (a.is_pure or (a.op == "load" and a.args[0] not in changed))
    pairs = zip(a.args, b.args, strict=True)
    return a is b or (
        is_repeatable and len(a.args) == len(b.args) and all(_are_equal(*x, changed, depth - 1) for x in pairs)
    )


def _swayed(body: Block, cell: Statement) -> set[Statement]:
    """The cell, and all that uses it or runs on a condition that does."""
    swayed, size = {cell}, 0
    while size != len(swayed):
        size = len(swayed)
        for s in walk(body):
            if s in swayed or not swayed.isdisjoint(operands(s)):
                swayed.update([s, s.args[0]] if s.op == "store" else [s])
                swayed.update(t for t in walk([s]) if t.kind is None)
    return swayed


def _is_harmless(s: Statement, body: Block, cells: list[Statement]) -> bool:
    """Whether nobody could tell if it ran for a round that leads its own group alone."""
    if s.op == "alloc":
        return s in cells or (s.is_cell and s.block.is_within(body))
    in_a_loop = any(t.op in LOOPS and s.block.is_within(t.bodies[0]) for t in walk(body))
    return not in_a_loop and (s.is_pure or s.op == "if" or (s.op in ("load", "store") and s.args[0].is_cell))


class _Round:
    """What a round leaves if it `wins`, or if not. A cell stands for what it held when the round began."""

    def __init__(
        self, body: Block, cells: list[Statement], swayed: set[Statement], test: Statement, wins: bool
    ) -> None:
        self._swayed, self._test, self._wins = swayed, test, wins
        self._known: dict[Statement, Operand] = {x: x for x in cells}
        self._run(body)

    def of(self, x: Operand) -> Operand:
        return self._known.get(x, _MIXED) if self.is_swayed(x) else x

    def is_swayed(self, x: Operand) -> bool:
        return x is _MIXED or (type(x) is Statement and x in self._swayed)

    def _run(self, block: Block) -> None:
        for s in block:
            if s.op == "if":
                self._branch(s)
            elif s is self._test:
                self._known[s] = self._wins
            elif s.op == "load" and s in self._swayed:
                self._known[s] = self.of(s.args[0])
            elif s.op == "store" and s in self._swayed:
                self._known[s.args[0]] = self.of(s.args[2])
            elif s.op is WHERE and type(holds := self.of(s.args[0])) is bool:
                self._known[s] = self.of(s.args[1 if holds else 2])

    def _branch(self, s: Statement) -> None:
        holds, before, ends = self.of(s.args[0]), self._known, []
        arms = [s.bodies[not holds]] if type(holds) is bool else s.bodies
        for arm in [arm for arm in arms if self._wins and self._test.block.is_within(arm)] or arms:
            self._known = dict(before)
            self._run(arm)
            ends.append(self._known)
        self._known = {x: value for x, value in ends[0].items() if ends[-1].get(x) is value}
