"""Every built-in layer against finite differences and PyTorch, eager and compiled."""

import copy
import math
import pickle
import re

import numpy as np
import pytest
from safetensors.numpy import load_file

import autograd as ag
import nn
from autograd.compiler.batches.recording import record_rows
from nn.module import in_mode

rng = np.random.default_rng(0)


def attend(twin, x, causal):
    mask = x.new_ones(len(x), len(x)).triu(1).bool() if causal else None
    return twin(x, x, x, attn_mask=mask)[0]


# Ours, an example, PyTorch's, and how that is called.
CASES = {
    "embedding": (
        lambda: nn.Embedding(7, 5),
        np.array([6, 0, 2, 2, 1, 3]),
        lambda t: t.Embedding(7, 5),
        lambda f, x: f(x.long()),
    ),
    "one token": (lambda: nn.Embedding(7, 3), np.array(4), lambda t: t.Embedding(7, 3), lambda f, x: f(x.long())),
    "norm": (lambda: nn.LayerNorm(6), rng.normal(size=6), lambda t: t.LayerNorm(6), None),
    "norms": (lambda: nn.LayerNorm(3, 0.1), rng.normal(size=(2, 3, 3)), lambda t: t.LayerNorm(3, 0.1), None),
    "gru": (lambda: nn.GRU(2, 5), rng.normal(size=(6, 2)), lambda t: t.GRU(2, 5), lambda f, x: f(x)[0]),
    "causal": (
        lambda: nn.Attention(4, 2),
        rng.normal(size=(5, 4)),
        lambda t: t.MultiheadAttention(4, 2),
        lambda f, x: attend(f, x, True),
    ),
    "two-way": (
        lambda: nn.Attention(6, 1, False),
        rng.normal(size=(3, 6)),
        lambda t: t.MultiheadAttention(6, 1),
        lambda f, x: attend(f, x, False),
    ),
    "conv": (lambda: nn.Conv2d(2, 3, 2), rng.normal(size=(2, 6, 7)), lambda t: t.Conv2d(2, 3, 2), None),
    "strided": (lambda: nn.Conv2d(1, 2, 3, 2, 2), rng.normal(size=(1, 8, 5)), lambda t: t.Conv2d(1, 2, 3, 2, 2), None),
    "pool": (lambda: nn.MaxPool2d(2), rng.normal(size=(2, 11, 5)), lambda t: t.MaxPool2d(2), None),
    "unbiased": (lambda: nn.Layer(5, 6, None, bias=False), rng.normal(size=5), lambda t: t.Linear(5, 6, False), None),
    "stack": (
        lambda: nn.Sequential(
            nn.Conv2d(1, 2, 2), ag.tanh, nn.MaxPool2d(2), nn.Dropout(), nn.flatten, nn.Layer(8, 2, "tanh")
        ).eval(),
        rng.normal(size=(1, 5, 5)),
        lambda t: t.Sequential(
            t.Conv2d(1, 2, 2), t.Tanh(), t.MaxPool2d(2), t.Dropout(), t.Flatten(0), t.Linear(8, 2), t.Tanh()
        ).eval(),
        None,
    ),
}


def numbers(x):
    items = np.asarray(x, object)
    return np.reshape([v.data if isinstance(v, ag.Value) else v for v in items.flat], items.shape)


class Case:
    def __init__(self, name):
        make, self.x, self.twin, self.call = CASES[name]
        self.model = make()
        self.model.set_weights(np.random.default_rng(1).normal(size=len(self.model.parameters())) / 2)
        self.out = numbers(self.model(self.x))
        self.upstream = np.random.default_rng(2).normal(size=self.out.shape)
        self.is_smooth = self.x.dtype == float

    def loss(self, x):
        return ag.dot(nn.flatten(self.model(x)), self.upstream.ravel())


@pytest.fixture(params=CASES)
def case(request):
    return Case(request.param)


