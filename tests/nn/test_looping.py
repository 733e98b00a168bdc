"""Layers and losses under `compile`: kept loops over whole arrays, which give what eager code gives."""

import math

import numpy as np
import pytest

import autograd as ag
import nn

rng = np.random.default_rng(0)


def numbers(x):
    return np.vectorize(lambda v: v.data if isinstance(v, ag.Value) else v, [float])(np.asarray(x))


def agree(f, *args):
    both = ag.value_and_grad(f)
    program = ag.compile(both, *args)
    for got, wanted in zip(program(*args), both(*args), strict=True):
        np.testing.assert_allclose(got, numbers(wanted), rtol=1e-11, atol=1e-14)
    return program


def leaky(z):
    return z if z > 0 else 0.1 * z


LOSSES = {
    "class": lambda out, n: nn.cross_entropy(out, 1),
    "shares": lambda out, n: nn.cross_entropy(out, np.full(n, 1 / n)),
    "squares": lambda out, n: nn.squared_error(out, [0.5] * n),
    "softmax": lambda out, n: nn.softmax(out)[1],
    "log_softmax": lambda out, n: nn.log_softmax(z * 2 for z in out)[-1],
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_size_of_a_program_does_not_follow_that_of_the_model(loss):
    def length(nin, hidden, nout):
        model = nn.MLP(nin, [hidden, hidden, nout], leaky, seed=0)
        return len(str(ag.compile(lambda x: LOSSES[loss](model(x), nout), np.ones(nin))).splitlines())

    assert length(500, 600, 2000) <= length(5000, 500, 1000) + 5 < 120


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("nout", "activation"), [(2, "tanh"), (40, leaky)])
def test_losses_of_a_network(loss, nout, activation):
    model = nn.MLP(20, [30, nout], activation, seed=0)
    agree(lambda x: LOSSES[loss](model(x), nout), rng.normal(size=20))


def test_outputs_are_lists_that_may_be_joined_changed_and_collected():
    layer, last = nn.Layer(20, 20, "sigmoid", seed=0), nn.Layer(41, 1, None, seed=1)
    stack = nn.Sequential(layer, lambda h: h + h, lambda h: [*h, 2.0], last)

    def f(X):
        rows = [layer(x) for x in X]
        rows[3][0] = rows[2][1]
        h = layer(rows[3])
        h.append(layer.neurons[2](h))
        for _ in range(12):
            h = layer(h[:20])
        return stack(h) + sum(stack(row) for row in rows)

    agree(f, rng.normal(size=(12, 20)))


def test_a_function_with_no_source_gets_real_lists():
    model = nn.MLP(3, [20, 20], output_activation="softmax", seed=0)
    agree(eval("lambda x: model(x)[3] + sum(nn.log_softmax(model(x)))", {"model": model, "nn": nn}), np.ones(3))


def test_softmax_of_a_list_that_grows_with_the_round():
    def f(x):
        return sum(
            nn.softmax([x[s] * x[t] for s in range(t + 1)])[0] + nn.log_softmax([x[s] for s in range(t + 1)])[t]
            for t in range(len(x))
        )

    assert "unrolled" not in str(agree(f, rng.normal(size=30)))


@pytest.mark.parametrize("target", [7, np.eye(50)[7]])
def test_a_tiny_gradient_keeps_its_digits(target):
    z = np.zeros(50)
    z[7] = 55
    loss, gradient = ag.compile(ag.value_and_grad(nn.cross_entropy), z, target)(z, target)
    assert loss == pytest.approx(49 * math.exp(-55), rel=1e-13, abs=0)
    assert gradient[6:8] == pytest.approx([math.exp(-55), -49 * math.exp(-55)], rel=1e-13, abs=0)


@pytest.mark.parametrize("target", [3, np.eye(20)[3]])
def test_masked_and_tied_logits_and_second_derivatives(target):
    z = rng.normal(size=20)
    z[0], z[3], z[5] = -math.inf, 4, 4
    agree(lambda z: nn.cross_entropy(z, target), z)
    z[0] = 1
    hessian = ag.hessian(lambda z: nn.cross_entropy(z, target))
    np.testing.assert_allclose(ag.compile(hessian, z)(z), hessian(z), atol=1e-14)


