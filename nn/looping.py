"""What the scalar loops of layers and losses run on: Values in eager code, and the program's memory under `compile`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.arrays.interface import array, as_array
from autograd.arrays.objects import as_value_array, is_proxy
from autograd.functions.elementwise import unmasked
from autograd.support import recording

_FEW = 16  # no more separate Values than this are not worth moving into memory


def zeros(*shape: int) -> Any:
    memory = recording.memory()
    return memory.allocated(shape) if memory else as_value_array(np.full(shape, 0.0, object))


def viewed(x: Any, any_length: bool = False) -> Any:
    """An argument of a function that `takes_stored`, in a form that is safe to read."""
    memory = recording.memory()
    return memory.viewed(x, any_length) if memory else x


def is_for_loops(x: Any) -> bool:
    """Whether a program should loop over this sequence, where eager code makes one node of all its items."""
    memory = recording.memory()
    if memory is None:
        return False
    return memory.is_stored(x) or (isinstance(x, np.ndarray) and not hasattr(x, "mask") and x.size > _FEW)


def example(x: Any, taker: str, as_floats: bool = True) -> Any:
    """The input of a layer as an array, which may be the user's own and so is only to be read."""
    x = unmasked(list(x) if isinstance(x := viewed(x), Iterator) else x)
    try:
        found = as_array(x)
    except ValueError:
        raise ValueError(f"{taker} takes rows of one length, but those that it got differ; pad them.") from None
    if found.dtype.kind in "SU":
        raise TypeError(f"{taker} takes numbers but got text; give each word or letter a number first.")
    if not recording.memory():
        return array(found)
    if not is_proxy(found) and not isinstance(x, np.ndarray):
        recording.new(found)
    return floats(found) if as_floats else found


def floats(x: Any) -> Any:
    """Eager code makes floats of an array's numbers. Left as they are, those of a `uint8` array would wrap round."""
    return x if isinstance(x, list) or x.dtype in (float, object) else recording.new(x.astype(float))
