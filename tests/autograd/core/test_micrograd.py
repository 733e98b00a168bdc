"""Drawing code in the manner of micrograd's `trace_graph` notebook and of its lecture.

Both gather nodes and edges in sets by following `_prev`, and name a node by `id` and `_op`. The lecture's adds `label`.
"""

import graphviz
import pygraphviz
import pytest

import nn
from autograd import Value


def drawn(root):
    nodes, edges, waiting = set(), set(), [root]
    while waiting:
        node = waiting.pop()
        if node not in nodes:
            nodes.add(node)
            edges |= {(operand, node) for operand in node._prev}
            waiting += node._prev
    dot = graphviz.Digraph(graph_attr={"rankdir": "LR"})
    for node in nodes:
        dot.node(str(id(node)), f"{{ {node.label} | data {node.data:.4f} | grad {node.grad:.4f} }}", shape="record")
        if node._op:
            dot.node(str(id(node)) + node._op, node._op)
            dot.edge(str(id(node)) + node._op, str(id(node)))
    for operand, node in edges:
        dot.edge(str(id(operand)), str(id(node)) + node._op)
    graph = pygraphviz.AGraph(string=dot.source)
    return sorted(node.attr["label"] for node in graph), graph.number_of_edges()


def test_the_notebooks_expression():
    y = (Value(1.0) * 2 + 1).relu()
    y.backward()
    boxes = [f"{{  | data {data}.0000 | grad {grad}.0000 }}" for data, grad in [(1, 2), (2, 1), (3, 1), (3, 1)]]
    assert drawn(y) == (["*", "+", "relu", *boxes], 6)


def test_the_lectures_expression_with_equal_numbers_kept_apart():
    a, b, c = Value(2.0, label="a"), Value(2.0, label="b"), Value(4.0, label="c")
    loss = a * b + c
    loss.label = "L"
    loss.backward()
    labels, edges = drawn(loss)
    assert (len(labels), edges) == (7, 6)
    assert {"{ a | data 2.0000 | grad 2.0000 }", "{ L | data 8.0000 | grad 1.0000 }"} < set(labels)


@pytest.mark.parametrize("model", [nn.Neuron(2), nn.Neuron(2, nonlin=False), nn.MLP(2, [3, 1])], ids=repr)
def test_every_weight_of_a_model_is_drawn_once(model):
    y = model([Value(1.0), Value(-2.0)])
    y.backward()
    labels, _ = drawn(y)
    boxes, ops = [x for x in labels if x.startswith("{")], [x for x in labels if not x.startswith("{")]
    assert len(boxes) - len(ops) == len(model.parameters()) + 2
    assert all(f"{{  | data {p.data:.4f} | grad {p.grad:.4f} }}" in boxes for p in model.parameters())
