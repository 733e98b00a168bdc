"""The backward sweep: downstream = upstream × local, summed at each fan-out.

Take L = c·e, e = a + d and d = 2·b, at a = 3, b = 1 and c = -2. The sweep starts at L, whose gradient is 1:

    node   upstream   operand   local    downstream
    L       1         c         e = 5     5
                      e         c = -2   -2
    e      -2         a         1        -2
                      d         1        -2
    d      -2         b         2        -4

A node that is used twice, a fan-out, gets the sum of two downstream gradients. So it must wait for all its users.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

Edges = Iterable[tuple[Any, Any]]  # each operand of a node, with its local gradient
Gradients = dict["Node", Any]


def pass_back(gradients: Gradients, operand: Any, upstream: Any, local: Any) -> None:
    """One step of the chain rule. A constant gets nothing, and neither does an operand that was not selected (None)."""
    if type(operand) is not float and local is not None and (downstream := upstream * local) is not None:
        if operand in gradients:
            gradients[operand] += downstream
        else:
            gradients[operand] = downstream


def sweep(nodes: list[Node], gradients: Gradients, edges: Callable[[Any], Edges] | None = None) -> Gradients:
    """Visit `nodes` from last to first. `gradients` starts with that of the last, and gains each that is reached.

    Nothing here needs a gradient to be a float. `grad` passes `edges` that give Values, to differentiate them again.
    """
    for node in reversed(nodes):
        op, upstream = node._operation, gradients.get(node)
        if op is None or upstream is None:  # a leaf, or not reached
            continue
        if node._right is not None and edges is None:  # two operands, or one, are quicker without a loop
            by_left, by_right = op.rule(node._data, node._left_data, node._right_data)
            pass_back(gradients, node._left, upstream, by_left)
            pass_back(gradients, node._right, upstream, by_right)
        elif type(node._left) is not tuple and edges is None:
            pass_back(gradients, node._left, upstream, op.rule(node._data, node._left_data)[0])
        else:
            for operand, local in edges(node) if edges else node._edges():
                pass_back(gradients, operand, upstream, local)
    return gradients


def backward(root: Node) -> bool:
    """Add to the gradient of each leaf, and set that of each inner node. Return whether a NaN reached a leaf."""
    nodes = topological_order([root])
    gradients = sweep(nodes, {root: 1.0})
    met_nan = False
    for node in nodes:
        gradient = gradients.get(node, 0.0)
        if node._operation is None:
            node._grad += gradient
            met_nan = met_nan or gradient != gradient
        else:
            node._grad = gradient
    return met_nan


def topological_order(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """The distinct `roots` and all that they were computed from, oldest first, so each comes after its operands.

    It does not look behind a node made before the time `since`. It is a loop, not a recursion, so depth is no limit.
    """
    nodes = list(roots)
    seen = set(nodes)
    for node in nodes:  # the list grows as we go
        left, right = node._left, node._right
        if left is None or (since and node._order < since):
            continue
        if type(left) is tuple:
            for operand in node._operands():
                if type(operand) is not float and operand not in seen:
                    seen.add(operand)
                    nodes.append(operand)
            continue
        if type(left) is not float and left not in seen:  # the same again, as a loop over the two takes a third longer
            seen.add(left)
            nodes.append(left)
        if right is not None and type(right) is not float and right not in seen:
            seen.add(right)
            nodes.append(right)
    nodes.sort(key=attrgetter("_order"))
    return nodes


class Node:
    """What the sweep needs of a node. `Value` is one, and explains the fields."""

    __slots__ = ()
    _data: Any
    _grad: Any
    _operation: Any
    _left: Any
    _right: Any
    _left_data: Any
    _right_data: Any
    _order: int

    def _operands(self) -> tuple[Any, ...]:
        return _as_tuple(self._left, self._right)

    def _numbers(self) -> tuple[Any, ...]:
        return _as_tuple(self._left_data, self._right_data)

    def _edges(self) -> Edges:
        return zip(self._operands(), self._operation.rule(self._data, *self._numbers()), strict=True)


def _as_tuple(left: Any, right: Any) -> tuple[Any, ...]:
    if right is not None:
        return left, right
    return () if left is None else left if type(left) is tuple else (left,)
