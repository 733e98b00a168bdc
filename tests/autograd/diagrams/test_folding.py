import math

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, draw, explain, step_through
from autograd.diagrams.markup import text
from autograd.diagrams.sketch import sketch
from tests.autograd.diagrams.graphs import all_text, cards, named, read

ROWS = np.random.default_rng(0).normal(size=(100, 2))
CLASSES = (ROWS[:, 0] > 0).astype(int)


def network(outputs):
    return nn.MLP(2, [3, outputs], "tanh", seed=1)


def formulas(root, detail="auto", **options):
    return {card.name: card.formula() for card in sketch(root, detail, None, **options).links if card.spell}


def mean_cross_entropy():
    model = network(2)
    return autograd.mean(nn.cross_entropy(model(x), y) for x, y in zip(ROWS, CLASSES, strict=True))


def test_a_loss_is_one_box():
    assert list(formulas(mean_cross_entropy()).values())[2:] == ["cross_entropy(z⁽²⁾, target)", "mean(v₁)"]


@pytest.mark.parametrize("opened", [True, "cross_entropy", ["cross_entropy"], nn.cross_entropy])
def test_an_opened_loss_keeps_its_indices(opened):
    box = " ".join(cards(draw(mean_cross_entropy(), opened=opened))["v₁"])
    assert "v₁ = logsumexp(z⁽²⁾[j] − z⁽²⁾[k], 0) j = 0, 0, 1, 0, …, 1 k = 1, 1, 0, 1, …, 0" in box


def test_the_stepper_opens_a_box_on_request():
    loss = nn.hinge(Value(2, "s"), 1)
    assert "hinge(s, 1) passes nothing back: the margin is met" in step_through(loss).html
    assert "relu is inactive" in step_through(loss, opened=True).html


def test_products_open_every_box_and_a_name_only_its_own():
    loss = nn.hinge(Value(0.5, "s"), 1) + nn.squared_error(Value(2, "t"), 1)
    assert "relu(v₂)" in formulas(loss, "products").values()
    shown = formulas(loss, opened="hinge").values()
    assert "relu(v₂)" in shown and "squared_error(t, 1)" in shown


@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        (lambda a, b: nn.cross_entropy(iter([a, b]), 1), "cross_entropy([a, b], 1)"),
        (lambda a, b: nn.cross_entropy([a, b], np.array([0.5, 0.5])), "cross_entropy([a, b], [0.5, 0.5])"),
        (lambda a, b: nn.cross_entropy([a, a, b], 1), "cross_entropy([a, a, b], 1)"),
        (lambda a, b: nn.squared_error(a, b), "squared_error(a, b)"),
        (lambda a, b: nn.hinge(a, -1), "hinge(a, −1)"),
        (lambda a, b: nn.binary_cross_entropy(a, b), "binary_cross_entropy(a, b)"),
        (lambda a, b: nn.binary_cross_entropy_with_logits(a, 0), "binary_cross_entropy_with_logits(a, 0)"),
        (lambda a, b: nn.softmax([a, b])[1], "softmax([a, b])[1]"),
    ],
)
def test_the_edges_of_a_named_box_carry_its_derivatives(loss, formula):
    point, step = np.array([0.3, 0.8]), 1e-6
    box = sketch(loss(Value(0.3, "a"), Value(0.8, "b")), "auto", None).root
    assert box.formula() == formula
    for name, shift in zip("ab", step * np.eye(2), strict=True):
        slope = (loss(*(point + shift)) - loss(*(point - shift))) / (2 * step)
        assert sum(link.local or 0 for link in box.links if link.source.name == name) == pytest.approx(slope, abs=1e-8)


def test_a_loss_that_skips_its_sigmoid_says_so():
    assert formulas(nn.binary_cross_entropy(Value(50, "z").sigmoid(), 0)) == {
        "L": "binary_cross_entropy_with_logits(z, 0)"
    }


@pytest.mark.parametrize("detail", ["auto", "layers"])
def test_a_nan_inside_a_named_box_marks_the_box(detail):
    shown = cards(draw(2 * named(nn.squared_error(Value(math.inf), math.inf), "loss"), detail=detail))
    assert "NaN began here" in shown["loss"]


def test_the_labels_of_rows_show_their_span():
    model = network(1)
    shown = formulas(sum(named(model(x), f"pred {i}") ** 2 for i, x in enumerate(ROWS)))
    assert shown["v₁"] == "(pred 0 … pred 99)²"


