"""Estimates, contrasts and tests agree with their covariance and with the textbooks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

import baldtr as bd
from tests.cohorts import TREAT_HIGH, cohort, evaluate, numbers, one_step

REGIMES = {"never": bd.static(0), "high": TREAT_HIGH, "always": bd.static(1)}
ESTIMATE = ["estimate", "std_error", "conf_low", "conf_high"]


@pytest.fixture(scope="module")
def means():
    return evaluate(cohort("after", n=400, steps=2), REGIMES, method=["balanced_dr", "nipw"])


@pytest.fixture(scope="module")
def risks():
    return evaluate(cohort("event", "competing", "after", n=600), REGIMES)


def test_tables_have_the_promised_columns_and_rows(means):
    assert list(means.tidy()) == ["regime", "method", *ESTIMATE, "ess"]
    assert means.tidy()["regime"].tolist() == [name for name in REGIMES for _ in range(2)]
    for by in ("step", "z"):
        assert list(means.tidy(by=by)) == ["regime", "method", by, *ESTIMATE, "ess"]
        assert len(means.tidy(by=by)) == 12
    assert list(means.contrast()) == ["regime", "reference", "method", *ESTIMATE, "p_value"]


def test_changing_a_table_leaves_the_result_alone(means):
    for table in (means.tidy, means.vcov, means.contrast, means.weights):
        before, changed = table().copy(), table()
        changed.iloc[:, -1] = -1.0
        pd.testing.assert_frame_equal(table(), before)


def test_the_covariance_is_positive_with_the_errors_on_its_diagonal(means):
    np.testing.assert_allclose(np.diag(means.vcov()), means.tidy()["std_error"] ** 2)
    assert np.linalg.eigvalsh(means.vcov()).min() > 0
    np.testing.assert_allclose(means.vcov("nipw"), means.vcov().iloc[1::2, 1::2])


@pytest.mark.parametrize(
    ("scale", "link", "back"),
    [("difference", np.array, float), ("ratio", np.log, np.exp), ("odds_ratio", logit, np.exp)],
)
def test_a_contrast_follows_the_delta_method(risks, scale, link, back):
    values = risks.tidy()["estimate"].to_numpy()

    def contrast(at):
        return back(link(at[2]) - link(at[1]))

    gradient = np.array([contrast(values + 1e-7 * e) - contrast(values) for e in np.eye(3)]) / 1e-7
    row = risks.contrast("high", scale).iloc[1]
    assert (row.regime, row.reference) == ("always", "high")
    assert row.estimate == pytest.approx(contrast(values))
    assert row.std_error**2 == pytest.approx(gradient @ risks.vcov() @ gradient, rel=1e-4)
    assert row.conf_low < row.estimate < row.conf_high


def test_a_risk_ratio_may_be_asked_for_by_that_name(risks):
    pd.testing.assert_frame_equal(risks.contrast(scale="risk ratio"), risks.contrast(scale="ratio"))


def test_a_regime_does_not_differ_from_itself():
    fit = evaluate(cohort(), {"one": TREAT_HIGH, "two": lambda h: h.x > 0}, method="balanced")
    np.testing.assert_allclose(numbers(fit.contrast()), 0, atol=1e-7)
    assert fit.contrast()["p_value"].item() == fit.global_test()["p_value"].item() == 1


@pytest.fixture(scope="module")
def arms():
    rng, action = np.random.default_rng(0), np.arange(600) % 3
    return one_step(A=action, R=0.1 * action + rng.normal(size=600))


def test_a_trial_without_covariates_gives_welchs_test(arms):
    fit = evaluate(arms, [bd.static(0), bd.static(2)], method=["nipw", "balanced_dr"])
    welch = stats.ttest_ind(*(arms.frame.R[a == arms.frame.A] for a in (2, 0)), equal_var=False)
    for row in fit.contrast().itertuples():
        np.testing.assert_allclose(
            [row.conf_low, row.conf_high], welch.confidence_interval(), atol=0.01
        )
        assert row.p_value == pytest.approx(welch.pvalue, abs=0.01)


def test_the_global_test_of_a_trial_is_near_the_analysis_of_variance(arms):
    row = evaluate(arms, [bd.static(a) for a in range(3)], method="nipw").global_test().iloc[0]
    anova = stats.f_oneway(*(group for _, group in arms.frame.groupby("A").R))
    assert (row.df, row.statistic) == (2, pytest.approx(anova.statistic, rel=0.1))
    assert row.p_value == pytest.approx(anova.pvalue, abs=0.03)


def test_simultaneous_intervals_for_separate_arms_are_sidaks(arms):
    regimes = [bd.static(a) for a in range(3)]
    together = evaluate(arms, regimes, method="nipw").tidy(simultaneous=True)
    sidak = evaluate(arms, regimes, method="nipw", level=0.95 ** (1 / 3)).tidy()
    np.testing.assert_allclose(numbers(together), numbers(sidak), atol=1e-3)


def test_simultaneous_contrasts_are_wider(means):
    apart, together = means.contrast(), means.contrast(simultaneous=True)
    assert (together.conf_low < apart.conf_low).all()
    assert (together.conf_high > apart.conf_high).all()


def test_risk_curves_never_fall_and_stay_in_range():
    sample = cohort("event", "after", "late", n=60, steps=5, seed=2)
    table = evaluate(sample, REGIMES, method=["balanced_dr", "aipw", "ipw"]).tidy(by="step")
    assert (table.groupby(["regime", "method"])["estimate"].diff().dropna() >= 0).all()
    limits = table[["conf_low", "estimate", "conf_high"]].to_numpy()
    assert (np.diff(limits, prepend=0, append=1) >= 0).all()


def test_restricted_mean_survival_is_the_area_under_the_curve(risks):
    area = (1 - risks.tidy(by="step").set_index("regime")["estimate"]).groupby("regime", sort=False)
    np.testing.assert_allclose(risks.tidy(quantity="rmst")["estimate"], area.sum())
    differences = risks.contrast(quantity="rmst")["estimate"]
    np.testing.assert_allclose(differences, area.sum().iloc[1:] - area.sum().iloc[0])


def test_without_loss_restricted_mean_survival_is_a_sample_mean():
    sample = cohort("event", n=400, steps=4)
    last = sample.frame.groupby("id").last()
    survived = last.t - last.R
    row = evaluate(sample, bd.observed(), method="nipw").tidy(quantity="rmst").iloc[0]
    assert (row.estimate, row.std_error) == pytest.approx((survived.mean(), survived.sem()), 0.002)


def test_a_subgroup_under_a_saturated_model_is_its_own_analysis():
    sample = cohort("ended", n=400, steps=2)
    table = evaluate(sample, method="nipw", propensity="~ x * z").tidy(by="z")
    for z, rows in sample.frame.groupby("z"):
        alone = evaluate(sample.read(rows), method="nipw", propensity="~ x").tidy()
        np.testing.assert_allclose(numbers(table[table.z == z]), numbers(alone), rtol=1e-3)


def test_a_ratio_of_values_of_opposite_sign_is_nan_with_a_warning():
    sample = one_step(A=[0, 1] * 30, R=np.tile([-1, 1], 30) + np.linspace(0, 0.1, 60))
    fit = evaluate(sample, [bd.static(0), bd.static(1)])
    with pytest.warns(bd.SupportWarning, match="other sign"):
        assert np.isnan(fit.contrast(scale="ratio")["estimate"].item())


@pytest.mark.parametrize("name", ["regime", "method", "estimate", "weight"])
def test_a_subgroup_column_may_be_named_like_one_of_ours(name):
    sample = cohort(n=300, steps=1)
    fit = evaluate(sample.read(sample.frame.rename(columns={"z": name}), baseline=name))
    table = fit.tidy(by=name)
    assert table[name if name == "weight" else f"{name}_data"].tolist() == [0, 1]
    np.testing.assert_allclose(numbers(table), numbers(evaluate(sample).tidy(by="z")))
