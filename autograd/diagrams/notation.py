"""How numbers, names and formulas are written."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

LONGEST_LABEL = 120

_LOWERED, _RAISED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_BINDING = {"+": 1, "-": 1, "sum": 1, "dot": 1, "*": 2, "/": 2, "softmax": 2, "neg": 2, "**": 3, "pow": 3}
_INFIX = {"+": "+", "-": "−", "*": "×", "/": "/", "softmax": "/", "**": "^", "pow": "^", "<=": "≤", ">=": "≥"}
_INFIX |= {sign: sign for sign in "<>&|"}


@dataclass(frozen=True)
class Spread:
    """The range of the many numbers that a folded node stands for. Both ends are NaN if any of them is."""

    low: float
    high: float


Numbers = float | Spread


def summarise(numbers: Any) -> Numbers:
    """The number if there is just one, or else their range."""
    array = np.asarray(numbers, dtype=float)
    return float(array.item()) if array.size == 1 else Spread(float(array.min()), float(array.max()))


def ends(numbers: Numbers) -> tuple[float, float]:
    return (numbers.low, numbers.high) if isinstance(numbers, Spread) else (numbers, numbers)


def size(numbers: Numbers) -> float:
    return max(map(abs, ends(numbers)))


def is_range(numbers: Numbers | None) -> bool:
    return isinstance(numbers, Spread) and numbers.low != numbers.high


def has_nan(numbers: Numbers | None) -> bool:
    return numbers is not None and math.isnan(size(numbers))


def number(numbers: Numbers, digits: int = 4, minus: str = "−") -> str:
    """A number to a few significant digits, so that a small one never reads as 0."""
    if isinstance(numbers, Spread):
        if has_nan(numbers):
            return "has NaN"
        return " … ".join(dict.fromkeys(number(end, 3, minus) for end in ends(numbers)))
    if math.isnan(numbers):
        return "NaN"
    magnitude = abs(numbers)
    text = f"{magnitude:.0f}" if 10**digits <= magnitude < 1e8 else f"{magnitude:.{digits}g}"
    return minus + text if numbers < 0 else text


def factor(numbers: Numbers, minus: str = "−") -> str:
    """A number that can follow an operator."""
    text = number(numbers, minus=minus)
    return f"({text})" if text.startswith(minus) or " " in text else text


def equals(numbers: Numbers) -> str:
    """What follows a name to give its number, or its range."""
    return f"{':' if is_range(numbers) else ' ='} {number(numbers)}"


def printable(label: Any) -> str:
    """A user's label on one line, with the characters that XML forbids spelled out."""
    text = " ".join(str(label).splitlines()) if label is not None else ""
    if len(text) > LONGEST_LABEL:
        text = text[: LONGEST_LABEL - 1] + "…"
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c for c in text
    )


def indexed(letter: str, *indices: int, layer: int | None = None) -> str:
    """A name such as w₁₂⁽³⁾."""
    below = ("," if max(indices, default=0) > 9 else "").join(map(str, indices))
    above = f"⁽{layer}⁾" if layer else ""
    return letter + below.translate(_LOWERED) + above.translate(_RAISED)


def partial(of: str, by: str) -> str:
    return f"∂{of}/∂{by}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def abridged(parts: Sequence[str], most: int = 4) -> list[str]:
    return list(parts) if len(parts) <= most else [*parts[: most - 2], "…", parts[-1]]


def spell_call(op: str, parts: Sequence[str]) -> str:
    return f"{printable(op)}({', '.join(abridged(parts))})"


def spell(op: str, parts: Sequence[str], inner_ops: Sequence[str] = ()) -> str:
    """The formula of an op, given its operands as names, as numbers, or as formulas of the `inner_ops`."""
    if inner_ops and op in _BINDING:
        # On the left, an op that binds as tightly needs no brackets: a − b − c. A power is the exception.
        limits = [_BINDING[op] - (i == 0 and op not in ("**", "pow", "neg")) for i in range(len(parts))]
        loose = [_BINDING.get(inner, 9) <= limit for inner, limit in zip(inner_ops, limits, strict=True)]
        parts = [f"({part})" if bracket else part for part, bracket in zip(parts, loose, strict=True)]
    if op == "**" and parts[1].isascii() and parts[1].isdigit() and not parts[0].endswith("⁾"):
        return parts[0] + parts[1].translate(_RAISED)
    if op in _INFIX and len(parts) == 2:
        return f" {_INFIX[op]} ".join(parts)
    if op == "sum" and len(parts) > 1:
        return " + ".join(abridged(parts))
    if op == "dot":
        return " + ".join(abridged([f"{a}·{b}" for a, b in zip(parts, parts[len(parts) // 2 :], strict=False)], 3))
    return f"−{parts[0]}" if op == "neg" else spell_call(op, parts)
