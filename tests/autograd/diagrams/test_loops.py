import gc
import random

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, draw, explain, step_through
from autograd.diagrams.sketch import sketch
from tests.autograd.diagrams.graphs import all_text, cards, lines, named, parts, read
from tests.autograd.diagrams.reading import checked

DATA = np.random.default_rng(0).normal(size=1000).tolist()


def body(root, **options):
    """A line for each formula, after the titles of the loops around it. They are checked as well."""
    shown = sketch(root, "auto", None, **options)
    checked(shown)
    assert not shown.is_cut
    return [
        " | ".join([*(loop.title() for loop in card.loops), f"{card.name} = {card.formula()}"])
        for card in shown.links
        if card.spell
    ]


def repeated(step, state, inputs=range(1000)):
    for each in inputs:
        state = step(state, each)
    return state


def test_a_thousand_rounds_are_one_frame_and_a_shared_value_sums_their_gradients():
    r, x = Value(2.8, "r"), Value(0.3, "x")
    loss = (repeated(lambda y, _: r * y * (1 - y), x / 2) - 0.5) ** 2
    assert body(loss) == [
        "v₁ = x / 2",
        "1,000 rounds | prev(v₂) = v₁, then v₂",
        "1,000 rounds | v₂ = r × prev(v₂) × (1 − prev(v₂))",
        "v₃ = v₂[999] − 0.5",
        "L = v₃²",
    ]
    diagram = draw(loss)
    assert [lines(frame) for frame in parts(diagram, "loop")] == [["1,000 rounds"]]
    assert all_text(diagram).count("next round") == 1
    # At the fixed point 1 − 1/r.
    assert read(cards(diagram)["r"][-1]) == pytest.approx(2 * (0.5 - 1 / 2.8) / 2.8**2, rel=1e-3)


def test_the_gradient_of_a_carried_value_leaves_out_its_other_uses():
    x = Value(1.001, "x")
    shown = sketch(repeated(lambda y, _: y * x, x), "auto", None)
    (carried,) = [card for card in shown.links if card.name == "prev(v₁)"]
    assert (carried.gradient.low, carried.gradient.high) == pytest.approx((1.001, 1.001**1000))


def test_a_loop_may_start_from_a_constant_and_end_at_the_root():
    x = Value(1.001, "x")
    assert body(repeated(lambda y, _: y * x, 1.0)) == [
        "1,000 rounds | prev(v₁) = 1, then v₁",
        "1,000 rounds | v₁ = prev(v₁) × x",
        "L = v₁[999]",
    ]


def test_several_variables_keep_their_labels():
    def swing(state, _):
        speed = named(state[1] - 0.01 * state[0].sin(), "ω")
        return named(state[0] + 0.01 * speed, "θ"), speed

    assert body(repeated(swing, (Value(1, "a"), Value(0, "b")))[0]) == [
        "1,000 rounds | prev(θ) = a, then θ",
        "1,000 rounds | prev(ω) = b, then ω",
        "1,000 rounds | ω = prev(ω) − 0.01 × sin(prev(θ))",
        "1,000 rounds | θ = prev(θ) + 0.01 × ω",
        "L = θ[999]",
    ]


def test_a_value_from_two_rounds_back_is_not_called_the_previous_one():
    shown = body(repeated(lambda ab, _: (ab[1], (ab[0] + ab[1]).sin()), (Value(1, "a"), Value(1, "b")))[1])
    assert shown[:2] == ["1,000 rounds | s₁ = a, then b, then v₁", "1,000 rounds | v₁ = sin(s₁[i] + s₁[i + 1])"]


@pytest.mark.parametrize(("datum", "name"), [(float, "c₁"), (Value, "x₁")])
@pytest.mark.parametrize("rounds", [8, 1000])
def test_data_that_differ_by_round_are_one_box(datum, name, rounds):
    w, u, data = Value(0.3, "w"), Value(0.2, "u"), list(map(datum, DATA[:rounds]))
    shown = sketch(repeated(lambda h, x: (w * h + u * x).tanh(), Value(0, "h"), data), "layers", None)
    assert f"tanh(w × prev(v₁) + u × {name})" in checked(shown)


def test_a_last_round_counts_even_if_nothing_reads_what_it_carries():
    rate, level, loss = Value(0.3, "α"), Value(0, "s"), 0
    for x in DATA:
        loss, level = loss + (x - level) ** 2, rate * x + (1 - rate) * level
    assert "1,000 rounds | v₁ = (c₁ − prev(v₂))²" in body(loss)


def test_each_arm_of_a_branch_is_drawn_once():
    a, rng = Value(0.7, "a"), random.Random(0)
    taken = [rng.random() < 0.3 for _ in range(1000)]
    root = repeated(lambda x, is_taken: x * a if is_taken else x.cos(), Value(0.3, "x"), taken)
    assert body(root)[:3] == [
        "1,000 rounds | s₁ = x or v₁ or v₂",
        "1,000 rounds | v₁ = cos(s₁[j])",
        "1,000 rounds | v₂ = s₁[j] × a",
    ]
    assert cards(draw(root))["v₂"][0] == f"{sum(taken)} alike"


def test_the_code_after_a_branch_is_not_drawn_twice():
    a, rng = Value(0.7, "a"), random.Random(0)

    def step(x, _):
        y = x.sin()
        return ((y * a if rng.random() < 0.3 else y.exp() - 1) + 0.1).tanh()

    assert body(repeated(step, Value(0.3, "x")))[-3:-1] == [
        "1,000 rounds | s₁ = v₂ or v₄",
        "1,000 rounds | v₃ = tanh(s₁ + 0.1)",
    ]


