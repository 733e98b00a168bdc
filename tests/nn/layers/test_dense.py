import copy
import gc
import pickle
import random
import tracemalloc

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.datasets import make_moons

import autograd
import nn
from autograd import Value
from tests.nn.references import finite_differences

ACTIVATIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": expit,
    "softplus": lambda z: np.logaddexp(0, z),
    "softmax": softmax,
    None: lambda z: z,
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_scalar_and_the_matrix_form_agree(name):
    layer, x = nn.Layer(3, 4, name, seed=0), [0.5, -1.0, 2.0]
    expected = ACTIVATIONS[name](layer.weight @ x + layer.bias)
    assert autograd.numbers(layer(x)) == pytest.approx(expected, rel=1e-13)
    assert layer.predict([x])[0] == pytest.approx(expected, rel=1e-13)
    if name != "softmax":
        assert [neuron(x).data for neuron in layer.neurons] == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, lambda v: v * v.sigmoid()])
def test_gradients_of_a_network_match_finite_differences(activation):
    model = nn.MLP(3, [4, 3, 2], activation, seed=1)

    def loss():
        return 3 * sum(nn.cross_entropy(model(x), i) for i, x in enumerate([[0.5, -1, 2], [1, 0.3, -0.7]]))

    loss().backward()
    assert [p.grad for p in model.parameters()] == pytest.approx(finite_differences(model, loss), abs=1e-7)


def test_a_bias_is_a_weight_on_a_constant_input():
    plain, padded = nn.Neuron(2, "tanh", seed=0), nn.Neuron(3, "tanh")
    padded.w, padded.b = [plain.b.data, *(w.data for w in plain.w)], 0
    first, second = plain([0.3, -2]), padded([1, 0.3, -2])
    first.backward()
    second.backward()
    assert second.data == pytest.approx(first.data)
    assert [w.grad for w in padded.w] == pytest.approx([plain.b.grad, *(w.grad for w in plain.w)])


def test_hidden_units_are_values_with_gradients():
    first, second = nn.Layer(2, 3, "tanh", seed=0), nn.Layer(3, 1, None, seed=1)
    x = [Value(1), Value(-2)]
    hidden = first(x)
    (second(hidden) + 5 * hidden[1]).backward()
    assert [h.grad for h in hidden] == pytest.approx(second.weight[0] + [0, 5, 0])
    assert hidden[0].op == "tanh"
    assert hidden[0].operands[0].operands == (*first.neurons[0].w, first.neurons[0].b, *x, 1.0)


def test_dead_units_pass_nothing_to_an_infinite_slope():
    layer = nn.Layer(1, 2, "relu")
    layer.bias = [-1, -2]

    def f(x):
        return autograd.sum(layer([x.sqrt()])) + 2 * x

    x = Value(0)
    f(x).backward()
    program = autograd.compile(autograd.grad(f), 1.0)
    assert x.grad == program(0.0) == program.map([0.0, 0.0])[1] == 2


def test_a_hand_written_loop_matches_micrograd():
    reference = pytest.importorskip("micrograd.nn")
    X, y = make_moons(16, noise=0.1, random_state=0)
    random.seed(0)
    theirs, ours = reference.MLP(2, [16, 16, 1]), nn.MLP(2, [16, 16, 1])
    for mine, their in zip(ours.parameters(), theirs.parameters(), strict=True):
        mine.data = their.data

    def losses(model):
        for _ in range(10):
            loss = sum(
                (1 + -label * model(x)).relu() for x, label in zip(X.tolist(), (2 * y - 1).tolist(), strict=True)
            )
            loss = loss * (1 / len(X)) + 1e-4 * sum(p * p for p in model.parameters())
            model.zero_grad()
            loss.backward()
            for p in model.parameters():
                p.data -= 0.1 * p.grad
            yield loss.data

    assert list(losses(ours)) == pytest.approx(list(losses(theirs)), abs=1e-9)


def test_a_hand_written_loop_learns_two_moons():
    X, y = make_moons(100, noise=0.1, random_state=0)
    y, model = 2 * y - 1, nn.MLP(2, [16, 16, 1], seed=0)
    for step in range(100):
        loss = sum((1 - label * model(x)).relu() for x, label in zip(X, y, strict=True)) / len(X)
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= (1 - 0.009 * step) * p.grad
    assert (np.sign(model.predict(X)) == y).mean() >= 0.99


def test_a_wide_network_keeps_its_weights_in_arrays():
    tracemalloc.start()
    model = nn.MLP(784, [1000, 500, 1])
    count = len(model.parameters())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1_286_001
    assert peak < 50e6


