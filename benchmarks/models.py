"""The models beyond dense layers, with the start weights and the rows that every library gets.

Weights are listed in the order in which they are used, and laid out as PyTorch does.
"""

import math
from dataclasses import dataclass

import numpy as np

import nn
from benchmarks.networks import Training
from benchmarks.programs import gpt


def _names():
    return np.random.default_rng(1).permutation(nn.datasets.names()).tolist()


@dataclass(frozen=True, kw_only=True)
class Model(Training):
    optimizer: str = "adam"
    lr: float = 1e-3
    classifies = True

    def start(self):
        rng = np.random.default_rng(0)
        spreads = [math.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1 for shape in self.shapes()]
        return [rng.normal(0, *each).astype(self.dtype) for each in zip(spreads, self.shapes(), strict=True)]

    def rows(self):
        return self.examples(np.random.default_rng(1), self.batch * self.steps)


@dataclass(frozen=True)
class Gpt(Model):
    """The transformer of `programs/gpt.py`, on the names."""

    width: int
    depth: int
    heads: int = 4

    def shapes(self):
        n = self.width
        block = [(n, n)] * 4 + [(4 * n, n), (n, 4 * n)]
        return [(gpt.LETTERS, n), (gpt.PLACES, n), *block * self.depth, (gpt.LETTERS, n)]

    def examples(self, rng, count):
        return gpt.rows(_names()[:count])


@dataclass(frozen=True)
class Embedded(Model):
    """The vectors of a few tokens, side by side, into a layer of tanh and then the scores of the classes."""

    vocabulary: int
    context: int
    width: int
    hidden: int
    classes: int

    def shapes(self):
        hidden, classes = (self.hidden, self.context * self.width), (self.classes, self.hidden)
        return [(self.vocabulary, self.width), hidden, hidden[:1], classes, classes[:1]]

    def examples(self, rng, count):
        """The next letter of the names or, for any other vocabulary, the next of random words with Zipf's law."""
        if self.vocabulary == gpt.LETTERS:
            text = [token for name in _names() for token in (*(ord(c) - ord("a") for c in name), gpt.END)]
        else:
            text = (self.vocabulary ** rng.random(count + self.context)).astype(int) - 1
        windows = np.lib.stride_tricks.sliding_window_view(text, self.context + 1)[:count]
        return windows[:, :-1].copy(), windows[:, -1] % self.classes


@dataclass(frozen=True)
class Recurrent(Model):
    """A GRU whose last state gives one number, fitted by ½(output − y)²."""

    length: int
    inputs: int = 8
    hidden: int = 32
    classifies = False

    def shapes(self):
        gates = 3 * self.hidden
        return [(gates, self.inputs), (gates, self.hidden), (gates,), (gates,), (1, self.hidden), (1,)]

    def examples(self, rng, count):
        X = rng.standard_normal((count, self.length, self.inputs), self.dtype)
        return X, X[:, -10:, 0].mean(axis=1)


@dataclass(frozen=True)
class Convolutional(Model):
    """Twice a convolution, ReLU and pooling by 2, and then a dense layer, on images shaped as MNIST's."""

    channels: tuple[int, int] = (16, 32)
    size: int = 5

    def shapes(self):
        (first, second), k = self.channels, self.size
        side = ((28 - k + 1) // 2 - k + 1) // 2
        return [(first, 1, k, k), (first,), (second, first, k, k), (second,), (10, second * side**2), (10,)]

    def examples(self, rng, count):
        """Each class is a random pattern, under noise."""
        y = rng.integers(10, size=count)
        return (rng.random((10, 1, 28, 28), self.dtype)[y] + rng.random((count, 1, 28, 28), self.dtype)) / 2, y
