"""A graph folded: one card for each layer, and one for each group of values that are computed alike."""

from __future__ import annotations

from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.cards import Card
from autograd.diagrams.folded_cards import FoldedCards
from autograd.diagrams.folded_formula import FoldedFormula
from autograd.diagrams.grouping import Grouping
from autograd.diagrams.survey import Survey


class FoldedView:
    """A card is made when it is first asked for, and its formula when that is, so a cut picture costs no more."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.groups = survey, Grouping(survey)
        self._maker = FoldedCards(self.groups)
        self._cards: dict[int, Card] = {}
        self._members: dict[Card, list[Node]] = {}
        self._formulas: dict[Card, FoldedFormula] = {}
        self.roots = list(dict.fromkeys(map(self._card, survey.outputs)))

    def holder(self, value: Value) -> Card | None:
        """The card that stands for `value`, if there is one."""
        node = self.groups.whole(value)
        while node in self.groups.inside:
            node = self.groups.inside[node]
        group = self.groups.of.get(node)
        while group in self._maker.hosts:
            group = self._maker.hosts[group]
        return None if group is None else self._card(self.groups.members[group][0])

    def formula(self, card: Card) -> FoldedFormula:
        if card not in self._formulas:
            self._formulas[card] = FoldedFormula(self._maker, self._members[card], self._card)
        return self._formulas[card]

    def _card(self, node: Node) -> Card:
        group = self.groups.of[self.groups.whole(node)]
        if group not in self._cards:
            card = self._cards[group] = self._maker.make(group)
            self._members[card] = self.groups.members[group]
            if card.kind == "op":
                card.find_links = lambda: self.formula(card).links
                card.find_notes = lambda: self.formula(card).notes()
                card.spell = lambda parts: self.formula(card).spell(parts)
        return self._cards[group]
