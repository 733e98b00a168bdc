"""How each op that works unit by unit is spelled in LLVM IR. No fast-math flag is used, and nothing is fused."""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.native import elementary
from autograd.compiler.native.ir import Function
from autograd.compiler.tape import ELEMENTARY, Tape

ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
COMPARISONS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "equal": "oeq"}
LOGIC = {"&": "and", "|": "or", "~": "xor"}
INTRINSICS = {"abs": "fabs", "sqrt": "sqrt"}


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
        if name in ARITHMETIC:
            left, right = self.number(operands[0]), self.number(operands[1])
            self._numbers[position] = self.f.pure(f"{ARITHMETIC[name]} {self.type} {left}, {right}")
        elif name in COMPARISONS:
            self._conditions[position] = self._compare(COMPARISONS[name], *map(self.number, operands))
        elif name in LOGIC:
            left, right, *_ = *map(self.condition, operands), "true" if self.lanes == 1 else "splat (i1 true)"
            self._conditions[position] = self.f.pure(f"{LOGIC[name]} {self.flag} {left}, {right}")
        elif name == "where":
            self._numbers[position] = self._select(self.condition(operands[0]), *map(self.number, operands[1:]))
        else:
            self._numbers[position] = self._function(name, *map(self.number, operands))

    def _function(self, name: str, x: str, *rest: str) -> str:
        f, lanes = self.f, self.lanes
        if name == "neg":
            return f.pure(f"fneg {self.type} {x}")
        if name == "relu":
            return self._select(self._compare("ole", x, self.zero), self.zero, x)
        if name == "sign":
            return self._select(self._compare("one", x, self.zero), f.intrinsic("copysign", lanes, self.one, x), x)
        if name in INTRINSICS:
            return f.intrinsic(INTRINSICS[name], lanes, x)
        if name not in ELEMENTARY:
            raise NotImplementedError(f"The op {name} has no spelling, in its record or in {__name__}.")
        return elementary.emit(f, name, lanes, x, *rest) if self.inline else self._call(name, x, *rest)

    def _call(self, name: str, *operands: str) -> str:
        """Call one copy of an elementary function, in a program that uses too many to write each out."""
        symbol, parameters = f"{name}.{self.lanes}", [f"%x{i}" for i in range(len(operands))]
        if symbol not in self.f.module.definitions:
            with self.f.module.function(symbol, ", ".join(f"{self.type} {x}" for x in parameters), self.type) as callee:
                callee.do(f"ret {self.type} {elementary.emit(callee, name, self.lanes, *parameters)}")
        return self.f.pure(f"call {self.type} @{symbol}({', '.join(f'{self.type} {x}' for x in operands)})")

    def _compare(self, predicate: str, left: str, right: str) -> str:
        return self.f.pure(f"fcmp {predicate} {self.type} {left}, {right}")

    def _select(self, condition: str, if_true: str, if_false: str) -> str:
        return self.f.pure(f"select {self.flag} {condition}, {self.type} {if_true}, {self.type} {if_false}")
