"""Plots made of lines: loss by epoch, accuracy by amount of data, and a fitted function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from nn.plots import style
from nn.plots.inputs import column_names, extent, floats, grid, like, outputs, table


def loss_curves(history: Any, ax: Axes | None = None, *, log: bool | None = None) -> Axes:
    """The loss by epoch, with the validation loss dashed.

    `history` is what `fit` returns, a list of losses, or a dict of either by name. The scale is logarithmic if `log`,
    and by default when the losses are positive and span more than a factor of 50.
    """
    ax = style.axes(ax, (5.6, 3.6))
    named, taken = isinstance(history, Mapping), len({str(line.get_color()) for line in ax.lines})
    for index, (name, run) in enumerate(history.items() if named else [("training", history)], start=taken):
        # `loss` holds the penalty and lags behind the weights, so it cannot stand beside the validation loss.
        _loss_curve(ax, getattr(run, "train_loss", None) or getattr(run, "loss", run), name, index, "solid")
        if len(validation := getattr(run, "val_loss", ())):
            label = f"{name}, validation" if named else "validation"
            _loss_curve(ax, validation, label, index if named else index + 1, "dashed")
    if log is None:
        losses = np.concatenate([[], *(np.asarray(line.get_ydata(), dtype=float) for line in ax.lines)])
        losses = losses[np.isfinite(losses)]
        log = bool(losses.size and 0 < 50 * losses.min() < losses.max())
    ax.set(xlabel="epoch", ylabel="loss", yscale="log" if log else "linear")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return style.finished(ax)


def _loss_curve(ax: Axes, losses: Any, name: Any, index: int, linestyle: str) -> None:
    curve = floats(losses)
    if curve.ndim != 1:
        raise ValueError(f"Expected one loss per epoch but got shape {curve.shape}; pass several runs as a dict.")
    look: dict[str, Any] = {"marker": style.marker(index), "markersize": 4, "markevery": max(1, len(curve) // 10)}
    epochs = np.arange(1, len(curve) + 1)
    ax.plot(epochs, curve, color=style.color(index), linestyle=linestyle, label=style.literal(name), **look)


def learning_curves(sizes: Any, accuracies: Mapping[Any, Any], ax: Axes | None = None) -> Axes:
    """Held-out accuracy as the training set grows, for each model in a dict by name.

    An entry has one accuracy per size. If it has a row per size, as from scikit-learn's `learning_curve`, the line
    is their mean and a band spans one standard deviation.
    """
    ax, counts = style.axes(ax, (5.6, 3.6)), floats(sizes)
    for index, (name, scores) in enumerate(accuracies.items()):
        trials = floats(scores)
        if trials.shape[:1] != counts.shape:
            raise ValueError(
                f"Expected an accuracy for each of {counts.size} sizes but {name} has shape {trials.shape}."
            )
        if (trials > 1).any():
            raise ValueError(f"An accuracy is at most 1 but {name} has {trials.max():g}; divide percentages by 100.")
        trials = trials.reshape(len(counts), -1)
        mean, spread = trials.mean(axis=1), trials.std(axis=1)
        ax.plot(counts, mean, color=style.color(index), marker=style.marker(index), label=style.literal(name))
        if trials.shape[1] > 1:
            ax.fill_between(counts, mean - spread, mean + spread, color=style.color(index), alpha=0.15, linewidth=0)
    ax.set(xscale="log", xlabel="training examples", ylabel="held-out accuracy")
    if len(counts) <= 8:
        ax.set_xticks(counts, [f"{size:,.0f}" for size in counts])
        ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    return style.finished(ax)


def fitted_curve(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Points with one feature, and the curve that a model draws through them. A dict of models compares them."""
    rows, targets = table(X, 1), floats(y).ravel()
    if len(targets) != len(rows):
        raise ValueError(f"Expected one target for each of {len(rows)} rows but got shape {np.shape(y)}.")
    along = grid(extent(rows, 0.03), 400)
    ax = style.axes(ax, (5.6, 3.6))
    ax.scatter(rows[:, 0], targets, s=16, color=style.INK, alpha=0.6, linewidths=0, label="data", zorder=3)
    for index, (name, each) in enumerate(model.items() if isinstance(model, Mapping) else [("model", model)]):
        dashes = ("solid", "dashed", "dashdot", "dotted")[index % 4]
        ax.plot(along, outputs(each, like(X, along)), color=style.color(index), ls=dashes, label=style.literal(name))
    style.name_axes(ax, [column_names(X)[0] if hasattr(X, "columns") else "x", "y"])
    return style.finished(ax)
