"""Describe the data, step by step."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Floats, Ints
from baldtr.data.actions import ActionSpace
from baldtr.data.layout import count
from baldtr.data.roles import Roles
from baldtr.data.step import Step
from baldtr.errors import some

_PRINTED_STEPS = 12


def summarise(
    steps: Sequence[Step], roles: Roles, actions: ActionSpace, n_missing: Mapping[str, Ints]
) -> pd.DataFrame:
    """One row per step, of unweighted counts and means."""
    rows = [_row(step, roles, actions, step is steps[-1]) for step in steps]
    return pd.DataFrame(rows).assign(**{f"{name}_missing": n for name, n in n_missing.items()})


def _row(step: Step, roles: Roles, actions: ActionSpace, is_last: bool) -> dict[str, Any]:
    lost = (step.lost_before_decision > 0) | (step.lost_after_decision > 0)
    row = {
        "step": step.number,
        "time": step.time,
        "at_risk": len(step.subjects),
        "deciding": step.decides.sum(),
    }
    if actions.continuous:
        row["mean_dose"] = _mean(step.action)
    for code, label in enumerate(actions.labels):
        shown = f"{label:.15g}" if isinstance(label, float) else label
        row[f"{roles.action}={shown}"] = (step.action == code).sum()
    row["censored"] = (lost | step.lost_after_reward).sum()
    ended = ~(step.continues | lost | step.lost_after_reward | step.competing | is_last)
    if roles.kind == "event":
        row["events"] = (step.reward == 1).sum()
        ended &= step.reward != 1
    if roles.competing is not None:
        row["competing"] = step.competing.sum()
    row["ended"] = ended.sum()
    if roles.kind == "reward":
        row["mean_reward"] = _mean(step.reward)
    unknown = np.isnan(step.reward) & ~lost
    row["missing_reward"] = unknown.sum()
    return row


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def describe(
    summary: pd.DataFrame, roles: Roles, actions: ActionSpace, notes: Sequence[str]
) -> str:
    """What `print` shows."""
    at_risk = summary["at_risk"]
    meaning = {
        "reward": "the expected sum of {!r} over the steps",
        "outcome": "the mean of {!r}",
        "event": "the risk of {!r} by the last step",
    }
    facts = {
        "Action": f"{roles.action!r}, "
        + ("a dose" if actions.continuous else f"one of {some(actions.labels, 10)}"),
        "Value": meaning[roles.kind].format(roles.reward),
        "Covariates": some(roles.covariates, 10) or "none",
        "Baseline": some(roles.baseline, 10),
        "Weights": some(filter(None, [roles.sampling_weight])),
        "Clusters": some(filter(None, [roles.cluster])),
    }
    idle = [name for name in ("censored", "ended", "missing_reward") if not summary[name].any()]
    table = summary.drop(columns=idle).to_string(
        index=False, max_rows=_PRINTED_STEPS, float_format="{:.4g}".format
    )
    lines = [
        f"Trajectories: {count(at_risk.iloc[0], 'subject')}, {count(len(summary), 'step')}, "
        f"{count(at_risk.sum(), 'row')}",
        *(f"{heading + ':':<12}{fact}" for heading, fact in facts.items() if fact),
        "",
        table,
    ]
    if notes:
        lines += ["", "Notes:"]
        lines += [textwrap.fill(n, 100, initial_indent="- ", subsequent_indent="  ") for n in notes]
    return "\n".join(lines)
