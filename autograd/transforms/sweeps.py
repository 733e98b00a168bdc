"""The core's sweep for callers that want the gradients themselves, as numbers or as a graph. No `.grad` changes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from autograd.arrays.vectors import Element, Vector
from autograd.core.backward import Gradients, Node, pass_back, sweep, visit
from autograd.support.recording import own_work
from autograd.support.selected import Gradient


def numeric_sweep(nodes: list[Node], gradients: dict[Node, Any] | None = None) -> dict[Node, Any]:
    """The gradient of the last of `nodes`, which are in topological order, by each that is reached."""
    return sweep(nodes, gradients or {nodes[-1]: 1.0}, _visit_as_computed)


def _visit_as_computed(gradients: Gradients, node: Node, upstream: Any) -> None:
    """A layer's gradient is that of the weights that it was computed from, even if they have changed since."""
    if type(node) is Vector:
        node.visit(gradients, upstream, node._data, node._left_data)
    else:
        visit(gradients, node, upstream)


@own_work
def dependents(nodes: list[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those of `nodes` that are computed from them."""
    found = set(sources)
    for node in nodes:
        for operand in node._operands():
            if type(operand) is not float and operand in found:
                found.add(node)
                break
    return found


@own_work
def symbolic_sweep(nodes: list[Node], seeds: dict[Node, Any], wanted: set[Node], since: int = 0) -> dict[Node, Any]:
    """The sweep with each rule run on nodes: from the `seeds`, into the `wanted` nodes, and not past the time `since`.

    The gradient of a scalar is a node, a plain number if it is constant, or a `Selected`.
    """

    def visit_with_nodes(gradients: Gradients, node: Node, upstream: Any) -> None:
        if node._operation is None or node._order < since:
            return
        if type(node) is Element:
            visit(gradients, node, upstream)
        elif type(node) is Vector:
            node.visit(gradients, upstream, node, node._left, wanted)
        else:
            operands = node._operands()
            for operand, local in zip(operands, node._operation.rule(node, *operands), strict=True):
                if type(operand) is not float and operand in wanted:
                    pass_back(gradients, operand, upstream, local)

    gradients = sweep(nodes, {node: Gradient(seed) for node, seed in seeds.items()}, visit_with_nodes)
    return {node: Gradient.inside(gradient) for node, gradient in gradients.items()}
