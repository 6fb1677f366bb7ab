import os
import subprocess
import sys
from pathlib import Path

import pytest

R_PACKAGE = Path(__file__).parents[2] / "R"


@pytest.fixture(scope="session")
def r_package(r, tmp_path_factory):
    """Evaluates R code with the R package freshly installed and attached.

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
