"""Feed-forward networks, trained by the compiled loop that `nn.fit` uses."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import RegressorMixin, is_classifier
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state

from autograd.support.arguments import count
from autograd.weights import Array
from nn.estimators.base import Estimator, LogitClassifier, counted, flag, one_of, positive, sample_weights
from nn.estimators.solvers.algebra import one_thread
from nn.gradients import Problem
from nn.layers import MLP
from nn.losses import binary_cross_entropy_with_logits, cross_entropy, squared_error
from nn.objectives import solve
from nn.optimizers import SGD, Adam, Optimizer, setting
from nn.recorded import Loss
from nn.rows import examples, row_weights
from nn.trainer import Chance, Trainer

_ACTIVATIONS = {"relu": "relu", "tanh": "tanh", "logistic": "sigmoid", "identity": None}


class _Data(NamedTuple):
    X: Array
    y: Array
    weights: Array

    def shares(self) -> Array | None:
        """The weights over their mean. Equal ones need no place in the program."""
        return row_weights(self.weights, self.X) if np.ptp(self.weights) else None


def _glorot(model: MLP, rng: np.random.Generator) -> MLP:
    """Start from Glorot and Bengio's weights, as scikit-learn does, so that settings tuned there carry over."""
    for layer in model.layers:
        bound = math.sqrt((2 if model.layers[0].activation == "sigmoid" else 6) / (layer.nin + layer.nout))
        layer.weight = rng.uniform(-bound, bound, (layer.nout, layer.nin))
        layer.bias = rng.uniform(-bound, bound, layer.nout)
    return model


class _Network(Estimator):
    model_: MLP
    _dtypes = (np.float64, np.float32)

    def __init__(
        self,
        hidden_layer_sizes: int | Iterable[int] = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 1e-3,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        momentum: float = 0.9,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
    ) -> None:
        self.hidden_layer_sizes, self.activation = hidden_layer_sizes, activation
        self.solver, self.alpha, self.batch_size = solver, alpha, batch_size
        self.learning_rate_init, self.momentum = learning_rate_init, momentum
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.max_iter, self.tol, self.n_iter_no_change = max_iter, tol, n_iter_no_change
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.shuffle, self.random_state = shuffle, random_state

    @property
    def coefs_(self) -> list[Array]:
        """Each layer's weights, shaped `(inputs, outputs)` as in scikit-learn."""
        return [layer.weight.T for layer in self.model_.layers]

    @property
    def intercepts_(self) -> list[Array]:
        return [layer.bias for layer in self.model_.layers]

    def _quality(self, outputs: Array, y: Array, weights: Array) -> float:
        """What `score` would give for these outputs."""
        raise NotImplementedError

    def _train(self, X: Array, y: Array, sample_weight: Any, outputs: int, loss: Loss) -> bool:
        """Fit `model_`, and return whether it converged."""
        solver = one_of(self.solver, "solver", "adam", "sgd", "lbfgs")
        activation = _ACTIVATIONS[one_of(self.activation, "activation", *_ACTIVATIONS)]
        sizes = self.hidden_layer_sizes
        hidden = [
            count(size, "Each of hidden_layer_sizes") for size in (sizes if isinstance(sizes, Iterable) else [sizes])
        ]
        alpha, tol, max_iter = setting(self.alpha, "alpha"), setting(self.tol, "tol"), count(self.max_iter, "max_iter")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))
        # L-BFGS compares nearby values of the objective, for which float32 has too few digits.
        dtype = np.dtype(float) if solver == "lbfgs" else X.dtype
        model = _glorot(MLP(X.shape[1], [*hidden, outputs], activation, seed=0, dtype=dtype), rng)
        rows = counted(weights := sample_weights(sample_weight, X))
        data = _Data(*examples(X[rows], y[rows], dtype), weights[rows])
        self.loss_curve_: list[float] = []
        self.validation_scores_: list[float] | None = None
        self.best_validation_score_: float | None = None
        if solver == "lbfgs":
            converged = self._minimize(model, data, loss, alpha, tol, max_iter)
        else:
            converged = self._descend(model, data, loss, alpha, tol, max_iter, rng)
        self.n_iter_, self.n_outputs_, self.n_layers_ = len(self.loss_curve_), outputs, len(hidden) + 2
        self._keep(model)
        return converged

    def _minimize(self, model: MLP, data: _Data, loss: Loss, alpha: float, tol: float, max_iter: int) -> bool:
        def note(intermediate_result: Any) -> None:  # SciPy goes by this name
            self.loss_curve_.append(float(intermediate_result.fun))

        limits = {"maxiter": max_iter, "maxfun": 25 * max_iter, "gtol": tol}
        l2, shares = alpha / data.weights.sum(), data.shares()
        with one_thread():
            result = solve(model, data.X, data.y, loss, "L-BFGS-B", l2, callback=note, sample_weight=shares, **limits)
        self.loss_ = float(result.fun)
        return bool(result.success)

    def _optimizer(self, model: MLP) -> Optimizer:
        rate = positive(self.learning_rate_init, "learning_rate_init")
        if self.solver == "sgd":
            return SGD(model.parameters(), rate, self.momentum)
        betas = setting(self.beta_1, "beta_1", below=1), setting(self.beta_2, "beta_2", below=1)
        return Adam(model.parameters(), rate, betas, positive(self.epsilon, "epsilon"))

    def _descend(
        self, model: MLP, data: _Data, loss: Loss, alpha: float, tol: float, max_iter: int, rng: np.random.Generator
    ) -> bool:
        """Run epochs until the loss, or the held-out score, has stopped improving by `tol`."""
        patience = math.inf if self.n_iter_no_change == math.inf else count(self.n_iter_no_change, "n_iter_no_change")
        shuffle, optimizer = flag(self.shuffle, "shuffle"), self._optimizer(model)
        if flag(self.early_stopping, "early_stopping"):
            parts = train_test_split(
                *data,
                test_size=setting(self.validation_fraction, "validation_fraction", below=1),
                random_state=rng.integers(2**31),
                stratify=data.y if is_classifier(self) else None,
            )
            data, held = _Data(*parts[::2]), _Data(*parts[1::2])
            if len(held.X) < 2:
                raise ValueError("early_stopping needs two held-out rows or more; raise validation_fraction.")
            self.validation_scores_ = []
        batch_size = min(len(data.X), 200 if self.batch_size == "auto" else count(self.batch_size, "batch_size"))
        problem = Problem(model, loss, data.X, data.y, optimizer.params, data.shares())
        trainer = Trainer(problem, optimizer, batch_size, alpha / (batch_size * float(data.weights.mean())))
        best, best_weights, stale = -math.inf, None, 0

        def has_stalled(objective: float) -> bool:
            nonlocal best, best_weights, stale
            self.loss_curve_.append(objective)
            merit = -objective
            if self.validation_scores_ is not None:
                trainer.write_back()
                self.validation_scores_.append(merit := self._quality(model.predict(held.X), held.y, held.weights))
                if merit > best:
                    self.best_validation_score_, best_weights = merit, model.get_weights()
            best, stale = max(best, merit), stale + 1 if merit < best + tol else 0
            return stale > patience

        converged = trainer.run(max_iter, Chance(rng, shuffle), has_stalled)
        if best_weights is not None:
            model.set_weights(best_weights)
        self.loss_ = self.loss_curve_[-1]
        return converged

    def _outputs(self, X: Any) -> Array:
        X = self._rows(X)
        return self.model_.predict(X)


