"""A check for each exercise, in the order of the course. Each prints "Correct!", or "Not yet" and a hint.

This file gives the answers away.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd
import nn
from autograd.weights import Array
from nn.course.judging import BLANK, NotYet, compare, compare_function, exercise, numbers_in, result_of, spelled

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def _points(width: int) -> list[tuple[float, ...]]:
    """Rows of arguments in quarters, of both signs. None is 0, 1 or 2, where different formulas tend to agree."""
    rng = np.random.default_rng(0)
    sizes = [0.25, 0.5, 0.75, 1.25, 1.5, 1.75, 2.5, 3.0, 4.0, 5.0]
    return [tuple((rng.choice(sizes, width, replace=False) * rng.choice([-1, 1], width)).tolist()) for _ in range(40)]


def _arrays(*trials: list[tuple[int, ...]]) -> list[tuple[Array, ...]]:
    """For each list of shapes, a row of arguments that are arrays."""
    rng = np.random.default_rng(0)
    return [tuple(rng.normal(size=shape) for shape in shapes) for shapes in trials]


# 1. Computation graphs


@exercise
def fan_out(dg_da: Any, dg_db: Any) -> None:
    """The gradients of (a + b)(b + 1) at a = 2 and b = 4."""
    slips = {
        "∂g/∂a is right. But b also reaches g through the second factor; add that path.": (5, 5),
        "∂g/∂a is right. But b also reaches g through the first factor; add that path.": (5, 6),
        "∂g/∂a is right. But where two paths meet, their gradients add; they do not multiply.": (5, 30),
        "the local gradient of a product for one factor is the other factor.": (6, 11),
        "the two are the wrong way round.": (11, 5),
    }
    compare([dg_da, dg_db], (5, 11), "Work out both factors, then go back from ∂g/∂g = 1.", slips)


@exercise
def quotient_rule(downstream: Any) -> None:
    """`downstream(upstream, x, y)` gives what x / y hands down to x and to y."""
    slips: dict[str, Callable[..., Any]] = {
        "Those are the local gradients. Multiply each by the upstream one.": lambda u, x, y: (1 / y, -x / y**2),
        "Mind the sign: the derivative of 1/y is negative.": lambda u, x, y: (u / y, u * x / y**2),
        "Return the gradient for x first.": lambda u, x, y: (-u * x / y**2, u / y),
        "That is the rule for a product.": lambda u, x, y: (u * y, u * x),
    }
    hint = "Write z as x · y⁻¹, and differentiate by one operand at a time."
    compare_function(downstream, lambda u, x, y: (u / y, -u * x / y**2), _points(3), hint, slips)


@exercise
def accumulation(w_grad: Any) -> None:
    """The gradient in w = 3 after a backward pass from w² and another from 5w."""
    slips = {
        "that is the second pass alone. Nothing has cleared what the first one left.": 5,
        "that is the first pass alone. The second adds to it.": 6,
        "the gradients of two passes add; they do not multiply.": 30,
        "that is the sum of the two values. Add their derivatives.": 24,
    }
    compare(w_grad, 11, "Each pass adds its own derivative at w = 3.", slips)


# 2. Checking gradients


@exercise
def second_difference(estimate: Any) -> None:
    """`estimate(f, x, h)` gives f″(x) from f(x − h), f(x) and f(x + h)."""

    def bend(f: Callable[[float], float], x: float, h: float) -> float:
        return f(x + h) - 2 * f(x) + f(x - h)

    slips: dict[str, Callable[..., Any]] = {
        "Each of the two differences divides by h.": lambda f, x, h: bend(f, x, h) / h,
        "That is the top of the fraction. Now divide.": bend,
        "The middles of the two chords are h apart, not 2h.": lambda f, x, h: bend(f, x, h) / (2 * h * h),
        "Mind the sign: take the left slope from the right one.": lambda f, x, h: -bend(f, x, h) / h**2,
        "That is the first derivative.": lambda f, x, h: (f(x + h) - f(x - h)) / (2 * h),
        "That uses f(x ± 2h). Use chords half as long.": lambda f, x, h: bend(f, x, 2 * h) / (2 * h) ** 2,
    }
    trials = [(f, x, h) for f in (autograd.sin, autograd.exp) for x in (0.6, -1.5, 2.5) for h in (0.1, 0.5, 0.01)]
    hint = "Take the slope of the chord on each side of x, and then the slope between those two."
    compare_function(estimate, lambda f, x, h: bend(f, x, h) / h**2, trials, hint, slips)


@exercise
def hypot_rule(local_gradients: Any) -> None:
    """`local_gradients(x, y)` gives the two derivatives of √(x² + y²)."""

    def right(x: float, y: float) -> Array:
        return np.array([x / math.hypot(x, y), y / math.hypot(x, y)])

    slips: dict[str, Callable[..., Any]] = {
        "The derivative of √s is 1/(2√s); you have lost the 2.": lambda x, y: 2 * right(x, y),
        "The derivative of x² is 2x; you have lost the 2.": lambda x, y: right(x, y) / 2,
        "That is the inside alone. Multiply by the derivative of the root.": lambda x, y: (2 * x, 2 * y),
        "Divide by the root of x² + y², not by the sum itself.": lambda x, y: right(x, y) / math.hypot(x, y),
        "Return the gradient for x first.": lambda x, y: right(y, x),
    }
    compare_function(local_gradients, right, _points(2), "Use the chain rule on √s, where s = x² + y².", slips)


# 3. Neurons


@exercise
def and_gate(w1: Any, w2: Any, b: Any) -> None:
    """A sigmoid neuron with these weights computes AND."""
    weights = numbers_in([w1, w2, b], (3,))
    for (x1, x2), z in zip(CORNERS.tolist(), CORNERS @ weights[:2] + weights[2], strict=True):
        side, sign = ("above", 1) if x1 and x2 else ("below", -1)
        if sign * z <= 0:
            raise NotYet(
                f"for ({x1}, {x2}) your neuron has z = {spelled(z)} and gives {autograd.sigmoid(z):.3g}. "
                f"To give {side} ½, it needs z {side} 0."
            )


@exercise
def two_class_softmax(second_class: Any) -> None:
    """`second_class(z0, z1)` gives the softmax's second probability."""
    slips: dict[str, Callable[..., Any]] = {
        "That is the probability of the first class.": lambda z0, z1: autograd.sigmoid(z0 - z1),
        "The other logit matters too.": lambda z0, z1: autograd.sigmoid(z1),
        "That is the right logit. Now take its sigmoid.": lambda z0, z1: z1 - z0,
    }
    hint = "Divide the top and the bottom of the softmax by its top."
    compare_function(second_class, lambda z0, z1: autograd.sigmoid(z1 - z0), _points(2), hint, slips)


