"""The weights of a dense step: one array, whose entries become Values on request."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd.core.backward import Node
from autograd.core.value import Value, as_float
from autograd.support import recording
from autograd.support.forks import fork_safe_lock

Array = NDArray[Any]
_adding = fork_safe_lock()  # threads may run `backward()` on one model, and adding to an array is not one step


@dataclass(eq=False, slots=True)
class Version:
    """A float64 copy of the weights at one moment. A graph keeps the one that it was computed from."""

    matrix: Array
    bias: Array | None

    @property
    def biased(self) -> bool:
        return self.bias is not None

    def whole(self) -> Array:
        return self.matrix.copy() if self.bias is None else np.column_stack([self.matrix, self.bias])


class Products:
    """The gradient of a weight matrix, as outer products `upstream ⊗ (*inputs, bias)` that are yet to be summed.

    It does all that `backward()` does with the gradient of a leaf, and one matrix product sums the lot.
    """

    __array_priority__ = 1.0  # so `array += products` comes here

    def __init__(self, terms: list[tuple[Any, Any, float]], biased: bool) -> None:
        self.terms, self.biased = terms, biased

    def __iadd__(self, other: Products) -> Products:
        self.terms += other.terms
        return self

    @np.errstate(all="ignore")
    def total(self) -> Array:
        upstream, inputs, bias = map(np.array, zip(*self.terms, strict=True))
        return np.asarray(upstream.T @ (np.column_stack([inputs, bias]) if self.biased else inputs))

    def __radd__(self, grad: Array) -> Array:
        total = self.total()
        self._has_nan = bool(np.isnan(total).any())
        with _adding, np.errstate(all="ignore"):
            return np.add(grad, total, out=grad)

    def __ne__(self, other: object) -> bool:
        """Like a float, it differs from itself if it brought a NaN."""
        return other is not self or self._has_nan


class Weights(Node):
    """A leaf that holds a matrix with one row per unit: its weights, then its bias if it is `biased`.

    Whoever writes to `array` calls `changed()`.
    """

    __slots__ = ("_grad", "_order", "_version", "_views", "array", "biased", "decays")
    _operation = _left = _right = _left_data = _right_data = _data = None

    def __init__(
        self,
        array: Array,
        grad: Array | None = None,
        version: Version | None = None,
        biased: bool = True,
        decays: bool = True,
    ) -> None:
        self.biased, self.decays = biased, decays
        self.array = np.require(array, requirements=["C", "W"])
        self._grad = np.zeros(self.array.shape) if grad is None else np.require(grad, requirements=["C", "W"])
        self._order = recording.now()
        self._version = version
        self._views: weakref.WeakValueDictionary[int, Weight] = weakref.WeakValueDictionary()

    @property
    def grad(self) -> Array:
        """The gradients, in float64 and shaped like `array`."""
        return self._grad  # type: ignore[no-any-return]

    @property
    def nin(self) -> int:
        """The number of weights in a row, without its bias."""
        return int(self.array.shape[1]) - self.biased

    def penalised(self) -> Array:
        """For each entry, whether an l2 penalty covers it. None covers a bias, or a matrix that never `decays`."""
        covered = np.zeros(self.array.shape, bool)
        covered[:, : self.nin] = self.decays
        return covered

    def numbers(self) -> Array:
        """The array, to read or write on a user's behalf."""
        way_out = "A program would not repeat that. Compute with the Values in parameters() or neuron.w."
        recording.refuse("A layer's weights were used as plain numbers", way_out)
        return self.array

    def changed(self) -> None:
        self._version = None

    def version(self) -> Version:
        if self._version is None:
            bias = self.array[:, -1].astype(float) if self.biased else None
            self._version = Version(self.array[:, : self.nin].astype(float), bias)
        return self._version

    def view(self, index: int) -> Weight:
        """The entry at a flat index, as a `Value`. It is the same object for as long as anyone holds it."""
        weight = self._views.get(index)
        if weight is None:
            weight = self._views[index] = Weight(self, index)
        return weight

    def values(self, rows: Any = slice(None)) -> Any:
        """A row, or a slice of them, as an array to compute with. A program reads it in place."""
        if memory := recording.memory():
            return memory.matrix(self)[rows]
        chosen, width = range(len(self.array))[rows], self.array.shape[1]
        indices = np.add.outer(np.multiply(chosen, width), range(width))
        return np.fromiter(map(self.view, indices.ravel().tolist()), object, indices.size).reshape(indices.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights, (self.array, self._grad if self._grad.any() else None, self._version, self.biased, self.decays)


@dataclass(slots=True)
class _GradientOf:
    """A weight's place in the array of gradients. Its `+=` reads and writes with no other thread in between."""

    weight: Weight

    def __iadd__(self, gradient: float) -> _GradientOf:
        array, index = self.weight._weights._grad, self.weight._index
        with _adding:
            array.flat[index] = array.item(index) + gradient
        return self

    def __repr__(self) -> str:
        return repr(self.weight.grad)


class Weight(Value):
    """One entry of `Weights`. Its `data` and `grad` live in their arrays."""

    __slots__ = ("__weakref__", "_index", "_weights")

    def __init__(self, weights: Weights, index: int) -> None:
        self._weights, self._index = weights, index
        self._operation = self._left = self._right = self._left_data = self._right_data = None
        self._order = weights._order
        self.label = ""

    @property
    def _data(self) -> float:
        return self._weights.array.item(self._index)  # type: ignore[no-any-return]

    @_data.setter
    def _data(self, number: float) -> None:
        self._weights.array.flat[self._index] = number
        self._weights.changed()

    @property
    def grad(self) -> float:
        if recording.active:
            recording.refuse("A .grad was read", recording.USE_GRAD)
        return self._weights._grad.item(self._index)  # type: ignore[no-any-return]

    @grad.setter
    def grad(self, number: float) -> None:
        self._weights._grad.flat[self._index] = as_float(number)

    @property
    def _grad(self) -> _GradientOf:
        return _GradientOf(self)

    @_grad.setter
    def _grad(self, added: _GradientOf) -> None:
        """The `+=` in `backward()` ends by storing its result, which is in the array by then."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Weights.view, (self._weights, self._index), (None, {"label": self.label})
