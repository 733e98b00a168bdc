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

    def fills(self, write: Statement, loops: Sequence[Statement]) -> bool:
        """Whether a store or an add visits each entry of its buffer, in these of the loops around it."""
        (terms, constant), size = affine(write.args[1]), write.args[0].args[0]
        if constant or not all(map(is_counted, loops)) or terms.keys() != {s.bodies[0].counter for s in loops}:
            return False
        steps = sorted((terms[s.bodies[0].counter], s.args[0]) for s in loops)
        expected = [math.prod(count for _, count in steps[:k]) for k in range(len(steps) + 1)]
        return [*(step for step, _ in steps), size] == expected


def is_counted(s: Statement) -> bool:
    return bool(s.op == "for" and type(s.args[0]) is int and not s.detail.spread and not s.detail.lanes)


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
