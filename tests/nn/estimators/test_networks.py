import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

import nn
from nn.estimators import MLPClassifier, MLPRegressor
from tests.nn.estimators.data import overlapping, standardised

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_it_is_as_accurate_as_scikit_learn():
    X, held_X, y, held_y = train_test_split(*overlapping(1000, classes=3), random_state=0)
    settings = {"hidden_layer_sizes": 32, "max_iter": 60, "learning_rate_init": 0.01, "random_state": 0}
    ours, theirs = MLPClassifier(**settings).fit(X, y), neural_network.MLPClassifier(**settings).fit(X, y)
    assert ours.score(held_X, held_y) > theirs.score(held_X, held_y) - 0.03
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=0.2)
    assert [w.shape for w in ours.coefs_ + ours.intercepts_] == [w.shape for w in theirs.coefs_ + theirs.intercepts_]


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "adam"])
def test_with_no_hidden_layer_the_regressor_is_ridge_regression(solver):
    X, _ = overlapping(100)
    Y = np.column_stack([X @ np.arange(6) + 3, np.sin(X[:, 0])])
    model = MLPRegressor((), solver=solver, alpha=30, learning_rate_init=0.05, tol=1e-9, max_iter=2000, random_state=0)
    model.set_params(n_iter_no_change=100)
    assert_allclose(model.fit(X, Y).predict(X), linear_model.Ridge(alpha=30).fit(X, Y).predict(X), atol=1e-2)


@pytest.mark.parametrize(("activation", "learns"), [("tanh", True), ("logistic", True), ("identity", False)])
def test_xor_needs_a_nonlinearity(activation, learns):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    model = MLPClassifier(8, activation, solver="lbfgs", tol=1e-7, random_state=0).fit(X, y)
    assert (model.score(X, y) == 1) == learns


def test_the_model_gives_the_logits():
    X, y = standardised("iris")
    fitted = MLPClassifier((5, 4), max_iter=5, random_state=0).fit(X, y)
    assert isinstance(fitted.model_, nn.MLP)
    assert_allclose([p.data for p in nn.softmax(fitted.model_(X[0]))], fitted.predict_proba(X[:1])[0])


def test_it_stops_when_the_loss_does_and_warns_otherwise(recwarn):
    X, y = standardised("iris")
    model = MLPClassifier((5, 4), tol=10, n_iter_no_change=3).fit(X, y)
    assert model.n_iter_ == len(model.loss_curve_) == 5
    assert not recwarn
    for solver in ("adam", "lbfgs"):
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            MLPClassifier((5, 4), solver=solver, max_iter=2).fit(X, y)


def test_early_stopping_keeps_the_best_epoch():
    X, y = overlapping(classes=3)
    settings = {"early_stopping": True, "validation_fraction": 0.3, "learning_rate_init": 0.05, "random_state": 0}
    model = MLPClassifier(32, **settings).fit(X, y)
    best = int(np.argmax(model.validation_scores_)) + 1
    assert best < model.n_iter_ < 200
    assert model.best_validation_score_ == max(model.validation_scores_)
    assert_array_equal(model.predict_proba(X), MLPClassifier(32, max_iter=best, **settings).fit(X, y).predict_proba(X))


def test_the_seed_decides_and_float32_is_kept():
    X, y = overlapping()
    X = X.astype(np.float32)
    first, again, other = (MLPRegressor(4, max_iter=3, random_state=seed).fit(X, y).predict(X) for seed in (0, 0, 1))
    assert first.dtype == np.float32
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_divergence_is_an_error():
    X, y = overlapping()
    with pytest.raises(nn.DivergenceError, match="diverged in epoch"):
        MLPRegressor((), solver="sgd", learning_rate_init=1e6, n_iter_no_change=200).fit(X * 1e3, y)
