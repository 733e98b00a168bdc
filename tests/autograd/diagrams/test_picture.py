import math
import random
import re

import pytest

import autograd
import nn
from autograd import Value, draw
from tests.autograd.diagrams.graphs import (
    LABELS,
    SVG,
    all_text,
    as_operand,
    batch_loss,
    cards,
    example,
    lines,
    named,
    parts,
    random_graph,
    read,
    small_network,
)


def close(number):
    return pytest.approx(number, rel=6e-3, abs=1e-12)


def test_each_pass_adds_its_numbers():
    root = example()["L"]
    assert cards(draw(root, "graph"))["e"] == ["e = a + d"]
    assert cards(draw(root, "forward"))["e"] == ["e = a + d", "5"]
    assert cards(draw(root)) == {
        "2": ["2"],
        "a": ["a", "3", "∂L/∂a = −2"],
        "b": ["b", "1", "∂L/∂b = −4"],
        "c": ["c", "−2", "∂L/∂c = 5"],
        "d": ["d = 2 × b", "2", "∂L/∂d = −2"],
        "e": ["e = a + d", "5", "∂L/∂e = −2"],
        "L": ["L = c × e", "−10", "∂L/∂L = 1"],
    }


def test_local_gradients_are_on_the_edges():
    shown = dict(filter(None, map(lines, parts(draw(example()["L"], local=True), "edge"))))
    assert shown == {"∂d/∂b": "2", "∂e/∂a": "1", "∂e/∂d": "1", "∂L/∂c": "5", "∂L/∂e": "−2"}


@pytest.mark.parametrize("detail", ["auto", "layers", "products"])
@pytest.mark.parametrize("seed", range(6))
def test_numbers_are_the_engines(seed, detail):
    values = random_graph(seed)
    shown = cards(draw(values[-1], detail=detail))
    values[-1].backward()
    for value in values[2:]:
        assert list(map(read, shown[value.label][-2:])) == [close(value.data), close(value.grad)]


def test_no_grad_is_read_or_changed():
    model, x, loss = small_network()
    everything = [*model.parameters(), *x, loss, loss.operands[1]]
    before = draw(loss).source
    for value in everything:
        value.grad = 7.0
    for detail in ("layers", "neurons", "products"):
        draw(loss, detail=detail)
    autograd.explain(loss, x[0])
    autograd.step_through(loss)
    assert {value.grad for value in everything} == {7.0}
    assert draw(loss).source == before


@pytest.mark.parametrize("detail", ["layers", "neurons", "products"])
def test_a_graph_shows_the_numbers_it_was_computed_from(detail):
    model, x, loss = small_network()
    before = draw(loss, detail=detail).source
    loss.backward()
    nn.SGD(model.parameters(), lr=1).step()
    x[0].data = 100
    assert draw(loss, detail=detail).source == before


@pytest.mark.parametrize("detail", ["auto", "layers", "neurons", "products"])
def test_one_graph_gives_one_source(detail):
    assert draw(batch_loss(3)[1], detail=detail).source == draw(batch_loss(3)[1], detail=detail).source


def test_inputs_constants_and_weights_look_different():
    diagram = draw(2 * nn.Neuron(1, seed=0)([Value(1, "x")]))
    looks = set()
    for kind in ("input", "constant", "weight", "op"):
        outline = next(shape for shape in parts(diagram, kind)[0].iter() if shape.get("stroke"))
        looks.add((outline.tag, outline.get("stroke-width"), outline.get("stroke-dasharray")))
    assert len(looks) == 4  # even in black and white


def test_colour_shows_sign_and_size():
    def colour(group):
        return bytes.fromhex(list(group.iter(f"{SVG}path"))[1].get("fill")[1:])

    a, b, c = (colour(group) for group in parts(draw(example()["L"]), "input"))
    assert a[2] > a[0] and b[2] > b[0] and c[0] > c[2]  # blue, blue, orange
    assert sum(b) < sum(a)  # -4 is deeper than -2


