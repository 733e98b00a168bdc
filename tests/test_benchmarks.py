"""The benchmarks compare like with like, and report what they measured."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import autograd
from autograd.compiler.llvm.target import aligned, pointer
from benchmarks import chart, formulas, peak, report
from benchmarks.contenders import glassgrad
from benchmarks.models import Convolutional, Embedded, Gpt, Recurrent
from benchmarks.processes import ROOT, timings
from benchmarks.results import merged
from benchmarks.rows import ROWS, VARIED


def timing(contender, best, row="call-expression", form="call"):
    found = {"first": 1.0, "best": best, "median": best, "steps": 1, "bytes": 6e6, "difference": 0.0}
    return {"row": row, "contender": contender, "form": form, "threads": 2, **found}


def run(*timings, hardware="Abacus"):
    return {"hardware": hardware, "versions": {"Python": "3"}, "timings": list(timings)}


def test_a_later_run_replaces_only_what_it_timed():
    first = run(timing("glassgrad", 1), timing("jax", 2), timing("glassgrad", 3, "call-rosenbrock")) | {"peak": 7}
    whole = merged([first, run(timing("glassgrad", 4))])
    assert [each["best"] for each in whole["timings"]] == [2, 3, 4]
    assert whole["peak"] == 7
    with pytest.raises(SystemExit, match="cannot be merged"):
        merged([first, run(hardware="Slide rule")])


def test_the_page_gets_the_best_peer_and_keeps_its_prose():
    page = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    results = run(timing("glassgrad", 4), timing("jax", 2), timing("casadi", 3), timing("casadi", 1, form="buffer"))
    new = report.refreshed(page, results)
    assert "| 10-op expression | 1 s | 4 s | JAX (call) | 1 s | 2 s | **0.50×** |" in new
    assert "CasADi (buffer) is not ranked. It takes 1 s, a ratio of **0.25×**." in new
    assert new.startswith(page.partition(report.BEGIN)[0])
    assert new.endswith(page.partition(report.END)[2])
    with pytest.raises(SystemExit, match="needs the lines"):
        report.refreshed("# Another page", results)


def test_every_row_is_reported(tmp_path):
    both = [timing(who, best, row.name) for row in ROWS for who, best in (("glassgrad", 1), ("jax", 2))]
    varied = [timing("glassgrad", n, row.name) | {"condition": f"Room {n}"} for row in VARIED for n in (1, 3)]
    results = run(*both, *varied) | {"peak": {"float32": 2e9, "float64": 1e9}}
    text = report.tables(results)
    assert [row.name for row in ROWS if row.title not in text and row.section != "unrolled"] == []
    assert "| glassgrad | 1 s | 3.33 µs | 20 bytes | 1 s |" in text
    assert text.count("| 1 s | 3 s, 3.0× |") == len(VARIED)
    chart.draw(results, tmp_path / "chart.svg")
    assert (tmp_path / "chart.svg").read_text(encoding="utf-8").count("2.0×") > len(ROWS) / 2


def test_a_wrong_answer_is_not_timed_and_the_next_row_is(tmp_path):
    good = next(row for row in ROWS if row.name == "eager-expression").shrunk()
    (tmp_path / "wrong.answer").write_bytes(pickle.dumps([np.ones(1)] * 4))
    wrong, right = timings(tmp_path, "glassgrad", [replace(good, name="wrong"), good])
    assert "differs" in wrong["failure"]
    assert "best" not in wrong
    assert right["best"] > 0


def test_the_loop_of_the_arithmetic_peak_does_its_sums():
    memory = aligned(64, "float64")
    memory[:2] = 1, 2
    peak._loop(memory.dtype, 2)(pointer(memory))
    assert memory[:2].tolist() == [1 + peak.ROUNDS, 2 + 4 * peak.ROUNDS]


def test_the_loop_that_is_timed_as_unrolled_is():
    def program(**options):
        formula = formulas.oscillator(100, **options)
        return str(autograd.compile(partial(formula.function, formulas.functions(autograd)), *formula.arguments))

    assert "range(100)" in program()
    assert len(program(from_generator=True).splitlines()) > 100


@pytest.mark.parametrize(
    "work",
    [
        Gpt(4, 2, heads=2, batch=2, steps=1),
        Embedded(30, 2, 3, 4, 5, batch=2, steps=1),
        Recurrent(10, 2, 3, batch=2, steps=1),
        Convolutional((1, 2), 3, batch=1, steps=1),
    ],
    ids=lambda work: type(work).__name__,
)
def test_pytorch_gets_the_same_model(work, monkeypatch):
    torch = pytest.importorskip("benchmarks.contenders.torch")
    monkeypatch.setattr("nn.datasets.names", lambda: ["emma", "jo"])
    (X, y), model = work.rows(), glassgrad.made(work, work.start())
    eager = np.mean([glassgrad.loss(work)(model(x), target).data for x, target in zip(X, y.tolist(), strict=True)])
    assert torch.fit(work, work.start(), X, y)[0].run()[0] == pytest.approx([eager], rel=1e-12)
