"""The hardware and the versions that a run used."""

import os
import platform
from importlib import metadata

from autograd.compiler.llvm.target import host

PACKAGES = "glassgrad", "numpy", "llvmlite", "micrograd", "jax", "torch", "casadi", "scikit-learn"


def describe():
    target, installed = host(), {each.name.lower(): each.version for each in metadata.distributions()}
    return {
        "hardware": f"{platform.system()} on {platform.machine()} ({target.cpu}), {os.cpu_count()} cores, "
        f"{8 * target.vector_bytes}-bit vectors",
        "versions": {"Python": platform.python_version()}
        | {name: installed[name] for name in PACKAGES if name in installed},
    }
