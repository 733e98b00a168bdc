"""Data for the estimators' tests."""

from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

REAL = ("iris", "wine", "breast_cancer")


@cache
def raw(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def standardised(name):
    X, y = raw(name)
    return scale(X), y


def overlapping(rows=300, classes=2):
    return datasets.make_classification(rows, 6, n_informative=4, n_redundant=0, n_classes=classes, random_state=0)


def separable(rows=300):
    X = np.random.default_rng(0).normal(size=(rows, 6))
    return X, (X[:, 0] + X[:, 1] > 0.2).astype(int)


def awkward():
    """Two-class problems that defeat naive solvers, by name."""
    (X, y), rng = overlapping(), np.random.default_rng(0)
    return {
        "unscaled": raw("breast_cancer"),
        "mixed scales": (X * np.logspace(-4, 4, 6), y),
        "far from the origin": (X + 1e5, y),
        "nearly collinear": (np.hstack([X, X + 1e-6 * rng.normal(size=X.shape)]), y),
        "constant feature": (np.column_stack([X, np.full(len(X), 0.1)]), y),
        "duplicates": (np.repeat(X[:30], 10, axis=0), np.repeat(y[:30], 10)),
        "contradictions": (rng.integers(0, 2, (200, 3)).astype(float), rng.integers(0, 2, 200)),
        "imbalanced": (X, (np.arange(len(X)) < 3).astype(int)),
        "wide": (rng.normal(size=(40, 200)), np.arange(40) % 2),
        "very wide": (rng.normal(size=(40, 2000)), np.arange(40) % 2),
    }
