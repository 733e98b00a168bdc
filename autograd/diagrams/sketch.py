"""Choosing what a picture shows: how far to open the graph, and where to cut it."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from autograd.diagrams.cards import Card, Link, tell_apart
from autograd.diagrams.folding import FoldedView
from autograd.diagrams.notation import counted, factor, has_nan, partial
from autograd.diagrams.operations import scalar_operation
from autograd.diagrams.scalars import ScalarView
from autograd.diagrams.survey import Survey
from autograd.transforms.nans import nan_origin

DETAILS = ("auto", "layers", "neurons", "products")
MOST_NODES = 500  # Graphviz can take minutes on more
EDGES_PER_NODE = 3
OPERANDS_AT_A_CUT = 4

Opened = bool | str | Iterable[str]


@dataclass
class Sketch:
    """The cards of one picture, each after its operands, with the links that are drawn. The root is last."""

    view: ScalarView | FoldedView
    links: dict[Card, list[Link]]
    is_cut: bool = False
    notes: list[str] = field(default_factory=list)
    nan_value: Card | None = None  # where the root's NaN began
    nan_gradient: Card | None = None

    @property
    def root(self) -> Card:
        return next(reversed(self.links))

    @property
    def has_gradients(self) -> bool:
        return self.view.survey.root is not None

    @cached_property
    def returning(self) -> set[Link]:
        """The links that run back round a loop, from a card that comes later."""
        serial = {card: k for k, card in enumerate(self.links)}
        return {link for card, links in self.links.items() for link in links if serial[link.source] >= serial[card]}

    def depths(self) -> dict[Card, int]:
        """The length of the longest path from each card to the root."""
        depths = dict.fromkeys(self.links, 0)
        for card, links in reversed(self.links.items()):
            for link in links:
                if link not in self.returning:
                    depths[link.source] = max(depths[link.source], depths[card] + 1)
        return depths

    def slope_name(self, card: Card, link: Link) -> str:
        """The symbol for a local gradient. In x × x or x + sin(x), an edge carries only part of the derivative."""
        return partial(card.name, link.name()) + " (this edge)" * (link in self._rivalled)

    @cached_property
    def _rivalled(self) -> set[Link]:
        """The links whose operand also reaches the same card by another route."""
        rivalled: set[Link] = set()
        behind: dict[Card, set[Card]] = {}
        for card in self.links:
            links = [link for link in (*card.links, *card.weights) if link.source in behind]
            further = set[Card]().union(*(behind[link.source] for link in links))
            names = Counter(link.name() for link in links)
            rivalled.update(link for link in links if link.source in further or names[link.name()] > 1)
            behind[card] = further | {link.source for link in links}
        return rivalled


def check_choice(name: str, given: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))} but is {given!r}.")


@contextmanager
def _collector_resting() -> Iterator[None]:
    """Python's collector would search a large graph over and over, for half of the time, and find no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_resting()
