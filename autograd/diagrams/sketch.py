"""Choosing what a picture shows: how far to open the graph, and where to cut it."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from autograd.arrays.vectors import scalar_step
from autograd.core.value import Value
from autograd.diagrams.cards import Card, Link, tell_apart
from autograd.diagrams.folding import FoldedView
from autograd.diagrams.notation import factor, has_nan, number, spell
from autograd.diagrams.scalars import ScalarView
from autograd.diagrams.survey import Survey
from autograd.transforms.nans import nan_origin

DETAILS = ("auto", "layers", "neurons", "products")
MOST_NODES = 500  # Graphviz can take minutes on more
EDGES_PER_NODE = 3
OPERANDS_AT_A_CUT = 4


@dataclass
class Sketch:
    """The cards of one picture, each after its operands, with the links that are drawn. The root is last."""

    links: dict[Card, list[Link]]
    is_cut: bool = False
    notes: list[str] = field(default_factory=list)
    nan_value: Card | None = None  # where the root's NaN began
    nan_gradient: Card | None = None

    @property
    def root(self) -> Card:
        return next(reversed(self.links))

    def depths(self) -> dict[Card, int]:
        """The length of the longest path from each card to the root."""
        depths = dict.fromkeys(self.links, 0)
        for card, links in reversed(self.links.items()):
            for link in links:
                depths[link.source] = max(depths[link.source], depths[card] + 1)
        return depths


def check_choice(name: str, given: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))} but is {given!r}.")


@np.errstate(all="ignore")
def sketch(root: Value, detail: str, max_nodes: int | None) -> Sketch:
    check_choice("detail", detail, DETAILS)
    if max_nodes is not None and not (isinstance(max_nodes, Integral) and 1 <= max_nodes <= MOST_NODES):
        raise ValueError(f"max_nodes must be a whole number from 1 to {MOST_NODES} but is {max_nodes!r}.")
    survey = Survey(root)
    limit = max_nodes or (60 if detail == "auto" else 200)
    for view, fits in _views(survey, detail, limit):
        if links := _whole(view.root, fits):
            result = Sketch(links)
            break
    else:
        result = Sketch(_near_root(view.root, max_nodes or limit // 4), is_cut=True)
    result.links = dict(sorted(result.links.items(), key=lambda item: (item[0] is view.root, item[0].time)))
    tell_apart([*result.links, *dict.fromkeys(link.source for card in result.links for link in card.weights)])
    if any(card.caption for card in result.links):
        result.notes.append(f"Folded from {survey.size():,} values. A box for many shows their range.")
    if result.is_cut:
        shown = sum(card.kind != "constant" for card in result.links)
        result.notes.append(
            f"Cut to the {shown:,} nodes nearest the root, of {survey.size():,} values. Each ⋯ marks what is left out."
        )
    _mark_nan(result, view)
    return result


def _views(survey: Survey, detail: str, limit: int) -> Any:
    """The ways to show the graph, from the most open, each with the number of nodes up to which it reads well."""
    if detail in ("neurons", "products"):
        yield ScalarView(survey, detail), limit
        return
    if detail == "auto" and len(survey.nodes) <= 4 * limit:
        if survey.vectors:
            yield ScalarView(survey, "products"), limit // 3
        yield ScalarView(survey, "neurons"), limit // 2 if survey.vectors else limit
    yield FoldedView(survey), limit


def _whole(root: Card, limit: int) -> dict[Card, list[Link]] | None:
    """All the cards, unless there are too many."""
    cards, found, nodes, edges = [root], {root}, 0, 0
    for card in cards:
        nodes, edges = nodes + bool(card.name), edges + len(card.links)
        if nodes > limit or edges > EDGES_PER_NODE * limit:
            return None
        fresh = dict.fromkeys(link.source for link in card.links if link.source not in found)
        found.update(fresh)
        cards += fresh
    return {card: card.links for card in cards}


def _near_root(root: Card, limit: int) -> dict[Card, list[Link]]:
    """Breadth first, and only a few operands of each card, so that one wide sum cannot fill the picture."""
    cards, shown, nodes = [root], {root: list[Link]()}, 1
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


def _mark_nan(result: Sketch, view: ScalarView | FoldedView) -> None:
    origin = nan_origin(view.survey.root)
    if origin is not None:
        card = view.holder(origin)
        while card in result.links and (earlier := [x.source for x in result.links[card] if has_nan(x.seen)]):
            if not isinstance(view, ScalarView) or view.detail != "products":
                break
            card = earlier[0]  # one of the products of a weighted sum
        result.nan_value = card if card in result.links else None
        op, _, numbers = scalar_step(origin)
        write = factor if len(numbers) > 1 else number
        cause = spell(op.name, list(map(write, numbers))) if op else f"the input {view.survey.name(origin)}"
        result.notes.append(f"NaN began at {cause}{'' if result.nan_value else ', which is left out'}.")
        return
    for card in reversed(result.links):
        if has_nan(card.gradient) or any(has_nan(link.downstream) for link in card.links):
            hidden_cause = result.is_cut and has_nan(card.gradient)
            result.nan_gradient = None if hidden_cause else card
            return
