"""A graph as one card per value, with its dense layers shown as neurons or opened to single products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from autograd.arrays.vectors import Element, Vector, element
from autograd.core.value import Value
from autograd.diagrams.cards import Card, Kind, Link, link_to
from autograd.diagrams.notation import factor, indexed, listed, number, printable, spell, spell_products
from autograd.diagrams.operations import time_of
from autograd.diagrams.survey import Survey
from autograd.functions.reductions import DOT
from autograd.weights import Weight

TERMS_WORKED_OUT = 8  # of a neuron's sum, so that a reader can check it


class ScalarView:
    """`detail` is "neurons", "products", or "sums", which keeps a neuron's weighted sum as one op."""

    def __init__(self, survey: Survey, detail: str) -> None:
        self.survey, self.detail = survey, detail
        self.cards: dict[Any, Card] = {}  # this also keeps alive the units and weights that are made on demand
        self.roots = list(map(self.card, survey.outputs))

    def card(self, value: Value | float, seen: float | None = None) -> Card:
        """The card of an operand. A leaf shows the number that was `seen` in it, even if it has changed since."""
        if not isinstance(value, Value):
            return Card("constant", "", value)
        if value not in self.cards:
            self.cards[value] = self._make(value, value._data if seen is None else seen)
        return self.cards[value]

    def holder(self, value: Value) -> Card | None:
        """The card that shows `value`, if there is one yet."""
        return self.cards.get(value)

    def _make(self, value: Value, seen: float) -> Card:
        kind: Kind = "op" if value._operation else "weight" if isinstance(value, Weight) else "input"
        card = Card(kind, self.survey.name(value), seen, self.survey.gradient(value), time_of(value))
        card.labelled = bool(printable(value.label))
        if not value._operation:
            return card
        op = "" if value in self.survey.calls else value.op
        z = self.survey.weighted_sum(value._left[0]) if isinstance(value, Element) else None
        if z and self.detail == "neurons":
            self._as_neuron(card, value, z)
        elif op == DOT.name and (z or self.detail == "products"):
            self._as_weighted_sum(card, value, z)
        else:
            card.find_links = partial(self._links, card, value)
            card.spell = lambda parts: self.survey.operation(value).spell_operands(parts)
        return card

    def _links(self, card: Card, value: Value) -> list[Link]:
        operation = self.survey.operation(value)
        return [
            link_to(self.card(operand, seen), seen, local, card.gradient, operation.op.name)
            for operand, seen, local in zip(
                operation.operands, operation.numbers, operation.local_gradients(), strict=True
            )
        ]

    def _terms(self, total: Value, z: Vector | None) -> list[tuple[Link, Link]]:
        """The pairs of factors in a dot product. A layer's bias and its constant 1 are the last pair."""
        links = self._links(self.cards.get(total) or Card("op", "", 0.0, self.survey.gradient(total)), total)
        pairs = list(zip(links, links[len(links) // 2 :], strict=False))
        if z:  # plain numbers fed to a layer are the same for all its neurons
            for column, (_, x) in enumerate(pairs[: z._left[0].nin]):
                if x.source.kind == "constant":
                    named = Card("constant", indexed("x", column + 1), x.seen, time=(z._order, -1, column))
                    x.source = self.cards.setdefault((id(z._left[1]), column), named)
        return pairs

    def _as_weighted_sum(self, card: Card, total: Value, z: Vector | None) -> None:
        biased = z is not None and z._left[0].biased

        def product(column: int, pair: tuple[Link, Link]) -> Link:
            name = self.survey.in_layer("p", z._left[0], total._left[1], column) if z else indexed("p", column + 1)
            value = DOT(*(link.seen for link in pair))
            term = Card("op", name, value, card.gradient, (*card.time[:2], column - 2**62), spell=partial(spell, "*"))
            term.links, term.is_product = list(pair), True
            return link_to(term, value, 1.0, card.gradient)

        def links() -> list[Link]:
            pairs = self._terms(total, z)
            bias = [pairs.pop()[0]] if biased else []
            if self.detail == "products":
                return [product(column, pair) for column, pair in enumerate(pairs)] + bias
            return [w for w, _ in pairs] + [x for _, x in pairs] + bias

        card.find_links = links
        weighted_sum = _spell_weighted_sum if biased else spell_products
        card.spell = partial(spell, "sum") if self.detail == "products" else weighted_sum

    def _as_neuron(self, card: Card, output: Value, z: Vector) -> None:
        total, nin = element(z, output._left[1]), z._left[0].nin
        slope: float | None = 1.0
        if total is not output:
            (slope,) = output._left[0]._operation.rule(output._data, total._data)
            card.total = Card("op", self.survey.name(total), total._data)
            self.cards[total] = card

        def through_activation(link: Link) -> Link:
            local = None if slope is None else slope * link.local  # type: ignore[operator]
            return link_to(link.source, link.seen, local, card.gradient, output.op)  # type: ignore[arg-type]

        card.find_links = lambda: [through_activation(x) for _, x in self._terms(total, z)[:nin]]
        card.find_weights = lambda: [through_activation(w) for w, _ in self._terms(total, z)]

        def activated(argument: str) -> str:
            return argument if total is output else spell(output.op, [argument])

        def work() -> list[str]:
            pairs = self._terms(total, z)
            factors = [factor(pair[side].seen) for side in (0, 1) for pair in pairs[:nin]]
            terms = [spell_products(factors, TERMS_WORKED_OUT), *(factor(bias.seen) for bias, _ in pairs[nin:])]
            return [activated(" + ".join(terms)), activated(number(total._data))]

        plus_bias = " + b" * z._left[0].biased
        card.spell, card.work = lambda parts: activated(f"w·{self._name_inputs(z, parts)}{plus_bias}"), work

    def _name_inputs(self, z: Vector, parts: Sequence[str]) -> str:
        """One name for a layer's inputs if theirs are its own with a subscript, or else the list of them."""
        inputs, units = z._left[1], range(len(parts))
        name, usual = "x", [indexed("x", unit + 1) for unit in units]
        if isinstance(inputs, Vector) and (before := self.survey.weighted_sum(inputs)):
            named = partial(self.survey.in_layer, "z" if before is inputs else "a", before._left[0])
            name, usual = named(), list(map(named, units))
        return name if list(parts) == usual else listed(parts)


def _spell_weighted_sum(parts: Sequence[str]) -> str:
    return f"{spell_products(parts[:-1])} + {parts[-1]}"
