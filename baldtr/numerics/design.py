"""A feature matrix kept as its two factors: functions of history and functions of the action."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baldtr.arrays import Floats, Ints

CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Design:
    """Action column k multiplies the first `widths[k]` history columns; the products are joined."""

    history: Floats
    action: Floats
    widths: tuple[int, ...]

    @classmethod
    def dense(cls, matrix: Floats) -> "Design":
        return cls(matrix, np.ones((len(matrix), 1)), (matrix.shape[1],))

    @property
    def n_columns(self) -> int:
        return sum(self.widths)

    def times(self, coefficients: Floats) -> Floats:
        """F θ."""
        table = np.zeros((len(self.widths), self.history.shape[1]))
        for k, columns in enumerate(self._slices()):
            table[k, : self.widths[k]] = coefficients[columns]
        return np.einsum("nk,nk->n", self.history @ table.T, self.action)

    def sums(self, weights: Floats) -> Floats:
        """F' w."""
        table = (self.action * weights[:, None]).T @ self.history
        return np.concatenate([row[:width] for row, width in zip(table, self.widths, strict=True)])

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
            history, action = self.history[part], self.action[part] * scale[part, None]
            chunk = np.empty((len(part), self.n_columns))
            for k, columns in enumerate(self._slices()):
                np.multiply(history[:, : self.widths[k]], action[:, k, None], out=chunk[:, columns])
            yield part, chunk

    def _slices(self) -> Iterator[slice]:
        start = 0
        for width in self.widths:
            yield slice(start, start + width)
            start += width
