"""What an expression evaluates to, and the conversions between those kinds.

Every value is a vector. It has one entry per row, or a single entry that stands for all rows,
or it is a constant list such as c(1, 2), which never meets a column entry by entry.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Column, Floats, Ints
from baldtr.errors import FormulaError, some
from baldtr.spec.language import limits
from baldtr.spec.language.syntax import number_text

FLAG_LEVELS = ("FALSE", "TRUE")
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf)")


@dataclass(frozen=True, eq=False)
class Numbers:
    """Numbers, or flags held as 1 and 0. NaN is NA. Only a smooth basis has two dimensions."""

    data: Floats
    logical: bool = False
    constant: bool = False

    def __len__(self) -> int:
        return len(self.data)

    @property
    def missing(self) -> Bools:
        return np.isnan(self.data)


class Order(Enum):
    """What the order of a set of levels means."""

    TEXT = auto()  # plain strings, not a factor
    ARBITRARY = auto()  # a factor whose order the analyst may not have chosen
    LISTED = auto()  # a factor whose order the formula spells out
    RANKED = auto()  # an ordered factor


@dataclass(frozen=True, eq=False)
class Labels:
    """Text or a factor. The code -1 is NA."""

    codes: Ints
    levels: tuple[str, ...]
    order: Order
    # Whether the levels are all that can occur, so that any other label is a typing slip.
    complete: bool = True
    constant: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def missing(self) -> Bools:
        return self.codes < 0

    def spread(self, per_level: Iterable[float]) -> Floats:
        """Give each entry its level's number."""
        return np.array([*per_level, np.nan], dtype=float)[self.codes]

    def recoded(self, levels: Sequence[str]) -> Ints:
        """Each entry's position among other levels, or -1."""
        exact = {level: position for position, level in enumerate(levels)}
        loose = {fold(level): position for level, position in exact.items()}
        positions = [exact.get(own, loose.get(fold(own), -1)) for own in self.levels]
        return np.array([*positions, -1])[self.codes]

    def with_levels(self, levels: Iterable[str]) -> "Labels":
        distinct = tuple(dict.fromkeys(levels))
        return replace(self, codes=self.recoded(distinct), levels=distinct)

    def entries(self) -> list[str]:
        """The label of each entry that is not NA."""
        return [self.levels[code] for code in self.codes if code >= 0]


Value: TypeAlias = Numbers | Labels
NA = Numbers(np.array([np.nan]), logical=True)


def fold(label: str) -> str:
    return label.strip().casefold()


def is_bare_na(value: Value) -> bool:
    """Whether this is NA of no particular type, as a column that does not exist is."""
    return isinstance(value, Numbers) and value.logical and len(value) == 1 and value.missing[0]


def flags(truth: Bools, missing: Bools | bool = False) -> Numbers:
    return Numbers(np.where(missing, np.nan, truth), logical=True)


def from_literal(literal: float | str | bool | None) -> Value:
    if isinstance(literal, str):
        return Labels(np.zeros(1, dtype=int), (literal,), Order.TEXT, constant=True)
    data = np.array([literal], dtype=float)
    return Numbers(data, logical=literal is None or isinstance(literal, bool), constant=True)


def from_column(column: Column) -> Value:
    if not isinstance(column, pd.Categorical):
        return Numbers(np.asarray(column, dtype=float), logical=column.dtype == bool)
    categories = column.categories
    if isinstance(categories, pd.DatetimeIndex):
        categories = categories.astype(str)
    levels = tuple(map(_label, categories.tolist()))
    return Labels(column.codes, levels, Order.RANKED if column.ordered else Order.ARBITRARY)


def _label(category: Any) -> str:
    if isinstance(category, bool | np.bool_):
        return FLAG_LEVELS[int(category)]
    return number_text(category) if isinstance(category, float) else str(category)


def label_number(label: str) -> float:
    """The number or flag that a label spells, or NaN."""
    folded = fold(label)
    if _NUMBER.fullmatch(folded):
        return float(folded)
    return {"false": 0.0, "true": 1.0}.get(folded, np.nan)


def spelled_numbers(labels: Labels) -> Floats:
    """Read labels as the numbers that they spell."""
    per_level = [label_number(level) for level in labels.levels]
    if np.isnan(per_level).any():
        raise FormulaError(
            f"The text {some(labels.levels)} cannot be read as numbers. Compare text with text"
            " in quotes, and numbers with numbers."
        )
    return labels.spread(per_level)


def as_numbers(value: Value) -> Floats:
    if isinstance(value, Numbers):
        return value.data
    if set(value.levels) <= set(FLAG_LEVELS):
        return spelled_numbers(value)
    raise FormulaError(
        f"A number or a flag is needed, not the labels {some(value.levels)}. Compare them with"
        " `==` or `%in%`; if they spell numbers, write as.numeric(as.character(x))."
    )


def as_labels(value: Value) -> Labels:
    """Numbers become a factor of their distinct values."""
    if isinstance(value, Labels):
        return value
    known = ~value.missing
    distinct = np.unique(value.data[known])
    if not value.constant:
        limits.LEVELS.check(len(distinct))
    names = [FLAG_LEVELS[int(x)] if value.logical else number_text(x) for x in distinct.tolist()]
    codes = np.where(known, np.searchsorted(distinct, value.data), -1)
    labels = Labels(codes, tuple(names), Order.ARBITRARY, complete=value.constant)
    # Numbers that agree to 15 digits are one level.
    return labels if len(set(names)) == len(names) else labels.with_levels(names)


def as_text(values: Sequence[Value]) -> list[Labels]:
    """Plain strings on shared levels, which are sorted as factor() would sort them."""
    parts = [as_labels(value) for value in values]
    distinct = {level for part in parts for level in part.levels}
    levels = tuple(sorted(distinct, key=lambda level: (level.casefold(), level.swapcase())))
    complete = all(part.complete for part in parts)
    return [Labels(part.recoded(levels), levels, Order.TEXT, complete) for part in parts]


def joined(values: Sequence[Value]) -> Value:
    """Put vectors end to end. If any is text, the result is."""
    numbers = [value for value in values if isinstance(value, Numbers)]
    if len(numbers) == len(values):
        data = np.concatenate([value.data for value in numbers])
        return Numbers(data, logical=all(value.logical for value in numbers))
    parts = [as_labels(value) for value in values]
    levels = tuple(dict.fromkeys(level for part in parts for level in part.levels))
    given = [value for value in values if isinstance(value, Labels)]
    # Lists that differ do not say how their union is ranked.
    ranked = all(value.order is Order.RANKED and value.levels == levels for value in given)
    plain = all(value.order is Order.TEXT for value in given)
    order = Order.RANKED if ranked else Order.TEXT if plain else Order.ARBITRARY
    return Labels(np.concatenate([part.recoded(levels) for part in parts]), levels, order)


def repeated(value: Value, size: int) -> Value:
    """One entry per row, from a value that may hold a single entry for all."""
    if len(value) == size:
        return value
    if isinstance(value, Labels):
        return replace(value, codes=np.repeat(value.codes, size))
    return replace(value, data=np.repeat(value.data, size, axis=0))
