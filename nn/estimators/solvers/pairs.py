"""Sequential minimal optimisation: Platt's method, with the choice of pairs of Fan, Chen and Lin (2005).

It is the quickest way through an easy working set. With a large C or a nearly singular kernel it can take millions of
steps, so it gives up once it has spent what the interior-point method would.
"""

from __future__ import annotations

import numpy as np

from autograd.weights import Array


def move_pairs(gram: Array, gradient: Array, duals: Array, low: Array, high: Array, aim: float) -> Array | None:
    """Climb the dual objective from `duals`, where its gradient is given, until no pair's gradients differ by `aim`."""
    values, lows, highs = duals.tolist(), low.tolist(), high.tolist()
    gradient, half_diagonal = gradient.copy(), gram.diagonal() / 2
    flattest = 1e-14 * half_diagonal.max() + 1e-300
    cannot_rise, cannot_fall = np.where(duals < high, 0.0, np.inf), np.where(duals > low, 0.0, np.inf)
    distances: dict[int, Array] = {}  # from one row to each other in the feature space, over √2
    for _ in range(500 + len(gram) ** 2 // 100):
        up = int((gradient - cannot_rise).argmax())
        gains = gradient[up] - gradient
        gains -= cannot_fall
        if cannot_rise[up] or gains[gains.argmax()] <= aim:
            return np.array(values)
        if up not in distances:
            distances[up] = np.sqrt(np.maximum(half_diagonal + half_diagonal[up] - gram[up], flattest))
        down = int((gains / distances[up]).argmax())
        above, below = highs[up] - values[up], values[down] - lows[down]
        amount = min(gains.item(down) / (2 * distances[up].item(down) ** 2), above, below)
        # A coefficient that reaches its bound must be on it exactly.
        values[up] = highs[up] if amount == above else values[up] + amount
        values[down] = lows[down] if amount == below else values[down] - amount
        cannot_rise[up], cannot_fall[up] = np.inf if values[up] >= highs[up] else 0.0, 0.0
        cannot_fall[down], cannot_rise[down] = np.inf if values[down] <= lows[down] else 0.0, 0.0
        gradient -= amount * (gram[up] - gram[down])
    return None
