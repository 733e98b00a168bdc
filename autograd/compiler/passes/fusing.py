"""Joining loops of one length, so that a chain of array operations is one pass and needs no array in between.

    for i in range(n):
        store(t, i, exp(load(x, i)))            for i in range(n):
    for i in range(n):                    ->        add(total, 0, exp(load(x, i)))
        add(total, 0, load(t, i))

First the loops are joined. Then `t`, of which each round needs only its own entry, becomes a buffer inside the loop.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Block, Doubt, Loop, Statement, effects, operands, substitute, walk
from autograd.compiler.ir.wholes import affine
from autograd.compiler.passes.products import product_in
from autograd.compiler.passes.sharing import accesses, joined, sharing, window

_FARTHEST, _LONGEST = 400, 1500  # statements: between two loops, and in the joined one


def fuse(block: Block) -> bool:
    """Fuse the loops in a block and in all inside it. Return whether anything changed."""
    done: list[Statement] = []
    free: list[Statement] = []  # the loops so far whose rounds may run in any order
    changed = False
    products = {s for s in block if s.bodies and product_in(s)}
    for s in block:
        if s.op in ("mark", "derive"):
            free = []
        elif s not in products and (found := sharing(s)) and found.in_any_order:
            s.detail = Loop()
            if any(_join(done, earlier, s) for earlier in reversed(free[-8:])):
                changed = True
                continue
            free.append(s)
        done.append(s)
    block[:] = done
    changed = _contract(block) or changed
    return any([fuse(body) for s in block if s not in products for body in s.bodies]) or changed  # noqa: C419  # each must run


def following(first: Statement, later: Sequence[Statement]) -> list[Statement]:
    """Those of the `later` statements that must stay after `first`.

    A check may be all that keeps a `while` from running for ever. And no check may see a gradient that is in doubt.
    """
    (read, changed), found, raised = effects([first]), {first: None}, _errors(first)
    for s in later:
        reads, changes = effects([s])
        uses = (x for t in walk([s]) for x in operands(t))
        is_guarded = raised and (any(t.op == "while" for t in walk([s])) or (Doubt in raised and _errors(s) - {Doubt}))
        if is_guarded or reads & changed or changes & changed or changes & read or any(x in found for x in uses):
            found[s] = None
            read |= reads
            changed |= changes
            raised |= _errors(s)
    return list(found)[1:]


def _errors(statement: Statement) -> set[type[BaseException]]:
    return {s.detail.error for s in walk([statement]) if s.op == "check"}


def _join(done: list[Statement], first: Statement, second: Statement) -> bool:
    if first.args != second.args or first not in done[-_FARTHEST:]:
        return False
    (one,), (two,) = first.bodies, second.bodies
    ones, twos, changed = accesses(one), accesses(two), effects([first, second])[1]
    common = ones.keys() & twos.keys()
    if not common or sum(1 for _ in walk([first, second])) > _LONGEST:
        return False
    for buffer in common & changed:
        windows = [window(s, one) for s in ones[buffer]] + [window(s, two) for s in twos[buffer]]
        if not joined(windows) and any(s.op != "add" for s in ones[buffer] + twos[buffer]):
            return False
    start = done.index(first)
    between = done[start + 1 :]
    after = following(first, between)
    if any(following(s, [second]) for s in after):
        return False
    done[start:] = [*(s for s in between if s not in after), first, *after]
    substitute(two, {two.counter: one.counter})
    for s in two:
        s.block = one
        for body in s.bodies:
            body.parent = one
    one += two
    return True


def _contract(block: Block) -> bool:
    """Move a buffer into the only loop that uses it, if each round keeps to its own window."""
    users: dict[Statement, list[Statement]] = defaultdict(list)
    if any(s.op == "for" for s in block):
        for s in block:
            for buffer in {x for t in walk([s]) for x in operands(t) if x.op == "alloc" and x.block is block}:
                users[buffer].append(s)
    moved = set()
    for buffer, (loop, *others) in users.items():
        if others or loop.op != "for" or not buffer.detail.is_plain or any(s.op == "derive" for s in walk([loop])):
            continue
        body, builder = loop.bodies[0], Builder()
        uses = accesses(body)[buffer]
        own = joined([window(s, body) for s in uses])
        if own is None:
            continue
        for s in uses:
            terms, constant = affine(s.args[1])
            with builder.at(s.block, s.block.index(s)):
                index = constant - own.low
                for x, factor in terms.items():
                    if x is not body.counter and x not in own.start:
                        index = builder.apply("+", index, builder.apply("*", x, factor))
            s.args = (buffer, index, *s.args[2:])
        buffer.args, buffer.block = (own.high - own.low + 1,), body
        body.insert(0, buffer)
        moved.add(buffer)
    block[:] = [s for s in block if s not in moved]
    return bool(moved)
