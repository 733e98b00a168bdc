"""Loops over any number of axes.

For the shape (2, 3), `each` is `for i in range(2): for j in range(3): body((i, j))`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd.arrays.interface import Shape

Index = tuple[Any, ...]


def each(shape: Shape, body: Callable[[Index], None], index: Index = ()) -> None:
    """Call `body` with each index into `shape` that starts with `index`."""
    if len(index) == len(shape):
        body(index)
    else:
        for i in range(shape[len(index)]):
            each(shape, body, (*index, i))


def fold(shape: Shape, step: Callable[[Any, Index], Any], state: Any, index: Index = ()) -> Any:
    """The same, with `state = step(state, index)` as the body."""
    if len(index) == len(shape):
        return step(state, index)
    for i in range(shape[len(index)]):
        state = fold(shape, step, state, (*index, i))
    return state
