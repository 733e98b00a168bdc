"""Activations: those known by name, and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import autograd
from autograd import Value
from autograd.functions.elementary import RELU, SIGMOID, SOFTPLUS, TANH
from autograd.functions.named import named
from autograd.functions.reductions import SOFTMAX
from autograd.support import recording
from autograd.support.conditions import OR
from nn.rows import one_example

Activation = str | Callable[[Value], Any] | None

BY_UNIT = {op.name: op for op in (RELU, TANH, SIGMOID, SOFTPLUS)}


def are_known(logits: list[Any]) -> bool:
    """Whether the numbers can be read and are finite. Then one can be picked as the shift, for the smallest graph."""
    return not recording.this_thread.recording and all(
        math.isfinite(z.data if isinstance(z, Value) else z) for z in logits
    )


def relative_to(logits: list[Any], index: int) -> list[Any]:
    """The logits less one of them, which changes no probability."""
    return [0.0 if i == index else z - logits[index] for i, z in enumerate(logits)]


def scores_and_log_total(logits: list[Any]) -> tuple[list[Any], Any]:
    """The logits less the top one, and the `logsumexp` of those.

    The top logit enters only as the shift, so its gradient is minus the sum of the others, with no 1 - p to round.
    """
    if len(logits) > 1 and are_known(logits):
        scores = relative_to(logits, max(range(len(logits)), key=logits.__getitem__))
        return scores, autograd.logsumexp(scores)
    top = autograd.maximum(logits)
    tie = autograd.sum([z == top for z in logits]) > 1.0  # then none of them is near 1, and all count as others
    others = [OR(z != top, tie) for z in logits]
    scores = [(z - top) * other for z, other in zip(logits, others, strict=True)]
    return scores, autograd.log1p(autograd.dot([autograd.exp(z) for z in scores], others) - tie)


def softmax(logits: Iterable[Any]) -> list[Any]:
    """The probabilities exp(zᵢ) / Σ exp(zⱼ) for one example."""
    logits = one_example(logits, "softmax")
    shift = autograd.stop_gradient(autograd.maximum(logits))  # it changes no probability, and exp cannot overflow
    terms = [autograd.exp(z - shift) for z in logits]
    total = autograd.sum(terms)
    return named("softmax", [SOFTMAX(term, total) for term in terms], logits=logits)


def log_softmax(logits: Iterable[Any]) -> list[Any]:
    """The logarithms of `softmax(logits)`, accurate even where those round to 0."""
    logits = one_example(logits, "softmax")
    scores, log_total = scores_and_log_total(logits)
    return named("log_softmax", [z - log_total for z in scores], logits=logits)


def resolve(activation: Activation) -> Activation:
    """The activation's name if it has one, so that it runs on a whole layer at once and can be saved."""
    if activation is None:
        return None
    for name in (*BY_UNIT, "softmax"):
        functions = (softmax,) if name == "softmax" else (getattr(autograd, name), getattr(Value, name))
        if activation in functions or (isinstance(activation, str) and activation.lower() == name):
            return name
    if not callable(activation):
        names = ", ".join(map(repr, [*BY_UNIT, "softmax"]))
        raise ValueError(f"An activation is one of {names}, None or a function of a Value, but got {activation!r}.")
    return activation


def name_of(activation: Activation) -> str:
    """How to show an activation to a reader."""
    if callable(activation):
        return str(getattr(activation, "__name__", getattr(activation, "name", type(activation).__name__)))
    return activation or "linear"