# 4. Networks


@exercise
def xor(u1: Any, u2: Any) -> None:
    """u₁·relu(x₁ + x₂) + u₂·relu(x₁ + x₂ − 1) is XOR."""
    weights = numbers_in([u1, u2], (2,))
    for x1, x2 in CORNERS.tolist():
        h1, h2 = x1 + x2, max(x1 + x2 - 1, 0)
        if not _is(output := weights @ [h1, h2], x1 ^ x2):
            raise NotYet(
                f"for ({x1}, {x2}), h₁ = {h1} and h₂ = {h2}, so you get {spelled(output)} where XOR is {x1 ^ x2}."
            )


@exercise
def merged_weights(merged: Any) -> None:
    """`merged(W1, W2)` gives the weights of the one layer that does the work of two."""
    trials = _arrays([(5, 3), (2, 5)], [(4, 4), (4, 4)], [(2, 3), (6, 2)])
    hint = "Multiply out W₂(W₁x). The matrix product is @, and its order matters."
    compare_function(merged, lambda W1, W2: W2 @ W1, trials, hint, {})


# 5. Training


@exercise
def one_step(learning_rate: Any) -> None:
    """One step of this size reaches the bottom of 2w²."""
    rate = numbers_in(learning_rate, ())
    if not _is(factor := 1 - 4 * rate, 0):
        advice = "goes uphill" if rate < 0 else "is too short" if factor > 0 else "is too long"
        raise NotYet(f"from w = 1, that step lands at {spelled(factor)}, so it {advice}. What is ∂L/∂w?")


