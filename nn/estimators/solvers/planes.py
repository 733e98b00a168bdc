"""The linear SVM, solved for its weights. A step takes time in proportion to the rows."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.linalg

from autograd.weights import Array
from nn.estimators.solvers import interior
from nn.estimators.solvers.design import Design
from nn.estimators.solvers.margins import FEW_ROWS, LAST_DIGITS, Machine, NotSeparableError, best_intercept
from nn.estimators.solvers.terms import lagrangian_gradients
from nn.estimators.solvers.working_sets import fit_expansion

MAX_WEIGHTS = 10_000  # a step factors a square matrix of this side, which takes 0.8 GB
_MANY_FEATURES = 256
_THINNEST = 1e-10  # a margin that is thinner, relative to the spread of the data, counts as none
_OUT_OF_REACH = 1e9  # a score that no plane comes near


class _Planes:
    """An `interior.Space` of planes, with the penalty ½‖W‖²."""

    def __init__(self, design: Design, classes: int) -> None:
        self._design, self.scores = design, design.scores
        self._sizes = np.maximum(abs(design.rows).max(axis=0), 1e-300)
        self.start = np.zeros((1 if classes == 2 else classes, len(self._sizes)))

    def _gradient(self, weights: Array, upstream: Array) -> Array:
        return np.asarray(self._design.penalised * weights + self._design.gradient(upstream))

    def newton(self, weights: Array, shares: Array) -> interior.Step:
        solve = self._design.newton(shares, 1.0)

        def step(upstream: Array) -> tuple[Array, Array]:
            move = -solve(self._gradient(weights, upstream))
            return move, self.scores(move)

        return step

    def imbalance(self, weights: Array, upstream: Array) -> float:
        gradient, pull = abs(self._gradient(weights, upstream)), abs(upstream).sum()
        terms = np.maximum(self._design.penalised * abs(weights) + self._sizes * pull, 1e-300)
        # Across a thin margin the terms nearly cancel. What is left of them still counts in the duality gap.
        left = np.maximum(gradient - 1e-14 * terms, 0.0) * self._design.penalised
        return float(max((gradient / terms).max(), np.vdot(left, left) / pull))

    def stiffness(self, upstream: Array) -> float:
        return float(1 / abs(upstream).max())


class LinearProblem:
    """Rows to put planes between. What is worked out for one labelling of them is kept for the next."""

    def __init__(self, X: Array, intercept: bool) -> None:
        self._X, self._intercept = X, intercept

    @cached_property
    def _design(self) -> Design:
        return Design(self._X, self._intercept)

    @cached_property
    def _products(self) -> _InnerProducts:
        return _InnerProducts(self._X)

    def fit(self, labels: Array, classes: int, costs: Array, tol: float, max_steps: int) -> Machine:
        """Minimise ½‖W‖² + Σ cost × loss. Infinite costs ask for the hard margin."""
        present = np.flatnonzero(np.bincount(labels))
        if self._intercept and len(present) < classes:
            return self._among(present, labels, classes, costs, tol, max_steps)
        (rows, features), hard = self._X.shape, np.isinf(costs).any()
        wide = features > _MANY_FEATURES and rows <= min(4 * features, MAX_WEIGHTS)
        if wide and classes == 2 and self._intercept and not hard:
            machine = self._by_dual(labels, costs, tol, min(max_steps, 100))
            if machine is not None:
                return machine
        unknowns = min(rows, features) * (1 if classes == 2 else classes)
        if unknowns > MAX_WEIGHTS:
            raise ValueError(
                f"A linear SVM solves for at most {MAX_WEIGHTS:,} weights at once, but {rows:,} rows of {features:,} "
                f"features need {unknowns:,}. Use fewer features, or LogisticRegression."
            )
        design = self._design
        if hard:
            costs = np.full(rows, _sufficient_cost(self._X - design.centre, self._intercept, labels, classes))
        gradients = lagrangian_gradients(labels, classes)
        aim = LAST_DIGITS if rows <= FEW_ROWS else max(tol / 100, 1e-9)
        found = interior.solve(_Planes(design, classes), gradients, costs, aim, max_steps)
        weights = found.weights.copy()
        if classes == 2 and self._intercept:
            weights[0, -1] += best_intercept(found.scores[0], labels, costs)
        duals = -gradients(found.scores, found.multipliers)[0]
        coefficients, intercepts = design.planes(weights)
        norm = float(np.linalg.norm(coefficients))
        return Machine(coefficients, intercepts, duals, norm, found.steps, found.error <= max(tol, 1e-6))

    def _among(self, present: Array, labels: Array, classes: int, costs: Array, tol: float, max_steps: int) -> Machine:
        """Fit the classes that have rows. For the others, any intercept that is low enough is best, with no weights."""
        coefficients, duals = np.zeros((classes, self._X.shape[1])), np.zeros((classes, len(labels)))
        intercepts, steps, converged = np.full(classes, -_OUT_OF_REACH), 0, True
        if len(present) == 1:
            intercepts[present] = _OUT_OF_REACH
        else:
            # Two classes have one score, and the joint objective gives each of them half of it, at half the penalty.
            shares, scale = (np.array([[-0.5], [0.5]]), 2) if len(present) == 2 else (np.eye(len(present)), 1)
            part = self.fit(np.searchsorted(present, labels), len(present), scale * costs, tol, max_steps)
            coefficients[present], duals[present] = shares @ part.coefficients, shares @ part.duals
            intercepts[present], steps, converged = shares @ part.intercepts, part.steps, part.converged
        scores, norm = slice(1 if classes == 2 else 0, None), float(np.linalg.norm(coefficients))
        return Machine(coefficients[scores], intercepts[scores], duals[scores], norm, steps, converged)

    def _by_dual(self, labels: Array, costs: Array, tol: float, max_rounds: int) -> Machine | None:
        """Many features are quicker as a kernel, unless some are so large that inner products lose the others."""
        products = self._products
        rounding = np.finfo(float).eps * products.matrix.diagonal().max()
        if not rounding * costs.sum() < tol:
            return None
        machine = fit_expansion(products, labels, costs, tol, max_rounds)
        coefficients = machine.duals @ (self._X - products.centre)
        intercepts = machine.intercepts - coefficients @ products.centre
        return machine._replace(coefficients=coefficients, intercepts=intercepts) if machine.converged else None


class _InnerProducts:
    """A `working_sets.Gram` of the centred rows, held whole."""

    def __init__(self, X: Array) -> None:
        self.centre = X.mean(axis=0)
        centred = X - self.centre
        self.matrix: Array = centred @ centred.T

    def block(self, chosen: Array) -> Array:
        return self.matrix if len(chosen) == len(self.matrix) else self.matrix[chosen][:, chosen]

    def times(self, chosen: Array, coefficients: Array) -> Array:
        return np.asarray(coefficients @ self.matrix[chosen])


def _sufficient_cost(centred: Array, intercept: bool, labels: Array, classes: int) -> float:
    """A cost at which the soft margin is the hard one.

    The hard margin's multipliers sum to ‖W‖², and no separating W is shorter than its own. So any separating W gives
    such a cost. Whether there is one does not depend on the coordinates, so the search uses the best: whitened ones.
    """
    sizes = abs(centred).max(axis=0)
    sizes[sizes == 0] = 1.0
    whitened, spreads, axes = scipy.linalg.svd(centred / sizes, full_matrices=False, check_finite=False)
    real = spreads > 1e-13 * spreads[0]
    search = Design(whitened * real, intercept)
    others, gradients = np.arange(classes)[:, None] != labels, lagrangian_gradients(labels, classes)
    for found in interior.iterates(_Planes(search, classes), gradients, np.full(len(labels), _THINNEST**-2)):
        lead = 1 - gradients(found.scores, found.multipliers)[1][others].max()
        if lead > 0.5:
            weights = (search.planes(found.weights)[0][:, real] / spreads[real]) @ axes[real] / sizes
            return float(2 * np.vdot(weights, weights) / lead**2)
        if found.error < 1e-12:
            break
    through = "" if intercept else " through the origin"
    raise NotSeparableError(
        f"No plane{through} separates the classes, so there is no hard margin (C=inf). Use a finite C, or a kernel."
    )
