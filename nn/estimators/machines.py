"""What `SVC` and `LinearSVC` share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd.weights import Array
from nn.estimators.base import Classifier
from nn.estimators.layers import layer_of
from nn.estimators.solvers.margins import Machine, NotSeparableError
from nn.estimators.solvers.pairs import note_fit
from nn.layers import Layer


def layer_for(machines: Sequence[Machine]) -> Layer:
    """The layer that gives the scores of linear machines."""
    return layer_of(
        np.concatenate([machine.coefficients for machine in machines]),
        np.concatenate([machine.intercepts for machine in machines]),
    )


class SupportVectorClassifier(Classifier):
    def _keep(self, model: Any) -> None:
        super()._keep(model)
        note_fit()

    def _describe(self, machines: Sequence[Machine], support: Array, X: Array, labels: Array) -> None:
        """Note the support vectors, class by class, and the width of each machine's margin."""
        self.support_ = support[np.argsort(labels[support], kind="stable")]
        self.support_vectors_ = X[self.support_]
        self.n_support_ = np.bincount(labels[support], minlength=len(self.classes_))
        widths = [machine.margin for machine in machines]
        self.margin_ = widths[0] if len(widths) == 1 else np.array(widths)

    @contextmanager
    def _separating(self, which: str) -> Iterator[None]:
        """Say which of several machines has no hard margin."""
        try:
            yield
        except NotSeparableError as error:
            raise NotSeparableError(f"For {which}: {error}" if len(self.classes_) > 2 else str(error)) from None
