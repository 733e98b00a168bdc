"""Random models through `predict`, `objective` and `fit`, against eager code."""

import random

import numpy as np

import autograd as ag
import nn
from autograd.compiler.batches import descent, evaluating, plans, steps
from tests.autograd.compiler.fuzzing.cases import Case, ProductCase, agree, product_settings, settings
from tests.autograd.compiler.fuzzing.products import ProductWriter
from tests.autograd.compiler.fuzzing.writing import LARGEST_PICK, LENGTHS, PICKS, Writer


class Model(nn.Module):
    def __init__(self, f, tables, layers):
        self.f, self.tables, self.layers, self.unused = f, tables, layers, ag.Value(1.0)

    def __call__(self, row):
        return self.f(self.tables, row[:-PICKS], row[-PICKS:])


def loss(output, y):
    return output * y


class ModelCase(Case):
    """The rows are a few over and over, so that eager code is soon done."""

    features = {  # noqa: RUF012
        "deferred": (steps.StepWriter, "_multiplied", lambda *_: True),
        "shared steps": (steps.StepWriter, "_loop", lambda *args: args[-1].spread),
        **ProductCase.features,
    }

    def __init__(self, seed, size=4):
        self.seed, self.reached, self.transform = seed, set(), "value"
        r, numbers = random.Random(seed), np.random.default_rng(seed)

        def table(size):
            leaves = [ag.Value(x) for x in numbers.uniform(-1, 1, size).astype("float32").tolist()]
            return leaves if r.random() < 0.7 else ag.array(leaves)

        self.dtype, self.layers = "float64", []
        if r.random() < 0.3:
            inputs, readings = r.choice((2, 3, 5, 9, 17, 24)), r.choice(LENGTHS)
            self.source, self.tables = Writer(r, inputs, readings, r.randint(1, size), 300).function(0), table(inputs)
        else:
            writer = ProductWriter(r, r.randint(1, size), r.choice((100, 400, 1200)), is_a_model=True)
            self.source, self.tables, readings = writer.function(), list(map(table, writer.sizes)), writer.readings
            self.dtype = "float32" if writer.layers and r.random() < 0.3 else "float64"
            self.layers = [nn.Layer(*form, seed=seed, dtype=self.dtype) for form in writer.layers]
        floats = numbers.uniform(-1.5, 1.5, (4, readings)).astype("float32")
        self.distinct = np.hstack([floats, numbers.integers(0, LARGEST_PICK + 1, (4, PICKS))])
        self.mapped = self.batch = r.choice((1, 1, 2, 5, 16, 33, 300))
        self.which = numbers.integers(4, size=self.batch + r.choice((0, 0, 1, self.batch // 2 + 2)))
        self.y, self.threads = numbers.uniform(0.5, 1.5, len(self.which)), r.choice((1, 2))
        self.trained = r.choice((slice(None), slice(None), slice(None, None, 2), slice(r.randrange(2), -3)))
        lowered = [
            (0.4, (plans, {"WORTH_SHARING": r.choice((1, 1000)), "_STRIP_BYTES": r.choice((64, 1000))})),
            (0.8, (descent, {"_WORTH_WAKING": 0, "_ALWAYS_SHARED": 0})),
            (0.4, (evaluating, {"_PART": 100})),
            (0.8, (plans, {"_FEWEST_INPUTS": 2})),
        ]
        self.settings = [each for chance, each in (*settings(r), *product_settings(r), *lowered) if r.random() < chance]

    def _check(self):
        model = Model(self._plain(layers=self.layers), self.tables, self.layers)
        start, parameters = model.get_weights(), model.parameters()
        try:
            values, gradients = self._eager(model, self.distinct)
        except IndexError:
            return "raises"
        X, y, which = self.distinct[self.which], self.y, self.which
        ag.set_threads(self.threads)
        try:
            pairs = [("predict", model.predict(X), values[which])]
            fun, _ = nn.objective(model, X[: self.batch], y[: self.batch], loss)
            fun(0.5 * start)  # what it leaves in memory must not matter
            value, gradient = fun(start)
            expected = y[: self.batch] @ gradients[which[: self.batch]] / self.batch
            pairs += [("loss", value, y[: self.batch] @ values[which[: self.batch]] / self.batch)]
            pairs += [("gradient", gradient, expected)]
            if len(which) > self.batch or self.trained != slice(None):
                pairs.append(("step", *self._steps(model, parameters, X, gradients)))
        except ag.TraceError as error:
            return f"refused: {error}"
        except (ValueError, nn.DivergenceError):
            if gradients[:, self.trained].any() and np.isfinite(gradients).all() and np.isfinite(values).all():
                raise
            return "raises"
        finally:
            ag.set_threads(None)
        tolerance = 1e-8 if self.dtype == "float64" else 2e-3
        for name, result, expected in pairs:
            if not agree(np.asarray(result, float), np.asarray(expected), tolerance):
                model.set_weights(start * (1 + 8 * np.finfo(self.dtype).eps))
                if not agree(self._eager(model, self.distinct)[1], gradients, tolerance / 20):
                    return "ill-conditioned"
                raise AssertionError(f"the {name} is\n{result}\nand in eager code\n{expected}")
        return "equal"

    def _eager(self, model, rows):
        values, gradients = [], []
        for row in rows:
            model.zero_grad()
            (output := model(row) + 0 * model.unused).backward()
            values.append(output.data)
            gradients.append(np.array(model.parameters().grad))
        return np.array(values), np.array(gradients)

    def _steps(self, model, parameters, X, gradients):
        """At a rate too low to move a weight, the velocity sums the gradients of the batches."""
        optimizer = nn.SGD(list(parameters)[self.trained], 1e-30, momentum=0.5)
        start, velocity = model.get_weights(), 0.0
        nn.fit(model, X, self.y, loss, optimizer, epochs=1, batch_size=self.batch, shuffle=False, progress=False)
        for first in range(0, len(X), self.batch):
            y = self.y[(rows := slice(first, first + self.batch))]
            velocity = 0.5 * velocity + y @ gradients[self.which[rows]] / len(y)
        assert np.allclose(model.get_weights(), start, rtol=0, atol=1e-15)
        return optimizer.state[0], velocity[self.trained]
