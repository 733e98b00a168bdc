"""Results as Markdown."""

from benchmarks.processes import TIME_LIMIT
from benchmarks.rows import NAMES, OURS, ROWS


def duration(seconds):
    if seconds is None:
        return ""
    scale, unit = next((each for each in ((1, "s"), (1e-3, "ms")) if seconds >= 0.9995 * each[0]), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.2f}×"


def table(header, lines):
    return "\n".join("| " + " | ".join(cells) + " |" for cells in (header, ["---"] * len(header), *lines))


def fastest(timings):
    return min(timings, key=lambda timing: timing["seconds"], default=None)


def of_row(results, row):
    return [timing for timing in results["timings"] if timing["row"] == row.name]


def finalists(results, row):
    """Our best timing and the best of the peers'. Either is None if it was not taken."""
    ranked = [timing for timing in of_row(results, row) if timing["form"] not in row.aside]
    return fastest(t for t in ranked if t["contender"] == OURS), fastest(t for t in ranked if t["contender"] != OURS)


def ratio(ours, peer):
    return peer["seconds"] / ours["seconds"]


def _time(timing):
    return duration(timing["seconds"]) if timing else ""


def _build(timing):
    return "" if not timing or timing["build"] is None else f"{timing['build']:.2f} s"


def _who(timing):
    return f"{NAMES[timing['contender']]} ({timing['form']})"


def summary_line(results, row):
    ours, peer = finalists(results, row)
    both, target = ours and peer, f"{row.target:g}×" if row.target else ""
    if both and row.target:
        target += ", met" if ratio(ours, peer) >= row.target else ", **missed**"
    best = f"{_time(peer)}, {_who(peer)}" if peer else ""
    return [row.title, _time(ours), best, times(ratio(ours, peer)) if both else "", target, _build(ours), _build(peer)]


def summary(results):
    header = ["Work", "glassgrad", "Best peer", "Ratio", "Target", "Our build", "Its build"]
    return table(header, [summary_line(results, row) for row in ROWS if of_row(results, row)])


def details(results):
    lines = []
    for row in ROWS:
        timings, title = of_row(results, row), row.title
        for contender in results["contenders"] if timings else ():
            own = [timing for timing in timings if timing["contender"] == contender]
            if not own and contender in row.peers:
                lines.append([title, NAMES[contender], "", "", f"over {TIME_LIMIT} s", ""])
            for form in dict.fromkeys(timing["form"] for timing in own):
                runs = [timing for timing in own if timing["form"] == form]
                by_threads = [_time(fastest(t for t in runs if t["threads"] == threads)) for threads in (1, 2)]
                who = _who(runs[0]) + (", not ranked" if form in row.aside else "")
                lines.append([title, who, *by_threads, _build(runs[0]), f"{max(t['difference'] for t in runs):.0e}"])
                title = ""
    return table(["Work", "Library (form)", "One thread", "Two threads", "Build", "Answer differs by"], lines)


def markdown(results):
    return "\n\n".join([summary(results), details(results)])
