"""Sequential minimal optimisation, as machine code and in NumPy."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

from autograd.compiler.capture import calls
from nn.estimators import SVC
from nn.estimators.solvers import pairs
from tests.nn.estimators.data import awkward, overlapping

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in divide")  # a fit keeps NumPy quiet


@pytest.fixture(autouse=True)
def no_trial(monkeypatch):
    monkeypatch.setattr(pairs._Trial, "steps", 0)


def problem(X, y, C):
    signs = 2.0 * y - 1
    return rbf_kernel(X), signs, np.zeros(len(y)), np.minimum(C * signs, 0), np.maximum(C * signs, 0)


@pytest.mark.parametrize("rows", [pairs.CAPACITY, 201, 7, 2])  # falling, so that each finds what the last has left
def test_the_program_takes_the_steps_that_the_loop_takes_in_numpy(rows):
    X, y = overlapping(1000)[0][:rows], np.arange(rows) % 2
    gram, gradient, duals, low, high = problem(X, y, 3.0)
    state = np.array([duals, gradient, low, high, gram.diagonal()])
    expected, steps = pairs._climb([slice(None)], np.argmax, gram, state, 1e-3, 500)
    assert steps > 0 and pairs._program()
    assert_array_equal(pairs._climbed(gram, state, 1e-3, 500)[0], expected)


@pytest.mark.parametrize("rows", [150, pairs.CAPACITY + 200])
def test_the_coefficients_are_those_of_libsvm(rows, either_backend):
    X, y = overlapping(rows)
    gram, *rest = problem(X, y, 2.0)
    theirs = svm.SVC(kernel="precomputed", C=2.0, tol=1e-8).fit(gram, y)
    duals = pairs.move_pairs(gram, *rest, 1e-6, np.inf)
    assert_array_equal(np.flatnonzero(duals), np.sort(theirs.support_))
    assert_allclose(duals[theirs.support_], theirs.dual_coef_[0], atol=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_equal_rows_of_two_classes_go_to_their_bounds(either_backend):
    X, y = awkward()["contradictions"]
    assert_allclose(SVC().fit(X, y).decision_function(X), svm.SVC().fit(X, y).decision_function(X), atol=1e-2)


@pytest.mark.parametrize(
    ("rows", "classes", "C", "is_long"), [(300, 3, 1, False), (1100, 2, 1, False), (300, 2, 1e3, True)]
)
def test_a_first_fit_builds_only_if_it_is_long_and_equals_the_second(rows, classes, C, is_long, monkeypatch):
    pytest.importorskip("llvmlite")
    asked, program = [], pairs._program
    monkeypatch.setattr(pairs, "_TRIAL_STEPS", 3000)
    monkeypatch.setattr(pairs._Trial, "steps", 3000)
    monkeypatch.setattr(pairs, "_program", lambda: asked.append(True) or program())
    first = SVC(C=C).fit(*overlapping(rows, classes))
    assert bool(asked) == is_long
    assert_array_equal(SVC(C=C).fit(*overlapping(rows, classes)).dual_coef_, first.dual_coef_)
    assert asked


def test_a_fit_needs_no_source(monkeypatch):
    expected = SVC().fit(*overlapping(100)).dual_coef_
    monkeypatch.setattr(calls, "rewritten", lambda function: None)
    monkeypatch.setattr(pairs, "_program", pairs._program.__wrapped__)
    assert pairs._program() is None
    assert_array_equal(SVC().fit(*overlapping(100)).dual_coef_, expected)


def test_it_gives_up_when_the_effort_is_spent():
    assert pairs.move_pairs(*problem(*overlapping(), 1e6), 1e-9, 1000) is None


def test_threads_do_not_share_their_rows():
    problems = [overlapping(rows) for rows in range(200, 520, 20)]

    def fitted(data):
        return SVC().fit(*data).dual_coef_

    with ThreadPoolExecutor(4) as pool:
        for found, data in zip(list(pool.map(fitted, problems)), problems, strict=True):
            assert_array_equal(found, fitted(data))


def test_a_small_fit_takes_little_memory():
    X, y = overlapping(40)
    SVC().fit(X, y)
    tracemalloc.start()
    try:
        SVC().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 5e5
    finally:
        tracemalloc.stop()
