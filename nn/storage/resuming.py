"""An optimizer in a model's file, so that a training can go on where it stopped."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from nn.optimizers import Optimizer
from nn.parameters import Span
from nn.storage.constants import is_constant
from nn.storage.contents import Contents, Record
from nn.tensors import Columns


def record_of(optimizer: Optimizer, contents: Contents) -> Record:
    """What another optimizer must have in common with this one, to take over its numbers."""
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be an nn.Optimizer, such as nn.Adam, but is a {type(optimizer).__name__}.")
    functions = [name for name, x in vars(optimizer).items() if callable(x)]
    return {"type": type(optimizer).__name__, "params": _places(optimizer, contents), "functions": functions}


def _places(optimizer: Optimizer, contents: Contents) -> str:
    """A hash of where in the model each of its parameters lies. Its state is in their order."""
    names: dict[Any, Any] = {}
    for name, tensor in contents.tensors.items():
        if isinstance(tensor, Columns):
            names.setdefault(tensor.span.weights, name)
        else:
            names |= {value: (name, index) for index, value in enumerate(tensor._values)}
    try:
        places = [(names[x.weights], x.start, x.stop) if type(x) is Span else names[x] for x in optimizer.params._parts]
    except KeyError:
        raise ValueError(
            "The optimizer trains weights that this model does not hold. Make it from this model's parameters(), or "
            "keep those weights in an attribute of the model."
        ) from None
    return hashlib.sha256(json.dumps(places).encode()).hexdigest()


def numbers_of(optimizer: Optimizer) -> dict[str, Any]:
    """Its settings, its count of steps and its state."""
    return {name: x for name, x in vars(optimizer).items() if is_constant(x)} | {"_state": optimizer.state}


def restore(optimizer: Optimizer, contents: Contents, saved: Record | None, numbers: Any, path: Any) -> None:
    """If the optimizer does not match the saved one, it is left alone."""
    given = record_of(optimizer, contents)
    if saved is None:
        raise ValueError(
            f"{path} holds no optimizer. Load it with none, or save it with nn.save(model, path, optimizer)."
        )
    if saved["type"] != given["type"]:
        raise ValueError(f"{path} holds the state of {saved['type']}, not of {given['type']}; pass one of that kind.")
    if saved["params"] != given["params"]:
        raise ValueError(
            f"The optimizer in {path} trained other weights of the model, or in another order; give this one the same."
        )
    for name in set(saved["functions"]) - set(given["functions"]):
        raise ValueError(
            f"The {name.lstrip('_')} of the optimizer in {path} was a function, and code is not saved; "
            "build this optimizer with that function."
        )
    vars(optimizer).update({name: x for name, x in numbers.items() if name not in given["functions"]})
