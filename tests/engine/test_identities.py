"""What must hold of every estimate, whatever the data."""

import pickle

import numpy as np
import pandas as pd
import pytest

import baldtr as bd
from tests.cohorts import (
    LOSSES,
    METHODS,
    TREAT_HIGH,
    WEIGHTS_ONLY,
    cohort,
    estimates,
    evaluate,
    numbers,
)

COMPLETE = cohort()
RAGGED = cohort(*LOSSES, "ended", "decision", n=200, loss=0.06)
REGIMES = {"high": TREAT_HIGH, "never": bd.static(0), "usual": bd.observed()}


@pytest.fixture(scope="module")
def fit():
    return evaluate(RAGGED, REGIMES, method=METHODS)


@pytest.mark.parametrize(
    "sample", [RAGGED, cohort("outcome", "after", "weights"), cohort("event", "late", "competing")]
)
def test_the_weights_table_reproduces_the_estimates(sample):
    fit = evaluate(sample, method=WEIGHTS_ONLY)
    rows = fit.weights().merge(sample.frame, on=["id", "t"], validate="many_to_one")
    totals = (rows.weight * rows.R).groupby(rows.method, sort=False).sum()
    assert len(rows) == len(sample.frame) * len(WEIGHTS_ONLY)
    np.testing.assert_allclose(totals / fit.data.n_subjects, fit.tidy()["estimate"], rtol=1e-9)


@pytest.mark.parametrize("features", [(), ("ended",), ("weights",)])
def test_usual_care_with_nobody_lost_is_the_sample_mean(features):
    sample = cohort(*features)
    subjects = sample.frame.groupby("id").agg({"R": "sum", "s": "first"})
    mean = np.average(subjects.R, weights=subjects.s if "weights" in features else None)
    np.testing.assert_allclose(estimates(sample, bd.observed(), method=METHODS), mean, rtol=1e-6)


def test_usual_care_in_a_subgroup_is_the_subgroups_mean():
    means = COMPLETE.frame.groupby("z").R.mean() * 3
    methods = [name for name in METHODS if name != "gformula"]
    table = evaluate(COMPLETE, bd.observed(), method=methods).tidy(by="z")
    np.testing.assert_allclose(table["estimate"], means[table["z"]], rtol=1e-6)


def test_the_last_step_is_the_overall_value(fit):
    by_step = fit.tidy(by="step")
    np.testing.assert_allclose(numbers(by_step[by_step.step == 3]), numbers(fit.tidy()))


def test_an_earlier_step_is_the_value_at_that_horizon():
    options = {
        "method": [name for name in METHODS if name != "balanced_dr"],
        "kernel": bd.kernels.Gaussian(), "propensity": "~ x", "censoring": "~ x",
        "outcome_model": "~ x * A",
    }  # fmt: skip
    by_step = evaluate(RAGGED, **options).tidy(by="step")
    cut = estimates(RAGGED.read(horizon=2), **options)
    np.testing.assert_allclose(by_step.loc[by_step.step == 2, "estimate"], cut, rtol=1e-7)


@pytest.mark.parametrize("factor", [1e-6, -1, 1e6])
def test_scaling_rewards_scales_estimates_and_errors(fit, factor):
    scaled = RAGGED.read(RAGGED.frame.assign(R=factor * RAGGED.frame.R))
    found = numbers(evaluate(scaled, {"high": TREAT_HIGH}, method=METHODS).tidy())[:, :2]
    expected = numbers(fit.tidy())[: len(METHODS), :2] * [factor, abs(factor)]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_shifting_rewards_shifts_all_but_unnormalised_estimates():
    sample = cohort("before", "after", "late")
    methods = [name for name in METHODS if not name.startswith("ipw")]
    shifted = sample.read(sample.frame.assign(R=sample.frame.R + 1000))
    before, after = (numbers(evaluate(one, method=methods).tidy()) for one in (sample, shifted))
    np.testing.assert_allclose(after - [3000, 0, 3000, 3000], before, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_an_estimate_does_not_depend_on_the_rest_of_the_call(fit, method):
    row = fit.tidy().query("regime == 'never' and method == @method")
    alone = evaluate(RAGGED, bd.static(0), method=method).tidy()
    np.testing.assert_allclose(numbers(alone), numbers(row), rtol=1e-12)


def test_weights_from_a_given_kernel_ignore_the_outcome():
    sample = cohort("outcome", "after", "late")
    noise = sample.frame.R * 0 + np.random.default_rng(0).normal(size=len(sample.frame))
    real, blind = (
        evaluate(data, method=METHODS, kernel=bd.kernels.Matern()).weights()
        for data in (sample, sample.read(sample.frame.assign(R=noise)))
    )
    pd.testing.assert_frame_equal(real, blind)


def test_with_a_discrete_history_the_default_is_the_formula_of_cell_means():
    sample = cohort("outcome", n=800, steps=2)
    rows = sample.frame.assign(x=1 * (sample.frame.x > 0))
    wide = rows.pivot(index="id", columns="t", values=["x", "A", "R"])
    wide.columns = [f"{name}{t}" for name, t in wide.columns]
    first = wide[wide.x1 == wide.A1]
    means = first[first.x2 == first.A2].groupby(["x1", "x2"]).R2.mean()
    expected = (
        wide.x1.value_counts(True) * first.groupby("x1").x2.value_counts(True) * means
    ).sum()
    assert estimates(sample.read(rows, baseline=[])) == pytest.approx(expected, abs=0.01)


def test_the_users_frame_is_unchanged_even_by_a_regime_that_writes_to_its_history():
    def vandal(history):
        history["x"] = 0.0
        return 0

    frame = RAGGED.frame.copy()
    found = estimates(RAGGED.read(frame), {"vandal": vandal, "high": TREAT_HIGH})
    pd.testing.assert_frame_equal(frame, RAGGED.frame)
    np.testing.assert_array_equal(found, estimates(RAGGED, [bd.static(0), TREAT_HIGH]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"propensity": "A ~ ns(x, 2)", "outcome_model": "~ A * poly(x, 2)"},
        {"kernel": bd.kernels.Polynomial(2) + 2 * bd.kernels.Gaussian()},
    ],
)
def test_a_result_survives_pickling(options):
    fit = evaluate(RAGGED, lambda h: h.x > 0, **options)
    again = pickle.loads(pickle.dumps(fit))
    assert repr(again.summary()) == repr(fit.summary())
    pd.testing.assert_frame_equal(again.tidy(by="z"), fit.tidy(by="z"))
    pd.testing.assert_frame_equal(again.weights(), fit.weights())
