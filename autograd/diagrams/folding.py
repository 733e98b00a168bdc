"""A graph folded: one card for each layer, and one for each group of values that are computed alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from autograd.arrays.vectors import Element, Vector
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.cards import Card, Link
from autograd.diagrams.grouping import Grouping, is_pooling, label_of, slots
from autograd.diagrams.notation import (
    Spread,
    abridged,
    counted,
    factor,
    indexed,
    is_range,
    spell,
    spell_call,
    summarise,
)
from autograd.diagrams.survey import Survey
from autograd.functions.reductions import DOT
from autograd.weights import Weight, Weights

OPS_IN_A_FORMULA = 4

Place = tuple[int, ...]  # the slots that lead from a card's op down to one of its operands
Places = dict[Place, list[tuple[int | None, str]]]  # what stands there: a link's position, if any, and text to follow


class FoldedView:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.groups = survey, Grouping(survey)
        self._cards: dict[int, Card] = {}
        self._hosts = self._find_hosts()
        self._names = self._name_groups()
        self._constants = count(1)
        self.root = self._card(survey.root)

    def holder(self, value: Value) -> Card:
        """The card that stands for `value`."""
        node = self.groups.whole(value)
        while node in self.groups.inside:
            node = self.groups.inside[node]
        while self.groups.of[node] in self._hosts:
            node = self.groups.members[self._hosts[self.groups.of[node]]][0]
        return self._card(node)

    def _find_hosts(self) -> dict[int, int]:
        """The groups that are written into the formula of their only user, as in relu(1 − y × z)."""
        hosts: dict[int, int] = {}
        sizes: dict[int, int] = {}  # the ops in each formula that could take more
        for group, members in self.groups.members.items():
            first = members[0]
            if type(first) is not Value or not first._operation or not (self.survey.layers or len(members) > 1):
                continue
            op, operands, _ = self.groups.step(first)
            if is_pooling(op, len(operands)):
                continue
            sizes[group] = 1
            for inner in [self.groups.of[operand] for operand in operands if isinstance(operand, Node)]:
                guests = self.groups.members.get(inner, [])
                fits = inner in sizes and sizes[group] + sizes[inner] <= OPS_IN_A_FORMULA
                if fits and len(guests) == len(members) and self._only_users(members, guests):
                    hosts[inner] = group
                    sizes[group] += sizes[inner]
        return hosts

    def _only_users(self, members: list[Value], guests: list[Value]) -> bool:
        used = {operand for member in members for operand in self.groups.step(member)[1]}
        return all(guest in used and self.survey.uses[guest] == 1 and not label_of(guest) for guest in guests)

    def _name_groups(self) -> dict[int, tuple[str, bool]]:
        """The name of each group, and whether it comes from the user's labels."""
        names, serials = {}, {"x": count(1), "v": count(1)}
        for group, members in self.groups.members.items():
            if group in self._hosts:
                continue
            first = members[0]
            label, last = label_of(first), label_of(members[-1])
            if isinstance(first, Vector) and len(first) == 1 and first._elements:
                label = label_of(first._elements[0]())  # type: ignore[arg-type]
            if label:
                name = label if last in ("", label) else f"{label} … {last}"
            elif isinstance(first, Weights):
                name = self.survey.in_layer("W", first)
            elif isinstance(first, Vector) and (z := self.survey.weighted_sum(first)):
                name = self.survey.in_layer("z" if z is first else "a", z._left[0])
            elif first is self.survey.root:
                name = self.survey.name(first)
            else:
                letter = "v" if first._operation else "x"
                name = indexed(letter, next(serials[letter]))
            names[group] = name, bool(label)
        return names

    def _card(self, node: Node) -> Card:
        group = self.groups.of[node]
        if group not in self._cards:
            members = self.groups.members[group]
            first, (name, labelled) = members[0], self._names[group]
            card = self._cards[group] = Card("op" if first._operation else "input", name, 0.0, labelled=labelled)
            card.time, card.stacked = (bool(first._operation), first._order), len(members) > 1
            if isinstance(first, Weights):
                self._fill_weights(card, first)
            else:
                self._fill(card, members)
        return self._cards[group]

    def _fill_weights(self, card: Card, weights: Weights) -> None:
        used = next((vector._left_data[0] for vector in self.survey.vectors if vector._left[0] is weights), None)
        gradients, (rows, width) = self.survey.gradients, weights.array.shape
        gradient = gradients[weights].total() if weights in gradients else np.zeros((rows, width))
        for node, share in gradients.items():  # such as that of a penalty on the weights
            if isinstance(node, Weight) and node.weights is weights:
                gradient.flat[node._index] += share
        card.kind, card.caption = "weight", f"{rows} × {width - 1} weights, {counted(rows, 'bias', 'biases')}"
        card.value = summarise(np.column_stack([used.matrix, used.bias]) if used else weights.array)
        card.gradient = summarise(gradient)

    def _fill(self, card: Card, members: list[Any]) -> None:
        first, gradients = members[0], self.survey.gradients
        size = ""
        if isinstance(first, Vector):
            card.value = summarise(np.concatenate([vector._data for vector in members]))
            totals = [gradients[each].total() if each in gradients else np.zeros(len(each)) for each in members]
            card.gradient = summarise(np.concatenate(totals))
            z = self.survey.weighted_sum(first)
            size = (
                f"layer {self.survey.layers[z._left[0]]}: {counted(len(z), 'neuron')}" if z else f"{len(first):,} units"
            )
        else:
            card.value = summarise([x._data if x._operation else self.survey.seen.get(x, x._data) for x in members])
            reached = [self.survey.gradient(member) for member in members]
            card.gradient = summarise([gradient or 0.0 for gradient in reached]) if set(reached) != {None} else None
            if first._operation:
                op, operands, _ = self.groups.step(first)
                terms = len(operands) // (2 if op is DOT else 1)
                size = counted(terms, "term") if is_pooling(op, len(operands)) else ""
        card.caption = _caption(size, len(members))
        if first._operation:
            places: Places = defaultdict(list)
            card.find_links = partial(self._links, members, places)
            card.spell = lambda parts: self._formula(first, partial(_operand_text, card, places, parts))

    def _formula(self, node: Any, text_at: Any, place: Place = ()) -> str:
        if isinstance(node, Element):
            return f"{text_at((0,))}[{node._left[1]}]"
        op, operands, _ = self.groups.step(node)
        if isinstance(node, Vector):
            if not (z := self.survey.weighted_sum(node)):
                return spell_call(op.name, [text_at((slot,), False) for slot in (0, 1)[: len(operands)]])
            total = f"{text_at((0,))}·{text_at((1,))} + {self.survey.in_layer('b', z._left[0])}"
            return total if z is node else spell_call(op.name, [total])
        if is_pooling(op, len(operands)):
            return spell_call(op.name, [text_at((slot,), op is DOT) for slot in sorted(set(slots(op, len(operands))))])
        parts, inner_ops = [], []
        for slot, operand in enumerate(operands):
            inline = self.groups.of.get(operand) in self._hosts
            parts.append(self._formula(operand, text_at, (*place, slot)) if inline else text_at((*place, slot)))
            inner_ops.append(self.groups.step(operand)[0].name if inline else "")
        return spell(op.name, parts, inner_ops)

    def _uses(self, node: Any, place: Place = (), outer: Any = 1.0) -> Iterator[tuple[Place, Any, Any, Any]]:
        """The place, operand, number and local gradient of everything that a card's formula reads."""
        op, operands, numbers = self.groups.step(node)
        if isinstance(node, (Vector, Element)):
            yield from (((min(i, 1),), *pair, None) for i, pair in enumerate(zip(operands, numbers, strict=True)))
            return
        slopes = op.rule(node._data, *numbers)
        for slot, operand, seen, slope in zip(slots(op, len(operands)), operands, numbers, slopes, strict=True):
            local = None if slope is None or outer is None else outer * slope
            if self._hosts and self.groups.of.get(operand) in self._hosts:
                yield from self._uses(operand, (*place, slot), local)
            else:
                yield (*place, slot), operand, seen, local

    def _links(self, members: list[Any], places: Places) -> list[Link]:
        """One link for each group that feeds each place. It fills in `places` as it goes."""
        first, found, picks = members[0], defaultdict(list), {}
        for member in members:
            upstream = self.survey.gradients.get(member)
            for place, operand, seen, local in self._uses(member):
                source = self._card(operand) if isinstance(operand, Node) else None
                if (place, source) not in found:
                    picks[place, source] = self._pick(operand, source)
                found[place, source].append((seen, local, None if None in (local, upstream) else upstream * local))
        links: list[Link] = []
        for (place, source), uses in found.items():
            numbers, slopes, shares = ([x for x in column if x is not None] for column in zip(*uses, strict=True))
            if source is None:
                link = self._constant(first, numbers)
                if not link.source.name:
                    places[place].append((None, factor(link.seen)))
                    continue
            elif isinstance(first, (Vector, Element)):
                link = Link(source, source.value, rule=self._matrix_rule(first, source))
            else:
                link = Link(source, summarise(numbers), summarise(slopes) if slopes else None)
                if shares:
                    link.downstream = summarise(shares if isinstance(source.value, Spread) else sum(shares))
            places[place].append((len(links), picks[place, source] if len(uses) == 1 else ""))
            links.append(link)
        return links

    def _pick(self, operand: Any, source: Card | None) -> str:
        """The index that singles out a value among the many in its card."""
        if source is None or not isinstance(source.value, Spread) or not isinstance(operand, Value):
            return ""
        if isinstance(operand, Weight):
            return str(list(divmod(operand._index, operand.weights.array.shape[1])))
        if isinstance(operand, Element):
            return f"[{operand._left[1]}]"
        return f"[{self.groups.members[self.groups.of[operand]].index(operand)}]"

    def _constant(self, user: Node, numbers: list[Any]) -> Link:
        """A constant gets a name, and so a card, if it is the input of a layer or differs from use to use."""
        is_input = isinstance(numbers[0], np.ndarray)
        card = Card("constant", "", summarise(np.hstack(numbers) if is_input else numbers), time=(0, user._order))
        if is_input or is_range(card.value):
            card.name = "x" if is_input else indexed("c", next(self._constants))
            card.caption = _caption(counted(len(numbers[0]), "feature") if is_input else "", len(numbers))
            card.stacked = len(numbers) > 1
        return Link(card, card.value)

    def _matrix_rule(self, node: Node, source: Card) -> str:
        if not isinstance(node, Vector) or not (z := self.survey.weighted_sum(node)):
            return "upstream × local, unit by unit"
        delta = "upstream" if z is node else f"(upstream ⊙ {node._operation.name}′)"
        return f"{delta} · inputᵀ" if source.kind == "weight" else f"{self.survey.in_layer('W', z._left[0])}ᵀ · {delta}"


def _caption(size: str, copies: int) -> str:
    return ", ".join(filter(None, [size, f"{copies:,} alike" if copies > 1 else ""]))


def _operand_text(card: Card, places: Places, parts: Sequence[str], place: Place, bracket: bool = True) -> str:
    """What a formula calls the operands at one place, given a text for each link."""
    entries = places[place]
    if len(entries) > 1 and all(i is not None and card.links[i].source.kind == "weight" for i, _ in entries):
        return "w"
    listed = ", ".join(abridged([text if i is None else parts[i] + text for i, text in entries]))
    return f"[{listed}]" if bracket and len(entries) > 1 else listed
