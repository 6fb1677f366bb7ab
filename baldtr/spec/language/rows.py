"""The rows that an expression is evaluated on."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeGuard

import numpy as np

from baldtr.arrays import Bools, Columns
from baldtr.errors import FormulaError, some
from baldtr.spec.language.values import NA, Value, from_column, is_bare_na, joined, repeated


class Identified(Protocol):
    """Columns that know how many rows they have, and whose they are, as a history does."""

    @property
    def size(self) -> int: ...

    @property
    def ids(self) -> Any: ...


def _is_identified(columns: object) -> TypeGuard[Identified]:
    return hasattr(columns, "size")


def size_of(columns: Columns) -> int:
    if _is_identified(columns):
        return columns.size
    return len(next(iter(columns.values()), ()))


class Rows:
    """Samples, one under another. A column is NA in a sample that lacks it."""

    def __init__(self, *samples: Columns) -> None:
        self._samples = samples
        self.size = sum(map(size_of, samples))

    def column(self, name: str) -> Value:
        parts = [from_column(s[name]) if name in s else NA for s in self._samples]
        if len(parts) == 1 or all(map(is_bare_na, parts)):
            return parts[0]
        if len({type(part) for part in parts if not is_bare_na(part)}) > 1:
            raise FormulaError(f"`{name}` holds numbers at some steps and labels at others.")
        return joined([repeated(p, size_of(s)) for p, s in zip(parts, self._samples, strict=True)])

    def describe(self, chosen: Bools) -> str:
        """A few of the chosen rows, for a message."""
        noun = "ids" if all(map(_is_identified, self._samples)) else "rows"
        ids = [label for sample in self._samples for label in _ids(sample)]
        return f"{noun} {some(ids[row] for row in np.flatnonzero(chosen))}"


def _ids(columns: Columns) -> Sequence[Any]:
    return list(columns.ids) if _is_identified(columns) else range(size_of(columns))
