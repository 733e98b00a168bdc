"""Loops that compare: sorting, searching and interpolation. As in NumPy, NaN sorts last."""

from __future__ import annotations

from typing import Any

from autograd.arrays.interface import zeros
from autograd.arrays.loops.nests import Index, each
from autograd.arrays.scalars import divide
from autograd.support.selected import WHERE


def before(x: Any, y: Any) -> Any:
    return x < y or (y != y and x == x)


def place_of_extreme(a: Any, start: Index, sign: float) -> Any:
    """Where along the last axis `sign * a` is first at its largest, or first NaN."""
    n, place, best, nans = a.shape[-1], 0, a[(*start, 0)], 0.0
    for i in range(n):
        x = a[(*start, i)]
        if x > best if sign > 0 else x < best:  # a plain comparison can run in vector lanes
            place, best = i, x
        nans = nans + WHERE(x == x, 0.0, 1.0)
    if nans > 0.0:
        for i in range(n - 1, -1, -1):
            if a[(*start, i)] != a[(*start, i)]:
                place = i
    return place


def sorting_order(a: Any) -> Any:
    """The indices that sort the last axis, by a stable merge sort: runs of 1 are merged into runs of 2, 4, 8..."""
    n = a.shape[-1]
    order, runs = zeros(a.shape, int), zeros(n, int)

    def merge(start: Index, low: int, middle: int, high: int) -> None:
        left, right = low, middle
        for k in range(low, high):
            if left == middle or (right < high and before(a[(*start, runs[right])], a[(*start, runs[left])])):
                order[(*start, k)] = runs[right]
                right = right + 1
            else:
                order[(*start, k)] = runs[left]
                left = left + 1

    def line(start: Index) -> None:
        for i in range(n):
            order[(*start, i)] = i
        width = 1
        while width < n:
            for i in range(n):
                runs[i] = order[(*start, i)]
            low = 0
            while low < n:
                merge(start, low, min(low + width, n), min(low + 2 * width, n))
                low = low + 2 * width
            width = 2 * width

    each(a.shape[:-1], line)
    return order


def _count_leading(table: Any, holds: Any) -> Any:
    """For how many entries `holds` is true, if those come first. The number of halvings is the same for any table."""
    low, size = 0, len(table)
    if size == 0:
        return 0
    for half in _halves(size):
        low = low + half if holds(table[low + half]) else low
    return low + 1 if holds(table[low]) else low


def _halves(size: int) -> list[int]:
    return [size // 2, *_halves(size - size // 2)] if size > 1 else []


def search(table: Any, x: Any, right: bool) -> Any:
    """Where each of `x` would go in a sorted table: before its equals, or to the `right` of them."""
    out = zeros(x.shape, int)

    def element(index: Index) -> None:
        v = x[index]
        out[index] = _count_leading(table, lambda entry: not before(v, entry) if right else before(entry, v))

    each(x.shape, element)
    return out


def interpolate(x: Any, knots: Any, heights: Any, left: Any, right: Any) -> Any:
    """The broken line through the knots. At a knot it has the slope of the piece that starts there."""
    out, last = zeros(x.shape), len(knots) - 1

    def element(index: Index) -> None:
        v = x[index]
        if v < knots[0]:
            y = left
        elif v > knots[last]:
            y = right
        elif last == 0:
            y = heights[0]
        else:
            k = min(max(_count_leading(knots, lambda knot: knot <= v) - 1, 0), last - 1)
            width = knots[k + 1] - knots[k]
            if width == 0.0:  # the last knot is given twice
                y = heights[last]
            else:
                y = heights[k] + divide(heights[k + 1] - heights[k], width) * (v - knots[k])
        out[index] = y

    each(x.shape, element)
    return out
