"""Not clearing a buffer whose first uses write each entry once, nor one that is never read again.

d = zeros(n)                    d = empty(n)
for i in range(n):        ->    for i in range(n):
    add(d, i, x)                    store(d, i, x)
"""

from __future__ import annotations

from dataclasses import replace

from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.statements import ACCESSES, Statement


def skip_clearing(survey: Survey) -> bool:
    """Return whether there was any."""
    found = False
    for buffer, uses in survey.uses.items():
        if not buffer.detail.is_plain or buffer.is_cell or any(s.op not in ACCESSES for s in uses):
            continue
        if len(uses) > 1 and uses[-1].op == "store" and _is_alone(uses[-1], uses[:-1], survey):
            uses[-1].block.remove(uses.pop())
            found = True
        if buffer.detail.zeroed and (first := _filling(buffer, uses, survey)):
            for s in first:
                s.op = "store"
            buffer.detail, found = replace(buffer.detail, zeroed=False), True
    return found


def _is_alone(write: Statement, others: list[Statement], survey: Survey) -> bool:
    """Whether each round has an entry to itself, which is all that the others touch in its loops."""
    loops = survey.around(write, write.args[0].block)
    beside = (s for s in others if loops and any(s.block.is_within(body) for body in loops[0].bodies))
    return survey.writes_once(write) and all(s.block is write.block and s.args[1] is write.args[1] for s in beside)


def _filling(buffer: Statement, uses: list[Statement], survey: Survey) -> list[Statement]:
    """The first uses, if they fill it stretch by stretch."""
    stretches: list[range] = []
    for k, s in enumerate(uses):
        stretch = survey.stretch(s, survey.around(s, buffer.block)) if s.op != "load" else None
        if stretch is None or not _is_alone(s, uses[k + 1 :], survey):
            break
        if any(stretch.start < other.stop and other.start < stretch.stop for other in stretches):
            break
        stretches.append(stretch)
        if sum(map(len, stretches)) == buffer.args[0]:
            return uses[: k + 1]
        if k == 8:
            break
    return []
