"""Time glassgrad against its peers, and print the results as Markdown."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks import chart, machine, mnist, peak, report
from benchmarks.processes import ROOT, beside_a_busy_process, compare, compare_programs, environment, memory_of_programs
from benchmarks.rows import BUSY, NAMES, OURS, PROGRAMS, ROWS, SWEEP

PARTS = [*(row.name for row in ROWS), "peak", "mnist", "busy", "sweep", "estimators"]


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"a part, or a family such as fit; all by default: {', '.join(PARTS)}",
    )
    add("--only", action="append", choices=NAMES, help="time just this library; may be given again")
    add("--json", type=Path, metavar="PATH", help="save the raw results")
    add("--load", type=Path, metavar="PATH", help="report saved results, and time nothing")
    add("--chart", type=Path, metavar="PATH", help="draw the ratios against their targets, as .svg or .png")
    options = parser.parse_args()
    options.only = options.only or [name for name in NAMES if name != "casadi_c" or shutil.which("gcc")]
    options.parts = [] if options.names else PARTS
    for name in options.names:
        family = [name] if name in PARTS else [part for part in PARTS if part.startswith(f"{name}-")]
        options.parts += family or parser.error(f"there is no {name!r}; choose from {', '.join(PARTS)}")
    missing = [name for name in options.only if name != OURS and not find_spec(name.removesuffix("_c"))]
    if missing and not options.load:
        parser.error(f"{', '.join(missing)} not found; run pip install -r benchmarks/requirements.txt, or use --only")
    for path in filter(None, (options.json, options.chart)):
        path.parent.mkdir(parents=True, exist_ok=True)
    return options


def run(folder, parts, contenders):
    """Yields the results so far after each part."""
    results = {**machine.describe(), "contenders": contenders, "timings": []}
    for row in ROWS:
        if row.name in parts and row not in PROGRAMS:
            results["timings"] += compare(folder, [row], contenders)
            print(*filter(None, report.summary_line(results, row)), sep=" | ", file=sys.stderr)
            yield results
    if programs := [row for row in PROGRAMS if row.name in parts]:
        print("programs", file=sys.stderr)
        results["timings"] += compare_programs(folder, programs, contenders)
        yield results
        results["memory"] = memory_of_programs(folder, programs if OURS in contenders else [])
    command = [sys.executable, "-m", "benchmarks.estimators"]
    others = {
        "peak": lambda: {dtype: peak.flops(dtype) for dtype in ("float32", "float64")},
        "mnist": mnist.train,
        "busy": lambda: [beside_a_busy_process(folder, row) for row in BUSY],
        "estimators": lambda: subprocess.check_output(command, cwd=ROOT, env=environment(folder, 2), text=True).strip(),
    }
    if "sweep" in parts:
        print("sweep", file=sys.stderr)
        results["timings"] += compare(folder, SWEEP, contenders)
        yield results
    for name, measure in others.items():
        if name in parts and (name != "estimators" or ("sklearn" in contenders and find_spec(command[-1]))):
            print(name, file=sys.stderr)
            results[name] = measure()
        yield results


def main():
    options = arguments()
    if options.load:
        results = json.loads(options.load.read_text())
    else:
        with tempfile.TemporaryDirectory() as folder:
            for results in run(Path(folder), options.parts, options.only):
                if options.json:  # saved as it grows, so that a late failure loses little
                    options.json.write_text(json.dumps(results, indent=1))
    print(report.markdown(results))
    if options.chart:
        chart.draw(results, options.chart)


if __name__ == "__main__":
    main()
