"""Registers with operators, so that a formula for LLVM reads like one for NumPy.

Everything goes through `Function.pure`, so two functions that begin with the same steps share them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.compiler.llvm.ir import Function


@dataclass(frozen=True, eq=False)
class Register:
    f: Function
    lanes: int
    name: str

    @property
    def width(self) -> int:
        """The bits in a float."""
        return 8 * self.f.module.dtype.itemsize

    @property
    def fraction(self) -> int:
        """The bits in a float that lie below its exponent."""
        return np.finfo(self.f.module.dtype).nmant

    @property
    def bias(self) -> int:
        """What the exponent's bits hold in the float 1.0."""
        return np.finfo(self.f.module.dtype).maxexp - 1

    def type(self, element: str | None = None) -> str:
        return self.f.module.type(self.lanes, element)

    def constant(self, number: Floats | float) -> Floats:
        if isinstance(number, Floats):
            return number
        return Floats(self.f, self.lanes, self.f.module.literal(number, self.lanes))

    def _floats(self, expression: str) -> Floats:
        return Floats(self.f, self.lanes, self.f.pure(expression))


class Mask(Register):
    """A yes or no for each lane."""

    def __and__(self, other: Mask) -> Mask:
        return Mask(self.f, self.lanes, self.f.pure(f"and {self.type('i1')} {self.name}, {other.name}"))

    def __or__(self, other: Mask) -> Mask:
        return Mask(self.f, self.lanes, self.f.pure(f"or {self.type('i1')} {self.name}, {other.name}"))

    def __invert__(self) -> Mask:
        true = "true" if self.lanes == 1 else "splat (i1 true)"
        return Mask(self.f, self.lanes, self.f.pure(f"xor {self.type('i1')} {self.name}, {true}"))

    def choose(self, if_true: Floats | float, if_false: Floats | float) -> Floats:
        choices = ", ".join(f"{self.type()} {self.constant(x).name}" for x in (if_true, if_false))
        return self._floats(f"select {self.type('i1')} {self.name}, {choices}")

    def any(self) -> str:
        """One i1 for all the lanes."""
        packed = self.f.pure(f"bitcast {self.type('i1')} {self.name} to i{self.lanes}")
        return self.f.pure(f"icmp ne i{self.lanes} {packed}, 0")


class Bits(Register):
    """The bits of floats, as unsigned integers that wrap around."""

    def _apply(self, instruction: str, other: Bits | int) -> Bits:
        element = f"i{self.width}"
        right = other.name if isinstance(other, Bits) else other if self.lanes == 1 else f"splat ({element} {other})"
        return Bits(self.f, self.lanes, self.f.pure(f"{instruction} {self.type(element)} {self.name}, {right}"))

    def __add__(self, other: Bits | int) -> Bits:
        return self._apply("add", other)

    def __sub__(self, other: Bits | int) -> Bits:
        return self._apply("sub", other)

    def __and__(self, other: Bits | int) -> Bits:
        return self._apply("and", other)

    def __or__(self, other: Bits | int) -> Bits:
        return self._apply("or", other)

    def __xor__(self, other: Bits | int) -> Bits:
        return self._apply("xor", other)

    def __lshift__(self, places: int) -> Bits:
        return self._apply("shl", places)

    def __rshift__(self, places: int) -> Bits:
        return self._apply("lshr", places)

    def floats(self) -> Floats:
        return self._floats(f"bitcast {self.type(f'i{self.width}')} {self.name} to {self.type()}")

    def sign_is_set(self) -> Mask:
        return Mask(self.f, self.lanes, self._apply("icmp slt", 0).name)


