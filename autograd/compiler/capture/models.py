"""What layers and losses ask of a capture: lists and weights as arrays and back, with no copy either way."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

from autograd.compiler.capture import arrays, lists
from autograd.compiler.capture.arrays import Shape, StoredArray
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.columns import Rows
from autograd.compiler.capture.derivatives import as_array
from autograd.compiler.capture.guards import is_ours
from autograd.compiler.capture.numbers import offset, operand_of, recorded
from autograd.compiler.capture.objects import StoredList, items_of, stored_list
from autograd.compiler.capture.sequences import Lazy, exported
from autograd.compiler.capture.source import codes_in
from autograd.compiler.capture.state import State
from autograd.compiler.ir.placing import Placed
from autograd.core.value import Value
from autograd.support.selected import WHERE
from autograd.weights import Weights


class ModelState(State):
    """It is the `recording.Memory` of a capture."""

    @property
    def memory(self) -> Any:
        return self if self.rewrites else None

    def call_on_stored(self, f: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Call a function that is marked `takes_stored`. Of a layer it reads the settings, and nothing deeper."""
        layer: Any = args[0] if args else None
        kind: type = type(layer)
        for key in _settings(kind):
            if key in vars(layer) or type(getattr(kind, key, None)) is bool:
                self.guards.attribute(layer, key)
                self.guards.contents(getattr(layer, key))
        return f(*args, **options)

    def allocated(self, shape: Shape) -> StoredArray:
        return arrays.zeros(shape, float)

    def matrix(self, weights: Weights) -> StoredArray:
        numbers = Numbers(float)
        numbers.birth, numbers.made, numbers.size = self.top, self.placer.place(weights), weights.array.size
        numbers.is_shared = True
        self.statements += 1
        return StoredArray(numbers, weights.array.shape, is_writable=False)

    def viewed(self, x: Any, any_length: bool = False) -> Any:
        x = lists.collect(x) if isinstance(x, Lazy) else x
        if (view := stored_list(x)) is None:
            self.guards.everything(x)
            return [self.viewed(item) for item in items_of(x)] if type(x) in (list, tuple) else exported(x)
        column, shape, start = view.column, [view.length], view.start
        if any_length and isinstance(column, Numbers):
            return x
        while isinstance(column, Rows) and column.is_regular and column.width:
            shape, start = [*shape, *column.shape], offset(0, (start, column.width))
            column = column.items
        if isinstance(column, Numbers) and type(view.length) is int:
            return StoredArray(column, tuple(shape), start, is_writable=False)
        return as_array(x)

    def is_stored(self, x: Any) -> bool:
        return type(x) is StoredArray or stored_list(x) is not None

    def listed(self, array: StoredArray) -> list[Any]:
        return StoredList(array.numbers, 0, len(array)).handle()

    def op_of(self, x: Any) -> str:
        column = x.numbers if type(x) is StoredArray else (view := stored_list(x)) and view.column
        source = column.made if isinstance(column, Numbers) else x.statement if isinstance(x, Placed) else None
        return str(getattr(self.origins.op_of(source), "name", ""))

    def logit_of(self, x: Any) -> Any:
        may_be_one = isinstance(x, Placed) or (isinstance(x, Value) and x._operation is WHERE)
        return recorded(self.origins.logit_of(self.placer, operand_of(x))) if may_be_one else None


@lru_cache(maxsize=256)
def _settings(kind: type) -> frozenset[str]:
    """The attributes that our own methods of a layer's class may read."""
    if not hasattr(kind, "_caches"):
        return frozenset()
    members = (getattr(x, "__wrapped__", x) for base in kind.__mro__ if is_ours(base) for x in vars(base).values())
    codes = (code for x in members if isinstance(x, FunctionType) for code in codes_in(x.__code__))
    return frozenset(name for code in codes for name in code.co_names).difference(kind._caches)
