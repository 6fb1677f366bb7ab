"""Which column plays which part."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal, TypeAlias

import pandas as pd

from baldtr.data.table import require_columns
from baldtr.errors import ArgumentError, DataError

Names: TypeAlias = str | Iterable[str] | None

# Pairs of arguments that may name one column without anything later leaking into the history.
_MAY_SHARE = {
    frozenset((argument, other))
    for argument, others in {
        "cluster": ("id", "baseline", "covariates", "sampling_weight"),
        "sampling_weight": ("baseline", "covariates"),
        "decision": ("baseline", "covariates"),
        "time": ("covariates",),
        "ended": ("reward", "event", "competing"),
    }.items()
    for other in others
}


@dataclass(frozen=True)
class Roles:
    """Column names by role."""

    id: tuple[str, ...]
    time: str
    action: str
    reward: str
    """The reward, outcome or event column, as `kind` says."""
    kind: Literal["reward", "outcome", "event"]
    covariates: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    competing: str | None = None
    ended: str | None = None
    decision: str | None = None
    sampling_weight: str | None = None
    cluster: str | None = None

    def by_argument(self) -> dict[str, tuple[str, ...]]:
        """The columns that each argument names."""
        return {
            self.kind if field == "reward" else field: names(value)
            for field, value in vars(self).items()
            if field != "kind"
        }

    def stop_flags(self) -> list[tuple[str, str]]:
        """The argument and the column of each flag that stops a trajectory."""
        named = self.by_argument()
        arguments = ("censored", "event", "competing", "ended")
        return [(argument, name) for argument in arguments for name in named.get(argument, ())]


def names(value: Any) -> tuple[str, ...]:
    """Nothing, one name or several, as a tuple without repeats."""
    if value is None:
        return ()
    if isinstance(value, pd.DataFrame):
        raise ArgumentError("Columns are given by name, not as a data frame.")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    listed = value if pd.api.types.is_list_like(value) else [value]
    return tuple(dict.fromkeys(map(str, listed)))


def one_name(argument: str, value: Any) -> str:
    given = names(value)
    if len(given) != 1:
        raise ArgumentError(f"`{argument}` must be the name of one column, not {len(given)}.")
    return given[0]


def assign_roles(frame: pd.DataFrame, **given: Any) -> Roles:
    """Check the arguments of `Trajectories` that name columns."""
    earned = {kind: given.pop(kind) for kind in ("reward", "outcome", "event")}
    kinds = [kind for kind, name in earned.items() if name is not None]
    if len(kinds) > 1 and names(earned["reward"]) == ("R",):
        kinds.remove("reward")
    if len(kinds) != 1:
        raise ArgumentError("Give exactly one of `reward`, `outcome` and `event`.")
    if given["competing"] is not None and kinds != ["event"]:
        raise ArgumentError(
            "`competing` needs `event`. To end a trajectory that earns rewards, use `ended`."
        )
    if not names(given["id"]):
        raise ArgumentError("`id` must name at least one column.")
    fields: dict[str, Any] = {"kind": kinds[0], "reward": one_name(kinds[0], earned[kinds[0]])}
    for argument, value in given.items():
        if argument in ("id", "covariates", "baseline", "censored"):
            fields[argument] = names(value)
        elif value is not None or argument in ("time", "action"):
            fields[argument] = one_name(argument, value)
    roles = Roles(**fields)
    used = {argument: columns for argument, columns in roles.by_argument().items() if columns}
    for argument, columns in used.items():
        require_columns(frame, argument, columns)
    for first, second in combinations(used, 2):
        shared = [name for name in used[first] if name in used[second]]
        is_site = (first, second) == ("id", "baseline") and len(roles.id) > 1
        if shared and not is_site and {first, second} not in _MAY_SHARE:
            raise DataError(
                f"Column {shared[0]!r} is named in both `{first}` and `{second}`, but can have "
                "only one of these roles. Earlier actions and rewards are in the history already, "
                f"under names such as '{roles.action}_lag1'."
            )
    return roles
