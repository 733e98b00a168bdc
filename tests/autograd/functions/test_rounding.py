"""Rounding and remainders, against Python's own on floats."""

import math

import numpy as np
import pytest

import autograd as ag
from autograd import Value

TO_NUMBERS = [int, round, math.floor, math.ceil, math.trunc, lambda x: round(x, 1)]


@pytest.mark.parametrize("convert", TO_NUMBERS)
def test_conversions_give_what_they_give_for_a_float(convert):
    for x in (-2.5, -0.3, 0.15, 1.5, 2.5, 1e20):
        assert repr(convert(Value(x))) == repr(convert(x))
    assert ag.grad(lambda x: x * convert(x))(2.75) == convert(2.75)


@pytest.mark.parametrize(
    "cut", [float, complex, math.exp, math.isnan, range, np.float64, lambda x: np.array([x], float)]
)
def test_no_other_conversion_cuts_the_graph(cut):
    with pytest.raises((TypeError, ValueError)):
        cut(Value(2.0))


def test_divmod():
    for x, y in (Value(-7.5), 2), (-7.5, Value(2)), (np.float64(-7.5), Value(2)):
        assert [part.data for part in divmod(x, y)] == [-4, 0.5]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_compiled_remainders_and_quotients_have_the_eager_bits(dtype):
    rng, count = np.random.default_rng(0), 5000
    x, y = np.exp(rng.uniform(-5, 38, (2, count))) * rng.choice([-1, 1], (2, count))
    bits = np.frombuffer(rng.bytes(16 * count), dtype).reshape(2, -1)
    with np.errstate(all="ignore"):
        multiples = y.astype(dtype) * rng.integers(1, 5000, count).astype(dtype)
        x, y = np.c_[[x, y], np.round([x, y]), [x, np.round(y)], [multiples, y], bits].astype(dtype)
        expected = np.divmod(x, y)
    program = ag.compile(lambda x, y: (x // y, x % y), 1.0, 1.0, dtype=dtype)
    for found, wanted in zip(program.map(x, y), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
        np.testing.assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]))
