"""Numbers that are plain in eager code keep Python's and NumPy's rules in a kept loop, or the program raises."""

import math
import operator

import numpy as np
import pytest

import autograd as ag
from tests.autograd.compiler.capture.verdicts import N, agreeing, is_unrolled, kept, refused, right, unrolled

RANDOM = np.random.default_rng(0)
SINGLES = RANDOM.normal(size=(N, 20)).astype(np.float32)
SINGLES[5], SINGLES[6, :4] = 0.1, (1e-20, 3e-23, 2e19, -0.0)
BYTES = RANDOM.integers(1, 256, (N, 20)).astype(np.uint8)
FLOATS, COUNTS = RANDOM.normal(size=N).round(1), RANDOM.integers(300, 400, N)
LIST, FLAGS = FLOATS.tolist(), FLOATS > 0
LARGE = [2**53 + k for k in range(N)]


def each_round(term):
    return lambda x: [x * term(i) for i in range(N)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "term",
    [
        lambda i: SINGLES[i, 0] * SINGLES[i, 1],
        lambda i: SINGLES[i, 2] * SINGLES[i, 2],
        lambda i: 1 / (SINGLES[i][3] * 3),
        lambda i: (SINGLES[i, 0] - 0.3) / 0.7 + i,
        lambda i: SINGLES[i, 0] * FLOATS[i] + float(SINGLES[i, 1]) * 0.1,
        lambda i: SINGLES[i, 0] == 0.1,
        lambda i: (SINGLES[i] > 0.1).sum(),
        lambda i: (SINGLES[i] * 0.1 + SINGLES[i, ::-1])[i % 20] * 0.3,
        lambda i: np.sqrt(abs(SINGLES[i, :3]))[1] / 3,
        lambda i: (SINGLES[i].astype(float) * 0.1)[2],
        lambda i: sum(SINGLES[i]),
        lambda i: operator.mul(SINGLES[i, 0], 0.1),
        lambda i: BYTES[i].sum() * 300,
        lambda i: np.cumsum(BYTES[i])[-1] + BYTES[i].mean() * 0,
        lambda i: (BYTES[i].astype(int) * 300)[3] + int(BYTES[i, 0]) * 300,
        lambda i: BYTES[i, 0] * COUNTS[i] + BYTES[i, 1] / 255,
        lambda i: 1 / FLOATS[i] + FLOATS[i] ** 0.5,
        lambda i: ~FLAGS[i] + 1,
        lambda i: LIST[i % 2 + (LIST[i] > 0)],
        lambda i: isinstance(i / 2, float) + hasattr(LIST[i] * 2, "grad") + 2 * isinstance(FLAGS[i], np.bool_),
    ],
)
def test_the_same_bits_in_a_kept_loop(term):
    program = ag.compile(each_round(term), 1.0)
    assert not is_unrolled(program)
    np.testing.assert_array_equal(program(1.0), ag.numbers(each_round(term)(ag.Value(1))))


@pytest.mark.parametrize(
    ("term", "error"),
    [
        (lambda i: 1 / i, ZeroDivisionError),
        (lambda i: 1 / LIST[i], ZeroDivisionError),
        (lambda i: 2.5 % (i - 7), ZeroDivisionError),
        (lambda i: 1 / ag.sqrt(i), ZeroDivisionError),
        (lambda i: 1 / float(FLOATS[i]), ZeroDivisionError),
        (lambda i: i**-0.5, ZeroDivisionError),
        (lambda i: pow(20.0, i), OverflowError),
        (lambda i: math.exp(3 * i), OverflowError),
        (lambda i: math.log(i), ValueError),
        (lambda i: math.sqrt(LIST[i]), ValueError),
    ],
)
def test_python_raises_and_so_does_the_program(term, error):
    with pytest.raises(error):
        each_round(term)(ag.Value(1))
    program = ag.compile(each_round(term), 1.0)
    with pytest.raises(error, match="test_plain"):
        program(1.0)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (lambda i: LIST[i] ** 0.5, "would be complex"),
        (lambda i: (BYTES[i] * BYTES[i])[0], "does not fit uint8"),
        (lambda i: BYTES[i] @ BYTES[i], "does not fit uint8"),
        (lambda i: np.square(BYTES[i, 0]), "does not fit uint8"),
        (lambda i: max(0.0, BYTES[i, 0]) * 2, "does not fit uint8"),
        (lambda i: BYTES[i].sum() - 10_000, "does not fit uint64"),
        (lambda i: (LARGE[i] if i % 2 else 0.5) - 2**53, "too large for a float"),
        (lambda i: (2**52 if i % 2 else 0.5) * 4 + 1 - 2**54, "too large for a float"),
        (lambda i: LARGE[i] > 2.0**53, "too large for a float"),
    ],
)
def test_the_program_raises_where_it_could_not_follow(term, message):
    with pytest.raises((ValueError, OverflowError), match=message):
        ag.compile(each_round(term), 1.0)(1.0)


def test_a_mean_of_nothing_raises():
    def mean_of_positives(xs):
        total, count = 0.0, 0
        for x in xs:
            if x > 0:
                total, count = total + x, count + 1
        return total / count

    program = ag.compile(mean_of_positives, FLOATS)
    assert program(FLOATS) == pytest.approx(FLOATS[FLAGS].mean())
    with pytest.raises(ZeroDivisionError):
        program(-np.ones(N))


