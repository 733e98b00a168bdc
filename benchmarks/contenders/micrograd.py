"""micrograd."""

import sys

import numpy as np
from micrograd.engine import Value
from micrograd.nn import MLP

from benchmarks.contenders import by_hand
from benchmarks.networks import layers


def warm_up():
    sys.setrecursionlimit(100_000)  # its backward() recurses once for each op on the longest path


def eager(formula):
    yield by_hand.eager(Value, formula)


def step(network, start, X, y):
    model = MLP(network.widths[0], list(network.widths[1:]))
    numbers = [number for layer in layers(start) for number in np.column_stack(layer).ravel().tolist()]
    for parameter, number in zip(model.parameters(), numbers, strict=True):
        parameter.data = number
    yield by_hand.step(model, network, X, y)
