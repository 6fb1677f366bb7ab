"""What formulas and regimes can see at each step."""

import numpy as np
import pandas as pd
import pytest

from baldtr.data.history import Variable
from baldtr.errors import DataError, DataWarning, FormulaError
from tests.data.frames import NAN, changed, read, seen, visits

pytestmark = pytest.mark.filterwarnings("error")


def test_a_history_holds_the_past_and_nothing_later():
    history = read(visits(), baseline="age").steps[1].history
    expected = {
        "id": [1, 2, 10],
        "t": [2, 2, 2],
        "step": [2, 2, 2],
        "age": [50, 60, 70],
        "x": [2.5, 5.5, 8.5],
        "x_lag1": [1.5, 4.5, 7.5],
        "A_lag1": [0, 1, 0],
        "R_lag1": [1.0, 4.0, 7.0],
    }
    assert {name: list(values) for name, values in history.items()} == expected
    assert all(values.dtype == float for values in history.values())
    pd.testing.assert_frame_equal(history.frame(), pd.DataFrame(expected))
    for name in ("A", "R", "x_lag2", "A_lag2", "R_lag2", "age_lag1", "x_lag0", "x_lag01", "t_lag1"):
        assert name not in history
        with pytest.raises(KeyError):
            history[name]


def test_variables_are_the_inputs_to_models():
    assert read(visits(), baseline="age").steps[1].history.variables == (
        Variable("age", "age", "baseline", 0),
        Variable("x", "x", "covariate", 0),
        Variable("x_lag1", "x", "covariate", 1),
        Variable("A_lag1", "A", "action", 1),
        Variable("R_lag1", "R", "reward", 1),
    )


def test_a_history_can_be_cut_and_extended():
    history = read(visits()).steps[1].history
    part = history.extended("A", pd.Categorical(["a", "b", "c"]), "action").take(np.array([2, 0]))
    assert (part.size, part.ids.tolist()) == (2, [10, 1])
    assert (list(part["A"]), list(part["x_lag1"])) == (["c", "a"], [7.5, 1.5])
    assert part.variables[-1] == Variable("A", "A", "action", 0)
    assert "A" not in history


def test_the_frame_is_a_plain_copy():
    stage = pd.Categorical(["low", "high", "low"] * 3, ["low", "mid", "high"], ordered=True)
    data = read(visits(sex=["f", "m", "m"] * 3, stage=stage), covariates=["x", "sex", "stage"])
    history = data.steps[1].history
    frame = history.frame()
    assert (frame.sex.map({"m": 2, "f": 1}) * 2).tolist() == [4, 4, 4]
    assert (frame.stage > "low").all()
    frame.loc[:, ["id", "x"]] = 0
    assert history.frame().loc[0, ["id", "x"]].tolist() == [1, 2.5]
    assert list(history["stage"].categories) == ["low", "high"]
    assert history["sex"].dtype == data.steps[0].history["sex"].dtype


def test_a_covariate_that_nobody_has_at_a_step_is_absent_there():
    data = read(changed(visits(), "x", {0: NAN, 3: NAN, 6: NAN}))
    names = [[v.name for v in step.history.variables if v.column == "x"] for step in data.steps]
    assert names == [[], ["x"], ["x", "x_lag1"]]


def test_gaps_are_carried_within_a_subject_and_marked():
    frame = changed(visits(z=1.0), "x", {1: NAN, 2: NAN, 3: NAN})
    with pytest.warns(DataWarning, match="no earlier value to carry for id 2"):
        data = read(frame, covariates=["x", "z"], missing="carry")
    assert seen(data, 1, "x") == [1.5, 1.5, 7.5]
    assert seen(data, 3, "x") == [1.5, 6.5, 9.5]
    assert seen(data, 3, "x_missing") == [True, False, False]
    assert seen(data, 3, "x_missing_lag2") == [False, True, False]
    assert "z_missing" not in data.steps[0].history
    with pytest.raises(DataError, match="'x_missing'"):
        read(frame.assign(x_missing=0), covariates=["x", "x_missing"], missing="carry")


@pytest.mark.parametrize("labels", [("a", "z"), ("z", "a")])
def test_spelling_does_not_choose_the_label_that_fills_a_gap(labels):
    frame = visits(site=np.repeat([labels[0], None, labels[1]], 3))
    with pytest.warns(DataWarning, match="commonest label"):
        data = read(frame, baseline="site", missing="carry")
    assert seen(data, 2, "site") == [labels[0], *labels]
    assert seen(data, 2, "site_missing") == [False, True, False]
    assert data.subject_values("site").isna().tolist() == [False, True, False]


def test_baseline_columns_may_be_on_the_first_row_only():
    frame = visits(age=visits().age.astype("Int64").where(visits().t == 1))
    data = read(frame, baseline="age", sampling_weight="age")
    assert seen(data, 3, "age") == [50, 60, 70]
    pd.testing.assert_series_equal(data.subject_values("age"), pd.Series([50, 60, 70], name="age"))
    np.testing.assert_allclose(data.sampling_weight, [5 / 6, 1, 7 / 6])
    with pytest.raises(DataError, match="`baseline=`"):
        data.subject_values("x")


def test_any_numeric_column_can_be_read_by_step():
    data = read(visits(p=[0.5, NAN, 1] * 3, note="a"))
    assert np.isnan(data.row_values("p", data.steps[1])).all()
    for name in ("q", "note"):
        with pytest.raises(DataError, match=f"'{name}'"):
            data.row_values(name, data.steps[0])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("A", "current action.*'A_lag1'"),
        ("R", "current reward.*'R_lag1'"),
        ("z", "not declared.*`covariates` or `baseline`"),
        ("z_lag1", "'z' was not declared"),
        ("agee", "Did you mean 'age'"),
        ("A_lag_1", "Did you mean 'A_lag1'"),
        ("age_lag1", "has no lags"),
        ("t_lag1", "has no lags"),
        ("x_missing", "no such indicator"),
    ],
)
def test_an_unknown_name_is_explained(name, reason):
    data = read(visits(z=1), baseline="age")
    data.require_known(["id", "t", "step", "age", "x", "A", "R_lag9"], "It", with_action=True)
    with pytest.raises(FormulaError, match=f"The rule uses '{name}'.*{reason}"):
        data.require_known([name], "The rule", with_action=False)


def test_an_outcome_has_no_lags():
    with pytest.raises(FormulaError, match="is the `outcome`"):
        read(visits(), outcome="age").require_known(["age_lag1"], "It", with_action=True)
