"""Put visits at irregular times on a regular grid."""

from collections.abc import Sequence
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.cells import days, label_key, spread
from baldtr.data.layout import MAX_STEPS, Layout, per_subject, sort_rows
from baldtr.data.ordering import parse_dates, rank_ids
from baldtr.data.roles import Names, Roles, assign_roles, one_name
from baldtr.data.table import Table, as_pandas, require_columns
from baldtr.errors import ArgumentError, DataError, LimitError, require_choice, some

_ADDED = ("n_visits", "visited")
# Keeps a visit at 0.3 out of the interval before it when `every` is 0.1.
_ROUNDING = 1e-9


def regular_grid(
    df: Any,
    *,
    every: float | timedelta,
    covariates: Names,
    id: str | Sequence[str] = "id",
    time: str = "t",
    action: str = "A",
    reward: str | None = "R",
    baseline: Names = (),
    outcome: str | None = None,
    event: str | None = None,
    competing: str | None = None,
    censored: Names = (),
    ended: str | None = None,
    sampling_weight: str | None = None,
    cluster: str | None = None,
    origin: str | None = None,
    several: str = "error",
    gaps: str = "error",
) -> pd.DataFrame:
    """One row per subject and interval, from one row per visit.

    Columns are named as for `Trajectories`, and only those named are returned. The `time` column
    becomes the interval's number, from 1. `n_visits` counts the rows that fell in the interval,
    and `visited` is false where there was no visit at which to choose an action.

    Args:
        every: The length of an interval: days for dates, or else in the units of `time`.
        origin: A column with the start of each subject's first interval; by default their first
            visit.
        several: For several visits in an interval, "error" or "first". With "first", the action
            and covariates are those of the first visit with an action, rewards are summed, and a
            flag is true if it is true at any visit.
        gaps: For an interval with no visit, "error" or "carry". With "carry", a row is added that
            has the latest action, false flags, and empty covariates and reward.
    """
    require_choice("several", several, ("error", "first"))
    require_choice("gaps", gaps, ("error", "carry"))
    frame = as_pandas(df)
    roles = assign_roles(
        frame, id=id, time=time, action=action, reward=reward, outcome=outcome, event=event,
        covariates=covariates, baseline=baseline, censored=censored, competing=competing,
        ended=ended, sampling_weight=sampling_weight, cluster=cluster,
    )  # fmt: skip
    named = roles.by_argument()
    clashing = [name for columns in named.values() for name in columns if name in _ADDED]
    if clashing or roles.time in roles.covariates:
        raise DataError(
            f"regular_grid() writes its own {some(clashing or [roles.time])}. Rename that column, "
            "or give `covariates` a copy of it under another name."
        )
    table = Table(frame, roles.id)
    clock, dated = _clock(table, roles.time, "time")
    visits = sort_rows(table, roles, [rank_ids(frame[name]) for name in roles.id], clock)
    interval = _intervals(table, visits, roles.time, clock, dated, origin, every)

    lengths = interval[visits.last] + 1
    subject = np.repeat(np.arange(len(lengths)), lengths)
    grid = Layout(np.arange(len(subject)), subject)
    cell = grid.first[visits.subject] + interval
    n_visits = np.bincount(cell)
    owner = visits.rows[visits.first][subject]
    if several == "error" and (n_visits > 1).any():
        raise DataError(
            f"Several visits in {roles.time!r} fall in one interval for "
            f'{table.who(owner[n_visits > 1])}. Shorten `every`, or use `several="first"` to take '
            "the first visit's action and covariates, with the rewards and flags of all."
        )
    if gaps == "error" and (n_visits == 0).any():
        raise DataError(
            f"Intervals of {roles.time!r} have no visit for {table.who(owner[n_visits == 0])}. "
            'Lengthen `every`, or use `gaps="carry"` if the action stays the same between visits.'
        )

    columns = {name: _take(table, name, owner) for name in roles.id}
    columns[roles.time] = grid.step + 1
    for argument in ("baseline", "sampling_weight", "cluster", "outcome"):
        for name in named.get(argument, ()):
            cells = table.cells(name)
            per_subject(table, visits, cells.values, name, argument)
            source = visits.latest(~cells.empty[visits.rows])[visits.last]
            columns[name] = _take(table, name, _rows(visits, source)[subject])
    flags = _flags(table, roles, visits, cell)
    chosen, visited = _choices(table, roles, visits, grid, cell, flags, gaps == "carry")
    columns |= chosen
    if roles.kind == "reward":
        earned = np.bincount(cell, table.numbers(roles.reward, "reward")[visits.rows])
        columns[roles.reward] = np.where(n_visits > 0, earned, np.nan)
    return pd.DataFrame(columns | flags | {"n_visits": n_visits, "visited": visited})