def test_a_total_of_values_follows_the_rules_of_values():
    def f(xs):
        total = 0.0
        for x in xs:
            total += x
        return 1 / total, (total - 1) ** 0.5, (1e200 + total) ** 2

    np.testing.assert_array_equal(ag.compile(f, FLOATS)(np.zeros(N)), [np.inf, np.nan, np.inf])


@pytest.mark.parametrize(("step", "error"), [(lambda t: t**2, OverflowError), (lambda t: t - 0.5 * t**0.5, ValueError)])
def test_a_power_of_a_variable_raises_only_while_that_is_plain(step, error):
    def f(x, is_plain):
        t = 2.0
        for _ in range(N):
            t = step(t) * (1.0 if is_plain else x)
        return t * x

    np.testing.assert_equal(ag.compile(lambda x: f(x, False), 1.0)(1.0), f(ag.Value(1), False).data)
    with pytest.raises(error):
        ag.compile(lambda x: f(x, True), 1.0)(1.0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_draw_is_a_plain_float():
    def f(x):
        return sum(x * ~(ag.random.uniform() < 0.5) + isinstance(ag.random.normal(std=i), float) for i in range(N))

    program = ag.compile(f, 1.0)
    results = [(ag.random.seed(0), ag.numbers(run(x)))[1] for run, x in ((program, 1.0), (f, ag.Value(1)))]
    assert results[0] == results[1] < 0


@right
def test_the_number_of_either(x):
    y = x[0] if x[1] > 0 else 1.0
    return y * getattr(y, "data", y)


@kept
def test_a_total_of_singles(x):
    total, level = 0.0, 0
    for v in SINGLES[:, 5]:
        total += v
        level = 0.9 * level + v
    return x[0] * total + x[1] * level


@kept
def test_singles_beside_a_variable_that_becomes_a_value(x):
    level = before = 0.0
    for v in SINGLES[:, 5]:
        before, level = level, level + x[0] / 4 * (v - before)
    return level * SINGLES[0, 0]


@kept
def test_rows_of_singles_are_carried_and_changed(x):
    total = SINGLES[0].copy()
    for row in SINGLES[7:]:
        scaled = row * 0.3
        scaled += 0.1
        scaled[0] = 0.7
        total = total + scaled
    return x[0] * total[0] + x[1] * (total[1] * 0.1)


@pytest.mark.parametrize("width", [4, 20])
def test_an_array_of_values_that_starts_from_narrow_items(width):
    def f(x):
        total, first = 0.0, ag.array(SINGLES[0, :width])
        first *= x[0] / 3
        for i in range(7, N):
            copied, scaled, filled = ag.array(SINGLES[i, :width]), ag.array(BYTES[i, :width]) * 300, ag.zeros(width)
            for k in range(width):
                filled[k] = SINGLES[i, k]
            copied *= x[0] / 7
            filled *= x[1] / 7
            filled[i % 4] = x[0] / 9
            total += copied[1] * 0.1 + filled.sum() + filled[2] * 0.1 + x[1] * scaled[0] / 1e6
        return total + first[0] * 0.1

    assert not is_unrolled(agreeing(f))


@right
def test_an_iterator_given_to_numpy_is_advanced_once(x):
    total = 0.0
    for i in range(20):
        items = iter(LIST)
        total += x[0] * np.fromiter(items, float, count=i).sum() * next(items)
    return total


@kept
def test_a_list_comes_to_hold_singles(x):
    last, total = [0.0, 0.0, 0.0], 0.0
    for i in range(N):
        total += x[0] * (last[i % 3] * 0.1)
        last[(i + 1) % 3] = SINGLES[i, 7]
    return total


@kept
def test_a_wide_total_takes_narrow_items(x):
    total = np.int64(0)
    for i in range(N):
        total = total + COUNTS[i] + BYTES[i, 0]
    return x[0] * total


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@kept
def test_a_python_bool_is_inverted(x):
    return sum(x[0] * ~(i > 7) + x[1] * ~(not x[0] > i) for i in range(N))


@kept
def test_a_condition_is_inverted(x):
    return sum(x[0] * ~(x[0] > i / N and x[1] < i) for i in range(N))


@kept
def test_numpys_bools_are_added(x):
    return sum(x[0] * (FLAGS[i] + (FLOATS[i] > 1)) + x[1] * (FLAGS[i] + True) for i in range(N))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@unrolled
def test_a_flag_that_starts_as_a_python_bool_is_inverted(x):
    done, total = False, 0.0
    for i in range(N):
        total += x[0] * ~done
        done = done | (x[1] * i > 9)
    return total


@refused("were added")
def test_the_conditions_of_an_array_are_added(x):
    above = x > 0
    return x[0] * (above[0] + above[1])


@right
def test_the_text_and_the_attributes_of_a_result(x):
    total = 0.0
    for i in range(N):
        total += i / 2
    return x[0] * len(str(total)) + x[1] * len(f"{total}") + hasattr(total, "backward")


def test_a_result_that_is_sure_to_be_a_value_has_its_attributes():
    def f(x):
        total = 0.0
        for i in range(N):
            total += x[0] * i
        return total.tanh() if hasattr(total, "tanh") else x[1]

    assert not is_unrolled(agreeing(f))


@refused("type of a number")
def test_the_attributes_of_either(x):
    return x[0] * hasattr(x[0] if x[1] > 0 else 1.0, "grad")