def test_a_label_on_one_row_does_not_stand_for_all():
    model = network(1)
    outputs = [model(x) for x in ROWS]
    outputs[7].label = "odd"
    shown = cards(draw(autograd.sum(outputs)))
    assert read(shown["odd"][-2]) == pytest.approx(outputs[7].data, rel=1e-3)
    assert shown["z⁽²⁾"][0] == "layer 2: 1 neuron, 99 alike"


@pytest.mark.parametrize(("rows", "detail"), [(1, "neurons"), (1, "products"), (1, "layers"), (100, "auto")])
def test_a_labelled_weight_with_a_penalty_keeps_its_name(rows, detail):
    model = network(1)
    price = named(model.layers[0].neurons[0].w[0], "price")
    text = all_text(draw(sum(model(x) for x in ROWS[:rows]) + price**2, detail=detail))
    assert "price²" in text and "#" not in text


@pytest.mark.parametrize("rows", [5, 100])
@pytest.mark.parametrize("labelled", [True, False])
def test_weights_written_by_hand_get_a_box_each(labelled, rows):
    def leaf(number, label):
        return Value(number, label * labelled)

    w1, w2, b = leaf(0.3, "w1"), leaf(-0.2, "w2"), leaf(0.1, "b")
    terms = [(w1 * leaf(p, f"x1[{i}]") + w2 * leaf(q, f"x2[{i}]") + b).tanh() for i, (p, q) in enumerate(ROWS[:rows])]
    loss = autograd.mean(terms)
    shown = cards(draw(loss, detail="layers"))
    loss.backward()
    for weight, name in zip((w1, w2, b), ("x₁", "x₂", "x₃"), strict=True):
        assert list(map(read, shown[weight.label or name][1:])) == pytest.approx([weight.data, weight.grad], rel=1e-3)
    if labelled:
        last = rows - 1
        expected = f"tanh(w1 × (x1[0] … x1[{last}]) + w2 × (x2[0] … x2[{last}]) + b)"
        assert formulas(loss, "layers")["v₁"] == expected


def test_a_subscript_is_never_put_on_a_number():
    first, second = network(2)(ROWS[0])
    box = sketch(first - second, "layers", None).root
    assert (box.formula(), box.working()) == ("z⁽²⁾[0] − z⁽²⁾[1]", [])


def test_neighbours_are_told_apart_by_their_indices():
    xs = [Value(i * i, "x") for i in range(50)]
    assert formulas(sum(xs[i + 1] - xs[i] for i in range(49)))["v₁"] == "x[i + 1] − x[i]"


def test_an_input_that_changed_between_uses_shows_all_that_it_held():
    x, terms = Value(0, "x"), []
    for x.data in range(100):
        terms.append(x.sin())
    assert cards(draw(sum(terms)))["x"][1] == "0 … 99"


def test_compound_names_get_brackets():
    a, c = Value(1, "a+b"), Value(2, "c-d")
    assert formulas(a * c) == {"L": "(a+b) × (c-d)"}
    assert formulas(Value(2, "x²") ** 2) == {"L": "(x²)²"}
    assert formulas(a.exp() * Value(1, "f(x + 1)")) == {"v₁": "exp(a+b)", "L": "v₁ × f(x + 1)"}
    assert explain(a * c, a).text == "∂L/∂(a+b) = 2"


@pytest.mark.parametrize(("rows", "detail"), [(1, "neurons"), (1, "layers"), (100, "auto")])
def test_the_labels_of_units_are_shown(rows, detail):
    model = network(2)

    def margin(x):  # nothing holds the hidden units once this returns
        hidden = model.layers[0](x)
        hidden[2].label = "edge"
        cat, dog = model.layers[1](hidden)
        return named(cat, "cat") - named(dog, "dog")

    text = all_text(draw(autograd.sum(map(margin, ROWS[:rows])), detail=detail))
    assert "cat − dog" in text and "edge" in text


def test_a_neuron_names_its_own_inputs():
    x = Value(2, "x")
    assert formulas(nn.Neuron(2, "tanh")([x, named(x * x, "s")]), "neurons")["a"] == "tanh(w·[x, s] + b)"


def test_a_label_that_runs_leftward_stays_in_its_place():
    assert cards(draw(4 * Value(2, "שלום")))["\u200eשלום\u200e"][-1] == "∂L/∂\u200eשלום\u200e = 4"
    assert r"a\u202eb" in cards(draw(Value(1, "a\u202eb")))


