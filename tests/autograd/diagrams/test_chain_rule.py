import math
import re

import pytest

import autograd
import nn
from autograd import Value, explain
from tests.autograd.diagrams.graphs import LABELS, as_operand, example, named, random_graph, small_network


def worked_out(explanation):
    """The first equation's sum of products, computed from the numbers that it prints."""
    equation = re.split(r"\n(?! )", str(explanation))[0]
    side = next(side for side in equation.split("=") if "∂" not in side)
    return sum(math.prod(float(x.strip(" ()\n")) for x in term.split("·")) for term in side.split(" + "))


def test_the_example():
    graph = example()
    explanation = explain(graph["L"], graph["b"])
    assert str(explanation) == "∂L/∂b = ∂L/∂e · ∂e/∂d · ∂d/∂b = -2 · 1 · 2 = -4"
    assert r"\frac{\partial e}{\partial d} \cdot \frac{\partial d}{\partial b} = -2 \cdot 1 \cdot 2 = -4" in (
        explanation._repr_latex_()
    )


def test_a_fan_out_is_a_sum_over_paths():
    x = Value(2, "x")
    assert str(explain(named(x**2, "u") * named(3 * x, "v"), x)) == (
        "∂L/∂x = ∂L/∂u · ∂u/∂x + ∂L/∂v · ∂v/∂x = 6 · 4 + 4 · 3 = 24 + 12 = 36"
    )


def test_one_edge_among_several_routes_is_marked():
    x = Value(3, "x")
    assert str(explain(x * x, x)).startswith("∂L/∂x = [∂L/∂x] + [∂L/∂x] = 3 + 3 = 6\n")


def test_made_up_names_are_defined_as_in_the_picture():
    x = Value(3, "x")
    root = (2 * x + 1).sin()
    assert "where v₁ = 2 × x,  v₂ = v₁ + 1" in str(explain(root, x))
    assert "v₂ = v₁ + 1" in autograd.draw(root).source


@pytest.mark.parametrize("seed", range(30))
def test_the_printed_numbers_add_up_to_the_gradient(seed):
    values = random_graph(seed, size=3 + seed // 2)
    values[-1].backward()
    for value in values:
        explanation = explain(values[-1], value)
        assert explanation.gradient == value.grad
        if "+ …" not in str(explanation):
            assert worked_out(explanation) == pytest.approx(value.grad, rel=5e-3, abs=5e-3)


@pytest.mark.parametrize("activation", ["tanh", "relu", lambda z: z * z])
def test_paths_lead_through_layers(activation):
    model, x, loss = small_network(activation)
    loss = loss + 0.1 * model.parameters()[0] ** 2
    loss.backward()
    for leaf in [*x, *model.parameters()]:
        assert worked_out(explain(loss, leaf)) == pytest.approx(leaf.grad, rel=5e-3, abs=1e-4)


@pytest.mark.parametrize(("doublings", "count"), [(20, "1,048,576"), (100, "about 1.268e+30"), (2000, "over 1e308")])
def test_it_stays_short_where_paths_are_many(doublings, count):
    x = y = Value(1, "x")
    for _ in range(doublings):
        y = 0.25 * y + 0.75 * y
    explanation = explain(y, x)
    assert len(str(explanation)) < 600
    assert f"There are {count} paths" in str(explanation)
    assert worked_out(explanation) == 1


def test_paths_through_a_wide_network_are_counted():
    x = Value(1, "x")
    text = str(explain(nn.MLP(784, [1000, 500, 1], seed=0)([x] + [0.5] * 783), x))
    assert "500,000 paths" in text
    assert len(text) < 700


def test_where_no_gradient_arrives():
    x = Value(0, "x")
    assert str(explain(Value(1) * 2, x)) == "∂L/∂x = 0\nL was not computed from x."
    assert str(explain((x.sqrt() - 1).relu(), x)) == "∂L/∂x = 0\nNo path from x to L passes a gradient back."
    text = str(explain((x.sqrt() - 1).relu() + 2 * x, x))
    assert "= 1 · 2 = 2" in text
    assert "Left out: 1 path" in text


@pytest.mark.parametrize("label", LABELS)
def test_labels_stay_text(label):
    x = Value(1, label)
    explanation = explain(x.exp(), x)
    assert str(explanation) == f"∂L/∂{as_operand(label)} = 2.718"
    name = re.search(r"\{\\partial L\}\{\\partial (.*)\} &=", explanation.latex)[1]
    pieces = re.findall(r"\\text\{([^\\{}$&_]*)\}|\\([{}_&$])|\{([<>|])\}|\{(\\)backslash\}", name)
    assert "".join(map("".join, pieces)) == as_operand(label)


def test_wrt_must_be_a_value():
    with pytest.raises(TypeError, match="wrt must be one Value"):
        explain(example()["L"], "b")
