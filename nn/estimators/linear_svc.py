"""The linear support vector machine."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.support.arguments import count
from nn.estimators.base import LinearClassifier, counted, flag, one_of, positive
from nn.estimators.machines import SupportVectorClassifier, layer_for
from nn.estimators.solvers.algebra import one_thread
from nn.estimators.solvers.planes import LinearProblem


class LinearSVC(LinearClassifier, SupportVectorClassifier):
    """Minimises ½‖w‖² + C·Σ hinge, with no penalty on the intercept. `C=inf` is the hard margin.

    For more than two classes, `multi_class` is "ovr", one against all, or "crammer_singer", one joint objective.
    `model_` is the `nn.Layer` that gives the scores, `margin_` is 2/‖w‖, and `coef_` is
    `dual_coef_ @ support_vectors_`. The fit draws nothing, so every `random_state` gives the same.

    >>> svm = LinearSVC(C=float("inf")).fit([[0], [1], [4], [6]], [0, 0, 1, 1])
    >>> svm.support_.tolist(), round(svm.margin_, 4)
    ([1, 2], 3.0)
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        class_weight: Any = None,
        tol: float = 1e-4,
        max_iter: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.C, self.multi_class, self.fit_intercept = C, multi_class, fit_intercept
        self.class_weight, self.tol, self.max_iter = class_weight, tol, max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LinearSVC:
        C, intercept = positive(self.C, "C", infinite=True), flag(self.fit_intercept, "fit_intercept")
        joint = one_of(self.multi_class, "multi_class", "ovr", "crammer_singer") == "crammer_singer"
        limits = positive(self.tol, "tol"), count(self.max_iter, "max_iter")
        X, labels = self._labelled(X, y)
        classes, weights = len(self.classes_), self._weights(sample_weight, self.class_weight, labels)
        rows = counted(weights)
        problem, targets, costs = LinearProblem(X[rows], intercept), labels[rows], C * weights[rows]
        with one_thread():
            if classes == 2:
                # The joint objective has the weights ±w/2 then, whose penalty is half that of w.
                machines = [problem.fit(targets, 2, 2 * costs if joint else costs, *limits)]
            elif joint:
                machines = [problem.fit(targets, classes, costs, *limits)]
            else:
                machines = []
                for index, name in enumerate(self.classes_):
                    with self._separating(f"class {name} against the rest"):
                        machines.append(problem.fit((targets == index).astype(int), 2, costs, *limits))
        duals = np.zeros((1 if classes == 2 else classes, len(X)))
        duals[:, rows] = np.concatenate([machine.duals for machine in machines])
        self._describe(machines, np.flatnonzero(duals.any(axis=0)), X, labels)
        self.dual_coef_, self.n_iter_ = duals[:, self.support_], max(machine.steps for machine in machines)
        self._keep(layer_for(machines))
        if not all(machine.converged for machine in machines):
            self._warn_unconverged()
        return self
