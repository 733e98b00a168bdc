"""The code with which threads share the rounds of a loop.

The thread that runs the program posts a ticket: which function to call, and the range of rounds that nobody has taken.
It takes rounds from the low end, and helpers from the high end, so each tends to meet the same data again. A helper
then waits in machine code for the next ticket, since waking it would take longer than a small step of training does.

Nobody waits for a particular thread. One that is late, or shares its core, holds the others up for one round at most.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from autograd.compiler.llvm.ir import Function, Module
from autograd.compiler.llvm.loops import parts
from autograd.compiler.llvm.loops.parts import PARAMETERS, Layout
from autograd.compiler.llvm.target import Effort

HELPER_FAILED = -2  # a status
_BITS = 24  # of each end of the range
_EAGER, _PATIENT = 200, 4000  # looks: after the first a waiting thread offers its core, and after the second it leaves


def write(module: Module, layout: Layout) -> None:
    with module.function("take", f"{PARAMETERS}, i1 %helps", "i32", Effort.SOME, inline=False) as f:
        _write_take(f, layout)
    with module.function("help", PARAMETERS, "i32", Effort.SOME, inline=False) as f, _waiting(f) as looks:
        done = f.value(f"call i32 @take({PARAMETERS}, i1 true)")
        _return_if(f, f.value(f"icmp ne i32 {done}, 0"), done)
        with f.when(f.value(f"icmp ne i64 {_read(f, parts.TICKET)}, {f.entry('%frame', parts.TICKET, 'i64')}")):
            f.do(f"store i64 {_read(f, parts.TICKET)}, ptr {f.at('%frame', parts.TICKET, 'i64')}")
            f.do("store i64 0, ptr %looks")
        _return_if(f, f.value(f"icmp ne i64 {_read(f, parts.OVER)}, 0"), "0")
        _return_if(f, f.value(f"icmp sgt i64 {looks}, {_PATIENT}"), "0")
    with module.function(
        "share", f"{PARAMETERS}, i64 %part, i64 %count, i1 %listens", "i32", Effort.SOME, inline=False
    ) as f:
        _write_share(f)


def _at(f: Function, entry: int) -> str:
    return f.at("%shared", entry, "i64")


def _read(f: Function, entry: int) -> str:
    return f.value(f"load atomic i64, ptr {_at(f, entry)} acquire, align 8")


def _return_if(f: Function, condition: str, status: str) -> None:
    name = f.label()
    f.do(f"br i1 {condition}, label %{name}, label %{name}.end")
    f.start(name)
    f.do(f"ret i32 {status}")
    f.start(f"{name}.end")


@contextmanager
def _waiting(f: Function) -> Iterator[str]:
    """An endless loop that is kind to other threads. It gives the number of its rounds so far."""
    f.lines.insert(0, "%looks = alloca i64")
    f.do("store i64 0, ptr %looks")
    f.do("br label %look")
    f.start("look")
    looks = f.value("load i64, ptr %looks")
    f.do(f"store i64 {f.index(looks, 1)}, ptr %looks")
    yield looks
    with f.when(f.value(f"icmp sgt i64 {looks}, {_EAGER}")):
        f.value(f"call i32 {f.entry('%frame', parts.YIELD)}()")
    if f.module.target.triple.startswith("x86"):
        f.module.declare("llvm.x86.sse2.pause", "void", [])
        f.do("call void @llvm.x86.sse2.pause()")
    f.do("br label %look")


def _write_take(f: Function, layout: Layout) -> None:
    """Run rounds until none is left, or one fails."""
    f.do("br label %again")
    f.start("again")
    ticket = _read(f, parts.TICKET)
    low = f.value(f"and i64 {ticket}, {2**_BITS - 1}")
    high = f.value(f"and i64 {f.value(f'lshr i64 {ticket}, {_BITS}')}, {2**_BITS - 1}")
    _return_if(f, f.value(f"icmp sge i64 {low}, {high}"), "0")
    rest = f.index(ticket, f.value(f"select i1 %helps, i64 {-(2**_BITS)}, i64 1"))
    claim = f.value(f"cmpxchg ptr {_at(f, parts.TICKET)}, i64 {ticket}, i64 {rest} acq_rel monotonic")
    f.do(f"br i1 {f.value(f'extractvalue {{ i64, i1 }} {claim}, 1')}, label %run, label %again")
    f.start("run")
    index = f.value(f"select i1 %helps, i64 {f.index(high, -1)}, i64 {low}")
    f.do(f"store i64 {index}, ptr {f.at('%frame', parts.PART, 'i64')}")
    number, function = f.value(f"lshr i64 {ticket}, {2 * _BITS}"), "null"
    for part in (part for part in layout.parts if part.spread is not None):
        is_it = f.value(f"icmp eq i64 {number}, {part.number}")
        function = f.value(f"select i1 {is_it}, ptr @part{part.number}, ptr {function}")
    status = f.value(f"call i32 {function}({PARAMETERS})")
    with f.when(failed := f.value(f"icmp ne i32 {status}, 0")):
        f.do(f"store atomic i64 1, ptr {_at(f, parts.FAILED)} monotonic, align 8")
    f.value(f"atomicrmw add ptr {_at(f, parts.DONE)}, i64 1 release")
    _return_if(f, failed, status)
    f.do("br label %again")


def _write_share(f: Function) -> None:
    """Post a ticket, work on it, and wait for the rounds that others took. If it `listens`, Ctrl-C ends the wait."""

    def ask(request: int) -> None:
        f.do(f"store i64 {request}, ptr {f.at('%frame', parts.REQUEST, 'i64')}")
        status = f.value("call i32 @ask(ptr %frame) cold")
        _return_if(f, f.value(f"icmp ne i32 {status}, 0"), status)

    is_alone = f.value(f"icmp eq i64 {_read(f, parts.HELPED)}, 0")
    with f.when(f.value(f"and i1 {is_alone}, {f.value('icmp sgt i64 %count, 1')}")):
        ask(parts.SPREAD)
    for entry in (parts.DONE, parts.FAILED):
        f.do(f"store atomic i64 0, ptr {_at(f, entry)} monotonic, align 8")
    ticket = f.index(("%part", 2 ** (2 * _BITS)), ("%count", 2**_BITS))
    f.do(f"store atomic i64 {ticket}, ptr {_at(f, parts.TICKET)} release, align 8")
    status = f.value(f"call i32 @take({PARAMETERS}, i1 false)")
    _return_if(f, f.value(f"icmp ne i32 {status}, 0"), status)
    with _waiting(f) as looks:
        is_done = f.value(f"icmp sge i64 {_read(f, parts.DONE)}, %count")
        _return_if(f, is_done, f.value(f"trunc i64 {f.index((_read(f, parts.FAILED), HELPER_FAILED))} to i32"))
        with f.when(f.value(f"and i1 %listens, {f.value(f'icmp sgt i64 {looks}, {_PATIENT}')}")):
            ask(parts.POLL)
            f.do(f"store i64 {_EAGER}, ptr %looks")
