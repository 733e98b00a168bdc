"""The eager work, which is the same code for glassgrad and micrograd."""

from benchmarks.contenders import Form
from benchmarks.formulas import functions


def eager(Value, formula):
    f, m, arguments = formula.function, functions(None), formula.arguments

    def run():
        leaves = [Value(x) for x in arguments]
        result = f(m, *leaves)
        result.backward()
        return [result.data, *[leaf.grad for leaf in leaves]]

    return Form("eager", run, list)


def step(model, network, X, y):
    """One step of SGD as a student writes it. The answer is that of the first step."""
    inputs, targets = X.tolist(), y.tolist()

    def run():
        loss = sum((model(x) - target) ** 2 for x, target in zip(inputs, targets, strict=True)) * (0.5 / len(inputs))
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= network.lr * p.grad
        return loss.data

    return Form("eager", run, lambda loss: [loss, [p.grad for p in model.parameters()]])
