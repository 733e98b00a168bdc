"""The hardware and the versions that a run used."""

import os
import platform
from importlib import metadata

from autograd.compiler.llvm import target

PACKAGES = "glassgrad", "numpy", "llvmlite", "micrograd", "jax", "torch", "casadi", "scikit-learn"


def hold_to_avx2():
    """Make glassgrad compile for this processor as if it had no AVX-512. Call it before anything is compiled."""
    host = target.host()
    features = host.features.replace("+avx512", "-avx512").replace("+avx10", "-avx10")
    held = target.Target.describe(host.triple, host.cpu, features)
    target.host = lambda: held


def vectors(held=False):
    """The name of the widest vectors that glassgrad uses, or would use after `hold_to_avx2`."""
    features = target.host().features.split(",")
    if "+avx512f" in features and not held:
        return "AVX-512"
    return "AVX2" if "+avx2" in features else f"{8 * target.host().vector_bytes}-bit vectors"


def describe(*remarks):
    installed = {each.name.lower(): each.version for each in metadata.distributions()}
    system = f"{platform.system()} on {platform.machine()} ({target.host().cpu})"
    return {
        "hardware": ", ".join([system, f"{os.cpu_count()} cores", vectors(), *remarks]),
        "versions": {"Python": platform.python_version()}
        | {name: installed[name] for name in PACKAGES if name in installed},
    }
