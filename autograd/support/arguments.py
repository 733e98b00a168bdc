"""Checks on what users pass to compiled code."""

from __future__ import annotations

import contextlib
from collections import Counter
from numbers import Integral, Real
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array


def count(number: Any, name: str, least: int = 1) -> int:
    """Check that an argument is a whole number of at least `least`."""
    if not isinstance(number, Integral) or isinstance(number, bool):
        raise TypeError(f"{name} must be a whole number but is {number!r}.")
    if int(number) < least:
        raise ValueError(f"{name} must be at least {least} but is {number}.")
    return int(number)


def float_type(dtype: Any) -> np.dtype[Any]:
    """Check a `dtype` argument."""
    for supported in map(np.dtype, ("float64", "float32")):
        with contextlib.suppress(TypeError):
            if supported == np.dtype(dtype):
                return supported
    raise ValueError(f'dtype must be "float64" or "float32" but is {dtype!r}.')


def float_array(data: Any, dtype: np.dtype[Any], name: str) -> Array:
    """Real numbers in any container, as a contiguous array of `dtype`. It is `data` itself if that is one already."""
    if type(data) is np.ndarray and data.dtype is dtype and data.flags.carray:
        return data
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass a dense one, from its .toarray().")
    if isinstance(data, np.ndarray) and hasattr(data, "filled"):  # a masked array
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
        if array.dtype == object and array.size and isinstance(array.flat[0], (list, tuple, np.ndarray)):
            array = np.asarray(data := array.tolist())  # a DataFrame's column that holds an image in each cell
    except ValueError:
        raise ValueError(f"The rows of {name} must have one length, but they differ{_odd_row(data)}.") from None
    if array.dtype.kind not in "biuf":
        array = _from_objects(np.asarray(data, dtype=object), name)
    if array.dtype == dtype:
        return np.require(array, requirements=["C", "A"])
    with np.errstate(over="ignore"):
        return array.astype(dtype, order="C")


def _from_objects(objects: Array, name: str) -> Array:
    """Such as a DataFrame with columns of several types. `astype` alone would read "3" as 3 and None as NaN."""
    for kind in set(map(type, objects.flat)):
        if issubclass(kind, Value):
            raise TypeError(
                f"{name} holds a Value, but compiled code takes plain numbers and builds no graph. "
                "Pass numbers(...) of it, or call the Python function to stay in the graph."
            )
        if not issubclass(kind, (Real, np.bool_)):
            index, entry = next((i, x) for i, x in np.ndenumerate(objects) if not isinstance(x, (Real, np.bool_)))
            place = f" in row {index[0]}" if index else ""
            raise TypeError(f"{name} must hold real numbers but has the {type(entry).__name__} {entry!r:.40}{place}.")
    return objects.astype(float)


def _odd_row(rows: Any) -> str:
    shapes: list[tuple[int, ...]] = []
    for i, row in enumerate(rows):
        try:
            shapes.append(np.shape(row))
        except ValueError:
            return f" inside row {i}"
    usual = Counter(shapes).most_common(1)[0][0]
    odd = next((i for i, shape in enumerate(shapes) if shape != usual), None)
    if odd is None:
        return ""
    if len(usual) == len(shapes[odd]) == 1:
        return f": row {shapes.index(usual)} has {usual[0]} values and row {odd} has {shapes[odd][0]}"
    return f": row {shapes.index(usual)} has shape {usual} and row {odd} has {shapes[odd]}"
