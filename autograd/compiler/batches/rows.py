"""Putting the program of one row into a loop over a tile of rows, which run side by side in vector lanes.

    y = load(x, 2)      ->      for lane in range(16):
                                    y = load(x, 3 * (first + lane) + 2)

A tile is always full, if need be of rows that are repeated. So no load or store needs a mask.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.draws import DRAWS
from autograd.compiler.ir.nests import Survey, copy_in
from autograd.compiler.ir.statements import ACCESSES, MOST, Operand, Statement
from autograd.compiler.passes.copying import Copier
from autograd.support.conditions import LESS
from autograd.support.selected import WHERE

Home = tuple[Statement, Operand]  # a buffer, and where something starts in it
SETTINGS = "settings", 0  # whole numbers that differ from run to run
_MOST_IN_LANES = 2**28  # bytes of a tile's own buffers
_INTERPRETED = 512  # rows in a tile, where there is no machine code


def tile_width(program: RowProgram, rows: int, register: int, is_shared: bool, choices: Sequence[int]) -> int:
    """`register` is how many floats fill one, or 0. A tile has one of the `choices` of them.

    If threads share the tiles, an even number is best.
    """
    if not register:
        return max(min(rows, _INTERPRETED, _MOST_IN_LANES // (program.row_bytes + 1)), 1)
    if rows == 1 or 4 * rows <= register or program.row_bytes * register > _MOST_IN_LANES:
        return 1

    def time(vectors: int) -> float:
        count = -(-rows // (vectors * register))
        return (count + count % 2 * is_shared) * (vectors + 0.3)

    is_long = len(Survey(program.statements).numbers) > 600  # LLVM takes its time for each vector
    fitting = (n for n in choices if n <= 4 - 2 * is_long and program.row_bytes * register * n <= _MOST_IN_LANES)
    return register * min(fitting, key=time)


class RowWriter(Copier):
    """Writes a whole program, of which the rows are a part."""

    def __init__(self, program: RowProgram, width: int) -> None:
        super().__init__(Builder())
        self.program, self.width, self.root = program, width, self.builder.block
        self._homes: dict[Statement, Home] = {}
        self._values: Mapping[Any, Operand] = {}
        self._given: dict[Any, Statement] = {}

    def given(self, key: Any, holds: type = float, is_output: bool = False) -> Statement:
        if key not in self._given:
            with self.builder.inside(self.root):
                self._given[key] = self.builder.alloc(MOST, holds, given=key, is_output=is_output)
        return self._given[key]

    def settings(self, count: int) -> list[Operand]:
        return [self.builder.load(self.given(SETTINGS, int), i) for i in range(count)]

    def sum(self, first: Operand, *terms: tuple[Operand, Operand]) -> Operand:
        for x, factor in terms:
            first = self.builder.apply("+", first, self.builder.apply("*", x, factor))
        return first

    def least(self, a: Operand, b: Operand) -> Operand:
        return self.builder.apply(WHERE, self.builder.apply(LESS, a, b), a, b)

    def over(self, count: Operand, size: int) -> Operand:
        """The quotient, rounded up."""
        return self.builder.apply("//", self.builder.apply("+", count, size - 1), size)

    def write_row(
        self, row: Operand, result: Operand, homes: Mapping[Any, Home], values: Mapping[Any, Operand]
    ) -> None:
        """The row's result goes to the place `result`. Other given arrays have `homes`, or are single `values`."""
        builder, survey, staged = self.builder, Survey(self.program.statements), []
        self._values = values
        for s in self.program.statements:
            if s.op != "alloc" or s.detail.given is None or s.detail.given in values:
                continue
            kind, size = s.detail.given[0], s.args[0]
            if kind not in ("argument", "output") or s.detail.given in homes:
                self._homes[s] = homes.get(s.detail.given) or (self.given(s.detail.given), 0)
                continue
            start = self.sum(0, (result if kind == "output" else row, size))
            self._homes[s] = home = self.given(s.detail.given, is_output=kind == "output"), start
            are_copies = all(x.block.parent is not None and copy_in(survey.owners[x.block]) for x in survey.uses[s])
            if self.width > 1 and size >= 4 and not are_copies:  # a copy can move whole vectors
                self._homes[s] = own = builder.alloc(size), 0
                staged.append((own, home, size)) if kind == "output" else self.move(home, own, size)
        self.copy_all(self.program.statements)
        for own, home, size in staged:
            self.move(own, home, size)

    def move(self, source: Home, target: Home, count: int, steps: tuple[int, int] = (1, 1)) -> None:
        with self.builder.loop(count) as i:
            value = self.builder.load(source[0], self.sum(source[1], (i, steps[0])))
            self.builder.store(target[0], self.sum(target[1], (i, steps[1])), value)

    def home(self, buffer: Statement, index: Operand) -> Home:
        """Of an entry that the row's program names. The index is one of ours already."""
        found, start = self._homes.get(buffer) or (self.operand(buffer), 0)
        return found, self.builder.apply("+", start, index)

    def copy(self, s: Statement, *args: Operand) -> Operand:
        if s.op == "alloc" and s.detail.given is not None:
            return None
        if s.op == "alloc" and s.detail.constants is not None:
            with self.builder.inside(self.root):
                return super().copy(s, *args)
        if s.op in ACCESSES and (key := s.args[0].detail.given) in self._values:
            return 0 if key == DRAWS and args[1] == 1 else self._values[key]
        if s.op in ACCESSES:
            args = (*self.home(s.args[0], args[1]), *args[2:])
        return super().copy(s, *args)
