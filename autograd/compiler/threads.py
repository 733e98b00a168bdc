"""How many threads large `map` and `fit` calls use, and the pool that they come from."""

from __future__ import annotations

import _thread
import ctypes
import math
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue

from autograd.support import blas, forks
from autograd.support.arguments import count

_chosen: int | None = None


def set_threads(threads: int | None) -> None:
    """Set the most threads that one call may use. None restores the default. Results do not depend on it."""
    global _chosen
    _chosen = None if threads is None else count(threads, "The number of threads")


def get_threads() -> int:
    """The number from `set_threads`, or else the cores, but no more than OMP_NUM_THREADS or NumPy's BLAS is allowed.

    joblib sets the former in its workers, and `threadpoolctl.threadpool_limits` sets the latter.
    """
    if _chosen is not None:
        return _chosen
    variable = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, int(variable) if variable.isdecimal() else cores, *blas.allowed_threads()))


class Job:
    """Work that other threads may join until it is finished."""

    def __init__(self, work: Callable[[int], object]) -> None:
        self.work: Callable[[int], object] | None = work
        self.error: BaseException | None = None
        self.helpers: list[threading.RLock] = []  # each holds its lock while it works

    def help(self, index: int) -> None:
        with (lock := threading.RLock()):
            self.helpers.append(lock)
            try:
                if (work := self.work) is not None:
                    work(index)
            except BaseException as error:
                self.error = error

    def offer(self, helpers: int) -> None:
        if helpers > 0:
            _pool().offer(self, helpers)

    def finish(self, stop: Callable[[], object] = bool) -> None:
        """Wait for those that have joined, and raise what one of them raised. `stop` is called at a Ctrl-C."""
        while True:  # not even Ctrl-C may end the wait: the caller would free memory that machine code is writing to
            try:
                self._close()
                break
            except BaseException as error:
                self.error = error
                stop()
        if self.error is not None:
            raise self.error

    def _close(self) -> None:
        self.work = None
        for lock in self.helpers:
            while not lock.acquire(timeout=0.05):  # an interrupt that is no signal, as on Windows, wakes no wait
                pass
            lock.release()


class _Pool:
    """Daemon threads. The standard library's pool takes no work once the main script has ended."""

    def __init__(self) -> None:
        self._offers: SimpleQueue[tuple[Job, int]] = SimpleQueue()
        self._size = 0

    def offer(self, job: Job, helpers: int) -> None:
        with suppress(RuntimeError):  # the system may allow no more threads, or Python may be shutting down
            while self._size < helpers:
                _thread.start_new_thread(self._serve, ())  # `Thread.start` waits, in vain if Python is shutting down
                self._size += 1
        for index in range(1, min(helpers, self._size) + 1):
            self._offers.put((job, index))

    def _serve(self) -> None:
        while True:
            Job.help(*self._offers.get())


_pool = cache(_Pool)
forks.in_child(_pool.cache_clear)  # a child inherits the pool but not its threads


def in_parallel(work: Callable[[int], object], threads: int, stop: Callable[[], object] = bool) -> None:
    """Call `work(0)` here and, where threads can be had, `work(1)`, ... on others.

    Any one call must be able to finish the job alone. None is still running when this returns or raises, so `stop`
    must make them end soon. It is called at a Ctrl-C that comes while this waits.
    """
    if threads == 1:
        work(0)
        return
    job = Job(work)
    try:
        job.offer(min(threads, get_threads()) - 1)
        work(0)
    finally:
        job.finish(stop)


@cache
def yield_function() -> int:
    """The address of the system's function for giving up the core."""
    if sys.platform == "win32":
        function = ctypes.WinDLL("kernel32").SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Trial:
    """Finds by the clock how many threads are quickest. For a small job that depends on how far apart the cores are."""

    def __init__(self, most: int) -> None:
        self._seconds = dict.fromkeys(sorted({1, 2, math.isqrt(most), most}), 0.0)  # per unit of work
        self._runs = 0

    def choose(self) -> tuple[int, bool]:
        """The best number so far, or now and then the next best. The second result says that it is only a test."""
        self._runs += 1
        best, other, *_ = sorted(self._seconds, key=self._seconds.__getitem__)
        is_due = self._runs % 8 == 0 or self._runs == 4  # the first try paid for a new thread and its memory
        return (other, True) if is_due else (best, not self._seconds[best])

    def note(self, threads: int, seconds: float) -> None:
        before = self._seconds[threads]
        self._seconds[threads] = min(seconds, 1.1 * before) if before else seconds  # one slow run proves little
