"""Paths that an optimizer takes across an error surface."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap
from matplotlib.patheffects import withStroke

from autograd.diagrams.notation import number
from autograd.support.arguments import count
from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import extent, floats, grid, of_one_row

PATH_COLORS = (style.VERMILION, style.color(0), style.color(2), style.INK, style.color(3), style.color(1))
DEPTHS = LinearSegmentedColormap.from_list("depths", ["#8C99A6", "#FBFCFD"])  # greys leave the colours to the paths


def descent_path(
    f: Callable[..., Any], path: Any, ax: Axes | None = None, *, limits: Any = None, resolution: int = 80
) -> Axes:
    """The error surface of `f`, darker where it is lower, and the steps of `path` across it.

    `f(w)` or `f(a, b)` gives the error, or the error and its gradient as `nn.objective` does. `path` has one row of
    weights per step; a dict of paths by name compares them. One weight gives a curve, and two give contours, or a
    surface on a 3-D `ax`. With more, the picture is of the plane through the first path's end that the paths spread
    over most. `limits` is a `(low, high)` for each axis of the picture.
    """
    paths = {name: _steps(each) for name, each in (path.items() if isinstance(path, Mapping) else [("", path)])}
    widths = {steps.shape[1] for steps in paths.values()}
    if len(widths) != 1:
        raise ValueError(f"Expected paths that all have one number of weights but got {sorted(widths)}.")
    errors = {name: _errors(f, steps) for name, steps in paths.items()}
    kept = [steps[: _before_escape(errors[name])] for name, steps in paths.items()]
    origin, basis = _view(kept)
    box = _box(limits, (np.vstack(kept) - origin) @ basis.T)
    mesh = grid(box, count(resolution, "resolution", least=2) * (5 if len(box) == 1 else 1))
    heights = _errors(f, (origin + place @ basis for place in mesh.reshape(-1, len(box)))).reshape(mesh.shape[:-1])
    if not np.isfinite(heights).any():
        raise ValueError(f"The error is nowhere finite in {box.tolist()}; pass limits around the part that matters.")

    solid = len(box) == 2 and getattr(ax, "name", "") == "3d"
    ax = style.axes(ax, dimensions=3 if solid else 2)
    _draw_surface(ax, mesh, heights)
    names = ["direction 1", "direction 2"] if len(origin) > 2 else ["w"] if len(origin) == 1 else ["w₁", "w₂"]
    if with_height := solid or len(box) == 1:
        box, names = np.vstack([box, extent(heights[np.isfinite(heights)][:, None], 0.05)]), [*names, "error"]
    ax.set(**dict(zip(("xlim", "ylim", "zlim"), box, strict=False)))
    for index, (name, steps) in enumerate(paths.items()):
        places = (steps - origin) @ basis.T
        _draw_path(ax, np.column_stack([places, errors[name]]) if with_height else places, box, name, index)
    ax.plot([], [], "o", color=style.INK, markerfacecolor="white", label="start")
    ax.plot([], [], "*", color=style.INK, markersize=9, label="end")
    style.name_axes(ax, names)
    style.legend(ax)
    return ax


def _steps(path: Any) -> Array:
    """A path's rows, up to where it overflowed."""
    steps = floats(path)
    if steps.ndim == 1:
        steps = steps[:, None]
    if steps.ndim != 2 or not steps.size or not np.isfinite(steps[0]).all():
        raise ValueError(f"A path has one row of weights per step, from a finite start, but got shape {steps.shape}.")
    return steps[np.logical_and.accumulate((np.abs(steps) < 1e100).all(axis=1))]


def _view(paths: list[Array]) -> tuple[Array, Array]:
    """The origin and the unit vectors of the picture, in the space of the weights."""
    width = paths[0].shape[1]
    if width <= 2:
        return np.zeros(width), np.eye(width)
    origin = paths[0][-1]
    moves = np.vstack([*paths, origin]) - origin  # the extra row makes two directions even of one step
    return origin, np.linalg.svd(moves, full_matrices=False)[2][:2]


