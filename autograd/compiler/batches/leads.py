"""Finding a dense layer that takes the data itself, and so can run for the whole batch before the rows do.

If each thread took half of the rows through a wide layer, it would read all the weights, of which the other thread has
just written half. That can take longer than the arithmetic. A *leading* layer is shared by its units instead, so each
weight stays with the thread that updates it.
"""

from __future__ import annotations

from typing import NamedTuple

from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.statements import Block, Statement, effects, operands, walk
from autograd.compiler.passes.products import Product, product_in


class Lead(NamedTuple):
    loop: Statement  # which adds the weights times the inputs to the result
    inputs: Statement
    result: Statement
    fills: tuple[Statement, ...]  # what makes the inputs out of the row


def lead_for(gradient: Product, source: int, program: Block, survey: Survey) -> Lead | None:
    """`gradient` is the outer product that gives the whole gradient of the layer's weights."""
    across, down = sorted(gradient.axes, key=lambda axis: axis.c)
    inputs = gradient.buffers[k := 0 if across.a else 1]
    if gradient.starts[k] != ({}, 0) or across[k + 1] != 1 or inputs.args[0] != across.length:
        return None
    if not inputs.detail.is_plain or inputs.detail.zeroed:
        return None
    uses = [(s, (*survey.around(s, program), s)[0]) for s in survey.uses[inputs]]
    fills = tuple(dict.fromkeys(top for s, top in uses if s.op != "load"))
    if not all(_needs_only_the_row(fill, inputs) for fill in fills):
        return None
    for _, loop in uses[max((i for i, (_, top) in enumerate(uses) if top in fills), default=len(uses)) :]:
        if (product := product_in(loop)) and _is_layer(product, source, inputs, down.length):
            return Lead(loop, inputs, product.buffers[2], fills)
    return None


def _needs_only_the_row(fill: Statement, inputs: Statement) -> bool:
    inside, (read, changed) = set(walk([fill])), effects([fill])
    inside.update(s.bodies[0].counter for s in list(inside) if s.op == "for")
    return (
        changed == {inputs}
        and all((buffer.detail.given or " ")[0] == "argument" for buffer in read)
        and all(s.is_pure or s.op in ("for", "index", "load", "store") for s in inside)
        and all(x in inside or x in read or x is inputs for s in inside for x in operands(s))
    )


def _is_layer(product: Product, source: int, inputs: Statement, units: int) -> bool:
    weights = 1 if product.buffers[0] is inputs else 0
    axes = {(axis.length, axis[1 + weights], axis[2 - weights], axis.c) for axis in product.axes}
    return (
        product.buffers[weights].detail.given == ("capture", source)
        and product.starts == [({}, 0)] * 3
        and len(product.axes) == 2
        and axes == {(units, inputs.args[0], 0, 1), (inputs.args[0], 1, 1, 0)}
    )
