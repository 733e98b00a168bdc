"""The networks, with the start weights and the rows that every library gets."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Training:
    """A run of `fit`. A subclass gives its `start()` weights and its `rows()`, which keep their order."""

    batch: int
    steps: int  # in an epoch
    epochs: int = 1
    optimizer: str = "sgd"
    lr: float = 0.01
    dtype: str = "float64"


@dataclass(frozen=True)
class Network(Training):
    """Dense layers. One output is fitted by ½(output − y)², and several by cross-entropy."""

    widths: tuple[int, ...]
    activation: str = "relu"
    custom: bool = False  # glassgrad gets a subclass of Module, not an MLP

    @property
    def classifies(self):
        return self.widths[-1] > 1

    def start(self):
        """A weight matrix shaped `(nout, nin)` and then a bias, for each layer in turn."""
        rng, arrays = np.random.default_rng(0), []
        for nin, nout in pairwise(self.widths):
            arrays += [rng.normal(0, nin**-0.5, (nout, nin)), rng.uniform(0, 0.1, nout)]
        return [array.astype(self.dtype) for array in arrays]

    def rows(self):
        """Random inputs, and targets that can be learned from them."""
        rng, nin, nout = np.random.default_rng(1), self.widths[0], self.widths[-1]
        X = rng.random((self.batch * self.steps, nin), self.dtype) * 2 - 1
        scores = X @ rng.normal(0, nin**-0.5, (nin, nout)).astype(self.dtype)
        return X, scores.argmax(axis=1) if self.classifies else np.sin(3 * scores[:, 0])

    def flops(self, training):
        """The multiplies and adds in a step's matrix products. The first layer passes no gradient downstream."""
        products = [nin * nout for nin, nout in pairwise(self.widths)]
        per_row = 3 * sum(products) - products[0] if training else sum(products)
        return 2 * per_row * self.batch


def layers(arrays):
    """The `(weight, bias)` pairs in a list such as `Network.start()`."""
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def forward(arrays, x, dense, activation):
    *hidden, last = layers(arrays)
    for weight, bias in hidden:
        x = activation(dense(x, weight, bias))
    return dense(x, *last)
