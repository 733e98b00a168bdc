"""What the linear and the kernel SVM have in common."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from autograd.weights import Array

FEW_ROWS, LAST_DIGITS = 64, 1e-11  # so small a problem is solved to this error, whatever `tol` is, at little cost


class NotSeparableError(ValueError):
    """A hard margin was asked for, but no plane separates the classes."""


class Machine(NamedTuple):
    """A fitted SVM, with one row in each array per score."""

    coefficients: Array  # of the features; empty for a kernel
    intercepts: Array
    duals: Array  # the weights are Σ dual × row; 0 unless the row is a support vector
    norm: float  # of the weights
    steps: int
    converged: bool

    @property
    def margin(self) -> float:
        return 2 / self.norm if self.norm else math.inf


def best_intercept(scores: Array, labels: Array, costs: Array) -> float:
    """The intercept with the least hinge loss. If a whole interval has it, the middle.

    The loss has a kink where each row meets its margin, and there its slope grows by the row's cost.
    """
    kinks = 2.0 * labels - 1.0 - scores
    order = np.argsort(kinks)
    slopes = np.cumsum(costs[order]) - costs @ labels
    flat = 1e-6 * costs.min() + 1e-14 * costs.sum()
    ends = np.searchsorted(slopes, [-flat, flat]).clip(max=len(order) - 1)
    return float(kinks[order[ends]].mean())
