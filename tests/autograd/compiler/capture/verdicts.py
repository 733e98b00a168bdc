"""Decorators that make a test of a function of two numbers. Each says what `compile` must do with it."""

import re

import numpy as np
import pytest

import autograd as ag

N = 300  # rounds: enough for a loop to be worth keeping
INPUTS = np.array([[0.7, 0.4], [-0.3, 0.9], [1.6, -1.2]])  # the first is the example


def has_loop(program):
    return bool(re.search(r"^\s+(for|while) ", str(program), re.MULTILINE))


def is_unrolled(program):
    return "is unrolled" in str(program)


def agreeing(f, inputs=INPUTS):
    """The program for the value and the gradient, once it has given what eager code gives."""
    program = ag.compile(ag.value_and_grad(f), inputs[0])
    for x in inputs:
        for got, wanted in zip(program(x), ag.value_and_grad(f)(x), strict=True):
            np.testing.assert_allclose(got, ag.numbers(wanted), rtol=1e-9, atol=1e-11, equal_nan=False)
    return program


def right(f):
    """Its loops may be kept or unrolled."""

    def test():
        agreeing(f)

    return test


def kept(f):
    def test():
        program = agreeing(f)
        assert has_loop(program) and not is_unrolled(program), str(program)[:600]

    return test


def unrolled(f):
    def test():
        assert is_unrolled(agreeing(f))

    return test


def refused(message, error=ag.TraceError):
    """By `compile` or by a call, with the user's line."""

    def decorate(f):
        def test():
            with pytest.raises(error, match=message) as raised:
                agreeing(f)
            assert f.__code__.co_filename in str(raised.value)

        return test

    return decorate
