"""`compile`, and the `Program` that it returns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from autograd.arrays.trees import argument_names, as_scalars, branches, flatten, like, map_tree
from autograd.compiler.calling import new_caller
from autograd.compiler.capture.session import Output, Session, captured
from autograd.compiler.engines import Engine
from autograd.compiler.signature import Signature
from autograd.support import recording
from autograd.support.arguments import float_type
from autograd.transforms.bypass import bypass_error, parameters_in
from autograd.weights import Array


def compile(f: Callable[..., Any], *example_args: Any, dtype: Any = "float64") -> Program:
    """Record `f` on arguments shaped like the examples, with its loops and branches, and return it as machine code.

    >>> program = compile(lambda a, b, c: c * (a + 2 * b), 0, 0, 0)
    >>> program(3, 1, -2)
    -10.0
    """
    if not callable(f):
        raise TypeError(f"compile takes a function and example arguments, but its first argument is {f!r:.40}.")
    forms, leaves = {}, []
    for name, x in zip(argument_names(f, len(example_args)), example_args, strict=True):
        forms[name], found = flatten(x, name)
        leaves += found
    examples = [_example(x, name) for name, x in leaves]
    signature = Signature(forms, [name for name, _ in leaves], [x.shape for x in examples], float_type(dtype))

    def finish(session: Session) -> Program:
        engine = Engine(session, signature)
        if any(map(session.has_differentiated_through, parameters_in([x for _, x in leaves], examples))):
            raise bypass_error()
        notes = [f"# the loop at line {line} is unrolled: {why}" for (_, _, line), why in session.unrolled.items()]
        return Program(engine, session.structure, list(dict.fromkeys(notes)), session.guards.checker())

    return captured(f, list(forms.values()), examples, signature.dtype, finish)


def _example(x: Any, name: str) -> Array:
    example = x if type(x) is np.ndarray and x.dtype.kind in "biuf" else as_scalars(x, f"The example for {name}")
    if not example.size:
        raise ValueError(f"The example for {name} is empty; pass one with the shape of the real argument.")
    return example


class Program:
    """A recorded function. Call it, `map` it over rows, print it or pickle it. Threads may share it."""

    def __init__(
        self, engine: Engine, structure: Any, notes: list[str], check: Callable[[], None] | None = None
    ) -> None:
        self._engine, self._structure, self._notes, self._check = engine, structure, notes, check
        self.shapes, self.dtype = engine.signature.shapes, engine.signature.dtype
        self._idle: list[Callable[[tuple[Any, ...]], Any]] = []  # each has its own memory, for one thread at a time
        self._build_rows = _builder(structure, _rows, range(len(engine.sizes)))

    def __call__(self, *args: Any) -> Any:
        """What the function returns for these arguments, as floats and new arrays."""
        if self._check is not None:
            self._check()
        if recording.active:
            self._refuse_while_recording()
        try:
            caller = self._idle.pop()
        except IndexError:
            caller = None
        caller = caller or self._new_caller()  # not in the handler, where its errors would show the IndexError too
        try:
            return caller(args)
        finally:
            self._idle.append(caller)

    def _new_caller(self) -> Callable[[tuple[Any, ...]], Any]:
        signature = self._engine.signature
        caller = new_caller(self._engine, partial(_builder, self._structure, _result))
        return caller if signature.is_flat else lambda args: caller(signature.leaves(args))

    def map(self, *args: Any) -> Any:
        """Run on many rows. An argument with one more leading axis than its example is taken row by row.

        The other arguments are shared by all rows, and each result gains the leading axis. In a dict or the like, each
        number or array decides for itself.
        """
        leaves = self._engine.signature.leaves(args)
        if self._check is not None:
            self._check()
        if recording.active:
            self._refuse_while_recording()
        return self._build_rows(self._engine.map(leaves))

    def _refuse_while_recording(self) -> None:
        if self._engine.captures or self._engine.draws:
            problem = "A program that reads Values or weights, or draws random numbers, was called"
            recording.refuse(problem, "Its result would be frozen. Call the Python function instead.")

    def __str__(self) -> str:
        lines, outputs = self._engine.listing()
        result = map_tree(lambda output: output and _Name(outputs[output.index]), self._structure)
        head = f"program({self._engine.signature}):  # {self.dtype}"
        return "\n    ".join([head, *self._notes, *lines, f"return {result!r}"])

    def __repr__(self) -> str:
        lines = str(self).split("\n")
        if len(lines) > 50:
            lines[30:-10] = [f"    ... {len(lines) - 40:,} more lines; print the program to see them all"]
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        """The copy no longer watches what the function read, so that must not have changed yet."""
        if self._check is not None:
            self._check()
        return Program, (self._engine, self._structure, self._notes)


class _Name(str):
    __repr__ = str.__str__


def _result(output: Output, home: Any) -> Callable[[list[Any]], Any]:
    """What takes an array from the results of a call. Its `home` is its place among them, or an array to copy."""
    shape, sequence = output.shape, output.sequence
    if type(home) is not int:
        home = home.reshape(shape)
        return (lambda _: sequence(home.tolist())) if sequence else lambda _: home.copy()
    if sequence:
        return lambda results: sequence(results[home].tolist())
    return lambda results: results[home].reshape(shape)


def _rows(output: Output, home: int) -> Callable[[list[Any]], Any]:
    """The same for `map`."""
    shape, sequence = (-1, *output.shape), output.sequence
    if sequence:
        return lambda results: sequence(results[home].T.copy())
    return lambda results: results[home].reshape(shape)


def _builder(structure: Any, array: Callable[[Output, Any], Any], homes: Sequence[Any]) -> Callable[[list[Any]], Any]:
    """A function from the list of results to the whole result. `array` is one of the two above."""
    if structure is None:
        return lambda _: None
    if isinstance(structure, Output):
        home = homes[structure.index]
        return array(structure, home) if structure.shape else itemgetter(home)
    make, parts = like(structure), [_builder(part, array, homes) for part in (branches(structure) or {}).values()]
    if make is tuple and len(parts) > 1 and all(isinstance(x, Output) and not x.shape for x in structure):
        return itemgetter(*(homes[output.index] for output in structure))
    if make is tuple and len(parts) == 2:  # such as (value, gradient)
        left, right = parts
        return lambda results: (left(results), right(results))
    return lambda results: make([part(results) for part in parts])
