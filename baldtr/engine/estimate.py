"""An estimate with all that inference needs to know of its error."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from baldtr.arrays import Floats, Ints
from baldtr.numerics.linalg import effective_size

LEAST_DF = 2.0


@dataclass(frozen=True)
class Estimate:
    """The error is a sum of independent parts, so that a covariance is an inner product."""

    value: float
    influence: Floats
    """One part per subject, cluster or bootstrap replicate."""
    df: float
    ess: float
    imbalance: dict[Hashable, Floats] = field(default_factory=dict)
    """One part per feature: the bias that its imbalance would leave, at one prior deviation."""

    def covariance(self, other: "Estimate") -> float:
        shared = (
            part @ other.imbalance[key]
            for key, part in self.imbalance.items()
            if key in other.imbalance
        )
        return float(self.influence @ other.influence + sum(shared))

    @property
    def std_error(self) -> float:
        return float(np.sqrt(self.covariance(self)))


def combine(value: float, slopes: Sequence[float], estimates: Sequence[Estimate]) -> Estimate:
    """A smooth function of estimates, by the delta method."""
    imbalance: dict[Hashable, Floats] = {}
    influence = np.zeros(len(estimates[0].influence))
    for slope, estimate in zip(slopes, estimates, strict=True):
        influence = influence + slope * estimate.influence
        for key, part in estimate.imbalance.items():
            imbalance[key] = imbalance.get(key, 0) + slope * part
    variances = (np.array(slopes) * [estimate.std_error for estimate in estimates]) ** 2
    df = pooled_df(variances, np.array([estimate.df for estimate in estimates]))
    return Estimate(value, influence, df, min(one.ess for one in estimates), imbalance)


def pooled_df(variances: Floats, dfs: Floats) -> float:
    """Satterthwaite's rule, but no higher than the best part's, since the parts share subjects."""
    if not variances.sum() > 0:
        return float(dfs.max())
    return float(min(dfs.max(), 1 / ((variances / variances.sum()) ** 2 / dfs).sum()))


def by_unit(
    influence: Floats, variance: Floats, unit: Ints, variance_of_values: Floats | float = 0.0
) -> tuple[Floats, float]:
    """Sum subjects' influence within clusters, and find the degrees of freedom.

    `variance` is what each subject's rewards would add under equal noise; the more uneven, the
    fewer. Clusters are counted by it alone, since those with no weight say nothing of that noise.
    """
    if unit.max() + 1 == len(unit):
        return influence, max(effective_size(variance + variance_of_values), LEAST_DF)
    pull = np.bincount(unit, np.sqrt(variance)).astype(float)
    # A cluster draws the fit towards itself by about its share, which hides that much of its error.
    share = np.minimum(pull / max(pull.sum(), np.finfo(float).tiny), 0.9)
    df = max(effective_size(pull**2) - 1, 1.0)
    return np.bincount(unit, influence) / np.sqrt(1 - share), df
