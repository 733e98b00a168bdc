"""`Value` as a Python object."""

import pytest

import autograd as ag
from autograd import Value


def test_reading_a_node():
    x = Value(2, label="x")
    y = 7 - x
    assert (y.op, y.operands, x.op, x.operands) == ("-", (7.0, x), "", ())
    assert (f"{y:.2f}", repr(x)) == ("5.00", "Value(data=2.0, grad=0.0, label='x')")


def test_comparisons_go_by_number_and_hashing_by_identity():
    a, b, twin = Value(1), Value(2), Value(1)
    assert max(a, b) is b and sorted([b, a])[0] is a and len({a, twin}) == 2 and not Value(0)
    assert a == twin and a == 1 and a != b and (a == twin).op == "equal"


def test_micrograds_names_for_the_origin_are_read_only():
    a, b = Value(1), Value(2)
    c = a * b + 3
    assert (c._op, a._op, a._prev) == ("+", "", set())
    assert {id(x) for x in c.operands[0]._prev} == {id(a), id(b)} and len(c._prev) == 1
    for name in ("_op", "_prev"):
        with pytest.raises(AttributeError):
            setattr(c, name, ())


def test_operands_in_place_of_a_label_are_refused():
    with pytest.raises(TypeError, match="primitive"):
        Value(2.0, (Value(1),))


def test_two_conditions_compare_by_truth():
    x = Value(2)
    assert (x > 0) == (x > 1)
    assert not (x > 0) != (x > 1)  # noqa: SIM202
    assert (x > 0) != (x > 3)


@pytest.mark.parametrize(("x", "expected"), [(-1, 0), (0.5, 1), (2, 0), (9, 1)])
def test_conditions_combine(x, expected, run):
    assert run(lambda v: ag.where((v > 0) & ~(v >= 1) | ag.equal(v, 9), 1, 0 * v), x)[0] == expected
