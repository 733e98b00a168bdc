import _thread
import copy
import threading

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import autograd
import nn
from autograd import Value
from tests.nn.references import eager_fit, finite_differences


def data(rows=23, width=3, classes=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, width)), rng.integers(classes, size=rows)


def fit(*args, **options):
    return nn.fit(*args, **{"progress": False, "shuffle": False} | options)


def same_as_eager(model, X, y, loss, make_optimizer, batch_size=5, l2=0.0, tolerance=1e-11):
    twin = copy.deepcopy(model)
    expected = eager_fit(twin, X, y, loss, make_optimizer(twin), 2, batch_size, l2)
    before = model.get_weights()
    history = fit(model, X, y, loss, make_optimizer(model), epochs=2, batch_size=batch_size, l2=l2)
    assert not (model.get_weights() == before).all()
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=tolerance)
    if not l2:
        assert history.loss == pytest.approx(expected, abs=tolerance)


def sgd(model):
    return nn.SGD(model.parameters(), 0.1)


def momentum(model):
    return nn.SGD(model.parameters(), 0.1, momentum=0.9)


def adam(model):
    return nn.Adam(model.parameters(), 0.01)


class Recurrent(nn.Module):
    """Reuses a layer, learns its activation's slope, and uses some weights as scalars and one not at all."""

    def __init__(self):
        self.cell, self.head = nn.Layer(3, 2, "tanh", seed=0), nn.Layer(2, 3, None, seed=1)
        self.lone = nn.Neuron(3, "sigmoid", seed=2)
        self.slope, self.unused = Value(0.2), Value(5)

    def __call__(self, x):
        state = [0.0, 0.0]
        for number in x:
            state = [autograd.where(h > 0, h, self.slope * h) for h in self.cell([number, *state])]
        first, *rest = self.head(state)
        return [first + self.head.neurons[1](state) * self.lone(x), *rest]


class Quadratic(nn.Module):
    def __init__(self):
        self.w = np.array([Value(0.1 * i) for i in range(3)])

    def __call__(self, x):
        return (self.w @ x) ** 2


class Physics(nn.Module):
    """Its output is a second derivative, through layers."""

    def __init__(self):
        self.net = nn.MLP(3, [5, 4, 1], "tanh", seed=0)

    def __call__(self, x):
        return autograd.grad(lambda t: autograd.grad(lambda s: self.net([s, *x[1:]]))(t))(x[0]) + self.net(x)


def huber(output, y):
    error = abs(output - y)
    return autograd.where(error < 1, error**2 / 2, error - 0.5)


@pytest.mark.usefixtures("either_backend")
class TestACompiledStepEqualsAnEagerOne:
    @pytest.mark.parametrize("optimizer", [sgd, momentum, adam])
    def test_optimizers(self, optimizer):
        same_as_eager(nn.MLP(3, [5, 3], seed=0), *data(), nn.cross_entropy, optimizer, l2=0.1)

    @pytest.mark.parametrize("activation", ["tanh", "softmax", lambda z: z * (1 + autograd.erf(z)) / 2])
    def test_activations(self, activation):
        same_as_eager(nn.MLP(3, [6, 4, 3], activation, seed=0), *data(), nn.cross_entropy, sgd)

    def test_losses(self):
        X, y = data(classes=2)
        for loss, outputs, activation, targets in [
            (nn.hinge, 1, None, 2 * y - 1),
            (nn.binary_cross_entropy, 1, "sigmoid", y),
            (nn.binary_cross_entropy_with_logits, 1, None, y),
            (nn.squared_error, 3, None, X),
            (nn.cross_entropy, 2, None, np.eye(2)[y]),
            (huber, 1, None, X[:, 0]),
        ]:
            same_as_eager(nn.MLP(3, [4, outputs], output_activation=activation, seed=0), X, targets, loss, sgd)

    def test_own_modules(self):
        X, y = data()
        same_as_eager(Recurrent(), X, y, nn.cross_entropy, adam, l2=0.1)
        same_as_eager(Quadratic(), X, y, huber, momentum)
        same_as_eager(Physics(), X, y, nn.squared_error, sgd)

    @pytest.mark.parametrize(("rows", "batch_size"), [(7, 1), (7, 2), (7, 100), (70, 33), (700, 601)])
    def test_batch_sizes(self, rows, batch_size):
        same_as_eager(nn.MLP(3, [5, 3], seed=0), *data(rows), nn.cross_entropy, momentum, batch_size)

    @pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 1e-4)])
    @pytest.mark.parametrize(("sizes", "batch_size"), [([1, 1, 2], 3), ([131, 67, 13], 37), ([33, 1, 17, 2], 1)])
    def test_odd_widths(self, sizes, batch_size, dtype, tolerance):
        model = nn.MLP(sizes[0], sizes[1:], "tanh", seed=0, dtype=dtype)
        same_as_eager(model, *data(41, sizes[0], 2), nn.cross_entropy, sgd, batch_size, tolerance=tolerance)

    def test_only_the_optimizers_parameters_move(self):
        def some(model):
            first, second = model.layers[:2]
            return nn.Adam([first.neurons[1].b, *second.neurons[2].parameters(), first.neurons[0].w[1]], 0.1)

        same_as_eager(nn.MLP(3, [4, 4, 3], "tanh", seed=0), *data(), nn.cross_entropy, some, l2=0.1)

    def test_an_own_update_rule(self):
        class Adagrad(nn.Optimizer):
            memory = 1

            def coefficients(self, step):
                return (0.1 / step,)

            def update(self, weight, gradient, state, coefficients):
                total = state[0] + gradient**2
                return weight - coefficients[0] * gradient / autograd.sqrt(total + 1e-8), total

        same_as_eager(nn.MLP(3, [4, 3], seed=0), *data(), nn.cross_entropy, lambda model: Adagrad(model.parameters()))


