"""The inputs of the default models: a step's history, summarised where long, ranked where wide."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.history import History, Variable
from baldtr.errors import LimitError
from baldtr.nuisance.smooth import Surface, normal_scores
from baldtr.numerics.linalg import Cholesky, distinct_rows
from baldtr.spec.encoding import Inputs, as_numbers, encode

MAX_CURRENT_COLUMNS = 1000
MAX_CELLS = 256
MAX_LEVELS_OF_A_NUMBER = 8
FEW_CLUSTERS = 100
SCREENING_ROWS = 5000


@dataclass(frozen=True, eq=False)
class StageInputs:
    history: History
    doses: bool
    cluster: Ints | None
    _scores: dict[int | np.integer, Floats] = field(default_factory=dict, init=False)
    _surfaces: dict[bytes, Surface] = field(default_factory=dict, init=False)

    @cached_property
    def columns(self) -> Inputs:
        """Every variable, then the running mean of each one that has two lags or more."""
        plain = encode(self.history, self.history.variables, doses=self.doses)
        n_current = sum(variable.lag == 0 for variable in plain.variables)
        if n_current > MAX_CURRENT_COLUMNS:
            raise LimitError(
                f"The covariates make {n_current:,} columns, and the default models take at most "
                f"{MAX_CURRENT_COLUMNS:,}. Name fewer in `covariates` and `baseline`."
            )
        means, sources = self._running_means()
        return Inputs(
            np.column_stack([plain.values, *means]),
            (*plain.variables, *sources),
            np.concatenate([plain.continuous, np.ones(len(means), dtype=bool)]),
        )

    @cached_property
    def lag(self) -> Ints:
        """Of each column; −1 marks a running mean."""
        return np.array([variable.lag for variable in self.columns.variables], dtype=int)

    @cached_property
    def is_action(self) -> Bools:
        return np.array([v.role == "action" for v in self.columns.variables], dtype=bool)

    @cached_property
    def individual(self) -> Bools:
        """False for a trait of a few clusters, in which a curve would fit their own effects."""
        x = self.columns.values
        if self.cluster is not None:
            _, first, position = np.unique(self.cluster, return_index=True, return_inverse=True)
            if len(first) < min(FEW_CLUSTERS, len(x) / 2):
                return np.asarray((x != x[first[position]]).any(axis=0))
        return np.ones(x.shape[1], dtype=bool)

    @cached_property
    def cells(self) -> Ints | None:
        """Each row's distinct history, where every variable is discrete and the cells are few."""
        size = self.history.size
        cells: Ints = np.zeros(size, dtype=np.intp)
        for variable in self.history.variables:
            column = self.history[variable.name]
            values = as_numbers(column)
            few = len(pd.unique(values)) <= MAX_LEVELS_OF_A_NUMBER
            if not (few or isinstance(column, pd.Categorical)):
                return None
            cells = distinct_rows([cells, values], size)
            if cells.max() >= min(MAX_CELLS, max(size / 2, 1)):
                return None
        return cells

    def scores(self, column: int | np.integer) -> Floats:
        """The normal scores of a continuous column; any other as it is."""
        if column not in self._scores:
            values, continuous = self.columns.values[:, column], self.columns.continuous[column]
            self._scores[column] = normal_scores(values) if continuous else values
        return self._scores[column]

    def surface(self, chosen: Bools) -> Surface:
        if (key := chosen.tobytes()) not in self._surfaces:
            scores = np.column_stack([self.scores(j) for j in np.flatnonzero(chosen)])
            self._surfaces[key] = Surface.of(scores, self.columns.values[:, chosen])
        return self._surfaces[key]

    def relevance(self, signals: Floats) -> Floats:
        """For each column, a chi-squared measure of what it, or its square, says of the signals."""
        stride = 1 + len(signals) // SCREENING_ROWS
        x, signals = self.columns.values[::stride], signals[::stride]
        signals = signals - signals.mean(axis=0)
        # A firm ridge shares credit among correlated columns, and allows more columns than rows.
        root = Cholesky(x.T @ x, 1 + 0.05 * len(x)).inverse_root()
        coefficients = root.T @ (root @ (x.T @ signals))
        residuals = signals - x @ coefficients
        noise = residuals.var(axis=0)
        noise = np.where(noise > 1e-20 * (signals**2).max(initial=0), noise, np.inf)
        squares = (x**2 - 1) * self.columns.continuous
        curved = (squares.T @ residuals) ** 2 / (1 + (squares**2).sum(axis=0))[:, None]
        straight = coefficients**2 / (root**2).sum(axis=0)[:, None]
        # Summed within a variable, since a single contrast depends on the order of the labels.
        names = pd.factorize(np.array([v.name for v in self.columns.variables], dtype=object))[0]
        scores = np.bincount(names, ((straight + curved) / noise).sum(axis=1))
        return np.round(scores / np.sqrt(np.bincount(names)), 6)[names]

    def _running_means(self) -> tuple[list[Floats], list[Variable]]:
        lags: dict[str, list[Variable]] = defaultdict(list)
        for variable in self.history.variables:
            if variable.lag:
                lags[variable.column].append(variable)
        means, sources = [], []
        for column, variables in lags.items():
            if len(variables) < 2:
                continue
            role = variables[0].role
            gathered = [self.history[variable.name] for variable in variables]
            past = np.array([as_numbers(one) for one in gathered])
            candidates = [past]
            if isinstance(gathered[0], pd.Categorical) or (role == "action" and not self.doses):
                levels = pd.unique(past.ravel())
                candidates = [past == level for level in levels[: 1 if len(levels) == 2 else None]]
            for k, values in enumerate(candidates):
                mean = values.mean(axis=0)
                if np.ptp(mean) > 1e-9 * np.abs(mean).max():
                    means.append((mean - mean.mean()) / mean.std())
                    sources.append(Variable(f"past mean of {column}" + "'" * k, column, role, -1))
        return means, sources
