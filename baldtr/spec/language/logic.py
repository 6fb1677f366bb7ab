"""Comparisons and three-valued logic."""

from dataclasses import replace

import numpy as np

from baldtr.arrays import Floats
from baldtr.errors import FormulaError, some, suggestion
from baldtr.spec.language.values import (
    NA,
    Labels,
    Numbers,
    Order,
    Value,
    as_labels,
    as_numbers,
    as_text,
    flags,
    fold,
    is_bare_na,
    label_number,
    spelled_numbers,
)


def compare(test: np.ufunc, left: Value, right: Value) -> Value:
    if is_bare_na(left) or is_bare_na(right):
        return NA
    scale = _identities if test in (np.equal, np.not_equal) else _ranks
    x, y = scale(left, right)
    return flags(test(x, y), np.isnan(x) | np.isnan(y))


def member(x: Value, table: Value) -> Value:
    """`%in%`, which as in R is never NA."""
    if is_bare_na(x) or is_bare_na(table):
        return flags(x.missing & table.missing.any())
    entries, options = _identities(x, table)
    return flags(np.isin(entries, options) | (x.missing & table.missing.any()))


def _identities(left: Value, right: Value) -> tuple[Floats, Floats]:
    """Numbers that are equal where the two sides are."""
    _refuse_slips(left, right)
    _refuse_slips(right, left)
    if isinstance(left, Labels) and isinstance(right, Labels):
        key = {fold(level): place for place, level in enumerate(left.levels + right.levels)}
        x, y = (side.spread(key[fold(level)] for level in side.levels) for side in (left, right))
        return x, y
    return _numeric(left), _numeric(right)


def _numeric(value: Value) -> Floats:
    return spelled_numbers(value) if isinstance(value, Labels) else value.data


def _refuse_slips(column: Value, wanted: Value) -> None:
    """A label that cannot occur is a slip, and must not just compare as FALSE."""
    if not isinstance(column, Labels) or column.constant or not wanted.constant:
        return
    if not column.complete:
        # A factor made from numbers may lack a number in these rows, but never holds a word.
        from_numbers = column.order is not Order.TEXT and column.levels
        labels = as_labels(wanted).entries() if from_numbers else []
        strangers = [label for label in labels if np.isnan(label_number(label))]
    elif isinstance(wanted, Labels):
        known = set(map(fold, column.levels))
        strangers = [label for label in wanted.entries() if fold(label) not in known]
    else:
        spelled = spelled_numbers(replace(column, codes=np.arange(len(column.levels))))
        unknown = wanted.data[~np.isin(wanted.data, spelled)]
        strangers = as_labels(replace(wanted, data=unknown)).entries()
    if strangers:
        raise unknown_label(strangers[0], column)


def unknown_label(label: str, column: Labels) -> FormulaError:
    return FormulaError(
        f"{label!r} is none of the categories, which are {some(column.levels, 20)}."
        + suggestion(label, column.levels)
    )


def _ranks(left: Value, right: Value) -> tuple[Floats, Floats]:
    """Numbers that are in the order of the two sides."""
    factors = [s for s in (left, right) if isinstance(s, Labels) and s.order is not Order.TEXT]
    if not factors and (isinstance(left, Numbers) or isinstance(right, Numbers)):
        return _numeric(left), _numeric(right)
    if not factors or any(factor.order is not Order.RANKED for factor in factors):
        raise FormulaError(
            "Labels without an order cannot be compared by size. Write `==` or `%in%`, or make"
            " the column an ordered categorical."
        )
    if factors[0].levels != factors[-1].levels:
        raise FormulaError("Two ordered factors can be compared only if their levels are the same.")
    return _rank(left, factors[0]), _rank(right, factors[0])


def _rank(value: Value, scale: Labels) -> Floats:
    labels = as_labels(value)
    ranks = labels.recoded(scale.levels)
    strangers = labels.codes[(ranks < 0) & ~labels.missing]
    if len(strangers):
        raise unknown_label(labels.levels[strangers[0]], scale)
    return np.where(labels.missing, np.nan, ranks)


def negate(x: Value) -> Value:
    return flags(as_numbers(x) == 0, x.missing)


def both(left: Value, right: Value) -> Value:
    false = (as_numbers(left) == 0) | (as_numbers(right) == 0)
    return flags(~false, ~false & (left.missing | right.missing))


def either(left: Value, right: Value) -> Value:
    return negate(both(negate(left), negate(right)))


def exactly_one(left: Value, right: Value) -> Value:
    return compare(np.not_equal, negate(left), negate(right))


def is_na(x: Value) -> Value:
    return flags(x.missing)


def if_else(test: Value, yes: Value, no: Value) -> Value:
    chosen = as_numbers(test) != 0
    if isinstance(yes, Numbers) and isinstance(no, Numbers):
        data = np.where(test.missing, np.nan, np.where(chosen, yes.data, no.data))
        return Numbers(data, logical=yes.logical and no.logical)
    first, second = as_text([yes, no])
    codes = np.where(test.missing, -1, np.where(chosen, first.codes, second.codes))
    return replace(first, codes=codes)
