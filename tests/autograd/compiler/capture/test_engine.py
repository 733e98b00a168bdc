"""The engine's own functions inside loops and branches: derivatives, primitives, layers, `take` and `require`."""

import math

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from tests.autograd.compiler.capture.verdicts import INPUTS, N, has_loop, kept, right

LAYER, MODEL = nn.Layer(2, 2, activation="tanh", seed=0), nn.MLP(2, [20, 2], seed=0)


def test_while_has_the_slope_of_the_rounds_that_ran(either_backend):
    def f(x):
        while x < 50:
            x = 3 * x
        return x

    program = ag.compile(ag.value_and_grad(f), 2.0)
    assert program(2) == (54, 27) and program(60) == (60, 1)


def test_no_rounds_pass_nothing_back(either_backend):
    def f(x, k, n):
        for _ in range(n):
            x = x * k
        return x

    program = ag.compile(ag.value_and_grad(f, (0, 1)), 1.0, 1.0, 3)
    assert program(2, math.inf, 0) == (2, (1, 0)) and program(2, 3, 2) == (18, (9, 12))


def test_an_arm_that_is_not_taken_raises_nothing(either_backend):
    table = [3.0, 4.0]
    program = ag.compile(lambda x, i: x * table[i] if i < 2 else 0, 1.0, 0)
    assert program(2, 5) == 0 and program(2, 1) == 8


@pytest.mark.parametrize("choose", [lambda c, a, b: ag.where(c, a(), b), lambda c, a, b: a() if c else b])
def test_a_layer_that_is_not_selected_passes_nothing_back(choose):
    def f(x):
        return choose(x[0] > 0, lambda: LAYER([ag.log(x[0]), x[1]])[0], x[1])

    assert ag.compile(ag.grad(f), [1.0, 1.0])([0.0, 2.0]).tolist() == [0, 1]


def test_a_recurrent_step_is_skipped_on_padding():
    def f(state, xs):
        for x in xs:
            if not ag.isnan(x):
                state = LAYER([state, x])[0]
        return state

    xs = np.r_[0.5, 0.2, np.full(N, np.nan)]
    program = ag.compile(ag.grad(f), 0.3, np.ones_like(xs))
    assert program(0.3, xs) == pytest.approx(ag.grad(f)(0.3, xs).data)


@kept
def test_model_in_a_loop(x):
    state = list(x)
    for _ in range(N):
        step = MODEL(state) if state[0] > 0 else LAYER(state)
        state = [s + 0.01 * d for s, d in zip(state, step, strict=True)]
    return state[0]


@kept
def test_output_of_a_layer_is_carried(x):
    state = x
    for _ in range(40):
        state = LAYER([state[0] + x[0], state[1]])
    return state[0]


@right
def test_layer_is_made_in_a_loop(x):
    return sum(nn.Layer(2, 2, seed=i)(x)[0] for i in range(10))


@right
def test_layer_is_chosen_by_the_index(x):
    for i in range(12):
        x = (LAYER, MODEL)[i % 2](x)
    return x[0]


@right
def test_parameters_are_summed(x):
    return sum(p * p * x[0] for p in list(MODEL.parameters()) * 5)


@kept
def test_descent_within_an_objective(x):
    w = 1.0
    for _ in range(N):
        w = w - 0.01 * ag.grad(lambda v: (v - x[0]) ** 2 + x[1] ** 2 * v**4)(w)
    return w


@kept
def test_descent_on_a_function_with_a_loop(x):
    def loss(w):
        return sum((w[0] * ag.sin(0.1 * i) + w[1] - x[0]) ** 2 for i in range(100) if i != 3)

    w = ag.array([0.5, 0.0]) * x[1]
    for _ in range(20):
        w = w - 0.002 * ag.grad(loss)(w)
    return w[0] + w[1]


@kept
def test_newton_with_second_derivatives(x):
    def f(v):
        return ag.exp(v) + (v - x[0]) ** 2 if v > 0 else 1 + v + v * v / 2 + (v - x[0]) ** 2

    v = x[1]
    while abs(slope := ag.grad(f)(v)) > 1e-9:
        v = v - slope / ag.grad(ag.grad(f))(v)
    return v


