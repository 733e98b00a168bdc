"""`fit`: the whole training loop, compiled."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import Any

import numpy as np

from autograd.support.arguments import count
from autograd.support.forks import hold_during_fork
from autograd.weights import Array
from nn.history import History
from nn.layers import generator
from nn.module import Module
from nn.optimizers import Adam, Optimizer, setting
from nn.parameters import Parameters
from nn.recorded import Loss, RecordedLoss, dtype_of
from nn.rows import column_names, examples, remember_columns, require_same_order
from nn.trainer import DivergenceError, Trainer

_FEWEST_SCORED = 2000  # training rows, for `train_loss`


def fit(
    model: Module,
    X: Any,
    y: Any,
    loss: Loss,
    optimizer: Optimizer | None = None,
    epochs: int = 10,
    batch_size: int | None = 32,
    l2: float = 0,
    validation: tuple[Any, Any] | None = None,
    shuffle: bool = True,
    seed: Any = None,
    progress: bool = True,
) -> History:
    """Minimise the mean of `loss(model(x), y)` over the rows, plus (l2/2)·ΣW² over the layers' weights.

    Only the optimizer's parameters change; None is a fresh Adam for them all. `batch_size=None` is all rows.
    `validation` is a pair `(X, y)` whose mean loss is noted after each epoch, beside that of the training rows.
    `seed` fixes the shuffling.

    Bad input changes nothing. Divergence raises `DivergenceError` and goes back to the start of that epoch. Ctrl-C
    keeps the steps that were finished.
    """
    if not callable(model) or not hasattr(model, "parameters"):
        raise TypeError(f"fit takes a Module first, as in fit(model, X, y, loss), but got a {type(model).__name__}.")
    epochs, l2 = count(epochs, "epochs", least=0), setting(l2, "l2")
    parameters = Parameters(model.parameters())
    optimizer = Adam(parameters) if optimizer is None else _compilable(optimizer)
    columns, targets = column_names(X), column_names(y)
    require_same_order(X, getattr(model, "_columns", []))
    X, y = examples(X, y, dtype_of(parameters))
    batch_size = len(X) if batch_size is None else count(batch_size, "batch_size")
    held_out = None if validation is None else _validation(validation, X, y, columns, targets)
    rng = generator(seed) if shuffle else None

    trainer = Trainer(RecordedLoss(model, loss, X, y, optimizer.params), optimizer, X, y, batch_size, l2)
    if held_out:
        trainer.mean_loss(*held_out, "validation ")  # a bad label is found before anything changes
        sample = _sample(X, y, max(len(held_out[0]), _FEWEST_SCORED))
    history, steps_before = History(), optimizer.steps

    def note(objective: float) -> None:
        history.loss.append(objective)
        if held_out:
            history.val_loss.append(trainer.mean_loss(*held_out, "validation "))
            history.train_loss.append(trainer.mean_loss(*sample))
        if bar is not None:
            latest = (f"{name}={curve[-1]:.4g}" for name, curve in vars(history).items() if curve)
            bar.set_postfix_str(", ".join(latest), refresh=False)
            bar.update()

    try:
        with _progress_bar(epochs) if progress else nullcontext() as bar:
            trainer.run(epochs, rng, note)
    except DivergenceError as error:
        raise DivergenceError(f"{error} The weights and the optimizer are back at the start of that epoch.") from None
    finally:
        if optimizer.steps != steps_before:  # also if it stopped early
            remember_columns(model, columns)
    return history


def _compilable(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer) or type(optimizer).step is not Optimizer.step or "step" in vars(optimizer):
        raise TypeError(
            f"fit cannot compile the step() of the {type(optimizer).__name__} that it got as an optimizer. Pass "
            "nn.SGD(model.parameters(), lr) or nn.Adam(model.parameters()), subclass nn.Optimizer and define "
            "coefficients() and update() in place of step(), or call step() in a loop of your own."
        )
    return optimizer


def _validation(validation: Any, X: Array, y: Array, columns: list[str], targets: list[str]) -> tuple[Array, Array]:
    if not isinstance(validation, (tuple, list)) or len(validation) != 2:
        raise TypeError(f"validation must be a pair (X, y) but is a {type(validation).__name__}.")
    require_same_order(validation[0], columns, "validation X")
    require_same_order(validation[1], targets, "validation y")
    held_out = examples(validation[0], validation[1], X.dtype, "validation ")
    for name, theirs, ours in zip("Xy", held_out, (X, y), strict=True):
        if theirs.shape[1:] != ours.shape[1:]:
            raise ValueError(
                f"validation {name} has shape {theirs.shape}, but {name} has {ours.shape}; the widths must match."
            )
    return held_out


def _sample(X: Array, y: Array, size: int) -> tuple[Array, Array, str]:
    """The same rows in every run, and what an error calls them. To score them all would add a third to an epoch."""
    if len(X) <= size:
        return X, y, ""
    rows = np.random.default_rng(0).choice(len(X), size, replace=False)
    return X[rows], y[rows], "the sample for train_loss, "


def _progress_bar(epochs: int) -> Any:
    from tqdm.std import TqdmDefaultWriteLock, tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # it needs no thread of its own

    # The default adds a lock between processes, which a forked child can inherit in a state that blocks both for good.
    Bar.set_lock(hold_during_fork(TqdmDefaultWriteLock.th_lock))
    return Bar(total=epochs, desc="fit", unit="epoch", file=sys.stdout)  # a notebook would show stderr in red
