"""The LLVM IR for a run of a tape's instructions that work unit by unit."""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.llvm.ir import Function
from autograd.compiler.llvm.spelling import COMPARISONS, LOGIC, spell
from autograd.compiler.tape.instructions import Tape


class Speller:
    """Writes instructions in a straight line. `fetch` gives the register for one that was computed elsewhere.

    A condition stays an i1 until someone needs it as a number.
    """

    def __init__(self, f: Function, tape: Tape, lanes: int, fetch: Callable[[int], str], inline: bool = True) -> None:
        self.f, self.instructions, self.lanes, self.fetch, self.inline = f, tape.instructions, lanes, fetch, inline
        self.type, self.flag = f.module.type(lanes), f.module.type(lanes, "i1")
        self.zero, self.one = f.module.literal(0.0, lanes), f.module.literal(1.0, lanes)
        self._numbers: dict[int, str] = {}
        self._conditions: dict[int, str] = {}

    def number(self, position: int) -> str:
        register = self._numbers.get(position)
        if register is None:
            name, _, _, detail = self.instructions[position]
            if position in self._conditions:
                register = self._select(self._conditions[position], self.one, self.zero)
            else:
                register = self.f.module.literal(detail, self.lanes) if name == "constant" else self.fetch(position)
            self._numbers[position] = register
        return register

    def condition(self, position: int) -> str:
        return self._conditions.get(position) or self._compare("une", self.number(position), self.zero)

    def compute(self, position: int) -> None:
        name, _, operands, _ = self.instructions[position]
        if name in COMPARISONS:
            self._conditions[position] = self._compare(COMPARISONS[name], *map(self.number, operands))
        elif name in LOGIC:
            left, right, *_ = *map(self.condition, operands), "true" if self.lanes == 1 else "splat (i1 true)"
            self._conditions[position] = self.f.pure(f"{LOGIC[name]} {self.flag} {left}, {right}")
        elif name == "where":
            self._numbers[position] = self._select(self.condition(operands[0]), *map(self.number, operands[1:]))
        else:
            self._numbers[position] = spell(self.f, name, self.lanes, *map(self.number, operands), inline=self.inline)

    def _compare(self, predicate: str, left: str, right: str) -> str:
        return self.f.pure(f"fcmp {predicate} {self.type} {left}, {right}")

    def _select(self, condition: str, if_true: str, if_false: str) -> str:
        return self.f.pure(f"select {self.flag} {condition}, {self.type} {if_true}, {self.type} {if_false}")
