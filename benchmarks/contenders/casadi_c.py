"""CasADi's generated C. It needs gcc, which takes seconds on the oscillator and can take minutes on other graphs."""

from benchmarks.contenders.casadi import buffered, function_of, warm_up

__all__ = ["call", "warm_up"]


def call(formula):
    options = {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O1", "-march=native"]}}
    yield buffered("generated C", function_of(formula, formula.arguments, cse=True, **options), formula)
