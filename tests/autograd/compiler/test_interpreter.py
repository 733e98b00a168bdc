import itertools
import signal
import tracemalloc

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.interpreter import flow
from autograd.compiler.interpreter.functions import function_for
from autograd.compiler.ir import wholes
from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import LEAST, MOST, Failure, Loop
from autograd.core import ops
from autograd.support.conditions import LESS

pytestmark = pytest.mark.parametrize("either_backend", ["interpreted"], indirect=True)
FLOAT = np.dtype(float)
RANDOM = np.random.default_rng(0)


@pytest.fixture
def blocks(monkeypatch, either_backend):
    """Grows by one for each run of a block."""
    runs, run = [], flow.Frame._block
    monkeypatch.setattr(flow.Frame, "_block", lambda *args: runs.append(None) or run(*args))
    return runs


def run_statements(builder, row=None, **arrays):
    frame = flow.Interpreted(builder.block, FLOAT, row).frame()
    for name, array in arrays.items():
        frame.bind((name, 0), array)
    frame.run()


@np.errstate(all="ignore")
def test_whole_numbers_are_pythons_wherever_they_fit(either_backend):
    numbers = [LEAST, LEAST + 1, -(2**32), -7, -1, 0, 1, 3, 62, 2**31, 2**32, 3037000499, 3037000500, MOST]
    for name in wholes.OPS.keys() - {"int", "is whole", "float"}:
        pairs = [(a, b) for a, b in itertools.product(numbers, numbers) if b > 0 or name[-1] in "+-*"]
        pairs = [(a, b) for a, b in pairs if (name != "<<" or b < 63) and LEAST <= wholes.OPS[name][0](a, b) <= MOST]
        function, expected = function_for(name, FLOAT), [wholes.OPS[name][0](a, b) for a, b in pairs]
        assert function(*np.array(pairs).T).tolist() == expected, name
        assert [function(*pair) for pair in np.array(pairs)] == expected, name


def test_rows_with_branches_and_loops_run_together(blocks):
    def steps(n):
        count = 0
        while n > 1:
            n = n / 2 if n % 2 == 0 else 3 * n + 1
            count += 1
        return count

    starts = np.arange(1.0, 2000.0)
    assert ag.compile(steps, 1.0).map(starts).tolist() == list(map(steps, starts.tolist()))
    assert len(blocks) < 1000


def test_a_matrix_product_and_its_gradient_take_a_few_calls_and_little_memory(blocks):
    a, b = RANDOM.normal(size=(2, 300, 300)) / 10
    program = ag.compile(ag.grad(lambda a, b: np.sum(np.tanh(a @ b)), (0, 1)), a, b)
    tracemalloc.start()
    gradients, peak = program(a, b), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    upstream = 1 - np.tanh(a @ b) ** 2
    np.testing.assert_allclose(gradients, [upstream @ b.T, a.T @ upstream], atol=1e-12)
    assert len(blocks) < 100 and peak < 30 * a.nbytes


def test_a_long_nest_runs_in_pieces(either_backend):
    x = RANDOM.normal(size=3000)
    program = ag.compile(lambda x: sum(sum(abs(u - v) for v in x) for u in x), x)
    tracemalloc.start()
    result, peak = program(x), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result == pytest.approx(2 * np.sort(x) @ np.arange(-2999, 3000, 2)) and peak < 2**25


def test_overlapping_windows_add_up(either_backend):
    x, kernel = RANDOM.normal(size=500), RANDOM.normal(size=40)
    gradient = ag.compile(ag.grad(lambda x, k: np.sum(np.convolve(x, k, "valid") ** 2)), x, kernel)(x, kernel)
    np.testing.assert_allclose(gradient, np.convolve(2 * np.convolve(x, kernel, "valid"), kernel[::-1]))


