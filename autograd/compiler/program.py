"""`compile`, and the `Program` that it returns."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from autograd.arrays.trees import argument_names, as_scalars, like, map_tree, shaped
from autograd.compiler.lowering import Lowering
from autograd.compiler.runners import call_maker, map_rows
from autograd.compiler.tape import Captures, Tape, listing
from autograd.compiler.tracing import Checks, check_outputs, trace
from autograd.core.value import Value
from autograd.support import recording
from autograd.support.arguments import float_array, float_type
from autograd.support.recording import Recording
from autograd.weights import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class _Output:
    """Stands for one number or array in what the function returned."""

    index: int  # among the tape's outputs
    shape: Shape
    sequence: Callable[[Any], Any] | None = None  # what rebuilds it, if it was a long list or tuple of numbers

    def rows(self, outputs: Sequence[Array]) -> Any:
        """What `map` returns in its place."""
        array = outputs[self.index].reshape(-1, *self.shape)
        return self.sequence(array.T.copy()) if self.sequence else array


def _is_long_row(sequence: Sequence[Any]) -> bool:
    """Such a result is compiled as one array, which can be rolled into loops."""
    return len(sequence) >= 16 and all(isinstance(x, (Value, float)) for x in sequence)


def compile(f: Callable[..., Any], *example_args: Any, dtype: Any = "float64") -> Program:
    """Record `f` on arguments shaped like the examples, and return it as machine code.

    >>> program = compile(lambda a, b, c: c * (a + 2 * b), 0, 0, 0)
    >>> program(3, 1, -2)
    -10.0
    """
    if not callable(f):
        raise TypeError(f"compile takes a function and example arguments, but its first argument is {f!r:.40}.")
    dtype, names = float_type(dtype), argument_names(f, len(example_args))
    examples = [as_scalars(x, f"The example for {name}") for name, x in zip(names, example_args, strict=True)]
    for name, example in zip(names, examples, strict=True):
        if not example.size:
            raise ValueError(f"The example for {name} is empty; pass one with the shape of the real argument.")

    def run(current: Recording) -> Program:
        leaves = [[Value(getattr(x, "_data", x)) for x in example.flat] for example in examples]
        result = f(*(shaped(values, example.shape) for values, example in zip(leaves, examples, strict=True)))
        outputs: list[Any] = []

        def place(leaf: Any) -> Any:
            if leaf is None:
                return None
            array = as_scalars(leaf, "The function's result")
            if not array.size:
                raise ValueError("The function's result holds an empty array; a program returns at least one number.")
            outputs.append(list(array.flat) if array.shape else array.item())
            return _Output(len(outputs) - 1, array.shape, like(leaf) if isinstance(leaf, (list, tuple)) else None)

        structure = map_tree(place, result, _is_long_row)
        checks, verdict = check_outputs(current.checks)
        lowering = Lowering([values if x.shape else values[0] for values, x in zip(leaves, examples, strict=True)])
        tape = lowering.tape(outputs + verdict)
        return Program(tape, lowering.captures, checks, names, [x.shape for x in examples], structure, dtype)

    return trace(run)


class Program:
    """A recorded function. Call it, `map` it over rows, print it or pickle it. Threads may share it."""

    def __init__(
        self,
        tape: Tape,
        captures: Captures,
        checks: Checks,
        names: list[str],
        shapes: list[Shape],
        structure: Any,
        dtype: np.dtype[Any],
    ) -> None:
        self._tape, self._captures, self._checks, self._structure = tape, captures, checks, structure
        self._names, self.shapes, self.dtype = names, shapes, dtype
        self._new_call: Callable[[], Any] | None = None  # machine code is made on first use: `map` has its own
        self._idle: list[Callable[[tuple[Any, ...]], Any]] = []  # each has its own memory, for one thread at a time

    def __call__(self, *args: Any) -> Any:
        """What the function returns for these arguments, as floats and new arrays."""
        try:
            caller = self._idle.pop()
        except IndexError:
            caller = self._new_caller()
        try:
            return caller(args)
        finally:
            self._idle.append(caller)

    def _new_caller(self) -> Callable[[tuple[Any, ...]], Any]:
        """Work out once all that a call would otherwise look up; a small program runs in less time than that takes."""
        self._new_call = self._new_call or call_maker(self._tape, self.dtype)
        call, checks, captured = self._new_call(), bool(self._checks), bool(self._captures)
        load, run, scalars = self._loader(call.inputs), call.run, call.scalars.tolist
        vectors, places = iter(call.vectors), itertools.count()
        homes = [next(vectors if self._tape.size(output) else places) for output in self._tape.outputs]
        build = _builder(self._structure, homes)

        def caller(args: tuple[Any, ...]) -> Any:
            load(args)
            if captured:
                call.bind(self._sources())
            run()
            results = scalars()
            if checks and results[-2]:
                raise self._checks.error(*call.scalars[-2:])
            return build(results)

        return caller

    def _loader(self, memory: Array) -> Callable[[tuple[Any, ...]], None]:
        """What checks the arguments and writes them into `memory`, one after another."""
        ends = np.cumsum([math.prod(shape) for shape in self.shapes], dtype=int)
        slots = [part.reshape(shape) for part, shape in zip(np.split(memory, ends), self.shapes, strict=False)]
        count, dtype = len(slots), self.dtype

        def load_any(args: tuple[Any, ...]) -> None:
            if len(args) != count:
                raise self._wrong_count(args)
            for i, slot in enumerate(slots):
                x = args[i]
                if type(x) is not np.ndarray or x.dtype is not dtype:
                    if type(x) is float and not slot.ndim and dtype.char == "d":
                        slot[()] = x
                        continue
                    x = float_array(x, dtype, f"The argument {self._names[i]}")
                if x.shape != slot.shape:
                    raise self._wrong_shape(i, x.shape, "; for many rows use program.map")
                slot[...] = x

        pack = partial(struct.Struct(f"{count}{dtype.char}").pack_into, memory.data, 0)

        def load_numbers(args: tuple[Any, ...]) -> None:
            for x in args:
                if type(x) is not float and type(x) is not int and type(x) is not np.float64:
                    return load_any(args)
            try:
                return pack(*args)
            except (struct.error, OverflowError):
                return load_any(args)

        return load_any if any(self.shapes) else load_numbers

    def map(self, *args: Any) -> Any:
        """Run on many rows. An argument with one more leading axis than its example is taken row by row.

        The other arguments are shared by all rows, and each result gains the leading axis.
        """
        if len(args) != len(self.shapes):
            raise self._wrong_count(args)
        arrays = [float_array(x, self.dtype, f"The argument {name}") for name, x in zip(self._names, args, strict=True)]
        lengths = {}
        for i, (array, shape) in enumerate(zip(arrays, self.shapes, strict=True)):
            if array.ndim and array.shape[1:] == shape:
                lengths[i] = len(array)
            elif array.shape != shape:
                raise self._wrong_shape(i, array.shape, "; map takes that shape, or rows of it")
        if not lengths:
            raise ValueError(
                "map needs an argument with one more leading axis than its example; call the program instead."
            )
        if len(set(lengths.values())) > 1:
            found = ", ".join(f"{self._names[i]} has {length}" for i, length in lengths.items())
            raise ValueError(f"The arguments of map must have the same number of rows, but {found}.")
        inputs = [x.reshape((-1, size) if size else -1) for x, size in zip(arrays, self._tape.inputs, strict=True)]
        outputs = map_rows(self._tape, inputs, tuple(i in lengths for i in range(len(args))), self._sources())
        self._checks.raise_first(outputs)
        return map_tree(lambda output: output and output.rows(outputs), self._structure)

    def _sources(self) -> list[Array]:
        if recording.active and self._captures:
            problem = "A program that reads Values or weights was called"
            recording.refuse(problem, "Its result would be frozen. Call the Python function instead.")
        return self._captures.read(self.dtype)

    def _wrong_count(self, args: Sequence[Any]) -> TypeError:
        return TypeError(
            f"The program takes {len(self.shapes)} arguments ({', '.join(self._names)}) but got {len(args)}."
        )

    def _wrong_shape(self, i: int, shape: Shape, hint: str) -> ValueError:
        return ValueError(
            f"The argument {self._names[i]} was compiled with shape {self.shapes[i]} but has shape {shape}{hint}."
        )

    def __str__(self) -> str:
        lines, outputs = listing(self._tape, self._names, self._captures)
        signature = [
            name + (str(list(shape)) if shape else "") for name, shape in zip(self._names, self.shapes, strict=True)
        ]
        if self._checks:
            lines.append(f"require({outputs[-2]} == 0)  # else it is the number of the check that failed")
        result = map_tree(lambda output: output and _Name(outputs[output.index]), self._structure)
        return "\n    ".join([f"program({', '.join(signature)}):  # {self.dtype}", *lines, f"return {result!r}"])

    def __repr__(self) -> str:
        lines = str(self).split("\n")
        if len(lines) > 50:
            lines[30:-10] = [f"    ... {len(lines) - 40:,} more lines; print the program to see them all"]
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (
            self._tape,
            self._captures,
            self._checks,
            self._names,
            self.shapes,
            self._structure,
            self.dtype,
        )


class _Name(str):
    __repr__ = str.__str__


def _builder(structure: Any, homes: list[Any]) -> Callable[[list[float]], Any]:
    """A function from the scalar results to the whole result. An output's home is its place among them, or an array."""
    if structure is None:
        return lambda _: None
    if isinstance(structure, _Output):
        if not structure.shape:
            return itemgetter(homes[structure.index])
        home, sequence = homes[structure.index].reshape(structure.shape), structure.sequence
        return (lambda _: sequence(home.tolist())) if sequence else lambda _: home.copy()
    if isinstance(structure, dict):
        values = _builder(list(structure.values()), homes)
        return lambda results: dict(zip(structure, values(results), strict=True))
    make, parts = like(structure), [_builder(part, homes) for part in structure]
    if make is tuple and len(parts) > 1 and all(isinstance(x, _Output) and not x.shape for x in structure):
        return itemgetter(*(homes[output.index] for output in structure))
    if make is tuple and len(parts) == 2:  # such as (value, gradient)
        left, right = parts
        return lambda results: (left(results), right(results))
    return lambda results: make([part(results) for part in parts])