class Floats(Register):
    """A float in each lane. Comparisons with NaN are false."""

    def _apply(self, instruction: str, other: Floats | float) -> Floats:
        return self._floats(f"{instruction} {self.type()} {self.name}, {self.constant(other).name}")

    def _intrinsic(self, name: str, *others: Floats | float) -> Floats:
        operands = (self.constant(x).name for x in (self, *others))
        return Floats(self.f, self.lanes, self.f.intrinsic(name, self.lanes, *operands))

    def __add__(self, other: Floats | float) -> Floats:
        return self._apply("fadd", other)

    def __sub__(self, other: Floats | float) -> Floats:
        return self._apply("fsub", other)

    def __rsub__(self, other: float) -> Floats:
        return self.constant(other) - self

    def __mul__(self, other: Floats | float) -> Floats:
        return self._apply("fmul", other)

    def __rmul__(self, other: float) -> Floats:
        return self.constant(other) * self

    def __truediv__(self, other: Floats | float) -> Floats:
        return self._apply("fdiv", other)

    def __rtruediv__(self, other: float) -> Floats:
        return self.constant(other) / self

    def __neg__(self) -> Floats:
        return self._floats(f"fneg {self.type()} {self.name}")

    def __abs__(self) -> Floats:
        return self._intrinsic("fabs")

    def __lt__(self, other: Floats | float) -> Mask:
        return self.compare("olt", other)

    def __gt__(self, other: Floats | float) -> Mask:
        return self.compare("ogt", other)

    def compare(self, predicate: str, other: Floats | float) -> Mask:
        """A predicate of `fcmp`: those that start with "u" hold for NaN, and those with "o" do not."""
        return Mask(self.f, self.lanes, self._apply(f"fcmp {predicate}", other).name)

    def at_least(self, bound: float) -> Floats:
        """NaN stays NaN, here and in `at_most`."""
        return (self < bound).choose(bound, self)

    def at_most(self, bound: float) -> Floats:
        return (self > bound).choose(bound, self)

    def times_plus(self, factor: Floats | float, term: Floats | float) -> Floats:
        """`self * factor + term`. Only some processors skip the product's rounding, so nothing may count on that."""
        return self._intrinsic("fmuladd", factor, term)

    def sqrt(self) -> Floats:
        return self._intrinsic("sqrt")

    def rint(self) -> Floats:
        return self._intrinsic("rint")

    def floor(self) -> Floats:
        return self._intrinsic("floor")

    def head(self) -> Floats:
        """The first half of the digits. A product of two heads is exact."""
        return (self.bits() & -(1 << self.fraction // 2 + 1)).floats()

    def plus_exactly(self, smaller: Floats) -> tuple[Floats, Floats]:
        """The rounded sum, and what the rounding lost."""
        total = self + smaller
        return total, (self - total) + smaller

    def with_sign_of(self, other: Floats) -> Floats:
        return self._intrinsic("copysign", other)

    def flipped(self, bits: Bits) -> Floats:
        """Negated where the lowest of `bits` is set."""
        return (self.bits() ^ (bits << self.width - 1)).floats()

    def bits(self) -> Bits:
        cast = f"bitcast {self.type()} {self.name} to {self.type(f'i{self.width}')}"
        return Bits(self.f, self.lanes, self.f.pure(cast))

    def nearest_whole(self, factor: float, offset: int = 0) -> tuple[Floats, Bits]:
        """`k = round(self * factor)`, and bits that end in `k + offset`.

        Adding a number whose last place is 1 does the rounding. SSE2 and AVX2 lack some instructions for the plain way.
        """
        shifter = 1.5 * 2**self.fraction + offset
        shifted = self.times_plus(factor, shifter)
        return shifted - shifter, shifted.bits()

    def polynomial(self, coefficients: Sequence[Floats | float]) -> Floats:
        """By Estrin's scheme: pairs of terms make a polynomial in the square, so few steps wait for one another."""
        if len(coefficients) <= 3:
            out = self.constant(coefficients[-1])
            for coefficient in reversed(coefficients[:-1]):
                out = self.times_plus(out, coefficient)
            return out
        pairs = [self.polynomial(coefficients[i : i + 2]) for i in range(0, len(coefficients), 2)]
        return (self * self).polynomial(pairs)

    def ratio(self, above: dict[int, Any], below: dict[int, Any]) -> Floats:
        """The quotient of two polynomials, given their tables by width."""
        return self.polynomial(above[self.width]) / self.polynomial(below[self.width])
