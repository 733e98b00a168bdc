"""`c += a * b` over any axes, as loops over tiles that are summed in registers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import groupby, product

from autograd.compiler.llvm.ir import Function, Index, Module, pieces
from autograd.compiler.llvm.kernels.tiles import Tiling, best_tiling, extent, footprint, merged
from autograd.compiler.llvm.kernels.transposes import pack
from autograd.compiler.llvm.kernels.vectors import lane_sums, load_some, store_some
from autograd.compiler.llvm.target import Effort
from autograd.compiler.passes.products import Axis

Axes = tuple[Axis, ...]
_CACHED = 2**18  # bytes of an operand that can be read over and over at little cost


def can_multiply(module: Module, axes: Sequence[Axis]) -> bool:
    return _tiling(module, merged(axes)) is not None


def _tiling(module: Module, axes: Axes) -> Tiling | None:
    return best_tiling(axes, module.lanes, module.target.registers)


def multiply(
    f: Function, given: Sequence[Axis], pointers: Sequence[str], overwrites: bool, scratch: Callable[[int], str]
) -> None:
    """If it `overwrites`, then `c` holds nothing yet, and the axes visit each of its entries."""
    module, axes, (a, b, c) = f.module, merged(given), pointers
    for swapped in (False, True):
        turned = tuple(Axis(x.length, x.b, x.a, x.c) for x in axes) if swapped else axes
        if (packed := _packed(f, turned, a if swapped else b, scratch)) is not None:
            axes, a, b = packed[0], b if swapped else a, packed[1]
            break
    deepest = max(axes, key=lambda axis: axis.length * (not axis.c))
    smaller = min(footprint(axes, 1), footprint(axes, 2)) * module.dtype.itemsize
    if deepest.c or smaller <= _CACHED:
        _call(f, axes, (a, b, c), overwrites)
        return
    # Both operands are large, so the sum is taken in parts, for each of which one of them stays in the cache.
    if overwrites:
        f.clear(c, extent(axes, 3))
    step = max(deepest.length * _CACHED // (2 * smaller) // 16, 1) * 16
    for start, stop, length in pieces(deepest.length, step):
        with f.loop(stop, length, start) as k:
            part = tuple(axis._replace(length=length) if axis is deepest else axis for axis in axes)
            _call(f, part, _moved(f, (a, b, c), deepest, k.index), overwrites=False)


def _packed(f: Function, axes: Axes, b: str, scratch: Callable[[int], str]) -> tuple[Axes, str] | None:
    """Transpose `b`, if that costs less than adding up the lanes of many short dot products."""
    module, lanes, plain = f.module, f.module.lanes, _tiling(f.module, axes)
    across = next((axis for axis in axes if axis.c == 1 and axis.b and not axis.a), None)
    if plain is None or across is None or (along := axes[plain.vector]).c:
        return None
    others = [axis for axis in axes if axis.b and axis is not across and axis is not along]
    padded = -(-across.length // lanes) * lanes
    strides = [padded * along.length * math.prod(x.length for x in others[k:]) for k in range(len(others) + 1)]
    new = {id(across): 1, id(along): padded} | dict(zip(map(id, others), strides[1:], strict=True))
    changed = merged([axis._replace(b=new.get(id(axis), 0)) for axis in axes])
    tiling = _tiling(module, changed)
    moving = strides[0] / lanes * (1 + math.log2(lanes) / 2)
    if tiling is None or strides[0] * module.dtype.itemsize > _CACHED or tiling.cycles + moving >= plain.cycles:
        return None
    source, target = b, (block := scratch(strides[0]))
    with ExitStack() as stack:
        for axis, stride in zip(others, strides[1:], strict=True):
            i = stack.enter_context(f.loop(axis.length)).index
            source, target = f.at(source, f.index((i, axis.b))), f.at(target, f.index((i, stride)))
        pack(f, source, across.b, across.length, along.length, target, padded)
    return changed, block


def _moved(f: Function, pointers: Sequence[str], axis: Axis, index: Index) -> list[str]:
    return [f.at(pointer, f.index((index, stride))) for pointer, stride in zip(pointers, axis[1:], strict=False)]


def _call(f: Function, axes: Axes, pointers: Sequence[str], overwrites: bool) -> None:
    name = ".".join(["product", *("_".join(map(str, axis)) for axis in axes), str(overwrites)])
    if name not in f.module.definitions:
        with f.module.function(
            name, "ptr noalias %a, ptr noalias %b, ptr noalias %c", effort=Effort.SOME, inline=False
        ) as callee:
            _Kernel(callee, axes, overwrites).write()
    f.do(f"call void @{name}({', '.join(f'ptr {pointer}' for pointer in pointers)})")


class _Kernel:
    def __init__(self, f: Function, axes: Axes, overwrites: bool) -> None:
        tiling = _tiling(f.module, axes)
        assert tiling is not None
        self.f, self.axes, self.tiling, self.overwrites, self.lanes = f, axes, tiling, overwrites, f.module.lanes
        larger = max((1, 2), key=lambda operand: footprint(axes, operand))
        # The outer loops walk the larger operand, so that it crosses the cache once.
        self.free = sorted((k for k, x in enumerate(axes) if x.c), key=lambda k: (-abs(axes[k][larger]), -axes[k].c))
        self.summed = sorted((k for k, x in enumerate(axes) if not x.c), key=lambda k: axes[k].length / tiling.sizes[k])

    def write(self, pointers: Sequence[str] = ("%a", "%b", "%c"), sizes: tuple[int, ...] = ()) -> None:
        if len(sizes) == len(self.free):
            self._tile(pointers, sizes)
            return
        k = self.free[len(sizes)]
        for start, stop, step in pieces(self.axes[k].length, self.tiling.sizes[k]):
            with self.f.loop(stop, step, start) as loop:
                self.write(_moved(self.f, pointers, self.axes[k], loop.index), (*sizes, step))

    def _tile(self, pointers: Sequence[str], sizes: Sequence[int]) -> None:
        """A cell is one register of sums: its offsets in the three buffers, and how many of its lanes are used."""
        cells, vector = [], self.tiling.vector
        spans = [range(0, size, self.lanes if k == vector else 1) for k, size in zip(self.free, sizes, strict=True)]
        for point in product(*spans):
            places = dict(zip(self.free, point, strict=True))
            used = min(self.lanes, sizes[self.free.index(vector)] - places[vector]) if vector in places else 0
            cells.append((*(sum(at * self.axes[k][x] for k, at in places.items()) for x in (1, 2, 3)), used))
        streamed = max((0, 1), key=lambda x: len({cell[x] for cell in cells}))  # the other waits in registers
        cells.sort(key=lambda cell: cell[streamed])
        sums = self._sum(self.summed, pointers[:2], cells, ["zeroinitializer"] * len(cells), 0)
        if vector in self.free:
            for (_, _, offset, used), total in zip(cells, sums, strict=True):
                store_some(self.f, total, pointers[2], offset, used, adds=not self.overwrites)
        else:
            self._store_dots(pointers[2], sorted((cell[2], total) for cell, total in zip(cells, sums, strict=True)))

    def _sum(
        self, summed: Sequence[int], pointers: Sequence[str], cells: list[tuple[int, ...]], sums: list[str], used: int
    ) -> list[str]:
        f, lanes = self.f, self.lanes
        if summed:
            k, *inner = summed
            for start, stop, step in pieces(self.axes[k].length, self.tiling.sizes[k]):
                with f.loop(stop, step, start, [(f.module.type(lanes), total) for total in sums]) as loop:
                    moved = _moved(f, pointers, self.axes[k], loop.index)
                    loop.values = self._sum(inner, moved, cells, loop.values, step if k == self.tiling.vector else used)
                sums = loop.values
            return sums
        loaded: dict[tuple[int, int, int], str] = {}

        def factor(x: int, offset: int, count: int) -> str:
            key = x, offset, count * self.axes[self.tiling.vector][x + 1]
            if key not in loaded:
                loaded[key] = (
                    load_some(f, pointers[x], offset, count)
                    if key[2]
                    else f.splat(f.load(pointers[x], offset, 1), lanes)
                )
            return loaded[key]

        return [
            f.intrinsic("fmuladd", lanes, factor(0, a, own or used), factor(1, b, own or used), total)
            for (a, b, _, own), total in zip(cells, sums, strict=True)
        ]

    def _store_dots(self, c: str, sums: list[tuple[int, str]]) -> None:
        f, lanes = self.f, self.lanes
        for first in range(0, len(sums), lanes):
            offsets, vectors = zip(*sums[first : first + lanes], strict=True)
            totals = lane_sums(f, vectors)
            for _, neighbours in groupby(range(len(offsets)), lambda lane: offsets[lane] - lane):  # noqa: B023
                run = list(neighbours)
                moved = f.shuffle(totals, "poison", lanes, [*run, *[None] * (lanes - len(run))])
                store_some(f, moved, c, offsets[run[0]], len(run), adds=not self.overwrites)
