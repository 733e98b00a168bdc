"""One module for each library, imported only in that library's own process.

A module has a function for each kind of work that its library can do:

    eager(formula), step(network, start, X, y)      operator overloading, with nothing compiled
    call(formula), rows(formula)                    value and gradient: once, and for each row of the arguments
    build(formula)                                  the same as `call`, in the form that is quickest to make
    program((case, arguments))                      one of `programs/`, with the task that its case names
    fit(work, start, X, y), predict(work, weights, X)   for a network, or one of `models.py`

Each gives the forms that the work can take in that library, and compiles none before it is asked for or run, so that
this can be timed. `warm_up()` pays what the library pays once in a process, such as lazy imports.
"""

from collections.abc import Callable
from typing import NamedTuple


class Form(NamedTuple):
    name: str
    run: Callable  # what is timed; a training run begins from the start weights each time
    answer: Callable  # from what `run` returns to a list: [value, *gradients], [losses, *weights] or [outputs]


def value_and_gradients(result):
    value, gradients = result
    return [value, *gradients]
