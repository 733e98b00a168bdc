"""Each exercise, with right answers in the forms that students give them, and with their likely slips."""

import inspect
import math
import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import convolve2d, correlate2d
from scipy.special import softmax
from sklearn.datasets import make_blobs, make_moons

import autograd as ag
import nn
from nn.course import check

X, LABELS = make_blobs(40, centers=[(-1.5, -1), (1.5, 1)], cluster_std=0.7, random_state=1)
Y = 2 * LABELS - 1
SUPPORT = nn.estimators.SVC(kernel="linear", C=np.inf).fit(X, Y).support_

MOONS, SIDES = make_moons(50, random_state=0)
NETWORK = nn.MLP(2, [8, 1], "relu", seed=0)
LOSS = np.mean((NETWORK.predict(MOONS) - SIDES) ** 2) / 2
PENALTY = 0.05 * sum((layer.weight**2).sum() for layer in NETWORK.layers)
BIASES = 0.05 * sum((layer.bias**2).sum() for layer in NETWORK.layers)
J = nn.objective(NETWORK, MOONS, SIDES, nn.squared_error, l2=0.1)[0](NETWORK.get_weights())[0]

LOGIT = math.log(0.18797 / (1 - 0.18797))
LINEAR = SimpleNamespace(coef_=np.array([[2.0, -1.0]]), intercept_=np.array([LOGIT - 1]))


def swing(k, c):
    return np.array([k + 7 * c, k * k * c**3])  # the last has the derivatives 0.216 and 4.32


def several(judge, count):
    """A check of several blanks, called with a tuple of answers or with one answer for them all."""
    return lambda answer: judge(*answer if isinstance(answer, tuple) else [answer] * count)


def huber(x):
    return ag.where(abs(x) <= 1, x**2 / 2, abs(x) - 0.5)


def sines(update=lambda x, y, d_y: math.cos(x * y) * (y + x * d_y), d_y=0, late=False):
    def forward(x):
        y, slope = 1, d_y
        for _ in range(3):
            y, slope = math.sin(x * y), update(x, math.sin(x * y) if late else y, slope)
        return y, slope

    return forward


