"""Time glassgrad against its peers, and print the results as Markdown."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import traceback
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from benchmarks import chart, machine, mnist, peak, report
from benchmarks.processes import ROOT, compare, environment, vary
from benchmarks.results import failures, merged
from benchmarks.rows import NAMES, OURS, ROWS, VARIED

OTHERS = "peak", "mnist", "estimators"
SECTIONS = [*dict.fromkeys(row.section for row in (*ROWS, *VARIED)), *OTHERS]
PARTS = [*(row.name for row in (*ROWS, *VARIED)), *OTHERS]


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"a row of rows.py, or a section: {', '.join(SECTIONS)}")
    add("--only", action="append", choices=NAMES, help="time just this library; may be given again")
    add("--thorough", action="store_true", help="time every peer on one core and two, also those far behind")
    add("--quick", action="store_true", help="shrink the work, to see that it runs")
    add("--avx2", action="store_true", help="hold glassgrad to AVX2 on a processor that has AVX-512")
    saved = ROOT / "build" / "benchmarks" / time.strftime("%Y%m%d-%H%M%S.json")
    add("--json", type=Path, default=saved, metavar="PATH", help="where to save; by default in build/benchmarks/")
    add("--load", type=Path, nargs="+", metavar="PATH", help="time nothing, but merge saved runs; later ones win")
    add("--page", type=Path, metavar="PATH", help="replace the tables in this page")
    add("--chart", type=Path, metavar="PATH", help="draw the ratios, as .svg or .png")
    options = parser.parse_args()
    options.only = options.only or list(NAMES)
    options.parts = [] if options.names else PARTS
    for name in options.names:
        chosen = [name] if name in PARTS else [part for part in PARTS if part.startswith(f"{name}-")]
        options.parts += chosen or parser.error(f"there is no {name!r}; choose from {', '.join(PARTS)}")
    if not options.load and (missing := [name for name in options.only if name != OURS and not find_spec(name)]):
        parser.error(f"{', '.join(missing)} not found; run pip install -r benchmarks/requirements.txt, or use --only")
    return options


def _estimators(folder, quick):
    command = [sys.executable, "-m", "benchmarks.estimators", *(["--rows", "500"] if quick else [])]
    return subprocess.check_output(command, cwd=ROOT, env=environment(folder, 2), text=True).strip()


def measurements(folder, options):
    """Yields what each process adds to the results: a list of timings, or a dict."""
    rows = [row.against_all() if options.thorough else row for row in (*ROWS, *VARIED) if row.name in options.parts]
    for section, own in groupby(rows, lambda row: row.section):
        own = [row.shrunk() if options.quick else row for row in own]
        if section == "conditions":
            yield from vary(folder, own, options.avx2)
        else:
            yield from compare(folder, own, options.only, options.avx2)
    others = {
        "peak": lambda: {dtype: peak.flops(dtype) for dtype in ("float32", "float64")},
        "mnist": lambda: mnist.runs(options.quick),
        "estimators": lambda: _estimators(folder, options.quick),
    }
    for name in (name for name in OTHERS if name in options.parts):
        try:
            yield {name: others[name]()}
        except Exception as error:
            traceback.print_exc()
            yield [{"row": name, "contender": OURS, "threads": 2, "failure": repr(error)}]


def run(options):
    remarks = ["glassgrad held to AVX2"] * options.avx2 + ["shrunk work"] * options.quick
    results, start = {**machine.describe(*remarks), "timings": []}, time.perf_counter()
    if options.avx2:
        machine.hold_to_avx2()
    options.json.parent.mkdir(parents=True, exist_ok=True)
    print(f"Saving to {options.json}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        for found in measurements(Path(folder), options):
            results |= found if isinstance(found, dict) else {"timings": results["timings"] + found}
            options.json.write_text(json.dumps(results, indent=1))
            for line in found if isinstance(found, dict) else map(report.progress, found):
                print(f"{time.perf_counter() - start:4.0f} s  {line}", file=sys.stderr)
    return results


def main():
    options = arguments()
    results = merged(json.loads(path.read_text()) for path in options.load) if options.load else run(options)
    print(report.tables(results), report.details(results), sep="\n\n")
    if options.page:
        options.page.write_text(report.refreshed(options.page.read_text("utf-8"), results), "utf-8")
        found = {*results, *(timing["row"] for timing in results["timings"])}
        if missing := [part for part in PARTS if part not in found]:
            print(f"The page lacks what was not timed: {' '.join(missing)}", file=sys.stderr)
    if options.chart:
        chart.draw(results, options.chart)
    for timing in failures(results):
        print(report.progress(timing), file=sys.stderr)
    return 1 if failures(results) else 0


if __name__ == "__main__":
    sys.exit(main())
