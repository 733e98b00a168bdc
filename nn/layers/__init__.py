"""The built-in modules, with a file for each family. Stored estimators name them by this package's path."""

from nn.layers.dense import Layer, Neuron, generator
from nn.layers.sequential import MLP, Sequential

__all__ = ["MLP", "Layer", "Neuron", "Sequential", "generator"]
