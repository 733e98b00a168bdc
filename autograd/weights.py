"""The weights of a dense step: one array, whose entries become Values on request."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.core.node import Node
from autograd.core.value import Value
from autograd.support import recording

Array = NDArray[Any]


@dataclass(eq=False, slots=True)
class Version:
    """A float64 copy of the weights at one moment. A graph keeps the one that it was computed from."""

    matrix: Array
    bias: Array


@dataclass(slots=True)
class Products:
    """The gradient of a weight matrix, as outer products `upstream ⊗ (*inputs, bias)` that are yet to be summed."""

    terms: list[tuple[Any, Any, float]] = field(default_factory=list)

    def total(self) -> Array:
        upstream, inputs, bias = map(np.array, zip(*self.terms, strict=True))
        with np.errstate(all="ignore"):
            return np.asarray(upstream.T @ np.column_stack([inputs, bias]))


class Weights(Node):
    """A leaf that holds a matrix with one row per unit: its weights, then its bias.

    Whoever writes to `array` calls `changed()`.
    """

    __slots__ = ("_version", "_views", "array")

    def __init__(self, array: Array, grad: Array | None = None, version: Version | None = None) -> None:
        self.array = np.require(array, requirements=["C", "W"])
        self._grad = grad
        self._operation = self._left = self._right = self._left_data = self._right_data = self._data = (
            self._upstream
        ) = None
        self._order = recording.tick()
        self._version = version
        self._views: weakref.WeakValueDictionary[int, Weight] = weakref.WeakValueDictionary()

    @property
    def grad(self) -> Array:
        """The gradients, in float64 and shaped like `array`."""
        if self._grad is None:
            self._grad = np.zeros(self.array.shape)
        return self._grad  # type: ignore[no-any-return]

    def numbers(self) -> Array:
        """The array, to read or write on a user's behalf."""
        way_out = "A program would not repeat that. Compute with the Values in parameters() or neuron.w."
        recording.refuse("A layer's weights were used as plain numbers", way_out)
        return self.array

    def changed(self) -> None:
        self._version = None

    def version(self) -> Version:
        if self._version is None:
            self._version = Version(self.array[:, :-1].astype(float), self.array[:, -1].astype(float))
        return self._version

    def view(self, index: int) -> Weight:
        """The entry at a flat index, as a `Value`. It is the same object for as long as anyone holds it."""
        weight = self._views.get(index)
        if weight is None:
            weight = self._views[index] = Weight(self, index)
        return weight

    def _accumulate(self, gradient: Products) -> bool:
        """Add to the gradients, and say whether a NaN arrived."""
        total = gradient.total()
        with np.errstate(all="ignore"):
            self._grad = total if self._grad is None else self._grad + total
        return bool(np.isnan(total).any())

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights, (self.array, self._grad, self._version)


class Weight(Value):
    """One entry of `Weights`. Its `data` and `grad` live in their arrays."""

    __slots__ = ("__weakref__", "index", "weights")

    def __init__(self, weights: Weights, index: int) -> None:
        self.weights, self.index = weights, index
        self._operation = self._left = self._right = self._left_data = self._right_data = self._upstream = None
        self._order = weights._order
        self.label = ""

    @property
    def _data(self) -> float:
        return self.weights.array.item(self.index)  # type: ignore[no-any-return]

    @_data.setter
    def _data(self, number: float) -> None:
        self.weights.array.flat[self.index] = number
        self.weights.changed()

    @property
    def _grad(self) -> float:
        return self.weights.grad.item(self.index)  # type: ignore[no-any-return]

    @_grad.setter
    def _grad(self, number: float) -> None:
        self.weights.grad.flat[self.index] = number

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights.view, (self.weights, self.index), (None, {"label": self.label})
