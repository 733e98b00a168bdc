"""The forms of a program, their machine code, and running it on many rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.backend import has_llvm
from autograd.compiler.batches.mapping import tiled, width_for
from autograd.compiler.capture.session import Session
from autograd.compiler.ir.draws import DRAWS, USED, has_draws
from autograd.compiler.ir.listing import listing
from autograd.compiler.ir.running import Failed, Stopped
from autograd.compiler.ir.statements import Block, Doubt, flattened, unflattened, walk
from autograd.compiler.kernels import kernel_of
from autograd.compiler.passes import pipeline
from autograd.compiler.passes.arguments import ROWS, used_as_indices
from autograd.compiler.passes.sharing import cost
from autograd.compiler.results import Results
from autograd.compiler.signature import Signature
from autograd.compiler.threads import get_threads, in_parallel
from autograd.support import recording
from autograd.support.forks import fork_safe_lock
from autograd.support.streams import fresh_key
from autograd.weights import Array

_BLOCK_COST, _MOST_ROWS = 4_000_000, 2**16  # of the rows that `map` runs at a time
Bound = list[tuple[Any, Array]]  # arrays, each with the key under which a program is given it
Keys = frozenset[Any]


@dataclass
class _Mapping:
    """One way to call `map`: which arguments hold ints, and which have rows."""

    whole: Keys
    mapped: Keys
    keys: list[Any]  # of the arguments, and then of the outputs
    length: int  # of a block of rows
    idle: tuple[list[Any], list[Any]] = field(default_factory=lambda: ([], []))  # frames: quick and careful


class Engine:
    def __init__(self, session: Session, signature: Signature) -> None:
        self.signature, self.captures = signature, session.captures
        # The size of a single number is 0.
        self.sizes = [len(x) if isinstance(x, list) else getattr(x, "size", 0) for x in session.outputs]
        session.store_words_used()
        session.forget()  # and with that the graph, before the collector wakes and looks at every node
        self._careful: Callable[[], Block] | None = None
        if pipeline.is_straight(readable := session.top.block):
            self._forms = {False: (readable := pipeline.straight(readable, session.new_placer))}
        else:
            recorded = pipeline.tidied(readable)
            readable = pipeline.differentiated(recorded, session.new_placer, careful=False)
            self._forms = {False: pipeline.spelled(readable, session.new_placer)}
            self._careful = partial(_careful_form, session, recorded)
        self._lines: Any = partial(self._listing, readable)
        self._start()

    def _start(self) -> None:
        self.indices = used_as_indices(self._forms[False])
        self.draws = has_draws(self._forms[False])
        self._kernels: dict[tuple[bool, Keys, Keys], Any] = {}
        self._mappings: dict[tuple[Keys, Keys], _Mapping] = {}
        self._latest: tuple[Any, ...] = (None,)  # of the latest `map`: its shapes and dtypes, its mapping and its rows
        self._results = Results(len(self.sizes), self.signature.dtype)
        self._lock = fork_safe_lock()

    def __getstate__(self) -> tuple[Any, ...]:
        if any(s.op == "check" and s.detail.error is Doubt for s in walk(self._forms[False])):
            self._form(True)
        forms = {careful: flattened(form) for careful, form in self._forms.items()}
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

    def kernel(self, careful: bool, whole: Keys, mapped: Keys = frozenset()) -> Any:
        """The code for a call, or for `map`, in which these arguments hold ints and these have rows."""
        if (key := (careful, whole, mapped)) not in self._kernels:
            form, dtype = self._form(careful), self.signature.dtype
            rows: Any = None
            if mapped and not whole and (width := width_for(form, dtype, mapped)):
                program, rows = tiled(form, dtype, mapped, width)
            else:
                program = pipeline.for_call(form, whole, mapped)
                rows = next((s.bodies[0].counter for s in program if s.op == "for"), None) if mapped else None
            self._kernels[key] = kernel_of(program, dtype, rows)
        return self._kernels[key]

    def argument(self, i: int, x: Any) -> Array:
        """Whole numbers that serve as indices stay as they are."""
        if ("argument", i) in self.indices and (
            (type(x) is int and abs(x) < 2**63)
            or (isinstance(x, (np.ndarray, np.integer)) and x.dtype.kind == "i" and not hasattr(x, "mask"))
        ):
            return np.require(x, np.int64, ["C", "A"])
        return self.signature.array(i, x)

    def sources(self) -> Bound:
        """The captured leaves and weights, as they are now."""
        arrays = self.captures.read(self.signature.dtype) if self.captures else ()
        return [(("capture", i), np.ascontiguousarray(x)) for i, x in enumerate(arrays)]

    def map(self, args: Sequence[Any]) -> list[Array]:
        """Each output, for many rows. Neither the blocks of rows nor the results depend on the threads."""
        dtype, arrays = self.signature.dtype, []
        forms: list[Any] = []
        for i, x in enumerate(args):
            if type(x) is not np.ndarray or x.dtype is not dtype or not x.flags.carray:
                x = self.argument(i, x)
            arrays.append(x)
            forms += x.shape, x.dtype
        if (latest := self._latest)[0] != forms:
            self._latest = latest = forms, *self._mapping(arrays)
        _, mapping, rows = latest
        outputs = [self._results.empty((rows, size) if size else (rows,)) for size in self.sizes]
        stream, arrays = fresh_key() if self.draws else 0, arrays + outputs
        if rows > mapping.length:
            failed = self._run_blocks(mapping, arrays, stream, rows)
        else:
            failed = self._run_rows(mapping, arrays, stream, range(rows)) if rows else None
        if failed:
            raise failed.error(f"In row {failed.row}: ")
        return outputs

    def _mapping(self, arrays: list[Array]) -> tuple[_Mapping, int]:
        rows, by_row = self.signature.rows(arrays)
        keys = [("argument", i) for i in range(len(arrays))]
        mapped = frozenset(key for key, is_mapped in zip(keys, by_row, strict=True) if is_mapped)
        whole = frozenset(key for key, x in zip(keys, arrays, strict=True) if x.dtype.kind == "i")
        if (whole, mapped) not in self._mappings:
            length = min(max(_BLOCK_COST // (cost(self._forms[False]) + 1), 1), _MOST_ROWS)
            width = 0 if whole else width_for(self._forms[False], self.signature.dtype, mapped)
            length += -length % max(width, 32 if length > 4 else 1)
            length = length if has_llvm() else _MOST_ROWS  # NumPy takes as many at once as fit
            keys += [("output", i) for i in range(len(self.sizes))]
            self._mappings[whole, mapped] = _Mapping(whole, mapped, keys, length)
        return self._mappings[whole, mapped], rows

    def _run_rows(
        self,
        mapping: _Mapping,
        arrays: list[Array],
        stream: int,
        rows: range,
        is_stopped: Callable[[], object] = bool,
        careful: bool = False,
    ) -> Failed | None:
        """Return the failure of the first row that has one."""
        frame, numbers = _popped(mapping.idle[careful]) or self._new_frame(mapping, careful)
        numbers[0], numbers[1], numbers[2] = len(rows), stream, rows.start
        sources = self.sources()
        for key, x in sources:
            frame.bind(key, x)
        for key, x in zip(mapping.keys, arrays, strict=True):
            frame.bind(key, x[rows.start :] if rows.start and (key in mapping.mapped or key[0] == "output") else x)
        try:
            frame.is_stopped = is_stopped
            return frame.run()  # type: ignore[no-any-return]
        except Failed as error:
            failed = error.with_traceback(None)
        finally:
            frame.is_stopped = bool
            mapping.idle[careful].append((frame, numbers))
        if failed.failure.error is Doubt:
            return self._run_rows(mapping, arrays, stream, rows, is_stopped, careful=True)
        earlier, failed.row = rows[: failed.row], rows.start + failed.row  # lanes run side by side: one may fail later
        return (self._run_rows(mapping, arrays, stream, earlier, is_stopped, careful) if earlier else None) or failed

    def _new_frame(self, mapping: _Mapping, careful: bool) -> tuple[Any, memoryview]:
        """With the place for the number of rows, the key of the random stream, and the first row."""
        frame, numbers = self.kernel(careful, mapping.whole, mapping.mapped).frame(), np.zeros(3, np.int64)
        frame.bind(ROWS, numbers)
        frame.bind(DRAWS, numbers[1:])
        return frame, numbers.data

    def _run_blocks(self, mapping: _Mapping, arrays: list[Array], stream: int, rows: int) -> Failed | None:
        """Blocks of rows go to threads."""
        length = mapping.length * min(max(rows // (16 * mapping.length), 1), 8)  # Python's share is then small
        starts, failures, stopped = iter(range(0, rows, length)), list[Failed](), list[bool]()
        self.kernel(False, mapping.whole, mapping.mapped)

        def is_needless(start: int) -> bool:
            return bool(stopped) or any(failed.row < start for failed in failures)

        def work(_: int) -> None:
            try:
                for start in starts:
                    if is_needless(start):
                        break
                    block = range(start, min(start + length, rows))
                    if failed := self._run_rows(mapping, arrays, stream, block, partial(is_needless, start)):
                        failures.append(failed)
            except Stopped:
                pass
            except BaseException:
                stopped.append(True)
                raise

        in_parallel(work, min(get_threads(), -(-rows // length)), stop=lambda: stopped.append(True))
        return min(failures, key=lambda failed: failed.row, default=None)


def _popped(shared: list[Any]) -> Any:
    try:
        return shared.pop()
    except IndexError:
        return None


def _careful_form(session: Session, recorded: Block) -> Block:
    def build(_: object) -> Block:
        return pipeline.spelled(pipeline.differentiated(recorded, session.new_placer, careful=True), session.new_placer)

    return recording.record(build, session)
