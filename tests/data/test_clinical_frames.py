"""A messy frame gives the clean frame's steps, or an error that names the cause."""

import datetime
import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from baldtr.errors import ArgumentError, DataError, DataWarning, LimitError
from tests.data.frames import NAN, assert_same, by_step, changed, flag, read, seen, visits

pytestmark = pytest.mark.filterwarnings("error")

DATES = pd.to_datetime(["2020-12-30", "2021-01-13", "2021-02-02"] * 3)
SPELLINGS = {
    "float ids": {"id": visits().id.astype(float)},
    "digit ids": {"id": visits().id.astype(str)},
    "mixed ids": {"id": [1, "1", " 1", 2.0, "2", 2, "10", 10, b"10"]},
    "lettered ids": {"id": "P" + visits().id.astype(str)},
    "categorical ids": {"id": pd.Categorical(visits().id, categories=[10, 2, 1, 7])},
    "long ids": {"id": visits().id + 2**60},
    "visit labels": {"t": ["Visit 1", "Visit 2", "Visit 10"] * 3},
    "short labels": {"t": ["T1", "T2", "T10"] * 3},
    "signed labels": {"t": ["Day -14", "Day -7", "Day 0"] * 3},
    "digit times": {"t": ["1", "2", "10"] * 3},
    "dates": {"t": DATES},
    "zoned dates": {"t": DATES.tz_localize("Europe/Paris")},
    "date objects": {"t": DATES.date},
    "periods": {"t": DATES.to_period("M")},
    "ISO text": {"t": DATES.strftime("%Y-%m-%d")},
    "day-first text": {"t": DATES.strftime("%d/%m/%Y")},
    "month-first text": {"t": DATES.strftime("%m/%d/%Y")},
    "SAS date text": {"t": DATES.strftime("%d%b%Y")},
    "durations": {"t": DATES - DATES[0]},
    "ordered times": {
        "t": pd.Categorical(["pre", "mid", "end"] * 3, ["pre", "x", "mid", "end"], True)
    },
    "numbers as text": {"x": " " + visits().x.astype(str), "R": visits().R.astype(str)},
    "decimals": {"x": [Decimal(str(x)) for x in visits().x]},
    "mixed actions": {"A": [0, "0", 1.0, "1", True, 1, False, " 1", "TRUE"]},
    "flag actions": {"A": visits().A == 1},
    "unused actions": {"A": pd.Categorical(visits().A, categories=[0, 5, 1])},
}


@pytest.mark.parametrize("columns", SPELLINGS.values(), ids=SPELLINGS)
def test_spelling_and_row_order_do_not_change_the_steps(columns):
    shuffled = visits(**columns).sample(frac=1, random_state=1)
    assert_same(read(shuffled, baseline="age"), read(visits(), baseline="age"))


def through_csv(frame, folder):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)), dtype=str)


def through_excel(frame, folder):
    frame.to_excel(folder / "visits.xlsx", index=False)
    return pd.read_excel(folder / "visits.xlsx")


def through_sas(frame, folder):
    pyreadstat.write_xport(frame, folder / "visits.xpt", file_format_version=5)
    return pd.read_sas(folder / "visits.xpt", encoding=None)


def through_stata(frame, folder):
    labelled = frame.astype({"A": "category", "x": "float32"})
    labelled.to_stata(folder / "visits.dta", write_index=False)
    return pd.read_stata(folder / "visits.dta")


def through_spss(frame, folder):
    labels = {"A": {0: "drug", 1: "placebo"}, "lost": {0: "No", 1: "Yes"}}
    coded = frame.assign(A=(frame.A == "placebo").astype(int))
    pyreadstat.write_sav(coded, folder / "visits.sav", variable_value_labels=labels)
    return pd.read_spss(folder / "visits.sav")


@pytest.mark.parametrize(
    "convert",
    [
        through_csv,
        through_excel,
        through_sas,
        through_stata,
        through_spss,
        lambda frame, _: frame.convert_dtypes(),
        lambda frame, _: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame, _: frame.astype(object),
        lambda frame, _: pl.from_pandas(frame),
        lambda frame, _: pl.from_pandas(frame).cast({"A": pl.Enum(["drug", "placebo"])}),
        lambda frame, _: pl.from_pandas(frame).cast({"A": pl.Categorical}),
        lambda frame, _: pl.from_pandas(frame).to_arrow(),
    ],
)
def test_frames_work_as_their_readers_give_them(convert, tmp_path):
    frame = visits(A=visits().A.map({0: "drug", 1: "placebo"}), lost=flag(8), x=visits().x + 0.2)
    frame = changed(changed(frame, "R", {8: NAN}), "x", {4: NAN})
    arguments = {"baseline": "age", "censored": "lost", "missing": "carry"}
    data = read(convert(frame, tmp_path), **arguments)
    assert_same(data, read(frame, **arguments))
    assert data.actions.labels == ("drug", "placebo")


