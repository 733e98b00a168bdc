"""Kinks, singular matrices and higher orders, and what is refused."""

import math
from operator import itemgetter

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value, linalg
from tests.autograd.arrays.ways import WAYS, on_stored_arrays

inf = math.inf
A = np.array([[2.0, -1.0, 0.3], [4.0, 1.5, 0.2], [0.1, 0.7, 3.0]])


@pytest.fixture(params=WAYS)
def way(request):
    return request.param


@pytest.mark.parametrize(
    ("f", "point", "value", "gradient"),
    [
        (np.max, [1e308, 1e308, 1e308, 0], 1e308, [1 / 3, 1 / 3, 1 / 3, 0]),
        (np.min, [-inf, 0], -inf, [1, 0]),
        (np.logaddexp.reduce, [0, -50, -inf], math.exp(-50), [1, math.exp(-50), 0]),
        (np.logaddexp.reduce, [-inf, -inf], -inf, [0, 0]),
        (np.linalg.norm, [3e200, -4e200], 5e200, [0.6, -0.8]),
        (np.linalg.norm, [0, 0], 0, [0, 0]),
        (lambda x: np.where(x > 0, np.sqrt(x), 0).sum(), [4, 0, -1], 2, [0.25, 0, 0]),
        (lambda x: np.interp(x, [0, 1, 2], [0, 1, 4]).sum(), [-1, 0, 1, 2, 3], 9, [0, 1, 3, 3, 0]),
        (lambda x: np.sinc(x).sum(), [0], 1, [0]),
        (np.median, [1, inf, 2], 2, [0, 0, 1]),
    ],
)
def test_kinks_and_extremes(f, point, value, gradient, way):
    found, slopes = way(ag.value_and_grad(f), point)
    assert [found, *slopes] == pytest.approx([value, *gradient], rel=1e-14, abs=0)


def test_the_curvature_of_a_norm_at_zero_is_not_taken_for_zero(way):
    assert np.isnan(np.diag(way(ag.hessian(np.linalg.norm), [0.0, 0.0]))).all()


@pytest.mark.parametrize("a", [[[0, 1], [0, 2]], [[1, 2], [2, 4]], np.ones((3, 3)), np.eye(4, k=1), np.zeros((2, 2))])
def test_the_determinant_of_a_singular_matrix(a):
    assert linalg.det(ag.array(a)) == 0
    ag.gradcheck(linalg.det, a, order=2)


@pytest.mark.parametrize(
    "f",
    [
        lambda a: linalg.solve(a, [1, 2, 3]),
        lambda a: linalg.slogdet(a).logabsdet,
        lambda a: linalg.cholesky(a @ a.T),
        lambda a: linalg.eigvalsh(a[:2, :2]),
        lambda a: linalg.eigh(a[:2, :2]).eigenvectors ** 2,
        lambda a: linalg.lstsq(a[:, :2], a[:, 2])[0],
    ],
)
@pytest.mark.parametrize("a", [A, np.diag([1.0, 3.0, 2.0])], ids=["full", "diagonal"])
def test_second_derivatives(f, a):
    ag.gradcheck(f, a, order=2)


def test_linalg_takes_lists_object_arrays_and_plain_numbers():
    rows = [[Value(2), 1], [0, 4]]
    for a in rows, np.array(rows), np.array([[2, 1], [0, 4]], np.int8):
        assert ag.numbers(linalg.inv(a)).tolist() == [[0.5, -0.125], [0, 0.25]]


@pytest.mark.parametrize("f", [linalg.eigh, linalg.pinv, linalg.qr])
def test_what_has_no_derivative_is_refused(f):
    with pytest.raises(np.linalg.LinAlgError, match="no derivative"):
        f(ag.array(np.ones((3, 3))))


@pytest.mark.parametrize(("f", "way_out"), [(np.linalg.svd, "svdvals"), (np.linalg.eig, "eigh"), (np.fft.fft, "cos")])
def test_a_missing_function_is_named_with_a_way_out(f, way_out):
    with pytest.raises(TypeError, match=f"{f.__name__} cannot take these Values.*{way_out}"):
        f(A * Value(1))


def test_array_copies_and_holds_plain_numbers_as_floats():
    source = np.arange(3)
    a = ag.array(source)
    a[0] = Value(5)
    assert isinstance(a, np.ndarray) and a.dtype == object and source[0] == 0 and type(a[1]) is float
    assert ag.numbers(1 / (a - 1)).tolist() == [0.25, inf, 1]
    assert np.isnan(ag.numbers((-a) ** 0.5)).all()
    with pytest.raises(TypeError):
        ag.array(["a"])


def test_a_selection_of_unknown_size_is_refused_while_recording():
    with pytest.raises(ag.TraceError, match=r"np\.where"):
        ag.compile(lambda x: np.cumsum(x[x > 0]), [1.0, -1.0])


def test_array_code_in_a_loss():
    def loss(out, target):
        error = np.abs(ag.array(out) - target)
        return np.where(error < 1, error**2 / 2, error - 0.5).mean()

    model, X = nn.Layer(1, 2, None), np.linspace(-1, 1, 8)[:, None]
    nn.fit(model, X, X * [2, -1], loss, nn.SGD(model.parameters(), 1.0), epochs=200, progress=False)
    assert model.predict(X) == pytest.approx(X * [2, -1], abs=1e-6)


def test_selections_by_two_conditions_meet_only_if_those_agree():
    program = ag.compile(lambda x, y: (x[x > 0] * y[y > 0]).sum(), [1.0, -1.0], [1.0, -1.0])
    assert program([-1, 2], [-3, 4]) == 8
    with pytest.raises(ValueError, match="only if p and q are the same"):
        program([-1, 2], [3, -4])


def test_a_write_through_flat_is_never_lost():
    def f(a):
        a.T.flat[1] = 0
        return a

    with pytest.raises(ValueError, match="read-only"):
        on_stored_arrays(f, A.copy())


@pytest.mark.parametrize("view", [lambda a: a.reshape(-1, 1), lambda a: np.ravel(a=a), lambda a: itemgetter(0)([a])])
def test_a_write_through_a_view_that_a_branch_takes_happens_only_there(view):
    def f(x):
        y = 2 * x
        if x[0] > 0:
            view(y)[:] = 0
        return y

    program = ag.compile(f, [1.0, 2.0])
    assert (program([1, 2]).tolist(), program([-1, 2]).tolist()) == ([0, 0], [-2, 4])


def test_a_cast_to_floats_that_keeps_the_class_can_be_compared():
    assert np.isclose(np.asanyarray(ag.array([1.0, 2.0]), float), 1).tolist() == [True, False]
