"""Ways to write a model whose loops must stay loops, or its build would grow with its weights."""

import itertools
import random

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from autograd.compiler.ir.statements import walk
from nn.recorded import Wanted, recorded
from tests.nn.test_models import agrees, linear, table


class Tables(nn.Module):
    def __init__(self, width):
        rng = random.Random(0)
        self.tables = [table(rng, nout, nin) for nin, nout in itertools.pairwise([4, width, width + 1, 3])]

    def __call__(self, x):
        for w in self.tables:
            x = [ag.tanh(z) for z in linear(x, w)]
        return x


class Pairs(Tables):
    def __init__(self, width):
        self.layers = [[(row, Value(0.1)) for row in w] for w in Tables(width).tables]

    def __call__(self, x):
        for i in range(len(self.layers)):
            x = [sum((a * b for a, b in zip(w, x, strict=True)), bias).tanh() for w, bias in self.layers[i]]
        return x


class Iterators(Tables):
    def __call__(self, x):
        w, out = self.tables[1], [0.0] * 3
        for i, j, k in itertools.product(range(len(w)), range(len(w[0])), range(3)):
            out[k] += w[i][j] * x[k] / (1 + i + j)
        return [z + sum(itertools.chain(w[0], x)) / 9 + ag.mean(itertools.chain.from_iterable(w)) for z in out]


def product(a, b):
    return [[sum(p * q for p, q in zip(row, column, strict=True)) for column in zip(*b, strict=True)] for row in a]


class Transposed(Tables):
    def __call__(self, x):
        first, second, third = self.tables
        hidden = product(second, first)
        columns = list(map(list, zip(*hidden, strict=True)))
        hidden[0][0] = columns[1][0] = x[0]
        mixed = product(third, hidden)
        return [z + sum(columns[k]) for k, z in enumerate(linear(x, mixed))]


class Bag(nn.Module):
    def __init__(self, width):
        self.words = table(random.Random(0), width, 3)

    def __call__(self, x):
        found = [self.words[int(abs(token))] for token in x if token > -0.5]
        return [sum(row[j] for row in found) / (1 + len(found)) + self.words[0][j] for j in range(3)]


class Penalised(nn.Module):
    def __init__(self, width):
        self.net = nn.MLP(4, [width, width, 3], "tanh", seed=0)

    def __call__(self, x):
        weights = self.net.parameters()
        return [z / (1 + sum(abs(p) for p in weights) / 99 + ag.norm(weights) / 9) for z in self.net(x)]


@pytest.mark.parametrize("kind", [Tables, Pairs, Iterators, Transposed, Bag, Penalised])
def test_it_is_right_and_its_program_does_not_grow(kind):
    def size(model):
        return len(list(walk(recorded(model, None, Wanted(((4,),), np.dtype(float))).program.statements)))

    rng = np.random.default_rng(0)
    agrees(kind(9), rng.normal(size=(5, 4)), rng.integers(3, size=5), nn.cross_entropy, 3)
    assert size(kind(40)) < 1.2 * size(kind(20))
