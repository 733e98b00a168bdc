"""Memory for large results. The system clears each fresh page, which takes longer than most formulas do."""

from __future__ import annotations

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from autograd.compiler.ir.running import KEPT_BYTES
from autograd.compiler.llvm.target import aligned
from autograd.weights import Array

_LARGE = 2**18  # bytes


class Results:
    """Makes the `count` arrays of each call. Once nothing refers to one any more, a later call may get its memory."""

    def __init__(self, count: int, dtype: np.dtype[Any]) -> None:
        self._dtype, self._spare = dtype, deque[Array](maxlen=count)
        self._sizes = range(_LARGE // dtype.itemsize, KEPT_BYTES // dtype.itemsize // max(count, 1))

    def empty(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        if size < self._sizes.start:
            return np.empty(shape, self._dtype)
        memory = self._take(size)
        lent = np.frombuffer(memory.data, self._dtype)  # every view of this keeps it alive, and not just `memory`
        if size in self._sizes:
            weakref.finalize(lent, _give_back, weakref.ref(self._spare), memory).atexit = False
        return lent.reshape(shape)

    def _take(self, size: int) -> Array:
        for _ in range(len(self._spare)):
            with suppress(IndexError):  # another thread was quicker
                if len(memory := self._spare.popleft()) == size:
                    return memory
                self._spare.append(memory)
        return aligned(size, self._dtype, np.empty)


def _give_back(owner: weakref.ref[deque[Array]], memory: Array) -> None:
    if (spare := owner()) is not None:
        spare.append(memory)
