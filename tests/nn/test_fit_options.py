"""What `fit` offers beyond plain steps, optimizers of the user's, and what is recorded when."""

import copy
import gc
import io
import pickle
import weakref
from functools import partial

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.batches import descent, evaluating
from nn import recorded
from tests.nn.references import eager_fit

rng = np.random.default_rng(0)
X, y = rng.normal(size=(23, 3)), rng.integers(3, size=23)


def new():
    return nn.MLP(3, [4, 3], "tanh", seed=0)


def fit(model, optimizer=None, epochs=2, batch_size=5, **options):
    options = {"shuffle": False, "progress": False} | options
    return nn.fit(model, X, y, nn.cross_entropy, optimizer, epochs, batch_size, **options)


def test_whole_sample_weights_repeat_rows():
    counts, model, twin = rng.integers(4, size=len(X)), new(), new()
    history = fit(model, batch_size=None, sample_weight=7 * counts)
    repeated = np.repeat(X, counts, axis=0), np.repeat(y, counts), nn.cross_entropy
    assert history.loss == pytest.approx(nn.fit(twin, *repeated, None, 2, None, progress=False).loss)
    assert model.get_weights() == pytest.approx(twin.get_weights())
    (weighted, w), (plain, _) = (
        nn.objective(model, X, y, nn.cross_entropy, 0.1, counts),
        nn.objective(twin, *repeated, 0.1),
    )
    assert all(a == pytest.approx(b) for a, b in zip(weighted(w), plain(w), strict=True))


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize("bound", [0.05, 100])
def test_clipping_bounds_the_norm_of_what_is_trained(bound):
    class Clipping(nn.SGD):
        def step(self):
            self.params.grad = self.params.grad * min(1, bound / np.linalg.norm(self.params.grad))
            super().step()

    model, twin = new(), new()
    some = [model.layers[0].neurons[1].parameters() + model.layers[1].parameters() for model in (model, twin)]
    eager_fit(twin, X, y, nn.cross_entropy, Clipping(some[1], 0.5, 0.9), 2, 5, l2=0.1)
    fit(model, nn.SGD(some[0], 0.5, 0.9), l2=0.1, clip_norm=bound)
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12)


def test_patience_stops_and_restores_the_best_weights():
    model, held_out, seen = new(), (X, (y + 1) % 3), []
    options = {"validation": held_out, "patience": 3, "callback": lambda *_: seen.append(model.get_weights())}
    curve = fit(model, nn.Adam(model.parameters(), 0.05), 200, **options).val_loss
    assert len(curve) == np.argmin(curve) + 1 + 3 < 200
    assert (model.get_weights() == seen[np.argmin(curve)]).all()


def test_a_callback_may_change_things_and_stop():
    def callback(epoch, history):
        assert len(history.loss) == epoch and optimizer.steps == 5 * epoch
        optimizer.lr /= 2
        model.layers[0].activation = "relu"
        model.layers[1].bias = np.zeros(3)
        return epoch == 2

    model, twin = new(), new()
    optimizer, twins = nn.SGD(model.parameters(), 0.4), nn.SGD(twin.parameters(), 0.4)
    assert len(fit(model, optimizer, 9, callback=callback).loss) == 2
    for twins.lr in (0.4, 0.2):
        eager_fit(twin, X, y, nn.cross_entropy, twins, 1, 5)
        twin.layers[0].activation, twin.layers[1].bias = "relu", np.zeros(3)
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12)


def test_a_comparison_of_values_stops_it_but_a_count_does_not():
    assert len(fit(new(), epochs=4, callback=lambda epoch, _: Value(epoch) > 1).loss) == 2
    assert len(fit(new(), epochs=4, callback=lambda *_: io.StringIO().write("a log")).loss) == 4


def test_a_column_may_hold_a_whole_example_in_each_cell():
    column = pytest.importorskip("pandas").Series(list(X))
    assert (new().predict(column) == new().predict(X)).all()


def test_a_changed_keyword_of_a_loss_counts():
    model, loss = new(), partial(lambda output, y, scale: scale * nn.cross_entropy(output, y), scale=1.0)
    fun, w = nn.objective(model, X, y, loss)
    before, loss.keywords["scale"] = fun(w), 3.0
    for value, gradient in (fun(w), nn.objective(model, X, y, loss)[0](w)):
        assert value == pytest.approx(3 * before[0]) and gradient == pytest.approx(3 * before[1])


def own(update=None, coefficients=lambda self, step: (0.1,)):
    update = update or (lambda self, weight, gradient, state, rates: (weight - rates[0] * gradient,))
    return type("Own", (nn.Optimizer,), {"update": update, "coefficients": coefficients, "rate": 0.2})


def decaying(self, step):
    self.rate *= 0.9
    return ()


