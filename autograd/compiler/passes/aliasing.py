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
from autograd.compiler.ir.wholes import affine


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
        (terms, constant), (own, first) = affine(load.args[1]), affine(store.args[1])
        shift = {x: k for x in {**terms, **own} if (k := terms.get(x, 0) - own.get(x, 0))}
        if not all(copy.block.is_within(x.block) for x in (*shift, load.args[0])) or _may_change(load, copy, survey):
            continue
        for s in loads:
            index = s.args[1]
            if shift or constant != first:
                with builder.at(s.block, s.block.index(s)):
                    index = written_out(builder, (shift, constant - first), (index, 1))
            s.args = load.args[0], index
        survey.uses[load.args[0]] += loads
        found = True
    return found


def _may_change(load: Statement, copy: Statement, survey: Survey) -> bool:
    """Whether the original may be written to between the copying and the end of the copy's life."""
    original, block = load.args[0], copy.block
    writes = [s for s in survey.uses[original] if s.op not in ("load", "length")]
    if original.is_cell or original.detail.grows or not load.block.is_within(block):
        return True
    start = survey.numbers[(*survey.around(load, block), load)[0]]
    return any(s.block.is_within(block) and survey.numbers[s] >= start for s in writes)
