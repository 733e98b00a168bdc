"""Times one library in a process of its own. `processes.py` starts it, with a file that holds the job."""

import gc
import importlib
import json
import pickle
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
from itertools import repeat
from pathlib import Path

import numpy as np

from benchmarks import newprocess
from benchmarks.contenders import Form


def timed(run, calls):
    """Seconds for one call. The collector stays on, as it does for users, and micrograd's graphs need it."""
    start = time.perf_counter()
    for _ in repeat(None, calls):
        run()
    return (time.perf_counter() - start) / calls


def samples(run, seconds):
    """At least three timings, of at least 20 ms each, until `seconds` have passed."""
    gc.collect()
    end, calls = time.perf_counter() + seconds, 1
    while (first := timed(run, calls)) * calls < 0.02:
        calls *= 3
    times = [first]
    while len(times) < 3 or time.perf_counter() < end:
        times.append(timed(run, calls))
    return times


def peak_bytes(run):
    gc.collect()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def resident(field):
    """Bytes of this process that are in memory: now ("VmRSS") or at the most ("VmHWM")."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def watch_memory():
    """What tells the most memory that has been added since now. Only Linux lets a process reset its peak."""
    if sys.platform != "linux":
        return lambda: None
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    return lambda: resident("VmHWM") - before


def new_process(contender, data):
    command = [sys.executable, "-m", newprocess.__name__, contender]
    if data == "file":
        np.savez("digits.npz", **newprocess.small_digits())
        command.append("digits.npz")
    yield Form("script", lambda: subprocess.check_output(command), lambda output: [np.frombuffer(output)])


def forms(contender, row):
    """The row's forms, none of them made yet. The data and the library's start-up are paid for here."""
    if row.kind == "process":
        return new_process(contender, row.work)
    library = importlib.import_module(f"benchmarks.contenders.{contender}")
    library.warm_up()
    make = getattr(library, row.kind)
    if callable(row.work):
        return make(row.work())
    X, y = row.work.rows()
    return make(row.work, row.work.start(), *((X,) if row.kind == "predict" else (X, y)))


def comparable(row, answer):
    """Flat arrays. For training they hold the change in the weights, which the start weights would drown."""
    arrays = [np.asarray(part).astype(float).ravel() for part in answer]
    if row.kind == "fit":
        arrays[1:] = [end - start.ravel() for end, start in zip(arrays[1:], row.work.start(), strict=True)]
    return arrays


def check(row, who, answer, reference):
    """The largest relative difference from the row's first answer, which the file `reference` keeps."""
    if not reference.exists():
        reference.write_bytes(pickle.dumps(answer))
    pairs = zip(answer, pickle.loads(reference.read_bytes()), strict=True)
    difference = float(np.max([np.linalg.norm(mine - first) / np.linalg.norm(first) for mine, first in pairs]))
    if not difference <= row.tolerance:
        sys.exit(f"{row.name}: {who} differs from the first answer by {difference:.2g}; at most {row.tolerance:g} may.")
    return difference


def measure(contender, row):
    unmade = forms(contender, row)
    gc.collect()
    added = watch_memory() if row.kind == "program" else lambda: None
    start = time.perf_counter()
    for form in unmade:
        result = form.run()
        first, added_bytes = time.perf_counter() - start, added()
        answer = comparable(row, form.answer(result))
        difference = check(row, f"{contender} ({form.name})", answer, Path(f"{row.name}.answer"))
        times = samples(form.run, row.seconds)
        yield {
            "row": row.name,
            "form": form.name,
            "seconds": first if row.kind == "build" else min(times),
            "median": statistics.median(times),
            "build": None if row.kind in ("eager", "step", "build", "process") else max(0.0, first - min(times)),
            "bytes": peak_bytes(form.run) if row.memory else None,
            "added": added_bytes,
            "difference": difference,
        }
        start = time.perf_counter()


def main(job):
    contender, rows, output = pickle.loads(Path(job).read_bytes())
    with open(output, "a", buffering=1) as lines:  # line by line, so that what is done outlives a time limit
        for row in rows:
            for timing in measure(contender, row):
                print(json.dumps(timing), file=lines)


if __name__ == "__main__":
    main(sys.argv[1])
