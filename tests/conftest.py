import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("BAYESRAPM_DATA"):
        pytest.skip("set BAYESRAPM_DATA to a folder of real seasons")
    return Path(os.environ["BAYESRAPM_DATA"])
