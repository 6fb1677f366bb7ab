"""Find a large kernel problem's active set by conjugate gradients, without factoring its blocks."""

import numpy as np
from scipy.linalg import blas

from baldtr.arrays import Bools, Floats
from baldtr.numerics.linalg import Cholesky
from baldtr.numerics.problems import KernelProblem

MAX_SWAPS = 25
MAX_STEPS = 40
ROUGH_REDUCTION = 0.02
TOLERANCE = 1e-11


def iterate(problem: KernelProblem) -> Floats:
    """Swap rows in and out after rough solves, and solve finely once none moves.

    The answer may fall short of optimal, as with a tiny penalty; the caller must check it.
    """
    scale = problem.gradient_scale()
    preconditioner = _Preconditioner(problem)
    free = problem.mass > 0
    weights, settled = problem.mass.copy(), False
    for _ in range(MAX_SWAPS):
        weights *= problem.total / weights.sum()
        preconditioner.restrict(free)
        gradient = problem.half_gradient(weights)
        if not _minimise(problem, preconditioner, weights, gradient, settled, TOLERANCE * scale):
            break
        slopes = gradient - gradient[free].mean()
        wanted = np.where(free, weights > 0, slopes < -TOLERANCE * scale) & (problem.mass > 0)
        unchanged = np.array_equal(wanted, free)
        if unchanged and settled:
            break
        free, settled, weights = wanted, unchanged, np.maximum(weights, 0)
    return np.maximum(weights, 0)


def _minimise(
    problem: KernelProblem,
    preconditioner: "_Preconditioner",
    weights: Floats,
    gradient: Floats,
    finely: bool,
    tolerance: float,
) -> bool:
    """Move the free weights, at a fixed total, and their gradient in place. True if converged."""
    free, direction, before = preconditioner.free, np.zeros(len(weights)), np.inf
    for step in range(MAX_STEPS):
        residual = (gradient[free].mean() - gradient) * free
        size = np.abs(residual).max()
        if not (step or finely):
            tolerance = max(tolerance, ROUGH_REDUCTION * size)
        if size <= tolerance:
            return True
        eased = preconditioner.solve(residual)
        progress = float(residual @ eased)
        direction, before = eased + progress / before * direction, progress
        change = problem.curvature_times(direction)
        curvature = direction @ change
        if not (progress > 0 and curvature > 0):
            break
        weights += progress / curvature * direction
        gradient += progress / curvature * change
    return False


class _Preconditioner:
    """The inverse of a low-rank copy of each block plus a diagonal, on the free rows."""

    def __init__(self, problem: KernelProblem) -> None:
        self._blocks = []
        for rows, kernel in problem.blocks:
            landmarks = np.arange(0, len(rows), max(1, round(np.sqrt(len(rows)) / 3)))
            columns = kernel[landmarks]
            floor = 1e-6 * np.diag(kernel).max()
            root = Cholesky(columns[:, landmarks], floor).inverse_root()
            factor = blas.dtrmm(1.0, root, columns, lower=True)
            missed = np.maximum(np.diag(kernel) - np.einsum("kn,kn->n", factor, factor), 0)
            self._blocks.append(
                (rows, factor, missed + floor + problem.penalty / problem.mass[rows])
            )

    def restrict(self, free: Bools) -> None:
        self.free, self._restricted = free, []
        for rows, factor, diagonal in self._blocks:
            inside = free[rows]
            root = 1 / np.sqrt(diagonal[inside])
            scaled = factor[:, inside] * root
            self._restricted.append((rows[inside], root, scaled, Cholesky(scaled @ scaled.T, 1.0)))
        self._lift = self._inverse_times(np.ones(len(free)))

    def solve(self, residual: Floats) -> Floats:
        """A direction that keeps the total."""
        eased = self._inverse_times(residual)
        return eased - self._lift * eased.sum() / self._lift.sum()

    def _inverse_times(self, vector: Floats) -> Floats:
        result = np.zeros(len(vector))
        for rows, root, scaled, inner in self._restricted:
            own = root * vector[rows]
            result[rows] = root * (own - inner.solve(scaled @ own) @ scaled)
        return result
