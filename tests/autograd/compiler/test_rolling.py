import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.capture import loops
from autograd.compiler.tape import lowering

rng = np.random.default_rng(0)
TIMES, MATRIX = rng.uniform(0, 3, 40).round(1), rng.normal(size=(30, 40))


def diffusion(x, steps=1):
    for _ in range(steps):
        x = np.concatenate([x[:1], x[1:-1] + 0.1 * (x[2:] - 2 * x[1:-1] + x[:-2]) ** 3, x[-1:]])
    return ag.dot(x, x)


def recurrence(x):
    state, total = x[0], 0
    for number in x:
        state = (state * number).tanh()
        total = state + total
    return total


def many_recurrences(x):
    state = x
    for step in range(3):
        state = np.tanh(state * x + step)
    return sum(state)


FUNCTIONS = {
    "rosenbrock": lambda x: ag.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
    "curve": lambda x: np.sum((x[0] * np.exp(-x[1] * TIMES) - TIMES) ** 2),
    "reversed": lambda x: sum(np.sin(x[:20] * x[:19:-1]) * np.cos(x[:20])),
    "selection": lambda x: ag.mean([ag.where(v > x[3], v.log(), ag.maximum(v, -0.5)) for v in x * x - 0.5]),
    "one unit for all": lambda x: ag.dot((y := np.sin(x)) / y[-1], y * y[20]),
    "diffusion": diffusion,
    "recurrences": many_recurrences,
}
# These look like columns, but overlap or depend on each other.
LOOKALIKES = [
    lambda x: ag.logsumexp(MATRIX @ x),
    lambda x: sum(np.sin(x * x[::-1]) * np.cos(x)),
    lambda x: diffusion(x, 4),
    recurrence,
]
X = np.random.default_rng(1).uniform(0.75, 1.5, size=(5, 40))


@pytest.fixture(autouse=True)
def unroll_every_loop(monkeypatch):
    monkeypatch.setattr(loops, "_SHORT", 10**6)


def assert_same_as_eager(program, f):
    for got, expected in zip(program(X[0]), ag.numbers(f(X[0])), strict=True):
        assert got == pytest.approx(expected, rel=1e-11, abs=1e-13)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_rolling_changes_no_bit(name, monkeypatch):
    both = ag.value_and_grad(FUNCTIONS[name])
    rolled = ag.compile(both, X[0])
    monkeypatch.setattr(lowering, "rolled", lambda tape: tape)
    unrolled = ag.compile(both, X[0])
    assert str(rolled) != str(unrolled)
    for got, expected in zip(rolled.map(X), unrolled.map(X), strict=True):
        np.testing.assert_array_equal(got, expected)
    assert_same_as_eager(rolled, both)


@pytest.mark.parametrize("f", LOOKALIKES)
def test_code_that_only_looks_like_a_loop(f):
    both = ag.value_and_grad(f)
    assert_same_as_eager(ag.compile(both, X[0]), both)


def test_the_code_for_an_activation_does_not_grow_with_the_layer():
    def length(width):
        model = nn.MLP(2, [width, 1], lambda z: z * (1 + z.erf()), seed=0)
        return len(str(ag.compile(ag.grad(model), [0, 0])).splitlines())

    assert length(20) == length(300)


def test_a_long_list_result_is_rolled_and_stays_a_list():
    program, x = ag.compile(lambda x: [v * v for v in x], np.ones(100)), np.arange(100.0)
    assert len(str(program).splitlines()) < 5
    assert program(x) == (x * x).tolist()
    assert [column.tolist() for column in program.map([x, 2 * x])] == [[v * v, 4 * v * v] for v in x]
