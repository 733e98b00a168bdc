"""Inputs that break other engines, each with others of its kind. A test that takes `run` is eager and compiled."""

import copy
import gc
import math
import pickle
import subprocess
import sys
import warnings
from fractions import Fraction

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value

inf, nan = math.inf, math.nan
LN2, LN3 = math.log(2), math.log(3)


def cross_entropy(target):
    return lambda *logits: nn.cross_entropy(logits, target)


def from_logit(label):
    return lambda z: nn.binary_cross_entropy_with_logits(z, label)


# kind: (function, arguments, [value, *gradients])
NUMBERS = {
    "depth": [(lambda x: sum(x * i for i in range(1500)), [2], [2248500, 1124250])],
    "shared node": [
        (lambda x: (u := 3 * x) * u + u, [2], [42, 39]),
        (lambda x: x - x + x / x + x**x, [1], [2, 1]),
        (lambda x: ag.dot([x, x], [x, x]) + ag.sum([x, x, x]) + ag.maximum(x, x), [2], [16, 12]),
    ],
    "number on the left": [
        (lambda x: 7 - x, [2], [5, -1]),
        (lambda x: 7 / x, [2], [3.5, -1.75]),
        (lambda x: 3**x, [2], [9, 9.8875105980129872]),
        (lambda x: np.int8(7) - x + np.float32(7) / x + Fraction(1, 2) * x, [2], [9.5, -2.25]),
        (lambda x: 0**x, [2], [0, 0]),
    ],
    "powers": [
        (lambda a, b: a**b, [1.5, 2.5], [1.5**2.5, 4.5927932677184589, 1.1173304512883487]),
        (lambda a, b: a**b, [0, 3], [0, 0, 0]),
        (lambda a, b: a**b, [0, 1], [0, 1, 0]),
        (lambda x: x**2, [-3], [9, -6]),
        (lambda x: x ** np.int64(-3), [-2], [-0.125, -0.1875]),
        (lambda x: x ** ag.stop_gradient(x), [-2], [0.25, 0.25]),
        (lambda x: x**3, [-1e200], [-inf, inf]),
    ],
    "zeroth power": [
        (lambda x: 4 * x**0 + 5 * x**1 + 6 * x**2, [0], [4, 5]),
        (lambda x: (x ** np.arange(3)) @ [4, 5, 6], [0], [4, 5]),
        (lambda x: x ** Value(0) + x ** Value(1), [0], [1, 1]),
    ],
    "higher order at 0": [
        (ag.grad(ag.grad(lambda x: x**2 + x**3)), [0], [2, 6]),
        (ag.grad(ag.grad(ag.grad(lambda x: x**2 + x**3))), [0], [6, 0]),
        (ag.grad(ag.grad(lambda x: x ** Value(2) + x ** Value(3))), [0], [2, 6]),
        (ag.grad(ag.softplus), [0], [0.5, 0.25]),
        (ag.grad(ag.grad(ag.tanh)), [0], [0, -2]),
    ],
    "out of the reals": [(lambda x: x**0.5, [-9], [nan, nan]), (lambda x: (-8) ** x, [1 / 3], [nan, nan])],
    "division": [
        (lambda a, b: a / b, [3e-200, 1e-200], [3, 1e200, -3e200]),
        (lambda a, b: a / b, [3e200, 1e200], [3, 1e-200, -3e-200]),
        (lambda a, b: a / b, [1, 0], [inf, inf, -inf]),
        (lambda x: x / 0, [0], [nan, inf]),
    ],
    "branch not taken": [
        (lambda x: (x.sqrt() - 1).relu() + 2 * x, [0], [0, 2]),
        (lambda x: ag.where(x > 0, x.log(), 2 * x), [0], [0, 2]),
        (lambda x: ag.where(x > 0, x.sqrt().exp().sin(), 2 * x), [-1], [-2, 2]),
        (lambda x: ag.maximum(x.log(), -5) + ag.minimum(1 / x, 3, 4) + 2 * x, [0], [-2, 2]),
        (lambda x: ag.clip(x.sqrt(), 1, 2) + ag.take([2 * x, 1 / x], x), [0], [1, 2]),
        (lambda x: ag.where(x > 0, (r := x.sqrt()), 0) + ag.where(x > 1, r, 2 * x), [0], [0, 2]),
        (ag.grad(lambda x: ag.where(x > 0, x.sqrt(), x * x)), [0], [0, 2]),
    ],
    "zero is not selection": [
        (lambda x: x.sqrt() ** 2, [0], [0, nan]),
        (lambda x: 0 * x.sqrt(), [0], [0, nan]),
        (lambda x: (x > 1) * x.sqrt(), [0], [0, nan]),
        (lambda x: 0 * ag.where(x < 1, x.sqrt(), 0), [0], [0, nan]),
    ],
    "zero vector": [
        (lambda *xs: ag.norm(xs), [0, 0], [0, 0, 0]),
        (lambda x: ag.norm([x]), [0], [0, 0]),
        (lambda *xs: ag.norm(xs), [3e-200, 4e-200], [5e-200, 0.6, 0.8]),
        (lambda *xs: ag.norm(xs), [3e200, 4e200], [5e200, 0.6, 0.8]),
    ],
    "kinks": [
        (ag.relu, [0], [0, 0]),
        (abs, [0], [0, 0]),
        (abs, [-0.0], [0, 0]),
        (ag.maximum, [1, 1], [1, 0.5, 0.5]),
        (ag.minimum, [0.0, -0.0], [0, 0.5, 0.5]),
        (ag.maximum, [1, 1, 1], [1, 1 / 3, 1 / 3, 1 / 3]),
        (lambda x: ag.clip(x, 0, 1), [1], [1, 0.5]),
        (ag.relu, [nan], [nan, 0]),
        (ag.maximum, [1, nan], [nan, 0, 0]),
    ],
    "saturation": [
        (ag.tanh, [400], [1, 0]),
        (ag.tanh, [1e-20], [1e-20, 1]),
        (ag.sigmoid, [-800], [0, 0]),
        (ag.sigmoid, [800], [1, 0]),
        (ag.softplus, [800], [800, 1]),
        (ag.exp, [800], [inf, inf]),
        (lambda *xs: ag.logsumexp(xs), [1000, 1000], [1000 + LN2, 0.5, 0.5]),
    ],
    "tails": [
        (ag.tanh, [25], [1, 7.7149993918556711e-22]),
        (ag.tanh, [-25], [-1, 7.7149993918556711e-22]),
        (ag.sigmoid, [45], [1, 2.8625185805493936e-20]),
        (ag.softplus, [-45], [2.8625185805493936e-20] * 2),
        (ag.expm1, [-45], [-1, 2.8625185805493936e-20]),
    ],
    "binary cross-entropy": [
        (from_logit(1), [0], [LN2, -0.5]),
        (from_logit(0), [50], [50, 1]),
        (from_logit(1), [42], [5.7495222642935598e-19, -5.7495222642935598e-19]),
        (from_logit(1), [-800], [800, -1]),
        (lambda z: nn.binary_cross_entropy(z.sigmoid(), 0), [50], [50, 1]),
    ],
    "cross-entropy": [
        (cross_entropy(0), [1e17] * 3, [LN3, -2 / 3, 1 / 3, 1 / 3]),
        (cross_entropy(0), [-400, 400], [800, -1, 1]),
        (cross_entropy([0.5, 0.5]), [-1e300, -1e300], [LN2, 0, 0]),
    ],
    "masked class": [
        (
            cross_entropy([0.25, 0.75, 0]),
            [1, 2, -inf],
            [0.56326168751822283, 0.018941421369995121, -0.018941421369995121, 0],
        ),
        (cross_entropy(1), [-inf, 2, 2], [LN2, 0, -0.5, 0.5]),
    ],
    "constants": [
        (lambda x: x + inf, [1], [inf, 1]),
        (lambda x: x * nan, [1], [nan, nan]),
        (lambda x: ag.maximum(x, -inf), [1], [1, 1]),
    ],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers(kind, run):
    for i, (f, args, expected) in enumerate(NUMBERS[kind]):
        assert run(f, *args) == pytest.approx(expected, rel=1e-14, abs=0, nan_ok=True), f"case {i}"


@pytest.mark.parametrize("x", [49, 98, 103, 1e-310, 3e200])
def test_division_is_exact(x, run):
    assert run(lambda a, b: a / b, x, x)[0] == run(lambda a: a / x, x)[0] == 1


@pytest.mark.parametrize("x", [0.1, 0.7, 1e100 / 3])
def test_no_fused_rounding(x, run):
    assert run(lambda a, b: ag.sqrt(a * a - b * b), x, x)[0] == 0


def test_big_program():
    program = ag.compile(ag.value_and_grad(lambda x: sum(x * i for i in range(20_000))), 0.0)
    assert program(2.0) == (399_980_000, 199_990_000)


def test_backward_twice():
    x = Value(2)
    inner = 3 * x
    y = inner * (x + 1)
    seen = []
    for reset in (False, False, True):
        x.grad = 0 if reset else x.grad
        y.backward()
        seen.append((x.grad, inner.grad))
    assert seen == [(15, 3), (30, 3), (15, 3)]


def test_two_losses_on_one_node():
    x = Value(2)
    h = x * x
    (3 * h).backward()
    (5 * h).backward()
    assert (x.grad, h.grad) == (32, 5)


def test_two_losses_on_one_layer():
    layer = nn.Layer(1, 2, None)
    h = layer([2.0])
    (3 * h[0]).backward()
    (5 * h[0] + h[1]).backward()
    assert layer.parameters().grad.tolist() == [16, 8, 2, 1]


def test_repeatable():
    kept, gradients = [], set()
    for i in range(200):
        kept.append([Value(0) for _ in range(i % 7)])  # moves the next nodes about in memory
        x = Value(1)
        ((x * 1e16 + x * 1.0) + x * -1e16).backward()
        gradients.add(x.grad.hex())
    assert len(gradients) == 1


@pytest.mark.parametrize(
    "build",
    [
        lambda x, model: (x * x + x.exp()).relu(),
        lambda x, model: ag.where(x > 0, ag.logsumexp([x, 1, x]), x),
        lambda x, model: nn.cross_entropy(model([x, 1.0]), 0),
        lambda x, model: ag.grad(lambda v: model([v, v])[0] * v)(x),
    ],
)
def test_freed_at_once(build):
    model = nn.MLP(2, [3, 2], seed=0)
    while gc.collect():  # a finalizer can leave more garbage behind
        pass
    gc.disable()
    try:
        build(Value(2), model).backward()
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("order", [1, -1])
def test_copies(clone, order):
    x = Value(3, label="x")
    x2, y2 = clone((x, ag.where(x > 0, x * x, 0))[::order])[::order]
    y2.backward()
    assert (x2.grad, x2.label, x.grad) == (6, "x", 0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copied_model_learns_alone(clone):
    model = nn.MLP(1, [4, 1], "tanh", seed=0)
    before = model.get_weights()
    twin, optimizer = clone((model, nn.SGD(model.parameters(), 0.1, momentum=0.5)))
    for _ in range(60):
        optimizer.zero_grad()
        nn.squared_error(twin([0.5]), 2.0).backward()
        optimizer.step()
    assert twin([0.5]).data == pytest.approx(2.0, abs=1e-4)
    assert np.array_equal(model.get_weights(), before)


def test_graph_lives_on_in_a_new_process():
    x, layer = Value(3), nn.Layer(1, 2, None)
    layer.weight, layer.bias = [[2], [0]], [0, 0]
    script = "import pickle, sys; x, y = pickle.load(sys.stdin.buffer); (y * x + y).backward(); print(x.grad)"
    graph = pickle.dumps((x, layer([x * x])[0]))
    assert float(subprocess.run([sys.executable, "-c", script], input=graph, capture_output=True).stdout) == 66


@pytest.mark.parametrize("product", [lambda a, b: a * b, lambda a, b: ag.dot([a, 1], [b, 1]), lambda a, b: b / (1 / a)])
def test_edited_before_backward(product):
    a, b = Value(2), Value(5)
    y = product(a, b)
    b.data = 100
    y.backward()
    assert a.grad == 5


def test_inner_node_edited_before_backward():
    x = Value(0)
    y = x.exp()
    y.data = 100
    y.backward()
    assert (y.data, x.grad) == (100, 1)


@pytest.mark.parametrize(
    "edit",
    [
        lambda layer: setattr(layer, "weight", [[100.0]]),
        lambda layer: setattr(layer.neurons[0].w[0], "data", 100),
        lambda layer: layer.set_weights([100, 0]),
        lambda layer: nn.SGD(layer.parameters(), 0.1).step(),
    ],
)
def test_weights_edited_before_backward(edit):
    layer = nn.Layer(1, 1, None)
    y = layer([Value(2)])
    edit(layer)
    with pytest.raises(RuntimeError, match="weights changed"):
        y.backward()


@pytest.mark.parametrize(
    "data", ["3", b"3", Value(1), [1, 2], [1], 1j, np.complex64(1), None, np.ones(1), np.array("3")]
)
def test_not_a_number(data):
    with pytest.raises(TypeError, match=r"(?i)pass"):
        Value(data)
    with pytest.raises(TypeError, match=r"(?i)pass"):
        Value(1).data = data


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: np.float64(3) * Value(2), 6),
        (lambda: Value(3) ** np.int64(2), 9),
        (lambda: Value(np.uint8(200)) ** 2, 40000),
        (lambda: Value(0.1) * np.float32(3), 0.1 * 3),
        (lambda: np.float16(3) * Value(0.1), 0.1 * 3),
        (lambda: np.uint8(1) - Value(np.uint8(2)), -1),
        (lambda: np.array(3) / Value(np.array(2)), 1.5),
        (lambda: ag.sum([np.uint8(200), np.uint8(200), Value(np.True_)]), 401),
    ],
)
def test_numpy_numbers(build, expected):
    y = build()
    assert (type(y), type(y.data), y.data) == (Value, float, expected)


