"""The backward recursion: at each stage, regress the reward plus the next value on the history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baldtr.arrays import Floats
from baldtr.nuisance.outcome import OutcomeFit, RidgeFit
from baldtr.nuisance.stages import Stage
from baldtr.spec.target import Target

Fitter = Callable[[Floats], OutcomeFit]


@dataclass(frozen=True, eq=False)
class StageFit:
    stage: Stage
    fits: list[OutcomeFit]
    """Each is fitted to what those before it leave unexplained."""
    value: Floats
    residual: Floats
    variance: float
    """Of the response."""

    @property
    def regime(self) -> Target:
        return self.fits[0].regime

    @property
    def ridge(self) -> RidgeFit | None:
        return self.fits[-1] if isinstance(self.fits[-1], RidgeFit) else None

    @cached_property
    def unexplained(self) -> Floats:
        """One minus each row's leverage."""
        return np.prod([1 - fit.leverage for fit in self.fits], axis=0).clip(0, 1)

    @cached_property
    def noise(self) -> float:
        """The residual variance."""
        mass = self.stage.mass
        freedom = mass @ self.unexplained
        return float(mass @ self.residual**2 / freedom) if freedom > 1e-6 else 0.0

    @cached_property
    def error(self) -> Floats:
        """Residuals restored to the size of the noise.

        A row that draws the fit most of the way to itself says little of its own noise, so it
        takes part of the stage's.
        """
        divisor = np.maximum(self.unexplained, 0.5)
        squares = self.residual**2 / divisor + (1 - self.unexplained / divisor) * self.noise
        return np.copysign(np.sqrt(squares), self.residual)


def backward(
    stages: Sequence[Stage], fitters: Callable[[Stage], Sequence[Fitter]]
) -> list[StageFit]:
    """`stages` may stop short of the last step, for the value up to an earlier one."""
    responses = [stage.reward.copy() for stage in stages]
    result = []
    for stage in reversed(stages):
        residual, fits = responses[stage.index], []
        for fitter in fitters(stage):
            fits.append(fitter(residual))
            residual = (residual - fits[-1].fitted) * stage.stays
        value = np.sum([fit.value for fit in fits], axis=0)
        if stage.parent is not None:
            responses[stage.parent][stage.parent_rows] += value
        variance = float(responses[stage.index][stage.stays].var())
        result.append(StageFit(stage, fits, value, residual, variance))
    return result[::-1]
