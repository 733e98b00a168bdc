"""Logistic regression: a network of one layer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.support.arguments import count
from nn.estimators.base import LinearClassifier, LogitClassifier, counted, flag, positive
from nn.estimators.layers import layer_of
from nn.estimators.solvers.algebra import one_thread
from nn.estimators.solvers.newton import minimize_log_loss
from nn.optimizers import setting


class LogisticRegression(LinearClassifier, LogitClassifier):
    """Minimises C·Σ cross-entropy + ½‖W‖², with a sigmoid for two classes and a softmax for more.

    `C=inf` is no penalty. The fit ends when the objective is within about `tol`² of its minimum, relatively.
    `model_` is the `nn.Layer` that gives the logits. The fit draws nothing, so every `random_state` gives the same.

    >>> LogisticRegression().fit([[0], [1], [3], [4]], ["low", "low", "high", "high"]).predict([[5]]).tolist()
    ['high']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.C, self.fit_intercept, self.class_weight = C, fit_intercept, class_weight
        self.tol, self.max_iter, self.random_state = tol, max_iter, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LogisticRegression:
        C, intercept = positive(self.C, "C", infinite=True), flag(self.fit_intercept, "fit_intercept")
        tol, max_iter = setting(self.tol, "tol"), count(self.max_iter, "max_iter")
        X, labels = self._labelled(X, y)
        costs = self._weights(sample_weight, self.class_weight, labels)
        rows = counted(costs)
        with one_thread():
            weight, bias, steps, converged = minimize_log_loss(
                X[rows], labels[rows], len(self.classes_), costs[rows], 1 / C, intercept, tol, max_iter
            )
        self.n_iter_ = np.array([steps])
        self._keep(layer_of(weight, bias))
        if not converged and math.isinf(C) and steps < max_iter:
            self._warn_unconverged("The classes are separable, so with C=inf no weights are best; use a finite C.")
        elif not converged:
            self._warn_unconverged()
        return self
