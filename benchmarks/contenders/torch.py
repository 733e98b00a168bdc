"""PyTorch, with its tensors made beforehand and its fused optimizers."""

from functools import partial

import torch

from benchmarks.contenders import Form
from benchmarks.contenders.torch_models import OUTPUTS, loss, tensor
from benchmarks.formulas import functions


def warm_up():
    x = torch.ones(1, requires_grad=True)
    (x * x).backward()
    torch.optim.SGD([x]).step()


def _leaves(formula):
    return [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in formula.arguments]


def call(formula):
    f, leaves = partial(formula.function, functions(torch)), _leaves(formula)

    def run():
        value = f(*leaves)
        return [value.detach(), *torch.autograd.grad(value, leaves)]

    yield Form("eager", run, list)


def rows(formula):
    m, leaves = functions(torch), _leaves(formula)

    def total(*columns):
        values = formula.function(m, *columns)
        return values.sum(), values

    def both_passes(*columns):  # compiled together, they fuse into one loop
        gradients, values = torch.func.grad(total, tuple(range(len(columns))), has_aux=True)(*columns)
        return [values, *gradients]

    yield Form("torch.compile", partial(torch.compile(both_passes), *(leaf.detach() for leaf in leaves)), list)


def fit(work, start, X, y):
    batches = list(zip(*(tensor(array).split(work.batch) for array in (X, y)), strict=True))
    make_optimizer, outputs = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[work.optimizer], OUTPUTS[type(work)]

    def run():
        weights = [tensor(array).requires_grad_() for array in start]
        optimizer, losses = make_optimizer(weights, work.lr, fused=True), [0.0] * work.epochs
        for epoch in range(work.epochs):
            for inputs, targets in batches:
                optimizer.zero_grad()
                mean = loss(work, outputs(work, weights, inputs), targets)
                mean.backward()
                optimizer.step()
                losses[epoch] += mean.item() / work.steps
        return [losses, *(weight.detach() for weight in weights)]

    return [Form("eager", run, list)]


def predict(work, weights, X):
    run = partial(OUTPUTS[type(work)], work, list(map(tensor, weights)), tensor(X))
    return [Form("eager", run, lambda outputs: [outputs])]
