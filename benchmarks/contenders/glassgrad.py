"""glassgrad, through its public calls alone."""

from functools import partial

import autograd
import nn
from benchmarks.cases import flat_answer
from benchmarks.contenders import Form, by_hand, value_and_gradients
from benchmarks.contenders.glassgrad_models import loss, made
from benchmarks.formulas import functions


def warm_up():
    autograd.compile(autograd.grad(lambda x: x * x), 1.0)(1.0)
    nn.fit(nn.Neuron(1), [[0.0]], [0.0], nn.squared_error, epochs=1, progress=False)


def eager(formula):
    yield by_hand.eager(autograd.Value, formula)


def step(network, start, X, y):
    yield by_hand.step(made(network, start), network, X, y)


def _compiled(formula, examples):
    f = partial(formula.function, functions(autograd))
    return autograd.compile(autograd.value_and_grad(f, argnums=tuple(range(len(examples)))), *examples)


def call(formula):
    yield Form("call", partial(_compiled(formula, formula.arguments), *formula.arguments), value_and_gradients)


build = call


def program(work):
    case, arguments = work
    f = case.transformed(autograd, case.function)
    run = autograd.compile(f, arguments[0][0]).map if case.task == "map" else autograd.compile(f, *arguments)
    yield Form("map" if case.task == "map" else "call", partial(run, *arguments), flat_answer)


def rows(formula):
    program = _compiled(formula, [column[0] for column in formula.arguments])
    yield Form("map", partial(program.map, *formula.arguments), value_and_gradients)


def fit(work, start, X, y):
    model = made(work, start)
    parameters, flat = model.parameters(), model.get_weights()

    def run():
        parameters.data = flat
        optimizer = {"sgd": nn.SGD, "adam": nn.Adam}[work.optimizer](parameters, work.lr)
        return nn.fit(model, X, y, loss(work), optimizer, work.epochs, work.batch, shuffle=False, progress=False)

    def answer(history):
        return [history.loss, *(tensor.data for _, tensor in model.named_parameters())]

    return [Form("fit", run, answer)]


def predict(work, weights, X):
    return [Form("predict", partial(made(work, weights).predict, X), lambda outputs: [outputs])]
