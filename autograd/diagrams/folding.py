"""A graph folded: one card for each layer, and one for all the values that are computed alike.

Two nodes are alike if they apply the same op to operands that are alike. So the hundred forward passes of a batch
become one row of cards, whatever the loss is and however it was written. A chain of additions counts as one sum.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from autograd.diagrams.cards import Card, Link
from autograd.diagrams.notation import abridged, counted, indexed, printable, spell, summarise
from autograd.diagrams.survey import Survey
from autograd.node import Node
from autograd.ops import ADD, DOT, SUM, WHERE
from autograd.value import Value
from autograd.vectors import STACK, Element, Vector
from autograd.weights import Weight, Weights

FEW = 12  # up to this many inputs, or labels, are all kept apart


class FoldedView:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self._inside = self._find_inside()
        self._groups: dict[Node, int] = {}
        self._members: dict[int, list[Any]] = defaultdict(list)
        self._cards: dict[int, Card] = {}
        self._sort_into_groups()
        self._names = self._name_groups()
        self.root = self._card(survey.root)

    def holder(self, value: Value) -> Card:
        """The card that stands for `value`."""
        node = self._whole(value)
        while node in self._inside:
            node = self._inside[node]
        return self._card(node)

    def _find_inside(self) -> dict[Node, Node]:
        """The nodes that get no card, each with its only user: partial sums, and the W·x + b before an activation."""
        inside: dict[Node, Node] = {}
        for node in self.survey.nodes:
            first = node._a
            if node._op is ADD and type(first) is Value and first._op is ADD:
                if self.survey.uses[first] == 1 and not first.label:
                    inside[first] = node
            elif isinstance(node, Vector) and (z := self.survey.weighted_sum(node)) and z is not node:
                inside[z] = node
        return inside

    def _whole(self, node: Node) -> Any:
        """The layer that a unit or a weight is part of. The root must stay a single number."""
        if isinstance(node, Element) and (node is not self.survey.root or len(node._a[0]) == 1):
            return node._a[0]
        return node.weights if isinstance(node, Weight) and node is not self.survey.root else node

    def _step(self, node: Any) -> tuple[Any, Sequence[Any], Sequence[Any]]:
        """The op, operands and numbers of a node, taken together with the nodes inside it."""
        if isinstance(node, Element):
            return node._op, node._a[:1], (node._a[0]._data,)
        if isinstance(node, Vector):
            z = self.survey.weighted_sum(node)
            pairs = list(zip(z._a[:2], z._x, strict=False) if z else zip(node._a, node._x, strict=True))
            for stack in [operand for operand, _ in pairs if isinstance(operand, Vector) and operand._op is STACK]:
                pairs = [pair for pair in pairs if pair[0] is not stack] + list(zip(stack._a, stack._x, strict=True))
            return node._op, *zip(*pairs, strict=True)  # type: ignore[return-value]
        if node._op is not ADD or node._a not in self._inside:
            return node._op, node._operands(), node._numbers()
        terms = [(node._b, node._y)]
        while node._a in self._inside:
            node = node._a
            terms.append((node._b, node._y))
        if isinstance(node._a, Node) or node._a:  # the built-in sum starts from 0
            terms.append((node._a, node._x))
        return SUM, *zip(*reversed(terms), strict=True)  # type: ignore[return-value]

    def _sort_into_groups(self) -> None:
        nodes = [*self.survey.layers, *(node for node in self.survey.nodes if isinstance(node, (Value, Vector)))]
        nodes = [node for node in nodes if node not in self._inside and node._op is not STACK]
        labels = {printable(node.label) for node in nodes if getattr(node, "label", "")}
        stems = {label: label if len(labels) <= FEW else re.sub(r"\d+", "0", label) for label in labels}
        if len(set(stems.values())) > 2 * FEW:
            stems.clear()
        many_inputs = sum(node._op is None and not isinstance(node, (Weight, Weights)) for node in nodes) > FEW
        groups, keys = self._groups, defaultdict[Any, int](count().__next__)
        first_use: dict[Node, tuple[int, int]] = {}
        for node in nodes:
            if (whole := self._whole(node)) is not node:
                if whole in groups:  # else it is inside a layer's card
                    groups[node] = groups[whole]
                continue
            label = getattr(node, "label", "")
            stem = stems.get(printable(label)) if label else None
            if node._op is None:
                groups[node] = keys[stem if many_inputs and isinstance(node, Value) else node]
                continue
            op, operands, _ = self._step(node)
            kinds = [groups[operand] if isinstance(operand, Node) else -1 for operand in operands]
            shape = tuple(kinds) if len(kinds) <= 2 or op is WHERE else frozenset(kinds)
            group = groups[node] = keys[op, type(node) is Vector, stem, shape]
            if many_inputs:
                for slot, operand in zip(_slots(op, len(operands)), operands, strict=True):
                    if type(operand) is Value and operand._op is None:
                        first_use.setdefault(operand, (group, slot))
        for leaf, use in first_use.items():  # inputs are alike only if they are also used alike
            groups[leaf] = keys[groups[leaf], use]
        for node in nodes:
            if self._whole(node) is node:
                self._members[groups[node]].append(node)

    def _name_groups(self) -> dict[int, tuple[str, bool]]:
        """The name of each group, and whether it comes from the user's labels."""
        names, serials = {}, {"x": count(1), "v": count(1)}
        for group, members in self._members.items():
            first = members[0]
            units = [unit() for unit in first._elements.values()] if type(first) is Vector and len(first) == 1 else []
            label, last = _labels(units or members)
            if label:
                name = label if last in ("", label) else f"{label} … {last}"
            elif isinstance(first, Weights):
                name = self.survey.in_layer("W", first)
            elif isinstance(first, Vector) and (z := self.survey.weighted_sum(first)):
                name = self.survey.in_layer("z" if z is first else "a", z._a[0])
            elif first is self.survey.root:
                name = self.survey.name(first)
            else:
                letter = "v" if first._op else "x"
                name = indexed(letter, next(serials[letter]))
            names[group] = name, bool(label)
        return names

    def _card(self, node: Node) -> Card:
        group = self._groups[node]
        if group not in self._cards:
            members = self._members[group]
            first = members[0]
            name, labelled = self._names[group]
            card = self._cards[group] = Card("op" if first._op else "input", name, 0.0, labelled=labelled)
            card.time, card.stacked = (first._order,), len(members) > 1
            if isinstance(first, Weights):
                self._fill_weights(card, first)
            else:
                self._fill(card, members)
        return self._cards[group]

    def _fill_weights(self, card: Card, weights: Weights) -> None:
        used = next((vector._x[0] for vector in self.survey.vectors if vector._a[0] is weights), None)
        gradients, (rows, width) = self.survey.gradients, weights.array.shape
        gradient = gradients[weights].total() if weights in gradients else np.zeros((rows, width))
        for node, share in gradients.items():  # such as that of a penalty on the weights
            if isinstance(node, Weight) and node.weights is weights:
                gradient.flat[node.index] += share
        card.kind, card.caption = "weight", f"{rows} × {width - 1}, and {rows:,} bias{'es' if rows > 1 else ''}"
        card.value = summarise(np.column_stack([used.matrix, used.bias]) if used else weights.array)
        card.gradient = summarise(gradient)

    def _fill(self, card: Card, members: list[Any]) -> None:
        first, gradients = members[0], self.survey.gradients
        captions = [f"× {len(members):,}"] if card.stacked else []
        if isinstance(first, Vector):
            card.value = summarise(np.concatenate([vector._data for vector in members]))
            totals = [vector_gradient(vector, gradients) for vector in members]
            card.gradient = summarise(np.concatenate(totals))
            z = self.survey.weighted_sum(first)
            layer = f"layer {self.survey.layers[z._a[0]]}: {counted(len(z), 'neuron')}" if z else ""
            captions.insert(0, layer or counted(len(first), "unit"))
        else:
            card.value = summarise([self._seen(member) for member in members])
            reached = [self.survey.gradient(member) for member in members]
            card.gradient = summarise([gradient or 0.0 for gradient in reached]) if set(reached) != {None} else None
        if first._op:
            op, operands, _ = self._step(first)
            card.find_links = partial(self._links, members)
            card.spell = partial(self._spell, first, op, len(operands))
            if len(operands) > 3 and isinstance(first, Value):
                captions.insert(0, counted(len(operands) // (2 if op is DOT else 1), "term"))
        card.caption = "  ".join(captions)

    def _seen(self, value: Value) -> float:
        return self.survey.seen.get(value, value._data) if value._op is None else value._data  # type: ignore[no-any-return]

    def _spell(self, first: Any, op: Any, operands: int, parts: Sequence[str]) -> str:
        if isinstance(first, Element):
            return f"{parts[0]}[{first._a[1]}]"
        if isinstance(first, Vector) and (z := self.survey.weighted_sum(first)):
            x = parts[1] if len(parts) == 2 else f"[{', '.join(abridged(parts[1:]))}]"
            total = f"{parts[0]}·{x} + {self.survey.in_layer('b', z._a[0])}"
            return total if z is first else spell(op.name, [total])
        if operands <= 2 or op is WHERE:
            return spell(op.name, parts[:operands])
        return f"{printable(op.name)}({', '.join(abridged(parts))})"

    def _links(self, members: list[Any]) -> list[Link]:
        """One link for each group that feeds each operand slot of these nodes."""
        uses: dict[tuple[int, Card | None], list[tuple[Any, Any, Any]]] = defaultdict(list)
        for member in members:
            op, operands, numbers = self._step(member)
            scalar = isinstance(member, Value) and not isinstance(member, Element)
            slopes = op.local_gradients(member._data, numbers) if scalar else [None] * len(operands)
            upstream = self.survey.gradients.get(member)
            slots = _slots(op, len(operands)) if scalar else [0] * len(operands)
            for slot, operand, seen, local in zip(slots, operands, numbers, slopes, strict=True):
                source = self._card(operand) if isinstance(operand, Node) else None
                uses[slot, source].append(
                    (seen, local, None if local is None or upstream is None else upstream * local)
                )
        return list(self._merged(uses, members[0], scalar))

    def _merged(self, uses: dict[Any, list[Any]], first: Any, scalar: bool) -> Iterator[Link]:
        for (_, source), found in uses.items():
            seen, slopes, shares = zip(*found, strict=True)
            if source is None:
                value = summarise(seen if scalar else np.hstack(seen))
                source = Card("constant", "", value)
                if isinstance(first, Vector) and self.survey.weighted_sum(first):
                    source.name, source.time, source.stacked = (
                        "x",
                        (first._order - 1,),
                        np.ndim(seen[0]) > 0 and len(seen) > 1,
                    )
                    source.caption = counted(np.size(seen[0]), "feature") + (
                        f"  × {len(seen):,}" if source.stacked else ""
                    )
                yield Link(source, value)
            elif not scalar:
                yield Link(source, source.value, rule=_matrix_rule(self.survey, first, source))
            else:
                selected, sent = ([x for x in xs if x is not None] for xs in (slopes, shares))
                downstream = summarise(sum(sent) if isinstance(source.value, float) else sent) if sent else None
                yield Link(source, summarise(seen), summarise(selected) if selected else None, downstream)


def vector_gradient(vector: Vector, gradients: dict[Node, Any]) -> Any:
    return gradients[vector].total() if vector in gradients else np.zeros(len(vector))


def _labels(nodes: list[Any]) -> tuple[str, str]:
    return printable(getattr(nodes[0], "label", "")), printable(getattr(nodes[-1], "label", ""))


def _slots(op: Any, operands: int) -> Sequence[int]:
    """Which operands play the same part: all the terms of a sum, and each half of a dot product."""
    if operands <= 2 or op is WHERE:
        return range(operands)
    return [0] * (operands // 2) + [1] * (operands // 2) if op is DOT else [0] * operands


def _matrix_rule(survey: Survey, node: Any, source: Card) -> str:
    if not isinstance(node, Vector) or not (z := survey.weighted_sum(node)):
        return "upstream × local, unit by unit"
    delta = "upstream" if z is node else f"(upstream ⊙ {node._op.name}′)"
    return f"{delta} · inputᵀ" if source.kind == "weight" else f"{survey.in_layer('W', z._a[0])}ᵀ · {delta}"
