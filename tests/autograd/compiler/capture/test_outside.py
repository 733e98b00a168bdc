"""What a function reads from outside itself: a program is never stale, and raises no false alarm."""

import functools
import itertools
import logging
import os
import random
import sys
import types
from collections import OrderedDict, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.interpolate
import scipy.stats

import autograd as ag
import nn
from autograd import Value
from tests.autograd.compiler.capture.verdicts import N

RATE = 2.0
CASES = []


def case(make):
    """It returns a function of one number, and what changes something that the function reads."""
    CASES.append(make)
    return make


def setting(holder, name, value):
    return lambda: setattr(holder, name, value)


def storing(container, key, value):
    return lambda: container.__setitem__(key, value)


def without_source(text, **names):
    exec(text, names)
    return names["f"], names


@dataclass
class Settings:
    rate: float = 2.0

    @property
    def double(self):
        return 2 * self.rate

    def scale(self, x):
        return self.rate * x


@case
def closure():
    rate = 2.0

    def change():
        nonlocal rate
        rate = 5.0

    return lambda x: rate * x, change


@case
def sign_of_zero():
    rates = [0.0]
    return lambda x: 1 / (x * rates[0]), storing(rates, 0, -0.0)


@case
def flag():
    settings = types.SimpleNamespace(is_on=True)
    return lambda x: 2 * x if settings.is_on else x, setting(settings, "is_on", False)


@case
def module():
    settings = types.ModuleType("settings")
    settings.rate = 2.0
    return lambda x: settings.rate * x, setting(settings, "rate", 5.0)


@case
def attribute_of_a_base_class():
    base = type("Base", (), {"rate": 2.0})
    thing = type("Derived", (base,), {})()
    return lambda x: thing.rate * x, setting(base, "rate", 5.0)


@case
def attribute_that_hides_that_of_the_class():
    thing = type("Thing", (), {"rate": 2.0})()
    return lambda x: thing.rate * x, setting(thing, "rate", 5.0)


@case
def attribute_through_type():
    kind = type("Thing", (), {"rate": 2.0})
    thing = kind()
    return lambda x: type(thing).rate * x, setting(kind, "rate", 5.0)


@case
def attribute_of_the_class_of_a_new_object():
    kind = type("Thing", (), {"rate": 2.0})
    return lambda x: kind().rate * x, setting(kind, "rate", 5.0)


@case
def attribute_of_the_class_through_super():
    class Base:
        rate = 2.0

    class Derived(Base):
        def __call__(self, x):
            return super().rate * x

    return Derived(), setting(Base, "rate", 5.0)


@case
def attribute_in_a_class_method():
    class Thing:
        rate = 2.0

        @classmethod
        def scale(cls, x):
            return cls.rate * x

    thing = Thing()
    return lambda x: thing.scale(x), setting(Thing, "rate", 5.0)


@case
def attribute_that_was_absent():
    settings = Settings()
    return lambda x: getattr(settings, "other", 1.0) * x, setting(settings, "other", 5.0)


@case
def attribute_through_vars():
    settings = Settings()
    return lambda x: vars(settings)["rate"] * x, setting(settings, "rate", 5.0)


@case
def attribute_through_its_dict():
    settings = Settings()
    return lambda x: settings.__dict__["rate"] * x, setting(settings, "rate", 5.0)


@case
def attribute_of_a_function():
    def f(x):
        return f.rate * x

    f.rate = 2.0
    return f, setting(f, "rate", 5.0)


@case
def slot():
    thing = type("Thing", (), {"__slots__": ("rate",)})()
    thing.rate = 2.0
    return lambda x: thing.rate * x, setting(thing, "rate", 5.0)


@case
def property_():
    settings = Settings()
    return lambda x: settings.double * x, setting(settings, "rate", 5.0)


@case
def bound_method():
    settings = Settings()
    return settings.scale, setting(settings, "rate", 5.0)


@case
def method_is_replaced():
    kind = type("Thing", (), {"scale": lambda self, x: 2 * x})
    thing = kind()
    return lambda x: thing.scale(x), setting(kind, "scale", lambda self, x: 5 * x)


@case
def call_method_is_replaced():
    kind = type("Thing", (), {"__call__": lambda self, x: 2 * x})
    return kind(), setting(kind, "__call__", lambda self, x: 5 * x)


@case
def partial_():
    settings = Settings()
    return functools.partial(Settings.scale, settings), setting(settings, "rate", 5.0)


@case
def default_that_is_a_list():
    rates = [2.0]
    return lambda x, rates=rates: rates[0] * x, storing(rates, 0, 5.0)


@case
def defaults_are_replaced():
    def f(x, rate=2.0):
        return rate * x

    return f, setting(f, "__defaults__", (5.0,))


