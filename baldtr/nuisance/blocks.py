"""Blocks of terms, and their place in the prior of a default model."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from baldtr.arrays import Floats, Ints
from baldtr.numerics.prior import Prior


class Role(Enum):
    """The tier of a term in the outcome model, and that of its product with the action, if any."""

    MODIFIER = (0, 0)
    CORE = (0, 1)
    PAST = (0, 2)
    OPTIONAL = (1, None)
    CANDIDATE = (2, 3)
    ADDITIVE = (2, None)

    def __init__(self, tier: int, product_tier: int | None) -> None:
        self.tier, self.product_tier = tier, product_tier


@dataclass(frozen=True)
class Block:
    values: Floats
    groups: Ints
    """Columns in one group share a prior variance. Groups are numbered from 0."""
    role: Role
    names: Sequence[str] = ()

    @classmethod
    def one_group(cls, values: Floats, role: Role, names: Sequence[str] = ()) -> "Block":
        return cls(values, np.zeros(values.shape[1], dtype=int), role, names)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max(initial=-1)) + 1


def join(n_rows: int, blocks: Sequence[Block]) -> tuple[Floats, Prior]:
    """An intercept and the blocks side by side, with their groups renumbered."""
    groups, tiers = [np.zeros(1, dtype=int)], [0]
    for block in blocks:
        groups.append(block.groups + len(tiers))
        tiers += [block.role.tier] * block.n_groups
    group = np.concatenate(groups)
    columns = [np.ones((n_rows, 1)), *(block.values for block in blocks)]
    matrix = np.concatenate(columns, axis=1, out=np.empty((n_rows, len(group))))
    return matrix, Prior(group, np.zeros(len(tiers)), np.array(tiers))
