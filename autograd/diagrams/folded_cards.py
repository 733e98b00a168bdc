"""The name, numbers and caption of each card in a folded picture."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from operator import is_
from typing import Any

import numpy as np

from autograd.arrays.vectors import Vector
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.cards import Card
from autograd.diagrams.grouping import Grouping
from autograd.diagrams.labels import label_of, unit_labels
from autograd.diagrams.notation import abridged, counted, indexed, span, summarise
from autograd.functions.named import Shape
from autograd.functions.reductions import DOT
from autograd.weights import Weight, Weights

OPS_IN_A_FORMULA = 4
TERMS_IN_A_FORMULA = 4
LABELS_IN_A_CARD = 6


class FoldedCards:
    """`hosts` maps each group that has no card to the group in whose formula it is written."""

    def __init__(self, groups: Grouping) -> None:
        self.survey, self.groups = groups.survey, groups
        self.hosts = self._find_hosts()
        self.shapes = self._find_shapes()
        self._serials: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._names = self._name_groups()
        self._units = {
            group: _labels_by_unit(each) for group, each in groups.members.items() if type(each[0]) is Vector
        }
        self._name_counts = Counter(name for name, _ in self._names.values())
        self._name_counts.update(span(labels) for units in self._units.values() for labels in units.values())
        self._name_counts.update(label_of(w) for weights in self.survey.layers for w in _labelled(weights))
        self.all_weights = next(name for primes in count() if (name := "w" + "′" * primes) not in self._name_counts)
        self._constants: dict[tuple[bytes, tuple[int, ...]], Card] = {}

    def make(self, group: int) -> Card:
        members = self.groups.members[group]
        first, (name, labelled) = members[0], self._names[group]
        card = Card("op" if first._operation else "input", name, 0.0, labelled=labelled)
        card.time, card.stacked = (bool(first._operation), first._order), len(members) > 1
        if isinstance(first, Weights):
            self._fill_weights(card, first)
        elif isinstance(first, Vector):
            self._fill_layer(card, members)
        else:
            self._fill_values(card, members)
        card.loops = self.groups.loops.around(group)
        if not labelled and group in self.groups.looping:
            marked = [(row, x) for row, x in enumerate(members) if label_of(x) and x not in self.survey.outputs]
            card.labels += abridged([f"[{row}] is {label_of(x)}" for row, x in marked], LABELS_IN_A_CARD)
        return card

    def constant(self, numbers: Any, name: str, user: Node, shape: Shape = ()) -> Card:
        """The card for plain numbers, given as a row for each use. Formulas that read the same numbers share it."""
        key = numbers.tobytes(), numbers.shape
        if key not in self._constants:
            rows, width = numbers.shape
            card = Card("constant", name or self.fresh_name("c"), summarise(numbers), time=(0, user._order))
            size = counted(width, "feature" if name == "x" else "number") if width > 1 or name == "x" else ""
            card.numbers, card.stacked = numbers, rows > 1
            card.caption = _caption(str(shape) if math.prod(shape) == width > 1 else size, rows)
            self._constants[key] = card
        return self._constants[key]

    def unit_name(self, vector: Vector, unit: int) -> str:
        """The label of a unit in all the layers like `vector`, if nothing else in the picture has that name."""
        group = self.groups.of[vector]
        labels = self._units[group].get(unit, [])
        return span(labels) if len(labels) == len(self.groups.members[group]) and self._is_unique(span(labels)) else ""

    def weight_name(self, weight: Weight) -> str:
        return label_of(weight) if self._is_unique(label_of(weight)) else self.survey.weight_name(weight)

    def are_outputs(self, group: int) -> bool:
        """Whether all the members are. In a loop, often only the last is."""
        return all(map(self.survey.outputs.__contains__, self.groups.members[group]))

    def name(self, group: int) -> str:
        return self._names[group][0]

    def fresh_name(self, letter: str) -> str:
        return indexed(letter, next(self._serials[letter]))

    def _is_unique(self, name: str) -> bool:
        return self._name_counts[name] == 1

    def _find_hosts(self) -> dict[int, int]:
        """The groups that are written into the formula of their only user, as in relu(1 − y × z)."""
        hosts: dict[int, int] = {}
        sizes: dict[int, int] = {}  # the ops in each formula that could take more
        for group, members in self.groups.members.items():
            first = members[0]
            if isinstance(first, (Vector, Weights)) or not first._operation:
                continue
            if first in self.survey.calls or not (self.survey.layers or len(members) > 1):
                continue
            operations, runs = self.groups.with_runs(members)
            if max(len(operation.operands) for operation in operations) > TERMS_IN_A_FORMULA:
                continue
            sizes[group] = 1
            for run, positions in runs[0].items():
                guest = operations[0].operands[positions[0]]
                inner = self.groups.of.get(guest) if isinstance(guest, Value) else None
                if (
                    inner not in sizes
                    or sizes[group] + sizes[inner] > OPS_IN_A_FORMULA
                    or (group, run) in self.groups.pools
                ):
                    continue
                guests = [each.operands[at] for each, its in zip(operations, runs, strict=True) for at in its[run]]
                is_private = all(self.survey.uses[guest] == 1 and not label_of(guest) for guest in guests)
                is_inside = self.groups.loops.around(inner) == self.groups.loops.around(group)
                if is_private and is_inside and len(guests) == len(members) == len(self.groups.members[inner]):
                    hosts[inner] = group
                    sizes[group] += sizes[inner]
        return hosts

    def _find_shapes(self) -> dict[int, Shape]:
        """The shape of each group that some box takes whole as an array, as it is or transposed."""
        shapes: dict[int, Shape] = {}
        for shape, operands in self.survey.arrays:
            group = self.groups.of.get(operands[0]) if isinstance(operands[0], Value) else None
            if group is None or group in shapes or len(members := self.groups.members[group]) != len(operands):
                continue
            if all(map(is_, members, operands)):
                shapes[group] = shape
            elif len(shape) == 2 and all(
                map(is_, members, (x for j in range(shape[1]) for x in operands[j :: shape[1]]))
            ):
                shapes[group] = shape[::-1]
            if (box := self.survey.calls.get(members[0])) and box.call.shapes != (shapes.get(group),):
                shapes.pop(group, None)  # its card gives the shape in which it was made
        return shapes

    def _name_groups(self) -> dict[int, tuple[str, bool]]:
        """The name of each group, and whether it comes from the user's labels."""
        names = {}
        for group, members in self.groups.members.items():
            if group in self.hosts:
                continue
            first = members[0]
            label = span(labels) if label_of(first) and all(labels := list(map(label_of, members))) else ""
            if label:
                name = label
            elif isinstance(first, Weights):
                name = self.survey.in_layer("W", first)
            elif isinstance(first, Vector) and (z := self.survey.weighted_sum(first)):
                name = self.survey.in_layer("z" if z is first else "a", z._left[0])
            elif first is self.survey.root and len(members) == 1:
                name = self.survey.name(members[0])
            else:
                letter = "x" if not first._operation else "y" if self.are_outputs(group) else "v"
                name = self.fresh_name(letter)
            names[group] = name, bool(label)
        return names

    def _fill_weights(self, card: Card, weights: Weights) -> None:
        # The graph may have been built across updates of the weights, and so hold several versions.
        used_by = [node for node in self.survey.nodes if type(node) is Vector and node._left[0] is weights]
        versions = dict.fromkeys(vector._left_data[0] for vector in used_by)
        held = [used.whole() for used in versions] or [weights.array.astype(float)]
        gradients, (rows, width), card.numbers = self.survey.gradients, weights.array.shape, held[0]
        gradient = gradients[weights].total() if weights in gradients else np.zeros((rows, width))
        for node, seen in self.survey.seen.items():  # such as in a penalty on the weights
            if isinstance(node, Weight) and node._weights is weights:
                card.numbers.flat[node._index] = seen[0]
                gradient.flat[node._index] += gradients.get(node, 0.0)
        card.kind, card.caption = (
            "weight",
            f"{rows} × {weights.nin} weights" + f", {counted(rows, 'bias', 'biases')}" * weights.biased,
        )
        card.value, card.gradient = summarise(held), summarise(gradient)
        parts = [f"{label_of(weight)} = {self.survey.weight_name(weight)}" for weight in _labelled(weights)]
        card.labels = abridged(parts, LABELS_IN_A_CARD)

    def _fill_layer(self, card: Card, members: list[Vector]) -> None:
        first, gradients = members[0], self.survey.gradients
        card.numbers = np.array([vector._data for vector in members])
        totals = [gradients[each].total() if each in gradients else np.zeros(len(each)) for each in members]
        card.value, card.gradient = summarise(card.numbers), summarise(totals)
        size = counted(len(first), "unit")
        if z := self.survey.weighted_sum(first):
            size = f"layer {self.survey.layers[z._left[0]]}: {counted(len(z), 'neuron')}"
        card.caption = _caption(size, len(members))
        parts = [
            f"unit [{unit}]: {span(labels)}" + f", in {len(labels):,} of them" * (len(labels) < len(members))
            for unit, labels in self._units[self.groups.of[first]].items()
        ]
        card.labels = abridged(parts, LABELS_IN_A_CARD)

    def _fill_values(self, card: Card, members: list[Value]) -> None:
        if members[0]._operation:
            card.numbers = np.array([member._data for member in members])[:, None]
            card.value = summarise(card.numbers)
        else:
            held = [self.survey.seen.get(member) or [member._data] for member in members]
            card.numbers = np.array([numbers[0] for numbers in held])[:, None]
            card.value = summarise([number for numbers in held for number in numbers])
        reached = [self.survey.gradient(member) for member in members]
        card.gradient = summarise([gradient or 0.0 for gradient in reached]) if set(reached) != {None} else None
        size = ""
        if members[0]._operation and ((first := self.groups.operation(members[0])).is_unordered or first.op is DOT):
            terms = [len(self.groups.operation(each).operands) // (2 if first.op is DOT else 1) for each in members]
            if max(terms) > TERMS_IN_A_FORMULA:
                size = f"{min(terms):,} to " * (min(terms) < max(terms)) + counted(max(terms), "term")
        calls = len({self.survey.calls.get(member, member) for member in members})
        results = f"{len(members):,} results of {counted(calls, 'call')}"
        card.caption = results if calls < len(members) else _caption(size, len(members))
        if (box := self.survey.calls.get(members[0])) and box.is_whole:
            card.caption = box.signature() + f", {calls:,} calls" * (calls > 1)
        elif shape := self.shapes.get(self.groups.of[members[0]]):
            card.caption = str(shape)


def _caption(size: str, copies: int) -> str:
    return ", ".join(filter(None, [size, f"{copies:,} alike" if copies > 1 else ""]))


def _labelled(weights: Weights) -> list[Weight]:
    return [weight for _, weight in sorted(weights._views.items()) if label_of(weight)]


def _labels_by_unit(members: list[Any]) -> dict[int, list[str]]:
    """For each unit of a layer that the user has labelled, its labels in all the `members`."""
    labels = defaultdict(list)
    for vector in members if len(members[0]) > 1 else ():
        for unit, label in unit_labels(vector).items():
            labels[unit].append(label)
    return dict(sorted(labels.items()))
