"""Wherever a `Value` meets Python, NumPy or pandas, it acts as its number or raises."""

import decimal
import math
import operator
import statistics

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value

nan, inf = math.nan, math.inf
C = np.array([1.0, 4.0, 2.0, 3.0])
KEEP = np.array([True, False, True, True])
WHOLE, HOLED = np.ma.array(C), np.ma.array([1.0, 999.0, 2.0, 3.0], mask=~KEEP)
SMOOTH, TIED, MISSING = [1.2, 3.1, 2.2, 0.7], [2.0, 0.0, 2.0, 4.0], [1.2, nan, 2.2, 0.7]


def into(x, ufunc, *inputs, **options):
    out = 0 * x
    assert ufunc(*inputs, out=out, **options) is out
    return out


def numpy(names):
    return {name: getattr(np, name) for name in names.split()}


WITH_NAN = {
    **numpy("max min ptp nansum nanmean nanstd nanmax nanmin nanmedian nanprod nancumsum nanargmax nan_to_num"),
    **numpy("sign isnan isfinite count_nonzero any all logical_not"),
    "nan_to_num of one": lambda x: np.nan_to_num(x[1], nan=5.0),
    "nan_to_num of a result": lambda x: np.nan_to_num(ag.exp(np.concatenate([x, C * x[1]]))),
    "nan_to_num in place": lambda x: (np.nan_to_num(y := x * [1, 1, 1, 1], copy=False, nan=7.0), y)[1],
    "maximum": lambda x: np.maximum(x, C - 0.5) + np.minimum.accumulate(x),
    "max of a matrix": lambda x: x.reshape(2, 2).max(axis=0) + x.reshape(2, 2).min(),
    "fmax": lambda x: np.fmax(x, C - 0.5) + np.fmin(C + 0.5, x) + np.fmax(x[1], 0.5),
    "clip": lambda x: np.clip(x, 1.0, 2.5),
    "logic": lambda x: 2.0 * np.logical_and(x, C) + np.logical_or(x, 0 * C),
    "a mask as an index": lambda x: x[~np.isnan(x)],
}
WITHOUT_NAN = {
    **numpy("sort argsort argmax median unique flatnonzero"),
    "isin": lambda x: np.isin(x, C),
    "array_equal": lambda x: [np.array_equal(x, x + 0), np.array_equal(x, C), np.allclose(x, x + 1e-12)],
    "membership": lambda x: [x[0] in [2, 5], 2 in x, list(x).count(2), x[0] in C, x[0] in range(3)],
    "Python's order": lambda x: [max(x), *sorted(x), statistics.median(x), math.prod(x)],
    "out and where": lambda x: into(x, np.add, x[0], C, where=KEEP) + into(x, np.exp, x, where=x > 1),
    "a sum with where": lambda x: np.sum(x, where=KEEP, initial=0),
    "outer": lambda x: np.multiply.outer(x[0], C),
    "floats among Values": lambda x: np.exp(np.concatenate([x, C])),
    "nothing masked": lambda x: (x - WHOLE) ** 2 + WHOLE / (1 + x) + np.multiply(x[0], WHOLE) + ag.exp(WHOLE),
    "a masked result": lambda x: ((x - HOLED) * x).sum() + (HOLED * x).sum(),
    "a Series": lambda x: ((x[0] * pd.Series(C) - pd.Series(C) / x[3]) ** 2).sum(),
    "a DataFrame": lambda x: (pd.DataFrame({"a": C, "b": -2 * C}) * x[0]).sum().to_numpy(),
}


def flat(result):
    return np.array(result, dtype=object).ravel()


