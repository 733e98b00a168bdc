import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

from nn.course import figures, panels, sliders

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

CELLS = [
    """
import numpy as np
from nn.course import panels, sliders

heights = np.array([1.0, 2.0])

def scaled(n):
    assert heights[0] == 1
    return heights * (6 // (3 - n))

def picture(n):
    panels(1, height=n + 1).bar([0, 1], scaled(n))

sliders(picture, n=([0, 1, 2, 3], 0))
""",
    "heights[0] = 7\nheights = scaled = ...\nprint('overwritten')",
]


@pytest.mark.parametrize(("still", "way"), [(True, "Run the notebook"), (False, "Install ipywidgets")])
def test_without_sliders_a_caption_gives_the_settings(still, way, monkeypatch):
    published = []
    monkeypatch.setattr("IPython.display.publish_display_data", published.append)
    if still:
        monkeypatch.setenv("GLASSGRAD_STILL", "1")
    else:
        monkeypatch.setattr(figures, "find_spec", lambda name: None)
    plt.switch_backend("Agg")
    before = plt.get_fignums()

    sliders(lambda λ, first_k: panels(2), λ=([0, 1], 0), first_k=([1, 8], 8))

    caption, picture = published
    assert caption["text/markdown"].startswith(f"*Shown with λ = 0, first k = 8. {way}")
    assert picture["image/png"].startswith(b"\x89PNG") and plt.get_fignums() == before


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook of CELLS, in a JupyterLab of its own."""
    pytest.importorskip("jupyterlab")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "sliders.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port, token = spare.getsockname()[1], secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--port-retries=0"),
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",  # this and the next keep it off the network
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3]), "JUPYTER_TOKEN": token}
    environment |= {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    environment.pop("GLASSGRAD_STILL", None)
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert any("is running at" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}/lab/tree/sliders.ipynb?token={token}"
        finally:
            server.terminate()
            server.communicate()


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_in_jupyterlab_sliders_outlive_a_reload_and_show_their_errors(lab):
    api = pytest.importorskip("playwright.sync_api")

    def press(page, key):
        page.locator(".noUi-handle").press(key)

    def expect_picture(page, inches):
        height = "document.querySelector('img.widget-image')?.naturalHeight"
        page.wait_for_function(f"Math.round({height} / 80) === {inches}")
        page.locator("img.widget-image").wait_for()

    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        window = browser.new_context(viewport={"width": 1200, "height": 1200})
        window.set_default_timeout(90_000)
        page = window.new_page()
        page.goto(lab)
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")
        page.locator(".jp-OutputArea-output", has_text="overwritten").wait_for()
        expect_picture(page, 1)
        press(page, "ArrowRight")
        expect_picture(page, 2)
        page.evaluate("jupyterapp.shell.currentWidget.context.save()")

        page.reload()
        expect_picture(page, 2)
        press(page, "ArrowRight")
        expect_picture(page, 3)

        page.close()
        page = window.new_page()
        page.goto(lab)
        expect_picture(page, 3)
        press(page, "ArrowRight")
        error = page.locator(".widget-output", has_text="ZeroDivisionError")
        error.wait_for()
        page.locator("img.widget-image").wait_for(state="hidden")
        press(page, "ArrowLeft")
        expect_picture(page, 3)
        error.wait_for(state="detached")
