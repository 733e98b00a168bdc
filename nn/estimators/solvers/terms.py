"""What one row adds to each objective, written in the engine's ops, and compiled with its gradient.

A term is a function of the row's scores, so one program serves any number of features and any `C`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

import autograd
from autograd.weights import Array
from nn.activations import softmax
from nn.losses import binary_cross_entropy_with_logits, cross_entropy

Gradients = Callable[[Array, Array], tuple[Array, Array]]


def log_loss(scores: Any, label: Any) -> Any:
    """Logistic regression's loss. Two classes share one score, which is positive for class 1."""
    return binary_cross_entropy_with_logits(scores[0], label) if len(scores) == 1 else cross_entropy(scores, label)


def probabilities(scores: Any) -> list[Any]:
    return [autograd.sigmoid(-scores[0]), autograd.sigmoid(scores[0])] if len(scores) == 1 else softmax(scores)


def shortfalls(scores: Any, label: Any) -> list[Any]:
    """For each class, how far the row is from beating it by a margin of 1; for the row's own class that is 0.

    The largest is the SVM's loss: the hinge for one score, and Crammer and Singer's for several.
    """
    if len(scores) == 1:
        return [autograd.where(label, 1.0 - scores[0], 0.0), autograd.where(label, 0.0, 1.0 + scores[0])]
    own = autograd.take(scores, label)
    return [autograd.where(autograd.equal(label, k), 0.0, 1.0 + (score - own)) for k, score in enumerate(scores)]


def lagrangian(scores: Any, label: Any, multipliers: Any) -> Any:
    """Its maximum over multipliers that are at least 0 and sum to C is C times the SVM's loss."""
    return autograd.dot(multipliers, shortfalls(scores, label))


@lru_cache(maxsize=32)
def _log_loss_program(width: int) -> autograd.Program:
    def row(label: Any, *scores: Any) -> Any:
        loss, gradient = autograd.value_and_grad(log_loss)(scores, label)
        return loss, *gradient, *probabilities(scores)

    return autograd.compile(row, *[0.0] * (1 + width))


@lru_cache(maxsize=32)
def _lagrangian_program(width: int) -> autograd.Program:
    def row(label: Any, *rest: Any) -> Any:
        by_scores, by_multipliers = autograd.grad(lagrangian, (0, 2))(rest[:width], label, rest[width:])
        return *by_scores, *by_multipliers

    return autograd.compile(row, *[0.0] * (1 + 2 * width))


# Here and in the solvers, an array with a number per row and class is shaped (classes, rows).


def log_loss_terms(scores: Array, labels: Array) -> tuple[Array, Array, Array]:
    """Each row's loss, its gradient by the scores, and its probabilities."""
    results = np.array(_log_loss_program(len(scores)).map(labels, *scores))
    return results[0], results[1 : 1 + len(scores)], results[1 + len(scores) :]


def lagrangian_gradients(labels: Array, classes: int) -> Gradients:
    """From the rows' scores and multipliers to the gradients by each. That by the multipliers is the shortfalls."""
    if classes > 2:
        return partial(_joint_gradients, labels.astype(float))
    offsets, slopes = _lines().take(labels, axis=2)
    return lambda scores, multipliers: ((slopes * multipliers).sum(axis=0, keepdims=True), offsets + slopes * scores)


@cache
def _lines() -> Array:
    """With one score, a shortfall is a line in it. These are the offsets and the slopes, by class and by label."""
    line = autograd.value_and_grad(lambda score, label, multipliers: lagrangian([score], label, multipliers))
    return np.transpose([[autograd.numbers(line(0.0, label, unit)) for unit in np.eye(2)] for label in (0.0, 1.0)])


def _joint_gradients(labels: Array, scores: Array, multipliers: Array) -> tuple[Array, Array]:
    results = np.array(_lagrangian_program(len(scores)).map(labels, *scores, *multipliers))
    return results[: len(scores)], results[len(scores) :]
