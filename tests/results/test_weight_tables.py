"""Weights, diagnostics and balance, worked out again from the frame."""

import numpy as np
import pandas as pd
import pytest

import baldtr as bd
from tests.cohorts import cohort, evaluate

SAMPLE = cohort("after", "ended", n=300)


@pytest.fixture(scope="module", params=["balanced_dr", "nipw"])
def fit(request):
    return evaluate(SAMPLE, method=request.param)


@pytest.fixture(scope="module")
def rows(fit):
    rows = SAMPLE.frame.assign(weight=fit.weights()["weight"], advised=1 * (SAMPLE.frame.x > 0))
    return rows.assign(incoming=rows.groupby("id").weight.shift(fill_value=1.0))


def test_weights_come_in_the_order_of_the_users_rows(fit):
    shuffled = SAMPLE.frame.sample(frac=1, random_state=0)
    table = evaluate(SAMPLE.read(shuffled), method=fit.methods).weights()
    assert list(table) == ["id", "t", "step", "regime", "method", "weight"]
    pd.testing.assert_frame_equal(table, fit.weights().loc[shuffled.index].reset_index(drop=True))


def test_weights_average_one_and_are_zero_for_the_lost(rows):
    assert rows.weight[rows.t == 1].mean() == pytest.approx(1)
    assert rows.weight.min() == rows.weight[rows.lost].max() == 0


def test_diagnostics_describe_the_weights(fit, rows):
    follows = (rows.advised == rows.A).groupby(rows.id).cummin()
    weights = rows.groupby("t").weight
    expected = {
        "n": weights.size(),
        "n_following": follows.groupby(rows.t).sum(),
        "ess": weights.sum() ** 2 / weights.agg(lambda w: w @ w),
        "max_weight": weights.max(),
        "share_zero": weights.agg(lambda w: (w < 1e-8).mean()),
    }
    assert list(fit.diagnostics()) == ["regime", "method", "step", *expected, "imbalance"]
    np.testing.assert_allclose(fit.diagnostics()[list(expected)], pd.DataFrame(expected))


def test_balance_compares_takers_with_those_who_should_take(fit, rows):
    for found in fit.balance(by="action").query("term == 'x'").itertuples():
        step = rows[rows.t == found.step]
        target = np.average(step.x, weights=step.incoming * (step.advised == found.action))
        takers = step[(found.action == step.A) & ~step.lost]
        means = np.array([takers.x.mean(), np.average(takers.x, weights=takers.weight)])
        expected = (means - target) / step.x.std(ddof=0)
        np.testing.assert_allclose([found.smd_before, found.smd_after], expected, atol=1e-9)


def test_gaps_of_opposite_sign_do_not_cancel_over_actions(fit):
    table = fit.balance()
    assert list(table) == ["regime", "method", "step", "term", "smd_before", "smd_after"]
    sizes = fit.balance(by="action").query("term == 'x' and step == 1")["smd_before"].abs()
    assert sizes.min() <= abs(table.query("term == 'x'")["smd_before"].iloc[0]) <= sizes.max()


def test_balance_looks_back_as_far_as_asked(fit):
    assert set(fit.balance(lags=0)["term"]) == {"x", "z"}
    assert {"x_lag2", "A_lag2"} <= set(fit.balance(lags=2)["term"]) - set(fit.balance()["term"])


def test_balancing_leaves_less_imbalance_than_no_weights():
    fit = evaluate(cohort(n=300), method=["balanced", "gformula"], kernel=bd.kernels.Gaussian())
    balanced, unweighted = fit.diagnostics()["imbalance"].to_numpy().reshape(2, 3)
    np.testing.assert_array_less(balanced, unweighted / 2)


@pytest.mark.parametrize(
    ("id", "time", "shown"),
    [
        ("weight", "step", ["weight_data"]),
        ("regime", "method", ["regime_data", "method_data"]),
    ],
)
def test_id_and_time_columns_may_be_named_like_ours(fit, id, time, shown):
    data = SAMPLE.read(SAMPLE.frame.rename(columns={"id": id, "t": time}), id=id, time=time)
    table = evaluate(data, method=fit.methods).weights()
    assert list(table) == [*shown, "step", "regime", "method", "weight"]
    pd.testing.assert_series_equal(table["weight"], fit.weights()["weight"])
