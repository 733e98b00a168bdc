"""Matrix products, as loops over tiles that are summed in registers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache, partial

from autograd.compiler.llvm.ir import Function, Index, pieces

Span = tuple[Index, int]  # a start and a length
Finish = Callable[[str, Index, int, int], None]  # takes finished sums, their tile's and their own place in C, and lanes


@dataclass(frozen=True)
class Product:
    """C[i, j] = start + Σₖ A[i, k]·B[k, j], with the lanes along j. A is broadcast, so may have any strides."""

    rows: int
    columns: int
    depth: int  # 0 if it is known only at run time
    a_row: int  # strides
    a_depth: int
    b_depth: int
    c_row: int
    start: str  # "zero"; "bias", which is A[i, depth]; or "c", to add to what is there
    padded: bool = True  # whether a whole vector can be read at the end of a row of B
    warms: tuple[
        int, ...
    ] = ()  # offsets from `following` of arrays laid out like C, which are to be written soon after


def multiply(f: Function, product: Product, a: str, b: str, c: str, depth: Index = 0, following: str = "null") -> None:
    """Call the function for this product, which is written on first use."""
    module, name = f.module, ".".join(map(str, ("product", *astuple(product)[:-1], *product.warms)))
    if name not in module.definitions:
        parameters = "ptr noalias %a, ptr noalias %b, ptr noalias %c, i64 %depth, ptr %following"
        with module.function(name, parameters) as callee:
            write_product(callee, product, "%a", "%b", partial(_store, callee))
    f.do(f"call void @{name}(ptr {a}, ptr {b}, ptr {c}, i64 {depth}, ptr {following})")


def _store(f: Function, total: str, corner: Index, offset: int, lanes: int) -> None:
    f.store(total, f.at("%c", corner), offset, lanes)


@cache
def tile_shape(rows: int, vectors: int, registers: int) -> tuple[float, int, int]:
    """The (cycles per step of k, height, width in vectors) of the best tile."""

    def cycles(height: int, width: int) -> float:
        # A core starts two multiply-adds and two loads a cycle, and a multiply-add takes four.
        return sum(
            (stop - start) // m * ((end - begin) // n) * (max(m * n / 2, (m + n) / 2, 4) + 0.1 * (m + n) + 0.5)
            for start, stop, m in pieces(rows, height)
            for begin, end, n in pieces(vectors, width)
        )

    return min(
        (cycles(height, width), height, width)
        for height in range(1, min(rows, 12) + 1)
        for width in range(1, min(vectors, 12) + 1)
        if height * width + 1 + (width if height > 1 else 1) <= registers
    )


def write_product(f: Function, product: Product, a: str, b: str, finish: Finish) -> None:
    """Write the loops in place."""
    lanes = f.module.lanes
    _, height, width = tile_shape(product.rows, -(-product.columns // lanes), f.module.target.registers)
    down, across = pieces(product.rows, height), pieces(product.columns, width * lanes)
    # The outer loop walks the larger operand, so that it crosses the cache once.
    by_columns = product.columns > product.rows
    for start, stop, step in across if by_columns else down:
        with f.loop(stop, step, start) as outer:
            for begin, end, stride in down if by_columns else across:
                with f.loop(end, stride, begin) as inner:
                    spans = (outer.index, step), (inner.index, stride)
                    _write_tile(f, product, a, b, finish, *(spans[::-1] if by_columns else spans))


def _write_tile(f: Function, product: Product, a: str, b: str, finish: Finish, down: Span, across: Span) -> None:
    module, lanes, (i, height), (j, columns) = f.module, f.module.lanes, down, across
    a, b = f.at(a, f.index((i, product.a_row))), f.at(b, j)
    corner = f.index((i, product.c_row), j)
    cells = [(row, at, min(lanes, columns - at)) for row in range(height) for at in range(0, columns, lanes)]

    def first(row: int, at: int, used: int) -> str:
        if product.start == "c":
            return f.resize(f.load(f.at("%c", corner), row * product.c_row + at, used), used, lanes)
        if product.start == "bias":
            return f.splat(f.load(a, row * product.a_row + product.depth * product.a_depth, 1), lanes)
        return "zeroinitializer"

    for row, at, _ in cells:
        for array in product.warms if at * module.dtype.itemsize % 64 == 0 else ():
            f.prefetch("%following", f.index(corner, array + row * product.c_row + at))
    with f.loop(product.depth or "%depth", carry=[(module.type(lanes), first(*cell)) for cell in cells]) as k:
        a_k, b_k = f.at(a, f.index((k.index, product.a_depth))), f.at(b, f.index((k.index, product.b_depth)))
        right: dict[int, str] = {}
        for cell, (row, at, used) in enumerate(cells):
            if at == 0:
                left = f.splat(f.load(a_k, row * product.a_row, 1), lanes)
            if row == 0:
                read = lanes if product.padded else used
                right[at] = f.resize(f.load(b_k, at, read), read, lanes)
            k.values[cell] = f.intrinsic("fmuladd", lanes, left, right[at], k.values[cell])
    for (row, at, used), total in zip(cells, k.values, strict=True):
        finish(f.resize(total, lanes, used), corner, row * product.c_row + at, used)


def matrix_times_vector(f: Function, matrix: str, shape: tuple[int, int], x: str, out: str, bias: bool) -> None:
    """A dense step for a single row. There are no other rows to fill the lanes, so they run along the sum."""
    module, (rows, stride), lanes = f.module, shape, f.module.lanes
    for start, stop, height in pieces(rows, 8):
        with f.loop(stop, height, start) as i:
            block = f.at(matrix, f.index((i.index, stride)))
            totals = [f.load(block, row * stride + stride - 1, 1) if bias else "0.0" for row in range(height)]
            for begin, end, width in pieces(stride - 1, lanes):
                with f.loop(end, width, begin, [(module.type(width), "zeroinitializer")] * height) as k:
                    right, left = f.load(x, k.index, width), f.at(block, k.index)
                    for row, total in enumerate(k.values):
                        k.values[row] = f.intrinsic("fmuladd", width, f.load(left, row * stride, width), right, total)
                totals = [_add_lanes(f, total, part, width) for total, part in zip(totals, k.values, strict=True)]
            for row, total in enumerate(totals):
                f.store(total, out, f.index(i.index, row), 1)


def _add_lanes(f: Function, total: str, vector: str, lanes: int) -> str:
    scalar, kind = f.module.scalar, f.module.type(lanes)
    if lanes == 1:
        return f.value(f"fadd {scalar} {total}, {vector}")
    name = f"llvm.vector.reduce.fadd.v{lanes}f{8 * f.module.dtype.itemsize}"
    f.module.declare(name, scalar, [scalar, kind])
    return f.value(f"call reassoc {scalar} @{name}({scalar} {total}, {kind} {vector})")  # any order, for this sum alone
