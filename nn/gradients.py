"""The compiled gradient of a model's loss by its parameters, as `fit` and `objective` both need it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograd.compiler.batches.descent import Descent
from autograd.compiler.batches.steps import Update
from autograd.support import recording
from autograd.weights import Array
from nn.parameters import Parameters, Span
from nn.recorded import Loss, Wanted, losses, recorded


@dataclass
class Problem:
    """The mean of `loss(model(x), y)` over the rows, each counted by its share if there are `shares`."""

    model: Any
    loss: Loss
    X: Array
    y: Array
    parameters: Parameters
    shares: Array | None = None
    training: bool = True

    def __post_init__(self) -> None:
        recording.refuse("A model was trained", "A program would not repeat that. Train outside the compiled function.")
        if not callable(self.loss):
            raise TypeError(
                f"loss must be a function of (output, target), such as nn.cross_entropy, but is {self.loss!r}."
            )
        self.wanted = Wanted((self.X.shape[1:], self.y.shape[1:]), self.X.dtype, self.training)
        self.record()

    def record(self) -> None:
        """It costs little if nothing has changed."""
        known = recorded(self.model, self.loss, self.wanted, self.parameters._parts)
        if not known.program.has_gradient:
            raise ValueError(
                "No gradient leads from the loss to the parameters that are to be trained. Check that the optimizer "
                "was made from this model's parameters(), and that the loss uses the output, not only its .data or a "
                "comparison."
            )
        self.recorded = known

    def be_careful(self) -> bool:
        """A quick gradient can be NaN where `backward()` gives a number. False if this one is careful already."""
        if self.wanted.careful:
            return False
        self.wanted = replace(self.wanted, careful=True)
        self.record()
        return True

    @property
    def is_partial(self) -> bool:
        """Whether the parameters share their sources with numbers that must stay as they are."""
        return len(self.parameters) < sum(self.recorded.program.sizes[k] for k in self.recorded.program.trained)

    def descent(self, batch_size: int, update: Update) -> Descent:
        descent = Descent(self.recorded.program, (self.X, self.y), self.shares, batch_size, update)
        starts = ((descent.plan.offsets[source] + start, length) for source, start, length in self.recorded.places)
        self._slices = [slice(start, start + length) for start, length in starts]
        self.refresh(descent)
        return descent

    def refresh(self, descent: Descent) -> None:
        descent.load(self.recorded.captures.read(self.X.dtype))

    def pick(self, row: Array, out: Array | None = None) -> Array:
        """From a row of the latest descent's memory, the entries of the parameters, in their order and in float64."""
        return np.concatenate(
            [row[place] for place in self._slices], out=np.empty(len(self.parameters)) if out is None else out
        )

    def hand_back(self, row: Array) -> None:
        """Set the parameters from such a row."""
        self.parameters._assign(np.concatenate([row[place] for place in self._slices]))

    def put(self, row: Array, numbers: Array) -> None:
        start = 0
        for place in self._slices:
            row[place] = numbers[start : (start := start + place.stop - place.start)]

    def total(self, row_losses: Array, rows: slice | Array) -> float:
        """The sum of the losses of these rows."""
        return float((row_losses if self.shares is None else row_losses * self.shares[rows]).sum(dtype=float))

    def losses(self) -> Array:
        """Of each row, under the model's own weights. A failed check names the first row to fail."""
        return losses(self.model, self.loss, self.X, self.y, training=self.training)

    def penalised(self) -> Array:
        """For each parameter, whether the l2 penalty covers it: it does the weights of layers, but not their biases."""
        parts = self.parameters._parts
        covered = np.concatenate([x.of(x.weights.penalised()) if isinstance(x, Span) else [False] for x in parts])
        if not covered.any():
            raise ValueError(
                "l2 penalises the weights of layers and neurons, but none is being trained. Loose Values cannot be "
                "told from biases, so add their penalty in the loss."
            )
        return covered
