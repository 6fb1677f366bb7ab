"""The set of actions, and the codes that stand for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Column, Floats
from baldtr.data.cells import Cells, label_key, spread
from baldtr.errors import DataError, LimitError, some

MAX_ACTIONS = 50
_PLAINLY_DISCRETE = 10
_PLAINLY_CONTINUOUS = 21


@dataclass(frozen=True)
class ActionSpace:
    """Discrete actions, coded by their position in `labels`, or doses, which are their own code."""

    labels: tuple[Any, ...] = ()
    """The actions that were observed. Empty for doses."""
    ordered: bool = True
    continuous: bool = False

    def encode(self, values: Any) -> Floats:
        """Codes for labels in any spelling, in the shape given; NaN if empty or not an action."""
        given = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
        if self.continuous and given.dtype.kind in "biuf":
            return np.where(np.isfinite(given), given, np.nan).astype(float)
        codes, distinct = pd.factorize(given.ravel())
        keys = [label_key(value) for value in distinct]
        if self.continuous:
            known = [key if isinstance(key, float) and np.isfinite(key) else None for key in keys]
        else:
            position = {label_key(label): float(code) for code, label in enumerate(self.labels)}
            nearby = {_rounded(key): code for key, code in position.items()}
            known = [position.get(key, nearby.get(_rounded(key))) for key in keys]
        return spread(known, codes).reshape(given.shape)

    def decode(self, codes: Any) -> Column:
        """Actions as formulas see them. A NaN code stays empty, except that a flag is False."""
        codes = np.asarray(codes, dtype=float)
        if self.continuous:
            return codes
        if all(isinstance(label, bool) for label in self.labels):
            return spread(self.labels, codes) == 1
        if all(isinstance(label, int | float) for label in self.labels):
            return spread(self.labels, codes)
        return Cells(codes, "label", self.labels, self.ordered).column(codes)


def _rounded(key: float | str | None) -> float | str | None:
    """Lets 0.1 + 0.2, as a shift would compute it, find the action 0.3."""
    return float(f"{key:.12g}") if isinstance(key, float) else key


def find_actions(cells: Cells, name: str, action_type: str | None) -> tuple[ActionSpace, Floats]:
    """The space of the actions in a column, and each row's code."""
    codes, distinct = pd.factorize(cells.values, sort=True)
    if not len(distinct):
        raise DataError(f"Column {name!r} (`action`) is empty on every row.")
    if action_type == "continuous" and cells.kind in ("label", "flag"):
        raise DataError(
            f'`action_type="continuous"` needs numbers, but column {name!r} holds '
            f"{some(cells.plain(distinct))}."
        )
    if (action_type or _infer_type(cells, distinct, name)) == "continuous":
        return ActionSpace(continuous=True), cells.values
    if len(distinct) > MAX_ACTIONS:
        raise LimitError(
            f"Column {name!r} (`action`) has {len(distinct):,} distinct values, and the limit for "
            f"discrete actions is {MAX_ACTIONS}. Group them, or give doses as numbers with "
            '`action_type="continuous"`.'
        )
    if cells.kind == "label":
        labels = tuple(cells.levels[int(level)] for level in distinct)
    else:
        labels = tuple(cells.plain(distinct).tolist())
    numeric = all(type(label) in (int, float) for label in labels)
    ordered = cells.ordered or (numeric and list(labels) == sorted(labels))
    return ActionSpace(labels, ordered), np.where(codes < 0, np.nan, codes)


def _infer_type(cells: Cells, distinct: Floats, name: str) -> str:
    if cells.kind in ("label", "flag") or len(distinct) <= _PLAINLY_DISCRETE:
        return "discrete"
    if len(distinct) >= _PLAINLY_CONTINUOUS or (distinct != np.round(distinct)).any():
        return "continuous"
    raise DataError(
        f"Column {name!r} (`action`) holds {len(distinct)} distinct whole numbers, which could be "
        'arms or doses. Say which, with `action_type="discrete"` or `action_type="continuous"`.'
    )