@exercise
def objective(J: Any, model: nn.MLP, X: Array, y: Array, l2: float) -> None:
    """`J` is the regularised objective of `model`."""
    errors = model.predict(X) - y
    data = np.mean(errors**2) / 2
    penalty, of_biases = (
        l2 / 2 * sum(np.sum(getattr(layer, part) ** 2) for layer in model.layers) for part in ("weight", "bias")
    )
    slips = {
        "that is the mean loss alone. Add the penalty.": data,
        "that is the penalty alone. Add the mean loss.": penalty,
        "leave the biases out of the penalty.": data + penalty + of_biases,
        "each squared error has a ½ in front.": 2 * data + penalty,
        "the penalty has λ/2 in front, not λ.": data + 2 * penalty,
        "each of the two terms has a ½.": 2 * (data + penalty),
        "multiply the penalty by λ.": data + penalty / l2,
        "take the mean over the examples, not the sum.": len(y) * data + penalty,
    }
    hint = "Add half the mean squared error to λ/2 times the squared weights of every layer."
    compare(J, data + penalty, hint, slips)


# 6. Support vector machines


@exercise
def support_vectors(rows: Any, X: Array, y: Array) -> str:
    """`rows`, as indices or a mask, are the fewest that give the hard-margin SVM of all the data."""
    chosen = numbers_in(rows)
    if chosen.shape == y.shape and np.isin(chosen, [0, 1]).all():
        chosen = np.flatnonzero(chosen)
    if not np.isin(chosen, range(len(y))).all():
        raise NotYet(f"give the numbers of the rows, from 0 to {len(y) - 1}, and not the points themselves.")
    chosen = np.unique(chosen).astype(int)
    whole = nn.estimators.SVC(kernel="linear", C=np.inf).fit(X, y)
    if missing := len(np.setdiff1d(whole.support_, chosen)):
        raise NotYet(
            f"that leaves out {missing} of the support vectors. Each has y·(w·x + b) = 1, but only up to rounding, "
            "so do not test with ==."
        )
    if spare := len(chosen) - len(whole.support_):
        raise NotYet(f"you could do without {spare} of those {len(chosen)} rows. Keep those on the street's edges.")
    alone = nn.estimators.SVC(kernel="linear", C=np.inf).fit(X[chosen], y[chosen])
    return (
        f"Those {len(chosen)} rows give w = {spelled(alone.coef_.round(2))}, "
        f"and all {len(y)} give w = {spelled(whole.coef_.round(2))}."
    )


@exercise
def feature_map(phi: Any) -> None:
    """`phi(x)` gives three features whose dot products are (xy + 1)²."""
    hint = "Multiply out (xy + 1)², and split each term evenly between x and y, its coefficient too."
    for x, y in _points(2):
        product = result_of(phi, (x,), (3,), hint) @ result_of(phi, (y,), (3,), hint)
        if abs(product - (x * y + 1) ** 2) > 0.015 * abs(x * y) + 1e-9:  # 1.41 will do for √2
            raise NotYet(
                f"phi({x:g}) · phi({y:g}) is {spelled(product)}, and should be {spelled((x * y + 1) ** 2)}. {hint}"
            )


# 7. Sentiment


@exercise
def probability(answer: Any, model: Any, features: Array) -> None:
    """`answer` is the probability that a logistic regression gives to a positive review."""
    weighted, bias = model.coef_[0] @ features, model.intercept_[0]
    right = autograd.sigmoid(weighted + bias)
    slips = {
        "that is the logit. The sigmoid turns it into a probability.": weighted + bias,
        "add the intercept to the weighted sum.": autograd.sigmoid(weighted),
        "that is the probability of a negative review. The sigmoid is 1 / (1 + exp(−z)).": 1 - right,
        "give it as a number between 0 and 1, not in per cent.": 100 * right,
    }
    compare(answer, right, "Take the sigmoid of w·x + b.", slips)


