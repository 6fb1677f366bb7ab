"""Time the same analysis from Python and from R, once Python has started.

    python benchmarks/r_overhead.py

Needs Rscript on PATH, with the R package installed. Each language runs in a fresh process.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

import baldtr as bd

REPEATS = {100_000: 3, 1_000_000: 1}


def analyse(visits: pd.DataFrame) -> float:
    data = bd.Trajectories(
        visits, event="died", covariates=["cd4", "viral_load"], baseline=["age", "sex"],
        censored="dropout", absorbing=1, initial_action=0,
    )  # fmt: skip
    regimes = {"never": bd.static(0), "late": bd.rule("cd4 < 350")}
    fit = bd.evaluate(data, regimes, propensity="A ~ cd4 + viral_load + age")
    return float(fit.tidy()["estimate"].iloc[1])


def time_in_python(file: str, repeats: int) -> None:
    warnings.simplefilter("ignore", bd.BaldtrWarning)
    visits = pd.read_csv(file)
    analyse(visits[visits["id"] <= 1000])
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        estimate = analyse(visits)
        print(time.perf_counter() - wall, time.process_time() - cpu, estimate, sep=",")


def best_times(command: list[str]) -> pd.Series:
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable}
    printed = subprocess.check_output(command, env=environment, text=True)
    return pd.read_csv(io.StringIO(printed), names=["wall", "cpu", "estimate"]).min()


def compare(rows: int, repeats: int) -> None:
    visits = bd.datasets.cohort_simulation().sample(rows // 4)
    visits = visits[visits["id"] <= visits["id"].iloc[rows - 1]]
    with tempfile.TemporaryDirectory() as folder:
        arguments = [str(Path(folder) / "visits.csv"), str(repeats)]
        visits.to_csv(arguments[0], index=False)
        python = best_times([sys.executable, __file__, "--time", *arguments])
        r = best_times(["Rscript", str(Path(__file__).with_suffix(".R")), *arguments])
    assert abs(r["estimate"] - python["estimate"]) < 1e-10
    for clock in ("wall", "cpu"):
        print(
            f"{len(visits):>9,} rows, {clock:>4}: Python {python[clock]:6.2f} s, "
            f"R {r[clock]:6.2f} s, ratio {r[clock] / python[clock]:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", nargs=2, help=argparse.SUPPRESS)
    if worker := parser.parse_args().time:
        time_in_python(worker[0], int(worker[1]))
    else:
        for size, count in REPEATS.items():
            compare(size, count)