def test_labels_that_differ_in_case_or_space_are_one_action():
    frame = visits(A=["Drug", "drug", "none", "none ", "None", "none", "drug ", "none", "none"])
    with pytest.warns(DataWarning, match="'Drug', 'drug'"):
        data = read(frame)
    assert data.actions.labels == ("drug", "none")
    assert by_step(data, "action") == by_step(read(visits()), "action")


def test_an_action_that_looks_like_a_missing_value_is_a_doubt():
    with pytest.warns(DataWarning, match="'n/a' in 'A' counts as an action"):
        read(visits(A=["drug", "none", "n/a"] * 3))


def test_wholly_empty_rows_and_a_duplicated_index_leave_output_aligned():
    frame = visits().reindex([8, 7, 99, 6, 5, 4, 3, 2, 1, 0]).set_axis(list("aabbccddee"))
    data = read(frame)
    assert_same(data, read(visits()))
    assert data.notes == ("Skipped 1 wholly empty row.",)
    assert data.n_rows == 10
    pd.testing.assert_frame_equal(data.keys(data.steps[0].rows), frame.iloc[[9, 6, 3], :2])


def test_the_frame_and_the_object_are_independent():
    frame = visits(p=0.25)
    data = read(frame)
    pd.testing.assert_frame_equal(frame, visits(p=0.25))
    frame.loc[:, ["id", "x", "p"]] = 0
    assert seen(data, 1, "x") == [1.5, 4.5, 7.5]
    assert data.row_values("p", data.steps[0]).tolist() == [0.25] * 3
    assert data.keys(np.array([3])).id.tolist() == [2]
    assert_same(pickle.loads(pickle.dumps(data)), data)


def test_ids_may_be_unique_only_within_a_site():
    frame = visits(site=["b"] * 3 + ["a"] * 6, id=[1] * 6 + [2] * 3)
    with pytest.raises(DataError, match=r"duplicate rows.*id 1.*give `id` both columns"):
        read(frame)
    data = read(frame, id=["site", "id"], baseline="site", cluster="site")
    assert data.ids.tolist() == [("a", 1), ("a", 2), ("b", 1)]
    assert data.cluster.tolist() == [0, 0, 1]
    assert seen(data, 1, "x") == [4.5, 7.5, 1.5]


def test_resampled_subjects_with_their_own_ids_are_kept():
    assert read(pd.concat([visits(), visits(id=visits().id + 100)])).n_subjects == 6


@pytest.mark.parametrize("name", ["weight", "C", "I", "cd4.sqrt", "dose (mg)", "âge", "z_lag1", 7])
def test_awkward_column_names_work(name):
    data = read(visits().rename(columns={"x": name}), covariates=[name])
    assert seen(data, 2, f"{name}") == [2.5, 5.5, 8.5]
    assert seen(data, 2, f"{name}_lag1") == [1.5, 4.5, 7.5]


def test_time_may_be_called_step():
    frame = visits().rename(columns={"t": "step"})
    assert list(read(frame, time="step").steps[0].history) == ["id", "step", "x"]
    with pytest.warns(DataWarning, match="'step' counts the steps from 1"):
        data = read(frame.assign(step=frame.step - 1), time="step")
    assert seen(data, 2, "step") == [2, 2, 2]
    assert data.steps[1].time == 1


def test_degenerate_but_valid_frames_are_read():
    data = read(visits(A=1, R=2.0, lost=0), censored="lost", covariates=[])
    assert data.actions.labels == (1,)
    assert by_step(data, "reward") == [[2, 2, 2]] * 3
    assert read(visits().head(1)).n_subjects == 1


def test_dates_as_covariates_become_days():
    data = read(
        visits(x=datetime.date(1970, 1, 11), y=pd.Timedelta(hours=36)), covariates=["x", "y"]
    )
    assert (seen(data, 1, "x"), seen(data, 1, "y")) == ([10] * 3, [1.5] * 3)


def test_steps_may_go_by_order():
    frame = visits(t=[0, 30, 65, 3, 9, 200, 1, 2, 77])
    data = read(frame, steps="order", covariates=["x", "t"])
    assert [step.time for step in data.steps] == [1, 2, 3]
    assert seen(data, 3, "t_lag1") == [30, 9, 2]


def test_a_gap_past_the_horizon_does_not_matter_but_one_before_it_does():
    assert read(visits().drop(4), horizon=1).n_steps == 1
    with pytest.raises(DataError, match="has a gap"):
        read(visits().drop(4), horizon=2, early_end="ended")


