"""The networks and models in JAX, each as the outputs for a batch."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from benchmarks.models import Convolutional, Embedded, Gpt, Recurrent
from benchmarks.networks import Network, forward


def dense(transposed, work, weights, X):
    def layer(x, weight, bias):
        return (x @ weight if transposed else weight @ x) + bias

    activation = {"relu": jax.nn.relu, "tanh": jnp.tanh}[work.activation]
    return jax.vmap(lambda x: forward(weights, x, layer, activation))(X)


def transformer(work, weights, tokens):
    def unit_length(x):
        return x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)

    letters, places, *blocks, readout = weights
    x = (letters[tokens] + places).reshape(-1, work.width)
    for start in range(0, len(blocks), 6):
        *projections, mix, widen, narrow = blocks[start : start + 6]
        parts = jnp.split(unit_length(x) @ jnp.concatenate(projections).T, 3, -1)
        queries, keys, values = (part.reshape(*tokens.shape, work.heads, -1) for part in parts)
        scores = jnp.einsum("bthd,bshd->bhts", queries, keys) * keys.shape[-1] ** -0.5
        shares = jax.nn.softmax(jnp.where(np.tri(len(places), dtype=bool), scores, -jnp.inf))
        x += jnp.einsum("bhts,bshd->bthd", shares, values).reshape(x.shape) @ mix.T
        x += jax.nn.relu(unit_length(x) @ widen.T) @ narrow.T
    return (x @ readout.T).reshape(*tokens.shape, -1)


def embedded(work, weights, tokens):
    table, hidden, hidden_bias, readout, bias = weights
    return jnp.tanh(table[tokens].reshape(len(tokens), -1) @ hidden.T + hidden_bias) @ readout.T + bias


def recurrent(work, weights, X):
    """Taking the inputs' products out of the scan, unrolling it and rematerialising it all gain nothing."""
    from_input, from_state, input_bias, state_bias, readout, bias = weights

    def step(state, x):
        seen = jnp.split(x @ from_input.T + input_bias, 3, -1)
        held = jnp.split(state @ from_state.T + state_bias, 3, -1)
        reset, update = (jax.nn.sigmoid(seen[i] + held[i]) for i in (0, 1))
        new = jnp.tanh(seen[2] + reset * held[2])
        return new + update * (state - new), None

    return lax.scan(step, jnp.zeros((len(X), work.hidden), X.dtype), X.swapaxes(0, 1))[0] @ readout.T + bias


def convolutional(work, weights, images):
    """As products with patches, since XLA's own convolution is twenty times slower inside a scan."""
    x = images.transpose(0, 2, 3, 1)
    for kernel, bias in (weights[:2], weights[2:4]):
        side = x.shape[1] - work.size + 1
        patches = jnp.concatenate([x[:, i : i + side, j : j + side] for i, j in np.ndindex(kernel.shape[2:])], -1)
        x = patches @ kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel))
        x = jax.nn.relu(x.reshape(len(x), side // 2, 2, side // 2, 2, -1).max((2, 4)) + bias)
    return x.transpose(0, 3, 1, 2).reshape(len(x), -1) @ weights[4].T + weights[5]


def forms(work):
    """For each form: what its name ends with, its function of the weights and a batch, and what lays the weights out.

    Which way round XLA likes a dense layer's weights depends on their shapes, so both are timed.
    """
    if isinstance(work, Network):
        turned = partial(jax.tree.map, np.transpose)
        return [(", W·x", partial(dense, False, work), list), (", x·W", partial(dense, True, work), turned)]
    outputs = {Gpt: transformer, Embedded: embedded, Recurrent: recurrent, Convolutional: convolutional}[type(work)]
    return [("", partial(outputs, work), list)]


def loss(work, outputs, targets):
    if not work.classifies:
        return 0.5 * ((outputs[:, 0] - targets) ** 2).mean()
    chosen = jax.nn.one_hot(targets, outputs.shape[-1], dtype=outputs.dtype)  # all 0 for the padding's -1
    losses = -(jax.nn.log_softmax(outputs) * chosen).sum(-1)
    return (losses.sum(1) / (targets >= 0).sum(1) if isinstance(work, Gpt) else losses).mean()
