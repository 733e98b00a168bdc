"""Colours and type. Blue and orange stay apart under every common kind of colour blindness."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from autograd.diagrams.notation import Numbers, ends, size

FONT = "Helvetica,Arial,sans-serif"
PAPER, INK, MUTED, LINE, FAINT = "#ffffff", "#1c2430", "#566170", "#7d8794", "#eef0f3"
INPUT, WEIGHT, WEIGHT_LINE = "#e6e9ee", "#f1ebfa", "#6f54a3"
LOOPS, LOOP_LINE = ("#f2f8f5", "#e3f0ea"), "#2f6f57"  # loops inside each other take the two fills in turn
ALARM, ALARM_FILL = "#b0124f", "#fbd9e6"

# Each has a fill on which ink stays legible, and a darker shade for lines.
_NEGATIVE, _POSITIVE, _MIXED = ("#58abe8", "#0b6cb5"), ("#f9a13f", "#d2600a"), ("#aab2bf", "#4a5462")


def _blend(start: str, end: str, share: float) -> str:
    pairs = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


@dataclass(frozen=True)
class Scale:
    """Hue for the sign of a number, and depth for its size against the `largest` in the picture."""

    largest: float

    @classmethod
    def of(cls, numbers: Iterable[Numbers | None]) -> Scale:
        sizes = [size(each) for each in numbers if each is not None]
        return cls(max(filter(math.isfinite, sizes), default=0.0) or 1.0)

    def strength(self, numbers: Numbers | None) -> float:
        """From 0 to 1. The square root keeps small numbers visible beside large ones."""
        return 0.0 if numbers is None else min(1.0, math.sqrt(size(numbers) / self.largest))

    def fill(self, numbers: Numbers | None) -> str:
        return self._colour(numbers, 0, FAINT, ALARM_FILL, palest=0.14)

    def line(self, numbers: Numbers | None, palest: float = 0.5) -> str:
        return self._colour(numbers, 1, LINE, ALARM, palest)

    def _colour(self, numbers: Numbers | None, shade: int, zero: str, nan: str, palest: float) -> str:
        if numbers is None or size(numbers) == 0:
            return zero
        if math.isnan(size(numbers)):
            return nan
        low, high = ends(numbers)
        hue = _POSITIVE if low >= 0 else _NEGATIVE if high <= 0 else _MIXED
        return _blend(PAPER, hue[shade], palest + (1 - palest) * self.strength(numbers))
