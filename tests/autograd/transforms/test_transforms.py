"""`grad`, `value_and_grad`, `jacobian` and `hessian`."""

import copy
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen_der, rosen_hess

import autograd as ag
import nn
from autograd import Value, grad, hessian, jacobian, numbers, value_and_grad


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@pytest.fixture(params=["numbers", "Values", "compiled"])
def call(request):
    """`call(f, x)` is `f(x)` as floats, reached in each of three ways."""
    return {
        "numbers": lambda f, x: numbers(f(x)),
        "Values": lambda f, x: numbers(f(np.frompyfunc(Value, 1, 1)(x))),
        "compiled": lambda f, x: ag.compile(f, np.ones_like(x))(x),
    }[request.param]


def test_any_order(call):
    f = lambda x: (2 * x).sin()  # noqa: E731
    for order in range(1, 7):
        f = grad(f)
        assert call(f, 0.3) == pytest.approx(2**order * math.sin(0.6 + order * math.pi / 2))


def test_rosenbrock(call):
    x, v = np.array([0.3, -1.2, 0.8, 2.0]), np.array([1.0, 2.0, -1.0, 0.5])
    assert_allclose(call(grad(rosenbrock), x), rosen_der(x))
    assert_allclose(call(hessian(rosenbrock), x), rosen_hess(x))
    assert_allclose(call(grad(lambda x: grad(rosenbrock)(x) @ v), x), rosen_hess(x) @ v)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda x: x * grad(lambda y: x + y)(1.0), 1),
        (lambda x: x * grad(lambda y: x + y)(x), 1),
        (lambda x: x * grad(lambda y: x * y)(x), 6),
        (lambda x: x * grad(lambda y: x)(x), 0),
        (lambda x: (h := x * x) * grad(lambda y: h * y * y)(h), 6 * 2 * 3**5),
        (lambda x: grad(lambda y: y * grad(lambda z: x * y * z * z)(y))(x), 18 * 9),
        (lambda x: value_and_grad(lambda y: x * y)(x)[0], 6),
        (lambda x: jacobian(lambda y: [x * y, y, x, y * y])(x).sum(), 3),
        (lambda x: grad(lambda a, b: a * b * b, 1)(x, x), 12),
    ],
)
def test_inner_and_outer_variables_stay_apart(f, expected, call):
    assert call(grad(f), 3.0) == expected


@pytest.mark.parametrize("count", [1, 3, 40])
def test_jacobian_of_few_and_many_outputs(count, call):
    t = np.arange(count)
    found = call(jacobian(lambda p: p[0] * np.exp(p[1] * t)), np.array([2.0, -0.1]))
    assert_allclose(found, np.transpose([np.exp(-0.1 * t), 2 * t * np.exp(-0.1 * t)]))


def test_infinite_slope_stays_in_its_own_row(call):
    def f(x):
        root = x.sqrt()
        return [root, 2 * x, ag.where(x > 0, root, 3 * x), 5.0, root]

    assert call(jacobian(f), 0.0).tolist() == [math.inf, 2, 3, 0, math.inf]


def test_second_derivatives_of_many_outputs(call):
    assert call(hessian(lambda x: x ** np.arange(6)), 2.0).tolist() == [0, 0, 2, 12, 48, 160]


def test_shapes_and_argnums():
    W, x = np.arange(6.0).reshape(2, 3), [1.0, 2.0, 3.0]
    by_W, by_x = jacobian(lambda W, x: W @ x, (0, -1))(np.asfortranarray(W), x)
    assert np.array_equal(by_W, np.einsum("ij,k->ijk", np.eye(2), x))
    assert np.array_equal(by_x, W)
    assert hessian(lambda a, b: a * a * b, (0, 1))(3, 5) == ((10, 6), (6, 0))
    assert grad(lambda name, x, *, n: x**n, 1)("cube", 2, n=3) == 12


