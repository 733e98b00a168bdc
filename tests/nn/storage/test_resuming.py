import numpy as np
import pytest

import nn
from autograd import Value

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(20, 2)), rng.normal(size=20)


def new(dtype="float64", seed=0):
    model = nn.MLP(2, [3, 1], "tanh", seed=seed, dtype=dtype)
    model.spare = [Value(1), Value(2)]
    return model


def train(model, optimizer):
    nn.fit(model, X, Y, nn.squared_error, optimizer, epochs=2, batch_size=8, shuffle=False, progress=False)


@pytest.mark.parametrize(
    ("dtype", "first", "second"),
    [
        ("float64", lambda p: nn.Adam(p, 0.1, (0.8, 0.9)), nn.Adam),
        ("float32", lambda p: nn.SGD(p[2:], 0.1, 0.9), lambda p: nn.SGD(p[2:], 1.0)),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(dtype, first, second, tmp_path):
    model, twin = new(dtype), new(dtype, seed=1)
    train(model, optimizer := first(model.parameters()))
    nn.save(model, tmp_path / "run", optimizer)
    train(model, optimizer)
    nn.load(tmp_path / "run", twin, resumed := second(twin.parameters()))
    train(twin, resumed)
    assert twin.get_weights().tobytes() == model.get_weights().tobytes()
    assert resumed.steps == optimizer.steps == 12 and np.array_equal(resumed.state, optimizer.state)
    assert len(nn.load(tmp_path / "run", new(dtype)).parameters()) == 15


def test_shuffling_dropout_and_a_schedule_go_on_where_they_stopped(tmp_path):
    def run(epochs, resumes):
        model = nn.Sequential(nn.Layer(2, 8, seed=0), nn.Dropout(), nn.Layer(8, 1, None, seed=1))
        optimizer = nn.Adam(model.parameters(), lambda step: 0.1 / step)
        if resumes:
            nn.load(tmp_path / "run", model, optimizer)
        nn.fit(model, X, Y, nn.squared_error, optimizer, epochs, batch_size=8, seed=3, progress=False)
        nn.save(model, tmp_path / "run", optimizer)
        return model.get_weights().tobytes()

    assert run(4, False) != run(2, False)
    assert run(2, True) == run(4, False)


def test_a_setting_that_is_a_function_must_be_supplied(tmp_path):
    model = new()
    optimizer = nn.SGD(model.parameters(), 0.1)
    optimizer.lr, optimizer.steps = (lambda step: 1 / step), 7
    nn.save(model, tmp_path / "run", optimizer)
    with pytest.raises(ValueError, match=r"The lr .* was a function"):
        nn.load(tmp_path / "run", model, nn.SGD(model.parameters(), 0.1))
    optimizer.steps = 0
    nn.load(tmp_path / "run", model, optimizer)
    assert optimizer.steps == 7 and optimizer.lr(2) == 0.5


@pytest.mark.parametrize(
    ("file", "make", "message"),
    [
        ("bare", nn.Adam, "holds no optimizer"),
        ("run", lambda p: nn.SGD(p, 0.1), "state of Adam, not of SGD"),
        ("run", lambda p: nn.Adam(p[::-1]), "another order"),
        ("run", lambda p: nn.Adam(new().parameters()), "does not hold"),
    ],
)
def test_a_mismatch_changes_nothing(file, make, message, tmp_path):
    model, twin = new(), new(seed=1)
    nn.save(model, tmp_path / "bare")
    nn.save(model, tmp_path / "run", nn.Adam(model.parameters()))
    with pytest.raises(ValueError, match=message):
        nn.load(tmp_path / file, twin, make(twin.parameters()))
    assert (twin.get_weights() == new(seed=1).get_weights()).all()


def test_settings_are_compared_and_the_instance_keeps_its_mode(tmp_path):
    nn.save(nn.Sequential(nn.Conv2d(1, 1, 2, 2), nn.Dropout()).eval(), tmp_path / "model")
    assert nn.load(tmp_path / "model", nn.Sequential(nn.Conv2d(1, 1, 2, 2), nn.Dropout(0.1))).layers[1].training
    with pytest.raises(ValueError, match="stride of '0' is 2 in the file but 1"):
        nn.load(tmp_path / "model", nn.Sequential(nn.Conv2d(1, 1, 2), nn.Dropout()))
