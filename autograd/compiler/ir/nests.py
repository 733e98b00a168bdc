"""The loops around a statement, and which entries of a buffer it visits in them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Block, Operand, Statement, bounds, operands, walk
from autograd.compiler.ir.wholes import Affine, affine


class Survey:
    """Who uses each buffer, in the order of the text, and which loop or branch each block is the body of."""

    def __init__(self, program: Sequence[Statement]) -> None:
        self.uses: dict[Statement, list[Statement]] = defaultdict(list)
        self.owners: dict[Block, Statement] = {}
        self.numbers: dict[Statement, int] = {}
        for s in walk(program):
            self.numbers[s] = len(self.numbers)
            if type(s.op) is str:
                self.owners.update(dict.fromkeys(s.bodies, s))
                for x in operands(s):
                    if x.op == "alloc":
                        self.uses[x].append(s)

    def around(self, s: Statement, block: Block) -> list[Statement]:
        """The loops and branches from `block` down to the statement."""
        found = []
        while s.block is not block:
            found.append(s := self.owners[s.block])
        return found[::-1]

    def writes_once(self, write: Statement) -> bool:
        """Whether no two runs of a store or an add meet at one entry, while its buffer lives."""
        buffer, terms = write.args[0], affine(write.args[1])[0]
        counters = [s.bodies[0].counter for s in self.around(write, buffer.block) if s.op != "if"]
        steps = sorted((abs(terms.pop(x, 0)), x.high) for x in counters if x.high)
        reach = 0
        for step, last in steps:
            if step <= reach:
                return False
            reach += step * last
        return all(buffer.block.is_within(x.block) for x in terms)

    def stretch(self, write: Statement, loops: Sequence[Statement]) -> range | None:
        """The entries that a store or an add visits in these of the loops around it, if it skips and repeats none."""
        terms, first = affine(write.args[1])
        if not all(map(is_counted, loops)) or terms.keys() != {s.bodies[0].counter for s in loops}:
            return None
        steps = sorted((terms[s.bodies[0].counter], s.args[0]) for s in loops)
        *expected, size = (math.prod(count for _, count in steps[:k]) for k in range(len(steps) + 1))
        is_inside = 0 <= first <= bounds(write.args[0].args[0])[0] - size
        return range(first, first + size) if [step for step, _ in steps] == expected and is_inside else None


def is_counted(s: Statement) -> bool:
    return bool(s.op == "for" and type(s.args[0]) is int and not s.detail.spread and not s.detail.lanes)


def copy_in(loop: Statement) -> tuple[Statement, Statement] | None:
    """The load and the store or add of a loop that does nothing else but move floats, each one to the next entry."""
    rest = [s for s in loop.bodies[0] if s.kind is not int or not s.is_pure] if is_counted(loop) else []
    if len(rest) != 2 or rest[0].op != "load" or rest[0].kind is not float or rest[1].args[2:] != (rest[0],):
        return None
    body, indices = loop.bodies[0], [affine(s.args[1])[0] for s in rest]
    walks = all(terms.pop(body.counter, 0) == 1 and all(x.block is not body for x in terms) for terms in indices)
    return (rest[0], rest[1]) if walks else None


def reach_of(index: Operand) -> tuple[int, int]:
    """The least and the greatest that an index can be."""
    terms, constant = affine(index)
    ends = [sorted(factor * end for end in bounds(x)) for x, factor in terms.items()]
    return constant + sum(low for low, _ in ends), constant + sum(high for _, high in ends)


def written_out(builder: Builder, index: Affine, *more: tuple[Operand, int]) -> Operand:
    """The statements for a sum of multiples."""
    total: Operand = 0
    for x, factor in (*index[0].items(), *more):
        total = builder.apply("+", total, builder.apply("*", x, factor))
    return builder.apply("+", total, index[1])
