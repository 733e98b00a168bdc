"""The Jacobian of a graph, by rows or by columns, whichever takes fewer sweeps."""

from __future__ import annotations

from typing import Any

from autograd.arrays.vectors import Element, Vector, operands_of
from autograd.core.backward import Node, topological_order
from autograd.core.ops import COPY
from autograd.core.value import Value, make_node
from autograd.support import recording
from autograd.support.selected import add, settle
from autograd.transforms.sweeps import dependents, numeric_sweep, symbolic_sweep


def as_values(entries: list[Any], since: int) -> list[Value]:
    """Each as a node made after `since`. The gradient of k·x must not be k itself, or updating k would change it."""
    zero = make_node(COPY, (0.0,))  # most of a large Hessian
    entries = [zero if type(x) is float and x == 0.0 else x for x in entries]
    return [x if type(x) is Value and x._order >= since else make_node(COPY, (x,)) for x in entries]


def refuse_edits(nodes: list[Node], since: int) -> None:
    """A gradient that is a graph reads each operand as it is now, so it must still hold the number that was used."""
    for node in nodes:
        if node._order < since or node._operation is None or type(node) is Element:
            continue
        if type(node) is Vector:
            node.check_current()
        for operand, used in zip(operands_of(node), node._numbers(), strict=True):
            if isinstance(operand, Value) and operand._data != used and used == used:
                raise RuntimeError(
                    f"A Value was changed from {used} to {operand._data} after the function had used it, so the "
                    "gradient would be wrong. Make the change outside the function that is differentiated."
                )


@recording.own_work
def jacobian_rows(
    outputs: list[Value], inputs: list[Value], nodes: list[Node], since: int, graph: bool
) -> list[list[Any]]:
    """One row per output. `nodes` is what the outputs depend on."""
    if len(outputs) <= 2 * len(inputs) or not inputs:
        return _rows(outputs, inputs, nodes, since, graph, dependents(nodes, inputs) if graph else None)
    # A sweep per output would cross a shared trunk, such as a simulation, again and again. The gradient for upstream
    # gradients u is Jᵀu, which is linear in u, so differentiating it by u gives the columns: one sweep per input.
    start = recording.now()
    upstream = [make_node(COPY, (1.0,)) for _ in outputs]
    products = as_values(pulled_back(outputs, upstream, inputs, nodes, since, graph=True), since)
    made = topological_order(dict.fromkeys(products), start)
    columns = _rows(products, upstream, made, start, graph, dependents(made, upstream))
    return [list(row) for row in zip(*columns, strict=True)]


def pulled_back(
    outputs: list[Value], upstream: list[Any], inputs: list[Value], nodes: list[Node], since: int, graph: bool
) -> list[Any]:
    """Jᵀu for the upstream gradients u, in one sweep."""
    seeds: dict[Node, Any] = {}
    for output, u in zip(outputs, upstream, strict=True):
        seeds[output] = add(seeds.get(output), u)
    if graph or not nodes:
        gradients = symbolic_sweep(nodes, seeds, dependents(nodes, inputs), since)
    else:
        gradients = numeric_sweep(nodes, seeds)
    return [settle(gradients.get(x, 0.0)) for x in inputs]


def _rows(
    outputs: list[Value], inputs: list[Value], nodes: list[Node], since: int, graph: bool, wanted: set[Node] | None
) -> list[list[Any]]:
    """One sweep per output, over the `wanted` nodes if those are given."""
    rows = []
    for output in outputs:
        own = nodes if len(outputs) == 1 else topological_order((output,), since)
        if wanted is not None:
            own = [node for node in own if node in wanted]
        if graph or not own:
            gradients = symbolic_sweep(own, {output: 1.0}, wanted or set(), since)
            rows.append([settle(gradients.get(x, 0.0)) for x in inputs])
        else:
            gradients = numeric_sweep(own)
            rows.append([gradients.get(x, 0.0) for x in inputs])
    return rows
