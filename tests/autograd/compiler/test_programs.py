"""Nine ordinary functions with loops and branches compile as they stand."""

import pickle

import numpy as np
import pytest

import autograd as ag
from benchmarks.programs import loops

SIZES = {"kepler": 1, "ball": 3000, "heat": 20, "log_determinant": 19}


def case(name, scale=1):
    return getattr(loops, name), loops.CASES[name](SIZES.get(name, 203) * scale)


def other_inputs(args):
    """The same shapes, with numbers that take other paths."""
    rng = np.random.default_rng(5)
    return (args[0] * rng.uniform(0.5, 1.2, args[0].shape), *args[1:])


def assert_same(got, expected, tolerance=1e-10):
    for mine, right in zip(got, expected, strict=True):
        np.testing.assert_allclose(mine, right, rtol=tolerance, atol=tolerance * np.abs(right).max())


@pytest.mark.parametrize("name", loops.CASES)
def test_value_and_gradient_are_those_of_eager_code(name, either_backend):
    f, args = case(name)
    both = ag.value_and_grad(f)
    program = ag.compile(both, *args)
    assert "unrolled" not in str(program)
    for each in (args, other_inputs(args)):
        assert_same(program(*each), both(*each))


@pytest.mark.parametrize("name", loops.CASES)
def test_map_and_a_pickled_copy(name):
    f, args = case(name)
    both = ag.value_and_grad(f)
    rows = np.stack([args[0] * scale for scale in np.linspace(0.6, 1.1, 11)])
    values, gradients = pickle.loads(pickle.dumps(ag.compile(both, *args))).map(rows, *args[1:])
    for i in (0, 7, 10):
        assert_same((values[i], gradients[i]), both(rows[i], *args[1:]))


@pytest.mark.parametrize("name", sorted(loops.CASES.keys() - {"kepler", "ball"}))
def test_float32(name):
    f, args = case(name)
    got = ag.compile(ag.value_and_grad(f), *args, dtype="float32")(*args)
    assert got[1].dtype == np.float32
    assert_same(got, ag.value_and_grad(f)(*args), tolerance=2e-3)


@pytest.mark.parametrize("name", ["pendulum", "kepler", "ball", "regression", "heat", "epidemic"])
def test_hessian(name):
    f, args = case(name)
    assert_same([ag.compile(ag.hessian(f), *args)(*args)], [ag.hessian(f)(*args)], tolerance=1e-8)


@pytest.mark.parametrize("name", loops.CASES)
def test_the_code_does_not_grow_with_the_rounds(name):
    lengths = [len(str(ag.compile(ag.grad(f), *args)).splitlines()) for f, args in (case(name, 30), case(name, 60))]
    assert lengths[0] == lengths[1] < 200


@pytest.mark.parametrize("name", ["regression", "lookup", "groups"])
def test_threads_change_no_bit(name):
    f, args = case(name, 1500)
    program, results = ag.compile(ag.value_and_grad(f), *args), []
    try:
        for threads in (1, 3):
            ag.set_threads(threads)
            results.append(program(*args))
    finally:
        ag.set_threads(None)
    assert results[0][0] == results[1][0] == pytest.approx(f(*args), rel=1e-11)
    assert np.array_equal(results[0][1], results[1][1])


@pytest.mark.parametrize("terms", [0, 1, 2, 5000, 1_000_003])
def test_a_count_that_is_passed_in_goes_to_threads_too(terms):
    program = ag.compile(ag.value_and_grad(lambda x, n: sum(ag.sin(k * x) / k for k in range(1, n))), 0.0, 0)
    k = np.arange(1, terms)
    assert program(0.3, terms) == pytest.approx((np.sum(np.sin(k * 0.3) / k), np.sum(np.cos(k * 0.3))), rel=1e-8)