def test_gradients_match_finite_differences(case):
    start = case.model.get_weights()
    if len(start):
        case.loss(case.x).backward()
        direction, ends = rng.normal(size=len(start)), []
        for step in (1e-6, -1e-6):
            case.model.set_weights(start + step * direction)
            ends.append(case.loss(case.x).data)
        assert case.model.parameters().grad @ direction == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6)
    if case.is_smooth:
        direction = rng.normal(size=case.x.shape)
        above, below = (numbers(case.loss(case.x + step * direction)) for step in (1e-6, -1e-6))
        slope = np.sum(numbers(ag.grad(case.loss)(case.x)) * direction)
        assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6)


def test_compiled_code_equals_eager_code(case):
    def f(x):
        return case.model(x), ag.grad(case.loss)(x)

    out, gradient = ag.compile(f, case.x)(case.x)
    np.testing.assert_allclose(out, case.out, atol=1e-13)
    np.testing.assert_allclose(gradient, numbers(ag.grad(case.loss)(case.x)), atol=1e-13)


def test_fit_takes_the_gradient_that_backward_gives(case):
    model = nn.Sequential(case.model, nn.flatten, nn.Layer(case.out.size, 2, None, seed=0))
    X, y = np.stack([np.atleast_1d(case.x)] * 3), [0, 1, 1]
    if any(isinstance(x, nn.Dropout) for x in getattr(case.model, "layers", ())):
        case.model.layers = [x for x in case.model.layers if not isinstance(x, nn.Dropout)]
    ag.mean([nn.cross_entropy(model(x), label) for x, label in zip(X, y, strict=True)]).backward()
    wanted = model.get_weights() - model.parameters().grad
    nn.fit(model, X, y, nn.cross_entropy, nn.SGD(model.parameters(), 1.0), epochs=1, progress=False)
    np.testing.assert_allclose(model.get_weights(), wanted, atol=1e-13)


def test_pytorch_loads_the_file_and_agrees(case, tmp_path):
    torch = pytest.importorskip("torch")
    nn.save(case.model, tmp_path / "model")
    twin = case.twin(torch.nn).double()
    twin.load_state_dict({name: torch.tensor(x) for name, x in load_file(tmp_path / "model").items()})
    x = torch.tensor(case.x, requires_grad=case.is_smooth)
    out = case.call(twin, x) if case.call else twin(x)
    out.backward(torch.tensor(case.upstream))
    np.testing.assert_allclose(case.out, out.detach(), atol=1e-13)
    if case.is_smooth:
        np.testing.assert_allclose(numbers(ag.grad(case.loss)(case.x)), x.grad, atol=1e-13)
    if case.model.parameters():
        case.loss(case.x).backward()
    ours, theirs = case.model.named_parameters(), list(twin.named_parameters())
    assert [name for name, _ in ours] == [name for name, _ in theirs]
    for (_, p), (_, q) in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(p.grad, q.grad, atol=1e-13)


def test_a_file_a_pickle_and_a_copy_give_the_same_model(case, tmp_path):
    nn.save(case.model, tmp_path / "model")
    for twin in (nn.load(tmp_path / "model"), pickle.loads(pickle.dumps(case.model)), copy.deepcopy(case.model)):
        assert (numbers(twin(case.x)) == case.out).all()
        assert {twin._form()} == {case.model._form()} != {None}


def test_lists_and_other_arrays_give_the_same(case):
    x = np.round(abs(case.x))
    wanted = numbers(case.model(x))
    for other in (x.tolist(), x.astype(np.uint8), np.asarray(x, np.float32, "F")):
        np.testing.assert_allclose(numbers(case.model(other)), wanted, atol=1e-13)
    bytes_ = x.astype(np.uint8)
    np.testing.assert_allclose(ag.compile(lambda: case.model(bytes_))(), wanted, atol=1e-13)


