"""The passes and the machine code, each on a program that strains what it assumes."""

import contextlib
import re

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.capture import loops
from autograd.compiler.llvm.loops import parts
from autograd.compiler.passes import spreading

X = np.random.default_rng(0).uniform(-1, 1, 40)


def same_as_eager(f, *calls):
    program = ag.compile(f, *calls[0])
    for args in calls:
        expected = f(*args)
        expected = expected.data if isinstance(expected, ag.Value) else expected
        np.testing.assert_allclose(program(*args), expected, rtol=1e-11, atol=1e-13)
    return program


@pytest.fixture(params=["whole", "in parts", "on threads"])
def any_layout(request, monkeypatch):
    if request.param == "in parts":
        monkeypatch.setattr(parts, "_LONGEST", 0)
        monkeypatch.setattr(parts, "_RUN", 3)
    elif request.param == "on threads":
        monkeypatch.setattr(spreading, "_WORTH_THREADS", 20)


def test_a_jacobian_with_many_inputs_and_more_outputs():
    def f(x):
        y, out = 0.0, []
        for i in range(200):
            y = ag.sin(y + x[i % 14])
            out.append(y)
        return out

    same_as_eager(ag.jacobian(f), [X[:14]])


def test_lanes_whose_index_has_terms_from_another_function(any_layout):
    def f(x, a, b):
        start, total = int(a) % 3 + int(b) % 4, 0.0
        for i in range(32):
            total += ag.sin(x[start + i]) * ag.cos(x[i])
        return total

    same_as_eager(ag.grad(f), (X, 1, 2), (X, 2, 3))


def test_the_row_of_an_error_in_another_function(any_layout):
    def f(x, k):
        y = 0.0
        for i in range(400):
            y = ag.sin(y) + x[i % 40]
        return y * x[int(k + y * 0)]

    with pytest.raises(IndexError, match="In row 5"):
        ag.compile(f, X, 0.0).map(X, [0, 1, 2, 3, 4, 99, 6, 77])


def test_a_negative_count_takes_no_room_in_a_history(either_backend):
    def f(x, counts):
        y = x[0]
        for i in range(20):
            for j in range(int(counts[i])):
                y = ag.sin(y * x[j] + x[i])
        return y

    same_as_eager(ag.grad(f), (X, np.array([3, -50, 2, -1] * 5)), (X, np.array([-(10**9), 5] * 10)))


def test_a_load_stays_behind_a_loop_that_never_runs(either_backend):
    def f(x, n, k):
        total = 0.0
        for _ in range(int(n)):
            for j in range(int(n) - 1):
                total = ag.sin(total + x[int(k)] * j)
        return total + x[0]

    program = same_as_eager(ag.grad(f), (X, 5, 3), (X, 0, 10**15), (X, 1, -(10**15)), (X, -3, 10**15))
    with pytest.raises(IndexError):
        program(X, 2, 10**15)


def test_idle_lanes_touch_no_memory(any_layout):
    def f(x, indices):
        out = ag.zeros(40)
        for i in range(37):
            k = int(indices[i])
            if 0 <= k < 40:
                out[k] += ag.sin(x[k]) * x[i]
            if i > 100 * x[0] ** 2 + 50:
                out[10**15] += x[int(indices[0])]
        return sum(v * v for v in out)

    same_as_eager(ag.grad(f), (X, np.array([10**15, 3, -(10**15), 3, 39] * 8)), (X, np.full(40, 2**60)))


@pytest.mark.parametrize("transform", [lambda f: f, ag.grad])
def test_reads_and_writes_at_every_distance(transform):
    def f(x, k):
        a = [ag.sin(v) for v in x] * 3
        for i in range(45):
            a[i + 36 + int(k) % 71 - 35] = ag.sin(a[i + 36]) + 0.1
        return sum(v * (j + 1) for j, v in enumerate(a))

    same_as_eager(transform(f), *[(X, k) for k in range(71)])


