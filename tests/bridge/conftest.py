import os
import shutil
import subprocess
import sys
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
    """The same, with the R package freshly installed and attached.

    It runs in a process of its own, since reticulate inside rpy2 never lets Python exit.
    """
    folder = tmp_path_factory.mktemp("r")
    install = ["R", "CMD", "INSTALL", "--no-docs", "--no-test-load", f"--library={folder}"]
    subprocess.run([*install, str(R_PACKAGE)], check=True)
    with subprocess.Popen(
        ["Rscript", str(Path(__file__).with_name("serve.R")), str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"RETICULATE_PYTHON": sys.executable},
    ) as server:

        def evaluate(code):
            (folder / "code.R").write_text(code)
            print(file=server.stdin, flush=True)
            assert server.stdout.readline() == "done\n"
            return r["readRDS"](str(folder / "value.rds"))

        yield evaluate
