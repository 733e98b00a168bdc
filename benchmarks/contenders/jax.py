"""JAX under `jit`. Its arguments are on the device beforehand and its results stay there, both in its favour."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.cases import flat_answer
from benchmarks.contenders import Form, jax_programs, value_and_gradients
from benchmarks.formulas import functions
from benchmarks.networks import forward

jax.config.update("jax_enable_x64", True)  # float32 arrays stay float32
jax.config.update("jax_cpu_enable_async_dispatch", False)  # we wait for each result, so a hand-over only costs time


def warm_up():
    jax.jit(jax.grad(lambda x: x * x))(1.0).block_until_ready()


def _form(name, f, arguments, answer):
    """All results of one computation are ready together, so waiting for the first is enough."""
    jitted, arguments = jax.jit(f), jax.tree.map(jnp.asarray, arguments)

    def run():
        results = jitted(*arguments)
        first = results[0]
        jax.block_until_ready(first) if type(first) is dict else first.block_until_ready()
        return results

    return Form(name, run, answer)


def _function(formula, unroll=1):
    def repeat(step, state, times):
        return lax.scan(lambda state, _: (step(state), None), state, length=times, unroll=unroll)[0]

    return partial(formula.function, functions(jnp, erf=lax.erf, repeat=repeat, unpack=jnp.unstack))


def call(formula):
    argnums = tuple(range(len(formula.arguments)))

    def form(name, f):
        return _form(name, f, formula.arguments, value_and_gradients)

    if not formula.has_loop:
        yield form("jit", jax.value_and_grad(_function(formula), argnums))
        return
    yield form("scan", jax.value_and_grad(_function(formula), argnums))
    yield form("scan, unrolled", jax.value_and_grad(_function(formula, unroll=8), argnums))
    # With few inputs, forward mode is a contender too: it keeps nothing from step to step.
    yield form("scan, forward mode", jax_programs.forward_mode(_function(formula), argnums))


def rows(formula):
    f = jax.value_and_grad(_function(formula), tuple(range(len(formula.arguments))))
    yield _form("vmap", jax.vmap(f), formula.arguments, value_and_gradients)


def program(work):
    case, arguments = work
    arguments = jax.block_until_ready(jax.tree.map(jnp.asarray, arguments))  # now, so that no build pays for it
    forms = {name: case.transformed(jax, f) for name, f in jax_programs.REVERSE.get(case.name, {}).items()}
    if case.task in ("gradient", "map"):
        for name, f in jax_programs.FORWARD.get(case.name, {}).items():
            forms[f"{name}, forward mode"] = jax_programs.forward_mode(f)
    else:
        forms = dict([next(iter(forms.items()))])
    return (_form(name, jax.vmap(f) if case.task == "map" else f, arguments, flat_answer) for name, f in forms.items())


# Which way round XLA likes its weights depends on their shapes, so both are timed.
LAYOUTS = "W·x", "x·W"


def _outputs(network, layout, weights, x):
    activation = {"relu": jax.nn.relu, "tanh": jnp.tanh}[network.activation]
    return forward(weights, x, lambda x, w, bias: (w @ x if layout == "W·x" else x @ w) + bias, activation)


def _laid_out(layout, arrays):
    return [array if layout == "W·x" else array.T for array in arrays]


def _training(network, layout):
    def example_loss(weights, x, target):
        outputs = _outputs(network, layout, weights, x)
        if network.classifies:
            return -jnp.sum(jax.nn.log_softmax(outputs) * jax.nn.one_hot(target, len(outputs), dtype=outputs.dtype))
        return 0.5 * (outputs[0] - target) ** 2

    def batch_loss(weights, batch):
        return jax.vmap(example_loss, (None, 0, 0))(weights, *batch).mean()

    def sgd(state, gradients):
        return ([w - network.lr * g for w, g in zip(state[0], gradients, strict=True)],)

    def adam(state, gradients):
        weights, means, squares, decay1, decay2 = state
        means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients, strict=True)]
        squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, gradients, strict=True)]
        lr, correction = network.lr / (1 - decay1), lax.rsqrt(1 - decay2)
        moved = [
            w - lr * m / (jnp.sqrt(s) * correction + 1e-8) for w, m, s in zip(weights, means, squares, strict=True)
        ]
        return moved, means, squares, decay1 * 0.9, decay2 * 0.999

    def train(weights, batches):
        zeros = [jnp.zeros_like(w) for w in weights]
        update, state = {"sgd": (sgd, (weights,)), "adam": (adam, (weights, zeros, zeros, 0.9, 0.999))}[
            network.optimizer
        ]

        def step(state, batch):
            loss, gradients = jax.value_and_grad(batch_loss)(state[0], batch)
            return update(state, gradients), loss

        def epoch(state, _):
            state, losses = lax.scan(step, state, batches)
            return state, losses.mean()

        state, losses = lax.scan(epoch, state, length=network.epochs)
        return losses, *state[0]

    return train


def fit(network, start, X, y):
    batches = X.reshape(network.steps, network.batch, -1), y.reshape(network.steps, network.batch)
    batches = jax.tree.map(jnp.asarray, batches)
    for layout in LAYOUTS:
        arguments = _laid_out(layout, start), batches
        yield _form(f"scan, {layout}", _training(network, layout), arguments, partial(_laid_out, layout))


def predict(network, weights, X):
    def outputs(layout, weights, X):
        return [jax.vmap(partial(_outputs, network, layout, weights))(X)]

    for layout in LAYOUTS:
        yield _form(f"vmap, {layout}", partial(outputs, layout), (_laid_out(layout, weights), X), list)
