"""`Program`: arguments, results, listing, pickling and threads."""

import copy
import pickle
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import autograd as ag
import nn
from autograd import Value

Pair = namedtuple("Pair", "first second")


@pytest.fixture(scope="module")
def affine():
    return ag.compile(lambda W, x, shift: W @ x + shift, np.zeros((2, 3)), np.zeros(3), 0.0)


W, X = np.arange(6.0).reshape(2, 3), np.array([1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    "held",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda a: a.astype("u1"),
        lambda a: a.astype(">f8"),
        lambda a: a.repeat(2, 1)[:, ::2],
    ],
)
def test_arguments_as_users_hold_them(affine, held):
    assert affine(held(W), (1, 2, 3), np.float32(1)).tolist() == [9, 27]
    assert affine.map(W, held(W), 0).tolist() == (W @ W.T).tolist()


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        ((W, X), TypeError, r"3 arguments \(W, x, shift\) but got 2"),
        ((W.T, X, 0), ValueError, r"W .*\(2, 3\).*\(3, 2\)"),
        ((W, X[:2], 0), ValueError, r"x .*\(3,\).*\(2,\)"),
        ((W, 1.0, 0), ValueError, r"x .*\(3,\).*\(\)"),
        ((W, X, [[0]]), ValueError, "shift"),
        ((W, X, "1"), TypeError, "shift"),
        ((W, X * 1j, 0), TypeError, "complex"),
        ((W, X, Value(1)), TypeError, "holds a Value"),
    ],
)
def test_wrong_arguments(affine, args, error, message):
    for call in (affine, affine.map):
        with pytest.raises(error, match=message):
            call(*args)
    assert affine(W, X, 0).tolist() == [8, 26]


@pytest.mark.parametrize("rows", [0, 1, 7, 1000])
def test_map_takes_rows_and_shares_the_rest(affine, rows):
    xs, shifts = np.arange(3.0 * rows).reshape(rows, 3), np.arange(rows)
    assert np.array_equal(affine.map(W, xs, shifts), xs @ W.T + shifts[:, None])


def test_map_needs_equal_rows(affine):
    with pytest.raises(ValueError, match="x has 2, shift has 3"):
        affine.map(W, W, X)


def test_results_keep_their_structure_and_are_fresh():
    program = ag.compile(lambda x: {"pair": Pair(x[0], 7), "list": [x, None]}, [0, 0])
    first = program([1, 2])
    program([3, 4])
    assert first["pair"] == Pair(1, 7)
    assert type(first["pair"].second) is float
    assert (first["list"][0].tolist(), first["list"][1]) == ([1, 2], None)


def test_listing():
    k = Value(2, label="k")
    assert str(ag.compile(lambda a, v: (k * (a + v[1]).exp(), a + v[1]), 0, [0, 0])).splitlines() == [
        "program(a, v[2]):  # float64",
        "    t1 = a + v[1]",
        "    out1 = captured[0] * exp(t1)",
        "    out2 = t1",
        "    return (out1, out2)",
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copy_reads_the_leaves_that_were_copied_with_it(clone):
    k, layer = Value(2), nn.Layer(1, 1, None)
    layer.weight, layer.bias = [[3]], [0]

    def f(x):
        ag.require(x > 0, "x must be positive")
        return k * layer([x])

    program = ag.compile(f, 1.0)
    assert program(1.0) == 6
    twin, twin_k, twin_layer = clone((program, k, layer))
    twin_k.data, twin_layer.bias = 10, [1]
    assert (twin(1.0), twin.map([2.0])[0], program(1.0)) == (40, 70, 6)
    with pytest.raises(ValueError, match="positive"):
        twin(-1.0)


def test_threads_share_a_program():
    model = nn.MLP(3, [64, 64, 1], "tanh", seed=0)
    program = ag.compile(ag.grad(model), X)
    rows = np.random.default_rng(0).normal(size=(8, 50, 3))

    def work(block):
        return [[[program(x) for x in block], program.map(block)] for _ in range(10)]

    with ThreadPoolExecutor(8) as pool:
        found = np.array(list(pool.map(work, rows)))
    expected = np.array([[ag.numbers(ag.grad(model)(x)) for x in block] for block in rows])
    assert np.allclose(found, expected[:, None, None], rtol=0, atol=1e-13)


@pytest.mark.parametrize("hold", [lambda x: x, lambda x: x[5:9], lambda x: x.reshape(2, -1).T, memoryview, pd.Series])
def test_the_memory_of_a_large_result_is_used_again_only_when_nothing_holds_it(hold):
    program, x = ag.compile(lambda x: 2 * x, 0.0), np.arange(100_000.0)
    result = program.map(x)
    place, held = result.ctypes.data, hold(result)
    del result
    others = [program.map(-x) for _ in range(3)]
    assert np.array_equal(held, hold(2 * x))
    assert len({each.ctypes.data for each in others}) == 3
    if type(held) is not pd.Series:  # which may be a copy
        del held
        assert program.map(x).ctypes.data == place