def test_fit_and_step_share_the_optimizers_state_and_leave_grad_alone():
    X, y = data()
    model, twin = nn.MLP(3, [4, 3], seed=0), nn.MLP(3, [4, 3], seed=0)
    optimizer = adam(model)
    eager_fit(twin, X, y, nn.cross_entropy, adam(twin), 4, 5)
    for _ in range(2):
        eager_fit(model, X, y, nn.cross_entropy, optimizer, 1, 5)
        gradients = model.parameters().grad
        fit(model, X, y, nn.cross_entropy, optimizer, epochs=1, batch_size=5)
        assert (model.parameters().grad == gradients).all()
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12)


def test_shuffling_visits_every_row_once_in_a_seeded_order():
    X, y = data()
    model, twin, rng = nn.MLP(3, [3], seed=0), nn.MLP(3, [3], seed=0), np.random.default_rng(7)
    eager_fit(twin, X, y, nn.cross_entropy, sgd(twin), 3, 5, order=lambda: rng.permutation(len(X)))
    fit(model, X, y, nn.cross_entropy, sgd(model), epochs=3, batch_size=5, shuffle=True, seed=7)
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=1e-12)


def test_results_do_not_depend_on_the_number_of_threads():
    X, y = data(1000, 200)
    results = []
    for threads in (1, 2, 5):
        autograd.set_threads(threads)
        try:
            model = nn.MLP(200, [100, 3], seed=0, dtype="float32")
            history = fit(model, X, y, nn.cross_entropy, epochs=2, batch_size=64, shuffle=True, seed=0)
            results.append((history.loss, model.get_weights().tobytes(), model.predict(X).tobytes()))
        finally:
            autograd.set_threads(None)
    assert results[0] == results[1] == results[2]


def test_the_history(capsys):
    X, y = data()
    model = nn.MLP(3, [4, 3], seed=0)
    history = nn.fit(model, X, y, nn.cross_entropy, nn.SGD(model.parameters(), 0), 3, l2=2, validation=(X[:9], y[:9]))
    losses = [nn.cross_entropy(model(x), label).data for x, label in zip(X, y, strict=True)]
    penalty = sum((layer.weight**2).sum() for layer in model.layers)
    assert history.loss == pytest.approx([np.mean(losses) + penalty] * 3)
    assert history.val_loss == pytest.approx([np.mean(losses[:9])] * 3)
    assert history.train_loss == pytest.approx([np.mean(losses)] * 3)
    assert "3/3" in capsys.readouterr().out


