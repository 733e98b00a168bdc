"""Kernels. Each runs on arrays, for fitting and predicting, and as modules that can be differentiated."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

import autograd
from autograd.functions.elementwise import scalars
from autograd.weights import Array
from nn.estimators.layers import layer_of
from nn.estimators.solvers.algebra import blocks, cholesky

Columns = Callable[[Array], Array]

_DEAR_FEATURES = 32  # with fewer, computing a value again is as quick as fetching it
_KEPT_NUMBERS = 25_000_000  # of a kernel matrix: 200 MB, as in scikit-learn


class Kernel:
    def against(self, anchors: Array) -> Columns:
        """A function from rows to their kernel values, with one column per anchor."""
        raise NotImplementedError

    def modules(self, anchors: Array) -> list[Any]:
        """The stages of a `Sequential` that does the same for one row of Values."""
        raise NotImplementedError

    def tiles(self, X: Array, anchors: Array) -> Iterator[tuple[slice, slice, Array]]:
        """K(X, anchors) in parts that fit the processor's cache, each with its rows and its columns."""
        for some in blocks(len(anchors), 256):
            columns = self.against(anchors[some])
            for block in blocks(len(X), 2 * len(anchors[some]), least=128):
                yield block, some, columns(X[block])

    def fill(self, matrix: Array, X: Array, anchors: Array) -> Array:
        """Write K(X, anchors) into `matrix`."""
        for rows, columns, tile in self.tiles(X, anchors):
            matrix[rows, columns] = _finite(tile)
        return matrix

    def expand(self, X: Array, anchors: Array, coefficients: Array) -> Array:
        """K(X, anchors) @ coefficients, without holding the whole of K."""
        result = np.zeros((len(X), *coefficients.shape[1:]))
        for rows, columns, tile in self.tiles(X, anchors):
            result[rows] += tile @ coefficients[columns]
        return _finite(result)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("The kernel gave inf or NaN; check it, and scale the features.")
    return values


class _Neurons(NamedTuple):
    """A kernel as a layer with one neuron per anchor: activation(weight·lift(x) + bias)."""

    weight: Array
    bias: Array
    activation: Callable[[Any], Any]
    lift: _WithSquaredNorm | None = None
    bounds: tuple[float, ...] = ()  # on the activation's argument, where a kernel matrix needs them

    def activate(self, sums: Array) -> Array:
        return _compiled(self.activation, self.bounds).map(sums.ravel()).reshape(sums.shape)  # type: ignore[no-any-return]

    def columns(self) -> Columns:
        lifted: Columns = self.lift.rows if self.lift else np.asarray
        if 2 * self.weight.shape[1] > len(self.bias):
            return lambda X: self.activate(lifted(X) @ self.weight.T + self.bias)
        # With few features, a column of ones costs less than a second pass over the sums.
        weight = np.vstack([self.weight.T, self.bias])
        return lambda X: self.activate(np.concatenate([lifted(X), np.ones((len(X), 1))], axis=1) @ weight)

    def modules(self) -> list[Any]:
        layer = layer_of(self.weight, self.bias, self.activation)
        return [self.lift, layer] if self.lift else [layer]


@cache
def _compiled(activation: Callable[[Any], Any], bounds: tuple[float, ...]) -> autograd.Program:
    return autograd.compile(lambda z: activation(autograd.clip(z, *bounds) if bounds else z), 0.0)


class _Layered(Kernel):
    """A kernel that is stated once, as neurons."""

    def neurons(self, anchors: Array) -> _Neurons:
        raise NotImplementedError

    def against(self, anchors: Array) -> Columns:
        return self.neurons(anchors).columns()

    def modules(self, anchors: Array) -> list[Any]:
        return self.neurons(anchors).modules()


@dataclass(frozen=True)
class Polynomial(_Layered):
    """(gamma·x·y + coef0)^degree."""

    gamma: float
    coef0: float
    degree: int

    def neurons(self, anchors: Array) -> _Neurons:
        return _Neurons(self.gamma * anchors, np.full(len(anchors), self.coef0), _Power(self.degree))


@dataclass(frozen=True)
class _Power:
    degree: int
    name = "power"

    def __call__(self, x: Any) -> Any:
        result = x ** min(self.degree, 4)  # the compiler multiplies these out; its general power is much slower
        for _ in range(self.degree - 4):
            result = result * x
        return result


