"""Layer normalisation (Ba, Kiros and Hinton, 2016)."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd import sqrt
from autograd.arrays.interface import run
from autograd.functions.named import named
from autograd.support.arguments import count
from autograd.support.recording import scalar_loops, takes_stored
from nn.layers.base import Numbers, Sizes, Weighted, matrix
from nn.looping import example, zeros
from nn.optimizers import setting


@scalar_loops
def normalise(w: Any, xs: Any, eps: float) -> Any:
    """Row `j` of `w` is the weight and the bias for place `j`."""
    steps, width = xs.shape
    out = zeros(steps, width)
    for t in range(steps):
        mean = sum(xs[t, j] for j in range(width)) / width
        variance = sum((xs[t, j] - mean) ** 2 for j in range(width)) / width
        scale = 1.0 / sqrt(variance + eps)
        for j in range(width):
            out[t, j] = (xs[t, j] - mean) * scale * w[j, 0] + w[j, 1]
    return out


class LayerNorm(Weighted):
    """Brings a vector to mean 0 and variance 1, then scales and shifts each place by weights of its own.

    It takes one vector or a sequence of them, and gives an array of that shape. The weights start at 1 and the biases
    at 0, whatever the `seed`.
    """

    _settings = ("width", "eps")
    weight = Numbers(lambda self: (self.width,))
    bias = Numbers(lambda self: (self.width,), is_bias=True)

    def __init__(self, width: int, eps: float = 1e-5, seed: Any = None, dtype: Any = "float64") -> None:
        self.width, self.eps = count(width, "The width"), setting(eps, "eps")
        self._span = matrix(np.tile([1.0, 0.0], (self.width, 1)), dtype, decays=False)

    def _output_shape(self, shape: Sizes) -> Sizes:
        if shape[-1:] != (self.width,) or 0 in shape:
            raise ValueError(f"{self!r} takes a vector of {self.width} values, or several, but got the shape {shape}.")
        return shape

    @takes_stored
    def __call__(self, x: Any) -> Any:
        x, w = example(x, "LayerNorm"), self._span.weights.values()
        shape = self._output_shape(x.shape)
        out = run(normalise, w, x.reshape(-1, self.width), self.eps)
        return named("LayerNorm", out.reshape(shape), x=x)
