"""A private copy of the user's frame, whose columns are read by role and whose errors name ids."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.cells import Cells, label_key, read_cells, spread, tidy_label
from baldtr.errors import ArgumentError, DataError, some, suggestion

_YES_NO = {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]+,[\d,.]+")
_NEAR_NUMBER = re.compile(r"[<>≤≥=~ ]*[-+]?\d[\d.,]* ?[^\d\s]*")
PLACEHOLDERS = {"na", "n/a", "nan", "<na>", "null", "missing", "unknown", ".", "-", "?", "inf"}
_FEW_LEVELS = 10


def as_pandas(df: Any) -> pd.DataFrame:
    """A pandas copy of a pandas, Polars, Arrow or rpy2 frame, with text for column names."""
    if isinstance(df, pd.DataFrame):
        frame = df.copy()
    elif is_r_object(df):
        from baldtr.bridge.rpy2_objects import frame_from_r

        frame = frame_from_r(df)
    elif hasattr(df, "get_columns"):  # Polars' own conversion needs pyarrow
        frame = pd.DataFrame({column.name: _from_polars(column) for column in df.get_columns()})
    elif hasattr(df, "to_pandas"):
        frame = df.to_pandas()
    else:
        raise ArgumentError(f"`df` must be a pandas or Polars data frame, not {type(df).__name__}.")
    if frame.columns.inferred_type != "string":
        frame.columns = frame.columns.map(str)
    return frame


def is_r_object(value: Any) -> bool:
    """Told by name, since importing rpy2 starts R."""
    return any(kind.__module__.startswith("rpy2.") for kind in type(value).__mro__)


def _from_polars(column: Any) -> Any:
    kind = type(column.dtype).__name__
    if kind == "Enum":
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    if kind == "Categorical":
        return pd.Categorical(column.to_list())
    if column.dtype.is_nested() or getattr(column.dtype, "time_zone", None):
        return pd.Series(column.to_list())
    return column.to_numpy()


def require_columns(frame: pd.DataFrame, argument: str, names: Sequence[str]) -> None:
    """Refuse a name that is not exactly one column of the frame."""
    for name in names:
        if name not in frame.columns:
            hint = suggestion(name, frame.columns) or f" It has {some(frame.columns, 12)}."
            if name in frame.index.names:
                hint = " It is in the index: call reset_index() first."
            raise DataError(f"`{argument}` names {name!r}, but the frame has no such column.{hint}")
        if not isinstance(frame.columns.get_loc(name), int):
            raise DataError(f"`{argument}` names {name!r}, but several columns have that name.")


class Table:
    """The frame, with the notes that reading it gives rise to."""

    def __init__(self, frame: pd.DataFrame, id: Sequence[str]) -> None:
        self.frame = frame
        self.id = list(id)
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self._cells: dict[str, Cells] = {}

    def note(self, sentence: str, *, doubt: bool = False) -> None:
        """Record something that was filled in or set aside. A doubt is also raised as a warning."""
        self.notes.append(sentence)
        if doubt:
            self.doubts.append(sentence)

    def ids(self, rows: Ints | Bools) -> np.ndarray:
        """The ids on some rows; tuples where an id has several columns."""
        parts = [self.frame[name].to_numpy()[rows] for name in self.id]
        return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts).to_numpy()

    def who(self, rows: Ints | Bools) -> str:
        """The first few ids on some rows, for a message."""
        ids = [_shown_id(value) for value in pd.unique(self.ids(rows))]
        return f"id{'s' if len(ids) > 1 else ''} {some(ids)}"

    def quote(self, name: str, rows: Ints | Bools) -> str:
        """The first few values of a column on some rows, and whose they are."""
        values = map(tidy_label, pd.unique(self.frame[name].to_numpy()[rows]))
        return f"{some(values)} ({self.who(rows)})"

    def cells(self, name: str) -> Cells:
        if name not in self._cells:
            cells, merged = read_cells(self.frame[name])
            infinite = np.isinf(cells.values)
            if infinite.any():
                raise DataError(
                    f"Column {name!r} holds {self.quote(name, infinite)}. "
                    "Replace infinite values with numbers, or leave the cells empty."
                )
            if merged:
                self.note(
                    f"In {name!r}, these spellings were read as one label each: "
                    f"{'; '.join(map(some, merged[:5]))}. Rename any that are meant to differ.",
                    doubt=True,
                )
            self._cells[name] = cells
        return self._cells[name]

    def variable(self, name: str, *, mixed_labels: bool = False) -> Cells:
        """A column of numbers or of labels. Text that could be either is refused.

        With `mixed_labels`, words such as "none" may stand beside a few numbers.
        """
        cells = self.cells(name)
        if cells.kind != "label":
            return cells
        keys = [label_key(level) for level in cells.levels]
        words = [key for key in keys if isinstance(key, str)]
        n_numbers = len(keys) - len(words)
        if isinstance(self.frame[name].dtype, pd.CategoricalDtype):
            # Value labels on a measurement, such as 999 = "refused", come as a categorical.
            ambiguous = len(words) > 0 and n_numbers > max(_FEW_LEVELS, len(words))
        elif all(map(_NEAR_NUMBER.fullmatch, words)) and len(keys) > _FEW_LEVELS:
            ambiguous = True
        elif n_numbers and not mixed_labels:
            ambiguous = len(words) > 0
        elif n_numbers:
            ambiguous = any(w in PLACEHOLDERS or _DECIMAL_COMMA.fullmatch(w) for w in words)
        else:
            measured = [word for word in words if word not in PLACEHOLDERS]
            ambiguous = len(measured) > 0 and all(map(_NEAR_NUMBER.fullmatch, measured))
            ambiguous = ambiguous and any(map(_DECIMAL_COMMA.fullmatch, measured))
        if ambiguous:
            rows = spread([isinstance(key, str) for key in keys], cells.values) == 1
            raise DataError(
                f"Column {name!r} looks numeric, but holds {self.quote(name, rows)}. Recode these "
                "as numbers or as empty cells; if the values are labels, make it a categorical."
            )
        return cells

    def numbers(self, name: str, argument: str | None, expected: str = "numbers") -> Floats:
        """A column as numbers, with yes and no as 1 and 0."""
        cells = self.cells(name)
        if cells.kind != "label":
            return cells.values
        keys = [label_key(level) for level in cells.levels]
        per_level = [_YES_NO.get(key) if isinstance(key, str) else key for key in keys]
        numbers = spread(per_level, cells.values)
        self._refuse(name, argument, expected, np.isnan(numbers) & ~cells.empty)
        return numbers

    def flags(self, name: str, argument: str) -> Floats:
        """A column as 0, 1 or NaN."""
        expected = "true/false, 1/0 or yes/no"
        flags = self.numbers(name, argument, expected)
        self._refuse(name, argument, expected, (flags != 0) & (flags != 1) & ~np.isnan(flags))
        return flags

    def _refuse(self, name: str, argument: str | None, expected: str, rows: Bools) -> None:
        if rows.any():
            role = f" (`{argument}`)" if argument else ""
            raise DataError(
                f"Column {name!r}{role} must hold {expected}, "
                f"but holds {self.quote(name, rows)}. Recode these values."
            )


def _shown_id(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_shown_id, value))
    label = tidy_label(value)
    return int(label) if isinstance(label, float) and label.is_integer() else label
