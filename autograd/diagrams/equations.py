"""Sums of products of derivatives, set as text and as LaTeX."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from autograd.diagrams.cards import Card
from autograd.diagrams.notation import Numbers, bracketed, number, partial

LINE_WIDTH = 100
MOST_DEFINITIONS = 12

# MathJax, KaTeX and LaTeX disagree about escapes inside \text, so these are set outside it.
_SPECIAL = {c: "\\" + c for c in "{}_&#%$"} | {"\\": r"{\backslash}", "^": r"{}^{\wedge}", "~": r"{\sim}"}
_SPECIAL |= {c: f"{{{c}}}" for c in "<>|"}
_MADE_UP_NAME = re.compile(r"([A-Za-z])([₀-₉,]*)(⁽.*⁾)?")


@dataclass
class Derivative:
    of: Card
    by: Card
    value: Numbers
    direct: bool = False  # along one edge alone, where there are other routes between the two


@dataclass
class Equation:
    """`total` as the sum of `terms`, each a product."""

    total: Derivative
    terms: list[list[Derivative]]
    is_abridged: bool = False

    def cards(self) -> list[Card]:
        derivatives = [self.total, *(each for term in self.terms for each in term)]
        return [card for each in derivatives for card in (each.of, each.by)]


@dataclass
class _Style:
    derivative: Callable[[Card, Card], str]
    number: Callable[[Numbers], str]
    times: str
    more: str
    direct: str

    def sides(self, equation: Equation) -> tuple[str, list[list[str]]]:
        """The left side, and the terms of each right side: in symbols, in numbers, multiplied out, and summed."""
        total, terms = equation.total, equation.terms
        symbols = [self.times.join(map(self._symbol, term)) for term in terms]
        numbers = [
            self.times.join(self._factor(each.value, bool(i or j)) for j, each in enumerate(term))
            for i, term in enumerate(terms)
        ]
        products = [self._factor(_product(term), bool(i)) for i, term in enumerate(terms)]
        more = [self.more] * equation.is_abridged
        left = self.derivative(total.of, total.by)
        sides = [[left], symbols + more, numbers + more, products + more if len(terms) > 1 else []]
        sides = [list(side) for side in dict.fromkeys(map(tuple, [*sides, [self.number(total.value)]])) if side]
        return left, sides[1:]

    def _symbol(self, derivative: Derivative) -> str:
        symbol = self.derivative(derivative.of, derivative.by)
        return self.direct % symbol if derivative.direct else symbol

    def _factor(self, value: Numbers, follows: bool) -> str:
        text = self.number(value)
        return f"({text})" if follows and text.startswith("-") else text


def _product(term: list[Derivative]) -> float:
    product: Any = 1.0
    for each in term:
        product *= each.value
    return float(product)


def _latex_text(text: str) -> str:
    pieces = re.split(f"([{re.escape(''.join(_SPECIAL))}])", text)
    return "".join(_SPECIAL.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)


def _latex_note(line: str) -> str:
    """A line of text, with its small letters set as real subscripts and superscripts."""
    pieces = re.split(r"(?=[₀-₉⁽⁰¹²³⁴-⁹])((?:[₀-₉]+,)?[₀-₉]+)?([⁽⁰¹²³⁴-⁹⁾]*)", line.replace("\xa0", " "))
    scripts = ["{}" + _scripts(below, above) for below, above in zip(pieces[1::3], pieces[2::3], strict=True)]
    return "".join(_latex_text(text) + script for text, script in zip(pieces[::3], [*scripts, ""], strict=True))


def _scripts(below: str | None, above: str | None) -> str:
    marked = (("_", below), ("^", above))
    return "".join(f"{mark}{{{unicodedata.normalize('NFKC', part)}}}" for mark, part in marked if part)


def _latex_name(card: Card) -> str:
    parts = _MADE_UP_NAME.fullmatch(card.name)
    if not parts or (card.labelled and len(card.name) > 1):
        return _latex_text(bracketed(card.name))
    return parts[1] + _scripts(parts[2], parts[3])


def _latex_number(value: Numbers) -> str:
    text = number(value, minus="-").replace("inf", r"\infty").replace("NaN", r"\text{NaN}")
    return re.sub(r"e\+?(-?)0*(\d+)$", r"{\\times}10^{\1\2}", text)


_TEXT = _Style(lambda of, by: partial(of.name, by.name), lambda x: number(x, minus="-"), " · ", "…", "[%s]")
_LATEX = _Style(
    lambda of, by: rf"\frac{{\partial {_latex_name(of)}}}{{\partial {_latex_name(by)}}}",
    _latex_number,
    r" \cdot ",
    r"\cdots",
    r"\left[%s\right]",
)


def _rows(sides: list[list[str]], fits: Callable[[list[list[str]]], bool]) -> list[tuple[str, slice, slice]]:
    """How to break an equation into rows: the sign that opens each, and the sides and terms that it holds."""
    everything = slice(None)
    if fits(sides):
        return [("=", everything, everything)]
    rows: list[tuple[str, slice, slice]] = []
    for i, side in enumerate(sides):
        if i and fits(sides[i:]):
            return [*rows, ("=", slice(i, None), everything)]
        pieces = [everything] if fits([side]) else [slice(j, j + 1) for j in range(len(side))]
        rows += [("+" if j else "=", slice(i, i + 1), piece) for j, piece in enumerate(pieces)]
    return rows


def _joined(sides: Sequence[Sequence[str]], terms: slice = slice(None)) -> str:
    return " = ".join(" + ".join(side[terms]) for side in sides)


@dataclass(repr=False)
class Explanation:
    """What `explain` returns. `text` and `latex` hold the two forms, and `gradient` the number."""

    _equations: list[Equation]
    _notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.gradient = self._equations[0].total.value
        notes = [*self._definitions(), *self._notes]
        if any(each.direct for equation in self._equations for term in equation.terms for each in term):
            notes.append("Square brackets mark the local gradient along one edge, where there are several routes.")
        text, latex = [], []
        for equation in self._equations:
            (left, sides), (latex_left, latex_sides) = _TEXT.sides(equation), _LATEX.sides(equation)
            for i, (sign, span, terms) in enumerate(_rows(sides, lambda sides: len(_joined(sides)) <= LINE_WIDTH - 12)):
                indent = " " * (len(left) + 2 * (sign == "+"))
                text.append(f"{indent if i else left} {sign} {_joined(sides[span], terms)}")
                opening = r"&\quad {}+" if sign == "+" else f"{'' if i else latex_left} &="
                latex.append(f"{opening} {_joined(latex_sides[span], terms)}")
        lines = [line for note in notes for line in textwrap.wrap(note, LINE_WIDTH, break_long_words=False)]
        self.text = "\n".join([*text, *(line.replace("\xa0", " ") for line in lines)])
        latex += [rf"&{{\small {_latex_note(line)}}}" for line in lines]
        self.latex = "\\begin{aligned}\n" + " \\\\[4pt]\n".join(latex) + "\n\\end{aligned}"

    def _definitions(self) -> list[str]:
        """The formulas of the values that have no label, since the reader has not met their names."""
        cards = dict.fromkeys(card for equation in self._equations for card in equation.cards())
        root = self._equations[0].total.of
        unnamed = [card for card in cards if card.spell and not card.labelled and card is not root]
        unnamed.sort(key=lambda card: card.time)
        found = [f"{card.name} = {card.formula()}".replace(" ", "\xa0") for card in unnamed[:MOST_DEFINITIONS]]
        return [f"where {',  '.join(found)}{', …' if len(unnamed) > len(found) else ''}"] if found else []

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"
