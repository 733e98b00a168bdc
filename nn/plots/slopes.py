"""A function of one number, with the slope that the engine gives it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from autograd import numbers, value_and_grad
from nn.plots import style
from nn.plots.inputs import floats

POINTS = 401


def function_and_slope(f: Callable[[Any], Any], ax: Axes | None = None, *, limits: Any = (-4, 4)) -> Axes:
    """The curve of `f`, a function of one Value, from `limits[0]` to `limits[1]`, with its derivative dashed."""
    ends = floats(limits)
    if ends.shape != (2,) or not (np.isfinite(ends).all() and ends[0] < ends[1]):
        raise ValueError(f"limits needs a (low, high) but is {limits!r}.")
    along, both = np.linspace(ends[0], ends[1], POINTS), value_and_grad(f)
    values, slopes = np.array([numbers(both(x)) for x in along.tolist()]).T
    ax = style.axes(ax, (5.6, 3.6))
    ax.plot(along, values, color=style.color(0), linewidth=2, label="value")
    ax.plot(along, slopes, color=style.color(1), linewidth=2, linestyle="dashed", label="slope")
    ax.set_xlabel("x")
    return style.finished(ax)