@np.errstate(all="ignore")
def sketch(root: Any, detail: str, max_nodes: int | None, opened: Opened = False) -> Sketch:
    check_choice("detail", detail, DETAILS)
    if max_nodes is not None and not (isinstance(max_nodes, Integral) and 1 <= max_nodes <= MOST_NODES):
        raise ValueError(f"max_nodes must be a whole number from 1 to {MOST_NODES} but is {max_nodes!r}.")
    names = _names_to_open(opened)
    survey = Survey(root, detail == "products" or names, opens_layers=detail == "neurons")
    _check_called(names, survey)
    limit = max_nodes or (60 if detail == "auto" else 200)
    for view, fits in _views(survey, detail, limit):
        if links := _whole(view.roots, fits):
            result = Sketch(view, links)
            break
    else:
        result = Sketch(view, _near_roots(view.roots, max_nodes or limit // 4), is_cut=True)
    result.links = _in_order(result.links, view.roots)
    tell_apart([*result.links, *(link.source for card in result.links for link in (*card.weights, *card.links))])
    result.notes += _notes(result)
    _mark_nan(result)
    return result


def _in_order(links: dict[Card, list[Link]], roots: list[Card]) -> dict[Card, list[Link]]:
    """By time, but each after its operands of the same round. One arm of a branch may first run in a late round."""
    waiting = sorted(links, key=lambda card: (roots == [card], card.time))
    ordered: dict[Card, list[Link]] = {}
    while waiting:
        ready = (card for card in waiting if all(x.is_carried or x.source in ordered for x in links[card]))
        waiting.remove(card := next(ready, waiting[0]))
        ordered[card] = links[card]
    return ordered


def _names_to_open(opened: Any) -> bool | Collection[str]:
    if isinstance(opened, (bool, np.bool_)):
        return bool(opened)
    each = opened if isinstance(opened, Iterable) and not isinstance(opened, str) else [opened]
    return [str(getattr(function, "__name__", function)) for function in each]


def _check_called(names: bool | Collection[str], survey: Survey) -> None:
    for name in () if isinstance(names, bool) else names:
        called = sorted({call.name for call in survey.results})
        if name not in called:
            choice = f"name one of {', '.join(map(repr, called))}, or pass True" if called else "it has none to open"
            raise ValueError(f"opened names {name!r}, but this graph has no such box; {choice}.")


def _notes(result: Sketch) -> Iterator[str]:
    size = result.view.survey.size()
    if any(card.caption for card in result.links):
        yield f"Folded from {size:,} values. A box for many shows their range."
    if any(card.loops for card in result.links):
        yield "A value that all rounds of a loop share sums their gradients."
    if result.is_cut:
        shown = sum(card.kind != "constant" for card in result.links)
        yield f"Cut to the {shown:,} nodes nearest the root, of {size:,} values. Each ⋯ marks what is left out."
    if left_out := sum(root not in result.links for root in result.view.roots):
        yield f"Left out: {counted(left_out, 'output')}."


def _views(survey: Survey, detail: str, limit: int) -> Any:
    """The ways to show the graph, from the most open, each with the number of nodes up to which it reads well."""
    if detail in ("neurons", "products"):
        yield ScalarView(survey, detail), limit
        return
    if detail == "auto" and len(survey.shown) <= 4 * limit and not any(box.is_whole for box in survey.boxes):
        if survey.vectors:
            yield ScalarView(survey, "products"), limit // 3
        yield ScalarView(survey, "neurons"), limit // 2 if survey.vectors else limit
    yield (folded := FoldedView(survey)), limit
    if len(folded.groups.apart) > 2:  # they may be the elements of a small array
        yield FoldedView(survey, is_coarse=True), limit


def _whole(roots: list[Card], limit: int) -> dict[Card, list[Link]] | None:
    """All the cards, unless there are too many."""
    cards, found, nodes, edges = list(roots), set(roots), 0, 0
    for card in cards:
        nodes, edges = nodes + bool(card.name), edges + len(card.links)
        if nodes > limit or edges > EDGES_PER_NODE * limit:
            return None
        fresh = dict.fromkeys(link.source for link in card.links if link.source not in found)
        found.update(fresh)
        cards += fresh
    return {card: card.links for card in cards}


def _near_roots(roots: list[Card], limit: int) -> dict[Card, list[Link]]:
    """Breadth first, and only a few operands of each card, so that one wide sum cannot fill the picture."""
    cards = roots[: max(1, limit // 3)]
    shown, nodes = {root: list[Link]() for root in cards}, len(cards)
    for card in cards:
        links = card.links
        for link in links if len(links) <= OPERANDS_AT_A_CUT else [*links[: OPERANDS_AT_A_CUT - 2], links[-1]]:
            if link.source not in shown:
                if link.source.name and nodes >= limit:
                    continue
                nodes += bool(link.source.name)
                shown[link.source] = []
                cards.append(link.source)
            shown[card].append(link)
    return shown


def _mark_nan(result: Sketch) -> None:
    view = result.view
    origin = next((nan_origin(output) for output in view.survey.outputs if has_nan(output._data)), None)
    if origin is not None:
        card = view.holder(view.survey.shown_as(origin))
        while card in result.links and (earlier := [x.source for x in result.links[card] if has_nan(x.seen)]):
            if not isinstance(view, ScalarView) or view.detail != "products":
                break
            card = earlier[0]  # one of the products of a weighted sum
        result.nan_value = card if card in result.links else None
        cause = f"the input {view.survey.name(origin)}"
        if origin._operation:
            operation = scalar_operation(origin)
            cause = operation.spell_operands(list(map(factor, operation.numbers)))
        result.notes.append(f"NaN began at {cause}{'' if result.nan_value else ', which is left out'}.")
        return
    for card in reversed(result.links):
        if has_nan(card.gradient) or any(has_nan(link.downstream) for link in card.links):
            hidden_cause = result.is_cut and has_nan(card.gradient)
            result.nan_gradient = None if hidden_cause else card
            return
