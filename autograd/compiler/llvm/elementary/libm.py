"""Calls to the C library, one lane at a time, and the detour for rare arguments."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from functools import cache, partial

from autograd.compiler.llvm.elementary.registers import Floats, Mask
from autograd.compiler.llvm.target import Effort

_ROUGH_IN_FLOAT = ("lgamma", "tgamma")  # glibc's lgammaf and tgammaf are off by up to 7 ulp


def call(name: str, *operands: Floats) -> Floats:
    f, lanes, kind = operands[0].f, operands[0].lanes, operands[0].type()
    scalar = f.module.scalar
    widened = scalar == "float" and name in _ROUGH_IN_FLOAT
    inner = "double" if widened else scalar
    symbol = name + ("f" if inner == "float" else "")
    if sys.platform == "win32":
        _take_from_pythons_library(symbol)
    f.module.declare(symbol, inner, [inner] * len(operands))
    out = "poison"
    for lane in range(lanes):
        picked = [x.name if lanes == 1 else f.pure(f"extractelement {kind} {x.name}, i64 {lane}") for x in operands]
        picked = [f.pure(f"fpext float {x} to double") for x in picked] if widened else picked
        result = f.pure(f"call {inner} @{symbol}({', '.join(f'{inner} {x}' for x in picked)})")
        result = f.pure(f"fptrunc double {result} to float") if widened else result
        out = result if lanes == 1 else f.pure(f"insertelement {kind} {out}, {scalar} {result}, i64 {lane}")
    return Floats(f, lanes, out)


@cache
def _take_from_pythons_library(symbol: str) -> None:
    """Windows has two C libraries, and LLVM would find the older first. Wine's gives -1099 for exp(-1100) there."""
    import llvmlite.binding as llvm

    llvm.add_symbol(symbol, ctypes.cast(ctypes.CDLL("ucrtbase")[symbol], ctypes.c_void_p).value)


def patch(usual: Floats, rare: Mask, name: str, *operands: Floats) -> Floats:
    """`usual`, but the C library's result in the `rare` lanes."""
    return rarely(usual, rare, f"libm.{name}", partial(call, name), *operands)


def rarely(usual: Floats, rare: Mask, name: str, formula: Callable[..., Floats], *operands: Floats) -> Floats:
    """`usual`, but `formula(*operands)` in the `rare` lanes. That is written once, and called only if there are any."""
    f, lanes, kind = usual.f, usual.lanes, usual.type()
    symbol, parameters = f"{name}.{lanes}", [f"%x{i}" for i in range(len(operands))]
    if symbol not in f.module.definitions:
        with f.module.function(symbol, ", ".join(f"{kind} {x}" for x in parameters), kind, Effort.SOME) as callee:
            callee.do(f"ret {kind} {formula(*(Floats(callee, lanes, x) for x in parameters)).name}")
    before = f.block
    with f.when(rare.any()):
        # `cold` keeps the saving of registers around the call off the usual path.
        slow = f.value(f"call {kind} @{symbol}({', '.join(f'{kind} {x.name}' for x in operands)}) cold")
        patched, inside = rare.choose(Floats(f, lanes, slow), usual), f.block
    return Floats(f, lanes, f.value(f"phi {kind} [{usual.name}, %{before}], [{patched.name}, %{inside}]"))
