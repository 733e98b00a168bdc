"""Writing a tape: fold constants and share subexpressions.

Only the rewriting of powers changes a bit of any result. So `x * 0` and `x - x` stay, for the sake of inf and NaN.
"""

from __future__ import annotations

from typing import Any

from autograd.compiler.powers import small_power
from autograd.compiler.tape.instructions import Instruction
from autograd.core.ops import OPS
from autograd.support.conditions import CONDITIONS

_CONDITIONS = frozenset(op.name for op in CONDITIONS)


class Writer:
    """Each method returns the position of an instruction that holds the result."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self._positions: dict[Instruction, int] = {}
        self._numbers: dict[int, float] = {}  # of the constants, by position
        self._constants: dict[float, int] = {}

    def emit(self, name: str, size: int, operands: tuple[int, ...] = (), detail: Any = None) -> int:
        instruction = name, size, operands, detail
        end = len(self.instructions)
        position = self._positions.setdefault(instruction, end)
        if position == end:
            self.instructions.append(instruction)
        return position

    def constant(self, number: float) -> int:
        position = self._constants.get(number)
        if position is None:
            position = self.emit("constant", 0, (), repr(number))
            self._numbers[position] = number
            if number:  # 0.0 and -0.0 would be one key
                self._constants[number] = position
        return position

    def apply(self, name: str, size: int, operands: tuple[int, ...]) -> int:
        """An op that works unit by unit. In a vector op, a scalar operand stands for every unit."""
        numbers, instructions = self._numbers, self.instructions
        first, last = operands[0], operands[-1]
        simpler = None
        if first in numbers or last in numbers:
            simpler = self._with_constant(name, size, operands)
        elif name == "+" and instructions[last][0] == "neg":
            return self.emit("-", size, (first, instructions[last][2][0]))
        elif name in ("neg", "abs") and instructions[first][0] == "neg":
            inner = instructions[first][2]
            simpler = inner[0] if name == "neg" else self.emit("abs", size, inner)
        if simpler is not None and instructions[simpler][1] == size:
            return simpler
        return self.emit("pow" if name == "**" else name, size, operands)

    def _with_constant(self, name: str, size: int, operands: tuple[int, ...]) -> int | None:
        numbers = list(map(self._numbers.get, operands))
        if None not in numbers:
            return self.constant(float(OPS[name](*numbers)))
        if name == "where":
            return None if numbers[0] is None else operands[1 if numbers[0] else 2]
        if name in ("**", "pow"):
            return None if numbers[1] is None else self._power(operands[0], numbers[1], size)
        number, other = (numbers[0], operands[1]) if numbers[1] is None else (numbers[1], operands[0])
        if name == "*" and number in (1.0, -1.0):
            return other if number == 1.0 else self.apply("neg", size, (other,))
        if name in ("&", "|") and self.instructions[other][0] in _CONDITIONS:
            return other if bool(number) == (name == "&") else self.constant(float(name == "|"))
        return None

    def _power(self, x: int, exponent: float, size: int) -> int | None:
        power: int | None = small_power(lambda name, *xs: self.apply(name, size, xs), self.constant, x, exponent)
        return power

    def element(self, vector: int, index: int) -> int:
        name, _, operands, start = self.instructions[vector]
        if name == "slice":
            return self.element(operands[0], start + index)
        return operands[index] if name == "stack" else self.emit("element", 0, (vector,), index)

    def stack(self, units: tuple[int, ...]) -> int:
        members = [self.instructions[unit] for unit in units]
        if not self.is_slice(members):
            return self.emit("stack", len(units), units)
        _, _, (vector,), start = members[0]
        return (
            vector if self.instructions[vector][1] == len(units) else self.emit("slice", len(units), (vector,), start)
        )

    @staticmethod
    def is_slice(members: list[Instruction]) -> bool:
        """Whether these are consecutive elements of one vector."""
        name, _, vector, start = members[0]
        return name == "element" and all(x == ("element", 0, vector, i) for i, x in enumerate(members, start))
