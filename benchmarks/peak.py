"""The arithmetic peak of two cores, from a loop of fused multiply-adds that touches no memory."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from autograd.compiler.llvm import target
from autograd.compiler.llvm.target import Effort, aligned, load, pointer

CHAINS = 12  # independent sums: enough to hide the latency of two FMA units, and few enough for 16 registers
ROUNDS = 10_000_000


def _loop(dtype, lanes):
    vector = f"<{lanes} x {'float' if dtype.itemsize == 4 else 'double'}>"
    fma, chains = f"@llvm.fmuladd.v{lanes}f{8 * dtype.itemsize}", range(CHAINS)
    lines = [
        f"declare {vector} {fma}({vector}, {vector}, {vector})",
        "define void @main(ptr %memory) {",
        "entry:",
        *(f"%start{i} = load volatile {vector}, ptr %memory" for i in chains),
        f"%x = load {vector}, ptr %memory",
        "br label %loop",
        "loop:",
        "%round = phi i64 [0, %entry], [%next, %loop]",
        *(f"%old{i} = phi {vector} [%start{i}, %entry], [%new{i}, %loop]" for i in chains),
        *(f"%new{i} = call {vector} {fma}({vector} %x, {vector} %x, {vector} %old{i})" for i in chains),
        "%next = add i64 %round, 1",
        f"%more = icmp ult i64 %next, {ROUNDS}",
        "br i1 %more, label %loop, label %done",
        "done:",
        *(f"store volatile {vector} %new{i}, ptr %memory" for i in chains),
        "ret void",
        "}",
    ]
    return load([("\n".join(lines), Effort.FULL)], target.host())


def flops(dtype, threads=2):
    """Multiplies and adds in a second, at best."""
    dtype = np.dtype(dtype)
    lanes = target.host().lanes(dtype)
    loop, memories, times = _loop(dtype, lanes), [aligned(lanes, dtype) for _ in range(threads)], []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(30):
            start = time.perf_counter()
            list(pool.map(loop, map(pointer, memories)))
            times.append(time.perf_counter() - start)
    return 2 * lanes * CHAINS * ROUNDS * threads / min(times)
