"""NumPy code on object arrays of Values."""

import operator

import numpy as np
import pytest

import autograd as ag
from autograd import Value

W = np.array([[1.0, -2.0, 0.5], [0.3, 0.7, -1.1]])
X = np.array([0.4, 1.3, 0.8])
CODE = {
    "matrix product": lambda x: np.sum(np.tanh(W @ x)) + (x @ W.T)[1] + np.dot(x, x),
    "slices": lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2),
    "ufuncs": lambda x: np.sum(np.exp(x) + np.arctan(x) * np.log(x) - np.sqrt(x) / np.cos(x) + np.abs(-x)),
    "more ufuncs": lambda x: np.sum(np.log1p(x) * np.expm1(x) + np.sin(x) * np.tan(x) + np.square(x)),
    "ufuncs on one value": lambda x: np.exp(x[0]) * np.arctan(x[1]) + np.power(x[2], 3) + np.maximum(x[0], 0.1),
    "statistics": lambda x: np.mean(x) * np.var(x) + np.std(x) + np.linalg.norm(x) + np.prod(x) + np.cumsum(x)[1],
    "shapes": lambda x: np.trace(np.outer(x, x) @ np.diag(X)) + np.concatenate([x, X]).reshape(2, 3).sum(axis=0)[1],
    "polynomials": lambda x: np.polyval([1, 2, 3], x[0]) + np.polyval(x, 2.0) + np.cross(x, X + 1)[0],
    "array times value": lambda x: np.sum(X * x[0] + x[1] / X - X ** x[2] + x[0] ** np.arange(3)),
    "our functions": lambda x: ag.sum(ag.sigmoid(W * x)) + ag.mean(ag.clip(ag.erf(x), 0.5, 0.9)) + ag.norm(ag.relu(x)),
}


@pytest.mark.parametrize("name", CODE)
def test_same_as_on_floats(name, run):
    f = CODE[name]
    slopes = [(f(X + step) - f(X - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    value, *gradient = run(lambda *xs: f(np.array(xs)), *X)
    assert value == pytest.approx(f(X), rel=1e-14)
    assert gradient == pytest.approx(slopes, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.lt])
@pytest.mark.parametrize(
    "other", [np.float32(3), np.uint8(3), np.array(3), np.array([1, 3], np.int8), np.full((2, 1), 3.0)]
)
def test_either_side_of_an_operator(op, other):
    plain = np.asarray(other, float)
    assert np.array_equal(ag.numbers(op(other, Value(2))), op(plain, 2.0))
    assert np.array_equal(ag.numbers(op(Value(2), other)), op(2.0, plain))


def test_updates_in_place():
    x = Value(2)
    state = np.array([x, x * x])
    state *= x
    state.sum().backward()
    assert x.grad == 16
    floats = np.zeros(2)
    with pytest.raises(TypeError):
        floats += x


def test_numpy_selection_compiles():
    def f(x):
        return np.sum(np.maximum(x, 0)) + np.max(x)

    assert ag.grad(f)([-1.0, 2.0]).tolist() == [0, 2]
    assert ag.compile(ag.grad(f), [-1.0, 2.0])([3.0, 1.0]).tolist() == [2, 1]


@pytest.mark.filterwarnings("error")
def test_functions_on_plain_arrays():
    assert np.array_equal(ag.log(np.array([[0, 1, -1]], np.int8)), [[-np.inf, 0, np.nan]], equal_nan=True)
    assert ag.sigmoid([-800, 0, 800]).tolist() == [0, 0.5, 1]
    assert ag.numbers(ag.exp([Value(0), 0])).tolist() == [1, 1]
