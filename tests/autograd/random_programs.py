"""Random programs with shared nodes, selections and dense layers, and the check that all ways to run them agree."""

import random
from collections import Counter

import numpy as np

import autograd as ag
import nn
from tests.autograd.support import by_backward

INPUTS = 3
ROUND = [0.0, 0.0, 1.0, -1.0, 0.5, 2.0]  # these bring ties, kinks, and infinite slopes in branches not taken
UNARY = "exp expm1 log log1p sqrt sin cos tan atan tanh erf sigmoid softplus relu".split()  # noqa: SIM905
STEPS = [
    *((1, getattr(ag, name)) for name in UNARY),
    *((1, lambda a, n=n: a**n) for n in (0, 2, 3, -1, 0.5)),
    (1, abs),
    (1, lambda a: -a),
    *4 * [(2, lambda a, b: a + b), (2, lambda a, b: a - b), (2, lambda a, b: a * b)],
    *2 * [(2, lambda a, b: a / b), (2, ag.maximum), (2, ag.minimum)],
    (2, lambda a, b: abs(a) ** b),
    (2, lambda a, b: ag.where(a > 0, ag.log(a), b)),
    (2, lambda a, b: ag.where(ag.equal(a, 0), b, b / a)),
    (2, lambda a, b: a * (a > b)),
    (3, ag.clip),
    (3, ag.maximum),
    *((3, lambda *xs, f=f: f(xs)) for f in (ag.sum, ag.mean, ag.norm, ag.logsumexp)),
    (4, lambda a, b, c, d: ag.dot([a, b], [c, d])),
    *2 * [(4, lambda a, b, c, d: ag.where(a < b, c, d))],
    (4, lambda a, b, c, d: ag.where((a >= 0) & ~(a > b) | (a < c), c, d)),
    (4, lambda a, b, c, d: ag.take([b, c, d], (a > 0) + (a > 1))),
]
ACTIVATIONS = ["relu", "relu", "tanh", "sigmoid", "softplus", "softmax", None, lambda z: ag.maximum(z, 0.1 * z)]


class RandomProgram:
    def __init__(self, seed):
        rng = random.Random(seed)
        self.seed, self.second_order, self.steps = seed, seed % 15 == 0, []
        size = INPUTS
        for _ in range(rng.randint(2, 5) if self.second_order else rng.choice([2, 3, 3, 4, 4, 5, 6, 7, 14])):
            arity, step, outputs = *rng.choice(STEPS), 1
            if seed % 13 == 0 and rng.random() < 0.35:
                arity, outputs = rng.randint(1, 3), rng.randint(2, 3)
                model = nn.MLP(arity, [3, outputs][rng.randint(0, 1) :], *rng.choices(ACTIVATIONS, k=2), seed=seed)
                step = lambda *xs, model=model: model(xs)  # noqa: E731
            # An int names an earlier result, most often a recent one, and a float is a constant.
            operands = [max(rng.randrange(size), rng.randrange(size)) for _ in range(arity)]
            if arity > 1 and rng.random() < 0.25:
                operands[rng.randrange(1, arity)] = rng.choice([*ROUND, rng.uniform(-2, 2)])
            self.steps.append((step, operands))
            size += outputs
        self.other = rng.randrange(size)
        self.points = [
            [rng.uniform(0.1, 2) for _ in range(INPUTS)],
            [rng.uniform(-2, 2) for _ in range(INPUTS)],
            [rng.choice(ROUND) for _ in range(INPUTS)],
        ]

    def results(self, xs, shake=None):
        results = list(xs)
        for step, operands in self.steps:
            out = step(*(results[x] if type(x) is int else x for x in operands))
            results += [shake(y) if shake else y for y in (out if isinstance(out, list) else [out])]
        return results

    def __call__(self, *xs, shake=None):
        results = self.results(xs, shake)
        return results[-1] + 0.5 * results[self.other]

    def eager(self, point, shake=None):
        found = by_backward(lambda *xs: self(*xs, shake=shake), *point)
        if self.second_order:
            found += ag.numbers(ag.hessian(lambda xs: self(*xs, shake=shake))(point)).ravel().tolist()
        return np.array(found)

    def recorded(self, xs):
        value, gradient = ag.value_and_grad(lambda v: self(*v))(xs)
        return [value, *gradient, *(ag.hessian(lambda v: self(*v))(xs).flat if self.second_order else ())]

    def is_fragile(self, point):
        """Whether a change in the last digits of its steps changes the result, as when rounding decides a tie."""
        rng, plain = random.Random(0), self.eager(point)

        def shake(y):
            return y * (1 + rng.uniform(-2e-15, 2e-15))

        return not all(agree(self.eager(point, shake), plain, 1e-11) for _ in range(8))


def agree(found, expected, tolerance=1e-9):
    finite = np.isfinite(expected)
    scale = abs(expected[finite]).max(initial=1.0)
    return np.allclose(found, expected, rtol=0, atol=tolerance * scale, equal_nan=True)


def check(seeds):
    """Compile the programs as one. Returns a tally of the comparisons, and a line for each that failed."""
    programs, tally, failures = [RandomProgram(seed) for seed in seeds], Counter(), []

    def record(what, program, point, agreed):
        verdict = "agreed" if agreed else "fragile" if program.is_fragile(point) else "failed"
        tally[what, verdict] += 1
        if verdict == "failed":
            failures.append(f"{what} differs from eager for seed {program.seed} at {point}")

    points = np.array([program.points for program in programs]).swapaxes(0, 1)
    compiled = ag.compile(
        lambda rows: [np.array(p.recorded(xs)) for p, xs in zip(programs, rows, strict=True)], points[0]
    )
    mapped = compiled.map(points)
    for row, inputs in enumerate(points):
        for program, called, column in zip(programs, compiled(inputs), mapped, strict=True):
            point = program.points[row]
            expected = program.eager(point)
            record("compiled", program, point, agree(called, expected))
            record("mapped", program, point, agree(column[row], expected))
            if row == program.seed % 2 and np.isfinite(expected).all():
                record("finite difference", program, point, passes_gradcheck(program, point))
    return tally, failures


def passes_gradcheck(program, point):
    try:
        table = ag.gradcheck(program, *point, order=2 if program.second_order else 1)
    except AssertionError:
        return False
    return not table.kinks
