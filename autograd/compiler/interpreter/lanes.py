"""The rounds that run at once, and which of them are running."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Failure, Statement


def both(mask: Any, other: Any) -> Any:
    """None is the mask of all lanes."""
    return other if mask is None else mask if other is None else mask & other


class Lanes:
    """There is an axis for each open loop. The innermost comes first, so values from outside it broadcast as they are.

    A lane that fails a check stops, with all that come after it. The others go on, since one of them may fail later,
    and that would be the first failure of rounds that ran in turn.
    """

    __slots__ = ("alive", "axes", "failed", "mask", "shape")

    def __init__(self) -> None:
        self.shape: tuple[int, ...] = ()
        self.axes: dict[Statement, tuple[int, range]] = {}  # by counter: its axis, counted from the end, and its values
        self.mask: Any = None  # of those that are running
        self.alive: Any = None  # of those that no failure has stopped
        self.failed: Failed | None = None

    def times(self, counter: Statement, rounds: range) -> Lanes:
        inner = Lanes()
        inner.shape, inner.mask = (len(rounds), *self.shape), self.mask
        inner.axes = {**self.axes, counter: (-len(inner.shape), rounds)}
        return inner

    @property
    def are_idle(self) -> bool:
        return self.failed is not None and not self.mask.any()

    def largest(self, x: Any) -> int:
        """Of a count or a size, over the running lanes."""
        return int(x if not x.ndim else x.max() if self.mask is None else np.where(self.mask, x, 0).max())

    def in_order(self, x: Any) -> Any:
        """A value for each lane, in the order in which rounds would take their turns."""
        return np.broadcast_to(x, self.shape).ravel("F")

    def check(self, holds: Any, failure: Failure, shown: Any, row: Any) -> None:
        fails = both(self.mask, ~holds)
        if fails.any():
            first = self.in_order(fails).argmax()
            earlier = np.arange(math.prod(self.shape)).reshape(self.shape, order="F") < first
            self._stop(Failed(failure, self.in_order(shown)[first], int(self.in_order(row)[first])), earlier)

    def take_failure(self, inner: Lanes) -> None:
        if inner.failed is not None:
            self._stop(inner.failed, inner.alive.all(axis=0))

    def _stop(self, failed: Failed, alive: Any) -> None:
        if not self.shape:
            raise failed
        self.failed, self.alive, self.mask = failed, alive, both(self.mask, alive)
