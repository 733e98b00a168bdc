"""Powers and roots. pow is exp(y log |x|).

exp turns an absolute error into a relative one, and its argument reaches 745. So the logarithm and the product need
ten more bits than a float has, and each is carried as a sum of two floats.
"""

from __future__ import annotations

import math

from autograd.compiler.llvm.elementary import libm
from autograd.compiler.llvm.elementary.coefficients import LN2, LONG_LOG
from autograd.compiler.llvm.elementary.exponentials import SATURATED, exp
from autograd.compiler.llvm.elementary.logarithms import decompose, log
from autograd.compiler.llvm.elementary.registers import Floats


def long_log(x: Floats) -> tuple[Floats, Floats]:
    """log(x) = k log 2 + 2s + 2s³/3 + ..., as a head and the rest. See logarithms.py for k, f and s."""
    k, f = decompose(x)
    inverse = 1.0 / (f + 2.0)
    s = f * inverse
    s_head = s.head()
    remainder = (-s_head).times_plus(f.head(), s_head.times_plus(-2.0, f))  # of f / (2 + f)
    s_rest = (-s_head).times_plus(f - f.head(), remainder) * inverse

    square, head_square = s * s, s_head * s_head
    cube = head_square.head() * s_head
    cube_rest = s_rest.times_plus(s.times_plus(s + s_head, head_square), (head_square - head_square.head()) * s_head)
    cubic = (cube * (2 / 3)).head()
    cubic_rest = cubic.times_plus(-1.5, cube) + cube_rest

    ln2, ln2_rest = LN2[x.width]
    total, first_loss = (k * ln2).plus_exactly(s_head + s_head)
    total, second_loss = total.plus_exactly(cubic)
    rest = cubic_rest.times_plus(2 / 3, s_rest.times_plus(2.0, k.times_plus(ln2_rest, first_loss + second_loss)))
    rest = (square * square * s).times_plus(square.polynomial(LONG_LOG[x.width]), rest)
    head = (total + rest).head()
    return head, (total - head) + rest


def power(x: Floats, y: Floats) -> Floats:
    size = abs(x)
    head, rest = long_log(size)
    exponent, tail = (y.head() * head).plus_exactly(y.times_plus(rest, (y - y.head()) * head))
    extreme = (size.compare("oeq", 0.0) | size.compare("ueq", math.inf)) & y.compare("une", 0.0)
    exponent = extreme.choose((size - 1.0) * math.inf * y, exponent)  # log |x| is -inf, inf or NaN
    out = exp(exponent, (abs(exponent) < SATURATED[x.width]).choose(tail, 0.0))

    rounded, parity = y.nearest_whole(1.0)
    signed = rounded.compare("oeq", y).choose(
        out.flipped(parity & x.bits() >> x.width - 1), ((x < 0.0) & (x > -math.inf)).choose(math.nan, out)
    )
    return libm.patch(signed, abs(y).compare("uge", 2.0 ** (x.fraction - 1)), "pow", x, y)  # too large to round so


def cbrt(x: Floats) -> Floats:
    """A rough root, and one step of Newton's method."""
    size = abs(x)
    rough = exp(log(size) * (1 / 3))
    root = (size / (rough * rough) - rough).times_plus(1 / 3, rough)
    return ((size > 0.0) & (size < math.inf)).choose(root.with_sign_of(x), x)


def hypot(x: Floats, y: Floats) -> Floats:
    """Scaled by a power of 2 where the squares could overflow or vanish. An infinite side hides a NaN, as in C."""
    limit, factor = 2.0 ** int(0.4 * x.bias), 2.0 ** int(0.7 * x.bias)
    size = abs(x) + abs(y)
    huge, tiny = size > limit, size < 1 / limit
    scale = huge.choose(1 / factor, tiny.choose(factor, 1.0))
    a, b = x * scale, y * scale
    length = a.times_plus(a, b * b).sqrt() * huge.choose(factor, tiny.choose(1 / factor, 1.0))
    return (abs(x).compare("oeq", math.inf) | abs(y).compare("oeq", math.inf)).choose(math.inf, length)
