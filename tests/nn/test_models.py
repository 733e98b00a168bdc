"""Whole models through `fit`, as people write them. Each must take the steps that `backward()` and `step()` take."""

import copy
import math
import random

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import Value
from benchmarks.programs import gpt
from tests.nn.references import eager_fit

NAMES = ["emma", "olivia", "ava", "isabella", "sophia", "mia", "jo"]


def agrees(model, X, y, loss, batch_size, tolerance=1e-10):
    twin, start = copy.deepcopy(model), model.get_weights()
    expected = eager_fit(twin, X, y, loss, nn.SGD(twin.parameters(), 0.1), 1, batch_size)
    history = nn.fit(model, X, y, loss, nn.SGD(model.parameters(), 0.1), 1, batch_size, shuffle=False, progress=False)
    assert np.abs(model.get_weights() - start).max() > 1e-4
    assert model.get_weights() == pytest.approx(twin.get_weights(), abs=tolerance)
    assert history.loss == pytest.approx(expected, abs=tolerance)
    assert model.predict(X[:2]) == pytest.approx(np.array([ag.numbers(twin(x)) for x in X[:2]]), abs=1e-8)


def table(rng, rows, columns):
    return [[Value(rng.gauss(0, 0.3)) for _ in range(columns)] for _ in range(rows)]


def linear(x, w):
    return [sum(wi * xi for wi, xi in zip(row, x, strict=True)) for row in w]


@pytest.mark.parametrize("batch_size", [1, 3])
def test_the_transformer(batch_size):
    agrees(gpt.Transformer(8, 2, 1), *gpt.rows(NAMES[:4]), gpt.loss, batch_size)


class TokenAtATime(nn.Module):
    """Weights in a dict, and keys and values that are appended to lists."""

    def __init__(self, width=8, heads=2, depth=2):
        rng, self.heads, self.depth = random.Random(0), heads, depth
        self.state = {"wte": table(rng, 27, width), "wpe": table(rng, 16, width), "head": table(rng, 27, width)}
        for i in range(depth):
            self.state |= {f"{i}.{name}": table(rng, width, width) for name in ("q", "k", "v", "o")}

    @staticmethod
    def softmax(logits):
        top = max(x.data for x in logits)
        exps = [(x - top).exp() for x in logits]
        total = sum(exps)
        return [e / total for e in exps]

    def step(self, token, place, keys, values):
        x = [a + b for a, b in zip(self.state["wte"][token], self.state["wpe"][place], strict=True)]
        size = len(x) // self.heads
        for i in range(self.depth):
            q = linear(x, self.state[f"{i}.q"])
            keys[i].append(linear(x, self.state[f"{i}.k"]))
            values[i].append(linear(x, self.state[f"{i}.v"]))
            heard = []
            for h in range(self.heads):
                start = h * size
                q_h, k_h = q[start : start + size], [k[start : start + size] for k in keys[i]]
                v_h = [v[start : start + size] for v in values[i]]
                weights = self.softmax([sum(q_h[j] * k_h[t][j] for j in range(size)) for t in range(len(k_h))])
                heard.extend([sum(weights[t] * v_h[t][j] for t in range(len(v_h))) for j in range(size)])
            x = [a + b for a, b in zip(linear(heard, self.state[f"{i}.o"]), x, strict=True)]
        return linear(x, self.state["head"])

    def __call__(self, tokens):
        keys, values = [[] for _ in range(self.depth)], [[] for _ in range(self.depth)]
        return [self.step(token, place, keys, values) for place, token in enumerate(tokens)]


class Convolutional(nn.Module):
    def __init__(self):
        rng = random.Random(0)
        self.filters, self.out = [table(rng, 3, 3) for _ in range(3)], table(rng, 2, 27)

    def __call__(self, image):
        features = []
        for f in self.filters:
            plane = [
                [sum(f[u][v] * image[i + u][j + v] for u in range(3) for v in range(3)).relu() for j in range(6)]
                for i in range(6)
            ]
            for i in range(0, 6, 2):
                for j in range(0, 6, 2):
                    features.append(max(plane[i][j], plane[i][j + 1], plane[i + 1][j], plane[i + 1][j + 1]))
        return linear(features, self.out)


class Padded(nn.Module):
    """Rows stop at different steps, so layers run under a mask. The readout is the transpose of the embedding."""

    def __init__(self):
        rng = random.Random(0)
        self.embedding, self.cell = table(rng, 27, 6), nn.Layer(12, 6, "tanh", seed=0)
        self.bias = table(rng, 1, 27)[0]

    def __call__(self, tokens):
        state = [0.0] * 6
        for token in tokens[1:]:
            if token == gpt.END:
                break
            state = self.cell(self.embedding[token] + state)
        mixed = linear(linear(state, self.embedding), list(zip(*self.embedding, strict=True)))
        return [z + b for z, b in zip(linear(mixed, self.embedding), self.bias, strict=True)]


