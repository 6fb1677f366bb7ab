"""Rubin's rules, against the formulas written out."""

import numpy as np
import pytest
from scipy import stats

import baldtr as bd

SIMULATION = bd.datasets.early_outcome()
M = 4


def imputed_fit(k, regimes=SIMULATION.regimes, **options):
    frame = SIMULATION.sample(400)
    unknown = (frame["id"] % 3 == 0) & frame["Y"].notna()
    frame.loc[unknown, "Y"] = np.random.default_rng(k).normal(0, 4, unknown.sum())
    data = bd.Trajectories(frame, **SIMULATION.options)
    return bd.evaluate(data, regimes, propensity="A ~ x", method=["nipw", "aipw"], **options)


@pytest.fixture(scope="module")
def fits():
    return [imputed_fit(k) for k in range(M)]


@pytest.mark.filterwarnings("ignore::baldtr.SupportWarning")
@pytest.mark.parametrize("call", ["tidy", "contrast"])
@pytest.mark.parametrize("by", [None, "step", "group"])
def test_estimates_and_errors_follow_rubins_rules(fits, call, by):
    tables = [getattr(fit, call)(by=by) for fit in fits]
    estimates = np.array([table["estimate"] for table in tables])
    within = np.mean([table["std_error"] ** 2 for table in tables], axis=0)
    pooled = getattr(bd.pool_imputations(fits), call)(by=by)
    np.testing.assert_allclose(pooled["estimate"], estimates.mean(axis=0), atol=1e-12)
    total = within + (1 + 1 / M) * estimates.var(axis=0, ddof=1)
    np.testing.assert_allclose(pooled["std_error"] ** 2, total, atol=1e-12)


def test_intervals_have_barnard_and_rubins_degrees_of_freedom(fits):
    pooled = bd.pool_imputations(fits).tidy()
    complete = np.mean([fit.joints(None, "value")[None].df for fit in fits], axis=0)
    between = np.var([fit.tidy()["estimate"] for fit in fits], axis=0, ddof=1)
    share = (1 + 1 / M) * between / pooled["std_error"] ** 2
    old = (M - 1) / share**2
    observed = np.maximum((complete + 1) / (complete + 3) * complete * (1 - share), 1)
    margin = stats.t.ppf(0.975, old * observed / (old + observed)) * pooled["std_error"]
    np.testing.assert_allclose(pooled["conf_high"] - pooled["estimate"], margin)


def test_a_contrast_that_imputations_disagree_on_has_few_degrees_of_freedom(fits):
    row = bd.pool_imputations(fits).contrast().iloc[0]
    between = np.var([fit.contrast()["estimate"][0] for fit in fits], ddof=1)
    old = (M - 1) / ((1 + 1 / M) * between / row["std_error"] ** 2) ** 2
    assert (row["conf_high"] - row["estimate"]) / row["std_error"] > stats.t.ppf(0.975, old)


def test_identical_imputations_change_nothing(fits):
    pooled = bd.pool_imputations([fits[0]] * 2)
    for name in ("estimate", "conf_low", "p_value"):
        np.testing.assert_allclose(pooled.contrast()[name], fits[0].contrast()[name])
    assert fits[0].estimand in repr(pooled)
    assert "Pooled over 2 imputations" in pooled._repr_html_()


def test_results_of_different_questions_are_refused(fits):
    with pytest.raises(bd.ArgumentError, match="differ in their regimes"):
        bd.pool_imputations([fits[0], imputed_fit(1, {"never": bd.static(0)})])
    with pytest.raises(bd.ArgumentError, match="differ in their `level`"):
        bd.pool_imputations([fits[0], imputed_fit(1, level=0.9)])
    for too_few in (fits[:1], fits[0], []):
        with pytest.raises(bd.ArgumentError, match="two imputations"):
            bd.pool_imputations(too_few)
    with pytest.raises(bd.ArgumentError, match="results of `evaluate`"):
        bd.pool_imputations([fit.tidy() for fit in fits])