def _clock(table: Table, name: str, argument: str) -> tuple[Floats, bool]:
    """A column of times as numbers, and whether these are dates, in days."""
    series = table.frame[name]
    if isinstance(series.dtype, pd.DatetimeTZDtype):  # or a clock change would shorten an interval
        return days(series.dt.tz_localize(None)), True
    cells = table.cells(name)
    if cells.kind != "label":
        content = pd.api.types.infer_dtype(series)
        return cells.values, series.dtype.kind == "M" or content in ("date", "datetime", "period")
    cells = cells.without_unused_levels()
    if not any(isinstance(label_key(level), str) for level in cells.levels):
        return table.numbers(name, argument), False
    dates = parse_dates(name, [str(level) for level in cells.levels], argument)
    return spread(days(dates), cells.values), True


def _intervals(
    table: Table, visits: Layout, time: str, clock: Floats, dated: bool, origin: Any, every: Any
) -> Ints:
    """The interval of each visit, from 0."""
    if isinstance(every, timedelta) and (dated or table.frame[time].dtype.kind == "m"):
        every = every / timedelta(days=1)
    if not isinstance(every, Real) or not 0 < float(every) < np.inf:
        raise ArgumentError(
            f"`every` must be a positive number of days or of units of {time!r}, not {every!r}."
        )
    length, moment = float(every), clock[visits.rows]
    start = moment[visits.first]
    if origin is not None:
        origin = one_name("origin", origin)
        require_columns(table.frame, "origin", [origin])
        origins, origin_dated = _clock(table, origin, "origin")
        if origin_dated != dated:
            raise DataError(f"{origin!r} (`origin`) and {time!r} must both be dates or numbers.")
        start = per_subject(table, visits, origins, origin, "origin")
    if dated and length.is_integer():  # the hour of a visit must not decide its interval
        moment, start = np.floor(moment), np.floor(start)
    interval = np.floor((moment - start[visits.subject]) / length + _ROUNDING)
    opening = interval[visits.first]
    problems = {
        "is empty": np.isnan(opening),
        "comes after a visit": opening < 0,
        "is followed by a whole interval with no visit": opening > 0,
    }
    for problem, subjects in problems.items():
        if subjects.any():
            raise DataError(
                f"Column {origin!r} (`origin`) {problem} for "
                f"{table.who(visits.rows[visits.first[subjects]])}. Each subject's first visit "
                "must fall in their first interval: correct the rows, or leave `origin` out."
            )
    if interval.max() >= MAX_STEPS:
        raise LimitError(
            f"`every` gives {interval.max() + 1:,.0f} intervals of {time!r} for "
            f"{table.who(visits.rows[interval >= MAX_STEPS])}, and the limit is {MAX_STEPS:,}."
        )
    return interval.astype(np.intp)


def _flags(table: Table, roles: Roles, visits: Layout, cell: Ints) -> dict[str, Floats]:
    """Each flag by interval: 1 if true at any visit, and otherwise empty if empty at any."""
    merged = {}
    for argument, name in roles.stop_flags():
        flag = table.flags(name, argument)[visits.rows]
        early = (flag == 1) & ~visits.is_last
        if early.any():
            raise DataError(
                f"There are visits after {name!r} (`{argument}`) is true, for "
                f"{table.who(visits.rows[early])}. The flag belongs only on a subject's last row."
            )
        merged[name] = np.where(np.bincount(cell, flag == 1) > 0, 1.0, np.bincount(cell, flag))
    return merged


def _choices(
    table: Table,
    roles: Roles,
    visits: Layout,
    grid: Layout,
    cell: Ints,
    flags: dict[str, Floats],
    carry: bool,
) -> tuple[dict[str, Any], Bools]:
    """The covariates and action of each interval, and whether it had a visit to choose at."""
    size = len(grid.rows)
    acted = ~table.cells(roles.action).empty[visits.rows]
    opens = np.searchsorted(cell, np.arange(size))
    has_visit, has_action = np.bincount(cell) > 0, np.bincount(cell, acted) > 0
    next_action = np.append(np.flatnonzero(acted), -1)[
        np.searchsorted(cell[acted], np.arange(size))
    ]
    chosen = np.where(has_action, next_action, opens)

    columns = {}
    for name in roles.covariates:
        source = visits.latest(~table.cells(name).empty[visits.rows])[chosen]
        source = np.where(has_visit & (source >= opens), source, -1)
        columns[name] = _take(table, name, _rows(visits, source))

    # A row that only dates a death or a loss is no chance to change treatment.
    stops, lost = np.zeros(size, dtype=bool), np.zeros(size, dtype=bool)
    for name, flag in flags.items():
        stops |= flag == 1
        lost |= (flag == 1) & (name in roles.censored)
    visited = has_action | (has_visit & ~stops)
    kept = carry & ~visited & ~lost & (grid.step > 0)
    source = np.where(kept, visits.latest(acted)[opens - 1], np.where(has_action, chosen, -1))
    columns[roles.action] = _take(table, roles.action, _rows(visits, source))
    return columns, visited


def _rows(visits: Layout, positions: Ints) -> Ints:
    return np.where(positions >= 0, visits.rows[positions], -1)


def _take(table: Table, name: str, rows: Ints) -> Any:
    """A column at some rows of the frame, empty where the row is -1."""
    return table.frame[name].reset_index(drop=True).reindex(rows).reset_index(drop=True)
