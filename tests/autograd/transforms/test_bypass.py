"""Under `compile` too, a derivative by a model's parameters is refused if the function goes round them."""

import numpy as np
import pytest

import autograd as ag
import nn

X = np.random.default_rng(0).normal(size=(300, 2))


class Line(nn.Module):
    def __init__(self):
        self.slope, self.height = ag.Value(2), ag.Value(1)

    def __call__(self, x):
        return self.slope * x[0] + self.height


MODELS = pytest.mark.parametrize("make", [Line, lambda: nn.Neuron(2, seed=0), lambda: nn.MLP(2, [80, 1], seed=0)])
ROWS = pytest.mark.parametrize("rows", [1, 300])
TRANSFORMS = pytest.mark.parametrize(
    "transform",
    [ag.grad, lambda f: lambda p: ag.jvp(f, (p,), (np.ones(len(p)),))[1], lambda f: lambda p: ag.vjp(f, p)[1](1.0)[0]],
    ids=["grad", "jvp", "vjp"],
)


@MODELS
@ROWS
@TRANSFORMS
def test_it_is_refused(make, rows, transform):
    model = make()
    derivative = transform(lambda p: sum(model(x) for x in X[:rows]) + p[0])
    with pytest.raises(ValueError, match="parameters themselves"):
        ag.compile(derivative, model.parameters())
    with pytest.raises(ValueError, match="parameters themselves"):
        ag.compile(lambda k: k * derivative(model.parameters()), 1.0)


@MODELS
@ROWS
@TRANSFORMS
def test_a_penalty_on_the_parameters_is_not(make, rows, transform):
    model = make()
    derivative = transform(lambda p: sum(p[0] * p[1] * x[0] for x in X[:rows]) + np.sum(p * p))
    wanted = derivative(model.get_weights())
    np.testing.assert_allclose(ag.compile(derivative, model.parameters())(model.get_weights()), wanted)
    program = ag.compile(lambda x: (model(x), derivative(model.parameters()), model(2 * x)), X[0])
    np.testing.assert_allclose(program(X[0])[1], wanted)
