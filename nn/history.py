"""What `fit` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(repr=False)
class History:
    """One number per epoch.

    `loss` is what training minimises: the mean loss of the rows as the epoch met them, plus the l2 penalty at its end.
    `val_loss` and `train_loss` are the pair to compare: the mean loss of the validation rows and of the training rows,
    both at the epoch's end and with no penalty. They are empty if there were no validation rows. Of a large training
    set, a fixed sample is scored: as many rows as there are for validation, and at least 2,000.
    """

    loss: list[float] = field(default_factory=list)
    val_loss: list[float] = field(default_factory=list)
    train_loss: list[float] = field(default_factory=list)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw `train_loss` and `val_loss`, or `loss` if there were no validation rows."""
        from nn.plots import loss_curves

        return loss_curves(self, ax=ax)

    def __repr__(self) -> str:
        last = "".join(f", {name}={curve[-1]:.4g}" for name, curve in vars(self).items() if curve)
        return f"History(epochs={len(self.loss)}{last})"
