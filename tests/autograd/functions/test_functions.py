"""The functions beyond single ops: `take`, `require`, and those that take many operands."""

import math

import numpy as np
import pandas as pd
import pytest

import autograd as ag
from autograd import Value


@pytest.mark.parametrize("index", [-1, 3, 0.5, math.nan, math.inf])
def test_take_refuses_a_bad_index(index, run):
    with pytest.raises(ValueError, match=f"0 to 2 but got {index}"):
        run(lambda i: ag.take([10, 20, 30], i), index)
    with pytest.raises(ValueError, match="0 to 2"):
        ag.take([10, 20, 30], index)


def test_take_gives_a_row_of_a_table(run):
    assert run(lambda i, x: ag.sum(ag.take([[x, 1], [3 * x, x * x]], i)), 1, 2) == [10, 0, 7]


@pytest.mark.parametrize("container", [list, iter, np.array])
def test_require_checks_each_condition(container):
    def f(xs):
        ag.require(container([x > 0 for x in xs]), "{} is not positive", xs)
        return ag.sum(xs)

    program = ag.compile(f, [-1, -1])
    assert program([1, 2]) == 3
    for call in (program, lambda xs: f([Value(x) for x in xs]), f):
        with pytest.raises(ValueError, match="-2 is not positive"):
            call([1, -2])
    with pytest.raises(ValueError, match="row 1: -2 is not"):
        program.map([[1, 2], [1, -2], [-3, 1]])


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.DataFrame, lambda rows: pd.Series(np.ravel(rows))])
def test_reductions_take_any_container(container):
    assert ag.mean(container([[10, 20], [30, 60]])) == 30
    assert ag.maximum(container([[10, Value(70)], [30, 60]])).data == 70


def test_empty_reductions():
    assert (ag.sum([]), ag.norm([]), ag.dot([], [])) == (0, 0, 0)
    for reduce in (ag.mean, ag.maximum, ag.logsumexp):
        with pytest.raises(ValueError, match="at least one"):
            reduce([])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ag.dot([1, 2], [1, 2, 3]), ValueError, "2 and 3"),
        (lambda: ag.dot([[1, 2], [3, 4]], [1, 2, 3, 4]), ValueError, "matrix"),
        (lambda: ag.dot(np.eye(2), np.eye(2)), ValueError, "matrix"),
        (lambda: ag.sum({1: Value(2)}), TypeError, r"\.values\(\)"),
        (lambda: ag.exp("3"), TypeError, "real number"),
        (lambda: ag.exp([1j]), TypeError, "real number"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_take_from_a_long_table():
    table = np.arange(300.0).reshape(100, 3)
    assert ag.compile(lambda i: ag.take(table, i), 0)(70).tolist() == [210, 211, 212]
