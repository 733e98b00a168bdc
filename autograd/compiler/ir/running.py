"""Running a program in plain Python. It stands in for the machine code where llvmlite is absent."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.compiler.ir import wholes
from autograd.compiler.ir.statements import Block, Failure, Operand, Statement
from autograd.functions.requiring import fill_in
from autograd.weights import Array

MOST_BYTES = 2**31  # that one thread may hold during a call, in lists, arrays and histories
KEPT_BYTES = 2**28  # up to here the memory is kept for the next call


class Failed(Exception):
    """A check failed. `row` means something only under `map`."""

    def __init__(self, failure: Failure, shown: Any, row: int) -> None:
        self.failure, self.shown, self.row = failure, shown, row

    def error(self, prefix: str = "") -> BaseException:
        return self.failure.error(prefix + fill_in(self.failure.message, self.shown if self.failure.shows else None))


class Stopped(Exception):
    """Ends the work of a thread that is no longer needed."""


def require_room(size: int, others: int) -> int:
    """Return the most bytes that a buffer may have beside `others`."""
    if size + others > MOST_BYTES:
        raise MemoryError(
            f"The program needs more than {MOST_BYTES / 2**30:g} GiB for its lists, or for the history that a gradient "
            "through its loops keeps. Take fewer rounds in a call, or differentiate by four inputs or fewer, for "
            "which forward mode needs no history."
        )
    return MOST_BYTES - others


class Interpreted:
    """What a kernel and its frames offer."""

    def __init__(self, program: Block, dtype: np.dtype[Any], rows: Statement | None) -> None:
        self.program, self.dtype, self.rows = program, dtype, rows
        self.given: dict[Any, Array] = {}
        self.values: dict[Statement, Any] = {}
        self.bytes: dict[Statement, int] = {}
        self.is_stopped: Any = bool

    def frame(self) -> Interpreted:
        return Interpreted(self.program, self.dtype, self.rows)

    def bind(self, key: Any, array: Array) -> None:
        self.given[key] = array.reshape(-1)

    def run(self) -> None:
        try:
            with np.errstate(all="ignore"):
                self._block(self.program)
        finally:
            self.values, self.bytes = {}, {}

    def _rounded(self, x: Any) -> Any:
        return float(np.float32(x)) if type(x) is float and self.dtype.itemsize == 4 else x

    def _get(self, x: Operand) -> Any:
        return self.values[x] if type(x) is Statement else self._rounded(x)

    def _block(self, block: Block) -> None:
        values = self.values
        for s in block:
            args = list(map(self._get, s.args))
            if s.is_pure:
                values[s] = self._rounded(s.kind(wholes.OPS[s.op][0](*args) if type(s.op) is str else s.op(*args)))  # type: ignore[misc]
            elif s.op == "load":
                values[s] = args[0].item(args[1]) if len(args[0]) else s.kind()  # type: ignore[misc]
            elif s.op in ("store", "add"):
                args[0][args[1]] = args[2] if s.op == "store" else args[0][args[1]] + args[2]
            elif s.op == "length":
                values[s] = len(args[0])
            elif s.op == "alloc":
                self._alloc(s, args[0])
            elif s.op == "grow":
                self._grow(s.args[0], *args)
            elif s.op == "check":
                if not args[0]:
                    raise Failed(s.detail, args[1], values.get(self.rows, 0))  # type: ignore[arg-type]
            elif s.op == "if":
                self._block(s.bodies[not args[0]])
            else:
                for values[s.bodies[0].counter] in range(args[0])[:: -1 if s.detail.backwards else 1]:  # noqa: B020
                    if self.is_stopped():
                        raise Stopped
                    if s.op == "while" and not args[1][0]:
                        break
                    self._block(s.bodies[0])

    def _zeros(self, buffer: Statement, size: int) -> Array:
        if size > 1024:
            self.bytes[buffer] = 8 * size
            require_room(sum(self.bytes.values()), 0)
        return np.zeros(max(size, 0), self.dtype if buffer.detail.holds is float else buffer.detail.holds)

    def _alloc(self, buffer: Statement, size: int) -> None:
        table = buffer.detail.constants
        if buffer.detail.given is not None:
            self.values[buffer] = self.given[buffer.detail.given]
        else:
            self.values[buffer] = self._zeros(buffer, size) if table is None else table.reshape(-1)

    def _grow(self, buffer: Statement, old: Array, size: int) -> None:
        if size > len(old):
            room = old if old.base is None else old.base
            if size > len(room):
                room = self._zeros(buffer, 2 * size)
                room[: len(old)] = old
            self.values[buffer] = room[:size]
