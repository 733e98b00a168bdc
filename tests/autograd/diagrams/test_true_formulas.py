"""Each formula in a box holds for the numbers that the box stands for."""

import random

import numpy as np
import pytest

import autograd
import nn
from autograd import Value
from autograd.diagrams.sketch import sketch
from tests.autograd.diagrams.graphs import STEPS, named
from tests.autograd.diagrams.reading import Reader, checked_formulas

# Where row i finds an operand: its latest value, the one `at` a fixed place, or one in a place or row that varies.
WAYS = [
    lambda rows, i, at, rng: rows[i][-1],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rng.choice(rows[i]),
    lambda rows, i, at, rng: rng.choice(rows[i][3:]),
    lambda rows, i, at, rng: rows[i - 1][at],
    lambda rows, i, at, rng: rows[i // 2][at],
    lambda rows, i, at, rng: rng.choice(rows)[at],
]


def random_batch(seed):
    """The results of one random program on each of several rows, or a loss that is made from them."""
    rng = random.Random(seed)
    model = nn.MLP(2, [3, rng.choice([1, 2, 3])], "tanh", rng.choice([None, "tanh"]), seed=seed)
    shared = [Value(rng.uniform(-1, 1), rng.choice(["", f"s{i}"])) for i in range(2)] + [model.parameters()[4]]
    shared[2].label = rng.choice(["", "price"])
    leaf = rng.choice([lambda x, label: x, lambda x, label: Value(x), Value])
    uses_model, has_labels, rows = rng.random() < 0.7, rng.random() < 0.4, []
    for i in range(rng.choice([1, 2, 3, 7, 20])):
        x = [leaf(rng.randint(-99, 99) / 50, f"in{j}_{i}") for j in range(2)]
        row = list(np.ravel(model(x))) if uses_model else [shared[0] * x[0], shared[1] * x[1]]
        rows.append([*shared, named(row[0], f"pred {i}") if has_labels else row[0], *row[1:]])
    for _ in range(rng.randint(1, 4)):
        step, size, numbers = rng.choice(STEPS), len(rows[0]), [rng.randint(-8, 8) / 4 for _ in rows]
        picks = [(rng.choice(WAYS), rng.randrange(size)) for _ in range(3)]
        results = [step(*(way(rows, i, at, rng) for way, at in picks), numbers[i]) for i in range(len(rows))]
        rows = [[*row, result] for row, result in zip(rows, results, strict=True)]
    outputs = [row[-1] for row in rows]
    ends = [
        lambda: outputs,
        lambda: sum(outputs) / 4,
        lambda: autograd.mean(rng.sample(outputs, len(outputs))),
        lambda: autograd.norm(outputs[::2]) + autograd.sum(outputs[1:]),
        lambda: autograd.dot(outputs, outputs[::-1]),
        lambda: sum(autograd.mean([*outputs[: i + 1], *[0.5] * (i % 5)]).sin() for i in range(len(outputs))),
        lambda: sum(outputs) + 0.5 * sum(w * w for w in model.parameters()),
        lambda: sum(outputs) + sum(a * b for a, b in zip(model.parameters(), model.parameters()[1:], strict=False)),
    ]
    return rng.choice(ends)()


@pytest.mark.parametrize("opened", [False, True])
@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_folded_formulas_hold(first_seed, opened):
    seeds = range(first_seed, first_seed + 50)
    formulas = [each for seed in seeds for each in checked_formulas(random_batch(seed), detail="layers", opened=opened)]
    assert len(formulas) > 200
    assert sum("[j]" in formula for formula in formulas) > 5


@pytest.mark.parametrize("seed", range(20))
def test_the_formulas_of_single_values_hold(seed):
    rng = random.Random(seed)
    values = [Value(rng.uniform(-1, 1), rng.choice(["", "h"])) for _ in range(3)]
    for _ in range(6):
        values.append(rng.choice(STEPS)(values[-1], *rng.choices(values, k=2), rng.randint(-8, 8) / 4))
    for detail in ("neurons", "products"):
        assert checked_formulas(values[-1], detail=detail)


def test_the_formulas_of_a_gradient_hold():
    model = nn.MLP(2, [3, 3, 1], "tanh", seed=0)
    slopes = [autograd.grad(lambda t, row=row: model([t, row]))(Value(row / 4)) for row in range(15)]
    assert any("ᵀ" in formula for formula in checked_formulas(sum(slopes), detail="layers"))


def test_a_false_formula_is_caught():
    shown = sketch(sum(Value(i).sin() for i in range(20)), "layers", None)
    reader, (_, sines, _) = Reader(shown), shown.links
    reader.check(sines, reader.parse("sin(x₁)"))
    with pytest.raises(AssertionError):
        reader.check(sines, reader.parse("sin(x₁[0])"))
