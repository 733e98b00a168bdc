"""Self-attention with several heads (Vaswani and others, 2017)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd import where
from autograd.arrays.interface import run
from autograd.functions.named import named
from autograd.support.arguments import count
from autograd.support.recording import scalar_loops, takes_stored
from nn.activations import softmax_in_loops
from nn.layers.base import Numbers, Sizes, Weighted, generator, matrix
from nn.layers.dense import affine_of_each
from nn.looping import example, zeros


@scalar_loops
def attend(w_in: Any, w_out: Any, xs: Any, heads: int, causal: bool) -> Any:
    """The better the query of step `t` matches the key of step `s`, the more it hears of the value of `s`."""
    steps, width = xs.shape
    span = width // heads
    projected = affine_of_each(w_in, xs).reshape(steps, 3, heads, span)
    queries, keys, values = projected[:, 0], projected[:, 1], projected[:, 2]

    scores = zeros(heads, steps, steps)
    for h in range(heads):
        for t in range(steps):
            for s in range(steps):
                for j in range(span):
                    scores[h, t, s] += queries[t, h, j] * keys[s, h, j]

    shares, scale = zeros(heads, steps, steps), span**-0.5
    for h in range(heads):
        for t in range(steps):
            last = t if causal else steps
            row = softmax_in_loops([where(s > last, -math.inf, scale * scores[h, t, s]) for s in range(steps)])
            for s in range(steps):
                shares[h, t, s] = row[s]

    heard = zeros(steps, heads, span)
    for h in range(heads):
        for t in range(steps):
            for s in range(steps):
                for j in range(span):
                    heard[t, h, j] += shares[h, t, s] * values[s, h, j]
    return affine_of_each(w_out, heard.reshape(steps, width))


class Attention(Weighted):
    """Lets each step of a sequence of shape `(steps, width)` draw on the others, and gives an array of that shape.

    If it is `causal`, a step draws only on itself and those before it.
    """

    _settings = ("width", "heads", "causal")
    in_proj_weight = Numbers(lambda self: (3 * self.width, self.width))
    in_proj_bias = Numbers(lambda self: (3 * self.width,), is_bias=True)
    out_proj_weight = Numbers(lambda self: (self.width, self.width), "_output", name="out_proj.weight")
    out_proj_bias = Numbers(lambda self: (self.width,), "_output", is_bias=True, name="out_proj.bias")

    def __init__(self, width: int, heads: int, causal: bool = True, seed: Any = None, dtype: Any = "float64") -> None:
        self.width, self.heads = count(width, "The width"), count(heads, "The number of heads")
        if width % heads:
            raise ValueError(f"The heads share the width equally, but {heads} does not divide {width}.")
        self.causal, rng = bool(causal), generator(seed)

        def new(rows: int, bound: float) -> Any:
            return matrix(np.column_stack([rng.uniform(-bound, bound, (rows, width)), np.zeros(rows)]), dtype)

        self._span, self._output = new(3 * self.width, (1.5 / width) ** 0.5), new(self.width, width**-0.5)

    def _input_shape(self) -> Sizes:
        return "steps", self.width

    def _output_shape(self, shape: Sizes) -> Sizes:
        self._require_shape(shape, "a sequence", "pass one vector for each step")
        return shape

    @takes_stored
    def __call__(self, xs: Any) -> Any:
        xs, w_in, w_out = example(xs, "Attention"), self._span.weights.values(), self._output.weights.values()
        self._output_shape(xs.shape)
        out = run(attend, w_in, w_out, xs, self.heads, self.causal)
        return named("Attention", out, {"heads": self.heads, "causal": self.causal}, xs=xs)
