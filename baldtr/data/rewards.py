"""What each row earns, from a reward, outcome or event column."""

import numpy as np

from baldtr.arrays import Floats
from baldtr.data.followup import FollowUp
from baldtr.data.layout import Layout, count, per_subject
from baldtr.data.roles import Roles
from baldtr.data.table import Table
from baldtr.errors import DataError


def read_rewards(
    table: Table, roles: Roles, whole: Layout, layout: Layout, follow_up: FollowUp, missing: str
) -> Floats:
    """One reward per row of `layout`, NaN where unknown. `whole` has the other rows too."""
    name = roles.reward
    values = table.numbers(name, roles.kind)
    if roles.kind == "outcome":
        reward = _outcome_as_rewards(table, name, values, whole, layout, follow_up)
    else:
        reward = values[layout.rows]
        if roles.kind == "event":
            reward[follow_up.competing & np.isnan(reward)] = 0
        else:
            _refuse_repeated_outcome(table, name, values, whole, layout)
            recorded = follow_up.lost & ~np.isnan(reward)
            if recorded.any():
                table.note(
                    f"{name!r} counts as unknown on {count(recorded.sum(), 'censored row')}.",
                    doubt=bool(recorded.mean() > 0.5),
                )
    reward[follow_up.lost] = np.nan

    empty = np.isnan(reward) & ~follow_up.lost
    if empty.any():
        _account_for_empty(table, roles, layout.rows[empty], missing)
        if missing == "zero":
            reward[empty] = 0
    unseen = np.bincount(layout.step, weights=~np.isnan(reward)) == 0
    if unseen.any():
        step = int(np.argmax(unseen)) + 1
        table.note(
            f"Nobody's {name!r} is known at step {step}, so the data say nothing about that step."
            + (f" `horizon={step - 1}` stops before it." if step > 1 else ""),
            doubt=True,
        )
    return reward


def _account_for_empty(table: Table, roles: Roles, rows: np.ndarray, missing: str) -> None:
    finding = f"{roles.reward!r} (`{roles.kind}`) is empty on {count(len(rows), 'uncensored row')}"
    if roles.kind == "event" and missing != "zero":
        # Later rows would show that there was no event, so it cannot be missing at random.
        raise DataError(
            f"Column {finding} ({table.who(rows)}). Flag the row in `censored` if follow-up was "
            'lost there, or use `missing_reward="zero"` if empty means no event.'
        )
    if missing == "error":
        raise DataError(
            f'Column {finding} ({table.who(rows)}). Use `missing_reward="zero"` if empty means '
            'that nothing was earned, `missing_reward="weight"` if the values are missing at '
            "random, or `censored` if follow-up was lost there."
        )
    table.note(f"{finding}, taken as {'0' if missing == 'zero' else 'missing at random'}.")


def _outcome_as_rewards(
    table: Table, name: str, values: Floats, whole: Layout, layout: Layout, follow_up: FollowUp
) -> Floats:
    outcome = per_subject(table, whole, values, name, "outcome")
    final_rows = layout.rows[layout.last]
    lost = (follow_up.lost | follow_up.lost_after_reward)[layout.last]
    recorded = ~np.isnan(outcome)
    latest = whole.latest(~np.isnan(values[whole.rows]))[whole.last]
    too_early = recorded & ~lost & (whole.step[latest] < layout.step[layout.last])
    if too_early.any():
        raise DataError(
            f"Column {name!r} (`outcome`) is filled on an earlier row but empty on the last, for "
            f"{table.who(final_rows[too_early])}. Put it on the last row or repeat it on all; "
            "if it is an interim value, leave it empty and see `missing_reward`."
        )
    if (recorded & lost).any():
        table.note(
            f"{name!r} is recorded for {count((recorded & lost).sum(), 'censored subject')} "
            f"({table.who(final_rows[recorded & lost])}), and counts as unknown.",
            # Either is a sign that `early_end` or `censored` does not mean what the user thinks.
            doubt=bool(
                (recorded & follow_up.lost_after_reward[layout.last]).any()
                or (recorded & lost).mean() > 0.5
            ),
        )
    reward = np.zeros(len(layout.rows))
    reward[layout.last[~lost]] = outcome[~lost]
    return reward


def _refuse_repeated_outcome(
    table: Table, name: str, values: Floats, whole: Layout, layout: Layout
) -> None:
    reward = values[whole.rows]
    least, greatest = whole.extremes(reward)
    if (least < greatest).any():
        return
    repeats = np.bincount(layout.subject, weights=np.nan_to_num(values[layout.rows]) != 0) > 1
    if repeats.any() and np.nanmin(least) < np.nanmax(least):
        raise DataError(
            f"Column {name!r} (`reward`) is the same on every row of each subject "
            f"({table.who(layout.rows[layout.first[repeats]])}), so it looks like one final "
            f'outcome, which would be summed once per step. Name it as `outcome="{name}"`.'
        )


def is_risk(roles: Roles, layout: Layout, reward: Floats) -> bool:
    """Whether each subject's total can only be 0 or 1."""
    earned = np.nan_to_num(reward)
    at_most_once = roles.kind != "reward" or not earned[layout.step < layout.n_steps - 1].any()
    return at_most_once and bool(((earned == 0) | (earned == 1)).all())
