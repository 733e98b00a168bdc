"""Writing each op in terms of those that the machine has, once its derivative is no longer needed.

softplus(x)    ->    relu(x) + log1p(exp(-abs(x)))
x ** 3         ->    x * x * x
"""

from __future__ import annotations

from autograd.compiler.ir.placing import Placer, as_value
from autograd.compiler.ir.statements import Block, Operand, Statement, walk
from autograd.compiler.passes.copying import Copier
from autograd.compiler.powers import small_power
from autograd.core import ops
from autograd.core.ops import OPS, Op
from autograd.functions.powers import POW
from autograd.support.conditions import CONDITIONS


class Speller(Placer):
    def apply(self, op: Op | str, *args: Operand) -> Operand:
        if op in (POW, ops.POW_CONSTANT) and type(args[1]) is not Statement:
            power = small_power(lambda name, *xs: self.apply(OPS[name], *xs), float, args[0], args[1])
            if power is not None:
                return power
        if isinstance(op, str) or op.spelling is None:
            return super().apply(op, *args)
        spelled = self.place(op.spelling(*map(as_value, args)))
        return self.convert(spelled, bool if op in CONDITIONS else float)


def only_spelled(program: Block, speller: Speller) -> Block:
    """For a program with no `derive`. It is not simplified, and not even copied if it needs no spelling."""
    used = {s.op for s in walk(program)}
    for block in [program, *(body for s in walk(program) for body in s.bodies)] if "mark" in used else ():
        block[:] = [s for s in block if s.op != "mark"]
    if not any(op in (POW, ops.POW_CONSTANT) or getattr(op, "spelling", None) for op in used):
        return program
    Copier(speller).copy_all(program)
    return speller.block
