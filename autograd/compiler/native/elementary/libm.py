"""Calls to the C library, one lane at a time."""

from __future__ import annotations

from autograd.compiler.native.elementary.registers import Floats, Mask


def call(name: str, *operands: Floats) -> Floats:
    f, lanes, kind = operands[0].f, operands[0].lanes, operands[0].type()
    scalar = f.module.scalar
    symbol = name + ("f" if scalar == "float" else "")
    f.module.declare(symbol, scalar, [scalar] * len(operands))
    out = "poison"
    for lane in range(lanes):
        picked = [x.name if lanes == 1 else f.pure(f"extractelement {kind} {x.name}, i64 {lane}") for x in operands]
        result = f.pure(f"call {scalar} @{symbol}({', '.join(f'{scalar} {x}' for x in picked)})")
        out = result if lanes == 1 else f.pure(f"insertelement {kind} {out}, {scalar} {result}, i64 {lane}")
    return Floats(f, lanes, out)


def patch(usual: Floats, rare: Mask, name: str, *operands: Floats) -> Floats:
    """`usual`, but the C library's result in the `rare` lanes. It is called only if there are any."""
    f, lanes, kind = usual.f, usual.lanes, usual.type()
    symbol, parameters = f"libm.{name}.{lanes}", [f"%x{i}" for i in range(len(operands))]
    if symbol not in f.module.definitions:
        with f.module.function(symbol, ", ".join(f"{kind} {x}" for x in parameters), kind) as callee:
            callee.do(f"ret {kind} {call(name, *(Floats(callee, lanes, x) for x in parameters)).name}")
    before = f.block
    with f.when(rare.any()):
        # `cold` keeps the saving of registers around the call off the usual path.
        slow = f.value(f"call {kind} @{symbol}({', '.join(f'{kind} {x.name}' for x in operands)}) cold")
        patched, inside = rare.choose(Floats(f, lanes, slow), usual), f.block
    return Floats(f, lanes, f.value(f"phi {kind} [{usual.name}, %{before}], [{patched.name}, %{inside}]"))
