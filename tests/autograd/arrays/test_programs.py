"""Whole functions written for NumPy and SciPy are differentiated and compiled as they stand."""

import re

import numpy as np
import pytest
import scipy.special

import autograd as ag
from benchmarks.programs import arrays as programs
from tests.autograd.arrays.ways import eagerly, on_stored_arrays


def flat_case(name):
    """The function of one flat vector, and a point."""
    f, (first, *rest) = getattr(programs, name), programs.CASES[name](6)
    if isinstance(first, dict):
        point = np.hstack(list(first.values()))
        return lambda x: f({"slopes": x[:4], "intercept": x[4], "log_size": x[5]}, *rest), point
    return lambda x: f(x.reshape(first.shape), *rest), first.ravel()


@pytest.mark.parametrize("name", programs.CASES)
@pytest.mark.parametrize("way", [eagerly, on_stored_arrays])
def test_value_and_gradient(name, way):
    f, x = flat_case(name)
    value, gradient = way(ag.value_and_grad(f), x)
    assert value == pytest.approx(f(x), rel=1e-12)
    for direction in np.random.default_rng(0).normal(size=(3, x.size)):
        slope = (f(x + 1e-6 * direction) - f(x - 1e-6 * direction)) / 2e-6
        assert gradient @ direction == pytest.approx(slope, rel=1e-6)


def mixture(p, X):
    factors, away = p[:, 3:].reshape(-1, 2, 2), X[:, None] - p[:, 1:3]
    precisions = np.einsum("kij,klj->kil", factors, factors) + np.eye(2)
    logs = p[:, 0] + (np.linalg.slogdet(precisions)[1] - np.einsum("nki,kij,nkj->nk", away, precisions, away)) / 2
    return scipy.special.logsumexp(logs, axis=1).sum()


def softened(p, X):
    scores = X @ p[:2]
    weighted = scipy.special.logsumexp(scores, 0, X[:, :1] ** 2).sum() + ag.logsumexp(X[:, 0] * p[0, 0])
    return weighted + scipy.special.log_softmax(scores, 1)[:, 0].mean()


def k_means(p, X):
    nearest = ((X[:, None] - p[:, :2]) ** 2).sum(2).argmin(1)
    return sum(np.sum((X[nearest == k] - p[k, :2]) ** 2) for k in range(len(p)))


def orbit(p, X):
    def slope(u):
        return np.array([p[0, 0] * u[1], -np.sin(u[0]) * p[0, 1]])

    u, path, table = np.ones(2), [], np.zeros(X.shape)
    for i, push in enumerate(X):
        u = u + 0.01 * slope(u + 0.005 * slope(u)) + 0.01 * push
        table[i] = u
        path.append(u)
    return np.mean(np.stack(path, 1) * table.T) + np.concatenate(path)[::3].sum() + np.std(path)


def recurrent(p, X):
    weights, h = np.sin(np.outer(np.resize(p, 40), np.arange(42))) / 9, np.zeros(40)
    for x in X:
        h = np.tanh(weights @ np.concatenate([h, x]))
    return h.sum()


def fitted(p, X):
    return np.polyfit(X[:, 0] + p[0, 0], np.polyval(p[1], X[:, 1]), 2).sum()


@pytest.mark.parametrize("f", [mixture, softened, k_means, orbit, recurrent, fitted])
def test_loops_are_kept_whatever_the_rows(f):
    rng = np.random.default_rng(0)
    (p, direction), X = rng.normal(size=(2, 3, 7)), rng.normal(size=(600, 2))
    program = ag.compile(ag.value_and_grad(f), p, X)
    assert str(program).count("\n") < 1500
    value, gradient = program(p, X)
    slope = (f(p + 1e-6 * direction, X) - f(p - 1e-6 * direction, X)) / 2e-6
    assert (value, np.sum(gradient * direction)) == pytest.approx((f(p, X), slope), rel=1e-5)


def test_the_history_of_a_recurrent_cell_holds_each_state_once():
    listing = str(ag.compile(ag.grad(recurrent), np.ones((3, 7)), np.ones((1000, 2))))
    assert 40_000 <= sum(map(int, re.findall(r"history\d* = empty\((\d+)\)", listing))) < 200_000


def test_a_large_decomposition_keeps_no_cubic_history():
    def f(a, y):
        factor = np.linalg.cholesky(a)
        factor *= 2  # which must not reach what the way back reads
        return 2 * np.log(np.diag(factor)).sum() + y @ np.linalg.solve(a, y)

    noise = np.random.default_rng(0).normal(size=(800, 800))  # a history of every product would pass the limit
    a, y = noise @ noise.T + 800 * np.eye(800), noise[0]
    inverse = np.linalg.inv(a)
    expected = np.tril(inverse) + np.tril(inverse, -1) - np.outer(inverse @ y, inverse @ y)
    np.testing.assert_allclose(ag.compile(ag.grad(f), a, y)(a, y), expected, atol=1e-14)
