"""Cutting a long loop into parts for threads. The parts depend on the loop alone, so any number of threads gives the
same bits.

    for i in range(n):                  for part in range(8):  # spread
        add(total, 0, ...)        ->        for i in range(n / 8):
                                                add(own, 0, ...)
                                            store(totals, part, load(own, 0))
                                        for part in range(8):
                                            add(total, 0, load(totals, part))
"""

from __future__ import annotations

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Block, Loop, Statement
from autograd.compiler.passes.copying import Copier
from autograd.compiler.passes.sharing import cost, sharing
from autograd.support.conditions import LESS
from autograd.support.selected import WHERE

_WORTH_THREADS = 3_000_000  # instructions, before they go into lanes. A thread takes about 50 µs to wake
_MOST_PARTS = 32


def spread(block: Block) -> None:
    for s in list(block):
        parts = _parts(s)
        if parts:
            start = block.index(s)
            del block[start]
            _cut(s, start, parts)
        else:
            for body in s.bodies:
                spread(body)


def _parts(loop: Statement) -> int:
    if loop.op != "for" or type(loop.args[0]) is not int or (work := cost([loop])) < _WORTH_THREADS:
        return 0
    found = sharing(loop)
    if not found or not found.in_any_order or any(x.detail.grows or type(x.args[0]) is not int for x in found.summed):
        return 0
    totals = sum(buffer.args[0] for buffer in found.summed)
    parts: int = min(_MOST_PARTS, loop.args[0], 4 * work // _WORTH_THREADS, work // (100 * totals + 1))
    return parts - parts % 2


def _cut(loop: Statement, start: int, parts: int) -> None:
    builder, (count,), (body,) = Builder(), loop.args, loop.bodies
    found = sharing(loop)
    length = -(-count // parts)
    length += -length % 64 if length > 256 else 0
    parts, copier = -(-count // length), Copier(builder)
    with builder.at(loop.block, start):
        totals = {x: builder.alloc(parts * x.args[0], x.detail.holds) for x in (found.summed if found else ())}
        with builder.loop(parts, Loop(spread=True)) as part:
            copier.new = {x: builder.alloc(x.args[0], x.detail.holds, zeroed=True) for x in totals}
            first = builder.apply("*", part, length)
            left = builder.apply("-", count, first)
            with builder.loop(builder.apply(WHERE, builder.apply(LESS, left, length), left, length)) as i:
                i.high = length - 1
                copier.new[body.counter] = builder.apply("+", first, i)
                copier.copy_all(body)
            for x, total in totals.items():
                builder.copy(copier.new[x], 0, total, builder.apply("*", part, x.args[0]), x.args[0])
        with builder.loop(parts) as part:
            for x, total in totals.items():
                for j in builder.rounds(x.args[0]):
                    builder.add(x, j, builder.load(total, builder.apply("+", builder.apply("*", part, x.args[0]), j)))