@case
def nested_containers():
    settings = {"rates": [(1.0, [2.0])]}
    return lambda x: settings["rates"][0][1][0] * x, storing(settings["rates"][0][1], 0, 5.0)


@case
def entry_that_was_absent():
    settings = {}
    return lambda x: settings.get("rate", 1.0) * x, storing(settings, "rate", 5.0)


@case
def values_of_a_dict():
    settings = {"a": 1.0}
    return lambda x: sum(v * x for v in settings.values()), storing(settings, "b", 5.0)


@case
def view_of_a_dict():
    settings = {"a": 1.0}
    rates = settings.values()
    return lambda x: sum(v * x for v in rates), storing(settings, "a", 5.0)


@case
def keywords():
    settings = {"rate": 2.0}
    return lambda x: Settings(**settings).scale(x), storing(settings, "rate", 5.0)


@case
def ordered_dict():
    settings = OrderedDict(rate=2.0)
    return lambda x: settings["rate"] * x, storing(settings, "rate", 5.0)


@case
def default_dict():
    settings = defaultdict(float, rate=2.0)
    return lambda x: settings["rate"] * x, storing(settings, "rate", 5.0)


@case
def subclass_of_list():
    rates = type("Rates", (list,), {})([2.0])
    return lambda x: rates[0] * x, storing(rates, 0, 5.0)


@case
def deque_():
    rates = deque([2.0])
    return lambda x: rates[0] * x, storing(rates, 0, 5.0)


@case
def member_of_a_set():
    chosen = {1}
    return lambda x: 2 * x if 2 in chosen else x, lambda: chosen.add(2)


@case
def dict_is_merged_into_a_new_one():
    overrides = {"rate": 2.0}

    def f(x):
        settings = {"rate": 1.0}
        settings.update(overrides)
        return settings["rate"] * x

    return f, storing(overrides, "rate", 5.0)


@case
def set_is_joined():
    letters = {"a"}
    return lambda x: len("".join(letters)) * x, lambda: letters.add("b")


@case
def length_of_a_list():
    rates = [2.0]
    return lambda x: len(rates) * x, lambda: rates.append(1.0)


@case
def copy_of_a_list():
    rates = [2.0]
    return lambda x: list(rates)[0] * x, storing(rates, 0, 5.0)  # noqa: RUF015


@case
def list_is_compared():
    rates = [2.0]
    return lambda x: 2 * x if rates == [2.0] else x, storing(rates, 0, 5.0)


@case
def row_of_a_joined_list():
    rows = [[2.0]]
    return lambda x: (rows + rows)[0][0] * x, storing(rows[0], 0, 5.0)


@case
def long_list_in_a_loop():
    rates = [1.0] * N
    return lambda x: sum(rate * x for rate in rates), storing(rates, 77, 5.0)


@case
def table_in_a_loop():
    rows = [[1.0, 2.0] for _ in range(N)]
    return lambda x: sum(a * x + b for a, b in rows), storing(rows[77], 1, 5.0)


@case
def list_goes_to_numpy():
    rows = [[1.0, 2.0]]
    return lambda x: np.mean(rows) * x, storing(rows[0], 1, 5.0)


@case
def list_in_a_new_list_goes_to_numpy():
    row = [1.0, 2.0]
    return lambda x: scipy.stats.gmean([row], axis=1)[0] * x, storing(row, 1, 5.0)


@case
def array():
    rates = np.ones(5000)
    return lambda x: (rates * x).sum(), storing(rates, 4000, 5.0)


@case
def base_of_a_view():
    table = np.ones((N, 3))
    column = table[:, 1]
    return lambda x: sum(rate * x for rate in column), storing(table, (7, 1), 5.0)


@case
def list_in_an_array_of_objects():
    rows = np.empty(1, object)
    rows[0] = [2.0]
    return lambda x: rows[0][0] * x, storing(rows[0], 0, 5.0)


@case
def mask():
    rates = np.ma.array([1.0, 2.0], mask=[False, False], fill_value=2.0)
    return lambda x: float(rates.sum()) * x, storing(rates, 1, np.ma.masked)


@case
def data_frame():
    frame = pd.DataFrame({"rate": [1.0, 2.0]})
    return lambda x: sum(rate * x for rate in frame["rate"]), storing(frame.loc, (1, "rate"), 5.0)


@case
def interpolator():
    spline = scipy.interpolate.CubicSpline([0, 1, 2], [0.0, 1.0, 4.0])
    return lambda x: float(spline(0.5)) * x, storing(spline.c, (0, 0), 5.0)


@case
def activation():
    layer = nn.Layer(1, 1, activation="tanh", seed=0)
    return lambda x: ag.sum(layer([x])), setting(layer, "activation", ag.exp)


