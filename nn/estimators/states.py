"""What an estimator pickles, and how every earlier form of that is read.

A state holds the estimator's settings and public attributes. Its model and its kernel are written as tuples of a kind
and its arrays, so that a stored file names nothing of their inside. What a user put there is left to pickle.

Version 0 is the estimator's `__dict__`. Those files name classes by their paths, which must therefore stay:
`tests/nn/estimators/test_stored.py` opens one of each kind.
"""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

from nn.estimators import kernels
from nn.estimators.layers import layer_of
from nn.layers import MLP, Layer, Sequential

VERSION = 1
_VERSION_KEY = "glassgrad version"  # with a space, as no attribute of a version 0 state has one
_PARTS = {"model": "model_", "kernel": "_kernel"}
_KINDS = {kind: name for name, kind in kernels.STORED.items()}


def state_of(attributes: dict[str, Any]) -> dict[str, Any]:
    """The state of an estimator that has these attributes."""
    plain = {name: value for name, value in attributes.items() if name not in _PARTS.values()}
    parts = {key: _described(attributes[name]) for key, name in _PARTS.items() if name in attributes}
    return {_VERSION_KEY: VERSION, "attributes": plain, **parts}


def attributes_from(state: dict[str, Any], kind: type) -> dict[str, Any]:
    """The attributes in a state of any version. A setting that is newer than the state gets its default."""
    version = state.get(_VERSION_KEY, 0)
    if version > VERSION:
        raise ValueError(
            f"This {kind.__name__} was stored in format {version}, but glassgrad reads up to {VERSION}; upgrade it."
        )
    if version > 0:
        state = state["attributes"] | {name: _built(*state[key]) for key, name in _PARTS.items() if key in state}
    settings = inspect.signature(kind).parameters
    return {name: each.default for name, each in settings.items() if each.default is not each.empty} | state


def _described(part: Any) -> tuple[Any, ...]:
    if type(part) is Layer and part.bias is not None:
        gradients = part.parameters().grad.copy()
        labels = {index: weight.label for index, weight in part._span.views.items() if weight.label}
        activation = _described(part.activation)
        return "layer", part.weight, part.bias, activation, gradients if gradients.any() else None, labels
    if type(part) in (MLP, Sequential):
        return "mlp" if type(part) is MLP else "sequential", *map(_described, part.layers)
    if type(part) in _KINDS:
        return _KINDS[type(part)], *vars(part).values()
    if isinstance(part, partial) and isinstance(kernel := getattr(part.func, "__self__", None), kernels.Custom):
        return "against anchors", _described(kernel), *part.args
    return "as it is", part


def _built(kind: str, *contents: Any) -> Any:
    if kind == "layer":
        weight, bias, activation, gradients, labels = contents
        layer = layer_of(weight, bias, _built(*activation))
        parameters = layer.parameters()
        if gradients is not None:
            parameters.grad = gradients
        for index, label in labels.items():
            parameters[index].label = label
        return layer
    if kind in ("mlp", "sequential"):
        model = MLP(1, [1], seed=0) if kind == "mlp" else Sequential()
        model.layers = [_built(*stage) for stage in contents]
        return model
    if kind == "against anchors":
        kernel, anchors = contents
        return _built(*kernel).modules(anchors)[0]
    return contents[0] if kind == "as it is" else kernels.STORED[kind](*contents)
