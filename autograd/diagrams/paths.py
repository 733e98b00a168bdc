"""Walking a graph forwards, from a value to those that use it, without opening whole layers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.arrays.vectors import ANY, DENSE, ELEMENT, STACK, TRANSPOSED, Element, Vector, element, operands_of
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.survey import Survey
from autograd.weights import Weight

_MIXING = (DENSE, TRANSPOSED, ANY)  # each of their units reads every unit of the operand


class Paths:
    def __init__(self, survey: Survey) -> None:
        self._users: dict[Node, list[tuple[Any, int]]] = defaultdict(list)  # each with the operand's position
        # Floats, because exact counts can have as many digits as the graph has nodes. A vector has one per unit.
        self._counts: dict[Node, Any] = dict.fromkeys(survey.outputs, 1.0)
        for node in reversed(survey.nodes):
            paths = self._counts.get(node, 0.0)
            for position, operand in enumerate(operands_of(node)):
                if isinstance(operand, Node):
                    self._users[operand].append((node, position))
                    self._counts[operand] = self._counts.get(operand, 0.0) + _share(node, position, operand, paths)

    def count(self, value: Value) -> float:
        """How many paths lead from `value` to the root."""
        if isinstance(value, Element):
            vector, index = value._left
            return float(self._counts[vector][index]) if vector in self._counts else 0.0
        if isinstance(value, Weight):
            return float(sum(map(self.count, self._uses(value))) or self._counts.get(value, 0.0))
        return float(self._counts.get(value, 0.0))

    def users(self, value: Value) -> list[Value]:
        """The values on the way to the root that have `value` as an operand, once for each use, earliest first."""
        return [user for user in self._uses(value) if self.count(user)]

    def _uses(self, value: Value) -> Iterator[Value]:
        if isinstance(value, Element):
            yield from self._uses_of_unit(*value._left)
        if isinstance(value, Weight):
            row, column = divmod(value._index, value._weights.array.shape[1])
            for vector, _ in reversed(self._users[value._weights]):
                if vector._operation is DENSE or column < len(vector):
                    yield element(vector, row if vector._operation is DENSE else column)
        for user, position in reversed(self._users[value]):
            yield from self._uses_of_unit(user, position) if user._operation is STACK else (user,)

    def _uses_of_unit(self, vector: Vector, index: int) -> Iterator[Value]:
        for user, _ in reversed(self._users[vector]):
            if user._operation is not ELEMENT:
                yield from (
                    element(user, unit) for unit in (range(len(user)) if user._operation in _MIXING else (index,))
                )


def _share(user: Node, position: int, operand: Node, paths: Any) -> Any:
    """Those of the paths from `user` that continue a path from its operand."""
    if user._operation is STACK:
        return float(paths[position])
    if user._operation is ELEMENT:
        return np.where(np.arange(len(operand._data)) == user._left[1], paths, 0.0)
    if user._operation in _MIXING:
        return np.full(len(operand), paths.sum()) if isinstance(operand, Vector) else 0.0
    return paths
