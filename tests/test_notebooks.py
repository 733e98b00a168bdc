import ast
import json
import os
import re
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)

NOTE_SLIDERS = """
import ipywidgets
_widgets = []
ipywidgets.Widget.on_widget_constructed(_widgets.append)
"""
MOVE_SLIDERS = """
for _slider in _widgets:
    if isinstance(_slider, ipywidgets.SelectionSlider):
        _slider.index = 0 if _slider.index else 1
"""


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", ())]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def complaints(cells):
    return [output for output in outputs(cells) if output.output_type == "error" or output.get("name") == "stderr"]


def slider_pictures(cells):
    return [outputs([cell])[-1].data["image/png"] for cell in cells if re.search(r"^sliders\(", cell.source, re.M)]


def solved(exercise, solution):
    """A cell with the solution's code, and then the exercise's own check."""
    (code,) = re.findall(r"<details>.*```python\n(.*?)```", solution.source, re.S)
    return nbformat.v4.new_code_cell(code + ast.unparse(ast.parse(exercise.source).body[-1]))


@each_notebook
def test_it_runs_and_its_sliders_and_solutions_work(path, monkeypatch):
    notebook = nbformat.read(path, 4)
    cells = notebook.cells
    if any("from nn import datasets" in cell.source for cell in cells) and not os.environ.get("GLASSGRAD_DATA"):
        pytest.skip("tests download nothing; set GLASSGRAD_DATA as docs/data.md describes")
    monkeypatch.delenv("GLASSGRAD_STILL", raising=False)
    exercises = [pair for pair in pairwise(cells) if "exercise" in pair[0].metadata.get("tags", ())]
    solutions = [solved(*pair) for pair in exercises]
    note, move = map(nbformat.v4.new_code_cell, (NOTE_SLIDERS, MOVE_SLIDERS))
    notebook.cells, before = [note, *cells, move, *solutions], []

    def before_moving(cell, cell_index):
        if cell.id == move.id:
            before.extend(slider_pictures(cells))

    resources = {"metadata": {"path": FOLDER}}
    try:
        NotebookClient(notebook, timeout=300, resources=resources, on_cell_execute=before_moving).execute()
    except CellExecutionError as error:
        if error.ename == "FileNotFoundError" and "GLASSGRAD_DATA" in error.evalue:
            pytest.skip(error.evalue)
        raise

    assert not complaints(notebook.cells)
    assert all(old != new for old, new in zip(before, slider_pictures(cells), strict=True))
    assert len(exercises) >= 2
    assert all(printed(exercise).startswith("Not yet") for exercise, _ in exercises)
    assert [printed(solution) for solution in solutions] == ["Correct!\n"] * len(solutions)


@each_notebook
def test_it_is_saved_to_be_read_without_a_kernel(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not complaints(code)
    assert sum("image/png" in output.get("data", ()) for output in outputs(code)) >= 3
    assert notebook.metadata.kernelspec.name == "python3" and "widgets" not in notebook.metadata
    assert not any("execution" in cell.metadata for cell in code)
    text = re.sub(r"iVBOR[\w+/=]+", "", json.dumps(outputs(code)))  # a PNG can spell anything
    assert not re.findall(r"jupyter\.widget|site-packages|/(?:home|Users|root|tmp|var|work)/|\b[A-Z]:\\\\", text)


def test_the_index_lists_the_nine_notebooks():
    linked = re.findall(r"\]\((\w+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert linked == sorted(path.name for path in FOLDER.glob("*.ipynb")) and len(linked) == 9
