"""How a program gets its random numbers. The op `draw(key, n)` is word `n` of a stream (`support/streams.py`).

A program loads the key of its stream, and the number of the first word that it may use, from the given array `DRAWS`.
Whatever runs it on many rows gives each row the key `row_key` and the number 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Block, Operand
from autograd.support import streams
from autograd.weights import Array

T = TypeVar("T")
DRAWS = "draws", 0  # two ints
USED = "draws", 1  # one int, in which a single call leaves how many words it has used


def has_draws(program: Block) -> bool:
    return any(s.op == "alloc" and s.detail.given in (DRAWS, USED) for s in program)


def row_key(builder: Builder, key: Operand, row: Operand) -> Operand:
    """The key of a row's own stream. `key` is from `streams.fresh_key`."""
    return builder.apply("draw", key, row)


def on_the_global_stream(run: Callable[..., T], fixed: list[tuple[Any, Array]]) -> Callable[..., T]:
    """Let a call draw what eager code would. `fixed`, the arrays that its program is given, gains two."""
    start, used = np.zeros(2, np.int64), np.zeros(1, np.int64)
    fixed += [(DRAWS, start), (USED, used)]

    def drawing(*args: Any) -> T:
        stream = streams.lend()  # after an error it stays lent, and so its words are never used again
        start[0], start[1] = stream.key, stream.count
        result = run(*args)
        stream.give_back(used.item())
        return result

    return drawing
