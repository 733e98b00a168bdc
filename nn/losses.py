"""Losses for one example. Each checks its target with `require`, so the check also runs inside `fit`."""

from __future__ import annotations

import math
from typing import Any

import autograd
from autograd import Value, equal, log, log1p, require, softplus, where
from autograd.arrays.interface import run
from autograd.core.ops import EXP
from autograd.functions.elementary import LOG1P
from autograd.functions.named import named
from autograd.functions.selection import LOG_LOSS, is_index
from autograd.support import recording
from autograd.support.recording import scalar_loops, takes_stored
from autograd.support.selected import WHERE
from nn.activations import are_known, largest, log_softmax_in_loops, relative_to, scores_and_log_total
from nn.looping import example, is_for_loops, viewed
from nn.rows import is_nested, one_example, one_vector


@takes_stored
def cross_entropy(logits: Any, target: Any) -> Any:
    """-log softmax(logits)[target], where `target` is a class index or one probability per class."""
    logits = _logits(logits, "cross_entropy", "pass the scores before it")
    classes = len(logits)
    if classes < 2:
        raise ValueError(
            f"cross_entropy needs one logit per class but got {classes}; "
            "for a single logit use binary_cross_entropy_with_logits."
        )
    if not hasattr(target, "__len__") or getattr(target, "ndim", 1) == 0:
        label = _one(target, "cross_entropy", "class")
        return named("cross_entropy", _against_class(logits, label), logits=logits, target=label)
    shares = _as_many(target, classes, "cross_entropy", "logits")
    return named("cross_entropy", _against_shares(logits, shares), logits=logits, target=shares)


def _against_class(logits: Any, label: Any) -> Any:
    message = f"cross_entropy needs a class from 0 to {len(logits) - 1} but got the label {{}}."
    require(is_index(label, len(logits)), message, label)
    if is_for_loops(logits):
        return run(_against_class_in_loops, logits, label)
    if isinstance(label, Value) or not are_known(logits):
        return LOG_LOSS(label, *logits)
    return autograd.logsumexp(relative_to(logits, int(label)))


@scalar_loops
def _against_class_in_loops(logits: Any, label: Any) -> Any:
    """If the label's logit is the top one, it enters only as the shift, so its gradient has no 1 - p to round."""
    place, top = int(label), largest(logits)
    own = logits[place]
    shift, gap = WHERE(own == top, own, top), WHERE(own == top, 0.0, own - top)
    others = sum(WHERE(i == place, 0.0, EXP(z - shift)) for i, z in enumerate(logits))
    return WHERE(abs(top) == math.inf, top - own, LOG1P(others + (EXP(gap) - 1.0)) - gap)


def _against_shares(logits: Any, shares: Any) -> Any:
    total = run(_checked_total, shares)
    if is_for_loops(logits) or is_for_loops(shares):
        return run(_against_shares_in_loops, logits, shares)
    scores, log_total = scores_and_log_total(logits)
    return total * log_total + autograd.sum(_weighted(share, -z) for share, z in zip(shares, scores, strict=True))


@scalar_loops
def _checked_total(shares: Any) -> Any:
    for share in shares:
        require(share >= 0.0, "cross_entropy needs probabilities as its target but got the label {}.", share)
    total = autograd.sum(shares)
    require(abs(total - 1.0) < 1e-3, "The target probabilities of cross_entropy must sum to 1 but sum to {}.", total)
    return total


@scalar_loops
def _against_shares_in_loops(logits: Any, shares: Any) -> Any:
    return sum(_weighted(share, -log_p) for share, log_p in zip(shares, log_softmax_in_loops(logits), strict=True))


def binary_cross_entropy(p: Any, y: Any) -> Any:
    """-y log p - (1 - y) log(1 - p), for a probability `p` and a label `y` from 0 to 1."""
    p = _one(p, "binary_cross_entropy", "probability")
    y = _binary_label(y)
    # A sigmoid rounds to 1 long before its logit is infinite. The logit still has the digits, so go back to it.
    if (
        isinstance(p, Value)
        and p.op == "sigmoid"
        and (recording.this_thread.recording or not 1e-300 < p.data < 1 - 1e-7)
    ):
        return _from_logit(p.operands[0], y)
    if (memory := recording.memory()) and (z := memory.logit_of(p)) is not None:
        is_sigmoid = (z != 0.0) & (autograd.sigmoid(z) == p)
        return where(is_sigmoid, _from_logit(z, y), _from_probability(where(is_sigmoid, 0.5, p), y))
    return _from_probability(p, y)


