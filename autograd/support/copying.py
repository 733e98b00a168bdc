"""Pickling and copying graphs of any depth.

Left alone, `pickle` and `deepcopy` would recurse from a node into its operands. So a node first lists those of its
ancestors that have not been written yet, oldest first. By the time that each is written its operands are in the
pickler's memo, and the recursion stops there.
"""

from __future__ import annotations

import copyreg
import threading
import weakref
from typing import Any

from autograd.core.backward import Node
from autograd.core.ops import OPS, Op
from autograd.core.value import Value
from autograd.support import recording
from autograd.support.extending import extends


class _Written:
    """The nodes that the running pickler has met. Its memo keeps this object alive, and nothing else does."""

    def __init__(self) -> None:
        self.nodes: set[Node] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


_this_thread = threading.local()


def reduce_node(node: Node, extras: dict[str, Any]) -> tuple[Any, ...]:
    """The result of `__reduce__` for a node with these further attributes."""
    if recording.active or recording.this_thread.transforms:
        _refuse_inside_function()
    written = _this_thread.written() if hasattr(_this_thread, "written") else None
    first: list[Any] = []  # what the pickler must write before this node
    if written is None or node in written.nodes:  # no pickler asks twice, so this is another one
        written = _Written()
        _this_thread.written = weakref.ref(written)
        first.append(written)
    written.nodes.add(node)
    first += _unwritten_ancestors(node, written.nodes)
    # The usual node is one flat tuple, because further containers would double the time.
    grad = extras.pop("_grad")
    label = extras.pop("label") if type(extras.get("label")) is str else None
    made = node._operation, node._left, node._right, node._left_data, node._right_data
    fields = first or None, type(node), *made, node._data, grad, label
    return (_rebuild, fields, (None, extras)) if extras else (_rebuild, fields)


def _unwritten_ancestors(node: Node, written: set[Node]) -> list[Node]:
    found, seen = [node], set()
    for ancestor in found:
        for operand in ancestor._operands():
            if isinstance(operand, Node) and operand not in written and operand not in seen:
                seen.add(operand)
                found.append(operand)
    return sorted(found[1:], key=lambda ancestor: ancestor._order) if seen else []


def _rebuild(first: object, kind: type[Any], *fields: Any) -> Any:
    node = object.__new__(kind)
    node._operation, node._left, right, node._left_data, right_data, node._data, node._grad, label = fields
    node._order = recording.now()
    if isinstance(node, Value):
        node._right, node._right_data, node.label = right, right_data, label
    return node


@extends(Value)
class _Pickling(Value):
    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {"_grad": self._grad, "label": self.label, **getattr(self, "__dict__", {})})


def _op_named(name: str) -> Op:
    return OPS[name]


copyreg.pickle(Op, lambda op: (_op_named, (op.name,)))


def _refuse_inside_function() -> None:
    problem, way_out = "A Value was copied", "Values need no copying: share them, and copy only the list or array."
    recording.refuse(problem, f"The copy would be frozen into the program. {way_out}")
    if recording.this_thread.transforms:
        raise TypeError(f"{problem} inside a function being differentiated, which would cut the graph. {way_out}")
