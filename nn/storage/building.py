"""Building a model from the records in its file."""

from __future__ import annotations

from functools import partial
from typing import Any

import autograd
from autograd.weights import Array
from nn.activations import BY_UNIT, log_softmax, softmax
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.module import Module
from nn.storage.contents import Record, joined
from nn.storage.files import damaged

FUNCTIONS = {name: getattr(autograd, name) for name in BY_UNIT} | {"softmax": softmax, "log_softmax": log_softmax}
STACKS: dict[str, type[Sequential]] = {"MLP": MLP, "Sequential": Sequential}


def rebuild(architecture: dict[str, Record], arrays: dict[str, Array], path: Any) -> Module:
    """The model that the records describe, with its starting weights."""
    for record in architecture.values():
        function = record.get("activation", record.get("function"))
        if record.get("type") == "custom" or isinstance(function, dict):
            name = function.get("custom") if isinstance(function, dict) else record.get("name")
            raise ValueError(
                f"{path} holds the weights of a model that needs your own code ({name}), and code is not saved. "
                "Build the model, then call nn.load(path, into=model)."
            )
    built: dict[str, Any] = {}
    try:
        for name, record in architecture.items():
            built[name] = _build(name, record, arrays, built)
            parent, _, place = name.rpartition(".")
            if place.isdigit():
                built[parent].layers.append(built[name])
        if not isinstance(model := built[""], Module):
            raise TypeError("the whole is not a module")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise damaged(path, f"its architecture cannot be built ({error!r})") from error
    return model


def _build(name: str, record: Record, arrays: dict[str, Array], built: dict[str, Any]) -> Any:
    kind = record["type"]
    if kind == "same":
        return built[record["as"]]
    if kind == "function":
        return FUNCTIONS[record["function"]]
    if kind in STACKS:
        stack = Sequential.__new__(STACKS[kind])  # an MLP's layers may have been edited since its sizes were given
        Sequential.__init__(stack)
        return stack
    weight = arrays[joined(name, "weight")]
    nout, nin = weight.shape  # not the record's, or a wrong one could ask for more memory than the file has
    if (nin, nout) != (record["nin"], record["nout"]):
        raise ValueError(f"{name!r} is {record['nout']} by {record['nin']} but its weights are {nout} by {nin}")
    make: Any = {"Layer": partial(Layer, nin, nout), "Neuron": partial(Neuron, nin)}[kind]
    return make(record["activation"], seed=0, dtype=weight.dtype)  # with no seed it would advance `random`
