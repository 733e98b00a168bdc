import math
import multiprocessing
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import autograd as ag
from autograd import Value
from autograd.random import normal, seed, uniform
from autograd.support.streams import word


def test_words_are_those_of_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert [word(1234567, n) % 2**64 for n in range(4)] == published
    assert word(1234567, np.arange(4)).view(np.uint64).tolist() == published


def assert_independent(draws, distribution):
    assert stats.kstest(draws.ravel(), distribution).pvalue > 1e-3
    cells = (getattr(stats, distribution).cdf(draws) * 8).astype(int)
    for axis in range(cells.ndim):
        lines = np.moveaxis(cells, axis, 0)
        assert stats.chisquare(np.bincount((8 * lines[::2] + lines[1::2]).ravel())).pvalue > 1e-3


@pytest.mark.parametrize(("draw", "distribution"), [(uniform, "uniform"), (normal, "norm")])
def test_draws_follow_their_distribution_along_a_stream_across_rows_and_across_seeds(draw, distribution):
    seed(0)
    assert_independent(draw(size=(200, 500)), distribution)
    assert_independent(ag.compile(lambda x: x + draw(size=50), 0.0).map(np.zeros(2000)), distribution)
    assert_independent(np.array([seed(n) or draw(size=4) for n in range(2000)]), distribution)


def test_a_seed_repeats_the_draws_and_leaves_other_generators_alone():
    before = random.getstate()
    seed(3)
    first = [uniform(), *normal(size=3), uniform(2, 5)]
    seed(np.int64(3))
    assert [uniform(), normal(), normal(), normal(), 2 + 3 * uniform()] == pytest.approx(first, rel=1e-14)
    assert all(isinstance(x, float) for x in first) and random.getstate() == before
    assert len({seed(n) or uniform() for n in (3, 4, 2**64 + 3, None, None)}) == 5


def test_parameters_get_gradients_and_arrays_of_them_get_a_draw_each():
    mean, std, low, high = Value(1), Value(2), Value(3), Value(7)
    z, u = normal(mean, std), uniform(low, high)
    (z + u).backward()
    share = (u.data - 3) / 4
    assert [mean.grad, std.grad, low.grad, high.grad] == pytest.approx([1, (z.data - 1) / 2, 1 - share, share])
    assert len({x.data for x in normal([mean, mean, mean], std)}) == 3
    assert uniform(np.zeros((2, 1)), [1, 2, 3]).shape == (2, 3) and normal(size=(0, 2)).shape == (0, 2)


def test_bad_arguments_are_named():
    for call, error, message in [
        (lambda: seed(1.5), TypeError, "The seed must be a whole number"),
        (lambda: seed(-1), ValueError, "The seed must be at least 0"),
        (lambda: normal(0, -2), ValueError, "std must not be negative but is -2"),
        (lambda: normal(0, [1, -2]), ValueError, "std must not be negative but is -2"),
        (lambda: ag.compile(lambda s: normal(0, s), 1.0)(-2), ValueError, "std must not be negative but is -2"),
        (lambda: uniform(size=2.5), TypeError, "length in size"),
        (lambda: uniform([0, 0], 1, size=1), ValueError, "do not fit size"),
    ]:
        with pytest.raises(error, match=message):
            call()


def straight(x):
    uniform()
    return x * uniform(-1, x) + normal(x, x * x)


def branching(x):
    if uniform() < 0.5:
        x = x * normal()
    elif x > 1:
        return x + uniform() + uniform()
    return x * uniform() if uniform() < 0.5 else x


def rejecting(x):
    total = 0.0
    for _ in range(40):
        while uniform() > 0.3:
            total = total + normal()
        total = ag.sin(total * x)
    return total


def walking(x):
    position = 0.0
    while abs(position) < 5:
        position = position + normal(0.1 * x, x)
    return position


def nested(x):
    rows = [[x * normal() for _ in range(30)] for _ in range(40)]
    return sum(sum(v * v * (uniform() < 0.7) for v in row) for row in rows)


def triangular(x):
    total = 0.0
    for i in range(40):
        for _ in range(i):
            total = total + ag.tanh(x * uniform())
            if total > 100:
                break
    return total


def recurrent(x):
    state = [x * uniform() for _ in range(6)]
    for _ in range(100):
        state = [ag.tanh(state[int(6 * uniform())] + x * normal()) for _ in range(6)]
    return sum(state)


def in_arrays(x):
    means = x * uniform(size=(30, 20))
    return np.sum(normal(means, x * np.arange(20.0)) ** 2) + uniform(size=2)[1]


def doubted(x):
    total = 0.0
    for _ in range(200):
        u = uniform(-1, 1)
        total = total + ag.where(u > 0, ag.sqrt(x * u), 0.0)
    return total


