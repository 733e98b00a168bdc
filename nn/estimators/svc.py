"""The support vector machine with a kernel."""

from __future__ import annotations

import sys
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.metaestimators import available_if

from autograd.support.arguments import count
from autograd.weights import Array
from nn.estimators import kernels
from nn.estimators.base import counted, flag, one_of, positive, sample_weights
from nn.estimators.layers import layer_of
from nn.estimators.machines import SupportVectorClassifier, layer_for
from nn.estimators.solvers.algebra import one_thread
from nn.estimators.solvers.margins import Machine
from nn.estimators.solvers.planes import LinearProblem
from nn.estimators.solvers.working_sets import fit_expansion
from nn.layers import Layer, Sequential
from nn.optimizers import setting


def _gives_probabilities(svm: SVC) -> bool:
    if not svm.probability:
        raise AttributeError("Probabilities need SVC(probability=True).")
    return True


class SVC(SupportVectorClassifier):
    """Minimises ½‖w‖² + C·Σ hinge in a kernel's feature space, with no penalty on the intercept.

    `C=inf` is the hard margin. `kernel` is "linear", "poly", "rbf", or a function of two matrices or of two rows.
    More than two classes are fitted all against all, and vote. `probability=True` adds Platt's probabilities, from
    folds that `random_state` shuffles. Unless the kernel is linear, it takes at most `MAX_ROWS` rows.

    `model_` is the `nn` model that gives one score for each pair of classes, and `margin_` is 2/‖w‖.

    >>> xor = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> SVC(C=float("inf")).fit(xor, [0, 1, 1, 0]).predict(xor).tolist()
    [0, 1, 1, 0]
    """

    MAX_ROWS = 100_000  # the time grows with the square of the rows

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        random_state: Any = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.probability, self.class_weight, self.tol, self.max_iter = probability, class_weight, tol, max_iter
        self.decision_function_shape, self.random_state = decision_function_shape, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SVC:
        C, tol = positive(self.C, "C", infinite=True), positive(self.tol, "tol")
        max_iter = sys.maxsize if self.max_iter == -1 else count(self.max_iter, "max_iter, unless it is -1,")
        one_of(self.decision_function_shape, "decision_function_shape", "ovr", "ovo")
        if not callable(self.kernel):
            one_of(self.kernel, "kernel, unless it is a function,", "linear", "poly", "rbf")
        self._refuse_too_many(X)
        X, labels = self._labelled(X, y)
        weights = sample_weights(sample_weight, X)
        factors = self._class_weights(self.class_weight, labels, weights)
        costs = weights * factors[labels]
        members = [np.flatnonzero((labels == label) & (costs > 0)) for label in range(len(self.classes_))]
        if sum(len(rows) > 0 for rows in members) < 2:
            raise ValueError(
                "SVC needs two classes whose class_weight and sample_weight are above 0, or it has no support vectors."
            )
        if flag(self.probability, "probability"):
            self.calibrated_ = self._calibrated(X, labels, weights, factors)
        self._kernel = kernel = self._kernel_for(X, weights)

        machines = []
        duals = np.zeros((len(self.classes_) - 1, len(X)))  # a row has one for each other class
        with one_thread():
            for first, second in self._pairs():
                if not (len(members[first]) and len(members[second])):
                    machines.append(_walkover(np.sign(len(members[first]) - len(members[second])), X.shape[1]))
                    continue
                rows = np.sort(np.concatenate([members[first], members[second]]))
                sides = (labels[rows] == first).astype(int)
                with self._separating(f"class {self.classes_[first]} against {self.classes_[second]}"):
                    machines.append(_fit_pair(kernel, X[rows], sides, C * costs[rows], tol, max_iter))
                other = np.where(sides, second, first)
                duals[other - (other > labels[rows]), rows] = machines[-1].duals[0]
        self._describe(machines, np.flatnonzero(duals.any(axis=0)), X, labels)
        self.dual_coef_, self.n_iter_ = duals[:, self.support_], np.array([machine.steps for machine in machines])
        self._keep(self._model(machines))
        if not all(machine.converged for machine in machines):
            self._warn_unconverged("Scale the features, lower C, or raise max_iter if it is set.")
        return self

    def _refuse_too_many(self, X: Any) -> None:
        rows = X.shape[0] if getattr(X, "shape", ()) else len(X) if isinstance(X, (list, tuple)) else 0
        if self.kernel != "linear" and rows > self.MAX_ROWS:
            raise ValueError(
                f"SVC with a kernel takes at most {self.MAX_ROWS:,} rows but got {rows:,}. Fit it on a sample, or use "
                "LinearSVC, perhaps after sklearn.kernel_approximation.Nystroem."
            )

    def _kernel_for(self, X: Array, weights: Array) -> kernels.Kernel | None:
        if callable(self.kernel):
            return kernels.Custom.probed(self.kernel, X)
        if not isinstance(self.gamma, str):
            gamma = positive(self.gamma, "gamma")
        elif one_of(self.gamma, "gamma, unless it is a number,", "scale", "auto") == "auto":
            gamma = 1 / X.shape[1]
        else:
            gamma = 1 / float(X.shape[1] * _variance(X, weights) or 1.0)
        if self.kernel == "poly":  # below 0, coef0 gives a function that is no inner product
            return kernels.Polynomial(gamma, setting(self.coef0, "coef0"), count(self.degree, "degree", least=0))
        return kernels.Gaussian(gamma) if self.kernel == "rbf" else None

    def _pairs(self) -> list[tuple[int, int]]:
        """The two classes of each machine; a positive score is for the first. The order is scikit-learn's."""
        return [(1, 0)] if len(self.classes_) == 2 else list(combinations(range(len(self.classes_)), 2))

    def _model(self, machines: list[Machine]) -> Layer | Sequential:
        if self._kernel is None:
            return layer_for(machines)
        intercepts = np.concatenate([machine.intercepts for machine in machines])
        owners = np.repeat(np.arange(len(self.classes_)), self.n_support_)
        weight = np.zeros((len(machines), len(owners)))
        for row, pair in zip(weight, self._pairs(), strict=True):
            for own, other in (pair, pair[::-1]):
                row[owners == own] = self.dual_coef_[other - (other > own), owners == own]
        return Sequential(*self._kernel.modules(self.support_vectors_), layer_of(weight, intercepts))

    def _calibrated(self, X: Array, labels: Array, weights: Array, factors: Array) -> Any:
        """Platt's sigmoids, fitted to the scores of rows that were held out."""
        rows = counted(weights)
        present, places, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
        if counts.min() < 2:
            name, kind = self.classes_[present[counts.argmin()]], "" if weights.all() else " with weight"
            raise ValueError(
                f"probability=True holds rows out, so it needs two of each class, but {name} has one{kind}."
            )
        # Without a seed the folds are not shuffled, so that a fit is repeatable.
        folds = StratifiedKFold(
            min(5, counts.min()), shuffle=self.random_state is not None, random_state=self.random_state
        )
        plain = clone(self).set_params(
            probability=False, decision_function_shape="ovr", class_weight=dict(enumerate(factors[present]))
        )
        with config_context(enable_metadata_routing=False):  # which would want `plain` to ask for the weights
            calibrated = CalibratedClassifierCV(plain, method="sigmoid", cv=folds, ensemble=False)
            calibrated.fit(X[rows], places, sample_weight=weights[rows])
        calibrated.classes_ = present  # it was given them without gaps, as its folds would renumber them anyway
        return calibrated

    @property
    def _last_layer(self) -> Layer:
        return self.model_ if isinstance(self.model_, Layer) else self.model_.layers[-1]

    @property
    def coef_(self) -> Array:
        if not isinstance(self.model_, Layer):
            raise AttributeError('Only kernel="linear" has coef_; see dual_coef_ and support_vectors_.')
        return self.model_.weight

    @property
    def intercept_(self) -> Array:
        return self._last_layer.bias

    def _pair_scores(self, X: Any) -> Array:
        X, weight = self._rows(X), self._last_layer.weight.T
        with one_thread():
            products = X @ weight if self._kernel is None else self._kernel.expand(X, self.support_vectors_, weight)
        return products + self.intercept_

    def _scores(self, X: Any) -> Array:
        scores = self._pair_scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        firsts, seconds = np.eye(len(self.classes_))[np.transpose(self._pairs())]
        votes, lead = (scores >= 0) @ firsts + (scores < 0) @ seconds, scores @ (firsts - seconds)
        return votes + lead / (3 * (abs(lead) + 1))  # type: ignore[no-any-return]  # under a third of a vote

    def decision_function(self, X: Any) -> Array:
        """For two classes, a score that is positive for the second and ±1 on the margin.

        For more, each class's votes, plus a fraction that breaks ties; or with `decision_function_shape="ovo"`, the
        score of each pair of classes.
        """
        by_pair = self.decision_function_shape == "ovo" and len(getattr(self, "classes_", ())) > 2
        return self._pair_scores(X) if by_pair else self._scores(X)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Platt's probabilities. Near the boundary, the likeliest class can differ from that of `predict`."""
        X = self._rows(X)
        if not hasattr(self, "calibrated_"):
            raise NotFittedError("This SVC was fitted with probability=False; fit it again.")
        probabilities = np.zeros((len(X), len(self.classes_)))
        probabilities[:, self.calibrated_.classes_] = self.calibrated_.predict_proba(X)
        return probabilities

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))  # type: ignore[no-any-return]


def _variance(X: Array, weights: Array) -> float:
    """That of all the entries, as if each row were repeated by its weight."""
    rows = counted(weights)
    X, shares = X[rows], weights[rows] / weights.sum() / X.shape[1]
    centred = X - X[0, 0]  # so that equal entries give exactly 0
    centred -= shares @ centred.sum(axis=1)
    return float(shares @ np.einsum("nd,nd->n", centred, centred))


def _walkover(score: float, features: int) -> Machine:
    """The machine for a pair in which a class has no weight: it gives one score everywhere."""
    return Machine(np.zeros((1, features)), np.array([score]), np.empty((1, 0)), 0.0, 0, True)


def _fit_pair(
    kernel: kernels.Kernel | None, X: Array, sides: Array, costs: Array, tol: float, max_iter: int
) -> Machine:
    if kernel is None:
        return LinearProblem(X, intercept=True).fit(sides, 2, costs, tol, max_iter)
    try:
        return fit_expansion(kernels.Gram(kernel, X), sides, costs, tol, max_iter)
    except np.linalg.LinAlgError:
        raise ValueError(
            "A kernel must be an inner product of some features, but this one's matrix has a negative eigenvalue."
        ) from None
