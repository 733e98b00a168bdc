"""The least that can take an array's place in a recording: no ndarray, and only what the loops may use."""

from unittest import mock

import numpy as np

from autograd.arrays import indexing
from autograd.arrays.methods import ArrayMixin
from autograd.support import recording


class StandIn(ArrayMixin):
    def __init__(self, cells, kind=float):
        self.cells, self.kind, self.dtype = cells, kind, np.dtype(object if kind is float else kind)
        self.shape, self.ndim, self.size = cells.shape, cells.ndim, cells.size

    def __len__(self):
        return len(self.cells)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("the whole array was converted")

    def __getitem__(self, index):
        if indexing.has_arrays(index):
            return super().__getitem__(index)
        return self.cells[index] if indexing.picks_one(self, index) else self.rearranged(lambda v: v[index])

    def __setitem__(self, index, value):
        if indexing.picks_one(self, index):
            self.cells[index] = value if self.kind is float else self.kind(value)
        else:
            super().__setitem__(index, value)

    def rearranged(self, view):
        return StandIn(view(self.cells), self.kind)


class _Recording(recording.Recording):
    def zeros(self, shape, kind):
        return StandIn(np.full(shape, kind(0), object), kind)


def _released(result):
    if isinstance(result, (tuple, list)):
        return [_released(part) for part in result]
    return result.cells if isinstance(result, StandIn) else result


def on_stand_ins(f):
    """`f`, run through the loops. Python may branch, as it may in what the compiler rewrites."""

    def run(x):
        recording.this_thread.recording = current = _Recording()
        try:
            with mock.patch.object(recording, "refuse"):
                result = _released(f(StandIn(np.asarray(x).copy())))
        finally:
            recording.this_thread.recording = None
        for condition, message, _ in current.checks:
            if not condition:
                raise ValueError(message)
        return result

    return run
