"""Dense steps: nodes that hold all the units of a layer at once.

`W·x + b` and the activation after it are one `Vector` each, computed by NumPy. A unit becomes a `Value`, an `Element`,
only when someone asks for it. Like the rules in the op table, the functions here work on arrays, for `backward()`, and
on nodes, for a gradient that is a graph.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograd.core import ops, value
from autograd.core.backward import Gradients, Node, pass_back
from autograd.core.ops import Op
from autograd.core.value import Value
from autograd.functions.reductions import DOT, MAXIMUM
from autograd.support import recording
from autograd.support.conditions import GREATER, LESS
from autograd.support.copying import reduce_node
from autograd.support.selected import Gradient, Selected, add, chain, only_if, settle
from autograd.weights import Array, Products, Version, Weight, Weights

_is_node = partial(type.__instancecheck__, Node)


def _operator(op: Op, reflected: bool = False) -> Callable[..., Any]:
    return lambda self, *other: self._apply(op, (*other, self) if reflected else (self, *other))


class Vector(Node):
    """A node whose data is a one-dimensional array. Its operators work unit by unit."""

    __slots__ = ("_data", "_elements", "_grad", "_labels", "_left", "_left_data", "_operation", "_order")
    _right = _right_data = None
    __array_ufunc__ = None

    def __init__(self, op: Op, operands: tuple[Any, ...], numbers: tuple[Any, ...], data: Array) -> None:
        self._operation, self._left, self._left_data = op, operands, numbers
        self._grad = 0.0  # or the `Arrivals` of the latest backward()
        self._data, self._order = data, next(value.clock)
        self._elements: dict[int, weakref.ref[Element]] = {}  # weak, or the graph would have cycles
        self._labels: dict[int, str] | None = None  # those of the elements, which may not live as long

    def __len__(self) -> int:
        return len(self._data)

    __add__, __radd__ = _operator(ops.ADD), _operator(ops.ADD, reflected=True)
    __sub__, __rsub__ = _operator(ops.SUB), _operator(ops.SUB, reflected=True)
    __mul__, __rmul__ = _operator(ops.MUL), _operator(ops.MUL, reflected=True)
    __truediv__, __rtruediv__ = _operator(ops.DIV), _operator(ops.DIV, reflected=True)
    __neg__, __abs__ = _operator(ops.NEG), _operator(ops.ABS)
    __lt__, __gt__ = _operator(LESS), _operator(GREATER)

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Vector:
        numbers = tuple([x._data if type(x) is Vector else x for x in operands])
        return Vector(op, operands, numbers, np.asarray(_quietly(op.array, *numbers), dtype=float))

    def _operands(self) -> tuple[Any, ...]:
        """Those that are nodes. The constants among `_left` may be arrays."""
        return tuple(filter(_is_node, self._left))

    def _visit_many(self, gradients: Gradients, upstream: Arrivals) -> None:
        self.check_current()
        self.visit(gradients, upstream, self._data, self._left_data)

    @np.errstate(all="ignore")
    def visit(
        self,
        gradients: Gradients,
        upstream: Arrivals,
        out: Any,
        inputs: Sequence[Any],
        wanted: Container[Node] | None = None,
    ) -> None:
        """Run the rule on numbers, or else on nodes and towards those that are `wanted`."""
        op, whole = self._operation, upstream.gather()
        slopes = op.rule(out, *inputs)
        if type(whole) is Selected and op in VECTOR_OPS:
            slopes = _where_selected(op, slopes, whole.condition)
        if wanted is not None and op is STACK:
            slopes = [slope and partial(_as_graph, slope) for slope in slopes]
        for operand, local in zip(self._left, slopes, strict=True):
            if isinstance(operand, Node) and (wanted is None or operand in wanted or type(operand) is Weights):
                pass_back(gradients, operand, upstream, local)

    def check_current(self) -> None:
        """Raise if this node was computed from weights that have changed since."""
        if type(self._left[0]) is Weights and self._left[0]._version is not self._left_data[0]:
            raise RuntimeError(
                "A layer's weights changed after this graph was computed, so its gradient is out of date. "
                "Call backward() before the update, or run the forward pass again."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {"_grad": self._grad, "_elements": {}, "_labels": self._labels and dict(self._labels)})


@np.errstate(all="ignore")
def _quietly(function: Any, *arguments: Any) -> Any:
    return function(*arguments)


class Element(Value):
    """One unit of a `Vector`. It presents itself as the scalar op that the vector stands for."""

    __slots__ = ("__weakref__",)

    def __init__(self, vector: Vector, index: int) -> None:
        self._operation, self._left, self._left_data = ELEMENT, (vector, index), ()
        self._right = self._right_data = None
        self._data, self._order = vector._data.item(index), next(value.clock)

    @property
    def label(self) -> str:
        vector, index = self._left
        return vector._labels.get(index, "") if vector._labels else ""

    @label.setter
    def label(self, label: str) -> None:
        vector, index = self._left
        if vector._labels is None:
            vector._labels = {}
        vector._labels[index] = label

    @property
    def _grad(self) -> float:
        vector, index = self._left
        return float(vector._grad and vector._grad.total()[index])

    @_grad.setter
    def _grad(self, number: float) -> None:
        """`backward()` has no need of this: the vector's gradient already includes that of its elements."""

    @Value.grad.setter  # type: ignore[attr-defined, untyped-decorator]
    def grad(self, number: float) -> None:
        vector, index = self._left
        total = vector._grad.total().copy() if vector._grad else np.zeros(len(vector))
        total[index] = number
        vector._grad = Arrivals(len(vector), total)

    @property
    def op(self) -> str:
        op = self._left[0]._operation
        return str(_AS_SCALARS.get(op, op).name)

    @property
    def operands(self) -> tuple[Value | float, ...]:
        return scalar_step(self)[1]

    def _operands(self) -> tuple[Any, ...]:
        return self._left[:1]  # type: ignore[no-any-return]

    def _visit_many(self, gradients: Gradients, upstream: Any) -> None:
        pass_back(gradients, self._left[0], upstream, _IntoUnit(self._left))

    def __reduce__(self) -> tuple[Any, ...]:
        return element, self._left, (None, {"_data": self._data})


