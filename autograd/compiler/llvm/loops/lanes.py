"""Which loops run several rounds at once, one in each vector lane, and what then differs from lane to lane.

for i in range(n):          i, x and y differ: they are vectors
    x = load(xs, i)         k does not: it is computed once for all lanes
    k = exp(a)              the `if` differs: both arms run, each under a mask of the lanes that take it
    if x > k: y = ...
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from autograd.compiler.ir.statements import ACCESSES, LOOPS, Block, Statement, bounds, operands, walk
from autograd.compiler.ir.wholes import affine
from autograd.compiler.passes.contests import Contest, contests_in
from autograd.compiler.passes.sharing import Sharing, accesses, cost, is_elementary, sharing

_LONGEST = 4000  # statements in a body
_WIDEST = 1000  # instructions in a body that may take several registers at once
_MOST_LOCAL = 2**16  # numbers in a body's own buffers, of which each lane has a copy
_SHORTEST_CONTEST = 32  # rounds, for which it pays to compare the lanes' winners at the end


@dataclass
class Lanes:
    width: int
    body: Block
    shared: Sharing
    varying: set[Statement]  # values, the body's own buffers, and the loops and branches that lanes take differently
    is_written_twice: bool  # whether whole vectors get code with no masks, apart from the last few rounds
    contests: Sequence[Contest] = ()  # each lane has its own copy of their cells

    def stride(self, index: Statement) -> int | None:
        """How far apart the entries of neighbouring lanes are, if that is a constant."""
        terms = affine(index)[0]
        return (
            None
            if any(x in self.varying and x is not self.body.counter for x in terms)
            else terms.get(self.body.counter, 0)
        )


def plan(loop: Statement, register: int) -> Lanes | None:
    """`register` is how many floats fill one."""
    if loop.op != "for" or loop.detail.spread or loop.detail.lanes == 1:
        return None
    body = loop.bodies[0]
    inside = list(walk(body))
    if loop.detail.lanes:
        return Lanes(loop.detail.lanes, body, Sharing(), _varying(body, inside), is_written_twice=False)
    if bounds(loop.args[0])[1] < 4:
        return None
    own = sum(bounds(s.args[0])[1] for s in inside if s.op == "alloc" and not s.detail.grows)
    if len(inside) > _LONGEST or own > _MOST_LOCAL or (found := _side_by_side(loop)) is None:
        return None
    shared, contests = found
    inner = [s for s in inside if s.op in LOOPS]
    if any(s.detail.spread or s.detail.lanes for s in inner):
        return None
    heavy = sum(map(is_elementary, inside))
    weight, is_chain = len(inside) + 30 * heavy, heavy >= 4 and not any(s.bodies for s in inside)
    # Several registers at once hide how long each step waits for the one before, as in a chain of polynomials.
    registers = 2 if weight <= (_WIDEST if is_chain else 250) else 1
    registers = 4 if is_chain and weight <= 400 and not shared.summed else registers
    while registers > 1 and bounds(loop.args[0])[1] < 2 * registers * register:
        registers //= 2
    is_written_twice = not inner and weight <= (_WIDEST if is_chain else 600)
    lanes = Lanes(
        registers * register, body, shared, _varying(body, inside, _cells(contests)), is_written_twice, contests
    )
    if any(_is_better(s, lanes) for s in inner) or not _is_worth_it(lanes, inside):
        return None
    return lanes


def _side_by_side(loop: Statement) -> tuple[Sharing, list[Contest]] | None:
    if shared := sharing(loop):
        return shared, []
    contests = contests_in(loop) if bounds(loop.args[0])[1] >= _SHORTEST_CONTEST else []
    return (shared, contests) if contests and (shared := sharing(loop, apart_from=_cells(contests))) else None


def _cells(contests: list[Contest]) -> list[Statement]:
    return [x for contest in contests for x in contest.cells]


def _is_better(inner: Statement, outer: Lanes) -> bool:
    """Whether an inner loop walks along memory where the outer one would jump across it."""
    if bounds(inner.args[0])[1] < 16 or _side_by_side(inner) is None:
        return False
    counter = inner.bodies[0].counter
    return any(
        affine(s.args[1])[0].get(counter) in (1, -1)
        and (s.op == "add" or (s.args[1] in outer.varying and outer.stride(s.args[1]) not in (1, -1)))
        for buffer, uses in accesses(outer.body).items()
        for s in uses
        if s.op in ACCESSES and s.block.is_within(inner.bodies[0])
    )


def _is_worth_it(lanes: Lanes, inside: list[Statement]) -> bool:
    """Entries that lie anywhere are moved one at a time, and at a greater cost than by scalar code."""
    scattered = [
        s
        for uses in accesses(lanes.body).values()
        for s in uses
        if s.op in ACCESSES and s.args[1] in lanes.varying and lanes.stride(s.args[1]) not in (1, -1)
    ]
    rest = cost(lanes.body) - cost(scattered)
    return rest >= sum(1 if s.op == "load" else 3 for s in scattered)


def _varying(body: Block, inside: list[Statement], cells: Sequence[Statement] = ()) -> set[Statement]:
    owner = {block: s for s in inside for block in s.bodies}
    varying, size = {body.counter, *cells}, 0

    def diverges(s: Statement, buffer: Statement) -> bool:
        block = s.block
        while block is not buffer.block and owner[block] not in varying:
            block = owner[block].block
        return block is not buffer.block

    while size != len(varying):
        size = len(varying)
        for s in inside:
            differs = not varying.isdisjoint(operands(s))
            if s.op in ("store", "add") and s.args[0].block.is_within(body):
                varying.update([s.args[0]] if differs or diverges(s, s.args[0]) else [])
            elif differs and s.op not in ("store", "add", "grow", "length", "alloc"):
                varying.add(s)
    return varying
