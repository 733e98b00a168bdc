"""The core's sweep for callers that want the gradients themselves, as numbers or as a graph. No `.grad` changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from autograd.arrays.vectors import Element, Vector
from autograd.core.backward import Edges, Node, sweep
from autograd.support.selected import Gradient
from autograd.weights import Weights


def numeric_sweep(nodes: list[Node], gradients: dict[Node, Any] | None = None) -> dict[Node, Any]:
    """The gradient of the last of `nodes`, which are in topological order, by each that is reached."""
    return sweep(nodes, gradients or {nodes[-1]: 1.0}, numeric_edges)


def numeric_edges(node: Node) -> Edges:
    """A layer's gradient is that of the weights that it was computed from, even if they have changed since."""
    return node.edges(node._data, node._left_data) if type(node) is Vector else node._edges()


def dependents(nodes: list[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those of `nodes` that are computed from them."""
    found = set(sources)
    for node in nodes:
        for operand in node._operands():
            if type(operand) is not float and operand in found:
                found.add(node)
                break
    return found


def symbolic_sweep(nodes: list[Node], seeds: dict[Node, Any], wanted: set[Node], since: int = 0) -> dict[Node, Any]:
    """The sweep with each rule run on nodes: from the `seeds`, into the `wanted` nodes, and not past the time `since`.

    The gradient of a scalar is a node, a plain number if it is constant, or a `Selected`.
    """

    def edges(node: Node) -> Edges:
        if node._order < since:
            return ()
        if type(node) is Element:
            return node._edges()
        if type(node) is Vector:
            return [
                edge for edge in node.edges(node, node._left, Gradient) if edge[0] in wanted or type(edge[0]) is Weights
            ]
        operands = node._operands()
        pairs = zip(operands, node._operation.rule(node, *operands), strict=True)
        return [edge for edge in pairs if type(edge[0]) is not float and edge[0] in wanted]

    gradients = sweep(nodes, {node: Gradient(seed) for node, seed in seeds.items()}, edges)
    return {node: Gradient.inside(gradient) for node, gradient in gradients.items()}
