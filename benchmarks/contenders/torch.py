"""PyTorch, with its tensors made beforehand and its fused optimizers."""

from functools import partial

import torch
from torch.nn import functional

from benchmarks.contenders import Form
from benchmarks.formulas import functions
from benchmarks.networks import forward


def warm_up():
    x = torch.ones(1, requires_grad=True)
    (x * x).backward()
    torch.optim.SGD([x]).step()


def _leaves(formula):
    return [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in formula.arguments]


def _differentiated(name, f, leaves, upstream=None):
    def run():
        value = f(*leaves)
        return [value.detach(), *torch.autograd.grad(value, leaves, upstream)]

    return Form(name, run, list)


def call(formula):
    yield _differentiated("eager", partial(formula.function, functions(torch)), _leaves(formula))


def rows(formula):
    m, leaves = functions(torch), _leaves(formula)
    yield _differentiated("eager", partial(formula.function, m), leaves, torch.ones_like(leaves[0]))

    def total(*columns):
        values = formula.function(m, *columns)
        return values.sum(), values

    def both_passes(*columns):  # compiled together, they fuse into one loop
        gradients, values = torch.func.grad(total, tuple(range(len(columns))), has_aux=True)(*columns)
        return [values, *gradients]

    yield Form("torch.compile", partial(torch.compile(both_passes), *(leaf.detach() for leaf in leaves)), list)


def _outputs(network, weights, X):
    return forward(weights, X, functional.linear, {"relu": torch.relu_, "tanh": torch.tanh_}[network.activation])


def fit(network, start, X, y):
    batches = list(zip(*(torch.from_numpy(array).split(network.batch) for array in (X, y)), strict=True))
    make_optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[network.optimizer]

    def batch_loss(outputs, targets):
        if network.classifies:
            return functional.cross_entropy(outputs, targets)
        return 0.5 * functional.mse_loss(outputs.squeeze(1), targets)

    def run():
        weights = [torch.tensor(array, requires_grad=True) for array in start]
        optimizer, losses = make_optimizer(weights, network.lr, fused=True), [0.0] * network.epochs
        for epoch in range(network.epochs):
            for inputs, targets in batches:
                optimizer.zero_grad()
                loss = batch_loss(_outputs(network, weights, inputs), targets)
                loss.backward()
                optimizer.step()
                losses[epoch] += loss.item() / network.steps
        return [losses, *(weight.detach() for weight in weights)]

    yield Form("eager", run, list)


def predict(network, weights, X):
    run = partial(_outputs, network, [torch.tensor(array) for array in weights], torch.from_numpy(X))
    yield Form("eager", run, lambda outputs: [outputs])