@exercise
def negation(complaint: Any, model: Any) -> str:
    """`complaint` has "not" shortly before a positive word, and `model` takes it for praise."""
    if not isinstance(complaint, str):
        raise NotYet(BLANK if complaint is ... else "write one sentence, between quotation marks.")
    words = nn.datasets.words(complaint)
    if "not" not in words:
        raise NotYet('the word "not" is missing.')
    denied = [word for place, word in enumerate(words) if "not" in words[max(place - 3, 0) : place]]
    if not nn.datasets.sentiment_features(" ".join(denied))[0]:
        raise NotYet('the lexicon rates none of the three words after "not" as positive. Deny something good.')
    features = nn.datasets.sentiment_features(complaint)
    verdict = f"It counts {features[0]:g} positive and {features[1]:g} negative words"
    chance = model.predict_proba([features])[0, 1]
    if chance <= 0.5:
        raise NotYet(f"the model is not fooled. {verdict}. Use more of the first kind, or fewer of the second.")
    return f"{verdict}, and is {chance:.0%} sure that this is praise."


# 8. Images


@exercise
def weight_count(weights: Any) -> None:
    """The number of weights and biases in a network of 196, 1000, 500 and 1 units."""
    found, right = float(numbers_in(weights, ())), 197 * 1000 + 1001 * 500 + 501
    slips: dict[float, str] = {
        right - 1501: "each neuron has a bias too.",
        right - 1498: "each neuron has a bias of its own, not each layer.",
        right - 501: "add the output layer.",
        right - 1: "the output neuron has a bias too.",
        1_286_001: "that is for 28 × 28. The first layer now has 14 × 14 inputs.",
    }
    if found != right:
        raise NotYet(slips.get(found, f"it is not {found:,.10g}. A layer has (inputs + 1) × neurons weights."))


@exercise
def merged_bias(merged: Any) -> None:
    """`merged(W1, b1, W2, b2)` gives the bias of the one layer that does the work of two."""
    slips: dict[str, Callable[..., Any]] = {
        "The bias is added before the ReLU, so it may be negative.": lambda W1, b1, W2, b2: (W2 @ b1 + b2).clip(0),
        "The first layer has no activation.": lambda W1, b1, W2, b2: W2 @ b1.clip(0) + b2,
        "Add the second layer's own bias.": lambda W1, b1, W2, b2: W2 @ b1,
        "The first layer's bias passes through the second layer too.": lambda W1, b1, W2, b2: b2,
    }
    trials = _arrays(*([(middle, 3), (middle,), (out, middle), (out,)] for middle, out in [(5, 8), (6, 6), (9, 4)]))
    hint = "Multiply out W₂(W₁x + b₁) + b₂, and keep the terms with no x."
    compare_function(merged, lambda W1, b1, W2, b2: W2 @ b1 + b2, trials, hint, slips)


@exercise
def slide(convolution: Any) -> None:
    """`convolution(image, kernel)` gives the weighted sum under the kernel at each place where it fits."""

    def right(image: Array, kernel: Array) -> Any:
        return (np.lib.stride_tricks.sliding_window_view(image, kernel.shape) * kernel).sum(axis=(2, 3))

    slips: dict[str, Callable[..., Any]] = {
        "Signal processing flips the kernel, but networks do not.": lambda x, k: right(x, k[::-1, ::-1]),
        "The kernel's first index goes down the image, and its second across.": lambda x, k: right(x, k.T),
        "Take the sum of the products, not their mean.": lambda x, k: right(x, k) / k.size,
        "Multiply pixel by pixel, with * and not @.": lambda x, k: right(x, np.tile(k.sum(axis=1), (len(k), 1))),
        "Leave out the ReLU, which is a stage of its own.": lambda x, k: right(x, k).clip(0),
    }
    hint = "A kernel of k × k fits n − k + 1 times along a side of n."
    compare_function(convolution, right, _arrays([(5, 5), (3, 3)], [(4, 7), (2, 2)], [(8, 6), (5, 5)]), hint, slips)


