import itertools

import pytest

import nn
from autograd import Value
from tests.autograd.diagrams.graphs import SVG, all_text, lines, parts


def strokes(diagram):
    """The width of each edge, and whether it is orange."""
    found = {}
    for edge in parts(diagram, "edge"):
        path = next(edge.iter(f"{SVG}path"))
        red, _, blue = bytes.fromhex(path.get("stroke")[1:])
        found[edge.find(f"{SVG}title").text] = float(path.get("stroke-width", 1)), red > blue
    return found


def test_edges_show_the_weights():
    layer = nn.Layer(2, 2)
    layer.weight, layer.bias = [[1, -4], [2, 3]], [-0.5, 5]
    edges = strokes(nn.draw(layer, bias=True))
    by_width = sorted(edges, key=edges.get)
    assert by_width == ["n0_2->n1_0", "n0_0->n1_0", "n0_0->n1_1", "n0_1->n1_1", "n0_1->n1_0", "n0_2->n1_1"]
    assert [edges[edge][1] for edge in by_width] == [False, True, True, True, False, True]


@pytest.mark.parametrize(("bias", "edges", "ones"), [(False, 9, 0), (True, 13, 2)])
def test_bias_nodes_are_optional(bias, edges, ones):
    diagram = nn.draw(nn.MLP(2, [3, 1], seed=0), bias=bias)
    assert len(parts(diagram, "edge")) == edges
    assert list(map(lines, parts(diagram, "node"))).count(["+1"]) == ones


def test_written_weights_do_not_overlap():
    model = nn.MLP(3, [4, 2], seed=0)
    tags = [node for node in parts(nn.draw(model, bias=True, weights=True), "node") if node[0].text.startswith("w")]
    shown = [float(lines(tag)[0].replace("−", "-")) for tag in tags]
    assert sorted(shown) == pytest.approx(sorted(model.get_weights()), rel=0.05)
    places = [[float(next(tag.iter(f"{SVG}text")).get(axis)) for axis in "xy"] for tag in tags]
    assert all(abs(p[0] - q[0]) > 28 or abs(p[1] - q[1]) > 15 for p, q in itertools.combinations(places, 2))


def test_a_wide_model_is_drawn_as_layers():
    model = nn.Sequential(nn.Layer(784, 1000, None), nn.Layer(1000, 500), nn.Layer(500, 1, "sigmoid"))
    diagram = nn.draw(model)
    assert list(map(lines, parts(diagram, "node")))[2] == [
        "dense 500",
        "relu",
        "W: 500 × 1000,  b: 500",
        "500,500 weights",
    ]
    assert "1,286,001 weights in all" in all_text(diagram)
    assert len(parts(nn.draw(model, detail="neurons"), "edge")) == 64 + 64 + 8


def test_a_neuron_of_a_layer_shows_its_own_row():
    layer = nn.Layer(1, 2)
    layer.weight = [[1], [-1]]
    assert [orange for _, orange in strokes(nn.draw(layer.neurons[1])).values()] == [False]


def test_a_users_module_is_not_given_wiring_that_it_may_not_have():
    class Residual(nn.Module):
        def __init__(self):
            self.inner, self.gain = nn.Layer(2, 2, "tanh"), Value(1)

    model = nn.Sequential(nn.Layer(3, 2), Residual(), lambda x: x)
    shown = list(map(lines, parts(nn.draw(model), "node")))
    assert shown[2:4] == [["Residual", "inner: dense 2 → 2, tanh", "7 weights"], ["<lambda>"]]
    with pytest.raises(ValueError, match="plain Layers"):
        nn.draw(model, detail="neurons")


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"autograd\.draw"):
        nn.draw(Value(1))
    with pytest.raises(ValueError, match="takes 4 inputs"):
        nn.draw(nn.Sequential(nn.Layer(2, 3), nn.Layer(4, 1)))
    with pytest.raises(ValueError, match="room for 40"):
        nn.draw(nn.MLP(8, [8, 1]), weights=True)
