import os
import shutil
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


@pytest.fixture(scope="session")
def r():
    """Evaluates R code in this process, through rpy2."""
    if not shutil.which("Rscript"):
        pytest.skip("needs Rscript on PATH")
    os.environ.setdefault("RPY2_CFFI_MODE", "ABI")
    try:
        return pytest.importorskip("rpy2.robjects").r
    except OSError as error:  # see "R objects in Python" in docs/r.md
        pytest.skip(f"rpy2 cannot load R: {error}")
