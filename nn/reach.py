"""What a model computes with, and the errors for whatever of that would be neither trained nor saved.

A model *holds* what `walk` finds. Its code also *reaches* global variables, closures and class attributes. Those may be
shared with any other code, so weights in them are never taken for the model's own: they are refused by name.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from autograd import Value
from autograd.core.backward import Node, topological_order
from autograd.weights import Weight, Weights
from nn.mentions import Mentions, definitions, mentions
from nn.parameters import Parameters, Span
from nn.walk import Part, attributes, inside, is_library, is_open, walk

_CALLED_BY_SYNTAX = {"__call__", "__getitem__", "__iter__", "__matmul__", "__rmatmul__"}
_WRAPPED = {"__wrapped__", "pyfunc"}
_BUILT_IN = {
    "_span",
    "_recurrent",
    "_output",
    "_activation",
    "layers",
}  # read by our own code, also in a subclass of the user's


class Reach:
    """The `parts` that a call of the model may read, judging by the names in its code."""

    def __init__(self, model: Any) -> None:
        self.model, self.names = model, Mentions(read=set(_CALLED_BY_SYNTAX))
        if all(each.__module__ == "nn.module" for each in definitions(type(model), "__call__")):
            own = (base for base in type(model).__mro__ if not is_library(base.__module__))
            self.names.read |= {name for base in own for name in vars(base) if not name.startswith("_")}
        followed = -1
        while followed < (count := len(self.names.read) + len(self.names.variables)):  # names lead to further code
            followed = count
            self.parts = list(walk(model, self._inside))
        self._places = {(id(part.holder.thing), part.key) for part in self.parts if part.holder}

    def _inside(self, part: Part) -> list[Part]:
        thing, read = part.thing, self.names.read
        if isinstance(thing, FunctionType) and not is_library(str(thing.__globals__.get("__name__"))):
            return self._variables(part)
        if isinstance(thing, ModuleType):
            named = {} if is_library(thing.__name__) else vars(thing)
            return [Part(each, part, name) for name, each in named.items() if name in read]
        by_any_name = self.names.variables & {"getattr", "vars"} or "__dict__" in read
        kind = thing if isinstance(thing, type) else type(thing)
        own_class = not is_library(kind.__module__) and is_open(kind)
        parts = [
            each
            for each in inside(part, plain=True)
            if each.is_item or each.key in read or by_any_name or not own_class or each.key in _BUILT_IN
        ]
        if isinstance(thing, MethodType):
            parts.append(Part(thing.__func__, part, "__func__"))
        elif callable(thing):  # it may wrap the user's function, as grad, lru_cache and np.vectorize do
            parts += [Part(each, part, key) for key, each in attributes(thing).items() if key in _WRAPPED]
        if _is_closed(thing):  # as in `self.regression.coef_`, or the call of a polynomial
            for key, each in attributes(thing).items():
                if key in read or (callable(thing) and isinstance(each, np.ndarray)):
                    parts.append(Part(each, part, key))
        if own_class:
            names = sorted(read - {each.key for each in parts} - {"__init__"})
            parts += [Part(member, part, name) for name in names for member in definitions(kind, name)]
        return parts

    def _variables(self, part: Part) -> list[Part]:
        function = part.thing
        code = function.__code__
        self.names.include(found := mentions(code))
        outer = {name: function.__globals__.get(name) for name in sorted(found.variables)}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a cell that is still empty
                outer[name] = cell.cell_contents if name in outer else None
        arguments = reversed(code.co_varnames[: code.co_argcount])
        outer |= dict(zip(arguments, reversed(function.__defaults__ or ()), strict=False))
        return [Part(each, part, name) for name, each in (outer | (function.__kwdefaults__ or {})).items()]

    def reads(self, part: Part) -> bool:
        """Whether a call may read what the model holds at a place."""
        if part.holder is None or (id(holder := part.holder.thing), part.key) not in self._places:
            return False
        if part.is_item and isinstance(part.key, str) and part.key not in self.names.read:
            # Code that spells out some keys of a dict, and does not go through it, reads no others.
            return bool(self.names.read & {"values", "items"}) or not any(key in holder for key in self.names.read)
        return True

    def outside(self) -> list[Part]:
        """The parts that the model does not hold."""
        held = walk(self.model, partial(inside, plain=True))
        places = {(id(part.holder.thing), part.key) for part in held if part.holder}
        return [part for part in self.parts if part.holder and (id(part.holder.thing), part.key) not in places]

    def computed(self) -> list[Part]:
        """The results of ops that a call reads and does not renew."""
        found = (part for part in self.parts if isinstance(part.thing, Value) and part.thing.op)
        return [part for part in found if not self.is_state(part)]

    def is_state(self, part: Part) -> bool:
        """Whether it lies in an attribute that a call writes."""
        return next((step.key for step in part.path()[::-1] if not step.is_item), None) in self.names.written

    def describe(self, node: Node) -> str:
        """What to call a Value or a matrix of weights in a message."""
        for part in self.parts:
            if part.thing is node or Parameters(_weights_in(part))._covers(_whole(node)):
                return described(part, self.model)
        if node._operation is not None:
            return next((described(part, self.model) for part in self.computed()), "A Value that the model reads")
        if isinstance(node, Weights):
            return f"a layer with {node.nin} inputs and {len(node.array)} neurons"
        return f"the Value {getattr(node, 'label', '') or node._data!r}"


def _is_closed(thing: Any) -> bool:
    """Whether it is an estimator, a spline or the like: it has numbers, but the walk does not enter it."""
    kind = type(thing)
    if not hasattr(thing, "__dict__") or is_open(kind) or isinstance(thing, type):
        return False
    return hasattr(kind, "fit") or kind.__module__.partition(".")[0] in ("numpy", "scipy")


def described(part: Part, model: Any) -> str:
    """`Net.w[0]`, or `layer (a variable that Net.__call__ reads)`."""
    if isinstance(part.thing, Span) and part.holder:
        part = part.holder
    name = str(part)
    for step in reversed(part.path()):
        if step.holder and isinstance(function := step.holder.thing, FunctionType):
            reader = function.__qualname__.rpartition("<locals>.")[2]
            return f"{name.removeprefix(str(step.holder)).lstrip('.')} (a variable that {reader} reads)"
    return f"{type(model).__name__}.{name}"


def _leaves(parts: Iterable[Part]) -> Parameters:
    return Parameters(_weights_in(part) for part in parts if not isinstance(part.thing, Parameters))


def _weights_in(part: Part) -> list[Span | Value]:
    thing = part.thing
    if isinstance(thing, Parameters):
        return thing._parts
    return [thing] if isinstance(thing, Span) or (isinstance(thing, Value) and not thing.op) else []


def _held(model: Any) -> Parameters:
    """All that `save` writes, frozen or not."""
    return Parameters([_leaves(walk(model)), model.parameters()])


def _whole(leaf: Any) -> Span | Value:
    return Span(leaf, {}, 0, leaf.array.size) if isinstance(leaf, Weights) else leaf


def _not_held(name: str) -> ValueError:
    return ValueError(
        f"The model computes with {name}, which it does not hold, so that would be neither trained nor saved. Keep it "
        "in an attribute of the model as well, as in model.extra = .... To freeze it there, leave it out of the "
        "optimizer's parameters."
    )


def _computed_earlier(name: str) -> ValueError:
    return ValueError(
        f"{name} is the result of an op, computed before the call, so it can be neither trained nor saved. For a "
        "parameter make a leaf, as in Value(0.1 * number) for 0.1 * Value(number); for a constant keep the plain "
        "number; or else compute it inside __call__."
    )


def refuse_lost_leaves(model: Any) -> None:
    """Refuse `self.w = 0.1 * Value(...)`: a result that was surely meant as a parameter, since none leads to it."""
    reach = Reach(model)
    own = [part for part in reach.computed() if not any(isinstance(step.thing, FunctionType) for step in part.path())]
    known = _leaves([*walk(model), *reach.parts] if own else [])
    for part in own:
        sources = (node for node in topological_order((part.thing,)) if node._operation is None)
        if not any(isinstance(node, (Weight, Weights)) or node in known for node in sources):
            raise _computed_earlier(described(part, model))


def refuse_unheld(model: Any, used: Sequence[Node], since: int, trained: Sequence[Span | Value]) -> None:
    """Check the leaves, weights and older results that a call of the model, begun at `since`, has computed with.

    They show exactly what it used, so `Reach` serves only to name the culprit.
    """
    leaves = set(map(id, trained))  # a prediction may read any older leaf
    doubtful = [x for x in used if x._operation or x._order >= since or (trained and id(x) not in leaves)]
    known = _held(model) + Parameters(trained) if doubtful else Parameters()
    for node in doubtful:
        if node._operation is not None:
            raise _computed_earlier(Reach(model).describe(node))
        is_known = known._covers(_whole(node))
        if node._order < since:
            if not is_known:
                raise _not_held(Reach(model).describe(node))
        elif is_known or (trained and isinstance(node, Weights)):  # a new Value that is not kept is a constant
            raise ValueError(
                f"The model computes with {Reach(model).describe(node)}, which was made during the call and would "
                "not be trained. Make it in __init__, or keep it in an attribute and call the model once first."
            )


def refuse_unsaved(reach: Reach) -> None:
    """Refuse a model whose code leads to weights or results that a file would lack."""
    for part in reach.computed():
        raise _computed_earlier(described(part, reach.model))
    known = _held(reach.model)
    for part in reach.parts:
        if not all(map(known._covers, _weights_in(part))):
            raise _not_held(described(part, reach.model))
