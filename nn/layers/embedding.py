"""A table with one vector for each token."""

from __future__ import annotations

from typing import Any

from autograd import require
from autograd.arrays.interface import run
from autograd.functions.named import named
from autograd.functions.selection import is_index
from autograd.support import arguments
from autograd.support.recording import scalar_loops, takes_stored
from autograd.weights import Weights
from nn.layers.base import Numbers, Sizes, Weighted, generator, matrix
from nn.looping import example, zeros


@scalar_loops
def look_up(table: Weights, count: int, width: int, tokens: Any) -> Any:
    out = zeros(len(tokens), width)
    message = f"Embedding needs a whole-number token from 0 to {count - 1} but got {{}}."
    for t in range(len(tokens)):
        require(is_index(tokens[t], count), message, tokens[t])
        row = table.values(int(tokens[t]))
        for j in range(width):
            out[t, j] = row[j]
    return out


class Embedding(Weighted):
    """A vector of `width` weights for each of `count` tokens, which are numbered from 0.

    One token gives an array of shape `(width,)`, and a sequence of them one of shape `(steps, width)`.

    >>> Embedding(27, 8)([3, 1, 20]).shape
    (3, 8)
    """

    _settings = ("count", "width")
    weight = Numbers(lambda self: (self.count, self.width))

    def __init__(self, count: int, width: int, seed: Any = None, dtype: Any = "float64") -> None:
        self.count, self.width = arguments.count(count, "The number of tokens"), arguments.count(width, "The width")
        self._span = matrix(generator(seed).standard_normal((self.count, self.width)), dtype, biased=False)

    def _input_shape(self) -> Sizes:
        return ("tokens",)

    def _output_shape(self, shape: Sizes) -> Sizes:
        if 0 in shape:
            raise ValueError(f"{self!r} got no tokens; pass at least one.")
        return *shape, self.width

    @takes_stored
    def __call__(self, tokens: Any) -> Any:
        tokens = example(tokens, "Embedding", as_floats=False)
        shape = self._output_shape(tokens.shape)
        out = run(look_up, self._span.weights, self.count, self.width, tokens.reshape(-1))
        return named("Embedding", out.reshape(shape), tokens=tokens)
