"""Reverse mode: the statements again from last to first, each passing its gradient back.

    for i in range(n):                  for i in reversed(range(n)):
        y = load(x, i) * k        ->        dy = load(d_out, i)
        store(out, i, y)                    store(d_out, i, 0)
                                            add(d_x, i, dy * k)

A load becomes an add. A store takes the gradient out of its entry and leaves 0, since what it overwrote was lost. The
new statements still name the values of the forward rounds, such as `k`. `history` brings those back.

What was never reached has the gradient 0 here, and 0 times an infinite slope is NaN. So the `careful` form keeps beside
each gradient a count of what has reached it. It is slower, and runs only after the quick one has met a NaN.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.placing import Placer, as_value
from autograd.compiler.ir.statements import BLANK, Block, Loop, Operand, Statement
from autograd.core.backward import pass_back
from autograd.core.value import Value
from autograd.support.selected import Gradient, Selected, settle


class Transposer:
    def __init__(self, placer: Placer, active: set[Statement], careful: bool, survey: Survey) -> None:
        self._placer, self._active, self._careful = placer, active, careful
        self._first_writes = _first_writes(survey)
        placer.looks_back = True
        self.mirrors: dict[Block, Block] = {}  # for each forward block, the block that undoes it
        self.origins: dict[Statement, Statement] = {}  # for each new loop or branch, the forward one
        self.shadows: dict[Statement, list[Statement]] = {}  # for a buffer or a value: its gradients, and their counts
        self.slopes: dict[Statement, list[Any]] = {}
        self._gradients: dict[Any, Any] = {}  # of values, as far as they have arrived in the value's own block

    def find_slopes(self, s: Statement) -> list[Statement]:
        """Compute the local gradients of an op right after it, where `tanh` and its slope share an exponential."""
        slopes = s.op.rule(as_value(s), *map(as_value, s.args))
        if not all(isinstance(x, (Value, float)) for x in slopes):
            return []
        with self._placer.at(s.block, s.block.index(s) + 1):
            placed = list(map(self._placer.place, slopes))
        self.slopes[s] = list(map(as_value, placed))
        return [x for x in placed if type(x) is Statement]

    def shadow(self, s: Statement, size: Operand = 1) -> None:
        name = f"d_{s.detail.name}" if s.op == "alloc" and s.detail.name else ""
        self.shadows[s] = [self._placer.alloc(size, zeroed=True, name=name) for _ in range(1 + self._careful)]

    def deposit(self, s: Statement, index: Operand, gradient: Any) -> None:
        placer, (total, *count) = self._placer, self.shadows[s]
        placer.add(total, index, placer.place(settle(gradient)))
        if count:
            reached = placer.place(gradient.condition) if type(gradient) is Selected else True
            placer.add(count[0], index, placer.convert(reached, bool))

    def _fetch(self, s: Statement, index: Operand) -> Any:
        total, *count = (as_value(self._placer.load(buffer, index)) for buffer in self.shadows[s])
        return Selected(count[0] > 0.0, total, zeroed=True) if count else total

    def _send(self, x: Operand, upstream: Any, local: Any = 1.0) -> None:
        """Pass a gradient to a value: directly in its own block, and through a cell from further in."""
        if type(x) is not Statement or x not in self._active or local is None:
            return
        home = self.mirrors[x.block]
        if home is self._placer.block:
            pass_back(self._gradients, x, Gradient(upstream), local)
            return
        if x not in self.shadows:
            with self._placer.inside(home):
                self.shadow(x)
        self.deposit(x, 0, (Gradient(upstream) * local).held)

    def allocate(self, buffers: Sequence[Statement]) -> None:
        """Make the gradient of each buffer, as long as the buffer was at the end of its block."""
        for buffer in buffers:
            size = buffer.args[0]
            if buffer.detail.grows:
                block = self._placer.block
                block = block if block.is_within(buffer.block) else buffer.block
                block.append(size := Statement("length", (buffer,), int, block))
            self.shadow(buffer, size)

    def transpose(self, statements: Sequence[Statement]) -> None:
        placer = self._placer
        for s in statements[::-1]:
            if s not in self._active:
                continue
            if s.bodies:
                self._compound(s)
            elif s.op in ("store", "add"):
                buffer, index, value = s.args
                self._send(value, self._fetch(buffer, index))
                for shadow in self.shadows[buffer] if s.op == "store" and s not in self._first_writes else ():
                    placer.store(shadow, index, BLANK)
            elif s.kind is float:
                if s in self.shadows:
                    self._send(s, self._fetch(s, 0))
                if s in self._gradients:
                    self._step(s, self._gradients.pop(s).held)

    def _step(self, s: Statement, upstream: Any) -> None:
        if not self._careful:
            upstream = settle(upstream)
        if s.op == "load":
            self.deposit(s.args[0], s.args[1], upstream)
        else:
            slopes = self.slopes.get(s) or s.op.rule(as_value(s), *map(as_value, s.args))
            for x, local in zip(s.args, slopes, strict=True):
                self._send(x, upstream, local)

    def _compound(self, s: Statement) -> None:
        placer = self._placer
        bodies = [Block(placer.block) if s.op == "if" else placer.body(s.args[0]) for _ in s.bodies]
        for forward, body in zip(s.bodies, bodies, strict=True):
            self.mirrors[forward] = body
            with placer.inside(body):
                self.allocate([t for t in forward if t.op == "alloc" and t in self._active])
                self.transpose(forward)
        if s.op == "if":
            self.origins[placer.close("if", s.args, *bodies)] = s
        else:
            count = s.args[0] if s.op == "for" else _rounds_taken(s)
            self.origins[placer.close("for", (count,), *bodies, detail=Loop(not s.detail.backwards))] = s


def _first_writes(survey: Survey) -> set[Statement]:
    """The stores that overwrite nothing, and so need not clear the gradient that they take."""
    writes = [[s for s in uses if s.op != "load"] for uses in survey.uses.values()]
    return {
        s
        for s, *others in filter(None, writes)
        if s.op == "store" and not others and s.args[0] in survey.numbers and survey.writes_once(s)
    }


def _rounds_taken(loop: Statement) -> Statement:
    """Make a `while` count its rounds."""
    block, body, builder = loop.block, loop.bodies[0], Builder()
    with builder.at(block, block.index(loop)):
        rounds = builder.alloc(1, int, zeroed=True)
    with builder.at(body, len(body)):
        builder.store(rounds, 0, builder.apply("+", body.counter, 1))
    with builder.at(block, block.index(loop) + 1):
        return builder.load(rounds)  # type: ignore[no-any-return]