# 9. Compiling


@exercise
def huber(loss: Any) -> None:
    """`loss(x)` is the Huber loss, and compiles with its gradient."""

    def right(x: float) -> float:
        return x * x / 2 if abs(x) <= 1 else abs(x) - 0.5

    slips: dict[str, Callable[..., Any]] = {
        "The two pieces are the wrong way round.": lambda x: abs(x) - 0.5 if abs(x) <= 1 else x * x / 2,
        "The condition is on |x|, not on x.": lambda x: x * x / 2 if x <= 1 else x - 0.5,
        "The straight piece has |x|, not x.": lambda x: x * x / 2 if abs(x) <= 1 else x - 0.5,
    }
    grid = np.concatenate([np.arange(-48, 49) / 16, [-100, 100]])
    hint = "It is x²/2 from −1 to 1, and |x| − ½ outside."
    compare_function(loss, right, [(x,) for x in grid.tolist()], hint, slips)
    try:
        slopes = autograd.compile(autograd.grad(loss), 0.0).map(grid)
    except Exception as error:
        raise NotYet(f"the values are right, but it does not compile.\n{type(error).__name__}: {error}") from None
    for x, slope in zip(grid, slopes, strict=True):
        if not _is(slope, x.clip(-1, 1)):
            raise NotYet(
                f"the values are right, but the gradient at {x:g} is {slope:g}, and should be {x.clip(-1, 1):g}. "
                "Choose one whole piece or the other, with if or ag.where."
            )


@exercise
def sensitivity(answer: Any, swing: Callable[[float, float], Array]) -> None:
    """`answer` is the derivative of the last angle of `swing(k, c)` by c, at k = 4 and c = 0.3."""
    h = 1e-6
    by_c, by_k = (swing(4, 0.3 + h) - swing(4, 0.3 - h)) / (2 * h), (swing(4 + h, 0.3) - swing(4 - h, 0.3)) / (2 * h)
    slips = {
        "that is the derivative by k. ag.grad differentiates by a function's first argument.": by_k[-1],
        "that is the angle itself, not its derivative.": swing(4, 0.3)[-1],
        "that is for the first angle, not the last.": by_c[0],
    }
    compare(answer, by_c[-1], "Give ag.grad a function of c alone, and call the result at 0.3.", slips)


@exercise
def tangent_loop(forward: Any) -> None:
    """`forward(x)` gives y after three rounds of y ← sin(xy) from y = 1, and its derivative by x."""

    def run(update: Callable[[float, float, float], float], d_y: float = 0.0) -> Callable[[float], tuple[float, float]]:
        def both(x: float) -> tuple[float, float]:
            y, slope = 1.0, d_y
            for _ in range(3):
                y, slope = math.sin(x * y), update(x, y, slope)
            return y, slope

        return both

    def right(x: float, y: float, d_y: float) -> float:
        return math.cos(x * y) * (y + x * d_y)

    slips: dict[str, Callable[..., Any]] = {
        "y depends on x too, so the product rule has two terms.": run(lambda x, y, d_y: math.cos(x * y) * y),
        "x is a factor too, so the product rule has two terms.": run(lambda x, y, d_y: math.cos(x * y) * x * d_y),
        "That is the derivative of xy. Multiply by the slope of the sine.": run(lambda x, y, d_y: y + x * d_y),
        "Update d_y first, while y is still the old one.": run(lambda x, y, d_y: right(x, math.sin(x * y), d_y)),
        "The first y is a constant, so d_y starts at 0.": run(right, 1.0),
    }
    compare_function(forward, run(right), _points(1), "Use the chain rule on sin(xy), where y depends on x.", slips)


