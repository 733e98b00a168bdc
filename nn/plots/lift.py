"""Points lifted into three dimensions, and the plane that separates them there."""

from __future__ import annotations

from itertools import combinations, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import class_labels, column_names, extent, grid, like, outputs, table
from nn.plots.scatter import draw_points, ring_support_vectors


def separating_plane(
    model: Any, X: Any, y: Any, ax: Axes | None = None, *, classes: Any = None, features: Any = None
) -> Axes:
    """Points `X` with three features, such as Φ(x), and the plane on which a linear model of them scores 0.

    `model` is a two-class classifier with a `decision_function`, an `nn.Module` or a function of one point. The view
    is almost along the plane, so that the gap shows. `classes` names the labels and `features` the three axes.
    """
    rows = table(X, 3)
    labels, limits = class_labels(y, len(rows)), extent(rows, 0.05)
    normal, offset = _plane(getattr(model, "decision_function", model), X, limits)
    space: Any = style.axes(ax, (5.6, 5.0), dimensions=3)
    draw_points(space, X, labels, np.unique(labels).tolist(), classes)
    ring_support_vectors(space, model, X)
    if len(corners := _cut(normal, offset, limits)) >= 3:
        look = {"facecolor": "#88888855", "edgecolor": style.INK, "linewidth": 0.8}
        space.add_collection3d(Poly3DCollection([corners], label="separating plane", **look))
    space.set(xlim=limits[0], ylim=limits[1], zlim=limits[2])
    _look_along(space, normal * np.ptp(limits, axis=1) / space.get_box_aspect())
    style.name_axes(space, column_names(X) if features is None else list(features))
    style.legend(space, loc="upper left")
    return space  # type: ignore[no-any-return]


def _plane(score: Any, X: Any, limits: Array) -> tuple[Array, float]:
    """w and b of the score w·x + b, found by trying it. Behind a scaler, coef_ would be in other units."""
    probes = grid(limits, 4).reshape(-1, 3)
    scores = outputs(score, like(X, probes))
    if scores.ndim != 1:
        raise ValueError(f"One plane needs one score per point but the model gives {scores.shape[1]}; use two classes.")
    centred = probes - probes.mean(axis=0)
    normal = centred.T @ scores / (centred**2).sum(axis=0)  # least squares, as the columns of a grid are orthogonal
    if not np.abs(centred @ normal + scores.mean() - scores).max() <= 1e-4 * np.abs(scores).max():
        raise ValueError(
            "The model's score is not linear in the three features, so it has no plane; "
            "fit a linear kernel, or a neuron with no activation, on the lifted points."
        )
    return normal, float(scores.mean() - probes.mean(axis=0) @ normal)


def _cut(normal: Array, offset: float, limits: Array) -> Array:
    """The polygon in which the plane cuts the box, with its corners in order."""
    found = []
    for a, b in combinations(np.array(list(product(*limits))), 2):
        at_a, at_b = a @ normal + offset, b @ normal + offset
        if np.count_nonzero(a != b) == 1 and (at_a > 0) != (at_b > 0):  # an edge of the box that crosses the plane
            found.append(a + (b - a) * at_a / (at_a - at_b))
    corners = np.reshape(found, (-1, 3))
    if not found:
        return corners
    # A convex polygon keeps its order when it is flattened along the axis that it faces most.
    u, v = np.delete(corners - corners.mean(axis=0), np.abs(normal).argmax(), axis=1).T
    return corners[np.argsort(np.arctan2(v, u))]


def _look_along(space: Any, normal: Array) -> None:
    """Turn the camera to about 6° off the plane, and from there towards a corner, where all three axes can be read."""
    elevation, azimuth = np.radians(np.meshgrid(np.arange(10, 31), np.arange(-180, 180)))
    eye = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], -1)
    tilt = np.abs(eye @ normal) / (np.linalg.norm(normal) or 1.0)
    cost = 20 * np.abs(tilt - np.sin(np.radians(6))) + 2 * np.abs(elevation - 0.3)
    cost += np.abs(np.cos(2 * azimuth)) + 0.05 * np.abs(azimuth + 1.0)
    space.set_proj_type("ortho")  # perspective would open the plane at one end
    space.view_init(*np.degrees([elevation.flat[cost.argmin()], azimuth.flat[cost.argmin()]]))
