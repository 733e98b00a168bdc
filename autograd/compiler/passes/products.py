"""Finding sums of products, and giving each a nest of loops to itself, for which the machine has a tiled kernel.

    for i in range(n):                          for i in range(n):
        total = 0                                   for j in range(m):
        for j in range(m):                ->            t[i] += w[m * i + j] * x[j]
            total += w[m * i + j] * x[j]        for i in range(n):
        out[i] = relu(total)                        out[i] = relu(t[i])

A convolution is such a nest too. A product stays ordinary loops, so the other passes need to know nothing about it, and
its derivative is a nest with two more, which this pass parts in turn.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import Survey, is_counted, reach_of, written_out
from autograd.compiler.ir.statements import ACCESSES, Block, Statement, effects, operands, walk
from autograd.compiler.ir.wholes import Affine, affine
from autograd.core import ops

_MOST_AHEAD, _MOST_KEPT = 2**16, 2**17  # numbers that are computed before the loop that uses them; kept until after


class Axis(NamedTuple):
    """One loop, and how far each of its rounds moves in the three buffers."""

    length: int
    a: int
    b: int
    c: int


@dataclass
class Product:
    """`c[...] += a[...] * b[...]` at each point of the axes. The three indices begin at `starts`."""

    axes: list[Axis]
    buffers: list[Statement]  # a, b and c
    starts: list[Affine]
    add: Any = None  # the statement that it was found by

    def write(self, builder: Builder) -> None:
        with nest(builder, [axis.length for axis in self.axes]) as counters:
            a, b, c = (
                written_out(builder, start, *((i, axis[k]) for i, axis in zip(counters, self.axes, strict=True)))
                for k, start in enumerate(self.starts, start=1)
            )
            term = builder.apply(ops.MUL, builder.load(self.buffers[0], a), builder.load(self.buffers[1], b))
            builder.add(self.buffers[2], c, term)

    @property
    def reuses(self) -> bool:
        """Whether a tile would use each number several times. A lone dot product does not."""
        return len({k for axis in self.axes for k in (1, 2, 3) if not axis[k]}) >= 2 and len(self.axes) >= 2


@contextmanager
def nest(builder: Builder, counts: Sequence[int]) -> Iterator[list[Statement]]:
    with ExitStack() as stack:
        yield [stack.enter_context(builder.loop(count)) for count in counts]


def product_in(loop: Statement) -> Product | None:
    """The product that a loop computes, if it does nothing else."""
    loops, s = [], loop
    while is_counted(s):
        rest = [t for t in s.bodies[0] if t.kind is None]
        if len(rest) != 1:
            return None
        loops.append(s)
        s = rest[0]
    found = _as_product(s, loops) if len(loops) > 1 and _is_term(s) else None
    if found is None or found.buffers[2] in found.buffers[:2] or _varies(found.starts, loop):
        return None
    if not all(x.block.is_within(loop.bodies[0]) for x in s.args[2].args):  # its buffer may have changed since
        return None
    return found if found.reuses and not any(x.is_cell for x in found.buffers) else None  # a cell has no address


def _is_term(s: Statement) -> bool:
    value = s.args[2] if s.op == "add" else None
    return (
        type(value) is Statement
        and value.op is ops.MUL
        and all(type(x) is Statement and x.op == "load" for x in value.args)
    )


def _as_product(add: Statement, loops: Sequence[Statement]) -> Product:
    accesses = [*add.args[2].args, add]
    starts = [affine(s.args[1]) for s in accesses]
    axes = [Axis(s.args[0], *(terms.pop(s.bodies[0].counter, 0) for terms, _ in starts)) for s in loops]
    return Product(axes, [s.args[0] for s in accesses], starts, add)


def _varies(starts: Sequence[Affine], loop: Statement) -> bool:
    return any(x.block.is_within(loop.bodies[0]) for terms, _ in starts for x in terms)


def join_totals(survey: Survey) -> bool:
    """Where a sum of products is only added to an outer total, add its terms to that. Return whether there was any."""
    found, users = False, Counter(x for s in survey.numbers for x in operands(s) if x.op == "load")
    for cell, uses in reversed(survey.uses.items()):
        if not cell.is_cell or len(uses) < 3 or [s.op for s in (uses[0], uses[-1])] != ["store", "load"]:
            continue
        first, *terms, load = uses
        block = load.block
        is_plain_sum = first.block is block and type(first.args[2]) is float and not first.args[2] and users[load] == 1
        add = next((s for s in block if s.op == "add" and s.args[2] is load), None) if is_plain_sum else None
        if add is None or not (outer := add.args[0]).is_cell or outer.block is block or not all(map(_is_term, terms)):
            continue
        between = walk(block[block.index(first) : block.index(add)])
        if all(s.op == "add" for s in between if outer in operands(s)):
            for s in terms:
                s.args = (outer, *s.args[1:])
            others = [s for s in survey.uses[outer] if s is not add]
            survey.uses[outer][:] = sorted([*others, *terms], key=survey.numbers.__getitem__)
            block.remove(add)
            found = True
    return found


def separate(block: Block) -> bool:
    """Return whether anything changed. What is left behind needs pruning."""
    changed = False
    for loop in list(block):
        if is_counted(loop) and product_in(loop) is None:
            for add, loops in list(_terms([loop])):
                changed |= _take_out(add, loops)
        if loop.bodies and product_in(loop) is None:
            changed |= any([separate(body) for body in loop.bodies])  # noqa: C419  # each must run
    return changed


def _terms(loops: list[Statement]) -> Iterator[tuple[Statement, list[Statement]]]:
    for s in loops[-1].bodies[0]:
        if is_counted(s):
            yield from _terms([*loops, s])
        elif len(loops) > 1 and _is_term(s):
            yield s, loops


def _take_out(add: Statement, loops: list[Statement]) -> bool:
    """Compute a product before the outermost of its loops."""
    outer, product = loops[0], _as_product(add, loops)
    factors, target = add.args[2].args, add.args[0]
    if _varies(product.starts[:2], outer) or not all(x.block.is_within(outer.bodies[0]) for x in factors):
        return False
    if not effects([outer])[1].isdisjoint(product.buffers[:2]):
        return False
    if any(s.op == "check" for s in walk([outer])) and not all(map(_is_in_range, [*factors, add])):
        return False
    # The loops in which the target is not just added to, at places that are known beforehand, each get their own sums.
    depth = next((k for k, s in enumerate(loops) if _only_adds(s, target, product.starts[2])), len(loops))
    inner = [axis for axis in product.axes[depth:] if axis.c]
    if depth:
        kept = [k < depth or bool(axis.c) for k, axis in enumerate(product.axes)]
        lengths = [axis.length if is_kept else 1 for axis, is_kept in zip(product.axes, kept, strict=True)]
        product.axes = [axis._replace(c=math.prod(lengths[k + 1 :]) * kept[k]) for k, axis in enumerate(product.axes)]
    if (
        not product.reuses
        or all(product.axes[0])
        or (depth and (depth == len(loops) or math.prod(lengths) > _MOST_AHEAD))
    ):
        return False

    builder, original = Builder(), _as_product(add, loops[depth:]).starts[2]
    with builder.at(outer.block, outer.block.index(outer)):
        if depth:
            product.buffers[2], product.starts[2] = builder.alloc(math.prod(lengths), zeroed=True), ({}, 0)
        product.write(builder)
    add.block.remove(add)
    if depth:
        known = {s.bodies[0].counter: axis.c for s, axis in zip(loops[:depth], product.axes, strict=False)}
        steps = [axis.c for axis in product.axes[depth:] if axis.c]
        block, is_first = loops[depth].block, _starts_at_zero(target, loops[depth])
        with builder.at(block, block.index(loops[depth])), nest(builder, [axis.length for axis in inner]) as counters:
            total = builder.load(
                product.buffers[2], written_out(builder, (known, 0), *zip(counters, steps, strict=True))
            )
            place = written_out(builder, original, *((i, axis.c) for i, axis in zip(counters, inner, strict=True)))
            (builder.store if is_first else builder.add)(target, place, total)
    return True


def gather_gradients(block: Block) -> bool:
    """Sum a gradient of weights over all rounds at once, after their loop. Return whether there was any.

    Round by round, each outer product would load and store every entry of the gradient to add very little to it.
    """
    changed = False
    for loop in list(block):
        if loop.bodies and not product_in(loop):
            changed |= any([gather_gradients(body) for body in loop.bodies])  # noqa: C419  # each must run
            for s in list(loop.bodies[0]) if is_counted(loop) else ():
                changed |= bool(s.bodies and (product := product_in(s)) and _put_after(loop, s, product))
    return changed


def _put_after(loop: Statement, inner: Statement, product: Product) -> bool:
    body, count, builder = loop.bodies[0], loop.args[0], Builder()
    if not product.buffers[2].detail.is_output or not _only_adds(loop, product.buffers[2], product.starts[2]):
        return False
    own = [x for x in dict.fromkeys(product.buffers[:2]) if x.block is body]
    steps = [terms.pop(body.counter, 0) for terms, _ in product.starts[:2]]
    later, changed = effects(body[body.index(inner) :])[1], effects(body)[1]
    if _varies(product.starts, loop) or any(x in (later if x in own else changed) for x in product.buffers[:2]):
        return False
    if not all(x.detail.is_plain and type(x.args[0]) is int and x.args[0] * count <= _MOST_KEPT for x in own):
        return False
    if all(not step and x not in own for step, x in zip(steps, product.buffers, strict=False)):
        return False
    body.remove(inner)
    for buffer in own:  # each round gets its own stretch of it
        size = buffer.args[0]
        steps = [step + size * (x is buffer) for step, x in zip(steps, product.buffers, strict=False)]
        for s in [s for s in walk(body) if s.op in ACCESSES and s.args[0] is buffer]:
            with builder.at(s.block, s.block.index(s)):
                s.args = buffer, written_out(builder, ({body.counter: size}, 0), (s.args[1], 1)), *s.args[2:]
        if buffer.detail.zeroed:  # which is better done just before it is used
            with builder.at(body, body.index(buffer)), builder.loop(size) as i:
                builder.store(buffer, written_out(builder, ({body.counter: size, i: 1}, 0)), 0.0)
        body.remove(buffer)
        buffer.args, buffer.block, buffer.detail = (size * count,), loop.block, replace(buffer.detail, zeroed=False)
        loop.block.insert(loop.block.index(loop), buffer)
    product.axes.insert(0, Axis(count, steps[0], steps[1], 0))
    with builder.at(loop.block, loop.block.index(loop) + 1):
        product.write(builder)
    return True


def _starts_at_zero(cell: Statement, loop: Statement) -> bool:
    """As the total of a `sum` does."""
    before = (s for s in reversed(loop.block[: loop.block.index(loop)]) if cell in effects([s])[1])
    last = next(before, loop)
    return cell.is_cell and last.op == "store" and type(last.args[2]) is float and not last.args[2]


def _only_adds(loop: Statement, target: Statement, start: Affine) -> bool:
    uses = (s for s in walk([loop]) if s is target or target in operands(s))
    return all(s.op == "add" for s in uses) and not _varies([start], loop)


def _is_in_range(access: Statement) -> bool:
    (low, high), size = reach_of(access.args[1]), access.args[0].args[0]
    return low >= 0 and type(size) is int and high < size
