from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import nn
from nn.estimators import LogisticRegression

X = np.random.default_rng(0).normal(5, 3, size=(6, 2))
Pair = namedtuple("Pair", "mean name")


@dataclass(frozen=True, slots=True)
class Frozen:
    mean: object


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


class Centred(nn.Module):
    def __init__(self, kept, read=None):
        self.layer, self.kept, self.read = nn.Neuron(2, None), kept, read

    def __call__(self, x):
        return self.layer(x - np.asarray(self.read(self.kept)))


@pytest.mark.parametrize(
    ("keep", "read"),
    [
        (lambda X: X.mean(0), lambda kept: kept),
        (lambda X: X.mean(), lambda kept: kept),
        (lambda X: float(X.mean()), lambda kept: kept),
        (lambda X: X.mean(0).tolist(), lambda kept: kept),
        (lambda X: pd.DataFrame(X, columns=["a", "b"]).mean(), lambda kept: kept[["b", "a"]]),
        (lambda X: {"mean": X.mean(0), 3: (X.std(), X)}, lambda kept: kept["mean"] + kept[3][0]),
        (lambda X: {"mean": float(X.mean()), "name": "text"}, lambda kept: kept["mean"]),
        (lambda X: (("text", X.mean(0), X.std()), None), lambda kept: kept[0][1] + kept[0][2]),
        (lambda X: {"mean": float(X.mean()), "name": "text"}, lambda kept: next(iter(kept.values()))),
        (lambda X: OrderedDict(a=X.mean()), lambda kept: sum(kept.values())),
        (lambda X: Counter(X.astype(int).flat), lambda kept: kept[5] + kept[-99] + len(kept)),
        (lambda X: defaultdict(float, {(int(X.max()), "a"): 1.0}), lambda kept: kept[int(X.max()), "a"] + kept[0]),
        (lambda X: deque([*X[X > 9].tolist(), 1], 20), lambda kept: sum(kept) + kept.maxlen),
        (lambda X: Pair(X.mean(), "text"), lambda kept: kept.mean),
        (lambda X: Frozen(X.mean(0)), lambda kept: kept.mean),
        (lambda X: SimpleNamespace(mean=X.mean()), lambda kept: kept.mean),
        (lambda X: partial(np.add, X.mean(0)), lambda kept: kept(1)),
        (lambda X: StandardScaler().fit(X), lambda kept: kept.mean_ / kept.scale_),
    ],
)
def test_the_loaded_model_computes_with_the_saved_numbers(keep, read, path):
    saved, fresh = Centred(keep(X), read), Centred(keep(X**2), read)
    nn.save(saved, path)
    assert nn.load(path, into=fresh)(X[0]).data == saved(X[0]).data


@pytest.mark.parametrize(
    "array",
    [
        np.asfortranarray(X.astype(np.float16)),
        X[::-2] > 5,
        np.array([2**63 - 1]),
        np.array(np.nan),
        np.zeros((0, 3), np.uint8),
        np.ma.masked_less(X, 5),
    ],
)
@pytest.mark.parametrize("placeholder", [None, [], np.zeros(0)])
def test_an_array_comes_back_as_it_was(array, placeholder, path):
    nn.save(Centred(array), path)
    loaded = nn.load(path, into=Centred(placeholder)).kept
    assert type(loaded) is type(array) and loaded.dtype == array.dtype and loaded.flags.writeable
    np.testing.assert_equal(loaded.tolist(), array.tolist())


def test_a_table_comes_back_with_its_labels_and_types(path):
    columns = {"x": [0.1, np.nan], "n": pd.array([1, None]), "s": ["a", None], "c": pd.Categorical(["u", "v"])}
    table = pd.DataFrame(columns, pd.to_datetime(["2020-01-01", "2021-02-03"]))
    nn.save(Centred(table), path)
    pd.testing.assert_frame_equal(nn.load(path, into=Centred(None)).kept, table)


def test_a_rebuilt_model_gets_its_arrays(path):
    model = nn.MLP(2, [1])
    model.mean = X.astype(">f8")
    nn.save(model, path)
    np.testing.assert_array_equal(nn.load(path).mean, X)


