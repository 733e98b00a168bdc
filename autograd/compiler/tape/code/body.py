"""The code for one tile of rows."""

from __future__ import annotations

from collections.abc import Sequence

from autograd.compiler.llvm.ir import Function, Index, Module
from autograd.compiler.llvm.target import Effort
from autograd.compiler.tape.code.products import Product, matrix_times_vector, multiply, write_product
from autograd.compiler.tape.code.schedule import ALONE, Copy, Schedule, Stage
from autograd.compiler.tape.code.speller import Speller
from autograd.compiler.tape.instructions import ELEMENTARY, Tape

_MOST_INLINED = 24  # elementary functions in a tape
# On longer scalar code LLVM's optimising back end takes three times as long, and gains a fifth at most.
_MOST_OPTIMISED = 5000
_MOST_WIDENED = 300


class Body:
    """Writes one function per stage, each of `%frame` and `%sources`, a table of the captured arrays.

    `tile` is 1 or a multiple of the lanes. With one row, the lanes of a vector op run along its units.
    """

    def __init__(self, module: Module, tape: Tape, tile: int, by_row: Sequence[bool] | None = None) -> None:
        self.module, self.tape, self.tile = module, tape, tile
        self.schedule = Schedule(tape, by_row, tile, module.lanes)
        self._inline = sum(instruction[0] in ELEMENTARY for instruction in tape.instructions) <= _MOST_INLINED
        self._widen = by_row is not None and len(tape.sources) == 1 and tile <= 4 * module.lanes  # a formula under map
        hurry = tile == 1 and len(tape.instructions) > _MOST_OPTIMISED
        for number, stage in enumerate(self.schedule.stages):
            effort = Effort.NONE if hurry and not stage.size else Effort.SOME
            with module.function(f"stage{number}", "ptr noalias %frame, ptr %sources", effort=effort) as f:
                first = stage.work[0]
                if isinstance(first, int) and tape.instructions[first][0] in ALONE:
                    self._write_alone(f, first, stage)
                else:
                    self._write_loop(f, stage)

    def run(self, f: Function, by_row: bool = True) -> None:
        """Call the stages that run for each tile, or those that run once."""
        for number, stage in enumerate(self.schedule.stages):
            if stage.by_row == by_row:
                f.do(f"call void @stage{number}(ptr %frame, ptr %sources)")

    def home(self, f: Function, position: int) -> str:
        """A pointer to a value in the frame."""
        return f.at("%frame", self.schedule.slots[position] * self.tile)

    def read(self, f: Function, position: int, rows: str, lanes: int) -> str:
        """A scalar for `lanes` rows. `rows` points to the first of them in the frame's first unit."""
        name, _, _, detail = self.tape.instructions[position]
        if name == "constant":
            return self.module.literal(detail, lanes)
        if name == "captured":
            return f.splat(f.load(f.entry("%sources", detail[0]), detail[1], 1), lanes)
        if self.tile == 1:
            return f.splat(f.load(rows, self.schedule.slots[position], 1), lanes)
        return f.load(rows, self.schedule.slots[position] * self.tile, lanes)

    def _write_loop(self, f: Function, stage: Stage) -> None:
        tile, instructions = self.tile, self.tape.instructions
        lanes = self.module.lanes if tile > 1 or stage.size else 1
        if stage.size and tile % (2 * lanes) == 0:
            lanes *= 2  # independent vectors hide the latency of a polynomial
        elif not stage.size and len(instructions) < _MOST_WIDENED and self._widen:
            lanes = tile  # and a short formula has room for more of them
        operands = (x for item in stage.work if isinstance(item, int) for x in instructions[item][2])
        if stage.size and tile > 1 and any(not instructions[x][1] and x in self.schedule.slots for x in operands):
            with f.loop(stage.size * tile, tile) as unit, f.loop(tile, lanes) as row:
                here, rows = f.at("%frame", f.index(unit.index, row.index)), f.at("%frame", row.index)
                self._write_work(f, stage.work, lanes, here, rows)
        else:
            with f.loop((stage.size or 1) * tile, lanes) as loop:
                here = f.at("%frame", loop.index)
                self._write_work(f, stage.work, lanes, here, "%frame" if stage.size else here)
        for item in stage.work:
            if isinstance(item, Copy) and item.units > 1:
                f.copy(self.home(f, item.source), f.at(self.home(f, item.stack), item.unit * tile), item.units * tile)

    def _write_work(
        self,
        f: Function,
        work: Sequence[int | Copy],
        lanes: int,
        here: str,
        rows: str,
        known: tuple[int, str] | None = None,
    ) -> None:
        """`here` and `rows` point into the frame's first unit. `known` is a position that is in a register already."""
        tile, slots, instructions = self.tile, self.schedule.slots, self.tape.instructions

        def fetch(position: int) -> str:
            if known and position == known[0]:
                return known[1]
            if instructions[position][1]:
                return f.load(here, slots[position] * tile, lanes)
            return self.read(f, position, rows, lanes)

        speller = Speller(f, self.tape, lanes, fetch, self._inline)
        for item in work:
            if isinstance(item, int):
                speller.compute(item)
                if item in slots:
                    f.store(speller.number(item), here, slots[item] * tile, lanes)
            elif item.units == 1:
                f.store(speller.number(item.source), here, (slots[item.stack] + item.unit) * tile, lanes)

    def _write_alone(self, f: Function, position: int, stage: Stage) -> None:
        name, size, (operand,), detail = self.tape.instructions[position]
        tile, depth, x = self.tile, self.tape.size(operand), self.home(f, operand)
        if name == "any":
            self._write_any(f, x, depth, self.home(f, position), size)
            return
        matrix, shape = f.entry("%sources", detail[0]), self.tape.sources[detail[0]]
        if tile == 1 and name == "dense":
            matrix_times_vector(f, matrix, shape, x, self.home(f, position), bias=detail[1])
            return
        if tile == 1:
            multiply(
                f, Product(1, size, depth, 0, 1, shape[1], 0, "zero", padded=False), x, matrix, self.home(f, position)
            )
            return
        a_row, a_depth = (shape[1], 1) if name == "dense" else (1, shape[1])
        start = "bias" if name == "dense" and detail[1] else "zero"
        product = Product(size, tile, depth, a_row, a_depth, tile, tile, start)

        def finish(total: str, corner: Index, offset: int, lanes: int) -> None:
            here = f.at(f.at("%frame", corner), offset)
            self._write_work(f, stage.work[1:], lanes, here, "%frame", (position, total))

        if len(stage.work) > 1:
            write_product(f, product, matrix, x, finish)
        else:
            multiply(f, product, matrix, x, self.home(f, position))

    def _write_any(self, f: Function, conditions: str, count: int, out: str, size: int) -> None:
        """A sum serves as `any`: the conditions are 0 or 1, and whatever is not 0 is true."""
        tile, lanes = self.tile, min(self.tile, self.module.lanes)
        kind = self.module.type(lanes)
        with f.loop(tile, lanes) as row:
            with f.loop(count * tile, tile, carry=[(kind, "zeroinitializer")]) as unit:
                condition = f.intrinsic("fabs", lanes, f.load(conditions, f.index(unit.index, row.index), lanes))
                unit.values[0] = f.value(f"fadd {kind} {unit.values[0]}, {condition}")
            with f.loop(size * tile, tile) as copy:
                f.store(unit.values[0], out, f.index(copy.index, row.index), lanes)
