"""Frames with one row per subject."""

import pandas as pd
import pytest

from baldtr.data.trajectories import Trajectories
from baldtr.errors import BaldtrError
from tests.data.frames import NAN, assert_same, by_step, read, seen, visits

pytestmark = pytest.mark.filterwarnings("error")

TRIAL = pd.DataFrame(
    {
        "A1": [0, 1, 1],
        "O2": [1, 0, 1],
        "A2": [1, 0, 1],
        "Y": [3.0, 4, 5],
        "p": [0.5, 0.4, 0.3],
    }
)
TWO = {"action": ["A1", "A2"], "covariates": [[], ["O2"]], "outcome": "Y"}


def steps(stem):
    return [f"{stem}_{step}" for step in (1, 2, 3)]


@pytest.mark.parametrize("covariates", [{"x": steps("x")}, [[c] for c in steps("x")], steps("x")])
def test_a_wide_frame_gives_the_steps_of_the_long_one(covariates):
    wide = visits().pivot(index=["id", "age"], columns="t")
    wide.columns = [f"{name}_{step}" for name, step in wide.columns]
    data = Trajectories.from_wide(
        wide.reset_index(), id="id", baseline="age", covariates=covariates,
        action=steps("A"), reward=steps("R"), absorbing=1,
    )  # fmt: skip
    assert_same(data, read(visits(), baseline="age", absorbing=1))
    assert list(data.steps[1].history)[3:] == ["age", "x", "x_lag1", "A_lag1", "R_lag1"]


@pytest.mark.parametrize("covariates", [{"O2": [None, "O2"]}, [[], ["O2"]], [None, "O2"]])
def test_a_covariate_of_one_step_keeps_its_name(covariates):
    data = Trajectories.from_wide(TRIAL, **TWO | {"covariates": covariates})
    expected = {"id": [1, 2, 3], "t": 2, "step": 2, "O2": [1, 0, 1], "A_lag1": [0, 1, 1]}
    pd.testing.assert_frame_equal(data.steps[1].history.frame(), pd.DataFrame(expected))
    assert by_step(data, "reward") == [[0, 0, 0], [3, 4, 5]]
    assert data.row_values("p", data.steps[1]).tolist() == [0.5, 0.4, 0.3]


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        (["trt_1", "trt_2"], "trt"),
        (["dose.w0", "dose.w12"], "dose"),
        (["induction", "maintenance"], "A"),
        (["trt_1"], "trt"),
        (["quit"], "quit"),
    ],
)
def test_the_action_is_named_by_its_stem(columns, name):
    frame = TRIAL.assign(**dict.fromkeys(columns, TRIAL.A1))
    data = Trajectories.from_wide(frame, action=columns, covariates=[], outcome="Y")
    assert data.roles.action == name


def test_columns_of_one_step_are_never_merged():
    frame = TRIAL.assign(x1=1, x2=2, x3=3, cd4_1=4, cd4_2=5)
    covariates = [["x1", "x2", "cd4_1"], ["x3", "cd4_2"]]
    data = Trajectories.from_wide(frame, **TWO | {"covariates": covariates})
    assert data.roles.covariates == ("x1", "x2", "x3", "cd4")


def test_cells_after_an_event_or_a_loss_may_be_empty_or_carried():
    frame = pd.DataFrame(
        {
            "A1": [0, 1, 1, 0],
            "A2": [NAN, NAN, 0, NAN],
            "C1": [0, 1, 0, 0],
            "C2": [NAN, 1, 0, 1],
            "D1": [1, NAN, 0, 0],
            "D2": [1, NAN, 1, NAN],
        }
    )
    arguments = {"action": ["A1", "A2"], "covariates": [], "event": ["D1", "D2"]}
    data = Trajectories.from_wide(frame, censored=["C1", "C2"], **arguments)
    assert by_step(data, "reward") == [[1, None, 0, 0], [1, None]]
    assert by_step(data, "lost_before_decision") == [[0, 0, 0, 0], [0, 1]]
    observed = frame.assign(C1=1 - frame.C1, C2=1 - frame.C2)
    with pytest.raises(BaldtrError, match="coded 1 = observed"):
        Trajectories.from_wide(observed, censored=["C1", "C2"], **arguments)


def test_those_not_randomised_again_keep_their_outcome():
    frame = TRIAL.assign(A2=[1, NAN, 0])
    data = Trajectories.from_wide(frame, decision=[None, "O2"], **TWO)
    assert by_step(data, "decides") == [[1, 1, 1], [1, 0, 1]]
    assert by_step(data, "action")[1] == [1, 1, 0]
    data = Trajectories.from_wide(frame, early_end="ended", **TWO | {"covariates": []})
    assert by_step(data, "reward") == [[0, 4, 0], [3, 5]]


def test_a_step_without_a_reward_column_earns_nothing():
    data = Trajectories.from_wide(TRIAL, action=["A1", "A2"], covariates=[], reward=[None, "Y"])
    assert by_step(data, "reward") == [[0, 0, 0], [3, 4, 5]]


def test_a_reward_may_be_a_covariate_of_the_next_step():
    data = Trajectories.from_wide(TRIAL, **TWO | {"outcome": None, "reward": ["O2", "Y"]})
    assert seen(data, 2, "O2") == seen(data, 2, "R_lag1") == [1, 0, 1]


def test_ordered_labels_keep_their_order_when_a_step_lacks_some():
    frame = TRIAL.assign(
        A1=pd.Categorical(["low"] * 3, ordered=True),
        A2=pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
    )
    actions = Trajectories.from_wide(frame, **TWO).actions
    assert (actions.labels, actions.ordered) == (("low", "high"), True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"covariates": [["O2"]]}, "`action` has 2, and `covariates` has 1"),
        ({"covariates": ["O2", "p"]}, "does not say at which steps"),
        ({"covariates": [[], ["Y"]]}, "'Y' is named in `covariates`, and also.*`outcome`"),
        ({"covariates": {"x": [None, "Y"]}}, "'Y' is named in both `outcome` and `covariates`"),
        ({"covariates": [[], ["A2"]]}, "'A2' is named in both `action` and `covariates`"),
        ({"baseline": "A2"}, "'A2' is named in both `action` and `baseline`"),
        ({"covariates": {"A": [None, "O2"]}}, "would be called 'A'"),
        ({"action": ["A1", "A3"]}, "`action` names 'A3'"),
        ({"action": ["A1", None]}, "one column for every step"),
        ({"reward": ["O2", "p"]}, "exactly one of"),
        ({"outcome": None, "reward": "Y"}, "`outcome` for one final value"),
    ],
)
def test_a_wide_description_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(BaldtrError, match=message):
        Trajectories.from_wide(TRIAL, **TWO | arguments)
