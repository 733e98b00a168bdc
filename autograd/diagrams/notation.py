"""How numbers, names and formulas are written."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

LONGEST_LABEL = 120

_LOWERED, _RAISED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_BINDING = {"+": 1, "-": 1, "sum": 1, "dot": 1, "*": 2, "/": 2, "softmax": 2, "neg": 2, "**": 3, "pow": 3}
_BINDING |= {"&": 0, "|": 0, "%": 2, "//": 2}
_COMPARISONS = ("<", "<=", ">", ">=", "!=")  # always in brackets, or v = a < b = 1 would read as a chain
_INFIX = {"+": "+", "-": "−", "*": "×", "/": "/", "softmax": "/", "**": "^", "pow": "^", "<=": "≤", ">=": "≥"}
_INFIX |= {"!=": "≠"} | {sign: sign for sign in [*"<>&|%", "//"]}
_SIGNS = re.compile(r"[\s+\-−–*×·/÷^<>≤≥=≠&|%,;:~@…]|[⁰¹²³⁴-⁹]$")  # that make a name read as a formula
_ENCLOSED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_LEFT_TO_RIGHT = "\u200e"
_TURNING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")  # they would turn the rest of the line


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
    if text.isascii() and text.isprintable():
        return text
    text = "".join(c if _is_printable(c) else ascii(c)[1:-1] for c in text)
    # Without these marks, a name in Hebrew or Arabic would change places with the signs and numbers beside it.
    runs_leftward = any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text)
    return f"{_LEFT_TO_RIGHT}{text}{_LEFT_TO_RIGHT}" if runs_leftward else text


def _is_printable(c: str) -> bool:
    is_forbidden = unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff"
    return not is_forbidden and unicodedata.bidirectional(c) not in _TURNING


def span(labels: Sequence[str]) -> str:
    """One name for many values."""
    first, *others = dict.fromkeys(labels)
    return f"{first} … {others[-1]}" if others else first


def _outside_brackets(text: str) -> str:
    found = 1
    while found:
        text, found = _ENCLOSED.subn("□", text)
    return text


def bracketed(name: str) -> str:
    """A name as it can stand beside an operator: (a+b) × c."""
    return f"({name})" if _SIGNS.search(_outside_brackets(name)) else name


def _bare(part: str) -> str:
    """An argument of a call, which needs no brackets of its own unless it holds a comma."""
    is_enclosed = part.startswith("(") and _outside_brackets(part) == "□"
    return part[1:-1] if is_enclosed and "," not in _outside_brackets(part[1:-1]) else part


def indexed(letter: str, *indices: int, layer: int | None = None) -> str:
    """A name such as w₁₂⁽³⁾."""
    if len(indices) == 1 and not layer:  # the usual case, sooner
        return letter + str(indices[0]).translate(_LOWERED)
    below = ("," if max(indices, default=0) > 9 else "").join(map(str, indices))
    above = f"⁽{layer}⁾" if layer else ""
    return letter + below.translate(_LOWERED) + above.translate(_RAISED)


def partial(of: str, by: str) -> str:
    return f"∂{bracketed(of)}/∂{bracketed(by)}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def abridged(parts: Sequence[str], most: int = 4) -> list[str]:
    return list(parts) if len(parts) <= most else [*parts[: most - 2], "…", parts[-1]]


def listed(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"[{', '.join(map(_bare, abridged(parts)))}]"


def spell_call(op: str, parts: Sequence[str], most: int = 4) -> str:
    return f"{printable(op)}({', '.join(map(_bare, abridged(parts, most)))})"


def spell_products(parts: Sequence[str], most: int = 3) -> str:
    """A dot product, given its first factors and then its second ones."""
    return " + ".join(abridged([f"{a}·{b}" for a, b in zip(parts, parts[len(parts) // 2 :], strict=False)], most))


def spell(op: str, parts: Sequence[str], inner_ops: Sequence[str] = ()) -> str:
    """The formula of an op, given its operands as names, as numbers, or as formulas of the `inner_ops`."""
    if inner_ops and (op in _BINDING or op in _COMPARISONS):
        # On the left, an op that binds as tightly needs no brackets: a − b − c. Powers and logic are exceptions.
        binding = _BINDING.get("*" if op == "dot" else op, 0)
        limits = [binding - (i == 0 and op != "neg" and 0 < binding < 3) for i in range(len(parts))]
        loose = [_BINDING.get(inner, 9) <= limit for inner, limit in zip(inner_ops, limits, strict=True)]
        parts = [f"({part})" if bracket else part for part, bracket in zip(parts, loose, strict=True)]
    if op == "**" and parts[1].isascii() and parts[1].isdigit() and not parts[0].endswith("⁾"):
        return parts[0] + parts[1].translate(_RAISED)
    if op in _INFIX and len(parts) == 2:
        formula = f" {_INFIX[op]} ".join(parts)
        return f"({formula})" if op in _COMPARISONS else formula
    if op == "sum" and len(parts) > 1:
        return " + ".join(abridged(parts))
    if op == "dot":
        return spell_products(parts)
    return f"−{parts[0]}" if op == "neg" else spell_call(op, parts)