def test_each_can_be_drawn(case):
    is_box = not isinstance(case.model, (nn.Layer, nn.Sequential))
    assert not is_box or type(case.model).__name__ in ag.draw(case.loss(ag.array(case.x) * ag.Value(1))).source
    assert "input" in nn.draw(case.model, shape=case.x.shape, detail="layers").source
    assert "input" in nn.draw(case.model, bias=True).source


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda: nn.Embedding(50, 60), lambda t: t.Embedding(50, 60)),
        (lambda: nn.GRU(30, 200), lambda t: t.GRU(30, 200)),
        (lambda: nn.Attention(60, 2), lambda t: t.MultiheadAttention(60, 2)),
        (lambda: nn.Conv2d(3, 600, 3), lambda t: t.Conv2d(3, 600, 3)),
        (lambda: nn.LayerNorm(4), lambda t: t.LayerNorm(4)),
    ],
)
def test_weights_start_as_in_pytorch(ours, theirs):
    twin = theirs(pytest.importorskip("torch").nn)
    for (_, p), q in zip(ours().named_parameters(), twin.parameters(), strict=True):
        assert np.mean(p.data**2) == pytest.approx(float((q.detach() ** 2).mean()), rel=0.35)


def test_seeds_repeat_and_float32_is_kept(tmp_path):
    for kind, sizes in ((nn.Embedding, (3, 2)), (nn.GRU, (2, 2)), (nn.Attention, (2, 1)), (nn.Conv2d, (1, 2, 2))):
        a, b, c = (kind(*sizes, seed=seed, dtype="float32") for seed in (1, 1, 2))
        assert a.get_weights().tolist() == b.get_weights().tolist() != c.get_weights().tolist()
        nn.save(a, tmp_path / "model")
        assert nn.load(tmp_path / "model").dtype == np.float32


def test_the_first_of_tied_pixels_gets_the_gradient_and_a_nan_shows():
    pool, image = nn.MaxPool2d(3), np.zeros((1, 18, 18))
    image[0, 1, 2] = image[0, 2, 0] = 1
    wanted = np.zeros_like(image)
    wanted[0, ::3, ::3], wanted[0, 0, 0], wanted[0, 1, 2] = 1, 0, 1
    gradient = ag.grad(lambda x: pool(x).sum())
    assert (numbers(gradient(image)) == wanted).all() and (ag.compile(gradient, image)(image) == wanted).all()
    image[0, 0, 1] = math.nan
    assert math.isnan(pool(image)[0, 0, 0]) and math.isnan(ag.compile(pool, image)(image)[0, 0, 0])


@pytest.mark.parametrize("token", [-1, 7, 2.5, math.nan, 1e30])
def test_a_token_out_of_range_is_refused(token):
    table, tokens = nn.Embedding(7, 20), np.array([0, 1, 2, 3, 4, token])
    program = ag.compile(table, np.zeros(6))
    for call in (table, program, lambda x: table(x[-1]), lambda x: ag.compile(table, 0)(x[-1])):
        with pytest.raises(ValueError, match="token from 0 to 6 but got"):
            call(tokens)
    with pytest.raises(ValueError, match="In row 1: Embedding"):
        program.map([np.zeros(6), tokens])


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        (nn.Conv2d(1, 2, 3), np.ones((5, 5)), r"\(1, height, width\) but got \(5, 5\); put the channels first"),
        (nn.Conv2d(3, 2, 3), np.ones((5, 5, 3)), "channels first"),
        (nn.Conv2d(1, 2, 3), np.ones((1, 2, 5)), "too small"),
        (nn.MaxPool2d(2), np.ones(4), "takes an image"),
        (nn.GRU(2, 3), np.ones((4, 3)), r"\(steps, 2\) but got \(4, 3\)"),
        (nn.Attention(2, 1), np.ones(2), "one vector for each step"),
        (nn.LayerNorm(3), np.ones(4), "vector of 3 values"),
        (nn.Sequential(nn.Embedding(2, 20), nn.Layer(20, 1)), np.ones(4), "flatten"),
        (lambda x, gru=nn.GRU(2, 3): gru([x[:2], x]), np.ones(3), "rows of one length"),  # noqa: B008
    ],
)
def test_a_wrong_shape_is_refused(layer, x, message):
    for call in (layer, lambda x: ag.compile(layer, x)):
        with pytest.raises(ValueError, match=message):
            call(x)


