"""The result of `gradcheck`, as text and as HTML."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

_SHOWN = 20
_COLOURS = {"mismatch": "#d1242f", "kink": "#b07800", "unchecked": "#808080", "ok": "#1a8f3f"}  # gravest first
_HEADINGS = ("derivative", "engine", "finite difference", "±", "status")


class Row(NamedTuple):
    """One derivative of `output` by `inputs`. A slope that does not exist is NaN."""

    output: str
    inputs: tuple[str, ...]
    gradient: float  # by the engine
    estimate: float  # by finite differences
    error: float  # how far `estimate` may be off
    left: float
    right: float
    status: str  # "ok", "kink", "unchecked" or "mismatch"

    @property
    def name(self) -> str:
        order = len(self.inputs)
        power = str(order).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")) if order > 1 else ""
        return f"∂{power}{self.output}/" + " ".join(f"∂{name}" for name in self.inputs)

    def cells(self) -> tuple[str, ...]:
        if self.status == "kink":
            estimate, error = f"{_number(self.left, 4)} left, {_number(self.right, 4)} right", ""
        else:
            estimate, error = _number(self.estimate, 9), "" if math.isnan(self.error) else f"{self.error:.1g}"
        return self.name, f"{self.gradient + 0.0:.9g}", estimate, error, self.status


def _number(x: float, digits: int) -> str:
    return "none" if math.isnan(x) else f"{x + 0.0:.{digits}g}"


class Table:
    """The `rows` that `gradcheck` compared. A long table shows the gravest of them."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = list(rows)

    @property
    def kinks(self) -> list[Row]:
        return [row for row in self.rows if row.status == "kink"]

    def _shown(self) -> list[Row]:
        if len(self.rows) <= _SHOWN:
            return self.rows
        return sorted(self.rows, key=lambda row: list(_COLOURS).index(row.status))[:_SHOWN]

    def _summary(self) -> str:
        counts = Counter(row.status for row in self.rows)
        tally = ", ".join(f"{counts[status]:,} {status}" for status in reversed(_COLOURS) if counts[status])
        return tally + (f" ({_SHOWN} of {len(self.rows):,} rows shown)" if len(self.rows) > _SHOWN else "")

    def __repr__(self) -> str:
        lines = [_HEADINGS, *(row.cells() for row in self._shown())]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(line, "<>>><", widths, strict=True))
            for line in lines
        ]
        return "\n".join([*map(str.rstrip, text), self._summary()])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...], colour: str = "inherit") -> str:
            styles = ("left", "right", "right", "right", f"left;color:{colour}")
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="padding:2px 10px;text-align:{style}">{escape(cell)}</{tag}>'
                    for cell, style in zip(cells, styles, strict=True)
                )
            )

        body = "".join(line("td", row.cells(), _COLOURS[row.status]) for row in self._shown())
        return (  # the classes keep a notebook from reading a label such as $x$ as mathematics
            '<table class="tex2jax_ignore mathjax_ignore" style="font-variant-numeric:tabular-nums">'
            f'<caption style="caption-side:bottom;text-align:left;padding:4px 10px">{self._summary()}</caption>'
            f"<thead>{line('th', _HEADINGS)}</thead><tbody>{body}</tbody></table>"
        )


class GradcheckError(AssertionError):
    """A derivative disagrees with finite differences. `table` holds all that were compared."""

    table: Table
