import ast
import json
import os
import re
import symtable
from collections import Counter
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

NOTE_WIDGETS = """
import ipywidgets as _ipywidgets
_widgets = []
_ipywidgets.Widget.on_widget_constructed(_widgets.append)
"""
OVERWRITE_EVERYTHING_AND_MOVE_SLIDERS = """
_boxes = [_widget for _widget in _widgets if isinstance(_widget, _ipywidgets.VBox)]
_names = %who_ls
globals().update({_name: ... for _name in _names if type(globals()[_name]).__name__ != "module"})
for _box in _boxes[: len(_boxes) // 2]:  # the rest are from the second run
    *_sliders, _image, _ = _box.children
    for _slider in _sliders:
        _before = _image.value
        _slider.index = _slider.index - 1 if _slider.index else 1
        assert _image.value != _before, _slider.description
"""

# What the text says about the pictures, at the settings that it suggests.
CLAIMS = {
    "02": """
best = [steps[abs(rule(f, x, steps) - slope).argmin()] for rule in (forward, central)]
assert np.allclose(np.log10(best), np.log10([1e-8, 2e-6]), atol=0.5)
""",
    "04": """
for units in (1, 2, 3):
    best = min((trained(units, "relu", seed) for seed in range(5)), key=lambda model: rms(model, t, u))
    assert (abs(best.layers[0].bias / best.layers[0].weight[:, 0]) < 2.8).all(), "a bend for each unit"
""",
    "05": """
for rate in (0.01, 0.03, 0.1, 0.2, 0.4, 0.8):
    assert (error(descend(error, (0.3, 1.3), rate, 60)[-1])[0] < 0.005) == (0.1 <= rate <= 0.4)
for strength in (0.0001, 0.01, 0.1):
    assert (rms(regularised(strength), t_test, u_test) < rms(unpenalised, t_test, u_test)) == (strength <= 0.01)
""",
    "06": """
from scipy.ndimage import label
streets = [SVC(kernel="linear", C=C).fit(X_mixed, y_mixed) for C in (0.003, 0.01, 0.03, 0.1, 1, 10)]
assert all(svm.score(X_test, y_test) > 0.85 for svm in streets) and (np.diff([s.margin_ for s in streets]) < 0).all()
for C in (0.1, 1, 10, 100):
    svm = SVC(C=C, gamma=300).fit(moons, side)
    plane = svm.predict(np.mgrid[-2:3:150j, -1.5:2:100j].reshape(2, -1).T).reshape(150, 100)
    assert label(plane != plane[0, 0])[1] >= 5 and svm.score(moons, side) == 1 and svm.score(*moons_test) < 0.75
""",
    "07": """
import matplotlib.pyplot as plt
gaps = []
for strength in (0, 0.001, 0.01, 0.03):
    overfit(strength, 16)
    training, validation = (line.get_ydata() for line in plt.gca().lines)
    gaps.append(validation[-1] - training[-1])
    plt.close()
assert gaps == sorted(gaps, reverse=True) and gaps[-1] > 0
""",
    "08": """
plain, dropped = convnet_history.val_loss, dropping_history.val_loss
assert plain[-1] > min(plain) + 0.05 and dropped[-1] < plain[-1] - 0.05
assert right_answers["dense"] <= min(right_answers["convolutions"], right_answers["with dropout"])
assert abs(scores["network, one sigmoid"] - scores["logistic regression"]) < 0.06 and test.classes[test.y[1]] == "cat"
""",
    "09": """
import matplotlib.pyplot as plt
for first_k in (1, 11):
    fit_pendulum(first_k)
    assert plt.gcf().axes[0].get_title().startswith("k = 3.97, c = 0.32")
    plt.close()
assert "reversed" in str(echo_gradient) and "history" in str(echo_gradient) and "sech2" in str(echo_gradient)
assert not any("history" in str(each) for each in (loan, ag.compile(echo_along, signal, signal)))
assert np.allclose(refits.std(axis=0), np.diag(covariance) ** 0.5, rtol=0.1) and 0.93 < inside < 0.97
assert 0.8 * radius < np.linalg.norm(np.linalg.solve(root, [4, 0.3] - best)) < radius
""",
    "10": """
assert (np.diff(list(losses.values())) < -0.03).all()
assert [sum(name in known for name in write(gpt.predict, 30, heat)) > 15 for heat in (0.2, 3)] == [True, False]
layer, shares = gpt.attention, attention_shares(".isabella")
xs = ag.numbers(gpt.first_norm(gpt.embedded(tokens_of(".isabella"))))
values = (xs @ layer.in_proj_weight.T + layer.in_proj_bias).reshape(9, 3, 4, 8)[:, 2]
heard = np.einsum("hts,shj->thj", shares, values).reshape(9, 32) @ layer.out_proj_weight.T + layer.out_proj_bias
assert np.allclose(heard, ag.numbers(layer(xs)), atol=1e-5), "the picture shows what the layer computes"
assert np.diagonal(shares, -1, 1, 2).mean(axis=1).max() > 0.4
assert np.tril(shares, -2).sum(axis=2).mean(axis=1).max() > 0.4
""",
    "11": """
assert np.allclose(train(Value, step)[0], runs["glassgrad"][0], rtol=1e-9)
import contextlib, io
with contextlib.redirect_stdout(io.StringIO()) as verdict:
    check_engine.engine(Value)
assert verdict.getvalue().startswith("Correct!")
""",
}


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", ())]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def shown(cell):
    return printed(cell), [output.get("data", {}).get("image/png") for output in cell.outputs if "data" in output]