class MLPClassifier(_Network, LogitClassifier):
    """A network that minimises the cross-entropy. The settings mean what they do in scikit-learn.

    `model_` is the `nn.MLP` that gives the logits: one for two classes, and else one per class. It is trained in
    float32 if `X` is.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> MLPClassifier:
        X, labels = self._labelled(X, y)
        classes = len(self.classes_)
        outputs, loss = (1, binary_cross_entropy_with_logits) if classes == 2 else (classes, cross_entropy)
        if not self._train(X, labels, sample_weight, outputs, loss):
            self._warn_unconverged()
        return self

    def _scores(self, X: Any) -> Array:
        return self._outputs(X)

    def _quality(self, outputs: Array, y: Array, weights: Array) -> float:
        return float(np.average((outputs > 0 if outputs.ndim == 1 else outputs.argmax(axis=1)) == y, weights=weights))


class MLPRegressor(RegressorMixin, _Network):  # type: ignore[misc]
    """A network that minimises ½‖output − y‖², for one target or several. The settings are those of `MLPClassifier`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> MLPRegressor:
        X, y = self._examples(X, y, multi_output=True, y_numeric=True)
        if not self._train(X, y, sample_weight, 1 if y.ndim == 1 else y.shape[1], squared_error):
            self._warn_unconverged()
        return self

    def predict(self, X: Any) -> Array:
        """The outputs, shaped `(n,)` for one target and `(n, targets)` for several."""
        return self._outputs(X)

    def _quality(self, outputs: Array, y: Array, weights: Array) -> float:
        return float(r2_score(y, outputs, sample_weight=weights))
