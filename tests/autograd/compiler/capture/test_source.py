"""Where a function may come from: a file, a notebook cell, a lambda, or nowhere that can be read."""

import importlib.util
import linecache
import runpy
import subprocess
import sys

import pytest

import autograd as ag

TRIPLE = "def f(x):\n    while x < 50:\n        x = 3 * x\n    return x\n"
CELLS = [
    "import autograd as ag\nimport math\nrate = 3",
    "%time pass\ndef f(x):\n    while x < 50:\n        x = rate * math.fabs(x)\n    return x",
    "class A:\n    def g(self, x):\n        return f(x) if x > 0 else 0.0\nprogram = ag.compile(A().g, 1.0)",
    "assert program(2) == 54 and ag.compile(lambda x: f(x) if x > 0 else x, 1.0)(-1) == -1",
    "def f(x):\n    return 2 * x if x > 1 else x\nassert ag.compile(f, 1.0)(2) == 4",
    "try:\n    program(2)\nexcept ag.TraceError as error:\n    assert 'f has changed' in str(error)\nelse:\n    1 / 0",
    "%%time\ndef h(x):\n    return 2 * x if x > 1 else x\nassert ag.compile(h, 1.0)(2) == 4",
    "%time program = ag.compile(lambda x: h(x) if x > 0 else 0.0, 1.0)\nassert program(2) == 4",
]


def imported(path, text):
    path.write_text(text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_notebook_cells():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.NotebookClient(notebook, timeout=120).execute()


def test_a_program_on_the_command_line():
    text = f"import autograd as ag\n{TRIPLE}assert ag.compile(f, 1.0)(2.0) == 54"
    subprocess.run([sys.executable, "-c", text], check=True)


def test_a_function_typed_at_the_prompt():
    readline, names = pytest.importorskip("readline"), {}
    for line in ("rate = 3", *TRIPLE.splitlines(), *TRIPLE.replace("3", "7").splitlines(), "f(2)"):
        readline.add_history(line)
    exec(compile(TRIPLE, "<stdin>", "single"), names)
    try:
        assert ag.compile(names["f"], 1.0)(2.0) == 54
    finally:
        readline.clear_history()


def test_an_edited_file_is_not_mistaken_for_the_function(tmp_path):
    path = tmp_path / "edited.py"
    module = imported(path, TRIPLE + "def g(x):\n    return 3 * x\n")
    path.write_text(path.read_text().replace("3", "7"))
    linecache.checkcache(str(path))
    assert ag.compile(module.g, 1.0)(2.0) == 6
    with pytest.raises(ag.TraceError, match="source"):
        ag.compile(module.f, 1.0)


def test_a_file_that_is_edited_and_imported_again(tmp_path):
    path = tmp_path / "again.py"
    assert ag.compile(imported(path, TRIPLE).f, 1.0)(2.0) == 54
    assert ag.compile(imported(path, TRIPLE.replace("3 *", "10 *")).f, 1.0)(2.0) == 200


def test_lambdas_on_one_line_are_told_apart():
    up, down, outer = (lambda x: x if x > 0 else 1), (lambda x: x if x > 0 else 2), lambda k: lambda x: max(x, k)
    assert [ag.compile(f, 1.0)(-1.0) for f in (up, down, outer(3))] == [1, 2, 3]


def test_without_a_source_loops_are_unrolled():
    names = {}
    exec("def f(x):\n    for _ in range(100):\n        x = x + 1\n    return x", names)
    assert ag.compile(names["f"], 1.0)(2.0) == 102


def test_assert_runs_at_every_call(tmp_path):
    program = ag.compile(imported(tmp_path / "checked.py", "def f(x):\n    assert x > 0, 'low'\n    return x\n").f, 1.0)
    assert program(2.0) == 2
    with pytest.raises(AssertionError, match=r"(?s)low.*line 2"):
        program(-2.0)


def test_annotations_and_names_of_any_alphabet(tmp_path):
    text = 'def f(θ: float, /, *rest, k: "int" = 3) -> float:\n    """θ"""\n    y: float\n    y = θ\n'
    text += "    while y < 50: y *= k\n    return y\n"
    assert ag.compile(imported(tmp_path / "annotated.py", text).f, 1.0)(2.0) == 54


def test_lambdas_in_two_statements_on_one_line_are_told_apart(tmp_path):
    (file := tmp_path / "pair.py").write_text("f = lambda x: x + 1; g = lambda x: x * 5\n")
    names = runpy.run_path(str(file))
    assert [ag.compile(names[name], 0.0)(2.0) for name in "fg"] == [3, 10]
