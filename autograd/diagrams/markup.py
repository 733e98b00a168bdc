"""Graphviz's HTML-like labels. All text goes through `text`, so a user's label stays text."""

from __future__ import annotations

import html
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from typing import Any

from autograd.diagrams.notation import number
from autograd.diagrams.palette import INK, MUTED, Scale

LONGEST_WORD, PIECE = 36, 26  # letters
_SUBSCRIPT = re.compile(r"\[[\di-q +%,:]{1,20}\]")


def broken(content: str) -> str:
    """With line breaks inside any word that would make its box wider than a phone."""

    def pieces(found: re.Match[str]) -> str:
        word = found[0]
        width = sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in word)
        count = math.ceil(width / PIECE) if width > LONGEST_WORD else 1
        return "\n".join(textwrap.wrap(word, math.ceil(len(word) / count), break_on_hyphens=False))

    return re.sub(r"\S{18,}", pieces, content)


def lines_of(content: str, wrap: int) -> list[str]:
    glued = re.sub(" ([×…]) ", "\0\\1\0", broken(content))  # a product, a range or a subscript stays on one line
    glued = re.sub(rf"[^ \n]{{{max(wrap, LONGEST_WORD) + 1},}}", lambda long: long[0].replace("\0", " "), glued)
    glued = _SUBSCRIPT.sub(lambda found: found[0].replace(" ", "\0"), glued)
    wrapper = textwrap.TextWrapper(wrap, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for part in glued.split("\n") for line in wrapper.wrap(part)] or [" "]


def text(content: str, size: int = 14, colour: str = INK, bold: bool = False, wrap: int = 44) -> str:
    lines = lines_of(content, wrap)
    # Graphviz would put a node's id in place of \N, and so on for \G, \E, \T, \H and \L.
    escaped = "<BR/>".join(html.escape(line.replace("\\", "\\\\")) for line in lines)
    return f'<FONT POINT-SIZE="{size}" COLOR="{colour}">{f"<B>{escaped}</B>" if bold else escaped}</FONT>'


def _attributes(attributes: dict[str, Any]) -> str:
    return "".join(f' {name.upper()}="{value}"' for name, value in attributes.items() if value is not None)


def cell(content: str = "", **attributes: Any) -> str:
    if attributes.get("id"):  # Graphviz writes the id of a cell only if the cell also has a link or a tooltip
        attributes["tooltip"] = " "
    return f"<TD{_attributes(attributes)}>{content}</TD>"


def table(rows: Iterable[str], **attributes: Any) -> str:
    attributes = {"border": 0, "cellborder": 0, "cellspacing": 0, "cellpadding": 2, **attributes}
    return f"<TABLE{_attributes(attributes)}>{''.join(f'<TR>{row}</TR>' for row in rows)}</TABLE>"


def colour_key(title: str, scale: Scale) -> str:
    """Cells that show what the colours mean."""
    steps = [share * abs(share) * scale.largest for share in (-1, -2 / 3, -1 / 3, 0, 1 / 3, 2 / 3, 1)]
    swatches = "".join(cell(bgcolor=scale.fill(step), width=14) for step in steps)
    low, high = (text(number(end, 3), 11, MUTED) for end in (steps[0], steps[-1]))
    return cell(text(title, 11, MUTED)) + cell(low) + cell(table([swatches])) + cell(high)


def footer(key: str, notes: Iterable[str]) -> str:
    """The label under a picture: a row of cells that explain it, and lines of text."""
    rows = [cell(table([key], cellspacing=3))] if key else []
    rows += [cell(text(note, 12, MUTED, wrap=68)) for note in notes]
    return f"<{table([cell(height=10), *rows])}>" if rows else ""
