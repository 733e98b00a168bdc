"""Time each estimator beside scikit-learn's: `python -m benchmarks.estimators` prints a Markdown table.

Each model is fitted in a process of its own, in which the libraries are imported but nothing has been fitted. The first
two fits there include compiling. The repeated fit is the median of those that follow, with BLAS on all cores or on one,
whichever is faster. Without arguments a second table follows, of the SVMs and logistic regression on other data.

The exit status is 1 if the held-out scores of a pair differ by more than `SCORE_TOLERANCE`.
"""

from __future__ import annotations

import argparse
import math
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
LONG_SECONDS = 3.0  # a fit that takes longer is not repeated


class Case(NamedTuple):
    name: str
    ours: Any
    theirs: Any
    patience: float = 600.0  # seconds, after which the peer is stopped
    stand_in: Any = None  # gives the score of a peer that was stopped


class Timing(NamedTuple):
    first: float
    second: float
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
        Case("LinearSVC", estimators.LinearSVC(), svm.SVC(kernel="linear"), patience=21.0, stand_in=liblinear),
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


def timed(model: Any, X: Any, y: Any) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def typical(model: Any, X: Any, y: Any, seconds: float) -> float:
    """BLAS's threads can make a small fit ten times slower, which is no fault of the solver. So both ways are tried."""
    medians = []
    for threads in (None, 1):
        times: list[float] = []
        with threadpool_limits(threads):
            while sum(times) < seconds and len(times) < MOST_REPEATS:
                times.append(timed(model, X, y))
        medians.append(statistics.median(times))
    return min(medians)


def measure(model: Any, rows: int) -> Timing:
    X, y, held_X, held_y = problem(model, rows)
    warnings.simplefilter("ignore", ConvergenceWarning)
    model = clone(model)
    first = second = repeated = timed(model, X, y)
    if first <= LONG_SECONDS:
        second, repeated = timed(model, X, y), typical(model, X, y, REPEAT_SECONDS)
    return Timing(first, second, repeated, model.score(held_X, held_y))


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
        least = case.patience - 1  # a fit so long is not repeated, and making the data takes a moment
        theirs, over = Timing(least, least, least, measure_apart(case.stand_in, rows).score), "> "
    agree = abs(ours.score - theirs.score) <= SCORE_TOLERANCE
    cells = [
        f"`{case.name}`",
        f"{rows:,}",
        duration(ours.first),
        duration(ours.second),
        duration(ours.repeated),
        over + duration(theirs.first),
        over + duration(theirs.repeated),
        f"{over}{theirs.repeated / ours.repeated:.2f}x",
        f"{ours.score:.3f} / {theirs.score:.3f}" + ("" if agree else " (differ)"),
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return agree


def compare_on_other_data() -> None:
    """Print a table of repeated fits on data of other kinds."""

    def made(rows: int, features: int, **settings: Any) -> tuple[Any, Any]:
        X, y = datasets.make_classification(rows, features, n_informative=features // 2, random_state=1, **settings)
        return scale(X), y

    cancer, digits = datasets.load_breast_cancer(return_X_y=True), datasets.load_digits(return_X_y=True)
    peers = {
        "SVC": svm.SVC(),
        "LinearSVC": svm.SVC(kernel="linear"),
        "LogisticRegression": linear_model.LogisticRegression(),
    }
    print("\n| Estimator | Data | Repeated | scikit-learn | Speed-up |\n|---|---|--:|--:|--:|")
    for name, title, data, C in (
        ("SVC", "Breast cancer, unscaled", cancer, 1),
        ("SVC", "200 rows, each ten times; C=10", [x.repeat(10, axis=0) for x in made(200, 6)], 10),
        ("SVC", "700 rows, hard margin", made(700, 20), math.inf),
        ("SVC", "700 rows of two moons, with little noise", datasets.make_moons(700, noise=0.1, random_state=0), 1),
        ("SVC", "6,000 rows; C=100", made(6000, 10), 100),
        ("SVC", "2,600 rows, 26 classes", made(2600, 16, n_classes=26), 1),
        ("SVC", "Digits, 10 classes", digits, 1),
        ("LinearSVC", "Breast cancer", (scale(cancer[0]), cancer[1]), 1),
        ("LinearSVC", "500 rows; C=30", made(500, 10), 30),
        ("LinearSVC", "400 rows, 1,000 features", made(400, 1000), 1),
        ("LogisticRegression", "500 rows, 5 classes", made(500, 20, n_classes=5), 1),
        ("LogisticRegression", "400 rows, 1,000 features", made(400, 1000), 1),
    ):
        # libsvm has no hard margin, but no coefficient reaches this C.
        models = getattr(estimators, name)(C=C), clone(peers[name]).set_params(C=min(C, 1e10))
        ours, theirs = (typical(model.fit(*data), *data, REPEAT_SECONDS / 5) for model in models)
        print(f"| `{name}` | {title} | {duration(ours)} | {duration(theirs)} | {theirs / ours:.2f}x |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 6000, 50_000])
    parser.add_argument("--only", nargs="+", choices=[case.name for case in cases(1)], help="the estimators to time")
    arguments = parser.parse_args()
    if sys.platform != "win32":
        multiprocessing.set_forkserver_preload(["nn.estimators", "sklearn.datasets", "sklearn.neural_network"])
    print(
        "| Estimator | Rows | First fit | Second | Repeated | scikit-learn, first | scikit-learn, repeated "
        "| Speed-up, repeated | Held-out score, ours / theirs |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|"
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
        f"{LONG_SECONDS:g} s is run once and fills each column."
    )
    if not sys.argv[1:]:
        compare_on_other_data()
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
