"""Slow, obvious versions of what the library does quickly."""

import numpy as np

import autograd
from nn.layers import Layer, Neuron


def finite_differences(model, loss, step=1e-6):
    """The gradient of `loss()` by the model's weights."""
    start, slopes = model.get_weights(), []
    for shift in np.eye(len(start)) * step:
        model.set_weights(start + shift)
        above = loss().data
        model.set_weights(start - shift)
        slopes.append((above - loss().data) / (2 * step))
    model.set_weights(start)
    return np.array(slopes)


def eager_fit(model, X, y, loss, optimizer, epochs, batch_size, l2=0.0, order=None):
    """What `fit` promises, with backward() and step(). It returns each epoch's mean loss."""
    units = [x for x in (*vars(model).values(), *getattr(model, "layers", ())) if isinstance(x, (Layer, Neuron))]
    weights = [w for unit in units for neuron in getattr(unit, "neurons", [unit]) for w in neuron.w] if l2 else []
    means = []
    for _ in range(epochs):
        rows, total = order() if order else np.arange(len(X)), 0.0
        for start in range(0, len(X), batch_size):
            losses = [loss(model(X[row]), y[row]) for row in rows[start : start + batch_size]]
            total += sum(losses).data
            optimizer.zero_grad()
            (autograd.mean(losses) + l2 / 2 * autograd.dot(weights, weights)).backward()
            optimizer.step()
        means.append(total / len(X))
    return means
