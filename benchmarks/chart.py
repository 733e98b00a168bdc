"""The ratios to the best peers, as a picture."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from autograd.diagrams.palette import FAINT, INK, LINE, MUTED
from benchmarks.report import HEADINGS, duration, times
from benchmarks.results import finalists, ratio, seconds
from benchmarks.rows import NAMES, ROWS

FASTER, SLOWER = "#2a7fc4", "#f29a38"
LINE_HEIGHT, HEADER, FOOTER = 0.22, 1.1, 0.65  # inches


def _lines(results):
    """From the top: each section's heading, and then its rows as `(label, ratio, note)`."""
    sections = {}
    for row in ROWS:
        ours, peer = finalists(results, row)
        if ours and peer and row.section in HEADINGS:
            own, its = (duration(seconds(row, timing) / timing["steps"]) for timing in (ours, peer))
            note = f"{own}{' a step' * (row.kind == 'fit')}, {NAMES[peer['contender']]} {its}"
            line = row.title.replace("`", ""), ratio(row, ours, peer), note
            sections.setdefault(HEADINGS[row.section].replace("`", ""), []).append(line)
    return [line for heading, rows in sections.items() for line in (heading, *rows)]


def _draw_line(axes, y, line):
    def write(x, text, **style):
        axes.text(x, y, text, transform=axes.get_yaxis_transform(), va="center_baseline", **style)

    if isinstance(line, str):
        write(-0.9, line, weight="bold")
        return
    label, value, note = line
    axes.barh(y, value - 1, left=1, height=0.66, color=FASTER if value >= 1 else SLOWER, zorder=2)
    write(-0.87, label)
    write(1.14, times(value), ha="right", weight="bold")
    write(1.17, note, color=MUTED)


def draw(results, path):
    if not (lines := _lines(results)):
        raise SystemExit("A chart needs at least one row that was timed for both glassgrad and a peer.")
    height = HEADER + LINE_HEIGHT * len(lines) + FOOTER
    with rc_context({"font.size": 9.5, "text.color": INK, "svg.hashsalt": "glassgrad"}):
        figure = Figure(figsize=(11.4, height))
        axes = figure.add_axes((0.35, FOOTER / height, 0.36, LINE_HEIGHT * len(lines) / height), xscale="log")
        for y, line in enumerate(lines):
            _draw_line(axes, y, line)
        low, high = axes.get_xlim()
        low, high = min(low, 0.8), max(high, 2.5)
        ticks = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)[:: 2 if high / low > 5000 else 1]
        ticks = [tick for tick in ticks if low <= tick <= high]
        axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
        axes.set(xlim=(low, high), ylim=(len(lines) - 0.4, -0.4), yticks=[], frame_on=False)
        axes.set_xlabel("The best peer's time over ours. Right of 1×, glassgrad is faster.", color=MUTED)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.tick_params(length=0, labeltop=True, labelcolor=MUTED)
        axes.grid(axis="x", color=FAINT, linewidth=1)
        axes.axvline(1, color=LINE, linewidth=1, zorder=2.5)
        figure.text(0.026, 1 - 0.42 / height, "glassgrad against the best peer for each job", size=15, weight="bold")
        figure.text(0.026, 1 - 0.7 / height, results["hardware"], color=MUTED)
        figure.savefig(path, dpi=110, metadata={"Date": None})
