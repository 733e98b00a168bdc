"""A node of a computation graph, and the order in which nodes are visited."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from autograd.support.forks import fork_safe_lock


class Node:
    """What a `Value` shares with the vectors and weight matrices inside a dense layer.

    Nearly every op has one or two operands, so these live in two fields and cost no tuple. An op with more keeps a
    tuple in the first field. A constant operand stays a plain number.
    """

    __slots__ = ("_data", "_grad", "_left", "_left_data", "_operation", "_order", "_right", "_right_data", "_upstream")

    _operation: Any  # the Op that made this node, or None for a leaf
    _left: Any  # the first operand
    _right: Any  # the second operand, or None
    _left_data: Any  # the number that `_left` held at the time, so that a later edit cannot bend the gradient
    _right_data: Any  # the same for `_right`
    _data: Any
    _grad: Any
    _order: int  # when it was made: always after its operands
    _upstream: Any  # scratch: the mark of the latest walk, or the gradient summed so far by the latest sweep

    def _operands(self) -> tuple[Any, ...]:
        return _unpack(self._left, self._right)

    def _numbers(self) -> tuple[Any, ...]:
        """The numbers that the operands held when this node was made."""
        return _unpack(self._left_data, self._right_data)

    def _apply(self, op: Any, operands: tuple[Any, ...]) -> Node:
        """Make the node `op(*operands)`, of the same kind as this one."""
        raise NotImplementedError

    def _pass_back(self, gradients: dict[Node, Any]) -> None:
        """Add this node's share to the gradients of its operands, where they are a tuple."""
        raise NotImplementedError

    def _check_current(self) -> None:
        """Raise if this node was computed from weights that have changed since."""


def _unpack(first: Any, second: Any) -> tuple[Any, ...]:
    if second is not None:
        return first, second
    if type(first) is tuple:
        return first
    return () if first is None else (first,)


_creation_order = attrgetter("_order")
scratch_lock = fork_safe_lock()  # threads may share nodes, and so their `_upstream` fields
latest_walk = [object()]  # its mark


def topological_order(roots: Iterable[Node], since: int = 0) -> list[Node]:
    """Every node that the distinct `roots` depend on, each after its operands.

    The walk goes no further than a node made before the time `since`. It is a loop, so depth is no limit.
    """
    with scratch_lock:
        return walk(list(roots), since)


def walk(nodes: list[Node], since: int = 0) -> list[Node]:
    """`topological_order`, for a caller that holds the lock."""
    seen = latest_walk[0] = object()
    for node in nodes:
        node._upstream = seen
    for node in nodes:  # the list grows as we go
        a, b = node._left, node._right
        if since and node._order < since:
            continue
        if b is not None:
            if type(b) is not float and b._upstream is not seen:
                b._upstream = seen
                nodes.append(b)
        elif a is None:
            continue
        elif type(a) is tuple:
            for operand in a:
                if isinstance(operand, Node) and operand._upstream is not seen:
                    operand._upstream = seen
                    nodes.append(operand)
            continue
        if type(a) is not float and a._upstream is not seen:
            a._upstream = seen
            nodes.append(a)
    nodes.sort(key=_creation_order)
    return nodes
