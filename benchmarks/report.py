"""Results as Markdown."""

from statistics import geometric_mean

from benchmarks.formulas import OSCILLATOR_OPS
from benchmarks.results import fastest, finalists, of_row, ratio
from benchmarks.rows import ARRAYS, NAMES, PRODUCTS, ROWS, UNROLLED_STEPS, VARIED

BEGIN, END = "<!-- python -m benchmarks --page writes from here -->", "<!-- to here -->"
HEADINGS = {
    "eager": "Eager code",
    "call": "A formula's value and gradient",
    "map": "`map` of a value and gradient",
    "loops": "Gradients of plain loops",
    "arrays": "Gradients of NumPy code",
    "unrolled": "Building a loop that must be unrolled",
    "fit": "`fit` of dense networks",
    "sweep": "`fit` at odd widths and batch sizes",
    "models": "`fit` of other models",
    "predict": "`predict`",
    "process": "A new process",
}


def duration(seconds):
    scale, unit = next((each for each in ((1, "s"), (1e-3, "ms")) if seconds >= 0.9995 * each[0]), (1e-6, "µs"))
    return f"{seconds / scale:.3g} {unit}"


def times(ratio):
    return f"{ratio:.{(ratio < 1) + (ratio < 10)}f}×"


def table(header, lines, words=(0,)):
    """Empty without lines. The columns at `words` are set to the left, and the others to the right."""
    rule = ["---" if i in words else "--:" for i in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *lines)) if lines else ""


def _paragraphs(*texts):
    return "\n\n".join(filter(None, texts))


def _time(timing, field):
    return duration(timing[field]) if timing else ""


def _who(timing):
    return f"{NAMES[timing['contender']]} ({timing['form']})" if timing else ""


def _ratio(row, ours, peer):
    if not (ours and peer):
        return ""
    return times(found) if (found := ratio(row, ours, peer)) >= 1 else f"**{times(found)}**"


def _timed(results, section):
    """Each row of the section that has a timing, with ours and the best peer's."""
    return [(row, *finalists(results, row)) for row in ROWS if row.section == section and of_row(results, row)]


def progress(timing):
    where = f"{timing['row']}, {timing['contender']}, {timing.get('condition') or timing['threads']}"
    if "failure" in timing:
        return f"{where}: FAILED. {timing['failure']}"
    each = f", {duration(timing['best'] / timing['steps'])} a step" * (timing["steps"] > 1)
    return f"{where} ({timing['form']}): {_time(timing, 'best')}{each}, first {_time(timing, 'first')}"


def _steps(ours):
    return [f"{ours['steps']:,}", duration(ours["best"] / ours["steps"])]


def _memory(ours):
    return ["" if ours["bytes"] is None else f"{ours['bytes'] / 1e6:.0f} MB"]


def comparison(results, section):
    """Our first and repeated call beside the best peer's."""
    if section in ("fit", "sweep", "models"):
        more, cells = ["Steps", "Our step"], _steps
    else:
        more, cells = (["Our memory"], _memory) if section in ("loops", "arrays") else ([], lambda _: [])
    lines, notes = [], []
    for row, ours, peer in _timed(results, section):
        lines.append([row.title, _time(ours, "first"), _time(ours, "best")])
        lines[-1] += [_who(peer), _time(peer, "first"), _time(peer, "best"), _ratio(row, ours, peer)]
        lines[-1] += cells(ours) if ours else [""] * len(more)
        if ours and (aside := fastest(row, (t for t in of_row(results, row) if t["form"] in row.aside))):
            taken = f"takes {_time(aside, 'best')}, a ratio of {_ratio(row, ours, aside)}"
            notes.append(f"{row.title}: {_who(aside)} is not ranked. It {taken}.")
        if row.name == "eager-oscillator" and ours and peer:
            own, its = (f"{timing['bytes'] / 1e6:.1f} MB" for timing in (ours, peer))
            notes.append(f"The oscillator's memory peaks at {own}, and at {its} in micrograd.")
    gradients = [each for each in _timed(results, section) if getattr(each[0].work, "task", None) == "gradient"]
    if len(gradients) > 1 and all(map(all, gradients)):
        mean = times(geometric_mean(ratio(*each) for each in gradients))
        notes.insert(0, f"The geometric mean of the {len(gradients)} gradients' ratios is {mean}.")
    header = ["Work", "First call", "Repeated", "Best peer", "Its first", "Repeated", "Ratio", *more]
    return _paragraphs(table(header, lines, words=(0, 3)), " ".join(notes))


