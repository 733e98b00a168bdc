"""Compare random code with eager code: `python -m tests.autograd.compiler.fuzzing.checking KIND FIRST COUNT [SIZE]`.

Each seed is printed before it runs, so that a crash can be traced. A line of JSON then says what became of it.
"""

import faulthandler
import json
import sys
import traceback

from tests.autograd.compiler.fuzzing.cases import Case, ProductCase
from tests.autograd.compiler.fuzzing.models import ModelCase

KINDS = {"programs": Case, "products": ProductCase, "models": ModelCase}


def main(kind, first, count, *size):
    faulthandler.enable()
    for seed in range(first, first + count):
        print(seed, flush=True)
        faulthandler.dump_traceback_later(300, exit=True)
        case = KINDS[kind](seed, *size)
        try:
            verdict = case.check()
        except Exception:
            verdict = f"wrong: {case}\n{traceback.format_exc(-6)}"
        print(json.dumps({"seed": seed, "verdict": verdict, "reached": sorted(case.reached)}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