def complaints(cells):
    return [output for output in outputs(cells) if output.output_type == "error" or output.get("name") == "stderr"]


def solved(exercise, solution):
    """A cell with the solution's code, and then the exercise's own check."""
    (code,) = re.findall(r"<details>.*```python\n(.*?)```", solution.source, re.S)
    return new_code_cell(code + ast.unparse(ast.parse(exercise.source).body[-1]))


@each_notebook
def test_it_runs_alone_and_again_and_its_sliders_and_solutions_work(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if any("from nn import datasets" in cell.source for cell in code) and not os.environ.get("GLASSGRAD_DATA"):
        pytest.skip("tests download nothing; set GLASSGRAD_DATA as docs/data.md describes")
    monkeypatch.delenv("GLASSGRAD_STILL", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(FOLDER.parent))
    exercises = [pair for pair in pairwise(notebook.cells) if "exercise" in pair[0].metadata.get("tags", ())]
    solutions = [solved(*pair) for pair in exercises]
    again = [new_code_cell(cell.source) for cell in code]
    notebook.cells = [new_code_cell(NOTE_WIDGETS), *code, *reversed(again), *solutions]
    notebook.cells += map(new_code_cell, [CLAIMS.get(path.name[:2], ""), OVERWRITE_EVERYTHING_AND_MOVE_SLIDERS])

    try:
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    except CellExecutionError as error:
        if error.ename == "FileNotFoundError" and "GLASSGRAD_DATA" in error.evalue:
            pytest.skip(error.evalue)
        raise

    assert not complaints(notebook.cells)
    changed = [first.source for first, second in zip(code, again, strict=True) if shown(first) != shown(second)]
    assert [source for source in changed if "timeit" not in source] == []
    assert len(exercises) >= 2
    assert all("three dots" in printed(exercise) for exercise, _ in exercises)
    assert [printed(solution)[:8] for solution in solutions] == ["Correct!"] * len(solutions)


@each_notebook
def test_a_variable_that_passes_between_cells_is_set_in_one(path):
    def globals_read(table):
        own = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced()}
        return own.union(*map(globals_read, table.get_children()))

    setters, passed = Counter(), set()
    for cell in code_cells(path):
        table = symtable.symtable(cell.source, path.name, "exec")
        assigned = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
        setters.update(assigned)
        passed |= globals_read(table) - assigned
    assert [name for name in passed if setters[name] > 1] == []


@pytest.mark.parametrize(
    "term",
    ["Adam", "eager", "epoch", "fan-out", "L-BFGS", "leaf", "learning rate", "logit", "minibatch", "RBF", "RMS"],
)
def test_a_term_is_explained_where_it_first_appears(term):
    cells = (cell.source for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells)
    assert f"**{term}**" in next(cell for cell in cells if term.lower() in cell.lower().replace("_", " "))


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


def test_the_index_lists_the_notebooks():
    linked = re.findall(r"\]\((\w+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert linked == [path.name for path in NOTEBOOKS] != []


def test_links_stay_inside_the_folder_that_jupyterlab_serves():
    texts = [cell.source for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"]
    links = re.findall(r"\]\((?!http)([^)#]+)", "".join([*texts, (FOLDER / "README.md").read_text(encoding="utf-8")]))
    assert set(links) <= {path.name for path in FOLDER.iterdir()}
