"""Random programs, sums of products and models against eager code. GLASSGRAD_PROGRAMS says how many."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.autograd.compiler.fuzzing import checking

pytest.importorskip("llvmlite")
COUNT = int(os.environ.get("GLASSGRAD_PROGRAMS", "100"))


def run(kind, count):
    command = [sys.executable, "-m", checking.__name__, kind, "0", str(count)]
    process = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    lines = process.stdout.splitlines()
    assert process.returncode == 0, f"The process died at seed {lines[-1:]}.\n{process.stderr}"
    return [json.loads(line) for line in lines if line.startswith("{")]


@pytest.fixture(scope="module")
def reports():
    return run("programs", COUNT)


def test_they_equal_eager_code(reports):
    wrong = [report["verdict"] for report in reports if report["verdict"].startswith("wrong")]
    assert not wrong, "\n".join(wrong[:5])


def test_few_are_refused_or_unrolled(reports):
    verdicts = Counter(report["verdict"].partition(":")[0] for report in reports)
    assert verdicts["equal"] >= 0.9 * COUNT, verdicts
    assert sum("unrolled loops" in report["reached"] for report in reports) <= 0.1 * COUNT


def test_they_reach_each_part_of_the_compiler(reports):
    rare = {"stencils", "saved copies"} if COUNT < 1000 else set()
    assert {label for report in reports for label in report["reached"]} >= set(checking.Case.features) - rare


@pytest.mark.parametrize(("kind", "count"), [("products", COUNT // 5), ("models", COUNT // 7)])
def test_sums_of_products_and_models_equal_eager_code(kind, count):
    reports = run(kind, count)
    assert not [report["verdict"] for report in reports if report["verdict"].startswith("wrong")]
    assert sum(report["verdict"] == "equal" for report in reports) >= 0.8 * count
    assert any("kernels" in report["reached"] for report in reports)
