"""Starts each library in a clean process of its own, on one core or two."""

import json
import os
import pickle
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

from benchmarks import machine
from benchmarks.rows import OURS

ROOT = Path(__file__).resolve().parents[1]
TIME_LIMIT = 45  # seconds in which a process must finish a form


def environment(folder, threads):
    unset = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"
    return {
        **{name: value for name, value in os.environ.items() if name not in unset},
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)),
        "JAX_PLATFORMS": "cpu",
        "PYTHONPATH": str(ROOT),
        "PYTHONPYCACHEPREFIX": str(ROOT / "build" / "bytecode"),  # warm after the first import, as after pip install
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
    }


def on_cores(count):
    """What holds a child process to its first cores, where the system allows it. XLA sizes its pool by them."""
    if not hasattr(os, "sched_setaffinity"):
        return None
    return lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def _wait(worker, output):
    """Wait for as long as the output grows. Returns what went wrong, if anything did."""
    size = -1
    while size < (size := output.stat().st_size):
        try:
            return worker.wait(TIME_LIMIT) and f"The process ended with status {worker.returncode}."
        except subprocess.TimeoutExpired:
            pass
    return f"It gave no result in {TIME_LIMIT} s."


def timings(folder, contender, rows, threads=2, avx2=False):
    """The timings of each form of the rows, from one process. A row that gave none has a "failure" in their place."""
    job, output = folder / "job", folder / "timings"
    job.write_bytes(pickle.dumps((contender, rows, avx2, output)))
    output.write_text("")
    worker = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.worker", job],
        cwd=folder,
        env=environment(folder, threads),
        preexec_fn=on_cores(threads),
        start_new_session=True,  # so that a compiler which it has started can be stopped with it
    )
    try:
        failure = _wait(worker, output)
    finally:
        if worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
    found = [json.loads(line) for line in output.read_text().splitlines()]
    found += [{"row": row.name, "failure": failure} for row in rows if row.name not in {each["row"] for each in found}]
    return [{"contender": contender, "threads": threads, **each} for each in found]


def compare(folder, rows, contenders, avx2):
    """Yields the timings of each process. We go first, so that every peer's answer is checked against ours.

    Each of our rows has a process to itself, so that its first call finds nothing compiled and no freed memory.
    A peer's rows share one, as it takes longer to start than to run most.
    """
    for row in rows if OURS in contenders else ():
        yield timings(folder, OURS, [row], avx2=avx2)
    for peer in contenders:
        for threads in (2, 1):
            if own := [row for row in rows if threads in row.peers.get(peer, ())]:
                yield timings(folder, peer, own, threads)


@contextmanager
def _busy_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=on_cores(2)) as busy:
        try:
            yield
        finally:
            busy.kill()


def vary(folder, rows, avx2):
    """Yields our timings with two threads and one, the same on AVX2 if the host has more, and beside a busy process."""
    conditions = [(2, avx2, False), (1, avx2, False)]
    if machine.vectors(avx2) == "AVX-512":
        conditions += [(2, True, False), (1, True, False)]
    for threads, held, busy in (*conditions, (2, avx2, True)):
        with _busy_process() if busy else nullcontext():
            found = timings(folder, OURS, rows, threads, held)
        name = f"{machine.vectors(held)}, {'one thread' if threads == 1 else 'two threads'}"
        yield [{**each, "condition": "Beside a busy process" if busy else name} for each in found]
