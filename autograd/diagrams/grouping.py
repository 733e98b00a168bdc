"""Sorting the nodes of a graph into groups that are computed alike.

Two nodes are alike if they apply the same op to operands that are alike. So the hundred forward passes of a batch
fall into one row of groups, whatever the loss is and however it was written.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from autograd.arrays.vectors import STACK, Element, Vector, operands_of
from autograd.core.backward import Node
from autograd.core.ops import ADD, WHERE, Op
from autograd.core.value import Value
from autograd.diagrams.notation import printable
from autograd.diagrams.survey import Survey
from autograd.functions.reductions import DOT, SUM
from autograd.weights import Weight, Weights

FEW = 12  # up to this many inputs, or labels, are all kept apart
_CONSTANT, _WEIGHT = -1, -2


def label_of(node: Node) -> str:
    label = getattr(node, "label", "")
    return "" if type(label) is str and not label else printable(label)


def is_pooling(op: Op, operands: int) -> bool:
    """Whether the op takes a list, so that its operands have no fixed places."""
    return operands > 2 and op is not WHERE


def slots(op: Op, operands: int) -> Sequence[int]:
    """Which operands play the same part: all the terms of a sum, and each half of a dot product."""
    if not is_pooling(op, operands):
        return range(operands)
    return [0] * (operands // 2) + [1] * (operands // 2) if op is DOT else [0] * operands


class Grouping:
    """`members` lists the nodes of each group, and `of` gives the group of a node."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.inside = self._find_inside()
        self.of: dict[Node, int] = {}
        self.members: dict[int, list[Any]] = defaultdict(list)
        self._sort([*survey.layers, *(node for node in survey.nodes if isinstance(node, (Value, Vector)))])

    def whole(self, node: Node) -> Any:
        """The layer that a unit or a weight is part of. The root must stay a single number."""
        if isinstance(node, Element) and (node is not self.survey.root or len(node._left[0]) == 1):
            return node._left[0]
        return node.weights if isinstance(node, Weight) and node is not self.survey.root else node

    def step(self, node: Any) -> tuple[Op, Sequence[Any], Sequence[Any]]:
        """The op, operands and numbers of a node, taken together with the nodes inside it."""
        if isinstance(node, Element):
            return node._operation, node._left[:1], (node._left[0]._data,)
        op = node._operation
        pairs: list[tuple[Any, Any]] = []
        if isinstance(node, Vector):
            z = self.survey.weighted_sum(node)
            for operand, seen in zip(z._left[:2] if z else node._left, (z or node)._left_data, strict=False):
                is_stack = isinstance(operand, Vector) and operand._operation is STACK
                pairs += zip(operand._left, operand._left_data, strict=True) if is_stack else [(operand, seen)]
        elif op is ADD and node._left in self.inside:
            op, pairs = SUM, [(node._right, node._right_data)]
            while node._left in self.inside:
                node = node._left
                pairs.append((node._right, node._right_data))
            if isinstance(node._left, Node) or node._left:  # the built-in sum starts from 0
                pairs.append((node._left, node._left_data))
            pairs.reverse()
        else:
            return op, operands_of(node), node._numbers()
        return op, [operand for operand, _ in pairs], [seen for _, seen in pairs]

    def _find_inside(self) -> dict[Node, Node]:
        """Nodes that belong to their only user: a partial sum, and the W·x + b before an activation."""
        inside: dict[Node, Node] = {}
        for node in self.survey.nodes:
            first = node._left
            if node._operation is ADD and type(first) is Value and first._operation is ADD:
                if self.survey.uses[first] == 1 and not label_of(first):
                    inside[first] = node
            elif isinstance(node, Vector) and (z := self.survey.weighted_sum(node)) and z is not node:
                inside[z] = node
        return inside

    def _sort(self, nodes: list[Node]) -> None:
        nodes = [node for node in nodes if node not in self.inside and node._operation is not STACK]
        stems = _stems(set(map(label_of, nodes)) - {""})
        many_inputs = sum(node._operation is None and not isinstance(node, (Weight, Weights)) for node in nodes) > FEW
        groups, keys = self.of, defaultdict[Any, int](count().__next__)
        first_use: dict[Node, tuple[int, int]] = {}
        for node in nodes:
            if (whole := self.whole(node)) is not node:
                groups[node] = groups[whole]
                continue
            stem = stems.get(label_of(node))
            if node._operation is None:
                groups[node] = keys[stem if many_inputs and isinstance(node, Value) else node]
                continue
            op, operands, _ = self.step(node)
            kinds = [
                _WEIGHT if isinstance(operand, Weight) else groups[operand] if isinstance(operand, Node) else _CONSTANT
                for operand in operands
            ]
            pooled = is_pooling(op, len(kinds))
            group = groups[node] = keys[op, type(node) is Vector, stem, frozenset(kinds) if pooled else tuple(kinds)]
            if many_inputs:
                for slot, operand in zip(slots(op, len(operands)), operands, strict=True):
                    if type(operand) is Value and operand._operation is None:
                        first_use.setdefault(operand, (group, slot if isinstance(node, Value) else 0))
        for leaf, use in first_use.items():  # inputs are alike only if they are also used alike
            groups[leaf] = keys[groups[leaf], use]
        for node in nodes:
            if self.whole(node) is node:
                self.members[groups[node]].append(node)


def _stems(labels: set[str]) -> dict[str, str]:
    """What of each label keeps nodes apart. Among many labels, x1 and x2 count as one."""
    stems = {label: label if len(labels) <= FEW else re.sub(r"[\d₀-₉]+", "0", label) for label in labels}
    return stems if len(set(stems.values())) <= 2 * FEW else {}
