"""Machine code for gradient descent.

A round has two phases. First each tile of rows runs the tape and leaves its outputs in buffers, row by row. Then each
strip of weights sums its gradient from the buffers and takes its step. Neither the tiles nor the strips depend on the
number of threads, so the results do not either.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.llvm import target
from autograd.compiler.llvm.ir import Function, Index, Module, pieces
from autograd.compiler.llvm.target import Target, address, aligned, pointer, remembered
from autograd.compiler.tape.code import tasks
from autograd.compiler.tape.code.body import Body
from autograd.compiler.tape.code.sums import Round, strip_height, write_strip, write_update
from autograd.compiler.tape.code.transposes import copy_out, gather, scatter
from autograd.compiler.tape.instructions import Tape
from autograd.compiler.tape.layout import ROUND_COLUMNS
from autograd.compiler.tape.recipe import Recipe, Sum
from autograd.compiler.threads import Trial, get_threads, in_parallel
from autograd.weights import Array

# Entries of the table `%sources` after the captured arrays. The data follow, and then the buffers.
_ROUNDS, _ORDER, _COEFFICIENTS, _MEMORY, _VERDICTS, _DATA = 0, 1, 2, 3, 4, 7

# In multiply-adds. Threads never pay for a round below the first, and always do above the second.
_NEVER_SHARED, _ALWAYS_SHARED = 100_000, 4_000_000
_WORTH_WAKING, _SLICE = 10_000_000, 1_000_000_000  # a thread; and the most between two looks for Ctrl-C


@dataclass
class Kernel:
    body: Body
    main: Any
    tasks: int  # in a round
    scratch: int  # its length


class Buffer(NamedTuple):
    """Where an output waits to be summed. The lanes of that sum run along the inputs, so those go row by row."""

    by_unit: bool
    lines: int
    stride: int


def _buffers(tape: Tape, sums: Sequence[Sum], rows: int, lanes: int) -> dict[int, Buffer]:
    def stride(width: int) -> int:
        whole = -(-width // lanes) * lanes
        return whole + 2 * lanes if whole % (8 * lanes) == 0 else whole  # a power of two would crowd the cache's sets

    buffers = {}
    for total in sums:
        for upstream, inputs, _ in total.products:
            buffers[upstream] = Buffer(True, tape.size(tape.outputs[upstream]), stride(rows) if rows >= lanes else rows)
            buffers[inputs] = Buffer(False, rows, stride(tape.size(tape.outputs[inputs]) + 1))  # and a bias
        if total.entries:
            buffers[total.entry_output] = Buffer(False, rows, stride(len(total.entries)))
    return buffers


def _tiling(batch_size: int, row_bytes: int, lanes: int) -> tuple[int, int]:
    """(Rows in a tile, tiles in a round). A round's buffers should stay in the cache."""
    if 3 * batch_size <= lanes or batch_size == 1:
        return 1, batch_size
    rows = min(batch_size, 128 if row_bytes > 1000 else 512)
    vectors = -(-rows // lanes)

    # Few rows should go to waste, and an even number of tiles shares out well.
    def waste(width: int) -> float:
        count = -(-vectors // width)
        return (count + count % 2 * (row_bytes > 2000)) * (max(width, 1.5) + 0.15)

    width = min(range(1, 7), key=waste)
    return width * lanes, -(-vectors // width)


@remembered
def build(
    target: Target,
    tape: Tape,
    sums: tuple[Sum, ...],
    verdicts: int,
    update: Tape | None,
    memory: tuple[int, int],
    dtype: np.dtype[Any],
    tiling: tuple[int, int],
    whole_batch: bool,
) -> Kernel:
    module, (tile, tiles) = Module(target, dtype), tiling
    body, shapes = Body(module, tape, tile), _buffers(tape, sums, tile * tiles, module.lanes)
    heights = [strip_height(module, tape, total) for total in sums]
    strips = [
        (total, *piece)
        for total, h in zip(sums, heights, strict=True)
        for piece in pieces(tape.sources[total.source][0], h)
    ]
    count = sum((stop - start) // height for _, start, stop, height in strips)
    if update:
        write_update(module, update, *memory)

    with module.function("task", "ptr %frame, ptr %sources, ptr %scratch, i64 %round, i64 %task") as f:

        def table(entry: int) -> str:
            return f.entry("%sources", len(tape.sources) + entry)

        rounds = f.at(table(_ROUNDS), f.index(("%round", len(ROUND_COLUMNS))), "i64")
        start, stop, step, opens, closes = (f.entry(rounds, column, "i64") for column in ROUND_COLUMNS)
        buffers = {x: (table(_DATA + len(tape.inputs) + i), shapes[x].stride) for i, x in enumerate(shapes)}
        rows, first = f.value(f"sub i64 {stop}, {start}"), f.index(("%task", tile))
        with f.when(f.value(f"icmp slt i64 {first}, {rows}")):
            # The last tile may run on into the next batch. Those rows are computed, and left out of the sums.
            place = f.index(start, first)
            order = f.at(table(_ORDER), place, "i64")
            for i, size in enumerate(tape.inputs):
                gather(f, body, i, partial(_ordered_row, f, table(_DATA + i), order, size or 1), adjacent=False)
            body.run(f)
            for output in range(verdicts):
                scatter(f, body, tape.outputs[output], f.at(table(_VERDICTS + output), place), 1)
            for output, (buffer, stride) in buffers.items():
                if shapes[output].by_unit:
                    copy_out(f, body, tape.outputs[output], f.at(buffer, first), stride)
                else:
                    scatter(f, body, tape.outputs[output], f.at(buffer, f.index((first, stride))), stride)

        coefficients = f.at(table(_COEFFICIENTS), f.index((step, len(update.inputs) - memory[0] if update else 0)))
        opens, closes = f.value(f"icmp ne i64 {opens}, 0"), f.value(f"icmp ne i64 {closes}, 0")
        now = Round(rows, opens, closes, coefficients, table(_MEMORY), *memory, "%scratch", buffers)
        task = tiles
        for total, begin, end, height in strips:
            strip = f.index("%task", -task)
            with f.when(f.value(f"icmp ult i64 {strip}, {(end - begin) // height}")):
                write_strip(f, tape, total, f.index(begin, (strip, height)), height, now, whole_batch, bool(update))
            task += (end - begin) // height

    with (
        module.function("main", "ptr %frame, ptr %sources, ptr %scratch, ptr %queue") as f,
        tasks.each_task(f, (tiles, count)) as (number, within),
    ):
        f.do(f"call void @task(ptr %frame, ptr %sources, ptr %scratch, i64 {number}, i64 {within})")
    scratch = max(
        (h * tape.sources[t.source][1] + len(t.entries) for t, h in zip(sums, heights, strict=True)), default=1
    )
    return Kernel(body, module.load(), tiles + count, scratch)


def _ordered_row(f: Function, array: str, order: str, stride: int, row: Index) -> str:
    return f.at(array, f.index((f.entry(order, row, "i64"), stride)))


class NativeRounds:
    """Runs rounds of descent on `memory`. `verdicts` gets the tape's first outputs, in the order of the visit."""

    def __init__(
        self,
        recipe: Recipe,
        data: Sequence[Array],
        batch_size: int,
        update: Tape | None,
        memory: Array,
        sources: list[Array],
    ) -> None:
        tape, dtype, rows, lanes = recipe.tape, memory.dtype, len(data[0]), target.host().lanes(memory.dtype)
        tile, tiles = _tiling(batch_size, sum(map(tape.size, tape.outputs)) * dtype.itemsize, lanes)
        self.most_rows = tile * tiles
        whole_batch = update is not None and batch_size <= self.most_rows
        kernel = build(tape, recipe.sums, recipe.verdicts, update, memory.shape, dtype, (tile, tiles), whole_batch)

        buffers = {
            output: aligned(lines * stride, dtype).reshape(lines, stride)
            for output, (_, lines, stride) in _buffers(tape, recipe.sums, self.most_rows, lanes).items()
        }
        for total in recipe.sums:
            for _, inputs, bias in total.products:
                buffers[inputs][:, tape.size(tape.outputs[inputs])] = bias
        self._order = np.arange(rows + tile, dtype=np.int64) % rows
        self.verdicts = np.zeros((3, rows + tile), dtype)
        self._arrays = [*sources, memory, self._order, memory, memory, *self.verdicts, *data, *buffers.values()]
        self._table = np.array([address(array) for array in self._arrays], np.int64)
        self._queue = aligned(tasks.QUEUE_LENGTH, np.int64)
        self._queue[tasks.YIELD] = tasks.yield_function()

        work = (tape.cost() + memory.shape[1]) * self.most_rows + 10 * memory.size
        self._kernel, self._first, self._slice = kernel, len(sources), max(1, _SLICE // work)
        threads = max(1, min(get_threads(), work // _NEVER_SHARED + 1, kernel.tasks // 2))
        self._own = [(kernel.body.schedule.frame(dtype), aligned(kernel.scratch, dtype)) for _ in range(threads)]
        self._arguments = [
            tuple(map(pointer, (frame, self._table, scratch, self._queue))) for frame, scratch in self._own
        ]
        self._work, self._trial = work, Trial(threads)

    @property
    def rounds_done(self) -> int:
        return int(self._queue.item(tasks.FINISHED)) // self._kernel.tasks

    def begin(self, rounds: Array, order: Array | None, coefficients: Array) -> None:
        for entry, array in ((self._first + _ROUNDS, rounds), (self._first + _COEFFICIENTS, coefficients)):
            if self._arrays[entry] is not array:
                self._arrays[entry], self._table[entry] = array, address(array)
        if order is not None:
            self._order[: len(order)] = order
        self._queue[: tasks.FINISHED + 1] = 0

    def advance(self) -> None:
        count = min(self._slice, len(self._arrays[self._first + _ROUNDS]) - self.rounds_done)
        self._queue[tasks.END] = (self.rounds_done + count) * self._kernel.tasks

        def run(threads: int) -> None:
            in_parallel(lambda thread: self._kernel.main(*self._arguments[thread]), threads)

        if count * self._work < _WORTH_WAKING:
            run(1)
        elif self._work > _ALWAYS_SHARED * (len(self._arguments) - 1):
            run(len(self._arguments))
        else:
            self._trial.run(run, count)
