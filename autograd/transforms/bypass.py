"""Catching `grad(f)(model.parameters())`, where `f` calls the model and so goes round its argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.arrays.vectors import operands_of
from autograd.core.backward import Node
from autograd.core.ops import COPY
from autograd.core.value import Value
from autograd.functions.selection import ALONG
from autograd.support import recording
from autograd.weights import Array, Weight


@recording.own_work
def refuse_bypass(
    originals: Sequence[Any], given: Sequence[Array], fresh: Sequence[Sequence[Value]], nodes: list[Node], since: int
) -> None:
    """Raise if the graph in `nodes` reads parameters themselves, and not the `fresh` copies that `f` was handed.

    Closing over an argument is otherwise sound: `grad(lambda y: x * y)(x)` is a partial derivative. So loose Values
    count as parameters only if they come as `parameters()`, or in a sequence and with their copy ignored.
    """
    if not nodes or nodes[0]._order >= since:
        return
    copies, reached, thread = {x for values in fresh for x in values}, set(nodes), recording.this_thread
    read = {nodes[-1], *(x for node in nodes if node._order >= since and node not in copies for x in _nodes_in(node))}
    for original, array, values in zip(originals, given, fresh, strict=True):
        for x, copy in zip(array.flat, values, strict=True):
            leaf = x
            while isinstance(leaf, Value) and leaf._operation in (COPY, ALONG):  # as `hessian` and `jvp` hand on
                leaf = leaf._operands()[0]
            if isinstance(leaf, Weight):
                bypassed = leaf in read or leaf._weights in read
            else:
                is_users = thread.recording is None and (leaf is not x or not thread.transforms)
                ignored = array.ndim > 0 and is_users and copy not in reached
                bypassed = leaf in read and (ignored or hasattr(original, "zero_grad"))
            if bypassed:
                raise bypass_error()


def bypass_error() -> ValueError:
    return ValueError(
        "The function computes with the parameters themselves, as a call of the model does, and not with the argument "
        "that stands for them, so that part of the gradient would be 0. Call loss.backward() and read "
        "model.parameters().grad, or use nn.objective(model, X, y, loss). To hold the model constant, pass "
        "model.get_weights() as the argument."
    )


def parameters_in(originals: Sequence[Any], given: Sequence[Any]) -> list[Value]:
    """The weights among the arguments, and the loose Values that came as `parameters()`."""
    return [
        x
        for original, array in zip(originals, given, strict=True)
        if isinstance(array, np.ndarray) and array.dtype == object
        for x in array.flat
        if isinstance(x, Weight) or hasattr(original, "zero_grad")
    ]


def _nodes_in(node: Node) -> list[Node]:
    return [operand for operand in operands_of(node) if isinstance(operand, Node)]
