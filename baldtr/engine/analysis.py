"""Every estimate of a set of regimes: overall, by step or by subgroup."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Floats
from baldtr.engine.estimate import Estimate, combine
from baldtr.engine.inverse import no_estimate
from baldtr.engine.methods import Method
from baldtr.engine.run import Population, Run
from baldtr.engine.study import Study
from baldtr.errors import LimitError, ModelError, RegimeError, SolverError
from baldtr.numerics.parallel import run_jobs
from baldtr.spec.target import Target

MOST_SUBGROUPS = 100

# For each step, subgroup or None: an estimate per regime and method, with methods varying fastest.
Estimates = dict[Any, list[Estimate]]


@contextmanager
def naming(regime: str) -> Iterator[None]:
    """Say which regime a fault belongs to."""
    try:
        yield
    except (RegimeError, ModelError, SolverError) as error:
        raise type(error)(f"Regime {regime!r} cannot be evaluated: {error}") from error.__cause__


@dataclass(eq=False)
class Analysis:
    study: Study
    targets: dict[str, list[Target]]
    methods: Sequence[Method]
    _subgroups: dict[str, dict[Any, dict[str, Population]]] = field(
        default_factory=dict, init=False
    )

    @cached_property
    def populations(self) -> dict[str, Population]:
        return {
            name: Population(Run(self.study, targets), self.study.sampling_weight)
            for name, targets in self.targets.items()
        }

    def estimates(self, by: str | None, rmst: bool) -> Estimates:
        if by is None or by == "step":
            return self._estimates(self.populations, by, rmst)
        return {
            group: self._estimates(within, None, rmst)[None]
            for group, within in self.subgroups(by).items()
        }

    def subgroups(self, by: str) -> dict[Any, dict[str, Population]]:
        """Each regime in each subgroup. The models are those of the whole sample."""
        if by in self._subgroups:
            return self._subgroups[by]
        values = self.study.data.subject_values(by)
        codes, groups = pd.factorize(values, sort=True, use_na_sentinel=False)
        if len(groups) > MOST_SUBGROUPS:
            raise LimitError(
                f"{by!r} has {len(groups):,} distinct values, and the limit for subgroups is "
                f"{MOST_SUBGROUPS}. Group them in a new baseline column."
            )
        starts = (self.study.sampling_weight * (codes == code) for code in range(len(groups)))
        self._subgroups[by] = {
            group: {name: Population(one.run, start) for name, one in self.populations.items()}
            for group, start in zip(groups, starts, strict=True)
        }
        return self._subgroups[by]

    def unfitted(self) -> "Analysis":
        """The same analysis without its fitted models, which are large and can be made again."""
        return replace(self, study=replace(self.study))

    def bootstrapped(self, by: str | None, rmst: bool, count: int, n_jobs: int | None) -> Estimates:
        """Replace each estimate's influence values by the spread of its replicates."""
        original = self.estimates(by, rmst)
        seeds = np.random.SeedSequence(self.study.settings.seed).spawn(count)
        replicate = partial(_replicate, self.unfitted(), by, rmst)
        draws = np.array(run_jobs(replicate, seeds, n_jobs, "bootstrap"))
        n_units = self.study.unit.max() + 1
        # Random weights understate the variance of a mean of G units by (G − 1) / (G + 1).
        parts = (draws - draws.mean(axis=0)) * np.sqrt((n_units + 1) / (n_units - 1) / (count - 1))
        return {
            key: [replace(one, influence=parts[:, j, k]) for k, one in enumerate(estimates)]
            for j, (key, estimates) in enumerate(original.items())
        }

    def _estimates(
        self, populations: dict[str, Population], by: str | None, rmst: bool
    ) -> Estimates:
        n_steps = self.study.data.n_steps
        horizons = range(1, n_steps + 1) if by or rmst else [n_steps]
        curves = []
        for name, population in populations.items():
            with naming(name):
                for method in self.methods:
                    curve = [no_estimate(self.study)] * len(horizons)
                    if not population.is_lost:
                        curve = self._in_range([population.estimate(method, h) for h in horizons])
                    curves.append(_steps_survived(curve) if rmst else curve)
        if by:
            return {step: [curve[step - 1] for curve in curves] for step in horizons}
        return {None: [curve[-1] for curve in curves]}

    def _in_range(self, curve: list[Estimate]) -> list[Estimate]:
        """Risks lie in [0, 1], and rise to the risk at the horizon."""
        if not self.study.data.is_risk:
            return curve
        values = np.clip([estimate.value for estimate in curve], 0, 1)
        known = values[~np.isnan(values)]
        if len(known) > 1:
            rising = (np.maximum.accumulate(known) + np.minimum.accumulate(known[::-1])[::-1]) / 2
            values[~np.isnan(values)] = np.minimum(rising, known[-1])
        return [replace(one, value=float(v)) for one, v in zip(curve, values, strict=True)]


def _steps_survived(risks: list[Estimate]) -> list[Estimate]:
    """The expected number of steps completed without the event, up to each step."""
    return [
        combine(k - sum(risk.value for risk in risks[:k]), [-1] * k, risks[:k])
        for k in range(1, len(risks) + 1)
    ]


def _replicate(analysis: Analysis, by: str | None, rmst: bool, seed: Any) -> Floats:
    """Refit everything with an exponential weight per unit, which never empties a thin cell."""
    study = analysis.study
    draw = np.random.default_rng(seed).exponential(size=study.unit.max() + 1)
    weight = study.sampling_weight * draw[study.unit]
    again = replace(analysis, study=replace(study, sampling_weight=weight / weight.mean()))
    return np.array([[one.value for one in row] for row in again.estimates(by, rmst).values()])
