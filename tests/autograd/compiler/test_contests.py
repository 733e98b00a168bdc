"""Loops that keep the best of their rounds. In lanes they must settle ties, NaN and signed zeros as Python does."""

import numpy as np
import pytest

import autograd as ag
from autograd.compiler.llvm.loops import parts, winners

N = 75  # some whole vectors, and a part of one


def samples():
    rng = np.random.default_rng(0)
    pools = [-1.0, 0.0, -0.0], [1.0, 0.0, -0.0], [1.0, 2.0, 3.0, np.nan], [np.inf, -np.inf, 1.0], [np.nan], [-np.inf]
    ties = [rng.choice(pool, N) for pool in (*pools, np.arange(30.0)) for _ in range(6)]
    return [*ties, *(np.eye(N)[k] * sign for k in (0, 15, 16, N - 1) for sign in (1, -1))]


def first_largest(x, n):
    best, place = x[0], 0
    for i in range(n):
        if x[i] > best:
            best, place = x[i], i
    return best, place


def last_smallest(x, n):
    best, place, total = 2.0, -1, 0.0
    for i in range(n):
        total += x[i] == 1
        if best >= x[i]:
            best, place = x[i], i
    return best, place, total


def both_ends_of_some(x, n):
    low, high, a, b = np.inf, -np.inf, -1, -1
    for i in range(min(n, N)):
        if i % 3 != 0 and -x[i] > high:
            high, a = -x[i], i
        if i % 2 == 0 and abs(x[i]) <= low:
            low, b = abs(x[i]), i
    return low, high, a, b


def whole_score(x, n):
    best, chosen = -5, 0.0
    for i in range(min(n, N)):
        if i * 7 % 11 > best:
            best, chosen = i * 7 % 11, x[i]
    return best, chosen


def built_in(x, n):
    return max(x), min(x)


def numpys(x, n):
    return np.argmax(x), np.argmin(x), np.max(x) + 0.0, np.min(x) + 0.0, np.any(x), np.all(x)


def counts_its_records(x, n):
    best, records = -np.inf, 0
    for i in range(n):
        if x[i] > best:
            best, records = x[i], records + 1
    return best, records


def keeps_the_runner_up(x, n):
    best, second = -np.inf, -np.inf
    for i in range(n):
        if x[i] > best:
            best, second = x[i], best
    return best, second


def stops_at_a_place(x, n):
    best, place = -np.inf, 0
    for i in range(n):
        if place != 1:  # noqa: SIM102
            if x[i] > best:
                best, place = x[i], i
    return best, place


def keeps_another_score(x, n):
    best = -np.inf
    for i in range(n):
        if x[i] > best:
            best = x[i] - 2
    return (best,)


def marks_its_records(x, n):
    best, marks = -np.inf, np.zeros(N)
    for i in range(n):
        if x[i] > best:
            best, marks[i] = x[i], 1.0
    return best, marks.sum()


IN_LANES = [first_largest, last_smallest, both_ends_of_some, whole_score, built_in, numpys]
IN_TURN = [counts_its_records, keeps_the_runner_up, stops_at_a_place, keeps_another_score, marks_its_records]


def agrees(f, **options):
    program = ag.compile(f, np.zeros(N), N, **options)
    for k, x in enumerate(samples()):
        n = (N, N, 64, 20, 0)[k % 5]
        assert [repr(float(y)) for y in program(x, n)] == [repr(float(y)) for y in f(x, n)], (x, n)


@pytest.mark.parametrize("f", IN_LANES + IN_TURN)
def test_the_winner_is_pythons(f, monkeypatch):
    chosen, choose = [], winners.Winners.choose
    monkeypatch.setattr(winners.Winners, "choose", lambda self: chosen.append(choose(self)))
    agrees(f)
    assert bool(chosen) == (f in IN_LANES)


def test_in_float32():
    agrees(both_ends_of_some, dtype=np.float32)


def test_in_a_program_that_is_cut_into_functions(monkeypatch):
    monkeypatch.setattr(parts, "_LONGEST", 0)
    monkeypatch.setattr(parts, "_RUN", 3)
    agrees(numpys)
    agrees(both_ends_of_some)


def test_along_either_axis_and_under_map():
    def f(a):
        return np.argmax(a, 0), np.argmin(a, 1), np.max(a, 1), np.any(a, 0), np.all(a, 1)

    a = np.array(samples())
    for got, wanted in zip(ag.compile(f, a)(a), f(a), strict=True):
        np.testing.assert_array_equal(got, wanted)
    np.testing.assert_array_equal(ag.compile(lambda x: np.argmax(x), a[0]).map(a), np.argmax(a, 1))
