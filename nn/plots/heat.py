"""A table of numbers as a grid of shades."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nn.plots import style
from nn.plots.inputs import floats

MOST_NAMES = 60  # along one side; more would run into each other


def heat_map(table: Any, ax: Axes | None = None, *, rows: Any = None, columns: Any = None, key: bool = True) -> Axes:
    """A cell for each number, from white at 0 to deep blue. If any is negative, from blue through white to red.

    `rows` and `columns` name them, as a DataFrame's own names do by default. A NaN, such as a place that attention may
    not look at, is grey. `key` adds a bar that explains the shades.
    """
    cells = floats(table)
    if cells.ndim != 2 or not cells.size:
        raise ValueError(f"Expected a table with rows and columns but got shape {cells.shape}; pass one at a time.")
    if hasattr(table, "columns"):
        rows = getattr(table, "index", None) if rows is None else rows
        columns = table.columns if columns is None else columns
    names = [_names(rows, len(cells), "rows"), _names(columns, cells.shape[1], "columns")]
    ax = style.axes(ax, (5.6, 4.8))
    shades = style.shades(cells, "Blues")
    cells = cells.clip(shades["vmin"], shades["vmax"])  # matplotlib would leave out an infinity, as it does a NaN
    image = ax.imshow(
        cells, interpolation="nearest", aspect="equal" if 0.25 <= np.divide(*cells.shape) <= 4 else "auto", **shades
    )
    ax.set_facecolor("#E4E4E4")
    for axis, texts in zip((ax.yaxis, ax.xaxis), names, strict=True):
        if texts:
            axis.set_ticks(range(len(texts)), texts)
        else:
            axis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    ax.tick_params(length=0, labelsize="small" if max(cells.shape) > 16 else "medium")
    if any(len(text) > 3 for text in names[1]):
        ax.tick_params("x", labelrotation=90)
    else:  # hung from their tops, short and tall letters would not line up
        ax.tick_params("x", pad=12)
        for label in ax.get_xticklabels():
            label.set_verticalalignment("baseline")
    ax.spines[:].set_visible(False)
    if key:
        ax.figure.colorbar(image, ax=ax, shrink=0.8).outline.set_visible(False)
    return ax


def _names(names: Any, length: int, what: str) -> list[str]:
    """The texts along one side, or none if it is to be numbered."""
    texts = [] if names is None else [style.literal(name) for name in names]
    if names is not None and len(texts) != length:
        raise ValueError(f"{what} has {len(texts)} names but the table has {length} {what}.")
    return texts if length <= MOST_NAMES else []
