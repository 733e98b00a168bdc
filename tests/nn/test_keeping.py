import _thread
import copy
import gc
import pickle
import time
import weakref

import numpy as np
import pytest

import nn
from nn.keeping import kept_for


class Plain:
    pass


def test_it_outlasts_a_collection_and_stays_out_of_sight():
    model = Plain()
    kept_for(model)["answer"] = 42
    gc.collect()
    assert kept_for(model) == {"answer": 42}
    assert vars(model) == {}
    assert kept_for(copy.copy(model)) == kept_for(pickle.loads(pickle.dumps(model))) == {}


def test_it_goes_with_its_model():
    model, thing = Plain(), Plain()
    kept_for(model)["thing"], reference = thing, weakref.ref(thing)
    del model, thing
    assert reference() is None


def test_a_model_that_its_own_loss_refers_to_is_freed():
    def trained():
        model = nn.Neuron(2, seed=0)
        nn.fit(model, np.eye(2), [0, 1], lambda out, y: (out - y) ** 2 + model.b**2, epochs=1, progress=False)
        return weakref.ref(model)

    reference = trained()
    gc.collect()
    assert reference() is None


def test_a_model_with_no_room_keeps_nothing():
    model = object()
    kept_for(model)["answer"] = 42
    assert kept_for(model) == {}


def test_what_runs_during_a_collection_can_still_list_and_pickle_the_model():
    model, seen = nn.Neuron(2, seed=0), []
    other = nn.Neuron(2, seed=1)
    nn.fit(model, np.eye(2), [0, 1], lambda out, y: (out - y) ** 2 + other.b**2, epochs=1, progress=False)

    def look(phase, details):
        if phase == "start":
            seen.append((len(model.parameters()), len(pickle.loads(pickle.dumps(model)).parameters())))

    gc.callbacks.append(look)
    try:
        gc.collect()
    finally:
        gc.callbacks.remove(look)
    assert set(seen) == {(3, 3)}


@pytest.mark.parametrize("generation", [0, 2])
def test_ctrl_c_during_a_collection_is_not_lost(generation):
    model = nn.MLP(2, [2], seed=0)
    kept = kept_for(model)
    gc.collect()

    class Garbage:
        __del__ = staticmethod(_thread.interrupt_main)

    garbage = Garbage()
    garbage.cycle = garbage
    del garbage
    with pytest.raises(KeyboardInterrupt):
        gc.collect(generation)
        time.sleep(0.01)
    assert kept_for(model) is kept and list(vars(model)) == list(vars(nn.MLP(2, [2], seed=0)))
