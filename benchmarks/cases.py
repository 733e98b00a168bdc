"""The programs of `programs/` as work to time: which one, at what size, and what is computed from it."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

GROWTH = {"heat": 2, "log_determinant": 3, "gaussian_process": 3}  # the work goes with this power of the size


@dataclass(frozen=True)
class Case:
    family: str  # "loops" or "arrays"
    name: str
    task: str = "gradient"  # with the value. Or "value", "map" of the gradient, "hessian", "jvp" or "hvp"
    scale: float = 1  # times the work of the full size

    @property
    def module(self):
        return import_module(f"benchmarks.programs.{self.family}")

    @property
    def function(self):
        return getattr(self.module, self.name)

    def __call__(self):
        """The case with its arguments. For a product they begin with the vector."""
        rng = np.random.default_rng(1)
        if self.task == "map":  # Kepler's orbits, which take from two rounds to about eight
            return self, (rng.uniform((0, 0), (2 * np.pi, 0.9), (round(1_000_000 * self.scale), 2)),)
        size = round(self.module.FULL[self.name] * self.scale ** (1 / GROWTH.get(self.name, 1)))
        x, *rest = self.module.CASES[self.name](size)
        if self.task not in ("jvp", "hvp"):
            return self, (x, *rest)
        if isinstance(x, dict):
            return self, ({key: rng.normal(size=np.shape(part)) for key, part in x.items()}, x, *rest)
        return self, (rng.normal(size=x.shape), x, *rest)

    def transformed(self, library, f):
        """What computes the task, in a library that has JAX's names. It returns a tuple."""

        def product(g):
            return lambda v, x, *rest: library.jvp(lambda x: g(x, *rest), (x,), (v,))

        return {
            "value": lambda *args: (f(*args),),
            "gradient": library.value_and_grad(f),
            "map": library.value_and_grad(f),
            "hessian": lambda *args: (library.hessian(f)(*args),),
            "jvp": product(f),
            "hvp": product(library.grad(f)),
        }[self.task]


def flat_answer(results):
    """One array for each result. The entries of a dict go by their keys, which JAX sorts."""

    def flat(x):
        return np.concatenate([flat(x[key]) for key in sorted(x)]) if isinstance(x, dict) else np.ravel(x)

    return [flat(x) for x in results]