def _box(limits: Any, places: Array) -> Array:
    width = places.shape[1]
    if limits is not None:
        box = np.atleast_2d(floats(limits))
        if box.shape != (width, 2) or not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
            raise ValueError(f"limits needs a (low, high) for each of {width} axes but is {limits!r}.")
        return box
    box = extent(places, 0.25 if width == 2 else 0.08)
    # A straight path along one axis would otherwise get a sliver of the surface.
    sides = np.ptp(box, axis=1)
    box += np.outer(np.maximum(sides.max() / 3 - sides, 0), [-0.5, 0.5])
    return box


def _before_escape(errors: Array) -> int:
    """How many steps to keep in view. A path that blows up would shrink everything else to a dot."""
    start = np.fmax.reduce(errors[:3])
    if errors[-1] <= 10 * abs(start):
        return len(errors)
    return int(np.flatnonzero(errors <= start).max(initial=0)) + 1


def _errors(f: Callable[..., Any], places: Any) -> Array:
    call = of_one_row(f)
    with np.errstate(all="ignore"):
        results = [call(weights.copy()) for weights in places]
    errors = floats([result[0] if isinstance(result, tuple) else result for result in results])
    if errors.size != len(results):
        raise ValueError(f"f must give one error for a row of weights but gave shape {errors.shape[1:]}.")
    return np.where(np.isfinite(errors), errors, np.nan).ravel()


def _draw_surface(ax: Any, mesh: Array, heights: Array) -> None:
    if heights.ndim == 1:
        ax.plot(mesh, heights, color="#8C99A6", linewidth=2)
        return
    # Levels at quantiles, closer together at the bottom, show a shallow valley as well as the cliffs around it.
    levels = np.unique(np.nanquantile(heights, np.linspace(0, 1, 17) ** 1.6))
    if len(levels) == 1:
        levels = levels + np.array([-1, 1]) * max(1, abs(levels[0]))
    surface, shades = (*mesh.T, heights.T), {"cmap": DEPTHS, "norm": BoundaryNorm(levels, DEPTHS.N)}
    if ax.name == "3d":
        ax.computed_zorder = False  # or the surface may be painted over the paths
        ax.plot_surface(*surface, edgecolor="#66727F55", linewidth=0.3, rcount=40, ccount=40, alpha=0.8, **shades)
        ax.view_init(40, -60)
    else:
        ax.contourf(*surface, levels, **shades)
        lines = ax.contour(*surface, levels, colors="#5F6B78", linewidths=0.4, linestyles="solid")
        ax.clabel(lines, levels[2:-1:3], fmt=partial(number, digits=3), fontsize="x-small", colors="#39434D", zorder=2)


def _draw_path(ax: Axes, steps: Array, box: Array, name: Any, index: int) -> None:
    """Draw a path until it leaves the box for good."""
    inside = np.flatnonzero(((box[:, 0] <= steps) & (steps <= box[:, 1])).all(axis=1))
    last, ends_inside = inside.max(initial=0), len(steps) - 1 in inside
    steps = steps[: last + (1 if ax.name == "3d" else 2)]  # 3-D axes do not clip the step that leaves
    color = PATH_COLORS[index % len(PATH_COLORS)]
    spacing = 1 if len(steps) <= 60 else 0.025  # every step, or else evenly along the line
    look: dict[str, Any] = {"markersize": 3.5, "markevery": spacing, "linewidth": 1.4, "zorder": 3}
    halo = [withStroke(linewidth=2.6, foreground="white")]
    ax.plot(*steps.T, color=color, marker=style.marker(index), label=style.literal(name), path_effects=halo, **look)
    ax.plot(*steps[:1].T, "o", color=color, markerfacecolor="white", markersize=7, markeredgewidth=1.6, zorder=4)
    if ends_inside:
        ax.plot(*steps[-1:].T, "*", color=color, markeredgecolor="white", markersize=14, markeredgewidth=0.7, zorder=5)
