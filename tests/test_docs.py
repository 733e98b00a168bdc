"""The examples in the README, the manual and examples/ print what they show, and the manual covers the public names."""

import doctest
import json
import linecache
import os
import re
import runpy
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest

import autograd
import nn

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_python(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


def run_examples(text, capsys):
    """Run a page's blocks in order. A text or JSON block after an example that prints is what it prints."""
    namespace, printed = {"__name__": "__main__"}, ""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, flags=re.S | re.M):
        if language == "python":
            file = f"<example {hash(block)}>"
            linecache.cache[file] = len(block), None, block.splitlines(keepends=True), file  # as a notebook does
            exec(compile(block, file, "exec"), namespace)
        elif language == "text" and printed:
            assert printed == block
        elif language == "json" and printed:
            assert json.loads(printed) == json.loads(block)
        elif language == "console":
            for command, output in re.findall(r"^\$ python (.*)\n((?:[^$].*\n)*)", block, flags=re.M):
                assert run_python(*shlex.split(command), cwd=".").stdout == output
        elif language == "pycon" and ("torch" not in block or find_spec("torch")):
            session = doctest.DocTestParser().get_doctest(block, namespace, "example", None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(session).failed
        printed = capsys.readouterr().out


@pytest.mark.parametrize(
    "page",
    [
        "```python\nprint(1)\n```\nIt prints:\n```text\n{}\n```",
        "```python\nprint([1])\n```\n```json\n[ {} ]\n```",
        "```console\n$ python -c 'print(1)'\n{}\n```",
        "```pycon\n>>> 1\n{}\n```",
    ],
)
def test_wrong_output_is_noticed(page, capsys):
    run_examples(page.format(1), capsys)
    with pytest.raises(AssertionError):
        run_examples(page.format(2), capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, tmp_path, monkeypatch, capsys):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S)
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", prose):
        assert (page.parent / link).exists(), link
    if page.name == "data.md" and "GLASSGRAD_DATA" not in os.environ:
        pytest.skip("its examples download data; set GLASSGRAD_DATA to run them")
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(autograd.core.ops, "OPS", dict(autograd.core.ops.OPS))  # a page may add an op
    run_examples(text, capsys)


def test_the_api_page_names_everything():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in (*autograd.__all__, *nn.__all__) if not re.search(rf"`[^`\n]*\b{name}\b", text)] == []


def test_the_quickstart(tmp_path):
    output = run_python(ROOT / "examples" / "quickstart.py", cwd=tmp_path).stdout
    assert "L = -10\ndL/da = -2, dL/db = -4, dL/dc = 5" in output
    assert float(re.search(r"accuracy: ([\d.]+)%", output)[1]) >= 96
    assert "<svg" in (tmp_path / "graph.svg").read_text(encoding="utf-8")


@pytest.mark.skipif("GLASSGRAD_DATA" not in os.environ, reason="it downloads data; set GLASSGRAD_DATA to run it")
def test_the_gpt_learns_to_write_names(tmp_path):
    output = run_python(ROOT / "examples" / "names.py", cwd=tmp_path).stdout
    assert float(re.search(r"Loss per letter: ([\d.]+)", output)[1]) < 2.2
    assert re.search(r"New names: ([A-Z][a-z]+, ){10}", output)


def test_without_its_data_the_gpt_says_which_file_to_supply(tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAD_DATA", str(tmp_path))
    with pytest.raises(SystemExit, match=r"names\.txt"):
        runpy.run_path(str(ROOT / "examples" / "names.py"), run_name="__main__")


def test_importing_loads_numpy_alone(tmp_path):
    code = "import sys, autograd, nn; print(*{name.partition('.')[0] for name in sys.modules})"
    heavy = {"llvmlite", "scipy", "sklearn", "matplotlib", "graphviz", "pygraphviz", "tqdm", "safetensors", "pooch"}
    assert not heavy & set(run_python("-c", code, cwd=tmp_path).stdout.split())


def test_without_llvmlite_everything_works_and_says_so_once(tmp_path):
    code = """
import sys, warnings
sys.modules["llvmlite"] = None
warnings.simplefilter("always")
import autograd, nn
program = autograd.compile(autograd.grad(lambda x: x[0] * x[1]), [0, 0])
model = nn.Neuron(1, None)
nn.fit(model, [0, 1], [1, 3], nn.squared_error, nn.SGD(model.parameters(), 0.5), epochs=200, progress=False)
print(program([2, 3]).tolist(), program.map([[4, 5]]).tolist(), model.predict([2]).round(3).tolist())
"""
    done = run_python("-c", code, cwd=tmp_path)
    assert done.stdout.strip() == "[3.0, 2.0] [[5.0, 4.0]] [5.0]"
    assert done.stderr.count("llvmlite is not installed") == 1
