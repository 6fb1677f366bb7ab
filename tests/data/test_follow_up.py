"""Losses, events, ends and what each row earns."""

import pytest

from baldtr.errors import DataError, DataWarning
from tests.data.frames import NAN, assert_same, by_step, changed, flag, read, seen, visits

pytestmark = pytest.mark.filterwarnings("error")


def padded(frame, *rows):
    for name in ("x", "A", "R"):
        frame = changed(frame, name, dict.fromkeys(rows, NAN))
    return frame


def test_a_censored_row_has_an_action_but_no_reward_even_at_the_last_step():
    data = read(visits(lost=flag(4, 8)).drop(5), censored="lost")
    assert by_step(data, "reward") == [[1, 4, 7], [2, None, 8], [3, None]]
    assert by_step(data, "lost_after_decision") == [[0, 0, 0], [0, 1, 0], [0, 1]]
    assert by_step(data, "continues") == [[1, 1, 1], [1, 0, 1], [0, 0]]
    assert by_step(data, "subjects")[2] == [0, 2]


def test_a_dropout_row_with_nothing_measured_is_carried_without_an_indicator():
    frame = padded(visits(moved=0, quit=flag(4)), 4).drop(5)
    data = read(frame, censored=["moved", "quit"])
    assert by_step(data, "lost_before_decision")[1] == [0, 2, 0]
    assert by_step(data, "lost_after_decision")[1] == [0, 0, 0]
    assert by_step(data, "action")[1] == [0, None, 1]
    assert by_step(data, "decides")[1] == [True, False, True]
    assert seen(data, 2, "x") == [2.5, 4.5, 8.5]
    assert "x_missing" not in data.steps[1].history
    assert data.unmeasured_at_loss == ("x",)
    with_gap = read(changed(frame, "x", {1: NAN}), censored="quit", missing="carry")
    assert seen(with_gap, 2, "x_missing") == [True, False, False]


@pytest.mark.parametrize(("early_end", "lost"), [("censored", True), ("ended", False)])
def test_an_early_end_keeps_its_last_reward(early_end, lost):
    data = read(visits().drop(5), early_end=early_end)
    assert by_step(data, "reward")[1] == [2, 5, 8]
    assert by_step(data, "lost_after_reward") == [[0, 0, 0], [0, lost, 0], [0, 0]]
    assert not read(visits().drop(5), horizon=2).steps[1].lost_after_reward.any()


@pytest.mark.parametrize("words", [("no", "YES"), ("False", "true"), (False, True), ("0", "1")])
def test_flags_may_be_spelt_in_many_ways(words):
    frame = visits(end=flag(4)).drop(5)
    spelt = frame.assign(end=[words[value] for value in frame.end])
    assert_same(read(spelt, ended="end"), read(frame, ended="end"))


def test_events_and_competing_events_end_a_trajectory():
    frame = visits(died=flag(1), other=flag(3), lost=flag(8)).drop([2, 4, 5])
    frame = changed(frame, "died", {3: NAN, 8: NAN})
    data = read(frame, event="died", competing="other", censored="lost", horizon=2)
    assert by_step(data, "reward") == [[0, 0, 0], [1, 0]]
    assert by_step(data, "competing") == [[0, 1, 0], [0, 0]]
    assert data.is_risk
    assert "died_lag1" not in data.steps[1].history


@pytest.mark.parametrize("later", [NAN, 0, 1])
def test_padding_after_an_event_is_skipped(later):
    frame = changed(padded(visits(died=flag(3)), 4, 5), "died", {4: later, 5: later})
    data = read(frame, event="died")
    assert_same(data, read(frame.drop([4, 5]), event="died"))
    assert data.notes == ("Skipped 2 padding rows after the end of follow-up.",)


def test_padding_with_no_flag_is_an_early_end():
    with pytest.raises(DataError, match="early_end"):
        read(padded(visits(), 5))
    assert_same(
        read(padded(visits(), 5), early_end="ended"), read(visits().drop(5), early_end="ended")
    )


@pytest.mark.parametrize(
    "outcome", [[3, 3, 3, 5, 5, 5, 1, 1, 1], [NAN, NAN, 3, NAN, 5, 5, 1, NAN, 1]]
)
def test_an_outcome_counts_once_on_the_final_row(outcome):
    data = read(visits(Y=outcome, end=flag(4)).drop(5), outcome="Y", ended="end")
    assert by_step(data, "reward") == [[0, 0, 0], [0, 5, 0], [3, 1]]
    assert not data.is_risk
    assert "Y_lag1" not in data.steps[1].history


