"""Pickling and copying graphs of any depth.

Left alone, `pickle` and `deepcopy` would recurse from a node into its operands. So a node first lists those of its
ancestors that have not been written yet, oldest first. By the time that each is written its operands are in the
pickler's memo, and the recursion stops there.
"""

from __future__ import annotations

import threading
import weakref
from typing import Any

from autograd import recording
from autograd.node import Node


class _Written:
    """The nodes that the running pickler has met. Its memo keeps this object alive, and nothing else does."""

    def __init__(self) -> None:
        self.nodes: set[Node] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


_this_thread = threading.local()


def reduce_node(node: Node, extras: dict[str, Any]) -> tuple[Any, ...]:
    """The result of `__reduce__` for a node with these further attributes."""
    problem, way_out = "A Value was copied", "Values need no copying: share them, and copy only the list or array."
    recording.refuse(problem, f"The copy would be frozen into the program. {way_out}")
    if recording.this_thread.transforms:
        raise TypeError(
            f"{problem} inside a function that is being differentiated, which would cut the graph. {way_out}"
        )
    written = _this_thread.written() if hasattr(_this_thread, "written") else None
    if written is None or node in written.nodes:  # no pickler asks twice, so this is another one
        written = _Written()
        _this_thread.written = weakref.ref(written)
    written.nodes.add(node)
    ancestors, seen = [node], {node}
    for ancestor in ancestors:
        for operand in ancestor._operands():
            if isinstance(operand, Node) and operand not in written.nodes and operand not in seen:
                seen.add(operand)
                ancestors.append(operand)
    ancestors.sort(key=lambda ancestor: ancestor._order)
    fields = node._op, node._a, node._b, node._x, node._y, node._data
    return _rebuild, (written, ancestors[:-1], type(node), *fields), (None, extras)


def _rebuild(written: object, ancestors: object, kind: type[Node], *fields: Any) -> Node:
    node = object.__new__(kind)
    node._op, node._a, node._b, node._x, node._y, node._data = fields
    node._order, node._upstream = recording.tick(), None
    return node
