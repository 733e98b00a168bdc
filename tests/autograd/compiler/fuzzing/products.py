"""Random functions `f(x, data, picks)` that are sums of products, with copies, writes and branches around them."""

import math
from contextlib import contextmanager

from tests.autograd.compiler.fuzzing.writing import Chooser

LENGTHS = (2, 2, 3, 3, 4, 5, 5, 6, 7, 8, 8, 9, 12, 15, 16, 17, 24, 33)


class ProductWriter(Chooser):
    """The tables `w0, w1, ...` have the `sizes`. They are slices of `x`, or in a model the items of it."""

    def __init__(self, random, statements, work, is_a_model=False):
        self.random, self.left, self.work, self.is_a_model = random, statements, work, is_a_model
        self.lines, self.depth, self.names = [], 1, 0
        self.sizes, self.readings, self.layers = [], 4, []
        self.lists, self.counters, self.frozen = {}, {}, []  # the first two have the lengths of those at hand

    def function(self, outputs=0):
        self.line("total = 0.0")
        self.block(self.left)
        self.table(2)
        result = "total + w0[0] * data[0]"
        result = f"[{', '.join(f'{result} * {i + 1} + total ** 2' for i in range(outputs))}]" if outputs else result
        head, start = ["def f(x, data, picks):"], 0
        for k, size in enumerate(self.sizes):
            head.append(
                f"    w{k} = x[{k}]" if self.is_a_model else f"    w{k} = x[{start} : {(start := start + size)}]"
            )
        return "\n".join([*head, *self.lines, f"    return {result}", ""])

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def under(self, head, rounds=1, **counters):
        before = self.lists, self.counters, self.work
        self.line(head)
        self.lists, self.counters, self.work = {**self.lists}, self.counters | counters, max(self.work // rounds, 8)
        self.depth += 1
        yield
        self.depth -= 1
        self.lists, self.counters, self.work = before

    # Operands

    def table(self, size):
        """A new one, or one that is tied to an earlier use."""
        fitting = [k for k, each in enumerate(self.sizes) if each >= size]
        if fitting and self.chance(0.3):
            return f"w{self.pick(*fitting)}"
        self.sizes.append(max(size, 2))
        return f"w{len(self.sizes) - 1}"

    def operand(self, size, wants_table=False):
        fitting = [name for name, length in self.lists.items() if length >= size]
        if wants_table or self.chance(0.1):
            return self.table(size)
        if fitting and self.chance(0.8):
            return self.pick(*fitting)
        self.readings = max(self.readings, size)
        if self.chance(0.4):
            return "data"
        self.line(f"{(name := self.name('a'))} = [sin(data[j] + {self.number()}) for j in range({size})]")
        self.lists[name] = size
        return name

    def number(self):
        own = [f"{name}[{self.random.randrange(length)}]" for name, length in self.lists.items()]
        return self.pick(
            *own, f"data[{self.random.randrange(4)}]", f"{self.table(2)}[1]" if self.chance(0.3) else "0.3"
        )

    def index(self, axes, is_dense=False):
        """An index that moves along the axes, and the length that it needs."""
        terms, low, high, stride = [], 0, 0, 1 if is_dense else self.pick(*[1] * 12, 2)
        for i, length in self.random.sample(list(axes.items()), len(axes)):
            step = stride if is_dense else self.pick(*[stride] * 12, -stride, 1, 2)
            terms.append(f"{step} * {i}")
            low, high = low + min(step, 0) * (length - 1), high + max(step, 0) * (length - 1)
            stride = (high - low + 1) + (0 if is_dense else self.pick(0, 0, 0, 0, 1, 3))
        if not is_dense and self.chance(0.15):
            terms.append(f"int(picks[{self.pick(0, 1)}]) % 3")
            high += 2
        shift = -low + (0 if is_dense else self.pick(0, 0, 0, 1, 5))
        return " + ".join([*terms, str(shift)]), high + shift + 1

    def some(self, axes, probability):
        return {i: length for i, length in axes.items() if self.chance(probability)}

    def term(self, free, summed):
        """Mostly that of a matrix product or a convolution."""
        first = self.some(free, 0.6)
        if self.chance(0.7):
            chosen = first | summed, {i: n for i, n in free.items() if i not in first} | summed
        else:
            chosen = self.some(free | summed, 0.7), self.some(free | summed, 0.6)
        factors = []
        for k, axes in enumerate(sorted(chosen, key=len)):
            index, size = self.index(axes | self.some(self.counters, 0.5 - 0.4 * k), is_dense=self.chance(0.5))
            factors.append(f"{self.operand(size, wants_table=k and self.chance(0.7))}[{index}]")
        return " * ".join(self.random.sample(factors, 2))

    def axes(self):
        count, lengths = self.pick(2, 2, 2, 3, 3, 4), []
        for _ in range(count):
            room = self.work // math.prod(lengths) // 2 ** (count - len(lengths) - 1)
            lengths.append(self.pick(*[n for n in (*LENGTHS, *self.lists.values()) if 1 < n <= room] or [2]))
        axes = [(self.name("i"), n) for n in self.random.sample(lengths, count)]
        split = self.pick(*[*range(1, count)] * 6, count)
        return dict(axes[:split]), dict(axes[split:])

    def squashed(self, text):
        return self.pick("tanh({})", "sin({})", "0.2 * ({})", "0.2 * maximum({}, 0.0137)").format(text)

    def condition(self):
        return self.pick(f"{self.number()} > 0.0137", f"data[1] < {self.pick(-1.037, 0.037)}", "picks[2] > 3")

    # Statements

    def block(self, count):
        before = set(self.lists)
        for _ in range(count):
            self.left -= 1
            nests = self.depth < 3 and self.left > 0
            weights = {self.comprehension: 4, self.nest: 5, self.copy: 2, self.write: 1.5 * bool(self.writable())}
            weights |= {self.layer: 2 * self.is_a_model, self.compound: 6 * nests}
            self.random.choices(list(weights), list(weights.values()))[0]()
            if self.left <= 0:
                break
        for name in [name for name in self.lists if name not in before]:
            self.line(f"total += 0.1 * sum(sin({name}[j] + j) for j in range({self.lists[name]}))")

    def writable(self, size=1):
        return [name for name, length in self.lists.items() if length >= size and name not in self.frozen]

    def comprehension(self):
        free, summed = self.axes()
        sums = []
        for _ in range(self.pick(1, 1, 1, 2)):
            text, loops = self.term(free, summed), [f" for {i} in range({n})" for i, n in summed.items()]
            for loop in loops if self.chance(0.4) else ["".join(loops)] * bool(loops):
                text = f"sum({text}{loop})"
            sums.append(text)
        item = self.squashed(" + ".join(sums + [self.number()] * self.chance(0.3)))
        self.line(f"{(name := self.name('a'))} = [{item}{''.join(f' for {i} in range({n})' for i, n in free.items())}]")
        self.lists[name] = math.prod(free.values())

    def nest(self):
        """Loops that add to a list or to a variable. Other statements in them may read or write what they use."""
        free, summed = self.axes()
        terms = [self.term(free, summed) for _ in range(self.pick(1, 1, 1, 2))]
        index, size = self.index(free, is_dense=self.chance(0.6))
        if (fitting := self.writable(size)) and self.chance(0.4):
            name = self.pick(*fitting)
        else:
            self.line(
                f"{(name := self.name('a'))} = " + self.pick(f"[0.0] * {size}", f"zeros({size})", f"[0.5] * {size}")
            )
            self.lists[name] = size
        target, through = f"{name}[{index}]", self.chance(0.4) and self.name("v")
        if any(f"{name}[" in term for term in terms):  # it would grow without bound
            through = through or self.name("v")
        axes = [*free.items(), *summed.items()]
        self._loops(axes if through else self.random.sample(axes, len(axes)), terms, target, through, len(summed))
        if self.chance(0.6):
            self.line(f"for j in range({self.lists[name]}):")
            self.line(f"    {name}[j] = {self.squashed(f'{name}[j]')}")

    def _loops(self, axes, terms, target, through, summed):
        if begins := through and len(axes) == summed:
            self.line(f"{through} = {self.pick('0.0', '0.0', '0', self.number())}")
        self._meddle(through if len(axes) <= summed else None)
        if axes:
            (i, length), *inner = axes
            with self.under(f"for {i} in {self.pick(*['range({})'] * 7, 'reversed(range({}))').format(length)}:"):
                self._loops(inner, terms, target, through, summed)
        else:
            for term in terms:
                self.line(f"{through or target} += {term}")
        self._meddle(through if len(axes) <= summed else None)
        if begins:
            self.line(
                self.pick(f"{target} = tanh({through})", f"{target} += 0.1 * sin({through})", f"total += {through}")
            )

    def _meddle(self, variable):
        if self.chance(0.04):
            self.line(f"total += 0.01 * sin({variable or self.number()})")
        elif self.writable() and self.chance(0.03):
            self.write()

    def write(self):
        name = self.pick(*self.writable())
        value = f"sin({self.number()} + 1.0)"
        self.line(f"{name}[{self.random.randrange(self.lists[name])}] {self.pick('=', '=', '+=')} {value}")

    def copy(self):
        axes = {self.name("i"): self.pick(*LENGTHS[:10]) for _ in range(self.pick(1, 1, 2))}
        (index, size), count = self.index(axes | self.some(self.counters, 0.5)), math.prod(axes.values())
        source, name, shift = self.operand(max(size, count + 2), self.chance(0.3)), self.name("a"), self.pick(0, 1, 2)
        gathered = f"[{source}[{index}]{''.join(f' for {i} in range({n})' for i, n in axes.items())}]"
        sliced = f"{source}[{shift} : {shift + count}]"
        self.line(f"{name} = {self.pick(gathered, gathered, f'list({sliced})', f'array({sliced})[::-1].copy()')}")
        self.lists[name] = count
        if source in self.writable() and self.chance(0.5):
            self.line(f"{source}[{shift + 1}] = 0.25")

    def layer(self):
        """It may be used again, or transposed."""
        if self.layers and self.chance(0.4):
            k = self.random.randrange(len(self.layers))
        else:
            k, nin = len(self.layers), self.pick(*[n for n in (*LENGTHS, *self.lists.values()) if n < 40])
            self.layers.append((nin, self.pick(*LENGTHS), self.pick("tanh", "sigmoid", "relu", None)))
        (nin, nout, _), name = self.layers[k], self.name("a")
        if self.chance(0.2):
            source = self.operand(nout)
            item = f"sum(layers[{k}].neurons[i].w[j] * {source}[i] for i in range({nout}))"
            self.line(f"{name} = [tanh({item}) for j in range({nin})]")
            self.lists[name] = nin
        else:
            self.line(f"{name} = layers[{k}]({self.operand(nin)}[:{nin}])")
            self.lists[name] = nout
        self.frozen.append(name)

    def compound(self):
        kind, i, rounds = self.random.randrange(7), self.name("t"), self.pick(2, 3, 4, 5, 9, 17)
        if kind == 0:  # in the lanes that do not take it, the list holds NaN
            with self.under(f"if data[{(k := self.random.randrange(4))}] > 0.0137:"):
                self.readings = max(self.readings, size := self.pick(*LENGTHS[-4:]))
                self.line(f"{(name := self.name('a'))} = [sqrt(data[{k}]) * data[j] for j in range({size})]")
                self.lists[name] = size
                self.block(self.pick(1, 2))
            return
        if kind in (1, 6):
            for head in (f"if {self.condition()}:", *["else:"] * self.chance(0.4)):
                with self.under(head):
                    self.block(self.pick(1, 2))
            return
        state, size = self.name("a"), self.pick(*LENGTHS[:12])
        if carries := self.chance(0.5):
            self.line(f"{state} = [0.1 * j for j in range({size})]")
            self.lists[state] = size
            self.frozen.append(state)
        head = f"for {i} in range({f'int(picks[3]) % {rounds + 1}' if kind == 2 else rounds}):"
        if kind == 3:
            self.line(f"{i} = 0")
            head = f"while {i} < {rounds} and data[{i} % 4] < 1.037:"
        with self.under(head, min(rounds, 4), **{i: rounds}):
            self.block(self.pick(1, 2, 2))
            if carries:
                last, length = [*self.lists.items()][-1]
                self.line(f"{state} = [tanh({last}[j % {length}] + {state}[j]) for j in range({size})]")
            if kind == 3:
                self.line(f"{i} += 1")
