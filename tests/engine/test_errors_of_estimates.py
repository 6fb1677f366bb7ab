"""Influence values are the derivatives of estimates in the subjects' weights."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

import baldtr as bd
from baldtr.engine import inverse
from tests.cohorts import LOSSES, TREAT_HIGH, cohort, evaluate, numbers, one_step

INVERSE = ["ipw", "nipw", "ipw_trajectory", "nipw_trajectory"]
MODELS = {"propensity": "A ~ x + A_lag1", "censoring": "~ x + A", "outcome_model": "~ x * A + z"}
CASES = {
    "complete": (cohort(n=1500), TREAT_HIGH, {}),
    "ragged": (cohort(*LOSSES, "ended", "decision", "weights", n=2500), TREAT_HIGH, {}),
    "survival": (cohort("event", "competing", "after", "late", n=1500), TREAT_HIGH, {}),
    "shift": (cohort("after", n=1500, arms=3), bd.shift(lambda h: np.minimum(h.A + 1, 2)), {}),
    "grace": (cohort("absorbing", n=1500), bd.grace("x > 0", 1), {}),
    "pooled": (
        cohort("after", "allowed", n=2500, arms=3, steps=2),
        TREAT_HIGH,
        {"propensity": bd.pooled("A ~ x + step"), "censoring": bd.pooled("~ x + A")},
    ),
}


def gaps_from_derivatives(fit, by):
    """Along random directions, in standard errors."""
    analysis, study, step = fit._analysis, fit._analysis.study, 1e-4

    def all_estimates(direction):
        moved = replace(study, sampling_weight=study.sampling_weight * (1 + direction))
        rows = replace(analysis, study=moved).estimates(by, False).values()
        return [one for row in rows for one in row]

    at_rest = all_estimates(0)
    for direction in np.random.default_rng(0).normal(size=(2, study.data.n_subjects)):
        for one, moved in zip(at_rest, all_estimates(step * direction), strict=True):
            derivative = (moved.value - one.value) / step
            yield abs(one.influence @ direction - derivative) / one.std_error


@pytest.mark.parametrize("case", CASES)
def test_inverse_weighting_accounts_for_every_fitted_model(case, monkeypatch):
    monkeypatch.setattr(inverse, "MOST_LEVERAGE", 0)
    sample, regime, models = CASES[case]
    fit = evaluate(sample, regime, method=INVERSE, **MODELS | models)
    assert max(gaps_from_derivatives(fit, "z" if case == "complete" else "step")) < 2e-3


@pytest.mark.parametrize("case", CASES)
def test_augmented_estimates_account_for_every_fitted_model(case):
    """Only the small-sample correction of residuals sets them apart from the derivative."""
    sample, regime, models = CASES[case]
    fit = evaluate(sample, regime, method=["aipw", "gformula"], **MODELS | models)
    assert max(gaps_from_derivatives(fit, "z" if case == "complete" else "step")) < 0.08


def test_the_error_of_normalised_weighting_is_near_the_jackknifes():
    rows = cohort(n=150, steps=1).frame

    def estimate(kept):
        chance = sm.Logit(kept.A, sm.add_constant(kept.x)).fit(disp=False).predict()
        return np.average(kept.R, weights=kept.A / chance)

    jackknife = np.std([estimate(rows.drop(index)) for index in rows.index]) * np.sqrt(149)
    fit = evaluate(cohort(n=150, steps=1), bd.static(1), method="nipw", propensity="A ~ x")
    assert fit.tidy()["std_error"].item() == pytest.approx(jackknife, rel=0.04)


@pytest.mark.parametrize("method", ["nipw", "gformula"])
def test_copies_within_a_cluster_add_no_precision(method):
    sample = cohort(n=200, steps=2)
    copies = sample.frame.loc[sample.frame.index.repeat(4)].assign(site=lambda rows: rows.id)
    copies["id"] = 4 * copies.id + copies.groupby(level=0).cumcount()
    alone = evaluate(sample, method=method, **MODELS)
    together = evaluate(sample.read(copies, cluster="site"), method=method, **MODELS)
    np.testing.assert_allclose(numbers(together.tidy()), numbers(alone.tidy()), rtol=0.05)


@pytest.mark.parametrize("method", ["balanced_dr", "nipw"])
def test_a_lone_follower_does_not_give_a_certain_answer(method):
    rewards = np.random.default_rng(0).normal(5, 1, 40)
    fit = evaluate(one_step(A=[1] + [0] * 39, R=rewards), bd.static(1), method=method)
    assert fit.tidy()["std_error"].item() > 0.5


@pytest.mark.parametrize("clusters", [(), ("clusters",)])
def test_the_bootstrap_error_is_near_the_analytic_one(clusters):
    sample, options = cohort(*clusters, n=300, steps=1), {"method": "aipw", **MODELS}
    options["propensity"] = "A ~ x"
    analytic = evaluate(sample, **options).tidy()
    resampled = evaluate(sample, interval="bootstrap", n_bootstrap=150, **options).tidy()
    assert resampled["estimate"].equals(analytic["estimate"])
    assert resampled["std_error"].item() == pytest.approx(analytic["std_error"].item(), rel=0.2)


def test_the_bootstrap_depends_on_the_seed_and_not_on_the_processes():
    data = cohort("after", n=60, steps=2).read()

    def table(**options):
        return numbers(evaluate(data, interval="bootstrap", n_bootstrap=10, **options).tidy())

    np.testing.assert_allclose(table(), table(n_jobs=2), rtol=1e-12)
    assert table()[0, 1] != table(seed=1)[0, 1]
