"""Sorting the nodes of a graph into groups that are computed alike.

Two nodes are alike if they apply the same op to operands that are alike. So the hundred forward passes of a batch
fall into one row of groups, whatever the loss is and however it was written.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import count, groupby
from statistics import median_low
from typing import Any

from autograd.arrays.vectors import ANY, DENSE, STACK, Element, Vector
from autograd.core.backward import Node
from autograd.core.ops import ADD
from autograd.core.value import Value
from autograd.diagrams.boxes import Box
from autograd.diagrams.notation import printable
from autograd.diagrams.operations import Operation
from autograd.diagrams.survey import Survey
from autograd.functions.reductions import SUM
from autograd.weights import Weight

FEW = 12  # up to this many inputs, or labels, are all kept apart
SHORT_SERIES = 4  # of labels such as h1, h2, h3
_CONSTANT, _WEIGHT = -1, -2

Run = tuple[int, int, int]  # operands of one argument that are alike: the argument, their kind, and which such run


def label_of(node: Node) -> str:
    """A layer of one unit goes by that unit's label."""
    if isinstance(node, Vector):
        return unit_labels(node).get(0, "") if len(node) == 1 else ""
    label = getattr(node, "label", "")
    return "" if type(label) is str and not label else printable(label)


def unit_labels(vector: Vector) -> dict[int, str]:
    return {unit: text for unit, label in (vector._labels or {}).items() if (text := printable(label))}


