import json
import os
import pickle
import random
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import autograd
import nn
from autograd import Value, numbers
from tests.nn.storage import version_1_models

FIXTURE = Path(__file__).parents[2] / "fixtures" / "version-1" / "mlp.safetensors"
ROWS = np.random.default_rng(0).normal(size=(4, 3))
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def outputs(model):
    return np.array([numbers(model(row)) for row in ROWS])


def rewrite(path, tensors=None, **changes):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() | {f"glassgrad.{key}": value for key, value in changes.items()}
    save_file(load_file(path) | (tensors or {}), path, metadata)


def tied():
    layer = nn.Layer(3, 3, "tanh", seed=1)
    return nn.Sequential(layer, layer, nn.Neuron(3, None, seed=2))


def edited():
    model = nn.MLP(3, [4, 4, 2], seed=0)
    model.layers[1].activation = "softplus"
    model.layers.append(nn.Layer(2, 1, None, seed=1))
    return model


class Mixed(nn.Module):
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.body = nn.MLP(3, [4, 2], seed=seed)
        self.heads = {"a": nn.Neuron(2, seed=seed), "b": [nn.Neuron(2, "tanh", seed=seed + 1)]}
        self.scale = Value(rng.normal())
        self.shifts = [Value(x) for x in rng.normal(size=2)]
        self.matrix = np.array([[Value(x) for x in row] for row in rng.normal(size=(2, 3))])
        self.itself, self.note, self.product = self, "ignored", self.scale * 2

    def __call__(self, x):
        h = self.body(x)
        return self.scale * self.heads["a"](h) + self.heads["b"][0](h) + self.shifts[1] + self.matrix[1, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.MLP(3, [5, 4, 1], seed=0),
        lambda: nn.MLP(3, [5, 2], "tanh", "softmax", seed=0, dtype="float32"),
        lambda: nn.MLP(3, [2] * 12, "tanh", seed=0),
        lambda: nn.Layer(3, 2, "sigmoid", seed=0),
        lambda: nn.Neuron(3, None, seed=0),
        lambda: nn.Layer(3, 4, "tanh", seed=0).neurons[2],
        lambda: nn.Sequential(nn.MLP(3, [4, 3], seed=0), autograd.tanh, nn.Layer(3, 2, None, seed=1), nn.log_softmax),
        tied,
        edited,
    ],
)
def test_a_model_comes_back_bit_for_bit(make, path):
    model = make()
    nn.save(model, path)
    loaded = nn.load(str(path))
    assert type(loaded) is type(model) and repr(loaded) == repr(model)
    np.testing.assert_array_equal(loaded.get_weights(), model.get_weights())
    np.testing.assert_allclose(outputs(loaded), outputs(model), rtol=1e-14)


def test_dtype_ties_and_odd_numbers_survive(path):
    nn.save(tied(), path)
    loaded = nn.load(path)
    assert loaded.layers[0] is loaded.layers[1]
    layer = nn.Layer(3, 1, dtype="float32")
    layer.weight = [[np.nan, -np.inf, 1e-42]]
    nn.save(layer, path)
    assert nn.load(path).dtype == np.float32
    np.testing.assert_array_equal(nn.load(path).weight, layer.weight)


def test_a_loaded_model_learns_and_leaves_the_file_and_the_random_state_alone(path):
    nn.save(nn.MLP(3, [4, 1], "tanh", seed=0), path)
    data, state = path.read_bytes(), random.getstate()
    model = nn.load(path)
    (before := model(ROWS[0])).backward()
    nn.SGD(model.parameters(), lr=0.01).step()
    assert model(ROWS[0]).data < before.data
    assert path.read_bytes() == data and random.getstate() == state


