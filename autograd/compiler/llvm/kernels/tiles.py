"""Choosing how to run a product: which axis fills the vector lanes, and which tile of sums stays in registers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations, product
from typing import NamedTuple

from autograd.compiler.llvm.ir import pieces
from autograd.compiler.passes.products import Axis


class Tiling(NamedTuple):
    """If the sum runs along the `vector` axis, the lanes are added up at the end."""

    cycles: float
    vector: int
    sizes: tuple[int, ...]  # of the tile, along each axis


def merged(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """The same points, in as few axes as possible."""
    left = [axis for axis in axes if axis.length > 1]
    for outer, inner in permutations(left, 2):
        if all(outer[k] == inner[k] * inner.length for k in (1, 2, 3)):
            left.remove(outer)
            left[left.index(inner)] = inner._replace(length=outer.length * inner.length)
            return merged(left)
    return tuple(left)


def footprint(axes: Sequence[Axis], operand: int) -> int:
    """At most how many entries of an operand are used. Operands count from 1, like their place in an `Axis`."""
    return min(math.prod(axis.length for axis in axes if axis[operand]), extent(axes, operand))


def extent(axes: Sequence[Axis], operand: int) -> int:
    return 1 + sum((axis.length - 1) * abs(axis[operand]) for axis in axes)


@lru_cache(maxsize=1024)
def best_tiling(axes: tuple[Axis, ...], lanes: int, registers: int) -> Tiling | None:
    """None if no axis has its entries side by side."""
    usable = [k for k, axis in enumerate(axes) if axis[1:] in ((0, 1, 1), (1, 0, 1), (1, 1, 1), (1, 1, 0))]
    return min((tiling for k in usable for tiling in _tilings(axes, k, lanes, registers)), default=None)


def _tilings(axes: tuple[Axis, ...], vector: int, lanes: int, registers: int) -> list[Tiling]:
    is_dot = not axes[vector].c
    counts = [-(-axis.length // lanes) if k == vector else axis.length for k, axis in enumerate(axes)]
    tiled = [] if is_dot else [vector]
    for moves in ((True, False), (False, True)):  # one axis on which only `a` moves, and one for `b`
        own = [k for k, axis in enumerate(axes) if axis.c and k != vector and (bool(axis.a), bool(axis.b)) == moves]
        tiled += sorted(own, key=lambda k: (is_dot and axes[k].c == 1 and counts[k] > 3, counts[k]))[-1:]
    depth = math.prod(count for count, axis in zip(counts, axes, strict=True) if not axis.c)
    repeats = math.prod(count for k, count in enumerate(counts) if axes[k].c and k not in tiled)

    def loads(sizes: Sequence[int]) -> list[int]:
        return [math.prod(size for k, size in zip(tiled, sizes, strict=True) if axes[k][x]) for x in (1, 2)]

    def cycles(sizes: Sequence[int]) -> float:
        # A core starts two multiply-adds and two loads a cycle, and a multiply-add takes four.
        sums, loaded = math.prod(sizes), sum(loads(sizes))
        ending = 2 * sums + 12 if is_dot else sums + 4
        return depth * (max(sums / 2, loaded / 2, 4) + 0.1 * loaded + 0.5) + ending

    found = []
    for sizes in _boxes([min(counts[k], 14) for k in tiled], registers - 2):
        if math.prod(sizes) + min(loads(sizes)) + 1 <= registers:
            shapes = list(product(*(pieces(counts[k], size) for k, size in zip(tiled, sizes, strict=True))))
            total = sum(
                math.prod((stop - start) // step for start, stop, step in shape) * cycles([x[2] for x in shape])
                for shape in shapes
            )
            chosen = dict(zip(tiled, sizes, strict=True))
            whole = tuple(chosen.get(k, 1) * (lanes if k == vector else 1) for k in range(len(axes)))
            found.append(Tiling(total * repeats * (1 + 0.01 * len(shapes)), vector, whole))  # each shape takes code
    return found


def _boxes(most: Sequence[int], volume: int) -> list[tuple[int, ...]]:
    if not most:
        return [()]
    return [(n, *rest) for n in range(1, min(most[0], volume) + 1) for rest in _boxes(most[1:], volume // n)]
