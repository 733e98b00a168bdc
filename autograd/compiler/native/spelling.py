"""How each op that works unit by unit is spelled in LLVM IR. No fast-math flag is used, and nothing is fused."""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.native import elementary
from autograd.compiler.native.elementary.registers import Floats
from autograd.compiler.native.ir import Function
from autograd.compiler.tape import Tape

ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
COMPARISONS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "equal": "oeq"}
LOGIC = {"&": "and", "|": "or", "~": "xor"}
INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "rint"}


def spell(f: Function, name: str, lanes: int, *registers: str, inline: bool = True) -> str:
    """Write an op from floats to a float, and return the register that holds it.

    Comparisons, logic and `where` work on i1, and are the caller's to write. So is an op whose record has a `spelling`.
    """
    x = Floats(f, lanes, registers[0])
    if name in ARITHMETIC:
        return f.pure(f"{ARITHMETIC[name]} {x.type()} {', '.join(registers)}")
    if name in INTRINSICS:
        return f.intrinsic(INTRINSICS[name], lanes, *registers)
    if name == "neg":
        return (-x).name
    if name == "relu":
        return x.compare("ole", 0.0).choose(0.0, x).name
    if name == "sign":
        return x.compare("one", 0.0).choose(x.constant(1.0).with_sign_of(x), x).name
    name = "pow" if name == "**" else name
    if name not in elementary.FORMULAS:
        raise NotImplementedError(f"The op {name} has no spelling, in its record or in {__name__}.")
    return (elementary.emit if inline else _call)(f, name, lanes, *registers)


def _call(f: Function, name: str, lanes: int, *operands: str) -> str:
    """Call one copy of an elementary function, in a program that uses too many to write each out."""
    kind, parameters = f.module.type(lanes), [f"%x{i}" for i in range(len(operands))]
    symbol = f"{elementary.FORMULAS[name].__name__}.{lanes}"
    if symbol not in f.module.definitions:
        with f.module.function(symbol, ", ".join(f"{kind} {x}" for x in parameters), kind) as callee:
            callee.do(f"ret {kind} {elementary.emit(callee, name, lanes, *parameters)}")
    return f.pure(f"call {kind} @{symbol}({', '.join(f'{kind} {x}' for x in operands)})")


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
