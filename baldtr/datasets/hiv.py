"""A simulated HIV cohort, for examples. No row comes from a real patient."""

from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.special import expit

from baldtr.datasets.simulation import Simulation
from baldtr.datasets.world import World
from baldtr.spec.regimes import rule, static


def _process(world: World) -> None:
    age = np.round(18 + world.rng.gamma(4, 5.5, world.n))
    male = world.flip(0.6)
    world.baseline(age=age.astype(int), sex=np.where(male == 1, "male", "female"))
    decades = (age - 40) / 10
    set_point = 4.4 + 0.15 * male + world.normal(0.6)
    root_cd4 = 22 - 1.5 * (set_point - 4.4) - 0.5 * decades + world.normal(4)
    art = np.zeros(world.n)
    for _ in world.steps:
        cd4 = np.round(np.maximum(root_cd4, 3) ** 2)
        viral_load = np.round(np.maximum(set_point - 2.4 * art + world.normal(0.35), 1.3), 1)
        world.measure(cd4=cd4.astype(int), viral_load=viral_load)
        starting = expit(-1.5 - (cd4 - 450) / 220 + 0.4 * (viral_load - 4.4) + 0.1 * decades)
        art = world.choose(np.maximum(art, starting), free=art == 0)
        world.lose("dropout", expit(-3.1 - 0.5 * art - 0.25 * decades - (cd4 - 450) / 600))
        frailty = 0.16 * (20 - np.sqrt(cd4)) + 0.2 * (viral_load - 4.4) + 0.35 * decades
        world.stop("died", expit(-3.3 + frailty - 0.4 * art), counts=True)
        drift = np.where(art == 1, 0.12 * (28 - root_cd4), -0.9 - 0.5 * (viral_load - 4.4))
        root_cd4 = root_cd4 + drift + world.normal(1.3)


def cohort_simulation() -> Simulation:
    """The process behind `cohort`, whose frames call the patient, visit and therapy id, t and A."""
    regimes = {"never": static(0), "late": rule("cd4 < 350"), "early": rule("cd4 < 500")}
    options = {
        "event": "died",
        "covariates": ["cd4", "viral_load"],
        "baseline": ["age", "sex"],
        "censored": "dropout",
        "absorbing": 1,
        "initial_action": 0,
    }
    return Simulation("cohort", _process, 2000, 6, regimes, options, "A ~ cd4 + viral_load + age")


def generate_cohort() -> pd.DataFrame:
    """Make the frame that `cohort` reads."""
    frame = cohort_simulation().sample().rename(columns={"id": "patient", "t": "visit", "A": "art"})
    columns = ["patient", "visit", "age", "sex", "cd4", "viral_load", "art", "dropout", "died"]
    return frame[columns].astype({"art": int})


def cohort() -> pd.DataFrame:
    """2,000 simulated patients with HIV, at up to six visits half a year apart.

    The columns are `patient`, `visit`, `age`, `sex`, `cd4` (cells per µL), `viral_load` (log10
    copies per mL), `art` (therapy, never stopped), `dropout` and `died` (before the next visit).
    """
    with (files("baldtr.datasets") / "cohort.csv").open() as file:
        return pd.read_csv(file)
