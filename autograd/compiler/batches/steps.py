"""The program for steps of gradient descent. `plans` says how it is cut up.

for step in range(first, stop):
    for group in range(groups):  # spread, if there is a leading layer
        its units, for all rows
    for part in range(parts):  # spread
        for tile in ...:
            for lane in range(width):
                the row's loss and gradient
    for strip in range(strips):  # spread
        for weight in ...:
            its update
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from autograd.compiler.batches.leads import Lead
from autograd.compiler.batches.plans import Deferred, Plan
from autograd.compiler.batches.recording import SHARE, RowProgram
from autograd.compiler.batches.rows import RowWriter
from autograd.compiler.batches.rules import Rule
from autograd.compiler.ir.draws import DRAWS, row_key
from autograd.compiler.ir.nests import written_out
from autograd.compiler.ir.statements import Block, Loop, Operand, Statement, effects
from autograd.compiler.passes.products import Axis, Product, product_in
from autograd.compiler.passes.pruning import prune
from autograd.core import ops
from autograd.support.conditions import AND, GREATER, GREATER_EQUAL, LESS
from autograd.support.selected import WHERE

WEIGHTS, GRADIENT, FIRST_EXTRA = range(3)  # the rows of the memory. Each has an entry for every captured number
ORDER, SHARES, COEFFICIENTS, TAKEN = (("descent", i) for i in range(4))
MOST_GROUPS = 8  # of a leading layer's strips
_DEEPEST = 1700  # bytes of a row that a leading layer sums at a time, so that a tile stays in the nearest cache
Total = Callable[[Operand], Operand]  # from a place in a strip to the gradient there


@dataclass(frozen=True)
class Update:
    """What is done with a batch's gradient. With no `move`, it is left in the memory.

    `adjust` takes the weight, its gradient and its extras, and gives the gradient to go by. `move` takes the same and a
    step's coefficients, and gives the weight and its first extras. If it `clips`, the last coefficient is the bound.
    """

    extras: int = 0
    adjust: Rule | None = None
    move: Rule | None = None
    clips: bool = False


class StepWriter(RowWriter):
    def __init__(self, program: RowProgram, plan: Plan, update: Update, is_weighted: bool) -> None:
        super().__init__(program, plan.width)
        self.plan, self.update, builder = plan, update, self.builder
        self.memory = [self.given(("memory", k), is_output=True) for k in range(FIRST_EXTRA + update.extras)]
        self.sums = builder.alloc(plan.parts * plan.strip * plan.strips)
        # The factors of a deferred product: one unit by unit, and the other row by row, as its lanes will run.
        self.line = _apart(plan.tiles * plan.width, plan.width)
        self.factors = {
            loop: (
                builder.alloc(each.strips * each.height * self.line, zeroed=True),
                builder.alloc(self._stash(each) * (MOST_GROUPS if each.lead else 1)),
            )
            for each in plan.deferred
            for loop in each.loops
        }
        first, count, rows, batch, key, before, self.groups = self.settings(7)
        self.leading = next((each for each in plan.deferred if each.lead), None)
        with builder.loop(count, Loop(lanes=1)) as i:
            step = builder.apply("+", first, i)
            start = self.sum(0, (step, batch))
            size = self.least(batch, builder.apply("-", rows, start))
            if self.leading and self.leading.lead:
                self._lead(self.leading, self.leading.lead, start, size)
            self._rows(start, size, row_key(builder, key, builder.apply("+", before, step)), is_weighted)
            self._weights(step)
            builder.store(self.given(TAKEN, int, is_output=True), 0, builder.apply("+", step, 1))
        prune(self.root, read_later=[self.row])

    def _loop(self, count: int, whole: bool = False) -> Loop:
        return Loop(spread=self.plan.is_shared and count > 1, whole=whole, lanes=1)

    def _stash(self, each: Deferred) -> int:
        return self.plan.tiles * self.plan.width * _apart(each.columns, 16)

    # The first phase

    def _row_at(self, place: Operand, start: Operand, size: Operand) -> Operand:
        """Spare places repeat the batch's last row."""
        builder, order = self.builder, self.given(ORDER, int)
        own, last = (builder.load(order, self.sum(start, (i, 1))) for i in (place, builder.apply("-", size, 1)))
        return builder.apply(WHERE, builder.apply(LESS, place, size), own, last)

    def _lead(self, each: Deferred, lead: Lead, start: Operand, size: Operand) -> None:
        """Each group of strips makes its own copy of the inputs, which is quicker than to get it from another core."""
        builder, rows, apart = self.builder, self.plan.tiles * self.plan.width, _apart(each.columns, 16)
        stash, length = self.factors[each.loops[0]][1], each.height * rows
        count = -(-each.columns * self.program.dtype.itemsize // _DEEPEST)
        with builder.inside(self.root):
            self.led = builder.alloc(each.strips * length)
        with builder.loop(self.groups, Loop(spread=True, lanes=1)) as group:
            with builder.loop(rows, Loop(lanes=1)) as place:
                row = self._row_at(place, start, size)
                for x in effects(lead.fills)[0]:
                    self._homes[x] = self.given(x.detail.given), self.sum(0, (row, x.args[0]))
                self._homes[lead.inputs] = stash, self.sum(0, (group, self._stash(each)), (place, apart))
                self.copy_all(lead.fills)
                del self._homes[lead.inputs]
            with builder.loop(each.strips, Loop(lanes=1)) as strip, self._among(self._group_of(strip), group, 1):
                total, offset = builder.alloc(length, zeroed=True), self.plan.offsets[each.source]
                for first in range(0, each.columns, depth := 16 * -(-each.columns // (16 * count))):
                    along = Axis(min(depth, each.columns - first), 1, 1, 0)
                    axes = [Axis(each.height, each.columns, 0, rows), Axis(rows, 0, apart, 1), along]
                    weights = {strip: each.height * each.columns}, offset + first
                    starts = [weights, ({group: self._stash(each)}, first), ({}, 0)]
                    buffers = [self.memory[WEIGHTS], stash, total]
                    Product([axis for axis in axes if axis.length > 1], buffers, starts).write(builder)
                self.move((total, 0), (self.led, self.sum(0, (strip, length))), length)

    def _group_of(self, strip: Operand) -> Operand:
        assert self.leading is not None
        return self.builder.apply("//", self.builder.apply("*", strip, self.groups), self.leading.strips)

    def _rows(self, start: Operand, size: Operand, key: Operand, is_weighted: bool) -> None:
        builder, plan, length = self.builder, self.plan, self.plan.strip * self.plan.strips
        tiles = plan.tiles or self.over(size, plan.width)
        each, share = self.over(tiles, plan.parts), builder.apply(ops.DIV, 1.0, size)
        with builder.loop(plan.parts, self._loop(plan.parts)) as part:
            own, first = self.sum(0, (part, length)), self.sum(0, (part, each))
            with builder.loop(length) as j:
                builder.store(self.sums, builder.apply("+", own, j), 0.0)
            homes = {("capture", k): (self.memory[WEIGHTS], offset) for k, offset in enumerate(plan.offsets)}
            homes |= {("gradient", k): (self.sums, self.sum(own, (plan.offsets[k], 1))) for k in self.program.trained}
            with builder.loop(self.least(each, builder.apply("-", tiles, first)), Loop(lanes=1)) as tile:
                corner = self.sum(0, (builder.apply("+", first, tile), plan.width))
                with builder.loop(plan.width, Loop(lanes=plan.width)) as lane:
                    self.place = builder.apply("+", corner, lane)
                    place = self.least(self.place, builder.apply("-", size, 1))
                    self.row, is_real = self._row_at(self.place, start, size), builder.apply(LESS, self.place, size)
                    weight = builder.load(self.given(SHARES), self.row) if is_weighted else 1.0
                    weight = builder.apply(WHERE, is_real, builder.apply(ops.MUL, share, weight), 0.0)
                    values = {SHARE: weight, DRAWS: row_key(builder, key, place)}
                    self.write_row(self.row, builder.apply("+", start, self.place), homes, values)

    def copy(self, s: Statement, *args: Operand) -> Operand:
        builder, leading = self.builder, self.leading
        if leading and leading.lead and s is leading.lead.loop:
            with builder.loop(self.program.sizes[leading.source] // leading.columns) as unit:
                total = builder.load(self.led, self.sum(self.place, (unit, self.plan.tiles * self.plan.width)))
                builder.add(*self.home(leading.lead.result, unit), total)
            return None
        if s not in self.factors or (product := product_in(s)) is None:
            return super().copy(s, *args)
        across, down = sorted(product.axes, key=lambda axis: axis.c)
        places = self.place, self.sum(0, (self.place, _apart(across.length, 16)))
        moves = list(zip((down, across), self.factors[s], places, (self.line, 1), strict=True))
        for axis, stash, place, step in moves[: 1 if leading and s in leading.loops else 2]:
            k = 0 if axis.a else 1
            terms, constant = product.starts[k]
            first = written_out(self.builder, ({}, constant), *((self.operand(x), n) for x, n in terms.items()))
            self.move(self.home(product.buffers[k], first), (stash, place), axis.length, (axis[k + 1], step))
        return None

    # The second phase

    def _weights(self, step: Operand) -> None:
        builder, update, plan = self.builder, self.update, self.plan
        count = update.move.inputs - len(self.memory) + update.clips if update.move else 0
        shared = [builder.load(self.given(COEFFICIENTS), self.sum(k, (step, count))) for k in range(count)]
        if update.move and not update.clips:
            self._each_strip(lambda start, length, total, _: self._move(start, length, total, shared), whole=True)
            return
        squares = builder.alloc(strips := plan.strips + sum(each.strips for each in plan.deferred))

        def keep(start: Operand, length: int, total: Total, strip: Operand) -> None:
            own = builder.alloc(zeroed=True)
            with builder.loop(length) as j:
                gradient = self._adjusted(place := builder.apply("+", start, j), total(j))
                builder.store(self.memory[GRADIENT], place, gradient)
                builder.add(own, 0, builder.apply(ops.MUL, gradient, gradient))
            builder.store(squares, strip, builder.load(own))

        self._each_strip(keep, whole=False)
        if update.move:
            self._move_clipped(squares, strips, shared)

    def _move_clipped(self, squares: Statement, strips: int, shared: list[Operand]) -> None:
        builder, plan, (*coefficients, bound) = self.builder, self.plan, shared
        total = builder.alloc(zeroed=True)
        with builder.loop(strips) as strip:
            builder.add(total, 0, builder.load(squares, strip))
        norm = builder.apply(ops.SQRT, builder.load(total))
        scale = builder.apply(WHERE, builder.apply(GREATER, norm, bound), builder.apply(ops.DIV, bound, norm), 1.0)
        count = min(2 * -(-plan.trained // 16384), 256) if plan.is_shared else 1
        length = 32 * -(-plan.trained // (32 * count))
        with builder.loop(count, self._loop(count, whole=True)) as strip:
            start = self.sum(0, (strip, length))

            def scaled(j: Operand) -> Operand:
                return builder.apply(ops.MUL, scale, builder.load(self.memory[GRADIENT], builder.apply("+", start, j)))

            left = self.least(length, builder.apply("-", plan.trained, start))
            self._move(start, left, scaled, coefficients, adjusts=False)

    def _each_strip(self, act: Callable[[Operand, int, Total, Operand], None], whole: bool) -> None:
        """One loop for them all, so that a step is taken wholly or not at all."""
        builder, plan = self.builder, self.plan
        count, first = plan.strips + sum(each.strips for each in plan.deferred), 0
        with builder.loop(count, self._loop(count, whole)) as strip:
            if self.leading:  # threads take rounds from the two ends, so let one end have each half of its strips
                strip = builder.apply("%", builder.apply("-", self.leading.strips // 2 + count - 1, strip), count)
            for each in plan.deferred:
                with self._among(strip, first, each.strips) as own:
                    length = each.height * each.columns
                    act(self.sum(plan.offsets[each.source], (own, length)), length, self._multiplied(each, own), strip)
                first += each.strips
            if plan.strips:
                with self._among(strip, first, plan.strips) as own:
                    start = self.sum(0, (own, plan.strip))
                    act(start, plan.strip, lambda j: self._summed(builder.apply("+", start, j)), strip)

    @contextmanager
    def _among(self, strip: Operand, first: Operand, count: int) -> Iterator[Operand]:
        builder = self.builder
        stop = builder.apply("+", first, count)
        holds = builder.apply(AND, builder.apply(GREATER_EQUAL, strip, first), builder.apply(LESS, strip, stop))
        with builder.inside(Block(builder.block)) as arm:
            yield builder.apply("-", strip, first)
        builder.close("if", (holds,), arm, Block(builder.block))

    def _summed(self, place: Operand) -> Operand:
        builder, length = self.builder, self.plan.strip * self.plan.strips
        total = builder.load(self.sums, place)
        for part in range(1, self.plan.parts):
            total = builder.apply(ops.ADD, total, builder.load(self.sums, self.sum(place, (part, length))))
        return total

    def _multiplied(self, each: Deferred, strip: Operand) -> Total:
        builder, plan = self.builder, self.plan
        total = builder.alloc(each.height * each.columns, zeroed=True)
        depth = Axis(plan.tiles * plan.width, 1, _apart(each.columns, 16), 0)
        axes = [Axis(each.height, self.line, 0, each.columns), depth, Axis(each.columns, 0, 1, 1)]
        for loop in each.loops:
            copy = {self._group_of(strip): self._stash(each)} if each.lead else {}
            starts = [({strip: each.height * self.line}, 0), (copy, 0), ({}, 0)]
            Product([axis for axis in axes if axis.length > 1], [*self.factors[loop], total], starts).write(builder)
        return lambda j: builder.load(total, j)

    def _adjusted(self, place: Operand, total: Operand) -> Operand:
        adjust = self.update.adjust
        return total if adjust is None else adjust.write(self.builder.block, self._entries(place, total))[0]

    def _entries(self, place: Operand, gradient: Operand) -> list[Operand]:
        return [gradient if k == GRADIENT else self.builder.load(row, place) for k, row in enumerate(self.memory)]

    def _move(self, start: Operand, length: Operand, total: Total, shared: list[Operand], adjusts: bool = True) -> None:
        builder, move = self.builder, self.update.move
        assert move is not None
        with builder.loop(length) as j:
            place = builder.apply("+", start, j)
            gradient = self._adjusted(place, total(j)) if adjusts else total(j)
            results = move.write(builder.block, [*self._entries(place, gradient), *shared])
            for row, result in zip((self.memory[WEIGHTS], *self.memory[FIRST_EXTRA:]), results, strict=False):
                builder.store(row, place, result)


def _apart(length: int, unit: int) -> int:
    """How far apart to put lines of a length. At a large power of two they would crowd the same sets of the cache."""
    whole = length + -length % unit
    return whole + unit * (whole % 128 == 0)
