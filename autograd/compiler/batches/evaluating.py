"""Running the program of one row on all rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.batches.rows import SETTINGS, RowWriter, tile_width
from autograd.compiler.ir.draws import DRAWS, row_key
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Loop
from autograd.compiler.kernels import kernel_of, register_of
from autograd.compiler.llvm.target import empty
from autograd.compiler.passes.pruning import prune
from autograd.support.streams import fresh_key
from autograd.weights import Array

_PART, _MOST_PARTS = 1_500_000, 256  # the least work that is worth a thread, in multiply-adds


@dataclass
class _Built:
    kernel: Any
    idle: list[Any] = field(default_factory=list)  # frames, each with its settings


def _build(program: RowProgram, width: int) -> _Built:
    writer = RowWriter(program, width)
    builder, (rows, parts, each, key) = writer.builder, writer.settings(4)
    with builder.loop(parts, Loop(spread=True)) as part:
        first = writer.sum(0, (part, each))
        count = writer.least(each, builder.apply("-", writer.over(rows, width), first))
        with builder.loop(count, Loop(lanes=1)) as tile, builder.loop(width, Loop(lanes=width)) as lane:
            row = writer.least(writer.sum(lane, (first, width), (tile, width)), builder.apply("-", rows, 1))
            writer.write_row(row, row, {}, {DRAWS: row_key(builder, key, row)})
    prune(writer.root, read_later=[row])
    return _Built(kernel_of(writer.root, program.dtype, row))


def _width(program: RowProgram, rows: int) -> int:
    rows = rows if rows <= 256 else 1024  # from there on all get the same code
    if (key := ("width", rows)) not in program.built:
        is_shared = rows * program.cost >= 2 * _PART
        program.built[key] = tile_width(program, rows, register_of(program.dtype), is_shared)
    return program.built[key]  # type: ignore[no-any-return]


def evaluate(program: RowProgram, data: Sequence[Array], sources: Sequence[Array]) -> Array:
    """The result of each row. `Failed` is raised for the first that fails a check. All arrays are contiguous."""
    out = empty((rows := len(data[0]), *program.shape), program.dtype)
    if not rows:
        return out
    width, key = _width(program, rows), fresh_key() if program.draws else 0
    built = program.built.get(width) or program.built.setdefault(width, _build(program, width))
    try:
        frame, settings = built.idle.pop()
    except IndexError:
        frame, settings = built.kernel.frame(), np.zeros(4, np.int64)
        frame.bind(SETTINGS, settings)
    frame.bind(("output", 0), out)
    for name, arrays in (("argument", data), ("capture", sources)):
        for i, array in enumerate(arrays):
            frame.bind((name, i), array)
    earliest = None
    try:
        while rows:
            tiles = -(-rows // width)
            each = -(-tiles // min(rows * program.cost // _PART or 1, _MOST_PARTS))
            settings[:] = rows, -(-tiles // each), each, key
            try:
                frame.run()
                break
            except Failed as failed:  # lanes run side by side, so an earlier row may fail later
                earliest, rows = failed, failed.row
    finally:
        built.idle.append((frame, settings))
    if earliest is not None:
        raise earliest
    return out
