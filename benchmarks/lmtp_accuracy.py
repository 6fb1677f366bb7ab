"""Put the accuracy designs through lmtp, and the default method through the same samples.

Usage: python benchmarks/lmtp_accuracy.py [--reuse]

Needs Rscript with lmtp, earth and ranger. Each design's last regime is estimated. `--reuse` keeps
the lmtp fits saved by an earlier run, which do not depend on baldtr's estimators.
"""

import sys
import warnings

import designs
import pandas as pd
from lmtp_runner import run_lmtp
from timing import RESULTS, save

import baldtr as bd
from baldtr.api.simulation_study import performance
from baldtr.datasets import Simulation

SIMULATIONS = designs.PAPER + designs.ONE_MODEL_RIGHT + designs.BOTH_WRONG + designs.WEAK_OVERLAP
SAMPLES = {"glm": 20, "flexible": 8}
SAMPLES_IF_SLOW = {"glm": 5, "flexible": 3}


def lmtp_fits(simulation: Simulation, library: str) -> pd.DataFrame:
    slow = simulation.n_steps >= 20 or len(simulation.options["covariates"]) > 20
    print(simulation.name, library, flush=True)
    fits = run_lmtp(simulation, library, (SAMPLES_IF_SLOW if slow else SAMPLES)[library])
    return fits.assign(design=simulation.name, library=library)


def compare(simulation: Simulation, fits: pd.DataFrame) -> pd.DataFrame:
    """Neither side is told the right propensity model."""
    name, regime = list(simulation.regimes.items())[-1]
    truth = simulation.true_value(regime, n=400_000)
    most = fits["library"].value_counts().max()
    ours = pd.concat(
        bd.evaluate(simulation.trajectories(seed=[0, k]), regime).tidy() for k in range(most)
    )
    tables = []
    for library, theirs in fits.groupby("library", sort=False):
        both = pd.concat([theirs.assign(method="lmtp"), ours[: len(theirs)]])
        both = both.assign(quantity="value", regime=name, subgroup="", truth=truth)
        table = performance(both, len(theirs))[
            ["method", "replications", "bias", "rmse", "coverage"]
        ]
        tables.append(table.assign(design=simulation.name, library=library))
    return pd.concat(tables).set_index(["design", "library"]).reset_index()


if __name__ == "__main__":
    warnings.simplefilter("ignore", bd.BaldtrWarning)
    saved = RESULTS / "lmtp_fits.csv"
    if "--reuse" not in sys.argv:
        parts = []
        for simulation in SIMULATIONS:
            libraries = SAMPLES if simulation.n_steps <= 20 else ["glm"]
            parts += [lmtp_fits(simulation, library) for library in libraries]
            pd.concat(parts).to_csv(saved, index=False, float_format="%.5g")
    by_design = pd.read_csv(saved).groupby("design")
    save(pd.concat(compare(one, by_design.get_group(one.name)) for one in SIMULATIONS), "lmtp")
