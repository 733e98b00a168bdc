"""Running a program's machine code, and answering what it asks of Python: memory, threads, and a look for Ctrl-C."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autograd.compiler.ir.running import KEPT_BYTES, Failed, Stopped, require_room
from autograd.compiler.ir.statements import Block, Statement, walk
from autograd.compiler.llvm import target
from autograd.compiler.llvm.ir import Module
from autograd.compiler.llvm.loops import flow, parts, team
from autograd.compiler.llvm.target import address, aligned
from autograd.compiler.threads import Job, get_threads, yield_function
from autograd.weights import Array

_PYTHON = {
    parts.SAVE: "PyEval_SaveThread",
    parts.RESTORE: "PyEval_RestoreThread",
    parts.CALL: "PyObject_CallNoArgs",
    parts.RELEASE: "Py_DecRef",
}


class _Main(ctypes._CFuncPtr):  # type: ignore[name-defined, misc]
    """It is called with the GIL, and ctypes raises the exception that it leaves behind."""

    _flags_ = ctypes._FUNCFLAG_CDECL | ctypes._FUNCFLAG_PYTHONAPI  # type: ignore[attr-defined]
    _restype_ = ctypes.c_int


class Kernel:
    def __init__(self, program: Block, dtype: np.dtype[Any], rows: Statement | None) -> None:
        module = Module(target.host(), dtype)
        layout = parts.Layout(program, module, rows)
        self.failures, self.dtype = flow.write(module, layout), dtype
        self.main = module.load(calling=_Main)
        self.size = layout.size
        self.is_plain = layout.requests <= {parts.POLL}  # so a run leaves nothing to tidy
        self.given = {key: entry for key, entry in layout.entries.items() if type(key) is tuple}
        self.tables = {
            layout.entries[s]: np.ascontiguousarray(
                s.detail.constants, dtype if s.detail.holds is float else s.detail.holds
            )
            for s in walk(program)
            if s.op == "alloc" and s.detail.constants is not None and s in layout.entries
        }

    def frame(self) -> Frame:
        return Frame(self)


class Frame:
    """The memory for one run at a time."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.array = kernel, aligned(kernel.size, np.int64)
        self.entries, self.pointer = self.array.data, ctypes.c_void_p(address(self.array))
        self.buffers: dict[int, Array] = {}
        self.is_stopped: Callable[[], object] = bool
        self.threads: int | None = None  # the most that a run may use, if not the default
        self._helpers: list[Frame] = []  # those that no thread has at present
        self._job: Job | None = None
        self._bound: dict[int, Array] = {}
        answer = weakref.WeakMethod(self._answer)  # a cycle would keep a large history until the collector runs
        self._callback = lambda: answer()()  # type: ignore[misc]
        self.entries[parts.CALLBACK], self.entries[parts.FUEL] = id(self._callback), flow.FULL_TANK
        for entry, name in _PYTHON.items():
            self.entries[entry] = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
        self.entries[parts.YIELD] = yield_function()
        for entry, table in kernel.tables.items():
            self.entries[entry] = address(table)

    def bind(self, key: Any, array: Array) -> None:
        """The caller keeps the array alive until the run is over."""
        if key in self.kernel.given:
            self.entries[self.kernel.given[key]] = address(array)

    def run(self) -> None:
        try:
            status = self.kernel.main(self.pointer, self.pointer)
        finally:
            if self._job is not None:
                self._dismiss()
            if self.buffers or self._helpers:
                self._release()
        if status == team.HELPER_FAILED:
            raise min(self._failed, key=lambda pair: pair[0])[1]
        if status:
            raise self.failure(status)

    def runner(self) -> Callable[[], int | None]:
        """The quickest way to `run`. In place of raising, it may return a status for `failure`."""
        return partial(self.kernel.main, self.pointer, self.pointer) if self.kernel.is_plain else self.run

    def failure(self, status: int) -> Failed:
        failure, kind = self.kernel.failures[status - 1]
        shown = self.array[parts.SHOWN : parts.SHOWN + 1].view(self.kernel.dtype if kind is float else kind)[0]
        return Failed(failure, shown, self.entries[parts.ROW])

    def _release(self) -> None:
        frames = [self, *self._helpers]
        if sum(buffer.size for frame in frames for buffer in frame.buffers.values()) > KEPT_BYTES:
            for frame in frames:
                for entry in frame.buffers:
                    frame.entries[entry + parts.CAPACITY] = 0
                frame.buffers.clear()

    def _answer(self) -> None:
        """Python runs its signal handlers on the way in, so a poll has nothing else to do."""
        request, subject = self.entries[parts.REQUEST], self.entries[parts.SUBJECT]
        if self.is_stopped():
            raise Stopped
        if request == parts.RESERVE:
            self._reserve(subject, self.entries[parts.AMOUNT])
        elif request == parts.SPREAD:
            self._call_helpers()

    def _reserve(self, entry: int, size: int) -> None:
        old = self.buffers.get(entry, np.empty(0, np.uint8))
        room = require_room(size, sum(buffer.size for buffer in self.buffers.values()) - old.size)
        new = aligned(min(max(size, 2 * old.size), room) + 64, np.uint8, np.empty)
        new[: old.size] = old
        self.buffers[entry] = new
        self.entries[entry + parts.POINTER] = address(new)
        self.entries[entry + parts.CAPACITY] = new.size

    def _call_helpers(self) -> None:
        self.entries[parts.HELPED] = 1
        if self._job is None:
            self._failed, self._working = list[tuple[int, Failed]](), list[Frame]()
            self._job = Job(self._help)
        self._job.offer((self.threads or get_threads()) - 1 - len(self._working))

    def _help(self, _: int) -> None:
        """What another thread does. It gives up a round that comes after one that has failed."""
        try:
            frame = self._helpers.pop()
        except IndexError:
            frame = Frame(self.kernel)
        own, shared, failed = frame.entries, self.entries, self._failed
        frame.is_stopped = lambda: shared[parts.OVER] or any(first < own[parts.PART] for first, _ in failed)
        self._working.append(frame)
        try:
            if status := self.kernel.main(frame.pointer, self.pointer):
                failed.append((own[parts.PART], frame.failure(status)))
        except Stopped:
            pass
        finally:
            self._working.remove(frame)
            self._helpers.append(frame)
            shared[parts.HELPED] = 0

    def _dismiss(self) -> None:
        job, entries = self._job, self.entries
        assert job is not None
        try:
            entries[parts.TICKET], entries[parts.OVER] = 0, 1
            job.finish()
        finally:
            self._job = None
            entries[parts.OVER] = entries[parts.HELPED] = 0
