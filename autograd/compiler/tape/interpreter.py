"""Runs a tape in NumPy. It is the reference for the machine code, and stands in for it where llvmlite is absent."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.compiler.tape.instructions import Tape
from autograd.core.ops import OPS
from autograd.weights import Array


@np.errstate(all="ignore")
def interpret(tape: Tape, inputs: Sequence[Array], sources: Sequence[Array], dtype: np.dtype[Any]) -> list[Array]:
    """The outputs for many rows. Arrays have rows on their first axis; an input with one row is shared."""
    rows = max(map(len, inputs), default=1)
    values: list[Array] = []  # with rows on the last axis, so that scalars broadcast against vectors
    for name, size, positions, detail in tape.instructions:
        operands = [values[position] for position in positions]
        value: Any
        if name == "input":
            value = inputs[detail].T
        elif name == "constant":
            value = [float(detail)]
        elif name == "captured":
            value = [sources[detail[0]].flat[detail[1]]]
        elif name == "element":
            value = operands[0][detail]
        elif name == "slice":
            value = operands[0][detail : detail + size]
        elif name == "stack":
            value = np.broadcast_arrays(*operands)
        elif name == "any":
            value = operands[0].any(axis=0)
        elif name == "dense":
            matrix = sources[detail[0]]
            value = matrix[:, :-1] @ operands[0] + (matrix[:, -1:] if detail[1] else 0)
        elif name == "transposed":
            value = sources[detail[0]][:, :-1].T @ operands[0]
        else:
            value = OPS[name].array(*operands)  # type: ignore[misc]
        value = np.asarray(value, dtype)
        values.append(np.broadcast_to(value, (size, value.shape[-1])) if size else value)
    return [np.broadcast_to(values[output], (*values[output].shape[:-1], rows)).T for output in tape.outputs]
