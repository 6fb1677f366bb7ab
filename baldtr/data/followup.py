"""How each subject's follow-up stops: loss, an event, an end, or nothing at all."""

from dataclasses import dataclass

import numpy as np

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.layout import Layout, count
from baldtr.data.roles import Roles
from baldtr.data.table import Table
from baldtr.errors import DataError, some


@dataclass(frozen=True)
class FollowUp:
    """One entry per row of a layout."""

    cause: Ints
    """0 for those who stay; otherwise the position of the cause in `censored`, from 1."""
    lost_before_decision: Bools
    lost_after_reward: Bools
    competing: Bools

    @property
    def lost(self) -> Bools:
        return self.cause > 0


def _stop_flags(table: Table, roles: Roles, layout: Layout) -> dict[tuple[str, str], Floats]:
    """The flags that stop a trajectory, by argument and column."""
    return {
        (argument, name): table.flags(name, argument)[layout.rows]
        for argument, name in roles.stop_flags()
    }


def _any_true(flags: list[Floats], size: int) -> Bools:
    return np.logical_or.reduce([np.zeros(size, dtype=bool), *(flag == 1 for flag in flags)])


def drop_padding(table: Table, roles: Roles, layout: Layout) -> Layout:
    """Leave out the rows that only fill a subject's block, and refuse data after a stop."""
    flags = _stop_flags(table, roles, layout)
    stops = _any_true(list(flags.values()), len(layout.rows))
    after_stop = layout.previous(layout.latest(stops).astype(float), -1) >= 0
    blank = table.cells(roles.action).empty[layout.rows]
    for name in set(roles.covariates) - {roles.time, roles.decision}:
        if blank.any():
            blank &= table.cells(name).empty[layout.rows]
    reward = table.numbers(roles.reward, roles.kind)[layout.rows]
    for name in roles.censored:
        _refuse_observed_coding(table, layout, name, blank, reward)

    # After a stop, a row may repeat the flag, the outcome or a reward of 0, but tell nothing new.
    news = ~blank
    stop = layout.latest(stops & ~after_stop)
    for (argument, _), flag in flags.items():
        if argument != "censored":
            news |= (flag == 1) & (flag[stop] != 1)
    if roles.kind == "reward" and roles.reward != roles.ended:
        news |= np.nan_to_num(reward) != 0
    for (argument, name), flag in flags.items():
        intruding = after_stop & news & (flag[stop] == 1)
        if intruding.any():
            raise DataError(
                f"There are rows with data after {name!r} (`{argument}`) is true, for "
                f"{table.who(layout.rows[intruding])}. The flag belongs only on the row where "
                "follow-up stops: correct it, or drop the later rows."
            )

    idle = blank & ~stops & np.isnan(reward) & (layout.step > 0)
    if roles.decision is not None:
        idle &= table.cells(roles.decision).empty[layout.rows]
    trailing = np.arange(len(idle)) > layout.latest(~idle)[layout.last][layout.subject]
    padding = after_stop | trailing
    if padding.any():
        table.note(f"Skipped {count(padding.sum(), 'padding row')} after the end of follow-up.")
    return layout.keeping(~padding)


def _refuse_observed_coding(
    table: Table, layout: Layout, name: str, blank: Bools, reward: Floats
) -> None:
    flag = table.flags(name, "censored")[layout.rows]
    true = flag == 1
    goes_on = ~layout.is_last & np.roll(~blank, -1)
    only_true_goes_on = goes_on.any() and true[goes_on].all()
    known = ~np.isnan(reward)
    only_true_is_known = known.any() and true[known].all()
    if only_true_goes_on or only_true_is_known or true[layout.first].all():
        raise DataError(
            f"Column {name!r} (`censored`) seems to be coded 1 = observed: it is true wherever "
            f"follow-up goes on or the {'reward' if known.any() else 'action'} is recorded "
            f"({table.who(layout.rows[true])}). `censored` is true on the row where follow-up "
            "is lost, so give 1 minus this column."
        )


def read_follow_up(table: Table, roles: Roles, layout: Layout, early_end: str) -> FollowUp:
    """Classify the stops in a layout that has no padding and is cut at the horizon."""
    flags = _stop_flags(table, roles, layout)
    size = len(layout.rows)
    stops = _any_true(list(flags.values()), size)
    for (argument, name), flag in flags.items():
        unknown = np.isnan(flag) & ~stops
        if argument != "event" and unknown.any():
            raise DataError(
                f"Column {name!r} (`{argument}`) is empty for {table.who(layout.rows[unknown])}. "
                "If empty means no, fill it with 0."
            )
    _refuse_two_stops(table, layout, flags)

    cause = np.zeros(size, dtype=np.intp)
    for position, name in reversed(list(enumerate(roles.censored, start=1))):
        cause[flags["censored", name] == 1] = position
    if len(roles.censored) > 1:
        several = sum(flags["censored", name] == 1 for name in roles.censored) > np.ones(size)
        if several.any():
            table.note(
                f"Several `censored` columns are true for {table.who(layout.rows[several])}; "
                "the loss counts under the first one named."
            )

    unexplained = layout.is_last & ~stops & (layout.step < layout.n_steps - 1)
    if unexplained.any():
        _explain_early_ends(table, roles, layout, unexplained, early_end)
    return FollowUp(
        cause=cause,
        lost_before_decision=(cause > 0) & table.cells(roles.action).empty[layout.rows],
        lost_after_reward=unexplained & (early_end == "censored"),
        competing=_any_true([flag for key, flag in flags.items() if key[0] == "competing"], size),
    )


def _refuse_two_stops(table: Table, layout: Layout, flags: dict[tuple[str, str], Floats]) -> None:
    exclusive = {"censored": ("event", "competing", "ended"), "event": ("competing",)}
    for (argument, name), flag in flags.items():
        for (other_argument, other_name), other in flags.items():
            if other_argument in exclusive.get(argument, ()):
                both = (flag == 1) & (other == 1)
                if both.any():
                    raise DataError(
                        f"Columns {name!r} (`{argument}`) and {other_name!r} (`{other_argument}`) "
                        f"are both true on one row, for {table.who(layout.rows[both])}. "
                        "Keep the flag of whichever came first."
                    )


def _explain_early_ends(
    table: Table, roles: Roles, layout: Layout, unexplained: Bools, early_end: str
) -> None:
    flags = [name for _, name in roles.stop_flags()]
    finding = (
        f"Follow-up stops before step {layout.n_steps} of {roles.time!r} with no flag"
        f"{' in ' + some(flags) if flags else ''} for {count(unexplained.sum(), 'subject')}"
    )
    if early_end == "error":
        raise DataError(
            f"{finding} ({table.who(layout.rows[unexplained])}). Say what that means: "
            '`early_end="censored"` if they were no longer observed, as at the close of a study, '
            'or `early_end="ended"` if nothing more could be earned, as after death or cure. '
            "Or flag these rows in `censored` or `ended`, or shorten `horizon`."
        )
    meaning = "censored after their last row" if early_end == "censored" else "having ended"
    table.note(f"{finding}; they count as {meaning}.")