def test_plain_results_when_no_graph_would_be_cut():
    value, slope = value_and_grad(lambda x: x * Value(2))(3)
    assert (type(value), type(slope), type(grad(lambda x: 4)(1))) == (float, float, float)
    assert grad(np.sum)([1, 2]).dtype == hessian(np.sum)([1, 2]).dtype == float


def test_values_when_a_graph_would_be_cut():
    k, model = Value(2), nn.Neuron(1)
    for slope in (
        grad(lambda x: x * x)(k),
        grad(lambda x: 4)(k),
        grad(lambda x: k * x)(1.0),
        grad(lambda x, unused: x)(1.0, [k]),
        grad(lambda x: x * (x > 0))(k),
        grad(lambda x: model([x]))(1.0),
        hessian(np.sum)([k, 1.0])[0, 1],
    ):
        assert type(slope) is Value
    assert k.grad == 0
    assert not model.parameters().grad.any()
    grad(lambda x: k * k * x)(1.0).backward()
    assert k.grad == 4


def test_gradient_is_not_the_captured_leaf_itself():
    k = Value(2)
    slope = grad(lambda x: k * x)(1.0)
    k.data = 5
    assert slope.data == 2


def test_edit_inside_the_function_is_refused():
    k, layer = Value(5), nn.Layer(1, 1, None)

    def edits_leaf(x):
        y = k * x
        k.data = 100
        return y

    def edits_weight(x):
        y = layer([x])
        layer.weight = [[100]]
        return y

    for f in (edits_leaf, edits_weight):
        with pytest.raises(RuntimeError, match="changed"):
            grad(f)(1.0)


def test_deep_copy_cannot_cut_the_graph():
    with pytest.raises(TypeError, match="cut the graph"):
        grad(lambda x: copy.deepcopy([x])[0] ** 2)(1.0)
    assert type(grad(ag.sin)(0.0)) is float  # the error left no transform running


def test_through_layers(call):
    model, x = nn.MLP(3, [4, 1], "tanh", seed=0), np.array([0.2, -0.5, 0.9])
    W, v = model.layers[0].weight, model.layers[1].weight[0]
    h = np.tanh(W @ x + model.layers[0].bias)
    assert_allclose(call(grad(model), x), v * (1 - h**2) @ W)
    assert_allclose(call(hessian(model), x), W.T * (v * -2 * h * (1 - h**2)) @ W)
    assert_allclose(call(jacobian(model.layers[0]), x), (1 - h**2)[:, None] * W)


@pytest.mark.parametrize("activation", ["relu", "tanh", "softmax"])
def test_many_outputs_of_a_layer(activation, call):
    model, x = nn.MLP(1, [4, 6], "softplus", activation, seed=2), np.array([0.4])
    expected = np.subtract(numbers(model(x + 1e-6)), numbers(model(x - 1e-6))) / 2e-6
    assert_allclose(call(jacobian(model), x)[:, 0], expected, atol=1e-8)
    assert_allclose(jacobian(lambda v: copy.deepcopy(model)(v))(x)[:, 0], expected, atol=1e-8)


def test_dead_unit_passes_nothing_back(call):
    layer = nn.Layer(1, 2)
    layer.weight, layer.bias = [[1], [2]], [-1, -1]
    assert call(grad(lambda x: ag.sum(layer([x.sqrt()])) + 2 * x), 0.0) == 2


def test_weights_learn_from_a_loss_on_derivatives():
    model = nn.MLP(1, [3, 1], "tanh", seed=0)
    table = ag.gradcheck(lambda: (grad(grad(lambda t: model([t])))(0.3) + model([0.3])) ** 2, wrt=model.parameters())
    assert all(row.status == "ok" and row.gradient for row in table.rows)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: grad(lambda x: x)([1, 2]), "use jacobian"),
        (lambda: grad(ag.sin, 1)(1.0), "argnums is 1"),
        (lambda: grad(np.sum)({"a": "3"}), r"Argument 0\['a'\] must be a number"),
        (lambda: grad(lambda x: None)(1.0), "result"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(TypeError, match=message):
        attempt()
