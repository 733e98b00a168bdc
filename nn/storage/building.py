"""Building a model from the records in its file."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from autograd.weights import Array
from nn import layers
from nn.layers import MLP, Neuron, Sequential
from nn.layers.base import BuiltIn
from nn.layers.sequential import FUNCTIONS
from nn.module import Module
from nn.storage.contents import Record, joined
from nn.storage.files import damaged

STACKS: dict[str, type[Sequential]] = {"MLP": MLP, "Sequential": Sequential}
LAYERS: dict[str, type[BuiltIn]] = {
    name: x for name, x in vars(layers).items() if isinstance(x, type) and issubclass(x, BuiltIn)
}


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
            if record.get("training") is False:
                built[name].training = False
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
    layer = LAYERS[kind]
    options = {key: record[key] for key in layer._settings}
    for numbers in layer._numbers():  # first, or a wrong record could ask for more memory than the file has
        if not numbers.is_bias:
            weight, shape = arrays[joined(name, numbers.name)], numbers.shape(SimpleNamespace(**record))
            if weight.shape != shape:
                raise ValueError(f"{name!r} should have weights of shape {shape} but has {weight.shape}")
            options |= {"seed": 0, "dtype": weight.dtype}  # with no seed it would advance `random`
    if layer is Neuron:
        del options["nout"]
    return layer(**options, **({} if record.get("bias", True) else {"bias": False}))
