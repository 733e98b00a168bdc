"""At a tie the gradient goes where it does eagerly: to the first in an array that NumPy made, and else to all."""

import numpy as np
import pytest

import autograd as ag
from tests.autograd.compiler.capture.verdicts import N, agreeing

TIED = np.array([[1.0, 1.0], [0.0, 0.0], [2.0, 1.0], [0.0, 1.0]])
WEIGHTS = np.array([3.0, 5.0])


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.max(np.array([x[0], x[1]])),
        lambda x: np.min([x[1], x[0]]) + 2 * np.amax((x[0], x[1])),
        lambda x: np.array([[x[0], x[1]], [x[1], x[0]]]).T.max(axis=1) @ WEIGHTS,
        lambda x: np.max(np.array([[x[0], x[1]], [x[1], x[0]]])[::-1], 0, keepdims=True)[0] @ WEIGHTS,
        lambda x: np.exp(2 * np.array([x[0], x[1]]) + 1).reshape(1, 2).min(),
        lambda x: np.max(np.asarray(x)) + 3 * np.max(x),
        lambda x: np.maximum(np.array(x), 0) @ WEIGHTS + np.minimum(1, np.array(x)).sum(),
        lambda x: np.clip(np.array(x), 0, 1) @ WEIGHTS + np.array(x).clip(None, 1).sum(),
        lambda x: np.max([x[i % 2] * (i % 3) for i in range(N)]),
        lambda x: np.max(np.array([x[0], x[1]]) * x[0]),
        lambda x: np.max(np.array([x[0], x[1]]) + x),
        lambda x: np.max(ag.array([x[0], x[1]])) + ag.maximum(np.array([x[0], x[1]])),
    ],
)
def test_a_tie(f):
    agreeing(f, TIED)


@pytest.mark.parametrize("size", [1, 20])
def test_an_array_that_a_loop_carries(size):
    def f(x):
        state = np.array([x[0], x[1]] * size)
        for i in range(N):
            state = state[::-1] * 1.0 if i else state + 0.0
        return state.max() + state[state > -1].sum()

    agreeing(f, TIED)


def test_a_nan_is_not_lost():
    program = ag.compile(lambda x: (np.max([x[0], x[1]]), np.maximum(np.array(x), 0).sum()), TIED[0])
    assert np.isnan(program.map([[np.nan, 1], [1, np.nan]])).all()
