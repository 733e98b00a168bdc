"""The memory and the timetable of gradient descent, which the machine code and the interpreter share."""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from autograd.compiler.tape.instructions import Tape
from autograd.weights import Array

# The rows of the matrix `memory`. Each has an entry for every captured number, source after source.
WEIGHTS, GRADIENT, FIRST_EXTRA = 0, 1, 2

# The columns of a round, which is a batch, or a part of one that is too large for the cache.
ROUND_COLUMNS = START, STOP, STEP, OPENS, CLOSES = range(5)


def source_offsets(tape: Tape) -> list[int]:
    """Where each source starts in a row of `memory`, each on a cache line, and last the length of the row."""
    return list(accumulate((-(-rows * columns // 16) * 16 for rows, columns in tape.sources), initial=0))


def plan_rounds(rows: int, batch_size: int, most: int) -> Array:
    """One epoch's rounds, of at most `most` rows each."""
    batches = np.arange(0, rows, batch_size)
    start = (batches[:, None] + np.arange(0, batch_size, most)).ravel()
    start = start[start < rows]
    step = start // batch_size
    end = np.minimum(batches[step] + batch_size, rows)
    stop = np.minimum(start + most, end)
    return np.column_stack([start, stop, step, start == batches[step], stop == end]).astype(np.int64)
