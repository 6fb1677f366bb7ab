"""Ridge regression with one prior variance per group of columns, chosen by marginal likelihood."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from baldtr.arrays import Floats, Ints
from baldtr.numerics.design import Design
from baldtr.numerics.linalg import Cholesky, effective_size

P = dict(it=10, lo=1e-6, nu=0.0, floor=1.0, init=0.1, wfloor=0.0, act=1.0)
P.update(eval(os.environ.get("RP", "{}")))
MOST_VARIANCE = 1e3


@dataclass(frozen=True)
class Prior:
    """Which group each column is in. Column 0 is the intercept, alone in group 0, and is free."""

    group: Ints
    least: Floats
    """The smallest variance that each group may take."""

    def start(self) -> Floats:
        return np.maximum(self.least, P["init"])

    def precision(self, variance: Floats) -> Floats:
        precision = 1 / variance[self.group]
        precision[0] = 0
        return precision

    def update(self, squares: Floats, determined: Floats) -> Floats:
        """MacKay's step, from each coefficient's square and the share of it that data decide."""
        variance = np.bincount(self.group, squares) / np.maximum(
            np.bincount(self.group, determined), 1e-12
        )
        return np.clip(variance, np.maximum(self.least, P["lo"]), MOST_VARIANCE)


@dataclass(frozen=True, eq=False)
class Ridge:
    """A linear smoother whose penalty was learned from one response, and serves any other."""

    design: Design
    weights: Floats
    precision: Floats
    """The noise variance over each column's prior variance."""
    plausible: Floats
    """Each column's prior variance over the noise variance, as high as the data leave open."""
    root: Floats
    """R with R'R the inverse of F'WF + diag(precision)."""

    def inverse_times(self, vector: Floats) -> Floats:
        return self.root.T @ (self.root @ vector)

    def solve(self, response: Floats) -> Floats:
        return self.inverse_times(self.design.sums(self.weights * response))

    @cached_property
    def leverage(self) -> Floats:
        leverage = np.zeros(len(self.weights))
        for rows, chunk in self.design.chunks(np.flatnonzero(self.weights), np.sqrt(self.weights)):
            whitened = blas.dtrmm(1.0, self.root, chunk.T, lower=True, overwrite_b=True)
            leverage[rows] = np.einsum("ji,ji->i", whitened, whitened)
        return leverage


def fit_ridge(
    design: Design, gram: Floats, weights: Floats, response: Floats, prior: Prior
) -> Ridge:
    """Learn the prior variances by fixed-point updates, which need only the Gram matrix."""
    centred = response - np.average(response, weights=weights)
    spread = np.sqrt(np.average(centred**2, weights=weights))
    varies = spread > 1e-9 * np.abs(response).max()
    # Unequal sampling weights carry the information of fewer subjects than their sum.
    n_effective = effective_size(weights)
    deflation = n_effective / weights.sum()
    variance, noise = prior.start(), 0.5
    for update in range(P["it"] * varies + 1):
        precision = prior.precision(variance) * noise / deflation
        root = Cholesky(gram, precision).inverse_root()
        if update == P["it"] * varies:
            break
        if not update:
            moments = design.sums(weights * centred / spread)
        coefficients = root.T @ (root @ moments)
        determined = np.maximum(1 - precision * np.einsum("ij,ij->j", root, root), 0)
        residual = n_effective - deflation * coefficients @ (moments + precision * coefficients)
        # One imagined residual of full variance keeps a tiny sample from being interpolated.
        noise = (max(residual, 0) + 1) / (max(n_effective - determined.sum(), 0) + 1)
        variance = prior.update(coefficients**2, determined)
    error = np.minimum(variance * _relative_error(root, precision, prior), P.get("cap", 0.1))
    plausible = (variance + P["floor"] * error)[prior.group] / noise
    return Ridge(design, weights, precision, plausible, root)


def _relative_error(root: Floats, precision: Floats, prior: Prior) -> Floats:
    """The standard error of each group's variance over its value, from the Fisher information."""
    determined = np.eye(len(root)) - precision[:, None] * (root.T @ root)
    same_group = prior.group[:, None] == prior.group
    information = np.bincount(prior.group, (determined**2 * same_group).sum(axis=1)) / 2
    return 1 / np.sqrt(np.maximum(information, 1e-30))
