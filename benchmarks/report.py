"""Results as Markdown."""

from statistics import geometric_mean

from benchmarks.processes import TIME_LIMIT
from benchmarks.rows import (
    BUILD_LIMITS,
    FAMILIES,
    MEAN_TARGET,
    NAMES,
    OURS,
    PRODUCT_LIMITS,
    PRODUCTS,
    PROGRAMS,
    RESIDENT,
    ROWS,
    SWEEP,
    TENFOLD,
)


def duration(seconds):
    if seconds is None:
        return ""
    scale, unit = next((each for each in ((1, "s"), (1e-3, "ms")) if seconds >= 0.9995 * each[0]), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def times(ratio):
    return f"{ratio:.{(ratio < 10) + (ratio < 100)}f}×"


def verdict(met):
    return "met" if met else "**missed**"


def table(header, lines):
    if not lines:
        return ""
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
        target += f", {verdict(ratio(ours, peer) >= row.target)}"
    best = f"{_time(peer)}, {_who(peer)}" if peer else ""
    return [row.title, _time(ours), best, times(ratio(ours, peer)) if both else "", target, _build(ours), _build(peer)]


def summary(results):
    header = ["Work", "glassgrad", "Best peer", "Ratio", "Target", "Our build", "Its build"]
    lines = [summary_line(results, row) for row in ROWS if of_row(results, row)]
    return lines and (
        f"{table(header, lines)}\n\nA time is the best of its repeats, and the better of one and two threads. "
        "The ratio is the peer's time over ours. Build is the time to the first result, less that of one run."
    )


def _stopped(results, row):
    finished = {timing["contender"] for timing in of_row(results, row)}
    return [name for name in row.peers if finished and name in results["contenders"] and name not in finished]


def mean_ratio(results, family):
    """Over the gradients of a family of programs, if all were timed."""
    pairs = [finalists(results, row) for row in PROGRAMS if (row.work.family, row.work.task) == (family, "gradient")]
    return geometric_mean(ratio(*pair) for pair in pairs) if all(map(all, pairs)) else None


def notes(results):
    """What the table's columns have no room for."""
    lines = []
    for row in ROWS:
        ours, peer = finalists(results, row)
        if row.memory and ours and peer:
            share = ours["bytes"] / peer["bytes"]
            lines.append(
                f"{row.title}: a peak of {ours['bytes'] / 1e6:.2f} MB against {peer['bytes'] / 1e6:.2f} MB, which is "
                f"{share:.0%}. The target is a third: {verdict(share <= 1 / 3)}."
            )
        lines += [f"{row.title}: {NAMES[name]} gave no result in {TIME_LIMIT} s." for name in _stopped(results, row)]
        aside = fastest(timing for timing in of_row(results, row) if timing["form"] in row.aside)
        if ours and peer and aside and aside["seconds"] < peer["seconds"]:
            lines.append(
                f"{row.title}: {_who(aside)} is not ranked, and takes {_time(aside)} after a build of {_build(aside)}. "
                f"Against it the ratio is {times(ratio(ours, aside))}."
            )
    for family, title in FAMILIES.items():
        if mean := mean_ratio(results, family):
            lines.append(
                f"{title}: the geometric mean of the gradients' ratios is {times(mean)}. "
                f"The target is {MEAN_TARGET}×: {verdict(mean >= MEAN_TARGET)}."
            )
    small, large = (finalists(results, row)[0] for row in ROWS if row.kind == "build")
    if small and large:
        lines.append(f"Ten times the steps take {ratio(small, large):.1f} times as long to record and compile.")
    return "\n".join(f"- {line}" for line in lines)


def details(results):
    lines = []
    for row in ROWS:
        timings, title = of_row(results, row), row.title
        for contender in results["contenders"]:
            own = [timing for timing in timings if timing["contender"] == contender]
            for form in dict.fromkeys(timing["form"] for timing in own):
                runs = [timing for timing in own if timing["form"] == form]
                by_threads = [_time(fastest(t for t in runs if t["threads"] == threads)) for threads in (1, 2)]
                who = _who(runs[0]) + (", not ranked" if form in row.aside else "")
                lines.append([title, who, *by_threads, _build(runs[0]), f"{max(t['difference'] for t in runs):.0e}"])
                title = ""
    return table(["Work", "Library (form)", "One thread", "Two threads", "Build", "Answer differs by"], lines)


def builds(results):
    lines = []
    for row in PROGRAMS:
        full, tenfold = (each and finalists(results, each)[0] for each in (row, TENFOLD.get(row.name)))
        if full:
            limit, longest = BUILD_LIMITS[row.work.family], max(t["build"] for t in (full, tenfold) if t)
            lines.append([row.title, _build(full), _build(tenfold), f"at most {limit} s, {verdict(longest <= limit)}"])
    return table(["Work", "At full size", "At ten times the work", "Target"], lines)


def products(results):
    lines = []
    for value, *rows in PRODUCTS.values():
        if own := finalists(results, value)[0]:
            lines.append([value.title, _time(own)])
            for row in rows:
                cost, limit = ratio(own, finalists(results, row)[0]), PRODUCT_LIMITS[row.work.task]
                lines[-1].append(f"{times(cost)}, {verdict(cost <= limit)}")
    jvp, hvp = PRODUCT_LIMITS.values()
    return table(["Work", "The function", f"`jvp`, at most {jvp}×", f"Hessian times a vector, at most {hvp}×"], lines)


def memory(results):
    lines = []
    for row, limit in (each for rows in RESIDENT.values() for each in rows):
        if (added := results.get("memory", {}).get(row.name)) is not None:
            task = row.work.task.replace("hessian", "Hessian") + (", ten times the work" if row.work.scale > 1 else "")
            target = f"at most {limit} MB, {verdict(added <= 1e6 * limit)}" if limit else ""
            lines.append([f"{row.title}, {task}", f"{added / 1e6:.0f} MB", target])
    return table(["Work", "Added by its build and a call", "Target"], lines)


def mnist(results):
    if "mnist" not in results:
        return ""
    if not (run := results["mnist"]):
        return "Not run. Set GLASSGRAD_DATA to a folder whose `mnist` folder holds MNIST's four gzipped IDX files."
    met = verdict(run["accuracy"] >= 0.975 and run["seconds"] < 20)
    return (
        f"784-128-10 in float32, after {run['epochs']} epochs of SGD on 60,000 digits, gets {run['accuracy']:.2%} of "
        f"the 10,000 test digits right. `fit` took {duration(run['fit'])} with its build, and the whole job "
        f"{duration(run['seconds'])} with reading the files. The target is 97.5% in 20 s: {met}."
    )


def peak(results):
    if not (peaks := results.get("peak")):
        return ""

    def share(row, timing):
        flops = timing and row.work.flops(training=row.kind == "fit") / timing["seconds"]
        return f"{flops / 1e9:.0f} GFLOP/s, {flops / peaks[row.work.dtype]:.0%}" if timing else ""

    wide = [row for row in ROWS if "-wide" in row.name and of_row(results, row)]
    lines = [[row.title, *(share(row, timing) for timing in finalists(results, row))] for row in wide]
    found = " and ".join(f"{flops / 1e9:.0f} GFLOP/s in {dtype}" for dtype, flops in peaks.items())
    shares = table(["Work, counting only its matrix products", "glassgrad", "Best peer"], lines)
    return f"A loop of fused multiply-adds on two cores reaches {found}.\n\n{shares}".strip()


def busy(results):
    lines = []
    for run in results.get("busy", ()):
        slowdown = run["beside"] / run["alone"]
        times_taken = duration(run["alone"]), duration(run["beside"])
        lines.append([run["title"], *times_taken, times(slowdown), f"at most 3×, {verdict(slowdown <= 3)}"])
    return table(["Work, on two threads", "Alone, median", "Beside it, median", "Slower by", "Target"], lines)


def sweep(results):
    lines = []
    for row in SWEEP:
        ours, peer = finalists(results, row)
        if ours:
            flops, steps = row.work.flops(training=True) / ours["seconds"], row.work.steps * row.work.epochs
            per_step = [duration(timing and timing["seconds"] / steps) for timing in (ours, peer)]
            lines.append([row.title, *per_step, times(ratio(ours, peer)) if peer else "", f"{flops / 1e9:.1f}"])
    return table(["`fit`: tanh, SGD, float32", "Our step", "JAX's step", "Ratio", "Our GFLOP/s"], lines)


def markdown(results):
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    sections = {
        "Against the best peer": f"{summary(results) or ''}\n\n{notes(results)}".strip(),
        "Building whole programs": builds(results),
        "Products with a vector": products(results),
        "Memory": memory(results),
        "MNIST": mnist(results),
        "Share of the arithmetic peak": peak(results),
        "Beside a busy process": busy(results),
        "Odd widths and batch sizes": sweep(results),
        "Estimators": results.get("estimators"),
        "Every library and form": details(results),
    }
    parts = (f"## {heading}\n\n{text}" for heading, text in sections.items() if text)
    return "\n\n".join([f"{results['hardware']}. {versions}.", *parts])
