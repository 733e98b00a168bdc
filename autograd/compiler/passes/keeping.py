"""Keeping what the rounds of a model's loops compute, so that the reverse sweep need not compute it again.

    for t in range(16):                 h = empty(16 * 64)
        h = empty(64)             ->    for t in range(16):
        ... h[j] ...                        ... h[64 * t + j] ...

A long loop over data is better replayed, which takes no memory. A model's loops are short, and their rounds are dear.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import Survey, written_out
from autograd.compiler.ir.statements import ACCESSES, Block, Statement, bounds

MOST_KEPT = 2**16  # numbers of one buffer, over all rounds


def rounds_of(around: Sequence[Statement]) -> int:
    """At most how often the body of these loops and branches runs."""
    return math.prod(max(bounds(s.args[0])[1], 1) for s in around if s.op != "if")


def keep_buffers(region: list[Statement], block: Block, active: set[Statement]) -> None:
    """Move each buffer that is filled and then only read out of its loops, to the front of `region`."""
    survey, builder, moved = Survey(region), Builder(), []
    for buffer, uses in survey.uses.items():
        if buffer not in active or buffer not in survey.numbers or buffer.is_cell or not buffer.detail.is_plain:
            continue
        around, size = survey.around(buffer, block), bounds(buffer.args[0])[1]
        if not 1 < rounds_of(around) <= MOST_KEPT // max(size, 1) or not _is_settled(buffer, uses, survey):
            continue
        steps = {s.bodies[0].counter: size * rounds_of(around[k + 1 :]) for k, s in enumerate(around) if s.op != "if"}
        for s in uses:
            with builder.at(s.block, s.block.index(s)):
                s.args = buffer, written_out(builder, (steps, 0), (s.args[1], 1)), *s.args[2:]
        buffer.block.remove(buffer)
        buffer.args, buffer.block = (size * rounds_of(around),), block
        buffer.detail = replace(buffer.detail, is_written_once=True)
        moved.append(buffer)
    region[:0] = moved


def _is_settled(buffer: Statement, uses: list[Statement], survey: Survey) -> bool:
    """Whether all its writes are over before the statement that first reads it."""
    if any(s.op not in ACCESSES for s in uses):
        return False
    tops = [(survey.numbers[(*survey.around(s, buffer.block), s)[0]], s.op == "load") for s in uses]
    writes, loads = ([top for top, is_load in tops if is_load == wanted] for wanted in (False, True))
    return bool(writes and loads) and max(writes) < min(loads)
