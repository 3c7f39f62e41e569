import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark files, which the repository does not hold."""
    folder = Path(os.environ.get("CAPSTEXT_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set CAPSTEXT_DATA to their folder")
    return folder
