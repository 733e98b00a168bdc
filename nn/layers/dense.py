"""Neurons, and layers of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import Value, dot
from autograd.arrays.interface import run
from autograd.arrays.vectors import Vector, dense, elements, stack
from autograd.support import recording
from autograd.support.arguments import count
from autograd.support.recording import Memory, scalar_loops, takes_stored
from autograd.weights import Array
from nn.activations import BY_UNIT, Activation, name_of, resolve, softmax
from nn.layers.base import Numbers, Sizes, Weighted, generator, matrix
from nn.looping import zeros
from nn.rows import one_example, one_vector
from nn.tensors import Columns

_FOR_MANY = "use predict(X) for many, call it for each step of a sequence, or flatten an image"


@scalar_loops
def affine(w: Any, x: Any) -> Any:
    """W·x + b. A bias ends each row of `w`, as the weight of one more input that is always 1."""
    nout, width = w.shape
    inputs, out = zeros(width), zeros(nout)
    for j in range(len(x)):
        inputs[j] = x[j]
    if width > len(x):
        inputs[width - 1] = 1.0
    for i in range(nout):
        for j in range(width):
            out[i] += w[i, j] * inputs[j]
    return out


@scalar_loops
def affine_of_each(w: Any, xs: Any) -> Any:
    """The same for each vector of a sequence, as one product of matrices."""
    (nout, width), steps = w.shape, len(xs)
    inputs, out = zeros(steps, width), zeros(steps, nout)
    for t in range(steps):
        for j in range(width - 1):
            inputs[t, j] = xs[t, j]
        inputs[t, width - 1] = 1.0
    for t in range(steps):
        for i in range(nout):
            for j in range(width):
                out[t, i] += w[i, j] * inputs[t, j]
    return out


@scalar_loops
def activated(activation: Any, z: Any) -> Any:
    out = zeros(len(z))
    for i in range(len(z)):
        out[i] = activation(z[i])
    return out


class _Units(Weighted):
    """What a neuron and a layer have in common: rows of a weight matrix, and an activation."""

    _activation: Activation
    _caches = ("_neurons", "_w")
    _settings = ("nin", "nout", "activation")
    nout = 1

    def __init__(self, nin: int, nout: int, activation: Activation, seed: Any, dtype: Any, bias: bool = True) -> None:
        self.nin = count(nin, "The number of inputs")
        array = generator(seed).uniform(-1.0, 1.0, (count(nout, "The number of neurons"), self.nin + 1))
        # The variance 1/nin keeps the size of the signal from layer to layer. ReLU drops half of it, so gets 2/nin.
        array[:, :-1] *= ((6.0 if resolve(activation) == "relu" else 3.0) / self.nin) ** 0.5
        array[:, -1] *= self.nin**-0.5
        self._span = matrix(array if bias else array[:, :-1], dtype, biased=bias)
        self.activation = activation

    @property
    def activation(self) -> Activation:
        return self._activation

    @activation.setter
    def activation(self, activation: Activation) -> None:
        if isinstance(self, Neuron) and len(self._span) < self._span.weights.array.size:
            raise ValueError("This neuron has the activation of its layer; set layer.activation.")
        activation = resolve(activation)
        _refuse_lone_softmax(activation, len(self._span.weights.array))
        for unit in (self, *getattr(self, "_neurons", ())):
            unit._activation = activation

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | ({} if self._span.weights.biased else {"bias": False})

    def _input_shape(self) -> Sizes:
        return (self.nin,)

    def _output_shape(self, shape: Sizes) -> Sizes:
        self._require_shape(shape, "a vector", "make the two sizes agree, or put nn.flatten before it")
        return (self.nout,)

    def _inputs(self, x: Any) -> Vector | Array:
        kind = type(self).__name__
        if type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "biuf":
            x = x.astype(float)
        elif type(x) is not Vector:
            x = stack(one_example(x, kind, _FOR_MANY))
        return self._counted(x)  # type: ignore[no-any-return]

    def _counted(self, x: Any) -> Any:
        if len(x) != self.nin:
            kind = type(self).__name__
            raise ValueError(f"{kind} takes {self.nin} inputs but got {len(x)}; pass one value per feature.")
        return x

    def _as_loops(self, x: Any, memory: Memory) -> Any:
        """A call, as `compile` records it."""
        x, activation = one_vector(x, type(self).__name__, _FOR_MANY), self._activation
        width = self._span.weights.array.shape[1]
        w = self._span.weights.values(slice(self._span.start // width, self._span.stop // width))
        z = run(affine, w, self._counted(x))
        if len(z) == 1:
            return self._activate([z[0]])[0]
        if activation == "softmax":
            return recording.callee(softmax)(z)
        function = BY_UNIT[activation] if isinstance(activation, str) else activation
        return memory.listed(z if function is None else run(activated, function, z))

    def _activate(self, z: Any) -> Any:
        """Apply the activation to a `Vector`, or to a list of Values."""
        activation = self._activation
        if activation is None:
            return z
        if isinstance(activation, str) and activation in BY_UNIT:
            return BY_UNIT[activation](z) if type(z) is Vector else [BY_UNIT[activation](unit) for unit in z]
        units = elements(z) if type(z) is Vector else z
        return [recording.call(activation, unit) for unit in units] if callable(activation) else softmax(units)


def unpacked(outputs: Any) -> Any:
    """A layer's outputs as the user sees them: a list of Values, or the only one."""
    values = elements(outputs) if type(outputs) is Vector else outputs
    return values[0] if len(values) == 1 else values


