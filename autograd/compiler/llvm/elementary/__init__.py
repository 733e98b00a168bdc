"""Elementary functions as polynomials in portable IR: LLVM has no vector `exp` or `log` of its own.

Each is within 4 ulp over the whole range, with or without fused multiply-add; docs/api.md has the few exceptions.
No lane's result depends on another's.
"""

from __future__ import annotations

from collections.abc import Callable

from autograd.compiler.llvm.elementary import (
    angles,
    exponentials,
    gammas,
    gaussians,
    libm,
    logarithms,
    powers,
    remainders,
    trigonometry,
)
from autograd.compiler.llvm.elementary.registers import Floats
from autograd.compiler.llvm.ir import Function

FORMULAS: dict[str, Callable[..., Floats]] = {
    "exp": exponentials.exp,
    "expm1": exponentials.expm1,
    "exp2": exponentials.exp2,
    "sinh": exponentials.sinh,
    "cosh": exponentials.cosh,
    "tanh": exponentials.tanh,
    "erf": exponentials.erf,
    "log": logarithms.log,
    "log1p": logarithms.log1p,
    "log2": logarithms.log2,
    "log10": logarithms.log10,
    "asinh": logarithms.asinh,
    "acosh": logarithms.acosh,
    "atanh": logarithms.atanh,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
    "asin": angles.asin,
    "acos": angles.acos,
    "atan": angles.atan,
    "atan2": angles.atan2,
    "erfc": gaussians.erfc,
    "erfcx": gaussians.erfcx,
    "ndtr": gaussians.ndtr,
    "log_ndtr": gaussians.log_ndtr,
    "inverse_mills": gaussians.inverse_mills,
    "gamma": gammas.gamma,
    "lgamma": gammas.lgamma,
    "digamma": gammas.digamma,
    "trigamma": gammas.trigamma,
    "cbrt": powers.cbrt,
    "hypot": powers.hypot,
    "pow": powers.power,
    "%": remainders.remainder,
    "//": remainders.floor_divide,
}

# On a single float of these widths, glibc's tables and branches beat a polynomial that must serve every case at once.
_QUICKER_IN_C = {32: {"exp", "log", "pow", "sin", "cos"}, 64: {"exp", "log", "pow"}}


def is_left_to_c(f: Function, name: str, lanes: int) -> bool:
    return lanes == 1 and name in _QUICKER_IN_C[8 * f.module.dtype.itemsize]


def emit(f: Function, name: str, lanes: int, *operands: str) -> str:
    """Write `name(*operands)` for every lane, and return the register that holds it."""
    registers = [Floats(f, lanes, x) for x in operands]
    if is_left_to_c(f, name, lanes):
        return libm.call(name, *registers).name
    return FORMULAS[name](*registers).name
