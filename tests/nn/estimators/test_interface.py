"""The estimators among scikit-learn's tools."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from threadpoolctl import threadpool_info

import autograd
from nn.estimators import SVC, LinearSVC, LogisticRegression, MLPClassifier, MLPRegressor
from nn.estimators.solvers import terms
from tests.nn.estimators.data import overlapping, raw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NETWORK = {"hidden_layer_sizes": 8, "learning_rate_init": 0.05, "max_iter": 40, "random_state": 0}
GRIDS = [
    (LogisticRegression(), {"C": [0.1, 10]}),
    (LinearSVC(), {"C": [0.1, 10]}),
    (SVC(), {"C": [0.5, 10], "gamma": [0.1, 0.3]}),
    (MLPClassifier(**NETWORK), {"alpha": [1e-3, 0.1], "learning_rate_init": [0.03, 0.1]}),
    (MLPRegressor(**NETWORK), {"alpha": [1e-3, 0.1]}),
]
each_estimator = pytest.mark.parametrize("estimator", [model for model, _ in GRIDS], ids=lambda x: type(x).__name__)


def flowers(estimator):
    X, y = raw("iris")
    names = pd.Series(np.array(["setosa", "versicolor", "virginica"])[y])
    order = np.random.default_rng(0).permutation(len(X))
    return pd.DataFrame(X, columns=list("abcd")).iloc[order], (names if is_classifier(estimator) else y)[order]


def search(jobs=None):
    """Every estimator's grid, as one search per estimator."""
    return [
        GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model)]),
            {f"model__{name}": values for name, values in grid.items()},
            cv=2,
            n_jobs=jobs,
            error_score="raise",
        ).fit(*flowers(model))
        for model, grid in GRIDS
    ]


@pytest.fixture(scope="module")
def serial():
    return search()


def assert_same_results(searches, serial):
    for found, expected in zip(searches, serial, strict=True):
        assert_array_equal(found.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
        assert found.best_params_ == expected.best_params_


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC, SVC, MLPClassifier, MLPRegressor])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_checks_of_scikit_learn(kind):
    check_estimator(kind())
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_grid_search_on_dataframes_and_string_labels(serial):
    for found in serial:
        assert found.best_score_ > 0.85
        X, y = flowers(found)
        if is_classifier(found):
            assert set(found.predict(X)) == set(y)


def test_two_jobs_give_the_serial_result(serial):
    assert_same_results(search(jobs=2), serial)


def test_a_dask_cluster_gives_the_serial_result(serial):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**settings, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert_same_results(search(jobs=-1), serial)


def test_fits_on_threads_agree_and_give_blas_its_threads_back():
    X, y = overlapping()
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        weights = list(pool.map(lambda _: LinearSVC().fit(X, y).coef_, range(8)))
    assert np.ptp(weights, axis=0).max() == 0
    assert threadpool_info() == before


@pytest.mark.parametrize(("estimator", "grid"), GRIDS, ids=[type(model).__name__ for model, _ in GRIDS])
def test_a_grid_search_compiles_nothing_twice(estimator, grid, monkeypatch):
    pytest.importorskip("llvmlite")
    from autograd.compiler.llvm import target

    X, y = overlapping(401)
    clone(estimator).fit(X, y).fit(X, y).predict(X[:200])  # SVC builds its loop for the second fit
    compiled, link = [], target._link
    monkeypatch.setattr(target, "_link", lambda *args: compiled.append(args) or link(*args))
    GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(X, y)
    assert not compiled
    novel = np.random.default_rng().random()
    autograd.compile(lambda x: x * novel, 0.0)(1.0)
    assert len(compiled) == 1  # so the count would have seen it


@pytest.mark.parametrize(
    ("estimator", "term", "program"),
    [
        (LogisticRegression(), "log_loss", "_log_loss_program"),
        (LinearSVC(), "lagrangian", "_lines"),
        (LinearSVC(multi_class="crammer_singer"), "lagrangian", "_lagrangian_program"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_fit_follows_the_gradient_of_the_stated_objective(estimator, term, program, monkeypatch):
    """Cutting the scores out of the engine's graph leaves the weights where they started."""
    stated = getattr(terms, term)
    monkeypatch.setattr(terms, term, lambda scores, *rest: stated(autograd.stop_gradient(scores), *rest))
    monkeypatch.setattr(terms, program, getattr(terms, program).__wrapped__)
    assert not clone(estimator).set_params(max_iter=1).fit(*overlapping(classes=3)).coef_.any()


@each_estimator
def test_the_model_can_be_pickled_and_drawn(estimator):
    X, y = overlapping(40)
    fitted = clone(estimator).fit(X, y)
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.predict(X), fitted.predict(X))
    output = copy.model_(X[0])
    assert output.data == pytest.approx(fitted.model_.predict(X)[0])
    assert "->" in autograd.draw(output).source


@each_estimator
def test_the_model_alone_refuses_reordered_columns(estimator):
    X, y = flowers(estimator)
    model = clone(estimator).fit(X, y).model_
    with pytest.raises(ValueError, match="another order"):
        model.predict(X[list("dcba")])


@each_estimator
def test_containers_do_not_change_the_result(estimator):
    X, y = overlapping(40)
    X = np.round(X * 3)
    expected = clone(estimator).fit(X, y).model_.get_weights()
    for held in (X.tolist(), np.asfortranarray(X), X.astype(np.int8), scipy.sparse.csc_array(X)):
        assert_allclose(clone(estimator).fit(held, y).model_.get_weights(), expected)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0.0], [np.nan]], [0, 1], "NaN"),
        ([[0.0], [np.inf]], [0, 1], "infinity"),
        ([[0.0], [1.0]], [0, 1, 1], "inconsistent numbers of samples"),
        ([0.0, 1.0], [0, 1], "2D array"),
        ([[], []], [0, 1], "0 feature"),
    ],
)
def test_plain_arrays_are_checked_like_other_data(X, y, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(np.array(X), np.array(y))


def test_a_sparse_matrix_too_large_to_write_out_is_refused():
    with pytest.raises(ValueError, match="made dense"):
        LogisticRegression().fit(scipy.sparse.csr_array((1000, 10**6)), np.arange(1000) % 2)


def test_a_failed_fit_leaves_no_mixture_of_two():
    model = LinearSVC(C=np.inf).fit([[0], [1]], ["a", "b"])
    with pytest.raises(ValueError, match="No plane"):
        model.fit([[0], [0]], ["c", "d"])
    with pytest.raises(NotFittedError):
        model.predict([[0]])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(C=0), "C must be a number above 0"),
        (LogisticRegression(fit_intercept="no"), "fit_intercept must be one of"),
        (LogisticRegression(class_weight={0: -1}), "class_weight"),
        (LinearSVC(C=np.nan), "C must be"),
        (LinearSVC(multi_class="ovo"), "'ovr', 'crammer_singer'"),
        (SVC(gamma="wide"), "'scale', 'auto'"),
        (SVC(kernel="poly", coef0=-1), "coef0"),
        (SVC(max_iter=0), "max_iter"),
        (MLPClassifier((4, 0)), "hidden_layer_sizes"),
        (MLPRegressor(activation="gelu"), "'relu', 'tanh'"),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*overlapping(40))
