"""What a picture says about a loop is true of the graph, on random programs."""

import random

import numpy as np
import pytest

import autograd
import nn
from autograd import Value
from autograd.diagrams.sketch import sketch
from tests.autograd.diagrams.graphs import STEPS, named
from tests.autograd.diagrams.reading import checked

ARRAY_STEPS = [
    lambda a, u, v: a @ u,
    lambda a, u, v: u @ a + v,
    lambda a, u, v: a.T @ (u * v),
    lambda a, u, v: np.cumsum(u) - v[::-1],
    lambda a, u, v: np.linalg.solve(a + 4 * np.eye(3), u),
    lambda a, u, v: np.outer(u, v).sum(axis=0),
    lambda a, u, v: np.convolve(u, v, "same"),
    lambda a, u, v: u / np.linalg.norm(v + 2),
    lambda a, u, v: np.roll(u, 1) * v.mean(),
    lambda a, u, v: np.tril(a) @ np.array([u[0], 0.5, v[2]]),
]


def statements(rng, variables, count):
    """Each is a function of the list of variables, the shared values and a number, and updates one variable."""

    def statement(step, target, picks):
        def run(state, shared, number):
            operands = [[*state, *shared][pick] for pick in picks]
            state[target] = (step(state[target], *operands, number) + state[target - 1]).sin()

        return run

    picks = [[rng.randrange(variables + 3) for _ in range(2)] for _ in range(count)]
    return [statement(rng.choice(STEPS), k % variables, picks[k]) for k in range(count)]


def random_loop(seed, irregular):
    """The root, the inputs, and how many rounds the loop ran."""
    rng = random.Random(seed)
    variables, rounds = rng.randint(1, 3), rng.randint(14, 30)
    before, body, arm, inner, after = (
        statements(rng, variables, rng.randint(low, 3)) for low in (0, variables, 1, 1, 0)
    )
    has_arm, has_inner, has_layer, is_labelled = (irregular and rng.random() < 0.4 for _ in range(4))
    layer, varies, as_datum = nn.Layer(2, 2, "tanh", seed=seed), rng.random() < 0.5, rng.choice([float, Value])
    inputs = [Value(rng.uniform(-1, 1), rng.choice(["", f"p{i}"])) for i in range(variables + 2)]
    state, shared, history = inputs[:variables], [*inputs[variables:], inputs[-1].tanh()], []

    def run(block, number=0.5):
        for statement in block:
            statement(state, shared, number)

    for _ in range(rng.choice([1, 1, 3]) if irregular else 1):
        state[:] = inputs[:variables]
        run(before)
        for i in range(rounds):
            if varies:
                shared[0] = as_datum(rng.randint(1, 99) / 50) * inputs[-2]
            run(body, rng.randint(-8 if irregular else 1, 8) / 4 if varies else 0.75)
            run(arm if has_arm and rng.random() < 0.4 else [])
            run(inner * rng.choice([5, 5, 5, 7]) if has_inner else [])
            if has_layer:
                state[0], state[-1] = layer([state[-1], state[0] if i else 0.0])
            history.append(named(state[0], "h") if is_labelled else state[0])
        run(after)
    endings = [lambda: state[-1], lambda: autograd.dot(state, state), lambda: sum(x * x for x in history) + state[-1]]
    return rng.choice(endings + [lambda: history, lambda: state] * irregular)(), inputs, rounds


def check_picture(root, inputs, **options):
    shown = sketch(root, "layers", 500, **options)
    checked(shown)
    if shown.has_gradients and not shown.is_cut:
        shown.view.survey.root.backward()
        for leaf in inputs:
            card = shown.view.holder(leaf)
            links = [link for links in shown.links.values() for link in links if link.source is card]
            if card and not card.stacked:
                assert (card.gradient or 0) == pytest.approx(leaf.grad)
                if not any(link.rule for link in links):
                    assert sum(link.downstream or 0 for link in links) == pytest.approx(leaf.grad, rel=1e-6, abs=1e-12)
    return shown


def titles(shown):
    return list(dict.fromkeys(loop.title() for card in shown.links for loop in card.loops))


def test_a_plain_loop_is_one_body_with_its_count():
    misses = []
    for seed in range(40):
        root, inputs, rounds = random_loop(seed, irregular=False)
        (title,) = titles(check_picture(root, inputs))
        misses.append(int(title.removesuffix(" rounds")) - rounds)
    # The code before a loop can happen to be one more round of it, and then no graph could tell.
    assert set(misses) <= {0, 1} and sum(misses) <= 2


@pytest.mark.parametrize("first_seed", [0, 10])
def test_the_formulas_of_any_loop_hold(first_seed):
    for seed in range(first_seed, first_seed + 10):
        check_picture(*random_loop(seed, irregular=True)[:2], opened=seed % 3 == 0)


def random_arrays(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed).uniform(-1, 1, (5, 3))
    inputs = autograd.array(np.vectorize(Value, otypes=[object])(numbers))
    a, u, v, steps = inputs[:3], inputs[3], inputs[4], rng.choices(ARRAY_STEPS, k=rng.randint(1, 3))
    for step in steps * rng.choice([1, 1, 15]):
        u, v = np.sin(step(a, u, v)), rng.choice([u, v]) if seed % 2 else u
    return rng.choice([u.sum(), u[1], u]), list(inputs.flat)


@pytest.mark.parametrize("seed", range(40))
def test_the_boxes_of_array_functions_hold(seed):
    check_picture(*random_arrays(seed), opened=seed % 5 == 0)
