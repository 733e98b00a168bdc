"""What runs a program that has loops or branches: one call at a time, or many rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.backend import NoMachineCode, has_llvm
from autograd.compiler.capture.captures import Captures
from autograd.compiler.capture.session import Session
from autograd.compiler.interpreter.flow import Interpreted
from autograd.compiler.ir.draws import DRAWS, USED, has_draws, on_the_global_stream
from autograd.compiler.ir.listing import listing
from autograd.compiler.ir.running import Failed, Stopped
from autograd.compiler.ir.statements import Block, Doubt, flattened, unflattened
from autograd.compiler.llvm.loops.frames import Kernel
from autograd.compiler.passes import pipeline
from autograd.compiler.passes.arguments import ROWS, used_as_indices
from autograd.compiler.passes.sharing import cost
from autograd.compiler.signature import Signature
from autograd.compiler.threads import get_threads, in_parallel
from autograd.support import recording
from autograd.support.forks import fork_safe_lock
from autograd.support.streams import fresh_key
from autograd.weights import Array

_COPIED = 2048  # an array of no more numbers is copied to a fixed place, which is quicker than finding its address
_BLOCK_COST, _MOST_ROWS = 4_000_000, 2**16  # of the rows that `map` runs at a time
Key = tuple[
    bool, frozenset[Any], frozenset[Any]
]  # careful or quick; the arguments that hold ints; those that are mapped


class LoopEngine:
    def __init__(self, session: Session, signature: Signature) -> None:
        self.signature, self.captures = signature, session.captures
        self.sizes = [
            len(x) if isinstance(x, list) else getattr(x, "size", 0) for x in session.outputs
        ]  # 0 for a number
        session.store_words_used()
        recorded = pipeline.tidied(session.top.block)
        readable = pipeline.differentiated(recorded, session.new_placer, careful=False)
        self._forms = {False: pipeline.spelled(readable, session.new_placer)}
        self._careful: Callable[[], Block] | None = partial(_careful_form, session, recorded)
        self._lines: Any = partial(self._listing, readable)
        self._start()

    def _start(self) -> None:
        self._indices = used_as_indices(self._forms[False])
        self.draws = has_draws(self._forms[False])
        self._kernels: dict[Key, Any] = {}
        self._idle: dict[Key, list[Any]] = {}
        self._lock = fork_safe_lock()

    def __getstate__(self) -> tuple[Any, ...]:
        forms = {careful: flattened(self._form(careful)) for careful in (False, True)}
        return self.signature, self.captures, self.sizes, forms, self.listing()[0]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.signature, self.captures, self.sizes, forms, self._lines = state
        self._forms, self._careful = {careful: unflattened(rows) for careful, rows in forms.items()}, None
        self._start()

    def listing(self) -> tuple[list[str], list[str]]:
        """The lines, and the name of each output."""
        self._lines = self._lines() if callable(self._lines) else self._lines
        return self._lines, [f"out{i + 1}" for i in range(len(self.sizes))]

    def _listing(self, program: Block) -> list[str]:
        given = {
            ("argument", i): (name, not shape)
            for i, (name, shape) in enumerate(zip(self.signature.names, self.signature.shapes, strict=True))
        }
        given |= {("output", i): (f"out{i + 1}", not size) for i, size in enumerate(self.sizes)}
        given |= {("capture", i): (f"W{i}" if i else "captured", False) for i in range(len(self.captures.sources))}
        return listing(program, given | {DRAWS: ("stream", False), USED: ("words_used", True)})

    def _form(self, careful: bool) -> Block:
        with self._lock:
            if careful not in self._forms and self._careful is not None:
                self._forms[careful], self._careful = self._careful(), None
        return self._forms[careful]

    def _kernel(self, key: Key) -> Any:
        if key not in self._kernels:
            careful, whole, mapped = key
            program = pipeline.for_call(self._form(careful), whole, mapped)
            rows = next((s.bodies[0].counter for s in program if s.op == "for"), None) if mapped else None
            kernel: Any = Interpreted(program, self.signature.dtype, rows)
            with suppress(NoMachineCode):
                kernel = Kernel(program, self.signature.dtype, rows) if has_llvm() else kernel
            self._kernels[key] = kernel
        return self._kernels[key]

    def _argument(self, i: int, x: Any) -> Array:
        """Whole numbers that serve as indices stay as they are."""
        if ("argument", i) in self._indices and (
            (type(x) is int and abs(x) < 2**63)
            or (isinstance(x, (np.ndarray, np.integer)) and x.dtype.kind == "i" and not hasattr(x, "mask"))
        ):
            return np.require(x, np.int64, ["C", "A"])
        return self.signature.array(i, x)

    def new_caller(self, builder: Callable[[list[Any]], Any]) -> Callable[[tuple[Any, ...]], Any]:
        build = builder(list(range(len(self.sizes))))
        signature, dtype, captures = self.signature, self.signature.dtype, self.captures
        shapes, keys = signature.shapes, [("argument", i) for i in range(len(signature.shapes))]
        slots = [
            np.empty(x, dtype) if math.prod(x) <= _COPIED and key not in self._indices else None
            for x, key in zip(shapes, keys, strict=True)
        ]
        outputs = [np.empty(size or 1, dtype) if size <= _COPIED else None for size in self.sizes]
        fixed = [(key, x) for key, x in zip(keys, slots, strict=True) if x is not None]
        fixed += [(("output", i), x) for i, x in enumerate(outputs) if x is not None]
        is_double = dtype.char == "d"
        numbers: list[Any] = [x.reshape(1).data if is_double and x is not None and not x.ndim else None for x in slots]
        large = [(i, size) for i, size in enumerate(self.sizes) if size > _COPIED]
        readers: list[Any] = [
            x if x is None else x.copy if size else x.item for x, size in zip(outputs, self.sizes, strict=True)
        ]
        frames: dict[tuple[bool, tuple[Any, ...]], Any] = {}

        def run(careful: bool, whole: tuple[Any, ...], bound: list[tuple[Any, Array]]) -> None:
            frame = frames.get((careful, whole))
            if frame is None:
                frame = self._kernel((careful, frozenset(whole), frozenset())).frame()
                for key, array in fixed:
                    frame.bind(key, array)
                frames[careful, whole] = frame
            for key, array in bound:
                frame.bind(key, array)
            try:
                frame.run()
                return
            except Failed as failed:
                if failed.failure.error is not Doubt:
                    raise failed.error() from None
            self._form(True)  # which may capture more
            run(True, whole, bound + _keyed(captures, dtype))

        start = on_the_global_stream(run, fixed) if self.draws else run

        def caller(args: tuple[Any, ...]) -> Any:
            if len(args) != len(slots):
                raise signature.wrong_count(args)
            bound = _keyed(captures, dtype) if captures else []
            whole: tuple[Any, ...] = ()
            for i, slot in enumerate(slots):
                x = args[i]
                if type(x) is float and numbers[i] is not None:
                    numbers[i][0] = x
                    continue
                if slot is None or type(x) is not np.ndarray or x.dtype is not dtype:
                    x = self._argument(i, x)
                if x.shape != shapes[i]:
                    raise signature.wrong_shape(i, x.shape, "; for many rows use program.map")
                if slot is None:
                    bound.append((keys[i], x))
                    whole += (keys[i],) if x.dtype.kind == "i" else ()
                else:
                    slot[...] = x
            if not large:
                start(False, whole, bound)
                return build([read() for read in readers])
            made = {i: np.empty(size, dtype) for i, size in large}
            start(False, whole, bound + [(("output", i), x) for i, x in made.items()])
            return build([made[i] if read is None else read() for i, read in enumerate(readers)])

        return caller

    def map(self, args: Sequence[Any]) -> list[Array]:
        """Blocks of rows go to threads. The blocks depend on the program alone, and so do the results."""
        arrays = [self._argument(i, x) for i, x in enumerate(args)]
        rows, by_row = self.signature.rows(arrays)
        given = {("argument", i): x for i, x in enumerate(arrays)}
        mapped = frozenset(key for key, is_mapped in zip(given, by_row, strict=True) if is_mapped)
        whole = frozenset(key for key, x in given.items() if x.dtype.kind == "i")
        outputs = [np.empty((rows, size) if size else rows, self.signature.dtype) for size in self.sizes]
        given |= {("output", i): x for i, x in enumerate(outputs)}
        length = min(max(_BLOCK_COST // (cost(self._forms[False]) + 1), 1), _MOST_ROWS)
        length += -length % 32 if length > 4 else 0
        if rows and type(self._kernel((False, whole, mapped))) is Interpreted:
            length = _MOST_ROWS  # it takes as many at once as fit
        starts, failures, stopped = iter(range(0, rows, length)), list[tuple[int, Failed]](), list[bool]()
        stream = fresh_key() if self.draws else 0

        def run(careful: bool, start: int, stop: int) -> Failed | None:
            key = careful, whole, mapped
            idle, count = self._idle.setdefault(key, []), np.array([stop - start])
            first = np.array([stream, start])
            frame = next(iter(_popped(idle)), None) or self._kernel(key).frame()
            frame.is_stopped = lambda: stopped or any(row < start for row, _ in failures)
            sources = _keyed(self.captures, self.signature.dtype)
            for name, x in (*given.items(), *sources, (ROWS, count), (DRAWS, first)):
                frame.bind(name, x[start:stop] if name in mapped or name[0] == "output" else x)
            try:
                frame.run()
            except Failed as failed:
                if failed.failure.error is Doubt:
                    return run(True, start, stop)
                failed.row += start  # lanes run side by side, so an earlier row may fail later
                return (failed.row > start and run(careful, start, failed.row)) or failed
            finally:
                frame.is_stopped = bool
                idle.append(frame)
            return None

        def work(_: int) -> None:
            try:
                for start in starts:
                    if stopped or failures:
                        break
                    if failed := run(False, start, min(start + length, rows)):
                        failures.append((failed.row, failed))
            except Stopped:
                pass
            except BaseException:
                stopped.append(True)
                raise

        in_parallel(work, max(min(get_threads(), -(-rows // length)), 1), stop=lambda: stopped.append(True))
        if failures:
            row, failed = min(failures, key=lambda pair: pair[0])
            raise failed.error(f"In row {row}: ")
        return outputs


def _popped(shared: list[Any]) -> list[Any]:
    try:
        return [shared.pop()]
    except IndexError:
        return []


def _keyed(captures: Captures, dtype: np.dtype[Any]) -> list[tuple[Any, Array]]:
    return [(("capture", i), np.ascontiguousarray(x)) for i, x in enumerate(captures.read(dtype))]


def _careful_form(session: Session, recorded: Block) -> Block:
    def build(_: object) -> Block:
        return pipeline.spelled(pipeline.differentiated(recorded, session.new_placer, careful=True), session.new_placer)

    return recording.record(build, session)
