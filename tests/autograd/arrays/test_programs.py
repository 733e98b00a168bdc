"""Six functions written for NumPy and SciPy are differentiated as they stand."""

import numpy as np
import pytest

import autograd as ag
from benchmarks.programs import arrays as programs
from tests.autograd.arrays.ways import WAYS


def flat_case(name):
    """The function of one flat vector, and a point."""
    f, (first, *rest) = getattr(programs, name), programs.CASES[name](6)
    if isinstance(first, dict):
        point = np.hstack(list(first.values()))
        return lambda x: f({"slopes": x[:4], "intercept": x[4], "log_size": x[5]}, *rest), point
    return lambda x: f(x.reshape(first.shape), *rest), first.ravel()


@pytest.mark.parametrize("name", programs.CASES)
@pytest.mark.parametrize("way", WAYS)
def test_value_and_gradient(name, way):
    f, x = flat_case(name)
    value, gradient = way(ag.value_and_grad(f), x)
    assert value == pytest.approx(f(x), rel=1e-12)
    for direction in np.random.default_rng(0).normal(size=(3, x.size)):
        slope = (f(x + 1e-6 * direction) - f(x - 1e-6 * direction)) / 2e-6
        assert gradient @ direction == pytest.approx(slope, rel=1e-6)
