import signal

import pytest

from autograd.compiler import backend


@pytest.fixture(params=["native", "interpreted"])
def either_backend(request, monkeypatch):
    """Run a test on machine code, and again as if llvmlite were absent."""
    if request.param == "interpreted":
        monkeypatch.setattr(backend, "_obstacles", {"first": "a test"})
        backend.has_llvm.cache_clear()
        request.addfinalizer(backend.has_llvm.cache_clear)
    else:
        pytest.importorskip("llvmlite")
    assert backend.has_llvm() == (request.param == "native")


@pytest.fixture(autouse=True, scope="session")
def hearing_ctrl_c():
    """A job that a shell starts in the background ignores it, and a test that sends one would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
