"""Buffers, and the entries of one that the lanes name. A lane that is not running may name any, or none that exists."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.interpreter.lanes import Lanes
from autograd.compiler.interpreter.sums import total
from autograd.compiler.ir.wholes import Affine
from autograd.weights import Array


class Memory:
    """A buffer that is made inside loops has a copy for each of their lanes. The copies of an entry lie together."""

    __slots__ = ("array", "copies", "length", "steps")

    def __init__(self, array: Array, shape: tuple[int, ...] = ()) -> None:
        self.array, self.copies, self.length = array, math.prod(shape), 0
        self.steps = [math.prod(shape[k + 1 :]) for k in range(len(shape))]

    def entries(self, index: Affine, values: Sequence[Any], lanes: Lanes) -> Strided | Scattered:
        """`values` are those of the terms of the index."""
        start: Any = index[1] * self.copies
        steps = [0] * (len(lanes.shape) - len(self.steps)) + self.steps
        for (x, factor), value in zip(index[0].items(), values, strict=True):
            if x in lanes.axes:
                axis, rounds = lanes.axes[x]
                steps[axis] += factor * self.copies * rounds.step
                value = rounds.start
            start = start + value * (factor * self.copies)
        if type(start) is not np.ndarray and (view := _view(self.array, int(start), steps, lanes.shape)) is not None:
            return Strided(self.array, int(start), steps, view)
        return _scattered(self.array, start, steps, lanes.shape)


def _view(array: Array, start: int, steps: list[int], lengths: tuple[int, ...]) -> Array | None:
    """None if it would reach beyond the array."""
    low = high = start
    shape, strides, size = [], [], array.itemsize
    for step, length in zip(steps, lengths, strict=True):
        if step > 0:
            high += step * (length - 1)
        else:
            low += step * (length - 1)
        shape.append(length if step else 1)
        strides.append(step * size)
    return np.ndarray(shape, array.dtype, array, start * size, strides) if low >= 0 and high < len(array) else None


def _scattered(array: Array, start: Any, steps: list[int], lengths: tuple[int, ...]) -> Scattered:
    places = np.zeros((1,) * len(lengths), np.int64)
    for k, step in enumerate(steps):
        if step:
            places = places + (step * np.arange(lengths[k])).reshape(-1, *[1] * (len(lengths) - k - 1))
    return Scattered(array, places + start)


class Strided:
    """Entries that are a view of the buffer."""

    __slots__ = ("array", "start", "steps", "view")

    def __init__(self, array: Array, start: int, steps: list[int], view: Array) -> None:
        self.array, self.start, self.steps, self.view = array, start, steps, view

    def load(self, copies: bool) -> Any:
        return self.array[self.start] if self.view.size == 1 else self.view.copy("K") if copies else self.view

    def store(self, value: Any, lanes: Lanes) -> None:
        if self.view.shape != lanes.shape:
            _scattered(self.array, self.start, self.steps, lanes.shape).store(value, lanes)
        elif lanes.mask is None:
            self.view[...] = value
        else:
            np.copyto(self.view, value, where=lanes.mask)

    def add(self, factors: Sequence[Any], lanes: Lanes) -> None:
        if self._overlaps():
            _scattered(self.array, self.start, self.steps, lanes.shape).add(factors, lanes)
        else:
            value, mask = total(factors, lanes, self.view.shape)
            np.add(self.view, value, out=self.view, where=True if mask is None else mask)

    def _overlaps(self) -> bool:
        """As `x[i + j]` does."""
        reach = 0
        for step, length in sorted(zip(map(abs, self.steps), self.view.shape, strict=True)):
            if 0 < step <= reach:
                return True
            reach += step * (length - 1)
        return False


class Scattered:
    """Entries that lie anywhere."""

    __slots__ = ("array", "places")

    def __init__(self, array: Array, places: Array) -> None:
        self.array, self.places = array, places

    def load(self, copies: bool) -> Any:
        return self.array.take(self.places, mode="clip")

    def store(self, value: Any, lanes: Lanes) -> None:
        """Of several lanes that store to one entry, the last wins."""
        running = slice(None) if lanes.mask is None else lanes.in_order(lanes.mask)
        self.array[lanes.in_order(self.places)[running]] = lanes.in_order(value)[running]

    def add(self, factors: Sequence[Any], lanes: Lanes) -> None:
        value, mask = total(factors, lanes, self.places.shape)
        running = slice(None) if mask is None else np.broadcast_to(mask, self.places.shape).ravel()
        np.add.at(self.array, self.places.ravel()[running], np.broadcast_to(value, self.places.shape).ravel()[running])
