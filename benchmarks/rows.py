"""What is timed, and against whom. A row's name begins with that of its section."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from benchmarks import formulas
from benchmarks.cases import Case
from benchmarks.models import Convolutional, Embedded, Gpt, Recurrent
from benchmarks.networks import Network, Training

OURS = "glassgrad"
NAMES = {OURS: "glassgrad", "micrograd": "micrograd", "jax": "JAX", "torch": "PyTorch", "casadi": "CasADi"}

# The numbers of cores on which a peer is timed. One that is far from the best on a row waits for --thorough.
ONE, TWO, BOTH, BEHIND = (1,), (2,), (1, 2), ()


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    kind: str  # a function of the contenders, or "process"
    work: Training | Callable | None  # or what makes a formula or a case
    peers: dict[str, tuple[int, ...]] = field(default_factory=dict)
    aside: tuple[str, ...] = ()  # forms that are reported but not ranked
    seconds: float = 0.3  # spent on repeats of each form

    @property
    def section(self):
        return self.name.partition("-")[0]

    @property
    def tolerances(self):
        """How far two answers may differ, relative to their size: in the value or the losses, and in the rest."""
        if getattr(self.work, "dtype", None) != "float32":
            return 1e-9, 1e-9
        # Rounding tips a few ReLUs the other way, and training carries that on.
        return (1e-3, 5e-2) if self.kind == "fit" else (1e-5, 1e-5)

    def shrunk(self):
        """The same row with little work, to see that it runs."""
        work = self.work
        if isinstance(work, Training):
            work = replace(work, steps=min(work.steps, 3), epochs=1)
        elif isinstance(work, Case):
            work = replace(work, scale=0.01)
        return replace(self, work=work, seconds=0)

    def against_all(self):
        return replace(self, peers=dict.fromkeys(self.peers, BOTH))


def _eager(name, title, kind, work):
    return Row(f"eager-{name}", title, kind, work, {"micrograd": ONE}, seconds=0.6)


def _call(name, title, work, aside=(), **peers):
    return Row(f"call-{name}", title, "call", work, {"casadi": ONE, "torch": BEHIND, **peers}, aside)


def _program(family, name, jax, **options):
    return Row(f"{family}-{name}", f"`{name}`", "program", Case(family, name), {"jax": jax}, **options)


def _variant(row, task, title):
    return replace(row, name=f"{row.name}-{task}", title=row.title + title, work=replace(row.work, task=task))


def _trained(name, title, work, jax=BEHIND, torch=BEHIND):
    return Row(name, title, "fit", work, {"jax": jax, "torch": torch})


def _predicted(name, title, work, rows, jax=BOTH, torch=BOTH):
    work = replace(work, batch=rows, steps=1, epochs=1)
    return Row(f"predict-{name}", title, "predict", work, {"jax": jax, "torch": torch}, seconds=0.2)


def _swept(widths, batch, steps, jax):
    shape, work = "-".join(map(str, widths)), Network(widths, "tanh", batch=batch, steps=50, dtype="float32")
    row = _trained(f"sweep-{shape}-by-{batch}", f"{shape}, batch {batch}", replace(work, epochs=steps // 50), jax)
    return replace(row, seconds=0.15)


OSCILLATOR = partial(formulas.oscillator, 1000)
UNROLLED_STEPS = 10_000
KEPLER, COUNTS = _program("loops", "kepler", ONE), _program("arrays", "counts", TWO)
ARRAYS = [
    COUNTS,
    _program("arrays", "kalman", ONE),
    *(_program("arrays", name, TWO) for name in ("gaussian_process", "wave", "ratings", "bearings")),
]
PRODUCTS = "value", "jvp", "hvp"

SMALL = Network((2, 16, 16, 1), batch=100, steps=100, epochs=50)
TANH = Network((4, 32, 16, 4), "tanh", batch=32, steps=100, epochs=50, optimizer="adam", lr=1e-3)
WIDE = {bits: Network((784, 128, 10), batch=64, steps=200, epochs=4, dtype=f"float{bits}") for bits in (32, 64)}
WIDEST = Network((784, 1000, 500, 1), batch=32, steps=100, epochs=2, lr=1e-3, dtype="float32")
SERVED = Network((600, 160, 12), batch=1, steps=1, dtype="float32")
CUSTOM = Network((64, 64, 10), custom=True, batch=1, steps=1)

GPT = Gpt(width=16, depth=1, batch=32, steps=1000)
LETTERS = Embedded(27, context=3, width=10, hidden=200, classes=27, batch=32, steps=5000)
WORDS = Embedded(50_000, context=3, width=32, hidden=64, classes=50_000, batch=32, steps=50, dtype="float32")
TOPICS = replace(WORDS, context=8, classes=10, steps=500)
CONVOLUTIONS = Convolutional(batch=32, steps=400, lr=1e-4, dtype="float32")  # a larger lr lets rounding grow

ROWS = [
    _eager("expression", "10-op expression", "eager", formulas.expression),
    _eager("oscillator", "Oscillator, 1,000 steps", "eager", OSCILLATOR),
    _eager("step", "A hand-written step of 2-16-16-1, batch 100", "step", replace(SMALL, steps=1, epochs=1)),
    _call("expression", "10-op expression", formulas.expression, aside=("buffer",), jax=ONE),
    _call("oscillator", "Oscillator, 1,000 steps", OSCILLATOR, jax=ONE),
    _call("rosenbrock", "Rosenbrock, 1,000 inputs", partial(formulas.rosenbrock, 1000), jax=ONE),
    _call("irregular", "Irregular graph, 10,000 ops", partial(formulas.irregular, 10_000)),  # too slow for JAX
    Row(
        "map-options",
        "Black-Scholes, a million rows",
        "rows",
        partial(formulas.black_scholes, 1_000_000),
        {"torch": TWO, "jax": BEHIND, "casadi": BEHIND},
    ),
    replace(_variant(KEPLER, "map", ", a million rows"), name="map-kepler", peers={"jax": TWO}),
    _program("loops", "pendulum", ONE),
    KEPLER,
    _program("loops", "ball", ONE),
    _program("loops", "regression", TWO),
    _program("loops", "heat", TWO),
    _program("loops", "log_determinant", BOTH, aside=("LAPACK",)),
    _program("loops", "lookup", TWO),
    _program("loops", "groups", TWO),
    _program("loops", "epidemic", ONE),
    *ARRAYS,
    _variant(COUNTS, "hessian", ", Hessian"),
    *(
        replace(_variant(row, task, ""), name=f"products-{row.work.name}-{task}", peers={"jax": BEHIND}, seconds=0.1)
        for row in ARRAYS
        for task in PRODUCTS
    ),
    Row(
        "unrolled",
        f"Oscillator, {UNROLLED_STEPS:,} steps",
        "build",
        partial(formulas.oscillator, UNROLLED_STEPS, from_generator=True),
        {"casadi": ONE},
        seconds=0,
    ),
    _trained("fit-small", "2-16-16-1, ReLU, SGD, batch 100", SMALL, jax=BOTH),
    _trained("fit-tanh", "4-32-16-4, tanh, Adam, batch 32", TANH, jax=BOTH),
    *(_trained(f"fit-wide{bits}", f"784-128-10, batch 64, float{bits}", WIDE[bits], jax=BOTH) for bits in WIDE),
    _trained("fit-widest", "784-1000-500-1, batch 32, float32", WIDEST, jax=BOTH),
    _swept((3, 3, 3, 1), 32, 20_000, ONE),
    _swept((17, 17, 17, 1), 32, 10_000, ONE),
    _swept((127, 127, 127, 1), 32, 1000, BOTH),
    _swept((257, 257, 257, 1), 32, 250, BOTH),
    _swept((64, 64, 10), 1, 20_000, ONE),
    _swept((64, 64, 10), 7, 10_000, ONE),
    _swept((64, 64, 10), 33, 5000, ONE),
    _swept((64, 64, 10), 127, 1000, BOTH),
    _trained("models-gpt1", "GPT, width 16, batch 1", replace(GPT, batch=1, steps=8000), jax=ONE),
    _trained("models-gpt32", "GPT, width 16, batch 32", GPT, jax=BOTH),
    _trained("models-gpt64", "GPT, width 64, four blocks", replace(GPT, width=64, depth=4, steps=100), jax=BOTH),
    _trained("models-names", "Embedding MLP on the names", LETTERS, jax=BOTH),
    _trained("models-words", "Embedding MLP, 50,000 words in and out, float32", WORDS, torch=BOTH),
    _trained("models-topics", "Embedding MLP, 50,000 words in, 10 out, float32", TOPICS, torch=BOTH),
    _trained("models-gru", "GRU over 100 steps", Recurrent(100, batch=32, steps=200), jax=BOTH),
    _trained("models-gru1000", "GRU over 1,000 steps", Recurrent(1000, batch=32, steps=10), jax=BOTH),
    _trained("models-convolutions", "Two convolutions with pooling, float32", CONVOLUTIONS, torch=BOTH),
    *(_predicted(f"wide{b}", f"784-128-10, 12,800 rows, float{b}", WIDE[b], 12_800, torch=TWO) for b in WIDE),
    _predicted("few", "600-160-12, 48 rows, float32", SERVED, 48),
    _predicted("one", "600-160-12, 1 row, float32", SERVED, 1),
    _predicted("custom", "A custom Module of two layers, 1 row", CUSTOM, 1, ONE, ONE),
    _predicted("gpt", "GPT, width 16, 1 row", GPT, 1, ONE, BEHIND),
    Row("process", "Import, fit the small digits, predict", "process", None, {"jax": TWO, "torch": BEHIND}, seconds=0),
]

# Timed again for glassgrad alone, under each of the conditions in `processes.py`.
VARIED = [
    replace(row, name=f"conditions-{row.name}", peers={}, seconds=0.5)
    for row in ROWS
    if row.name in ("map-options", "loops-regression", "fit-small", "fit-wide32", "models-gpt32", "models-convolutions")
]
