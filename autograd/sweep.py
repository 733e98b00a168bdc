"""The backward sweep: upstream × local = downstream, summed at each fan-out."""

from __future__ import annotations

from typing import Any

from autograd.node import Node


def sweep(nodes: list[Node], current: bool = False) -> dict[Node, Any]:
    """The gradient of the last of `nodes`, which are in topological order, with respect to each. No `.grad` changes.

    A node that only unselected operands lead to has no entry. With `current`, a layer whose weights have changed
    since the forward pass is an error.
    """
    gradients: dict[Node, Any] = {nodes[-1]: 1.0}
    for node in reversed(nodes):
        op = node._op
        if op is None or node not in gradients:
            continue
        a, b = node._a, node._b
        if type(a) is tuple:
            if current:
                node._check_current()
            node._pass_back(gradients)
            continue
        try:
            if b is None:
                (local_a,), local_b = op.rule(node._data, node._x), None
            else:
                local_a, local_b = op.rule(node._data, node._x, node._y)
        except ZeroDivisionError:
            pass_back(node, gradients)
            continue
        # This is `pass_back`, unrolled for the usual one or two operands.
        upstream = gradients[node]
        if local_a is not None and type(a) is not float:
            gradients[a] = gradients[a] + upstream * local_a if a in gradients else upstream * local_a
        if local_b is not None and type(b) is not float:
            gradients[b] = gradients[b] + upstream * local_b if b in gradients else upstream * local_b
    return gradients


def pass_back(node: Node, gradients: dict[Node, Any]) -> None:
    """One step of the chain rule."""
    upstream = gradients[node]
    for operand, local in zip(node._operands(), node._op.local_gradients(node._data, node._numbers()), strict=True):
        if local is not None and type(operand) is not float:
            gradients[operand] = gradients.get(operand, 0.0) + upstream * local
