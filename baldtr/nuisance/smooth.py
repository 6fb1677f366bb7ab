"""Smooth bases that depend on no seed, no units and no order of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtri

from baldtr.arrays import Floats
from baldtr.numerics.linalg import matern, squared_distances

CANDIDATES_PER_LANDMARK = 4
MOST_LANDMARKS = 100
LENGTH_SCALE = 0.8
ROWS_IN_CACHE = 512


def normal_scores(values: Floats) -> Floats:
    """Ranks on the normal scale, which tame skewness and outliers."""
    _, position, counts = np.unique(values.round(10), return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[position]


def bends(values: Floats, n_knots: int) -> Floats:
    """A piecewise linear basis with knots at quantiles, less its straight-line part."""
    knots = np.quantile(values, np.arange(1, n_knots + 1) / (n_knots + 1))
    return without_line(np.abs(values[:, None] - knots), values)


def without_line(columns: Floats, values: Floats) -> Floats:
    """What is left of the columns after regression on `values`, of mean 0 and variance 1."""
    centred = columns - columns.mean(axis=0)
    return centred - np.outer(values, values @ centred / len(values))


@dataclass(frozen=True)
class Surface:
    """Nyström features, whose inner products approximate a Matérn 5/2 kernel on some points."""

    points: Floats
    landmarks: Floats
    whitening: Floats

    @classmethod
    def of(cls, scores: Floats, x: Floats) -> "Surface":
        """The landmarks are rows picked by the size of `x`, of which `scores` are normal scores."""
        n_rows, dimension = x.shape
        n_landmarks = int(min(7 * n_rows**0.26, n_rows / 4 + 1, MOST_LANDMARKS))
        # Spacing candidates evenly by their distance from the centre covers the tails as well.
        order = np.argsort(np.einsum("ij,ij->i", x, x).round(8), kind="stable")
        spaced = np.linspace(0, n_rows - 1, min(n_rows, CANDIDATES_PER_LANDMARK * n_landmarks))
        points = scores / (LENGTH_SCALE * np.sqrt(dimension))
        candidates = points[order[spaced.astype(int)]]
        kernel = matern(squared_distances(candidates, candidates), 2.5)
        # The falling diagonal settles ties between pivots, which rounding would otherwise decide.
        kernel[np.diag_indices_from(kernel)] += np.linspace(1e-7, 0, len(kernel))
        factor, pivots, rank, _ = lapack.dpstrf(kernel, tol=1e-5, lower=True)
        count = min(rank, n_landmarks)
        whitening = lapack.dtrtri(np.tril(factor[:count, :count]), lower=True)[0]
        return cls(points, candidates[pivots[:count] - 1], whitening)

    def features(self, detail: float) -> Floats:
        """That share of the features, centred. The coarsest come first."""
        count = int(np.ceil(detail * len(self.landmarks)))
        features = np.empty((len(self.points), count))
        for start in range(0, len(features), ROWS_IN_CACHE):
            rows = slice(start, start + ROWS_IN_CACHE)
            kernel = matern(squared_distances(self.points[rows], self.landmarks[:count]), 2.5)
            np.matmul(kernel, self.whitening[:count, :count].T, out=features[rows])
        features -= features.mean(axis=0)
        return features
