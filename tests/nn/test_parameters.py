import copy
import pickle

import numpy as np
import pytest

import autograd
import nn
from autograd import Value


@pytest.fixture
def params():
    model = nn.Sequential(nn.Layer(2, 2, "tanh", seed=0), nn.Neuron(2, None, seed=1))
    model.scale = Value(30)
    (model.scale * model([1, 2])).backward()
    return model.parameters()


def test_arithmetic_in_place_reaches_the_parameters(params):
    data, grad = [p.data for p in params], [p.grad for p in params]
    np.clip(params.grad, -1, 1, out=params.grad)
    assert [p.grad for p in params] == np.clip(grad, -1, 1).tolist() != grad
    held = params.grad
    held *= 4
    held /= 2
    params.data -= params.grad
    assert [p.data for p in params] == (data - 2 * np.clip(grad, -1, 1)).tolist()
    params.grad = range(10)
    assert [p.grad for p in params] == list(range(10))


@pytest.mark.parametrize(
    "edit",
    [
        "a[:] -= 1",
        "a[0] = 1",
        "a[a > 0] *= 2",
        "a.fill(0)",
        "a.sort()",
        "a.flat[0] = 1",
        "a.reshape(2, 5)[0] += 1",
        "np.copyto(a, 0)",
        "np.add.at(a, [0], 1)",
        "np.nan_to_num(a, copy=False)",
        "np.asarray(a)[0] = 1",
    ],
)
@pytest.mark.parametrize("field", ["data", "grad"])
def test_any_other_edit_raises(params, field, edit):
    before = getattr(params, field).tolist()
    with pytest.raises(ValueError, match="read-only"):
        exec(edit, {"np": np, "a": getattr(params, field)})
    assert getattr(params, field).tolist() == before


def test_an_older_array_never_overwrites_the_parameters(params):
    before = params.data
    params.data = np.ones(10)
    with pytest.raises(ValueError, match=r"\.copy\(\)"):
        before -= params.data
    assert params.data.tolist() == [1] * 10


def test_copies_and_results_are_the_users_own(params):
    before = params.data.tolist()
    for own in (
        params.data.copy(),
        params.data + 0,
        copy.deepcopy(params.data),
        pickle.loads(pickle.dumps(params.data)),
    ):
        own[0] = 5
        own *= 2
        assert own[0] == 10
    assert params.data.tolist() == before
    assert type(params.data.sum()) is np.float64 and repr(params.data).startswith("array([")


def test_searches_go_by_identity(params):
    params.data = np.ones(10)
    assert [params.index(p) for p in params] == list(range(10))
    assert params.count(params[3]) == 1 and params[9] in params
    for stranger in (Value(1), 1.0, nn.Neuron(1).b, None):
        assert stranger not in params and params.count(stranger) == 0
    with pytest.raises(ValueError, match="not among"):
        params.index(params[3], 4)


def test_a_long_sum_lists_each_once_and_can_be_copied():
    neurons = [nn.Neuron(1) for _ in range(1500)]
    total = sum((neuron.parameters() for neuron in neurons), [])  # noqa: RUF017
    for _ in range(40):
        total = total + total
    assert copy.deepcopy(total).data.tolist() == [p.data for neuron in neurons for p in (*neuron.w, neuron.b)]
    with pytest.raises(TypeError, match="got a float"):
        total + [1.0]  # noqa: RUF005


class Line(nn.Module):
    def __init__(self):
        self.w = [Value(2), Value(1)]

    def __call__(self, x):
        return autograd.dot(self.w, x)


@pytest.mark.parametrize("model", [nn.MLP(2, [2, 1]), Line()])
@pytest.mark.parametrize("transform", [autograd.grad, autograd.jacobian, autograd.hessian])
@pytest.mark.parametrize("form", [lambda params: params, list])
def test_a_derivative_that_would_miss_the_model_is_refused(model, transform, form):
    with pytest.raises(ValueError, match=r"loss\.backward\(\)"):
        transform(lambda _: model([1, 2]) ** 2)(form(model.parameters()))


@pytest.mark.parametrize("model", [nn.MLP(2, [2, 1]), Line()])
def test_a_penalty_on_the_argument_does_not_hide_the_model(model):
    def penalty(w):
        return (w * w).sum()

    twice = pytest.approx(2 * model.get_weights())
    assert autograd.numbers(autograd.grad(penalty)(model.parameters())) == twice
    with pytest.raises(ValueError, match="get_weights"):
        autograd.grad(lambda w: penalty(w) + model([1, 2]))(model.parameters())
    assert autograd.numbers(autograd.grad(lambda w: penalty(w) + model([1, 2]))(model.get_weights())) == twice
