"""Time glassgrad against its peers, and print the results as Markdown."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.processes import compare
from benchmarks.rows import NAMES, ROWS


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(row.name for row in ROWS))
    parser.add_argument("--only", action="append", choices=NAMES)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    results = {"timings": [], "contenders": options.only or list(NAMES)}
    with tempfile.TemporaryDirectory() as folder:
        for row in ROWS:
            if not options.names or row.name.startswith(tuple(options.names)):
                results["timings"] += compare(Path(folder), [row], options.only)
                print(" | ".join(report.summary_line(results, row)), file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    print(report.markdown(results))


if __name__ == "__main__":
    main()
