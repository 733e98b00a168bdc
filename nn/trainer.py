"""An optimizer, compiled together with a model's loss."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd import where
from autograd.compiler.tape.descent import Descent, Failure
from autograd.compiler.tape.layout import FIRST_EXTRA, WEIGHTS
from autograd.compiler.tape.recipe import record_update
from autograd.weights import Array
from nn.optimizers import Optimizer
from nn.recorded import RecordedLoss


class DivergenceError(FloatingPointError):
    """The loss or the weights stopped being finite."""


class Trainer:
    """Trains a copy of the weights and of the optimizer's state. Nothing outside changes until `write_back`."""

    @np.errstate(all="ignore")
    def __init__(
        self, recorded: RecordedLoss, optimizer: Optimizer, X: Array, y: Array, batch_size: int, l2: float
    ) -> None:
        self.recorded, self.optimizer, self.data, self.steps = recorded, optimizer, (X, y), optimizer.steps
        state, tape = optimizer.state, recorded.recipe.tape
        # Beside the state, the update may read two more numbers per weight: its decay, and whether it is trained.
        fixed: dict[str, Array] = {"decay": l2 * recorded.penalised()} if l2 else {}
        if len(optimizer.params) < sum(math.prod(tape.sources[total.source]) for total in recorded.recipe.sums):
            fixed["trained"] = np.ones(len(optimizer.params))
        self._kept = FIRST_EXTRA + len(state)
        tiny = float(np.finfo(X.dtype).tiny) * 2**20

        def update(weight: Any, total: Any, *rest: Any) -> Sequence[Any]:
            old, own = rest[: len(state)], dict(zip(fixed, rest[len(state) :], strict=False))
            share, *coefficients = rest[len(state) + len(fixed) :]
            gradient = share * total + own["decay"] * weight if l2 else share * total
            moved, *new = optimizer.update(weight, gradient, old, coefficients)
            if len(new) != len(old):
                raise TypeError(
                    f"update must return the weight and {len(old)} numbers of state but returned {len(new) + 1}."
                )
            # The state of a dead unit decays into the subnormal numbers, on which many processors are 100 times slower.
            new = [where(abs(x) < tiny, 0.0, x) for x in new]
            return [where(own["trained"], moved, weight) if "trained" in own else moved, *new]

        sizes = np.diff(np.arange(0, len(X), batch_size), append=len(X))
        self._coefficients = np.empty((len(sizes), 1 + len(optimizer.coefficients(1.0))), X.dtype)
        self._coefficients[:, 0], self._step_numbers = 1 / sizes, np.arange(1.0, len(sizes) + 1)
        rows = self._kept + len(fixed)
        rule = record_update(update, rows + self._coefficients.shape[1])
        self.descent = Descent(recorded.recipe, self.data, batch_size, rule, rows - FIRST_EXTRA)
        for row, numbers in zip(self.descent.memory[FIRST_EXTRA:], [*state, *fixed.values()], strict=True):
            recorded.put(row, numbers)
        self._decay = self.descent.memory[self._kept] if l2 else None
        self._checkpoint = np.empty_like(self.descent.memory[: self._kept])

    @np.errstate(all="ignore")
    def run(self, epochs: int, rng: np.random.Generator | None, after_epoch: Callable[[float], bool | None]) -> bool:
        """Train, with the rows shuffled by `rng` if there is one, and write back however it ends.

        `after_epoch` gets each epoch's objective and may return True to stop. The result says whether it did.
        """
        try:
            for epoch in range(1, epochs + 1):
                try:
                    objective = self._epoch(rng.permutation(len(self.data[0])) if rng else None)
                except DivergenceError as error:
                    raise DivergenceError(f"Training diverged in epoch {epoch}: {error}") from None
                if after_epoch(objective):
                    return True
        finally:
            self.write_back()
        return False

    @np.errstate(all="ignore")
    def mean_loss(self, X: Array, y: Array, prefix: str = "") -> float:
        """Under the weights as they are now, with no penalty."""
        return float(self.recorded.losses(X, y, self.descent.sources, prefix).mean(dtype=float))

    def _epoch(self, order: Array | None) -> float:
        """Take one epoch's steps and return its objective. After an error, all is as it was at the start."""
        memory, total = self.descent.memory[: self._kept], 0.0
        self._checkpoint[...] = memory
        for column, coefficient in enumerate(self.optimizer.coefficients(self.steps + self._step_numbers), start=1):
            self._coefficients[:, column] = coefficient
        first_step, pauses = self.steps, self.descent.epoch(order, self._coefficients)
        try:
            for losses, failure in pauses:
                total += float(losses.sum(dtype=float))
                if failure or not math.isfinite(total):
                    self._fail(order, failure)
            if not self._is_finite():
                self._fail(order, None)
            self.steps = first_step + len(self._step_numbers)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self._is_finite():
                self.steps = first_step + self.descent.steps_taken
            else:
                memory[...] = self._checkpoint
            raise
        layers = slice(self.descent.offsets[1], None)
        penalty = 0.0 if self._decay is None else (self._decay[layers] * memory[WEIGHTS, layers] ** 2).sum(dtype=float)
        return total / len(self.data[0]) + 0.5 * float(penalty)

    def _trained(self) -> list[Array]:
        """The weights, and then the optimizer's state."""
        return [self.recorded.pick(self.descent.memory[row]) for row in (WEIGHTS, *range(FIRST_EXTRA, self._kept))]

    def _is_finite(self) -> bool:
        # The first test is quicker, but a Value that is not trained may well hold inf.
        return bool(np.isfinite(self.descent.memory[: self._kept]).all() or np.isfinite(self._trained()).all())

    def _fail(self, order: Array | None, failure: Failure | None) -> None:
        """Raise the error that best explains a failed check, or a number that is not finite."""
        # Bad data, such as a label out of range, fails under the weights that the epoch began with too.
        losses = self.recorded.losses(*self.data, self.descent.split(self._checkpoint[WEIGHTS]))
        if failure and self._is_finite():
            place, check, shown = failure
            raise self.recorded.recipe.checks.error(
                check, shown, f"In row {place if order is None else order[place]}: "
            )
        bad = np.flatnonzero(~np.isfinite(losses))
        if len(bad) and self.steps == self.optimizer.steps:  # in the first epoch, where training is not to blame
            raise DivergenceError(
                f"the loss of row {bad[0]} was {losses[bad[0]]} from the start. Check the loss and that row."
            )
        raise DivergenceError("the loss or the weights became inf or NaN. Lower the learning rate, or scale the data.")

    def write_back(self) -> None:
        optimizer = self.optimizer
        if self.steps != optimizer.steps:
            weights, *state = self._trained()
            optimizer.params.data, optimizer.state, optimizer.steps = weights, state, self.steps
