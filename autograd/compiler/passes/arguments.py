"""Fitting a program to the way that it is called: on many rows, and with indices that arrive as whole numbers.

y = load(x, 2)      ->      for row in range(rows):
                                y = load(x, 3 * row + 2)
"""

from __future__ import annotations

from collections.abc import Collection

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.draws import DRAWS, USED, row_key
from autograd.compiler.ir.statements import ACCESSES, Block, Loop, Operand, Statement, walk
from autograd.compiler.passes.copying import Copier

ROWS = "rows", 0  # the given array that holds the number of rows


def used_as_indices(program: Block) -> frozenset[object]:
    """The given arrays whose numbers the program turns into whole ones."""
    loads = (s.args[0] for s in walk(program) if s.op == "int")
    return frozenset(
        s.args[0].detail.given for s in loads if s.op == "load" and (s.args[0].detail.given or "x")[0] == "argument"
    )


class _Fitter(Copier):
    row: Statement

    def __init__(self, whole: Collection[object], mapped: Collection[object]) -> None:
        super().__init__(Builder())
        self.root, self.whole, self.mapped = self.builder.block, whole, mapped

    def copy(self, s: Statement, *args: Operand) -> Operand:
        builder = self.builder
        if s.op == "alloc" and (s.detail.given is not None or s.detail.constants is not None):
            with builder.inside(self.root):
                return builder.alloc_like(s, args[0], holds=int if s.detail.given in self.whole else s.detail.holds)
        if (
            s.op in ("int", "is whole")
            and type(args[0]) is Statement
            and args[0].op == "float"
            and s.args[0].op == "load"
        ):
            return args[0].args[0] if s.op == "int" else True
        if s.op in ACCESSES and args[0].detail.given in (DRAWS, USED):
            return self._in_a_row(s, *args) if self.mapped else super().copy(s, *args)
        if s.op in ACCESSES and (buffer := args[0]).detail.given is not None:
            index = args[1]
            if buffer.detail.given in self.mapped or (self.mapped and buffer.detail.is_output):
                index = builder.apply("+", builder.apply("*", self.row, buffer.args[0]), index)
            if s.op == "load":
                return builder.convert(builder.load(buffer, index), float)
            args = (buffer, index, args[2])
        return super().copy(s, *args)

    def _in_a_row(self, s: Statement, buffer: Statement, index: Operand, *_: Operand) -> Operand:
        """Here `DRAWS` holds the key of the whole `map`, and the number of the first row that this run takes."""
        if s.op != "load" or index == 1:
            return 0
        builder = self.builder
        return row_key(builder, builder.load(buffer, 0), builder.apply("+", builder.load(buffer, 1), self.row))


def fitted(program: Block, whole: Collection[object], mapped: Collection[object]) -> Block:
    """Some of the given arrays hold `whole` numbers, and some are `mapped`: they have one row per result."""
    fitter = _Fitter(whole, mapped)
    builder = fitter.builder
    if mapped:
        rows = builder.apply("&", builder.load(builder.alloc(1, int, given=ROWS)), 2**32 - 1)
        with builder.loop(rows, Loop()) as fitter.row:
            fitter.copy_all(program)
    else:
        fitter.copy_all(program)
    return fitter.root
