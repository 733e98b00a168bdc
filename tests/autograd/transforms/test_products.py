"""`jvp` and `vjp`."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen_hess_prod

import autograd as ag
import nn
from autograd import Value, grad, jvp, vjp
from benchmarks.programs import arrays, loops
from tests.autograd.transforms.test_transforms import rosenbrock
from tests.autograd.transforms.test_trees import Line, assert_same, call, looped  # noqa: F401

# ruff: noqa: F811
either_way = pytest.mark.parametrize("way", [lambda f: f, looped], ids=["straight", "looped"])


@either_way
def test_agrees_with_jax(way, call):
    jax = pytest.importorskip("jax")
    draw = np.random.default_rng(0).normal
    x, v = (({"W": draw(size=(3, 2)), "line": Line(draw(), draw())}, draw(size=2)) for _ in range(2))
    u = {"hidden": draw(size=3), "rest": Line(draw(), None)}

    def everything(engine, xp, way):
        def f(p, x):
            hidden = xp.tanh(p["W"] @ x + p["line"].height)
            return {"hidden": hidden * p["line"].slope, "rest": Line(way(xp.sin)(hidden.sum()), None)}

        def run(x, v, u):
            value, pull_back = engine.vjp(f, *x)
            second = engine.jvp(lambda *x: engine.vjp(f, *x)[1](u), x, v)[1]
            return [engine.jvp(f, x, v), value, pull_back(u), second, engine.jacobian(f)(*x)]

        return run

    found = call(everything(ag, np, way), x, v, u)
    with jax.enable_x64():
        expected = jax.jit(everything(jax, jax.numpy, lambda f: f))(x, v, u)
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for mine, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert_allclose(mine, theirs, rtol=1e-10)


@pytest.mark.parametrize("size", [4, 300])
def test_hessian_vector_product(size, call):
    x, v = np.random.default_rng(0).normal(size=(2, size))
    assert_allclose(call(lambda x, v: jvp(grad(rosenbrock), (x,), (v,))[1], x, v), rosen_hess_prod(x, v))
    assert_allclose(call(lambda x, v: vjp(grad(rosenbrock), x)[1](v)[0], x, v), rosen_hess_prod(x, v))


@either_way
def test_any_order_in_any_mix(way, call):
    f = way(lambda x: ag.sin(2 * x))
    forward, backward = lambda f: lambda x: jvp(f, (x,), (1.0,))[1], lambda f: lambda x: vjp(f, x)[1](1.0)[0]
    for order, transform in enumerate([forward, backward, forward, grad], 1):
        f = transform(f)
        assert call(f, 0.3) == pytest.approx(2**order * math.sin(0.6 + order * math.pi / 2))


@either_way
def test_inner_and_outer_variables_stay_apart(way, call):
    def by_tangent(x):
        return jvp(way(lambda y: x * y * y), (x,), (x,))[1]  # 2x³

    def by_cotangent(x):
        y, pull_back = vjp(way(lambda y: x * y * y), x)
        return pull_back(y)[0] + pull_back(1.0)[0]  # 2x⁵ + 2x²

    assert call(grad(by_tangent), 3.0) == pytest.approx(54)
    assert call(grad(by_cotangent), 3.0) == pytest.approx(822)


@pytest.mark.parametrize(("programs", "name"), [(loops, "pendulum"), (loops, "heat"), (arrays, "bearings")])
def test_compiled_jvp_agrees_with_finite_differences(programs, name):
    f, (x, *rest) = getattr(programs, name), programs.CASES[name](30)
    v = np.random.default_rng(0).normal(size=x.shape)
    program = ag.compile(lambda x, v, *rest: jvp(lambda x: f(x, *rest), (x,), (v,)), x, v, *rest)
    expected = f(x, *rest), (f(x + 1e-6 * v, *rest) - f(x - 1e-6 * v, *rest)) / 2e-6
    assert program(x, v, *rest) == pytest.approx(expected, rel=1e-6)


def test_compiled_jvp_keeps_no_history():
    def decay(x, steps):
        for _ in range(steps):
            x = np.sin(x)
        return x.sum()

    x = np.ones(100)
    text = str(ag.compile(lambda x, v, steps: jvp(lambda x: decay(x, steps), (x,), (v,)), x, x, 1))
    backwards = str(ag.compile(grad(decay), x, 1))
    assert "history" in backwards
    assert "history" not in text


@either_way
def test_tangent_does_not_touch_the_value(way, call):
    assert call(lambda x, v: jvp(way(lambda x: 2 * x), (x,), (v,)), 3.0, math.inf) == (6, math.inf)
    assert call(lambda x: jvp(lambda x: 1 / x, (x,), (1.0,))[0], -0.0) == -math.inf


@either_way
def test_has_aux(way, call):
    def f(x):
        return way(lambda: x * x)(), {"twice": 2 * x}

    def pulled(x):
        value, pull_back, aux = vjp(f, x, has_aux=True)
        return value, *pull_back(2.0), aux

    assert_same(call(lambda x: jvp(f, (x,), (2.0,), has_aux=True), 3.0), (9, 12, {"twice": 6}))
    assert_same(call(pulled, 3.0), (9, 12, {"twice": 6}))


def test_results_are_plain_unless_that_would_cut_a_graph():
    k, (value, pull_back) = Value(2), vjp(lambda x: x * x, 3.0)
    assert {type(x) for x in (value, *pull_back(1), *jvp(ag.sin, [1], [1]))} == {float}
    (pull_back(k)[0] + jvp(lambda x: x * x, (5.0,), (k,))[1]).backward()
    assert k.grad == 16


@pytest.mark.parametrize("size", [3, 5000])
def test_argument_may_be_overwritten(size, call):
    def squared(x):
        x *= x.copy()
        return x

    def both(x):
        pull_back = vjp(squared, x)[1]
        tangent = jvp(squared, (x,), (x,))[1]
        x = x.copy()
        return {"back": pull_back(x)[0], "again": pull_back(x)[0], "forth": tangent}

    x = np.linspace(1, 2, size)
    assert_same(call(both, x), dict.fromkeys(["back", "again", "forth"], 2 * x * x))


def test_compiled_pullback_is_never_stale():
    def rebinds(x, k):
        def grown(x):
            while x < 2:
                x = k * x
            return x

        pull_back = vjp(grown, x)[1]
        k = 2 * k
        return pull_back(1.0)

    def overwrites(x, k):
        scales = k * np.ones(5000)
        pull_back = vjp(lambda x: (scales * x).sum(), x)[1]
        scales[0] = 0.0
        return pull_back(1.0)

    for f, expected, message in (rebinds, 3, "k was changed"), (overwrites, 15000, "changed in place"):
        assert f(1.0, 3.0) == (expected,)
        with pytest.raises(ag.TraceError, match=message):
            ag.compile(f, 1.0, 3.0)


def test_parameters_cannot_be_bypassed():
    model = nn.Neuron(1)

    def loss(_):
        return model([1.0]) ** 2

    for attempt in (
        lambda p: jvp(loss, (p,), ([1, 1],)),
        lambda p: jvp(grad(loss), (p,), ([1, 1],)),
        lambda p: vjp(loss, p),
    ):
        with pytest.raises(ValueError, match="parameters themselves"):
            attempt(model.parameters())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: jvp(ag.sin, 1.0, 1.0), r"write jvp\(f, \(x,\), \(v,\)\)"),
        (lambda: jvp(ag.sin, (1.0,), (1.0, 2.0)), "one tangent for each primal"),
        (lambda: jvp(np.sum, ([1, 2],), (1.0,)), r"tangents\[0\] must have the shape \(2,\)"),
        (lambda: jvp(len, ({"a": 1},), ({"b": 1},)), r"tangents\[0\] must be a dict with the keys \['a'\]"),
        (lambda: vjp(lambda x: {"y": x}, 1.0)[1]({"y": [1, 2]}), r"cotangent\['y'\] must have the shape \(\)"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt()