@dataclass(frozen=True)
class Gaussian(_Layered):
    """exp(−gamma·‖x − y‖²). The exponent is linear in (x, ‖x‖²), so all of them are one matrix product."""

    gamma: float

    def neurons(self, anchors: Array) -> _Neurons:
        lift = _WithSquaredNorm(anchors.mean(axis=0))  # far from the origin, the terms of the square would cancel
        lifted = lift.rows(anchors)
        weight = self.gamma * np.column_stack([2 * lifted[:, :-1], np.full(len(anchors), -1.0)])
        # Below e⁻¹⁰⁰ a kernel value counts for nothing, and its products would be subnormal numbers, which are slow.
        return _Neurons(weight, -self.gamma * lifted[:, -1], autograd.exp, lift, (-100.0, 0.0))

    def against(self, anchors: Array) -> Columns:
        neurons = self.neurons(anchors)
        if neurons.bias.min() < -1e6:  # so narrow a kernel that the terms would cancel even so
            return lambda X: neurons.activate(-self.gamma * cdist(X, anchors, "sqeuclidean"))
        return neurons.columns()


@dataclass(frozen=True, eq=False, repr=False)
class _WithSquaredNorm:
    centre: Array

    def rows(self, X: Array) -> Array:
        """For rows of numbers or of Values."""
        centred = X - self.centre
        return np.concatenate([centred, np.einsum("nd,nd->n", centred, centred)[:, None]], axis=1)

    def __call__(self, x: Any) -> list[Any]:
        values = scalars(x)
        if len(values) != len(self.centre):
            raise ValueError(f"The model takes {len(self.centre)} inputs but got {len(values)}.")
        return list(self.rows(np.array([values]))[0])

    def __repr__(self) -> str:
        return "with_squared_norm"


@dataclass(frozen=True)
class Custom(Kernel):
    """A user's function: of two matrices of rows, as in scikit-learn, or of two single rows."""

    function: Callable[[Any, Any], Any]
    of_matrices: bool

    @classmethod
    def probed(cls, function: Callable[[Any, Any], Any], X: Array) -> Custom:
        """Find out which kind of function this is, by trying it on a few rows."""
        left, right = X[[0, -1]], X[[0, -1, 0]]
        problem = None
        for of_matrices, arguments, shape in (
            (True, (left, right), (len(left), len(right))),
            (False, (X[0], X[-1]), ()),
        ):
            try:
                if np.shape(function(*arguments)) == shape:
                    return cls(function, of_matrices)
            except (ValueError, TypeError, IndexError) as error:
                problem = problem or error
        raise ValueError(
            "A kernel must take matrices of m and n rows and return an (m, n) matrix, or take two rows and return a "
            "number, but this one does neither."
        ) from problem

    def against(self, anchors: Array) -> Columns:
        function = self.function if self.of_matrices else partial(pairwise_kernels, metric=self.function)
        return lambda X: np.asarray(function(X, anchors), dtype=float)

    def modules(self, anchors: Array) -> list[Any]:
        return [partial(self._row, anchors)]

    def _row(self, anchors: Array, x: Any) -> list[Any]:
        row = np.array(scalars(x))
        return scalars(
            self.function(row[None], anchors) if self.of_matrices else [self.function(row, y) for y in anchors]
        )


# Stored estimators hold these names, each followed by its class's fields in order.
STORED: dict[str, type] = {
    "polynomial": Polynomial,
    "gaussian": Gaussian,
    "custom": Custom,
    "power": _Power,
    "with squared norm": _WithSquaredNorm,
}


def _require_inner_products(block: Array) -> None:
    rounding = 1e-5 * abs(block).max()  # enough for a kernel that works in float32
    if abs(block - block.T).max() > rounding:
        raise ValueError("A kernel must be symmetric, but K(x, y) differs from K(y, x) for some rows.")
    cholesky(block, np.full(len(block), rounding))  # raises if there is a negative eigenvalue


class Gram:
    """The kernel matrix of `X`, computed in parts as they are needed. Rows that are dear to compute are kept."""

    def __init__(self, kernel: Kernel, X: Array) -> None:
        self._kernel, self._X = kernel, X
        room = min(len(X), _KEPT_NUMBERS // len(X)) if X.shape[1] >= _DEAR_FEATURES else 0
        self._kept, self._places, self._filled = np.empty((room, len(X))), np.full(len(X), -1), 0

    def block(self, chosen: Array) -> Array:
        rows = self._X[chosen]
        block = self._kernel.fill(np.empty((len(rows), len(rows))), rows, rows)
        if isinstance(self._kernel, Custom):
            _require_inner_products(block[:512, :512])
        return block

    def times(self, chosen: Array, coefficients: Array) -> Array:
        X, start = self._X, self._filled
        new = chosen[self._places[chosen] < 0][: len(self._kept) - start]
        self._filled += len(new)
        self._places[new] = np.arange(start, self._filled)
        if len(new):
            self._kernel.fill(self._kept[start : self._filled], X[new], X)
        places = self._places[chosen]
        result = self._kernel.expand(X, X[chosen[places < 0]], coefficients[places < 0])
        for place, coefficient in zip(places[places >= 0], coefficients[places >= 0], strict=True):
            result = daxpy(self._kept[place], result, a=coefficient)
        return result
