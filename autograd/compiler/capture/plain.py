"""Recorded numbers that are plain ones in eager code.

In a kept loop, `1 / i` is a node. But eagerly `i` is an int, and the division raises at 0. So each recorded number has
the types that eager code may have in its place, and `arithmetic.py` holds an op to their rules.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from autograd.compiler.capture.numbers import Whole, recorded
from autograd.compiler.capture.state import current
from autograd.core.ops import COPY
from autograd.core.value import Value, make_node
from autograd.support.conditions import NOT, Condition
from autograd.support.recording import trace_error

Types = frozenset[type]
VALUE: Types = frozenset([Value])
NARROW_FLOATS: Types = frozenset([np.float32, np.float16])
_INT: Types = frozenset([int])


def types_of(x: Any) -> Types:
    if not isinstance(x, Value):
        return frozenset([float if isinstance(x, float) and not isinstance(x, np.generic) else type(x)])
    known = current().types.get(id(x))
    return known[1] if known else _INT if type(x) is Whole else VALUE


def type_of_items(array: np.ndarray[Any, Any]) -> type | None:
    """The one type of NumPy's that the items have in eager code, if there is one."""
    if array.dtype != object:
        return array.dtype.type  # type: ignore[no-any-return]
    kind, *others = types = types_of(array.item(0)) if array.size else VALUE
    is_one = not others and issubclass(kind, np.generic) and all(types_of(x) == types for x in array.flat)
    return kind if is_one else None


def typed(x: Any, types: Iterable[type], since: int = 0) -> Any:
    """`x` with these types. A node from before the time `since` has a meaning of its own, so it is copied."""
    state, types = current(), frozenset(types)
    if not isinstance(x, Value) or not state.is_active or types == types_of(x) or (type(x) is Whole and types == VALUE):
        return x
    x = _copy(x) if x._order < since else x
    if types == VALUE:
        state.types.pop(id(x), None)
    else:
        state.types[id(x)] = x, types
    return x


def _copy(x: Any) -> Any:
    if type(x) is Whole:
        return recorded(x.statement)
    return NOT(NOT(x)) if isinstance(x, Condition) else make_node(COPY, (x,))


def may_be_plain(*numbers: Any) -> bool:
    """Whether an op on them is recorded here, and may be none in eager code."""
    state, nodes = current(), [x for x in numbers if isinstance(x, Value)]
    is_users = state.is_active and not state.is_in_library
    return is_users and bool(nodes) and all(type(x) is Whole or id(x) in state.types for x in nodes)


def joined(numbers: Iterable[Any], kind: type, is_carried: bool) -> Types:
    """The types of a variable or a list that holds these numbers.

    Most that a loop carries start plain and become Values, and each change of form costs one more recording of the
    round. So they count as Values from the start, until `tell_apart` is called.
    """
    state, samples = current(), {(type(x), isinstance(x, Value) and types_of(x)): x for x in numbers}.values()
    types = frozenset().union(*map(types_of, samples))
    if state.is_in_library:
        return _INT if kind is int else VALUE
    is_open = is_carried and kind is not int and not state.tells_apart and not any(map(is_narrow, types))
    return types | VALUE if is_open else types


def tell_apart() -> None:
    """From here on it matters whether a number is sure to be plain. The open loops and branches begin again."""
    if not (state := current()).tells_apart:
        state.do_in(state.top, lambda: setattr(state, "tells_apart", True))


def is_narrow(kind: type) -> bool:
    """Whether it is a type of NumPy's that rounds or wraps where a program's numbers do not."""
    return kind in NARROW_FLOATS or (issubclass(kind, np.integer) and np.dtype(kind) != np.int64)


def answer(question: Callable[[type], Any], types: Types) -> Any:
    """What `question` says of the type of a number, if that is the same for each that it may have."""
    first, *others = map(question, types)
    if any(other != first for other in others):
        current().suspect_loops()
        raise trace_error("The type of a number from a loop or a branch was tested", "Treat floats and Values alike.")
    return first
