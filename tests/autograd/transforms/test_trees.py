"""Arguments and results that nest tuples, lists, dicts, named tuples and dataclasses."""

import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
import nn
from autograd import Value, grad, hessian, jacobian, numbers, value_and_grad
from autograd.arrays.trees import flatten
from benchmarks.programs import arrays as programs


class Line(NamedTuple):
    slope: Any
    height: Any


@dataclass(frozen=True)
class Model:
    line: Line
    layers: list
    unused: Any = None

    def __post_init__(self):
        assert self.line.slope > 0  # which the gradient's is not


MODEL = Model(Line(2.0, 3.0), [{"w": np.array([[1.0, 2.0]]), "b": 0.5}, (np.arange(3.0), [4.0, 5.0])])


def energy(m):
    first, (v, pair) = m.layers
    return -m.line.slope * m.line.height + (first["w"] @ pair)[0] * first["b"] + v @ v


def looped(f):
    """The same function, but `compile` must keep a loop."""

    def repeated(*args):
        total, result = 0.0, f(*args)
        for _ in range(256):
            total += result / 256
        return total

    return repeated


def assert_same(found, expected):
    (form, leaves), (expected_form, expected_leaves) = flatten(found, "x"), flatten(expected, "x")
    assert repr(form) == repr(expected_form)
    for (name, x), (_, y) in zip(leaves, expected_leaves, strict=True):
        assert np.shape(x) == np.shape(y), name
        assert_allclose(x, y, rtol=1e-10, atol=1e-12, err_msg=name)


@pytest.fixture(params=["eager", "compiled"])
def call(request):
    return lambda f, *args: (ag.compile(f, *args) if request.param == "compiled" else f)(*args)


@pytest.mark.parametrize("f", [energy, looped(energy)], ids=["straight", "looped"])
def test_gradient_has_the_form_of_the_argument(f, call):
    value, slopes = call(value_and_grad(f), MODEL)
    assert value == pytest.approx(6)
    assert type(slopes) is Model
    assert slopes.unused is None
    assert_same(slopes.line, Line(-3, -2))
    assert_same(slopes.layers, [{"w": [[2, 2.5]], "b": 14}, ([0, 2, 4], [0.5, 1])])


@pytest.mark.parametrize("size", [2, 40])
def test_jacobian_of_a_tree_by_a_tree(size, call):
    def f(p):
        total = 0.0
        for x in p["x"]:
            total += x
        return Line(p["k"] * p["x"], {"total": total, "square": p["x"] ** 2})

    x = np.linspace(1, 2, size)
    rest = {"total": {"k": 0, "x": np.ones(size)}, "square": {"k": 0 * x, "x": np.diag(2 * x)}}
    assert_same(call(jacobian(f), {"k": 3.0, "x": x}), Line({"k": x, "x": 3 * np.eye(size)}, rest))


def test_hessian_by_a_dict_is_that_by_its_numbers(call):
    p, *data = programs.CASES["counts"](30)

    def flat(x):
        return programs.counts({"slopes": x[:4], "intercept": x[4], "log_size": x[5]}, *data)

    whole, places = hessian(flat)(np.hstack(list(p.values()))), dict(zip(p, [slice(4), 4, 5], strict=True))
    expected = {a: {b: whole[i, j] for b, j in places.items()} for a, i in places.items()}
    assert_same(call(hessian(programs.counts), p, *data), expected)


def test_rectangular_sequences_are_arrays_and_others_are_trees(call):
    assert call(grad(lambda x: (x @ x).sum()), [[1, 0], (0, 1)]).tolist() == [[2, 2], [2, 2]]
    assert_same(call(grad(lambda x: x[0].sum() * x[1][0]), [[1, 2], [4]]), [[4, 4], [3]])
    assert list(call(grad(lambda p: p["a"]), OrderedDict(b=1, a=2)).items()) == [("b", 0), ("a", 1)]


def test_pair_of_large_arrays_stays_a_loop():
    x = np.arange(5000.0)
    program = ag.compile(lambda a, b: grad(lambda pair: pair[0] @ pair[1])((a, b)), x, x)
    assert len(str(program).splitlines()) < 100
    assert_allclose(program(x, 2 * x), [2 * x, x])


def test_descent_on_a_tree_inside_a_kept_loop():
    def descend(p, steps):
        for _ in range(steps):
            slopes = grad(lambda q: (q["line"].slope - 1) ** 2 + (q["w"] ** 2).sum())(p)
            slopes["w"] *= 0.1
            p = {"line": Line(p["line"].slope - 0.1 * slopes["line"].slope, 0.0), "w": p["w"] - slopes["w"]}
        return p

    p = {"line": Line(3.0, 0.0), "w": np.arange(20.0)}
    assert_same(ag.compile(descend, p, 1)(p, 7), {"line": Line(1 + 2 * 0.8**7, 0), "w": p["w"] * 0.8**7})


