"""A wide first layer runs for the whole batch, shared by its units. Nothing but the time may show that."""

import copy

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.backend import has_llvm
from autograd.compiler.batches import descent, steps
from tests.nn.references import eager_fit

rng = np.random.default_rng(0)
X, y = rng.normal(size=(41, 450)), rng.integers(3, size=41)


class Wide(nn.Module):
    def __init__(self, prepare=lambda model, x: x, bias=True):
        self.first, self.last = nn.Layer(450, 37, "tanh", seed=0, bias=bias), nn.Layer(37, 3, None, seed=1)
        self.gain, self.prepare = ag.Value(0.5), prepare

    def __call__(self, x):
        return self.last(self.first(self.prepare(self, x)))


class Bypassed(Wide):
    def __init__(self):
        super().__init__()
        self.bypass = nn.Layer(450, 37, None, seed=2)

    def __call__(self, x):
        return self.last([a + b for a, b in zip(self.first(x), self.bypass(x), strict=True)])


class Twice(Wide):
    def __call__(self, x):
        return self.last([a * b for a, b in zip(self.first(x), self.first(x[::-1]), strict=True)])


@pytest.fixture
def leads(monkeypatch):
    """Those that were written. Every run may use threads."""
    found, write = [], steps.StepWriter._lead
    monkeypatch.setattr(steps.StepWriter, "_lead", lambda *args: found.append(write(*args)))
    monkeypatch.setattr(descent, "_WORTH_WAKING", 0)
    monkeypatch.setattr(descent, "_ALWAYS_SHARED", 0)
    yield found
    ag.set_threads(None)


@pytest.mark.parametrize(
    ("make", "has_a_lead"),
    [
        (Wide, True),
        (lambda: Wide(lambda model, x: [a / 4 - 1 for a in x]), True),
        (Bypassed, None),
        (lambda: Wide(bias=False), None),
        (lambda: Wide(lambda model, x: [a * model.gain for a in x]), False),
        (Twice, False),
    ],
)
def test_it_equals_eager_code_on_any_number_of_threads(make, has_a_lead, leads):
    model, results = make(), set()
    start, twin = model.get_weights(), copy.deepcopy(model)
    expected = eager_fit(twin, X, y, nn.cross_entropy, nn.SGD(twin.parameters(), 0.1, 0.5), 1, 16)
    for threads in (1, 2, 3, 11):
        ag.set_threads(threads)
        model.set_weights(start)
        optimizer = nn.SGD(model.parameters(), 0.1, 0.5)
        history = nn.fit(model, X, y, nn.cross_entropy, optimizer, 1, 16, shuffle=False, progress=False)
        results.add(model.get_weights().tobytes())
    assert len(results) == 1 and history.loss == pytest.approx(expected, abs=1e-12)
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12)
    assert has_a_lead is None or not has_llvm() or bool(leads) == has_a_lead


def test_a_bad_label_names_its_row(leads):
    with pytest.raises(ValueError, match="row 35"):
        nn.fit(Wide(), X, np.where(np.arange(41) == 35, 7, y), nn.cross_entropy, batch_size=16, progress=False)


def test_the_objective_has_the_eager_gradient(leads):
    model = Wide()
    fun, start = nn.objective(model, X[:21], y[:21], nn.cross_entropy)
    loss = ag.mean(nn.cross_entropy(model(x), label) for x, label in zip(X[:21], y, strict=False))
    loss.backward()
    value, gradient = fun(start)
    assert value == pytest.approx(loss.data) and gradient == pytest.approx(model.parameters().grad, abs=1e-13)