TEXT = visits().x.astype(str)
REFUSED = [
    (visits().drop(4), {}, r"id 2 has a gap, with no row at 2.*`steps=\"order\"`"),
    (visits().drop(3), {}, "id 2 has a late entry"),
    (visits().drop(5), {}, r"id 2.*`early_end=\"censored\"`.*`early_end=\"ended\"`"),
    (visits(R=visits().age), {}, r"'R'.*`outcome=\"R\"`"),
    (changed(visits(), "R", {4: NAN}), {}, r"'R'.*id 2.*`missing_reward"),
    (changed(visits(), "x", {4: NAN}), {}, r"'x'.*id 2.*`missing=\"carry\"`"),
    (changed(visits(), "A", {4: NAN}), {}, r"'A'.*id 2.*`censored`.*`decision`"),
    (changed(visits(), "id", {4: NAN}), {}, r"'id'.*empty on 1 row.*index 4"),
    (changed(visits(), "t", {4: NAN}), {}, r"'t'.*empty on 1 row of id 2"),
    (changed(visits(), "age", {4: 61}), {"baseline": "age"}, r"'age'.*varies within id 2"),
    (visits(age=NAN), {"baseline": "age"}, "'age'.*empty for everyone"),
    (pd.concat([visits(), visits().tail(1)]), {}, r"duplicate rows.*3 \(id 10\)"),
    (changed(visits(x=TEXT), "x", {4: "12,5"}), {}, r"'x' looks numeric.*'12,5' \(id 2\)"),
    (changed(visits(x=TEXT), "x", {4: "<50"}), {}, r"'<50' \(id 2\)"),
    (changed(visits(), "x", {4: "n/a"}), {}, r"'n/a' \(id 2\)"),
    (visits(x=TEXT.str.replace(".", ",")), {}, "'x' looks numeric.*'1,5'"),
    (changed(visits(), "A", {4: "n/a"}), {}, "'A' looks numeric"),
    (changed(visits(), "x", {4: np.inf}), {}, r"'x' holds inf \(id 2\)"),
    (changed(visits(), "R", {4: "high"}), {}, r"'R'.*numbers.*'high' \(id 2\)"),
    (visits(x=[[1]] * 9), {}, "'x' must hold one value per cell"),
    (visits(id=[[1]] * 9), {}, "'id' must hold one value per cell"),
    (visits(t=["pre", "mid", "end"] * 3), {}, "no plain order.*ordered categorical"),
    (visits(t=["Week 2", "Month 1", "Month 2"] * 3), {}, "no plain order"),
    (visits(t=["01/02/2020", "02/01/2020", "03/03/2020"] * 3), {}, "day or the month first"),
    (visits(t=pd.Categorical(["V1", "V2", "V10"] * 3, ordered=True)), {}, "alphabetical order"),
    (visits(step=1), {"covariates": "step"}, "'step' stands for the number of the step"),
    (visits(A_lag1=1), {"covariates": "A_lag1"}, "'A_lag1' stands for lag 1 of 'A'"),
    (visits(), {"covariates": ["x", "A"]}, "'A' is named in both `action` and `covariates`"),
    (visits(), {"outcome": "age", "baseline": "age"}, "both `outcome` and `baseline`"),
    (visits(), {"covariates": "agee"}, "`covariates` names 'agee'.*Did you mean 'age'"),
    (visits().set_index("id"), {}, "reset_index"),
    (pd.concat([visits(), visits().x], axis=1), {}, "several columns have that name"),
    (visits().head(0), {}, "no rows"),
    (visits(w=flag(0, 1, 2)), {"sampling_weight": "w"}, "'w'.*positive.*ids 2, 10"),
    (visits(), {"sampling_weight": "R", "outcome": "age"}, "`sampling_weight`.*varies"),
    (visits(site="a"), {"cluster": "site"}, "at least 2 clusters"),
    (visits(site=[None] * 3 + ["a"] * 3 + ["b"] * 3), {"cluster": "site"}, "empty for id 1"),
]


@pytest.mark.parametrize(("frame", "arguments", "message"), REFUSED)
def test_data_that_could_mean_two_things_are_refused(frame, arguments, message):
    with pytest.raises(DataError, match=message):
        read(frame, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"missing": "cary"}, "Did you mean 'carry'"),
        ({"horizon": 0}, "`horizon` must be a whole number"),
        ({"horizon": 1.5}, "`horizon` must be a whole number"),
        ({"horizon": 4}, "the data have 3 steps"),
        ({"outcome": "age", "event": "R"}, "exactly one of"),
        ({"competing": "age"}, "`competing` needs `event`"),
        ({"action": ["A", "age"]}, "`action` must be the name of one column"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ArgumentError, match=message):
        read(visits(), **arguments)


def test_limits_are_stated():
    n = np.arange(1001)
    frame = pd.DataFrame({"id": n, "t": n, "A": n % 2, "R": n, "x": [f"note {i}" for i in n]})
    with pytest.raises(LimitError, match=r'1,001 steps.*`steps="order"`'):
        read(frame)
    with pytest.raises(LimitError, match="'x' has 1,001 labels"):
        read(frame, steps="order")
    with pytest.raises(LimitError, match="limit for discrete actions is 50"):
        read(frame, steps="order", covariates=[], action="x")
