import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.multiclass import OneVsRestClassifier

import autograd
from nn.estimators import SVC, NotSeparableError, kernels
from tests.nn.estimators.data import REAL, awkward, overlapping, raw, standardised

pytestmark = pytest.mark.filterwarnings("error:.*did not converge")


def quadratic(A, B):
    return (A @ B.T / 10 + 1) ** 2


KERNELS = {
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly"},
    "shifted poly": {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"},
    "rbf": {},
    "narrow rbf": {"gamma": 0.7, "C": 20},
    "function": {"kernel": quadratic},
}


def assert_matches_libsvm(X, y, **settings):
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(**settings, tol=1e-6).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-2)
    return ours, theirs


def assert_optimal(model, X, y):
    """Rows below the cost are on the margin or beyond it, and support vectors are on it or inside."""
    margins, alphas = (2 * y - 1) * model.decision_function(X), np.zeros(len(X))
    alphas[model.support_] = model.dual_coef_[0] * (2 * y[model.support_] - 1)
    assert 0 <= alphas.min() <= alphas.max() <= model.C
    assert abs(model.dual_coef_.sum()) < 1e-6 * alphas.sum()
    assert margins[alphas < model.C].min(initial=1) > 1 - 2e-3
    assert margins[alphas > 0].max() < 1 + 2e-3


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", REAL)
def test_every_pair_of_classes_matches_libsvm(name, kernel):
    assert_matches_libsvm(*standardised(name), **KERNELS[kernel], decision_function_shape="ovo")


@pytest.mark.parametrize("name", ["wine", "breast_cancer"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_attributes_are_laid_out_as_in_scikit_learn(name, kernel):
    X, y = standardised(name)
    ours, theirs = SVC(kernel=kernel, tol=1e-6).fit(X, y), svm.SVC(kernel=kernel, tol=1e-7).fit(X, y)
    for attribute in ("support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_"):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-3)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)


def test_one_against_all():
    X, y = standardised("wine")
    ours, theirs = (OneVsRestClassifier(model).fit(X, y) for model in (SVC(), svm.SVC()))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-2)


@pytest.mark.parametrize("settings", [{}, {"C": 1e-3}, {"C": 100}, {"class_weight": {1: 10}}], ids=str)
def test_more_rows_than_a_working_set(settings):
    assert_matches_libsvm(*overlapping(1300), **settings)


@pytest.mark.parametrize("room", [0, 100, 1100])
def test_any_number_of_kept_rows_gives_the_optimum(room, monkeypatch):
    X, y = datasets.make_classification(1100, 40, random_state=0)
    monkeypatch.setattr(kernels, "_KEPT_NUMBERS", room * len(X))
    assert_optimal(SVC(C=10).fit(X, y), X, y)


@pytest.mark.parametrize("name", awkward())
def test_awkward_data(name):
    X, y = awkward()[name]
    assert_optimal(SVC(C=10).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_huge_cost_on_overlapping_classes(kernel):
    X, y = datasets.make_moons(600, noise=0.3, random_state=0)
    assert_optimal(SVC(C=1e7, kernel=kernel, coef0=1).fit(X, y), X, y)


def test_a_narrow_kernel_on_huge_features():
    X, y = overlapping(100)
    assert_matches_libsvm(np.round(X * 1e9), y, gamma=1.0)


def test_the_margin_is_measured_in_the_feature_space():
    model = SVC(C=np.inf, gamma=0.5).fit([[0], [2]], [0, 1])
    assert model.margin_ == pytest.approx(np.sqrt(2 - 2 * np.exp(-2)))


@pytest.mark.parametrize("data", [raw("breast_cancer"), overlapping()], ids=["unscaled", "overlapping"])
def test_hard_margin(data):
    assert_optimal(SVC(C=np.inf).fit(*data), *data)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (awkward()["contradictions"], {}),
        (datasets.make_moons(700, noise=0.3, random_state=0), {"kernel": "poly", "coef0": 1}),
        (([[0, 0], [0, 0]], [0, 1]), {"kernel": "poly"}),
        (raw("iris"), {"kernel": "poly", "degree": 1}),
    ],
)
def test_no_hard_margin(data, settings):
    with pytest.raises(NotSeparableError, match="finite C"):
        SVC(C=np.inf, **settings).fit(*data)


def test_a_fit_that_does_not_converge_says_so():
    with pytest.warns(ConvergenceWarning):
        SVC(max_iter=1).fit(*overlapping(1300))


def test_a_kernel_of_two_single_rows():
    X, y = overlapping(40)
    by_rows = SVC(kernel=lambda a, b: (np.dot(a, b) / 10 + 1) ** 2).fit(X, y)
    assert_allclose(by_rows.decision_function(X), SVC(kernel=quadratic).fit(X, y).decision_function(X), atol=1e-3)
    assert by_rows.model_(X[0]).data == pytest.approx(by_rows.decision_function(X[:1])[0])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: A, "does neither"),
        (lambda A, B: -A @ B.T, "negative eigenvalue"),
        (lambda A, B: A @ (B + 1).T, "symmetric"),
        (lambda A, B: A @ B.T * np.nan, "NaN"),
        ("sigmoid", "'linear', 'poly', 'rbf'"),
    ],
)
def test_what_is_no_kernel_is_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        SVC(kernel=kernel).fit(*overlapping(40))


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_model_gives_the_scores_and_their_gradient(kernel):
    X, y = standardised("iris")
    fitted = SVC(**KERNELS[kernel], decision_function_shape="ovo").fit(X[::3], y[::3])
    assert_allclose(autograd.numbers(fitted.model_(X[1])), fitted.decision_function(X[1:2])[0], atol=1e-9)
    above, below = (fitted.decision_function(X[1] + step * np.eye(4)) for step in (1e-5, -1e-5))
    assert_allclose(autograd.numbers(autograd.jacobian(fitted.model_)(X[1])), (above - below).T / 2e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["wine", "breast_cancer"])
def test_platt_probabilities(name):
    X, y = standardised(name)
    ours, theirs = SVC(probability=True).fit(X, y), CalibratedClassifierCV(svm.SVC(), ensemble=False).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)
    assert_allclose(np.exp(ours.predict_log_proba(X)), ours.predict_proba(X))


def test_probabilities_must_be_asked_for():
    X, y = overlapping(40)
    model = SVC().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="fit it again"):
        model.set_params(probability=True).predict_proba(X)
    with pytest.raises(ValueError, match="two of each class"):
        model.fit(X, np.arange(40) == 0)


def test_too_many_rows_are_refused_before_anything_is_allocated():
    rows = SVC.MAX_ROWS + 1
    X, y = np.broadcast_to(np.float32(1), (rows, 1000)), np.arange(rows) % 2
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"at most 100,000 rows but got 100,001.*LinearSVC"):
            SVC().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