def test_the_version_1_file_still_loads():
    model = nn.load(FIXTURE)
    first, second = np.arange(12).reshape(4, 3) / 8 - 0.5, np.arange(8).reshape(2, 4) / 4 - 1
    expected = 1 / (1 + np.exp(-(np.maximum(ROWS @ first.T + [0.5, -0.5, 0.25, 0], 0) @ second.T + [1, -1])))
    assert repr(model) == "MLP(Layer(3, 4, relu), Layer(4, 2, sigmoid))"
    np.testing.assert_allclose(outputs(model), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (version_1_models.stack, [-1.0817352808671972, -0.41401164043218686]),
        (version_1_models.Containers, 0.7622944039454278),
        (version_1_models.Listed, -11.79441155892015),
        (version_1_models.Noting, -1.7944115589201497),
    ],
)
@pytest.mark.filterwarnings("error")
def test_version_1_files_give_what_the_release_computed(make, expected, path):
    into = None if make is version_1_models.stack else make(2)
    model = nn.load(FIXTURE.with_stem(make.__name__.lower()), into)
    assert numbers(model(version_1_models.ROW)) == pytest.approx(expected, rel=1e-13)
    nn.save(model, path)
    assert numbers(nn.load(path, make(3))(version_1_models.ROW)) == pytest.approx(expected, rel=1e-13)


def test_weights_that_version_1_did_not_store_are_named():
    model = version_1_models.Noting(2)
    model.more = SimpleNamespace(scale=Value(2))
    with pytest.warns(UserWarning, match=r"more\.scale"):
        nn.load(FIXTURE.with_stem("noting"), model)


def test_tensors_have_the_names_and_shapes_of_a_torch_sequential(path):
    model = nn.Sequential(nn.Layer(3, 5, None), nn.Layer(5, 4, "relu"), nn.Layer(4, 2, "softmax"))
    nn.save(model, path)
    tensors = load_file(path)
    assert len(tensors) == 6
    for place, layer in zip((0, 1, 3), model.layers, strict=True):
        np.testing.assert_array_equal(tensors[f"{place}.weight"], layer.weight, strict=True)
        np.testing.assert_array_equal(tensors[f"{place}.bias"], layer.bias, strict=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 1e-5)])
