"""`zip(*table)`, whose columns must be real tuples. Each also gets a copy in memory, which loops read in its place."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.lists import collect
from autograd.compiler.capture.numbers import offset, operand_of
from autograd.compiler.capture.objects import StoredList, items_of, length_of, stored_list
from autograd.compiler.capture.sequences import Mapped
from autograd.compiler.capture.state import current
from autograd.compiler.capture.unifying import mirror
from autograd.compiler.ir.wholes import affine
from autograd.core.value import Value

_FEW_ROWS = 8


def zipped(*rows: Any, strict: bool = False) -> Mapped:
    state = current()
    if not state.is_a_model or len(rows) <= _FEW_ROWS or (table := _end_to_end(rows)) is None:
        return Mapped(lambda *items: items, rows, strict)
    width = length_of(rows[0])

    def column(j: Any) -> tuple[Any, ...]:
        copy = collect(Mapped(lambda i: table.get(offset(0, (i, width), (j, 1))), [range(len(rows))]))
        items = tuple(items_of(copy))
        if view := stored_list(copy):
            state.register(state.mirrors, items, (items, view))
        return items

    return Mapped(column, [range(width)])


def _end_to_end(rows: Sequence[Any]) -> StoredList | None:
    """All the numbers of the rows, if those are lists of one length that lie in order or hold a model's weights."""
    state = current()
    widths: list[Any] = [length_of(row) if type(row) is list else None for row in rows]
    if any(type(width) is not int or width != widths[0] for width in widths):
        return None
    views = [view for view in map(stored_list, rows) if view]
    if not views and all(map(state.guards.name_of, rows)):
        leaves = [x for row in rows for x in items_of(row)]
        return mirror(state.made(leaves)) if set(map(type, leaves)) == {Value} else None
    if len(views) < len(rows) or not all(x.is_row and x.column is views[0].column for x in views):
        return None
    gaps = (affine(state.placer.apply("-", operand_of(b.start), operand_of(a.start))) for a, b in pairwise(views))
    is_in_order = type(views[0].column) is Numbers and all(gap == ({}, widths[0]) for gap in gaps)
    return StoredList(views[0].column, views[0].start, widths[0] * len(rows)) if is_in_order else None