@pytest.mark.parametrize(("lengths", "title"), [([20] * 50, "20 rounds"), ([4, 9, 5, 7, 4] * 10, "4 to 9 rounds")])
def test_loops_nest(lengths, title):
    a = Value(0.7, "a")
    root = repeated(lambda x, n: repeated(lambda y, _: (y * a).cos(), x, range(n)).exp() - a, Value(0.3, "x"), lengths)
    shown = body(root)
    assert shown[1] == f"50 rounds | {title}, 50 times | v₁ = cos(s₁ × a)"
    assert shown[2].startswith("50 rounds | v₂ = exp(v₁[")


def test_loops_that_follow_each_other_stay_apart():
    a = Value(0.7, "a")
    x = repeated(lambda y, _: (y * a).cos(), Value(0.3, "x"), range(500))
    shown = body(repeated(lambda y, _: (y + a).tanh(), x, range(300)))
    assert [line.split(" | ")[0] for line in shown[:4]] == ["500 rounds"] * 2 + ["300 rounds"] * 2


def test_a_recurrent_layer_over_a_batch():
    cell, sequences = nn.Layer(5, 4, "tanh", seed=0), np.reshape(DATA, (10, 100))
    loss = sum(repeated(lambda h, x: cell([x, *h]), [0.0] * 4, each)[0] for each in sequences)
    assert body(loss)[:2] == [
        "100 rounds, 10 times | prev(a) = a or 0",
        "100 rounds, 10 times | a = tanh(W·[c₁, prev(a)] + b)",
    ]


def test_what_a_layer_sends_to_its_starting_state():
    cell, start = nn.Layer(2, 2, "tanh", seed=0), [Value(0.5, "p"), Value(-0.5, "q")]
    root = repeated(lambda h, _: cell(h), start, range(14))[0]
    (carried,) = [card for card in sketch(root, "layers", None).links if card.is_gathered]
    root.backward()
    assert [link.downstream for link in carried.links[:2]] == pytest.approx([x.grad for x in start], rel=1e-9, abs=0)


def test_array_functions_in_a_loop():
    numbers = autograd.array(np.reshape(list(map(Value, DATA[:20])), (5, 4)))
    root = repeated(lambda v, _: (w := numbers[:4] @ v) / np.linalg.norm(w), numbers[4], range(300)).sum()
    assert body(root)[1:4] == [
        "300 rounds | v₁ = x₁[:] @ prev(v₃)",
        "300 rounds | v₂ = norm(v₁)",
        "300 rounds | v₃ = v₁ / v₂",
    ]


def test_a_label_on_one_round_does_not_stand_for_all():
    root = repeated(lambda y, i: named(y.cos(), "half" * (i == 500)), Value(1, "x"))
    assert "[500] is half" in cards(draw(root))["v₁"]


def test_a_nan_in_a_late_round_marks_its_box():
    shown = cards(draw(repeated(lambda y, i: y.sqrt() - (i == 900) * 5, Value(2, "x"))))
    assert "NaN began here" in shown["v₁"]


def test_the_stepper_goes_through_the_body_once():
    a = Value(0.7, "a")
    page = step_through(repeated(lambda y, _: (y * a).cos(), Value(0.3, "x"))).html
    assert page.count("in the loop of 1,000 rounds") == 2 and "undone from last to first" in page


def test_the_chain_rule_of_a_shared_value_shows_the_rounds_that_matter():
    a = Value(0.5, "a")
    text = explain(repeated(lambda y, _: y * 0.5 + a, Value(0, "x")), a).text
    assert "= 1 + 0.5 + 0.25 + … = 2" in " ".join(text.split()) and "a is used 1,000 times" in text


@pytest.mark.parametrize("is_enabled", [True, False])
def test_drawing_leaves_the_collector_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        draw(Value(1) + 1)
        with pytest.raises(TypeError):
            draw(1.0)
        assert gc.isenabled() is is_enabled
    finally:
        gc.enable()


def test_the_layers_of_a_network_written_by_hand_are_its_rounds():
    weights = np.reshape(list(map(Value, DATA[: 6 * 8 * 9])), (6, 8, 9)).tolist()

    def layer(xs, rows):
        return [sum((w * x for w, x in zip(row, xs, strict=False)), row[-1]).tanh() for row in rows]

    shown = body(sum(repeated(layer, DATA[k : k + 8], weights)[0] ** 2 for k in range(5)))
    assert {line.split(" | ")[0] for line in shown if " | " in line} == {"6 rounds, 5 times"}


def test_a_few_particles_fold_as_arrays():
    def step(state, _):
        apart = state[0][:, None] - state[0][None]
        speed = state[1] - 0.01 * (apart / ((apart**2).sum(-1, keepdims=True) + 1)).sum(1)
        return state[0] + 0.01 * speed, speed

    start = autograd.array(np.reshape(list(map(Value, DATA[:12])), (2, 3, 2)))
    shown = body((repeated(step, start, range(30))[0] ** 2).sum())
    assert len(shown) < 25 and any(line.startswith("30 rounds") for line in shown)


def test_sums_over_the_rows_of_a_box_in_a_loop():
    def step(x, _):
        rows = np.outer(x, x)[:2]
        first, second = map(autograd.sum, rows)
        return np.cos(autograd.dot([first, second], [0.1, 0.2]) * x)

    start = autograd.array(list(map(Value, DATA[:4])))
    assert any(line.startswith("20 rounds") for line in body(repeated(step, start, range(20)).sum()))
