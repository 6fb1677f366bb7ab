"""Turn a frame with one row per subject into one with a row per decision."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from baldtr.data.cells import read_cells
from baldtr.data.roles import names
from baldtr.data.table import as_pandas, require_columns
from baldtr.errors import ArgumentError, DataError, some

PerStep: TypeAlias = list[str | None]

_STEP_SUFFIX = re.compile(r"(.+?)(?:[_. ](?:t|v|w|wk|week|visit|month)?)?(?<!\d)(\d+)", re.I)
_DEFAULT_NAMES = {"action": "A", "reward": "R"}
_BEFORE_THE_ACTION = ("covariates", "baseline", "decision", "allowed")


def to_long(
    df: Any, per_step: dict[str, Any], options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The long frame, and the arguments of `Trajectories` that describe it."""
    wide = as_pandas(df)
    if "time" in options:
        raise ArgumentError("from_wide() takes no `time`: the steps are the entries of `action`.")
    earned = (per_step["reward"], per_step["event"], options["outcome"])
    if sum(given is not None for given in earned) != 1:
        raise ArgumentError("Give exactly one of `reward`, `outcome` and `event`.")
    fixed = {
        argument: names(options.get(argument))
        for argument in ("id", "baseline", "outcome", "sampling_weight", "cluster")
    }
    for argument, columns in fixed.items():
        require_columns(wide, argument, columns)
    plan = _Plan(wide, per_step["action"], {name for columns in fixed.values() for name in columns})
    arguments = {"reward": None, **options}
    for argument, given in per_step.items():
        if given is not None:
            arguments[argument] = plan.add(argument, given)
    plan.refuse_leaks(fixed)

    used = {name for columns in plan.columns.values() for name in columns}
    spare = [name not in plan.columns and (name not in used or name in plan.taken) for name in wide]
    subject = np.tile(np.arange(len(wide)), plan.n_steps)
    long = wide.loc[:, spare].take(subject).reset_index(drop=True)
    stacked = pd.DataFrame({name: _stack(wide, columns) for name, columns in plan.columns.items()})
    step = np.repeat(np.arange(plan.n_steps), len(wide))

    # What is filled in here must not make a row look visited after follow-up has stopped.
    reached = np.zeros(len(long), dtype=bool)
    for name, argument in plan.arguments.items():
        if argument in ("action", "covariates", "reward", "decision"):
            reached |= ~read_cells(stacked[name])[0].empty
    for name, argument in plan.arguments.items():
        unnamed = reached & np.array([column is None for column in plan.columns[name]])[step]
        if argument != "covariates" and unnamed.any():
            default = int(argument in ("decision", "allowed"))
            stacked[name] = stacked[name].astype(object).mask(unnamed, default)
    for name in fixed["outcome"]:
        long[name] = long[name].where(reached | (step == 0))

    long = pd.concat([long, stacked], axis=1)
    arguments["time"] = _unused(long, "t", "step")
    long[arguments["time"]] = step + 1
    if not fixed["id"]:
        arguments["id"] = _unused(long, "id", "row")
        long[arguments["id"]] = subject + 1
    long.index = wide.index[subject]
    return long[wide.notna().any(axis=1).to_numpy()[subject]], arguments