@pytest.mark.parametrize(
    "cut", [math.exp, math.sqrt, float, np.float64, lambda x: math.pow(2, x), lambda x: np.array([x], float)]
)
def test_cut_graph(cut):
    with pytest.raises(TypeError, match=r"x\.exp\(\)"):
        cut(Value(1))


@pytest.mark.parametrize(
    ("f", "x", "origin"),
    [
        (lambda x: x**0.5, -9, r"-9 \*\* 0.5"),
        (lambda x: (x.log() + 1).exp(), -2, r"log\(-2\)"),
        (lambda x: ag.where(x > 0, x.log(), x.sqrt()), -2, r"sqrt\(-2\)"),
        (lambda x: x / x, 0, "0 / 0"),
        (lambda x: x.sqrt() ** 2, 0, r"gradient came from sqrt\(0\)"),
    ],
)
def test_nan_warns_once_and_names_the_op(f, x, origin):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        y = f(Value(x))
    with pytest.warns(RuntimeWarning, match=origin) as caught:
        y.backward()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("loss", "outputs", "good", "label"),
    [
        *((nn.cross_entropy, 3, 1, label) for label in (-1, 3, 1.5, nan)),
        *((nn.hinge, 1, 1, label) for label in (0, 2)),
        *((nn.binary_cross_entropy_with_logits, 1, 1, label) for label in (-1, 2)),
        (lambda z, y: nn.binary_cross_entropy(z.sigmoid(), y), 1, 1, -1),
    ],
)
def test_wrong_targets(loss, outputs, good, label):
    model, named = nn.MLP(1, [outputs], seed=0), rf"(?i)(got|label|holds) {label}\b"
    with pytest.raises(ValueError, match=named):
        loss(model([1.0]), label)
    with pytest.raises(ValueError, match=named):
        ag.compile(lambda y: loss(model([1.0]), y), good)(label)
    with pytest.raises(ValueError, match=f"(?i){label}"):
        nn.fit(model, [[0.0], [1.0], [2.0]], [good, label, good], loss, epochs=1, progress=False)


@pytest.mark.parametrize("model", [nn.Neuron(3), nn.Layer(3, 2), nn.MLP(3, [2, 1])], ids=repr)
@pytest.mark.parametrize("length", [1, 2, 4])
def test_wrong_number_of_inputs(model, length):
    for inputs in ([1.0] * length, np.ones(length), [Value(1)] * length):
        with pytest.raises(ValueError, match=f"3 .* {length}"):
            model(inputs)


@pytest.mark.parametrize("sizes", [[1, 2], (2, 1), [1, 1, 1], np.array([2, 1, 3])])
def test_shapes_that_work(sizes):
    model, expected = nn.MLP(3, sizes, "tanh", "tanh", seed=0), np.array([0.1, 0.2, 0.3])
    found = ag.numbers(model(expected))
    for layer in model.layers:
        expected = np.tanh(layer.weight @ expected + layer.bias)
    assert np.ravel(found) == pytest.approx(expected)
