"""Forward mode: beside each number goes its derivative by each input, its tangents. It needs no history.

    y = x * sin(x)      ->      y = x * sin(x)
                                dy = sin(x) * dx + x * (cos(x) * dx)

A buffer gets one more buffer for each direction, and loops and branches stay as they are. In the `careful` form, which
`reverse` explains, it also gets one for each direction that counts what has reached each entry.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd.compiler.ir.placing import Placer, as_value
from autograd.compiler.ir.statements import Operand, Statement, emptied
from autograd.support.selected import Selected, add, chain, settle


class Tangents:
    """Adds tangents in `count` directions to statements, in place."""

    def __init__(self, placer: Placer, active: set[Statement], count: int, careful: bool) -> None:
        self._placer, self._active, self._count, self._careful = placer, active, count, careful
        self.first_inputs: dict[Statement, int] = {}  # for a source that is never written, the direction of its entry 0
        self.of: dict[Statement, list[Any]] = {}  # for a buffer, buffers. For a value, Values

    def shadow(self, buffer: Statement, size: Operand, zeroed: bool) -> None:
        name = buffer.detail.name and f"d_{buffer.detail.name}"
        copies = range(self._count * (1 + self._careful))
        self.of[buffer] = [self._placer.alloc_like(buffer, size, zeroed=zeroed, name=name) for _ in copies]

    def write(self, op: str, buffer: Statement, index: Operand, direction: int, tangent: Any) -> None:
        placer, (total, *count) = self._placer, self.of[buffer][direction :: self._count]
        write = placer.store if op == "store" else placer.add
        write(total, index, 0.0 if tangent is None else placer.place(settle(tangent)))
        if count:
            reached = placer.place(tangent.condition) if type(tangent) is Selected else tangent is not None
            write(count[0], index, placer.convert(reached, bool))

    def _read(self, buffer: Statement, index: Operand, direction: int) -> Any:
        total, *count = (as_value(self._placer.load(x, index)) for x in self.of[buffer][direction :: self._count])
        return Selected(count[0] > 0.0, total, zeroed=True) if count else total

    def push(self, statements: Sequence[Statement]) -> None:
        """Append the statements to the open block, each with its tangents."""
        placer = self._placer
        for s in statements:
            if s in self._active:
                for body in s.bodies:
                    with placer.inside(body):
                        self.push(emptied(body))
            placer.block.append(s)
            if s in self._active and not s.bodies:
                self._follow(s)

    def _follow(self, s: Statement) -> None:
        placer = self._placer
        if s.op == "alloc":
            self.shadow(s, s.args[0], s.detail.zeroed)
        elif s.op == "grow":
            for buffer in self.of[s.args[0]]:
                placer.emit("grow", buffer, s.args[1])
        elif s.op == "load" and s.args[0] in self.first_inputs and type(s.args[1]) is int:
            own = self.first_inputs[s.args[0]] + s.args[1]
            self.of[s] = [1.0 if k == own else None for k in range(self._count)]
        elif s.op == "load":
            self.of[s] = [self._read(s.args[0], s.args[1], k) for k in range(self._count)]
        elif s.op in ("store", "add"):
            for k, tangent in enumerate(self._tangents(s.args[2])):
                self.write(s.op, s.args[0], s.args[1], k, tangent)
        else:
            totals: list[Any] = [None] * self._count
            for x, local in zip(s.args, s.op.rule(as_value(s), *map(as_value, s.args)), strict=True):
                for k, tangent in enumerate(self._tangents(x)):
                    if local is not None and tangent is not None:
                        totals[k] = add(totals[k], chain(tangent, local))
            self.of[s] = totals if self._careful else [settle(total) for total in totals]

    def _tangents(self, x: Operand) -> list[Any]:
        return self.of[x] if type(x) is Statement and x in self.of else [None] * self._count
