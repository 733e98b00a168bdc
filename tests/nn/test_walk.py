"""Whatever a model computes with is trained and saved, or the error names it."""

import functools
import logging
from collections import UserDict
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import autograd
import nn
from autograd import Value

X = np.random.default_rng(0).normal(size=(8, 2))
SHARED = nn.Neuron(2, None, seed=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def fit(model, optimizer=None, loss=nn.squared_error):
    return nn.fit(model, X, X[:, 0], loss, optimizer, epochs=1, progress=False)


class Net(nn.Module):
    def __init__(self, kept, use):
        self.scale, self.kept, self.use = Value(1), kept, use

    def __call__(self, x):
        return self.scale * self.use(self.kept, x)


@dataclass(slots=True)
class Box:
    layer: object

    def run(self, x):
        return self.layer(x)


class Plain:
    __slots__ = "__layer"

    def __init__(self, layer):
        self.__layer = layer

    def parameters(self):
        yield from self.__layer.parameters()

    def __call__(self, x):
        return self.__layer(x)


@pytest.mark.parametrize(
    ("keep", "use"),
    [
        (lambda layer: SimpleNamespace(layer=layer), lambda kept, x: kept.layer(x)),
        (Box, Box.run),
        (Plain, lambda kept, x: kept(x)),
        (lambda layer: Box(layer).run, lambda kept, x: kept(x)),
        (lambda layer: layer.__call__, lambda kept, x: kept(x)),
        (lambda layer: functools.partial(Box.run, Box(layer)), lambda kept, x: kept(x)),
        (lambda layer: nn.Sequential(functools.partial(lambda x, f: f(x), f=layer)), lambda kept, x: kept(x)),
        (lambda layer: UserDict(a=layer), lambda kept, x: kept["a"](x)),
        (lambda layer: MappingProxyType({"a": layer}), lambda kept, x: kept["a"](x)),
        (lambda layer: pd.Series({"a": layer}), lambda kept, x: kept["a"](x)),
        (lambda layer: pd.DataFrame({"a": layer.w, "b": layer.b}), lambda kept, x: kept.a @ x + kept.b[0]),
    ],
)
def test_weights_in_any_object_are_trained_and_saved(keep, use, path):
    layer = nn.Neuron(2, None, seed=0)
    model, before = Net(keep(layer), use), layer.get_weights()
    fit(model)
    assert len(model.parameters()) == 4 and (layer.get_weights() != before).all()
    nn.save(model, path)
    assert nn.load(path, into=Net(keep(nn.Neuron(2, None)), use))(X[0]).data == model(X[0]).data


def helper(x):
    return SHARED(x)


class Shared(nn.Module):
    gain = Value(2)

    def __init__(self):
        self.layer = nn.Neuron(2, None)

    @property
    def twice(self):
        return 2 * self.gain

    def __call__(self, x):
        return self.twice * self.layer(x)


def outside():
    layer, slope, head = nn.Layer(2, 2, None), Value(0.1), nn.Neuron(2, None)
    return [
        (nn.Sequential(lambda x: layer(x), head), r"layer \(a variable that <lambda> reads\)", layer),
        (nn.Sequential(lambda x, f=layer: f(x), head), r"f \(a variable", layer),
        (nn.MLP(2, [2, 1], lambda z: slope * z), r"slope \(a variable", slope),
        (Net(None, lambda _, x: helper(x)), r"SHARED \(a variable that helper reads\)", SHARED),
        (Net(None, lambda _, x: sum([SHARED(x) for _ in "ab"])), "SHARED", SHARED),
        (Net(layer.neurons[0], lambda _, x: layer(x)[1]), r"layer \(a variable", layer),
        (Net(np.vectorize(lambda z: slope * z, [object]), lambda f, x: f(x).sum()), "slope", slope),
        (Shared(), r"Shared\.gain", Shared.gain),
    ]


@pytest.mark.parametrize(("model", "name", "culprit"), outside())
def test_weights_that_only_code_leads_to_are_refused_until_they_are_held(model, name, culprit, path):
    for act in (fit, lambda model: nn.objective(model, X, X[:, 0], nn.squared_error), lambda m: nn.save(m, path)):
        with pytest.raises(ValueError, match=f"computes with {name}"):
            act(model)
    assert model.predict(X)[0] == pytest.approx(model(X[0]).data)
    model.extra = culprit
    fit(model)
    nn.save(model, path)


def test_frozen_weights_and_values_of_the_loss_are_not_refused():
    class Head(Net):
        def parameters(self):
            return [self.scale]

    layer, weight = nn.Neuron(2, None), Value(3)
    before = layer.get_weights()
    fit(Head(layer, lambda kept, x: kept(x) + Value(1)), loss=lambda output, y: weight * (output - y) ** 2)
    model = Net(layer, lambda kept, x: kept(x))
    fit(model, nn.SGD([model.scale], 0.1))
    assert (layer.get_weights() == before).all() and weight.data == 3 != model.scale.data != 1
    fit(model := Net(None, lambda _, x: layer(x)), nn.SGD(model.parameters() + layer.parameters(), 0.1))
    assert (layer.get_weights() != before).all()


def test_what_is_not_the_models_own_is_not_entered():
    class Trainer:
        def parameters(self):
            return self.model.parameters()

    model = Net(Trainer(), None)
    model.kept.model, model.log, model.library = model, logging.getLogger("model"), nn
    model.optimizer = nn.SGD(SHARED.parameters(), 0.1)
    model.program = autograd.compile(SHARED, [0.0, 0.0])
    assert model.parameters() == [model.scale]


def test_a_scaled_value_is_refused_as_a_parameter(path):
    model = Net([0.1 * Value(1), 0.1 * Value(2)], autograd.dot)
    for act in (Net.parameters, fit, lambda model: model.predict(X), lambda model: nn.save(model, path)):
        with pytest.raises(ValueError, match=r"Net\.kept\[0\] is the result of an op"):
            act(model)


@pytest.mark.parametrize("hold", [autograd.stop_gradient, lambda result: result])
def test_a_result_from_before_the_call_is_refused(hold, path):
    layer = nn.Layer(2, 2, None)
    model = Net(SimpleNamespace(layer=layer, base=hold(layer(X[0]))), lambda kept, x: kept.layer(kept.base)[0] + x[0])
    assert len(model.parameters()) == 7  # a loop by hand may renew it at each step
    for act in (fit, lambda model: model.predict(X), lambda model: nn.save(model, path)):
        with pytest.raises(ValueError, match=r"Net\.kept\.base\[\d\] is the result of an op"):
            act(model)


class Noting(nn.Module):
    def __init__(self):
        self.layer, self.seen, self.by_name = nn.Neuron(2, None), [], {}

    def __call__(self, x):
        assert len(x) == 2
        self.last = x
        for _ in range(1):
            self.output = self.layer(self.last)
        self.seen.append(x)
        self.by_name["x"] = x
        return self.output


def test_what_a_call_notes_down_is_no_parameter(path):
    model = Noting()
    before, state = model.parameters(), dict(vars(model))
    fit(model)
    model.predict(X)
    assert vars(model) == state and not model.seen and not model.by_name
    model([Value(1), Value(2)])
    assert model.parameters() == before
    fit(model)
    nn.save(model, path)
    assert (nn.load(path, into=Noting()).get_weights() == model.get_weights()).all()


def test_nor_is_what_a_method_of_the_call_notes_down():
    class Forward(Net):
        def __call__(self, x):
            return self.forward(x)

        def forward(self, x):
            self.last = x
            return self.scale * self.last[0]

    before = (model := Forward(None, None)).parameters()
    model([Value(1), Value(2)])
    assert model.parameters() == before


def test_a_model_with_a_recurrent_state_loads(path):
    class Recurrent(Net):
        def __call__(self, x):
            self.kept = self.scale * self.kept + x[0]
            return self.kept

    (model := Recurrent(Value(0), None))(X[0])
    model.scale.data = 3
    nn.save(model, path)
    assert nn.load(path, into=Recurrent(Value(0), None)).scale.data == 3


def test_a_recording_that_fails_leaves_the_model_as_it_was():
    def use(kept, x):
        kept.inputs.extend(x)
        kept.total = kept.total + x[0]
        return kept.total

    model = Net(SimpleNamespace(inputs=[], total=(start := Value(0))), use)
    with pytest.raises(autograd.TraceError):
        fit(model)
    assert model.parameters() == [model.scale, start]


def test_weights_made_during_the_call_are_refused():
    class Lazy(Net):
        def __call__(self, x):
            if self.kept is None:
                self.kept = [Value(1) for _ in x]
            return autograd.dot(self.kept, x)

    with pytest.raises(autograd.TraceError, match=r"(?s)Lazy\.kept.* once first"):
        fit(model := Lazy(None, None))
    model(X[0])
    fit(model)
    assert len(model.parameters()) == 3 and model.kept[1].data != 1
    with pytest.raises(ValueError, match="made during the call"):
        fit(Net(None, lambda _, x: nn.Neuron(2, seed=0)(x)))