def test_a_square_has_two_edges_and_a_small_number_its_digits():
    x = Value(3e-7, "x")
    assert len(parts(draw(x * x), "edge")) == 2
    assert cards(draw(x * x))["x"] == ["x", "3e-07", "∂L/∂x = 6e-07"]


@pytest.mark.parametrize("label", LABELS)
def test_labels_are_shown_as_typed(label):
    diagram = draw(named(Value(2, label).exp(), "y"), local=True)
    assert cards(diagram)[label][0] == label
    assert cards(diagram)["y"][0] == f"y = exp({label})"
    assert lines(parts(diagram, "edge")[0])[0] == f"∂y/∂{as_operand(label)}"


@pytest.mark.parametrize(("label", "shown"), [("a\nb", "a b"), ("\x00", r"\x00"), ("\ud800", r"\ud800"), (7, "7")])
def test_unprintable_labels_are_spelled_out(label, shown):
    assert shown in cards(draw(Value(1, label)))


def test_names_never_collide():
    assert {"h", "h#2", "L", "out"} <= set(cards(draw(Value(1, "h") * Value(2, "h") + Value(3, "L"))))


def test_the_start_of_a_nan_is_marked():
    x = Value(-9, "x")
    root = named(x.log(), "y").exp() + x
    assert [name for name, texts in cards(draw(root)).items() if "NaN began here" in texts] == ["y"]
    assert "NaN" not in all_text(draw(root, "graph"))
    for _ in range(200):
        root = root.sin()
    assert "NaN began at log(−9), which is left out" in all_text(draw(root, detail="products"))


def test_the_start_of_a_nan_gradient_is_marked():
    shown = cards(draw(named(Value(0, "x").sqrt(), "r") ** 2))
    assert [name for name, texts in shown.items() if "NaN gradient began here" in texts] == ["r"]


@pytest.mark.parametrize(("detail", "origin"), [("layers", "a"), ("neurons", "a"), ("products", "p₂")])
def test_a_nan_inside_a_layer_is_marked(detail, origin):
    neuron = nn.Neuron(2, "tanh")
    neuron.w = [1, 0]
    assert "NaN began here" in cards(draw(2 * neuron([1, math.inf]), detail=detail))[origin]


def test_an_edge_that_passes_nothing_is_dashed():
    x = Value(0, "x")
    diagram = draw(named(x.sqrt() - 1, "u").relu() + 2 * x)
    assert cards(diagram)["x"][-1] == "∂L/∂x = 2"
    assert sum(edge.find(f"{SVG}path").get("stroke-dasharray") is not None for edge in parts(diagram, "edge")) == 3


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_neurons_and_products_show_every_weight(activation):
    model, _, loss = small_network(activation)
    neurons, products = (cards(draw(loss, detail=detail)) for detail in ("neurons", "products"))
    loss.backward()
    for i, neuron in zip("₁₂₃", model.layers[0].neurons, strict=True):
        weights, names = [*neuron.w, neuron.b], [f"w{i}₁⁽¹⁾", f"w{i}₂⁽¹⁾", f"b{i}⁽¹⁾"]
        card = neurons[f"a{i}⁽¹⁾"]
        assert [read(text) for text in card[card.index("gradient") + 1 :][:3]] == [close(w.grad) for w in weights]
        for name, weight in zip(names, weights, strict=True):
            assert list(map(read, products[name][1:])) == [close(weight.data), close(weight.grad)]
        assert read(products[f"p{i}₁⁽¹⁾"][1]) == close(0.5 * neuron.w[0].data)


