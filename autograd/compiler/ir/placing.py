"""From a graph of Values to statements.

Arithmetic is recorded as ordinary nodes, and becomes statements only when something needs it: a store, a condition or a
result. Each node then goes into the block that was open when it was made. In `k = exp(a); for x in xs: total += k * x`
the store of `total` calls for both nodes, and `k` goes before the loop.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from autograd.arrays import vectors
from autograd.arrays.vectors import Vector, operands_of
from autograd.compiler.ir.builder import ARITHMETIC, Builder
from autograd.compiler.ir.statements import Block, Operand, Statement
from autograd.core import ops
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.support.recording import trace_error
from autograd.weights import Weights


class Placed(Value):
    """A leaf that stands for a statement. Its number is not known until the program runs."""

    __slots__ = ("statement",)

    def __init__(self, statement: Statement) -> None:
        super().__init__(math.nan)
        self.statement = statement


def out_of_reach() -> Exception:
    return trace_error(
        "A value was used outside the loop or the branch that computed it",
        "Hand it on through a variable, a list or a return value.",
    )


def as_value(operand: Operand) -> Any:
    """An operand as something that the rules of the op table can run on."""
    return Placed(operand) if type(operand) is Statement else float(operand)


class Placer(Builder):
    """`source(node)` gives the buffer and the index that a node is loaded from, or None if it is to be computed."""

    def __init__(self, block: Block, source: Callable[[Node], tuple[Statement, int] | None]) -> None:
        super().__init__(block)
        self.source, self._is_sampling = source, False
        self.looks_back = False  # whether a value of a closed block may be named, as the reverse sweep does
        self._placed: dict[int, Operand] = {}  # by id, which is quicker to hash while recording
        self._nodes: list[Node] = []  # so that no id is used again

    def place(self, x: Any) -> Operand:
        """The operand for a number or a node. That of a vector is a buffer."""
        if not isinstance(x, Node):
            return x.item() if isinstance(x, np.generic) else x
        if type(x) is Value and id(x) not in self._placed:
            self.place_together([x])
        return self._place(x)

    def _place(self, x: Node) -> Operand:
        pending = [x]
        while pending:
            node = pending[-1]
            if self._find(node) is not None:
                pending.pop()
            elif self._is_sampling:
                return Statement("load", (), float, self.block)
            elif isinstance(node, Placed):
                raise out_of_reach()
            elif (home := self.source(node)) is not None:
                self._put(node, lambda: home[0] if type(node) is Weights else self.load(*home))  # noqa: B023
            elif missing := [x for x in node._operands() if type(x) is not float and self._find(x) is None]:
                pending += reversed(missing)
            else:
                self._put(node, lambda: self._compute(node))  # noqa: B023
        return self._find(x)

    def place_together(self, roots: Iterable[Any]) -> None:
        """Outside all loops and branches a graph may be long. Its nodes go in the order in which they were made, since
        one chain after another would leave the processor nothing to overlap.
        """
        placed, block = self._placed, self.block
        if block.parent is not None or self._is_sampling:
            return
        found = {id(x): x for x in roots if type(x) is Value and id(x) not in placed}
        nodes = list(found.values())
        placed.update(dict.fromkeys(found))  # None marks a node as seen
        for node in nodes:
            for x in (node._left, node._right) if type(node._left) is not tuple else node._left:
                if type(x) is Value and x._left is not None and (key := id(x)) not in placed:
                    placed[key] = None
                    nodes.append(x)
        nodes.sort(key=attrgetter("_order"))
        self._nodes += nodes
        for node in nodes:
            if (op := node._operation) in ARITHMETIC:
                a, b = node._left, node._right
                a = a if type(a) is float else placed.get(id(a))
                b = b if type(b) is float else placed.get(id(b))
                if (type(a) is float or (type(a) is Statement and a.block is block)) and (
                    type(b) is float or (type(b) is Statement and b.block is block)
                ):
                    placed[id(node)] = self.arithmetic(op, a, b) or self.apply(op, a, b)
                    continue
            self._place(node)

    @contextmanager
    def sampling(self) -> Iterator[None]:
        """Write statements that will never run, and may use any value."""
        was, self._is_sampling = self._is_sampling, True
        try:
            with self.inside(Block()):
                yield
        finally:
            self._is_sampling = was

    def _find(self, node: Node) -> Operand | None:
        if isinstance(node, Placed) and self.looks_back:
            return node.statement
        found = node.statement if isinstance(node, Placed) else self._placed.get(id(node))
        if type(found) is not Statement or found.block is self.block or self.block.is_within(found.block):
            return found
        is_earlier = self.looks_back and found.block not in self.opened  # as `not not x` is `x`, of the forward rounds
        return found if self._is_sampling or is_earlier else None

    def _put(self, node: Node, make: Callable[[], Operand]) -> None:
        current = home = self.block
        if home.parent is not None:
            found = [self._find(x) for x in node._operands() if type(x) is not float]
            deepest = max([x.block.depth for x in found if type(x) is Statement], default=0)
            while home.parent is not None and home.depth > deepest and self.opened.get(home, 0) > node._order:
                home = home.parent
        self.block = home
        try:
            self._placed[id(node)] = make()
            self._nodes.append(node)
        finally:
            self.block = current

    def _compute(self, node: Node) -> Operand:
        op = node._operation
        args: list[Any] = [self._find(x) if isinstance(x, Node) else x for x in operands_of(node)]
        if op is vectors.ELEMENT:
            return self.load(*args)
        if type(node) is not Vector:
            return self.apply(op, *args)
        out = self.alloc(len(node), zeroed=op in (vectors.DENSE, vectors.TRANSPOSED))
        if op is vectors.STACK:
            for i, x in enumerate(args):
                self.store(out, i, x)
            return out
        args = [self.alloc(x.size, constants=x.astype(float)) if isinstance(x, np.ndarray) else x for x in args]
        if op in (vectors.DENSE, vectors.TRANSPOSED):
            self._product(out, node._left[0], op is vectors.TRANSPOSED, *args)
        elif op is vectors.ANY:
            count = self.alloc(zeroed=True)
            for i in self.rounds(args[0].args[0]):
                self.add(count, 0, self.convert(self.load(args[0], i), bool))
            for i in self.rounds(len(node)):
                self.store(out, i, self.convert(self.load(count), bool))
        else:
            for i in self.rounds(len(node)):
                self.store(out, i, self.apply(op, *[self.load(x, i) if type(x) is Statement else x for x in args]))
        return out

    def _product(
        self,
        out: Statement,
        matrix: Weights,
        transposed: bool,
        weights: Statement,
        x: Statement,
        bias: float = 0.0,
    ) -> None:
        """A layer's weights times a vector."""
        rows, width = matrix.array.shape
        with self.loop(rows) as row:
            start, total = self.apply("*", row, width), self.alloc(zeroed=True)
            for column in self.rounds(matrix.nin):
                weight = self.load(weights, self.apply("+", start, column))
                term = self.apply(ops.MUL, weight, self.load(x, row if transposed else column))
                self.add(out if transposed else total, column if transposed else 0, term)
            if bias and matrix.biased:
                self.add(total, 0, self.load(weights, self.apply("+", start, width - 1)))
            if not transposed:
                self.store(out, row, self.load(total))
