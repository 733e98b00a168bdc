"""glassgrad's networks: neurons, layers, losses and training, built on `autograd`."""

from typing import TYPE_CHECKING

from autograd.support.lazy import lazy_names
from nn.activations import log_softmax, softmax
from nn.layers import (
    GRU,
    MLP,
    Attention,
    Conv2d,
    Dropout,
    Embedding,
    Layer,
    LayerNorm,
    MaxPool2d,
    Neuron,
    Sequential,
    flatten,
)
from nn.losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, hinge, squared_error
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer

if TYPE_CHECKING:
    from nn import course, datasets, estimators, plots
    from nn.drawing import draw
    from nn.history import History
    from nn.objectives import minimize, objective
    from nn.storage import load, save
    from nn.trainer import DivergenceError
    from nn.training import fit
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "fit": "training",
            "DivergenceError": "trainer",
            "History": "history",
            "objective": "objectives",
            "minimize": "objectives",
            "save": "storage",
            "load": "storage",
            "draw": "drawing",
            "course": "course",
            "datasets": "datasets",
            "plots": "plots",
            "estimators": "estimators",
        },
    )

__all__ = [
    "GRU",
    "MLP",
    "SGD",
    "Adam",
    "Attention",
    "Conv2d",
    "DivergenceError",
    "Dropout",
    "Embedding",
    "History",
    "Layer",
    "LayerNorm",
    "MaxPool2d",
    "Module",
    "Neuron",
    "Optimizer",
    "Sequential",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "course",
    "cross_entropy",
    "datasets",
    "draw",
    "estimators",
    "fit",
    "flatten",
    "hinge",
    "load",
    "log_softmax",
    "minimize",
    "objective",
    "plots",
    "save",
    "softmax",
    "squared_error",
]


def __dir__() -> list[str]:
    return __all__
