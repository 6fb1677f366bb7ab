"""The actions that were open to each subject at each decision."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from baldtr.arrays import Bools
from baldtr.data.decisions import Decisions, action_code
from baldtr.data.layout import Layout
from baldtr.data.roles import Roles, one_name
from baldtr.data.table import Table, require_columns
from baldtr.errors import ArgumentError, DataError, some


def read_allowed(
    table: Table, roles: Roles, layout: Layout, decisions: Decisions, allowed: Any
) -> Bools | None:
    """Rows × actions: which actions were open on each row."""
    if allowed is None:
        return None
    space = decisions.space
    if space.continuous:
        raise ArgumentError('`allowed` needs discrete actions: see `action_type="discrete"`.')
    shape = (len(layout.rows), len(space.labels))
    if isinstance(allowed, Mapping):
        columns = [one_name("allowed", name) for name in allowed.values()]
        require_columns(table.frame, "allowed", columns)
        flags = np.ones(shape)
        for label, name in zip(allowed, columns, strict=True):
            code = int(action_code(space, "allowed", label, roles.action))
            flags[:, code] *= table.flags(name, "allowed")[layout.rows]
    else:
        columns = [one_name("allowed", allowed)]
        require_columns(table.frame, "allowed", columns)
        listed = table.frame[columns[0]].iloc[layout.rows].reset_index(drop=True).explode().dropna()
        rows, codes = listed.index.to_numpy(), space.encode(listed)
        flags = np.full(shape, np.nan)
        flags[rows] = 0
        flags[rows[~np.isnan(codes)], codes[~np.isnan(codes)].astype(np.intp)] = 1

    unknown = np.isnan(flags).any(axis=1) & decisions.decides
    if unknown.any():
        raise DataError(
            f"`allowed` ({some(columns)}) is empty for {table.who(layout.rows[unknown])}. "
            "Fill it in on every row with a decision."
        )
    is_open = flags != 0
    acted = np.flatnonzero(~table.cells(roles.action).empty[layout.rows])
    outside = layout.rows[acted[~is_open[acted, decisions.action[acted].astype(np.intp)]]]
    if len(outside):
        raise DataError(
            f"Column {roles.action!r} holds {table.quote(roles.action, outside)} on rows where "
            f"`allowed` ({some(columns)}) rules that action out. Correct one or the other."
        )
    return is_open
