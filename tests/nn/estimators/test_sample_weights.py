"""`sample_weight`: a row of weight 3 counts as three rows, and one of weight 0 as none."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, neural_network, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.validation import has_fit_parameter

from nn.estimators import SVC, LinearSVC, LogisticRegression, MLPClassifier, MLPRegressor
from tests.nn.estimators.data import overlapping, separable

pytestmark = pytest.mark.filterwarnings("error:.*did not converge", "ignore:MLP", "error::RuntimeWarning")

CONVEX = [
    LogisticRegression(),
    LinearSVC(),
    LinearSVC(multi_class="crammer_singer"),
    SVC(tol=1e-6),
    SVC(kernel="linear", tol=1e-6),
    SVC(kernel="poly", coef0=1, tol=1e-6),
]
NETWORK = {"hidden_layer_sizes": 4, "learning_rate_init": 0.05, "max_iter": 30, "alpha": 3.0, "random_state": 0}
ONE_OF_EACH = [LogisticRegression(), LinearSVC(), SVC(), MLPClassifier(**NETWORK), MLPRegressor(**NETWORK)]


def uneven(y):
    """Weights that favour the later classes."""
    return np.random.default_rng(0).exponential(size=len(y)) * (1 + y)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4}], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", CONVEX, ids=repr)
def test_whole_weights_repeat_or_remove_rows(estimator, classes, class_weight):
    X, y = overlapping(120, classes)
    counts, estimator = uneven(y).astype(int), clone(estimator).set_params(class_weight=class_weight)
    weighted = clone(estimator).fit(X, y, counts)
    repeated = estimator.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-3)
    assert counts[getattr(weighted, "support_", counts > 0)].all()


@pytest.mark.parametrize("class_weight", [None, {0: 4}], ids=str)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (LogisticRegression(), linear_model.LogisticRegression(tol=1e-9, max_iter=1000)),
        (SVC(gamma=0.2), svm.SVC(gamma=0.2, tol=1e-6)),
        (SVC(kernel="linear"), svm.SVC(kernel="linear", tol=1e-6)),
    ],
    ids=["logistic", "rbf", "linear"],
)
def test_scores_match_scikit_learn(ours, theirs, classes, class_weight):
    X, y = overlapping(150, classes)
    ours, theirs = (clone(model).set_params(class_weight=class_weight).fit(X, y, uneven(y)) for model in (ours, theirs))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)


def test_one_against_all_matches_libsvm_with_routed_weights():
    X, y = overlapping(150, 3)
    with sklearn.config_context(enable_metadata_routing=True):
        libsvm = svm.SVC(kernel="linear", tol=1e-6).set_fit_request(sample_weight=True)
        theirs = OneVsRestClassifier(libsvm).fit(X, y, sample_weight=uneven(y))
    assert_allclose(LinearSVC().fit(X, y, uneven(y)).decision_function(X), theirs.decision_function(X), atol=5e-3)


def test_many_rows_match_libsvm():
    X, y = overlapping(1300)
    ours, theirs = (model.fit(X, y, uneven(y)) for model in (SVC(gamma=0.1), svm.SVC(gamma=0.1, tol=1e-6)))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_calibrated_with_the_weights(classes, routing):
    X, y = overlapping(150, classes)
    settings = {"gamma": 0.2, "class_weight": {0: 2}}
    theirs = CalibratedClassifierCV(svm.SVC(**settings), ensemble=False).fit(X, y, uneven(y))
    with sklearn.config_context(enable_metadata_routing=routing):
        ours = SVC(probability=True, **settings).fit(X, y, uneven(y))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("class_weight", ["balanced", {2: 3}], ids=str)
@pytest.mark.parametrize("estimator", [*CONVEX, SVC(probability=True)], ids=repr)
def test_a_class_without_weight_keeps_its_place_and_is_never_predicted(estimator, class_weight):
    X, y = overlapping(120, 4)
    estimator, kept = clone(estimator).set_params(class_weight=class_weight), y != 1
    weighted, without = clone(estimator).fit(X, y, kept), estimator.fit(X[kept], y[kept])
    assert weighted.classes_.tolist() == [0, 1, 2, 3]
    assert_array_equal(weighted.predict(X), without.predict(X))
    if hasattr(estimator, "predict_proba"):
        assert_allclose(weighted.predict_proba(X), np.insert(without.predict_proba(X), 1, 0, axis=1), atol=1e-4)


@pytest.mark.parametrize("estimator", [LinearSVC(C=np.inf), SVC(C=np.inf)], ids=repr)
def test_a_hard_margin_asks_only_which_rows_count(estimator):
    X, y = separable(100)
    estimator = clone(estimator).set_params(**{"gamma": 0.1} if isinstance(estimator, SVC) else {})
    weighted = clone(estimator).fit(np.vstack([X, X[:1]]), np.append(y, 1 - y[0]), np.append(uneven(y), 0))
    assert_allclose(weighted.decision_function(X), estimator.fit(X, y).decision_function(X), atol=1e-6)


@pytest.mark.parametrize("slight", [1e-20, 1e-310])
@pytest.mark.parametrize("estimator", CONVEX, ids=repr)
def test_weights_as_slight_as_boosting_makes_them(estimator, slight):
    X, y = overlapping(120, 3)
    weights = np.where(np.arange(len(y)) % 3, uneven(y), slight)
    expected = clone(estimator).fit(X, y, np.where(weights > slight, weights, 0)).decision_function(X)
    assert_allclose(clone(estimator).fit(X, y, weights).decision_function(X), expected, atol=1e-3)


@pytest.mark.parametrize("digits", [2, 4, 16])
def test_weights_of_many_sizes_take_few_steps(digits):
    X, y = separable(900)
    for weights in (10 ** np.random.default_rng(0).uniform(-digits, 0, len(y)), np.where(y, 1, 0.1**digits)):
        assert LinearSVC(C=1e5).fit(X, y, weights).n_iter_ < 50


@pytest.mark.parametrize("solver", ["lbfgs", "sgd", "adam"])
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_a_network_takes_the_steps_that_it_would_on_repeated_rows(kind, solver):
    X, y = overlapping(60, 3)
    counts, network = uneven(y).astype(int), kind(**NETWORK, solver=solver)
    weighted, repeated = clone(network).fit(X, y, counts), network.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.loss_curve_, repeated.loss_curve_, rtol=1e-6)
    assert_allclose(weighted.model_.get_weights(), repeated.model_.get_weights(), atol=1e-5)


@pytest.mark.parametrize("settings", [{"solver": "lbfgs"}, {"batch_size": 50, "n_iter_no_change": 300}], ids=str)
def test_a_network_with_no_hidden_layer_is_weighted_ridge_regression(settings):
    X, y = overlapping(100)
    ours = MLPRegressor((), alpha=30, tol=1e-9, max_iter=1500, random_state=0, learning_rate_init=0.003, **settings)
    penalty = 30 * len(X) / settings.get("batch_size", len(X))  # it is counted once in each batch
    theirs = linear_model.Ridge(alpha=penalty).fit(X, y, uneven(y))
    assert_allclose(ours.fit(X, y, uneven(y)).predict(X), theirs.predict(X), atol=2e-2)


def test_a_network_with_no_hidden_layer_matches_scikit_learn():
    X, y = overlapping(100, 3)
    settings = {"hidden_layer_sizes": (), "solver": "lbfgs", "alpha": 5, "tol": 1e-8, "random_state": 0}
    if not has_fit_parameter(theirs := neural_network.MLPClassifier(**settings), "sample_weight"):
        pytest.skip("scikit-learn's networks take weights from 1.7")
    ours = MLPClassifier(**settings).fit(X, y, uneven(y))
    assert_allclose(ours.predict_proba(X), theirs.fit(X, y, uneven(y)).predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_early_stopping_scores_the_held_out_rows_by_their_weights(kind):
    """A third of the rows say the opposite, but count for next to nothing."""
    X, y = separable(600)
    y, is_wrong = y if kind is MLPClassifier else X[:, 0], np.arange(600) % 3 == 0
    network = kind(**NETWORK | {"alpha": 1e-3}, early_stopping=True)
    assert network.fit(X, np.where(is_wrong, 1 - y, y), np.where(is_wrong, 1e-6, 1)).best_validation_score_ > 0.94


@pytest.mark.parametrize("estimator", ONE_OF_EACH, ids=repr)
def test_containers_do_not_change_the_result(estimator):
    X, y = overlapping(40)
    weights = np.arange(40) % 3
    for held, plain in (
        (weights.tolist(), weights),
        (pd.Series(weights, index=range(40, 0, -1), dtype="Int8"), weights),
        (weights > 0, np.sign(weights)),
        (2, np.full(40, 2.0)),
    ):
        found, expected = (clone(estimator).fit(X, y, each).model_.get_weights() for each in (held, plain))
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1, 1], r"each of 4 rows but has shape \(3,\)"),
        ([[1, 1]] * 4, r"shape \(4, 2\)"),
        ([1, 1, -2, 1], "negative but is -2.0 at row 2"),
        ([1, np.nan, 1, 1], "sample_weight.*row 1"),
        ([np.inf, 1, 1, 1], "sample_weight.*row 0"),
        ([0, 0, 0, 0], "zero for every row"),
        (["1", "1", "1", "1"], "sample_weight"),
    ],
    ids=str,
)
@pytest.mark.parametrize("estimator", ONE_OF_EACH, ids=repr)
def test_bad_weights_are_named(estimator, weights, message):
    with pytest.raises((ValueError, TypeError), match=message):
        clone(estimator).fit([[0], [1], [2], [3]], [0, 0, 1, 1], weights)


@pytest.mark.parametrize(
    ("estimator", "weights", "message"),
    [
        (LinearSVC(class_weight={0: 0}), [1, 1, 0, 0], "0 for every class that has any sample_weight"),
        (SVC(), [1, 1, 0, 0], "two classes whose class_weight and sample_weight"),
        (SVC(probability=True), [1, 1, 1, 0], "1 has one with weight"),
    ],
    ids=repr,
)
def test_too_few_rows_with_weight_are_refused(estimator, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([[0], [1], [2], [3]], [0, 0, 1, 1], weights)
