"""The two examples of Kallus (2019)."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from baldtr.arrays import Floats
from baldtr.datasets.simulation import Simulation
from baldtr.datasets.world import World
from baldtr.spec.regimes import dynamic, rule

ARM_CENTRES = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
_ANGLES = -2 * np.pi * np.arange(1, 6) / 5
CHEAPEST_AT = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / np.sqrt(2)


def kallus_dtr(n_steps: int = 3) -> Simulation:
    """The example behind the paper's Table 2: the regime does what usual care avoids.

    The paper does not give the action before step 1; here it is +1.
    """

    def process(world: World) -> None:
        x1, x2, action = world.normal(), world.normal(), np.ones(world.n)
        for _ in world.steps:
            world.measure(x1=x1, x2=x2)
            action = world.choose(expit(2 * (x1 + x2) * action), labels=(-1, 1))
            world.earn(5 * action + x1 + world.normal())
            x1, x2 = action + x1 + world.normal(), action + x2 + world.normal()

    regimes = {"contrary": rule("(x1 + x2) * A_lag1 < 0", then=1, otherwise=-1)}
    options = {"covariates": ["x1", "x2"], "initial_action": 1}
    propensity = "A ~ x1:A_lag1 + x2:A_lag1"
    return Simulation(f"kallus_dtr({n_steps})", process, 800, n_steps, regimes, options, propensity)


def _costs(x: Floats) -> Floats:
    return np.exp(1 - 1 / np.linalg.norm(x[:, None] - CHEAPEST_AT, axis=2))


def _cheapest(history: pd.DataFrame) -> Floats:
    return 1 + _costs(history[["x1", "x2"]].to_numpy()).argmin(axis=1)


def kallus_itr(fixed_covariates: int | None = None) -> Simulation:
    """A reconstruction of the example behind Table 1: one decision among five arms, and a cost.

    With a seed in `fixed_covariates`, every sample has the same 100 subjects, as in the paper, and
    the true value is theirs. Column `p` is the probability of the arm received.
    """

    def process(world: World) -> None:
        rng, size = world.rng, world.n
        if fixed_covariates is not None:
            rng, size = np.random.default_rng(fixed_covariates), 100
        x = ARM_CENTRES[rng.integers(5, size=size)] + rng.standard_normal((size, 2))
        x = np.resize(x, (world.n, 2))
        chances = softmax(-((x[:, None] - ARM_CENTRES) ** 2).sum(axis=2) / 2, axis=1)
        world.measure(x1=x[:, 0], x2=x[:, 1])
        own = (np.arange(world.n), world.choose(chances, labels=(1, 2, 3, 4, 5)).astype(int) - 1)
        world.note("p", chances[own])
        world.earn(_costs(x)[own] + world.normal())

    regimes, options = {"cheapest": dynamic(_cheapest)}, {"covariates": ["x1", "x2"]}
    return Simulation("kallus_itr", process, 100, 1, regimes, options, "A ~ x1 + x2")
