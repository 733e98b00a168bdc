import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

from nn.estimators import SVC, LinearSVC, NotSeparableError
from nn.estimators.solvers import planes
from tests.nn.estimators.data import REAL, awkward, overlapping, raw, separable, standardised

pytestmark = pytest.mark.filterwarnings("error:.*did not converge")


def libsvm(**settings):
    return svm.SVC(kernel="linear", tol=1e-7, **settings)


def joint_objective(model, X, y, C):
    scores, own = X @ model.coef_.T + model.intercept_, np.eye(len(model.coef_))[y]
    return 0.5 * (model.coef_**2).sum() + C * ((scores + 1 - own).max(axis=1) - scores[own == 1]).sum()


@pytest.mark.parametrize("C", [0.001, 1, 30])
@pytest.mark.parametrize("name", REAL)
def test_one_against_all_matches_libsvm(name, C):
    X, y = standardised(name)
    ours, theirs = LinearSVC(C=C).fit(X, y), OneVsRestClassifier(libsvm(C=C)).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-2)


def test_all_against_all_matches_libsvm():
    X, y = standardised("wine")
    ours, theirs = OneVsOneClassifier(LinearSVC()).fit(X, y), libsvm().fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 50}])
def test_support_vectors_match_libsvm(class_weight):
    X, y = standardised("breast_cancer")
    ours, theirs = LinearSVC(class_weight=class_weight).fit(X, y), libsvm(class_weight=class_weight).fit(X, y)
    assert ours.support_.tolist() == theirs.support_.tolist()
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)
    assert_allclose(ours.dual_coef_ @ ours.support_vectors_, ours.coef_, atol=1e-4)
    assert ours.margin_ == pytest.approx(2 / np.linalg.norm(theirs.coef_), rel=1e-4)


@pytest.mark.parametrize("name", ["iris", "wine"])
@pytest.mark.parametrize("C", [0.1, 1, 10])
def test_crammer_singer_reaches_the_objective_of_liblinear(name, C):
    X, y = standardised(name)
    settings = {"multi_class": "crammer_singer", "fit_intercept": False, "C": C}
    ours, theirs = LinearSVC(**settings).fit(X, y), svm.LinearSVC(**settings, tol=1e-6, random_state=0).fit(X, y)
    assert joint_objective(ours, X, y, C) == pytest.approx(joint_objective(theirs, X, y, C), rel=1e-4)
    assert_allclose(ours.dual_coef_ @ ours.support_vectors_, ours.coef_, atol=1e-4)


def test_crammer_singer_on_two_classes_matches_liblinear():
    X, y = standardised("breast_cancer")
    settings = {"multi_class": "crammer_singer", "fit_intercept": False, "C": 0.1}
    theirs = svm.LinearSVC(**settings, tol=1e-7, random_state=0).fit(X, y)
    assert_allclose(LinearSVC(**settings).fit(X, y).coef_, theirs.coef_, atol=1e-3)


def test_crammer_singer_does_not_penalise_its_intercepts():
    X, y = raw("iris")
    near, far = (LinearSVC(multi_class="crammer_singer").fit(X + shift, y) for shift in (0, 1000))
    assert joint_objective(far, X + 1000, y, 1) == pytest.approx(joint_objective(near, X, y, 1), rel=1e-6)
    through_origin = LinearSVC(multi_class="crammer_singer", fit_intercept=False).fit(X, y)
    assert joint_objective(near, X, y, 1) < 0.9 * joint_objective(through_origin, X, y, 1)


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("name", awkward())
def test_awkward_data_has_a_certificate(name, C):
    """Weak duality: any feasible coefficients bound the minimum from below."""
    X, y = awkward()[name]
    model, signs = LinearSVC(C=C, tol=1e-6).fit(X, y), 2 * y - 1
    alphas = model.dual_coef_[0] * signs[model.support_]
    assert 0 < alphas.min() <= alphas.max() <= C * (1 + 1e-12)
    assert abs(model.dual_coef_.sum()) < 1e-6 * alphas.sum()
    hinge = np.maximum(0, 1 - signs * model.decision_function(X) - 1e-7).sum()
    dual = alphas.sum() - 0.5 * ((model.dual_coef_ @ (model.support_vectors_ - X.mean(axis=0))) ** 2).sum()
    assert 0.5 * (model.coef_**2).sum() + C * hinge == pytest.approx(dual, rel=1e-4)


