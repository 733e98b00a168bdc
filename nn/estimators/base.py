"""What the estimators share: checks on settings and data, and the faces of a classifier."""

from __future__ import annotations

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse
import scipy.special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from autograd.weights import Array
from nn.estimators.states import attributes_from, state_of
from nn.layers import Layer
from nn.optimizers import setting
from nn.rows import checked_weights, remember_columns

MAX_DENSE = 2**28  # the entries of a sparse matrix that may be written out: 2 GB


def positive(number: Any, name: str, infinite: bool = False) -> float:
    """Check that a setting is a number above 0."""
    if not isinstance(number, Real) or not float(number) > 0 or (math.isinf(number) and not infinite):
        raise ValueError(f"{name} must be a {'' if infinite else 'finite '}number above 0 but is {number!r}.")
    return float(number)


def one_of(choice: Any, name: str, *choices: Any) -> Any:
    """Check that a setting is among the choices."""
    if not np.isscalar(choice) or choice not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))} but is {choice!r}.")
    return choice


def flag(choice: Any, name: str) -> bool:
    return bool(one_of(choice, name, True, False))


def counted(weights: Array) -> Array | slice:
    """The rows whose weight is above 0. If that is all of them, indexing by it copies nothing."""
    return slice(None) if weights.all() else np.flatnonzero(weights)


def sample_weights(sample_weight: Any, X: Array) -> Array:
    """One weight for each row. As in scikit-learn, a single number is the weight of them all."""
    if sample_weight is None:
        return np.ones(len(X))
    weights = checked_weights(np.full(len(X), sample_weight) if np.isscalar(sample_weight) else sample_weight, X)
    return np.where(weights > 0, np.maximum(weights, 1e-100 * weights.max()), 0.0)  # the solvers divide by them


def _are_plain(X: Any, y: Any, dtypes: tuple[Any, ...]) -> bool:
    """Whether these are rows and whole numbers that need no conversion and have no fault."""
    return (
        type(X) is type(y) is np.ndarray
        and (X.ndim, y.shape) == (2, X.shape[:1])
        and X.dtype in dtypes
        and y.dtype.kind in "biu"
        and X.flags.c_contiguous
        and X.size > 0
        and bool(np.isfinite(X).all())
    )


def _per_class(scores: Array) -> Array:
    return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores


def _dense(X: Any) -> Array:
    if not scipy.sparse.issparse(X):
        return X  # type: ignore[no-any-return]
    if math.prod(X.shape) > MAX_DENSE:
        raise ValueError(
            f"A sparse X is made dense, up to {MAX_DENSE:,} entries, but its shape is {X.shape}. Use fewer features or "
            "fewer rows at a time."
        )
    return X.toarray()  # type: ignore[no-any-return]


class Estimator(BaseEstimator):  # type: ignore[misc]
    _dtypes: tuple[Any, ...] = (np.float64,)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return state_of(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(attributes_from(state, type(self)))
        if self.__sklearn_is_fitted__():
            self._keep(self.model_)

    def _examples(self, X: Any, y: Any, **checks: Any) -> tuple[Array, Array]:
        """Begin a fit. The last one is forgotten, so that a failure cannot leave parts of both."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        if _are_plain(X, y, self._dtypes):  # scikit-learn's checks take as long as the rest of a small fit
            self.n_features_in_ = X.shape[1]
            return X, y
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=list(self._dtypes), order="C", **checks)
        return _dense(X), _dense(y)

    def _keep(self, model: Any) -> None:
        """Take the fitted model. It can be used alone, so it gets the names of the columns too."""
        remember_columns(model, list(getattr(self, "feature_names_in_", ())))
        self.model_ = model

    def _rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return _dense(validate_data(self, X, reset=False, accept_sparse="csr", dtype=list(self._dtypes), order="C"))

    def _warn_unconverged(self, advice: str = "Raise max_iter, or scale the features.") -> None:
        warnings.warn(f"{type(self).__name__} did not converge. {advice}", ConvergenceWarning, stacklevel=3)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def _labelled(self, X: Any, y: Any) -> tuple[Array, Array]:
        """The rows, and each one's place in `classes_`."""
        X, y = self._examples(X, y)
        if y.dtype.kind not in "biu":  # whole numbers always pass, and the check takes as long as a step of a fit
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs two classes or more, but y has only one class: {y[0]}.")
        return X, np.searchsorted(self.classes_, y)

    def _class_weights(self, class_weight: Any, labels: Array, weights: Array) -> Array:
        """A factor for each class, which multiplies the weights of its rows."""
        if class_weight is None:
            return np.ones(len(self.classes_))
        totals = np.bincount(labels, weights)
        if isinstance(class_weight, str) and class_weight == "balanced":
            return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)  # type: ignore[no-any-return]
        factors = compute_class_weight(class_weight, classes=self.classes_, y=self.classes_[labels])
        factors = np.array([setting(factor, "Each class_weight") for factor in factors.tolist()])
        if not factors[totals > 0].any():
            which = "" if totals.all() else " that has any sample_weight"
            raise ValueError(f"class_weight is 0 for every class{which}; give one a weight above 0.")
        return factors

    def _weights(self, sample_weight: Any, class_weight: Any, labels: Array) -> Array:
        """How much each row counts."""
        weights = sample_weights(sample_weight, labels)
        return weights * self._class_weights(class_weight, labels, weights)[labels]

    def _scores(self, X: Any) -> Array:
        """One column per class, or for two classes a flat array that is positive for the second."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The class with the highest score, for each row."""
        best = _per_class(self._scores(X)).argmax(axis=1)
        return np.asarray(self.classes_[best])


class LogitClassifier(Classifier):
    """A classifier whose scores are logits."""

    def predict_proba(self, X: Any) -> Array:
        """One probability per row and class, in the order of `classes_`."""
        return scipy.special.softmax(_per_class(self._scores(X)), axis=1)  # type: ignore[no-any-return]

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))


class LinearClassifier(Classifier):
    """A classifier whose `model_` is one layer."""

    model_: Layer

    @property
    def coef_(self) -> Array:
        return self.model_.weight

    @property
    def intercept_(self) -> Array:
        return self.model_.bias

    def _scores(self, X: Any) -> Array:
        scores: Array = self._rows(X) @ self.coef_.T + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def decision_function(self, X: Any) -> Array:
        """w·x + b, shaped `(n, classes)`; for two classes it is shaped `(n,)`, and positive for the second."""
        return self._scores(X)
