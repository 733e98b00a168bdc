"""The scalar formulas, each written once. The argument `m` supplies one library's functions."""

import math
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np


@dataclass(frozen=True)
class Formula:
    function: Callable
    arguments: tuple  # floats and arrays; the gradient is taken with respect to them all
    has_loop: bool = False


def repeat(step, state, times):
    for _ in range(times):
        state = step(state)
    return state


def functions(library, **others):
    """The `m` of a library: its own functions where it has the usual names, and `others` where it differs."""
    usual = {name: getattr(library, name, None) for name in ("exp", "log", "erf", "sqrt", "sin", "tanh", "sum")}
    return SimpleNamespace(**{"repeat": repeat, "unpack": list, **usual, **others})


def expression():
    """Ten ops, all of which micrograd has."""

    def f(m, a, b, c):
        d = a * b + c
        e = (d - a) * (b + 2.0)
        return e * e + d**2 / c

    return Formula(f, (1.5, -0.75, 2.25))


OSCILLATOR_OPS = 30  # in a step with its gradient; 10 without


def oscillator(steps, from_generator=False):
    """The summed square of a damped spring's position. A loop over a generator function must be unrolled."""

    def rounds():
        yield from range(steps)

    def f(m, stiffness, damping, position, velocity):
        def step(state):
            x, v, total = state
            v = v + 0.01 * (-stiffness * x - damping * v)
            x = x + 0.01 * v
            return x, v, total + x * x

        state = position, velocity, 0.0
        if not from_generator:
            return m.repeat(step, state, steps)[2]
        for _ in rounds():
            state = step(state)
        return state[2]

    return Formula(f, (4.0, 0.1, 1.0, 0.5), has_loop=True)


def rosenbrock(inputs):
    """Written on slices, so that the array libraries use whole arrays."""

    def f(m, x):
        return m.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2)

    return Formula(f, (np.random.default_rng(0).uniform(-1, 1, inputs),))


def irregular(ops, inputs=100):
    """A random graph in which every op reaches the result. About a tenth of them are tanh, sin or exp."""
    rng = random.Random(0)
    start = [rng.uniform(0.5, 1.5) for _ in range(inputs)]
    names, shares = ("add", "sub", "mul", "truediv", "tanh", "sin", "exp"), (30, 24, 28, 10, 3, 2, 3)
    numbers, unused, plan = list(start), list(range(inputs)), []

    def apply(m, name, left, right):
        return getattr(operator, name)(left, right) if hasattr(operator, name) else getattr(m, name)(left)

    while len(plan) < ops - (inputs - 1):
        (name,), chain, right = rng.choices(names, shares), rng.randrange(inputs), rng.randrange(len(numbers))
        number = apply(math, name, numbers[unused[chain]], numbers[right])
        if 0.4 < abs(number) < 2.5 and right != unused[chain]:  # tame numbers, and nothing to cancel
            plan.append((name, unused[chain], right))
            unused[chain] = len(numbers)
            numbers.append(number)

    def f(m, x):
        nodes = list(m.unpack(x))
        for name, left, right in plan:
            nodes.append(apply(m, name, nodes[left], nodes[right]))
        return sum((nodes[i] for i in unused[1:]), nodes[unused[0]])

    return Formula(f, (np.array(start),))


def black_scholes(rows):
    """The price of a call option, with one column of `rows` numbers for each argument."""

    def f(m, spot, strike, years, rate, volatility):
        spread = volatility * m.sqrt(years)
        d1 = (m.log(spot / strike) + rate * years) / spread + 0.5 * spread
        above, exercised = (0.5 + 0.5 * m.erf(d * math.sqrt(0.5)) for d in (d1, d1 - spread))
        return spot * above - strike * m.exp(-rate * years) * exercised

    rng, ranges = np.random.default_rng(0), ((50, 150), (50, 150), (0.1, 3), (0, 0.08), (0.1, 0.6))
    return Formula(f, tuple(rng.uniform(low, high, rows) for low, high in ranges))
