import base64
import math
import shutil

import pytest

import autograd
import nn
from autograd import Value, step_through
from autograd.__main__ import main
from tests.autograd.diagrams.graphs import (
    LABELS,
    as_operand,
    batch_loss,
    example,
    named,
    random_graph,
    read,
    small_network,
)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

# What a reader can see at this step.
VISIBLE = """() => {
  const texts = (selector, within = document) => [...within.querySelectorAll(selector)]
    .filter((each) => getComputedStyle(each).visibility === "visible").map((each) => each.textContent);
  return {
    lit: texts(".node.lit text"),
    edges: document.querySelectorAll(".edge.lit").length,
    picture: texts(".node text"),
    title: texts("#title")[0],
    note: texts(".note")[0],
    slopes: texts(".edge text"),
    equation: texts(".equation")[0],
    rows: [...document.querySelectorAll("tbody tr")].map((row) => ({
      symbols: texts("small", row), numbers: texts("span", row),
    })),
  };
}"""

# Goes through every step, and lists what is wrong with the way it is laid out.
FAULTS = """({ scrolls, smallest }) => {
  const faults = [], find = (selector, within = document) => [...within.querySelectorAll(selector)];
  const [panel, stage, nav, slider] = ["#panel", "#stage", "nav", "#slider"].map((selector) => find(selector)[0]);
  const inside = (inner, outer) => {
    const [a, b] = [inner, outer].map((each) => each.getBoundingClientRect());
    return a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
  };
  const buttons = nav.getBoundingClientRect().top;
  for (let step = 0; step <= slider.max; step++) {
    const check = (isFine, fault) => isFine || faults.push(`${step}: ${fault}`);
    check(document.documentElement.scrollWidth <= innerWidth && panel.scrollWidth <= panel.clientWidth, "too wide");
    check(scrolls || panel.scrollHeight <= panel.clientHeight + 1, "the table scrolls");
    check(nav.getBoundingClientRect().top === buttons, "the buttons moved");
    for (const part of find("nav > *, #panel, #stage")) check(inside(part, document.body), `${part.id} is off screen`);
    for (const number of find("td data")) {
      check(inside(number, number.closest("td")) && number.getClientRects().length === 1, `${number.innerText} is cut`);
    }
    for (const node of find(".node.lit")) check(inside(node, stage), "the lit node is out of view");
    for (const text of find('.shown[id$="_gradient"] text')) {
      check(inside(text, find("path, polygon", text.parentNode)[0]), `${text.textContent} spills`);
    }
    for (const text of find("svg text").filter((each) => /^−?\\d+\\.\\d+$/.test(each.textContent))) {
      const size = text.getAttribute("font-size") * text.getScreenCTM().a;
      check(size > smallest - 0.1 || !text.closest(".node"), `${text.textContent} is ${size} px`);
    }
    find("#next")[0].click();
  }
  return faults;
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


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x.relu(), "relu is inactive, since its input (x = −2) is not above 0"),
        (autograd.stop_gradient, "stop_gradient treats its operand as a constant"),
        (lambda x: autograd.maximum(x, 1), "only the largest operand counts"),
        (lambda x: autograd.clip(x, None, -3), "only the smallest operand counts"),
        (lambda x: nn.hinge(x, -1), "the margin is met"),
    ],
)
def test_a_local_gradient_of_zero_comes_with_its_reason(page, visit, function, reason):
    visit(3 * named(function(Value(-2, "x")), "h"))
    step = play(page)[-1]
    assert step["title"].endswith(f"passes nothing back: {reason}, so the local gradient is 0.")
    assert step["rows"][0]["numbers"] == ["3", "0", "0", "0"]
    assert step["slopes"][step["slopes"].index("∂h/∂x") + 1] == "0"


def test_an_inactive_neuron_and_what_feeds_it_pass_nothing(page, visit):
    neuron = nn.Neuron(1, "relu")
    neuron.w[0].data, neuron.b.data = 2, -7
    visit(neuron([named(3 * Value(1, "x"), "u")]), detail="neurons")
    *_, at_neuron, at_u = play(page)
    assert "relu is inactive, since its input (z = −1)" in at_neuron["title"]
    assert [row["numbers"] for row in at_neuron["rows"]] == [["1", "0", "0", "0"]] * 3
    assert "passes its gradient" not in at_u["title"]


def test_a_folded_box_gives_its_reason_too(page, visit):
    layer = nn.Layer(1, 2, "relu")
    for neuron in layer.neurons:
        neuron.b.data = -50
    visit(autograd.stop_gradient(layer([1])[0]) * Value(2, "x"), detail="layers")
    *_, at_product, at_layer = play(page)
    assert "but not to a[0]: stop_gradient treats its operand as a constant" in at_product["title"]
    assert "passes nothing back: relu is inactive" in at_layer["title"]


def test_the_range_of_a_folded_local_gradient_takes_in_the_inactive(page, visit):
    visit(autograd.sum([Value(x).relu() for x in range(-20, 20)]), detail="layers")
    assert play(page)[-1]["rows"][0]["numbers"] == ["1", "0 … 1", "0 … 1", "0 … 1"]


def test_a_choice_names_the_operand_that_gets_nothing(page, visit):
    visit(math.inf * autograd.maximum(Value(1, "low"), Value(2, "high")))
    step = play(page)[-1]
    assert "but not to low: only the largest" in step["title"]
    assert [row["numbers"] for row in step["rows"]] == [["inf", "0", "nothing", "0"], ["inf", "1", "inf", "inf"]]


def test_the_table_lists_the_weights_that_a_card_only_counts(page, visit):
    neuron = nn.Neuron(6, "tanh", seed=0)
    out = neuron([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    visit(out, detail="neurons")
    step = play(page)[-1]
    out.backward()
    assert "3 more" in step["lit"]
    assert [read(row["numbers"][-1]) for row in step["rows"]] == [close(w.grad) for w in (*neuron.w, neuron.b)]
    assert step["note"] is None


@pytest.mark.parametrize("options", [{"detail": "neurons"}, {"detail": "neurons", "max_nodes": 10}])
def test_a_table_counts_the_operands_that_it_leaves_out(page, visit, options):
    visit(autograd.sum([Value(i) for i in range(50)]), **options)
    step = play(page)[-1]
    assert step["note"] == f"Not listed: {50 - len(step['rows'])} more operands."


@pytest.mark.parametrize(
    ("options", "equation", "picture", "slopes"),
    [
        (["--show", "graph"], "L = a × b", {"a", "b", "L = a × b"}, set()),
        (["--show", "forward"], "L = a × b = 2 × 3 = 6", {"a", "b", "L = a × b", "2", "3", "6"}, set()),
        (["--show", "forward", "--local"], "L = a × b = 2 × 3 = 6", None, {"∂L/∂a", "3", "∂L/∂b", "2"}),
    ],
)
def test_the_command_line_says_how_far_the_page_goes(page, tmp_path, options, equation, picture, slopes):
    main(["a*b", "a=2", "b=3", "-o", str(tmp_path / "pass.html"), *options])
    page.goto((tmp_path / "pass.html").as_uri())
    start, end = play(page)
    assert (start["slopes"], end["equation"], set(end["slopes"])) == ([], equation, slopes)
    assert picture in (None, set(end["picture"]))


@pytest.fixture(scope="module")
def network():
    return step_through(nn.cross_entropy(nn.MLP(2, [4, 3], seed=1)([Value(0.5), Value(-1)]), 1), detail="neurons")


@pytest.fixture(scope="module")
def long_labels():
    a, b = Value(1234.5, "MONTHLY HOUSEHOLD INCOME, WITH WAGES, BEFORE TAX"), Value(-2.345e-105, "price_in_dollars")
    return step_through(named(named(a * b, "u") + named(a * a, "v"), "mean squared error"))


@pytest.mark.parametrize(("width", "height"), [(360, 640), (390, 760), (740, 340), (1024, 640), (1280, 720)])
def test_every_step_can_be_read_on_a_phone_and_a_projector(page, network, long_labels, width, height):
    page.set_viewport_size({"width": width, "height": height})
    for stepper, smallest in ((network, 12 if width > 1000 else 11), (long_labels, 8)):
        page.goto("about:blank")
        page.set_content(stepper.html)
        assert page.evaluate(FAULTS, {"scrolls": width < 1000, "smallest": smallest}) == []


@pytest.mark.parametrize("width", [572, 860])  # JupyterLab with its file browser, and without
def test_a_notebook_shows_graph_and_table_together(page, network, width):
    page.set_viewport_size({"width": 1024, "height": 640})
    page.set_content(f'<div hidden style="width: {width}px">{network._repr_mimebundle_()[0]["text/html"]}</div>')
    page.evaluate("document.querySelector('div').hidden = false")  # as when its tab is brought to the front
    frame = page.frames[1]
    frame.wait_for_function("parseFloat(document.getElementById('panel').style.minHeight) > 0")
    assert page.locator("iframe").bounding_box()["height"] <= 500
    assert frame.evaluate(FAULTS, {"scrolls": False, "smallest": 12}) == []


def test_only_what_is_still_to_be_computed_is_faded(page, visit):
    model, _, loss = small_network()
    visit(loss)
    faded = page.evaluate("""() => {
      const opacity = (each) => (each ? getComputedStyle(each).opacity * opacity(each.parentElement) : 1);
      return [...document.querySelectorAll(".node text")].map((text) => [text.textContent, opacity(text) < 1]);
    }""")
    weight = f"{model.layers[0].neurons[0].w[0].data:.3g}".replace("-", "−")
    assert [dict(faded)[text] for text in ("p", "w₁₁⁽¹⁾", weight)] == [False] * 3
    assert dict(faded)["a₁⁽¹⁾ = tanh(w·[p, q] + b)"]


def test_a_pinch_zooms_about_the_fingers(page, visit):
    page.set_viewport_size({"width": 390, "height": 760})
    visit(example()["L"])
    box, device = page.locator(".node").first.bounding_box, page.context.new_cdp_session(page)
    start = box()
    for kind, spread in (("touchStart", [-30, 30]), ("touchMove", [-60, 60]), ("touchEnd", [])):
        fingers = [{"x": 190 + offset, "y": 200, "id": i} for i, offset in enumerate(spread)]
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expected = (2 * start["width"], 190 + 2 * (start["x"] - 190), 200 + 2 * (start["y"] - 200))
    assert (box()["width"], box()["x"], box()["y"]) == pytest.approx(expected, abs=2)


def test_space_plays_after_a_click_and_presses_a_button_reached_by_tab(page):
    page.clock.install()
    page.set_content(step_through(example()["L"])._repr_mimebundle_()[0]["text/html"])
    frame = page.frames[1]
    for button in ("#next", "#zoom-in", "#back"):
        frame.click(button)
        for label in ("Pause", "Play"):
            page.keyboard.press("Space")
            assert frame.inner_text("#play") == label
    frame.press("#next", "Home")
    page.keyboard.press("Space")
    assert (frame.inner_text("#counter"), frame.inner_text("#play")) == ("1 / 7", "Play")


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
    assert [row["symbols"][-1] for row in seen["rows"]] == [f"∂(</title>)/∂{as_operand(label)}" for label in LABELS]
    assert set(LABELS) <= set(seen["picture"])
    assert not page.is_visible("img")
    page.evaluate("document.querySelector('iframe').remove()")  # as an untrusted notebook does
    assert page.is_visible("img")


def test_a_still_picture_goes_with_the_page():
    bundle, _ = step_through(example()["L"])._repr_mimebundle_()
    assert bundle["image/png"].startswith(b"\x89PNG")
    assert base64.b64encode(bundle["image/png"]).decode() in bundle["text/html"]


def test_show_is_checked():
    with pytest.raises(ValueError, match="show must be one of"):
        step_through(Value(1), "sideways")


def test_export_takes_html_only(tmp_path):
    with pytest.raises(ValueError, match=r"\.html"):
        step_through(Value(1)).export(tmp_path / "pass.svg")
