import numpy as np
import pytest
from scipy.special import expit, log_softmax

import autograd
import nn
from autograd import Value

LOSSES = {
    "class": (nn.cross_entropy, [0.3, -1.2, 2.0], 1, lambda z: -log_softmax(z)[1]),
    "shares": (nn.cross_entropy, [0.3, -1.2, 2.0], [0.2, 0, 0.8], lambda z: -log_softmax(z) @ [0.2, 0, 0.8]),
    "binary": (nn.binary_cross_entropy, [0.3], 1, lambda p: -np.log(p[0])),
    "soft": (nn.binary_cross_entropy, [0.3], 0.25, lambda p: -0.25 * np.log(p[0]) - 0.75 * np.log(1 - p[0])),
    "logit": (nn.binary_cross_entropy_with_logits, [0.7], 0, lambda z: -np.log(1 - expit(z[0]))),
    "square": (nn.squared_error, [0.7], 2, lambda z: (z[0] - 2) ** 2 / 2),
    "squares": (nn.squared_error, [0.7, -1], [2, 1], lambda z: ((z - [2, 1]) ** 2).sum() / 2),
    "hinge": (nn.hinge, [0.7], -1, lambda z: max(0, 1 + z[0])),
    "margin": (nn.hinge, [1.7], 1, lambda z: max(0, 1 - z[0])),
}


@pytest.mark.parametrize("case", LOSSES)
def test_value_and_gradient(case):
    loss, output, target, reference = LOSSES[case]
    z = np.array(output)
    slopes = [(reference(z + shift) - reference(z - shift)) / 2e-6 for shift in np.eye(len(z)) * 1e-6]
    both = autograd.value_and_grad(loss)
    for value, gradient in (both(z, target), autograd.compile(both, z, target)(z, target)):
        assert value == pytest.approx(reference(z), rel=1e-13)
        assert gradient == pytest.approx(slopes, abs=1e-8)
    assert loss(output, target) == pytest.approx(reference(z), rel=1e-13)


def test_the_gradient_of_logistic_regression_is_error_times_input():
    neuron, x = nn.Neuron(3, "sigmoid", seed=0), np.array([1.0, -2.0, 0.5])
    p = neuron(x)
    nn.binary_cross_entropy(p, 1).backward()
    assert [w.grad for w in neuron.w] == pytest.approx((p.data - 1) * x)
    assert p.grad == pytest.approx(-1 / p.data)


@pytest.mark.parametrize(("z", "y"), [(50, 0), (-800, 1)])
def test_a_saturated_sigmoid_still_gives_its_loss_and_gradient(z, y):
    both = autograd.value_and_grad(lambda z, y: nn.binary_cross_entropy(z.sigmoid(), y))
    assert both(z, y) == autograd.compile(both, 0, 0)(z, y) == (abs(z), np.sign(z))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.cross_entropy(nn.MLP(1, [2], output_activation="softmax")([1]), 0), "output_activation=None"),
        (lambda: nn.cross_entropy(nn.Layer(1, 2, "sigmoid")([1]), 0), "output of a sigmoid"),
        (lambda: nn.binary_cross_entropy_with_logits(Value(1).sigmoid(), 0), "use binary_cross_entropy"),
        (lambda: nn.cross_entropy(Value(1), 0), "binary_cross_entropy_with_logits"),
        (lambda: nn.cross_entropy([1, 2], [0.5, 0.6]), "sum to 1.1"),
        (lambda: nn.cross_entropy([1, 2], [1, 0, 0]), "2 logits but a target of length 3"),
        (lambda: nn.squared_error([1, 2], 1), "nothing is broadcast"),
        (lambda: nn.squared_error(np.ones((2, 2)), np.ones(4)), r"shape \(2, 2\) but a target of shape"),
        (lambda: nn.binary_cross_entropy(1.5, 1), "probability but got 1.5"),
        (lambda: nn.hinge([1, 2], 1), "one score but got 2"),
    ],
)
def test_misuse_names_the_fix(call, message):
    with pytest.raises(ValueError, match=message):
        call()
