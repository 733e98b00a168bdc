"""Explicit maps into spaces where a plane can draw a curve. Wrap one in `FunctionTransformer` for a `Pipeline`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.support.arguments import float_array
from autograd.weights import Array


def quadratic_map(X: Any) -> Array:
    """(x, y) → (x², xy, y², x, y), for one point or for rows of points. A plane there is any conic section here.

    >>> quadratic_map([2, 3]).tolist()
    [4.0, 6.0, 9.0, 2.0, 3.0]
    """
    x, y = _coordinates(X)
    return np.stack([x * x, x * y, y * y, x, y], axis=-1)


def circle_map(X: Any) -> Array:
    """Φ(x₁, x₂) = (x₁², √2·x₁x₂, x₂²), for which Φ(x)·Φ(y) = (x·y)². A circle about the origin becomes a plane.

    >>> round(float(circle_map([1, 2]) @ circle_map([3, 4])), 9)
    121.0
    """
    x, y = _coordinates(X)
    return np.stack([x * x, math.sqrt(2) * x * y, y * y], axis=-1)


def _coordinates(X: Any) -> tuple[Array, Array]:
    """Values stay Values, so that a map can be a stage of a `Sequential`."""
    points = np.asarray(X)
    if points.dtype != object or not any(isinstance(x, Value) for x in points.flat):
        points = float_array(X, np.dtype(float), "X")
    if points.ndim not in (1, 2) or points.shape[-1] != 2:
        raise ValueError(
            f"This map takes a point of two features, or rows of them, but got shape {points.shape}; for more "
            "features use sklearn.preprocessing.PolynomialFeatures."
        )
    return points[..., 0], points[..., 1]
