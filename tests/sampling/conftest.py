import pytensor
import pytest


@pytest.fixture
def uncompiled():
    """Have PyTensor run graphs in Python, where it would compile them with Numba."""
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield
