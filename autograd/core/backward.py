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

Gradients = dict["Node", Any]  # for each node that has been reached, the sum so far
_by_age = attrgetter("_order")


def pass_back(gradients: Gradients, operand: Any, upstream: Any, local: Any) -> None:
    """One step of the chain rule. A constant, which is a plain float, needs no gradient."""
    if local is not None and type(operand) is not float:
        if operand in gradients:
            gradients[operand] += upstream * local
        else:
            gradients[operand] = upstream * local


def visit(gradients: Gradients, node: Node, upstream: Any) -> None:
    """Ask the node's rule for the local gradients, and take one step to each operand."""
    if node._right is not None:  # two operands
        rule = node._operation.rule
        by_left, by_right = rule(node._data, node._left_data, node._right_data)
        pass_back(gradients, node._left, upstream, by_left)
        pass_back(gradients, node._right, upstream, by_right)
    elif type(node._left) is tuple:  # many
        node._visit_many(gradients, upstream)
    elif node._left is not None:  # one; a leaf has none
        rule = node._operation.rule
        (by_left,) = rule(node._data, node._left_data)
        pass_back(gradients, node._left, upstream, by_left)


def sweep(nodes: list[Node], gradients: Gradients, visit: Callable[..., None] = visit) -> Gradients:
    """Visit `nodes` from last to first. `gradients` starts with that of the last, and gains each that is reached.

    A `visit` that runs the rules on Values, not floats, gives gradients that can be differentiated again.
    """
    for node in reversed(nodes):
        try:
            upstream = gradients[node]
        except KeyError:  # nothing reached it, like the input of a relu that gave 0
            continue
        visit(gradients, node, upstream)
    return gradients


def backward(root: Node) -> bool:
    """Sweep the graph behind `root`, and leave the gradients in its nodes. Return whether a NaN reached a leaf."""
    nodes = topological_order([root])
    gradients = sweep(nodes, {root: 1.0})
    if len(gradients) < len(nodes):  # those that nothing reached get 0
        gradients = dict.fromkeys(nodes, 0.0) | gradients
    met_nan = False
    for node, gradient in gradients.items():
        if node._operation is None:
            node._grad += gradient  # a leaf, such as a weight, collects over many calls: one for each example, say
            met_nan = met_nan or gradient != gradient  # only a NaN differs from itself
        else:
            node._grad = gradient  # an inner node is there to be inspected, so it shows the latest call alone
    return met_nan


def topological_order(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """The distinct `roots` and all that they were computed from, oldest first, so each comes after its operands.

    To search only the newer part of a graph, give a reading of the clock as `since`: older nodes then count as leaves.
    """
    nodes = list(roots)
    seen = set(nodes)
    for node in nodes:  # the list grows as we go; a recursion would limit the depth
        if since and node._order < since:
            continue
        left, right = node._left, node._right
        if right is not None:  # two operands. Each joins the list, unless it is a constant or has joined already
            if type(left) is not float and left not in seen:
                seen.add(left)
                nodes.append(left)
            if type(right) is not float and right not in seen:
                seen.add(right)
                nodes.append(right)
        elif left is not None:  # many, or one. This loop would do for two as well, but takes a third longer
            for operand in node._operands() if type(left) is tuple else (left,):
                if type(operand) is not float and operand not in seen:
                    seen.add(operand)
                    nodes.append(operand)
    nodes.reverse()  # now they are roughly in order, which makes sorting quicker
    nodes.sort(key=_by_age)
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

    def _visit_many(self, gradients: Gradients, upstream: Any) -> None:
        for operand, local in zip(self._left, self._operation.rule(self._data, *self._left_data), strict=True):
            pass_back(gradients, operand, upstream, local)


def _as_tuple(left: Any, right: Any) -> tuple[Any, ...]:
    if right is not None:
        return left, right
    if left is None:
        return ()
    return left if type(left) is tuple else (left,)
