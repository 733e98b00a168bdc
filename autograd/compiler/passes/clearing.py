"""Not clearing a buffer whose first use adds to each entry once.

d = zeros(n)                    d = empty(n)
for i in range(n):        ->    for i in range(n):
    add(d, i, x)                    store(d, i, x)
"""

from __future__ import annotations

from dataclasses import replace

from autograd.compiler.ir.nests import Survey


def skip_clearing(survey: Survey) -> bool:
    """Return whether there was any."""
    found = False
    for buffer, (first, *others) in survey.uses.items():
        if first.op != "add" or not buffer.detail.zeroed or not buffer.detail.is_plain or buffer.is_cell:
            continue
        loops = survey.around(first, buffer.block)
        if not loops or not survey.fills(first, loops):
            continue
        beside = [s for s in others if s.block.is_within(loops[0].bodies[0])]
        if all(
            s.op in ("load", "add", "store") and s.block is first.block and s.args[1] is first.args[1] for s in beside
        ):
            first.op, buffer.detail, found = "store", replace(buffer.detail, zeroed=False), True
    return found
