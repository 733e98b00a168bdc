"""Estimators that were stored with `joblib.dump`."""

import json
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from tests.nn.estimators import released

FOLDER = Path(__file__).parents[2] / "fixtures" / "estimators-0.1.0"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


def stored(name):
    return joblib.load(FOLDER / f"{name}.joblib")


def assert_same(found, expected, where):
    if isinstance(expected, dict):
        for name in expected:
            assert_same(found[name], expected[name], name)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, where)
    else:
        assert found == (pytest.approx(expected, rel=1e-6, abs=1e-6) if type(expected) is float else expected), where


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_estimator_opens_whole(name):
    assert_same(released.seen(stored(name)), EXPECTED[name], name)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("unfitted") or name.endswith("two")])
def test_a_released_estimator_can_be_cloned_and_fitted_again(name):
    estimator = stored(name)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    X, y = released.X, released.CLASSES
    assert_array_equal(clone(estimator).fit(X, y).predict(X), estimator.fit(X, y).predict(X))
