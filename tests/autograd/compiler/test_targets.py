"""The generated code on processors other than the one at hand."""

import platform

import numpy as np
import pytest

import autograd
import nn
from autograd.compiler.llvm import target
from autograd.compiler.llvm.target import Target
from tests.nn.test_fit import Recurrent, adam, data, same_as_eager

llvm = pytest.importorskip("llvmlite.binding")


def formula(x, y):
    return (
        autograd.erf(x[0]) * autograd.exp(-y)
        + autograd.log(1 + x[1] ** 2) * x[2].tanh()
        + abs(y) ** x[0] * autograd.sin(y)
    )


def looping(x, y):
    """Its loops run in lanes, with masks, a history, a stencil and adds at computed indices."""
    bins = [0.0] * 5
    for i in range(len(x) - 1):
        z = x[i + 1] * x[i] + y
        while abs(z) > 0.3:
            z = 0.6 * autograd.sin(z)
        if x[i] > 0:
            bins[int(10 * x[i]) % 5] += z
    return sum(b * b for b in bins) + sum(autograd.exp(x[i + 1] - x[i]) for i in range(len(x) - 1))


def exercise_loops(dtype, tolerance):
    X, gradient = np.random.default_rng(0).uniform(-1, 1, (19, 70)).astype(dtype).astype(float), autograd.grad(looping)
    program = autograd.compile(gradient, X[0], 1.0, dtype=dtype)
    expected = np.array([gradient(x, x[3]) for x in X])
    assert program.map(X, X[:, 3]) == pytest.approx(expected, rel=tolerance, abs=tolerance)
    assert program(X[0], X[0, 3]) == pytest.approx(expected[0], rel=tolerance, abs=tolerance)


def exercise(dtype, tolerance):
    exercise_loops(dtype, tolerance)
    X, y = data(77, 19)
    model = nn.MLP(19, [21, 3], "tanh", seed=0, dtype=dtype)
    same_as_eager(model, X, y, nn.cross_entropy, adam, batch_size=35, tolerance=tolerance)
    same_as_eager(Recurrent(), X[:9, :3], y[:9], nn.cross_entropy, adam, batch_size=1)
    gradient = autograd.grad(formula)
    program = autograd.compile(gradient, X[0, :3], 1.0, dtype=dtype)
    expected = np.array([gradient(x[:3], x[3]) for x in X])
    assert program.map(X[:, :3], X[:, 3]) == pytest.approx(expected, rel=tolerance, abs=tolerance)
    assert program(X[0, :3], X[0, 3]) == pytest.approx(expected[0], rel=tolerance, abs=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 1e-4)])
@pytest.mark.parametrize("kind", ["no AVX", "no AVX-512", "64-byte vectors"])
def test_other_vector_widths_give_the_same_results(kind, dtype, tolerance, monkeypatch):
    host = target.host()
    if kind == "64-byte vectors":  # where the processor has none, LLVM splits them
        other = Target(host.triple, host.cpu, host.features, 64, 32)
    elif platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("this is not an x86 processor")
    elif kind == "no AVX":
        other = Target.describe(host.triple, "x86-64", "+sse2")
    else:
        other = Target.describe(
            host.triple, "x86-64", host.features.replace("+avx512", "-avx512").replace("+avx10", "-avx10")
        )
    monkeypatch.setattr(target, "host", lambda: other)
    exercise(dtype, tolerance)


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "instruction"),
    [
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", "fmla"),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx512f", "zmm"),
    ],
)
def test_it_compiles_for(triple, cpu, features, instruction, monkeypatch):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    host, other, load, assembly = target.host(), Target.describe(triple, cpu, features), target.load, []
    try:
        llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this build of LLVM has no backend for {triple}")

    def compile_for_both(units, _, calling):
        for text, _ in units:
            module = target.parse(text)
            module.verify()
            assembly.append(other.machine().emit_assembly(module))
        return load(units, host, calling)

    if "x86" in triple and "x86" not in host.triple:
        pytest.skip("code for x86 uses an instruction that this processor lacks")
    monkeypatch.setattr(target, "host", lambda: other)
    monkeypatch.setattr(target, "load", compile_for_both)
    exercise("float32", 1e-4)
    assert instruction in "".join(assembly)
