"""Depth is no limit. GLASSGRAD_DEPTH sets the length of the chain that is copied."""

import copy
import os
import pickle

import pytest

import autograd as ag
import nn
from autograd import Value

DEPTH = int(os.environ.get("GLASSGRAD_DEPTH", 20_000))  # far past the recursion limit
LAYER = nn.Layer(1, 1, None)
LAYER.weight, LAYER.bias = [[1]], [1]


def chain(x, length, step=lambda y: y + 1):
    for _ in range(length):
        x = step(x)
    return x


def test_million_additions_run_backward_print_and_are_freed():
    x = Value(2)
    y = chain(x, 1_000_000)
    y.backward()
    assert (x.grad, repr(y)) == (1, "Value(data=1000002.0, grad=1.0)")
    del y


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["deepcopy", "pickle"])
@pytest.mark.parametrize(
    ("step", "length"),
    [(lambda y: y + 1, DEPTH), (lambda y: ag.sum([y, 1, 0]), 2000), (lambda y: LAYER([y]), 2000)],
    ids=["additions", "sums", "layers"],
)
def test_chain_is_copied(clone, step, length):
    x = Value(2)
    y2, x2 = clone((chain(x, length, step), x))
    y2.backward()
    assert (y2.data, x2.grad, x.grad) == (length + 2, 1, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_pickle_of_every_node_grows_linearly(order):
    def size(length):
        nodes = [Value(2)]
        for _ in range(length):
            nodes.append(nodes[-1] + 1)
        return len(pickle.dumps(nodes[::order]))

    assert size(5000) < 12 * size(500)


def test_transforms_and_shared_nodes():
    assert ag.grad(ag.grad(lambda x: chain(x, 5000) ** 2))(0.0) == 2
    assert ag.grad(lambda x: chain(x, 1000, lambda y: y + y))(1.0) == 2.0**1000  # as many paths, each node met once