@pytest.mark.parametrize("way", [lambda f: f, looped], ids=["straight", "looped"])
def test_programs_take_keys_in_any_order_and_map_each_leaf(way):
    f = way(lambda p, x: p["line"].slope * x + p["line"].height + p["w"].sum())
    program = pickle.loads(pickle.dumps(ag.compile(f, {"line": Line(0, 0), "w": [0, 0]}, 0)))
    assert program({"w": (1, 1), "line": Line(2, 3)}, 4) == 13
    assert program.map({"w": [1, 1], "line": Line([2, 0], 3)}, [4, 5]).tolist() == [13, 5]
    assert "['line'].slope" in str(program)


def test_map_returns_a_dataclass():
    program = ag.compile(lambda x: Model(Line(1.0, x), [2 * x]), 1.0)
    assert program.map([1, 2]).layers[0].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ({"a": 1}, r"p must be a dict with the keys \['a', 'b'\], but it is a dict with the keys \['a'\]"),
        ([1, 2], "p must be a dict .* but it is a list of 2"),
        ({"a": 1, "b": (1, 2)}, r"p\['b'\] must be of type Line, but it is a tuple of 2"),
        ({"a": {"c": 1}, "b": Line(1, 2)}, r"p\['a'\] must hold real numbers but has the dict"),
        ({"a": 1, "b": Line(np.ones((2, 2)), 2)}, r"p\['b'\].slope was compiled with shape \(\)"),
    ],
)
def test_wrong_structure(p, message):
    program = ag.compile(lambda p: p["a"], {"a": 1, "b": Line(1, 2)})
    for run in (program, program.map):
        with pytest.raises((TypeError, ValueError), match=message):
            run(p)


def test_attribute_that_is_no_field_is_refused():
    @dataclass
    class Normal:
        width: float

        def __post_init__(self):
            self.variance = self.width**2

    with pytest.raises(TypeError, match="attribute variance"):
        grad(lambda normal: normal.variance)(Normal(2.0))


def test_tree_from_outside_is_never_stale():
    p = {"inner": {"a": 2.0}}
    program = ag.compile(lambda x: x * grad(lambda q: q["inner"]["a"] ** 2)(p)["inner"]["a"], 1.0)
    assert program(1) == 4
    p["inner"]["a"] = 3.0
    with pytest.raises(ag.TraceError, match="has changed"):
        program(1)


def test_values_in_a_tree_stay_in_the_graph():
    k = Value(3)
    slopes = grad(lambda line: line.slope**2 * line.height)(Line(k, 2.0))
    slopes.height.backward()
    assert (k.grad, numbers(slopes)) == (6, Line(12, 9))


def test_parameters_in_a_tree_cannot_be_bypassed():
    model = nn.Neuron(1)
    with pytest.raises(ValueError, match="parameters themselves"):
        grad(lambda p: model([1.0]))({"model": model.parameters()})


def test_gradcheck_names_each_leaf():
    table = ag.gradcheck(lambda m: Line(energy(m), None), MODEL)
    assert {row.status for row in table.rows} == {"ok"}
    assert {"∂f/∂m.line.slope", "∂f/∂m.layers[0]['w'][0, 1]"} <= {row.name for row in table.rows}


@pytest.mark.parametrize("way", [lambda f: f, looped], ids=["straight", "looped"])
def test_has_aux(way, call):
    def f(x, y):
        return way(lambda: x**2 * y)(), {"twice": 2 * x, "both": np.array([x, y])}

    aux = {"twice": 6, "both": [3, 5]}
    assert_same(call(grad(f, has_aux=True), 3.0, 5.0), (30, aux))
    assert_same(call(value_and_grad(f, 1, has_aux=True), 3.0, 5.0), ((45, aux), 9))
    assert_same(call(jacobian(f, has_aux=True), 3.0, 5.0), (30, aux))
    assert_same(call(hessian(f, (0, 1), has_aux=True), 3.0, 5.0), (((10, 6), (6, 0)), aux))
    assert call(grad(lambda x: grad(f, has_aux=True)(x, 5.0)[1]["twice"]), 3.0) == 2


def test_aux_may_be_anything_and_cuts_no_graph():
    k, note = Value(2), object()
    assert grad(lambda x: (x, ["text", note, 2 * x]), has_aux=True)(1.0) == (1, ["text", note, 2])
    grad(lambda x: (x, k * x), has_aux=True)(3.0)[1].backward()
    assert k.grad == 3
    with pytest.raises(TypeError, match="must return a pair"):
        grad(lambda x: x, has_aux=True)(1.0)
