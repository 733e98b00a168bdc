"""The rows of a linear model, and the chain rule from their scores to its weights."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from autograd.weights import Array
from nn.estimators.solvers.algebra import Solve, blocks, cholesky


class Design:
    """The features, centred, and then a column of ones if there is an intercept. Weights have one row per score.

    With `narrow`, more features than rows are replaced by coordinates in the span of the rows. Under an L2 penalty the
    best weights lie in that span.
    """

    def __init__(self, X: Array, intercept: bool, narrow: bool = True) -> None:
        self.intercept = intercept
        # Any point near the middle will do, but a constant feature must become exactly 0.
        self.centre = X[0] + (X[:: 1 + len(X) // 256] - X[0]).mean(axis=0) if intercept else np.zeros(X.shape[1])
        self._basis: Array | None = None
        wide = narrow and X.shape[1] > len(X)
        self.rows = np.empty((len(X), (len(X) if wide else X.shape[1]) + intercept))
        self.features = self.rows[:, : self.rows.shape[1] - intercept]
        if wide:
            # With pivots, and the largest features first, QR keeps the digits of the small ones.
            centred = X - self.centre
            order = np.argsort(-abs(centred).max(axis=0))
            basis, triangle, rows = scipy.linalg.qr(centred[:, order].T, mode="economic", pivoting=True)
            self._basis, self.features[rows] = basis[np.argsort(order)], triangle.T
        else:
            np.subtract(X, self.centre, out=self.features)
        self.penalised = np.ones(self.rows.shape[1])
        if intercept:
            self.rows[:, -1], self.penalised[-1] = 1.0, 0.0

    def scores(self, weights: Array) -> Array:
        return weights @ self.rows.T

    def gradient(self, upstream: Array) -> Array:
        """The gradient by the weights, given that by the scores."""
        return upstream @ self.rows

    def planes(self, weights: Array) -> tuple[Array, Array]:
        """The coefficients and intercepts for the features as they were given."""
        coefficients = weights[:, : self.features.shape[1]]
        if self._basis is not None:
            coefficients = coefficients @ self._basis.T
        return coefficients, weights[:, -1] * self.intercept - coefficients @ self.centre

    def newton(self, shares: Array, penalty: float, stride: int = 1) -> Solve:
        """What divides a gradient by the Hessian of the objective, estimated from one row in every `stride`.

        By its scores, a row's Hessian is diag(s) − s·sᵀ/Σs for its column s of `shares`. That holds for the softmax and
        for the SVM's barrier alike. Two classes have one score.
        """
        rows, shares = self.rows[::stride], shares[:, ::stride] * stride
        classes, width = len(shares), rows.shape[1]
        total = np.maximum(shares.sum(axis=0), 1e-300)
        roots = np.sqrt(shares[:1] * (shares[1] / total)) if classes == 2 else shares / np.sqrt(total)
        size = len(roots) * width
        hessian = np.zeros((size, size))
        for block in blocks(len(rows), size, least=1024):
            scaled = np.einsum("kn,nd->nkd", roots[:, block], rows[block], order="C").reshape(-1, size)
            hessian += scaled.T @ scaled
        if classes > 2:
            _couple_classes(hessian.reshape(classes, width, classes, width))
        solve = cholesky(hessian, np.concatenate([penalty * self.penalised] * len(roots)))
        return lambda gradient: _balanced(solve(_balanced(gradient).ravel()).reshape(gradient.shape))

    def rough_newton(self, shares: Array, penalty: float) -> Solve:
        """Like `newton`, from the Hessian's diagonal averaged over the classes: as cheap as a gradient."""
        curvature = (shares * (1 - shares / shares.sum(axis=0))).mean(axis=0)
        diagonal = np.einsum("n,nd,nd->d", curvature, self.rows, self.rows) + penalty * self.penalised
        diagonal[diagonal == 0] = 1.0
        return lambda gradient: gradient / diagonal


def _couple_classes(hessian: Array) -> None:
    """Turn the sums of s·sᵀ/Σs into the Hessian, in place."""
    each, column = np.arange(len(hessian)), np.arange(hessian.shape[1])
    # A block on the diagonal is the sum of the others in its row. Subtracting from diag(s) would cancel every digit.
    hessian[each, :, each] = 0.0
    own = hessian.sum(axis=2)
    hessian *= -1.0
    hessian[each, :, each] = own
    # Adding one vector to all classes changes no loss. No step goes that way, so any curvature will do there.
    hessian[:, column, :, column] += own[:, column, column].mean(axis=0)[:, None, None] / len(each)


def _balanced(weights: Array) -> Array:
    return weights - weights.mean(axis=0) if len(weights) > 1 else weights
