"""A queue of numbered tasks in machine code, which any number of threads work off together.

A thread claims a task only once it can start, and never waits for a particular thread. So one that is late, or that
shares its core with another process, holds nobody up for longer than one task.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from autograd.compiler.llvm.ir import Function

# Entries of the table `%queue`. The two counters that threads write have a cache line to themselves.
CLAIMED, FINISHED, END, YIELD, QUEUE_LENGTH = 0, 1, 8, 9, 16
_SPINS = 200  # a few microseconds, after which a waiting thread offers its core to others


def yield_function() -> int:
    """The address of the system's function for giving up the core."""
    if sys.platform == "win32":
        function = ctypes.WinDLL("kernel32").SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@contextmanager
def each_task(f: Function, phases: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Loop over tasks until the end, as (round, task within the round). It returns when all are finished.

    A round has so many tasks in each of its phases, and a phase starts when the one before is finished.
    """
    claimed_at, finished_at = (f.at("%queue", i, "i64") for i in (CLAIMED, FINISHED))
    end, give_way, before = f.entry("%queue", END, "i64"), f.entry("%queue", YIELD), f.block
    f.do("br label %look")
    f.start("look")
    f.do(f"%spins = phi i64 [0, %{before}], [0, %finish], [%more, %waited]")
    finished = f.value(f"load atomic i64, ptr {finished_at} acquire, align 8")
    task = f.value(f"load atomic i64, ptr {claimed_at} monotonic, align 8")
    f.do(f"br i1 {f.value(f'icmp slt i64 {finished}, {end}')}, label %ready, label %over")

    f.start("ready")
    number, within = f.value(f"udiv i64 {task}, {sum(phases)}"), f.value(f"urem i64 {task}, {sum(phases)}")
    ahead = within  # how many tasks of its own phase come before it
    for start in accumulate(phases[:-1]):
        past = f.value(f"icmp sge i64 {within}, {start}")
        ahead = f.value(f"select i1 {past}, i64 {f.index(within, -start)}, i64 {ahead}")
    needed = f.value(f"sub i64 {task}, {ahead}")  # at the end this is `end` itself, so no one goes past it
    f.do(f"br i1 {f.value(f'icmp sge i64 {finished}, {needed}')}, label %claim, label %wait")

    f.start("claim")
    attempt = f.value(f"cmpxchg ptr {claimed_at}, i64 {task}, i64 {f.index(task, 1)} acq_rel monotonic")
    f.do(f"br i1 {f.value(f'extractvalue {{ i64, i1 }} {attempt}, 1')}, label %work, label %wait")

    f.start("wait")
    f.do("%more = add i64 %spins, 1")
    with f.when(f.value(f"icmp sgt i64 %spins, {_SPINS}")):
        f.value(f"call i32 {give_way}()")
    if f.module.target.triple.startswith("x86"):
        f.module.declare("llvm.x86.sse2.pause", "void", [])
        f.do("call void @llvm.x86.sse2.pause()")
    f.do("br label %waited")
    f.start("waited")
    f.do("br label %look")

    f.start("work")
    yield number, within
    f.do("br label %finish")
    f.start("finish")
    f.value(f"atomicrmw add ptr {finished_at}, i64 1 release")
    f.do("br label %look")
    f.start("over")