@right
def test_gradient_with_respect_to_what_a_closure_also_holds(x):
    y = x[0]
    for _ in range(N):
        y = ag.sin(y) + 0.01 * x[1]
    return ag.grad(lambda v: sum(v * y * i for i in range(N)))(y)


@right
def test_function_under_grad_writes_to_an_outer_list(x):
    seen = [0.0]

    def f(v):
        for _ in range(N):
            v = ag.sin(v)
            seen[0] += v
        return v

    return ag.grad(f)(x[0]) + seen[0] * x[1]


@right
def test_gradient_of_plain_numbers_is_a_plain_number(x):
    def f(v):
        while v < 50:
            v = v * v
        return v

    return ag.grad(f)(2.0) * x[0]


def test_third_derivatives():
    def f(x):
        y = x
        for i in range(N):
            y = ag.sin(y) + 0.01 * x if y > 0.2 or i % 2 else y * y + 0.1
        while y < 5:
            y = y * (2 + x * x)
        return y

    third = ag.grad(ag.grad(ag.grad(f)))
    program = ag.compile(third, 0.7)
    assert has_loop(program)
    for x in INPUTS[:, 0]:
        assert program(x) == pytest.approx(third(x), rel=1e-9)


huber = ag.primitive(lambda v: v * v / 2 if abs(v) < 1 else abs(v) - 0.5, lambda v: max(-1.0, min(v, 1.0)))


@ag.primitive(derivative=lambda v: 0.5 / root(v))
def root(v):
    guess = v + 1
    while abs(guess * guess - v) > 1e-13 * v:
        guess = (guess + v / guess) / 2
    return guess


@kept
def test_primitive_with_branches(x):
    return sum(huber(x[0] * i * 0.01 - x[1]) for i in range(N))


@kept
def test_primitive_with_a_loop(x):
    return sum(root(x[0] ** 2 + i) for i in range(N))


LEVELS = [0.1 * i for i in range(20)]
stepped = ag.primitive(lambda v: LEVELS[int(abs(v)) % 20] * v, lambda v: LEVELS[int(abs(v)) % 20])


@kept
def test_primitive_with_a_table(x):
    return sum(stepped(x[0] * i) + LEVELS[i % 20] for i in range(N))


@right
def test_primitive_with_a_branch_outside_any_loop(x):
    return huber(x[0]) * huber(x[1])


@kept
def test_take(x):
    table = [x[0] * i for i in range(20)]
    return sum(ag.take(table, i % 20) * ag.take(x, i % 2) for i in range(N))


def test_take_does_not_count_from_the_end():
    program = ag.compile(lambda i: ag.take(list(range(20)), i), 0)
    with pytest.raises(ValueError, match="-1"):
        program(-1)


def test_require_holds_only_where_it_is_reached():
    def f(x):
        for i in range(N):
            if i > 100 * x:
                ag.require(x > 0, "x must be positive")
        return x

    program = ag.compile(f, 1.0)
    assert program(0.5) == 0.5
    with pytest.raises(ValueError, match="must be positive"):
        program(-1.0)


def test_require_comes_before_the_loop_that_it_guards():
    def f(x):
        ag.require(x > 0, "x must be positive")
        while x < 50:
            x = 3 * x
        return x

    with pytest.raises(ValueError, match="must be positive"):
        ag.compile(f, 1.0)(-1.0)


def test_require_of_a_loop_that_is_undone():
    def f(x):
        for i in range(N):
            ag.require(x > i - N, "x is too small")
            str(i)
        return x

    program = ag.compile(f, 1.0)
    assert program(0.0) == 0
    with pytest.raises(ValueError, match="too small"):
        program(-5.0)


def test_leaves_in_a_loop_are_read_afresh():
    rate = Value(0.5)
    inner = rate * rate

    def f(x):
        while x > 1:
            x = x * inner
        return x

    program = ag.compile(f, 1.0)
    rate.data = 0.1
    assert program(50.0) == pytest.approx(0.5)


@kept
def test_value_is_made_in_a_loop(x):
    total = Value(0.0)
    for i in range(N):
        total = total + Value(i) * x[0] + Value(0.5)
    return total


@kept
def test_methods_of_a_value(x):
    total = Value(1.0)
    for i in range(N):
        total = (total * 0.1 + x[0]).tanh() + (x[1] * i).relu()
    return total.exp() if total < 5 else total
