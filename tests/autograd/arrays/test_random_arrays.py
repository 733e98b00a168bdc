"""Random array code gives the same on floats, on Values and compiled. GLASSGRAD_PROGRAMS sets how many programs run."""

import os
import random

import numpy as np
import pytest

import autograd as ag
from tests.autograd.arrays.ways import PLACES, compiled, defined

COUNT = int(os.environ.get("GLASSGRAD_PROGRAMS", 60))
BATCH = 10
SIZES = [4, 6, 18, 24]  # from 16 on, the compiler rolls scalars back into vectors

# y and z are vectors, m is the two as a matrix, c is constant, i and j are indices and k is a small offset.
VECTORS = [
    "y / y[-1]",
    "y / (2 + z[{i}] ** 2)",
    "y - y.mean()",
    "y * z[::-1] + c",
    "(y - z) * y[{i}]",
    "y / np.sqrt(1 + y @ y)",
    "np.roll(y, {k}) - z",
    "np.cumsum(y) / size",
    "np.sin(y) * np.exp(-z * z)",
    "np.maximum(y, 0.3 * z + 0.01)",
    "np.clip(y, -0.41, 0.63) + z.max()",
    "np.concatenate([y[{k}:], z[:{k}]])",
    "np.concatenate([np.diff(y), c[:1]])",
    "np.repeat(y[::2], 2)",
    "y[order] * z",
    "(m * y).sum(axis=0)",
    "(m - m.mean(axis=1, keepdims=True))[1]",
    "(y[:, None] * z[None, :3]).sum(axis=1)",
    "m.T @ z[:2]",
    "y.reshape(2, -1).T.ravel()",
    "ag.where([v > 0.123 for v in y], z, c * y)",
    "np.where(y > z + 0.123, y, c * z)",
    "np.einsum('i,ji,j->i', y, m, z[:2])",
    "np.convolve(y, z[:3], 'same')",
    "np.gradient(y) + np.trapezoid(z) / size",
    "np.pad(y[{k}:], (0, {k}), 'edge')",
    "np.tile(y[: size // 2], 2)",
    "np.hypot(y, 1 + c * c) + np.arctan2(y, 2 + z * z)",
    "np.logaddexp.reduce(m) - m.var(axis=0)",
    "np.polyval(z[:3], np.tanh(y))",
    "np.bincount(order // 2, y, size)",
    "y / np.linalg.norm(1 + z * z)",
    "y.reshape(2, -1)[[1, 0], ::-1].ravel()",
    "ag.sigmoid(y) * ag.logsumexp(z)",
]
WRITES = [
    "y[{i}] = z[{j}] * y[{j}]",
    "y[{i}] = 0.7",
    "y[{k}:] += y[:-{k}]",
    "y[::2] = z[1::2]",
    "y[:] = y[::-1]",
    "y /= y[-1]",
    "y -= y[{i}] * c",
    "z *= np.cos(y)",
    "y[[{i}, {j}]] = y[[{j}, {i}]]",
    "view = z[{k}:]; view *= 0.5",
    "np.multiply(y, z, out=y, where=c > 0)",
    "np.add.at(z, [{i}, {i}, {j}], y[:3])",
    "y, z = z, y",
    "z = y",
    "z = y[::-1]",
    "y[order] = y",
    "y[order[:3]] += y[:3]",
    "y[y > 0.777] = z[{i}]",
    "y[z > 0.111] *= z[z > 0.111]",
    "z -= y[y > 0.333].sum() / size",
    "np.add.at(y, order // 2, y)",
    "np.subtract(y[::-1], z, out=y)",
    "np.cumsum(z / size, out=z)",
    "y.reshape(2, -1).T[1:] *= y.reshape(-1, 2)[:-1]",
    "y[{k}:] = y[:-{k}]",
    "np.copyto(y, y[::-1], where=c > 0)",
]


