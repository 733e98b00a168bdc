"""Checking a user's data, which may be lists, arrays or DataFrames."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.arrays.objects import is_proxy
from autograd.functions.elementwise import scalars
from autograd.support import recording
from autograd.support.arguments import float_array
from autograd.weights import Array
from nn.looping import floats, is_for_loops, viewed


def one_example(values: Any, taker: str, way_out: str = "call it for each row") -> list[Any]:
    """The Values and floats of a number or a flat sequence."""
    values = viewed(values)
    _refuse_batch(values, taker, way_out)
    return scalars(list(values) if is_proxy(values) else values)


def one_vector(values: Any, taker: str, way_out: str = "call it for each row", any_length: bool = False) -> Any:
    """The same, but what a program can loop over stays whole. `is_for_loops` tells which it is."""
    values = viewed(values, any_length)
    if not is_for_loops(values):
        return recording.new(one_example(values, taker, way_out))
    _refuse_batch(values, taker, way_out)
    return floats(values)


def is_nested(values: Any) -> bool:
    first = values[0] if isinstance(values, (list, tuple)) and values else None
    return isinstance(first, (list, tuple)) or is_proxy(first) or getattr(values, "ndim", 1) > 1


def _refuse_batch(values: Any, taker: str, way_out: str) -> None:
    if is_nested(values):
        raise ValueError(f"{taker} takes one example but got a batch of {len(values)}; {way_out}.")


def column_names(X: Any) -> list[str]:
    """Those of a DataFrame, or none."""
    return [str(name) for name in getattr(X, "columns", ())]


def require_same_order(X: Any, trained_on: list[str], name: str = "X") -> None:
    """Columns go by position, so the same names in another order would give nonsense."""
    names = column_names(X)
    if names != trained_on and sorted(names) == sorted(trained_on):
        labels = dict(zip(names, X.columns, strict=True))  # they may be numbers
        order = [labels[each] for each in trained_on]
        raise ValueError(f"{name} has the training columns in another order; pass {name}[{order}].")


def remember_columns(model: Any, names: list[str]) -> None:
    """Note what a model was trained on. Rows that have no names leave the earlier ones in force."""
    if names:
        vars(model)["_columns"] = names


def features(X: Any, dtype: np.dtype[Any], name: str = "X") -> Array:
    """A contiguous array with one example along its first axis. A flat sequence is one feature."""
    array = float_array(X, dtype, name)
    if not array.ndim:
        raise ValueError(f"{name} must have one row per example but is a single number.")
    if 0 in array.shape[1:]:
        raise ValueError(f"{name} has no columns.")
    return array[:, None] if array.ndim == 1 else array


def checked_weights(sample_weight: Any, X: Array) -> Array:
    """One for each row: finite, at least 0, and not all 0."""
    weights = float_array(sample_weight, np.dtype(float), "sample_weight")
    if weights.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"sample_weight must have one number for each of {len(X)} rows but has shape {weights.shape}.")
    _require_finite(weights := weights.ravel(), "sample_weight")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative but is {weights.min()} at row {weights.argmin()}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row, so there is nothing to learn from.")
    return weights


def row_weights(sample_weight: Any, X: Array) -> Array | None:
    """One for each row, scaled to a mean of 1."""
    if sample_weight is None:
        return None
    weights = checked_weights(sample_weight, X)
    weights = weights / weights.max()  # whose sum cannot overflow
    return np.asarray(weights / weights.mean(), X.dtype)


def examples(X: Any, y: Any, dtype: np.dtype[Any], prefix: str = "") -> tuple[Array, Array]:
    """Finite features and targets for the same rows. A single column of targets becomes a flat array."""
    x_name, y_name = f"{prefix}X", f"{prefix}y"
    rows, targets = features(X, dtype, x_name), float_array(y, dtype, y_name)
    if not targets.ndim:
        raise ValueError(f"{y_name} must have one target per example but is a single number.")
    if len(rows) != len(targets):
        raise ValueError(
            f"{x_name} has {len(rows)} rows but {y_name} has {len(targets)}; they must have the same length."
        )
    if not targets.size:
        raise ValueError(
            f"{x_name} has no rows; at least one example is needed." if not len(rows) else f"{y_name} has no columns."
        )
    _require_finite(rows, x_name)
    _require_finite(targets, y_name)
    return rows, targets[:, 0] if targets.shape[1:] == (1,) else targets


def is_finite(array: Array) -> bool:
    """A sum reads each number once and writes nothing. Only if it overflows need they be looked at one by one."""
    if array.size < 20_000:  # the sum has a longer start
        return bool(np.count_nonzero(np.isfinite(array)) == array.size)
    with np.errstate(all="ignore"):
        return math.isfinite(np.einsum("i->", array.reshape(-1))) or bool(np.isfinite(array).all())


def _require_finite(array: Array, name: str) -> None:
    if not is_finite(array):
        row, *rest = map(int, np.unravel_index(np.isfinite(array).argmin(), array.shape))
        found = "NaN" if np.isnan(array[(row, *rest)]) else f"inf, or a number too large for {array.dtype},"
        place = f", entry {rest}" if len(rest) > 1 else f", column {rest[0]}" if rest else ""
        raise ValueError(f"{name} holds {found} at row {row}{place}; drop that row or fill it in.")
