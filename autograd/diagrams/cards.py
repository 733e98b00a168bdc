"""What a diagram is made of: cards, and the links from each card to its operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from autograd.diagrams.notation import Numbers, Spread, bracketed, factor
from autograd.diagrams.rounds import Loop
from autograd.weights import Array

Kind = Literal["input", "weight", "constant", "op"]

WEIGHTS_IN_A_CARD = 4


@dataclass(eq=False)
class Link:
    """One use of an operand. Across a folded layer the local gradient is a matrix, so there is a `rule` instead."""

    source: Card
    seen: Numbers  # what the operand held at the time
    local: Numbers | None = None  # None if the operand was not selected
    downstream: Numbers | None = None  # None if nothing flows back
    rule: str = ""
    stopped_by: str = ""  # the op that lets no gradient through, if there is one
    find_part: Callable[[], str] | None = None  # what the formula calls it, if it is only part of a folded card
    is_carried: bool = False  # whether it reads an earlier round of a loop

    def name(self) -> str:
        """Found late, once the cards have been told apart."""
        return self.find_part() if self.find_part else self.source.name


@dataclass(eq=False)
class Card:
    """One box in a picture: a value, a neuron, a layer, or many values that are computed alike."""

    kind: Kind
    name: str
    value: Numbers
    gradient: Numbers | None = None  # None if nothing reached it
    time: tuple[float, ...] = ()  # sorts each card after its operands, but for those of an earlier round
    labelled: bool = False  # whether the user chose the name
    caption: str = ""
    stacked: bool = False  # whether it stands for several like it
    find_links: Callable[[], list[Link]] = list
    spell: Callable[[Sequence[str]], str] | None = None  # the formula, given a text for each link
    find_weights: Callable[[], list[Link]] = list
    total: Card | None = None  # the w·x + b of a neuron, before its activation
    work: Callable[[], list[str]] | None = None  # the formula in numbers, where that takes more than `spell`
    is_product: bool = False  # whether it is one term of an opened weighted sum
    numbers: Array | None = None  # all that a folded card stands for, with a row for each copy
    labels: list[str] = field(default_factory=list)  # a line for each of its units or weights that has one
    find_notes: Callable[[], list[str]] = list  # what the letters in its formula stand for
    loops: tuple[Loop, ...] = ()  # that it is in, from the outermost
    is_gathered: bool = False  # whether it only gives one name to values of other cards

    @cached_property
    def links(self) -> list[Link]:
        """Found on first use, so that a large graph is opened only as far as it is shown."""
        return self.find_links()

    @cached_property
    def weights(self) -> list[Link]:
        """A neuron's weights, and then its bias."""
        return self.find_weights()

    def listed_weights(self) -> list[Link]:
        """The weights that fit inside the card: all, or the first few and the bias."""
        weights = self.weights
        return weights if len(weights) <= WEIGHTS_IN_A_CARD + 1 else [*weights[: WEIGHTS_IN_A_CARD - 1], weights[-1]]

    def formula(self) -> str:
        parts = [bracketed(link.source.name) or factor(link.seen) for link in self.links]
        return self.spell(parts) if self.spell else ""

    def working(self) -> list[str]:
        """The formula with numbers in place of names, in one or more stages."""
        if self.work or not self.spell:
            return self.work() if self.work else []
        if self.is_gathered or any(
            isinstance(link.source.value, Spread) for link in self.links
        ):  # a subscript cannot follow a number
            return []
        return [self.spell([factor(link.seen) for link in self.links])]


def link_to(source: Card, seen: float, local: float | None, upstream: Numbers | None, op: str = "") -> Link:
    """A link through `op` with its step of the chain rule done."""
    flows = local is not None and isinstance(upstream, float) and source.kind != "constant"
    downstream = upstream * local if flows else None  # type: ignore[operator]
    return Link(source, seen, local, downstream, stopped_by=op if local is None else "")


def tell_apart(cards: Iterable[Card]) -> None:
    """Number the cards that share a name: h, h#2, h#3. A label wins over a name that we made up."""
    seen: dict[str, int] = {}
    for card in sorted(dict.fromkeys(cards), key=lambda card: not card.labelled):
        if card.name:
            count = seen[card.name] = seen.get(card.name, 0) + 1
            card.name += f"#{count}" if count > 1 else ""
