"""Eager, compiled, mapped and finite-difference results agree. GLASSGRAD_PROGRAMS sets how many programs run."""

import os
from collections import Counter

import numpy as np

import autograd as ag
from tests.autograd.random_programs import RandomProgram, agree, check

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


def test_jacobian_by_columns_agrees_with_gradients():
    """With many outputs `jacobian` works by columns. That adds in another order, so only finite slopes must match."""
    for program in map(RandomProgram, range(COUNT)):
        for point in program.points:
            columns = ag.numbers(ag.jacobian(lambda xs, p=program: 3 * p.results(xs))(point))
            for i in range(len(columns) // 3):
                row = ag.numbers(ag.grad(lambda xs, p=program, i=i: p.results(xs)[i])(point))
                finite = np.isfinite(row)
                assert agree(columns[i][finite], row[finite], 1e-6), (program.seed, point)