class _IntoUnit(tuple[Vector, int]):
    """The local gradient of an element: 1 for its own unit of the vector, and nothing for the others."""

    def __call__(self, upstream: Any) -> Arrivals:
        vector, index = self
        return Arrivals(len(vector._data), units={index: upstream})

    __rmul__ = __call__  # type: ignore[assignment]


def operands_of(node: Node) -> tuple[Any, ...]:
    """All the operands of any node, with the constants of a vector and the index of an element."""
    return node._left if isinstance(node, (Vector, Element)) else node._operands()


def scalar_step(node: Any) -> tuple[Op | None, tuple[Any, ...], tuple[float, ...]]:
    """The op of a `Value`, its operands and their numbers, all as scalars even inside a dense layer."""
    if type(node) is not Element:
        return node._operation, node._operands(), node._numbers()
    vector, i = node._left
    op, operands, numbers = vector._operation, vector._left, vector._left_data
    if op is ANY:
        return MAXIMUM, tuple(elements(operands[0])), tuple(numbers[0].tolist())
    if op not in (DENSE, TRANSPOSED):
        return op, tuple(element(x, i) for x in operands), tuple(element(x, i) for x in numbers)
    (weights, x, *bias), (version, inputs, *_) = operands, numbers
    width = weights.array.shape[1]
    if op is DENSE:  # the bias is a weight on a constant input
        indices, used, bias = range(i * width, (i + 1) * width), version.matrix[i].tolist(), bias * version.biased
        used += [version.bias.item(i) for _ in bias]
    else:
        indices, used = range(i, weights.array.size, width), version.matrix[:, i].tolist()
    return DOT, (*map(weights.view, indices), *elements(x), *bias), (*used, *inputs.tolist(), *bias)


def element(vector: Any, index: int) -> Any:
    """One unit of a vector or an array. A plain number stands for every unit."""
    if type(vector) is not Vector:
        return float(vector[index] if isinstance(vector, np.ndarray) else vector)
    if vector._operation is STACK:
        return vector._left[index]
    known = vector._elements.get(index)
    out = known() if known else None
    if out is None:
        out = Element(vector, index)
        vector._elements[index] = weakref.ref(out)
    return out


def elements(vector: Vector | Array) -> list[Any]:
    return [element(vector, index) for index in range(len(vector))]


def stack(values: Sequence[Any]) -> Vector | Array:
    """Values and floats as one vector; an array, if all are constants."""
    if not any(isinstance(x, Value) for x in values):
        return np.array(values, dtype=float)
    if type(values[0]) is Element:  # the outputs of a layer, handed on as they came?
        source: Vector = values[0]._left[0]
        if len(source) == len(values) and all(
            type(x) is Element and x._left[0] is source and x._left[1] == i and x._data == source._data[i]
            for i, x in enumerate(values)
        ):
            return source
    operands = tuple([x if isinstance(x, Value) else float(x) for x in values])
    numbers = tuple([x._data if isinstance(x, Value) else x for x in operands])
    return Vector(STACK, operands, numbers, np.array(numbers))


def _times(matrix: Array, x: Array) -> Any:
    # BLAS's threads would spin on for a tenth of a second, on the cores that the compiled code is about to need.
    return np.einsum("ij,j", matrix, x) if recording.active and recording.this_thread.recording else matrix.dot(x)


def dense(weights: Weights | Version, x: Any, bias: float = 1.0) -> Any:
    """W·x + bias·b. `bias` is 1, or 0 inside a gradient."""
    if isinstance(weights, Version):
        return _times(weights.matrix, x) + weights.bias if bias and weights.biased else _times(weights.matrix, x)
    numbers = weights.version(), x._data if type(x) is Vector else x, bias
    return Vector(DENSE, (weights, x, bias), numbers, _quietly(dense, *numbers))


