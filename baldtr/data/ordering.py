"""Put ids and times in order, whatever their type and however the rows are sorted."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from baldtr.arrays import Floats
from baldtr.data.cells import Cells, days, factorize, label_key, spread, tidy_label
from baldtr.data.table import Table
from baldtr.errors import DataError, some

# A dash is a sign in "Day -7", but not in "Visit-7".
_COUNTER = re.compile(r"((?:(?<!\S)-)?\d+(?:\.\d+)?)")
_DIGITS = 24


def rank_ids(series: pd.Series) -> Floats:
    """Each id's place in natural order ("P2" before "P10"), NaN where it is empty."""
    if series.dtype.kind in "biufmM":
        codes = pd.factorize(series, sort=True)[0]
        return np.where(codes < 0, np.nan, codes)
    codes, distinct = factorize(series)
    text = pd.Series(np.asarray(distinct, dtype=object))
    if pd.api.types.infer_dtype(text) != "string":
        text = text.map(_id_text)
    text = text.astype("string").str.strip()
    merged, labels = pd.factorize(text.mask(text == ""), sort=True)
    key = pd.to_numeric(pd.Series(labels), errors="coerce")
    if key.isna().any():
        padded = pd.Series(labels).str.replace(r"(\d+)", "0" * _DIGITS + r"\1", regex=True)
        key = padded.str.replace(rf"0*(\d{{{_DIGITS}}})", r"\1", regex=True)
    return spread(spread(np.argsort(key.argsort(kind="stable").to_numpy()), merged), codes)


def _id_text(value: Any) -> str:
    label = tidy_label(value)
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return "" if label is None else str(label)


def id_cells(series: pd.Series, ranks: Floats) -> Cells:
    """An id column as formulas see it."""
    if series.dtype.kind in "iuf":
        return Cells(series.to_numpy(dtype=float, na_value=np.nan), "number")
    present = np.flatnonzero(~np.isnan(ranks))
    examples = present[np.unique(ranks[present], return_index=True)[1]]
    return Cells(ranks, "label", tuple(series.iloc[examples].tolist()))


def read_time(table: Table, name: str) -> Cells:
    """The time column, with values that ascend in time."""
    cells = table.cells(name)
    if cells.kind != "label":
        return cells
    cells = cells.without_unused_levels()
    text = [str(level) for level in cells.levels]
    counters = _counters(text)
    if cells.ordered:
        if counters is not None and text == sorted(text) and counters != sorted(counters):
            raise DataError(
                f"The levels of {name!r} (`time`) are in alphabetical order ({some(text)}), "
                "which is not the order of their numbers. Reorder them, or give the numbers."
            )
        return cells
    keys = [label_key(level) for level in cells.levels]
    if not any(isinstance(key, str) for key in keys):
        return Cells(spread(keys, cells.values), "number")
    try:
        return Cells(spread(days(parse_dates(name, text)), cells.values), "number")
    except DataError:
        if counters is None:
            raise
    order = np.argsort(counters)
    levels = tuple(cells.levels[level] for level in order)
    return Cells(spread(np.argsort(order), cells.values), "label", levels, ordered=True)


def _counters(text: list[str]) -> list[float] | None:
    """The one number that tells labels such as "Visit 2" and "Visit 10" apart, if there is one."""
    if len(text) == 1:
        return [0.0]
    parts = [_COUNTER.split(label.casefold()) for label in text]
    if len({tuple(word.strip() for word in part[::2]) for part in parts}) != 1:
        return None
    numbers = np.array([part[1::2] for part in parts], dtype=float)
    varying = np.flatnonzero((numbers != numbers[0]).any(axis=0))
    if len(varying) != 1 or len(np.unique(numbers[:, varying[0]])) < len(text):
        return None
    return numbers[:, varying[0]].tolist()


def parse_dates(name: str, text: list[str], argument: str = "time") -> pd.Series:
    """Dates from text, if they can be read in only one way."""
    written = pd.Series(text, dtype=object)
    iso = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
    if iso.notna().all():
        return iso
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on each day-first guess
        formats = {
            guess_datetime_format(example, dayfirst=dayfirst)
            for example in (min(text), max(text))
            for dayfirst in (False, True)
        }
    readings = [
        pd.to_datetime(written, format=spelling, errors="coerce", utc=True)
        for spelling in formats
        if spelling and "%Y" in spelling and not re.match(r"%Y.?%d", spelling)
    ]
    readings = [dates for dates in readings if dates.notna().all()]
    if not readings:
        raise DataError(
            f"The values of {name!r} ({some(text)}) have no plain order. "
            f"Give `{argument}` as numbers, dates or an ordered categorical."
        )
    if not all(dates.equals(readings[0]) for dates in readings):
        raise DataError(
            f"The dates in {name!r} ({some(text)}) could have the day or the month first. "
            f"Convert the column to dates before giving it as `{argument}`."
        )
    return readings[0]
