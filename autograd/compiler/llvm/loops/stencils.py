"""Adds to neighbouring entries, which the gradient of a stencil is made of.

    for i in range(n):
        add(d, i, a)
        add(d, i + 1, b)

As two vector adds, the second would load most of what the first has just stored, and wait a long time for it. So `b` is
shifted by one lane in a register, with the lane that falls out kept for the next vector, and there is one add.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from autograd.compiler.ir.statements import Statement
from autograd.compiler.ir.wholes import affine
from autograd.compiler.llvm.loops.lanes import Lanes
from autograd.compiler.llvm.loops.memory import Memory


@dataclass
class Stencil:
    shifts: dict[Statement, int]  # for each add, how far its entry lies past that of the first
    earlier: dict[int, str] = field(default_factory=dict)  # for each shift, what the vector before this one added

    @property
    def first(self) -> Statement:
        return min(self.shifts, key=self.shifts.__getitem__)


def stencils(loop: Statement, lanes: Lanes) -> list[Stencil]:
    groups: dict[object, dict[Statement, int]] = defaultdict(dict)
    for s in () if loop.detail.backwards else lanes.body:
        if (
            s.op == "add"
            and s.args[0] in lanes.shared.summed
            and s.args[0].detail.holds is float
            and s.args[1] in lanes.varying
        ):
            terms, constant = affine(s.args[1])
            if lanes.stride(s.args[1]) == 1 and all(
                x is lanes.body.counter or x.block is not lanes.body for x in terms
            ):
                groups[s.args[0], frozenset(terms.items())][s] = constant
    found = [{s: constant - min(group.values()) for s, constant in group.items()} for group in groups.values()]
    return [Stencil(shifts) for shifts in found if 0 < max(shifts.values()) < lanes.width]


def begin(code: Memory, stencil: Stencil) -> None:
    assert code.lanes is not None
    kind = code.type_of(float, code.lanes.width)
    for shift in sorted(set(stencil.shifts.values()) - {0}):
        stencil.earlier[shift] = code.variable(kind)
        code.f.do(f"store {kind} {code.literal(-0.0, code.lanes.width)}, ptr {stencil.earlier[shift]}")


def add_shifted(code: Memory, stencil: Stencil, is_last: bool = False) -> None:
    """Write the adds of one vector of rounds. After the last, write what they have left over."""
    assert code.lanes is not None
    f, width, (buffer, index, _) = code.f, code.lanes.width, stencil.first.args
    kind, total = code.type_of(float, width), code.literal(-0.0, width)
    for shift in sorted(set(stencil.shifts.values())):
        terms = code.literal(-0.0, width)
        for s in () if is_last else (s for s, own in stencil.shifts.items() if own == shift):
            terms = code.plus(buffer, width, terms, code.get(s.args[2], width))
        if shift:
            before = f.value(f"load {kind}, ptr {stencil.earlier[shift]}")
            f.do(f"store {kind} {terms}, ptr {stencil.earlier[shift]}")
            terms = code.pick(before, kind, range(width - shift, 2 * width - shift), terms)
        total = code.plus(buffer, width, total, terms)
    code.locate(buffer, index, width).add(total)