def test_the_training_loss_of_a_large_sorted_set_is_that_of_a_fair_sample():
    model, X = nn.Neuron(1, None, seed=0), np.linspace(0, 1, 20000)
    still = nn.SGD(model.parameters(), 0)
    history = nn.fit(model, X, 9 * X, nn.squared_error, still, 2, validation=(X[:9], X[:9]), progress=False)
    assert history.train_loss[0] == history.train_loss[1] == pytest.approx(history.loss[0], rel=0.05)


def test_the_plotted_curves_are_measured_alike():
    """On the same rows they coincide, whatever the penalty and however fast the weights move."""
    X, y = data()
    model = nn.MLP(3, [4, 3], seed=0)
    history = nn.fit(model, X, y, nn.cross_entropy, nn.SGD(model.parameters(), 0.3), 4, 8, l2=0.1, validation=(X, y))
    training, validation = history.plot(Figure().subplots()).lines
    assert training.get_ydata().tolist() == validation.get_ydata().tolist() == history.val_loss != history.loss


def test_data_as_users_hold_it():
    X, y = data()
    X = (4 * X).round()
    frame = pd.DataFrame(X, index=range(100, 100 + len(X))).astype({0: "Int64", 1: "float32"})
    results = []
    for rows, labels in [
        (X, y),
        (X.tolist(), y.tolist()),
        (np.asfortranarray(X.astype(np.int8)), y[:, None].astype(np.uint8)),
        (np.repeat(X, 2, axis=0).astype(">f4")[::2], y.astype(object)),
        (frame, pd.Series(y, index=frame.index, dtype="category")),
    ]:
        model = nn.MLP(3, [4, 3], seed=0)
        fit(model, rows, labels, nn.cross_entropy)
        results.append(model.predict(rows))
    assert all((result == results[0]).all() for result in results)


def test_reordered_columns_are_refused():
    X, y = data()
    frame, model = pd.DataFrame(X, columns=["a", "b", "c"]), nn.MLP(3, [3])
    with pytest.raises(ValueError, match="validation X has the training columns in another order"):
        fit(model, frame, y, nn.cross_entropy, validation=(frame[["b", "a", "c"]], y))
    with pytest.raises(ValueError, match="validation y has the training columns in another order"):
        fit(model, X, frame, nn.squared_error, validation=(X, frame[["b", "a", "c"]]))
    with pytest.raises(ValueError, match=r"for one example pass \[x\]"):
        model.predict(X[0])


def fit_until_interrupted(model, X, y, loss):
    class Interrupted(nn.SGD):
        def coefficients(self, step):
            if np.max(step) > 20:
                raise KeyboardInterrupt
            return super().coefficients(step)

    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, X, y, loss, Interrupted(model.parameters(), 0.1), 30, progress=False)


@pytest.mark.parametrize("train", [fit, fit_until_interrupted, nn.minimize, nn.objective])
def test_every_way_to_train_notes_the_order_of_the_columns(train):
    X, y = data()
    frame, model = pd.DataFrame(X, columns=["a", "b", "c"]), nn.MLP(3, [3], seed=0)
    train(model, frame, y, nn.cross_entropy)
    weights, reordered = model.get_weights(), frame[["b", "a", "c"]]
    with pytest.raises(ValueError, match="another order"):
        model.predict(reordered)
    for again in (fit, nn.minimize, nn.objective):
        with pytest.raises(ValueError, match="another order"):
            again(model, reordered, y, nn.cross_entropy)
    assert (model.get_weights() == weights).all() and (model.predict(frame) == model.predict(X)).all()


def test_predict_sees_a_changed_model():
    model = nn.MLP(1, [1])
    model.set_weights([1, 0])
    assert model.predict([-2]) == -2
    model.layers[0].activation = "relu"
    assert model.predict([-2]) == 0
    shift = [1]
    model.layers.append(lambda z: z + shift[0])
    assert model.predict([-2]) == 1
    shift[0] = 5
    assert model.predict([-2]) == 5


def test_predict_shapes_and_live_weights():
    model = nn.MLP(1, [1], seed=0, dtype="float32")
    assert model.predict(np.empty((0, 1))).shape == (0,)
    assert nn.MLP(2, [3]).predict(np.ones((5, 2))).shape == (5, 3)
    model.set_weights([2, 1])
    assert model.predict([1, 2, 3]).tolist() == [3, 5, 7]
    assert model.predict([1]).dtype == np.float32


