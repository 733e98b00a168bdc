"""JAX under `jit`. Its arguments are on the device beforehand and its results stay there, both in its favour."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.cases import flat_answer
from benchmarks.contenders import Form, jax_models, jax_programs, value_and_gradients
from benchmarks.formulas import functions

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


def _function(formula):
    def repeat(step, state, times):
        return lax.scan(lambda state, _: (step(state), None), state, length=times)[0]

    return partial(formula.function, functions(jnp, erf=lax.erf, repeat=repeat, unpack=jnp.unstack))


def call(formula):
    argnums = tuple(range(len(formula.arguments)))

    # With a loop and few inputs forward mode is quicker, as it keeps nothing from step to step.
    name, mode = ("scan, forward mode", jax_programs.forward_mode) if formula.has_loop else ("jit", jax.value_and_grad)
    yield _form(name, mode(_function(formula), argnums), formula.arguments, value_and_gradients)


def rows(formula):
    f = jax.value_and_grad(_function(formula), tuple(range(len(formula.arguments))))
    yield _form("vmap", jax.vmap(f), formula.arguments, value_and_gradients)


def program(work):
    case, arguments = work
    arguments = jax.block_until_ready(jax.tree.map(jnp.asarray, arguments))  # now, so that no build pays for it
    forms = {name: case.transformed(jax, f) for name, f in jax_programs.REVERSE.get(case.name, {}).items()}
    for name, f in jax_programs.FORWARD.get(case.name, {}).items():
        forms[f"{name}, forward mode"] = jax_programs.forward_mode(f)
    return (_form(name, jax.vmap(f) if case.task == "map" else f, arguments, flat_answer) for name, f in forms.items())


def _training(work, outputs):
    def batch_loss(weights, batch):
        return jax_models.loss(work, outputs(weights, batch[0]), batch[1])

    def sgd(state, gradients):
        return ([w - work.lr * g for w, g in zip(state[0], gradients, strict=True)],)

    def adam(state, gradients):
        weights, means, squares, decay1, decay2 = state
        means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients, strict=True)]
        squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, gradients, strict=True)]
        lr, correction = work.lr / (1 - decay1), lax.rsqrt(1 - decay2)
        moved = [
            w - lr * m / (jnp.sqrt(s) * correction + 1e-8) for w, m, s in zip(weights, means, squares, strict=True)
        ]
        return moved, means, squares, decay1 * 0.9, decay2 * 0.999

    def train(weights, batches):
        zeros = [jnp.zeros_like(w) for w in weights]
        update, state = {"sgd": (sgd, (weights,)), "adam": (adam, (weights, zeros, zeros, 0.9, 0.999))}[work.optimizer]

        def step(state, batch):
            loss, gradients = jax.value_and_grad(batch_loss)(state[0], batch)
            return update(state, gradients), loss

        def epoch(state, _):
            state, losses = lax.scan(step, state, batches)
            return state, losses.mean()

        state, losses = lax.scan(epoch, state, length=work.epochs)
        return losses, *state[0]

    return train


def fit(work, start, X, y):
    batches = [jnp.asarray(array.reshape(work.steps, work.batch, *array.shape[1:])) for array in (X, y)]
    return [
        _form(f"scan{name}", _training(work, outputs), (laid_out(start), batches), laid_out)
        for name, outputs, laid_out in jax_models.forms(work)
    ]


def predict(work, weights, X):
    return [
        _form(f"jit{name}", lambda *args, outputs=outputs: [outputs(*args)], (laid_out(weights), X), list)
        for name, outputs, laid_out in jax_models.forms(work)
    ]
