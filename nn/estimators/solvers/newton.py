"""Logistic regression's solver: L-BFGS that starts from the Hessian, and renews it as often as that pays.

With few weights it is close to Newton's method, to which the scale of the features means nothing. With very many it is
plain L-BFGS on rescaled features.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from autograd.weights import Array
from nn.estimators.solvers.algebra import Solve
from nn.estimators.solvers.design import Design
from nn.estimators.solvers.terms import log_loss_terms

_LARGEST_HESSIAN = 4000  # weights
_WEIGHTS_PER_STEP = 16  # a Hessian takes about as long as one step for every so many weights
_SMALL_HESSIAN = 500_000  # products, which take less time than the calls in a step
_ROWS_PER_COLUMN = 64  # so many rows give a fair estimate of it
_ROUNDING = 1e-14  # of the objective


class _Point(NamedTuple):
    weights: Array
    objective: float
    upstream: Array
    shares: Array


def minimize_log_loss(
    X: Array, labels: Array, classes: int, costs: Array, penalty: float, intercept: bool, tol: float, max_iter: int
) -> tuple[Array, Array, int, bool]:
    """Minimise Σ cost·loss + (penalty/2)·‖W‖². Return coefficients, intercepts, steps and whether it converged."""
    design = Design(X, intercept, narrow=len(X) <= 500)
    labels, decay = labels.astype(float), penalty * design.penalised
    lone = intercept and not np.ptp(labels)  # only one class has rows, so the intercepts alone separate it

    def visit(weights: Array) -> _Point:
        losses, upstream, chances = log_loss_terms(design.scores(weights), labels)
        return _Point(weights, losses @ costs + 0.5 * np.vdot(weights, decay * weights), upstream, chances)

    def gradient_at(point: _Point) -> Array:
        return design.gradient(point.upstream * costs) + decay * point.weights

    here = visit(np.zeros((1 if classes == 2 else classes, len(decay))))
    gradient, size = gradient_at(here), here.weights.size
    stride = max(1, len(X) // (_ROWS_PER_COLUMN * len(decay))) | 1  # odd, as classes often alternate
    period = max(1, size // (_WEIGHTS_PER_STEP * stride)) if size <= _LARGEST_HESSIAN else math.inf
    period = 1 if len(X) * size**2 <= _SMALL_HESSIAN else period
    history: deque[tuple[Array, Array]] = deque(maxlen=20)
    rough, age, last_gain, converged = period > 4, 0, math.inf, False
    solve = (
        design.rough_newton(here.shares * costs, penalty)
        if rough
        else design.newton(here.shares * costs, penalty, stride)
    )
    for steps in range(1, max_iter + 1):
        step = -_two_loops(gradient, history, solve)
        gain = -float(np.vdot(gradient, step))  # twice what a full step should take off the objective
        # Without the Hessian, `gain` overlooks the flat directions, so it must be smaller.
        if gain <= max(tol**2 * (1e-4 if rough else 1.0), _ROUNDING) * here.objective:
            here, converged = here._replace(weights=here.weights + step), True
            break
        length = 1.0
        while not (there := visit(here.weights + length * step)).objective <= here.objective - 1e-4 * length * gain:
            length /= 4
            if length < 1e-30:
                return *design.planes(here.weights), steps, False
        change = (following := gradient_at(there)) - gradient
        if np.vdot(step, change) > 0:
            history.append((length * step, change))
        here, gradient, age = there, following, age + 1
        if (lone or not penalty) and here.objective < 1e-6 * costs.min():
            converged = lone
            break  # the classes are separated, and the weights would grow for ever
        if stride > 1 and (length < 1 or steps >= 12):  # the sample has missed something, such as a rare feature
            stride, period = 1, period * stride if size > 200 else 1
        if age >= period and (gain > last_gain / 30 or length < 1 or steps == 1):
            solve, rough, age = design.newton(here.shares * costs, penalty, stride), False, 0
            history.clear()
        last_gain = gain
    return *design.planes(here.weights), steps, converged


def _two_loops(gradient: Array, history: deque[tuple[Array, Array]], solve: Solve) -> Array:
    """Divide by the Hessian: `solve`, corrected by the latest moves and the changes of gradient that they made."""
    amounts = []
    for move, change in reversed(history):
        amounts.append(np.vdot(move, gradient) / np.vdot(move, change))
        gradient = gradient - amounts[-1] * change
    result = solve(gradient)
    if history:
        move, change = history[-1]
        result *= np.vdot(move, change) / np.vdot(change, solve(change))
    for (move, change), amount in zip(history, reversed(amounts), strict=True):
        result += (amount - np.vdot(change, result) / np.vdot(move, change)) * move
    return result