@exercise
def period_error(answer: Any, best: Array, covariance: Array) -> None:
    """`answer` is the standard error of 2π/√k, where `best` is the fitted (k, c)."""
    k, variance = best[0], covariance[0, 0]
    slope = math.pi / k**1.5
    slips = {
        "that is the variance. The standard error is its root.": slope**2 * variance,
        "the covariance holds the square of the standard error of k.": slope * variance,
        "that is the standard error of k. Scale it by how fast the period changes with k.": variance**0.5,
        "a standard error is never negative.": -slope * variance**0.5,
        "that is the period itself.": 2 * math.pi / k**0.5,
    }
    compare(answer, slope * variance**0.5, "Multiply the standard error of k by |dT/dk|.", slips)


# 10. Sequences


@exercise
def letter_loss(loss: Any) -> None:
    """The mean cross-entropy of five answers that got the probabilities 0.05, 0.1, 0.02, 0.4 and 0.2."""
    p = np.array([0.05, 0.1, 0.02, 0.4, 0.2])
    slips = {
        "that is the sum for the whole name. Take the mean.": -np.log(p).sum(),
        "there are five answers, as the end of the name is one.": -np.log(p).sum() / 4,
        "the logarithm of a probability is negative, and the surprise is minus that.": np.log(p).mean(),
        "take the logarithms first, and then their mean.": -np.log(p.mean()),
        "that is in bits. Our losses use the natural logarithm.": -np.log2(p).mean(),
        "that uses logarithms to the base 10. Our losses use the natural one.": -np.log10(p).mean(),
    }
    compare(loss, -np.log(p).mean(), "The surprise at an answer is −ln p.", slips)


@exercise
def tempered(function: Any) -> None:
    """`function(p, temperature)` gives the softmax of ln p / temperature."""
    slips: dict[str, Callable[..., Any]] = {
        "Probabilities must sum to 1.": lambda p, t: p ** (1 / t),
        "A high temperature should level the odds. Divide the logits by it.": lambda p, t: _softmax(np.log(p) * t),
        "It is the logits that are divided, and p is not the logits.": lambda p, t: _softmax(p / t),
        "To scale all the probabilities alike changes no odds.": lambda p, t: p,
    }
    trials = [(np.array(p), t) for p in ([0.5, 0.3, 0.2], [0.1, 0.6, 0.05, 0.25]) for t in (0.5, 3.0)]
    compare_function(function, lambda p, t: _softmax(np.log(p) / t), trials, "ln p will do for the logits.", slips)


@exercise
def attend(function: Any) -> None:
    """`function(query, keys, values)` gives what one head of attention hears."""

    def shares(q: Array, K: Array) -> Array:
        return _softmax(K @ q / len(q) ** 0.5)

    slips: dict[str, Callable[..., Any]] = {
        "Divide the scores by √d, where d is the query's length.": lambda q, K, V: _softmax(K @ q) @ V,
        "Divide by the root of d, not by d.": lambda q, K, V: _softmax(K @ q / len(q)) @ V,
        "d is the query's length, not the number of places.": lambda q, K, V: _softmax(K @ q / len(K) ** 0.5) @ V,
        "Divide by √d before the softmax, not after.": lambda q, K, V: _softmax(K @ q) @ V / len(q) ** 0.5,
        "A softmax turns the scores into shares.": lambda q, K, V: K @ q / len(q) ** 0.5 @ V,
        "The keys choose, but it is the values that are heard.": lambda q, K, V: shares(q, K) @ K,
    }
    trials = _arrays(*([(d,), (places, d), (places, d)] for places, d in [(5, 3), (2, 4), (6, 8)]))
    hint = "Score each key against the query, turn the scores into shares, and weigh the values by those."
    compare_function(function, lambda q, K, V: shares(q, K) @ V, trials, hint, slips)


def _softmax(logits: Array) -> Array:
    return np.asarray(nn.softmax(logits))


def _is(found: Any, right: Any) -> bool:
    return math.isclose(found, right, abs_tol=1e-6)
