"""Fit the polynomials of the compiled elementary functions, and rewrite their table.

Run `python tools/fit_coefficients.py`. It needs mpmath, and prints each fit's error in units of the last place.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mpmath import mp

TABLE = Path(__file__).parents[1] / "autograd/compiler/llvm/elementary/coefficients.py"
HEADER = '''"""Written by tools/fit_coefficients.py. Each table is by the width of a float in bits.

Polynomials start with their constant term.
"""
'''
PRECISION = {32: 24, 64: 53}
mp.dps = 70


@dataclass
class Fit:
    name: str
    comment: str
    function: Callable[[Any], Any]
    weight: Callable[[Any], Any]  # turns an error in `function` into a relative error in the final result
    interval: tuple[float, float]
    terms: dict[int, tuple[int, int]]  # in the numerator and in the denominator, which starts with 1


def _atanh_ratio(z: Any) -> Any:
    return mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def _erfcx(x: Any) -> Any:
    return mp.exp(x * x) * mp.erfc(x)


def _stirling(x: Any) -> Any:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
CONSTANTS = {"DIGAMMA_ROOT": DIGAMMA_ROOT, "SQRT_PI": mp.sqrt(mp.pi), "SQRT_HALF_PI": mp.sqrt(mp.pi / 2)}

FITS = [
    Fit(
        "EXP",
        "expm1(r) = r + r² P(r)",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(mp.expm1(r)),
        (-0.3467, 0.3467),
        {32: (5, 1), 64: (10, 1)},
    ),
    Fit(
        "LOG",
        "2 atanh(s) = 2s + s³ P(s²)",
        lambda z: 2 * (_atanh_ratio(z) - 1) / z,
        lambda z: z / 2,
        (0, 0.02944),
        {32: (3, 1), 64: (7, 1)},
    ),
    Fit(
        "LONG_LOG",
        "2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)",
        lambda z: 2 * (_atanh_ratio(z) - 1 - z / 3) / z**2,
        lambda z: z**2 / 2,
        (0, 0.02944),
        {32: (3, 1), 64: (7, 1)},
    ),
    Fit(
        "SIN",
        "sin(r) = r + r³ P(r²)",
        lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.sinc(mp.sqrt(z)),
        (0, 0.619),
        {32: (3, 1), 64: (6, 1)},
    ),
    Fit(
        "COS",
        "cos(r) = 1 + r² P(r²)",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (0, 0.619),
        {32: (4, 1), 64: (7, 1)},
    ),
    Fit(
        "ATAN",
        "atan(t) = t + t³ P(t²)",
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / mp.atan(mp.sqrt(z)),
        (0, 1),
        {32: (8, 1), 64: (19, 1)},
    ),
    Fit(
        "ERF",
        "1 - exp(x²) erfc(x) = x + x P(x) / Q(x)",
        lambda x: (1 - _erfcx(x)) / x - 1,
        lambda x: x * mp.exp(-x * x) / mp.erf(x),
        (0, 6),
        {32: (4, 4), 64: (8, 8)},
    ),
    Fit(
        "ERFC",
        "exp(-x²) / erfc(x) = 1 + x (√π - P(x) / Q(x))",
        lambda x: mp.sqrt(mp.pi) - (1 / _erfcx(x) - 1) / x,
        lambda x: x * _erfcx(x),
        (0, mp.inf),
        {32: (5, 6), 64: (10, 11)},
    ),
    Fit(
        "LGAMMA",
        "(x - 1) (x - 2) / lgamma(x) = x/2 + 5/4 + P(x) / Q(x)",
        lambda x: (x - 1) * (x - 2) / mp.loggamma(x) - x / 2 - 1.25,
        lambda x: mp.loggamma(x) / ((x - 1) * (x - 2)),
        (0.5, 8),
        {32: (6, 6), 64: (12, 11)},
    ),
    Fit(
        "LGAMMA_FAR",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2π) / 2 + P(1 / x²) / x",
        lambda z: _stirling(z**-0.5) * z**-0.5,
        mp.sqrt,  # for gamma, which needs more than lgamma does
        (0, 1 / 64),
        {32: (2, 1), 64: (6, 1)},
    ),
    Fit(
        "DIGAMMA",
        "x digamma(x) / (x - root) = x/4 + 3/4 + P(x) / Q(x)",
        lambda x: x * mp.digamma(x) / (x - DIGAMMA_ROOT) - x / 4 - 0.75,
        lambda x: (x - DIGAMMA_ROOT) / (x * mp.digamma(x)),
        (0, 8),
        {32: (6, 5), 64: (10, 10)},
    ),
    Fit(
        "DIGAMMA_FAR",
        "digamma(x) = log(x) - 1 / 2x - P(1 / x²) / x²",
        lambda z: (mp.log(z**-0.5) - z**0.5 / 2 - mp.digamma(z**-0.5)) / z,
        lambda z: z / 2,
        (0, 1 / 64),
        {32: (2, 1), 64: (6, 1)},
    ),
    Fit(
        "TRIGAMMA",
        "1 / trigamma(x + 1) = x + 1/2 + P(x) / Q(x)",
        lambda x: 1 / mp.psi(1, x + 1) - x - 0.5,
        lambda x: mp.psi(1, x + 1),
        (0, mp.inf),
        {32: (4, 5), 64: (8, 9)},
    ),
    Fit(
        "COT",
        "π cot(π r) = 1 / r - r P(r²)",
        lambda z: 1 / z - mp.pi * mp.cot(mp.pi * mp.sqrt(z)) / mp.sqrt(z),
        mp.sqrt,
        (0, 0.25),
        {32: (7, 1), 64: (15, 1)},
    ),
    Fit(
        "CSC",
        "(π / sin(π r))² = 1 / r² + P(r²)",
        lambda z: (mp.pi / mp.sinpi(mp.sqrt(z))) ** 2 - 1 / z,
        lambda z: z,
        (0, 0.25),
        {32: (8, 1), 64: (16, 1)},
    ),
]


def minimax(fit: Fit, above: int, below: int) -> tuple[list[Any], list[Any], Any]:
    """Numerator, denominator and the largest error, by Lawson's method: least squares that stress the worst points."""
    count, (low, high) = 8 * (above + below), fit.interval
    shares = [mp.sin(mp.pi * (i + 0.5) / (2 * count)) ** 2 for i in range(count)]
    points = [low + (3 * share / (1 - share) if high == mp.inf else (high - low) * share) for share in shares]
    x, y, weight = (np.array([f(point) for point in points]) for f in (mp.mpf, fit.function, fit.weight))
    powers = np.vander(x, max(above, below), increasing=True)
    # P/Q = y is linear as P - y (Q - 1) = y, and dividing by the last round's Q restores the size of the error.
    columns = np.hstack([powers[:, :above], -y[:, None] * powers[:, 1:below]])
    stress, divisor = np.ones(count, object), (1 + x) ** (below - 1 if high == mp.inf else 0)
    for step in range(20):
        weighted = columns.T * (stress * (weight / divisor) ** 2)
        solution = list(mp.lu_solve((weighted @ columns).tolist(), (weighted @ y).tolist()))
        numerator, denominator = solution[:above], [mp.one, *solution[above:]]
        divisor = powers[:, :below] @ denominator
        errors = abs(powers[:, :above] @ numerator / divisor - y) * weight
        if step >= 4:  # Q has settled
            stress = stress * errors / max(errors)
    return numerator, denominator, max(errors)


