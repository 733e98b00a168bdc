"""The SVMs' solver: a primal-dual interior-point method with Mehrotra's corrector.

A row's loss is the largest of its shortfalls, one per class. Each shortfall has a multiplier, and a slack that says how
far it lies below the largest. At the optimum the Lagrangian's gradient by the weights is 0, and of each multiplier and
its slack one is 0. Newton's method solves these equations with "multiplier × slack = μ" in place of the last, while μ
shrinks. That takes a few dozen steps, whatever `C` and the scale of the features are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from autograd.weights import Array
from nn.estimators.solvers.terms import Gradients

Step = Callable[[Array], tuple[Array, Array]]

_MOST_STEPS = 500
_FIRST_SLACK = 10.0  # from above the final slacks the path is smooth; from below it meets the rows one by one
_PATIENCE = 5  # steps without progress, once rounding is all that is left


class Space(Protocol):
    """How weights give scores, and what they cost. `upstream` is the Lagrangian's gradient by the scores."""

    start: Array

    def scores(self, weights: Array) -> Array: ...

    def newton(self, weights: Array, shares: Array) -> Step:
        """A function from `upstream` to Newton's step for the weights, and the change of the scores under it."""

    def imbalance(self, weights: Array, upstream: Array) -> float:
        """How far the gradient by the weights is from 0, relative to its terms."""

    def stiffness(self, upstream: Array) -> Array | float:
        """What makes a multiplier comparable with a slack."""


class Iterate(NamedTuple):
    weights: Array
    scores: Array
    multipliers: Array  # exactly 0 where the slack is the larger
    error: float  # the worst breach of the conditions for an optimum
    steps: int


def iterates(space: Space, gradients: Gradients, costs: Array) -> Iterator[Iterate]:
    """Ever better solutions of: minimise the space's penalty + Σ cost × the largest shortfall."""
    weights = space.start
    scores = space.scores(weights)
    classes = max(2, len(scores))
    multipliers = np.tile(costs / classes, (classes, 1))
    shortfalls = gradients(scores, multipliers)[1]
    slacks = shortfalls.max(axis=0) - shortfalls + _FIRST_SLACK
    for steps in range(_MOST_STEPS):
        upstream, shortfalls = gradients(scores, multipliers)
        sized = multipliers * np.maximum(space.stiffness(upstream), 1 / costs)
        error = max(
            np.minimum(sized, slacks).max(),
            np.ptp(shortfalls + slacks, axis=0).max(),
            space.imbalance(weights, upstream),
        )
        if not np.isfinite(error):
            return
        kept = np.where(sized >= np.minimum(slacks, sized.max(axis=0)), multipliers, 0.0)
        yield Iterate(weights, scores, kept / kept.sum(axis=0) * costs, float(error), steps)
        if (multipliers * slacks).max() < 1e-26 * abs(upstream).max():
            return  # μ is spent, and what is left of the error is rounding

        direction = _linearised(
            space.newton(weights, multipliers / slacks), gradients, scores, shortfalls, multipliers, slacks
        )
        # A trial step towards μ = 0 shows how far μ can fall, and what the linear model leaves out.
        _, more, looser = direction(0.0)
        reach = min(1.0, _reach(multipliers, more), _reach(slacks, looser))
        gap = np.vdot(multipliers, slacks)
        shrink = (np.vdot(multipliers + reach * more, slacks + reach * looser) / gap) ** 3
        # Light rows get less of μ, so that they are solved as well as heavy ones. But a cost that no multiplier comes
        # near must not count in full, or the path would take hundreds of steps.
        portions = np.minimum(costs, abs(upstream).mean())
        mu = shrink * gap / (classes * portions.sum()) * portions
        move, more, looser = direction((mu - reach * more * looser) / multipliers)
        reach = min(1.0, 0.995 * min(_reach(multipliers, more), _reach(slacks, looser)))
        weights, multipliers, slacks = weights + reach * move, multipliers + reach * more, slacks + reach * looser
        scores = space.scores(weights)


def _linearised(
    step: Step, gradients: Gradients, scores: Array, shortfalls: Array, multipliers: Array, slacks: Array
) -> Callable[[Array | float], tuple[Array, Array, Array]]:
    """A function from μ / multipliers to Newton's step for the weights, the multipliers and the slacks."""
    shares = multipliers / slacks
    spread = _spreader(shares)

    def direction(aims: Array | float) -> tuple[Array, Array, Array]:
        unmoved = spread(shortfalls + aims)  # what the multipliers would do if the weights stood still
        move, rise = step(gradients(scores, multipliers + unmoved)[0])
        more = unmoved + spread(_change_of_shortfalls(rise))
        return move, more, aims - slacks - more / shares

    return direction


def solve(space: Space, gradients: Gradients, costs: Array, aim: float, max_steps: int) -> Iterate:
    """The first iterate whose error is at most `aim`, or else the best."""
    best = None
    for found in iterates(space, gradients, costs):
        if best is None or found.error < best.error or best.error > 1e-2:  # until near the end, the error may rise
            best = found
        patience = _PATIENCE if best.error < 1e-4 else 4 * _PATIENCE  # with many rows, it may still be on its way
        if found.error <= aim or found.steps >= min(max_steps, best.steps + patience):
            break
    if best is None:
        raise ValueError("The objective overflows; scale the features, or lower C.")
    return best._replace(steps=found.steps)


def _change_of_shortfalls(rise: Array) -> Array:
    """Up to a number per row. Taking the difference of two shortfalls instead would lose a small rise to rounding."""
    return np.concatenate([np.zeros_like(rise), rise]) if len(rise) == 1 else rise


def _spreader(shares: Array) -> Callable[[Array], Array]:
    """How multipliers answer a change of their shortfalls: each by its share, and keeping their sum."""
    fractions = shares / shares.sum(axis=0)
    if len(shares) == 2:
        both = np.array([[-1.0], [1.0]]) * (shares[0] * fractions[1])
        return lambda change: both * (change[1] - change[0])
    largest = shares.argmax(axis=0), np.arange(shares.shape[1])

    def spread(change: Array) -> Array:
        change = change - change[largest]  # or the largest share would multiply a rounding error
        return shares * (change - (fractions * change).sum(axis=0))  # type: ignore[no-any-return]

    return spread


def _reach(positive: Array, step: Array) -> float:
    """The multiple of `step` at which the first entry gets to 0."""
    return 1 / max(-float((step / positive).min()), 1e-9)
