"""Dropout (Srivastava and others, 2014)."""

from __future__ import annotations

from typing import Any

from autograd.arrays.interface import run, shape_of
from autograd.arrays.loops.elements import mapped
from autograd.core.value import as_float
from autograd.functions.named import named
from autograd.random import uniform
from autograd.support.recording import scalar_loops, takes_stored
from autograd.weights import Weights
from nn.layers.base import BuiltIn
from nn.looping import example


@scalar_loops
def drop(x: Any, p: float) -> Any:
    if isinstance(x, (list, tuple)):
        return [drop(item, p) for item in x]
    if shape_of(x):
        return mapped(lambda item: drop(item, p), (x.size,), float, x.ravel()).reshape(x.shape)
    return x * ((uniform() >= p) / (1.0 - p) if p < 1.0 else 0.0)


class Dropout(BuiltIn):
    """In training, turns each value to 0 with probability `p`, and scales the others up to keep the mean.

    After `eval()` it changes nothing. A list gives a list, and an array an array. It draws from `autograd.random`.
    """

    _settings = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        self.p = _probability(p)

    def _form(self, matrices: dict[Weights, int] | None = None) -> object:
        return (form := super()._form(matrices)) and (form, self.training)

    @takes_stored
    def __call__(self, x: Any) -> Any:
        if not self.training or not (p := _probability(self.p)):
            return x
        x = example(x, "Dropout") if hasattr(x, "__iter__") and not isinstance(x, (list, tuple)) else x
        return named("Dropout", run(drop, x, p), {"p": p}, x=x)


def _probability(p: Any) -> float:
    if not 0.0 <= as_float(p) <= 1.0:
        raise ValueError(f"Dropout takes the probability of dropping a value, from 0 to 1, but got {p}.")
    return float(p)
