"""Activations: those known by name, and softmax."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import autograd
from autograd import Value
from autograd.core import ops
from autograd.functions.elementary import SIGMOID, SOFTPLUS
from autograd.functions.named import named
from autograd.functions.reductions import SOFTMAX
from nn.rows import one_example

Activation = str | Callable[[Value], Any] | None

BY_UNIT = {op.name: op for op in (ops.RELU, ops.TANH, SIGMOID, SOFTPLUS)}


def shifted(logits: list[Any]) -> list[Any]:
    """The logits less their maximum, which changes no probability and keeps exp from overflowing."""
    shift = autograd.stop_gradient(autograd.maximum(logits))
    return [z - shift for z in logits]


def softmax(logits: Iterable[Any]) -> list[Any]:
    """The probabilities exp(zᵢ) / Σ exp(zⱼ) for one example."""
    logits = one_example(logits, "softmax")
    terms = [autograd.exp(z) for z in shifted(logits)]
    total = autograd.sum(terms)
    return named("softmax", [SOFTMAX(term, total) for term in terms], logits=logits)


def log_softmax(logits: Iterable[Any]) -> list[Any]:
    """The logarithms of `softmax(logits)`, accurate even where those round to 0."""
    logits = one_example(logits, "softmax")
    scores = shifted(logits)
    log_total = autograd.logsumexp(scores)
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
