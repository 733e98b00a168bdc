"""Neurons, and layers of them."""

from __future__ import annotations

import random
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import Value, dot
from autograd.arrays.interface import run
from autograd.arrays.vectors import Vector, dense, elements, stack
from autograd.support import recording
from autograd.support.arguments import count, float_type
from autograd.support.recording import Memory, scalar_loops, takes_stored
from autograd.weights import Array, Weights
from nn.activations import BY_UNIT, Activation, name_of, resolve, softmax
from nn.looping import zeros
from nn.module import Module
from nn.parameters import Span
from nn.rows import one_example, one_vector

_FOR_MANY = "use predict(X) for many"


def generator(seed: Any) -> np.random.Generator:
    """NumPy's generator for a seed. With no seed it draws one from Python's, so `random.seed` governs it."""
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


@scalar_loops
def affine(w: Any, x: Any) -> Any:
    """W·x + b. The bias ends each row of `w`, as the weight of one more input that is always 1."""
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
def activated(activation: Any, z: Any) -> Any:
    out = zeros(len(z))
    for i in range(len(z)):
        out[i] = activation(z[i])
    return out


class _Units(Module):
    """What a neuron and a layer have in common: rows of a weight matrix, and an activation."""

    _activation: Activation
    _caches = ("_neurons", "_w")

    def __init__(self, nin: int, nout: int, activation: Activation, seed: Any, dtype: Any) -> None:
        self.nin = count(nin, "The number of inputs")
        array = generator(seed).uniform(-1.0, 1.0, (count(nout, "The number of neurons"), self.nin + 1))
        # The variance 1/nin keeps the size of the signal from layer to layer. ReLU drops half of it, so gets 2/nin.
        array[:, :-1] *= ((6.0 if resolve(activation) == "relu" else 3.0) / self.nin) ** 0.5
        array[:, -1] *= self.nin**-0.5
        self._span = Span(Weights(array.astype(float_type(dtype), copy=False)), {}, 0, array.size)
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

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._span.weights.array.dtype

    def _form(self) -> object:
        known = type(self) in (Layer, Neuron) and not callable(self._activation)
        return (self._span.weights, self._span.start, self._activation) if known else None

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
        x, activation, width = one_vector(x, type(self).__name__, _FOR_MANY), self._activation, self.nin + 1
        w = self._span.weights.values(slice(self._span.start // width, self._span.stop // width))
        z = run(affine, w, self._counted(x))
        if len(z) == 1:
            return self._activate([z[0]])[0]
        if activation == "softmax":
            return recording.callee(softmax)(z)
        function = BY_UNIT[activation] if isinstance(activation, str) else activation
        out = z if function is None else run(activated, function, z)
        if activation == "sigmoid":
            memory.note_origin(out, "sigmoid", z)
        return memory.listed(out)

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
        _assign(self._span.of(self._span.weights.numbers())[:-1], numbers, self._span.weights, "w")

    @property
    def b(self) -> Value:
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
        return self._activate([dot(self.w, elements(inputs)) + self.b])[0]

    def __repr__(self) -> str:
        return f"Neuron({self.nin}, {name_of(self.activation)})"


class Layer(_Units):
    """`nout` neurons that read the same `nin` inputs. It returns a list of Values, or a bare one if `nout` is 1."""

    def __init__(
        self,
        nin: int,
        nout: int,
        activation: Activation | bool = "relu",
        seed: Any = None,
        dtype: Any = "float64",
        *,
        nonlin: bool | None = None,
    ) -> None:
        super().__init__(nin, nout, _chosen(activation, nonlin), seed, dtype)
        self.nout = int(nout)
        self._neurons: list[Neuron] = []

    @property
    def neurons(self) -> list[Neuron]:
        """The rows of this layer. They share its weights."""
        width = self.nin + 1
        for row in range(len(self._neurons), self.nout):
            neuron = Neuron.__new__(Neuron)
            neuron.nin, neuron._activation = self.nin, self._activation
            neuron._span = replace(self._span, start=row * width, stop=(row + 1) * width)
            self._neurons.append(neuron)
        return list(self._neurons)

    @property
    def weight(self) -> Array:
        """A read-only copy, shaped `(nout, nin)`, whose entry `[i, j]` leads from input j to neuron i."""
        return _read_only(self._span.weights.numbers()[:, :-1])

    @weight.setter
    def weight(self, numbers: Any) -> None:
        _assign(self._span.weights.numbers()[:, :-1], numbers, self._span.weights, "weight")

    @property
    def bias(self) -> Array:
        """A read-only copy, shaped `(nout,)`."""
        return _read_only(self._span.weights.numbers()[:, -1])

    @bias.setter
    def bias(self, numbers: Any) -> None:
        _assign(self._span.weights.numbers()[:, -1], numbers, self._span.weights, "bias")

    def _outputs(self, x: Any) -> Any:
        return self._activate(dense(self._span.weights, self._inputs(x)))

    @takes_stored
    def __call__(self, x: Any) -> Any:
        memory = recording.memory()
        return self._as_loops(x, memory) if memory else unpacked(self._outputs(x))

    def __repr__(self) -> str:
        return f"Layer({self.nin}, {self.nout}, {name_of(self.activation)})"


def _read_only(array: Array) -> Array:
    array = array.copy()
    array.flags.writeable = False
    return array


def _assign(target: Array, numbers: Any, weights: Weights, name: str) -> None:
    array = np.asarray(numbers)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} takes plain real numbers but got {array.dtype} entries; for Values, pass their .data.")
    if array.shape != target.shape:
        raise ValueError(f"{name} has shape {target.shape} but got {array.shape}.")
    target[...] = array
    weights.changed()
