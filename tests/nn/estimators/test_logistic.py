import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import autograd
import nn
from nn.estimators import LogisticRegression
from tests.nn.estimators.data import REAL, awkward, overlapping, raw, separable, standardised

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def assert_matches_scikit_learn(X, y, atol=1e-3, solver="newton-cholesky", **settings):
    ours = LogisticRegression(**settings).fit(X, y)
    theirs = linear_model.LogisticRegression(solver=solver, tol=1e-11, max_iter=5000, **settings).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=atol)
    return ours, theirs


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("name", REAL)
def test_probabilities_match_scikit_learn(name, C):
    ours, theirs = assert_matches_scikit_learn(*standardised(name), C=C)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


@pytest.mark.parametrize("name", REAL)
def test_unscaled_data_needs_few_steps(name):
    ours, _ = assert_matches_scikit_learn(*raw(name))
    assert ours.n_iter_[0] < 30


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings", [{"fit_intercept": False}, {"class_weight": {0: 20}}, {"class_weight": "balanced"}]
)
def test_settings_mean_what_they_do_in_scikit_learn(settings, classes):
    X, y = overlapping(classes=classes)
    assert_matches_scikit_learn(X[y.argsort()][60:], np.sort(y)[60:], **settings)


@pytest.mark.parametrize("name", awkward())
def test_awkward_data(name):
    X, y = awkward()[name]
    centred = X - X.mean(axis=0)
    theirs = linear_model.LogisticRegression(solver="newton-cg" if "wide" in name else "newton-cholesky", tol=1e-10)
    expected = theirs.fit(centred, y).predict_proba(centred)
    assert_allclose(LogisticRegression().fit(X, y).predict_proba(X), expected, atol=1e-3)


def test_many_rows_with_a_feature_that_a_sample_misses():
    X, y = overlapping(20_000)
    rare = np.zeros(len(X))
    rare[[1, 2, 3, 4, 5]] = 1000
    assert_matches_scikit_learn(np.column_stack([X, rare]), y)


def test_too_many_weights_for_a_hessian():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.02, (520, 1400)).astype(float)
    assert_matches_scikit_learn(X, rng.integers(0, 3, len(X)), solver="newton-cg")


def test_without_a_penalty_the_units_do_not_matter():
    X, y = overlapping(classes=3)
    stretched = np.column_stack([X * np.logspace(-8, 8, 6), np.full(len(X), 0.1)])
    plain, other = (LogisticRegression(C=np.inf).fit(rows, y) for rows in (X, stretched))
    assert_allclose(other.predict_proba(stretched), plain.predict_proba(X), atol=1e-4)


def test_a_fit_that_does_not_converge_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LogisticRegression(max_iter=2).fit(*standardised("wine"))
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(C=np.inf).fit(*separable())
    assert model.score(*separable()) == 1


@pytest.mark.parametrize(("classes", "loss"), [(2, nn.binary_cross_entropy_with_logits), (3, nn.cross_entropy)])
def test_the_model_is_a_minimum_of_the_objective_of_nn(classes, loss):
    X, y = overlapping(classes=classes)
    model = LogisticRegression(C=0.5).fit(X, y).model_
    fun, weights = nn.objective(model, X, y, loss, l2=1 / (0.5 * len(X)))
    assert abs(fun(weights)[1]).max() < 1e-6


def test_the_engine_gives_the_textbook_gradient():
    X, y = overlapping()
    fitted = LogisticRegression().fit(X, y)
    nn.binary_cross_entropy_with_logits(fitted.model_(X[0]), y[0]).backward()
    error = fitted.predict_proba(X[:1])[0, 1] - y[0]
    assert_allclose([weight.grad for weight in fitted.model_.parameters()], error * np.append(X[0], 1))
    assert_allclose(autograd.numbers(autograd.grad(fitted.model_)(X[0])), fitted.coef_[0])
