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
import traceback
import tracemalloc
from itertools import repeat
from pathlib import Path

import numpy as np

from benchmarks import machine, newprocess
from benchmarks.contenders import Form


def timed(run, calls):
    """Seconds for one call. The collector stays on, as it does for users, and micrograd's graphs need it."""
    start = time.perf_counter()
    for _ in repeat(None, calls):
        run()
    return (time.perf_counter() - start) / calls


def samples(run, seconds):
    """Timings of at least 10 ms each, until `seconds` have passed. There are three, unless they take over a second."""
    gc.collect()
    start, calls = time.perf_counter(), 1
    while (first := timed(run, calls)) * calls < 0.01:
        calls *= 3
    times = [first]
    while time.perf_counter() - start < (seconds if len(times) >= 3 else 1):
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


def forms(contender, row):
    """The row's forms, none of them compiled yet. The data and the library's start-up are paid for here."""
    if row.kind == "process":
        np.savez("digits.npz", **newprocess.small_digits())
        command = [sys.executable, "-m", newprocess.__name__, contender, "digits.npz"]
        return [Form("script", lambda: subprocess.check_output(command), lambda output: [np.frombuffer(output)])]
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


def check(row, answer):
    """The largest relative difference from the row's first answer, which a file in the working folder keeps."""
    reference = Path(f"{row.name}.answer")
    if not reference.exists():
        reference.write_bytes(pickle.dumps(answer))
    pairs = zip(answer, pickle.loads(reference.read_bytes()), strict=True)
    differences = [float(np.linalg.norm(mine - first) / np.linalg.norm(first)) for mine, first in pairs]
    for part, difference in enumerate(differences):
        if not difference <= (most := row.tolerances[part > 0]):
            raise ValueError(f"Part {part} of the answer differs from the first by {difference:.2g}; {most:g} may.")
    return max(differences)


def measure(contender, row):
    unmade = forms(contender, row)
    gc.collect()
    added, start = watch_memory(), time.perf_counter()
    for form in unmade:
        result = form.run()
        first, added_bytes = time.perf_counter() - start, added()
        difference = check(row, comparable(row, form.answer(result)))
        times = samples(form.run, row.seconds)
        yield {
            "form": form.name,
            "first": first,
            "best": min(times),
            "median": statistics.median(times),
            "steps": row.work.steps * row.work.epochs if row.kind == "fit" else 1,
            "bytes": peak_bytes(form.run) if row.kind == "eager" else added_bytes,
            "difference": difference,
        }
        start = time.perf_counter()


def main(job):
    """Write a line for each form, and for each row that fails."""
    contender, rows, avx2, output = pickle.loads(Path(job).read_bytes())
    if avx2:
        machine.hold_to_avx2()
    with open(output, "a", buffering=1) as lines:  # line by line, so that what is done outlives a time limit
        for row in rows:
            try:
                for timing in measure(contender, row):
                    print(json.dumps({"row": row.name, **timing}), file=lines)
            except Exception as error:
                traceback.print_exc()
                print(json.dumps({"row": row.name, "failure": f"{type(error).__name__}: {error}"}), file=lines)


if __name__ == "__main__":
    main(sys.argv[1])
