"""What the scalar loops of layers and losses run on: Values in eager code, and the program's memory under `compile`."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.support import recording

_FEW = 16  # no more separate Values than this are not worth moving into memory


def zeros(*shape: int) -> Any:
    memory = recording.memory()
    return memory.allocated(shape) if memory else np.full(shape, 0.0, object)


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
