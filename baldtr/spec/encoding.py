"""Turn history columns into numbers that do not depend on units or on how labels are spelt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Column, Floats, Ints
from baldtr.data.history import History, Variable
from baldtr.numerics.linalg import contrasts, distinct_rows


@dataclass(frozen=True)
class Inputs:
    values: Floats
    variables: tuple[Variable, ...]
    """The source of each column. A variable with several levels has several columns."""
    continuous: Bools

    def where(self, chosen: Bools) -> "Inputs":
        variables = tuple(v for v, keep in zip(self.variables, chosen, strict=True) if keep)
        return Inputs(self.values[:, chosen], variables, self.continuous[chosen])


def as_numbers(column: Column) -> Floats:
    return np.asarray(column.codes if isinstance(column, pd.Categorical) else column, dtype=float)


def earlier_actions(history: History, count: int) -> Ints:
    """One code for each combination of the last `count` actions."""
    lags = [v for v in history.variables if v.role == "action" and v.lag <= count]
    return distinct_rows([as_numbers(history[v.name]) for v in lags], history.size)


def encode(
    history: History, variables: Sequence[Variable], *, doses: bool, standardize: bool = True
) -> Inputs:
    """Centre and scale numbers, and code levels by contrasts. Constant columns are left out.

    Unstandardised, numbers stay as they are and levels are 1 apart.
    """
    columns: list[Floats] = []
    sources: list[Variable] = []
    continuous: list[bool] = []
    for variable in variables:
        column = history[variable.name]
        values = as_numbers(column)
        low, high = values.min(), values.max()
        labelled = isinstance(column, pd.Categorical) or (variable.role == "action" and not doses)
        if not (labelled or standardize):
            coded, smooth = [values], True
        elif high - low <= 1e-12 * max(abs(low), abs(high)):
            continue
        elif np.count_nonzero(top := values == high) + np.count_nonzero(values == low) == len(top):
            coded, smooth = [(top - top.mean()) * (1 + standardize)], False
        elif labelled:
            levels, position = np.unique(values, return_inverse=True)
            codes = contrasts(len(levels))[position] * (1 if standardize else 0.5)
            coded, smooth = list((codes - codes.mean(axis=0)).T), False
        else:
            centred = values - values.mean()
            coded, smooth = [centred / np.sqrt(centred @ centred / len(centred))], True
        columns += coded
        sources += [variable] * len(coded)
        continuous += [smooth] * len(coded)
    matrix = np.array(columns).reshape(len(columns), history.size).T
    return Inputs(matrix, tuple(sources), np.array(continuous, dtype=bool))


def named_columns(
    history: History, *, doses: bool, lags: float = np.inf, like: History | None = None
) -> dict[str, Floats]:
    """Numbers as they are, and an indicator for each level that `like` has, named for a reader."""
    named: dict[str, Floats] = {}
    for variable in (v for v in history.variables if v.lag <= lags):
        column = history[variable.name]
        values = as_numbers(column)
        levels: dict[float, object] = {}
        if isinstance(column, pd.Categorical):
            levels = dict(enumerate(column.categories))
        elif variable.role == "action" and not doses:
            seen = np.unique(as_numbers((history if like is None else like)[variable.name]))
            levels = {level: f"{level:g}" for level in seen} if len(seen) > 2 else {}
        for code, label in levels.items():
            named[f"{variable.name}={label}"] = (values == code).astype(float)
        if not levels:
            named[variable.name] = values
    return named
