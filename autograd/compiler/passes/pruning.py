"""Dropping what no result and no check depends on.

    a = x * x               b = x + 1
    b = x + 1         ->    store(output, 0, b)
    store(output, 0, b)

A write stays if its buffer may be read afterwards. A `while` stays, since it may never end.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from autograd.compiler.ir.statements import ACCESSES, LOOPS, WRITES, Block, Statement, derived, operands, walk


def prune(block: Block, statements: Sequence[Statement] | None = None, read_later: Collection[Statement] = ()) -> None:
    """Prune a program. Or prune only these `statements` of a block, whose results are the buffers `read_later`."""
    everything = list(walk(block if statements is None else statements))
    number = {s: i for i, s in enumerate(everything)}
    owner = {body: s for s in everything for body in s.bodies}
    writes: dict[Statement, list[Statement]] = defaultdict(list)  # by buffer, in order, until they are known to be live
    repeats: dict[Statement, list[Statement]] = defaultdict(list)
    pending = [s for s in read_later if s in number]
    for s in everything:
        if type(s.op) is not str:
            continue
        if s.op in WRITES:
            writes[s.args[0]].append(s)
            if s.args[0].detail.is_output or s.args[0] in read_later:
                pending.append(s)
        elif s.op == "derive":
            for _, jacobian in derived(s):
                writes[jacobian].append(s)
                pending += [s] * jacobian.detail.is_output
        elif s.op == "check" and s.detail.repeated and type(s.args[1]) is Statement:
            repeats[s.args[1]].append(s)
        elif (s.op in ("check", "while") and not s.detail.repeated) or (s.op == "alloc" and s.detail.is_output):
            pending.append(s)
    for each in writes.values():
        each.reverse()

    def horizon(reader: Statement, buffer: Statement) -> int:
        """The last statement that can run before `reader` does. In a loop, that is the loop's last."""
        last = reader
        while reader.block is not buffer.block and reader.block in owner:
            reader = owner[reader.block]
            if reader.op in LOOPS:
                last = reader
        while inner := [body for body in last.bodies if body]:
            last = inner[-1][-1]
        return number[last]

    live: set[Statement] = set()
    while pending:
        s = pending.pop()
        if s in live:
            continue
        live.add(s)
        pending += repeats.get(s, ())
        if s not in number:
            continue
        pending += operands(s)
        if s.block in owner:
            pending.append(owner[s.block])
        if s.op in ("load", "length", "while", "derive"):
            for buffer in s.args[1:] if s.op in ("while", "derive") else s.args[:1]:
                if later := writes.get(buffer):
                    end = horizon(s, buffer)
                    while later and number[later[-1]] <= end:
                        pending.append(later.pop())
    for body in owner:
        live.difference_update(_overwritten([s for s in body if s in live]))
    for body in (block, *owner):
        body[:] = [s for s in body if s in live or s not in number]
        body.known = {key: s for key, s in body.known.items() if s in live or s not in number}


def _overwritten(statements: Sequence[Statement]) -> Iterator[Statement]:
    """The stores to a variable that the next use of it replaces."""
    unread: dict[Statement, Statement] = {}
    for s in statements:
        if s.op in ACCESSES:
            earlier = unread.pop(s.args[0], None)
            if s.op == "store" and s.args[0].is_cell:
                unread[s.args[0]] = s
                yield from [earlier] if earlier else ()
        elif not s.is_pure:
            unread.clear()
