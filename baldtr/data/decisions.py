"""What was done on each row, and where there was a choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Floats
from baldtr.data.actions import ActionSpace, find_actions
from baldtr.data.cells import Cells, label_key, spread, tidy_label
from baldtr.data.layout import Layout, count, per_subject
from baldtr.data.roles import Roles
from baldtr.data.table import PLACEHOLDERS, Table, require_columns
from baldtr.errors import ArgumentError, DataError, some, suggestion


@dataclass(frozen=True)
class Decisions:
    """Arrays have one entry per row of a layout."""

    space: ActionSpace
    action: Floats
    previous: Cells
    """The action on the row before, or the initial action; empty where there is neither."""
    decides: Bools
    absorbing: float | None


def read_decisions(
    table: Table,
    roles: Roles,
    layout: Layout,
    lost_before: Bools,
    *,
    action_type: str | None,
    initial_action: Any,
    absorbing: Any,
) -> Decisions:
    name = roles.action
    cells = _action_cells(table, name, action_type)
    cells, initial = _initial_actions(table, roles, layout, cells, initial_action)
    decides = _chosen(table, roles.decision, layout, lost_before)

    taken = cells.values[layout.rows]
    unneeded = np.isnan(taken) & ~decides & ~lost_before
    if unneeded.any():
        kept = layout.carried(layout.previous(taken, initial))
        taken = np.where(unneeded, kept, taken)
        table.note(
            f"{name!r} is empty on {count(unneeded.sum(), 'row')} with no decision, "
            "where the previous action is kept."
        )
    empty = np.isnan(taken) & ~lost_before
    if empty.any():
        remedy = (
            "There is no earlier action to keep: fill it in, or give `initial_action`."
            if unneeded[empty].all()
            else "Fill it in, flag the row in `censored` if follow-up was lost before the "
            "decision, or use `decision` if there was no choice to make."
        )
        raise DataError(
            f"Column {name!r} (`action`) is empty on {count(empty.sum(), 'uncensored row')} "
            f"({table.who(layout.rows[empty])}). {remedy}"
        )

    space, action = find_actions(cells.holding(taken), name, action_type)
    suspect = [label for label in space.labels if label_key(label) in PLACEHOLDERS - {"-", "inf"}]
    if suspect:
        table.note(
            f"{some(suspect)} in {name!r} counts as an action of its own. "
            "If it stands for a missing value, leave those cells empty.",
            doubt=True,
        )
    previous = cells.holding(layout.previous(taken, initial))
    code = None
    if absorbing is not None:
        code = action_code(space, "absorbing", absorbing, name)
        held = previous.values == _value(
            cells, code if space.continuous else space.labels[int(code)]
        )
        left = held & (action != code) & ~lost_before
        if left.any():
            raise DataError(
                f"`absorbing` says that {absorbing!r} is kept once taken, but column {name!r} "
                f"changes from it for {table.who(layout.rows[left])}. Correct those rows or "
                "`initial_action`, or leave `absorbing` out."
            )
        decides &= ~held
    return Decisions(space, action, _as_history(previous, taken), decides, code)


def _action_cells(table: Table, name: str, action_type: str | None) -> Cells:
    if action_type == "continuous" and table.cells(name).kind == "label":
        return Cells(table.numbers(name, "action"), "number")
    return table.cells(name) if action_type else table.variable(name, mixed_labels=True)


def _as_history(previous: Cells, taken: Floats) -> Cells:
    """Give lags the type and the levels that `ActionSpace.decode` gives the action itself."""
    if previous.kind != "label":
        return previous
    both = previous.holding(np.append(previous.values, taken)).without_unused_levels()
    values = both.values[: len(taken)]
    if all(isinstance(level, int | float) for level in both.levels):
        whole = all(isinstance(level, int) for level in both.levels)
        return Cells(spread(both.levels, values), "integer" if whole else "number")
    return both.holding(values)


def _chosen(table: Table, name: str | None, layout: Layout, lost_before: Bools) -> Bools:
    if name is None:
        return ~lost_before
    flag = table.flags(name, "decision")[layout.rows]
    empty = np.isnan(flag) & ~lost_before
    if empty.any():
        raise DataError(
            f"Column {name!r} (`decision`) is empty for {table.who(layout.rows[empty])}. "
            "Set it to true where a choice was made, and false elsewhere."
        )
    return (flag == 1) & ~lost_before


def _value(cells: Cells, label: Any) -> float | None:
    """How a column of actions would hold a label, if it could."""
    key = label_key(label)
    if cells.kind == "label":
        keys = [label_key(level) for level in cells.levels]
        return float(keys.index(key)) if key in keys else None
    if not isinstance(key, float) or not np.isfinite(key):
        return None
    return key if cells.kind != "flag" or key in (0, 1) else None


def action_code(space: ActionSpace, argument: str, label: Any, name: str) -> float:
    """The code of the action that an argument names."""
    code = np.nan if pd.api.types.is_list_like(label) else float(space.encode(label))
    if np.isnan(code):
        actions = "doses" if space.continuous else some(space.labels, 10)
        raise ArgumentError(
            f"`{argument}` names {label!r}, which is not an action in {name!r} ({actions})."
            + suggestion(label, space.labels)
        )
    return code if space.continuous else int(code)


def _initial_actions(
    table: Table, roles: Roles, layout: Layout, cells: Cells, given: Any
) -> tuple[Cells, Floats]:
    """The action column with room for the initial actions, and each subject's initial action."""
    n_subjects = len(layout.first)
    if given is None:
        return cells, np.full(n_subjects, np.nan)
    if pd.api.types.is_list_like(given) or label_key(given) is None:
        raise ArgumentError(
            "`initial_action` must be one action, or the name of a baseline column."
        )
    labels, codes = [tidy_label(given)], np.zeros(n_subjects, dtype=np.intp)
    is_column = isinstance(given, str) and given in table.frame.columns
    if is_column and (given in roles.baseline or _value(cells, given) is None):
        require_columns(table.frame, "initial_action", [given])
        column = table.cells(given)
        values = per_subject(table, layout, column.values, given, "initial_action")
        if np.isnan(values).any():
            raise DataError(
                f"Column {given!r} (`initial_action`) is empty for "
                f"{table.who(layout.rows[layout.first[np.isnan(values)]])}. Fill it in."
            )
        codes, distinct = pd.factorize(values, sort=True)
        labels = column.plain(distinct).tolist()

    unseen = [label for label in labels if _value(cells, label) is None]
    if unseen:
        if cells.kind != "label":
            raise ArgumentError(
                f"`initial_action` gives {some(unseen)}, but the actions in {roles.action!r} are "
                f"{'true or false' if cells.kind == 'flag' else 'numbers'}. Give such a value, or "
                f"the name of a baseline column.{suggestion(unseen[0], table.frame.columns)}"
            )
        table.note(f"`initial_action` gives {some(unseen)}, which nobody takes later.")
        # They come first, since "none" is the usual case and the least of any ordered actions.
        cells = replace(cells, values=cells.values + len(unseen), levels=(*unseen, *cells.levels))
    initial = spread([_value(cells, label) for label in labels], codes)
    if cells.kind == "integer" and (initial != np.round(initial)).any():
        cells = replace(cells, kind="number")
    return cells, initial