def unrolled(results):
    ops, lines = OSCILLATOR_OPS * UNROLLED_STEPS, []
    for _, *timings in _timed(results, "unrolled"):
        for t in filter(None, timings):
            size = "" if t["bytes"] is None else f"{t['bytes'] / ops:.0f} bytes"
            lines.append([NAMES[t["contender"]], _time(t, "first"), duration(t["first"] / ops), size, _time(t, "best")])
    return table([f"A gradient of {ops:,} ops", "First call", "Per op", "Memory per op", "Repeated"], lines)


def products(results):
    lines, ours = [], {row.name: timing for row, timing, _ in _timed(results, "products")}
    for row in ARRAYS:
        value, *others = (ours.get(f"products-{row.work.name}-{task}") for task in PRODUCTS)
        if value and all(others):
            lines.append([row.title, _time(value, "best")])
            for each in others:
                lines[-1] += [_time(each, "first"), f"{_time(each, 'best')}, {times(each['best'] / value['best'])}"]
    header = ["Work", "The function", "`jvp`, first", "Repeated", "Hessian times a vector, first", "Repeated"]
    return lines and f"{table(header, lines)}\n\nEach ratio here is the cost over that of our own compiled function."


def conditions(results):
    found = [(row, {t["condition"]: t["median"] for t in of_row(results, row)}) for row in VARIED]
    names, lines = list(dict.fromkeys(name for _, medians in found for name in medians)), []
    for row, medians in found:
        if names and len(medians) == len(names):
            usual, *others = (medians[name] for name in names)
            title = {"fit": "`fit`: ", "rows": "`map`: "}.get(row.kind, "") + row.title
            lines.append([title, duration(usual), *(f"{duration(each)}, {times(each / usual)}" for each in others)])
    return lines and f"{table(['Work', *names], lines)}\n\nThese are medians, each with its cost over the first column."


def peak(results):
    def share(row, timing):
        flops = timing and row.work.flops(training=row.kind == "fit") * timing["steps"] / timing["best"]
        return f"{flops / 1e9:.0f} GFLOP/s, {flops / peaks[row.work.dtype]:.0%}" if timing else ""

    if not (peaks := results.get("peak")):
        return ""
    lines = [
        [f"`{row.kind}`: {row.title}", *(share(row, timing) for timing in timings)]
        for row, *timings in (*_timed(results, "fit"), *_timed(results, "predict"))
        if "-wide" in row.name
    ]
    found = " and ".join(f"{flops / 1e9:.0f} GFLOP/s in {dtype}" for dtype, flops in peaks.items())
    shares = table(["Work, counting only its matrix products", "glassgrad", "Best peer"], lines)
    return _paragraphs(f"A loop of fused multiply-adds on two cores reaches {found}.", shares)


def mnist(results):
    lines = [
        [run["title"], str(run["epochs"]), duration(run["fit"]), duration(run["predict"]), f"{run['accuracy']:.2%}"]
        for run in results.get("mnist", ())
    ]
    return table(["Model, in float32", "Epochs", "First `fit`", "First `predict`", "Test digits right"], lines)


def details(results):
    """Every library and form, on each number of cores."""
    lines = []
    for row in ROWS:
        for timing in of_row(results, row):
            taken = (_time(timing, field) for field in ("first", "best", "median"))
            lines.append([row.name, _who(timing), str(timing["threads"]), *taken, f"{timing['difference']:.0e}"])
    return table(["Row", "Library (form)", "Cores", "First", "Best", "Median", "Answer differs by"], lines, (0, 1))


def tables(results):
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    sections = {
        **{heading: comparison(results, section) for section, heading in HEADINGS.items()},
        HEADINGS["unrolled"]: unrolled(results),
        "Products with a vector": products(results),
        "MNIST": mnist(results),
        "Share of the arithmetic peak": peak(results),
        "Threads, vectors and a busy machine": conditions(results),
        "Estimators": results.get("estimators"),
    }
    parts = (f"### {heading}\n\n{text}" for heading, text in sections.items() if text)
    return _paragraphs(f"{results['hardware']}. {versions}.", *parts)


def refreshed(page, results):
    """The page, with new tables between its two marks."""
    before, _, rest = page.partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise SystemExit(f"The page needs the lines {BEGIN} and {END}, to say where the tables go.")
    return f"{before}{BEGIN}\n\n{tables(results)}\n\n{END}{after}"
