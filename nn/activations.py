"""Activations: those known by name, and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import autograd
from autograd import Value
from autograd.arrays.interface import run
from autograd.core.ops import EXP
from autograd.functions.elementary import LOG1P, RELU, SIGMOID, SOFTPLUS, TANH
from autograd.functions.named import named
from autograd.functions.reductions import SOFTMAX, STOP_GRADIENT
from autograd.support import recording
from autograd.support.conditions import OR
from autograd.support.recording import scalar_loops, takes_stored
from autograd.support.selected import WHERE
from nn.looping import is_for_loops
from nn.rows import one_vector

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


@scalar_loops
def largest(logits: Any) -> Any:
    """The top logit, with no gradient."""
    top = -math.inf
    for z in logits:
        top = WHERE(z > top, STOP_GRADIENT(z), top)
    return top


@scalar_loops
def softmax_in_loops(logits: Any) -> list[Any]:
    shift = largest(logits)
    terms = [EXP(z - shift) for z in logits]
    total = sum(terms)
    return [SOFTMAX(term, total) for term in terms]


@scalar_loops
def log_softmax_in_loops(logits: Any) -> list[Any]:
    """It keeps the digits in the way of `scores_and_log_total`."""
    top, place = largest(logits), 0
    for i, z in enumerate(logits):
        if z == top:
            place = i
    shift = logits[place]
    scores = [(z - shift) * (i != place) for i, z in enumerate(logits)]
    log_total = LOG1P(sum(EXP(z) * (i != place) for i, z in enumerate(scores)))
    return [z - log_total for z in scores]


@takes_stored
def softmax(logits: Any) -> list[Any]:
    """The probabilities exp(zᵢ) / Σ exp(zⱼ) for one example."""
    logits = one_vector(logits, "softmax", any_length=True)
    if is_for_loops(logits):
        return run(softmax_in_loops, logits)  # type: ignore[no-any-return]
    shift = autograd.stop_gradient(autograd.maximum(logits))  # it changes no probability, and exp cannot overflow
    terms = [autograd.exp(z - shift) for z in logits]
    total = autograd.sum(terms)
    return named("softmax", recording.new([SOFTMAX(term, total) for term in terms]), logits=logits)


@takes_stored
def log_softmax(logits: Any) -> list[Any]:
    """The logarithms of `softmax(logits)`, accurate even where those round to 0."""
    logits = one_vector(logits, "softmax", any_length=True)
    if is_for_loops(logits):
        return run(log_softmax_in_loops, logits)  # type: ignore[no-any-return]
    scores, log_total = scores_and_log_total(logits)
    return named("log_softmax", recording.new([z - log_total for z in scores]), logits=logits)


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
