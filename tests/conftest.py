import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, named by GIATI_DATA."""
    if "GIATI_DATA" not in os.environ:
        pytest.skip("set GIATI_DATA to the folder of public corpora")
    return Path(os.environ["GIATI_DATA"]).resolve()
