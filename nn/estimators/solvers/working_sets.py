"""The kernel SVM, solved for its dual coefficients, a few hundred at a time.

Each round takes rows that breach their margin conditions, and those now on the margin, and solves for them while the
others stay fixed. So only parts of the kernel matrix are needed.
"""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np

from autograd.weights import Array
from nn.estimators.solvers import interior
from nn.estimators.solvers.algebra import cholesky
from nn.estimators.solvers.margins import FEW_ROWS, LAST_DIGITS, Machine, NotSeparableError, best_intercept
from nn.estimators.solvers.pairs import CAPACITY, movable, move_pairs, working_set
from nn.estimators.solvers.terms import lagrangian_gradients

_FIRST_SET, _LARGEST_SET = 400, 4096  # rows
_INTERIOR_SET = 512  # to start with, where pairs have failed
_ROUNDS_TO_HALVE = 4  # if the breach takes longer, the set grows. Rounds of pairs are cheap, and get more
_HARDEST = 1e12  # beyond this cost × kernel value, rounding swamps a margin of 1


class Gram(Protocol):
    """The kernel matrix of the training rows."""

    def block(self, chosen: Array) -> Array:
        """The square part for these rows."""

    def times(self, chosen: Array, coefficients: Array) -> Array:
        """These columns, multiplied by the coefficients and summed."""


class _Expansion:
    """An `interior.Space` whose weights are the dual coefficients of the working set, and then the intercept."""

    def __init__(self, gram: Array, fixed_scores: Array, total: float) -> None:
        self._gram, self._fixed_scores, self._total = gram, fixed_scores, total
        self._diagonal = gram.diagonal().copy()
        self.start = np.zeros(len(gram) + 1)

    def _rise(self, weights: Array) -> Array:
        return (self._gram @ weights[:-1] + weights[-1])[None]  # type: ignore[no-any-return]

    def scores(self, weights: Array) -> Array:
        return self._rise(weights) + self._fixed_scores

    def newton(self, weights: Array, shares: Array) -> interior.Step:
        give = (1 / shares).sum(axis=0)
        solve = cholesky(self._gram, give)
        per_intercept = solve(np.ones(len(give)))

        def step(upstream: Array) -> tuple[Array, Array]:
            excess = weights[:-1] + upstream[0]
            move = -solve(give * excess)
            shift = (move.sum() + weights[:-1].sum() - self._total) / per_intercept.sum()
            move -= shift * per_intercept
            return np.append(move, shift), -(give * (move + excess))[None]

        return step

    def imbalance(self, weights: Array, upstream: Array) -> float:
        excess = abs(weights[:-1] + upstream[0]).max() + abs(upstream.sum() + self._total)
        return float(excess / abs(upstream).max())

    def stiffness(self, upstream: Array) -> Array:
        return self._diagonal


def fit_expansion(gram: Gram, labels: Array, costs: Array, tol: float, max_rounds: float) -> Machine:
    """Minimise ½‖w‖² + Σ cost × hinge in the kernel's feature space. Infinite costs ask for the hard margin."""
    hard, signs, tol = np.isinf(costs).any(), 2.0 * labels - 1.0, min(max(tol, 1e-8), 1.0)
    low, high = _bounds(signs * costs)
    duals, scores = np.zeros(len(labels)), np.zeros(len(labels))
    size = len(labels) if len(labels) <= CAPACITY else _FIRST_SET
    rounds, best, least, stalls = 0, -math.inf, math.inf, 0
    mark, marked, easy = math.inf, 0, True
    gradients, multipliers = lagrangian_gradients(labels, 2), np.zeros((2, 1))
    while True:
        # The dual objective's gradient is the intercept that would put each row on its margin. At the optimum, no row
        # whose coefficient can still rise wants a higher one than any row whose coefficient can still fall.
        wanted = np.subtract(*gradients(scores[None], multipliers)[1])
        rising, falling = movable(wanted, duals, low, high)
        breach = rising.max() - falling.min()
        if breach <= tol or rounds >= max_rounds or stalls >= 3:
            break
        if breach < mark / 2:
            mark, marked = breach, rounds
        elif rounds - marked >= (_ROUNDS_TO_HALVE + 2 * np.count_nonzero(duals) // size) * (3 if easy else 1):
            size, mark, marked, easy = min(2 * size, _LARGEST_SET), breach, rounds, True
        if easy:  # room for the rows on the margin, and for half as many others
            size = max(size, min(3 * int(np.count_nonzero((low < duals) & (duals < high))) // 2, CAPACITY))
        whole = len(labels) <= size
        chosen = np.arange(len(labels)) if whole else working_set(rising, falling, size)
        block, old = gram.block(chosen), duals[chosen]
        limits = _hardest_costs(block) if hard else costs[chosen]
        new = None
        if easy:  # while other rows are far from settled, an exact answer for these would be wasted
            aim = LAST_DIGITS if len(labels) <= FEW_ROWS else max(tol / 4, 0.0 if whole else breach / 10)
            effort = 2e6 + len(block) ** 2 * max(60, len(block) / 16)  # less than the interior-point method takes
            new = move_pairs(block, wanted[chosen], old, *_bounds(signs[chosen] * limits), aim, effort)
            if new is None and not rounds:
                size, easy = _INTERIOR_SET, False
                continue
        if new is None:
            space = _Expansion(block, scores[chosen] - block @ old, old.sum() - duals.sum())
            new, easy = _solved(space, labels[chosen], limits, tol), False
        if hard and (abs(new) > limits / 2).any():
            raise NotSeparableError(
                "No plane in the kernel's feature space separates the classes by more than rounding error, so there is "
                "no hard margin (C=inf). Use a finite C or another kernel, or scale the features."
            )
        moved = new != old
        rise = (new - old) @ block if whole else gram.times(chosen[moved], (new - old)[moved])
        duals[chosen] = new
        objective = float(duals @ (signs - (scores + rise) / 2))
        if rounds and objective < best - 1e-3 * abs(best):  # rounding has taken over
            duals[chosen] = old
            break
        stalls = 0 if objective > best or breach < least else stalls + 1
        scores, best, least, rounds = scores + rise, max(best, objective), min(least, breach), rounds + 1
    intercept = best_intercept(scores, labels, np.ones(len(labels)) if hard else costs)
    norm = math.sqrt(max(float(duals @ scores), 0.0))
    return Machine(np.empty((1, 0)), np.array([intercept]), duals[None], norm, rounds, breach <= tol)


def _hardest_costs(block: Array) -> Array:
    """What stands in for infinity. No coefficient comes near it, unless the margin is lost in rounding."""
    squares = block.diagonal()
    return _HARDEST / np.maximum(squares, 1e-6 * squares.max() or 1.0)


def _solved(space: _Expansion, labels: Array, costs: Array, tol: float) -> Array:
    """The working set's dual coefficients, by the interior-point method."""
    gradients = lagrangian_gradients(labels, 2)
    found = interior.solve(space, gradients, costs, max(tol / 100, 1e-9), max_steps=120)
    by_multipliers = -gradients(found.scores, found.multipliers)[0][0]
    # The multipliers say which coefficients are at a bound. For the others, the weights have more digits.
    by_weights = found.weights[:-1].clip(*_bounds((2.0 * labels - 1.0) * costs))
    return np.where(found.multipliers.all(axis=0), by_weights, by_multipliers)


def _bounds(signed_costs: Array) -> tuple[Array, Array]:
    return np.minimum(signed_costs, 0.0), np.maximum(signed_costs, 0.0)
