"""Formulas are fitted as statsmodels fits them."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import baldtr as bd
from tests.cohorts import cohort, evaluate


def assert_same(table, fit):
    np.testing.assert_allclose(table["estimate"], np.ravel(fit.params.T), rtol=1e-5)
    np.testing.assert_allclose(table["std_error"], np.ravel(fit.bse.T), rtol=1e-4)


@pytest.mark.parametrize(("arms", "model"), [(2, smf.logit), (3, smf.mnlogit)])
def test_a_propensity_formula_is_fitted_at_each_step(arms, model):
    sample = cohort(n=300, steps=2, arms=arms)
    table = evaluate(sample, propensity="A ~ x * z").coefficients()
    assert table["term"].tolist()[:4] == ["(Intercept)", "x", "z", "x:z"]
    for step, rows in sample.frame.groupby("t"):
        assert_same(table[table.step == step], model("A ~ x * z", rows).fit(disp=False))


def test_a_pooled_formula_is_fitted_on_the_rows_with_a_choice():
    sample = cohort("absorbing", n=300)
    rows = sample.frame[sample.frame.groupby("id").A.shift(fill_value=0) == 0]
    fit = evaluate(sample, propensity=bd.pooled("A ~ x + step"))
    expected = smf.logit("A ~ x + t", rows).fit(disp=False)
    assert_same(fit.coefficients(), expected)
    chances = fit.propensities()["propensity"]
    np.testing.assert_allclose(chances[rows.index], 1 - abs(rows.A - expected.predict()), 1e-6)
    assert (chances.drop(rows.index) == 1).all()


def test_a_pooled_censoring_formula_counts_steps_at_which_nobody_is_lost():
    sample = cohort("after", n=60, steps=6, loss=0.02)
    assert not sample.frame.groupby("t").lost.any().all()
    table = evaluate(sample, bd.observed(), censoring=bd.pooled("lost ~ x")).coefficients()
    expected = smf.logit("lost ~ x", sample.frame.astype({"lost": int})).fit(disp=False)
    assert_same(table.query("model == 'censoring'"), expected)


def test_clusters_give_sandwich_errors():
    sample = cohort("clusters", n=300, steps=1)
    robust = {"groups": sample.frame.site, "use_correction": False}
    expected = smf.logit("A ~ x", sample.frame).fit(disp=0, cov_type="cluster", cov_kwds=robust)
    assert_same(evaluate(sample, propensity="A ~ x").coefficients(), expected)


@pytest.mark.parametrize(
    ("features", "wrap", "model"),
    [((), str, smf.ols), (("event",), str, smf.logit), (("event",), bd.linear, smf.ols)],
)
def test_an_outcome_formula_is_linear_or_for_a_risk_logistic(features, wrap, model):
    sample = cohort(*features, n=400, steps=1)
    table = evaluate(sample, method="gformula", outcome_model=wrap("R ~ x + A")).coefficients()
    expected = model("R ~ x + A", sample.frame).fit(disp=False).params
    np.testing.assert_allclose(table.query("model == 'outcome'")["estimate"], expected, rtol=1e-5)


def test_an_aliased_coefficient_is_nan():
    table = evaluate(cohort(steps=1), propensity="A ~ x + I(2 * x) + z").coefficients()
    assert table["estimate"].isna().tolist() == [False, False, True, False]
