"""Kernels, in two forms: on arrays, for fitting and predicting, and as a module that can be differentiated."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

import autograd
from autograd.functions import scalars
from autograd.weights import Array
from nn.estimators.base import layer_of
from nn.estimators.solvers.algebra import blocks, cholesky

Columns = Callable[[Array], Array]


class Kernel:
    def against(self, anchors: Array) -> Columns:
        """A function from rows to their kernel values, with one column per anchor."""
        raise NotImplementedError

    def modules(self, anchors: Array) -> list[Any]:
        """The stages of a `Sequential` that does the same for one row of Values."""
        raise NotImplementedError

    def expand(self, X: Array, anchors: Array, coefficients: Array) -> Array:
        """K(X, anchors) @ coefficients, without holding the whole of K."""
        result = np.zeros((len(X), *coefficients.shape[1:]))
        for some in blocks(len(anchors), 128):
            columns = self.against(anchors[some])
            for block in blocks(len(X), len(anchors[some]), least=128):
                result[block] += columns(X[block]) @ coefficients[some]
        return _finite(result)


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("The kernel gave inf or NaN; check it, and scale the features.")
    return values


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(gamma·x·y + coef0)^degree."""

    gamma: float
    coef0: float
    degree: int

    def against(self, anchors: Array) -> Columns:
        weight = self.gamma * anchors.T

        def columns(X: Array) -> Array:
            base = X @ weight + self.coef0
            result = np.ones_like(base)
            for _ in range(self.degree):  # many times faster than NumPy's general power
                result *= base
            return result

        return columns

    def modules(self, anchors: Array) -> list[Any]:
        return [layer_of(self.gamma * anchors, np.full(len(anchors), self.coef0), _Power(self.degree))]


@dataclass(frozen=True)
class _Power:
    degree: int
    name = "power"

    def __call__(self, x: Any) -> Any:
        return x**self.degree


@cache
def _exponential() -> autograd.Program:
    """The engine's exp, which is vectorised on more processors than NumPy's.

    Below e⁻¹⁰⁰ a kernel value counts for nothing, and its products would be subnormal numbers, which are slow.
    """
    return autograd.compile(lambda exponent: autograd.exp(autograd.clip(exponent, -100.0, 0.0)), 0.0)


def _exponentials(exponents: Array) -> Array:
    return _exponential().map(exponents.ravel()).reshape(exponents.shape)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Gaussian(Kernel):
    """exp(−gamma·‖x − y‖²). The exponent is linear in (x, ‖x‖²), so all of them are one matrix product."""

    gamma: float

    def _exponents(self, anchors: Array) -> tuple[Array, Array, Array]:
        centre = anchors.mean(axis=0)  # far from the origin, the three terms of the square would cancel
        anchors = anchors - centre
        weight = self.gamma * np.column_stack([2 * anchors, np.full(len(anchors), -1.0)])
        return centre, weight, -self.gamma * np.einsum("nd,nd->n", anchors, anchors)

    def against(self, anchors: Array) -> Columns:
        centre, weight, bias = self._exponents(anchors)
        if bias.min() < -1e6:  # so narrow a kernel that the terms would cancel even so
            return lambda X: _exponentials(-self.gamma * cdist(X, anchors, "sqeuclidean"))
        matrix = np.vstack([weight.T, bias])

        def columns(X: Array) -> Array:
            X = X - centre
            return _exponentials(np.column_stack([X, np.einsum("nd,nd->n", X, X), np.ones(len(X))]) @ matrix)

        return columns

    def modules(self, anchors: Array) -> list[Any]:
        centre, weight, bias = self._exponents(anchors)
        return [_WithSquaredNorm(centre), layer_of(weight, bias, autograd.exp)]


@dataclass(frozen=True, eq=False, repr=False)
class _WithSquaredNorm:
    centre: Array

    def __call__(self, x: Any) -> list[Any]:
        values = scalars(x)
        if len(values) != len(self.centre):
            raise ValueError(f"The model takes {len(self.centre)} inputs but got {len(values)}.")
        centred = [value - middle for value, middle in zip(values, self.centre.tolist(), strict=True)]
        return [*centred, autograd.dot(centred, centred)]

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


def _require_inner_products(block: Array) -> None:
    rounding = 1e-5 * abs(block).max()  # enough for a kernel that works in float32
    if abs(block - block.T).max() > rounding:
        raise ValueError("A kernel must be symmetric, but K(x, y) differs from K(y, x) for some rows.")
    cholesky(block, np.full(len(block), rounding))  # raises if there is a negative eigenvalue


@dataclass(frozen=True)
class Gram:
    """The kernel matrix of `X`, computed in parts as they are needed."""

    kernel: Kernel
    X: Array

    def block(self, chosen: Array) -> Array:
        block = _finite(self.kernel.against(self.X[chosen])(self.X[chosen]))
        if isinstance(self.kernel, Custom):
            _require_inner_products(block[:512, :512])
        return block

    def times(self, chosen: Array, coefficients: Array) -> Array:
        return self.kernel.expand(self.X, self.X[chosen], coefficients)
