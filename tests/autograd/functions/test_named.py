import copy
import gc
import pickle

import numpy as np
import pytest

import autograd
import nn
from autograd import Value, linalg
from autograd.arrays import dispatch, ufuncs
from autograd.diagrams.sketch import sketch
from autograd.functions.named import Result, named


def formula(root, **options):
    return sketch(root, "auto", None, **options).root.formula()


def running_sums(xs):
    sums = [xs[0]]
    for x in xs[1:]:
        sums.append(sums[-1] + x)
    return named("cumsum", sums, xs=xs)


def test_a_result_is_the_same_node_in_all_but_name():
    x = Value(0.25)
    loss = nn.hinge(x, 1)
    loss.backward()
    assert (loss.op, loss.label, loss.data, x.grad) == ("relu", "", 0.75, -1)
    assert repr(loss) == "Value(data=0.75, grad=1.0)"


def test_results_may_be_arguments_or_depend_on_each_other():
    xs = [Value(i, label) for i, label in enumerate("abc")]
    sums = running_sums(xs)
    autograd.sum(sums).backward()
    assert [x.grad for x in xs] == [3, 2, 1]
    assert [formula(each) for each in sums] == [f"cumsum([a, b, c])[{i}]" for i in range(3)]


def test_a_layer_can_be_a_box():
    layer, x = nn.Layer(1, 1, "tanh", seed=0), Value(0.5, "x")
    out = named("Gate", layer([x]), x=x, weights=list(layer.parameters()))
    box = sketch(out, "auto", None).root
    assert box.formula() == "Gate(x, [w₁, b])"
    assert box.links[0].local == pytest.approx((1 - out.data**2) * layer.weight[0, 0])


def test_boxes_nest():
    x = Value(0.5, "x")
    outer = named("outer", nn.hinge(x, 1), x=x)
    assert formula(outer) == "outer(x)"
    assert "hinge(x, 1)" in [card.formula() for card in sketch(outer, "auto", None, "outer").links]


def test_a_box_that_would_be_false_stays_open():
    x, hidden = Value(2, "x"), Value(3, "hidden")
    assert formula(named("scale", x * hidden, x=x)) == "x × hidden"
    changed = nn.hinge(x, -1)
    changed.data = 100
    assert "hinge" not in formula(changed)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_keeps_its_box_and_the_labels_of_its_units(duplicate):
    cat, dog = nn.Layer(1, 2, None, seed=0)([1.0])
    cat.label, dog.label = "cat", "dog"
    assert formula(duplicate(nn.cross_entropy([cat, dog], 1))) == "cross_entropy([cat, dog], 1)"


def test_nothing_is_marked_while_recording():
    kinds = set()

    def loss(x):
        kinds.add(type(result := nn.hinge(x, 1)))
        return result

    assert autograd.compile(loss, 0.5)(0.25) == 0.75
    assert Result not in kinds


def test_a_call_is_freed_with_its_result_and_needs_no_collector():
    freed = []

    class Tracked(Value):
        def __del__(self):
            freed.append(self.label)

    gc.disable()
    try:
        loss = Tracked(0.5, "input")
        for _ in range(20_000):  # and freeing a deep graph must not overflow the stack
            loss = nn.hinge(loss, 1)
        del loss
    finally:
        gc.enable()
    assert freed == ["input"]


def leaves(*shape, seed=0):
    numbers = np.random.default_rng(seed).normal(size=shape)
    return autograd.array(np.vectorize(Value, otypes=[object])(numbers))


@pytest.mark.parametrize("pack", [lambda a: a, lambda a: a.T, np.asarray, np.ndarray.tolist, list, tuple])
def test_a_result_keeps_its_form(pack):
    x = leaves(2, 3)
    given = pack(2 * x)
    before = np.ravel(given).tolist()
    out = named("double", given, x=x)
    assert (type(out), type(out[0]), np.shape(out)) == (type(given), type(given[0]), np.shape(given))
    assert getattr(out, "strides", None) == getattr(given, "strides", None)
    assert np.array_equal(autograd.numbers(out), autograd.numbers(given))
    assert all(a is b for a, b in zip(np.ravel(given), before, strict=True))
    assert formula(out) == "double(x₁)"


