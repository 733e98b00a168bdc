"""Classes whose weight is 0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, svm
from sklearn.base import clone
from sklearn.datasets import make_blobs

from nn.estimators import SVC, LinearSVC, LogisticRegression
from tests.nn.estimators.data import standardised

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning")

JOINT = LinearSVC(multi_class="crammer_singer")


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [{0: 0, 1: 1, 2: 1}, {1: 0, 2: 3}, {0: 0, 2: 0}], ids=str)
def test_logistic_regression_agrees_with_scikit_learn(weights, intercept):
    X, y = standardised("iris")
    settings = {"class_weight": weights, "fit_intercept": intercept, "random_state": 0}
    theirs = linear_model.LogisticRegression(tol=1e-10, max_iter=1000, **settings).fit(X, y)
    assert_allclose(LogisticRegression(**settings).fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("weights", [{0: 0}, {0: 0, 1: 0}], ids=str)
def test_the_joint_svm_agrees_with_scikit_learn(weights):
    X, y = standardised("iris")
    settings = {"class_weight": weights, "multi_class": "crammer_singer", "fit_intercept": False, "random_state": 0}
    theirs = svm.LinearSVC(tol=1e-8, **settings).fit(X, y)
    assert_allclose(LinearSVC(**settings).fit(X, y).coef_, theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("classes", [3, 5])
@pytest.mark.parametrize(
    "estimator", [LinearSVC(), JOINT, SVC(), SVC(kernel="linear"), SVC(C=np.inf), SVC(probability=True)], ids=repr
)
def test_an_svm_is_as_if_the_rows_were_absent(estimator, classes):
    X, y = make_blobs(100, centers=classes, cluster_std=1.5, random_state=1)
    if "gamma" in estimator.get_params():
        estimator = clone(estimator).set_params(gamma=0.2)
    weighted = clone(estimator).set_params(class_weight={1: 0, 2: 2}).fit(X, y)
    without = clone(estimator).set_params(class_weight={2: 2}).fit(X[y != 1], y[y != 1])
    assert weighted.classes_.tolist() == list(range(classes))
    assert_array_equal(weighted.predict(3 * X), without.predict(3 * X))
    assert_array_equal(weighted.support_, np.flatnonzero(y != 1)[without.support_])
    if isinstance(estimator, LinearSVC):
        assert_allclose(weighted.dual_coef_ @ weighted.support_vectors_, weighted.coef_, atol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kept", [0, 1])
@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC(), LinearSVC(C=np.inf), JOINT], ids=repr)
def test_a_lone_class_is_predicted_for_its_rows(estimator, kept, intercept):
    X, y = make_blobs(40, centers=[[5, 0], [0, 5]], random_state=0)
    fitted = clone(estimator).set_params(class_weight={1 - kept: 0}, fit_intercept=intercept).fit(X, y)
    assert (fitted.predict(X if intercept else X[y == kept]) == kept).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(LinearSVC(class_weight={0: 0, 1: 0}), "0 for every class"), (SVC(class_weight={0: 0}), "two classes whose")],
)
def test_too_few_classes_with_weight_are_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([[0], [1]], [0, 1])
