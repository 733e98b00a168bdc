"""Gradient descent: sum a row program's gradient over each batch, then apply an update to every weight."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

import numpy as np

from autograd.compiler.batches.plans import plan_for, work_of
from autograd.compiler.batches.recording import RowProgram
from autograd.compiler.batches.rows import SETTINGS
from autograd.compiler.batches.steps import (
    COEFFICIENTS,
    FIRST_EXTRA,
    MOST_GROUPS,
    ORDER,
    SHARES,
    TAKEN,
    WEIGHTS,
    StepWriter,
    Update,
)
from autograd.compiler.kernels import kernel_of, register_of
from autograd.compiler.llvm.target import aligned
from autograd.compiler.threads import Trial, get_threads
from autograd.weights import Array

# In multiply-adds: a step for which threads always pay, a run that is worth waking one for, a run that tests whether
# they pay, and the longest run.
_ALWAYS_SHARED, _WORTH_WAKING, _TEST, _RUN = 200_000_000, 10_000_000, 500_000_000, 1_000_000_000
_MOST_BUILT = 32


class Descent:
    """Works on its own copy of the captured numbers, in `memory[WEIGHTS]`. `shares` weighs the rows."""

    def __init__(
        self, program: RowProgram, data: Sequence[Array], shares: Array | None, batch: int, update: Update
    ) -> None:
        self.program, self._rows, dtype, built = program, len(data[0]), program.dtype, program.built
        self._batch = batch = min(batch, self._rows)
        self.plan = plan = built.get(("plan", batch)) or plan_for(program, batch, register_of(dtype))
        kernel, self._trials = built.get(key := (plan, update, shares is None), (None, {}))
        if kernel is None:
            writer = StepWriter(program, plan, update, shares is not None)
            kernel = kernel_of(writer.root, dtype, writer.row)
        if len(built) > _MOST_BUILT:
            built.clear()
        built["plan", batch], built[key] = plan, (kernel, self._trials)

        # The odd number of cache lines keeps the rows from competing for the same sets of the cache.
        self.memory = aligned((FIRST_EXTRA + update.extras) * (plan.size | 16), dtype).reshape(-1, plan.size | 16)
        self.steps = -(-self._rows // batch)
        room = self._rows + max(plan.tiles, 1) * plan.width  # for the spare lanes
        self.order, self._losses = np.arange(room, dtype=np.int64), np.zeros(room, dtype)
        self._settings, self._taken = np.zeros(7, np.int64), np.zeros(1, np.int64)
        self._arrays = {SETTINGS: self._settings, TAKEN: self._taken, ORDER: self.order, ("output", 0): self._losses}
        self._arrays |= {("memory", k): row for k, row in enumerate(self.memory)}
        self._arrays |= {("argument", i): x for i, x in enumerate(data)} | ({} if shares is None else {SHARES: shares})
        self._frame, self._work = kernel.frame(), work_of(program, batch)
        for name, array in self._arrays.items():
            self._frame.bind(name, array)

    def split(self, row: Array) -> list[Array]:
        """A row of `memory`, as one view per source."""
        return [row[start : start + size] for start, size in zip(self.plan.offsets, self.program.sizes, strict=True)]

    def load(self, sources: Sequence[Array]) -> None:
        for own, source in zip(self.split(self.memory[WEIGHTS]), sources, strict=True):
            own[...] = source.reshape(-1)

    @property
    def steps_taken(self) -> int:
        """In the latest epoch. After Ctrl-C the memory holds exactly this many."""
        return int(self._taken[0])

    def epoch(self, coefficients: Array, key: int, before: int, singly: bool = False) -> Iterator[tuple[slice, Array]]:
        """Visit the rows in `order`, with a row of `coefficients` for each step. A failed check raises `Failed`.

        It pauses every few hundredths of a second, or `singly` after each step, to give the latest places and their
        losses. Random draws depend on `key`, and on the number of the step, counting the steps `before`.
        """
        self._taken[0] = 0
        self._frame.bind(COEFFICIENTS, coefficients)
        return self._runs(1 if singly else self.steps, key, before)

    def _runs(self, most: int, key: int, before: int) -> Iterator[tuple[slice, Array]]:
        first = 0
        while first < self.steps:
            count = min(most, max(_RUN // self._work, 1), self.steps - first)
            threads, trial = get_threads() if self.plan.is_shared and count * self._work >= _WORTH_WAKING else 1, None
            if threads > 1 and self._work < _ALWAYS_SHARED * (threads - 1):
                trial = self._trials.get(threads) or self._trials.setdefault(threads, Trial(threads))
                threads, is_a_test = trial.choose()
                count = min(count, max(_TEST // self._work, 2)) if is_a_test else count
            self._settings[:] = first, count, self._rows, self._batch, key, before, min(threads, MOST_GROUPS)
            self._frame.threads, start = threads, time.perf_counter()
            self._frame.run()
            if trial:
                trial.note(threads, (time.perf_counter() - start) / count)
            places = slice(first * self._batch, min((first := first + count) * self._batch, self._rows))
            yield places, self._losses[places]
