"""SciPy's optimizers take our derivatives as they are, and reach NIST's certified answers."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy import pi
from scipy.optimize import least_squares, minimize

import autograd as ag
from autograd import atan, cos, exp, sin


def rational(b, x):
    split = len(b) // 2 + 1
    return np.polyval(b[:split][::-1], x) / (1 + x * np.polyval(b[split:][::-1], x))


def enso(b, x):
    waves = [(12, b[1], b[2]), b[3:6], b[6:9]]
    return b[0] + sum(c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period) for period, c, s in waves)


def gauss(b, x):
    return b[0] * exp(-b[1] * x) + sum(h * exp(-((x - mid) ** 2) / width**2) for h, mid, width in (b[2:5], b[5:8]))


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    **dict.fromkeys(["BoxBOD", "Misra1a"], lambda b, x: b[0] * (1 - exp(-b[1] * x))),
    **dict.fromkeys(["Chwirut1", "Chwirut2"], lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x)),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": enso,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    **dict.fromkeys(["Gauss1", "Gauss2", "Gauss3"], gauss),
    **dict.fromkeys(["Hahn1", "Kirby2", "Thurber"], rational),
    **dict.fromkeys(
        ["Lanczos1", "Lanczos2", "Lanczos3"], lambda b, x: sum(h * exp(-k * x) for h, k in b.reshape(3, 2))
    ),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - atan(b[2] / (x - b[3])) / pi,
}


def correct_digits(name):
    """Fit one of NIST's Statistical Reference Datasets from its second start."""
    path = Path(os.environ.get("GLASSGRAD_DATA", ""), "nist-strd", f"{name}.dat")
    if not path.exists():
        pytest.skip("set GLASSGRAD_DATA to a folder that holds NIST's nonlinear regression files in nist-strd/")
    start, certified = np.array(
        re.findall(r"b\d+ += +\S+ +(\S+) +(\S+)", path.read_text()[path.read_text().index("Start 1") :]), float
    ).T
    y, *xs = np.loadtxt(path, skiprows=60, unpack=True)
    y = np.log(y) if name == "Nelson" else y

    def residuals(b):
        return MODELS[name](b, *xs) - y

    programs = ag.compile(residuals, start), ag.compile(ag.jacobian(residuals), start)
    fit = least_squares(programs[0], start, programs[1], ftol=1e-15, xtol=1e-15, gtol=1e-15, max_nfev=10000)
    return -np.log10(np.abs(fit.x / certified - 1).max())


@pytest.mark.parametrize("name", sorted(MODELS))
def test_nist(name):
    assert correct_digits(name) >= 6


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "Newton-CG", "trust-exact"])
def test_minimize(method, compiled):
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start = np.array([1.3, 0.7, 0.8, 1.9])
    fun, hess = (
        ag.compile(f, start) if compiled else f for f in (ag.value_and_grad(rosenbrock), ag.hessian(rosenbrock))
    )
    found = minimize(fun, start, jac=True, hess=None if "BFGS" in method else hess, method=method, tol=1e-10)
    assert found.x == pytest.approx(np.ones(4), abs=1e-5)
