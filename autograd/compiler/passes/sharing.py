"""What the rounds of a loop share, and so whether they may run side by side.

for i in range(n):
    store(out, 2 * i + 1, ...)      each round has a window of `out` to itself
    add(total, 0, ...)              all rounds add to `total`, which they may do in any order
    store(u, i + 1, load(u, i))     each round needs the one before
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from autograd.compiler.ir.statements import ACCESSES, LOOPS, Block, Statement, bounds, effects, walk
from autograd.compiler.ir.wholes import Affine, affine
from autograd.compiler.passes.products import product_in
from autograd.core.ops import Op


@dataclass(frozen=True)
class Window:
    """Round `i` touches the entries from `low` to `high` past `step * i + start`."""

    step: int
    start: dict[Statement, int]  # a sum of multiples of numbers from before the loop
    low: int
    high: int


@dataclass
class Sharing:
    summed: list[Statement] = field(default_factory=list)  # buffers that rounds add to at the same entries
    gaps: list[Affine] = field(
        default_factory=list
    )  # how many rounds apart two accesses meet, if that is not known yet
    last_wins: bool = False  # whether rounds store to the same entries, which none of them loads

    @property
    def in_any_order(self) -> bool:
        return not self.gaps and not self.last_wins


def accesses(body: Block) -> dict[Statement, list[Statement]]:
    """The loads, stores and adds of a body, by buffer, for the buffers from outside it."""
    found = defaultdict(list)
    for s in walk(body):
        if s.op in (*ACCESSES, "grow", "length") and not s.args[0].block.is_within(body):
            found[s.args[0]].append(s)
    return found


def window(access: Statement, body: Block) -> Window | None:
    if access.op not in ACCESSES:
        return None
    terms, low = affine(access.args[1])
    step, high, start = terms.pop(body.counter, 0), low, {}
    for x, factor in terms.items():
        if x.block.is_within(body):
            ends = [factor * end for end in bounds(x)]
            low, high = low + min(ends), high + max(ends)
        else:
            start[x] = factor
    return Window(step, start, low, high)


def joined(windows: Sequence[Window | None]) -> Window | None:
    """The one window that holds them all, if no other round's overlaps it."""
    first, known = windows[0], [each for each in windows if each is not None]
    if first is None or len(known) < len(windows) or any((x.step, x.start) != (first.step, first.start) for x in known):
        return None
    low, high = min(x.low for x in known), max(x.high for x in known)
    return Window(first.step, first.start, low, high) if high - low < abs(first.step) else None


def sharing(loop: Statement, apart_from: Sequence[Statement] = ()) -> Sharing | None:
    """None if a round may need what another has done, in any buffer but those."""
    if loop.op != "for" or any(s.op == "derive" for s in walk(loop.bodies[0])):
        return None
    body, found = loop.bodies[0], Sharing()
    changed = effects(body)[1].difference(apart_from)
    for buffer, uses in accesses(body).items():
        windows = [window(s, body) for s in uses]
        if buffer not in changed or joined(windows):
            continue
        if all(s.op == "add" for s in uses):
            found.summed.append(buffer)
        elif (gaps := _gaps(uses, windows)) is not None:
            found.gaps += [gap for gap in gaps if gap not in found.gaps]
        elif len(uses) == 1 and uses[0].op == "store" and _once_a_round(uses[0], body) and not loop.detail.backwards:
            found.last_wins = True
        else:
            return None
    return found


def _gaps(uses: list[Statement], windows: list[Window | None]) -> list[Affine] | None:
    walks = [x for x in windows if x and x.step == 1 and x.low == x.high]
    if len(walks) < len(uses) or len(uses) > 12:
        return None
    gaps = []
    for (s, a), (t, b) in combinations(zip(uses, walks, strict=True), 2):
        if s.op != t.op or s.op == "store":
            terms = {x: k for x in {**a.start, **b.start} if (k := a.start.get(x, 0) - b.start.get(x, 0))}
            if not terms and 0 < abs(a.low - b.low) < 32:
                return None
            if terms or a.low != b.low:
                gaps.append((terms, a.low - b.low))
    return gaps


def _once_a_round(s: Statement, body: Block) -> bool:
    return not any(t.op in LOOPS and s.block.is_within(t.bodies[0]) for t in walk(body))


def is_elementary(s: Statement) -> bool:
    """Whether it is a function such as `exp`, which takes many instructions."""
    return isinstance(s.op, Op) and s.kind is float and s.op.name not in _SIMPLE and s.args[1:] != (2.0,)


_SIMPLE = {*"+-*/", "neg", "abs", "sign", "sqrt", "where", "relu", "sum", "dot", "maximum", "minimum", "stop_gradient"}
_SIMPLE |= {"floor", "ceil", "trunc", "rint"}


def cost(statements: Sequence[Statement], unknown: int = 16) -> int:
    """Roughly how many instructions run. A loop whose count is not known is taken to have `unknown` rounds."""
    total = 0
    for s in statements:
        if s.op == "for" and (product := product_in(s)):
            total += math.prod(axis.length for axis in product.axes)
        elif s.op == "for" and s.detail.lanes > 1:
            total += s.detail.lanes * cost(s.bodies[0], unknown) // 8
        elif s.op in LOOPS:
            most = bounds(s.args[0])[1]
            total += (most if type(s.args[0]) is int and s.op == "for" else min(most, unknown)) * (
                1 + cost(s.bodies[0], unknown)
            )
        elif s.bodies:
            total += 1 + sum(cost(body, unknown) for body in s.bodies)
        elif s.op == "alloc":
            total += min(bounds(s.args[0])[1], unknown if type(s.args[0]) is not int else 2**62) // 4 * s.detail.zeroed
        elif s.op in ACCESSES:
            total += 0 if s.args[0].is_cell else 2 if all(x.op == "index" for x in affine(s.args[1])[0]) else 12
        else:
            total += 30 if is_elementary(s) else 1
    return total
