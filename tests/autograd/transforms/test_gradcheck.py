"""The checker itself: it must catch small faults, and must not cry wolf."""

import math
import os
import pickle
import random

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value, gradcheck, primitive
from autograd.functions.elementary import ATAN

SWEEP = int(os.environ.get("GLASSGRAD_CHECKS", 200))


def statuses(table):
    return {row.status for row in table.rows}


def sine(factor=1.0005):
    return primitive(ag.sin, lambda x: factor * ag.cos(x), name="sine")


SMOOTH = {
    "log, tiny": (ag.log, 1e-200),
    "pole, tiny": (lambda x: 1 / x, -1e-30),
    "log, huge": (ag.log, 1e300),
    "exp, tiny": (ag.exp, 1e-200),
    "exp, near overflow": (ag.exp, 700.0),
    "exp, near underflow": (ag.exp, -700.0),
    "sin, far out": (ag.sin, 1e9),
    "fast wave": (lambda x: (1e9 * x).sin(), 0.0),
    "very fast wave": (lambda x: (1e100 * x).sin(), 0.0),
    "slow wave": (lambda x: (1e-30 * x).cos(), 3.0),
    "huge output": (lambda x: 1e250 * x**3, 2.0),
    "tiny output": (lambda x: 1e-250 * x**3, 2.0),
    "large offset": (lambda x: 1e15 + x.sin(), 1.0),
    "cancellation": (lambda x: (x + 1e12) - 1e12, 0.3),
    "cancellation in one node": (lambda x: ag.sum([1e12, x.sin(), -1e12]), 0.3),
    "identically zero": (lambda x: x * 3 / 3 - x, 0.0),
    "identically one": (lambda x: x.sin() ** 2 + x.cos() ** 2, 0.7),
    "flat to third order": (lambda x: x - x.sin(), 0.0),
    "high power at 0": (lambda x: x**7, 0.0),
    "peak": (ag.cos, math.pi),
    "near an edge": (lambda x: (x - 1).log(), 1 + 1e-10),
    "near the other edge": (lambda x: (1 - x * x).sqrt(), 1 - 1e-9),
    "near a pole": (ag.tan, math.pi / 2 - 1e-8),
    "near a kink": (abs, 1e-12),
    "very near a kink": (lambda x: x.relu() + x, -1e-100),
    "near a jump": (lambda x: ag.where(x > 1, x * x, 5 - x), 1 + 1e-9),
    "narrow detail": (lambda x: x + x * (-((1e9 * x) ** 2)).exp(), 0.0),
    "saturated": (ag.tanh, 25.0),
    "steep and saturated": (lambda x: (1e6 * x).tanh(), 1.8e-5),
    "constant": (lambda x: 4.0, 1.0),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_no_false_alarm(name):
    assert statuses(gradcheck(*SMOOTH[name])) == {"ok"}
    assert statuses(gradcheck(*SMOOTH[name], order=2)) <= {"ok", "unchecked"}


@pytest.mark.parametrize(
    ("function", "derivative", "x"),
    [
        (lambda x: 1 - math.cos(x), math.sin, 1e-7),
        (lambda x: math.exp(x) - 1, math.exp, 1e-9),
        (lambda x: math.log(1 + math.exp(x)), ag.sigmoid, -25.0),
        (lambda x: float(np.sin(np.float32(x))), math.cos, 0.7),
        (math.asin, lambda x: (1 - x * x) ** -0.5, 1 - 1e-7),
        (math.floor, lambda x: 0.0, 2.5),
    ],
)
def test_primitives_that_round_coarsely_or_raise(function, derivative, x):
    assert statuses(gradcheck(primitive(function, derivative), x)) == {"ok"}


SHAPES = [
    (ag.sin, ag.cos, (-3, 3)),
    (ag.exp, ag.exp, (-30, 30)),
    (ag.log, lambda x: 1 / x, (1e-9, 5)),
    (ag.sqrt, lambda x: 0.5 / ag.sqrt(x), (1e-9, 5)),
    (ag.atan, lambda x: 1 / (1 + x * x), (-9, 9)),
    (ag.softplus, ag.sigmoid, (-20, 20)),
    (lambda x: x * x * x, lambda x: 3 * x * x, (-2, 2)),
    (lambda x: 1 / x, lambda x: -1 / (x * x), (1e-6, 3)),
]


def scaled_problem(seed, factor):
    """height × (g((x - shift) / width) + offset), over 120 orders of magnitude, with g's rule times `factor`."""
    rng = random.Random(seed)
    function, derivative, span = rng.choice(SHAPES)
    g = primitive(function, lambda u: factor * derivative(u), name="g")
    width, height = (10 ** rng.uniform(-reach, reach) for reach in rng.choices([1, 8, 60], k=2))
    shift, offset = width * rng.choice([0, 0, 1, 1e4]), rng.choice([0, 0, 1, 1e3, 1e6])
    u = rng.choice([rng.uniform(*span), rng.uniform(*span), max(span[0], 10 ** rng.uniform(-6, 0))])
    return (lambda x: height * (g((x - shift) / width) + offset)), shift + u * width


def test_rule_with_a_constant_of_eight_digits_passes():
    bell = primitive(ag.erf, lambda x: 1.1283792 * ag.exp(-x * x))
    assert all(statuses(gradcheck(bell, x, order=3)) == {"ok"} for x in np.linspace(-3, 3, 25))


def test_sweep_raises_no_false_alarm():
    assert [seed for seed in range(SWEEP) if statuses(gradcheck(*scaled_problem(seed, 1.0), order=2)) != {"ok"}] == []


def test_sweep_misses_no_rule_that_is_slightly_off():
    for seed in range(SWEEP):
        with pytest.raises(AssertionError, match="rule of g is wrong"):
            gradcheck(*scaled_problem(seed, 1.0005 if seed % 2 else 0.9995))


def test_error_names_the_input_and_the_op():
    with pytest.raises(ag.GradcheckError, match=r"(?s)∂f/∂w\[1, 0\] .* rule of sine .* sine\(0.6\)") as caught:
        gradcheck(lambda a, w: a.exp() * w[0, 0] + sine()(2 * w[1, 0]), 0.5, [[1.0], [0.3]])
    assert [row.status for row in caught.value.table.rows] == ["ok", "ok", "mismatch"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_wrong_built_in_rule_is_named(monkeypatch):
    monkeypatch.setattr(ATAN, "rule", lambda out, x: (1.0005 / (1 + x * x),))
    with pytest.raises(AssertionError, match="rule of atan"):
        gradcheck(lambda x: (x * x).atan().exp(), 0.8)


@pytest.mark.parametrize("other", [lambda x: 1e9 * x, lambda x: 1e18, ag.relu])
def test_wrong_rule_cannot_hide_behind_another_term(other):
    with pytest.raises(AssertionError, match=r"(?s)by x .*rule of sine"):
        gradcheck(lambda y, x: y + sine()(x) + other(x), 1.0, 0.0)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("held", [lambda x: 1.0, ag.stop_gradient], ids=["drifts off", "cuts the graph"])
def test_rule_that_is_wrong_only_at_a_higher_order(order, held):
    wrong = primitive(ag.exp, lambda x: ag.exp(x) + 1e-3 * (x - held(x)) ** (order - 1), name="wrong")
    assert statuses(gradcheck(wrong, 1.0, order=order - 1)) == {"ok"}
    with pytest.raises(AssertionError, match=f"rule of wrong .* order {order}"):
        gradcheck(wrong, 1.0, order=order)


@pytest.mark.parametrize(
    ("f", "x", "hint"),
    [
        (lambda x: x * x.data, 2.0, r"\.data"),
        (lambda x: math.exp(x.data), 2.0, r"\.data"),
        (lambda x: x * ag.stop_gradient(x), 2.0, "stop_gradient"),
        (lambda x: x.relu() - (-x).relu(), 0.0, r"relu\(-?0\) is at a kink"),
        (lambda x: (x**4).sqrt(), 0.0, "NaN gradient came from"),
        (primitive(lambda x: max(x, 0.0), lambda x: 1.0, name="ramp"), -1.0, "rule of ramp"),
        (primitive(lambda x: max(x, 0.0), lambda x: 5.0, name="ramp"), 0.0, "rule of ramp"),
        (primitive(math.sin, lambda x: 0.0, name="deaf"), 1.0, "rule of deaf"),
    ],
)
def test_other_causes(f, x, hint):
    with pytest.raises(AssertionError, match=hint):
        gradcheck(f, x)


@pytest.mark.parametrize(
    ("f", "x", "sides"),
    [
        (ag.relu, 0.0, (0, 1)),
        (abs, 0.0, (-1, 1)),
        (lambda x: 1e-30 * abs(x - 1e20), 1e20, (-1e-30, 1e-30)),
        (lambda x: ag.maximum(x * x, 1), 1.0, (0, 2)),
        (lambda x: ag.clip(x, -1, 2).exp(), 2.0, (math.exp(2), 0)),
        (lambda x: ag.norm([x, 0]), 0.0, (-1, 1)),
        (lambda x: ag.where(x > 0, 1 + x, 2 * x), 0.0, (2, math.nan)),
        (ag.sqrt, 0.0, (math.nan, math.nan)),
        (lambda x: (3 * x).sin(), 1e17, (math.nan, math.nan)),
    ],
)
def test_kink_is_reported_with_both_slopes(f, x, sides):
    table = gradcheck(f, x, order=2)
    assert (table.kinks[0].left, table.kinks[0].right) == pytest.approx(sides, rel=1e-6, abs=1e-40, nan_ok=True)
    assert "kink" in str(table)


def test_kink_of_the_second_order_alone():
    assert [row.status for row in gradcheck(lambda x: x.relu() ** 2, 0.0, order=2).rows] == ["ok", "kink"]


def test_inputs_that_cannot_move_are_unchecked():
    table = gradcheck(nn.cross_entropy, [1.0, 2.0, -math.inf], 1)
    assert [row.status for row in table.rows] == ["ok", "ok", "unchecked", "unchecked"]


def test_rows_hold_the_derivatives_of_each_output():
    table = gradcheck(lambda a, b: {"product": a * a * b, "rest": [b, 1.0]}, 3, Value(5, label="width"), order=2)
    found = {row.name: row.gradient for row in table.rows if row.gradient}
    assert found == {
        "∂f[0]/∂a": 30,
        "∂f[0]/∂width": 9,
        "∂f[1]/∂width": 1,
        "∂²f[0]/∂a ∂a": 10,
        "∂²f[0]/∂a ∂width": 6,
        "∂²f[0]/∂width ∂a": 6,
    }
    assert all(row.estimate == pytest.approx(row.gradient, abs=1e-9) for row in table.rows)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("activation", ["tanh", "relu", lambda z: z * z.sigmoid()])
def test_model_to_second_order(activation, dtype):
    model = nn.MLP(2, [3, 2], activation, seed=1, dtype=dtype)

    def loss():
        return nn.cross_entropy(model([0.5, -1.0]), 1) + model.layers[0].neurons[0].b ** 2

    loss().backward()
    pending, weights, grads = loss(), model.get_weights(), model.parameters().grad
    table = gradcheck(loss, wrt=model.parameters(), order=2)
    assert statuses(table) == {"ok"}
    assert len(table.rows) == 17 + 17 * 17
    assert [row.gradient for row in table.rows[:17]] == pytest.approx(grads)
    assert np.array_equal(model.get_weights(), weights)
    assert np.array_equal(model.parameters().grad, grads)
    pending.backward()
    assert model.parameters().grad == pytest.approx(2 * grads)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_wrong_activation_in_a_model(dtype):
    model = nn.MLP(2, [3, 1], sine(), seed=0, dtype=dtype)
    with pytest.raises(AssertionError, match=r"(?s)∂f/∂wrt\[0\] .*rule of sine"):
        gradcheck(model, [0.5, -1.0], wrt=model.parameters())


def test_leaves_are_restored_after_an_error():
    x = Value(0.1)

    def f():
        if x.data != 0.1:
            raise KeyboardInterrupt
        return x * x

    with pytest.raises(KeyboardInterrupt):
        gradcheck(f, wrt=x)
    assert (x.data, x.grad) == (0.1, 0.0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gradcheck(ag.sin), ValueError, "nothing to vary"),
        (lambda: gradcheck(ag.sin, 1.0, order=0), ValueError, "order must"),
        (lambda: gradcheck(ag.sin, "1"), TypeError, "argument x"),
        (lambda: gradcheck(ag.log, -1.0), ValueError, r"log\(-1\)"),
        (lambda: gradcheck(ag.exp, 800.0), ValueError, "no finite slope"),
        (lambda: gradcheck(lambda x: x * random.random(), 1.0), ValueError, "repeats itself"),
        (lambda: gradcheck(lambda x: None, 1.0), TypeError, "result"),
        (lambda: gradcheck(lambda: 1.0, wrt=[Value(1) * 2]), TypeError, r"result of \*"),
        (lambda: gradcheck(lambda: 1.0, wrt=[2.0]), TypeError, "number 2"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_long_table_shows_the_kink_first_and_labels_as_text():
    leaves = [*(Value(i + 1) for i in range(40)), Value(0, label="<b>&")]
    table = gradcheck(lambda: ag.sum(map(abs, leaves)), wrt=leaves)
    lines = str(table).splitlines()
    assert lines[1].startswith("∂f/∂<b>&")
    assert lines[-1] == "40 ok, 1 kink (20 of 41 rows shown)"
    assert "&lt;b&gt;&amp;" in table._repr_html_()


@pytest.mark.parametrize("x", [0.0, 1e-30, 1e-3, 1.0])
@pytest.mark.parametrize("f", [lambda x: math.exp(x.data), lambda x: Value(1 + x.data)])
def test_a_result_that_is_wholly_cut_off_is_a_mismatch(f, x):
    with pytest.raises(AssertionError, match=r"finite differences give (1|2\.7)"):
        ag.gradcheck(f, x)
