"""The base class of every model."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array
from nn.parameters import Parameters, Span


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

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(self, x), for one example x.")

    def parameters(self) -> Parameters:
        """The leaves that this module holds, directly or in modules, lists, dicts and arrays, each listed once."""
        return Parameters(_held_by(self, {id(self)}))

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


def attributes_of(module: Module) -> dict[str, Any]:
    """All that a module holds, by name, whether in its `__dict__` or in slots."""
    slots = (name for kind in type(module).__mro__ for name in vars(kind).get("__slots__", ()))
    return vars(module) | {name: getattr(module, name, None) for name in slots}


def _held_by(module: Module, seen: set[int]) -> Iterator[Any]:
    for attribute in attributes_of(module).values():
        yield from _found_in(attribute, seen)


def _found_in(thing: Any, seen: set[int]) -> Iterator[Any]:
    if isinstance(thing, (Span, Parameters)) or (isinstance(thing, Value) and not thing.op):
        yield thing
    elif isinstance(thing, (Module, dict, list, tuple, set, deque, np.ndarray)) and id(thing) not in seen:
        seen.add(id(thing))
        if isinstance(thing, Module):
            yield from _held_by(thing, seen) if type(thing).parameters is Module.parameters else [thing.parameters()]
        elif not isinstance(thing, np.ndarray) or thing.dtype == object:
            for each in thing.values() if isinstance(thing, dict) else getattr(thing, "flat", thing):
                yield from _found_in(each, seen)
