"""`fit`: the whole training loop, compiled."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from autograd.core.value import as_float
from autograd.support.arguments import count
from autograd.support.conditions import Condition
from autograd.support.forks import hold_during_fork
from autograd.weights import Array
from nn.gradients import Problem
from nn.history import History
from nn.module import Module
from nn.optimizers import Adam, Optimizer, setting
from nn.parameters import Parameters
from nn.recorded import Loss, dtype_for, dtype_of, losses
from nn.rows import column_names, examples, remember_columns, require_same_order, row_weights
from nn.trainer import Chance, DivergenceError, Trainer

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
    sample_weight: Any = None,
    clip_norm: float | None = None,
    patience: int | None = None,
    callback: Callable[[int, History], Any] | None = None,
) -> History:
    """Minimise the mean of `loss(model(x), y)` over the rows, plus (l2/2)·ΣW² over the layers' weights.

    Only the optimizer's parameters change; None is a fresh Adam for them all. `batch_size=None` is all rows.
    `validation` is a pair `(X, y)` whose mean loss is noted after each epoch, beside that of the training rows.
    `seed` fixes the shuffling and dropout.

    `sample_weight` is scaled to a mean of 1. `clip_norm` bounds the norm of each step's whole gradient. It stops after
    `patience` epochs with no better validation loss, and either way leaves the model with its best weights.
    `callback(epoch, history)` is called after each epoch, counted from 1, and may return True to stop.

    Bad input changes nothing. Divergence raises `DivergenceError` and goes back to the start of that epoch. Ctrl-C
    keeps the steps that were finished.
    """
    if not callable(model) or not hasattr(model, "parameters"):
        raise TypeError(f"fit takes a Module first, as in fit(model, X, y, loss), but got a {type(model).__name__}.")
    epochs, l2 = count(epochs, "epochs", least=0), setting(l2, "l2")
    is_fresh, optimizer = optimizer is None, Adam(model.parameters()) if optimizer is None else _compilable(optimizer)
    columns, targets = column_names(X), column_names(y)
    require_same_order(X, getattr(model, "_columns", []))
    X, y = examples(X, y, dtype_of(optimizer.params) if is_fresh else dtype_for(model, optimizer.params))
    batch_size = len(X) if batch_size is None else count(batch_size, "batch_size")
    held_out = None if validation is None else _validation(validation, X, y, columns, targets)
    clip_norm, best = _bound(clip_norm), _Best(patience, held_out, optimizer.params)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (epoch, history) but is {callback!r:.40}.")
    chance, problem = Chance(seed, shuffle), Problem(model, loss, X, y, optimizer.params, row_weights(sample_weight, X))
    trainer = Trainer(problem, optimizer, batch_size, l2, clip_norm)

    def mean_loss(X: Array, y: Array, prefix: str) -> float:
        trainer.write_back()
        with np.errstate(all="ignore"):
            return float(losses(model, loss, X, y, prefix).mean(dtype=float))

    if held_out:
        mean_loss(*held_out, "validation ")  # a bad label is found before anything changes
        sample = _sample(X, y, max(len(held_out[0]), _FEWEST_SCORED))
    history, steps_before, errors = History(), optimizer.steps, np.geterr()

    def note(objective: float) -> bool:
        history.loss.append(objective)
        if held_out:
            history.val_loss.append(mean_loss(*held_out, "validation "))
            history.train_loss.append(mean_loss(*sample))
        if bar is not None:
            latest = (f"{name}={curve[-1]:.4g}" for name, curve in vars(history).items() if curve)
            bar.set_postfix_str(", ".join(latest), refresh=False)
            bar.update()
        stops = best.is_long_past(history.val_loss)
        if callback is not None:
            trainer.write_back()
            remember_columns(model, columns)
            with np.errstate(**errors):
                answer = callback(len(history.loss), history)
            stops |= isinstance(answer, (bool, np.bool_, Condition)) and bool(answer)  # not what a `write` returned
            trainer.start_afresh()
        return stops

    try:
        with _progress_bar(epochs) if progress else nullcontext() as bar:
            trainer.run(epochs, chance, note)
        best.restore()
    except DivergenceError as error:
        raise DivergenceError(f"{error} The weights and the optimizer are back at the start of that epoch.") from None
    finally:
        if optimizer.steps != steps_before:  # also if it stopped early
            remember_columns(model, columns)
    return history


def _bound(clip_norm: Any) -> float | None:
    if clip_norm is not None and not as_float(clip_norm) > 0:
        raise ValueError(f"clip_norm must be above 0, or None for no bound, but is {clip_norm}.")
    return None if clip_norm is None else float(clip_norm)


class _Best:
    """The weights with the lowest validation loss so far. With no `patience` it does nothing."""

    def __init__(self, patience: Any, held_out: object, parameters: Parameters) -> None:
        self.patience = None if patience is None else count(patience, "patience")
        if patience is not None and held_out is None:
            raise ValueError("patience goes by the validation loss; pass validation=(X, y) as well.")
        self.parameters, self.loss, self.epoch, self.weights = parameters, math.inf, 0, list[Array]()

    def is_long_past(self, curve: list[float]) -> bool:
        if self.patience is not None and curve[-1] < self.loss:
            self.loss, self.epoch, self.weights = curve[-1], len(curve), [np.array(self.parameters.data)]
        return self.patience is not None and len(curve) - self.epoch >= self.patience

    def restore(self) -> None:
        for weights in self.weights:
            self.parameters.data = weights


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
        length = f" of {len(validation)}" if isinstance(validation, (tuple, list)) else ""
        raise TypeError(f"validation must be a pair (X, y) but is a {type(validation).__name__}{length}.")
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
