"""`flatten`, which leads from images and sequences to a `Layer`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from autograd.arrays.interface import run
from autograd.arrays.loops.elements import copy_into
from autograd.functions.elementwise import scalars
from autograd.support import recording
from nn.looping import example, viewed, zeros


@recording.takes_stored
def flatten(x: Any) -> list[Any]:
    """All that an array or nested lists hold, as one new list, row by row.

    >>> flatten([[1, 2], [3]])
    [1.0, 2.0, 3.0]
    """
    if not (memory := recording.memory()):
        return scalars(x)
    pieces = list(_pieces(viewed(x)))
    out, start = zeros(sum(piece.size for piece in pieces)), 0
    for piece in pieces:
        run(copy_into, out[start : (start := start + piece.size)], piece.ravel())
    return memory.listed(out)


def _pieces(x: Any) -> Iterator[Any]:
    if isinstance(x, (list, tuple)) and any(hasattr(item, "__len__") for item in x):
        for item in x:
            yield from _pieces(item)
    else:
        yield example(x if hasattr(x, "__iter__") else [x], "flatten")
