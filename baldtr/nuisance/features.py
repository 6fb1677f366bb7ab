"""Cross the terms of history with the action, into the features of the default outcome model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baldtr.arrays import Floats
from baldtr.nuisance.stages import Stage
from baldtr.nuisance.terms import Block
from baldtr.numerics.design import Design
from baldtr.numerics.linalg import contrasts
from baldtr.numerics.ridge import P, Prior
from baldtr.spec.target import Target

MOST_INTERACTION_COLUMNS = 400
DOSE_KNOTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


@dataclass(frozen=True)
class ActionBasis:
    """Functions of the action, after a constant."""

    at: Callable[[Floats], Floats]
    groups: list[int]
    """Columns in one group share their prior variances."""
    n_crossed: int
    """How many of the first columns multiply terms of history."""

    @classmethod
    def of(cls, stage: Stage) -> "ActionBasis":
        seen = stage.action[stage.stays]
        if np.ptp(seen) == 0:
            return cls(lambda action: np.empty((len(action), 0)), [], 0)
        if stage.decision.space.continuous:
            return cls._of_doses(seen)
        taken = np.unique(seen).astype(int)
        codes = np.zeros((len(stage.decision.space.labels), len(taken) - 1))
        codes[taken] = contrasts(len(taken))
        return cls(lambda action: codes[action.astype(int)], [0] * codes.shape[1], codes.shape[1])

    @classmethod
    def _of_doses(cls, seen: Floats) -> "ActionBasis":
        centre, spread = seen.mean(), seen.std()
        knots = (np.quantile(seen, DOSE_KNOTS) - centre) / spread

        def at(dose: Floats) -> Floats:
            z = (dose - centre) / spread
            return np.column_stack([z, (z**2 - 1) / np.sqrt(2), np.abs(z[:, None] - knots)])

        return cls(at, [0, 1] + [2] * len(knots), 2)


@dataclass(frozen=True, eq=False)
class Features:
    stage: Stage
    history: Floats
    basis: ActionBasis
    widths: tuple[int, ...]
    prior: Prior

    @classmethod
    def cross(cls, stage: Stage, basis: ActionBasis, blocks: list[Block]) -> "Features":
        crossed, plain, room = [], [], MOST_INTERACTION_COLUMNS
        for block in blocks:
            cost = block.values.shape[1] * basis.n_crossed
            if block.interacts and cost <= room:
                crossed.append(block)
                room -= cost
            else:
                plain.append(block)
        history, own = join(len(stage.rows), crossed + plain, P["act"])
        shared = 1 + sum(block.values.shape[1] for block in crossed)
        widths = [len(own.group)]
        widths += [shared if k < basis.n_crossed else 1 for k in range(len(basis.groups))]
        groups = np.concatenate(
            [
                own.group[:width] + copy * len(own.least)
                for width, copy in zip(widths, [0, *np.add(basis.groups, 1)], strict=True)
            ]
        )
        used, group = np.unique(groups, return_inverse=True)
        return cls(
            stage, history, basis, tuple(widths), Prior(group, own.least[used % len(own.least)])
        )

    def under(self, target: Target) -> Design:
        """The features, averaged over the target's actions."""
        mean = sum(
            chance[:, None] * self.basis.at(action)
            for action, chance in zip(target.actions.T, target.probabilities.T, strict=True)
        )
        return Design(
            self.history, np.column_stack([np.ones(len(self.history)), mean]), self.widths
        )

    @cached_property
    def observed(self) -> Design:
        return self.under(Target.certain(self.stage.action))

    @cached_property
    def gram(self) -> Floats:
        return self.observed.gram(self.stage.mass)


def join(n_rows: int, blocks: list[Block], intercept_least: float = 0.0) -> tuple[Floats, Prior]:
    """An intercept and the blocks side by side, with their groups renumbered."""
    columns, groups, least = [np.ones((n_rows, 1))], [np.zeros(1, dtype=int)], [intercept_least]
    for block in blocks:
        if block.groups.size:
            columns.append(block.values)
            groups.append(block.groups + len(least))
            least += [block.least] * (block.groups.max() + 1)
    return np.hstack(columns), Prior(np.concatenate(groups), np.array(least))