class ArrayProgram:
    def __init__(self, seed):
        rng = random.Random(seed)
        n, lines = rng.choice(SIZES), ["y, z = x.copy(), np.cos(3 * x)"]
        for _ in range(rng.randint(2, 6)):
            line = rng.choice(WRITES) if rng.random() < 0.4 else f"{rng.choice('yyz')} = {rng.choice(VECTORS)}"
            line = line.format(i=rng.randrange(-n, n), j=rng.randrange(-n, n), k=rng.randint(1, 3))
            lines += ["m = np.stack([y, z])", line]
        numbers = np.random.default_rng(seed)
        self.source = "\n".join(lines)
        self.code = compile(self.source, f"seed {seed}", "exec")
        self.constants = {
            "np": np,
            "ag": ag,
            "size": n,
            "c": numbers.uniform(-1, 1, n),
            "order": numbers.permutation(n),
        }
        self.points, self.direction = numbers.uniform(0.2, 1.5, (3, n)), numbers.normal(size=n)

    def __call__(self, x):
        names = {**self.constants, "x": x}
        exec(self.code, names)
        return names["y"] + 0.5 * names["z"]

    def loss(self, x):
        return self(x) @ self.constants["c"]

    def results(self, x):
        return np.concatenate([self(x), ag.grad(self.loss)(x)])

    def is_smooth_at(self, x):
        """Whether floats give a finite result of a modest size. A division by a zero that rounding made does not."""
        with np.errstate(all="ignore"):
            return bool(np.abs(self(x)).max() < 1e3)


@pytest.mark.parametrize("start", range(0, COUNT, BATCH))
def test_floats_values_and_programs_agree(start):
    programs = [ArrayProgram(seed) for seed in range(start, start + BATCH)]
    points = [program.points for program in programs]
    compiled = ag.compile(
        lambda *xs: [program.results(x) for program, x in zip(programs, xs, strict=True)], *(p[0] for p in points)
    )
    mapped, checked = compiled.map(*points), 0
    for row in (1, 2):  # not the one that was recorded
        for program, called, column in zip(programs, compiled(*(p[row] for p in points)), mapped, strict=True):
            x, step = program.points[row], 1e-7 * program.direction
            if not program.is_smooth_at(x):
                continue
            eager = ag.numbers(program.results(x * ag.Value(1)))
            values, gradient = np.split(eager, 2)
            scale = 1 + np.abs(eager).max()
            slope = (program.loss(x + step) - program.loss(x - step)) / 2e-7
            assert values == pytest.approx(program(x), abs=1e-10 * scale), program.source
            assert gradient @ program.direction == pytest.approx(slope, abs=1e-5 * scale), program.source
            assert called == pytest.approx(eager, abs=1e-10 * scale), program.source
            assert column[row] == pytest.approx(eager, abs=1e-10 * scale), program.source
            checked += 1
    assert checked >= BATCH


def nested(seed):
    """The lines of a program, some of them in loops and branches that are kept, as a function of x and n."""
    rng, program = random.Random(-seed), ArrayProgram(seed)
    first, *rest = program.source.splitlines()
    lines, depth = [first, rng.choice(["old = c", "old = y[::-1]", "old = z", "y = np.ones(size); old = x"])], 0
    for pair in zip(rest[::2], rest[1::2], strict=True):
        depth = rng.randint(0, depth)
        if depth < 2 and rng.random() < 0.6:
            lines.append("    " * depth + rng.choice([*PLACES.values(), "if y[0] > 0.456:", "for _ in range(5):"]))
            depth += 1
        lines += ["    " * depth + line for line in pair]
    source = "\n    ".join(["def f(x, n):", *lines, "return (y + 0.5 * z + 0.3 * old) @ c\n"])
    return source, defined(source, program.constants), program.points


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("stored", [False, True], ids=["small", "stored"])
@pytest.mark.parametrize("seed", range(COUNT // 6))
def test_in_loops_and_branches(seed, stored):
    source, f, points = nested(seed)
    try:
        program = compiled(ag.value_and_grad(f), points[0], 1, stored=stored)
    except ag.TraceError as error:
        assert "was changed in place, and a loop or a branch has chosen" in str(error), source
        return
    eager = defined(source.replace("np.ones(size)", "ag.zeros(size) + 1"), f.__globals__)
    for x, n in zip(points, (0, 2, 3), strict=True):
        value, gradient = ag.value_and_grad(eager)(x, n)
        if (scale := 1 + np.abs([value, *gradient]).max()) < 1e3:
            assert np.hstack(program(x, n)) == pytest.approx([value, *gradient], abs=1e-9 * scale), source
