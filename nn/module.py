"""The base class of every model."""

from __future__ import annotations

from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array
from nn.parameters import Parameters, Span
from nn.reach import refuse_lost_leaves
from nn.walk import Part, inside, is_open, walk


class Module:
    """A function of one example, with weights. A subclass holds modules and Values and defines `__call__`.

    >>> class Line(Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2), Value(1)
    ...
    ...     def __call__(self, x):
    ...         return self.slope * x[0] + self.offset
    >>> len(Line().parameters())
    2
    """

    _caches: tuple[str, ...] = ()  # attributes that only repeat what others hold

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, x), for one example x.")

    def parameters(self) -> Parameters:
        """The leaves that this module holds, directly or in modules, containers and other objects, each listed once."""
        found = [part.thing for part in walk(self, _trained) if isinstance(part.thing, (Value, Span, Parameters))]
        leaves = [each for each in found if not (isinstance(each, Value) and each.op)]
        if len(leaves) < len(found):
            refuse_lost_leaves(self)
        return Parameters(leaves)

    def zero_grad(self) -> None:
        Parameters(self.parameters()).zero_grad()

    def predict(self, X: Any) -> Array:
        """The outputs for the rows of `X`, compiled: shaped `(n,)` for one output and `(n, k)` otherwise."""
        from nn.recorded import predict  # the compiler is loaded on first use

        return predict(self, X)

    def _form(self) -> object:
        """Something that changes whenever a new recording would differ, or None if nothing is sure to."""
        return None

    def get_weights(self) -> Array:
        """The numbers in `parameters()`, as a new flat array."""
        return np.array(Parameters(self.parameters()).data)

    def set_weights(self, weights: Any) -> None:
        """Write a flat array, in the order of `parameters()`, into the model."""
        Parameters(self.parameters()).data = weights


def _trained(part: Part) -> list[Part]:
    """What is inside a part, unless it has a `parameters()` of its own, which then has the last word."""
    method = getattr(type(part.thing), "parameters", Module.parameters)
    parts = inside(part)
    if part.holder is None or method is Module.parameters or not is_open(type(part.thing)):
        return parts
    if isinstance(part.thing, Module):
        return [Part(Parameters(part.thing.parameters()), part, "parameters()")]
    # An object that refers back to its holder, as a trainer does, is likely to ask that for its parameters in turn.
    holders = {id(step.holder.thing) for step in part.path() if step.holder}
    takes_nothing = isinstance(method, FunctionType) and method.__code__.co_argcount == 1
    if not takes_nothing or any(id(each.thing) in holders for each in parts):
        return parts
    own = part.thing.parameters()
    return [Part(list(own) if isinstance(own, Iterator) else own, part, "parameters()")]
