"""The base class of every model."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from autograd.core.value import Value
from autograd.support import recording
from autograd.weights import Array, Weights
from nn.parameters import Parameters, Span, is_row_of_leaves
from nn.reach import refuse_lost_leaves
from nn.tensors import Tensor
from nn.walk import Part, holds_only_values, inside, is_open, walk

Model = TypeVar("Model", bound="Module")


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
    training = True  # `eval()` turns it off, and with it dropout

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, x), for one example x.")

    def parameters(self) -> Parameters:
        """The leaves that this module holds, directly or in modules, containers and other objects, each listed once."""
        things = (part.thing for part in walk(self, _trained) if not part.first)
        found = [x for x in things if isinstance(x, (Value, Span, Parameters)) or is_row_of_leaves(x)]
        leaves = [each for each in found if not (isinstance(each, Value) and each.op)]
        if len(leaves) < len(found):
            refuse_lost_leaves(self)
        return Parameters(leaves)

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Pairs of a name, as a model file and PyTorch have it, and parameters whose `data` and `grad` have a shape."""
        from nn.storage.contents import Contents  # which is built on the layers

        return list(Contents(self).tensors.items())

    def train(self: Model, mode: bool = True) -> Model:
        """Set `training` on this module and on all that it holds."""
        if not isinstance(mode, (bool, np.bool_)):
            raise TypeError(f"train only switches dropout on or off, but got {mode!r:.40}; to learn, use nn.fit.")
        recording.refuse("train() or eval() was called", "Set the mode before compiling.")
        _set_mode(_modules_in(self), bool(mode))
        return self

    def eval(self: Model) -> Model:
        return Module.train(self, False)

    def zero_grad(self) -> None:
        Parameters(self.parameters()).zero_grad()

    def predict(self, X: Any) -> Array:
        """The outputs for the rows of `X`, compiled: `(n,)` for one output, else with each output's shape."""
        return _predictor()(self, X)

    def _form(self, matrices: dict[Weights, int] | None = None) -> object:
        """A hashable description of all but the weights' numbers, or None if any part is the user's.

        Models of equal forms record alike. The form refers to each matrix by the number that it gets in `matrices`.
        """
        return None

    def get_weights(self) -> Array:
        """The numbers in `parameters()`, as a new flat array."""
        return np.array(Parameters(self.parameters()).data)

    def set_weights(self, weights: Any) -> None:
        """Write a flat array, in the order of `parameters()`, into the model."""
        Parameters(self.parameters()).data = weights


@cache
def _predictor() -> Callable[[Module, Any], Array]:
    from nn.recorded import predict  # the compiler is loaded on first use

    return predict


@contextmanager
def in_mode(model: Any, training: bool) -> Iterator[list[Module]]:
    """Put all of a model in one mode, and afterwards give each module its own back."""
    modules = _modules_in(model)
    before = [vars(module).get("training") for module in modules]
    try:
        _set_mode(modules, training)
        yield modules
    finally:
        for module, mode in zip(modules, before, strict=True):
            vars(module).pop("training", None) if mode is None else vars(module).update(training=mode)


def _modules_in(model: Any) -> list[Module]:
    """Those that have a mode. A user's `training` may be something else, such as the rows to train on."""
    found = (
        x.thing for x in walk(model, lambda part: [] if holds_only_values(part.thing) else inside(part)) if not x.first
    )
    return [module for module in found if isinstance(module, Module) and type(module.training) is bool]


def _set_mode(modules: list[Module], training: bool) -> None:
    """A module that is back in its class's mode is as it was made, so a program compiled then still holds."""
    for module in modules:
        if module.training is not training:
            vars(module).pop("training", None)
        if module.training is not training:
            vars(module)["training"] = training


def _trained(part: Part) -> list[Part]:
    """What is inside a part, unless it has a `parameters()` of its own, which then has the last word."""
    if is_row_of_leaves(part.thing):
        return []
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
