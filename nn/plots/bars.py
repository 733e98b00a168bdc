"""Scores side by side."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from autograd.support.arguments import count
from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import floats

Z = 1.959964  # standard deviations that hold 95% of a normal distribution


def accuracy_bars(accuracies: Mapping[Any, Any], ax: Axes | None = None, *, rows: int | None = None) -> Axes:
    """A bar for each held-out accuracy in a dict by name. Given the number of `rows`, each has a 95% interval."""
    scores = floats(list(accuracies.values()))
    if scores.ndim != 1 or not scores.size or not ((scores >= 0) & (scores <= 1)).all():
        raise ValueError(
            f"Expected one accuracy from 0 to 1 for each name but got {scores}; divide percentages by 100."
        )
    reach = None if rows is None else np.abs(_wilson(scores, count(rows, "rows")) - scores)
    ax = style.axes(ax, (7.0, 0.8 + 0.36 * len(scores)))
    places = np.arange(len(scores))
    bars = ax.barh(places, scores, 0.7, xerr=reach, color=style.color(4), ecolor=style.INK, capsize=3)
    ax.bar_label(bars, [f"{score:.1%}" for score in scores], padding=4)
    ax.set_yticks(places, [style.literal(name) for name in accuracies])
    ax.set(xlim=(0, 1), ylim=(len(scores) - 0.5, -0.5))
    ax.set_xlabel("held-out accuracy" + ("" if rows is None else f" on {rows:,} rows, with 95% intervals"))
    ax.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    return ax


def _wilson(shares: Array, rows: int) -> Array:
    """The low ends and the high ends. Unlike ± two standard errors, this does not shrink to nothing at 100%."""
    spread = Z * np.sqrt(shares * (1 - shares) / rows + Z**2 / (4 * rows**2))
    return np.asarray((shares + Z**2 / (2 * rows) + np.outer([-1, 1], spread)) / (1 + Z**2 / rows))
