"""The array of Values that the engine hands out, such as the argument of a differentiated or compiled function.

NumPy assumes that an object array holds no NaN: it would sort one anywhere, lose it in `max` and keep it in
`nan_to_num`. Only a subclass can step in. `arrays.ufuncs` gives it NumPy's protocols.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def _ordering(method: Callable[..., Any]) -> Any:
    def checked(array: ValueArray, *args: Any, **kwargs: Any) -> Any:
        if any(x != x for x in array.flat):
            raise ValueError(f"{method.__name__} cannot order Values when one is NaN. Leave those out with x[x == x].")
        return method(array, *args, **kwargs)

    return checked


class ValueArray(np.ndarray[Any, Any]):
    """An object array of Values that gives what an array of floats gives, or raises."""

    sort, argsort = _ordering(np.ndarray.sort), _ordering(np.ndarray.argsort)
    partition, argpartition = _ordering(np.ndarray.partition), _ordering(np.ndarray.argpartition)
    argmax, argmin = _ordering(np.ndarray.argmax), _ordering(np.ndarray.argmin)
    searchsorted = _ordering(np.ndarray.searchsorted)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def as_value_array(result: Any) -> Any:
    """A plain object array as a `ValueArray`, and anything else as it is."""
    return result.view(ValueArray) if type(result) is np.ndarray and result.dtype == object else result
