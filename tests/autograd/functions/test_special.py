"""The ops under the names of NumPy and SciPy, in their tails, and to higher orders."""

import math
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import autograd as ag
import nn
from autograd import Value
from tests.autograd import op_table

ON_OBJECTS = [np.exp2, np.log2, np.log10, np.cbrt, np.arcsin, np.arccos, np.arctan, np.arctan2, np.hypot, np.sinh]
ON_OBJECTS += [np.cosh, np.arcsinh, np.arccosh, np.arctanh, np.rint, np.floor, np.ceil, np.trunc, np.sign, np.remainder]
IN_SCIPY = "erf erfc erfcx ndtr log_ndtr gamma gammaln digamma psi expit logit xlogy xlog1py expm1 log1p exp2 cbrt"
UFUNCS = [*ON_OBJECTS, np.floor_divide, np.logaddexp, np.isnan, np.isinf, np.isfinite]
UFUNCS += [np.deg2rad, np.radians, np.rad2deg, np.degrees, np.fmod, np.logaddexp2]
UFUNCS += [special.exp10, special.log_expit, special.betaln]
UFUNCS += [getattr(special, name) for name in IN_SCIPY.split()]


def arguments(ufunc):
    return [1.3] if ufunc is np.arccosh else [0.7, 0.3][: ufunc.nin]


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_ufuncs_take_a_value(ufunc):
    x, *rest = arguments(ufunc)
    out = ufunc(Value(x), *rest)
    assert isinstance(out, Value)
    assert out.data == pytest.approx(float(ufunc(x, *rest)), rel=1e-14)
    assert ag.compile(lambda x: ufunc(x, *rest), x)(x) == pytest.approx(out.data, rel=1e-14)


@pytest.mark.parametrize("ufunc", ON_OBJECTS, ids=lambda ufunc: ufunc.__name__)
def test_ufuncs_take_object_arrays(ufunc):
    x, *rest = arguments(ufunc)
    found = ufunc(np.array([Value(x), Value(x)]), *rest)
    assert ag.numbers(list(found)) == pytest.approx([ufunc(x, *rest)] * 2)


@pytest.mark.parametrize("ufunc", [np.cosh, np.arctan2, np.logaddexp, special.gammaln, special.xlogy, special.betaln])
def test_ufuncs_take_an_array_argument(ufunc):
    x, rest = np.array([0.7, 2.5]), arguments(ufunc)[1:]
    slopes = (ufunc(x + 1e-6, *rest) - ufunc(x - 1e-6, *rest)) / 2e-6
    gradient = ag.grad(lambda x: ufunc(x, *rest).sum())
    assert gradient(x) == pytest.approx(slopes, rel=1e-7)
    assert ag.compile(gradient, x)(x) == pytest.approx(slopes, rel=1e-7)


def test_fmod_takes_the_sign_of_its_first_operand():
    for x, y in [(7.5, 2), (-7.5, 2), (7.5, -2), (-7.5, -2), (-1e-30, 3), (0.0, 3)]:
        assert ag.value_and_grad(np.fmod)(x, y) == (math.fmod(x, y), 1)


def test_a_ufunc_that_we_lack_is_named_with_a_way_out():
    with pytest.raises(TypeError, match=r"autograd.primitive\(j0, derivative\)"):
        special.j0(Value(0.5))
    assert ag.grad(ag.primitive(special.j0, lambda x: -special.j1(x)))(0.5) == -special.j1(0.5)


def test_scipy_waits_for_its_first_use():
    code = "import sys, autograd; assert 'scipy' not in sys.modules; assert autograd.lgamma(1.0) == 0"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_plain_arrays_broadcast():
    x, y = np.array([[0.2], [0.9]]), [1, 2, 3]
    np.testing.assert_allclose(ag.xlogy(x, y), special.xlogy(x, y))
    np.testing.assert_allclose(ag.log_ndtr(x), special.log_ndtr(x))
    assert ag.isnan([1, math.nan]).tolist() == [False, True]
    assert ~ag.isnan(1.0) & ag.isfinite(Value(1.0))


@pytest.mark.parametrize(
    ("function", "exact", "points"),
    [
        (ag.lgamma, op_table.lgamma, [-3.3, 0.01, 2.0, 9.0, 1e5]),
        (ag.log_ndtr, op_table.log_ndtr, [-1e5, -40.0, -3.0, 0.0, 6.0]),
    ],
)
def test_higher_orders(function, exact, points):
    for order in range(1, 6):
        function = ag.grad(function)
        with mp.workdps(60):
            expected = [float(mp.diff(exact, x, order)) for x in points]
        assert [function(x) for x in points] == pytest.approx(expected, rel=1e-10, abs=0)
        assert ag.compile(function, 1.0).map(points) == pytest.approx(expected, rel=1e-10, abs=0)


def test_the_normal_tails_keep_their_digits():
    with mp.workdps(40):
        for x in (11.1, 24.7, 37.3):
            tail = float(mp.ncdf(-x))
            assert [ag.ndtr(-x), -ag.log_ndtr(x)] == pytest.approx([tail, tail], rel=2e-15, abs=0)


def test_gradients_at_awkward_points():
    def both(f, x, y):
        return ag.grad(f, argnums=(0, 1))(x, y)

    assert both(ag.hypot, 0.0, 0.0) == (0, 0)
    assert both(ag.atan2, 0.0, 1e200) == (1e-200, 0)
    assert both(ag.logaddexp, -math.inf, -math.inf) == (0.5, 0.5)
    assert both(ag.logaddexp, -math.inf, 2.0) == (0, 1)
    assert both(ag.xlogy, 0.0, 0.0) == (-math.inf, 0)


@pytest.mark.parametrize("activation", [ag.asinh, ag.ndtr, ag.log_ndtr, ag.erfcx, ag.lgamma])
def test_as_activations(activation):
    model = nn.MLP(2, [3, 1], activation, seed=0)
    assert {row.status for row in ag.gradcheck(lambda x: ag.sum(model(list(x))), [0.4, 0.9], order=2).rows} == {"ok"}
