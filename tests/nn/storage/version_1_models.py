"""The models in tests/fixtures/version-1, which glassgrad 0.1.0 saved from these definitions with seed 1."""

from collections import deque
from types import SimpleNamespace

import numpy as np

import autograd
import nn
from autograd import Value

ROW = [0.5, -1.0, 2.0]


def stack(seed):
    tied = nn.Layer(3, 3, "tanh", seed=seed, dtype="float32")
    return nn.Sequential(tied, tied, nn.MLP(3, [4, 2], seed=seed), autograd.tanh, nn.log_softmax)


class Containers(nn.Module):
    __slots__ = ("slot",)

    def __init__(self, seed):
        self.body, self.slot = nn.MLP(3, [4, 2], lambda z: z * z, seed=seed), Value(seed / 3)
        self.heads = {"a": nn.Neuron(2, None, seed=seed), 7: (nn.Neuron(2, "tanh", seed=seed + 1), "text")}
        self.matrix, self.queue = np.array([[Value(seed + i)] for i in range(2)]), deque([Value(-seed)])
        self.again, self.mean, self.rate = self.body, np.arange(3.0), 0.5

    def __call__(self, x):
        h = self.body(x - self.mean)
        return self.slot * self.heads["a"](h) + self.heads[7][0](h) + self.matrix[1, 0] * self.queue[0] * self.rate


class Listed(nn.Module):
    """It lists by hand, and in another order, what version 1 did not find."""

    def __init__(self, seed):
        self.layer = nn.Neuron(3, None, seed=seed)
        self.more = SimpleNamespace(a=Value(seed), b=Value(10 * seed))

    def parameters(self):
        return super().parameters() + [self.more.b, self.more.a]  # noqa: RUF005

    def __call__(self, x):
        return self.layer(x) * self.more.a - self.more.b


class Noting(nn.Module):
    def __init__(self, seed):
        self.layer = nn.Neuron(3, None, seed=seed)

    def __call__(self, x):
        self.last = x
        return self.layer(x)
