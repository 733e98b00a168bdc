import pytest

from autograd.compiler import backend, descent, runners


@pytest.fixture(params=["native", "interpreted"])
def either_backend(request, monkeypatch):
    """Run a test on machine code, and again as if llvmlite were absent."""
    if request.param == "interpreted":
        for module in (descent, runners):
            monkeypatch.setattr(module, "has_llvm", lambda: False)
    elif not backend.has_llvm():
        pytest.skip("llvmlite is not installed")
