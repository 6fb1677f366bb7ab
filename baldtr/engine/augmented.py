"""Estimates that use an outcome model, and their errors."""

from collections.abc import Hashable, Sequence

import numpy as np

from baldtr.arrays import Floats
from baldtr.engine.backward import StageFit
from baldtr.engine.estimate import Estimate, by_unit
from baldtr.engine.followers import allowances
from baldtr.engine.inverse import propensity_influence
from baldtr.engine.study import Study
from baldtr.nuisance.outcome import RidgeFit
from baldtr.nuisance.ratios import Ratios


def effective_weights(
    fits: Sequence[StageFit], start: Floats, weights: Sequence[Floats]
) -> tuple[list[Floats], dict[Hashable, Floats]]:
    """The signed weights that the estimate puts on each reward, and the bias they leave open."""
    effective: list[Floats] = []
    imbalance: dict[Hashable, Floats] = {}
    for fit in fits:
        incoming, own = fit.stage.incoming(start, effective), weights[fit.stage.index]
        for part in reversed(fit.fits):
            own = own + part.implied_weights(incoming, own)
            if isinstance(part, RidgeFit):
                scale = np.sqrt(fit.noise) / start.sum()
                imbalance[fit.stage.index] = scale * part.open_bias(incoming, own)
        effective.append(own)
    return effective, imbalance


def augmented_estimate(
    study: Study,
    fits: Sequence[StageFit],
    start: Floats,
    weights: Sequence[Floats],
    ess: float,
    ratios: Ratios | None = None,
) -> Estimate:
    """With `ratios`, the weights are inverse probabilities whose models add to the error."""
    total = start.sum()
    plug_in = start @ fits[0].value / total
    corrections = [weights[fit.stage.index] * fit.residual for fit in fits]
    effective, imbalance = effective_weights(fits, start, weights)
    imbalance |= allowances(fits, start, effective, study.data.is_risk)
    influence = start * (fits[0].value - plug_in)
    of_values, variance = influence**2, np.zeros(len(start))
    for fit, own in zip(fits, effective, strict=True):
        influence[fit.stage.subjects] += own * fit.error
        variance[fit.stage.subjects] += own**2 * fit.noise
    if not variance.any():  # with nothing to explain, as with no events, only the weights count
        variance = fits[-1].stage.spread(effective[-1], len(start)) ** 2
    if ratios is not None:
        stages = [fit.stage for fit in fits]
        sensitivity = [s.spread(c, len(start)) for s, c in zip(stages, corrections, strict=True)]
        influence += propensity_influence(stages, ratios, sensitivity)[0]
    value = plug_in + sum(part.sum() for part in corrections) / total
    parts, df = by_unit(influence / total, variance, study.unit, of_values)
    return Estimate(float(value), parts, df, ess, imbalance)