# For each check: how to call it, right answers, and wrong answers with a piece of the hint that each must get.
EXERCISES = {
    "fan_out": (
        several(check.fan_out, 2),
        [(5, 11), (5.0, ag.Value(11)), (np.array([5]), 11)],
        [((5, 5), "second factor"), ((5, 6), "first factor"), ((11, 5), "wrong way"), ((5, 12), "Work out")],
    ),
    "quotient_rule": (
        check.quotient_rule,
        [lambda u, x, y: (u / y, -u * x / y**2), lambda u, x, y: u * np.array([y, -x]) / y / y],
        [
            (lambda u, x, y: (u / y, -u * x / (2 * y)), "should give"),
            (lambda u, x, y: (u / y, -u * x / y / abs(y)), "should give"),
            (lambda u, x, y: (1 / y, -x / y**2), "upstream"),
            (lambda u, x, y: (u / y, -u * x / y ^ 2), "x**2"),
            (lambda u, x, y: (u / y, -u * x / y**0.5), "complex"),
            (lambda u, x, y: (u / y, u * x / y**2), "sign"),
            (lambda u, x, y: (u * y, u * x), "product"),
            (lambda u, x, y: (u / y, -u * x / y ^ 2), "TypeError"),
            (lambda u, x, y: u / y, "should be 2 numbers, but is one number"),
            (lambda u, x, y: (u / y, ...), "three dots"),
        ],
    ),
    "accumulation": (check.accumulation, [11, 11.0], [(5, "second pass alone"), (6, "first pass"), (24, "values")]),
    "second_difference": (
        check.second_difference,
        [
            lambda f, x, h: (f(x + h) - 2 * f(x) + f(x - h)) / h**2,
            lambda f, x, h: ((f(x + h) - f(x)) / h - (f(x) - f(x - h)) / h) / h,
        ],
        [
            (lambda f, x, h: (f(x + h) - 2 * f(x) + f(x - h)) / h, "divides by h"),
            (lambda f, x, h: (f(x + h) - 2 * f(x) + f(x - h)) / h * h, "Now divide"),
            (lambda f, x, h: (f(x + h) - 2 * f(x) + f(x - h)) / (2 * h**2), "not 2h"),
            (lambda f, x, h: (f(x + h) - f(x - h)) / (2 * h), "first derivative"),
            (lambda f, x, h: (f(x + 2 * h) - 2 * f(x + h) + f(x)) / h**2, "each side"),
        ],
    ),
    "hypot_rule": (
        check.hypot_rule,
        [lambda x, y: (x / math.hypot(x, y), y / np.sqrt(x * x + y * y))],
        [
            (lambda x, y: (x / 5, y / 5), "should give"),
            (lambda x, y: (abs(x) / math.hypot(x, y), abs(y) / math.hypot(x, y)), "should give"),
            (lambda x, y: (2 * x, 2 * y), "inside alone"),
            (lambda x, y: (x / (x * x + y * y), y / (x * x + y * y)), "root"),
            (lambda x, y: (np.sqrt(-abs(x)), y), "nan"),
        ],
    ),
    "and_gate": (
        several(check.and_gate, 3),
        [(2, 2, -3), (0.1, 0.3, -0.35), (1000, 1000, -1500)],
        [((1, 1, -1), "(0, 1)"), ((1, 1, -2), "(1, 1)"), ((2, 2, 3), "(0, 0)"), ((2, 1, -1.5), "(1, 0)")],
    ),
    "two_class_softmax": (
        check.two_class_softmax,
        [lambda a, b: ag.sigmoid(b - a), lambda a, b: (b - a).sigmoid(), lambda a, b: 1 / (1 + math.exp(a - b))],
        [
            (lambda a, b: ag.sigmoid(a - b), "first class"),
            (lambda a, b: ag.sigmoid(abs(b - a)), "should give"),
            (lambda a, b: b - a, "take its sigmoid"),
        ],
    ),
    "xor": (several(check.xor, 2), [(1, -2)], [((1, -1), "(1, 1)"), ((-2, 1), "(0, 1)")]),
    "merged_weights": (
        check.merged_weights,
        [lambda A, B: B @ A, lambda A, B: (A.T @ B.T).T.tolist()],
        [
            (lambda A, B: A @ B, "order matters"),
            (lambda A, B: B * A, "matrix product"),
            (lambda A, B: A.T @ B.T, "shape (2, 3), but is an array of shape (3, 2)"),
            (lambda A, B: ag.relu(B @ A), "numbers are wrong"),
        ],
    ),
    "one_step": (check.one_step, [0.25, [1 / 4]], [(0.5, "too long"), (0.24, "too short"), (-0.25, "uphill")]),
    "objective": (
        partial(check.objective, model=NETWORK, X=MOONS, y=SIDES, l2=0.1),
        [J, float(f"{J:.3g}"), np.array([J]), ag.Value(J)],
        [
            (LOSS, "Add the penalty"),
            (LOSS + PENALTY + BIASES, "biases"),
            (2 * LOSS + PENALTY, "squared error has a ½"),
            (LOSS + 2 * PENALTY, "λ/2"),
            (50 * LOSS + PENALTY, "not the sum"),
            (np.full(50, J), "one number, but is 50 numbers"),
        ],
    ),
    "support_vectors": (
        partial(check.support_vectors, X=X, y=Y),
        [
            SUPPORT,
            set(SUPPORT),
            SUPPORT.tolist()[::-1],
            np.isin(range(40), SUPPORT),
            np.where(np.isin(range(40), SUPPORT)),
        ],
        [
            (range(40), "do without 37"),
            (np.ones(40, bool), "do without 37"),
            (SUPPORT[1:], "leaves out 1"),
            ([], "leaves out 3"),
            (X[SUPPORT], "not the points"),
        ],
    ),
    "feature_map": (
        check.feature_map,
        [lambda x: [x**2, np.sqrt(2) * x, 1], lambda x: (1, -1.41 * x, x * x)],
        [(lambda x: [x**2, 2 * x, 1], "coefficient"), (lambda x: [x**2, 2**0.5 * abs(x), 1], "should be")],
    ),
    "probability": (
        partial(check.probability, model=LINEAR, features=np.array([1.0, 1.0])),
        [0.18797, 0.188, np.array([0.18797]), np.array([[0.188]])],
        [(0.19, "close"), (LOGIT, "logit"), (0.812, "negative"), (0.731, "intercept"), (18.8, "per cent")],
    ),
    "weight_count": (
        check.weight_count,
        [698_001, 698_001.0],
        [(696_500, "bias"), (698_000, "output neuron"), (1_286_001, "28 × 28"), (698_002, "not 698,002")],
    ),
    "merged_bias": (
        check.merged_bias,
        [lambda A, a, B, b: B @ a + b, lambda A, a, B, b: (B @ a + b)[:, None]],
        [
            (lambda A, a, B, b: ag.relu(B @ a + b), "before the ReLU"),
            (lambda A, a, B, b: B @ ag.relu(a) + b, "no activation"),
            (lambda A, a, B, b: B @ a, "own bias"),
            (lambda A, a, B, b: a + b, "Multiply out"),
        ],
    ),
    "slide": (
        check.slide,
        [partial(correlate2d, mode="valid"), lambda x, k: correlate2d(x, k, "valid").tolist()],
        [
            (partial(convolve2d, mode="valid"), "flips"),
            (lambda x, k: correlate2d(x, k.T, "valid"), "goes down"),
            (lambda x, k: correlate2d(x, k, "valid") / k.size, "not their mean"),
            (lambda x, k: (np.lib.stride_tricks.sliding_window_view(x, k.shape) @ k).sum(axis=(2, 3)), "not @"),
            (lambda x, k: correlate2d(x, k, "valid")[:-1, :-1], "shape (3, 3), but is an array of shape (2, 2)"),
        ],
    ),
    "huber": (
        check.huber,
        [huber, lambda x: x * x / 2 if x * x < 1 else max(x, -x) - 0.5],
        [
            (lambda x: ag.where(abs(x) <= 1, x**2 / 2 + 0.5, abs(x) - 0.5), "should give"),
            (lambda x: ag.where(abs(x) < 1, x**2 / 2 - 0.5, abs(x) - 0.5), "should give"),
            (lambda x: ag.where(x <= 1, x**2 / 2, x - 0.5), "condition is on |x|"),
            (lambda x: ag.where(abs(x) > 1, x**2 / 2, abs(x) - 0.5), "wrong way round"),
            (lambda x: huber(sorted([x, x])[0]), "does not compile"),
            (lambda x: ag.stop_gradient(huber(x)) + 0 * x, "gradient at"),
        ],
    ),
    "sensitivity": (
        partial(check.sensitivity, swing=swing),
        [ag.grad(lambda c: swing(4, c)[-1])(0.3), 4.32],
        [(0.216, "by k"), (0.432, "angle itself"), (7, "first angle"), (ag.grad(ag.sin), "Call it")],
    ),
    "tangent_loop": (
        check.tangent_loop,
        [ag.value_and_grad(lambda x: ag.sin(x * ag.sin(x * ag.sin(x)))), sines()],
        [
            (sines(lambda x, y, d_y: math.cos(x * y) * y), "y depends on x too"),
            (sines(lambda x, y, d_y: y + x * d_y), "slope of the sine"),
            (sines(d_y=1), "starts at 0"),
            (sines(late=True), "Update d_y first"),
        ],
    ),
    "period_error": (
        partial(check.period_error, best=np.array([4.0, 0.3]), covariance=np.diag([0.04, 0.01])),
        [0.2 * abs(ag.grad(lambda k: 2 * math.pi / ag.sqrt(k))(4.0)), 0.0785],
        [(0.2, "error of k. Scale"), (-0.0785, "never negative"), (0.00617, "variance"), (0.0157, "square")],
    ),
    "letter_loss": (
        check.letter_loss,
        [math.log(125_000) / 5, 2.35],
        [(11.7, "whole name"), (2.93, "five answers"), (-2.35, "minus"), (1.87, "logarithms first"), (3.39, "bits")],
    ),
    "tempered": (
        check.tempered,
        [lambda p, t: p ** (1 / t) / sum(p ** (1 / t)), lambda p, t: nn.softmax(np.log(p) / t)],
        [
            (lambda p, t: p ** (1 / t), "sum to 1"),
            (lambda p, t: p**t / sum(p**t), "level the odds"),
            (lambda p, t: softmax(p / t), "not the logits"),
            (lambda p, t: p / t / sum(p / t), "no odds"),
        ],
    ),
    "attend": (
        check.attend,
        [lambda q, K, V: np.average(V, axis=0, weights=np.exp(K @ q / math.sqrt(q.size)))],
        [
            (lambda q, K, V: softmax(K @ q) @ V, "by √d"),
            (lambda q, K, V: softmax(K @ q / q.size) @ V, "root of d"),
            (lambda q, K, V: softmax(K @ q / len(K) ** 0.5) @ V, "number of places"),
            (lambda q, K, V: softmax(K @ q / q.size**0.5) @ K, "the values"),
            (lambda q, K, V: softmax(K @ q / q.size**0.5), "should be 3 numbers"),
        ],
    ),
}


