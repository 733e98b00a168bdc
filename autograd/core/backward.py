"""The backward sweep: upstream × local = downstream, summed at each fan-out.

`pass_back` and `_plain_sweep` are the whole idea. `_sweep` is the same, written out for the usual one or two operands,
with each running sum in the node's `_upstream` field because that is quicker than a dictionary.
"""

from __future__ import annotations

from typing import Any

from autograd.core.node import Node, latest_walk, scratch_lock, walk


def pass_back(node: Node, gradients: dict[Node, Any]) -> None:
    """One step of the chain rule."""
    upstream = gradients[node]
    for operand, local in zip(
        node._operands(), node._operation.local_gradients(node._data, node._numbers()), strict=True
    ):
        if local is not None and type(operand) is not float:
            gradients[operand] = gradients.get(operand, 0.0) + upstream * local


def _plain_sweep(nodes: list[Node]) -> dict[Node, Any]:
    gradients: dict[Node, Any] = {nodes[-1]: 1.0}
    for node in reversed(nodes):
        if node._operation is not None and node in gradients:
            node._pass_back(gradients)
    return gradients


def backward(root: Node) -> bool:
    """Set the `.grad` of each inner node and add to that of each leaf. Return whether a NaN reached a leaf."""
    with scratch_lock:
        met_nan = False
        for leaf, gradient in _sweep(walk([root]), True):
            if type(gradient) is float:
                leaf._grad += gradient
                met_nan = met_nan or gradient != gradient
            else:
                met_nan |= leaf._accumulate(gradient)  # type: ignore[attr-defined]
        return met_nan


def sweep(nodes: list[Node]) -> dict[Node, Any]:
    """The gradient of the last of `nodes`, which are in topological order, with respect to each. No `.grad` changes.

    A node that only unselected operands lead to has no entry.
    """
    with scratch_lock:
        for node in nodes:
            node._upstream = None
        return dict(_sweep(nodes, False))


def _sweep(nodes: list[Node], store: bool) -> list[tuple[Node, Any]]:
    """The gradient of each node that is reached. With `store`, those of inner nodes go into their `.grad` instead."""
    found, own_walk = [], latest_walk[0]
    others: dict[Node, Any] = {}  # the gradients that are not floats: those of vectors and weight matrices
    nodes[-1]._upstream = 1.0
    for node in reversed(nodes):
        op, upstream = node._operation, node._upstream
        if type(upstream) is not float:
            upstream = others.get(node)
            if upstream is None:  # nothing selected it
                if store and op is not None:
                    node._grad = 0.0
                continue
        if op is None:
            found.append((node, upstream))
            continue
        if store:
            node._grad = upstream
        else:
            found.append((node, upstream))

        a, b = node._left, node._right
        try:
            if b is not None:
                local_a, local_b = op.rule(node._data, node._left_data, node._right_data)
            elif type(a) is not tuple:
                (local_a,), local_b = op.rule(node._data, node._left_data), None
            else:
                if store:
                    node._check_current()
                _pass_back_slowly(node, upstream, others)
                continue
        except ZeroDivisionError:
            _pass_back_slowly(node, upstream, others)
            continue
        if local_a is not None and type(a) is not float:
            before = a._upstream
            a._upstream = before + upstream * local_a if type(before) is float else upstream * local_a
        if local_b is not None and type(b) is not float:
            before = b._upstream
            b._upstream = before + upstream * local_b if type(before) is float else upstream * local_b
    if latest_walk[0] is own_walk:
        return found
    # A primitive's derivative ran a sweep of its own, which may have overwritten our running sums.
    gradients = _plain_sweep(nodes)
    for node in nodes:
        if store and node._operation is not None:
            node._grad = gradients.pop(node, 0.0)
    return list(gradients.items())


def _pass_back_slowly(node: Node, upstream: Any, others: dict[Node, Any]) -> None:
    """The general step, for any node. What it sends to scalars is moved into their fields."""
    others[node] = upstream
    node._pass_back(others)
    for operand in node._operands():
        if isinstance(operand, Node) and type(others.get(operand)) is float:
            before, downstream = operand._upstream, others.pop(operand)
            operand._upstream = before + downstream if type(before) is float else downstream
