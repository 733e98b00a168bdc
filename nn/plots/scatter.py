"""Labelled points, and the rings around support vectors."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import class_labels, class_name, column_names, floats, like, table


def points(X: Any, y: Any, ax: Axes | None = None, *, classes: Any = None) -> Axes:
    """Rows of two or three features, with a colour and a marker for each label. `classes` names the labels."""
    rows = table(X, 2, 3)
    labels = class_labels(y, len(rows))
    ax = style.axes(ax, dimensions=rows.shape[1])
    draw_points(ax, X, labels, np.unique(labels).tolist(), classes)
    style.legend(ax)
    return ax


def draw_points(ax: Axes, X: Any, labels: Array, order: list[Any], names: Any) -> None:
    """Scatter the rows of `X`. A label's place in `order` picks its colour."""
    rows = floats(X)
    look: dict[str, Any] = {"s": _area(len(rows)), "edgecolors": "white", "linewidths": 0.5, "zorder": 3}
    for index, label in enumerate(order):
        name = style.literal(class_name(label, names))
        _scatter(ax, rows[labels == label], c=style.color(index), marker=style.marker(index), label=name, **look)
    style.name_axes(ax, column_names(X)[: rows.shape[1]])


def ring_support_vectors(ax: Axes, model: Any, X: Any) -> None:
    """Circle the support vectors, if the model has any."""
    rows, model = floats(X), getattr(model, "best_estimator_", model)
    vectors = np.asarray(getattr(last_step(model), "support_vectors_", ()))
    if vectors.size and len(getattr(model, "steps", ())) > 1:
        # A pipeline's support vectors are in the coordinates of its last step, so find the rows that land on them.
        from scipy.spatial import KDTree

        distances, _ = KDTree(vectors).query(floats(model[:-1].transform(like(X, rows))))
        vectors = rows[distances <= 1e-6 * np.abs(vectors).max()]
    if vectors.size:
        look = {"facecolors": "none", "edgecolors": style.INK, "linewidths": 0.8, "zorder": 4}
        _scatter(ax, vectors, s=3.4 * _area(len(rows)), label="support vector", **look)


def last_step(model: Any) -> Any:
    """The estimator inside any searches and pipelines."""
    if hasattr(model, "best_estimator_"):
        return last_step(model.best_estimator_)
    return last_step(model[-1]) if hasattr(model, "named_steps") else model


def _scatter(ax: Axes, rows: Array, **look: Any) -> None:
    if ax.name == "3d":
        look["depthshade"] = False  # a faded colour would pass for another class
    ax.scatter(*rows.T, **look)


def _area(count: int) -> float:
    return float(np.clip(320 / count**0.5, 6, 70))