def test_a_missing_outcome_is_unknown_only_on_the_final_row():
    data = read(
        visits(Y=["yes"] * 3 + [None] * 3 + ["no"] * 3), outcome="Y", missing_reward="weight"
    )
    assert by_step(data, "reward") == [[0, 0, 0], [0, 0, 0], [1, None, 0]]
    assert data.is_risk


def test_setting_aside_the_outcome_of_an_early_end_is_a_doubt():
    with pytest.warns(DataWarning, match="'age' is recorded for 1 censored subject"):
        data = read(visits().drop(5), outcome="age", early_end="censored")
    assert by_step(data, "reward") == [[0, 0, 0], [0, 0, 0], [50, 70]]


def test_empty_rewards_are_zero_or_unknown_as_asked():
    frame = changed(visits(), "R", {4: NAN})
    assert by_step(read(frame, missing_reward="zero"), "reward")[1] == [2, 0, 8]
    data = read(frame, missing_reward="weight")
    assert by_step(data, "reward")[1] == [2, None, 8]
    assert seen(data, 3, "R_lag1") == [2, 0, 8]
    assert seen(data, 3, "R_missing_lag1") == [False, True, False]
    assert "R_missing" not in data.steps[1].history


def test_binary_rewards_are_a_risk_only_if_earned_at_the_last_step_alone():
    assert read(visits(R=flag(2, 8))).is_risk
    assert not read(visits(R=flag(1, 8))).is_risk


def test_a_step_at_which_everyone_is_lost_is_a_doubt():
    with pytest.warns(DataWarning, match="known at step 3.*`horizon=2`"):
        read(visits(lost=flag(2, 5, 8)), censored="lost")


OBSERVED = changed(visits(C=[1, 1, 1, 1, 0, 0, 1, 1, 1]), "R", {4: NAN}).drop(5)
ONE_STEP = changed(visits(C=flag(0, 6)), "R", {3: NAN}).query("t == 1")
LOST, DIED = {"censored": "C"}, {"event": "D", "censored": "C"}


@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        (OBSERVED, LOST, "'C'.*coded 1 = observed"),
        (ONE_STEP, LOST | {"missing_reward": "zero"}, "coded 1 = observed"),
        (visits(C=1), LOST, "coded 1 = observed"),
        (visits(C=flag(3, 4, 5)), LOST, "rows with data after 'C'.*id 2"),
        (visits(C=0, D=flag(4)), DIED, "rows with data after 'D'.*id 2"),
        (padded(visits(C=flag(4), D=flag(5)), 5), DIED, "rows with data after 'C'.*id 2"),
        (visits(C=flag(5), D=flag(5)), DIED, "both true on one row, for id 2"),
        (visits(C=flag(5), D=flag(5)), {"event": "D", "competing": "C"}, "both true"),
        (changed(visits(C=0), "C", {4: NAN}), LOST, "'C'.*empty for id 2"),
        (changed(visits(C=0), "C", {5: 2}), LOST, r"'C'.*holds 2 \(id 2\)"),
        (
            changed(visits(C=0, D=0), "D", {4: NAN}),
            DIED | {"missing_reward": "weight"},
            "'D'.*empty",
        ),
        (visits(), {"outcome": "R"}, "varies within ids 1, 2, 10.*`reward`"),
        (visits(), {"outcome": "age", "horizon": 2}, "`horizon` is 2.*after step 3"),
        (changed(visits(), "age", {5: NAN}), {"outcome": "age"}, "empty on the last, for id 2"),
    ],
)
def test_follow_up_that_could_mean_two_things_is_refused(frame, arguments, message):
    with pytest.raises(DataError, match=message):
        read(frame, **arguments)


def test_the_summary_accounts_for_everyone():
    frame = changed(visits(died=flag(1), lost=flag(4)), "x", {7: NAN}).drop([2, 5])
    data = read(frame, event="died", censored="lost", missing="carry")
    assert data.summary().to_dict("list") == {
        "step": [1, 2, 3],
        "time": [1, 2, 3],
        "at_risk": [3, 3, 1],
        "deciding": [3, 3, 1],
        "A=0": [2, 1, 0],
        "A=1": [1, 2, 1],
        "censored": [0, 1, 0],
        "events": [0, 1, 0],
        "ended": [0, 0, 0],
        "missing_reward": [0, 0, 0],
        "x_missing": [0, 1, 0],
    }
    printed = str(data)
    assert printed.startswith("Trajectories: 3 subjects, 3 steps, 7 rows")
    assert "the risk of 'died'" in printed
    assert "- 'x' is carried forward for 1 row" in printed
