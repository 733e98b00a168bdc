"""How many threads large `map` and `fit` calls use, and the pool that they come from."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from autograd.support.arguments import count

_chosen: int | None = None


def set_threads(threads: int | None) -> None:
    """Set the most threads that one call may use. None restores the default. Results do not depend on it."""
    global _chosen
    _chosen = None if threads is None else count(threads, "The number of threads")


def get_threads() -> int:
    """The number from `set_threads`, or else OMP_NUM_THREADS, which joblib sets in its workers, or else the cores."""
    if _chosen is not None:
        return _chosen
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=256, thread_name_prefix="glassgrad")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


def in_parallel(work: Callable[[int], object], threads: int) -> None:
    """Call `work(0)` here and `work(1)`, ... on other threads. Any one call must be able to finish the job alone."""
    helpers = []
    try:
        for index in range(1, threads):
            helpers.append(_pool().submit(work, index))
    finally:
        try:
            work(0)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()


class Trial:
    """Finds by the clock how many threads are quickest. For a small job that depends on how far apart the cores are."""

    def __init__(self, most: int) -> None:
        self._seconds = dict.fromkeys(sorted({1, 2, math.isqrt(most), most}, reverse=True), 0.0)  # per unit of work
        self._runs = 0

    def run(self, job: Callable[[int], None], units: int) -> None:
        """Call `job(threads)` with the best number so far, and now and then with the next best."""
        self._runs += 1
        threads = sorted(self._seconds, key=self._seconds.__getitem__)[self._runs % 12 == 0]
        start = time.perf_counter()
        job(threads)
        seconds, before = (time.perf_counter() - start) / units, self._seconds[threads]
        self._seconds[threads] = min(seconds, 1.1 * before) if before else seconds  # one slow run proves little