def test_a_gru_goes_on_from_a_state():
    gru, xs = nn.GRU(2, 3), rng.normal(size=(7, 2))

    def in_two_parts(xs):
        return gru(xs[2:], gru(xs[:2])[-1])

    for got in (numbers(in_two_parts(xs)), ag.compile(in_two_parts, xs)(xs)):
        np.testing.assert_allclose(got, numbers(gru(xs))[2:], atol=1e-14)


class Tiny(nn.Module):
    def __init__(self, width):
        self.letters, self.norm = nn.Embedding(9, width, seed=0), nn.LayerNorm(width)
        self.attention, self.gru = nn.Attention(width, 2, seed=1), nn.GRU(width, width, seed=2)
        self.wide = nn.Sequential(nn.Layer(width, width, None, seed=3), ag.relu, nn.Dropout(0.3))

    def __call__(self, tokens):
        xs = [self.letters(token) for token in tokens]
        xs = xs + self.attention(self.norm(xs))
        return nn.flatten([self.gru([self.wide(x) for x in xs])[-1], xs[0, :3], 1.0])


def test_layers_pass_lists_to_one_another_and_draw_what_eager_code_draws():
    model, tokens = Tiny(10), rng.integers(9, size=10)
    program = ag.compile(model, tokens)
    ag.random.seed(1)
    wanted = numbers(model(tokens))
    ag.random.seed(1)
    np.testing.assert_allclose(program(tokens), wanted, atol=1e-13)
    model.eval()
    with pytest.raises(ag.TraceError, match="training has changed"):
        program(tokens)
    assert model.train() is model and np.shape(program(tokens)) == (14,)


def test_programs_do_not_grow_with_the_layers():
    def length(width, steps):
        images = nn.Sequential(nn.Conv2d(1, width, 5, 1, 2), ag.relu, nn.MaxPool2d(2), nn.Dropout(), nn.flatten)
        programs = ag.compile(Tiny(width), np.zeros(steps)), ag.compile(images, np.zeros((1, steps, steps)))
        assert not any("unrolled" in str(program) for program in programs)
        return sum(len(str(program).splitlines()) for program in programs)

    assert length(400, 300) <= length(100, 100) + 10


def test_a_model_adds_two_arrays_in_one_pass():
    class Twice(nn.Module):
        def __call__(self, x):
            return (x * x + x).sum()

    program, _ = record_rows(lambda s, x: s.callee(Twice())(x), {}, [(1000,)], np.dtype(float), lambda _: [], False)
    assert program.cost < 20_000


def test_dropout_keeps_the_mean_and_the_form():
    ag.random.seed(0)
    x, dropout = ag.array(np.ones((50, 40))), nn.Dropout(0.25)
    out = numbers(dropout(x))
    assert set(out.flat) == {0, 4 / 3} and out.mean() == pytest.approx(1, abs=0.05)
    assert [len(row) for row in dropout([[ag.Value(1)], [1, 2]])] == [1, 2]
    assert nn.Dropout(1)(ag.Value(2)).data == 0
    assert dropout.eval()(x) is x
    value, gradient = ag.compile(ag.value_and_grad(lambda x, f=nn.Dropout(): f(x).sum()), out)(out + 1)  # noqa: B008
    assert value == pytest.approx((gradient * (out + 1)).sum())
    with pytest.raises(ValueError, match="from 0 to 1, but got 50"):
        nn.Dropout(50)


