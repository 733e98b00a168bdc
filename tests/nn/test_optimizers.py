import numpy as np
import pytest

import nn
from autograd import Value


def path(make, gradients):
    x = Value(1)
    optimizer = make([x])
    for x.grad in gradients:
        optimizer.step()
        yield x.data


def test_momentum_by_hand():
    assert list(path(lambda p: nn.SGD(p, 0.1, momentum=0.5), [2, 4])) == pytest.approx([0.8, 0.8 - 0.1 * 5])


def test_adam_by_hand():
    second = (0.09 * 2 + 0.1 * 4) / 0.19 / np.sqrt((0.000999 * 4 + 0.001 * 16) / 0.001999)
    assert list(path(lambda p: nn.Adam(p, 0.1), [2, 4])) == pytest.approx([0.9, 0.9 - 0.1 * second])


@pytest.mark.parametrize(("name", "options"), [("SGD", {"lr": 0.1, "momentum": 0.9}), ("Adam", {"lr": 0.01})])
def test_the_rules_are_pytorchs(name, options):
    torch = pytest.importorskip("torch")
    gradients, x = np.random.default_rng(0).normal(size=20), torch.ones((), dtype=torch.float64)
    theirs = getattr(torch.optim, name)([x], **options)
    for gradient, ours in zip(gradients, path(lambda p: getattr(nn, name)(p, **options), gradients), strict=True):
        x.grad = torch.tensor(gradient)
        theirs.step()
        assert ours == pytest.approx(x.item(), rel=1e-13)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.SGD([Value(1)], -1), "lr must be at least 0"),
        (lambda: nn.SGD([Value(1)], float("nan")), "lr must be"),
        (lambda: nn.SGD([], 1), "no parameters"),
        (lambda: nn.Adam([Value(1) * 2]), "must be a leaf"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()
