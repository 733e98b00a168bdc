"""The look that all plots share. Colour is never the only cue: classes and paths also differ in marker."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from autograd.weights import Array

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#F0E442")
MARKERS = "os^DvPX<>p*"
INK = "#222222"
VERMILION = "#D55E00"


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def shades(numbers: Array, unsigned: str) -> dict[str, Any]:
    """The scale for `imshow`: the colour map `unsigned` from 0 up, or blue through white to red if any is negative."""
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0) or 1.0
    if (numbers < 0).any():
        return {"cmap": "RdBu_r", "vmin": -largest, "vmax": largest}
    return {"cmap": unsigned, "vmin": 0, "vmax": largest}


def axes(ax: Axes | None, size: tuple[float, float] = (5.6, 4.2), dimensions: int = 2) -> Axes:
    """The given Axes, or a new figure's. No global setting of matplotlib is touched."""
    if ax is None:
        ax = plt.figure(figsize=size, layout="constrained").add_subplot(projection="3d" if dimensions == 3 else None)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes but is a {type(ax).__name__}.")
    if (ax.name == "3d") != (dimensions == 3):
        needed = 'projection="3d"' if dimensions == 3 else "no projection"
        raise ValueError(f"This plot has {dimensions} dimensions; pass an Axes made with {needed}, or none.")
    if dimensions == 3:
        _open_box(ax)
    else:
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def _open_box(ax: Any) -> None:
    ax.set_box_aspect(None, zoom=0.9)  # or the label of the third axis falls off the figure
    ax.locator_params(nbins=5)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_pane_color("#FAFAFA")
    ax.tick_params(labelsize="small")


def legend(ax: Axes, **placement: Any) -> None:
    """List the artists that have a label, points before lines and each label once."""
    found = sorted(zip(*ax.get_legend_handles_labels(), strict=True), key=lambda entry: entry[0] in ax.lines)
    entries = {label: handle for handle, label in found}
    if entries:
        ax.legend(entries.values(), entries, fontsize="small", framealpha=0.9, edgecolor="#DDDDDD", **placement)


def finished(ax: Axes) -> Axes:
    """Give a plot of curves its grid and its legend."""
    ax.grid(color="#EBEBEB")
    ax.set_axisbelow(True)
    legend(ax)
    return ax


def literal(name: Any) -> str:
    """A user's name for something, such that matplotlib neither reads $…$ as mathematics nor hides a leading _."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def name_axes(ax: Axes, names: list[str]) -> None:
    ax.set(**{f"{axis}label": literal(name) for axis, name in zip("xyz", names, strict=False)})
