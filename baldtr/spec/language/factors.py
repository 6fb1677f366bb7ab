"""Functions that make factors, or turn them into something else."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from baldtr.arrays import Floats
from baldtr.errors import FormulaError, some
from baldtr.spec.language.logic import unknown_label
from baldtr.spec.language.values import (
    Labels,
    Numbers,
    Order,
    Value,
    as_labels,
    as_numbers,
    as_text,
    fold,
    is_bare_na,
    label_number,
    spelled_numbers,
)


def factor(
    x: Value, levels: Value | None = None, labels: Value | None = None, ordered: bool | None = None
) -> Value:
    result = as_labels(x)
    if ordered is None:
        ordered = result.order is Order.RANKED
    if levels is None:
        if labels is not None or (ordered and result.order not in (Order.LISTED, Order.RANKED)):
            raise FormulaError(
                "Give `levels` too, since the values that occur may differ from step to step."
            )
        # R drops unused levels here, so their positions are no longer those that were listed.
        return replace(result, order=Order.RANKED if ordered else Order.ARBITRARY)
    listed = as_labels(levels).entries()
    if len(set(map(fold, listed))) < len(listed):
        raise FormulaError(f"`levels` repeats a level among {some(listed)}.")
    order = Order.RANKED if ordered else Order.LISTED
    return _renamed(Labels(result.recoded(listed), tuple(listed), order), labels)


def _renamed(x: Labels, labels: Value | None) -> Labels:
    """Levels that are given the same label merge."""
    names = x.levels if labels is None else tuple(as_labels(labels).entries())
    if len(names) != len(x.levels):
        raise FormulaError(f"`labels` needs {len(x.levels)} entries, not {len(names)}.")
    return replace(x, levels=names).with_levels(names)


def relevel(x: Value, ref: Value) -> Value:
    if is_bare_na(x):
        return x
    if not isinstance(x, Labels):
        raise FormulaError('relevel() takes a factor. Write relevel(factor(x), ref = "2").')
    if len(ref) != 1 or ref.missing[0]:
        raise FormulaError("`ref` must be one level.")
    if isinstance(ref, Labels):
        first = [level for level in x.levels if fold(level) == fold(ref.entries()[0])]
    else:
        first = [level for place, level in enumerate(x.levels, 1) if place == ref.data[0]]
    # A factor made from numbers may just lack the level in these rows.
    if not first and x.complete:
        raise unknown_label(as_labels(ref).entries()[0], x)
    order = Order.LISTED if x.order is Order.LISTED else Order.ARBITRARY
    return replace(x.with_levels([*first, *x.levels]), order=order)


def cut(
    x: Value,
    breaks: Floats,
    labels: Value | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Value:
    edges = np.unique(breaks)
    if len(edges) < max(len(breaks), 2):
        raise FormulaError(
            "`breaks` must list two or more distinct cut points, as in c(-Inf, 200, 500, Inf)."
        )
    data = as_numbers(x)
    codes = np.searchsorted(edges, data, side="left" if right else "right") - 1
    codes[codes == len(edges) - 1] = -1
    opening, closing = "(]" if right else "[)"
    names = [f"{opening}{a},{b}{closing}" for a, b in pairwise(_edge_names(edges, dig_lab))]
    if include_lowest and right:
        codes[data == edges[0]] = 0
        names[0] = "[" + names[0][1:]
    elif include_lowest:
        codes[data == edges[-1]] = len(names) - 1
        names[-1] = names[-1][:-1] + "]"
    intervals = Labels(codes, tuple(names), Order.RANKED if ordered_result else Order.LISTED)
    if isinstance(labels, Numbers) and labels.logical and labels.data.tolist() == [0]:
        return Numbers(_positions(intervals))
    return _renamed(intervals, labels)


def _edge_names(edges: Floats, fewest_digits: int) -> list[str]:
    for digits in range(min(fewest_digits, 17), 18):
        names = [f"{edge + 0.0:.{digits}g}" for edge in edges]
        if len(set(names)) == len(names):
            break
    return [{"inf": " Inf", "-inf": "-Inf"}.get(name, name) for name in names]


def _positions(x: Labels) -> Floats:
    return x.spread(range(1, len(x.levels) + 1))


def as_character(x: Value) -> Value:
    return as_text([x])[0]


def as_numeric(x: Value) -> Value:
    if isinstance(x, Numbers):
        return Numbers(x.data)
    if x.order is Order.TEXT or not x.levels:
        return Numbers(spelled_numbers(x))
    if x.order is Order.ARBITRARY:
        # In R a factor gives positions and text gives what it spells; a column could be either.
        spelled = [label_number(level) for level in x.levels]
        if not x.complete or spelled != list(range(1, len(spelled) + 1)):
            raise FormulaError(
                f"The labels {some(x.levels)} have no one meaning as numbers. For the numbers"
                " that they spell write as.numeric(as.character(x)), and for their positions"
                " as.numeric(factor(x, levels = c(...)))."
            )
    return Numbers(_positions(x))


def as_integer(x: Value) -> Value:
    whole = np.trunc(as_numbers(as_numeric(x)))
    return Numbers(np.where(np.abs(whole) < 2**31, whole, np.nan))