def test_many_features_of_which_one_is_huge():
    X, y = awkward()["very wide"]
    X[:, 7] *= 1e9
    model = LinearSVC().fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() == pytest.approx(1, abs=1e-4)
    assert model.margin_ == pytest.approx(LinearSVC().fit(np.delete(X, 7, axis=1), y).margin_, rel=0.05)


def test_hard_margin_by_hand():
    model = LinearSVC(C=np.inf).fit([[0, 0], [-1, -3], [2, 2], [5, 1]], [-1, -1, 1, 1])
    assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0.5, -1], atol=1e-5)
    assert model.support_.tolist() == [0, 2]
    assert model.margin_ == pytest.approx(8**0.5, rel=1e-5)


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
@pytest.mark.parametrize("estimator", [LinearSVC(C=np.inf), SVC(kernel="linear", C=np.inf)], ids=repr)
def test_hard_margin_scales_with_the_data(estimator, size):
    X, y = separable()
    expected = 2 / np.linalg.norm(libsvm(C=1e6).fit(X, y).coef_)
    assert estimator.fit(X * size, y).margin_ == pytest.approx(expected * size, rel=1e-3)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        raw("breast_cancer"),
        (separable()[0] * np.logspace(-6, 6, 6) + 1, separable()[1]),
        (np.array([[0, 0.1], [1, 0.1], [1 + 1e-7, 0.1], [2, 0.1]]), np.array([0, 0, 1, 1])),
        (np.array([[0], [1], [1 + 1e-9], [2]]), np.array([0, 0, 1, 1])),
        separable(5000),
        awkward()["very wide"],
    ],
)
def test_hard_margin_is_found_however_thin(X, y):
    assert ((2 * y - 1) * LinearSVC(C=np.inf).fit(X, y).decision_function(X)).min() == pytest.approx(1, abs=1e-4)


def test_separability_agrees_with_a_linear_program():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(30):
        X, signs = rng.normal(size=(12, 5)), rng.permutation([-1, 1] * 6)
        constraints = -signs[:, None] * np.column_stack([X, np.ones(len(X))])
        verdicts.append(scipy.optimize.linprog(np.zeros(6), constraints, -np.ones(12), bounds=(None, None)).success)
        X = X * 10 ** rng.uniform(-4, 4, 5)
        if verdicts[-1]:
            assert LinearSVC(C=np.inf).fit(X, signs).score(X, signs) == 1
        else:
            with pytest.raises(NotSeparableError, match="No plane separates"):
                LinearSVC(C=np.inf).fit(X, signs)
    assert 5 < sum(verdicts) < 25


@pytest.mark.parametrize("X", [separable()[0], awkward()["very wide"][0]], ids=["tall", "wide"])
def test_one_contradiction_leaves_no_hard_margin(X):
    y = X[:, 0] > 0
    with pytest.raises(NotSeparableError, match="finite C"):
        LinearSVC(C=np.inf).fit(np.vstack([X, X[:1]]), np.append(y, ~y[0]))


def test_hard_margin_with_many_classes():
    with pytest.raises(NotSeparableError, match="class 1 against the rest"):
        LinearSVC(C=np.inf).fit(*raw("iris"))
    joint = LinearSVC(C=np.inf, multi_class="crammer_singer")
    with pytest.raises(NotSeparableError):
        joint.fit(*raw("iris"))
    scores = np.sort(joint.fit(*raw("wine")).decision_function(raw("wine")[0]))
    assert (scores[:, -1] - scores[:, -2]).min() == pytest.approx(1, abs=1e-4)
    assert joint.score(*raw("wine")) == 1


def test_hard_margin_through_the_origin():
    with pytest.raises(NotSeparableError, match="through the origin"):
        LinearSVC(C=np.inf, fit_intercept=False).fit([[1], [2]], [0, 1])


def test_a_fit_that_does_not_converge_says_so():
    with pytest.warns(ConvergenceWarning):
        assert LinearSVC(max_iter=2).fit(*overlapping()).n_iter_ == 2


def test_too_many_weights_are_refused(monkeypatch):
    monkeypatch.setattr(planes, "MAX_WEIGHTS", 10)
    with pytest.raises(ValueError, match=r"at most 10 weights.*need 12"):
        LinearSVC(multi_class="crammer_singer").fit(*raw("iris"))