def transposed(weights: Weights | Version, x: Any) -> Any:
    """Wᵀ·x."""
    if isinstance(weights, Version):
        return _times(weights.matrix.T, x)
    numbers = weights.version(), x._data if type(x) is Vector else x
    return Vector(TRANSPOSED, (weights, x), numbers, _quietly(transposed, *numbers))


def _where_selected(op: Op, slopes: Sequence[Any], units: Any) -> Sequence[Any]:
    """The local gradients, with None for each operand that none of the selected `units` depends on."""
    if op is STACK:
        return [None if only_if(element(units, i)) is None else slope for i, slope in enumerate(slopes)]
    if type(units) is np.ndarray and not np.count_nonzero(units):
        return slopes[0], None, *slopes[2:]
    return slopes


def _across(multiply: Callable[[Any], Any], upstream: Any) -> Arrivals:
    """A gradient that has crossed a matrix counts if that of any unit did."""
    units = upstream.condition if type(upstream) is Selected else True
    downstream = multiply(settle(upstream))
    size = len(downstream)
    if type(units) is Vector:
        condition = Vector(ANY, (units, size), (units._data, size), np.full(size, float(units._data.any())))
        downstream = Selected(condition, downstream, zeroed=True)
    return Arrivals(size, downstream)


def _dense_rule(out: Any, weights: Any, x: Any, bias: float) -> tuple[Any, ...]:
    return (
        lambda upstream: Products([(settle(upstream), x, bias)], weights.biased),
        partial(_across, partial(transposed, weights)),
        None,
    )


def _transposed_rule(out: Any, weights: Any, x: Any) -> tuple[Any, ...]:
    return lambda upstream: Products([(x, settle(upstream), 0.0)], weights.biased), partial(
        _across, partial(dense, weights, bias=0.0)
    )


# The local gradients of these ops are matrices. Each is given as a function from upstream to downstream.
DENSE = ops.define("dense", dense, None, _dense_rule)
TRANSPOSED = ops.define("transposed", transposed, None, _transposed_rule)
STACK = ops.define("stack", stack, None, lambda out, *xs: [partial(_unit, index=i) for i in range(len(xs))])
ELEMENT = ops.define("element", element, None, lambda out, vector, index: (_IntoUnit((vector, index)), None))
ANY = ops.define("any", np.any, None, ops.flat)
VECTOR_OPS = frozenset({DENSE, TRANSPOSED, STACK, ELEMENT, ANY})
_AS_SCALARS = {DENSE: DOT, TRANSPOSED: DOT, ANY: MAXIMUM}


def _unit(gradient: Any, index: int) -> Any:
    if type(gradient) is not Selected:
        return element(gradient, index)
    local = only_if(element(gradient.condition, index))
    return None if local is None else chain(element(gradient.gradient, index), local)


def _as_graph(local: Callable[[Any], Any], upstream: Any) -> Gradient:
    return Gradient(local(upstream))


class Arrivals:
    """The gradient of a vector, as it arrives: for the whole, and for single units."""

    __slots__ = ("size", "units", "whole")

    def __init__(self, size: int, whole: Any = None, units: dict[int, Any] | None = None) -> None:
        self.size, self.whole, self.units = size, whole, units or {}

    def __mul__(self, local: Any) -> Any:
        """It needs `gather` to have been called."""
        return local(self.whole) if callable(local) else Arrivals(self.size, chain(self.whole, local))

    def __iadd__(self, other: Arrivals) -> Arrivals:
        if other.whole is not None:
            self.whole = other.whole if self.whole is None else add(self.whole, other.whole)
        for index, part in other.units.items():
            self.units[index] = add(self.units.get(index), part)
        return self

    def gather(self) -> Any:
        """All of it as one gradient. A unit that nothing reached counts as not selected."""
        if self.units:
            parts = [self.units.get(index) for index in range(self.size)]
            gradient: Any = stack([0.0 if part is None else settle(part) for part in parts])
            if any(part is None or type(part) is Selected for part in parts):
                reached = [part.condition if type(part) is Selected else part is not None for part in parts]
                gradient = Selected(stack(reached), gradient, zeroed=True)
            self.whole, self.units = add(self.whole, gradient), {}
        return self.whole

    def total(self) -> Any:
        return settle(self.gather())


def gradient_of(node: Value, gradients: dict[Node, Any]) -> Any:
    """Look up any `Value` in the result of a sweep, even a weight or a hidden unit. None if nothing reached it."""
    if isinstance(node, Element):
        vector, index = node._left
        return _unit(gradients[vector].gather(), index) if vector in gradients else None
    gradient = gradients.get(node)
    if isinstance(node, Weight) and node._weights in gradients:
        row, column = divmod(node._index, node._weights.array.shape[1])
        for upstream, x, bias in gradients[node._weights].terms:
            gradient = add(gradient, element(upstream, row) * (element(x, column) if column < len(x) else bias))
    return gradient