def test_a_box_finds_the_weights_that_it_read_and_shows_its_settings():
    layer, rows = nn.Layer(3, 2, "tanh", seed=0), leaves(4, 3)
    box = sketch(named("Each", [layer(row) for row in rows], {"stride": 2}, rows=rows), "auto", None).root
    assert (box.formula(), box.caption) == ("Each(x₁, W, stride=2)", "(4, 3) → (4, 2)")


ARRAY_CALLS = {
    "x₁ @ x₂": lambda a, v: a @ v,
    "x₁ᵀ @ x₁": lambda a, v: a.T @ a,
    "solve(x₁, x₂)": np.linalg.solve,
    "det(x₁)": lambda a, v: linalg.det(a),
    "cumsum(x₁, axis=0)": lambda a, v: v.cumsum(),
    "cumsum(x₁, 1)": lambda a, v: np.cumsum(a, 1),
    "sum(x₁, axis=0)": lambda a, v: a.sum(axis=0),
    "sum(x₁)": lambda a, v: a.sum(),
    "max(x₁, axis=1, keepdims=True)": lambda a, v: a.max(1, keepdims=True),
    "convolve(x₁, [1, 2], 'same')": lambda a, v: np.convolve(v, [1, 2], "same"),
    "einsum('ij,j', x₁, x₂)": lambda a, v: np.einsum("ij,j", a, v),
    "average(x₁, 0, weights=x₂)": lambda a, v: np.average(a, 0, weights=v),
    "qr(x₁)[9]": lambda a, v: np.linalg.qr(a).R[0, 0],
}


@pytest.mark.parametrize(("expected", "function"), ARRAY_CALLS.items())
def test_an_array_function_is_one_box_and_computes_what_it_did_unmarked(expected, function, monkeypatch):
    def run():
        a, v = leaves(3, 3), leaves(3, seed=1)
        out = function(a, v)
        sum(np.ravel(np.sin(out))).backward()
        return out, [x.grad for x in (*a.flat, *v)]

    out, gradients = run()
    assert formula(out) == expected
    for module in (dispatch, ufuncs, linalg):
        monkeypatch.setattr(module, "is_outermost", lambda: False)
    unmarked, plain_gradients = run()
    assert type(np.ravel(unmarked)[0]) is Value
    assert np.array_equal(autograd.numbers(out), autograd.numbers(unmarked))
    assert gradients == pytest.approx(plain_gradients, rel=1e-13)


def test_what_moves_values_or_works_in_place_is_not_marked():
    a, out = leaves(2, 3), autograd.zeros(3)
    assert np.shares_memory(np.transpose(a), a)
    assert np.concatenate([a, a])[2, 0] is a[0, 0]
    assert np.sum(a, 0, out=out) is out
    assert np.nan_to_num(a, copy=False) is a


def test_an_array_function_that_raises_leaves_the_next_one_marked():
    with pytest.raises(ValueError, match=r"not aligned|mismatch"):
        leaves(2) @ leaves(3)
    assert formula(leaves(2) @ leaves(2)) == "x₁ @ x₂"


def test_a_box_shows_its_arguments_as_they_were():
    a = leaves(2, 2)
    held, total = autograd.numbers(a), np.sum(a @ a)
    a[0, 0].data, a[1, 1] = 100, Value(200)
    assert np.array_equal(next(iter(sketch(total, "auto", None).links)).numbers.ravel(), held.ravel())


def test_a_result_is_called_transposed_only_in_the_shape_that_its_box_gives():
    square = np.cumsum(leaves(4)).reshape(2, 2)
    assert formula(square.T @ square) == "v₁[J] @ v₁"
