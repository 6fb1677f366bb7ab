"""Pose one stage's balancing problem for a kernel that the analyst gave."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baldtr.arrays import Floats, Ints
from baldtr.errors import LimitError
from baldtr.nuisance.stages import Stage
from baldtr.numerics.problems import KernelProblem
from baldtr.spec.encoding import earlier_actions
from baldtr.spec.kernels import Kernel, Points
from baldtr.spec.target import Target

MOST_KERNEL_ENTRIES = 400_000_000
# Slabs of this many entries stay in the processor's cache while the kernel works on them.
SLAB_ENTRIES = 65_536


@dataclass(frozen=True)
class _Block:
    """The rows that took an action, and the points at which the regime wants it."""

    source: Points
    wanted: Points
    wanted_mass: Floats


class StageKernel:
    def __init__(self, kernel: Kernel, stage: Stage, target: Target) -> None:
        doses = stage.decision.space.continuous
        self._has_dose = doses and stage.decides
        self._bound = kernel.bind(
            stage.history, stage.action if self._has_dose else None, doses=doses
        )
        self._stage, self._target = stage, target
        self._earlier = earlier_actions(stage.history, self._bound.matched)

    def problem(
        self, incoming: Floats, mass: Floats, anchor: Floats, penalty: float
    ) -> KernelProblem:
        blocks = [block for block in self._blocks(incoming, mass) if len(block.source[0])]
        entries = sum(len(block.source[0]) ** 2 for block in blocks)
        if entries > MOST_KERNEL_ENTRIES:
            raise LimitError(
                f"An exact kernel at step {self._stage.step.number} has {entries:,} entries, and "
                f'the limit is {MOST_KERNEL_ENTRIES:,}. Use `method="balanced_dr"` with no '
                "`kernel`, which grows linearly with subjects."
            )
        pull, kernels = np.zeros(len(mass)), []
        for block in blocks:
            rows = block.source[0]
            kernel = self._square(block.source)
            kernels.append((rows, kernel))
            # Where the regime wants the action that was taken, the kernel is already at hand.
            taken = np.isin(block.wanted[0], rows) & (not self._has_dose)
            own = np.bincount(
                np.searchsorted(rows, block.wanted[0][taken]), block.wanted_mass[taken], len(rows)
            )
            others = _part(block.wanted, ~taken)
            pull[rows] = kernel @ own + self._times(block.source, others, block.wanted_mass[~taken])
        return KernelProblem(kernels, pull, mass, anchor, float(incoming.sum()), penalty)

    def imbalance(self, incoming: Floats, weights: Floats) -> float:
        """The kernel norm of the weighted sample less the target."""
        squared = 0.0
        for block in self._blocks(incoming, weights):
            own, wanted = weights[block.source[0]], block.wanted_mass
            squared += float(
                own @ self._times(block.source, block.source, own)
                - 2 * own @ self._times(block.source, block.wanted, wanted)
                + wanted @ self._times(block.wanted, block.wanted, wanted)
            )
        return float(np.sqrt(max(squared, 0)))

    def _blocks(self, incoming: Floats, mass: Floats) -> Iterator[_Block]:
        action, target = self._stage.action, self._target
        rows, option = np.nonzero(incoming[:, None] * target.probabilities)
        wanted_mass = incoming[rows] * target.probabilities[rows, option]
        source = np.flatnonzero(mass)

        def points_and_keys(rows: Ints, actions: Floats) -> tuple[Points, Floats]:
            if self._has_dose:
                return (rows, actions), self._earlier[rows].astype(float)
            return (rows, None), self._earlier[rows] + actions * len(action)

        given, given_keys = points_and_keys(source, action[source])
        wanted, wanted_keys = points_and_keys(rows, target.actions[rows, option])
        for key in np.union1d(given_keys, wanted_keys):
            inside = wanted_keys == key
            yield _Block(
                _part(given, given_keys == key), _part(wanted, inside), wanted_mass[inside]
            )

    def _square(self, points: Points) -> Floats:
        size = len(points[0])
        kernel = np.empty((size, size))
        for slab in _slabs(size, size):
            earlier = slice(0, slab.stop)
            values = self._bound.evaluate(
                _part(points, slab), _part(points, earlier), self._bound.matched
            )
            kernel[slab, earlier], kernel[earlier, slab] = values, values.T
        return kernel

    def _times(self, left: Points, right: Points, vector: Floats) -> Floats:
        product = np.zeros(len(left[0]))
        for slab in _slabs(len(product), len(vector)) if len(vector) else ():
            product[slab] = (
                self._bound.evaluate(_part(left, slab), right, self._bound.matched) @ vector
            )
        return product


def _part(points: Points, chosen: slice | np.ndarray) -> Points:
    rows, doses = points
    return rows[chosen], None if doses is None else doses[chosen]


def _slabs(n_rows: int, n_columns: int) -> Iterator[slice]:
    height = max(32, SLAB_ENTRIES // n_columns)
    return (slice(start, min(start + height, n_rows)) for start in range(0, n_rows, height))
