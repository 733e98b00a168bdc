"""Fitted numbers as an `nn` layer."""

from __future__ import annotations

from typing import Any

from autograd.weights import Array
from nn.layers import Layer


def layer_of(weight: Array, bias: Array, activation: Any = None) -> Layer:
    """A layer with these weights, in their precision."""
    layer = Layer(weight.shape[1], len(weight), activation, seed=0, dtype=weight.dtype.name)
    layer.weight, layer.bias = weight, bias
    return layer
