"""Reading numbers where they lie, in place of a copy that is never written to again.

    for i in range(n):
        store(copy, i, load(x, i + k))      ->      ... load(x, j + k) ...
    ... load(copy, j) ...

A derivative needs its own copy of its inputs, to tell them from other uses of the same numbers. Afterwards it does not.
"""

from __future__ import annotations

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import Survey, written_out
from autograd.compiler.ir.statements import Block, Statement
from autograd.compiler.ir.wholes import Affine, affine


def skip_copies(program: Block, survey: Survey) -> bool:
    """Return whether there were any."""
    builder, found = Builder(), False
    for copy, uses in list(survey.uses.items()):
        store, *loads = uses
        if store.op != "store" or getattr(store.args[2], "op", None) != "load" or any(s.op != "load" for s in loads):
            continue
        if copy.is_cell or not copy.detail.is_plain or copy.detail.zeroed or not loads:
            continue
        load = store.args[2]
        if not copy.block.is_within(load.args[0].block) or _may_change(load, copy, survey):
            continue
        places = [_in_the_original(s, store) for s in loads]
        if None in places:
            continue
        for s, place in zip(loads, places, strict=True):
            index = s.args[1]
            if place is not None and place != affine(index):
                with builder.at(s.block, s.block.index(s)):
                    index = written_out(builder, place)
            s.args = load.args[0], index
        survey.uses[load.args[0]] += loads
        found = True
    return found


def _in_the_original(load: Statement, store: Statement) -> Affine | None:
    """Where the entry that is loaded was copied from, if that can be worked out."""
    (terms, constant), (own, first) = affine(store.args[2].args[1]), affine(store.args[1])
    wanted, rest = affine(load.args[1])
    inner = [x for x in {**terms, **own} if not store.args[0].block.is_within(x.block)]
    if all(terms.get(x) == own.get(x) for x in inner):
        return _sum((terms, 1), (own, -1), (wanted, 1)), constant - first + rest
    # It is part of a table, as in `[row[a:b] for row in table]`. Which rounds of the copying wrote the entry?
    if len(own) != 2 or set(inner) != own.keys() or any(x.op != "index" for x in own):
        return None
    (column, one), (row, width) = sorted(own.items(), key=lambda pair: pair[1])
    if (one, terms.get(column)) != (1, 1) or column.high >= width:
        return None
    rows = {x: k // width for x, k in wanted.items() if k % width == 0}
    columns, (down, across) = {x: k for x, k in wanted.items() if k % width}, divmod(rest - first, width)
    ends = [across + sum(pick(k * x.low, k * x.high) for x, k in columns.items()) for pick in (min, max)]
    if ends[0] < 0 or ends[1] >= width:
        return None
    step = terms.pop(row, 0)
    return _sum((terms, 1), ({column: 1}, -1), (rows, step), (columns, 1)), constant + down * step + across


def _sum(*parts: tuple[dict[Statement, int], int]) -> dict[Statement, int]:
    total = {x: sum(terms.get(x, 0) * factor for terms, factor in parts) for terms, _ in parts for x in terms}
    return {x: k for x, k in total.items() if k}


def _may_change(load: Statement, copy: Statement, survey: Survey) -> bool:
    """Whether the original may be written to between the copying and the end of the copy's life."""
    original, block = load.args[0], copy.block
    writes = [s for s in survey.uses[original] if s.op not in ("load", "length")]
    if original.is_cell or original.detail.grows or not load.block.is_within(block):
        return True
    start = survey.numbers[(*survey.around(load, block), load)[0]]
    return any(s.block.is_within(block) and survey.numbers[s] >= start for s in writes)
