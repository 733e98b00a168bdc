"""Dense steps: nodes that hold all the units of a layer at once.

`W·x + b` and the activation after it are one `Vector` each, computed by NumPy. A unit becomes a `Value`, an `Element`,
only when someone asks for it. Like the rules in the op table, the functions here work on arrays, for `backward()`, and
on nodes, for a gradient that is a graph.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.node import Node
from autograd.core.ops import Op, Selected
from autograd.core.value import Value
from autograd.support import recording
from autograd.support.copying import reduce_node
from autograd.support.selected import add, chain, settle
from autograd.weights import Array, Products, Version, Weight, Weights


def _operator(op: Op, reflected: bool = False) -> Callable[..., Any]:
    return lambda self, *other: self._apply(op, (*other, self) if reflected else (self, *other))


class Vector(Node):
    """A node whose data is a one-dimensional array. Its operators work unit by unit."""

    __slots__ = ("_elements",)
    __array_ufunc__ = None

    def __init__(self, op: Op, operands: tuple[Any, ...], numbers: tuple[Any, ...], data: Array) -> None:
        self._operation, self._left, self._left_data = op, operands, numbers
        self._right = self._right_data = self._upstream = None
        self._grad = 0.0  # or the `Arrivals` of the latest backward()
        self._data, self._order = data, recording.tick()
        self._elements: dict[int, weakref.ref[Element]] = {}  # weak, or the graph would have cycles

    def __len__(self) -> int:
        return len(self._data)

    __add__, __radd__ = _operator(ops.ADD), _operator(ops.ADD, reflected=True)
    __sub__, __rsub__ = _operator(ops.SUB), _operator(ops.SUB, reflected=True)
    __mul__, __rmul__ = _operator(ops.MUL), _operator(ops.MUL, reflected=True)
    __truediv__, __rtruediv__ = _operator(ops.DIV), _operator(ops.DIV, reflected=True)
    __neg__, __abs__ = _operator(ops.NEG), _operator(ops.ABS)
    __lt__, __gt__ = _operator(ops.LESS), _operator(ops.GREATER)

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Vector:
        numbers = tuple([x._data if type(x) is Vector else x for x in operands])
        return Vector(op, operands, numbers, np.asarray(_quietly(op.array, *numbers), dtype=float))

    def _pass_back(self, gradients: dict[Node, Any]) -> None:
        _quietly(pass_back, self, self._data, self._left_data, gradients)

    def _check_current(self) -> None:
        if type(self._left[0]) is Weights and self._left[0]._version is not self._left_data[0]:
            raise RuntimeError(
                "A layer's weights changed after this graph was computed, so its gradient is out of date. "
                "Call backward() before the update, or run the forward pass again."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {"_grad": self._grad, "_elements": {}})


@np.errstate(all="ignore")
def _quietly(function: Any, *arguments: Any) -> Any:
    return function(*arguments)


class Element(Value):
    """One unit of a `Vector`. It presents itself as the scalar op that the vector stands for."""

    __slots__ = ("__weakref__",)

    def __init__(self, vector: Vector, index: int) -> None:
        self._operation, self._left, self._left_data = ELEMENT, (vector, index), ()
        self._right = self._right_data = self._upstream = None
        self._data, self._order, self.label = vector._data.item(index), recording.tick(), ""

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

    def _step(self) -> tuple[Op | None, tuple[Any, ...], tuple[float, ...]]:
        vector, i = self._left
        if vector._operation is ANY:
            return ops.MAXIMUM, tuple(elements(vector._left[0])), tuple(vector._left_data[0].tolist())
        if vector._operation not in (DENSE, TRANSPOSED):
            return (
                vector._operation,
                tuple(element(x, i) for x in vector._left),
                tuple(element(x, i) for x in vector._left_data),
            )
        (weights, x, *bias), (version, numbers, *_) = vector._left, vector._left_data
        width = weights.array.shape[1]
        if vector._operation is DENSE:  # the bias is a weight on a constant input
            indices, used = range(i * width, (i + 1) * width), [*version.matrix[i].tolist(), version.bias.item(i)]
        else:
            indices, used = range(i, weights.array.size, width), version.matrix[:, i].tolist()
        return ops.DOT, (*map(weights.view, indices), *elements(x), *bias), (*used, *numbers.tolist(), *bias)

    def _pass_back(self, gradients: dict[Node, Any]) -> None:
        pass_back(self, None, (), gradients)

    def __reduce__(self) -> tuple[Any, ...]:
        return element, self._left, (None, {"_data": self._data, "label": self.label})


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
        return _times(weights.matrix, x) + weights.bias if bias else _times(weights.matrix, x)
    numbers = weights.version(), x._data if type(x) is Vector else x, bias
    return Vector(DENSE, (weights, x, bias), numbers, _quietly(dense, *numbers))


def transposed(weights: Weights | Version, x: Any) -> Any:
    """Wᵀ·x."""
    if isinstance(weights, Version):
        return _times(weights.matrix.T, x)
    numbers = weights.version(), x._data if type(x) is Vector else x
    return Vector(TRANSPOSED, (weights, x), numbers, _quietly(transposed, *numbers))


def _under_any(upstream: Any, downstream: Any) -> Any:
    """A gradient that has crossed a matrix counts if that of any unit did."""
    if type(upstream) is not Selected:
        return downstream
    units = upstream.condition
    if type(units) is not Vector:
        return downstream if np.count_nonzero(units) else None
    size = len(downstream)
    condition = Vector(ANY, (units, size), (units._data, size), np.full(size, float(units._data.any())))
    return Selected(condition, downstream, zeroed=True)


def _dense_rule(upstream: Any, weights: Any, x: Any, bias: float) -> tuple[Any, Callable[[], Any]]:
    return (upstream, x, bias), lambda: transposed(weights, upstream)


def _transposed_rule(upstream: Any, weights: Any, x: Any) -> tuple[Any, Callable[[], Any]]:
    return (x, upstream, 0.0), lambda: dense(weights, upstream, 0.0)


# The local gradients of these ops are matrices, so their rules take the upstream gradient. The two with weights return
# a term of `Products` and the gradient of x, put off until it is known to be needed.
DENSE = ops.define("dense", dense, None, _dense_rule)
TRANSPOSED = ops.define("transposed", transposed, None, _transposed_rule)
STACK = ops.define("stack", stack, None, lambda upstream, *xs: [_unit(upstream, i) for i in range(len(xs))])
ELEMENT = ops.define("element", element, None, lambda upstream, vector, index: (upstream,))
ANY = ops.define("any", np.any, None, lambda upstream, units, size: (None, None))
VECTOR_OPS = frozenset({DENSE, TRANSPOSED, STACK, ELEMENT, ANY})
_AS_SCALARS = {DENSE: ops.DOT, TRANSPOSED: ops.DOT, ANY: ops.MAXIMUM}


def _unit(gradient: Any, index: int) -> Any:
    if type(gradient) is not Selected:
        return element(gradient, index)
    local = ops.only_if(element(gradient.condition, index))
    return None if local is None else chain(element(gradient.gradient, index), local)


class Arrivals:
    """The gradient of a vector, as it arrives: for the whole, and for single units."""

    __slots__ = ("size", "units", "whole")

    def __init__(self, size: int, whole: Any = None) -> None:
        self.size, self.whole = size, whole
        self.units: dict[int, Any] = {}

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


def pass_back(
    node: Node, out: Any, inputs: Sequence[Any], gradients: dict[Node, Any], wanted: set[Node] | None = None
) -> None:
    """One step of the chain rule at a vector or an element, with `out` and `inputs` either numbers or nodes."""
    op, operands = node._operation, node._left
    if op is ELEMENT:
        vector, index = operands
        if vector not in gradients:
            gradients[vector] = Arrivals(len(vector))
        units = gradients[vector].units
        units[index] = add(units.get(index), gradients[node])
        return
    upstream = gradients[node].gather()
    if op is DENSE or op is TRANSPOSED:
        term, downstream = op.rule(settle(upstream), *inputs)
        weights, x = operands[:2]
        if weights not in gradients:
            gradients[weights] = Products()
        gradients[weights].terms.append(term)
        if type(x) is Vector and (wanted is None or x in wanted):
            _deliver(x, _under_any(upstream, downstream()), gradients)
        return
    direct = op in VECTOR_OPS
    for operand, local in zip(operands, op.rule(upstream if direct else out, *inputs), strict=True):
        if local is not None and isinstance(operand, Node) and (wanted is None or operand in wanted):
            _deliver(operand, local if direct else chain(upstream, local), gradients)


def _deliver(node: Node, gradient: Any, gradients: dict[Node, Any]) -> None:
    if gradient is None:
        return
    if type(node) is not Vector:
        gradients[node] = add(gradients.get(node), gradient)
    elif node in gradients:
        gradients[node].whole = add(gradients[node].whole, gradient)
    else:
        gradients[node] = Arrivals(len(node._data), gradient)


def gradient_of(value: Value, gradients: dict[Node, Any]) -> Any:
    """Look up any `Value` in the result of a sweep, even a weight or a hidden unit. None if nothing reached it."""
    if isinstance(value, Element):
        vector, index = value._left
        return _unit(gradients[vector].gather(), index) if vector in gradients else None
    gradient = gradients.get(value)
    if isinstance(value, Weight) and value.weights in gradients:
        row, column = divmod(value.index, value.weights.array.shape[1])
        for upstream, x, bias in gradients[value.weights].terms:
            gradient = add(gradient, element(upstream, row) * (element(x, column) if column < len(x) else bias))
    return gradient
