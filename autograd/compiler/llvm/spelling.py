"""How each op that works unit by unit is spelled in LLVM IR. No fast-math flag is used, and nothing is fused."""

from __future__ import annotations

from autograd.compiler.llvm import elementary
from autograd.compiler.llvm.elementary.registers import Floats
from autograd.compiler.llvm.ir import Function
from autograd.compiler.llvm.target import Effort

ARITHMETIC = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
COMPARISONS = {"<": "olt", "<=": "ole", ">": "ogt", ">=": "oge", "equal": "oeq"}
LOGIC = {"&": "and", "|": "or", "~": "xor"}
INTRINSICS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "rint"}


def spell(f: Function, name: str, lanes: int, *registers: str, inline: bool = True) -> str:
    """Write an op from floats to a float, and return the register that holds it.

    Comparisons, logic and `where` work on i1, and are the caller's to write. So is an op whose record has a `spelling`.
    """
    if name in ARITHMETIC:
        return f.pure(f"{ARITHMETIC[name]} {f.module.type(lanes)} {', '.join(registers)}")
    x = Floats(f, lanes, registers[0])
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
    inline = inline or elementary.is_left_to_c(f, name, lanes)
    return (elementary.emit if inline else _call)(f, name, lanes, *registers)


def _call(f: Function, name: str, lanes: int, *operands: str) -> str:
    """Call one copy of an elementary function, in a program that uses too many to write each out."""
    kind, parameters = f.module.type(lanes), [f"%x{i}" for i in range(len(operands))]
    symbol = f"{elementary.FORMULAS[name].__name__}.{lanes}"
    if symbol not in f.module.definitions:
        with f.module.function(symbol, ", ".join(f"{kind} {x}" for x in parameters), kind, Effort.SOME) as callee:
            callee.do(f"ret {kind} {elementary.emit(callee, name, lanes, *parameters)}")
    return f.pure(f"call {kind} @{symbol}({', '.join(f'{kind} {x}' for x in operands)})")
