"""An optimizer, compiled together with a model's loss."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.batches.descent import Descent
from autograd.compiler.batches.steps import FIRST_EXTRA, GRADIENT, WEIGHTS, Update
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Doubt
from autograd.support.streams import fresh_key
from autograd.weights import Array
from nn import updates
from nn.gradients import Problem
from nn.keeping import kept_for
from nn.layers import generator
from nn.optimizers import Optimizer
from nn.rows import is_finite

_REPLAYED = 2**24  # rows


class DivergenceError(FloatingPointError):
    """The loss or the weights stopped being finite."""


class Chance:
    """The order of an epoch's rows, and the key of its random draws.

    With a number as the seed, both follow from it and from the epochs that the optimizer has behind it, so a run can
    be resumed. That replays the earlier shuffles, back to the latest of the points at which the generator jumps.
    """

    def __init__(self, seed: Any, shuffles: bool) -> None:
        self.seed, self.shuffles, self._is_number = seed, shuffles, isinstance(seed, (int, np.integer))
        self._rng: Any = generator(seed) if shuffles or seed is not None else None

    def order(self, optimizer: Optimizer, epoch: int, rows: int) -> Array | None:
        if not self.shuffles or not self._is_number:
            return self._rng.permutation(rows) if self.shuffles else None
        kept, (jumps, done) = kept_for(optimizer), divmod(epoch, max(_REPLAYED // max(rows, 256), 1))
        rng = kept.get("shuffler", {}).get((self.seed, rows, epoch)) if done else None
        if rng is None:
            rng = np.random.Generator(np.random.PCG64(self.seed).jumped(jumps))
            for _ in range(done):
                rng.permutation(rows)
        kept["shuffler"] = {}
        order, kept["shuffler"] = rng.permutation(rows), {(self.seed, rows, epoch + 1): rng}
        return order

    def key(self) -> int:
        if self.seed is None:
            return fresh_key()
        return int((np.random.default_rng([self.seed, 1]) if self._is_number else self._rng).integers(2**63))


class Trainer:
    """Trains a copy of the weights and of the optimizer's state. Nothing outside changes until `write_back`."""

    def __init__(
        self, problem: Problem, optimizer: Optimizer, batch_size: int, l2: float, clip_norm: float | None = None
    ) -> None:
        self.problem, self.optimizer, self.clip_norm = problem, optimizer, clip_norm
        self._batch_size, self._decay = batch_size, l2 * problem.penalised() if l2 else None
        self._descent: Descent | None = None  # it is made once the first coefficients are known
        self.steps = self._written = optimizer.steps
        self._is_compiled = True

    def start_afresh(self) -> None:
        """Take note of whatever has been done to the model or the optimizer since `write_back`."""
        self.problem.record()
        self._descent, self.steps = None, self.optimizer.steps

    @np.errstate(all="ignore")
    def run(self, epochs: int, chance: Chance, after_epoch: Callable[[float], bool | None]) -> bool:
        """Train, and write back however it ends.

        `after_epoch` gets each epoch's objective and may return True to stop. The result says whether it did.
        """
        try:
            for epoch in range(1, epochs + 1):
                try:
                    objective = self._epoch(chance, is_first=epoch == 1)
                except DivergenceError as error:
                    raise DivergenceError(f"Training diverged in epoch {epoch}: {error}") from None
                if after_epoch(objective):
                    return True
        finally:
            try:
                self.write_back()
            finally:
                self.write_back()  # Ctrl-C may have left the weights of one step with the state of another
        return False

    def write_back(self) -> None:
        optimizer = self.optimizer
        if self._descent is not None and self.steps != self._written:
            weights, *state = self._live
            self.problem.hand_back(weights)
            for own, row in zip(optimizer.state, state, strict=True):
                self.problem.pick(row, out=own)
            optimizer.steps = self._written = self.steps

    def _prepare(self, table: Array | None) -> Descent:
        """Beside the state, the update may read two more numbers per weight: its decay, and whether it is trained."""
        if self._descent is not None and (table is not None or not self._is_compiled):
            return self._descent
        self.write_back()
        problem, optimizer, state = self.problem, self.optimizer, self.optimizer.state
        fixed: dict[str, Array] = {} if self._decay is None else {"decay": self._decay}
        fixed |= {"trained": np.ones(len(optimizer.params))} if problem.is_partial else {}
        move = None if table is None else updates.move_rule(optimizer, [*fixed], table.shape[1], problem.X.dtype)
        adjust = updates.adjust_rule(len(state), tuple(fixed))
        update = Update(len(state) + len(fixed), adjust, move, clips=bool(move) and self.clip_norm is not None)
        descent = problem.descent(self._batch_size, update)
        for row, numbers in zip(descent.memory[FIRST_EXTRA:], [*state, *fixed.values()], strict=True):
            problem.put(row, numbers)
        rows = WEIGHTS, *range(FIRST_EXTRA, FIRST_EXTRA + len(state))
        self._live = [descent.memory[row, : descent.plan.trained] for row in rows]
        self._checkpoint = [np.empty_like(row) for row in self._live]  # which takes no memory until it is used
        self._descent, self._is_compiled, self._written = descent, move is not None, self.steps
        return descent

    def _epoch(self, chance: Chance, is_first: bool) -> float:
        """Take one epoch's steps and return its objective. After an error, all is as it was at the start."""
        problem, rows, failure = self.problem, len(self.problem.X), None
        count = -(-rows // self._batch_size)
        order = chance.order(self.optimizer, -(-self.steps // count), rows)
        key = chance.key() if problem.recorded.program.draws else 0
        is_known_slow = self._descent is not None and not self._is_compiled
        table = None if is_known_slow else updates.coefficients(self.optimizer, self.steps, count)
        while True:
            descent = self._prepare(table)
            if order is not None:
                descent.order[:rows] = order
            try:
                return self._steps(descent, table, key) / rows + self._penalty(descent)
            except Failed as failed:
                failure = failed if failed.failure.error is not Doubt and self._was_finite else None
            except DivergenceError:
                pass
            # Bad data, such as a label out of range, fails under the weights that the epoch began with too.
            self.write_back()
            bad = np.flatnonzero(~np.isfinite(losses := problem.losses()))
            if len(bad) and is_first:  # where training is not to blame
                raise DivergenceError(
                    f"the loss of row {bad[0]} was {losses[bad[0]]} from the start. Check the loss and that row."
                )
            if failure is not None:
                raise failure.error(f"In row {failure.row}: ")
            if len(bad) or not problem.be_careful():
                raise DivergenceError(
                    "the loss or the weights became inf or NaN. Lower the learning rate, or scale the data."
                )
            self._descent = None

    def _steps(self, descent: Descent, table: Array | None, key: int) -> float:
        """Return the sum of the losses."""
        is_saved = self._is_compiled and self.steps == self._written  # in the model and the optimizer
        for saved, row in () if is_saved else zip(self._checkpoint, self._live, strict=True):
            saved[...] = row
        if table is not None and self.clip_norm is not None:
            table = np.column_stack([table, np.full(len(table), self.clip_norm)])
        shared = np.ascontiguousarray(0.0 if table is None else table, descent.memory.dtype)
        first, total, runs = self.steps, 0.0, descent.epoch(shared, key, self.steps, singly=not self._is_compiled)
        try:
            for places, losses in runs:
                if not math.isfinite(total := total + self.problem.total(losses, descent.order[places])):
                    raise DivergenceError
                if not self._is_compiled:
                    self._step_in_python(descent)
            if not self._is_finite():
                raise DivergenceError
            self.steps = first + descent.steps
        except BaseException as error:
            self._was_finite = self._is_finite()
            if isinstance(error, KeyboardInterrupt) and self._was_finite and self._is_compiled:
                self.steps = first + descent.steps_taken
            elif not self._is_compiled:
                self._roll_back(first, keeps=isinstance(error, KeyboardInterrupt) and self._was_finite)
            elif is_saved:
                self._descent = None
            else:
                self._restore()
            raise
        return total

    def _restore(self) -> None:
        for saved, row in zip(self._checkpoint, self._live, strict=True):
            row[...] = saved

    def _step_in_python(self, descent: Descent) -> None:
        """For an update that cannot be compiled. This is `step()`, on the compiled gradient."""
        problem, optimizer = self.problem, self.optimizer
        gradient = problem.pick(descent.memory[GRADIENT])
        if not math.isfinite(norm := float(np.sqrt(np.square(gradient).sum()))):
            raise DivergenceError
        optimizer._move(gradient * (self.clip_norm / norm if self.clip_norm and norm > self.clip_norm else 1.0))
        for row, numbers in zip(self._live, [optimizer.params.data, *optimizer.state], strict=True):
            problem.put(row, numbers)
        self.steps = self._written = optimizer.steps

    def _roll_back(self, first: int, keeps: bool) -> None:
        """Steps in Python have moved the model itself. If it `keeps` them, only the copy is out of date."""
        if not keeps:
            self._restore()
            self.steps, self._written = first, self.optimizer.steps
            self.write_back()
        self._descent, self.steps = None, self.optimizer.steps

    def _penalty(self, descent: Descent) -> float:
        if self._decay is None:
            return 0.0
        decay, weights = descent.memory[len(self._live) + 1, : descent.plan.trained], self._live[0]
        return 0.5 * float(np.einsum("i,i,i", decay, weights, np.where(decay, weights, 0), dtype=float))

    def _is_finite(self) -> bool:
        # The first test is quicker, but a Value that is not trained may well hold inf.
        return all(is_finite(row) or is_finite(self.problem.pick(row)) for row in self._live)
