"""`c += a * b` over any axes, as loops over tiles that are summed in registers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain, groupby, product, repeat
from typing import NamedTuple

from autograd.compiler.llvm.ir import Function, Index, Module, pieces
from autograd.compiler.llvm.kernels.tiles import Tiling, best_tiling, extent, footprint, merged
from autograd.compiler.llvm.kernels.transposes import pack
from autograd.compiler.llvm.kernels.vectors import lane_sums, load_some, store_some
from autograd.compiler.llvm.target import Effort
from autograd.compiler.passes.products import Axis

Axes = tuple[Axis, ...]
_CACHED, _STREAMED = 2**18, 2**15  # bytes of an operand that can be read over and over at little cost; and at none
_DEEP = 80  # terms of a sum, for which it pays to load and store its tile


def can_multiply(module: Module, axes: Sequence[Axis]) -> bool:
    return _tiling(module, merged(axes)) is not None


def _tiling(module: Module, axes: Axes) -> Tiling | None:
    return best_tiling(axes, module.lanes, module.target.registers)


def multiply(
    f: Function, given: Sequence[Axis], pointers: Sequence[str], overwrites: bool, scratch: Callable[[int], str]
) -> None:
    """If it `overwrites`, then `c` holds nothing yet, and the axes visit each of its entries.

    Any further pointers are to arrays laid out like `c` that are about to be written. If another core has read them,
    it takes long to get each cache line for writing, so the kernel asks for them while it works.
    """
    axes = merged(given)
    cut, step = _cut(f.module, axes)
    parts = (_shortened(axes, cut, length) for *_, length in pieces(cut.length, step))
    if step >= cut.length or not all(_tiling(f.module, part) for part in parts):  # one term may have no vector axis
        _pack_and_call(f, axes, pointers, overwrites, scratch)
        return
    if overwrites:
        f.clear(pointers[2], extent(axes, 3))
    for start, stop, length in pieces(cut.length, step):
        with f.loop(stop, length, start) as k:
            part, ahead = _shortened(axes, cut, length), (cut.a * step, cut.b * step)
            _pack_and_call(f, part, _moved(f, pointers, cut, k.index), False, scratch, ahead)


def _shortened(axes: Axes, cut: Axis, length: int) -> Axes:
    return merged([axis._replace(length=length) if axis is cut else axis for axis in axes])


def _cut(module: Module, axes: Axes) -> tuple[Axis, int]:
    """An axis of the sum, and how much of it to take at a time so that the operands stay in the cache."""
    sizes = [footprint(axes, k) * module.dtype.itemsize for k in (1, 2)]
    larger = 1 + (sizes[1] > sizes[0])
    cut = max(axes, key=lambda axis: (not axis.c, abs(axis[larger]) * (axis.length > 1)))
    if cut.c or max(sizes) <= _CACHED:
        return cut, cut.length
    depth = math.prod(axis.length for axis in axes if not axis.c)
    for k in (1, 2):  # a part may be short enough to pack
        step = max(min(cut.length * _CACHED // (2 * sizes[k - 1]), _DEEP * cut.length // depth, cut.length), 1)
        step = next(n for n in range(step, 0, -1) if cut.length % n == 0 or 2 * n < step) if cut.length < 256 else step
        part = _shortened(axes, cut, step)
        if _packing(module, part if k == 2 else _turned(part)):
            return cut, step
    if (
        max(sizes) > 2 * _CACHED
        and abs(cut[larger]) == max(abs(axis[larger]) for axis in axes)
        and _is_outer_form(module, axes)
    ):
        return cut, max(cut.length * _STREAMED // max(sizes), 32)  # so it is read in order, and only once from afar
    return cut, cut.length if min(sizes) <= _CACHED else max(cut.length * _CACHED // (2 * min(sizes)), 1)


def _is_outer_form(module: Module, axes: Axes) -> bool:
    tiling = _tiling(module, axes)
    return tiling is not None and bool(axes[tiling.vector].c)


def _turned(axes: Axes) -> Axes:
    return tuple(Axis(x.length, x.b, x.a, x.c) for x in axes)


class _Packing(NamedTuple):
    """`b` is transposed, so that the lanes can run `across` the result in place of `along` the sum."""

    across: Axis
    along: Axis
    others: list[tuple[Axis, int]]  # with their new strides
    padded: int
    size: int
    axes: Axes


def _packing(module: Module, axes: Axes) -> _Packing | None:
    """None unless it costs less than adding up the lanes of many short dot products."""
    lanes, plain = module.lanes, _tiling(module, axes)
    across = next((axis for axis in axes if axis.c == 1 and axis.b and not axis.a), None)
    if plain is None or across is None or (along := axes[plain.vector]).c:
        return None
    others = [axis for axis in axes if axis.b and axis is not across and axis is not along]
    padded = -(-across.length // lanes) * lanes
    padded += lanes * (padded * module.dtype.itemsize % 1024 == 0)
    size, *strides = (padded * along.length * math.prod(x.length for x in others[k:]) for k in range(len(others) + 1))
    new = {id(across): 1, id(along): padded} | dict(zip(map(id, others), strides, strict=True))
    changed = merged([axis._replace(b=new.get(id(axis), 0)) for axis in axes])
    tiling, moving = _tiling(module, changed), size / lanes * (1 + math.log2(lanes) / 2)
    # Lines that lie a multiple of 4 KiB apart compete for a few places in the cache.
    crowds = any(not x.c and x.length > 4 and not all(n * module.dtype.itemsize % 4096 for n in x[1:3]) for x in axes)
    if (
        tiling is None
        or size * module.dtype.itemsize > _CACHED
        or tiling.cycles + moving >= plain.cycles * (1 + crowds / 2)
    ):
        return None
    return _Packing(across, along, list(zip(others, strides, strict=True)), padded, size, changed)


def _pack_and_call(
    f: Function,
    axes: Axes,
    pointers: Sequence[str],
    overwrites: bool,
    scratch: Callable[[int], str],
    ahead: Sequence[int] = (0, 0),
) -> None:
    a, b, *rest = pointers
    if (packing := _packing(f.module, axes)) is None and (packing := _packing(f.module, _turned(axes))):
        a, b, ahead = b, a, ahead[::-1]
    if packing is not None:
        source, target = b, (b := scratch(packing.size))
        with ExitStack() as stack:
            for axis, stride in packing.others:
                i = stack.enter_context(f.loop(axis.length)).index
                source, target = f.at(source, f.index((i, axis.b))), f.at(target, f.index((i, stride)))
            pack(f, source, packing.across.b, packing.across.length, packing.along.length, target, packing.padded)
    _call(
        f, axes if packing is None else packing.axes, (a, b, *rest), overwrites, (ahead[0], 0 if packing else ahead[1])
    )


def _moved(f: Function, pointers: Sequence[str], axis: Axis, index: Index) -> list[str]:
    return [
        f.at(pointer, f.index((index, stride)))
        for pointer, stride in zip(pointers, chain(axis[1:], repeat(axis.c)), strict=False)
    ]


def _call(f: Function, axes: Axes, pointers: Sequence[str], overwrites: bool, ahead: tuple[int, int]) -> None:
    """The next call will find its operands so far `ahead`, and this one asks for them meanwhile."""
    name = ".".join(
        ["product", *("_".join(map(str, axis)) for axis in axes), *map(str, (overwrites, *ahead, len(pointers)))]
    )
    names = [f"%p{i}" for i in range(len(pointers))]
    if name not in f.module.definitions:
        parameters = ", ".join(f"ptr noalias {each}" for each in names)
        with f.module.function(name, parameters, effort=Effort.SOME, inline=False) as callee:
            _Kernel(callee, axes, overwrites, ahead, names[3:]).write(names[:3])
    f.do(f"call void @{name}({', '.join(f'ptr {pointer}' for pointer in pointers)})")


class _Kernel:
    def __init__(self, f: Function, axes: Axes, overwrites: bool, ahead: tuple[int, int], warmed: list[str]) -> None:
        tiling = _tiling(f.module, axes)
        assert tiling is not None
        self.f, self.axes, self.tiling, self.overwrites, self.lanes = f, axes, tiling, overwrites, f.module.lanes
        larger = max((1, 2), key=lambda operand: footprint(axes, operand))
        self.wanted = max((x for x in (0, 1) if ahead[x]), key=lambda x: footprint(axes, x + 1), default=None)
        self.ahead, self.warmed = ahead, warmed
        if warmed:
            f.do("%warm = alloca i64\nstore i64 0, ptr %warm")
        # The outer loops walk the larger operand, so that it crosses the cache once.
        self.free = sorted((k for k, x in enumerate(axes) if x.c), key=lambda k: (-abs(axes[k][larger]), -axes[k].c))
        self.summed = sorted((k for k, x in enumerate(axes) if not x.c), key=lambda k: axes[k].length / tiling.sizes[k])

    def write(self, pointers: Sequence[str], sizes: tuple[int, ...] = ()) -> None:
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
        self._warm(len(cells))
        if (x := self.wanted) is not None:
            for offset in {cell[x] * f.module.dtype.itemsize // 64: cell[x] for cell in cells}.values():
                f.prefetch(pointers[x], offset + self.ahead[x])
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

    def _warm(self, cells: int) -> None:
        """A few lines in each round. A burst of such requests would mostly be dropped."""
        if self.warmed:
            f, rounds = self.f, math.prod(-(-self.axes[k].length // self.tiling.sizes[k]) for k in self.summed)
            done, step = f.value("load i64, ptr %warm"), -(-cells * self.lanes // rounds)
            for pointer, offset in product(self.warmed, range(0, step, 64 // f.module.dtype.itemsize)):
                f.prefetch(pointer, f.index(done, offset), for_writing=True)
            f.do(f"store i64 {f.index(done, step)}, ptr %warm")

    def _store_dots(self, c: str, sums: list[tuple[int, str]]) -> None:
        f, lanes = self.f, self.lanes
        for first in range(0, len(sums), lanes):
            offsets, vectors = zip(*sums[first : first + lanes], strict=True)
            totals = lane_sums(f, vectors)
            for _, neighbours in groupby(range(len(offsets)), lambda lane: offsets[lane] - lane):  # noqa: B023
                run = list(neighbours)
                moved = f.shuffle(totals, "poison", lanes, [*run, *[None] * (lanes - len(run))])
                store_some(f, moved, c, offsets[run[0]], len(run), adds=not self.overwrites)
