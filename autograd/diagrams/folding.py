"""A graph folded: one card for each layer, and one for each group of values that are computed alike."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.cards import Card
from autograd.diagrams.folded_cards import FoldedCards
from autograd.diagrams.folded_formula import FoldedFormula
from autograd.diagrams.grouping import Grouping
from autograd.diagrams.labels import label_of
from autograd.diagrams.notation import counted, span
from autograd.diagrams.pooled_cards import Gathered, pool_gradients
from autograd.diagrams.pools import Pool
from autograd.diagrams.survey import Survey


class FoldedView:
    """A card is made when it is first asked for, and its formula when that is, so a cut picture costs no more."""

    def __init__(self, survey: Survey, is_coarse: bool = False) -> None:
        self.survey, self.groups = survey, Grouping(survey, is_coarse)
        self._maker = FoldedCards(self.groups)
        self._cards: dict[int | Pool, Card] = {}
        self._members: dict[Card, list[Node]] = {}
        self._formulas: dict[Card, FoldedFormula] = {}
        self.gathered: dict[Card, Gathered] = {}
        pools = sorted(dict.fromkeys(self.groups.pools.values()), key=self._first_use)
        self._pool_names = {pool: self._name_pool(pool) for pool in pools}
        outputs = defaultdict(list)
        for output in survey.outputs:
            outputs[self.groups.of[self.groups.whole(output)]].append(output)
        self.roots = [self._root(group, each) for group, each in outputs.items()]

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

    def _card(self, part: Node | Pool) -> Card:
        key = part if isinstance(part, Pool) else self.groups.of[self.groups.whole(part)]
        if key not in self._cards:
            self._cards[key] = self._pool_card(key) if isinstance(key, Pool) else self._group_card(key)
        return self._cards[key]

    def _group_card(self, group: int) -> Card:
        card = self._maker.make(group)
        self._members[card] = self.groups.members[group]
        if card.kind == "op":
            card.find_links = lambda: self.formula(card).links
            card.find_notes = lambda: self.formula(card).notes()
            card.spell = lambda parts: self.formula(card).spell(parts)
        return card

    def _first_use(self, pool: Pool) -> int:
        return min(self.groups.members[slot.group][0]._order for slot in pool.slots)  # type: ignore[no-any-return]

    def _carried_into(self, pool: Pool) -> set[int]:
        carried = self.groups.loops.carried
        return {source for slot in pool.slots for source in slot.sources if (source, slot.group) in carried}

    def _name_pool(self, pool: Pool) -> str:
        """prev(x), if it is just what x was a round earlier."""
        sources = {source for slot in pool.slots for source in slot.sources if source in self.groups.looping}
        if len(sources) == 1 and sources == self._carried_into(pool):
            (source,) = sources
            if self._lags_by_one(pool, source):
                return f"prev({self._maker.name(source)})"
        return self._maker.fresh_name("s")

    def _lags_by_one(self, pool: Pool, source: int) -> bool:
        """Whether each round reads the `source` of the round before, and only a first round anything else."""
        if not (loops := self.groups.loops.around(source)):
            return False
        loop, step, pairs, starting = loops[-1], self.groups.step, list[int](), list[int]()
        for operand, _, user in (use for slot in pool.slots for use in slot.uses()):
            if self.groups.group_of(operand) == source:
                pairs += step[self.groups.whole(operand)], step[user.node]
            else:
                starting.append(step[user.node])
        made, read = loop.round_of(pairs).reshape(-1, 2).T
        firsts = loop.round_of([run[0] for run in loop.runs])
        # A step that runs before the loop's first counted one falls into the round before.
        return bool((read - made == 1).all() and np.isin(loop.round_of(starting), [firsts, firsts - 1]).all())

    def _gather(self, gathered: Gathered) -> Card:
        self.gathered[gathered.card] = gathered
        return gathered.card

    def _pool_card(self, pool: Pool) -> Card:
        gradients, carried, loops = pool_gradients(self.groups, pool), self._carried_into(pool), self.groups.loops
        name = self._pool_names[pool]
        card = self._gather(Gathered(self.groups, self._card, name, pool.items, pool.numbers, gradients, carried))
        card.time = 1, self._first_use(pool) - 0.25
        card.loops = min((loops.around(slot.group) for slot in pool.slots), key=lambda around: len(around) or 99)
        card.caption = counted(len(pool.items), "value") + (", carried over" if carried else ", gathered")
        return card

    def _root(self, group: int, outputs: list[Value]) -> Card:
        """Outputs that are only some of a loop's values get a card of their own."""
        members, root = self.groups.members[group], self.survey.root
        if group not in self.groups.looping or (len(outputs) >= len(members) and self._maker.are_outputs(group)):
            return self._card(outputs[0])
        labels = list(map(label_of, outputs))
        # A label that every round has is the name of the loop's card.
        is_labelled = all(labels) and not self._card(outputs[0]).labelled
        name = span(labels) if is_labelled else self._maker.fresh_name("y") if root is None else self.survey.root_name
        numbers, gradients = [x._data for x in outputs], [None if root is None else 1.0] * len(outputs)
        card = self._gather(Gathered(self.groups, self._card, name, outputs, numbers, gradients))
        card.time, card.labelled = (2, group), is_labelled
        return card
