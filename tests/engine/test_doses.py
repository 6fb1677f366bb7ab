"""Weights for shifted doses, against known truths."""

import numpy as np
import pandas as pd
import pytest

import baldtr as bd

pytestmark = pytest.mark.filterwarnings("ignore::baldtr.SupportWarning")
N = 4000


def sample(reward, rounded=False):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": range(N), "t": 1, "x": rng.normal(size=N), "z": rng.integers(2, size=N)}
    )
    frame["A"] = 5 + 0.8 * frame["x"] + rng.normal(size=N)
    if rounded:
        frame["A"] = (4 * frame["A"]).round() / 4
    frame["R"] = reward(frame) + rng.normal(size=N)
    return frame, bd.Trajectories(frame, covariates=["x", "z"], action_type="continuous")


def assert_finds_the_gain(reward, move, rounded=False, **options):
    frame, data = sample(reward, rounded)
    truth = (reward(frame.assign(A=move(frame))) - reward(frame)).mean()
    table = bd.evaluate(data, [bd.observed(), bd.shift(move)], **options).contrast()
    assert (abs(table["estimate"] - truth) < 3 * table["std_error"]).all()
    assert (table["std_error"] < abs(truth) / 4).all()


@pytest.mark.parametrize("propensity", [None, "A ~ x", bd.pooled("A ~ x")])
@pytest.mark.parametrize(
    "move",
    [lambda h: h.A + h.z - 0.5, lambda h: h.A + h.z, lambda h: h.A * (0.9 + 0.2 * h.z)],
    ids=["up or down", "some only", "scaled"],
)
def test_a_shift_that_depends_on_the_history_is_weighted_for_it(move, propensity):
    assert_finds_the_gain(
        lambda h: h.x + (h.A - 5) * (2 * h.z - 1), move,
        method=["nipw", "aipw"], propensity=propensity, outcome_model="R ~ A + x + z",
    )  # fmt: skip


def test_the_default_is_right_where_only_the_weights_can_be():
    def side(h):
        return np.sign(np.sin(25 * h.x))

    assert_finds_the_gain(lambda h: h.x + 0.3 * (h.A - 5) * side(h), lambda h: h.A + 0.5 * side(h))


@pytest.mark.parametrize(
    "move",
    [lambda h: h.A.clip(upper=5.5), lambda h: (h.A + 1).clip(upper=7), lambda h: 0 * h.A + 6],
)
def test_a_pile_on_a_dose_that_nobody_took_is_left_to_the_balancing_methods(move):
    with pytest.raises(bd.RegimeError, match="cap or floor"):
        bd.evaluate(sample(lambda h: h.A + h.x)[1], bd.shift(move), method="nipw")
    assert_finds_the_gain(lambda h: h.A + h.x, move)


def test_a_pile_on_a_dose_that_many_took_has_a_weight():
    assert_finds_the_gain(
        lambda h: 3 * (h.A - 5) + h.x, lambda h: h.A.clip(upper=5.25), True, method=["ipw", "nipw"]
    )