@pytest.mark.parametrize(
    "make",
    [
        lambda parameters: nn.Adam(parameters, lambda step: 0.1 if step < 4 else 0.1 / step),
        own(coefficients=lambda self, step: (0.1 if step < 4 else 0.01,)),
        own(coefficients=lambda self, step: (0.1 / (1 + self.steps),)),
        own(coefficients=lambda self, step: (np.linspace(0, 0.1, len(self.params)),)),
        own(lambda self, w, g, state, rates: (w - 0.1 * g / ag.norm(g),)),
        own(lambda self, w, g, state, rates: (w - g * (0.1 / np.abs(g).max() if np.abs(g).max() > 0.2 else 1),)),
        own(lambda self, w, g, state, rates: (w - g / len(g),)),
        own(lambda self, w, g, state, rates: (w - 0.1 * g / (1 + self.steps),)),
        own(lambda self, w, g, state, rates: (w - 0.01 * np.sign(g),)),
        own(lambda self, w, g, state, rates: (w - self.rate * g,), decaying),
    ],
)
def test_an_optimizer_does_under_fit_what_its_step_does(make):
    model, twin = new(), new()
    optimizer = make(model.parameters())
    eager_fit(twin, X, y, nn.cross_entropy, make(twin.parameters()), 2, 5)
    fit(model, optimizer)
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12) and optimizer.steps == 10


def test_steps_in_python_also_go_back_after_divergence():
    model = new()
    optimizer = own(lambda self, w, g, state, rates: (w - g / ag.norm(g) * (np.inf if self.steps == 7 else 0.1),))
    with pytest.raises(nn.DivergenceError, match="epoch 2"):
        fit(model, first := optimizer(model.parameters()))
    fit(twin := new(), optimizer(twin.parameters()), 1)
    assert first.steps == 5 and (model.get_weights() == twin.get_weights()).all()


def test_a_seeded_run_in_pieces_equals_an_unbroken_one():
    def run(*pieces):
        model = nn.Sequential(nn.Layer(3, 9, seed=0), nn.Dropout(0.3), nn.Layer(9, 3, None, seed=0))
        optimizer = nn.Adam(model.parameters())
        for epochs in pieces:
            model, optimizer = pickle.loads(pickle.dumps((model, optimizer)))
            fit(model, optimizer, epochs, shuffle=True, seed=3)
        return model.get_weights().tobytes()

    assert run(5) == run(2, 1, 2)


class Scaled(nn.Module):
    def __init__(self):
        self.layer, self.scale, self.shift = nn.Layer(3, 3, None, seed=0), 2.0, Value(0)

    def __call__(self, x):
        return [self.scale * z + self.shift for z in self.layer(x)]


@pytest.fixture
def builds(monkeypatch):
    made = []
    monkeypatch.setattr(recorded, "_by_form", {})  # other tests have built networks of the same forms
    for module, name in ((recorded, "record_rows"), (descent, "kernel_of"), (evaluating, "kernel_of")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, f=original: made.append(f) or f(*args))
    return made


def test_a_second_call_builds_nothing_and_is_never_stale(builds):
    model = Scaled()
    attributes = set(vars(model))
    for _ in range(2):
        builds.clear()
        fit(model, validation=(X, y))
        before = model.predict(X)
    assert not builds and set(vars(model)) == attributes
    model.scale, model.shift.data = 4.0, 2 * model.shift.data
    assert model.predict(X) == pytest.approx(2 * before)
    model.layer = nn.Layer(3, 3, "relu", seed=1)
    assert model.predict(X) == pytest.approx(np.array(ag.numbers([model(x) for x in X])))
    assert copy.copy(model).predict(X) == pytest.approx(model.predict(X))


def test_equal_networks_share_their_code_but_not_their_weights(builds):
    fit(new())
    builds.clear()
    model, twin = nn.MLP(3, [4, 3], "tanh", seed=1), nn.MLP(3, [4, 3], "tanh", seed=1)
    fit(model)
    eager_fit(twin, X, y, nn.cross_entropy, nn.Adam(twin.parameters()), 2, 5)
    assert not builds and model.get_weights() == pytest.approx(twin.get_weights())
    model.layers[0].activation = twin.layers[0].activation = "relu"
    fit(model)
    eager_fit(twin, X, y, nn.cross_entropy, nn.Adam(twin.parameters()), 2, 5)
    assert model.get_weights() == pytest.approx(twin.get_weights())


def test_recordings_go_with_their_model_and_no_sooner(builds):
    def train(model):
        def loss(output, target):
            return nn.cross_entropy(output, target) + model.shift**2

        for _ in range(2):
            builds.clear()
            nn.fit(model, X, y, loss, epochs=1, progress=False)
            gc.collect()
        assert not builds
        return weakref.ref(model)

    reference = train(Scaled())
    gc.collect()
    assert reference() is None
