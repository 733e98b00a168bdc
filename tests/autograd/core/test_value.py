"""`Value` as a Python object."""

import pytest

import autograd as ag
from autograd import Value


def test_reading_a_node():
    x = Value(2, label="x")
    y = 7 - x
    assert (y.op, y.operands, x.op, x.operands) == ("-", (7.0, x), "", ())
    assert (f"{y:.2f}", repr(x)) == ("5.00", "Value(data=2.0, grad=0.0, label='x')")


def test_order_goes_by_number_and_equality_by_identity():
    a, b, twin = Value(1), Value(2), Value(1)
    assert (max(a, b), sorted([b, a]), len({a, twin}), a == twin, bool(Value(0))) == (b, [a, b], 2, False, False)
    with pytest.raises(TypeError, match=r"\.data.*equal"):
        _ = a == 0


def test_two_conditions_compare_by_truth():
    x = Value(2)
    assert (x > 0) == (x > 1)
    assert not (x > 0) != (x > 1)  # noqa: SIM202
    assert (x > 0) != (x > 3)


@pytest.mark.parametrize(("x", "expected"), [(-1, 0), (0.5, 1), (2, 0), (9, 1)])
def test_conditions_combine(x, expected, run):
    assert run(lambda v: ag.where((v > 0) & ~(v >= 1) | ag.equal(v, 9), 1, 0 * v), x)[0] == expected