@pytest.mark.parametrize("label", [-1, 50, 1.5, math.nan])
def test_a_wrong_label_is_refused_when_the_program_runs(label):
    program = ag.compile(nn.cross_entropy, np.zeros(50), 0)
    with pytest.raises(ValueError, match="class from 0 to 49"):
        program(np.zeros(50), label)


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
@pytest.mark.parametrize("nout", [3, 40])
def test_probabilities_are_refused_as_logits_until_they_are_replaced(activation, nout):
    layer = nn.Layer(2, nout, activation, seed=0)
    with pytest.raises(ValueError, match=f"output of a {activation}"):
        ag.compile(lambda x: nn.cross_entropy(layer(x), 0), [1, 2])

    def replaced(x):
        p = layer(x)
        for i in range(nout):
            p[i] = p[i].log()
        return nn.cross_entropy(p, 0)

    agree(replaced, np.ones(2))


@pytest.mark.parametrize("nout", [1, 3, 40])
def test_saturated_sigmoids_go_back_to_their_logits(nout):
    layer = nn.Layer(2, nout, "sigmoid", seed=0)
    agree(lambda x: sum(nn.binary_cross_entropy(p, 0) for p in ([layer(x)] if nout == 1 else layer(x))), [900, -700])


def appended(zs):
    ps = []
    while len(ps) < len(zs) and zs[len(ps)] < 1000:
        ps.append(zs[len(ps)].sigmoid())
    return ps


def overwritten(zs):
    ps = [z.sigmoid() for z in zs]
    for i in range(len(zs)):
        if abs(zs[i]) < 5:
            ps[i] = ag.stop_gradient(ps[i]) if zs[i] > 0 else ps[i] / 2
    return ps


HEAD = nn.Layer(1, 20, "sigmoid", seed=0)


@pytest.mark.parametrize(
    "probabilities",
    [
        appended,
        overwritten,
        ag.sigmoid,
        lambda zs: [z.sigmoid() if z > -1 else z * z / 1e6 for z in zs],
        lambda zs: nn.flatten([HEAD([z]) for z in zs]),
    ],
)
def test_logits_are_found_however_their_sigmoids_were_stored(probabilities):
    zs = np.array([0, 900, -900, 50, *rng.normal(size=30)])
    agree(lambda zs: sum(nn.binary_cross_entropy(p, 0.25) for p in probabilities(zs)), zs)


@pytest.mark.parametrize("size", [5, 400])
def test_a_gradient_by_probabilities_does_not_go_back_past_them(size):
    def f(zs):
        return ag.grad(lambda ps: sum(nn.binary_cross_entropy(p, 1) for p in ps))(ag.sigmoid(zs))

    zs = rng.normal(size=size)
    np.testing.assert_allclose(ag.compile(f, zs)(zs), -1 - np.exp(-zs))


def test_narrow_integers_do_not_wrap_round():
    u = np.arange(30, dtype=np.uint8) * 8
    agree(lambda k: k * (nn.cross_entropy(u, 3) + nn.log_softmax(u)[0] + nn.squared_error(u, u[::-1])), 1.0)


def test_rows_of_probabilities_are_refused_as_logits():
    with pytest.raises(ValueError, match="output of a softmax"):
        ag.compile(lambda X: nn.cross_entropy([nn.softmax(x) for x in X][-1], 0), np.ones((30, 20)))


def test_a_changed_setting_is_noticed_in_a_subclass_and_in_a_stack():
    class Mine(nn.Layer):
        pass

    model = nn.Sequential(Mine(2, 3), nn.Layer(3, 1))
    for change in (lambda: setattr(model.layers[0], "activation", "tanh"), model.layers.pop):
        program = ag.compile(model, [1, 2])
        assert len(model.layers[0].neurons) == 3
        program([1, 2])
        change()
        with pytest.raises(ag.TraceError, match="has changed"):
            program([1, 2])