@pytest.mark.parametrize(
    "f", [straight, branching, rejecting, walking, nested, triangular, recurrent, in_arrays, doubted]
)
def test_compiled_calls_draw_what_eager_ones_do(f, either_backend):
    forward, reverse = ag.value_and_grad(f), ag.grad(lambda xs: f(np.sum(xs)))
    for g, unit in (forward, 1.0), (reverse, np.full(6, 1 / 6)):
        inputs = [unit * x for x in (0.7, 1.3, 1.5)]
        seed(1)
        program = ag.compile(g, inputs[0])
        compiled = [*map(program, inputs)], uniform()
        seed(1)
        np.testing.assert_allclose(compiled[0], [*map(g, inputs)], rtol=1e-9)
        assert compiled[1] == uniform()


def test_a_pullback_sees_the_draws_of_its_vjp():
    def f(x):
        value, pull_back = ag.vjp(walking, x)
        return value + sum(pull_back(uniform())[0] for _ in range(20)) + uniform()

    program = ag.compile(f, 1.0)
    assert (seed(0) or program(0.5)) == pytest.approx(seed(0) or f(0.5))


def test_a_fixed_number_of_draws_in_each_round_leaves_the_rounds_independent():
    text = str(ag.compile(nested, 1.0))
    assert "draw(" in text and "drawn" not in text and "unrolled" not in text


def test_float32_draws_stay_below_one_and_near_the_eager_ones(either_backend):
    program = ag.compile(lambda: (uniform(size=500), normal(size=500)), dtype="float32")
    seed(2)
    u, z = program()
    seed(2)
    assert np.array_equal(u, np.floor(uniform(size=500) * 2**24) / 2**24)
    np.testing.assert_allclose(z, normal(size=500), atol=1e-4)


def test_rows_and_long_loops_draw_the_same_on_any_number_of_threads():
    rows, long = ag.compile(walking, 1.0), ag.compile(lambda: sum(uniform() for _ in range(2_000_000)))
    results, threads = [], ag.get_threads()
    try:
        for count, length in (1, 70_000), (3, 70_000), (2, 100):
            ag.set_threads(count)
            seed(5)
            results.append((rows.map(np.ones(length)), rows.map(np.ones(10)), long()))
    finally:
        ag.set_threads(threads)
    first, second, total = results[0]
    assert len({*first, *second}) == 70_010 and total == pytest.approx(1e6, rel=3e-3)
    for a, b, c in results[1:]:
        assert np.array_equal(a, first[: len(a)]) and np.array_equal(b, second) and c == total


def test_no_draw_is_used_twice_by_threads_or_after_an_error(either_backend):
    def fails_late(x):
        draws = uniform(size=20)
        ag.require(x > 0, "{}", draws[0])
        return draws

    program = pickle.loads(pickle.dumps(ag.compile(fails_late, 1.0)))
    with pytest.raises(ValueError, match=r"0\.\d+") as raised:
        program(-1)
    with ThreadPoolExecutor(4) as pool:
        draws = np.array([*pool.map(lambda i: program(1) if i % 2 else uniform(size=20), range(400))])
    assert len({float(str(raised.value)), *draws.flat}) == 8001


def send_a_draw(pipe):
    pipe.send(uniform())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_each_forked_child_has_its_own_draws_which_repeat_with_the_seed():
    def draws():
        seed(7)
        ours, theirs = multiprocessing.Pipe()
        for _ in range(2):
            child = multiprocessing.get_context("fork").Process(target=send_a_draw, args=(theirs,))
            child.start()
            child.join()
        return ours.recv(), ours.recv(), uniform()

    first = draws()
    assert len(set(first)) == 3 and draws() == first and first[2] == (seed(7) or uniform())


def test_what_would_freeze_a_draw_is_refused():
    inner, noisy = ag.compile(uniform), ag.primitive(lambda x: x + uniform(), lambda x: 1.0)

    def in_a_thread(x):
        with ThreadPoolExecutor(1) as pool:
            return x + next(pool.map(uniform, [0.0]))

    for f, message in [
        (lambda x: x + random.random(), "autograd.random.uniform"),
        (lambda x: seed(0) or x + uniform(), "before each call"),
        (lambda x: x + inner(), "draws random numbers"),
        (lambda x: noisy(x * uniform()), "A primitive drew"),
        (in_a_thread, "thread that compiles"),
    ]:
        with pytest.raises(ag.TraceError, match=message):
            ag.compile(f, 1.0)


def test_a_star_import_leaves_pythons_random_alone():
    assert "random" not in ag.__all__ and "random" in dir(ag) and math.isfinite(ag.random.normal())