def test_a_batch_folds_to_its_layers():
    model, loss = batch_loss()
    diagram = draw(loss)
    shown = cards(diagram)
    loss.backward()
    assert len(shown) <= 13
    assert shown["a⁽²⁾"][:2] == ["layer 2: 16 neurons, 20 alike", "a⁽²⁾ = relu(W⁽²⁾·a⁽¹⁾ + b⁽²⁾)"]
    assert shown["v₁"][1] == "v₁ = hinge(z⁽³⁾, y)"
    assert cards(draw(loss, opened=True))["v₁"][1] == "v₁ = relu(1 − c₁ × z⁽³⁾)"
    assert "Folded from" in all_text(diagram)
    for name, layer in zip(["W⁽¹⁾", "W⁽²⁾", "W⁽³⁾"], model.layers, strict=True):
        gradients = layer.parameters().grad
        assert list(map(read, shown[name][-1].split("…"))) == [close(gradients.min()), close(gradients.max())]


def test_a_folded_formula_keeps_its_brackets():
    x = Value(2, "x")
    assert "v₁ = (1 − (x + c₁))²" in all_text(draw(sum((1 - (x + i)) ** 2 for i in range(100))))


def test_a_long_sum_folds():
    x = Value(2, "x")
    shown = cards(draw(sum(x * i for i in range(1500))))
    assert shown["x"][-1] == "∂L/∂x = 1124250"
    assert shown["L"][0] == "1,500 terms"


def test_a_deep_graph_is_cut_near_the_root_and_says_so():
    rng, values = random.Random(0), [Value(0.9, "x")]
    for _ in range(20_000):  # with no pattern that could be folded
        values.append(rng.choice([autograd.hypot, autograd.atan2, autograd.maximum])(values[-1], rng.choice(values)))
    diagram = draw(y := values[-1])
    assert len(parts(diagram, "node")) < 30
    assert read(cards(diagram)["L"][1]) == close(y.data)
    assert re.search(r"Cut to the \d+ nodes nearest the root, of 20,001 values", all_text(diagram))


@pytest.mark.parametrize("detail", ["auto", "neurons", "products"])
def test_a_wide_network_stays_small(detail):
    diagram = draw(nn.MLP(784, [1000, 500, 1], seed=0)([0.5] * 784), detail=detail, max_nodes=20)
    assert len(parts(diagram, "node")) < 45
    assert "1,289,002 values" in all_text(diagram)


@pytest.mark.parametrize("detail", ["layers", "neurons", "products"])
def test_a_gradient_is_a_graph_that_can_be_drawn(detail):
    model, x = nn.MLP(1, [2, 1], "tanh", seed=0), Value(0.3, "x")
    slope = autograd.grad(lambda t: model([t]))(x)
    shown = cards(draw(slope, detail=detail))
    slope.backward()
    assert read(shown["x"][-1]) == close(x.grad)


@pytest.mark.parametrize(
    ("root", "options", "error", "message"),
    [
        (3.0, {}, TypeError, "Pass the Value itself"),
        ([Value(1), 2.0], {}, TypeError, "Each output must be one Value"),
        ([], {}, ValueError, "at least one Value"),
        ({"a": Value(1)}, {}, TypeError, r"\.values\(\)"),
        (nn.hinge(Value(1), 1), {"opened": "hing"}, ValueError, "name one of 'hinge'"),
        (nn.Neuron(1), {}, TypeError, "nn.draw"),
        (Value(1), {"show": "grads"}, ValueError, "'backward'"),
        (Value(1), {"detail": 2}, ValueError, "'products'"),
        (Value(1), {"direction": "LR"}, ValueError, "'right'"),
        (Value(1), {"max_nodes": 10**6}, ValueError, "1 to 500"),
    ],
)
def test_bad_arguments(root, options, error, message):
    with pytest.raises(error, match=message):
        draw(root, **options)


@pytest.mark.parametrize("label", ["a_long_name_" * 9, "長" * 30, "b" * 30])
def test_a_long_label_takes_several_lines_and_loses_nothing(label):
    x = Value(2, label)
    texts = lines(parts(draw(x * x), "graph")[0])
    assert "".join(texts).count(label) == 4
    assert all(len(line) < 42 and line.count("長") <= 20 for line in texts)
