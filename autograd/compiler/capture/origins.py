"""Which op made a number that has been through memory.

A loss refuses a probability in the place of a logit, and goes back from a sigmoid to its logit. A load shows neither,
so the logits go into a second buffer beside their sigmoids. Unless a loss reads that, it is pruned.
"""

from __future__ import annotations

from dataclasses import replace

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Operand, Statement
from autograd.functions.elementary import SIGMOID
from autograd.support.selected import WHERE

_DEEPEST = 4


class Origins:
    def __init__(self) -> None:
        self._ops: dict[Statement, object] = {}  # by buffer: the op of all that was stored, or None if they differ
        self._logits: dict[Statement, Statement] = {}  # for a buffer its second one, and for a load the load from that

    def op_of(self, x: Operand) -> object:
        """That of a value, or the one that all of a buffer comes from."""
        if type(x) is not Statement:
            return None
        return self._ops.get(x) if x.op == "alloc" else self._ops.get(x.args[0]) if x.op == "load" else x.op

    def logit_of(self, builder: Builder, x: Operand, depth: int = 0) -> Operand:
        """What `x` is the sigmoid of, where it is one. Where it is not, the program has 0 or a stale number."""
        if type(x) is not Statement:
            return None
        if x.op is WHERE and depth < _DEEPEST:  # as a short branch leaves it
            arms = [self.logit_of(builder, arm, depth + 1) for arm in x.args[1:]]
            if any(arm is not None for arm in arms):
                return builder.apply(WHERE, x.args[0], *(0.0 if arm is None else arm for arm in arms))
        return x.args[0] if x.op is SIGMOID else self._logits.get(x)

    def forget(self, buffer: Statement) -> None:
        """What it holds came by a plain copy, or must count as new."""
        self._ops[buffer] = None
        self._logits.pop(buffer, None)

    def stored(self, builder: Builder, buffer: Statement, index: Operand, value: Operand) -> None:
        op, logit, logits = self.op_of(value), self.logit_of(builder, value), self._logits.get(buffer)
        self._ops[buffer] = op if self._ops.get(buffer, op) is op else None
        if logits is None and logit is not None and buffer.detail.given is None:
            with builder.inside(buffer.block):
                logits = self._logits[buffer] = builder.alloc(buffer.args[0], zeroed=True)
        if logits is not None:
            _keep_as_long(builder, buffer, logits)
            builder.store(logits, index, 0.0 if logit is None else logit)

    def loaded(self, builder: Builder, load: Statement) -> None:
        buffer, index = load.args
        if (logits := self._logits.get(buffer)) is not None:
            _keep_as_long(builder, buffer, logits)
            self._logits[load] = builder.load(logits, index)


def _keep_as_long(builder: Builder, buffer: Statement, logits: Statement) -> None:
    logits.args, logits.detail = buffer.args, replace(logits.detail, grows=buffer.detail.grows)
    if buffer.detail.grows:
        builder.emit("grow", logits, builder.emit("length", buffer, kind=int))
