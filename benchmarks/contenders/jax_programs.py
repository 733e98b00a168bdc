"""The programs of `programs/`, rewritten as JAX needs them. None gains from `unroll` or `jax.checkpoint`."""

from types import FunctionType

import jax
import jax.numpy as jnp
import jax.scipy.special
from jax import lax

from benchmarks.programs import arrays


def forward_mode(f, argnums=0):
    """Like `value_and_grad`. It stores nothing, and is the only mode that `while_loop` has."""
    slopes = jax.jacfwd(lambda *args: (f(*args),) * 2, argnums, has_aux=True)
    return lambda *args: slopes(*args)[::-1]


# programs/loops.py


def pendulum(p, observed, h=0.001):
    def slope(angle, speed):
        return speed, -p[0] * jnp.sin(angle) - p[1] * speed

    def step(state, datum):
        angle, speed, error = state
        a1, s1 = slope(angle, speed)
        a2, s2 = slope(angle + h / 2 * a1, speed + h / 2 * s1)
        angle, speed = angle + h * a2, speed + h * s2
        return (angle, speed, error + (angle - datum) ** 2), None

    (_, _, error), _ = lax.scan(step, (p[2], 0.0, 0.0), observed)
    return error / len(observed)


def kepler(orbit):
    mean, eccentricity = orbit

    def newton(state):
        angle, _ = state
        change = (angle - eccentricity * jnp.sin(angle) - mean) / (1 - eccentricity * jnp.cos(angle))
        return angle - change, change

    return lax.while_loop(lambda state: abs(state[1]) > 1e-12, newton, (mean, 1.0))[0]


def ball(p, steps):
    def step(state):
        count, bounces, height, speed, distance = state
        speed -= 9.81e-4
        height += 1e-4 * speed
        hit = (height < 0) & (speed < 0)
        return count + 1, bounces + hit, height, jnp.where(hit, -p[1] * speed, speed), distance + 1e-4 * p[2]

    *_, height, _, distance = lax.while_loop(lambda s: (s[0] < steps) & (s[1] < 12), step, (0, 0, p[0], 0.0, 0.0))
    return height + distance


def regression(w, X, y):
    error = X @ w - y
    return jnp.where(abs(error) < 1, error * error / 2, abs(error) - 0.5).mean()


def heat(conductivity, start):
    def step(u, _):
        return u + jnp.pad(jnp.diff(conductivity * jnp.diff(u)), 1), None

    return (lax.scan(step, start, length=4 * len(start))[0] ** 2).sum()


def log_determinant(A):
    """A scan's shapes are fixed, so a mask stands for the triangle."""
    index = jnp.arange(len(A))

    def eliminate(rows, k):
        pivot = jnp.argmax(jnp.where(index >= k, abs(rows[:, k]), -1.0))
        top = rows[pivot]
        rows = rows.at[pivot].set(rows[k]).at[k].set(top)
        return rows - jnp.outer(jnp.where(index > k, rows[:, k] / top[k], 0.0), top), jnp.log(abs(top[k]))

    return lax.scan(eliminate, A, index)[1].sum()


def lookup(heights, knots, points):
    low = jnp.clip(jnp.searchsorted(knots, points, side="right") - 1, 0, len(knots) - 2)
    share = (points - knots[low]) / (knots[low + 1] - knots[low])
    return (((1 - share) * heights[low] + share * heights[low + 1]) ** 2).sum()


def groups(effects, group, y):
    excess = jnp.where(y < -1, 0.0, jnp.maximum(y - effects[group], 0.0))
    return jnp.log1p(jax.ops.segment_sum(excess, group, len(effects))).sum()


def epidemic(p, days):
    def step(state, _):
        well, ill = state
        new = 0.01 * p[0] * well * ill
        ill = ill + new - 0.01 * p[1] * ill
        return (well - new, ill), ill

    _, history = lax.scan(step, (0.999, 0.001), length=len(days))
    return history.max() + history[-1]


# programs/arrays.py


def same_code(f):
    """`f` with JAX's modules in place of NumPy's and SciPy's."""
    return FunctionType(f.__code__, {"np": jnp, "scipy": jax.scipy})


def kalman(noise, readings):
    move, sensor = jnp.eye(4) + 0.1 * jnp.eye(4, k=2), jnp.eye(2, 4)

    def step(carried, reading):
        state, spread, cost = carried
        state = move @ state
        spread = move @ spread @ move.T + jnp.diag(jnp.exp(noise[:4]))
        surprise = reading - sensor @ state
        doubt = sensor @ spread @ sensor.T + jnp.exp(noise[4]) * jnp.eye(2)
        gain = jnp.linalg.solve(doubt, sensor @ spread).T
        cost += jnp.linalg.slogdet(doubt)[1] + surprise @ jnp.linalg.solve(doubt, surprise)
        return (state + gain @ surprise, spread - gain @ sensor @ spread, cost), None

    (_, _, cost), _ = lax.scan(step, (jnp.zeros(4), jnp.eye(4), 0.0), readings)
    return cost / 2


def wave(speed, start):
    def step(state, _):
        u, v = state
        v = v.at[1:-1].add(0.1 * speed[1:-1] * (u[2:] - 2 * u[1:-1] + u[:-2]))
        return (u + 0.1 * v, v), None

    (u, _), _ = lax.scan(step, (start + 0 * speed, jnp.zeros_like(speed)), length=500)
    return jnp.mean(u**2)


# For each program, the forms to differentiate in reverse mode or, where that is slower or impossible, in forward mode.
REVERSE = {
    **{f.__name__: {"scan": f} for f in (heat, kalman, wave)},
    **{f.__name__: {"jit": f} for f in (regression, lookup, groups)},
    "log_determinant": {"scan": log_determinant, "LAPACK": lambda A: jnp.linalg.slogdet(A)[1]},
    **{
        f.__name__: {"same code": same_code(f)}
        for f in (arrays.counts, arrays.gaussian_process, arrays.ratings, arrays.bearings)
    },
}
FORWARD = {
    **{f.__name__: {"scan": f} for f in (pendulum, epidemic)},
    **{f.__name__: {"while": f} for f in (kepler, ball)},
}
