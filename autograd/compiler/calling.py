"""One call of a program. A small one runs sooner than Python can look anything up, so all is worked out beforehand."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from autograd.compiler.engines import Bound, Engine
from autograd.compiler.ir.draws import on_the_global_stream
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Doubt
from autograd.compiler.llvm.target import aligned

_COPIED = 2048  # an array of no more numbers is copied to a fixed place, which is quicker than finding its address
Arguments = tuple[Any, ...]


def new_caller(engine: Engine, builder: Callable[[list[Any]], Any]) -> Callable[[Arguments], Any]:
    """A function with memory of its own, for one thread at a time.

    `builder` is told where each output will be: at a place in a list, or in an array that the next call overwrites.
    """
    dtype, fixed = engine.signature.dtype, Bound()
    load = _loader(engine, fixed)
    is_in_place = len(fixed) == len(engine.signature.shapes)

    numbers, homes, large = np.empty(engine.sizes.count(0), dtype), list[Any](), list[tuple[Any, int]]()
    places = count()
    for i, size in enumerate(engine.sizes):
        if size > _COPIED:
            homes.append(len(numbers) + len(large))
            large.append((("output", i), size))
        else:
            homes.append(aligned(size, dtype) if size else next(places))
            fixed.append((("output", i), homes[-1] if size else numbers[homes[-1] :]))
    build, read, frames = builder(homes), numbers.tolist, dict[Any, Any]()

    def frame_for(careful: bool, whole: frozenset[Any] = frozenset()) -> Any:
        if (frame := frames.get((careful, whole))) is None:
            frame = engine.kernel(careful, whole).frame()
            for key, array in fixed:
                frame.bind(key, array)
            frames[careful, whole] = frame
        return frame

    def run(bound: Bound, careful: bool = False) -> None:
        frame = frame_for(careful, frozenset([key for key, array in bound if array.dtype.kind == "i"]))
        sources = engine.sources()  # only now, as the careful form may capture more
        for key, array in bound + sources:
            frame.bind(key, array)
        try:
            return frame.run()  # type: ignore[no-any-return]
        except Failed as failed:
            _raise_unless_in_doubt(failed)
        return run(bound, careful=True)

    start = on_the_global_stream(run, fixed) if engine.draws else run

    def caller(args: Arguments) -> Any:
        made = [(key, np.empty(size, dtype)) for key, size in large]
        start(load(args) + made)
        return build(read() + [array for _, array in made])

    if not is_in_place or large or engine.captures or engine.draws:
        return caller
    frame = frame_for(False)
    run_in_place = frame.runner()

    def caller_in_place(args: Arguments) -> Any:
        load(args)
        try:
            if status := run_in_place():
                raise frame.failure(status)
            return build(read())
        except Failed as failed:
            _raise_unless_in_doubt(failed)
        run([], careful=True)
        return build(read())

    return caller_in_place


def _raise_unless_in_doubt(failed: Failed) -> None:
    if failed.failure.error is not Doubt:
        raise failed.error() from None


def _loader(engine: Engine, fixed: Bound) -> Callable[[Arguments], Bound]:
    """What checks the arguments, copies small ones to places that it adds to `fixed`, and returns the others."""
    signature, dtype = engine.signature, engine.signature.dtype
    shapes, keys = signature.shapes, [("argument", i) for i in range(len(signature.shapes))]
    numbers, slots = np.empty(len(shapes), dtype), list[Any]()
    for i, shape in enumerate(shapes):
        if math.prod(shape) > _COPIED or keys[i] in engine.indices:
            slots.append(None)
        else:
            slots.append(aligned(math.prod(shape), dtype).reshape(shape) if shape else numbers[i, ...])
            fixed.append((keys[i], slots[i]))
    takes_float = [dtype.char == "d" and x is not None and not x.ndim for x in slots]
    doubles: Any = numbers.data

    def load(args: Arguments) -> Bound:
        if len(args) != len(slots):
            raise signature.wrong_count(args)
        bound = []
        for i, slot in enumerate(slots):
            x = args[i]
            if type(x) is not np.ndarray or x.dtype is not dtype or slot is None:
                if type(x) is float and takes_float[i]:
                    doubles[i] = x
                    continue
                x = engine.argument(i, x)
            if x.shape != shapes[i]:
                raise signature.wrong_shape(i, x.shape, "; for many rows use program.map")
            if slot is None:
                bound.append((keys[i], x))
            else:
                slot[...] = x
        return bound

    pack, nothing = partial(struct.Struct(f"{len(shapes)}{dtype.char}").pack_into, numbers.data, 0), Bound()

    def load_numbers(args: Arguments) -> Bound:
        for x in args:
            if type(x) is not float and type(x) is not int and type(x) is not np.float64:
                return load(args)
        try:
            pack(*args)
        except (struct.error, OverflowError):
            return load(args)
        return nothing

    return load if any(shapes) or engine.indices else load_numbers
