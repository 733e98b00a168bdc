"""The raw results of a run: how runs are merged, and which timings count."""

from benchmarks.rows import OURS


def merged(runs):
    """The runs as one. Where two timed the same library on the same row, the later counts."""
    whole = {"timings": []}
    for run in runs:
        if whole.get("hardware", run["hardware"]) != run["hardware"]:
            raise SystemExit(f"Runs on {whole['hardware']!r} and on {run['hardware']!r} cannot be merged.")
        again = {(timing["row"], timing["contender"]) for timing in run["timings"]}
        again |= {(part, OURS) for part in run}  # such as "mnist", which is among the timings only if it failed
        kept = [timing for timing in whole["timings"] if (timing["row"], timing["contender"]) not in again]
        whole |= run | {"timings": kept + run["timings"]}
    return whole


def failures(results):
    return [timing for timing in results["timings"] if "failure" in timing]


def of_row(results, row):
    return [timing for timing in results["timings"] if timing["row"] == row.name and "failure" not in timing]


def seconds(row, timing):
    """The time by which a row is ranked."""
    return timing["first" if row.kind == "build" else "best"]


def fastest(row, timings):
    return min(timings, key=lambda timing: seconds(row, timing), default=None)


def finalists(results, row):
    """Our timing and the best of the peers'. Either is None if it was not taken."""
    ranked = [timing for timing in of_row(results, row) if timing["form"] not in row.aside]
    ours, peers = ([t for t in ranked if (t["contender"] == OURS) == own] for own in (True, False))
    return fastest(row, ours), fastest(row, peers)


def ratio(row, ours, peer):
    return seconds(row, peer) / seconds(row, ours)
