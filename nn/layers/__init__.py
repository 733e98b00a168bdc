"""The built-in modules, with a file for each family. Stored estimators name them by this package's path."""

from nn.layers.attention import Attention
from nn.layers.base import generator
from nn.layers.convolution import Conv2d, MaxPool2d
from nn.layers.dense import Layer, Neuron
from nn.layers.dropout import Dropout
from nn.layers.embedding import Embedding
from nn.layers.flattening import flatten
from nn.layers.normalization import LayerNorm
from nn.layers.recurrent import GRU
from nn.layers.sequential import MLP, Sequential

__all__ = [
    "GRU",
    "MLP",
    "Attention",
    "Conv2d",
    "Dropout",
    "Embedding",
    "Layer",
    "LayerNorm",
    "MaxPool2d",
    "Neuron",
    "Sequential",
    "flatten",
    "generator",
]
