"""Published analyses of real trials and cohorts."""

from itertools import product

import numpy as np
import pytest
import statsmodels.formula.api as smf

import baldtr as bd
from tests.cohorts import estimates, evaluate

CODIACS = [6.27, 3.33, 10.69, 7.76, 15.45, 9.46, 14.23, 8.24]
SATURATED = ["A ~ 1", "A ~ A_lag1 * O2"]
NHEFS_TERMS = (
    "sex + race + age + I(age^2) + factor(education) + smokeintensity + I(smokeintensity^2) + "
    "smokeyrs + I(smokeyrs^2) + factor(exercise) + factor(active) + wt71 + I(wt71^2)"
)
QUITTING = {"smoke": bd.static(0), "quit": bd.static(1)}


def assert_within_two_errors(fit, published):
    table = fit.tidy()
    np.testing.assert_array_less(abs(table["estimate"] - published), 2 * table["std_error"])


@pytest.fixture(scope="module")
def codiacs(reference_frame):
    data = bd.Trajectories.from_wide(
        reference_frame("codiacs"), action=["A1", "A2"], covariates=[[], ["O2"]], outcome="Y"
    )
    return data, {
        f"{a}{b}{c}": bd.rule("step == 2 & O2 == 1", then=[a, c], otherwise=[a, b])
        for a, b, c in product((0, 1), repeat=3)
    }


def test_codiacs_has_its_published_values(codiacs):
    models = {"propensity": SATURATED, "outcome_model": ["~ A", "~ A_lag1 * O2 * A"]}
    for method in ("nipw", "gformula"):
        assert estimates(*codiacs, method=method, **models).round(2).tolist() == CODIACS


@pytest.mark.parametrize("propensity", [None, SATURATED])
def test_the_default_method_is_close_on_codiacs(codiacs, propensity):
    np.testing.assert_allclose(estimates(*codiacs, propensity=propensity), CODIACS, atol=0.2)


@pytest.fixture(scope="module")
def nhefs(reference_frame):
    frame = reference_frame("nhefs")
    formula = NHEFS_TERMS.replace("^", "**").replace("factor", "C")
    chance = smf.logit(f"qsmk ~ {formula}", frame).fit(disp=False).predict()
    baseline = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise"]
    return bd.Trajectories(
        frame.assign(t=1, p=np.where(frame.qsmk, chance, 1 - chance)), id="seqn", action="qsmk",
        outcome="wt82_71", covariates=[], baseline=[*baseline, "active", "wt71"],
    )  # fmt: skip


def test_nhefs_has_its_published_weighted_effect(nhefs):
    fitted = evaluate(nhefs, QUITTING, method="nipw", propensity=f"qsmk ~ {NHEFS_TERMS}")
    fixed = evaluate(nhefs, QUITTING, method="nipw", propensity=bd.known("p"))
    assert round(fitted.tidy()["estimate"][0], 4) == 1.7800
    assert round(fitted.contrast()["estimate"].item(), 4) == 3.4405
    assert round(fixed.contrast()["std_error"].item(), 4) == 0.5255
    assert 0.47 < fitted.contrast()["std_error"].item() < 0.52


def test_nhefs_has_its_published_g_formula(nhefs):
    formula = f"wt82_71 ~ qsmk + qsmk:smokeintensity + {NHEFS_TERMS}"
    found = estimates(nhefs, QUITTING, method="gformula", outcome_model=formula)
    assert found.round(4).tolist() == [1.7562, 5.2736]


@pytest.mark.filterwarnings("ignore::baldtr.DataWarning")
def test_ctn0027_agrees_with_lmtp_and_does_not_support_always_increasing(reference_frame):
    weeks = reference_frame("ctn0027_weekly")
    weeks["increase"] = weeks.increase.fillna(0)
    data = bd.Trajectories(
        weeks, id="who", time="week", action="increase", reward="neg_mp", censored="dropout",
        covariates=["opioid_pos", "cocaine_pos", "dose", "days_dosed"],
        baseline=["site", "age", "male", "withdrawal0"], missing="carry",
    )  # fmt: skip
    regimes = [bd.rule("opioid_pos == 1 & dose < 32"), bd.static(0), bd.observed()]
    assert_within_two_errors(evaluate(data, regimes), [6.14, 5.38, 5.78])
    with pytest.warns(bd.SupportWarning, match="no support. Nobody follows it from step 6"):
        bd.evaluate(data, bd.static(1))


def test_calgb8923_agrees_with_mets_on_survival_at_a_year(reference_frame):
    stages = reference_frame("calgb8923").query("start < 12")
    stages = stages.assign(
        died=(stages.status == 1) & (stages.time <= 12),
        lost=(stages.status == 0) & (stages.time < 12),
    )
    data = bd.Trajectories(
        stages, time="start", steps="order", action="At.f", event="died", censored="lost",
        early_end="ended", covariates=[], baseline=["age", "wbc", "sex"],
    )  # fmt: skip
    regimes = [bd.static([first, second]) for second in (0, 1) for first in (0, 1)]
    assert_within_two_errors(evaluate(data, regimes), 1 - np.array([0.395, 0.428, 0.456, 0.503]))


HAART = {
    "id": "patient", "time": "fuptime", "action": "haartind", "event": "event",
    "censored": "dropout", "covariates": "cd4.sqrt", "baseline": ["sex", "age"],
    "absorbing": 1, "initial_action": 0,
}  # fmt: skip


def test_haartdat_needs_to_be_told_of_the_close_of_the_study(reference_frame):
    with pytest.raises(bd.DataError, match="early_end"):
        bd.Trajectories(reference_frame("haartdat"), **HAART)


def test_haartdat_has_96_percent_survival_at_step_20(reference_frame):
    data = bd.Trajectories(reference_frame("haartdat"), early_end="censored", horizon=20, **HAART)
    assert_within_two_errors(evaluate(data, bd.observed()), 0.04)


def test_sim_t4_has_its_true_value_under_a_lowered_action(reference_frame):
    data = bd.Trajectories.from_wide(
        reference_frame("sim_t4"), action=[f"A_{k}" for k in range(1, 5)],
        covariates=[[f"L_{k}"] for k in range(1, 5)], outcome="Y",
    )  # fmt: skip
    assert_within_two_errors(evaluate(data, bd.shift(lambda h: h.A - (h.A >= 2))), 0.305)