class _Plan:
    """The wide columns that make up each long column."""

    def __init__(self, wide: pd.DataFrame, action: Any, taken: set[str]) -> None:
        self.wide, self.taken = wide, taken
        self.n_steps = len(_listed(action))
        if not self.n_steps or None in _listed(action):
            raise ArgumentError("`action` must name one column for every step.")
        self.columns: dict[str, PerStep] = {}
        self.arguments: dict[str, str] = {}

    def add(self, argument: str, given: Any) -> Any:
        """Plan the columns of one argument, and give its value for the long frame."""
        if argument == "allowed" and isinstance(given, Mapping):
            return {
                label: self._claim(argument, f"allowed_{label}", self._one_each(argument, columns))
                for label, columns in given.items()
            }
        if argument in ("covariates", "censored") and isinstance(given, Mapping):
            return [
                self._claim(argument, str(name), self._one_each(argument, columns))
                for name, columns in given.items()
            ]
        if argument == "covariates":
            return [self._claim(argument, *group) for group in self._group(given).items()]
        columns = self._one_each(argument, given)
        stem = _shared_stem(columns) or _only_name(columns)
        if stem is None or stem == "step" or stem in self.taken or stem in self.columns:
            stem = _DEFAULT_NAMES.get(argument, argument)
        return self._claim(argument, stem, columns)

    def refuse_leaks(self, fixed: dict[str, tuple[str, ...]]) -> None:
        """Refuse a column that would be seen at or before the step that produces it."""
        uses = [(name, "baseline", 0) for name in fixed["baseline"]]
        uses += [(name, "outcome", self.n_steps) for name in fixed["outcome"]]
        for long_name, argument in self.arguments.items():
            uses += [(n, argument, k) for k, n in enumerate(self.columns[long_name]) if n]
        by_column = defaultdict(list)
        for name, argument, step in uses:
            by_column[name].append((argument, step))
        for name, roles in by_column.items():
            for made_as, made_at in (role for role in roles if role[0] not in _BEFORE_THE_ACTION):
                for argument, step in roles:
                    known_by_then = argument in _BEFORE_THE_ACTION and step > made_at
                    if (
                        argument != made_as
                        and "ended" not in (argument, made_as)
                        and not known_by_then
                    ):
                        raise DataError(
                            f"Column {name!r} is named in both `{made_as}` and `{argument}`. It "
                            "can have only one of these roles, or be a covariate of a later step."
                        )

    def _claim(self, argument: str, name: str, columns: PerStep) -> str:
        require_columns(self.wide, argument, [column for column in columns if column is not None])
        if name in self.taken and name in columns:
            raise DataError(
                f"Column {name!r} is named in `{argument}`, and also as a column that is fixed per "
                "subject (`id`, `baseline` or `outcome`). It can have only one of these roles."
            )
        if name in self.taken or name in self.columns:
            raise DataError(
                f"The columns of `{argument}` ({some(filter(None, columns))}) would be called "
                f"{name!r} in the long frame, and so is another column in use. Rename one of them."
            )
        self.columns[name], self.arguments[name] = columns, argument
        return name

    def _one_each(self, argument: str, given: Any) -> PerStep:
        entries = [names(entry) for entry in self._steps(argument, given)]
        if any(len(entry) > 1 for entry in entries) or not any(entries):
            raise ArgumentError(
                f"`{argument}` must name one column per step, or None at a step that has none."
            )
        return [entry[0] if entry else None for entry in entries]

    def _steps(self, argument: str, given: Any) -> list[Any]:
        entries = _listed(given)
        if len(entries) != self.n_steps:
            raise ArgumentError(
                f"`{argument}` needs one entry per step: `action` has {self.n_steps}, and "
                f"`{argument}` has {len(entries)}. Use None at a step that has no column"
                + (", or `outcome` for one final value." if argument == "reward" else ".")
            )
        return entries

    def _group(self, given: Any) -> dict[str, PerStep]:
        """Covariates listed step by step, under their shared stems or else their own names."""
        entries = _listed(given)
        if not entries:
            return {}
        if all(isinstance(entry, str) for entry in entries):
            if self.n_steps == 1:
                entries = [entries]
            elif _shared_stem(entries) is None:
                raise ArgumentError(
                    f"`covariates` does not say at which steps {some(entries)} are measured. Give "
                    "one list of columns per step, or `{name: [column per step]}`; columns that "
                    "never change belong in `baseline`."
                )
        by_stem: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for step, entry in enumerate(self._steps("covariates", entries)):
            for name in names(entry):
                by_stem[_split(name)[0]].append((step, name))
        groups: dict[str, PerStep] = defaultdict(lambda: [None] * self.n_steps)
        for stem, members in by_stem.items():
            steps, columns = zip(*members, strict=True)
            free = stem not in self.taken and stem not in self.columns and stem != "step"
            shared = free and len(set(steps)) == len(steps) and _shared_stem(list(columns)) == stem
            for step, name in members:
                groups[stem if shared else name][step] = name
        return groups


def _listed(given: Any) -> list[Any]:
    return list(given) if pd.api.types.is_list_like(given) else [given]


def _split(name: str) -> tuple[str, int | None]:
    match = _STEP_SUFFIX.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def _shared_stem(columns: PerStep) -> str | None:
    """The name that several columns share once their step numbers are removed."""
    parts = [_split(name) for name in columns if name is not None]
    stems, numbers = {stem for stem, _ in parts}, {number for _, number in parts}
    shared = len(stems) == 1 and len(numbers) == len(parts) > 1 and None not in numbers
    return stems.pop() if shared else None


def _only_name(columns: PerStep) -> str | None:
    """The name of a column that serves alone, without its suffix if that is its step's number."""
    name, *others = {name for name in columns if name is not None}
    stem, number = _split(name)
    return None if others else stem if number == columns.index(name) + 1 else name


def _stack(wide: pd.DataFrame, columns: PerStep) -> pd.Series:
    """The columns end to end, empty at the steps that have none."""
    n = len(wide)
    parts = [
        wide[name].set_axis(pd.RangeIndex(step * n, (step + 1) * n))
        for step, name in enumerate(columns)
        if name is not None
    ]
    # A column with nothing in it has an arbitrary type, which must not decide that of the rest.
    parts = [part for part in parts if part.notna().any()] or parts
    stacked = pd.concat(parts)
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        # Stata's reader leaves out the labels that a column does not use.
        widest = max(parts, key=lambda part: len(part.cat.categories))
        covers = stacked.dropna().isin(widest.cat.categories).all()
        stacked = stacked.astype(widest.dtype if covers else "category")
    elif stacked.dtype.kind in "iub" and len(parts) < len(columns):
        stacked = stacked.convert_dtypes()
    return stacked.reindex(pd.RangeIndex(n * len(columns)))


def _unused(frame: pd.DataFrame, preferred: str, other: str) -> str:
    name = other if preferred in frame.columns else preferred
    while name in frame.columns:
        name += "_"
    return name
