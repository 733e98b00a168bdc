"""Starts each library in a clean process of its own, on one core or two."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

from benchmarks.rows import OURS, PRODUCTS, RESIDENT, TENFOLD

ROOT = Path(__file__).resolve().parents[1]
TIME_LIMIT = 60  # seconds for a peer's process; a graph can keep a compiler busy for far longer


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


def timings(folder, contender, rows, threads):
    """The timings of each form of the rows, from one process. A peer that runs out of time gives those it has."""
    job, output = folder / "job", folder / "timings"
    job.write_bytes(pickle.dumps((contender, rows, output)))
    output.write_text("")
    worker = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.worker", job],
        cwd=folder,
        env=environment(folder, threads),
        preexec_fn=on_cores(threads),
        start_new_session=True,  # so that a compiler which it has started can be stopped with it
    )
    try:
        if worker.wait(None if contender == OURS else TIME_LIMIT * len(rows)):
            sys.exit(f"Timing {contender} failed, for the reason above.")
    except subprocess.TimeoutExpired:
        print(f"{rows[0].name}: {contender} was stopped after {TIME_LIMIT} s", file=sys.stderr)
    finally:
        if worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
    return [
        {"contender": contender, "threads": threads, **json.loads(line)} for line in output.read_text().splitlines()
    ]


def compare(folder, rows, only):
    """Time rows that have the same peers. We go first, so that every peer's answer is checked against ours."""
    row = rows[0]
    contenders = [name for name in (OURS, *row.peers) if not only or name in only]
    tuning = contenders == [OURS]
    rounds = (
        3 if row.kind == "build" and not tuning else 1
    )  # a process builds once, since we keep what we have compiled
    return [
        timing
        for _ in range(rounds)
        for contender in contenders
        for threads in (row.threads[-1:] if tuning else row.threads)
        for timing in timings(folder, contender, rows, threads)
    ]


def compare_programs(folder, rows, only):
    """Time programs, and what goes with them. Rows share processes, as JAX takes longer to start than to run most."""
    found = compare(folder, rows, only)
    if OURS in only:
        beside = [each for row in rows for each in (TENFOLD.get(row.name), *PRODUCTS.get(row.name, ())) if each]
        for peers in dict.fromkeys(row.peers for row in beside):
            found += compare(folder, [row for row in beside if row.peers == peers], only)
    return found


def memory_of_programs(folder, rows):
    """Each in a new process, which has no freed memory to use again."""
    watched = [each for row in rows for each, _ in RESIDENT.get(row.name, ())]
    return {row.name: timings(folder, OURS, [row], 2)[0]["added"] for row in watched}


def beside_a_busy_process(folder, row):
    """Our typical seconds on two threads, alone and beside an endless loop. The best would only show a lucky gap."""
    (alone,) = timings(folder, OURS, [row], 2)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], preexec_fn=on_cores(2)) as busy:
        try:
            (beside,) = timings(folder, OURS, [row], 2)
        finally:
            busy.kill()
    return {"title": row.title, "alone": alone["median"], "beside": beside["median"]}
