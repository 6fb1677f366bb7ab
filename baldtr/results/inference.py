"""Intervals, contrasts and tests, from estimates and their covariance alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.special import fdtrc, logit, ndtr, stdtr, stdtrit

from baldtr.arrays import Floats, Ints
from baldtr.engine.estimate import Estimate, pooled_df

SCALES = ("difference", "ratio", "odds_ratio")
SIMULATED_MAXIMA = 100_000
# With fewer weighted events than about this, their observed spread is not trusted alone.
FEW_EVENTS = 2


@dataclass(frozen=True)
class Joint:
    """Estimates that share a sample."""

    values: Floats
    covariance: Floats
    df: Floats
    ess: Floats
    is_risk: bool

    @classmethod
    def of(cls, estimates: Sequence[Estimate], is_risk: bool) -> "Joint":
        covariance = np.zeros((len(estimates), len(estimates)))
        for j, k in combinations_with_replacement(range(len(estimates)), 2):
            covariance[j, k] = covariance[k, j] = estimates[j].covariance(estimates[k])
        values, df, ess = np.array([(one.value, one.df, one.ess) for one in estimates]).T
        return cls(values, covariance, df, ess, is_risk)

    def part(self, chosen: Ints) -> "Joint":
        covariance = self.covariance[np.ix_(chosen, chosen)]
        return Joint(
            self.values[chosen], covariance, self.df[chosen], self.ess[chosen], self.is_risk
        )

    @property
    def std_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    def df_of(self, slopes: Floats) -> float:
        """The degrees of freedom of a linear combination."""
        return pooled_df((slopes * self.std_errors) ** 2, self.df)

    def table(self, level: float, simultaneous: bool) -> pd.DataFrame:
        low, high = self._limits(_pointwise(level, self.covariance) if simultaneous else level)
        return _frame(self.values, self.std_errors, low, high, ess=self.ess)

    def contrasts(
        self, reference: int, scale: str, level: float, simultaneous: bool
    ) -> pd.DataFrame:
        """Every other estimate against one. Ratios get their intervals on the log scale."""
        others = np.delete(np.arange(len(self.values)), reference)
        linked, slope = self._link(scale, reference)
        covariance = _of_differences(self.covariance * np.outer(slope, slope), others, reference)
        pairs = (np.array([other, reference]) for other in others)
        df = np.array([self.part(pair).df_of(slope[pair] * [1, -1]) for pair in pairs])
        gap, error = linked[others] - linked[reference], np.sqrt(np.diag(covariance).clip(0))
        level = _pointwise(level, covariance) if simultaneous else level
        critical = stdtrit(df, (1 + level) / 2)
        below = above = critical * error
        if self.is_risk and scale == "difference":
            below, above = self._recovered_margins(others, reference, level)
        margin = np.where(gap > 0, below, above)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.where(np.abs(gap) <= self._rounding, 0, np.abs(gap) * critical / margin)
        p_value = 2 * stdtr(df, -statistic)
        if scale == "difference":
            return _frame(gap, error, gap - below, gap + above, p_value=p_value)
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([gap, gap - below, gap + above])
        return _frame(ratio, ratio * error, low, high, p_value=p_value)

    def equality_test(self) -> dict[str, float]:
        """Hotelling's test that all the values are equal."""
        gaps = self.values[1:] - self.values[0]
        if np.isnan(gaps).any():
            return dict.fromkeys(("statistic", "df", "df_residual", "p_value"), np.nan)
        covariance = _of_differences(self.covariance, np.arange(1, len(self.values)), 0)
        variances, axes = np.linalg.eigh(covariance)
        kept = variances > 1e-9 * np.diag(self.covariance).max()
        rank = max(int(kept.sum()), 1)
        residual = max(float(np.median(self.df)) - rank + 1, 1)
        wald = float(((gaps @ axes)[kept] ** 2 / variances[kept]).sum())
        statistic = wald / rank * residual / (residual + rank - 1)
        p_value = float(fdtrc(rank, residual, statistic))
        return {"statistic": statistic, "df": rank, "df_residual": residual, "p_value": p_value}

    @property
    def _rounding(self) -> float:
        return 1e-12 * float(np.nan_to_num(np.abs(self.values)).max())

    def _limits(self, level: float) -> tuple[Floats, Floats]:
        critical, value = stdtrit(self.df, (1 + level) / 2), self.values
        if not self.is_risk:
            return value - critical * self.std_errors, value + critical * self.std_errors
        # Wilson's interval, on the number of independent subjects that would give this error.
        spread = value * (1 - value)
        events = self.ess * np.minimum(value, 1 - value)
        trust = events / (events + FEW_EVENTS)
        with np.errstate(divide="ignore", invalid="ignore"):
            observed = np.where(spread > 1e-12, np.diag(self.covariance) / spread, 0)
            per_subject = np.maximum(observed, trust * observed + (1 - trust) / self.ess.clip(1))
        pull = critical**2 * per_subject
        centre = (value + pull / 2) / (1 + pull)
        half = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
        # At a risk of 0 or 1 there is no spread to scale, so the error itself sets the reach.
        reach = np.where(spread > 1e-12, 0, critical * self.std_errors)
        low = np.minimum(centre - half, value - reach)
        high = np.maximum(centre + half, value + reach)
        return low.clip(0, value), high.clip(value, 1)

    def _recovered_margins(
        self, others: Ints, reference: int, level: float
    ) -> tuple[Floats, Floats]:
        """Newcombe's margins for a difference of risks, from each risk's own interval."""
        low, high = self._limits(level)
        down, up = self.values - low, high - self.values
        scale = self.std_errors[others] * self.std_errors[reference]
        shared = self.covariance[others, reference]
        correlation = np.divide(shared, scale, out=np.zeros(len(others)), where=scale > 0)

        def joined(own: Floats, theirs: float) -> Floats:
            return np.sqrt((own**2 + theirs**2 - 2 * correlation * own * theirs).clip(0))

        return joined(down[others], up[reference]), joined(up[others], down[reference])

    def _link(self, scale: str, reference: int) -> tuple[Floats, Floats]:
        """The values on the scale on which a contrast is a difference, and the slopes there."""
        if scale == "difference":
            return self.values, np.ones(len(self.values))
        if scale == "ratio":
            values = np.where(self.values * self.values[reference] > 1e-24, self.values, np.nan)
            return np.log(np.abs(values)), 1 / values
        values = np.where(self.values * (1 - self.values) > 1e-12, self.values, np.nan)
        return logit(values), 1 / (values * (1 - values))


def _frame(
    estimate: Floats, error: Floats, low: Floats, high: Floats, **more: Floats
) -> pd.DataFrame:
    columns = {"estimate": estimate, "std_error": error, "conf_low": low, "conf_high": high}
    return pd.DataFrame(columns | more)


def _of_differences(covariance: Floats, others: Ints, reference: int) -> Floats:
    """The covariance of the others' differences from the reference."""
    shared = covariance[others, reference]
    own = covariance[np.ix_(others, others)]
    return own - shared[:, None] - shared + covariance[reference, reference]


def _pointwise(level: float, covariance: Floats) -> float:
    """The level at which each interval must stand for all to hold together at `level`."""
    varies = np.diag(covariance) > 0
    if varies.sum() < 2:
        return level
    errors = np.sqrt(np.diag(covariance)[varies])
    variances, axes = np.linalg.eigh(covariance[np.ix_(varies, varies)] / np.outer(errors, errors))
    draws = np.random.default_rng(0).standard_normal((SIMULATED_MAXIMA, len(errors)))
    maxima = np.abs(draws @ (axes * np.sqrt(variances.clip(0)) @ axes.T)).max(axis=1)
    return max(level, float(2 * ndtr(np.quantile(maxima, level)) - 1))
