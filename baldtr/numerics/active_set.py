"""Solve the balancing problem for an exact kernel, with one Cholesky factor per block."""

import numpy as np

from baldtr.arrays import Bools, Floats
from baldtr.numerics.linalg import Cholesky
from baldtr.numerics.problems import KernelProblem, require_optimal

SLOPE_TOLERANCE = 1e-13
STALLS_ALLOWED = 4
FIRST_GUESS_ROWS = 150


def solve_active_set(problem: KernelProblem) -> Floats:
    """Swap many rows at a time while that helps, then finish by a descent that cannot cycle."""
    faces = _Faces(problem)
    free = _first_guess(problem)
    fewest, stalls = np.inf, 0
    while stalls < STALLS_ALLOWED:
        weights = faces.minimum(free)
        leaving = weights < 0
        entering = _slopes(problem, weights, free) < 0
        misplaced = leaving.sum() + entering.sum()
        if not misplaced:
            return require_optimal(problem, weights)
        stalls += misplaced >= fewest
        fewest = min(fewest, misplaced)
        free = (free & ~leaving) | entering
    return require_optimal(problem, _descend(problem, faces))


def _first_guess(problem: KernelProblem) -> Bools:
    """In each block, the rows that the target pulls on hardest for how crowded they are."""
    free = np.zeros(len(problem.mass), dtype=bool)
    for rows, kernel in problem.blocks:
        mass = problem.mass[rows]
        wanted = problem.pull[rows] + problem.penalty * problem.anchor[rows] / mass
        ratio = wanted / (np.abs(kernel @ mass) + problem.penalty)
        free[rows[np.argsort(-ratio)[: max(FIRST_GUESS_ROWS, int((ratio > 0.99).sum()))]]] = True
    return free


class _Faces:
    """Minimise with all rows but the free ones held at zero, reusing blocks that did not change."""

    def __init__(self, problem: KernelProblem) -> None:
        self._problem = problem
        self._free = np.zeros(len(problem.mass), dtype=bool)
        self._solutions = np.zeros((len(problem.mass), 2))

    def minimum(self, free: Bools) -> Floats:
        problem = self._problem
        for rows, kernel in problem.blocks:
            if np.array_equal(free[rows], self._free[rows]):
                continue
            self._solutions[rows] = 0
            inside = np.flatnonzero(free[rows])
            if inside.size:
                chosen = rows[inside]
                ridge = problem.penalty / problem.mass[chosen]
                wanted = problem.pull[chosen] + ridge * problem.anchor[chosen]
                factor = Cholesky(kernel[inside].take(inside, axis=1), ridge)
                self._solutions[chosen] = factor.solve(
                    np.column_stack([wanted, np.ones(inside.size)])
                )
        self._free = free.copy()
        unconstrained, lift = self._solutions.T
        return unconstrained + lift * (problem.total - unconstrained.sum()) / lift.sum()


def _slopes(problem: KernelProblem, weights: Floats, free: Bools) -> Floats:
    """Negative for the held rows to which moving weight would lower the objective."""
    gradient = problem.half_gradient(weights)
    slopes = gradient - gradient[free].mean() + SLOPE_TOLERANCE * problem.gradient_scale()
    return np.where(free | (problem.mass == 0), 0.0, slopes)


def _descend(problem: KernelProblem, faces: _Faces) -> Floats:
    """Lawson and Hanson's method: every iterate is feasible and better than the last."""
    weights = np.zeros(len(problem.mass))
    weights[np.argmax(np.where(problem.mass > 0, problem.pull, -np.inf))] = problem.total
    for _ in range(10 * len(weights) + 100):
        free = weights > 0
        slopes = _slopes(problem, weights, free)
        steepest = np.argsort(slopes)[: 1 + free.sum() // 4]
        free[steepest[slopes[steepest] < 0]] = True
        before = weights
        while (proposal := faces.minimum(free)).min() < 0:
            blocking = np.flatnonzero(proposal < 0)
            reach = weights[blocking] / (weights[blocking] - proposal[blocking])
            weights = np.maximum(weights + reach.min() * (proposal - weights), 0)
            free[blocking[reach == reach.min()]] = False
        weights = proposal
        if np.array_equal(weights > 0, before > 0):
            break
    return weights
