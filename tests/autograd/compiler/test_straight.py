"""Programs with no loop of their own: array code becomes loops, and long scalar code skips the passes."""

import pickle

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.llvm import ir, target
from autograd.compiler.passes import pipeline

rng = np.random.default_rng(0)
TIMES, MATRIX, X = rng.uniform(0, 3, 40).round(1), rng.normal(size=(30, 40)), rng.uniform(0.75, 1.5, size=(5, 40))
WIDE = nn.MLP(40, [50, 20], lambda z: z * z.sigmoid(), seed=0)


def diffusion(x):
    for _ in range(4):
        x = np.concatenate([x[:1], x[1:-1] + 0.1 * (x[2:] - 2 * x[1:-1] + x[:-2]) ** 3, x[-1:]])
    return ag.dot(x, x)


def rosenbrock(x):
    return ag.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def unrolled(x, k=0.5, steps=150):
    earlier = {}  # its keys keep the loop from being kept
    for i in range(steps):
        earlier[i % 3] = x
        ag.require(x < 100, "{} is too large", x)
        x = x + 0.01 * (k * x - x * x / 7) - earlier[i % 3] * 1e-3
    return x


FUNCTIONS = {
    "rosenbrock": rosenbrock,
    "curve": lambda x: np.sum((x[0] * np.exp(-x[1] * TIMES) - TIMES) ** 2),
    "selection": lambda x: ag.mean([ag.where(v > x[3], v.log(), ag.maximum(v, -0.5)) for v in x * x - 0.5]),
    "activation": lambda x: nn.cross_entropy(WIDE(x), 3),
    "one unit for all": lambda x: ag.dot((y := np.sin(x)) / y[-1], y * y[20]),
    "product": lambda x: ag.logsumexp(MATRIX @ x),
    "diffusion": diffusion,
    "unrolled": lambda x: unrolled(x[0], x[1]),
    "unrolled, with ops to spell": lambda x: unrolled(x[0].sigmoid(), x[1] ** 3, 60).softplus() + ag.take(x[:3], 1),
    "tests a type": lambda x: sum(v if isinstance(v, ag.Value) else 0.0 for v in np.exp(x)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_same_as_eager(name):
    both = ag.value_and_grad(FUNCTIONS[name])
    program, expected = ag.compile(both, X[0]), [ag.numbers(both(x)) for x in X]
    for i, (one, many) in enumerate(zip(program(X[0]), program.map(X), strict=True)):
        assert one == pytest.approx(expected[0][i], rel=1e-11, abs=1e-13)
        assert many == pytest.approx(np.array([row[i] for row in expected]), rel=1e-11, abs=1e-13)


def test_array_code_does_not_grow_with_the_array():
    lengths = {len(str(ag.compile(ag.grad(rosenbrock), np.ones(n))).splitlines()) for n in (40, 200, 1000)}
    assert len(lengths) == 1


def test_a_long_list_result_stays_a_list():
    program, x = ag.compile(lambda x: [v * v for v in x], np.ones(100)), np.arange(100.0)
    assert program(x) == (x * x).tolist()
    assert [column.tolist() for column in program.map([x, 2 * x])] == [[v * v, 4 * v * v] for v in x]


@pytest.mark.parametrize("steps", [150, 600])
def test_a_long_program_skips_the_passes_and_keeps_the_eager_bits(steps, monkeypatch):
    monkeypatch.delattr(pipeline, "simplified")
    monkeypatch.setattr(ir, "_LONGEST_UNIT", dict.fromkeys(target.Effort, 50_000))
    both = ag.value_and_grad(lambda x: unrolled(x, steps=steps))
    program = ag.compile(both, 1.0)
    assert program(1.25) == pickle.loads(pickle.dumps(program))(1.25) == both(1.25)
    with pytest.raises(ValueError, match="200 is too large"):
        program(200.0)


def test_a_primitive_is_given_values():
    double = ag.primitive(lambda x: 2 * x if type(x) is ag.Value or isinstance(x, float) else None, lambda x: 2.0)
    assert ag.compile(double, 1.0)(4.0) == 8


def test_equal_programs_share_their_code_and_few_are_kept(monkeypatch):
    pytest.importorskip("llvmlite")
    linked, link = [], target._link
    monkeypatch.setattr(target, "_link", lambda *args: linked.append(args) or link(*args))
    monkeypatch.setattr(target, "_KEPT_MODULES", 2)

    def times(k):
        return ag.compile(lambda x: k * x, 0.0)

    first = times(1.125)
    assert (first(8), times(1.125)(16), len(linked)) == (9, 18, 1)
    assert [times(k)(8) for k in (2.125, 3.125, 1.125)] == [17, 25, 9]
    assert (first(8), len(linked), len(target._loaded)) == (9, 4, 2)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 1e-4)])
def test_map_of_a_long_program_shares_arguments_and_names_the_first_bad_row(dtype, tolerance):
    both, x = ag.value_and_grad(lambda x, k: unrolled(x, k, 70), (0, 1)), np.linspace(0.5, 1.5, 21)
    program = ag.compile(both, 1.0, 0.5, dtype=dtype)
    value, (by_x, by_k) = program.map(x, 0.25)
    expected = [(y, *slopes) for y, slopes in (both(each, 0.25) for each in x)]
    assert np.column_stack([value, by_x, by_k]) == pytest.approx(np.array(expected), rel=tolerance)
    x[[17, 20]] = 300, 200
    with pytest.raises(ValueError, match="In row 17: 300 is too large"):
        program.map(x, 0.25)


def test_map_with_a_matrix_that_all_rows_share():
    program, rows = ag.compile(lambda W, x: np.tanh(W @ x), MATRIX, X[0]), rng.normal(size=(75, 40))
    assert program.map(MATRIX / 9, rows) == pytest.approx(np.tanh(rows @ MATRIX.T / 9), rel=1e-12, abs=1e-14)