def test_load_leaves_the_users_arrays_and_unread_settings_alone(path):
    saved, mine = Centred(np.ones(2)), np.zeros(2)
    fresh = Centred(mine)
    saved.settings, fresh.settings = SimpleNamespace(lr=0.1), SimpleNamespace(lr=0.5)
    saved.optimizer = nn.Adam(saved.parameters())
    saved.optimizer.step()
    nn.save(saved, path)
    nn.load(path, into=fresh)
    assert fresh.kept.tolist() == [1, 1] and mine.tolist() == [0, 0] and fresh.settings.lr == 0.5


@pytest.mark.parametrize(
    ("stored", "given", "message"),
    [
        (np.ones(2), np.ones(3), r"'kept' has shape \(2,\) in the file but \(3,\)"),
        (None, np.ones(2), "the file has no 'kept'"),
        (np.ones(2), print, "no place for the numbers in 'kept'"),
        (SimpleNamespace(mean=X), None, r"no place for the numbers in 'kept\.mean'"),
    ],
)
def test_constants_that_do_not_match_change_nothing(stored, given, message, path):
    nn.save(Centred(stored), path)
    before = (fresh := Centred(given)).get_weights()
    with pytest.raises(ValueError, match=message):
        nn.load(path, into=fresh)
    assert (fresh.get_weights() == before).all() and fresh.kept is given


@pytest.mark.parametrize(
    "odd", [scipy.sparse.eye_array(2), np.ones(2, complex), np.ones(2, "f8,f8"), pd.Series([print])]
)
def test_numbers_that_a_file_cannot_hold_are_refused(odd, path):
    with pytest.raises(TypeError, match=r"kept is a .* cannot hold"):
        nn.save(Centred(odd), path)


@pytest.mark.parametrize("axis", [0, None])
def test_a_variable_that_has_changed_is_named(axis, path):
    def make(X):
        mean = X.mean(axis)
        return nn.Sequential(lambda x: x - mean, nn.Neuron(2, None))

    nn.save(saved := make(X), path)
    assert nn.load(path, into=make(X[::-1]))(X[0]).data == pytest.approx(saved(X[0]).data)
    with pytest.raises(ValueError, match=r"mean \(a variable that <lambda> reads\) has changed from"):
        nn.load(path, into=make(X + 0.01))


@pytest.mark.parametrize(
    ("keep", "read"),
    [
        (lambda X: LinearRegression().fit(X, np.arange(6)), lambda kept: kept.coef_),
        (lambda X: np.poly1d(X[0]), lambda kept: kept(2)),
        (lambda X: scipy.stats.linregress(*X.T), lambda kept: kept.slope),
        (lambda X: Fraction(X.max()), float),
        (lambda X: pd.Index(X[0]), lambda kept: kept),
    ],
)
def test_numbers_that_cannot_be_put_back_are_compared(keep, read, path):
    nn.save(saved := Centred(keep(X), read), path)
    assert nn.load(path, into=Centred(keep(X), read))(X[0]).data == saved(X[0]).data
    with pytest.raises(ValueError, match=r"Centred\.kept.* has changed"):
        nn.load(path, into=Centred(keep(X**2), read))


def test_the_model_of_an_estimator_is_not_lost(path):
    with pytest.raises(ValueError, match=r"Centred\.kept\.model_.*does not hold"):
        nn.save(Centred(LogisticRegression().fit(X, [0, 1] * 3), lambda kept: kept.model_([1, 2])), path)


def test_data_that_no_call_reads_is_no_obstacle(path):
    saved, fresh = Centred(1.0), Centred(2.0)
    saved.rows, fresh.rows = X, X[:3]
    saved.spectrum = fresh.spectrum = np.fft.fft(X)
    saved.groups = pd.DataFrame(X).groupby([0, 1]).size()
    nn.save(saved, path)
    assert nn.load(path, into=fresh).kept == 1 and fresh.rows.shape == X.shape
