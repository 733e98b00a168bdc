"""The gated recurrent unit (Cho and others, 2014), in PyTorch's form."""

from __future__ import annotations

from typing import Any

from autograd import sigmoid, tanh
from autograd.arrays.interface import run
from autograd.functions.named import named
from autograd.support.arguments import count
from autograd.support.recording import scalar_loops, takes_stored
from nn.layers.base import Numbers, Sizes, Weighted, generator, matrix
from nn.layers.dense import affine, affine_of_each
from nn.looping import example, zeros


@scalar_loops
def recur(w_input: Any, w_state: Any, xs: Any, start: Any) -> Any:
    """Each matrix has three blocks of rows: for the reset gate, for the update gate and for the candidate."""
    n = len(start)
    state, out = zeros(n), zeros(len(xs), n)
    for i in range(n):
        state[i] = start[i]
    from_input = affine_of_each(w_input, xs)
    for t in range(len(xs)):
        from_state = affine(w_state, state)
        for i in range(n):
            reset = sigmoid(from_input[t, i] + from_state[i])
            update = sigmoid(from_input[t, n + i] + from_state[n + i])
            candidate = tanh(from_input[t, 2 * n + i] + reset * from_state[2 * n + i])
            out[t, i] = state[i] = (1.0 - update) * candidate + update * state[i]
    return out


class GRU(Weighted):
    """Reads a sequence of shape `(steps, nin)`, and gives its state after each step, shaped `(steps, nout)`.

    The state starts at 0. To go on from an earlier call, pass the last row of its result as `state`.
    """

    _settings = ("nin", "nout")
    weight_ih_l0 = Numbers(lambda self: (3 * self.nout, self.nin))
    weight_hh_l0 = Numbers(lambda self: (3 * self.nout, self.nout), "_recurrent")
    bias_ih_l0 = Numbers(lambda self: (3 * self.nout,), is_bias=True)
    bias_hh_l0 = Numbers(lambda self: (3 * self.nout,), "_recurrent", is_bias=True)

    def __init__(self, nin: int, nout: int, seed: Any = None, dtype: Any = "float64") -> None:
        self.nin, self.nout = count(nin, "The number of inputs"), count(nout, "The width of the state")
        rng, bound = generator(seed), self.nout**-0.5
        self._span = matrix(rng.uniform(-bound, bound, (3 * self.nout, self.nin + 1)), dtype)
        self._recurrent = matrix(rng.uniform(-bound, bound, (3 * self.nout, self.nout + 1)), dtype)

    def _input_shape(self) -> Sizes:
        return "steps", self.nin

    def _output_shape(self, shape: Sizes) -> Sizes:
        self._require_shape(shape, "a sequence", "pass one vector for each step")
        return shape[0], self.nout

    @takes_stored
    def __call__(self, xs: Any, state: Any = None) -> Any:
        xs, start = example(xs, "GRU"), zeros(self.nout) if state is None else example(state, "GRU")
        self._output_shape(xs.shape)
        if start.shape != (self.nout,):
            raise ValueError(f"{self!r} has a state of shape ({self.nout},) but got {start.shape}; pass one row.")
        w_input, w_state = self._span.weights.values(), self._recurrent.weights.values()
        out = run(recur, w_input, w_state, xs, start)
        return named("GRU", out, xs=xs, **({} if state is None else {"state": start}))
