"""A user's own op."""

import math
import pickle

import numpy as np
import pytest
from scipy import optimize, special

import autograd as ag
from autograd import TraceError, Value, grad, primitive


@primitive(derivative=lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y)))
def angle(x, y):
    return ag.atan(x / y)


def lgamma(x):
    return float(special.loggamma(x))


def digamma_of_a_float(x):
    return float(special.polygamma(0, x))


log_gamma = primitive(lgamma, digamma_of_a_float)
EULER = 0.5772156649015329


def test_value_and_gradients(run):
    assert run(lambda x, y: 3 * angle(x, y), 1, 2) == pytest.approx([3 * math.atan(0.5), 1.2, -0.6])
    assert run(grad(lambda x: angle(x, 2)), 1) == pytest.approx([0.4, -0.16])


def test_is_one_node_and_takes_numbers_and_arrays():
    x = Value(1)
    assert (angle(x, 2).op, angle(x, 2).operands) == ("angle", (x, 2.0))
    assert angle(1, 1) == math.pi / 4
    assert ag.numbers(angle([x, 0], 1)).tolist() == [math.pi / 4, 0]


def test_own_rule_wins_over_the_body(run):
    straight_through = primitive(lambda x, y: ag.where(x > y, 1, 0), lambda x, y: (1, None))
    assert run(lambda x, y: 5 * straight_through(x, y.sqrt()), 2, 0) == [5, 5, 0]


def test_division_by_zero_is_infinite(run):
    assert run(primitive(lambda x: 1 / x, lambda x: -1 / (x * x)), 0) == [math.inf, -math.inf]


def test_code_on_floats_gives_every_first_derivative():
    k = Value(2)
    assert grad(log_gamma)(1.0) == pytest.approx(-EULER)
    assert ag.jacobian(lambda x: log_gamma(x) * np.arange(5))(1.0) == pytest.approx(-EULER * np.arange(5))
    assert grad(lambda x: k * log_gamma(x))(1.0).data == pytest.approx(-2 * EULER)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: grad(grad(log_gamma))(1.0),
        lambda: grad(log_gamma)(Value(1)).backward(),
        lambda: ag.compile(log_gamma, 1.0),
        lambda: ag.compile(grad(log_gamma), 1.0),
        lambda: ag.gradcheck(log_gamma, 1.5, order=2),
    ],
)
def test_code_on_floats_is_refused_beyond_that(attempt):
    with pytest.raises(TraceError, match="lgamma works on floats only"):
        attempt()


def test_solver_inside_a_primitive():
    @primitive(derivative=lambda a: 0.5 / root(a))
    def root(a):
        return optimize.newton(lambda x: x * x - a, 1.0, grad(lambda x: x * x - a))

    assert grad(grad(root))(4.0) == pytest.approx(-1 / 32)


def test_derivative_may_sweep_nodes_of_the_running_sweep():
    k = Value(3)
    cube = primitive(lambda x: x**3, lambda x: ag.numbers(grad(lambda u: u**3 + k)(x)))
    (cube(2 * k) * k).backward()
    assert k.grad == 32 * 27


@pytest.mark.parametrize(("f", "slope"), [(lambda x: angle(x, 1), 0.5), (log_gamma, -EULER)])
def test_graph_pickles(f, slope):
    x = Value(1)
    x, y = pickle.loads(pickle.dumps((x, f(x))))
    y.backward()
    assert x.grad == pytest.approx(slope)


def test_bad_definitions():
    k = Value(2)
    with pytest.raises(TypeError, match="needs a derivative"):
        primitive(math.sin)
    with pytest.raises(ValueError, match=r"2 local gradients.* returned 1"):
        primitive(math.atan2, lambda x, y: 1.0)(k, k).backward()
    with pytest.raises(TypeError, match="as an argument"):
        primitive(lambda x: k * x, lambda x: k)(Value(1))


def test_a_require_in_the_body_is_compiled():
    @ag.primitive(derivative=lambda x: 0.5 / ag.sqrt(x))
    def root(x):
        ag.require(x >= 0, "root of {}", x)
        return ag.sqrt(x)

    for f in (root, ag.grad(root)):
        with pytest.raises(ValueError, match="root of -4"):
            ag.compile(f, 1.0)(-4.0)
