"""Ways to get the same derivative from each part of the engine."""

import warnings

import numpy as np

import autograd as ag
from autograd import Value


def by_backward(f, *args):
    """The value and then each gradient, from `backward()`."""
    leaves = [Value(x) for x in args]
    out = f(*leaves)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"In backward\(\)", RuntimeWarning)
        out.backward()
    return [out.data, *(leaf.grad for leaf in leaves)]


def with_gradients(f, count):
    """`f` as a function that gives its value and then each gradient."""

    def both(*args):
        value, gradients = ag.value_and_grad(f, tuple(range(count)))(*args)
        return [value, *gradients]

    return both


def by_graph(f, *args):
    return ag.numbers(with_gradients(f, len(args))(*map(Value, args)))


def by_program(f, *args):
    return ag.compile(with_gradients(f, len(args)), *[0.5] * len(args))(*args)


def by_map(f, *args):
    program = ag.compile(with_gradients(f, len(args)), *[0.5] * len(args))
    return [column[-1] for column in program.map(*(np.full(3, x, dtype=float) for x in args))]


WAYS = [by_backward, by_graph, by_program, by_map]
