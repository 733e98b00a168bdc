"""What runs a program that has no loop or branch, and so is a tape."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.capture.session import Session
from autograd.compiler.ir.placing import Placed, out_of_reach
from autograd.compiler.signature import Signature
from autograd.compiler.tape.instructions import listing
from autograd.compiler.tape.lowering import Lowering
from autograd.compiler.tape.runners import call_maker, map_rows
from autograd.compiler.tape.tracing import check_outputs
from autograd.functions.selection import index_check
from autograd.weights import Array


class TapeEngine:
    draws = False

    def __init__(self, session: Session, signature: Signature) -> None:
        lowering = Lowering(session.inputs)
        lowering.lower([*session.outputs, *(condition for condition, _, _ in session.checks)])
        older = [index_check(node) for node in lowering.takes if node._order < session.since]
        self._checks, verdict = check_outputs([*older, *session.checks])
        self._tape = lowering.tape(session.outputs + verdict)
        if any(isinstance(leaf, Placed) for leaf in lowering.captures.leaves):
            raise out_of_reach()
        self.signature, self.captures = signature, lowering.captures
        self._new_call: Callable[[], Any] | None = None  # machine code is made on first use: `map` has its own

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_new_call": None}

    def listing(self) -> tuple[list[str], list[str]]:
        lines, outputs = listing(self._tape, self.signature.names, self.captures)
        if self._checks:
            lines.append(f"require({outputs[-2]} == 0)  # else it is the number of the check that failed")
        return lines, outputs

    def new_caller(self, builder: Callable[[list[Any]], Any]) -> Callable[[tuple[Any, ...]], Any]:
        """Work out once all that a call would otherwise look up; a small program runs in less time than that takes."""
        dtype, captures = self.signature.dtype, self.captures
        self._new_call = self._new_call or call_maker(self._tape, dtype)
        call, checks, captured = self._new_call(), bool(self._checks), bool(captures)
        load, run, scalars = self._loader(call.inputs), call.run, call.scalars.tolist
        vectors, places = iter(call.vectors), itertools.count()
        homes = [next(vectors if self._tape.size(output) else places) for output in self._tape.outputs]
        build = builder(homes)

        def caller(args: tuple[Any, ...]) -> Any:
            load(args)
            if captured:
                call.bind(captures.read(dtype))
            run()
            results = scalars()
            if checks and results[-2]:
                raise self._checks.error(*call.scalars[-2:])
            return build(results)

        return caller

    def _loader(self, memory: Array) -> Callable[[tuple[Any, ...]], None]:
        """What checks the arguments and writes them into `memory`, one after another."""
        signature = self.signature
        ends = np.cumsum([math.prod(shape) for shape in signature.shapes], dtype=int)
        slots = [part.reshape(shape) for part, shape in zip(np.split(memory, ends), signature.shapes, strict=False)]
        count, dtype = len(slots), signature.dtype

        def load_any(args: tuple[Any, ...]) -> None:
            if len(args) != count:
                raise signature.wrong_count(args)
            for i, slot in enumerate(slots):
                x = args[i]
                if type(x) is not np.ndarray or x.dtype is not dtype:
                    if type(x) is float and not slot.ndim and dtype.char == "d":
                        slot[()] = x
                        continue
                    x = signature.array(i, x)
                if x.shape != slot.shape:
                    raise signature.wrong_shape(i, x.shape, "; for many rows use program.map")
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

        return load_any if any(signature.shapes) else load_numbers

    def map(self, args: Sequence[Any]) -> list[Array]:
        arrays = [self.signature.array(i, x) for i, x in enumerate(args)]
        mapped = self.signature.rows(arrays)[1]
        inputs = [x.reshape((-1, size) if size else -1) for x, size in zip(arrays, self._tape.inputs, strict=True)]
        outputs = map_rows(self._tape, inputs, mapped, self.captures.read(self.signature.dtype))
        self._checks.raise_first(outputs)
        return outputs
