"""The elementary functions in `tape.ELEMENTARY`."""

from __future__ import annotations

from autograd.compiler.native.ir import Function


def emit(f: Function, name: str, lanes: int, *operands: str) -> str:
    """Write `name(*operands)` for every lane, and return the register that holds it."""
    module = f.module
    scalar, kind = module.scalar, module.type(lanes)
    symbol = name + ("f" if scalar == "float" else "")
    module.declare(symbol, scalar, [scalar] * len(operands))
    out = "poison"
    for lane in range(lanes):
        picked = operands if lanes == 1 else [f.pure(f"extractelement {kind} {x}, i64 {lane}") for x in operands]
        result = f.pure(f"call {scalar} @{symbol}({', '.join(f'{scalar} {x}' for x in picked)})")
        out = result if lanes == 1 else f.pure(f"insertelement {kind} {out}, {scalar} {result}, i64 {lane}")
    return out
