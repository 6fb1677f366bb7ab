import os
import shutil
import subprocess
from pathlib import Path

import pytest

R_PACKAGE = Path(__file__).parents[2] / "R"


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


@pytest.fixture(scope="session")
def r_package(r, tmp_path_factory):
    """The same, with the R package freshly installed and attached."""
    library = tmp_path_factory.mktemp("library")
    command = ["R", "CMD", "INSTALL", "--no-docs", "--no-test-load", f"--library={library}"]
    subprocess.run([*command, str(R_PACKAGE)], check=True)
    r["library"]("baldtr", **{"lib.loc": str(library)})
    return r
