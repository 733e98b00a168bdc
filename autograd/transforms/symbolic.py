"""The backward sweep on nodes in place of numbers, which gives a gradient that is itself a graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from autograd.arrays import vectors
from autograd.core.node import Node
from autograd.support.selected import add, chain


def dependents(nodes: list[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those of `nodes` that are computed from them."""
    found = set(sources)
    for node in nodes:
        for operand in node._operands():
            if isinstance(operand, Node) and operand in found:
                found.add(node)
                break
    return found


def symbolic_sweep(nodes: list[Node], seeds: dict[Node, Any], wanted: set[Node], since: int = 0) -> dict[Node, Any]:
    """Like `sweep`, from the upstream gradients `seeds`, into the `wanted` nodes, and not past the time `since`.

    A gradient is a node, a plain number if it is constant, or a `Selected`.
    """
    gradients = dict(seeds)
    for node in reversed(nodes):
        if node._order < since:
            break
        if node._operation is None or node not in gradients:
            continue
        operands = node._operands()
        if isinstance(node, (vectors.Vector, vectors.Element)):
            vectors.pass_back(node, node, operands, gradients, wanted)
            continue
        upstream = gradients[node]
        for operand, local in zip(operands, node._operation.local_gradients(node, operands), strict=True):
            if local is not None and type(operand) is not float and operand in wanted:
                gradients[operand] = add(gradients.get(operand), chain(upstream, local))
    return gradients
