"""Data and models as users hold them, turned into arrays. A model is known by its methods and not by its class."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd import numbers
from autograd.weights import Array
from nn.module import Module


def floats(data: Any) -> Array:
    """Numbers or Values, in any nesting of lists and arrays, as one float array."""
    array = np.asarray(data)
    return np.asarray(numbers(array) if array.dtype == object else array, dtype=float)


def table(X: Any, *widths: int) -> Array:
    """Check that `X` has finite rows of one of the `widths`."""
    rows = floats(X)
    if rows.ndim == 1 and 1 in widths:
        rows = rows[:, None]
    if rows.ndim != 2 or rows.shape[1] not in widths or not len(rows):
        raise ValueError(
            f"This plot needs rows of {' or '.join(map(str, widths))} features but X has shape {rows.shape}; "
            "pick that many columns, and fit any model on those."
        )
    if not np.isfinite(rows).all():
        row = np.isfinite(rows).all(axis=1).argmin()
        raise ValueError(f"X must be finite but row {row} is {rows[row]}; drop or fill that row.")
    return rows


def class_labels(y: Any, length: int) -> Array:
    """One label per row, from labels, a column of them, or one-hot rows."""
    labels = np.asarray(y)
    if labels.ndim == 2:
        labels = labels[:, 0] if labels.shape[1] == 1 else labels.argmax(axis=1)
    if labels.shape != (length,):
        raise ValueError(f"Expected one label for each of {length} rows but got shape {np.shape(y)}.")
    return labels


def class_name(label: Any, names: Any) -> str:
    """How to show a label: its entry in `names`, if the user gave any."""
    if isinstance(label, (float, np.floating)) and float(label).is_integer():
        label = int(label)
    if names is None:
        return str(label)
    if hasattr(names, "keys") and label in names:
        return str(names[label])
    if not hasattr(names, "keys") and label in range(len(names)):
        return str(names[int(label)])
    raise ValueError(f"classes has no name for the label {label}; pass a list for labels 0, 1, …, or else a dict.")


def column_names(X: Any) -> list[str]:
    """A DataFrame's own names, or x₁, x₂ and x₃."""
    return [str(name) for name in getattr(X, "columns", ("x₁", "x₂", "x₃"))]


def extent(rows: Array, margin: float) -> Array:
    """The low and high end of each column, moved apart by a share of its range. Shaped `(columns, 2)`."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    room = np.where(high > low, margin * (high - low), 1.0)
    return np.column_stack([low - room, high + room])


def grid(limits: Array, resolution: int) -> Array:
    """Evenly spaced points that fill a box, shaped `(resolution, …, columns)`."""
    return np.stack(np.meshgrid(*(np.linspace(low, high, resolution) for low, high in limits)), axis=-1)


def like(X: Any, rows: Array) -> Any:
    """`rows` under the column names of `X`, which an estimator that was fitted on a DataFrame expects."""
    return type(X)(rows, columns=X.columns) if hasattr(X, "iloc") and X.ndim == 2 else rows


def is_classifier(model: Any) -> bool:
    return not isinstance(model, Module) and hasattr(model, "classes_")


def outputs(model: Any, rows: Any) -> Array:
    """What a model gives for each row, shaped `(n,)` or `(n, k)`. A plain function is called on one row at a time."""
    if hasattr(model, "predict"):
        result = model.predict(rows)
    elif hasattr(getattr(model, "__self__", None), "predict") and model.__name__.startswith(("predict", "decision")):
        result = model(rows)
    elif callable(model):
        result = list(map(of_one_row(model), floats(rows)))
    else:
        raise TypeError(f"Expected an nn.Module, a fitted estimator or a function but got a {type(model).__name__}.")
    found = floats(result)
    return found[:, 0] if found.shape[1:] == (1,) else found


def of_one_row(f: Callable[..., Any]) -> Callable[[Array], Any]:
    """`f` as a function of a row, whether it was written as `f(w)` or as `f(a, b)`."""
    try:
        inspect.signature(f).bind(None)
    except TypeError:
        return lambda row: f(*row)
    except ValueError:  # a built-in with no signature
        pass
    return f