def _from_probability(p: Any, y: Any) -> Any:
    require(
        equal((p < 0.0) | (p > 1.0), 0.0),
        "binary_cross_entropy needs a probability but got {}; for a raw score use binary_cross_entropy_with_logits.",
        p,
    )
    return named("binary_cross_entropy", _binary(y, -log(p), -log1p(-p)), p=p, y=y)


@takes_stored
def binary_cross_entropy_with_logits(z: Any, y: Any) -> Any:
    """`binary_cross_entropy(sigmoid(z), y)`, accurate for any `z`."""
    name = "binary_cross_entropy_with_logits"
    z = _one(_logits(z, name, "use binary_cross_entropy"), name, "logit")
    return _from_logit(z, _binary_label(y))


@takes_stored
def squared_error(output: Any, y: Any) -> Any:
    """½‖output − y‖², for two numbers, or two vectors or images of one shape."""
    output, y = viewed(output), viewed(y)
    if is_nested(output) or is_nested(y):
        output, y = example(output, "squared_error"), example(y, "squared_error")
        if output.shape != y.shape:
            raise ValueError(
                f"squared_error got an output of shape {output.shape} but a target of shape {y.shape}; nothing is "
                "broadcast. It takes one example; reshape one of the two, or pass both through nn.flatten."
            )
        output, y = output.ravel(), y.ravel()
    outputs = one_vector(output, "squared_error")
    y = _as_many(y, len(outputs), "squared_error", "outputs")
    if is_for_loops(outputs) or is_for_loops(y):
        return run(_squared_error_in_loops, outputs, y)
    errors = [a - b for a, b in zip(outputs, y, strict=True)]
    loss = 0.5 * (errors[0] ** 2 if len(errors) == 1 else autograd.dot(errors, errors))
    return named("squared_error", loss, output=outputs, y=y)


@scalar_loops
def _squared_error_in_loops(outputs: Any, y: Any) -> Any:
    return 0.5 * sum((1.0 * a - b) ** 2 for a, b in zip(outputs, y, strict=True))


def hinge(score: Any, y: Any) -> Any:
    """max(0, 1 − y·score), for a label `y` of -1 or 1."""
    score, y = _one(score, "hinge", "score"), _one(y, "hinge", "label")
    require(equal(abs(y), 1.0), "hinge needs the label -1 or 1 but got {}; turn 0/1 labels into 2*y - 1.", y)
    return named("hinge", autograd.relu(1.0 - y * score), score=score, y=y)


def _from_logit(z: Any, y: Any) -> Any:
    return named("binary_cross_entropy_with_logits", _binary(y, softplus(-z), softplus(z)), z=z, y=y)


def _binary_label(label: Any) -> Any:
    y = _one(label, "binary cross-entropy", "label")
    message = "Binary cross-entropy needs a label from 0 to 1 but got {}; turn ±1 labels into (y + 1) / 2."
    require((y >= 0.0) & (y <= 1.0), message, y)
    return y


def _binary(y: Any, if_one: Any, if_zero: Any) -> Any:
    if not isinstance(y, Value) and y in (0.0, 1.0):
        return if_one if y else if_zero
    return _weighted(y, if_one) + _weighted(1.0 - y, if_zero)


def _weighted(share: Any, surprise: Any) -> Any:
    """share × surprise, where an outcome that never occurs costs nothing even if it was thought impossible."""
    if not isinstance(share, Value):
        return share * surprise if share else 0.0
    return where(equal(share, 0.0) & equal(surprise, math.inf), 0.0, share * surprise)


def _one(values: Any, loss: str, what: str) -> Any:
    found = one_example(values, loss)
    if len(found) != 1:
        raise ValueError(f"{loss} takes one {what} but got {len(found)}.")
    return found[0]


def _as_many(target: Any, length: int, loss: str, what: str) -> Any:
    found = one_vector(target, loss)
    if len(found) != length:
        raise ValueError(f"{loss} got {length} {what} but a target of length {len(found)}; nothing is broadcast.")
    return found


def _logits(values: Any, loss: str, alternative: str) -> Any:
    found, memory = one_vector(values, loss), recording.memory()
    for z in [found] if memory and memory.is_stored(found) else found:
        op = (memory and memory.op_of(z)) or (isinstance(z, Value) and z.op)
        if op in ("softmax", "sigmoid"):
            raise ValueError(
                f"{loss} takes logits but got the output of a {op}, which it would squash a second time. "
                f"Build the model with output_activation=None, or {alternative}."
            )
    return found
