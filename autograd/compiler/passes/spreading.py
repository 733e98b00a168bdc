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

from dataclasses import replace

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import written_out
from autograd.compiler.ir.statements import Block, Loop, Operand, Statement, bounds
from autograd.compiler.ir.wholes import affine
from autograd.compiler.passes.copying import Copier
from autograd.compiler.passes.products import Product, product_in
from autograd.compiler.passes.sharing import cost, sharing
from autograd.support.conditions import LESS
from autograd.support.selected import WHERE

_WORTH_THREADS = 3_000_000  # instructions, before they go into lanes. A thread takes about 50 µs to wake
_MOST_PARTS = 32
_LONGEST_PRODUCT = 2**27  # multiply-adds, during which Ctrl-C is not heard


def spread(block: Block) -> None:
    for s in list(block):
        if s.bodies and (product := product_in(s)):
            _cut_product(s, product)
        elif shortest := _shortest_part(s):
            start = block.index(s)
            del block[start]
            _cut(s, start, shortest)
        else:
            for body in s.bodies:
                spread(body)


def _cut_product(loop: Statement, product: Product) -> None:
    """Each part is a product of one fixed size, with its own entries of the result. The rest goes to one thread."""
    axes, volume, builder = product.axes, cost([loop]), Builder()
    own = [x for x in axes if x.c > sum((y.length - 1) * abs(y.c) for y in axes if y is not x and abs(y.c) <= x.c)]
    own = [x for x in own if all(y.c % (x.c * x.length) == 0 for y in axes if abs(y.c) > x.c)]
    if volume < _WORTH_THREADS or not own:
        return
    axis = max(own, key=lambda x: (x.length >= 32, x.c))
    parts = min(2 * max(volume // _LONGEST_PRODUCT, 1), axis.length)
    length, block = axis.length // parts, loop.block

    def write(first: Operand, count: int) -> None:
        starts = [affine(written_out(builder, start, (first, axis[k]))) for k, start in enumerate(product.starts, 1)]
        replace(product, axes=[x._replace(length=count) if x is axis else x for x in axes], starts=starts).write(
            builder
        )

    with builder.at(block, block.index(loop)):
        with builder.loop(parts, Loop(spread=True)) as part:
            write(builder.apply("*", part, length), length)
        if axis.length % parts:
            write(parts * length, axis.length % parts)
    block.remove(loop)


def _shortest_part(loop: Statement) -> int:
    """The fewest rounds that are worth a part, or 0 if the loop is not to be cut."""
    if loop.op != "for" or (type(loop.args[0]) is not int and loop.block.parent is not None):
        return 0
    each, most = cost(loop.bodies[0]) + 1, bounds(loop.args[0])[1]
    found = sharing(loop) if each * most >= _WORTH_THREADS else None
    if not found or not found.in_any_order or any(x.detail.grows or type(x.args[0]) is not int for x in found.summed):
        return 0
    totals: int = sum(buffer.args[0] for buffer in found.summed)
    shortest = -(-max(_WORTH_THREADS // 4, 100 * totals) // each)
    shortest += -shortest % 16 if most >= 32 else 0  # whole vectors
    return shortest if 2 * shortest <= most else 0


def _cut(loop: Statement, start: int, shortest: int) -> None:
    builder, (count,), (body,) = Builder(), loop.args, loop.bodies
    found, copier = sharing(loop), Copier(builder)

    def over(x: Operand, y: Operand) -> Operand:
        return builder.apply("+", builder.apply("//", builder.apply("-", x, 1), y), 1)

    with builder.at(loop.block, start):
        pairs = builder.apply("//", count, 2 * shortest)  # an even number of parts keeps two threads equally busy
        pairs = builder.apply(WHERE, builder.apply(LESS, pairs, _MOST_PARTS // 2), pairs, _MOST_PARTS // 2)
        wanted = builder.apply(WHERE, builder.apply(LESS, pairs, 1), 1, builder.apply("*", pairs, 2))
        unit = 16 if shortest % 16 == 0 else 1
        length = builder.apply("*", over(over(count, wanted), unit), unit)
        parts = builder.apply(WHERE, builder.apply(LESS, count, 1), 0, over(count, length))
        summed = found.summed if found else ()
        totals = {x: builder.alloc(min(bounds(parts)[1], _MOST_PARTS) * x.args[0], x.detail.holds) for x in summed}
        with builder.loop(parts, Loop(spread=True)) as part:
            copier.new = {x: builder.alloc(x.args[0], x.detail.holds, zeroed=True) for x in totals}
            first = builder.apply("*", part, length)
            left = builder.apply("-", count, first)
            with builder.loop(builder.apply(WHERE, builder.apply(LESS, left, length), left, length)) as i:
                i.high = min(bounds(length)[1], bounds(count)[1]) - 1
                copier.new[body.counter] = builder.apply("+", first, i)
                copier.copy_all(body)
            for x, total in totals.items():
                builder.copy(copier.new[x], 0, total, builder.apply("*", part, x.args[0]), x.args[0])
        with builder.loop(parts) as part:
            for x, total in totals.items():
                for j in builder.rounds(x.args[0]):
                    builder.add(x, j, builder.load(total, builder.apply("+", builder.apply("*", part, x.args[0]), j)))
