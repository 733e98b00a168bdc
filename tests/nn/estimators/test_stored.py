"""Estimators that were stored with `joblib.dump`."""

import copy
import io
import json
import pickle
from pathlib import Path

import joblib
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import autograd
import nn
from nn.estimators import states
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


class Naming(pickle.Unpickler):
    """Notes the classes and functions of ours that a pickle names."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.named = set()

    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.split(".")[0] in ("autograd", "nn"):
            self.named.add(found)
        return found


@pytest.mark.parametrize("name", EXPECTED)
def test_stored_again_it_is_whole_and_names_only_what_is_public(name):
    reader = Naming(pickle.dumps(stored(name)))
    assert_same(released.seen(reader.load()), EXPECTED[name], name)
    public = [getattr(package, name) for package in (autograd, nn.estimators) for name in package.__all__]
    assert reader.named and all(named in public for named in reader.named)


def test_a_setting_that_the_release_lacked_has_its_default():
    assert stored("logistic-two").random_state is None and stored("unfitted-linearsvc").random_state is None


def test_the_model_of_a_stored_estimator_refuses_reordered_columns(tmp_path):
    joblib.dump(old := stored("svc-rbf-frame"), tmp_path / "new")
    for estimator in (old, joblib.load(tmp_path / "new"), joblib.load(tmp_path / "new", mmap_mode="r")):
        assert_array_equal(estimator.predict(released.FRAME), old.predict(released.FRAME))
        with pytest.raises(ValueError, match="another order"):
            estimator.model_.predict(released.FRAME[["height", "width"]])


def test_what_a_user_changed_is_kept():
    estimator = stored("svc-poly-two")
    estimator.model_.set_weights(estimator.model_.get_weights() / 2)
    estimator.model_.layers += [autograd.tanh, nn.Neuron(1, "tanh", seed=0)]
    estimator.note = "tuned"
    twin = copy.deepcopy(estimator)
    assert twin.note == "tuned" and twin.model_ is not estimator.model_
    assert_array_equal(twin.model_.get_weights(), estimator.model_.get_weights())
    assert_array_equal(twin.model_.predict(released.X), estimator.model_.predict(released.X))


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(states, "VERSION", states.VERSION + 1)
        data = pickle.dumps(stored("logistic-two"))
    with pytest.raises(ValueError, match=r"LogisticRegression was stored in format 2.*upgrade"):
        pickle.loads(data)
