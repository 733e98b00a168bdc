"""Moving numbers between rows, each of which lies together, and a block that has one row in each lane."""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.llvm.ir import Function, Index, pieces
from autograd.compiler.llvm.kernels.vectors import load_some, store_some, transposed
from autograd.compiler.llvm.target import Effort


def transpose(f: Function, op: str, rows: str, height: int, width: int, block: str) -> None:
    """`op` is "load", "store" or "add", as seen from the rows. `rows` is a table of `height` pointers to them."""
    name = f"transpose.{op}.{height}.{width}"
    if name not in f.module.definitions:
        with f.module.function(name, "ptr %rows, ptr noalias %block", effort=Effort.SOME, inline=False) as g:
            _write(g, op, lambda row: g.entry("%rows", row), height, width, height)
    f.do(f"call void @{name}(ptr {rows}, ptr {block})")


def pack(f: Function, source: str, stride: int, height: int, width: int, block: str, padded: int) -> None:
    """The same for loading rows that lie `stride` apart, into a block whose lines are `padded` long."""
    name = f"pack.{stride}.{height}.{width}.{padded}"
    if name not in f.module.definitions:
        with f.module.function(name, "ptr noalias %rows, ptr noalias %block", effort=Effort.SOME, inline=False) as g:
            _write(g, "load", lambda row: g.at("%rows", g.index((row, stride))), height, width, padded)
    f.do(f"call void @{name}(ptr {source}, ptr {block})")


def _write(f: Function, op: str, row_at: Callable[[Index], str], height: int, width: int, padded: int) -> None:
    lanes, ahead = f.module.lanes, 192 // f.module.dtype.itemsize
    for top, bottom, tall in pieces(height, lanes):
        with f.loop(bottom, tall, top) as first:
            rows = [row_at(f.index(first.index, lane)) for lane in range(tall)]
            for start, stop, wide in pieces(width, lanes):
                with f.loop(stop, wide, start) as column:
                    corner = f.at("%block", f.index((column.index, padded), first.index))
                    for row in rows if width > 4 * ahead and wide == lanes else ():
                        f.prefetch(row, f.index(column.index, ahead), for_writing=op != "load")
                    if op == "load":
                        square = [load_some(f, row, column.index, wide) for row in rows]
                        for i, line in enumerate(transposed(f, square + ["zeroinitializer"] * (lanes - tall))[:wide]):
                            f.store(line, corner, i * padded, lanes)
                    else:
                        square = [f.load(corner, i * padded, lanes) if i < wide else "poison" for i in range(lanes)]
                        for row, line in zip(rows, transposed(f, square), strict=True):
                            store_some(f, line, row, column.index, wide, adds=op == "add")
