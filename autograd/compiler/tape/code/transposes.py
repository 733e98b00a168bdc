"""Moving a tile between users' arrays, which go row by row, and the frame, which goes unit by unit."""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.llvm.ir import Function, Index, pieces
from autograd.compiler.tape.code.body import Body

RowPointer = Callable[[Index], str]  # from a row of the tile to its place in the array


def gather(f: Function, body: Body, position: int, row_at: RowPointer, adjacent: bool) -> None:
    """Fill an input. `adjacent` says that the rows follow one another in memory."""
    size, tile, lanes, home = body.tape.size(position) or 1, body.tile, f.module.lanes, body.home(f, position)
    if tile == 1 or (size == 1 and adjacent):
        f.copy(row_at(0), home, size * tile)
        return
    with f.loop(tile, lanes) as first:
        rows = [row_at(f.index(first.index, lane)) for lane in range(lanes)]
        for start, stop, width in pieces(size, lanes):
            with f.loop(stop, width, start) as unit:
                block = _transposed(f, [f.resize(f.load(row, unit.index, width), width, lanes) for row in rows])
                corner = f.at(home, f.index((unit.index, tile), first.index))
                for i in range(width):
                    f.store(block[i], corner, i * tile, lanes)


def scatter(f: Function, body: Body, position: int, array: str, stride: int) -> None:
    """Write an output to rows that lie `stride` apart."""
    size, tile, lanes = body.tape.size(position), body.tile, min(body.tile, f.module.lanes)
    if not size:
        with f.loop(tile, lanes) as first:
            f.store(body.read(f, position, f.at("%frame", first.index), lanes), array, first.index, lanes)
        return
    home = body.home(f, position)
    if tile == 1 or stride == 1:
        f.copy(home, array, size * tile)
        return
    with f.loop(tile, lanes) as first:
        for start, stop, width in pieces(size, lanes):
            with f.loop(stop, width, start) as unit:
                corner = f.at(home, f.index((unit.index, tile), first.index))
                block = _transposed(
                    f, [f.load(corner, i * tile, lanes) if i < width else "poison" for i in range(lanes)]
                )
                rows = f.at(array, f.index((first.index, stride), unit.index))
                for lane in range(lanes):
                    f.store(f.resize(block[lane], lanes, width), rows, lane * stride, width)


def copy_out(f: Function, body: Body, position: int, array: str, stride: int) -> None:
    """Write a vector as it lies in the frame, unit by unit, with the units `stride` apart."""
    size, tile, home = body.tape.size(position), body.tile, body.home(f, position)
    if stride == tile:
        f.copy(home, array, size * tile)
        return
    with f.loop(size) as unit:
        source, destination = f.at(home, f.index((unit.index, tile))), f.at(array, f.index((unit.index, stride)))
        f.store(f.load(source, 0, tile), destination, 0, tile)


def _transposed(f: Function, block: list[str]) -> list[str]:
    """Transpose a square of vectors by swapping its off-diagonal halves, then quarters, and so on."""
    lanes, span = len(block), len(block) // 2
    while span:
        low = [lanes + i - span if i & span else i for i in range(lanes)]
        for i in range(lanes):
            if not i & span:
                pair = block[i], block[i + span]
                block[i], block[i + span] = (
                    f.shuffle(*pair, lanes, low),
                    f.shuffle(*pair, lanes, [k + span for k in low]),
                )
        span //= 2
    return block