@pytest.mark.parametrize(("hidden", "last"), [("relu", None), ("tanh", "softmax"), (None, "sigmoid")])
def test_torch_gives_the_same_outputs(hidden, last, dtype, tolerance, path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file as load_torch

    steps = {"relu": torch.nn.ReLU(), "tanh": torch.nn.Tanh(), "sigmoid": torch.nn.Sigmoid()}
    steps["softmax"] = torch.nn.Softmax(dim=-1)
    linear = torch.nn.Linear
    parts = [linear(3, 5), steps.get(hidden), linear(5, 4), steps.get(hidden), linear(4, 2), steps.get(last)]
    twin = torch.nn.Sequential(*(part for part in parts if part is not None)).to(getattr(torch, dtype))
    nn.save(model := nn.MLP(3, [5, 4, 2], hidden, last, seed=0, dtype=dtype), path)
    twin.load_state_dict(load_torch(path))
    np.testing.assert_allclose(twin(torch.tensor(ROWS.astype(dtype))).detach(), outputs(model), atol=tolerance)


def test_a_users_module_loads_into_an_instance(path):
    saved, fresh = Mixed(0), Mixed(5)
    scale, optimizer = fresh.scale, nn.SGD(fresh.parameters(), lr=0.1)
    assert not np.allclose(outputs(fresh), outputs(saved))
    nn.save(saved, path)
    assert nn.load(path, into=fresh) is fresh
    np.testing.assert_array_equal(outputs(fresh), outputs(saved))
    np.testing.assert_array_equal(optimizer.params.data, saved.get_weights())
    assert fresh.scale is scale
    shapes = {name: array.shape for name, array in load_file(path).items()}
    assert {"scale": (), "shifts": (2,), "matrix": (2, 3), "heads.b.0.weight": (1, 2)}.items() <= shapes.items()


def test_weights_go_by_name_and_not_by_the_order_of_attributes(path):
    saved, fresh = nn.Module(), nn.Module()
    saved.a, saved.b = Value(1), Value(2)
    fresh.b, fresh.a = Value(0), Value(0)
    nn.save(saved, path)
    nn.load(path, into=fresh)
    assert (fresh.a.data, fresh.b.data) == (1, 2)


def test_frozen_hidden_and_slotted_weights_are_all_saved(path):
    class Own(nn.Module):
        __slots__ = ("slot",)

        def __init__(self, number):
            hidden = Value(number)
            self.slot, self.frozen, self.reach = Value(2 * number), nn.Layer(3, 2, seed=number), lambda: hidden

        def parameters(self):
            return [self.slot, self.reach()]

    nn.save(Own(1), path)
    loaded = nn.load(path, into=Own(7))
    assert (loaded.reach().data, loaded.slot.data) == (1, 2)
    np.testing.assert_array_equal(loaded.frozen.weight, Own(1).frozen.weight)


def overlapping(seed):
    layer = nn.Layer(3, 3, "tanh", seed=seed)
    return nn.Sequential(layer, layer.neurons[0])


@pytest.mark.parametrize(
    "make",
    [
        Mixed,
        lambda seed: nn.MLP(3, [4, 1], lambda z: z * z, seed=seed),
        lambda seed: nn.Sequential(nn.Layer(3, 2, seed=seed), sum),
        lambda seed: type("MLP", (nn.MLP,), {})(3, [2], seed=seed),
        overlapping,
    ],
)
def test_a_model_with_the_users_code_asks_for_an_instance(make, path):
    nn.save(make(0), path)
    with pytest.raises(ValueError, match=r"nn\.load\(path, into=model\)"):
        nn.load(path)
    np.testing.assert_array_equal(outputs(nn.load(path, into=make(1))), outputs(make(0)))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (nn.MLP(3, [4, 3]), r"'2.weight' has shape \(2, 4\) in the file but \(3, 4\)"),
        (nn.MLP(3, [4, 2], "tanh"), "activation of '0' is relu in the file but tanh"),
        (nn.MLP(3, [4], output_activation="relu"), "the model has no '2"),
        (nn.Sequential(*nn.MLP(3, [4, 2]), nn.Layer(2, 2)), "the file has no '3.weight'"),
        (nn.Sequential(*nn.MLP(3, [4, 2]), nn.softmax), "function of '3'"),
    ],
)
def test_an_instance_that_does_not_match_is_left_alone(other, message, path):
    nn.save(nn.MLP(3, [4, 2]), path)
    before = other.get_weights()
    with pytest.raises(ValueError, match=message):
        nn.load(path, into=other)
    np.testing.assert_array_equal(other.get_weights(), before)


def test_a_file_cut_at_any_length_is_called_truncated(path):
    data = FIXTURE.read_bytes()
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"model\.safetensors is truncated"):
            nn.load(path)


@pytest.mark.parametrize("data", [pickle.dumps([1.0, 2.0]), b"PK\x03\x04" + bytes(40), b'{"weights": [1, 2]}', None])
def test_a_foreign_file_is_refused(data, path):
    if data is None:
        save_file({"0.weight": np.ones((2, 2))}, path)
    else:
        path.write_bytes(data)
    with pytest.raises(ValueError, match="is not a glassgrad model"):
        nn.load(path)


