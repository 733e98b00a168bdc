"""A float that remembers how it was computed. Read this file first, then `ops.py`, then `backward.py`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, repeat, starmap
from math import isnan
from numbers import Real
from typing import Any

import numpy as np

from autograd.core import ops
from autograd.core.backward import Node, backward
from autograd.core.ops import Op
from autograd.support.extending import Extended

clock: Iterator[int] = count(1)  # `next(clock)` gives 1, 2, 3, ..., to number the nodes as they are made


class Value(Node, Extended):
    """One number in a computation graph: a leaf that you made, or the result of an op on its operands.

    >>> a, b, c = Value(3), Value(1), Value(-2)
    >>> L = c * (a + 2 * b)
    >>> L.backward()
    >>> L.data, a.grad, b.grad, c.grad
    (-10.0, -2.0, -4.0, 5.0)
    """

    __slots__ = (  # noqa: RUF023  # in the order of telling
        "_data",  # the number
        "_grad",  # the gradient that backward() left here
        "_operation",  # the Op that made it, or None for a leaf
        "_left",  # the first operand: a Value, or a constant as a plain float. Of three or more, a tuple of them all
        "_right",  # the second of two operands, or else None
        "_left_data",  # the numbers that the operands held, so that changing one later cannot bend the gradient
        "_right_data",
        "_order",  # when it was made, which is always after its operands
        "label",
    )

    def __init__(self, data: float, label: str = "", _op: object = None) -> None:
        if _op is not None or (type(label) is not str and isinstance(label, (tuple, list, set))):  # micrograd's call
            raise TypeError("A Value takes a label, not operands. To add an op, use autograd.primitive(f, derivative).")
        self._data = data if type(data) is float else as_float(data)
        self._operation = self._left = self._right = self._left_data = self._right_data = None
        self._grad, self._order, self.label = 0.0, next(clock), label

    # For `a + b` Python calls `a.__add__(b)`. The operators differ only in their op, so `_binary` writes each method:
    # read `method` as `def __add__(self, other)`, with `op` as ADD.

    @staticmethod
    def _binary(op: Op, reflected: bool = False) -> Callable[[Value, Any], Value]:
        compute = op.value

        def method(self: Value, other: Any) -> Value:
            if type(other) is Value:  # the two usual cases come first, as `type` is quicker than `isinstance`
                number = other._data
            elif type(other) is float:
                number = other
            elif isinstance(other, Value):
                number = other._data
            elif isinstance(other, NUMBERS):
                number = other = float(other)
            else:
                return self._with_other(op, other, reflected)
            out = next(_blanks)  # a new Value, whose fields are yet to be filled
            if reflected:  # for `2 * b` Python calls `b.__rmul__(2)`
                out._left, out._right = other, self
                out._left_data = x = number
                out._right_data = y = self._data
            else:
                out._left, out._right = self, other
                out._left_data = x = self._data
                out._right_data = y = number
            try:
                out._data = compute(x, y)
            except (ArithmeticError, ValueError):  # Python raises at 1 / 0, where the op gives inf
                out._data = op(x, y)
            out._operation = op
            out._order = next(clock)
            out._grad, out.label = 0.0, ""
            return out

        return method

    @staticmethod
    def _unary(op: Op) -> Callable[[Value], Value]:
        """The same for one operand."""
        compute = op.value

        def method(self: Value) -> Value:
            out, x = next(_blanks), self._data
            try:
                out._data = compute(x)
            except (ArithmeticError, ValueError):
                out._data = op(x)
            out._operation, out._left, out._left_data = op, self, x
            out._right = out._right_data = None
            out._grad, out._order, out.label = 0.0, next(clock), ""
            return out

        method.__doc__ = f"`{op.name}` of this value, as a new node."
        return method

    __add__, __radd__ = _binary(ops.ADD), _binary(ops.ADD, reflected=True)
    __sub__, __rsub__ = _binary(ops.SUB), _binary(ops.SUB, reflected=True)
    __mul__, __rmul__ = _binary(ops.MUL), _binary(ops.MUL, reflected=True)
    __truediv__, __rtruediv__ = _binary(ops.DIV), _binary(ops.DIV, reflected=True)
    _to_constant_power = _binary(ops.POW_CONSTANT)

    def __pow__(self, exponent: Any) -> Value:
        return self._to_power(exponent) if isinstance(exponent, Value) else self._to_constant_power(exponent)

    __neg__, __abs__ = _unary(ops.NEG), _unary(ops.ABS)
    exp, log, sqrt = _unary(ops.EXP), _unary(ops.LOG), _unary(ops.SQRT)
    sin, cos = _unary(ops.SIN), _unary(ops.COS)

    def backward(self) -> None:
        """Add the gradient of this value to the `.grad` of each leaf, and set that of each inner node."""
        met_nan = backward(self)  # the function in `backward.py`, which does all the work
        if met_nan or isnan(self._data):
            self._warn_of_nan()

    @property
    def data(self) -> float:
        """The number. Changing it leaves the nodes already computed from it, and their gradients, as they were."""
        return self._data  # type: ignore[no-any-return]

    @data.setter
    def data(self, number: float) -> None:
        number = number if type(number) is float else as_float(number)
        if self._operation is not None:
            self._keep_result()
        self._data = number

    @property
    def grad(self) -> float:
        """The gradient that `backward()` left here."""
        return self._grad  # type: ignore[no-any-return]

    @grad.setter
    def grad(self, number: float) -> None:
        self._grad = number if type(number) is float else as_float(number)

    @property
    def op(self) -> str:
        """The name of the op that made this value, or "" for a leaf."""
        return self._operation.name if self._operation else ""

    @property
    def operands(self) -> tuple[Value | float, ...]:
        """What the op was applied to. Constants are plain floats."""
        return self._operands()

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Value:
        return make_node(op, operands)

    def __repr__(self) -> str:
        label = f", label={self.label!r}" if self.label else ""
        return f"Value(data={self._data!r}, grad={self._grad!r}{label})"

    # Comparisons, more functions and these are added from outside the core, as `support/extending.py` explains.
    _warn_of_nan: Callable[[], None]  # names the op at which a NaN began
    _keep_result: Callable[[], None]  # sets the op's true result aside, as its rule may need that
    _with_other: Callable[..., Value]  # deals with an operand that is no single number, such as an array
    _to_power: Callable[[Value], Value]  # `**` where the exponent needs a gradient too


NUMBERS = (float, int, np.floating, np.integer, np.bool_, Real)
blank = object.__new__  # it makes an object and skips `__init__`
_blanks: Iterator[Value] = starmap(blank, repeat((Value,)))  # each is `blank(Value)`, only made quicker


def make_node(op: Op, operands: tuple[Any, ...]) -> Value:
    """The node `op(*operands)`, for any number of Values and numbers. `_binary` and `_unary` are shortcuts."""
    operands = tuple([x if isinstance(x, Value) else as_float(x) for x in operands])
    numbers = tuple([x if type(x) is float else x._data for x in operands])
    out = blank(op.node_type or Value)
    if len(operands) > 2:
        out._left, out._right, out._left_data, out._right_data = operands, None, numbers, None
    else:
        out._left, out._right = (*operands, None)[:2]
        out._left_data, out._right_data = (*numbers, None)[:2]
    out._data, out._operation = float(op(*numbers)), op
    out._grad, out._order, out.label = 0.0, next(clock), ""
    return out


def as_float(number: Any) -> float:
    """A real number of any Python or NumPy type, as a Python float."""
    if isinstance(number, NUMBERS):
        return float(number)
    if type(number) is np.ndarray and number.shape == ():
        return as_float(number.item())
    if isinstance(number, Value):
        raise TypeError("Expected a real number but got a Value; to keep the graph, pass that Value on as it is.")
    raise TypeError(
        f"Expected one real number, such as 3 or 0.5, but got the {type(number).__name__} {number!r:.40}. "
        "Pass a float; for several numbers, make one Value for each."
    )
