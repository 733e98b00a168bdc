import pytest

from tests.autograd.support import WAYS


@pytest.fixture(params=WAYS, ids=lambda way: way.__name__)
def run(request):
    """`run(f, *args)` gives the value and each gradient. A test that takes it runs eager and compiled."""
    return request.param
