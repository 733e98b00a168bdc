"""Random Python functions `f(x, data, picks)` of two arrays of floats and one of small whole numbers."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

PICKS, LARGEST_PICK = 12, 7
LENGTHS = (3, 5, 7, 8, 9, 16, 17, 19, 24, 32, 33, 37, 48, 70)  # on both sides of each vector width


@dataclass
class Scope:
    """The names at hand. A loop whose rounds are to be independent gets a scope with less that it may change."""

    floats: list = field(default_factory=list)
    wholes: dict = field(default_factory=dict)  # with the least and the greatest value of each
    sequences: dict = field(default_factory=dict)  # with their lengths
    tallies: dict = field(default_factory=dict)  # lists of whole numbers or of flags, with their lengths
    tables: dict = field(default_factory=dict)  # with their shapes
    assignable: list = field(default_factory=list)
    totals: list = field(default_factory=list)  # each writes a line that changes something which no round reads
    own: list = field(default_factory=list)  # entries, such as `a[i]`, that belong to this round
    counters: list = field(default_factory=list)
    rounds: int = 1
    depth: int = 0
    may_jump: bool = False
    may_return: bool = True

    def inner(self, **changes):
        copies = {name: x.copy() for name, x in vars(self).items() if isinstance(x, (list, dict))}
        return replace(self, **{**copies, "depth": self.depth + 1, **changes})


class Chooser:
    """What a subclass with `random` and a count of `names` picks with."""

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def name(self, letter):
        self.names += 1
        return f"{letter}{self.names}"


class Writer(Chooser):
    def __init__(self, random, inputs, readings, statements, work):
        """The function has about so many `statements`, none of which runs more than `work` times."""
        self.random, self.left, self.work = random, statements, work
        self.deepest = 2 if statements > 2 else 1  # of an expression
        self.lines, self.names, self.length = ["def f(x, data, picks):"], 0, readings
        self.scope = Scope(sequences={"x": inputs, "data": readings})

    def function(self, outputs):
        """Its source. It returns one number, or a list of so many `outputs`."""
        self.new_float()
        if self.chance(0.7 if self.left > 1 else 0.35):
            self.new_sequence()
        self.loop()
        while self.left > 0:
            self.statement()
        scope = self.scope
        terms = [*scope.floats, *(f"0.1 * {name}" for name in scope.wholes)]
        for name in [name for name in scope.sequences if name in scope.assignable]:
            weighted = f"sum(v * (0.3 + 0.01 * j) for j, v in enumerate({name}))"
            terms.append(self.pick(weighted, weighted, self.entry(name), f"sum(v * v for v in {name})"))
        terms += [f"0.01 * sum(j * n for j, n in enumerate({name}, 1))" for name in scope.tallies]
        terms += [f"sum(v * v for row in {name} for v in row)" for name in scope.tables]
        self.line(f"return RESULT({' + '.join(terms)})")
        result = ", ".join(["{0}", *(f"{scope.floats[0]} * x[{-(i % 2)}] + {i}" for i in range(outputs - 1))])
        lines = (line.partition("RESULT") for line in self.lines)
        return "\n".join(a + (b and (f"[{result}]" if outputs else "{0}").format(c[1:-1])) for a, b, c in lines) + "\n"

    def line(self, text):
        self.lines.append("    " * (self.scope.depth + 1) + text)

    @contextmanager
    def within(self, scope):
        outer, self.scope = self.scope, scope
        yield scope
        self.scope = outer

    # Expressions

    def constant(self):
        return f"{self.random.uniform(-1, 1):.3f}"

    def whole(self, depth=1):
        """An expression, with its least and its greatest value."""
        scope, kind = self.scope, self.random.randrange(12 if depth else 7)
        if kind < 5 and scope.wholes:
            name = self.pick(*scope.wholes, *scope.counters[-2:])
            return name, *scope.wholes[name]
        if kind < 6:
            return f"int(picks[{self.index(PICKS, 0) if depth else self.random.randrange(PICKS)}])", 0, LARGEST_PICK
        if kind == 6:
            return str(k := self.random.randrange(6)), k, k
        if kind == 8 and scope.tallies:
            name = self.pick(*scope.tallies)
            return f"({name}[{self.index(scope.tallies[name], 0)}] % 7)", 0, 6
        if kind == 7:
            return f"int(3.7 * sin({self.real(0)}))", -3, 3
        (a, low, high), (b, least, most), k = self.whole(depth - 1), self.whole(depth - 1), self.pick(2, 3, 4, 5)
        return self.pick(
            (f"({a} + {b})", low + least, high + most),
            (f"({a} - {b})", low - most, high - least),
            (f"({k} * {a} + {b})", k * low + least, k * high + most),
            (f"({a} // {k})", low // k, high // k),
            (f"({a} * {b} % {k})", 0, k - 1),
            (f"({a} % -{k})", 1 - k, 0),
            (f"min({a}, {b})", min(low, least), min(high, most)),
            (f"({a} if {self.condition(0)} else {b})", min(low, least), max(high, most)),
        )

    def index(self, length, depth=1):
        counters = self.scope.counters
        if counters and self.chance(0.6):
            text = self.pick(counters[-1], *counters)
            low, high = self.scope.wholes[text]
        else:
            text, low, high = self.whole(depth)
        if high - low >= length:
            return text if self.chance(0.01) else f"{text} % {length}"
        shift = self.random.randint(-low, length - 1 - high)
        return self.pick(
            *[f"{text} + {shift}"] * 3,
            *[text] * 4 * (-length <= low and high < length),
            f"{length - 1 + low} - {text}",
            f"{text} + {shift - length}",
        )

    def entry(self, name):
        if name in self.scope.tables:
            return name + "".join(f"[{self.index(length)}]" for length in self.scope.tables[name])
        return f"{name}[{self.index(self.scope.sequences[name])}]"

    def real(self, depth=2):
        scope, depth = self.scope, min(depth, self.deepest)
        if depth == 0 or self.chance(0.15):
            if scope.floats and self.chance(0.45):
                return self.pick(*scope.floats, *scope.floats[-2:], *scope.own)
            return self.entry(self.pick("x", *scope.sequences, *scope.tables))
        if scope.counters and self.chance(0.1):
            i, name, reach = scope.counters[-1], self.pick("x", *scope.sequences), self.pick(1, 2, 5)
            if scope.wholes[i][1] + reach < scope.sequences[name]:
                return f"({name}[{i} + {reach}] * {name}[{i}])"
        a, b, c = self.real(depth - 1), self.real(depth - 1), self.constant()
        if self.chance(0.7):
            return self.pick(f"({a} + {b})", f"({c} * {a} - {b})", f"({a} * {b})", f"({a} * {c})", f"sin({a})")
        if self.chance(0.2) and scope.rounds * 20 <= self.work:
            name = self.pick(*scope.sequences)
            return self.pick(
                f"first_above({name}, {a})",
                f"{self.pick('max', 'min', 'last_peak')}({name})",
                f"halved({a}, 0.31)",
                f"slope({a}, sin({b}), {self.pick(6, self.whole(0)[0] + ' % 6')})",
                f"(0.1 * sum(list({name})[{self.whole(0)[0]} : {self.whole(0)[0]} + 9]))",
                self.generated_sum(),
            )
        return self.pick(
            f"({a} if {self.condition(0)} else {b})",
            f"where({a} > {c}, {a}, {b})",
            f"({a} / (1.5 + {b} ** 2))",
            f"{self.pick('max', 'min', 'maximum', 'minimum')}({a}, {b} + {c})",
            f"{self.pick('abs', 'tanh', 'cos', 'stop_gradient', '-')}({a})",
            f"exp(-{a} ** 2)",
            f"(0.1 * {self.whole()[0]} * {a})",
            f"(sqrt({a}) if {a} > 0.1 else {b})",  # these three have slopes that are not finite where not reached
            f"where({a} > 0.1, log(maximum({a}, 0.0)), {b})",
            f"where({a} > 0.1, sqrt({a}), {b})",
        )

    def tame(self):
        """An expression that does not blow up when it is fed back."""
        if self.chance(0.1):
            return self.real(0)
        if self.chance(0.4):
            return f"0.5 * {self.real(0)} - 0.3 * {self.real(0)}"
        return f"{self.pick('sin', '0.4 * sin', 'tanh')}({self.real(self.pick(1, 1, 2))})"

    def condition(self, depth=1):
        kind = self.random.randrange(7 if depth else 5)
        if kind < 3:
            return f"{self.real(depth)} {self.pick('<', '>', '<=', '>=')} {self.constant()}37"
        if kind < 5:
            return f"{self.whole(0)[0]} {self.pick('<', '>', '==', '!=', '% 3 ==', '& 1 <')} {self.pick(1, 1, 2, 5)}"
        return f"({self.condition(0)} {self.pick('and', 'or', 'and not')} {self.condition(0)})"

    @contextmanager
    def counting(self, count, **changes):
        """The scope of a loop of at most `count` rounds. It gives the counter."""
        i = self.name("i")
        with self.within(self.scope.inner(rounds=self.scope.rounds * max(count, 1), **changes)) as scope:
            scope.wholes[i] = 0, max(count - 1, 0)
            scope.counters.append(i)
            yield i

    def count(self):
        room = self.work // self.scope.rounds
        lengths = [*LENGTHS, *[self.length] * 8, *[n - k for n in self.scope.sequences.values() for k in (0, 0, 1, 7)]]
        return self.pick(*[n for n in lengths if 2 < n <= room] or [2])

    def generated_sum(self):
        with self.counting(count := self.count()) as i:
            test = f" if {self.condition(0)}" * self.chance(0.3)
            return f"(0.1 * sum({self.real(1)} for {i} in range({count}){test}))"

    # Statements

    def block(self, most):
        for _ in range(self.random.randint(1, most if self.left > 0 else 1)):
            self.statement()

    def statement(self):
        self.left -= 1
        scope, nests = self.scope, self.left > 0 and self.scope.depth < 4
        has_room = scope.rounds * 5 <= self.work
        weights = {
            self.new_float: 2,
            self.new_whole: 1,
            self.new_sequence: has_room * (1 if scope.depth else 5),
            self.assign: 6 * bool(scope.assignable),
            self.write_own: 8 * bool(scope.own),
            self.add_to_total: 5 * bool(scope.totals),
            self.branch: 4 * nests * bool(scope.depth or self.chance(0.3)),
            self.loop: nests * has_room * (4 if scope.depth else 14),
            self.jump: 1.5 * bool(scope.depth and (scope.may_jump or scope.may_return)),
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def new_float(self):
        self.line(f"{(name := self.name('v'))} = {self.real(self.pick(0, 1, 2))}")
        self.scope.floats.append(name)
        self.scope.assignable.append(name)

    def new_whole(self):
        self.line(f"{(name := self.name('n'))} = {self.whole()[0]} % 9")
        self.scope.wholes[name] = 0, 8
        self.scope.assignable.append(name)

    def new_sequence(self):
        scope, name, count = self.scope, self.name("a"), self.count()
        with self.counting(count) as i:
            items = f"[{self.real(1)} for {i} in range({count})]"
        other = self.pick(*scope.sequences)
        kind = self.random.randrange(8)
        if kind == 0:
            rows, columns = scope.tables[name] = self.pick(2, 5, 6), self.pick(3, 5, 9)
            self.line(
                f"{name} = " + self.pick(f"zeros(({rows}, {columns}))", f"[[0.5] * {columns} for _ in range({rows})]")
            )
        elif kind == 1 and scope.sequences[other] * scope.rounds <= self.work:
            forms = "list({0})", "np.sin(array({0})) * {1}", "array({0})[::-1] + {1}", "0.2 * np.cumsum(array({0}))"
            forms += ("descended({0}, sin({1}))",) * (1 if scope.rounds < 10 else 0)
            self.line(f"{name} = {self.pick(*forms).format(other, self.real(0))}")
            scope.sequences[name] = scope.sequences[other]
        elif kind == 3 and self.chance(0.7):
            scope.tallies[name] = self.pick(1, 4, count)
            self.line(f"{name} = [{self.pick(0, 1, False)}] * {scope.tallies[name]}")
        elif kind == 2:
            self.line(f"{name} = [{self.real(0)}]")
            self.line(f"for {(i := self.name('i'))} in range({count - 1}):")
            self.line(f"    {name}.append(sin({name}[{self.pick(-1, i, 0)}] + {self.real(1)}))")
            scope.sequences[name] = count
        else:
            self.line(f"{name} = {self.pick(items, items, f'array({items})', f'zeros({count})', f'[0.25] * {count}')}")
            scope.sequences[name] = count
        scope.assignable.append(name)

    def assign(self):
        scope = self.scope
        name = self.pick(*scope.assignable)
        if name in scope.wholes:
            self.line(f"{name} = ({name} + {self.whole()[0]}) % 9")
        elif name in scope.tallies:
            self.tally(name, scope.tallies[name])
        elif name in scope.floats:
            other = self.pick(*[x for x in scope.floats if x in scope.assignable])
            swap = f"{name}, {other} = {other}, {self.tame()}"
            self.line(self.pick(f"{name} = {self.tame()}", f"{name} = 0.6 * {name} + {self.tame()}", swap))
        elif name in scope.sequences and self.chance(0.15) and scope.rounds * scope.sequences[name] <= self.work:
            with self.counting(scope.sequences[name]) as i:
                items = f"[{self.tame()} for {i} in range({scope.sequences[name]})]"
            self.line(f"{name}{self.pick('', '', '[:]')} = {items}")
        elif name in scope.sequences and self.chance(0.1):
            self.line(f"nudge({name}, {self.index(scope.sequences[name])}, {self.tame()})")
        else:
            self.line(f"{self.entry(name)} {self.pick('=', '=', '+=', '-=')} {self.tame()}")

    def tally(self, name, length):
        change = self.pick("+= 1", f"+= {self.whole()[0]}", f"= {self.whole()[0]}", f"= bool({self.condition(0)})")
        self.line(f"{name}[{self.index(length)}] {change}")

    def write_own(self):
        self.line(f"{self.pick(*self.scope.own)} {self.pick('=', '=', '+=')} {self.tame()}")

    def add_to_total(self):
        self.pick(*self.scope.totals)()

    def branch(self):
        for head in ["if {}:", *["elif {}:"] * self.chance(0.15), *["else:"] * self.chance(0.5)]:
            self.line(head.format(self.condition()))
            with self.within(self.scope.inner()):
                self.block(2)

    def jump(self):
        scope = self.scope
        jumps = ["break", "continue"] * 2 * scope.may_jump + [f"return RESULT({self.real(1)})"] * scope.may_return
        self.line(f"if {self.condition()} and {self.condition(0)}:")
        self.line(f"    {self.pick(*jumps)}")

    def loop(self):
        count, before = self.count(), self.scope
        roomy = [name for name, length in before.sequences.items() if length > 15 and name in before.assignable]
        if roomy and self.chance(0.25):
            self.shifting_loop(self.pick(*roomy))
            return
        if self.chance(0.1) and before.rounds < 4:
            self.stepping_loop()
            return
        text, name = self.whole()[0], self.pick(*before.sequences)
        is_independent, head, first = self.chance(0.5), None, None
        if self.chance(0.15) and before.sequences[name] * before.rounds <= self.work:
            count, item = before.sequences[name], self.name("v")
            head = self.pick(
                f"for {{0}}, {item} in enumerate({name}):", f"for {{0}}, {item} in zip(range(99), {name}):"
            )
        else:
            item = None
            limit = self.pick(count, count, count, f"min({count}, {text} + {self.pick(0, count // 2, count - 3)})")
            if self.chance(0.15) and not is_independent:
                steps = self.name("n")
                self.line(f"{steps} = 0")
                head = f"while {steps} < {limit} and ({self.condition()} or {steps} < 2):"
                first = f"{{0}}, {steps} = {steps}, {steps} + 1"
            ranges = [*[f"range({limit})"] * 5, f"reversed(range({limit}))", f"range(1, {limit}, {self.pick(1, 2)})"]
            head = head or f"for {{0}} in {self.pick(*ranges)}:"
        with self.counting(count, may_jump=not is_independent) as i:
            self.lines.append("    " * self.scope.depth + head.format(i))
            if first:
                self.line(first.format(i))
            self.scope.floats += [item] if item else []
            if is_independent:
                self.keep_rounds_apart(i, count)
            self.block(3)
        if self.chance(0.1):
            self.line("else:")
            with self.within(before.inner()):
                self.block(1)

    def stepping_loop(self):
        """Each step makes a new state from all of the old one, or from neighbours in it."""
        state, is_dense = self.name("a"), self.chance(0.5)
        length, steps = self.pick(3, 5, 9) if is_dense else self.pick(19, 37), self.pick(5, 6)
        with self.counting(length) as i:
            self.lines.append("    " * self.scope.depth + f"{state} = [{self.real(1)} for {i} in range({length})]")
        self.line(f"for {self.name('i')} in range({self.pick(steps, f'{self.whole()[0]} % {steps}')}):")
        with self.counting(length) as i:
            mixed = f"sum({state}[j] * sin({self.real(0)} + j) for j in range({length})) * 0.2"
            nearby = f"sum(sin({state}[j + 1] - {state}[j]) for j in range({length - 1})) * 0.02"
            if not is_dense:
                self.line(f"pull = {nearby}")
            item = f"sin({mixed})" if is_dense else f"0.5 * {state}[{i}] + pull * {self.real(0)}"
            self.line(f"{state} = [{item} for {i} in range({length})]")
        self.scope.sequences[state] = length
        if self.chance(0.3):  # a write is refused if there may have been no step
            self.scope.assignable.append(state)
        else:
            self.line(f"{(last := self.name('v'))} = {self.entry(state)}")
            self.scope.floats.append(last)

    def shifting_loop(self, name):
        """Each round writes an entry at a distance from the one that it reads, which only the inputs tell."""
        reach = self.pick(3, LARGEST_PICK)
        count = min(self.scope.sequences[name] - reach, self.work // self.scope.rounds)
        self.line(f"{(shift := self.name('n'))} = {self.whole()[0]} % {reach + 1}")
        with self.counting(count) as i:
            self.lines.append("    " * self.scope.depth + f"for {i} in range({count}):")
            del self.scope.sequences[name]
            places = [f"{name}[{i} + {shift}]", f"{name}[{i} + {self.random.randint(0, reach)}]"]
            written, read = self.random.sample(places, 2)
            self.line(f"{written} {self.pick('=', '+=')} 0.5 * sin({read}) + {self.tame()}")

    def keep_rounds_apart(self, i, count):
        """Let the rounds change only totals and entries of their own, or nearly so."""
        scope = self.scope
        changeable, scope.assignable, scope.may_return, scope.own = scope.assignable, [], False, []
        for name in self.random.sample(changeable, min(len(changeable), 3)):
            length = scope.sequences.get(name, 0)
            if name in scope.floats:
                scope.floats.remove(name)
                scope.totals.append(partial(self.total, name, (), self.pick("+=", "+=", "+=", "-=", "=")))
            elif name in scope.tallies:
                scope.totals.append(partial(self.tally, name, scope.tallies.pop(name)))
            elif name in scope.tables:
                scope.totals.append(partial(self.total, name, scope.tables.pop(name), "+="))
            elif length >= count:
                del scope.sequences[name]
                step = self.pick(1, 1, length // count)
                room = length - step * (count - 1)
                shifts = [0, self.random.randrange(room), f"int(picks[{self.pick(0, 1)}]) % {room}"]
                places = [f"{name}[{step} * {i} + {shift}]" for shift in shifts] + [f"{name}[{length - 1} - {i}]"]
                scope.own += self.random.sample(places, self.pick(1, 1, 2))
            elif length:
                scope.totals.append(partial(self.total, name, [scope.sequences.pop(name)], self.pick("+=", "+=", "=")))

    def total(self, name, shape, sign):
        self.line(name + "".join(f"[{self.index(length)}]" for length in shape) + f" {sign} 0.1 * {self.real()}")