@pytest.fixture
def verdict(capsys):
    def given(judge, answer):
        judge(answer)
        return capsys.readouterr().out

    return given


def test_every_check_is_tested():
    checks = {name for name, value in inspect.getmembers(check) if hasattr(value, "__wrapped__")}
    assert checks == {*EXERCISES, "negation"}


@pytest.mark.parametrize("name", EXERCISES)
def test_right_answers_pass_and_slips_get_their_hints(name, verdict):
    judge, right, wrong = EXERCISES[name]
    for answer in right:
        assert verdict(judge, answer).startswith("Correct!")
    for answer, hint in wrong:
        said = verdict(judge, answer)
        assert said.startswith("Not yet") and hint in said


@pytest.mark.parametrize("name", EXERCISES)
def test_nonsense_gets_a_hint_and_no_traceback(name, verdict):
    judge, (right, *_), _ = EXERCISES[name]
    given = (lambda result: lambda *_: result) if callable(right) else (lambda result: result)
    assert "three dots" in verdict(judge, given(...))
    assert "`return`" in verdict(judge, given(None))
    for nonsense in ["five", "", math.nan, math.inf, 1j, {"a": 1}, {1, 2}, [[1, 2], [3]], np.ones((7, 7)), NETWORK, 0]:
        assert verdict(judge, given(nonsense)).startswith("Not yet")
        assert verdict(judge, nonsense).startswith("Not yet")


@pytest.mark.skipif(not os.environ.get("GLASSGRAD_DATA"), reason="tests download nothing; set GLASSGRAD_DATA")
def test_fooling_the_six_features(verdict):
    texts, labels = nn.datasets.sentences()
    model = nn.estimators.LogisticRegression().fit(nn.datasets.sentiment_features(texts), labels)
    for answer, said in [
        ("Not very good.", "Correct! It counts 1 positive and 0 negative"),
        ("Nothing is good.", '"not" is missing'),
        ("Great food, and it was not expensive!", "Deny something good"),
        ("It was not good, but awful and horrible.", "not fooled"),
        (["not good"], "quotation marks"),
        (..., "three dots"),
    ]:
        assert said in verdict(partial(check.negation, model=model), answer)
