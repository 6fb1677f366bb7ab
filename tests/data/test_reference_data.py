"""Published data sets load in a few lines, and their steps give the known crude figures."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from baldtr.data.trajectories import Trajectories
from baldtr.errors import DataError, DataWarning


def load(name):
    folder = os.environ.get("BALDTR_REFERENCE_DATA")
    if not folder:
        pytest.skip("BALDTR_REFERENCE_DATA is not set")
    return pd.read_csv(Path(folder) / f"{name}.csv")


def test_codiacs_has_its_response_and_first_action_at_step_two():
    frame = load("codiacs")
    data = Trajectories.from_wide(frame, action=["A1", "A2"], covariates=[[], ["O2"]], outcome="Y")
    step = data.steps[1]
    read = [step.history["A_lag1"], step.history["O2"], step.action, step.reward]
    np.testing.assert_array_equal(np.transpose(read), frame[["A1", "O2", "A2", "Y"]])


def test_haartdat_needs_early_end_and_then_gives_its_crude_survival():
    frame = load("haartdat")
    arguments = {
        "id": "patient", "time": "fuptime", "action": "haartind", "event": "event",
        "censored": "dropout", "covariates": "cd4.sqrt", "absorbing": 1, "initial_action": 0,
    }  # fmt: skip
    with pytest.raises(DataError, match=r"479 subjects.*`early_end"):
        Trajectories(frame, **arguments)
    data = Trajectories(frame, early_end="censored", horizon=20, **arguments)
    survival = np.prod([1 - np.nanmean(step.reward) for step in data.steps])
    assert survival == pytest.approx(0.96, abs=0.01)


def test_ctn0027_loads_with_its_missed_tests_and_not_without_their_rows():
    frame = load("ctn0027_weekly").fillna({"increase": 0})
    arguments = {
        "id": "who", "time": "week", "action": "increase", "reward": "neg_mp",
        "censored": "dropout", "covariates": ["opioid_pos", "dose"], "missing": "carry",
        "baseline": ["site", "withdrawal0"],
    }  # fmt: skip
    with pytest.warns(DataWarning, match="no earlier value"):
        totals = Trajectories(frame, **arguments).summary().sum()
    assert (totals.at_risk, totals.censored, totals.opioid_pos_missing) == (len(frame), 232, 731)
    with pytest.raises(DataError, match="skips steps"):
        Trajectories(frame.dropna(subset="opioid_pos"), **arguments)


def test_calgb_stages_go_by_order():
    frame = load("calgb8923").eval("died = status == 1").eval("lost = status == 0")
    data = Trajectories(
        frame, time="start", steps="order", action="At.f", event="died", censored="lost",
        covariates=[], baseline=["age", "sex"],
    )  # fmt: skip
    assert data.summary().at_risk.tolist() == [388, (frame.status == 2).sum()]


def test_nhefs_is_one_step():
    frame = load("nhefs").assign(t=1)
    data = Trajectories(frame, id="seqn", action="qsmk", outcome="wt82_71", covariates=["wt71"])
    assert data.steps[0].reward.mean() == pytest.approx(frame.wt82_71.mean())


def test_sim_t4_has_six_ordered_actions_and_a_binary_outcome():
    data = Trajectories.from_wide(
        load("sim_t4"),
        action=[f"A_{step}" for step in range(1, 5)],
        covariates=[[f"L_{step}"] for step in range(1, 5)],
        outcome="Y",
    )
    assert (data.actions.labels, data.actions.ordered) == ((0, 1, 2, 3, 4, 5), True)
    assert (data.roles.covariates, data.is_risk) == (("L",), True)
