"""Catching `grad(f)(model.parameters())`, where `f` calls the model and so goes round its argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd.core.backward import Node
from autograd.core.ops import COPY
from autograd.core.value import Value
from autograd.support import recording
from autograd.weights import Array, Weight


def refuse_bypass(argument: Any, given: Array, copies: Sequence[Value], nodes: Sequence[Node]) -> None:
    """Raise if the graph in `nodes` reads parameters themselves, and not the `copies` of them that `f` was handed.

    Closing over an argument is otherwise sound: `grad(lambda y: x * y)(x)` is a partial derivative. So loose Values
    count as parameters only if they come as `parameters()`, or in a sequence of which `f` ignores such a copy.
    """
    originals = [(x, copy) for x, copy in zip(given.flat, copies, strict=True) if isinstance(x, Value)]
    reached, thread = set(nodes if originals else ()), recording.this_thread
    for x, copy in originals:
        leaf = x
        while leaf._operation is COPY and isinstance(leaf._left, Value):  # `hessian` hands on copies
            leaf = leaf._left
        if isinstance(leaf, Weight):
            bypassed = leaf in reached or leaf.weights in reached
        else:
            is_users = thread.recording is None and (leaf is not x or not thread.transforms)
            ignored = given.ndim > 0 and is_users and copy not in reached
            bypassed = leaf in reached and (ignored or hasattr(argument, "zero_grad"))
        if bypassed:
            raise ValueError(
                "The function computes with the parameters themselves, as a call of the model does, and not with the "
                "argument that stands for them, so that part of the gradient would be 0. Call loss.backward() and read "
                "model.parameters().grad, or use nn.objective(model, X, y, loss). To hold the model constant, pass "
                "model.get_weights() as the argument."
            )