class Grouping:
    """`members` lists the nodes of each group. `of` gives the group of a node, and `row` its place in that list."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.inside = self._find_inside()
        self.of: dict[Node, int] = {}
        self.members: dict[int, list[Any]] = defaultdict(list)
        self.row: dict[Node, int] = {}
        self._kinds: dict[Node, int] = {}  # the groups, before the inputs are told apart by their uses
        self._new_kind = count().__next__
        nodes = [*survey.layers, *(node for node in survey.shown if isinstance(node, (Value, Vector)))]
        self._sort([n for n in nodes if n not in self.inside and n._operation is not STACK and self.whole(n) is n])

    def whole(self, node: Node) -> Any:
        """The layer that a unit or a weight is part of. The root must stay a single number."""
        if isinstance(node, Element) and (node is not self.survey.root or len(node._left[0]) == 1):
            return node._left[0]
        return node._weights if isinstance(node, Weight) and node is not self.survey.root else node

    def operation(self, node: Any) -> Operation:
        """What a node did, taken together with the nodes inside it."""
        if isinstance(node, Element):
            return Operation(node, node._operation, node._left[:1], (node._data,))
        if isinstance(node, Vector):
            return self._layer_operation(node)
        if node._operation is not ADD or node in self.survey.calls or node._left not in self.inside:
            return self.survey.operation(node)
        pairs, partial = [(node._right, node._right_data)], node
        while partial._left in self.inside:
            partial = partial._left
            pairs.append((partial._right, partial._right_data))
        if isinstance(partial._left, Node) or partial._left:  # the built-in sum starts from 0
            pairs.append((partial._left, partial._left_data))
        return Operation(node, SUM, *zip(*reversed(pairs), strict=True))

    def runs(self, operation: Operation) -> dict[Run, list[int]]:
        """The positions of the operands, argument by argument. All the members of a group have the same runs."""
        kinds = [self._kind(operand) for operand in operation.operands]
        runs: dict[Run, list[int]] = {}
        for argument, positions in enumerate(operation.arguments()):
            if isinstance(positions, int):
                runs[argument, kinds[positions], 0] = [positions]
                continue
            for serial, (kind, run) in enumerate(groupby(positions, kinds.__getitem__)):
                runs.setdefault((argument, kind, 0 if operation.is_unordered else serial), []).extend(run)
        return runs

    def with_runs(self, members: list[Any]) -> Iterator[tuple[Operation, dict[Run, list[int]]]]:
        """What each member of one group did. Their positions can differ only where order does not matter."""
        runs = None
        for operation in map(self.operation, members):
            runs = self.runs(operation) if runs is None or operation.is_unordered else runs
            yield operation, runs

    def _layer_operation(self, vector: Vector) -> Operation:
        step = self.survey.weighted_sum(vector) or vector
        operands: list[Any] = []
        numbers: list[Any] = []
        lengths: list[int | None] = []
        shown = {DENSE: 2, ANY: 1}.get(step._operation)  # their last operand is a setting
        for operand, seen in zip(step._left[:shown], step._left_data[:shown], strict=True):
            is_stack = isinstance(operand, Vector) and operand._operation is STACK
            operands += operand._left if is_stack else [operand]
            numbers += operand._left_data if is_stack else [seen]
            lengths.append(len(operand) if is_stack else None)
        return Operation(vector, vector._operation, operands, numbers, lengths)

    def _find_inside(self) -> dict[Node, Node]:
        """Nodes that belong to their only user: a partial sum, and the W·x + b before an activation."""
        inside: dict[Node, Node] = {}
        for node in self.survey.shown:
            first = node._left
            if node._operation is ADD and type(first) is Value and first._operation is ADD:
                if node not in self.survey.calls and self.survey.uses[first] == 1 and not label_of(first):
                    inside[first] = node
            elif isinstance(node, Vector) and (z := self.survey.weighted_sum(node)) and z is not node:
                inside[z] = node
        return inside

    def _kind(self, operand: Any) -> int:
        if isinstance(operand, Weight):
            return _WEIGHT
        return self._kinds[self.whole(operand)] if isinstance(operand, Node) else _CONSTANT

    def _sort(self, nodes: list[Node]) -> None:
        stems = _stems(set(map(label_of, nodes)))
        crowd = self._crowd([node for node in nodes if isinstance(node, Value) and not node._operation], stems)
        kinds = defaultdict[Hashable, int](self._new_kind)
        places: dict[Hashable, list[Node]] = defaultdict(list)  # the inputs that each run of each group reads
        likenesses: dict[Any, int] = {}
        for node in nodes:
            stem = stems[label_of(node)]
            if node._operation is None:
                self._kinds[node] = kinds[stem] if node in crowd else self._new_kind()
                continue
            step = self.survey.calls.get(node, node)  # the results of one call are sorted once
            if step not in likenesses:
                operation = self.operation(node)
                runs = self.runs(operation)
                likenesses[step] = kinds[_likeness(operation, runs)]
                for run, positions in runs.items():
                    if isinstance(first := operation.operands[positions[0]], Node) and first in crowd:
                        places[likenesses[step], run] += [operation.operands[at] for at in positions]
            self._kinds[node] = kinds[stem, node in self.survey.outputs, likenesses[step]]
        self.of = self._kinds | self._used_alike(list(places.values()))
        for node in nodes:
            members = self.members[self.of[node]]
            self.row[node] = len(members)
            members.append(node)

    def _crowd(self, inputs: list[Value], stems: dict[str, str]) -> set[Node]:
        """The inputs that may share a box. The few that many rows share, as weights written by hand are, may not."""
        in_arrays = set[Node](x for _, array in self.survey.arrays for x in array if isinstance(x, Value)) & {*inputs}
        inputs = [leaf for leaf in inputs if leaf not in in_arrays]
        if len(inputs) <= FEW:
            return in_arrays
        uses, by_stem = self.survey.uses, defaultdict(list)
        for leaf in inputs:
            by_stem[stems[label_of(leaf)]].append(leaf)
        crowd: set[Node] = set(inputs)
        for leaves in by_stem.values():
            usual = median_low(uses[leaf] for leaf in leaves) if len(leaves) > FEW else 1
            shared = [leaf for leaf in leaves if uses[leaf] > usual]
            crowd.difference_update(shared if len(shared) <= FEW else ())
        return crowd | in_arrays

    def _used_alike(self, places: list[list[Node]]) -> dict[Node, int]:
        """Groups of inputs, as small as they can be while each place in a formula reads from just one."""
        places_of = defaultdict(list)
        for place in places:
            for leaf in place:
                places_of[leaf].append(place)
        groups: dict[Node, int] = {}
        for place in places:
            group, reached = self._new_kind(), [place]
            while reached:
                leaves = reached.pop()
                while leaves:  # emptying a place marks it as done
                    leaf = leaves.pop()
                    groups[leaf] = group
                    reached += places_of.pop(leaf, ())
        return groups


def _likeness(operation: Operation, runs: dict[Run, list[int]]) -> Hashable:
    """What two nodes must have in common for one formula to describe both."""
    op, node = operation.op, operation.node
    if operation.is_unordered:
        return op.name, frozenset(runs)
    what = op.likeness() if isinstance(op, Box) else op
    shape = (len(node), op is DENSE and node._left[2]) if isinstance(node, Vector) else None
    return what, shape, *((run, len(positions)) for run, positions in runs.items())


def _stems(labels: set[str]) -> dict[str, str]:
    """What of each label keeps nodes apart.

    x1 and x2 count as one in a long series or among many labels. Among still more, all labels do.
    """
    series = {label: re.sub(r"[\d₀-₉]+", "0", label) for label in labels}
    lengths, are_many = Counter(series.values()), len(labels - {""}) > FEW
    stems = {label: stem if are_many or lengths[stem] > SHORT_SERIES else label for label, stem in series.items()}
    return stems if len(set(stems.values())) <= 2 * FEW else {label: label and "any" for label in labels}