@pytest.mark.parametrize("name", [*WITH_NAN, *WITHOUT_NAN])
def test_same_numbers_and_slopes_as_floats(name):
    f = (WITH_NAN | WITHOUT_NAN)[name]
    for point in [SMOOTH, TIED] + [MISSING] * (name in WITH_NAN):
        found = []
        ag.jacobian(lambda x, found=found: found.append(ag.numbers(flat(f(x)))) or 0.0)(point)
        assert found[0] == pytest.approx(flat(f(np.array(point))).astype(float), rel=1e-14, nan_ok=True)
    slopes = [(1.0 * flat(f(SMOOTH + step)) - flat(f(SMOOTH - step))) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert pytest.approx(np.array(slopes, float), rel=1e-6, abs=1e-6) == ag.jacobian(lambda x: flat(f(x)))(SMOOTH).T


@pytest.mark.parametrize("name", WITH_NAN)
def test_compiled_with_nan_is_the_same_or_refused(name):
    f = WITH_NAN[name]
    if name != "a mask as an index":
        program = ag.compile(f, TIED)
        for point in SMOOTH, MISSING:
            assert program(point) == pytest.approx(1.0 * f(np.array(point)), rel=1e-14, nan_ok=True)
    else:
        with pytest.raises(ag.TraceError, match="where"):
            ag.compile(f, TIED)


def test_a_nan_that_is_left_out_gets_no_gradient():
    value, gradient = ag.value_and_grad(np.nanmean)([1, nan, 3])
    assert (value, gradient.tolist()) == (2, [0.5, 0, 0.5])
    total = ag.value_and_grad(lambda x: np.nan_to_num(x, posinf=10, neginf=-5).sum())
    for f in total, ag.compile(total, [0.0] * 5):
        value, gradient = f([1, nan, 3, inf, -inf])
        assert (value, gradient.tolist()) == (9, [1, 0, 1, 0, 0])


@pytest.mark.parametrize("f", [np.sort, np.argsort, np.argmax, np.argmin, np.median, np.unique])
def test_a_nan_is_ordered_as_numpy_orders_it(f):
    found = ag.numbers(f(ag.array(MISSING) * Value(1)))
    assert found == pytest.approx(f(MISSING), nan_ok=True)


def test_residuals_from_a_masked_array(run):
    obs = np.ma.array([1.0, 4, 2])
    for loss in lambda k: np.sum((k - obs) ** 2), lambda k: np.sum((obs - k) ** 2):
        assert (run(loss, 0.0), run(loss, 10.0)) == ([21, -14], [181, 46])


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow", "mod", "floordiv"])
def test_either_side_of_a_masked_array(name, run):
    op = getattr(operator, name)
    assert run(lambda k: ag.sum(op(k, WHOLE)), 1.7) == run(lambda k: ag.sum(op(k, C)), 1.7)
    assert run(lambda k: ag.sum(op(WHOLE, k)), 1.7) == run(lambda k: ag.sum(op(C, k)), 1.7)


@pytest.mark.parametrize(
    "use",
    [
        lambda k: k - HOLED,
        lambda k: HOLED * k,
        lambda k: k < HOLED,
        lambda k: k * np.ma.masked,
        lambda k: np.multiply(k, HOLED),
        lambda k: ag.exp(HOLED),
        lambda k: ag.exp([HOLED, HOLED]),
        lambda k: ag.sum([k, HOLED]),
        lambda k: ag.where(KEEP, k, HOLED),
        lambda k: ag.take(HOLED, k),
        lambda k: nn.squared_error([k] * 4, HOLED),
        lambda k: nn.Layer(4, 1)(HOLED),
        lambda k: ag.value_and_grad(lambda x: (x * x).sum())(HOLED),
        lambda k: ag.gradcheck(lambda x: (x * x).sum(), HOLED),
    ],
)
def test_masked_entries_are_refused(use):
    with pytest.raises(ValueError, match="compressed"):
        use(Value(1))


@pytest.mark.parametrize(
    "use",
    [
        np.ma.exp,
        np.ma.array,
        lambda k: np.ma.subtract(k, WHOLE),
        lambda k: np.ma.where(KEEP, k, 0),
        lambda k: operator.iadd(WHOLE.copy(), k),
        lambda k: operator.setitem(WHOLE.astype(object), 0, k),
        lambda k: operator.lt(WHOLE, k),
    ],
)
def test_numpy_ma_cannot_read_the_number(use):
    with pytest.raises(TypeError, match="plain array"):
        use(Value(1))


@pytest.mark.parametrize(("b", "same"), [(3, 1), (4, 0), (nan, 0)])
def test_equality_goes_by_number(b, same, run):
    assert run(lambda x, y: ag.where(x == y, 1, 0) + ag.where(x != y, 10 * x, 0), 3, b)[:2] == (
        [1, 0] if same else [30, 10]
    )
    assert (1 if Value(3) == b else 0) == (1 if np.float64(b) == Value(3) else 0) == same


@pytest.mark.parametrize("other", [2 + 0j, decimal.Decimal(2)])
def test_equality_with_other_numbers_is_refused(other):
    with pytest.raises(TypeError, match="real numbers"):
        operator.eq(other, Value(2))


def test_membership_in_parameters_goes_by_identity():
    parameters = nn.Layer(1, 2, None).parameters()
    parameters.data = np.zeros(4)
    assert parameters[3] in parameters and Value(0) not in parameters
    assert (parameters.index(parameters[3]), parameters.count(parameters[3])) == (3, 1)


@pytest.mark.parametrize("weight", [lambda t: {1.0: 5.0}.get(t, 1.0), lambda t: 2.0 if t in {5, 6} else 1.0])
def test_hashing_a_recorded_value_is_refused(weight):
    if weight(5) == 2.0:  # a test of membership is compiled as comparisons
        assert ag.compile(lambda t: weight(t) * t, 1.0).map([1, 5, 6]).tolist() == [1, 10, 12]
        fun, w = nn.objective(nn.Neuron(1, None), [0, 0], [1, 5], lambda out, t: weight(t) * (out - t) ** 2)
        assert fun(0 * w)[0] == (1 + 2 * 25) / 2
    else:
        with pytest.raises(ag.TraceError, match="hashed"):
            ag.compile(lambda t: weight(t) * t, 1.0)
        with pytest.raises(ag.TraceError, match="hashed"):
            nn.fit(nn.Neuron(1), [[0.0], [1.0]], [0, 1], lambda out, t: weight(t) * (out - t) ** 2, progress=False)


@pytest.mark.parametrize(
    "cut",
    [
        math.lgamma,
        lambda x: statistics.fmean([x]),
        lambda x: operator.setitem(np.zeros(2), 0, x),
        lambda x: operator.iadd(np.zeros(2), x),
        lambda x: np.add(x, C, out=np.zeros(4), casting="unsafe"),
        lambda x: np.full_like(C, x),
    ],
)
def test_advice_keeps_the_graph(cut):
    with pytest.raises(TypeError, match=r"primitive.*dtype=object") as caught:
        cut(Value(1))
    assert ".data" not in str(caught.value)


def test_an_array_made_as_advised(run):
    def f(x):
        out = np.zeros(2, dtype=object)
        out[0] = x
        out += x
        return out @ out

    assert run(f, 3.0) == [45, 30]


def test_a_condition_as_a_ufuncs_where(run):
    assert run(lambda k: np.multiply(k, C, out=ag.zeros(4), where=k > 0).sum(), 2.0) == [20, 10]
