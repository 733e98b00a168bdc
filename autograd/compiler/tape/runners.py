"""Running a tape on one set of arguments, or on many rows, with whichever backend there is."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.compiler.backend import NoMachineCode, has_llvm
from autograd.compiler.llvm.target import aligned
from autograd.compiler.tape.code import calls, maps
from autograd.compiler.tape.instructions import Tape
from autograd.compiler.tape.interpreter import interpret
from autograd.weights import Array


class InterpretedCall:
    """What `code.calls.Call` offers, in NumPy."""

    def __init__(self, tape: Tape, dtype: np.dtype[Any]) -> None:
        self._tape, self._sources = tape, [np.empty((1, 0), dtype)]
        sizes = [tape.size(output) for output in tape.outputs]
        self.inputs = np.empty(sum(size or 1 for size in tape.inputs), dtype)
        self.scalars = np.empty(sizes.count(0), dtype)
        self.vectors = [np.empty(size, dtype) for size in sizes if size]

    def bind(self, sources: list[Array]) -> None:
        self._sources = sources

    def run(self) -> None:
        ends = accumulate(size or 1 for size in self._tape.inputs)
        inputs = [
            self.inputs[None, end - size : end] if size else self.inputs[end - 1 : end]
            for size, end in zip(self._tape.inputs, ends, strict=True)
        ]
        outputs = interpret(self._tape, inputs, self._sources, self.inputs.dtype)
        self.scalars[:] = [output[0] for output in outputs if output.ndim == 1]
        for vector, output in zip(self.vectors, (output for output in outputs if output.ndim == 2), strict=True):
            vector[:] = output[0]


def call_maker(tape: Tape, dtype: np.dtype[Any]) -> Callable[[], calls.Call | InterpretedCall]:
    """What makes the memory for one call at a time."""
    if has_llvm():
        with suppress(NoMachineCode):
            return partial(calls.Call, calls.build(tape, dtype))
    return partial(InterpretedCall, tape, dtype)


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape)
    return aligned(size, dtype, np.empty).reshape(shape) if size > 100_000 else np.empty(shape, dtype)


def map_rows(tape: Tape, inputs: Sequence[Array], mapped: tuple[bool, ...], sources: Sequence[Array]) -> list[Array]:
    """The outputs for many rows, in the dtype of `sources`. An input that is not `mapped` has one row."""
    dtype, rows = sources[0].dtype, len(inputs[mapped.index(True)])
    outputs = [_empty((rows, size) if size else (rows,), dtype) for size in map(tape.size, tape.outputs)]
    if rows and has_llvm():
        with suppress(NoMachineCode):
            maps.run(tape, inputs, mapped, sources, outputs, rows)
            return outputs
    block = max(1, 2**24 // sum(size or 1 for _, size, _, _ in tape.instructions))  # bounds the memory
    for start in range(0, rows, block):
        chosen = [x[start : start + block] if by_row else x for x, by_row in zip(inputs, mapped, strict=True)]
        for output, result in zip(outputs, interpret(tape, chosen, sources, dtype), strict=True):
            output[start : start + block] = result
    return outputs
