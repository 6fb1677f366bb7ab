"""The parts of the boundary that need no R."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import baldtr as bd
from baldtr.bridge import live
from baldtr.bridge.columns import pack_frame, unpack_frame
from baldtr.bridge.wording import in_r_words


class Logistic:
    """A model that was fitted elsewhere."""

    def __init__(self, intercept):
        self.intercept = intercept

    def predict_history(self, history, response, classes):
        chance = expit(self.intercept + 0.6 * history["x"].to_numpy())
        return np.column_stack([chance if one == 1 else 1 - chance for one in classes])


def test_a_fitted_model_counts_as_known_probabilities():
    frame = bd.datasets.clustered().sample(300)
    chance = expit(0.6 * frame["x"] - 0.2)
    data = bd.Trajectories(
        frame.assign(p=chance.where(frame["A"] == 1, 1 - chance)), covariates="x"
    )

    def table(model):
        return bd.evaluate(data, bd.static(1), method="aipw", propensity=model).tidy()

    pd.testing.assert_frame_equal(table(Logistic(-0.2)), table(bd.known("p")))
    with pytest.raises(bd.ModelError, match="expects 'A' to be 1"):
        table(Logistic(2))


def test_a_frame_survives_packing():
    frame = pd.DataFrame(
        {
            "whole": pd.array([1, None], "Int64"),
            "big": pd.array([2**53 + 1, None], "Int64"),
            "flag": pd.array([True, None], "boolean"),
            "text": pd.Series(["é", None], dtype=object),
            "stage": pd.Categorical([None, "a"], ["b", "a"], ordered=True),
            "at": pd.Series(["2020-01-01 08:30:15", None], dtype="datetime64[us]"),
        }
    )
    pd.testing.assert_frame_equal(unpack_frame(pack_frame(frame)), frame)


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ('Use `early_end="ended"`, not None.', 'Use `early_end = "ended"`, not NULL.'),
        (
            "Name it in `baseline=`, or use `shift`.",
            "Name it in `baseline`, or use `regime_shift()`.",
        ),
        ("Column 'True' holds True.", "Column 'True' holds TRUE."),
        ("Linear(gamma=None, standardize=True)", "kernel_linear(gamma = NULL, standardize = TRUE)"),
        ("In `x==1`: no.", "In `x==1`: no."),
    ],
)
def test_messages_take_rs_words_and_leave_the_users_alone(python, r):
    assert in_r_words(python) == r


def test_only_the_latest_large_objects_stay_in_memory():
    first, second = (live.keep(name, live.MOST_ROWS) for name in "ab")
    live.fetch(first)
    third = live.keep("c", live.MOST_ROWS)
    assert [live.holds(key) for key in (first, second, third)] == [True, False, True]
    live.clear()
