"""Derivatives where a plain rule would overflow, cancel or meet an infinity."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest

import autograd as ag
import nn


def test_path_sum_whose_states_start_at_minus_infinity(run):
    def forward(stay, move):
        states = [0 * stay, stay - math.inf, move - math.inf, move - math.inf]
        for _ in range(5):
            states = [states[0] + stay, *(ag.logsumexp([a + move, b + stay]) for a, b in itertools.pairwise(states))]
        return states[-1]

    # Each of the ten paths stays twice and moves three times.
    assert run(forward, -0.5, -1.0) == pytest.approx([math.log(10) - 4, 2, 3])
    assert run(ag.grad(forward), -0.5, -1.0) == pytest.approx([2, 0, 0], abs=1e-14)


def test_a_term_of_minus_infinity_passes_nothing_back(run):
    assert run(lambda a, b: ag.logsumexp([a, b]), -math.inf, -math.inf) == [-math.inf, 0, 0]
    assert run(lambda a, b: ag.logsumexp([a.log(), b]), 0, 2) == [2, 0, 1]
    assert np.isnan(run(lambda a, b: ag.logsumexp([a, b]), math.nan, 2)).all()


@pytest.mark.parametrize("f", [lambda v: ag.exp(-(ag.norm(v) ** 2)), lambda v: ag.cos(ag.norm(v))])
def test_curvature_through_the_norm_of_zero_is_not_zero(f):
    for hessian in ag.hessian(f), ag.compile(ag.hessian(f), [1.0, 2.0]):
        assert np.isnan(hessian([0.0, 0.0])).all()
    assert ag.grad(f)([0.0, 0.0]).tolist() == [0, 0]


@pytest.mark.parametrize("x", [1e100, -1e100, 1e78, 1e60, 1e-100, 0.0])
def test_higher_derivatives_of_atan(x, run):
    square = 1 + mp.mpf(x) ** 2
    exact = [-2 * x / square**2, (6 * mp.mpf(x) ** 2 - 2) / square**3]
    assert run(ag.grad(ag.atan), x)[1] == pytest.approx(float(exact[0]), rel=1e-14, abs=0)
    assert run(ag.grad(ag.grad(ag.atan)), x)[1] == pytest.approx(float(exact[1]), rel=1e-14, abs=1e-307)


@pytest.mark.parametrize(
    "loss",
    [
        lambda z: nn.cross_entropy(z, 1),
        lambda z: nn.cross_entropy(z, z[0] > -1000),
        lambda z: nn.cross_entropy(z, [0, 1, 0]),
        lambda z: -nn.log_softmax(z)[1],
    ],
    ids=["label", "computed label", "shares", "log_softmax"],
)
@pytest.mark.parametrize("logits", [(0, 50, -1), (3, 700, 4), (50, 0, 1), (2, 2, -40), (1, 1, 1), (0, 50, -math.inf)])
def test_cross_entropy_keeps_small_gradients(loss, logits, run):
    with mp.workdps(400):
        shares = [mp.exp(z) / mp.fsum(map(mp.exp, logits)) for z in logits]
        exact = [float(x) for x in (-mp.log(shares[1]), shares[0], shares[1] - 1, shares[2])]
    assert run(lambda *z: loss(z), *logits) == pytest.approx(exact, rel=1e-13, abs=0)


@pytest.mark.parametrize("logits", [(1.0, 2.0, -1.0), (2.0, 2.0, 0.0)])
@pytest.mark.parametrize("target", [0, [0.2, 0.5, 0.3]])
def test_curvature_of_cross_entropy(logits, target):
    p = np.exp(logits) / np.exp(logits).sum()
    hessian = ag.hessian(lambda z: nn.cross_entropy(z, target))
    for f in hessian, ag.compile(hessian, [0.0, 0.1, 0.2]):
        assert f(logits) == pytest.approx(np.diag(p) - np.outer(p, p), abs=1e-14)