def test_each_module_gets_its_own_mode_back():
    model = Tiny(2)
    model.wide.eval()
    model.gru.training = rows = [1, 2]
    for mode in (True, False):
        with pytest.raises(KeyError), in_mode(model, mode):
            assert model.training is model.wide.layers[2].training is mode and model.gru.training is rows
            raise KeyError
        assert model.training and model.norm.training and not model.wide.layers[2].training


def test_forms_tell_apart_what_records_differently():
    layer = nn.Layer(2, 2)
    models = [
        *(nn.Sequential(layer, x) for x in (layer, nn.Layer(2, 2), ag.tanh, ag.relu, *layer.neurons)),
        *(nn.Layer(2, 2, "tanh"), nn.Layer(2, 2, bias=False), nn.Layer(2, 2, dtype="float32"), layer),
        *(nn.Dropout(), nn.Dropout().eval(), nn.Dropout(0.1), nn.Conv2d(1, 1, 1), nn.Conv2d(1, 1, 1, 2)),
    ]
    assert len({model._form() for model in models} - {None}) == len(models)
    assert Tiny(2)._form() is nn.Layer(1, 1, abs)._form() is nn.Sequential(layer, abs)._form() is None


def test_predict_sees_a_layer_that_was_replaced_by_one_of_its_form():
    model = nn.MLP(1, [1], seed=0)
    model.predict([[1.0]])
    model.layers[0] = nn.Layer(1, 1, None, seed=1)
    assert model.predict([[1.0]])[0] == pytest.approx(model([1.0]).data)


def test_the_penalty_covers_weights_but_no_bias_and_no_layer_norm():
    layers = nn.Layer(2, 3), nn.Layer(2, 3, bias=False), nn.Embedding(2, 2), nn.LayerNorm(5), nn.Conv2d(1, 2, 2)
    assert [layer._span.weights.penalised().sum() for layer in layers] == [6, 6, 4, 0, 8]


def test_a_layer_with_no_bias():
    layer, x = nn.Layer(2, 2, "tanh", bias=False), [ag.Value(0.5), ag.Value(-1)]
    assert layer.bias is None and len(layer.parameters()) == 4
    out = layer(x)[1]
    assert out.data == pytest.approx(layer.neurons[1](x).data) == np.tanh(layer.weight[1] @ [0.5, -1])
    assert ag.compile(lambda: out + layer(x)[1])() == pytest.approx(2 * out.data)
    ag.gradcheck(lambda x: layer(x)[0], [0.5, -1], order=2)
    for detail in ("layers", "neurons", "products"):
        assert not re.search(r"\+ b|bias", ag.draw(out, detail=detail).source)
    with pytest.raises(ValueError, match="bias=False"):
        layer.bias = [1, 2]


def test_named_parameters_can_be_edited_and_trained():
    model = nn.Sequential(nn.Conv2d(1, 2, 2))
    model.table = [[ag.Value(i + j) for j in range(3)] for i in range(2)]
    found = dict(model.named_parameters())
    assert {name: p.shape for name, p in found.items()} == {"0.weight": (2, 1, 2, 2), "0.bias": (2,), "table": (2, 3)}
    assert pickle.loads(pickle.dumps(found))["0.weight"].data.shape == (2, 1, 2, 2)
    before = model.layers[0].weight
    found["0.bias"].data = [1, 2]
    found["table"].data *= 2
    found["0.bias"].grad = [1, 1]
    nn.SGD(found["0.bias"] + found["table"], 0.5).step()
    assert model.layers[0].bias.tolist() == [0.5, 1.5] and model.table[1][2].data == 6
    assert (model.layers[0].weight == before).all() and found["0.bias"][1].data == 1.5
    with pytest.raises(ValueError, match="read-only"):
        found["0.weight"].data[0] = 0
    with pytest.raises(ValueError, match=r"shape \(2,\) but got \(3,\)"):
        found["0.bias"].data = [1, 2, 3]