def test_parameters_keep_their_order_and_identity():
    model = nn.MLP(2, [3, 1], seed=0)
    by_hand = [p for layer in model.layers for neuron in layer.neurons for p in (*neuron.w, neuron.b)]
    assert model.parameters() == by_hand
    assert model.parameters()[-1] is by_hand[-1]
    assert model.parameters()[2:5] == by_hand[2:5]
    extra = Value(1)
    assert [extra] + model.parameters() + [by_hand[3], extra] == [extra, *by_hand]  # noqa: RUF005
    assert model.layers[0].neurons[1].parameters() + model.parameters() == by_hand[3:6] + by_hand[:3] + by_hand[6:]


def test_a_module_finds_what_it_holds_once():
    class Nest(nn.Module):
        def __init__(self):
            self.layer = nn.Layer(2, 2)
            self.more = {"again": [self.layer], "scale": np.array([Value(1), Value(2)]), "owner": self}
            self.cached = self.more["scale"][0] * 2

    assert len(Nest().parameters()) == 6 + 2


def test_a_layers_neurons_follow_its_activation():
    layer = nn.Layer(3, 2, "tanh")
    neuron = layer.neurons[0]
    layer.activation = None
    assert neuron([9, 9, 9]).data == pytest.approx(layer([9, 9, 9])[0].data)
    with pytest.raises(ValueError, match=r"set layer\.activation"):
        neuron.activation = "relu"


def test_seeds():
    random.seed(3)
    first = nn.MLP(2, [3, 1]).get_weights()
    random.seed(3)
    assert (nn.MLP(2, [3, 1]).get_weights() == first).all()
    assert (nn.MLP(2, [3, 1]).get_weights() != first).all()
    assert (nn.MLP(2, [3, 1], seed=1).get_weights() == nn.MLP(2, [3, 1], seed=1).get_weights()).all()


def test_weights_are_assigned_whole():
    layer = nn.Layer(2, 2, None)
    out = layer([1, 1])[0]
    with pytest.raises(ValueError, match="read-only"):
        layer.weight[0, 0] = 1
    with pytest.raises(ValueError, match=r"\(2, 2\) but got \(2,\)"):
        layer.weight = [1, 2]
    layer.weight, layer.bias = np.asfortranarray([[1, 2], [3, 4]]), [5, 6]
    assert autograd.numbers(layer([1, 10])) == [26, 49]
    with pytest.raises(RuntimeError, match="weights changed"):
        out.backward()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_its_own_weights(clone):
    model = nn.MLP(2, [3, 1], seed=0)
    weight = model.parameters()[4]
    twin, twin_weight = clone((model, weight))
    assert twin.parameters()[4] is twin_weight
    twin_weight.data = 7
    assert twin.layers[0].weight[1, 1] == 7 != weight.data


def test_a_model_and_its_graph_have_no_cycles():
    gc.collect()
    gc.disable()
    try:
        model = nn.MLP(2, [3, 2])
        nn.cross_entropy(model([Value(1), 2]), 0).backward()
        assert model.layers[0].neurons[0].w[0] is model.parameters()[0]
        del model
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: nn.MLP(2, []), ValueError, "sizes is empty"),
        (lambda: nn.MLP(2, 3), TypeError, "sizes lists"),
        (lambda: nn.MLP(2, [0]), ValueError, "at least 1"),
        (lambda: nn.Layer(2.5, 1), TypeError, "whole number"),
        (lambda: nn.Layer(2, 2, "gelu"), ValueError, "'relu', 'tanh'"),
        (lambda: nn.Layer(2, 1, "softmax"), ValueError, "always 1"),
        (lambda: nn.Layer(2, 2, dtype="int32"), ValueError, "float32"),
        (lambda: nn.Layer(2, 2)(np.ones((2, 2))), ValueError, "predict"),
        (lambda: nn.Layer(4, 2)([[1, 2], [3, 4]]), ValueError, "predict"),
        (lambda: nn.Layer(2, 2)(["1", "2"]), TypeError, "real number"),
    ],
)
def test_errors_name_the_cause(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_micrograds_constructors():
    linear = [nn.Neuron(2, nonlin=False), nn.Neuron(2, False), nn.Layer(nin=2, nout=3, nonlin=False)]
    assert [each.activation for each in linear] == [None] * 3
    assert nn.Neuron(2, True).activation == nn.Layer(2, 3, nonlin=True).activation == "relu"
    assert repr(nn.MLP(nin=2, nouts=[3, 1])) == repr(nn.MLP(2, [3, 1]))
    with pytest.raises(TypeError, match="only the activation"):
        nn.Neuron(2, "tanh", nonlin=True)


def test_a_neuron_lists_its_weights_once():
    neuron = nn.Neuron(3)
    assert neuron.w is neuron.w
    neuron.w = [1, 2, 3]
    assert [w.data for w in copy.deepcopy(neuron).w] == [1, 2, 3]
