"""A feature matrix kept as its two factors: functions of history and functions of the action."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from baldtr.arrays import Floats, Ints

CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Design:
    """Column j is `history[:, of_history[j]] * action[:, of_action[j]]`; `of_action` ascends."""

    history: Floats
    action: Floats
    of_history: Ints
    of_action: Ints

    @classmethod
    def dense(cls, matrix: Floats) -> "Design":
        columns = np.arange(matrix.shape[1])
        return cls(matrix, np.ones((len(matrix), 1)), columns, np.zeros_like(columns))

    @property
    def n_columns(self) -> int:
        return len(self.of_history)

    def select(self, columns: Ints) -> "Design":
        used = self.of_history[columns]
        return Design(self.history[:, : used.max() + 1], self.action, used, self.of_action[columns])

    def times(self, coefficients: Floats) -> Floats:
        """F θ."""
        table = np.zeros((self.action.shape[1], self.history.shape[1]))
        table[self.of_action, self.of_history] = coefficients
        return np.einsum("kn,nk->n", table @ self.history.T, self.action)

    def sums(self, weights: Floats) -> Floats:
        """F' w."""
        return ((self.action.T * weights) @ self.history)[self.of_action, self.of_history]

    def gram(self, weights: Floats) -> Floats:
        """F' diag(w) F, at a cost that follows the number of positive weights."""
        total = np.zeros((self.n_columns, self.n_columns))
        for _, chunk in self.chunks(np.flatnonzero(weights), np.sqrt(weights)):
            total += chunk.T @ chunk
        return total

    def chunks(self, rows: Ints, scale: Floats) -> Iterator[tuple[Ints, Floats]]:
        """The given rows of diag(scale) F, a few at a time."""
        for start in range(0, len(rows), CHUNK_ROWS):
            part = rows[start : start + CHUNK_ROWS]
            chunk = self.history[part].take(self.of_history, axis=1)
            action = self.action[part] * scale[part, None]
            for k, columns in enumerate(self._spans):
                chunk[:, columns] *= action[:, k, None]
            yield part, chunk

    @cached_property
    def _spans(self) -> list[slice]:
        edges = np.searchsorted(self.of_action, np.arange(self.action.shape[1] + 1))
        return [slice(*pair) for pair in pairwise(edges)]
