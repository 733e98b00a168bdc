"""Reading an argument where it lies, in place of a copy that is never written to.

    for i in range(n):
        store(copy, i, load(x, i))      ->      ... load(x, j) ...
    ... load(copy, j) ...

A derivative needs its own copy of its inputs, to tell them from other uses of the same numbers. Afterwards it does not.
"""

from __future__ import annotations

from collections import defaultdict

from autograd.compiler.ir.statements import WRITES, Block, Statement, walk


def skip_copies(program: Block) -> None:
    uses: dict[Statement, list[Statement]] = defaultdict(list)
    counts = {}
    for s in walk(program):
        if s.op in (*WRITES, "load", "length"):
            uses[s.args[0]].append(s)
        elif s.op == "derive":
            return
        elif s.op == "for":
            counts[s.bodies[0].counter] = s.args[0]
    for copy, (store, *loads) in list(uses.items()):
        if store.op != "store" or not copy.detail.is_plain or any(s.op != "load" for s in loads):
            continue
        _, index, value = store.args
        if any(s.block.is_within(store.block) and s.args[1] is not index for s in loads):
            continue  # it may read an entry that is not yet copied
        is_whole = (
            index is store.block.counter and store.block.parent is copy.block and counts.get(index) == copy.args[0]
        )
        if is_whole and getattr(value, "op", None) == "load" and value.args[1] is index:
            original = value.args[0]
            if original.detail.given is not None and not original.detail.is_output and original.block is program:
                for s in loads:
                    s.args = (original, s.args[1])
