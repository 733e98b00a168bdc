"""The ratios against their targets, as a picture."""

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator

from autograd.diagrams.palette import FAINT, INK, LINE, MUTED
from benchmarks.report import duration, finalists, mean_ratio, ratio, times
from benchmarks.rows import FAMILIES, MEAN_TARGET, NAMES, ROWS

MET, MISSED, UNTARGETED = "#2a7fc4", "#f29a38", "#aab2bf"
TARGET = {"marker": "|", "markersize": 15, "markeredgewidth": 2, "color": INK, "linestyle": ""}
LINE_HEIGHT, HEADER, FOOTER = 0.27, 1.05, 0.65  # inches


def _lines(results):
    """From the top: each family's name, and then its rows as `(label, ratio, target, note)`."""
    families = {}
    for row in ROWS:
        ours, peer = finalists(results, row)
        if ours and peer:
            family, label = row.title.replace("`", "").split(": ", 1)
            note = f"{duration(ours['seconds'])} vs {NAMES[peer['contender']]} {duration(peer['seconds'])}"
            families.setdefault(family, []).append((label, ratio(ours, peer), row.target, note))
    for family, title in FAMILIES.items():
        if mean := mean_ratio(results, family):
            families[title].append(("Geometric mean of the gradients", mean, MEAN_TARGET, ""))
    return [line for family, rows in families.items() for line in (family, *rows)]


def _draw_line(axes, y, line):
    def write(x, text, **style):
        axes.text(x, y, text, transform=axes.get_yaxis_transform(), va="center_baseline", **style)

    if isinstance(line, str):
        write(-0.9, line, weight="bold")
        return
    label, value, target, note = line
    colour = UNTARGETED if target is None else MET if value >= target else MISSED
    axes.barh(y, value - 1, left=1, height=0.62, color=colour, zorder=2)
    if target:
        axes.plot(target, y, zorder=3, **TARGET)
    write(-0.87, label)
    write(1.14, times(value), ha="right", weight="bold")
    write(1.17, note, color=MUTED)


def draw(results, path):
    if not (lines := _lines(results)):
        raise SystemExit("A chart needs at least one row that was timed for both glassgrad and a peer.")
    height = HEADER + LINE_HEIGHT * len(lines) + FOOTER
    with rc_context({"font.size": 9.5, "text.color": INK, "svg.hashsalt": "glassgrad"}):
        figure = Figure(figsize=(11, height))
        axes = figure.add_axes((0.35, FOOTER / height, 0.36, LINE_HEIGHT * len(lines) / height), xscale="log")
        for y, line in enumerate(lines):
            _draw_line(axes, y, line)
        low, high = axes.get_xlim()
        low, high = min(low, 0.8), max(high, 2.5)
        ticks = [tick for tick in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300) if low <= tick <= high]
        axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks], color=MUTED)
        axes.set(xlim=(low, high), ylim=(len(lines) - 0.4, -0.4), yticks=[], frame_on=False)
        axes.set_xlabel("The best peer's time over ours. Right of 1×, glassgrad is faster.", color=MUTED)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.tick_params(length=0)
        axes.grid(axis="x", color=FAINT, linewidth=1)
        axes.axvline(1, color=LINE, linewidth=1, zorder=2.5)
        figure.text(0.026, 1 - 0.42 / height, "glassgrad against the best peer for each job", size=15, weight="bold")
        figure.text(0.026, 1 - 0.7 / height, results["hardware"], color=MUTED)
        keys = {"Target met": MET, "Missed": MISSED, "No target": UNTARGETED}
        handles = [*(Patch(color=c, label=key) for key, c in keys.items()), Line2D([], [], label="Target", **TARGET)]
        figure.legend(
            handles=handles, loc="center right", bbox_to_anchor=(0.98, 1 - 0.66 / height), ncols=4, frameon=False
        )
        figure.savefig(path, dpi=110, metadata={"Date": None})
