"""`Value`: a float that remembers how it was computed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from autograd.core import ops
from autograd.core.backward import backward, pass_back, sweep
from autograd.core.node import Node, topological_order
from autograd.core.ops import Op
from autograd.support import recording
from autograd.support.copying import reduce_node
from autograd.support.nans import describe_nan

_new = object.__new__
_NUMBERS = (float, int, np.floating, np.integer, np.bool_, Real)
_USE_OPS = (
    "That number would be frozen into the program. Compute with the Value itself; to hold it constant use "
    "stop_gradient(x), as in stop_gradient(maximum(...)) for the shift of a softmax."
)


def as_float(number: Any) -> float:
    """A real number of any Python or NumPy type, as a Python float."""
    if isinstance(number, _NUMBERS):
        return float(number)
    if isinstance(number, np.ndarray) and number.shape == ():
        return as_float(number.item())
    if isinstance(number, Value):
        raise TypeError("Expected a real number but got a Value; use it as it is, or pass its .data.")
    raise TypeError(
        f"Expected one real number, such as 3 or 0.5, but got the {type(number).__name__} {number!r:.40}. "
        "Pass a float; for several numbers, make one Value for each."
    )


def _unary(op: Op) -> Callable[[Value], Value]:
    compute = op.value

    def method(self: Value) -> Value:
        out = _new(Value)
        out._left_data = x = self._data
        try:
            out._data = compute(x)
        except (ArithmeticError, ValueError):
            out._data = op(x)
        out._operation, out._left, out._order = op, self, recording.tick()
        out._right = out._right_data = out._upstream = None
        out._grad, out.label = 0.0, ""
        return out

    method.__doc__ = f"`{op.name}` of this value, as a new node."
    return method


def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Any], Value]:
    compute = op.value

    def method(self: Value, other: Any) -> Value:
        if type(other) is float:
            number = other
        elif isinstance(other, Value):
            number = other._data
        elif type(other) is int or isinstance(other, _NUMBERS):
            number = other = float(other)
        else:
            return NotImplemented  # type: ignore[no-any-return]
        out = _new(Value)
        if reflected:
            out._left, out._right = other, self
            x, y = number, self._data
        else:
            out._left, out._right = self, other
            x, y = self._data, number
        try:
            out._data = compute(x, y)
        except (ArithmeticError, ValueError):
            out._data = op(x, y)
        out._left_data, out._right_data = x, y
        out._operation, out._order = op, recording.tick()
        out._grad, out._upstream, out.label = 0.0, None, ""
        return out

    return method


def _condition(op: Op) -> Callable[[Value, Any], Value]:
    def method(self: Value, other: Any) -> Value:
        return make_node(op, (self, other)) if isinstance(other, (Value, *_NUMBERS)) else NotImplemented

    return method


class Value(Node):
    """One float in a computation graph.

    >>> a, b, c = Value(3), Value(1), Value(-2)
    >>> L = c * (a + 2 * b)
    >>> L.backward()
    >>> L.data, a.grad, b.grad, c.grad
    (-10.0, -2.0, -4.0, 5.0)
    """

    __slots__ = ("label",)

    def __init__(self, data: float, label: str = "") -> None:
        self._data = data if type(data) is float else as_float(data)
        self._operation = self._left = self._right = self._left_data = self._right_data = self._upstream = None
        self._order = recording.tick()
        self._grad = 0.0
        self.label = label

    @property
    def data(self) -> float:
        """The number. Changing it leaves the nodes already computed from it, and their gradients, as they were."""
        if recording.active:
            recording.refuse("The number in a Value was read", _USE_OPS)
        return self._data  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: float) -> None:
        if recording.active:
            recording.refuse("A Value was changed", "A program would not repeat that. Return the new value instead.")
        number = number if type(number) is float else as_float(number)
        if self._operation is not None and self._operation is not ops.COPY and self._numbers():
            self._set_aside()
        self._data = number

    def _set_aside(self) -> None:
        """Become a copy of a twin that keeps the op and its true output, which the op's rule may need."""
        twin = _new(Value)
        for field in (*Node.__slots__, "label"):
            setattr(twin, field, getattr(self, field))
        twin._order -= 0.5  # type: ignore[assignment]
        self._operation, self._left, self._left_data, self._right, self._right_data = (
            ops.COPY,
            twin,
            twin._data,
            None,
            None,
        )

    @property
    def grad(self) -> float:
        """The gradient that `backward()` left here."""
        if recording.active:
            recording.refuse("A .grad was read", "Use grad(f) or value_and_grad(f) inside the compiled function.")
        return self._grad  # type: ignore[no-any-return]

    @grad.setter
    def grad(self, number: float) -> None:
        self._grad = number if type(number) is float else as_float(number)

    @property
    def op(self) -> str:
        """The name of the op that made this value, or "" for a leaf."""
        op = self._step()[0]
        return op.name if op else ""

    @property
    def operands(self) -> tuple[Value | float, ...]:
        """What the op was applied to. Constants are plain floats."""
        return self._step()[1]

    def _step(self) -> tuple[Op | None, tuple[Any, ...], tuple[float, ...]]:
        """The op, its operands and their numbers, all as scalars even inside a dense layer."""
        return self._operation, self._operands(), self._numbers()

    def backward(self) -> None:
        """Add the gradient of this value to the `.grad` of each leaf, and set that of each inner node."""
        if recording.active:
            recording.refuse("backward() was called", "Compile grad(f) or value_and_grad(f) instead.")
        if backward(self) or self._data != self._data:
            nodes = topological_order((self,))
            warnings.warn(f"In backward(), {describe_nan(nodes, sweep(nodes))}.", RuntimeWarning, stacklevel=2)

    __add__, __radd__ = _binary(ops.ADD), _binary(ops.ADD, reflected=True)
    __sub__, __rsub__ = _binary(ops.SUB), _binary(ops.SUB, reflected=True)
    __mul__, __rmul__ = _binary(ops.MUL), _binary(ops.MUL, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.DIV), _binary(ops.DIV, reflected=True)
    _to_value, _to_constant, __rpow__ = _binary(ops.POW), _binary(ops.POWER), _binary(ops.POW, reflected=True)
    __neg__, __abs__ = _unary(ops.NEG), _unary(ops.ABS)

    def __pow__(self, exponent: Any) -> Value:
        return self._to_value(exponent) if isinstance(exponent, Value) else self._to_constant(exponent)

    def __pos__(self) -> Value:
        return self

    exp, expm1, log, log1p = _unary(ops.EXP), _unary(ops.EXPM1), _unary(ops.LOG), _unary(ops.LOG1P)
    sin, cos, tan, atan = _unary(ops.SIN), _unary(ops.COS), _unary(ops.TAN), _unary(ops.ATAN)
    sqrt, erf, tanh = _unary(ops.SQRT), _unary(ops.ERF), _unary(ops.TANH)
    sigmoid, relu, softplus = _unary(ops.SIGMOID), _unary(ops.RELU), _unary(ops.SOFTPLUS)
    arctan, fabs, conjugate = atan, __abs__, __pos__  # the methods that NumPy looks for in an object array

    __lt__, __le__ = _condition(ops.LESS), _condition(ops.LESS_EQUAL)
    __gt__, __ge__ = _condition(ops.GREATER), _condition(ops.GREATER_EQUAL)

    def __bool__(self) -> bool:
        if recording.active:
            recording.refuse(
                "Python branched on a Value",
                "The program would always take this branch. Use where(condition, a, b), maximum, minimum, clip or "
                "take, and combine conditions with &, | and ~. Compare an array of Values element by element.",
            )
        return bool(self._data)

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _NUMBERS):
            raise TypeError(f"== on a Value goes by identity. Write v.data == {other}, or equal(v, {other}).")
        return self is other if isinstance(other, Value) else NotImplemented

    def __float__(self) -> NoReturn:
        raise TypeError(
            "Turning a Value into a float would cut the graph. Write x.exp() or autograd.exp(x) for math.exp(x), "
            "and so on, or x.data for the plain number."
        )

    def __index__(self) -> NoReturn:
        raise TypeError("A Value cannot serve as an integer. To index with it, write take(values, index).")

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        if recording.this_thread.recording is not None:
            return f"Value(<recorded>{label})"
        return f"Value(data={self._data!r}, grad={self._grad!r}{label})"

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_node(self, {"_grad": self._grad, "label": self.label, **getattr(self, "__dict__", {})})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Let NumPy numbers, arrays and functions meet a `Value`."""
        if method == "__call__" and not options and ufunc in _UFUNCS:
            return elementwise(_UFUNCS[ufunc], *inputs)
        boxed = (np.array(x, dtype=object) if isinstance(x, Value) else x for x in inputs)
        return getattr(ufunc, method)(*boxed, **options)

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Value:
        return make_node(op, operands)

    _pass_back = pass_back


class Condition(Value):
    """The result of a comparison: a `Value` that is 0 or 1, and that combines with `&`, `|` and `~`."""

    __slots__ = ()

    __and__ = __rand__ = _condition(ops.AND)
    __or__ = __ror__ = _condition(ops.OR)
    __hash__ = object.__hash__

    def __invert__(self) -> Value:
        return make_node(ops.NOT, (self,))

    def __eq__(self, other: object) -> bool:
        """Conditions compare as the truth values that they stand for, as in `(a > 0) != (b > 0)`."""
        return bool(self) == bool(other) if isinstance(other, (Condition, bool, np.bool_)) else super().__eq__(other)

    def __repr__(self) -> str:
        return super().__repr__() if recording.this_thread.recording else f"Condition({bool(self._data)})"


def make_node(op: Op, operands: tuple[Any, ...]) -> Value:
    """The node `op(*operands)`, for any number of Values and numbers."""
    operands = tuple([x if isinstance(x, Value) else as_float(x) for x in operands])
    numbers = tuple([x if type(x) is float else x._data for x in operands])
    out = _new(Condition if op in ops.CONDITIONS else Value)
    out._data = float(op(*numbers))
    if len(operands) > 2:
        out._left, out._right, out._left_data, out._right_data = operands, None, numbers, None
    else:
        out._left, out._right = (*operands, None)[:2]
        out._left_data, out._right_data = (*numbers, None)[:2]
    out._operation, out._order = op, recording.tick()
    out._grad, out._upstream, out.label = 0.0, None, ""
    return out


def elementwise(op: Op, *arguments: Any) -> Any:
    """Apply `op` to Values and numbers, or element by element to sequences and arrays of either."""
    if op is ops.POW and isinstance(arguments[1], _NUMBERS):
        op = ops.POWER
    if not any(hasattr(x, "__len__") and not isinstance(x, (str, bytes)) for x in arguments):
        out = op(*[x if isinstance(x, Value) else as_float(x) for x in arguments])
        return np.bool_(out) if type(out) is bool else out  # ~True would be -2
    arrays = [np.asarray(x) for x in arguments]
    if op.array is not None and all(array.dtype.kind in "biuf" for array in arrays):
        with np.errstate(all="ignore"):
            return op.array(*(array.astype(float) for array in arrays))
    shape, places = broadcast(arrays)
    results = [elementwise(op, *operands) for operands in places]
    return np.array(results, dtype=object if any(isinstance(x, Value) for x in results) else None).reshape(shape)[()]


def broadcast(arguments: Sequence[Any]) -> tuple[tuple[int, ...], Iterator[tuple[Any, ...]]]:
    """The shape that the arguments broadcast to, and their elements at each place in it."""
    arrays = np.broadcast_arrays(*arguments)
    return arrays[0].shape, zip(*(array.ravel().tolist() for array in arrays), strict=True)


_UFUNCS: dict[Any, Op] = {op.array: op for op in reversed(ops.OPS.values()) if isinstance(op.array, np.ufunc)}
_UFUNCS |= {np.maximum: ops.MAXIMUM, np.minimum: ops.MINIMUM}
del _UFUNCS[np.equal]  # `array == v` goes by identity, as `v == v` does
