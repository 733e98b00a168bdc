"""Time each estimator beside scikit-learn's: `python -m benchmarks.estimators` prints a Markdown table.

Each model is fitted in a process of its own, in which the libraries are imported but nothing has been fitted. The first
fit there includes compiling. The repeated fit is the median of those that follow, with BLAS on all cores or on one,
whichever is faster. The exit status is 1 if the held-out scores of a pair differ by more than `SCORE_TOLERANCE`.
"""

from __future__ import annotations

import argparse
import multiprocessing
import statistics
import sys
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets, linear_model, neural_network, svm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from nn import estimators

FEATURES, HELD_OUT = 20, 5000
SCORE_TOLERANCE = 0.02  # the networks start from different random weights
REPEAT_SECONDS, MOST_REPEATS = 1.0, 15
LONG_SECONDS = 8.0  # a fit that takes longer is not repeated


class Case(NamedTuple):
    name: str
    ours: Any
    theirs: Any
    patience: float = 600.0  # seconds, after which the peer is stopped
    stand_in: Any = None  # gives the score of a peer that was stopped


class Timing(NamedTuple):
    first: float
    repeated: float
    score: float


def cases(rows: int) -> list[Case]:
    # Both networks run the same number of epochs, with no early end.
    epochs = {"max_iter": min(200, max(10, 250_000 // rows)), "n_iter_no_change": 1000, "random_state": 0}
    liblinear = svm.LinearSVC(loss="hinge", tol=0.1, random_state=0)
    return [
        Case("LogisticRegression", estimators.LogisticRegression(), linear_model.LogisticRegression()),
        Case("MLPClassifier", estimators.MLPClassifier(**epochs), neural_network.MLPClassifier(**epochs)),
        Case("MLPRegressor", estimators.MLPRegressor(**epochs), neural_network.MLPRegressor(**epochs)),
        Case("LinearSVC", estimators.LinearSVC(), svm.SVC(kernel="linear"), patience=27.0, stand_in=liblinear),
        Case("SVC", estimators.SVC(), svm.SVC()),
    ]


def problem(model: Any, rows: int) -> tuple[Any, ...]:
    """Standardised rows to fit, their targets, and the same for held-out rows."""
    if is_classifier(model):
        X, y = datasets.make_classification(rows + HELD_OUT, FEATURES, n_informative=10, class_sep=1.5, random_state=0)
    else:
        X, y = datasets.make_friedman1(rows + HELD_OUT, FEATURES, noise=0.5, random_state=0)
        y = scale(y)
    X = np.ascontiguousarray(scale(X))
    return X[:rows], y[:rows], X[rows:], y[rows:]


def measure(model: Any, rows: int) -> Timing:
    X, y, held_X, held_y = problem(model, rows)
    warnings.simplefilter("ignore", ConvergenceWarning)
    model = clone(model)

    def fit() -> float:
        start = time.perf_counter()
        model.fit(X, y)
        return time.perf_counter() - start

    def typical(threads: int | None) -> float:
        times: list[float] = []
        with threadpool_limits(threads):
            while sum(times) < REPEAT_SECONDS and len(times) < MOST_REPEATS:
                times.append(fit())
        return statistics.median(times)

    first = fit()
    # BLAS's threads can make a small fit ten times slower, which is no fault of the solver.
    repeated = first if first > LONG_SECONDS else min(typical(None), typical(1))
    return Timing(first, repeated, model.score(held_X, held_y))


def measure_apart(model: Any, rows: int, patience: float = 600.0) -> Timing:
    """`measure` in a new process. Raises `multiprocessing.TimeoutError` after `patience` seconds."""
    context = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    with context.Pool(1) as pool:
        pool.apply(cases, (rows,))  # wait for the imports
        return pool.apply_async(measure, (model, rows)).get(patience)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def compare(case: Case, rows: int) -> bool:
    """Print a row of the table, and return whether the scores agree."""
    ours = measure_apart(case.ours, rows)
    try:
        theirs, over = measure_apart(case.theirs, rows, case.patience), ""
    except multiprocessing.TimeoutError:
        if case.stand_in is None:
            raise
        # The time ran out in the first fit or in one of two repeats, so one took at least this long.
        least = case.patience / 3 - REPEAT_SECONDS
        theirs, over = Timing(least, least, measure_apart(case.stand_in, rows).score), "> "
    agree = abs(ours.score - theirs.score) <= SCORE_TOLERANCE
    cells = [
        f"`{case.name}`",
        f"{rows:,}",
        duration(ours.first),
        duration(ours.repeated),
        over + duration(theirs.first),
        over + duration(theirs.repeated),
        f"{over}{theirs.repeated / ours.repeated:.2f}x",
        f"{ours.score:.3f} / {theirs.score:.3f}" + ("" if agree else " (differ)"),
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 5000, 50_000])
    parser.add_argument("--only", nargs="+", choices=[case.name for case in cases(1)], help="the estimators to time")
    arguments = parser.parse_args()
    if sys.platform != "win32":
        multiprocessing.set_forkserver_preload(["nn.estimators", "sklearn.datasets", "sklearn.neural_network"])
    print(
        "| Estimator | Rows | First fit | Repeated | scikit-learn, first | scikit-learn, repeated | Speed-up, repeated "
        "| Held-out score, ours / theirs |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    agreed = [
        compare(case, rows)
        for same_estimator in zip(*map(cases, arguments.rows), strict=True)
        for case, rows in zip(same_estimator, arguments.rows, strict=True)
        if not arguments.only or case.name in arguments.only
    ]
    print(
        f"\nThe rows have {FEATURES} features. The score is accuracy, or R² for the regressor. `LinearSVC` is timed "
        "against libsvm's linear kernel; where that was stopped (>), the score is liblinear's. A fit of more than "
        f"{LONG_SECONDS:g} s is run once and fills both columns."
    )
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
