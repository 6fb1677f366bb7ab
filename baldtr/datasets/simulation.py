"""A simulator together with how to read its frames, the regimes to ask about, and their truth."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from baldtr.data.trajectories import Trajectories
from baldtr.datasets.world import World
from baldtr.errors import require_choice, require_count
from baldtr.spec.regimes import Regime, as_regime

TRUTH_CHUNK = 50_000


@dataclass(frozen=True)
class Simulation:
    """A data-generating process whose regimes' values are known."""

    name: str
    process: Callable[[World], None] = field(repr=False)
    n: int
    """The usual number of subjects."""
    n_steps: int
    regimes: dict[str, Regime]
    options: dict[str, Any]
    """The arguments of `Trajectories` for its frames."""
    propensity: Any = None
    """A correct propensity model, where the recorded columns allow one."""

    def sample(self, n: int | None = None, seed: Any = 0) -> pd.DataFrame:
        """A long frame of subjects under usual care."""
        return self._run(self.n if n is None else n, seed, None).frame()

    def trajectories(self, n: int | None = None, seed: Any = 0) -> Trajectories:
        return Trajectories(self.sample(n, seed), **self.options)

    def true_value(self, regime: Any, by: str | None = None, n: int = 1_000_000) -> Any:
        """The mean over `n` subjects simulated under a regime, or one of `regimes` by name.

        With `by`, a baseline column, it is a series with one value per subgroup.
        """
        if isinstance(regime, str):
            require_choice("regime", regime, self.regimes)
            regime = self.regimes[regime]
        parts = []
        for chunk in range(-(-n // TRUTH_CHUNK)):
            world = self._run(min(n, TRUTH_CHUNK), [chunk, 2**31], as_regime(regime))
            weight = world.fixed.get(self.options.get("sampling_weight", ""), 1.0)
            sums = pd.DataFrame({"total": world.total * weight, "weight": weight})
            parts.append(sums.groupby(world.fixed[by] if by else np.zeros(world.n)).sum())
        sums = pd.concat(parts).groupby(level=0).sum()
        values = sums["total"] / sums["weight"]
        return values if by else float(values.iloc[0])

    def _run(self, n: int, seed: Any, regime: Regime | None) -> World:
        require_count("`n`", n, 2)
        world = World(n, np.random.default_rng(seed), self.n_steps, self.options, regime)
        self.process(world)
        return world