def with_entry(array, index, entry):
    array = array.astype(object if isinstance(entry, str) or entry is None else float)
    array[index] = entry
    return array


X, y = data(100)


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": y[:-1]}, ValueError, "100 rows but y has 99"),
        ({"X": X[:, :2]}, ValueError, "takes 3 inputs but got 2"),
        ({"X": X[:0], "y": y[:0]}, ValueError, "no rows"),
        ({"X": [], "y": []}, ValueError, "no rows"),
        ({"X": with_entry(X, (57, 1), np.nan)}, ValueError, "NaN at row 57, column 1"),
        ({"X": np.ma.masked_equal(X, X[8, 2])}, ValueError, "NaN at row 8, column 2"),
        ({"X": with_entry(X, (57, 1), None)}, TypeError, "row 57"),
        ({"X": [*X[:99].tolist(), [1, 2]]}, ValueError, "row 99 has 2"),
        ({"X": [[1, 2], *X[1:].tolist()]}, ValueError, "row 0 has 2"),
        ({"X": [*np.ones((99, 2, 3)), np.ones((2, 4))]}, ValueError, r"row 99 has \(2, 4\)"),
        ({"X": [*np.ones((99, 2, 1)), [[1], [1, 2]]]}, ValueError, "inside row 99"),
        ({"X": X.reshape(100, 3, 1)}, ValueError, "Layer takes"),
        ({"y": with_entry(y, 3, np.inf)}, ValueError, "y holds inf.* row 3"),
        ({"y": with_entry(y, [91, 95], 3), "shuffle": True}, ValueError, "row 91: .* label 3"),
        ({"y": with_entry(y, 5, "cat")}, TypeError, "'cat'"),
        ({"validation": (X, with_entry(y, 4, -1))}, ValueError, "validation row 4: .* label -1"),
        ({"validation": (X[:, :2], y)}, ValueError, "widths"),
        ({"validation": 0.2}, TypeError, "pair"),
        ({"batch_size": 0}, ValueError, "batch_size"),
        ({"epochs": 2.5}, TypeError, "epochs"),
        ({"l2": -1}, ValueError, "l2"),
        ({"loss": lambda output, y: None}, TypeError, "loss returned None"),
        ({"loss": lambda output, y: (output[0].data - y) ** 2}, ValueError, "No gradient"),
        ({"loss": lambda output, y: autograd.where(output[0] > 0, y, 1 - y)}, ValueError, "No gradient"),
        ({"loss": "mse"}, TypeError, "function"),
        ({"loss": lambda output, y: output}, TypeError, "one number"),
        ({"loss": lambda output, y: {0: 1.0}.get(y, 0.0) * output[0]}, autograd.TraceError, "hashed"),
        ({"sample_weight": np.ones(99)}, ValueError, "each of 100 rows"),
        ({"sample_weight": with_entry(y, 7, -1)}, ValueError, "negative.* row 7"),
        ({"sample_weight": with_entry(y, 7, np.nan)}, ValueError, "NaN at row 7"),
        ({"sample_weight": 0 * y}, ValueError, "zero for every row"),
        ({"clip_norm": 0}, ValueError, "clip_norm"),
        ({"patience": 3}, ValueError, "validation"),
        ({"callback": 3}, TypeError, "callback"),
        ({"optimizer": sgd(nn.MLP(3, [3]))}, ValueError, "this model's parameters"),
        ({"optimizer": type("Own", (nn.SGD,), {"step": print})([Value(0)], 1)}, TypeError, "cannot compile"),
    ],
)
def test_bad_input_changes_nothing(change, error, message):
    model = nn.MLP(3, [4, 3], seed=0)
    before, optimizer = model.get_weights(), adam(model)
    with pytest.raises(error, match=message):
        fit(model, **{"X": X, "y": y, "loss": nn.cross_entropy, "optimizer": optimizer} | change)
    assert (model.get_weights() == before).all()
    assert optimizer.steps == 0
    assert not np.any(optimizer.state)


