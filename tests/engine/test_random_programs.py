"""Eager, compiled, mapped and finite-difference results agree. GLASSGRAD_PROGRAMS sets how many programs run."""

import os
from collections import Counter

from tests.engine.random_programs import check

COUNT = int(os.environ.get("GLASSGRAD_PROGRAMS", 240))
BATCH = 40


def test_all_ways_agree():
    tally, failures = Counter(), []
    for start in range(0, COUNT, BATCH):
        counts, lines = check(range(start, min(start + BATCH, COUNT)))
        tally += counts
        failures += lines
    print(*sorted(tally.items()), sep="\n")
    assert failures == []
    assert tally["finite difference", "agreed"] > 0.6 * COUNT
    assert sum(count for (_, verdict), count in tally.items() if verdict == "fragile") < 0.01 * tally.total()
