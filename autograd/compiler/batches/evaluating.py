"""Running the program of one row on all rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.batches.rows import SETTINGS, RowWriter, tile_width
from autograd.compiler.ir.draws import DRAWS, row_key
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Loop
from autograd.compiler.kernels import kernel_of, register_of
from autograd.compiler.passes.pruning import prune
from autograd.compiler.results import Results
from autograd.support.streams import fresh_key
from autograd.weights import Array

_PART, _MOST_PARTS = 3_000_000, 256  # the least work that is worth a thread, in multiply-adds
_OUTPUT, _ARGUMENTS = ("output", 0), [("argument", 0), ("argument", 1)]


def _build(program: RowProgram, width: int) -> Any:
    """The last tile overlaps the one before, so there must be rows enough for one."""
    writer = RowWriter(program, width)
    builder, (rows, parts, each, key) = writer.builder, writer.settings(4)
    with builder.loop(parts, Loop(spread=True)) as part:
        first = writer.sum(0, (part, each))
        count = writer.least(each, builder.apply("-", writer.over(rows, width), first))
        with builder.loop(count, Loop(lanes=1)) as tile:
            start = writer.least(writer.sum(0, (first, width), (tile, width)), builder.apply("-", rows, width))
            with builder.loop(width, Loop(lanes=width)) as lane:
                row = builder.apply("+", start, lane)
                writer.write_row(row, row, {}, {DRAWS: row_key(builder, key, row)})
    prune(writer.root, read_later=[row])
    return kernel_of(writer.root, program.dtype, row)


class _Runner:
    """A frame for one thread at a time."""

    def __init__(self, program: RowProgram, width: int, kernel: Any) -> None:
        self.program, self.width, self.frame = program, width, kernel.frame()
        self.settings, self.rows, self.results = np.zeros(4, np.int64), 0, Results(1, program.dtype)
        self.sources = [("capture", k) for k in range(len(program.sizes))]
        self.frame.bind(SETTINGS, self.settings)

    def run(self, data: Sequence[Array], sources: Sequence[Array], key: int) -> Array:
        rows, bind = len(data[0]), self.frame.bind
        if rows < self.width:
            return self.run([x.take(range(self.width), 0, mode="clip") for x in data], sources, key)[:rows]
        if rows != self.rows or key:
            tiles = -(-rows // self.width)
            each = -(-tiles // min(rows * self.program.cost // _PART or 1, _MOST_PARTS))
            self.settings[:], self.rows = (rows, -(-tiles // each), each, key), rows
        bind(_OUTPUT, out := self.results.empty((rows, *self.program.shape)))
        for name, array in zip(_ARGUMENTS, data):  # noqa: B905  # which would take longer than a small model does
            bind(name, array)
        for name, array in zip(self.sources, sources):  # noqa: B905
            bind(name, array)
        self.frame.run()
        return out


def _runners(program: RowProgram, rows: int) -> tuple[int, Any, list[_Runner]]:
    """The width of a tile, its kernel, and the runners that are idle."""
    built = program.built
    width = tile_width(program, rows, register_of(program.dtype), rows * program.cost >= 2 * _PART, (1, 2, 3, 4))
    if (key := ("tile", width)) not in built:
        built[key] = width, _build(program, width), []
    return built.setdefault(rows, built[key])  # type: ignore[no-any-return]


def evaluate(program: RowProgram, data: Sequence[Array], sources: Sequence[Array]) -> Array:
    """The result of each row. `Failed` is raised for the first that fails a check. All arrays are contiguous."""
    if not (rows := len(data[0])):
        return np.empty((0, *program.shape), program.dtype)
    alike = rows if rows <= 128 else 1024  # from there on all get the same code
    width, kernel, idle = program.built.get(alike) or _runners(program, alike)
    try:
        runner = idle.pop()
    except IndexError:
        runner = _Runner(program, width, kernel)
    key, earliest = fresh_key() if program.draws else 0, None
    try:
        while rows:
            try:
                out = runner.run(data, sources, key)
                break
            except Failed as failed:  # lanes run side by side, so an earlier row may fail later
                rows = failed.row = min(failed.row, rows - 1)
                earliest, data = failed, [x[:rows] for x in data]
    finally:
        idle.append(runner)
    if earliest is not None:
        raise earliest
    return out