class Unit:
    def __init__(self, rng, nin, is_last):
        (self.w,), self.b, self.is_last = table(rng, 1, nin), Value(0.1), is_last

    def __call__(self, x):
        total = sum((w * xi for w, xi in zip(self.w, x, strict=True)), self.b)
        return total if self.is_last else total.tanh()


class Units(nn.Module):
    """Lists of objects, as micrograd has. One of them is told from the others by its identity."""

    def __init__(self):
        rng = random.Random(0)
        self.layers = [[Unit(rng, nin, nout == 9) for _ in range(nout)] for nin, nout in [(4, 10), (10, 12), (12, 9)]]
        self.doubled = {self.layers[1][3]}

    def __call__(self, x):
        x = [unit(x) for unit in self.layers[0]]
        x = [unit(x) * (2 if unit in self.doubled else 1) for unit in self.layers[1]]
        return [unit(x) for unit in self.layers[2]]


@pytest.mark.parametrize("batch_size", [1, 5])
def test_other_ways_to_write_a_model(batch_size):
    (X, y), rng = gpt.rows(NAMES), np.random.default_rng(0)
    agrees(TokenAtATime(), X[:5, :6], y[:5, :6], gpt.loss, batch_size)
    agrees(Convolutional(), rng.normal(size=(7, 8, 8)), rng.integers(2, size=7), nn.cross_entropy, batch_size)
    agrees(Units(), rng.normal(size=(7, 4)), rng.integers(9, size=7), nn.cross_entropy, batch_size)
    agrees(Padded(), X, y[:, 1], nn.cross_entropy, batch_size)


@pytest.mark.usefixtures("either_backend")
def test_the_library_layers():
    (X, y), rng = gpt.rows(NAMES), np.random.default_rng(0)
    sequence = nn.Sequential(
        nn.Embedding(27, 4, seed=0), nn.Attention(4, 2, seed=0), nn.GRU(4, 5, seed=0), lambda states: states[-1]
    )
    agrees(
        nn.Sequential(sequence, nn.LayerNorm(5), nn.Layer(5, 27, None, seed=0)), X[:, :5], y[:, 1], nn.cross_entropy, 4
    )
    first, second = nn.Conv2d(2, 3, 3, padding=1, seed=0), nn.Conv2d(3, 2, 2, stride=2, seed=0)
    image = nn.Sequential(first, ag.tanh, nn.MaxPool2d(2), second, nn.flatten)
    agrees(image, rng.normal(size=(5, 2, 8, 8)), rng.normal(size=(5, 8)), nn.squared_error, 4)


@pytest.mark.parametrize("side", [2, 6])
def test_an_image_as_the_target(side):
    images = np.random.default_rng(0).normal(size=(5, 1, side, side))
    assert nn.squared_error(images[0], images[1]) == pytest.approx(0.5 * ((images[0] - images[1]) ** 2).sum())
    agrees(nn.Conv2d(1, 1, 3, padding=1, seed=0), images, images, nn.squared_error, 3)
    dense = nn.Layer(side * side, side * side, "tanh", seed=0)
    model = nn.Sequential(nn.flatten, dense, lambda x: [x[i * side : (i + 1) * side] for i in range(side)])
    agrees(model, images, images[:, 0], nn.squared_error, 3)


def test_a_token_out_of_range_names_its_row_and_changes_nothing():
    model, (X, y) = gpt.Transformer(8, 2, 1), gpt.rows(NAMES * 10)
    X[[41, 66], 3], start = 27, model.get_weights()
    with pytest.raises(IndexError, match="In row 41: The index 27 is out of range"):
        nn.fit(model, X, y, gpt.loss, batch_size=3, progress=False)
    assert (model.get_weights() == start).all()
    with pytest.raises(IndexError, match="In row 41"):
        model.predict(X)


class Guarded(nn.Module):
    def __init__(self):
        self.layer, self.other = nn.Layer(2, 1, "tanh", seed=0), Value(0.5)

    def __call__(self, x):
        return ag.where(x[0] > 0, self.layer([ag.log(x[0]), x[1]]), self.other)


class Skipping(nn.Module):
    def __init__(self):
        self.cell = nn.Layer(3, 2, "tanh", seed=0)

    def __call__(self, x):
        state = [0.0, 0.0]
        for reading in x:
            reading = ag.where(reading < 0, math.nan, reading)
            new = self.cell([reading, *state])
            state = [ag.where(ag.isnan(reading), a, b) for a, b in zip(state, new, strict=True)]
        return state[0]


@pytest.mark.parametrize("kind", [Guarded, Skipping])
def test_what_is_not_selected_passes_nothing_back(kind):
    X, y = np.array([[1.0, 2], [0, 1], [-1, 3], [2, -1]] * 3), np.arange(12.0) / 12
    agrees(kind(), X, y, nn.squared_error, 5)
    fun, w = nn.objective(model := kind(), X, y, nn.squared_error)
    ag.mean(nn.squared_error(model(x), target) for x, target in zip(X, y, strict=True)).backward()
    assert fun(w)[1] == pytest.approx(model.parameters().grad)
