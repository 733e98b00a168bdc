"""glassgrad, through its public calls alone."""

from functools import partial

import autograd
import nn
from benchmarks.cases import flat_answer
from benchmarks.contenders import Form, by_hand, value_and_gradients
from benchmarks.formulas import functions
from benchmarks.networks import layers


def warm_up():
    autograd.compile(autograd.grad(lambda x: x * x), 1.0)(1.0)
    nn.fit(nn.Neuron(1), [[0.0]], [0.0], nn.squared_error, epochs=1, progress=False)


def eager(formula):
    yield by_hand.eager(autograd.Value, formula)


def step(network, start, X, y):
    yield by_hand.step(_model(network, start), network, X, y)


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


def _model(network, weights):
    model = nn.MLP(network.widths[0], network.widths[1:], network.activation, dtype=network.dtype)
    for layer, (weight, bias) in zip(model.layers, layers(weights), strict=True):
        layer.weight, layer.bias = weight, bias
    return model


def fit(network, start, X, y):
    model = _model(network, start)
    flat, loss = model.get_weights(), nn.cross_entropy if network.classifies else nn.squared_error

    def run():
        model.set_weights(flat)
        optimizer = {"sgd": nn.SGD, "adam": nn.Adam}[network.optimizer](model.parameters(), network.lr)
        return nn.fit(model, X, y, loss, optimizer, network.epochs, network.batch, shuffle=False, progress=False)

    def answer(history):
        return [history.loss, *(array for layer in model.layers for array in (layer.weight, layer.bias))]

    yield Form("fit", run, answer)


def predict(network, weights, X):
    yield Form("predict", partial(_model(network, weights).predict, X), lambda outputs: [outputs])
