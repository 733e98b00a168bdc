"""Which class a model predicts at each point of the plane."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from autograd.support.arguments import count
from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import class_labels, extent, grid, is_classifier, like, outputs, table
from nn.plots.scatter import draw_points, last_step, ring_support_vectors


def decision_regions(
    model: Any,
    X: Any,
    y: Any,
    ax: Axes | None = None,
    *,
    classes: Any = None,
    threshold: float | None = None,
    margins: bool | None = None,
    probabilities: bool = False,
    support_vectors: bool = True,
    resolution: int = 200,
) -> Axes:
    """Tint the plane by predicted class, and draw the boundaries and the points `X`, which have two features.

    `model` is a fitted classifier, an `nn.Module` or a function of one point. Of several outputs the largest wins. One
    output means the second class where it is above `threshold`: by default 0.5 for a probability and 0 for a score.
    With two classes, `margins` draws where the score is ±1, as is the default for an SVM, and `probabilities` draws
    contours of a classifier's `predict_proba`. `support_vectors` circles an SVM's. `classes` names the labels.
    """
    rows = table(X, 2)
    labels, limits = class_labels(y, len(rows)), extent(rows, 0.12)
    mesh = grid(limits, count(resolution, "resolution", least=2))
    places = like(X, mesh.reshape(-1, 2))
    if is_classifier(model):
        if threshold is not None:
            raise ValueError("threshold is for a model with one raw output; a classifier's own predict decides.")
        order, scores = _classifier_scores(model, places)
    else:
        scores = outputs(model, places)
        if scores.ndim == 1 and threshold is None:
            threshold = _threshold(scores, outputs(model, like(X, rows)), labels)
        order, scores = _output_scores(scores, labels, threshold)
    if margins is None:
        margins = len(order) == 2 and "SVC" in type(last_step(model)).__name__ and hasattr(model, "decision_function")
    if (margins or probabilities) and len(order) != 2:
        raise ValueError(f"margins and probabilities need two classes but the model has {len(order)}.")
    if probabilities and not hasattr(model, "predict_proba"):
        raise ValueError("probabilities needs a classifier with predict_proba; for an SVM, fit Platt's probabilities.")

    ax = style.axes(ax)
    _tint(ax, mesh, scores)
    if len(order) == 2 and threshold is not None:
        ax.plot([], [], color=style.INK, linewidth=1.3, label=f"output = {threshold:g}")
    if margins:
        _margins(ax, mesh, outputs(model.decision_function, places) if is_classifier(model) else np.diff(scores))
    if probabilities:
        chances = model.predict_proba(places)[:, 1]
        lines = _contour(ax, mesh, chances, [0.1, 0.3, 0.7, 0.9], linewidths=0.7, linestyles="dotted")
        if lines is not None:
            ax.clabel(lines, fmt="%g", fontsize="small")
    draw_points(ax, X, labels, order + [label for label in np.unique(labels).tolist() if label not in order], classes)
    if support_vectors:
        ring_support_vectors(ax, model, X)
    ax.set(xlim=limits[0], ylim=limits[1])
    if margins and 0.4 < np.ptp(limits[0]) / np.ptp(limits[1]) < 2.5:
        ax.set_aspect("equal")  # a margin is a distance, and looks right only if both axes have one scale
    style.legend(ax)
    return ax


def _classifier_scores(model: Any, places: Any) -> tuple[list[Any], Array]:
    """The classes, and a column of scores for each, such that the largest is what `predict` says."""
    order = np.asarray(model.classes_)
    chosen = np.asarray(model.predict(places)).reshape(-1, 1) == order
    # A smooth score places the boundary between the points of the grid, unless a tuned threshold overrules it.
    for method in ("decision_function", "predict_proba"):
        if len(order) == 2 and hasattr(model, method):
            scores = _columns(np.asarray(getattr(model, method)(places)))
            if (scores.argmax(axis=1) == chosen.argmax(axis=1)).all():
                return order.tolist(), scores
    return order.tolist(), _without_stairs(chosen)


def _without_stairs(chosen: Array) -> Array:
    """Scores for classes that come with none. They keep each point's class, and round off the grid's steps."""
    from scipy.ndimage import gaussian_filter

    side = math.isqrt(len(chosen))
    blurred = gaussian_filter(chosen.reshape(side, side, -1).astype(float), (1.5, 1.5, 0)).reshape(chosen.shape)
    blurred[chosen] = np.maximum(blurred[chosen], np.where(chosen, 0, blurred).max(axis=1) + 1e-6)
    return np.asarray(blurred)


def _output_scores(found: Array, labels: Array, threshold: float | None) -> tuple[list[Any], Array]:
    """The same for raw outputs, where only the labels can say which classes are meant."""
    present = np.unique(labels).tolist()
    if not np.isfinite(found).any():
        raise ValueError("The model gives no finite output here; if its training diverged, lower the learning rate.")
    if found.ndim == 1 and len(present) > 2 and np.isin(found, present).all():
        return present, _without_stairs(np.equal.outer(found, present))
    if found.ndim > 1 and threshold is not None:
        raise ValueError(f"threshold is for a model with one output, but this one has {found.shape[1]}.")
    scores = _columns(found - (threshold or 0.0))
    for order in (present, list(range(scores.shape[1])), [-1, 1]):
        if len(order) == scores.shape[1] and set(present) <= set(order):
            return order, scores
    raise ValueError(
        f"The model's outputs tell {scores.shape[1]} classes apart but y has {len(present)} different labels; "
        "give it one output per class, and number the classes from 0."
    )


def _threshold(everywhere: Array, at_rows: Array, labels: Array) -> float:
    """0.5 for an output that is a probability or was fitted to the labels 0 and 1 themselves, and otherwise 0."""
    if -1 not in labels.tolist() and not ((everywhere < 0) | (everywhere > 1)).any():
        return 0.5
    if set(labels.tolist()) == {0, 1}:
        errors = at_rows - labels.astype(float)
        if abs(errors.mean()) < 0.1 and (errors**2).mean() < 0.26:  # a constant 0.5 scores 0.25
            return 0.5
    return 0.0


def _columns(scores: Array) -> Array:
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores


def _tint(ax: Axes, mesh: Array, scores: Array) -> None:
    winners = scores.argmax(axis=1)
    for index in np.unique(winners).tolist():
        lead = scores[:, index] - np.delete(scores, index, axis=1).max(axis=1, initial=-1e300)
        # A tie goes to the class that argmax picks, as a prediction does.
        lead = np.where(lead == 0, np.where(winners == index, 1e-300, -1e-300), lead).clip(-1e300, 1e300)
        ax.contourf(*mesh.T, _folded(lead, mesh), [0, np.inf], colors=[style.color(index)], alpha=0.2)
        if index != winners.max():  # the last region is already outlined by its neighbours
            _contour(ax, mesh, lead, [0], linewidths=1.3, linestyles="solid")


def _margins(ax: Axes, mesh: Array, scores: Array) -> None:
    ax.contourf(*mesh.T, _folded(scores, mesh), [-1, 1], colors="white", alpha=0.55)
    if _contour(ax, mesh, scores, [-1, 1], linewidths=0.9, linestyles="dashed") is not None:
        ax.plot([], [], color=style.INK, linewidth=0.9, linestyle="dashed", label="margin")


def _contour(ax: Axes, mesh: Array, heights: Array, levels: list[float], **look: Any) -> Any:
    """Lines at those of the `levels` that are crossed, or None if none is."""
    crossed = [level for level in levels if (heights < level).any() and (heights > level).any()]
    return ax.contour(*mesh.T, _folded(heights, mesh), crossed, colors=style.INK, **look) if crossed else None


def _folded(heights: Array, mesh: Array) -> Array:
    """One number per point of the mesh, arranged like `mesh.T[0]`."""
    return heights.reshape(mesh.shape[:2]).T