def _chosen(activation: Activation | bool, nonlin: bool | None) -> Activation:
    """micrograd says `nonlin=True` for a ReLU and `False` for none, by name or in the place of our `activation`."""
    if nonlin is not None and activation != "relu":
        raise TypeError(f"Got both activation={activation!r} and nonlin={nonlin!r}; pass only the activation.")
    if nonlin is not None or isinstance(activation, (bool, np.bool_)):
        return "relu" if (activation if nonlin is None else nonlin) else None
    return activation


def _refuse_lone_softmax(activation: Activation, nout: int) -> None:
    if activation == "softmax" and nout == 1:
        raise ValueError('A softmax over one neuron is always 1; use "sigmoid", or one neuron per class.')


class Neuron(_Units):
    """activation(w·x + b), as one `Value`."""

    _w: tuple[Value, ...] = ()  # kept, or `w[i]` in a loop would take quadratic time
    _weight = Numbers(lambda self: (1, self.nin), name="weight")
    _bias = Numbers(lambda self: (1,), is_bias=True, name="bias")

    def __init__(
        self,
        nin: int,
        activation: Activation | bool = "relu",
        seed: Any = None,
        dtype: Any = "float64",
        *,
        nonlin: bool | None = None,
    ) -> None:
        super().__init__(nin, 1, _chosen(activation, nonlin), seed, dtype)

    @property
    def w(self) -> tuple[Value, ...]:
        """The weights. Change one through its `data`, or assign numbers to them all."""
        self._w = self._w or tuple(self._span[i] for i in range(self.nin))
        return self._w

    @w.setter
    def w(self, numbers: Iterable[float]) -> None:
        Columns(self._span, False, (self.nin,)).assign("data", numbers, "w")

    @property
    def b(self) -> Value:
        if not self._span.weights.biased:
            raise AttributeError("This neuron has no b, since its layer was made with bias=False.")
        return self._span[self.nin]

    @b.setter
    def b(self, number: float) -> None:
        self.b.data = number

    @takes_stored
    def __call__(self, x: Any) -> Any:
        if self._activation == "softmax":
            raise ValueError("Softmax acts on a whole layer; call the layer and take this neuron's output from it.")
        if memory := recording.memory():
            return self._as_loops(x, memory)
        weights, inputs = self._span.weights, self._inputs(x)
        if len(weights.array) == 1:
            return unpacked(self._activate(dense(weights, inputs)))
        total = dot(self.w, elements(inputs))
        return self._activate([total + self.b if weights.biased else total])[0]

    def __repr__(self) -> str:
        return f"Neuron({self.nin}, {name_of(self.activation)})"


class Layer(_Units):
    """`nout` neurons that read the same `nin` inputs. It returns a list of Values, or a bare one if `nout` is 1.

    Entry `[i, j]` of `weight` leads from input j to neuron i. With `bias=False`, `bias` is None.
    """

    weight = Numbers(lambda self: (self.nout, self.nin))
    bias = Numbers(lambda self: (self.nout,), is_bias=True)

    def __init__(
        self,
        nin: int,
        nout: int,
        activation: Activation | bool = "relu",
        seed: Any = None,
        dtype: Any = "float64",
        *,
        bias: bool = True,
        nonlin: bool | None = None,
    ) -> None:
        if not isinstance(bias, (bool, np.bool_)):
            raise TypeError(f"bias is True or False but got {bias!r:.40}; to choose the numbers, set layer.bias.")
        super().__init__(nin, nout, _chosen(activation, nonlin), seed, dtype, bool(bias))
        self.nout = int(nout)
        self._neurons: list[Neuron] = []

    @property
    def neurons(self) -> list[Neuron]:
        """The rows of this layer. They share its weights."""
        width = self._span.weights.array.shape[1]
        for row in range(len(self._neurons), self.nout):
            neuron = Neuron.__new__(Neuron)
            neuron.nin, neuron._activation = self.nin, self._activation
            neuron._span = replace(self._span, start=row * width, stop=(row + 1) * width)
            self._neurons.append(neuron)
        return list(self._neurons)

    def _outputs(self, x: Any) -> Any:
        return self._activate(dense(self._span.weights, self._inputs(x)))

    @takes_stored
    def __call__(self, x: Any) -> Any:
        memory = recording.memory()
        return self._as_loops(x, memory) if memory else unpacked(self._outputs(x))

    def __repr__(self) -> str:
        bias = "" if self._span.weights.biased else ", bias=False"
        return f"Layer({self.nin}, {self.nout}, {name_of(self.activation)}{bias})"
