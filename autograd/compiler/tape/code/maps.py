"""Machine code for many rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.llvm.ir import Function, Index, Module
from autograd.compiler.llvm.target import Target, address, pointer, remembered
from autograd.compiler.tape.code.body import Body
from autograd.compiler.tape.code.transposes import gather, scatter
from autograd.compiler.tape.instructions import Tape
from autograd.compiler.threads import get_threads, in_parallel
from autograd.weights import Array

# In multiply-adds. A thread takes about 100 µs to wake, and Python hears Ctrl-C only between blocks.
_WORTH_A_THREAD, _BLOCK = 2_000_000, 100_000_000


@dataclass
class Kernel:
    body: Body
    main: Any
    cost: int
    idle_frames: list[Array] = field(default_factory=list)


def _row(f: Function, array: str, first: Index, stride: int, row: Index) -> str:
    return f.at(array, f.index((first, stride), (row, stride)))


@remembered
def build(target: Target, tape: Tape, dtype: np.dtype[Any], mapped: tuple[bool, ...]) -> Kernel:
    """`%sources` holds the captured arrays, then the inputs and outputs. `%range` spans at least a tile of rows."""
    module = Module(target, dtype)
    body = Body(
        module, tape, module.lanes * (4 if len(tape.sources) > 1 or len(tape.instructions) < 1000 else 1), mapped
    )
    sizes = [size or 1 for size in (*tape.inputs, *map(tape.size, tape.outputs))]
    with module.function("main", "ptr %frame, ptr %sources, ptr %range") as f:
        arrays = [f.entry("%sources", len(tape.sources) + i) for i in range(len(sizes))]
        start, stop = f.entry("%range", 0, "i64"), f.entry("%range", 1, "i64")
        for i, by_row in enumerate(mapped):
            if not by_row:
                gather(f, body, i, partial(_row, f, arrays[i], 0, 0), adjacent=False)
        body.run(f, by_row=False)
        with f.loop(stop, body.tile, start) as tile:
            first = f.least(tile.index, f.index(stop, -body.tile))  # the last tile overlaps the one before
            for i, by_row in enumerate(mapped):
                if by_row:
                    gather(f, body, i, partial(_row, f, arrays[i], first, sizes[i]), adjacent=True)
            body.run(f)
            for i, output in enumerate(tape.outputs, start=len(mapped)):
                scatter(f, body, output, _row(f, arrays[i], first, sizes[i], 0), sizes[i])
    by_row_work = (x for stage in body.schedule.stages if stage.by_row for x in stage.work if isinstance(x, int))
    moved = sum(size for size, by_row in zip(sizes, mapped, strict=False) if by_row) + sum(sizes[len(mapped) :])
    return Kernel(body, module.load(), tape.cost(by_row_work) + moved)


def run(
    tape: Tape,
    inputs: Sequence[Array],
    mapped: tuple[bool, ...],
    sources: Sequence[Array],
    outputs: Sequence[Array],
    rows: int,
) -> None:
    """Fill `outputs`. All arrays are contiguous and of one dtype."""
    dtype = sources[0].dtype
    kernel = build(tape, dtype, mapped)
    tile = kernel.body.tile
    if rows < tile:
        repeated = np.arange(tile) % rows
        padded = [np.empty((tile, *output.shape[1:]), dtype) for output in outputs]
        run(
            tape,
            [x[repeated] if by_row else x for x, by_row in zip(inputs, mapped, strict=True)],
            mapped,
            sources,
            padded,
            tile,
        )
        for output, result in zip(outputs, padded, strict=True):
            output[...] = result[:rows]
        return

    table = np.array([address(array) for array in (*sources, *inputs, *outputs)], np.int64)
    work = rows * kernel.cost
    threads = 1 if work < 2 * _WORTH_A_THREAD else min(get_threads(), work // _WORTH_A_THREAD)
    count = min(threads * (work // (threads * _BLOCK) + 1), rows // tile)
    edges = [rows // tile * block // count * tile for block in range(count)] + [rows]
    blocks = [np.array(edges[block : block + 2], np.int64) for block in reversed(range(count))]

    def take_blocks(_: int) -> None:
        frame = _pop(kernel.idle_frames)
        frame = kernel.body.schedule.frame(dtype) if frame is None else frame
        try:
            while (block := _pop(blocks)) is not None:
                kernel.main(pointer(frame), pointer(table), pointer(block))
        finally:
            blocks.clear()  # after Ctrl-C, the other threads stop too
            kernel.idle_frames.append(frame)

    in_parallel(take_blocks, threads)


def _pop(shared: list[Array]) -> Array | None:
    try:
        return shared.pop()
    except IndexError:
        return None
