"""Cards that compute nothing, but give one name to values from other cards: a pool, and the outputs of a loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.cards import Card, Link
from autograd.diagrams.grouping import Grouping
from autograd.diagrams.indexing import LISTED, Subscripts, legend
from autograd.diagrams.notation import Spread, abridged, counted, factor, listed, summarise
from autograd.diagrams.pools import Pool
from autograd.weights import Weight

MOST_PARTS = 4  # that are written one after another


class Gathered:
    """The card for `items`, which held `numbers` and pass `gradients` on to the cards that they come from.

    Those from the groups `carried` are of an earlier round.
    """

    def __init__(
        self,
        groups: Grouping,
        card_of: Callable[[Node], Card],
        name: str,
        items: Sequence[Any],
        numbers: Sequence[float],
        gradients: Sequence[float | None],
        carried: Container[int] = (),
    ) -> None:
        self.groups, self.card_of, self.carried = groups, card_of, carried
        self.items, self.numbers, self.gradients = items, np.array(numbers), gradients
        self.origins = [groups.group_of(item) for item in items]
        self.places: dict[int | None, list[int]] = defaultdict(list)  # of the items from each group, or the constants
        for at, origin in enumerate(self.origins):
            self.places[origin].append(at)
        self.sources = [origin for origin in self.places if origin is not None]
        card = self.card = Card("op", name, summarise(self.numbers), self._gradient(range(len(items))))
        card.numbers, card.stacked, card.is_gathered = self.numbers[:, None], len(items) > 1, True
        card.find_links = self._links
        self.subscripts = Subscripts(1)
        parts = sum(1 for _ in groupby(self.origins))
        if parts == len(self.places) <= MOST_PARTS and not any(isinstance(item, Weight) for item in items):
            self._in_order()
        else:
            self._in_any_order()

    def _gradient(self, places: Sequence[int], add: bool = False) -> Any:
        found = [self.gradients[at] for at in places]
        shares = [gradient or 0.0 for gradient in found]
        return None if set(found) == {None} else sum(shares) if add else summarise(shares)

    def _source(self, origin: int) -> Card:
        return self.card_of(self.items[self.places[origin][0]])

    def _links(self) -> list[Link]:
        links = []
        for origin in self.sources:
            source, places = self._source(origin), self.places[origin]
            downstream = self._gradient(places, add=not isinstance(source.value, Spread))
            links.append(
                Link(source, summarise(self.numbers[places]), 1.0, downstream, is_carried=origin in self.carried)
            )
        return links

    def _constants(self) -> list[str]:
        return list(map(factor, self.numbers[self.places[None]].tolist()))

    def _in_order(self) -> None:
        """As in "x, then v₁". After "then", a name alone means as many of its numbers as are needed, from the first."""
        endings = {}
        for origin in self.sources:
            items = [self.items[at] for at in self.places[origin]]
            picks, size = [self.groups.place(item) for item in items], self.groups.size(origin)
            is_start = origin != self.origins[0] and origin == self.origins[-1] and picks == list(range(len(picks)))
            endings[origin] = [""] if is_start else self.subscripts.of([picks], size[0] * size[1])
            if size[1] > 1 and len(picks) <= LISTED and not is_start:
                endings[origin] = [f"[{pick // size[1]}, {pick % size[1]}]" for pick in picks]

        def spell(names: Sequence[str]) -> str:
            name = dict(zip(self.sources, names, strict=True))
            parts = [self._constants() if x is None else [name[x] + end for end in endings[x]] for x in self.places]
            return ", then ".join(map(listed, parts))

        self.card.spell, self.card.find_notes = spell, lambda: legend(self.subscripts.letters)

    def _in_any_order(self) -> None:
        """As in "x or v₁ or v₂", with how many come from each."""
        constants = list(dict.fromkeys(self._constants())) if None in self.places else []
        constants = constants if len(constants) < LISTED else ["a constant"]

        def notes() -> list[str]:
            counts = [f"{len(self.places[origin]):,} from {self._source(origin).name}" for origin in self.sources]
            return [
                ", ".join(abridged([*counts, counted(len(self.places[None]), "constant")] if constants else counts, 6))
            ]

        self.card.spell, self.card.find_notes = lambda names: " or ".join(abridged([*names, *constants], 6)), notes


def pool_gradients(groups: Grouping, pool: Pool) -> list[float | None]:
    """What reaches each item through the pool, which leaves out the item's other uses."""
    gradients: list[float | None] = [None] * len(pool.items)
    for slot in pool.slots:
        for operation, positions in slot.readings:
            shares = groups.survey.downstream(operation)
            for at, pick in zip(positions, pool.picks[slot.run, operation.step], strict=True):
                if shares[at] is not None and isinstance(pool.items[pick], Value):
                    gradients[pick] = (gradients[pick] or 0.0) + shares[at]  # type: ignore[operator]
    return gradients
