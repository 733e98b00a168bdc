"""How a step of descent is cut up, and where its numbers lie.

A step has two phases. First each *part* of the batch runs its tiles of rows, forward and backward. Then each *strip*
of weights sums its gradient and takes its step. Threads share the parts and the strips. Neither depends on the number
of threads, so the results do not either.

Most gradients are added to sums that each part has to itself. That of a large dense layer is *deferred*: the rows only
leave their two factors behind, and a strip multiplies them out and uses the result while it is still in the cache.
One such layer may also *lead*, which `leads` explains.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from autograd.compiler.batches.leads import Lead, lead_for
from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.batches.rows import tile_width
from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.statements import Statement
from autograd.compiler.passes.products import Product, product_in

WORTH_SHARING = 150_000  # multiply-adds in a step
_MOST_DEFERRED, _MOST_PARTS = 256, 16  # rows; parts
_FEWEST_INPUTS, _MOST_INPUTS = 200, 2**17  # of a leading layer: in a row, and in a batch
_STRIP_BYTES, _LINE = 52_000, 32  # a line is a whole number of vectors, and of cache lines


class Deferred(NamedTuple):
    source: int
    loops: tuple[Statement, ...]  # each is an outer product of the size of the whole source
    columns: int
    height: int  # the rows of a strip
    strips: int
    lead: Lead | None


@dataclass(frozen=True)
class Plan:
    width: int  # the rows of a tile
    parts: int
    tiles: int  # in a batch, if anything is deferred
    is_shared: bool
    deferred: tuple[Deferred, ...]
    strip: int  # the length of one that is not deferred
    strips: int
    offsets: tuple[int, ...]  # of each source. Those that the parts sum come first, and those not trained last
    trained: int  # where those end
    size: int


def work_of(program: RowProgram, batch: int) -> int:
    return program.cost * batch + 8 * sum(program.sizes[k] for k in program.trained)


def plan_for(program: RowProgram, batch: int, register: int) -> Plan:
    batch = batch if batch <= _MOST_DEFERRED else 4 ** ((batch - 1).bit_length() + 1 >> 1)  # so that few plans differ
    work, sizes = work_of(program, batch), program.sizes
    width = tile_width(program, batch, register, is_shared := work >= WORTH_SHARING, (1, 2, 4))
    tiles = -(-batch // width)
    deferred = _deferred(program, batch, is_shared and width >= register > 0) if batch <= _MOST_DEFERRED else []
    lengths = {each.source: each.strips * each.height * each.columns for each in deferred}
    summed = [k for k in program.trained if k not in lengths]
    length = sum(_lines(sizes[k]) for k in summed)
    parts = 2 * max(min(work // (4 * WORTH_SHARING), work // (256 * length + 1), _MOST_PARTS // 2), 1)
    parts = -(-tiles // -(-tiles // parts)) if is_shared else 1
    strips = min(2 * -(-length // 16384), 256) if is_shared and length > 1024 else min(length, 1)
    strip = _lines(-(-length // (strips or 1)))

    starts = dict(zip(summed, accumulate((_lines(sizes[k]) for k in summed), initial=0), strict=False))
    end = trained = strip * strips
    for k in (*lengths, *(k for k in range(len(sizes)) if k not in program.trained)):
        starts[k], end = end, end + _lines(lengths.get(k, sizes[k]))
        trained = end if k in lengths else trained
    offsets = tuple(starts[k] for k in range(len(sizes)))
    return Plan(width, parts, tiles * bool(deferred), is_shared, tuple(deferred), strip, strips, offsets, trained, end)


def _lines(size: int) -> int:
    return size + -size % _LINE


def _deferred(program: RowProgram, batch: int, may_lead: bool) -> list[Deferred]:
    survey, found = Survey(program.statements), list[Deferred]()
    for buffer, uses in survey.uses.items():
        if (buffer.detail.given or " ")[0] != "gradient":
            continue
        loops = [(*survey.around(s, program.statements), s)[0] for s in uses]
        shapes = {_outer_shape(product_in(loop), buffer.args[0]) for loop in loops}
        if len(shapes) == 1 and (shape := shapes.pop()) and 4 * buffer.args[0] >= batch * len(loops) * sum(shape):
            source, height, lead = buffer.detail.given[1], _strip_height(*shape, program.dtype.itemsize), None
            pays = shape[0] >= max(batch, 2 * height) and _FEWEST_INPUTS <= shape[1] <= _MOST_INPUTS // batch
            if may_lead and pays and len(loops) == 1 and (product := product_in(loops[0])):
                may_lead = not (lead := lead_for(product, source, program.statements, survey))
            found.append(Deferred(source, tuple(loops), shape[1], height, -(-shape[0] // height), lead))
    return sorted(found, key=lambda each: each.lead is None)


def _outer_shape(product: Product | None, size: int) -> tuple[int, int] | None:
    if product is None or len(product.axes) != 2 or product.starts[2] != ({}, 0):
        return None
    across, down = sorted(product.axes, key=lambda axis: axis.c)
    is_whole = (across.c, down.c, down.length * across.length) == (1, across.length, size)
    is_outer = {(bool(x.a), bool(x.b)) for x in product.axes} == {(True, False), (False, True)}
    return (down.length, across.length) if is_whole and is_outer else None


def _strip_height(rows: int, columns: int, itemsize: int) -> int:
    """Few rows should be padding, the strips should share out evenly, and they should be tall enough for a tile."""

    def time(height: int) -> float:
        strips = -(-rows // height)
        return (strips + strips % 2 * (rows * columns > 20_000)) * (height + 0.7) * (1 + 0.05 * bool(height % 4))

    return min(range(1, min(rows, max(_STRIP_BYTES // (columns * itemsize), 6)) + 1), key=time)