@pytest.mark.parametrize("pack", [list, tuple, iter, np.array, lambda values: [[each] for each in values]])
def test_several_outputs_are_drawn_without_gradients(pack):
    x = Value(3, "x")
    square = x * x
    diagram = draw(pack([square + x, square]))
    assert cards(diagram) == {"x": ["x", "3"], "y₁": ["y₁ = y₂ + x", "12"], "y₂": ["y₂ = x × x", "9"]}
    assert "Gradients belong to one output" in all_text(diagram)


def test_a_list_of_one_output_is_that_output():
    loss = 2 * Value(3, "x")
    assert draw([loss]).source == draw(loss).source


def test_many_outputs_fold_or_are_cut():
    model = network(2)
    outputs = [nn.softmax(model(x)) for x in ROWS]
    assert formulas(outputs)["y₁"] == "softmax(z⁽²⁾)"
    assert "Left out: 197 outputs." in all_text(draw(outputs, detail="neurons", max_nodes=9))


@pytest.mark.parametrize("show", [step_through, lambda outputs: explain(outputs, outputs[0])])
def test_the_chain_rule_needs_one_output(show):
    with pytest.raises(TypeError, match="pick one"):
        show([Value(1), Value(2)])


def slope_names(root, detail="auto"):
    shown = sketch(root, detail, None)
    return [shown.slope_name(card, link) for card in shown.links for link in card.links if link.source.name]


def test_a_local_gradient_names_the_part_of_a_box_that_it_is_for():
    model = network(2)
    price = named(model.layers[0].neurons[1].w[0], "price")
    names = slope_names(autograd.mean([z[0] - z[1] for z in map(model, ROWS)]) + price**2)
    assert {"∂v₁/∂z⁽²⁾[0]", "∂v₁/∂z⁽²⁾[1]", "∂L/∂price (this edge)"} <= set(names)


def test_a_local_gradient_does_not_pass_for_the_whole_derivative():
    x = Value(3, "x")
    assert slope_names(x * x) == ["∂L/∂x (this edge)"] * 2
    assert slope_names(x + x.sin()) == ["∂v₁/∂x", "∂L/∂x (this edge)", "∂L/∂v₁"]
    assert slope_names(x.cos() * x.sin()) == ["∂v₁/∂x", "∂v₂/∂x", "∂L/∂v₁", "∂L/∂v₂"]


@pytest.mark.parametrize("rows", [5, 10, 12, 13])
def test_numbered_labels_fold_in_a_small_batch_too(rows):
    model = network(1)
    loss = autograd.mean([named(model(x), f"pred {i}").sin() for i, x in enumerate(ROWS[:rows])])
    assert formulas(loss, "layers")[f"pred 0 … pred {rows - 1}"] == "W⁽²⁾·a⁽¹⁾ + b⁽²⁾"


def test_a_whole_row_and_a_cycle_get_short_subscripts():
    model = network(1)
    loss = autograd.mean([named(model(x), ["cat", "dog"][i % 2]) for i, x in enumerate(ROWS)])
    assert formulas(loss)["dog"] == "W⁽²⁾·a⁽¹⁾[2i + 1, :] + b⁽²⁾"
    weights = [Value(i) for i in range(20)]
    assert "x₁[i % 20] × c₁" in formulas(autograd.sum([w * x for x in ROWS[:, 0] for w in weights])).values()
    assert "z[2i + 1, :]" in text("tanh(z[2i + 1, :])", wrap=8)


def test_a_comparison_does_not_read_as_a_chain():
    a, b = Value(1, "a"), Value(2, "b")
    assert formulas(a + 1 < b) == {"v₁": "a + 1", "L": "(v₁ < b)"}
    assert formulas(sum(((a * x < b) & (a > x)) * 2 for x in ROWS[:, 0]))["v₁"] == "(a × c₁ < b) & (a > c₁)"


def test_the_stepper_works_out_every_term_of_a_small_neuron():
    neuron = nn.Neuron(4, None)
    neuron.w, neuron.b = [1, 2, 3, 4], 5
    assert "1 × 6 + 2 × 7 + 3 × 8 + 4 × 9 + 5 = 85" in step_through(neuron([6, 7, 8, 9]), detail="neurons").html


def test_a_folded_edge_adds_up_the_uses_of_one_number():
    x = Value(3, "x")
    for root, slope in [(x + x + x, 3), (sum([x] * 100), 100), (autograd.dot([x, x], [2, 5]), 7)]:
        (link,) = sketch(root, "layers", None).root.links
        assert (link.name(), link.local, link.downstream) == ("x", slope, slope)