def split(number: Any, bits: list[int]) -> list[Any]:
    """Pieces that add up to `number`. A short one can be multiplied by a whole number without rounding."""
    pieces: list[Any] = []
    for length in bits:
        rest = number - sum(pieces)
        with mp.workprec(length):
            pieces.append(+rest)
    return pieces


def table(name: str, rows: dict[int, list[Any]]) -> str:
    lines = [f"{name} = {{"]
    for width, numbers in rows.items():
        rounded = (float(np.dtype(f"float{width}").type(float(number))) for number in numbers)
        lines += [f"    {width}: (", *(f"        {number!r}," for number in rounded), "    ),"]
    return "\n".join([*lines, "}\n"])


def main() -> None:
    parts = [
        HEADER,
        "# Constants in pieces, all but the last of them short\n"
        + table("LN2", {32: split(mp.ln2, [15, 24]), 64: split(mp.ln2, [41, 53])})
        + table("HALF_PI", {32: split(mp.pi / 2, [11, 11, 11, 11, 24]), 64: split(mp.pi / 2, [30, 30, 30, 53])})
        + table("LOG10_2", {32: split(mp.log10(2), [15, 24]), 64: split(mp.log10(2), [41, 53])}),
        "# Constants as the nearest float and the rest\n"
        + "".join(
            table(name, {width: split(number, [bits, bits]) for width, bits in PRECISION.items()})
            for name, number in CONSTANTS.items()
        ),
    ]
    for fit in FITS:
        numerators, denominators = {}, {}
        for width, terms in fit.terms.items():
            numerators[width], denominators[width], error = minimax(fit, *terms)
            print(f"{fit.name:9} float{width}: {float(error * 2 ** PRECISION[width]):.2g} ulp")
        parts.append(f"# {fit.comment}\n{table(fit.name, numerators)}")
        if len(denominators[64]) > 1:
            parts[-1] += table(f"{fit.name}_DENOMINATOR", denominators)
    TABLE.write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