@pytest.mark.parametrize("spoiled", "ab")
def test_a_lane_that_is_not_running_adds_nothing_to_a_product(either_backend, spoiled):
    builder = Builder()
    a, b, c = (builder.alloc(size, given=(name, 0)) for name, size in zip("abc", (40, 40, 16), strict=True))
    with builder.loop(10) as row, builder.loop(builder.convert(builder.apply(LESS, row, 7), int)):  # noqa: SIM117
        with builder.loop(4) as i, builder.loop(4) as j:
            x, y = (builder.load(m, builder.apply("+", builder.apply("*", row, 4), k)) for m, k in [(a, i), (b, j)])
            builder.add(c, builder.apply("+", builder.apply("*", i, 4), j), builder.apply(ops.MUL, x, y))
    arrays = {"a": RANDOM.normal(size=(10, 4)), "b": RANDOM.normal(size=(10, 4)), "c": np.zeros((4, 4))}
    arrays[spoiled][7:] = np.nan
    run_statements(builder, **arrays)
    np.testing.assert_allclose(arrays["c"], arrays["a"][:7].T @ arrays["b"][:7])


def test_the_first_row_is_named_though_it_fails_last(blocks):
    def count_down(n):
        while n > -np.inf:
            n = n - 1
            ag.require(n >= 0, "It went to {}.", n)
        return n

    with pytest.raises(ValueError, match=r"In row 0: It went to -0.5"):
        ag.compile(count_down, 1.0).map([1500.5, *range(1500, 0, -1), np.inf])
    assert len(blocks) < 2000


def test_the_first_failure_of_a_nest_is_that_of_rounds_in_turn(either_backend):
    def checked(a):
        for i in range(30):
            for j in range(30):
                ag.require(a[i, j] < 1000, "Large: {}", a[i, j])
                ag.require(a[i, j] > -1000, "Small: {}", a[i, j])
        return a[0, 0]

    a = np.zeros((30, 30))
    program = ag.compile(checked, a)
    for place, number in ((20, 0), 2000), ((9, 29), 3000), ((9, 4), -4000), ((9, 3), 5000), ((0, 29), -6000):
        a[place] = number
        with pytest.raises(ValueError, match=str(number)):
            program(a)


def test_rounds_whose_lists_outgrow_the_lanes_run_again_fewer_at_once(either_backend, monkeypatch):
    def f(xs):
        total = 0.0
        for x in xs:
            total += x
            halves = [x]
            while halves[-1] > 1e-9:
                halves.append(halves[-1] / 2)
            total += halves[len(halves) // 2]
        return total

    monkeypatch.setattr(flow, "_MOST_GROWN", 500)
    xs = RANDOM.uniform(size=100)
    assert ag.compile(f, xs)(xs) == pytest.approx(f(xs))


@pytest.mark.parametrize("moment", range(1, 5))
def test_ctrl_c_waits_for_the_end_of_a_whole_loop(either_backend, monkeypatch, moment):
    builder = Builder()
    weights = builder.alloc(30, given=("weights", 0))
    with builder.loop(100), builder.loop(3, Loop(whole=True)) as strip, builder.loop(10) as i:
        place = builder.apply("+", builder.apply("*", strip, 10), i)
        builder.store(weights, place, builder.apply(ops.ADD, builder.load(weights, place), 1.0))
    stores, handler = itertools.count(1), signal.getsignal(signal.SIGINT)

    def interrupted(*args):
        flow.Frame._store(*args)
        if next(stores) == moment:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(flow, "_ROOM", 20)  # two strips, and then the third
    monkeypatch.setitem(flow._ACTIONS, "store", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_statements(builder, weights=(array := np.zeros(30)))
    assert set(array) == {-(-moment // 2)} and signal.getsignal(signal.SIGINT) is handler


def test_a_failure_names_a_row_that_the_program_looked_up(either_backend):
    builder = Builder()
    order, x = builder.alloc(20, int, given=("order", 0)), builder.alloc(20, given=("x", 0))
    with builder.loop(20) as i:
        value = builder.load(x, row := builder.load(order, i))
        builder.check(builder.apply(LESS, builder.apply(ops.EXP, value), 2.0), Failure(ValueError, ""), value)
    with pytest.raises(Failed) as raised:
        run_statements(builder, row, order=np.arange(19, -1, -1), x=1.0 * (np.arange(20) < 5))
    assert (raised.value.row, raised.value.shown) == (4, 1)