def test_a_newer_file_asks_for_an_upgrade_whatever_it_holds(path):
    nn.save(nn.Neuron(2), path)
    rewrite(path, {"new": np.ones(2, np.int8)}, version="3", architecture="unknown")
    with pytest.raises(ValueError, match=r"version 3.*upgrade glassgrad"):
        nn.load(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"version": "one"},
        {"architecture": "{"},
        {"architecture": "[1]"},
        {"architecture": "{}"},
        {"architecture": json.dumps({"": {"type": "Conv"}})},
        {"architecture": json.dumps({"": {"type": "Layer", "nin": 10**9, "nout": 10**9, "activation": None}})},
        {"architecture": json.dumps({"": {"type": "Layer", "nin": 2, "nout": 2, "activation": "exit"}})},
        {"tensors": {"weight": np.ones((2, 2), np.float16)}},
    ],
)
def test_damaged_contents_are_named(changes, path):
    nn.save(nn.Layer(2, 2), path)
    rewrite(path, **{"version": "1"} | changes)  # which has no checksum to fail first
    with pytest.raises(ValueError, match="damaged"):
        nn.load(path)


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file_and_leaves_nothing_else(step, failure, path, monkeypatch):
    def fail(*args):
        raise failure

    nn.save(nn.Neuron(2), path)
    before = path.read_bytes()
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(failure)):
        nn.save(nn.Neuron(3), path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@posix
def test_a_save_keeps_links_and_permissions(path):
    (plain := path.with_name("plain")).touch()
    nn.save(nn.Neuron(2), path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    nn.save(nn.Neuron(3), link)
    assert link.is_symlink() and nn.load(path).nin == 3 and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_wrong_arguments_are_named(path):
    model = nn.Neuron(2)
    with pytest.raises(TypeError, match=r"nn\.Module first but got a str"):
        nn.save("model.safetensors", model)
    with pytest.raises(TypeError, match="instance"):
        nn.load(FIXTURE, into=Mixed)
    with pytest.raises(FileNotFoundError, match=r"model\.safetensors"):
        nn.load(path)
    with pytest.raises(FileNotFoundError, match="inner"):
        nn.save(model, path / "inner")
    with pytest.raises(IsADirectoryError):
        nn.save(model, path.parent)
    model.extra = {Value(1), Value(2)}
    with pytest.raises(TypeError, match="extra is a set"):
        nn.save(model, path)
    model.extra = {1: Value(1), "1": Value(2)}
    with pytest.raises(ValueError, match=r"both be saved as 'extra\.1'"):
        nn.save(model, path)


def test_no_flipped_bit_goes_unnoticed(path):
    model = nn.Neuron(1, seed=0)
    model.mean = np.arange(2, dtype=np.int32)
    nn.save(model, path)
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for position, byte in enumerate(data):
        for bit in range(8) if position >= start else [position % 8]:
            path.write_bytes(data[:position] + bytes([byte ^ 1 << bit]) + data[position + 1 :])
            with pytest.raises(ValueError, match="damaged" if position >= start else "damaged|newer|not a glassgrad"):
                nn.load(path)


def test_the_training_columns_are_saved(path):
    frame, model = pd.DataFrame(ROWS, columns=["a", "b", "c"]), nn.MLP(3, [1], seed=0)
    nn.fit(model, frame, ROWS[:, 0], nn.squared_error, epochs=1, progress=False)
    nn.save(model, path)
    for loaded in (nn.load(path), nn.load(path, into=nn.MLP(3, [1]))):
        np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))
        with pytest.raises(ValueError, match="another order"):
            loaded.predict(frame[["b", "a", "c"]])
    nn.save(nn.MLP(3, [1]), path)
    assert nn.load(path, into=model).predict(frame[["b", "a", "c"]]).shape == (4,)


@posix
def test_the_next_save_clears_what_a_killed_one_left(path):
    code = "import os, sys, nn; os.fsync = lambda _: os.kill(os.getpid(), 9); nn.save(nn.Neuron(2), sys.argv[1])"
    other = path.with_name("other")
    for target in (other, path):
        assert subprocess.run([sys.executable, "-c", code, target], cwd=FIXTURE.parents[3]).returncode == -9
    assert len(list(path.parent.iterdir())) == 2
    nn.save(nn.Neuron(2), path)
    assert len(list(path.parent.glob(".*"))) == 1
    nn.save(nn.Neuron(2), other)
    assert sorted(path.parent.iterdir()) == [path, other]


def test_a_save_survives_another_to_the_same_path(path, monkeypatch):
    def interrupt(descriptor):
        monkeypatch.undo()
        nn.save(nn.Neuron(2), path)

    monkeypatch.setattr(os, "fsync", interrupt)
    nn.save(nn.Neuron(3), path)
    assert nn.load(path).nin == 3 and list(path.parent.iterdir()) == [path]
