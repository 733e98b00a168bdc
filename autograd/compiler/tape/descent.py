"""Gradient descent: sum a recipe's gradient over each batch of rows, then apply an update to every weight."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograd.compiler.backend import NoMachineCode, has_llvm
from autograd.compiler.llvm.target import aligned
from autograd.compiler.tape.code.batches import NativeRounds
from autograd.compiler.tape.instructions import Tape
from autograd.compiler.tape.interpreter import interpret
from autograd.compiler.tape.layout import FIRST_EXTRA, GRADIENT, STEP, STOP, WEIGHTS, plan_rounds, source_offsets
from autograd.compiler.tape.recipe import Recipe
from autograd.compiler.tape.runners import map_rows
from autograd.weights import Array

Failure = tuple[int, float, float]  # the place in the order, the check's number, and the number that it shows


class Descent:
    """Works on its own copy of the captured numbers, in `memory[WEIGHTS]`.

    The `update` tape takes one entry from each row of `memory` (the weight, its summed gradient, and the `extras`) and
    then a step's coefficients. It returns the new weight and the first extras. With no update, the sum over the last
    batch is left in `memory[GRADIENT]`.
    """

    def __init__(
        self, recipe: Recipe, data: Sequence[Array], batch_size: int, update: Tape | None = None, extras: int = 0
    ) -> None:
        tape, dtype, rows = recipe.tape, data[0].dtype, len(data[0])
        self.recipe, self.offsets = recipe, source_offsets(tape)
        # The odd number of cache lines keeps the rows from competing for the same sets of the cache.
        self.memory = aligned((FIRST_EXTRA + extras) * (self.offsets[-1] | 16), dtype).reshape(FIRST_EXTRA + extras, -1)
        self.sources = self.split(self.memory[WEIGHTS])
        self.read_captures()
        arguments = recipe, data, min(batch_size, rows), update, self.memory, self.sources
        try:
            self._backend = (NativeRounds if has_llvm() else InterpretedRounds)(*arguments)
        except NoMachineCode:
            self._backend = InterpretedRounds(*arguments)
        self._rounds = plan_rounds(rows, min(batch_size, rows), self._backend.most_rows)

    def read_captures(self) -> None:
        for own, captured in zip(self.sources, self.recipe.captures.read(self.memory.dtype), strict=True):
            own[...] = captured

    def split(self, row: Array) -> list[Array]:
        """A row of `memory`, as one view per source."""
        shapes = self.recipe.tape.sources
        return [row[start : start + m * n].reshape(m, n) for start, (m, n) in zip(self.offsets, shapes, strict=False)]

    @property
    def steps_taken(self) -> int:
        """In the latest epoch. After Ctrl-C the memory holds exactly this many."""
        done = self._backend.rounds_done
        return int(self._rounds[done, STEP] if done < len(self._rounds) else self._rounds[-1, STEP] + 1)

    def epoch(self, order: Array | None, coefficients: Array) -> Iterator[tuple[Array, Failure | None]]:
        """Visit the rows in `order`, or in the one before if it is None. `coefficients` has a row per step.

        It pauses every few hundredths of a second, to give the latest rows' losses and their first failed check.
        """
        self._backend.begin(self._rounds, order, coefficients)
        return self._pauses()

    def _pauses(self) -> Iterator[tuple[Array, Failure | None]]:
        backend, start = self._backend, 0
        while backend.rounds_done < len(self._rounds):
            backend.advance()
            stop = self._rounds.item(backend.rounds_done - 1, STOP)
            losses, failed, shown = backend.verdicts[:, start:stop]
            first = int(np.flatnonzero(failed)[0]) if self.recipe.checks and failed.max() else None
            yield losses, None if first is None else (start + first, failed[first], shown[first])
            start = stop


class InterpretedRounds:
    """What `NativeRounds` offers, in NumPy."""

    most_rows = 4096

    def __init__(
        self,
        recipe: Recipe,
        data: Sequence[Array],
        batch_size: int,
        update: Tape | None,
        memory: Array,
        sources: list[Array],
    ) -> None:
        self._recipe, self._data, self._update, self._memory, self._sources = recipe, data, update, memory, sources
        self._order = np.arange(len(data[0]))
        self.verdicts = np.zeros((3, len(data[0])), memory.dtype)
        self.rounds_done = 0

    def begin(self, rounds: Array, order: Array | None, coefficients: Array) -> None:
        self._rounds, self._coefficients, self.rounds_done = rounds, coefficients, 0
        self._order = self._order if order is None else order

    @np.errstate(all="ignore")
    def advance(self) -> None:
        start, stop, step, opens, closes = self._rounds[self.rounds_done]
        tape, memory, offsets = self._recipe.tape, self._memory.copy(), source_offsets(self._recipe.tape)
        inputs = [array[self._order[start:stop]] for array in self._data]
        outputs = map_rows(tape, inputs, (True,) * len(inputs), self._sources)
        self.verdicts[: self._recipe.verdicts, start:stop] = outputs[: self._recipe.verdicts]
        if opens:
            memory[GRADIENT] = 0
        for source, products, entries, entry_output in self._recipe.sums:
            own: Any = memory[:, offsets[source] : offsets[source] + self._sources[source].size]
            for upstream, x, bias in products:
                own[GRADIENT] += (
                    outputs[upstream].T @ np.insert(outputs[x], outputs[x].shape[1], bias, axis=1)
                ).ravel()
            if entries:
                own[GRADIENT, list(entries)] += outputs[entry_output].sum(axis=0)
            if closes and self._update:
                weights, *extras = interpret(self._update, [*own, *self._coefficients[step, :, None]], [], memory.dtype)
                own[[WEIGHTS, *range(FIRST_EXTRA, FIRST_EXTRA + len(extras))]] = [weights, *extras]
        self._memory[...], self.rounds_done = memory, self.rounds_done + 1  # all at once, in case of Ctrl-C
