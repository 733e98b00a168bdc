"""The networks and models as glassgrad's users write them."""

import numpy as np

import nn
from autograd import relu
from benchmarks.models import Convolutional, Embedded, Gpt, Recurrent
from benchmarks.networks import Network
from benchmarks.programs import gpt


class Custom(nn.Module):
    def __init__(self, layers):
        self.layers = layers

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


def dense(work):
    model = nn.MLP(work.widths[0], work.widths[1:], work.activation, dtype=work.dtype)
    return Custom(model.layers) if work.custom else model


def transformer(work):
    return gpt.Transformer(work.width, work.heads, work.depth)


def embedded(work):
    return nn.Sequential(
        nn.Embedding(work.vocabulary, work.width, dtype=work.dtype),
        nn.flatten,
        nn.Layer(work.context * work.width, work.hidden, "tanh", dtype=work.dtype),
        nn.Layer(work.hidden, work.classes, None, dtype=work.dtype),
    )


def last(states):
    return states[-1]


def recurrent(work):
    gru = nn.GRU(work.inputs, work.hidden, dtype=work.dtype)
    return nn.Sequential(gru, last, nn.Layer(work.hidden, 1, None, dtype=work.dtype))


def convolutional(work):
    (first, second), options = work.channels, {"seed": np.random.default_rng(0), "dtype": work.dtype}
    return nn.Sequential(
        *(nn.Conv2d(1, first, work.size, **options), relu, nn.MaxPool2d(2)),
        *(nn.Conv2d(first, second, work.size, **options), relu, nn.MaxPool2d(2)),
        nn.flatten,
        nn.Layer(work.shapes()[-2][1], 10, None, **options),
    )


MODELS = {Network: dense, Gpt: transformer, Embedded: embedded, Recurrent: recurrent, Convolutional: convolutional}


def made(work, weights):
    model = MODELS[type(work)](work)
    for (_, tensor), array in zip(model.named_parameters(), weights, strict=True):
        tensor.data = array
    return model


def loss(work):
    return gpt.loss if isinstance(work, Gpt) else nn.cross_entropy if work.classifies else nn.squared_error
