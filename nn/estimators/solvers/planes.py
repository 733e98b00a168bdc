"""The linear SVM, solved for its weights. A step takes time in proportion to the rows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.linalg

from autograd.weights import Array
from nn.estimators.solvers import interior
from nn.estimators.solvers.design import Design
from nn.estimators.solvers.margins import Machine, NotSeparableError, best_intercept
from nn.estimators.solvers.terms import lagrangian_gradients

MAX_WEIGHTS = 10_000  # a step factors a square matrix of this side, which takes 0.8 GB
_THINNEST = 1e-10  # a margin that is thinner, relative to the spread of the data, counts as none


class _Planes:
    """An `interior.Space` of planes, with the penalty ½‖W‖²."""

    def __init__(self, design: Design, classes: int) -> None:
        self._design, self.scores = design, design.scores
        self._sizes = np.maximum(abs(design.rows).max(axis=0), 1e-300)
        self.start = np.zeros((1 if classes == 2 else classes, len(self._sizes)))

    def _gradient(self, weights: Array, upstream: Array) -> Array:
        return self._design.penalised * weights + self._design.gradient(upstream)

    def newton(self, weights: Array, shares: Array) -> Callable[[Array], tuple[Array, Array]]:
        solve = self._design.newton(shares, 1.0)

        def step(upstream: Array) -> tuple[Array, Array]:
            move = -solve(self._gradient(weights, upstream))
            return move, self.scores(move)

        return step

    def imbalance(self, weights: Array, upstream: Array) -> float:
        terms = self._design.penalised * abs(weights) + self._sizes * abs(upstream).sum()
        return float((abs(self._gradient(weights, upstream)) / np.maximum(terms, 1e-300)).max())

    def stiffness(self, upstream: Array) -> float:
        return float(1 / abs(upstream).max())


def design_for(X: Array, classes: int, intercept: bool) -> Design:
    """The rows, ready for `fit_planes`, unless there would be too many weights."""
    weights = min(X.shape) * (1 if classes == 2 else classes)
    if weights > MAX_WEIGHTS:
        raise ValueError(
            f"A linear SVM solves for at most {MAX_WEIGHTS:,} weights at once, but {len(X):,} rows of {X.shape[1]:,} "
            f"features need {weights:,}. Use fewer features, or LogisticRegression."
        )
    return Design(X, intercept)


def fit_planes(design: Design, labels: Array, classes: int, costs: Array, tol: float, max_steps: int) -> Machine:
    """Minimise ½‖W‖² + Σ cost × loss. Infinite costs ask for the hard margin."""
    if np.isinf(costs).any():
        costs = np.full(len(costs), _sufficient_cost(design, labels, classes))
    found = interior.solve(_Planes(design, classes), labels, costs, max(tol / 100, 1e-9), max_steps)
    weights = found.weights.copy()
    if classes == 2 and design.intercept:
        weights[0, -1] += best_intercept(found.scores[0], labels, costs)
    duals = -lagrangian_gradients(found.scores, labels, found.multipliers)[0]
    coefficients, intercepts = design.planes(weights)
    norm = float(np.linalg.norm(coefficients))
    return Machine(coefficients, intercepts, duals, norm, found.steps, found.error <= max(tol, 1e-6))


def _sufficient_cost(design: Design, labels: Array, classes: int) -> float:
    """A cost at which the soft margin is the hard one.

    The hard margin's multipliers sum to ‖W‖², and no separating W is shorter than its own. So any separating W gives
    such a cost. Whether there is one does not depend on the coordinates, so the search uses the best: whitened ones.
    """
    centred = design.given - design.centre
    sizes = abs(centred).max(axis=0)
    sizes[sizes == 0] = 1.0
    whitened, spreads, axes = scipy.linalg.svd(centred / sizes, full_matrices=False, check_finite=False)
    real = spreads > 1e-13 * spreads[0]
    search = Design(whitened * real, design.intercept)
    others = np.arange(classes)[:, None] != labels
    for found in interior.iterates(_Planes(search, classes), labels, np.full(len(labels), _THINNEST**-2)):
        lead = 1 - lagrangian_gradients(found.scores, labels, found.multipliers)[1][others].max()
        if lead > 0.5:
            weights = (search.planes(found.weights)[0][:, real] / spreads[real]) @ axes[real] / sizes
            return float(2 * np.vdot(weights, weights) / lead**2)
        if found.error < 1e-12:
            break
    through = "" if design.intercept else " through the origin"
    raise NotSeparableError(
        f"No plane{through} separates the classes, so there is no hard margin (C=inf). Use a finite C, or a kernel."
    )
