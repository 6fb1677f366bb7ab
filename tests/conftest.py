import os
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def reference_frame():
    """Reads one of the public data sets that are kept outside the project."""

    def read(name):
        folder = os.environ.get("BALDTR_REFERENCE_DATA")
        if not folder:
            pytest.skip("BALDTR_REFERENCE_DATA is not set")
        return pd.read_csv(Path(folder) / f"{name}.csv")

    return read
