"""Machine code for one row at a time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.llvm.ir import Module
from autograd.compiler.llvm.target import Target, address, pointer, remembered
from autograd.compiler.tape.code.body import Body
from autograd.compiler.tape.instructions import Tape
from autograd.weights import Array


@dataclass
class Kernel:
    body: Body
    main: Any
    scalars: slice  # where the scalar outputs are in the frame


@remembered
def build(target: Target, tape: Tape, dtype: np.dtype[Any]) -> Kernel:
    module = Module(target, dtype)
    body = Body(module, tape, tile=1)
    scalars = [output for output in tape.outputs if not tape.size(output)]
    start = body.schedule.reserve(len(scalars))
    with module.function("main", "ptr %frame, ptr %sources") as f:
        body.run(f)
        for slot, output in enumerate(scalars, start):
            f.store(body.read(f, output, "%frame", 1), "%frame", slot, 1)
    return Kernel(body, module.load(), slice(start, start + len(scalars)))


class Call:
    """The memory for one call: fill `inputs`, `bind` the captured arrays, `run()`, and read `scalars` and `vectors`."""

    def __init__(self, kernel: Kernel) -> None:
        tape, schedule = kernel.body.tape, kernel.body.schedule
        frame = schedule.frame(kernel.body.module.dtype)
        self.inputs = frame[: sum(size or 1 for size in tape.inputs)]
        self.scalars = frame[kernel.scalars]
        self.vectors = [frame[schedule.slots[x] :][: tape.size(x)] for x in tape.outputs if tape.size(x)]
        self._table = np.zeros(len(tape.sources), np.int64)
        self._bound: list[Array | None] = [None] * len(tape.sources)
        self.run = partial(kernel.main, pointer(frame), pointer(self._table))

    def bind(self, sources: list[Array]) -> None:
        for i, source in enumerate(sources):
            if source is not self._bound[i]:
                self._bound[i], self._table[i] = source, address(source)
