"""`map` on whole tiles of rows, for the programs that the backend would not put into lanes by itself."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.batches.rows import RowWriter, tile_width
from autograd.compiler.ir.statements import Block, Loop, Statement, walk
from autograd.compiler.kernels import register_of
from autograd.compiler.passes.arguments import ROWS
from autograd.compiler.passes.products import product_in
from autograd.compiler.passes.pruning import prune

_LONG, _MOST_ROW_BYTES = 1000, 2**18  # statements outside all loops; bytes of a row's own buffers


def width_for(form: Block, dtype: np.dtype[Any], mapped: Collection[object]) -> int:
    """The rows in a tile, if the program is long or all rows multiply by one matrix. Otherwise 0."""
    program, register = RowProgram(form, dtype, (), [], []), register_of(dtype)
    if not register or program.draws or program.row_bytes > _MOST_ROW_BYTES:
        return 0
    if len(form) > _LONG:
        return register
    factors = (x.detail for s in walk(form) if s.bodies and (found := product_in(s)) for x in found.buffers[:2])
    if any(x.constants is not None or (x.given is not None and x.given not in mapped) for x in factors):
        return tile_width(program, 1024, register, is_shared=False, choices=(1, 2, 4))
    return 0


def tiled(form: Block, dtype: np.dtype[Any], mapped: Collection[object], width: int) -> tuple[Block, Statement]:
    """The program for `ROWS` rows, and the statement that is the number of a row."""
    writer = RowWriter(RowProgram(form, dtype, (), [], []), width)
    builder, rows = writer.builder, writer.builder.load(writer.given(ROWS, int))
    given = {s.detail.given for s in form if s.op == "alloc" and s.detail.given}
    shared = {key: (writer.given(key), 0) for key in sorted(given) if key[0] == "argument" and key not in mapped}
    with builder.loop(writer.over(rows, width), Loop(lanes=1)) as tile, builder.loop(width, Loop(lanes=width)) as lane:
        row = writer.least(writer.sum(lane, (tile, width)), builder.apply("-", rows, 1))
        writer.write_row(row, row, shared, {})
    prune(writer.root, read_later=[row])
    return writer.root, row