@case
def layer_is_replaced():
    model = nn.Sequential(nn.Layer(1, 3, seed=0), nn.Layer(3, 2, activation="tanh", seed=0))
    return lambda x: ag.sum(model([x])), setting(model.layers[1], "activation", ag.exp)


@case
def leaf_is_replaced():
    rates = [Value(2.0)]
    return lambda x: rates[0] * x, storing(rates, 0, Value(5.0))


@case
def primitive():
    rates = [2.0]
    scale = ag.primitive(lambda v: rates[0] * v, lambda v: rates[0])
    return lambda x: scale(x), storing(rates, 0, 5.0)


@case
def function_under_grad():
    rates = [2.0]
    return ag.grad(lambda x: rates[0] * x * x), storing(rates, 0, 5.0)


@case
def function_in_a_generator():
    rates = [2.0]

    def each():
        yield rates[0]

    return lambda x: sum(each()) * x, storing(rates, 0, 5.0)


@case
def key_of_sorted():
    order = {"a": 1, "bb": 2}
    return lambda x: len(sorted(["a", "bb"], key=lambda k: order[k])[0]) * x, storing(order, "a", 5)


@case
def global_of_a_function_without_source():
    f, names = without_source("def f(x): return rate * x", rate=2.0)
    return f, storing(names, "rate", 5.0)


@case
def attribute_in_a_function_without_source():
    settings = Settings()
    f, _ = without_source("def g(): return settings.double\ndef f(x): return g() * x", settings=settings)
    return f, setting(settings, "rate", 5.0)


@case
def object_handed_to_a_function_without_source():
    settings, (g, _) = Settings(), without_source("def f(things): return things[0].rate")
    return lambda x: g([settings]) * x, setting(settings, "rate", 5.0)


@case
def callback_of_a_function_without_source():
    rates, (g, _) = [2.0], without_source("def f(back): return back()")
    return lambda x: g(lambda: rates[0]) * x, storing(rates, 0, 5.0)


@case
def work_in_another_thread():
    rates = [2.0]

    def f(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: rates[0] * x).result()

    return f, storing(rates, 0, 5.0)


@case
def function_that_reads_its_frame():
    settings = Settings()
    return lambda x: eval("settings.rate", {}, {"settings": settings}) * x, setting(settings, "rate", 5.0)


@pytest.mark.parametrize("make", CASES, ids=lambda make: make.__name__)
def test_a_change_is_noticed(make):
    f, change = make()

    def eagerly():
        return getattr(result := f(Value(1.5)), "data", result)

    program = ag.compile(f, 1.0)
    assert program(1.5) == program(1.5) == pytest.approx(before := eagerly())
    change()
    assert eagerly() != before
    with pytest.raises(ag.TraceError, match="has changed"):
        program(1.5)
    with pytest.raises(ag.TraceError, match="has changed"):
        program.map(np.ones(3))


def test_the_error_names_the_variable_and_ends_when_it_is_put_back(monkeypatch):
    program = ag.compile(lambda x: RATE * x, 1.0)
    monkeypatch.setitem(globals(), "RATE", 5.0)
    with pytest.raises(ag.TraceError, match=r"^RATE has changed"):
        program(1.0)
    monkeypatch.setitem(globals(), "RATE", float("2"))
    assert program(1.0) == 2


# False alarms


def test_what_was_not_read_may_change():
    settings, table, log = Settings(), {"a": 1.0, "b": 2.0}, []

    def f(x):
        log.append(x)
        settings.last = x
        return settings.rate * table["a"] * x

    program = ag.compile(f, 1.0)
    settings.note, settings.last, table["b"], table["c"] = "", 0.0, 7.0, 8.0
    log.append(0.0)
    assert program(3.0) == 6


def test_printing_and_logging_are_no_change(capsys, caplog):
    logger = logging.getLogger("test")

    def f(x):
        print("recording", file=sys.stderr)
        logger.warning("recording")
        return 2 * x

    program = ag.compile(f, 1.0)
    logger.warning("again")
    assert program(3.0) == 6


def test_a_library_may_fill_its_caches():
    program = ag.compile(lambda x: x * float(mpmath.zeta(2) * mpmath.besselj(0, 0) / mpmath.pi**2), 1.0)
    mpmath.zeta(5)
    assert program(6.0) == pytest.approx(1)


def test_a_library_that_takes_no_values_is_refused():
    bessel = ag.primitive(lambda x: float(mpmath.besselj(0, x)), lambda x: -float(mpmath.besselj(1, x)))
    with pytest.raises(ag.TraceError, match="floats only"):
        ag.compile(bessel, 1.0)


def test_training_is_no_change():
    model = nn.MLP(2, [4, 1], seed=0)
    program = ag.compile(lambda x: model(x), [0.0, 0.0])
    nn.fit(model, np.eye(2), np.ones(2), lambda p, y: (p - y) ** 2, epochs=2)
    model([1.0, 2.0]).backward()
    assert program([1.0, 2.0]) == pytest.approx(model([1.0, 2.0]).data)


