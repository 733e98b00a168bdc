"""The functions in `tape.ELEMENTARY`, as polynomials in portable IR: LLVM has no vector `exp` or `log` of its own.

Each is within 4 ulp over the whole range, with or without fused multiply-add. No lane's result depends on another's.
"""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.native.elementary import exponentials, libm, logarithms, powers, trigonometry
from autograd.compiler.native.elementary.registers import Floats
from autograd.compiler.native.ir import Function

FORMULAS: dict[str, Callable[..., Floats]] = {
    "exp": exponentials.exp,
    "expm1": exponentials.expm1,
    "tanh": exponentials.tanh,
    "erf": exponentials.erf,
    "log": logarithms.log,
    "log1p": logarithms.log1p,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
    "atan": trigonometry.atan,
    "pow": powers.power,
}


def emit(f: Function, name: str, lanes: int, *operands: str) -> str:
    """Write `name(*operands)` for every lane, and return the register that holds it."""
    registers = [Floats(f, lanes, x) for x in operands]
    return (libm.call(name, *registers) if lanes == 1 else FORMULAS[name](*registers)).name
