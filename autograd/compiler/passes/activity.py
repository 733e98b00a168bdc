"""Which statements a derivative involves: the floats that depend on a source, and what holds or moves them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from autograd.compiler.ir.statements import Statement, operands, walk
from autograd.core.ops import flat


def depending_on(
    sources: Iterable[Statement], statements: Iterable[Statement], smoothly: bool = True
) -> set[Statement]:
    """The sources and all that they reach. Unless it is to be `smoothly`, that includes indices and conditions."""
    users: dict[Statement, list[Statement]] = defaultdict(list)
    for s in walk(statements):
        for x in operands(s):
            users[x].append(s)
        for body in s.bodies:
            for inner in body:
                users[inner if smoothly else s].append(s if smoothly else inner)
    found = set(sources)
    pending = list(found)
    while pending:
        x = pending.pop()
        reached = users[x] + ([x.args[0]] if x.op in ("store", "add") else list(x.args[2:]) if x.op == "derive" else [])
        for s in reached:
            if s not in found and not (smoothly and _is_flat(s)):
                found.add(s)
                pending.append(s)
    return found


def _is_flat(s: Statement) -> bool:
    return s.kind in (int, bool) or s.op == "check" or getattr(s.op, "rule", None) is flat