def test_an_array_of_leaves_is_read_afresh():
    weights = ag.array(np.ones(N))
    leaves = [Value(1.0) for _ in range(N)]
    program = ag.compile(lambda x: sum(w * v * x for w, v in zip(weights, leaves, strict=True)), 1.0)
    leaves[7].data = 2.0
    assert program(1.0) == N + 1


def test_a_scratch_list_is_written_before_it_is_read():
    scratch = [0.0, 0.0]

    def f(x):
        scratch[0], scratch[1] = x, 2 * x
        return scratch[0] * scratch[1]

    assert ag.compile(f, 1.0)(3.0) == 18


def test_a_scratch_attribute_is_written_before_it_is_read():
    class Filter:
        def __call__(self, x):
            self.state = 0.0
            for _ in range(N):
                self.state = 0.5 * self.state + x
            return self.state

    running = Filter()
    program = ag.compile(running, 1.0)
    running(7.0)
    assert program(3.0) == 6


def test_a_counter_of_calls_is_refused_and_put_back():
    calls = 0

    def f(x):
        nonlocal calls
        calls += 1
        return x * calls

    with pytest.raises(ag.TraceError, match="calls"):
        ag.compile(f, 1.0)
    assert calls == 0


# Changes of state


class Meter(nn.Module):
    def __init__(self):
        self.total, self.seen, self.table, self.array = 0.0, [], {"total": 0.0}, np.zeros(1)

    def __call__(self, x):
        self.total = self.total + x
        return self.total

    def in_a_loop(self, x):
        for _ in range(N):
            self.total += x
        return self.total

    def in_an_arm(self, x):
        if x > 0:
            self.total = x
        return self.total

    def in_a_list(self, x):
        self.seen.append(x)
        return sum(self.seen)

    def in_a_copy_of_a_list(self, x):
        self.seen.append(1.0)
        return x * len(list(self.seen))

    def in_a_dict(self, x):
        self.table["total"] += x
        return self.table["total"]

    def in_an_arm_and_a_dict(self, x):
        if x > 0:
            self.table["total"] = x
        return self.table["total"]

    def in_an_array(self, x):
        self.array += 1
        return x * self.array[0]

    def in_the_class(self, x):
        type(self).calls += 1
        return x * self.calls

    calls = 0


@pytest.mark.parametrize("name", ["__call__", *(name for name in vars(Meter) if name.startswith("in_"))])
def test_state_that_a_later_call_would_read_is_refused(name):
    with pytest.raises(ag.TraceError):
        ag.compile(getattr(Meter(), name), 1.0)


def _draws():
    numpy, python, old, numbers = np.random.default_rng(0), random.Random(0), np.random.RandomState(0), iter([1, 2])
    count, frozen = itertools.count(), scipy.stats.norm()
    hidden, _ = without_source("def f(): return generator.integers(1)  + generator.random()", generator=numpy)
    yield from (random.random, np.random.rand, numpy.random, python.random, old.rand, hidden, frozen.rvs)
    yield lambda: numpy.integers(1)
    yield lambda: scipy.stats.norm.rvs(random_state=numpy)
    yield lambda: np.random.default_rng().random()
    yield lambda: np.random.default_rng(numpy).random()
    yield lambda: np.random.Generator(numpy.bit_generator).random()
    yield lambda: np.random.Generator(np.random.PCG64()).random()
    yield lambda: random.SystemRandom().random()
    yield lambda: os.urandom(1)[0]
    yield lambda: next(numbers)
    yield lambda: next(count)
    yield lambda: count.__next__()
    yield lambda: sum(itertools.islice(count, 2))


@pytest.mark.parametrize("draw", list(_draws()))
def test_a_draw_from_outside_is_refused(draw):
    with pytest.raises(ag.TraceError, match=r"drawn|advanced"):
        ag.compile(lambda x: x + draw(), 1.0)


def test_a_branch_in_another_thread_is_refused():
    def f(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: x if x > 0 else -x).result()

    with pytest.raises(ag.TraceError, match="thread"):
        ag.compile(f, 1.0)


def test_another_thread_is_handed_a_list_that_a_loop_wrote():
    def f(x):
        a = [x * i for i in range(N)]
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: len(a) * x).result()

    assert ag.compile(f, 1.0)(2.0) == 2 * N


def test_a_captured_lookup_is_checked():
    index = Value(1)
    taken = ag.take([1.0, 2.0], index)
    program = ag.compile(lambda x: taken * x, 1.0)
    assert program(3.0) == 6
    index.data = 7
    with pytest.raises(ValueError, match="7"):
        program(3.0)
