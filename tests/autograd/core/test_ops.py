"""Each row of the op table: value, first and second derivatives, eager against compiled."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autograd as ag
import nn
from autograd import Value
from autograd.arrays import vectors
from autograd.core import ops
from autograd.core.backward import topological_order
from tests.autograd.op_table import ROWS
from tests.autograd.support import by_backward, by_graph, with_gradients

UPSTREAM = -1.7
SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    5e-324,
    -1e-310,
    1e308,
    -1e300,
    math.inf,
    -math.inf,
    math.nan,
    2.0,
    -0.5,
    1e-200,
    720.0,
]
every_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.op)


def special_points(row):
    arity = len(row.points[0])
    return list(itertools.product(SPECIAL if arity < 3 else SPECIAL[:3] + SPECIAL[4:11:2] + [-math.inf], repeat=arity))


def tolerance(row):
    return {"rtol": row.ulps * 2.0**-52, "atol": 2e-323}


def scaled(row):
    return lambda *xs: UPSTREAM * row.call(*xs)


def exact_derivative(row, point, *positions):
    orders = [positions.count(i) for i in range(len(point))]
    with mp.workdps(60):
        return 0.0 if row.constant else UPSTREAM * float(mp.diff(lambda *xs: mp.mpf(row.exact(*xs)), point, orders))


def test_every_op_has_a_row():
    assert {row.op for row in ROWS} == set(ops.OPS) - {op.name for op in vectors.VECTOR_OPS}


@every_row
def test_row_reaches_its_op(row):
    assert row.call(*map(Value, row.points[0])).op == row.op


@every_row
def test_value(row):
    for point in row.points:
        with mp.workdps(60):
            expected = float(row.exact(*map(mp.mpf, point)))
        found = row.call(*map(Value, point)).data
        assert type(found) is float
        assert_allclose(found, expected, **tolerance(row))


@every_row
def test_special_values(row):
    points = special_points(row)
    with np.errstate(all="ignore"):
        expected = np.array([row.ieee(*map(np.float64, point)) for point in points], dtype=float)
    found = np.array([row.call(*map(Value, point)).data for point in points])
    assert_allclose(found, expected, **tolerance(row))
    if row.op not in ("maximum", "minimum", "relu", "sign"):  # NumPy leaves the sign of their zeros open
        assert_array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


@every_row
def test_derivatives(row):
    positions = range(len(row.points[0]))
    for point in row.points:
        first = [exact_derivative(row, point, i) for i in positions]
        second = [[exact_derivative(row, point, i, j) for j in positions] for i in positions]
        floor = 1e-15 * np.abs(second).max() + 1e-45  # a small entry may be the difference of large ones
        assert_allclose(by_backward(scaled(row), *point)[1:], first, rtol=1e-13, atol=1e-45)
        assert_allclose(by_graph(scaled(row), *point)[1:], first, rtol=1e-13, atol=1e-45)
        assert_allclose(ag.hessian(lambda xs: scaled(row)(*xs))(point), second, rtol=1e-11, atol=floor)
        if not row.constant:
            assert {checked.status for checked in ag.gradcheck(scaled(row), *point, order=2).rows} == {"ok"}


@every_row
def test_compiled_agrees_with_eager(row):
    points = row.points + special_points(row)
    arity = len(points[0])

    def everything(*xs):
        second = ag.hessian(lambda v: scaled(row)(*v))(xs)
        return [row.call(*xs), *with_gradients(scaled(row), arity)(*xs)[1:], *second.flat]

    program = ag.compile(everything, *points[0])
    eager = np.array([[row.call(*map(Value, p)).data, *by_backward(scaled(row), *p)[1:]] for p in points])
    seconds = np.array([everything(*point)[1 + arity :] for point in row.points])
    for found in np.array([program(*point) for point in points]), np.transpose(program.map(*np.transpose(points))):
        assert_allclose(found[:, 0], eager[:, 0], **tolerance(row))
        assert_allclose(found[:, 1 : 1 + arity], eager[:, 1:], rtol=1e-14, atol=1e-320)
        assert_allclose(found[: len(seconds), 1 + arity :], seconds, rtol=1e-11, atol=1e-45)
        if row.bitwise:
            assert [repr(x) for x in found[:, 0].tolist()] == [repr(x) for x in eager[:, 0].tolist()]


@every_row
def test_constant_operands_and_plain_numbers(row):
    point = row.points[0]
    expected = by_backward(row.call, *point)
    for i, x in enumerate(point):
        if isinstance(row.call(*point[:i], Value(x), *point[i + 1 :]), Value):
            found = by_backward(lambda v, i=i: row.call(*point[:i], v, *point[i + 1 :]), x)
            assert found == pytest.approx([expected[0], expected[1 + i]], rel=1e-15)
    if row.op != "~":  # on a Python bool, ~ is not a logical not
        assert row.call(*point) == pytest.approx(expected[0], rel=1e-15)


def test_layers_reach_every_vector_op():
    model = nn.MLP(2, [3, 2], seed=0)

    def slope(x):
        return ag.grad(lambda v: ag.logsumexp(model(v.tolist())) * v[0])(x)

    nodes = topological_order(ag.grad(lambda v: ag.sum(model([v[0].sqrt(), v[1]])))([0.4, 0.9]))
    assert {node._operation for node in nodes} >= vectors.VECTOR_OPS
    assert {row.status for row in ag.gradcheck(slope, [0.4, 0.9], order=2).rows} == {"ok"}
