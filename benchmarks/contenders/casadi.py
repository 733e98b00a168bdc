"""CasADi's scalar graphs (SX): by the ordinary call, and by the buffer call that checks and copies nothing."""

import os

import casadi
import numpy as np

from benchmarks.contenders import Form
from benchmarks.formulas import functions


def warm_up():
    x = casadi.SX.sym("x")
    casadi.Function("f", [x], [casadi.gradient(x * x, x)])(1.0)


def function_of(formula, examples, **options):
    symbols = [casadi.SX.sym("x", np.size(example)) for example in examples]
    value = formula.function(functions(casadi, sum=casadi.sum1, unpack=casadi.vertsplit), *symbols)
    gradient = casadi.gradient(value, casadi.vertcat(*symbols))  # one sweep for all the arguments
    gradients = casadi.vertsplit(gradient, np.cumsum([0, *map(np.size, examples)]).tolist())
    return casadi.Function("f", symbols, [value, *map(casadi.densify, gradients)], options)


def _called(function, formula):
    arguments = [casadi.DM(x) for x in formula.arguments]
    return Form("call", lambda: function(*arguments), lambda results: [result.full() for result in results])


def buffered(name, function, formula):
    buffer, run = function.buffer()
    inputs = [np.array(x, ndmin=1) for x in formula.arguments]
    outputs = [np.zeros(function.nnz_out(i)) for i in range(function.n_out())]
    for i, array in enumerate(inputs):
        buffer.set_arg(i, memoryview(array))
    for i, array in enumerate(outputs):
        buffer.set_res(i, memoryview(array))
    return Form(name, run, lambda _, kept_alive=(function, buffer, inputs): outputs)


def build(formula):
    yield _called(function_of(formula, formula.arguments), formula)


def call(formula):
    yield _called(function_of(formula, formula.arguments, cse=True), formula)
    yield buffered("buffer", function_of(formula, formula.arguments, cse=True), formula)


def rows(formula):
    threads, count = int(os.environ["OMP_NUM_THREADS"]), len(formula.arguments[0])
    function = function_of(formula, [column[0] for column in formula.arguments], cse=True)
    yield buffered("buffer", function.map(count // threads).map(threads, "thread"), formula)
