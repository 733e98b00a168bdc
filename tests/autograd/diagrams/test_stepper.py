import base64
import shutil

import pytest

import autograd
from autograd import Value, step_through
from tests.autograd.diagrams.graphs import LABELS, batch_loss, example, named, random_graph, read, small_network

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

# What a reader can see at this step.
VISIBLE = """() => {
  const texts = (selector, within = document) => [...within.querySelectorAll(selector)]
    .filter((each) => getComputedStyle(each).visibility === "visible").map((each) => each.textContent);
  return {
    lit: texts(".node.lit text"),
    edges: document.querySelectorAll(".edge.lit").length,
    picture: texts(".node text"),
    equation: texts(".equation")[0],
    rows: [...document.querySelectorAll("tbody tr")].map((row) => ({
      symbols: texts("small", row), numbers: texts("span", row),
    })),
  };
}"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.endswith("/pass.html") or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def visit(page, tmp_path):
    return lambda root, **options: page.goto(step_through(root, **options).export(tmp_path / "pass.html").as_uri())


def play(page):
    steps = [page.evaluate(VISIBLE)]
    for _ in range(int(page.get_attribute("#slider", "max"))):
        page.keyboard.press("ArrowRight")
        steps.append(page.evaluate(VISIBLE))
    return steps


def close(number):
    return pytest.approx(number, rel=2e-3, abs=1e-12)


@pytest.mark.parametrize("values", [list(example().values()), random_graph(1), random_graph(4)])
def test_every_step_agrees_with_the_engine(page, visit, values):
    visit(values[-1])
    steps = play(page)
    values[-1].backward()
    computed = [value for value in values if value.op]
    assert len(steps) == 2 * len(computed) + 2
    for value, step in zip(computed, steps[1:], strict=False):
        assert step["equation"].startswith(f"{value.label} = ")
        assert read(step["equation"]) == read(step["lit"][1]) == close(value.data)
        assert step["edges"] == len(value.operands)
        assert not any("∂" in text for text in step["picture"])
    sums = {}
    for value, step in zip(reversed(computed), steps[len(computed) + 2 :], strict=True):
        operands = [operand for operand in value.operands if isinstance(operand, Value)]
        assert step["lit"][0].startswith(f"{value.label} = ")
        assert step["edges"] == len(operands)
        for operand, row in zip(operands, step["rows"], strict=True):
            upstream, *product, total = map(read, row["numbers"])
            assert upstream == close(value.grad)
            if product:
                assert upstream * product[0] == close(product[1])
                sums[operand] = sums.get(operand, 0.0) + product[1]
            assert total == pytest.approx(sums.get(operand, 0.0), rel=2e-3, abs=2e-3)
    final = {text.split(" = ")[0]: read(text) for text in steps[-1]["picture"] if text.startswith("∂")}
    for value in (*sums, *computed):
        assert final[f"∂{values[-1].label}/∂{value.label}"] == close(value.grad)


def test_a_fan_out_shows_its_running_sum(page, visit):
    u = named(3 * Value(2, "x"), "u")
    visit(u * u + u)
    *_, at_sum, at_square, at_u = play(page)
    assert "∂L/∂u = 1 + …" in at_sum["picture"]
    assert [row["numbers"] for row in at_square["rows"]] == [
        ["1", "6", "6", "1 + 6 = 7"],
        ["1", "6", "6", "7 + 6 = 13"],
    ]
    assert at_u["rows"][0]["numbers"] == ["13", "3", "39", "39"]
    for _ in range(2):
        page.keyboard.press("ArrowLeft")
    assert page.evaluate(VISIBLE) == at_sum


def test_a_neuron_passes_gradients_to_its_weights(page, visit):
    model, x, loss = small_network()
    visit(loss)
    rows = play(page)[-1]["rows"]
    loss.backward()
    first = model.layers[0].neurons[0]
    assert [read(row["numbers"][-1]) for row in rows] == [close(leaf.grad) for leaf in (*x, *first.w, first.b)]


def test_a_folded_graph_plays(page, visit):
    loss = batch_loss()[1]
    visit(loss)
    steps = play(page)
    assert read(steps[len(steps) // 2 - 1]["equation"]) == close(loss.data)
    assert steps[-1]["rows"][0]["symbols"][-1].startswith("∂L/∂W⁽¹⁾")


def test_a_cut_graph_owns_up_to_the_uses_left_out(page, visit):
    x = Value(1, "x")
    visit(autograd.sum([x * i for i in range(1, 101)]), detail="neurons", max_nodes=10)
    row = play(page)[-1]["rows"][0]
    assert (row["symbols"][-1], row["numbers"][-1]) == ("∂L/∂x, with the uses left out", "5050")


def test_a_lone_input_plays(page, visit):
    visit(Value(3, "x"))
    assert play(page)[-1]["picture"] == ["x", "3", "∂x/∂x = 1"]


def test_the_controls(page, visit):
    page.clock.install()
    visit(example()["L"])
    for action, target, step in [
        (page.click, "#next", 1),
        (page.click, "#back", 0),
        (page.keyboard.press, "ArrowLeft", 0),
        (page.keyboard.press, "End", 7),
        (page.keyboard.press, "ArrowRight", 7),
        (page.locator("#slider").fill, "3", 3),
        (page.keyboard.press, "ArrowRight", 4),  # once, although the slider has the focus
    ]:
        action(target)
        assert page.inner_text("#counter") == f"{step} / 7"
    page.click("#play")
    assert page.inner_text("#play") == "Pause"
    page.clock.run_for(20_000)
    assert (page.inner_text("#counter"), page.inner_text("#play")) == ("7 / 7", "Play")


def test_pan_and_zoom(page, visit):
    visit(example()["L"])
    box = page.locator(".node").last.bounding_box
    start = box()
    page.mouse.move(200, 200)
    page.mouse.down()
    page.mouse.move(260, 230)
    page.mouse.up()
    assert (box()["x"] - start["x"], box()["y"] - start["y"]) == pytest.approx((60, 30), abs=1)
    page.mouse.wheel(0, -300)
    page.wait_for_function(
        f"[...document.querySelectorAll('.node')].at(-1).getBoundingClientRect().width > {1.5 * start['width']}"
    )
    page.click("#fit")
    assert box() == pytest.approx(start, abs=1)


def test_labels_stay_text_in_a_notebook_frame(page):
    root = named(autograd.sum([Value(1, label) for label in LABELS]), "</title>")
    page.set_content(step_through(root)._repr_mimebundle_()[0]["text/html"])
    frame = page.frames[1]
    frame.press("#next", "End")
    seen = frame.evaluate(VISIBLE)
    assert [row["symbols"][-1] for row in seen["rows"]] == [f"∂</title>/∂{label}" for label in LABELS]
    assert set(LABELS) <= set(seen["picture"])
    assert not page.is_visible("img")
    page.evaluate("document.querySelector('iframe').remove()")  # as an untrusted notebook does
    assert page.is_visible("img")


def test_a_still_picture_goes_with_the_page():
    bundle, _ = step_through(example()["L"])._repr_mimebundle_()
    assert bundle["image/png"].startswith(b"\x89PNG")
    assert base64.b64encode(bundle["image/png"]).decode() in bundle["text/html"]


def test_export_takes_html_only(tmp_path):
    with pytest.raises(ValueError, match=r"\.html"):
        step_through(Value(1)).export(tmp_path / "pass.svg")