def test_rows_whose_lists_and_histories_differ_in_length(any_layout):
    def f(x, n):
        items = [x[0]]
        while len(items) < n:
            items.append(ag.sin(items[-1] * x[len(items) % 6] + items[len(items) // 2]))
        return sum(v * v for v in items)

    counts = np.array([0, 300, 1, 7, 2, 90, 33, 1, 1, 5, 1000, 3, 4, 0, 17, 16, 2, 9, 40])
    expected = [ag.grad(f)(X[:6], n) for n in counts]
    np.testing.assert_allclose(ag.compile(ag.grad(f), X[:6], 3).map(X[:6], counts), expected, rtol=1e-9)


def test_a_copy_of_an_argument_that_is_read_while_it_is_made():
    def f(x):
        seen, total = [0.0] * 400, 0.0
        for i in range(400):
            seen[i] = x[i]
            total += seen[399 - i] * x[i]
        return total

    same_as_eager(ag.grad(f), [np.tile(X, 10)])


def test_lists_that_each_round_makes_and_lengthens():
    def f(x, n):
        total = 0.0
        for i in range(int(n)):
            items, rows = [x[i]], [[x[i], 1.0]]
            for j in range(23):
                items.append(ag.sin(items[-1] + x[j]))
                rows.append([items[j], rows[-1][0]])
            total += items[-1] * rows[i][1] * len(items)
        return total

    same_as_eager(ag.grad(f), (X, 3), (X, 0), (X, 20))


def test_a_table_that_an_arm_makes_and_writes_to():
    def f(x, k):
        total = 0.0
        for i in range(40):
            if x[i] > 0:
                table = [[0.5] * 9 for _ in range(6)]
                table[i % 6][i % 9] += x[i]
                total += table[int(k)][3] ** 2
        return total

    same_as_eager(ag.grad(f), (X, 3), (-X, 0), (-X, 3))


def test_a_computed_index_into_a_single_number():
    program = ag.compile(ag.grad(lambda x, k: x[int(k)] ** 2), X[:1], 0)
    np.testing.assert_allclose(program.map(X[:, None], np.arange(40) % 2 - 1), 2 * X[:, None])


def test_no_check_sees_a_gradient_that_is_still_in_doubt():
    def roots(x):
        y = [0.0] * len(x)
        for i in range(len(x)):
            y[i] = ag.sqrt(x[i])
        return sum(y[i] for i in range(len(x)) if x[i] > 0)

    def f(x):
        total = 0.0
        for g in ag.grad(roots)(x):
            if ag.isnan(g):
                raise ValueError
            total += g
        return total

    same_as_eager(f, [np.tile(X, 10)])


def test_a_loop_that_might_not_end_stays_behind_the_checks():
    def f(x, rate):
        total = 0.0
        for v in x:
            if v * rate <= 0:
                raise ValueError
        y = 1.0
        while y < 10:
            y += rate
        for v in x:
            total += v * v
        return total * y

    program = same_as_eager(f, (np.ones(400), 1.0))
    with pytest.raises(ValueError):
        program(np.ones(400), 0.0)


def test_an_inner_derivative_that_is_first_to_use_the_outer_input():
    def iterated(t, b, n):
        for _ in range(int(n)):
            t = ag.sin(t * b + 0.5)
        return t

    same_as_eager(ag.grad(lambda b, t, n: ag.grad(iterated)(t, b, n)), (0.3, 0.7, 4), (0.9, 0.1, 30))


def test_forward_mode_keeps_an_infinite_slope_to_the_outputs_that_it_reaches():
    def spread(x):
        u = x * 1.0
        for _ in range(20):
            u[1:] = 0.9 * u[1:] + 0.1 * np.where(u[:-1] > 0, np.sqrt(u[:-1]), 0)
        return np.sqrt(abs(u))

    x, v = np.where(np.arange(40) < 5, 0, X), np.where(np.arange(40) == 37, np.inf, 1)
    program = same_as_eager(lambda x, v: ag.jvp(spread, (x,), (v,))[1], (x, v))
    assert np.isinf(program(x, v)[37]) and np.isfinite(program(x, v)[5:37]).all()
    same_as_eager(ag.jacobian(lambda a: spread(x * a[0] + a[1] * a[2:].sum())), (np.arange(15.0) != 1,))


@pytest.mark.parametrize(("n", "m"), [(2, 4), (20, 30)])
def test_a_nest_of_products_that_has_one_number_as_its_sum_or_as_a_factor(n, m):
    def summed(W, x):
        total = 0.0
        for i in range(n):
            for j in range(m):
                total += W[i, j] * x[j]
        return total

    def scaled(W, x):
        factor, out = [x[0] * x[1]], ag.zeros(m)
        for i in range(n):
            for j in range(m):
                out[j] += W[i, j] * factor[0]
        return (out * out).sum()

    W, x = np.resize(X, (n, m)), X[:m]
    for f in (summed, scaled):
        assert same_as_eager(f, (W, x)).map(W, [x] * 20) == pytest.approx([float(f(W, x))] * 20)
        same_as_eager(ag.grad(f, 1), (W, x))


def echo(signal):
    h = 0.0
    for s in signal:
        h = ag.sin(h + s)
    return h


def test_a_product_with_a_vector_keeps_the_loop_over_its_argument():
    x, v = np.resize(X, 1000), np.resize(X[::-1], 1000)
    program = same_as_eager(lambda x, v: ag.jvp(echo, (x,), (v,))[1], (x, v), (v, x))
    assert len(str(program).splitlines()) < 20


def test_the_backward_loop_sets_a_gradient_once_in_a_round():
    backward_loop = str(same_as_eager(ag.grad(echo), (np.resize(X, 1000),))).split("reversed")[1]
    assert backward_loop.count("d_h =") == 1 and "0 +" not in backward_loop


def test_a_variable_that_some_rounds_give_another_form_is_not_taken_for_unchanged():
    def f(v):
        a = ag.zeros(17)
        for _ in range(17):
            if v < 0:
                break
            a = [ag.sin(v + j) for j in range(17)]
        return sum(a)

    with contextlib.suppress(ag.TraceError):
        same_as_eager(f, [0.3], [-1.0])


def test_the_gradient_of_a_choice_by_a_negated_condition():
    def f(x):
        y = x[0]
        for i in range(40):
            scaled = y * x[i]
            for j in range(40):
                y = ag.sin(y + ag.where(~(x[j] > 0), x[j], scaled))
        return y

    same_as_eager(ag.grad(f), [X])


def test_a_short_sum_of_powers_takes_one_pass_over_an_array():
    x = np.linspace(-1, 1, 300)
    program = same_as_eager(lambda c, x: np.mean(sum(c[k] * x**k for k in range(9))), (X[:9], x))
    assert str(program).count("for ") == 1


def test_narrow_integers_raise_where_numpy_would_wrap_them_round():
    image = np.arange(256, dtype=np.uint8).reshape(64, 4)

    def total(term):
        return lambda x: sum(x * term(i) for i in range(64))

    for wraps in (lambda i: image[i, 0] - image[i][1], lambda i: 2 * image[i, 3], lambda i: sum(image[i])):
        with pytest.raises(OverflowError, match="does not fit uint8"):
            ag.compile(total(wraps), 1.0)(1.0)
    for fits in (
        lambda i: abs(image[i, 1] - image[i, 0]),
        lambda i: int(image[i, 0]) * int(image[i, 1]),
        lambda i: image[i, 0] * np.int64(1000) + image[i, 1] * 2.5,
        lambda i: image[i].sum() + image[i].mean(),
        lambda i: len(range(image[i, 3])) + X[image[i, 0] % 40],
    ):
        same_as_eager(total(fits), [1.0])


def test_a_gradient_is_read_before_a_masked_store_clears_it(monkeypatch):
    def f(x, data, k):
        kept = ag.zeros(33)
        for i in range(33):
            for j in reversed(range(5)):
                if -0.5 * x[16 - j] - kept[i] >= 0.3 and data[i] <= 0.8:
                    continue
                kept[i] = x[j - 6]
            kept[i] += 0.2 * data[i]
        return kept[int(k)]

    monkeypatch.setattr(loops, "_SHORT", 0)
    same_as_eager(ag.grad(f), *([X[:17], X[:33], k] for k in (7, 20, 32)))


@pytest.mark.parametrize("whole", [lambda n: n, int])
def test_a_count_that_is_capped_needs_no_check_of_its_index(whole):
    def f(x, n):
        return sum(x[i] for i in range(min(whole(n), 40)))

    assert "IndexError" not in str(same_as_eager(f, (X, 7), (X, 40), (X, 99), (X, -3)))


def test_a_cap_that_nan_slips_past_bounds_nothing():
    def f(x, n):
        return sum(x[i] for i in range(min(50, min(n, 40))))

    with pytest.raises(IndexError):
        same_as_eager(f, (X, 7))(X, np.nan)


@pytest.mark.parametrize("span", [np.s_[::8], np.s_[::-3], np.s_[2:-2], np.s_[-5:1:-2]])
def test_a_slice_of_a_recorded_range(span):
    def f(x, n):
        return sum(x[i] * k for k, i in enumerate(range(1, n, 2)[span])) + sum(x[i] for i in range(40)[n::3])

    same_as_eager(f, *((X, n) for n in (40, 23, 6, 1, -4)))


def test_derivatives_of_a_large_solve_up_to_the_third():
    rng = np.random.default_rng(0)
    A, B, b, c = *rng.normal(size=(2, 60, 60)), *rng.normal(size=(2, 60))

    def f(t):
        return c @ np.linalg.solve(A + t * B, b * (1 + t))

    M, g = -np.linalg.solve(A + 0.3 * B, B), f
    term = np.linalg.solve(A + 0.3 * B, b)
    for order in (1, 2, 3):  # the derivatives of the inverse are k! M^k times it
        g, term, before = ag.grad(g), order * M @ term, term
        np.testing.assert_allclose(ag.compile(g, 0.0)(0.3), c @ (1.3 * term + order * before), rtol=1e-8)


@pytest.mark.parametrize("count", [lambda n: 30, lambda n: n])
def test_many_variables_share_one_history(count):
    def f(x, n):
        u = tuple(x[:14])
        for _ in range(count(n)):
            u = tuple([ag.sin(u[k] * u[k - 1] + 1) for k in range(14)])
            if u[0] > 5:
                break
        return sum(u)

    gradient = ag.grad(f)
    program = same_as_eager(gradient, (X[:14], 9), (X[14:28], 1), (X[:14], 0))
    assert 0 < len(set(re.findall(r"history\d*", str(program)))) < 4
    rows, counts = X[:28].reshape(2, 14), np.array([3, 11])
    np.testing.assert_allclose(program.map(rows, counts), list(map(gradient, rows, counts)), rtol=1e-11, atol=1e-13)