@pytest.mark.parametrize("wrap", [float, Value])
def test_a_model_that_draws_from_its_own_generator_is_refused(wrap):
    rng = np.random.default_rng(0)
    model = nn.Sequential(nn.Layer(3, 1), lambda z: z * wrap(rng.random()))
    with pytest.raises(autograd.TraceError, match="random number was drawn"):
        fit(model, X, y, nn.squared_error)


@pytest.mark.usefixtures("either_backend")
def test_divergence_goes_back_to_the_start_of_the_epoch():
    model, twin = nn.MLP(3, [1], seed=0), nn.MLP(3, [1], seed=0)
    optimizer, twins = (nn.SGD(each.parameters(), 1e3, momentum=0.5) for each in (model, twin))
    with pytest.raises(nn.DivergenceError, match="learning rate") as caught:
        fit(model, X, y, nn.squared_error, optimizer, epochs=100, batch_size=25)
    finished = optimizer.steps // 4
    assert finished > 0
    assert f"epoch {finished + 1}:" in str(caught.value)
    fit(twin, X, y, nn.squared_error, twins, epochs=finished, batch_size=25)
    assert (model.get_weights() == twin.get_weights()).all()
    assert (optimizer.state[0] == twins.state[0]).all()


def test_an_infinite_bound_is_not_divergence():
    model, ceiling = nn.MLP(3, [1], seed=0), Value(np.inf)
    history = fit(model, X, y, lambda output, y: nn.squared_error(autograd.minimum(output, ceiling), y), l2=0.1)
    assert history.loss[-1] < history.loss[0]


def test_ctrl_c_stops_between_steps():
    X, y = data(3000, 100)
    model, twin = nn.MLP(100, [200, 3], seed=0), nn.MLP(100, [200, 3], seed=0)
    optimizer, twins = adam(model), adam(twin)
    fit(model, X, y, nn.cross_entropy, optimizer, epochs=1, batch_size=10)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        fit(model, X, y, nn.cross_entropy, optimizer, epochs=10**6, batch_size=10)
    epochs, steps = divmod(optimizer.steps, 300)
    fit(twin, X, y, nn.cross_entropy, twins, epochs=epochs, batch_size=10)
    if steps:
        fit(twin, X[: 10 * steps], y[: 10 * steps], nn.cross_entropy, twins, epochs=1, batch_size=10)
    assert (model.get_weights() == twin.get_weights()).all()


@pytest.mark.usefixtures("either_backend")
@pytest.mark.parametrize("rows", [7, 600])
def test_the_objective_matches_finite_differences(rows):
    (X, y), model = data(rows), nn.MLP(3, [2, 3], "tanh", seed=0)
    fun, start = nn.objective(model, X, y, nn.cross_entropy, l2=0.3)

    def by_hand():
        logits = model.predict(X)
        losses = np.logaddexp.reduce(logits, axis=1) - logits[np.arange(rows), y]
        return Value(losses.mean() + 0.15 * sum((layer.weight**2).sum() for layer in model.layers))

    value, gradient = fun(2 * start)
    assert (model.get_weights() == start).all()
    model.set_weights(2 * start)
    assert value == pytest.approx(by_hand().data)
    assert gradient == pytest.approx(finite_differences(model, by_hand), abs=1e-8)


@pytest.mark.parametrize("method", ["L-BFGS-B", "CG"])
def test_minimize_finds_the_ridge_solution(method):
    model, design = nn.Neuron(3, None, seed=0), np.column_stack([X, np.ones(100)])
    assert nn.minimize(model, X, y, nn.squared_error, method, l2=0.5).success
    exact = np.linalg.solve(design.T @ design / 100 + np.diag([0.5, 0.5, 0.5, 0]), design.T @ y / 100)
    assert model.get_weights() == pytest.approx(exact, abs=1e-4)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        nn.minimize(nn.MLP(3, [5, 1], seed=0), X, y, nn.squared_error, method, maxiter=1)


def test_the_advice_on_columns_works_for_labels_that_are_numbers():
    X, y = data()
    model, frame = nn.MLP(3, [3], seed=0), pd.DataFrame(X)
    nn.fit(model, frame, y, nn.cross_entropy, epochs=1, progress=False)
    with pytest.raises(ValueError, match=r"pass X\[\[0, 1, 2\]\]"):
        model.predict(frame[[2, 0, 1]])
