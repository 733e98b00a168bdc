import math
import subprocess
import sys

import pytest

from autograd import Value
from autograd.__main__ import main
from autograd.diagrams.formulas import evaluate


def test_the_example(tmp_path):
    names = [f"g.{suffix}" for suffix in ("svg", "png", "pdf", "dot", "html")]
    command = [sys.executable, "-m", "autograd", "c*(a + 2*b)", "a=3", "b=1", "c=-2"]
    command += [part for name in names for part in ("-o", tmp_path / name)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.splitlines() == ["L = -10", "∂L/∂a = -2", "∂L/∂b = -4", "∂L/∂c = 5"]
    assert done.stderr == ""
    assert [(tmp_path / name).read_bytes()[1:4] for name in names] == [b"?xm", b"PNG", b"PDF", b"igr", b"!DO"]


@pytest.mark.parametrize(
    ("formula", "value", "slope"),
    [
        ("2*x^2 + 1", 19, 12),
        ("-x^2", -9, -6),
        ("2^x^2 / 512", 1, 6 * math.log(2)),
        ("x**-1", 1 / 3, -1 / 9),
        ("1e1 × x − 2", 28, 10),
        ("ln(x) + sin(pi*x)", math.log(3), 1 / 3 - math.pi),
        ("e^x", math.exp(3), math.exp(3)),
        ("where(x > 1, max(x, 2, 1), 0)", 3, 1),
        ("u = 3*x; y = u; y*y + u", 90, 57),
        ("x + 1/0", math.inf, 1),
        ("x + 9^9^9^9", math.inf, 1),
        ("2 + 2", 4, 0),
    ],
)
def test_formulas(formula, value, slope):
    x = Value(3, "x")
    result = evaluate(formula, {"x": x})
    result.backward()
    assert (result.data, x.grad) == pytest.approx((value, slope))


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["-x^2", "x=3"], "∂L/∂x = -6"),
        (["-o*h", "--local", "o=2", "h=3"], "∂L/∂o = -3"),
        (["e*θ", "e=2", "θ=3"], "∂L/∂θ = 2"),
        (["d = 2*b; y = 3*d", "b=1", "--explain"], "∂y/∂b = ∂y/∂d · ∂d/∂b = 3 · 2 = 6"),
    ],
)
def test_arguments(capsys, arguments, line):
    main(arguments)
    assert line in capsys.readouterr().out.splitlines()


def test_a_nan_is_traced(capsys):
    main(["log(x)", "x=-1"])
    assert "NaN came from log(-1)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a + 2b", "a=1", "b=1"], "write 2*b for 2b"),
        (["2(a + 1)", "a=1"], "needs a *"),
        (["a(a + 1)", "a=1"], "write a*("),
        (["ab", "a=1", "b=2"], "write a*b"),
        (["a + q", "a=1"], "Unknown name q"),
        (["tahn(1)"], "did you mean"),
        (["sin(1, 2)"], "takes 1"),
        (["1+" * 5000 + "1"], "limit is 1,000"),
        (["1+" * 400 + "1"], "deep"),
        (["(" * 400 + "1" + ")" * 400], "Cannot read"),
        (["1 +"], "Cannot read"),
        (["1 # 2"], "#"),
        ([""], "empty"),
        (["x", "x=three"], "x needs a number"),
        (["x", "+", "1"], "in quotes"),
        (["x", "x=1", "x=2"], "twice"),
        (["1", "-o", "graph.txt"], ".html"),
        (["1", "-o", "missing/graph.svg"], "graph.svg"),
        (["open('made', 'w')"], "Unknown function open"),
        (["x.data", "x=1"], "but not 'x.data'"),
        (["import math"], "Expected arithmetic"),
        (["[1 for x in 'a']"], "but not"),
        ([], "formula"),
    ],
)
def test_errors_take_one_line(capsys, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    error = capsys.readouterr().err
    assert stopped.value.code == 2
    assert message in error
    assert error.count("\n") == 1
    assert not list(tmp_path.iterdir())
