"""Every method equals a slow rewrite, on complete and on ragged follow-up."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import baldtr as bd
from baldtr.engine.methods import METHODS
from baldtr.spec.kernels import Gaussian, Linear, Matern, Polynomial
from tests.cohorts import LOSSES, TREAT_HIGH, cohort, estimates, evaluate
from tests.engine.naive import CENSORING, OUTCOME, PROPENSITY, Naive, solve

# statsmodels says this of the stages at which the response is an exact fit from the stage after.
pytestmark = pytest.mark.filterwarnings("ignore:Perfect separation or prediction")
PAPERS_KERNEL = Gaussian(gamma=1, standardize=False, history=0, action_history=1)


def treat_high(rows, natural):
    return np.eye(2)[(rows.x > 0).astype(int)]


def lean(rows, natural=None):
    high = np.where(rows.x > 0, 0.5, 0.2)
    return np.column_stack([0.7 - high, np.full(len(rows), 0.3), high])


def if_able(rows, natural=None):
    return np.where(rows[["z"]] == 1, lean(rows), [0.3, 0.7, 0])


def step_up(rows, natural):
    return np.where(rows.x > 0, np.minimum(natural + 1, 2), natural)


def steps_waited(rows):
    """Since `x` first passed 0, or −1 if it has not."""
    return np.select([rows.x_lag2 > 0, rows.x_lag1 > 0, rows.x > 0], [2, 1, 0], -1)


def natural_grace(rows, natural):
    waited = steps_waited(rows)
    return np.eye(2)[np.select([waited < 0, waited == 0], [0, natural], 1)]


def uniform_grace(rows, natural):
    chance = np.select([steps_waited(rows) == k for k in range(3)], [1 / 3, 1 / 2, 1], 0)
    return np.column_stack([1 - chance, chance])


RULE = (TREAT_HIGH, treat_high)
CASES = {
    "complete": ((), 2, *RULE),
    **{feature: ((feature,), 2, *RULE) for feature in ("before", "after", "late", "unreported")},
    "everything": ((*LOSSES, "ended", "decision", "weights"), 2, *RULE),
    "survival": (("event", "competing", "after", "late"), 2, *RULE),
    "usual care": (("before", "after", "ended"), 2, bd.observed(), lambda _, a: np.eye(2)[a]),
    "absorbing": (("absorbing", "after"), 2, *RULE),
    "allowed": (("allowed",), 3, bd.stochastic(lambda h: pd.DataFrame(if_able(h))), if_able),
    "stochastic": (("after", "decision"), 3, bd.stochastic(lambda h: pd.DataFrame(lean(h))), lean),
    "shift": (
        ("after", "decision"),
        3,
        bd.shift(lambda h: step_up(h, h.A)),
        lambda rows, natural: np.eye(3)[step_up(rows, natural)],
    ),
    "natural grace": (("absorbing", "after"), 2, bd.grace("x > 0", 1), natural_grace),
    "uniform grace": (("absorbing",), 2, bd.grace("x > 0", 2, start="uniform"), uniform_grace),
}
each_case = pytest.mark.parametrize(
    ("features", "arms", "regime", "policy"), CASES.values(), ids=CASES
)


@each_case
def test_inverse_weighting_and_the_g_formula_equal_their_rewrites(features, arms, regime, policy):
    sample = cohort(*features, n=500, arms=arms)
    naive = Naive(sample, policy)
    expected = {
        "ipw": naive.weighted_mean(naive.inverse),
        "nipw": naive.weighted_mean(naive.normalised(naive.inverse)),
        "ipw_trajectory": naive.weighted_mean(naive.whole_trajectory),
        "nipw_trajectory": naive.weighted_mean(naive.normalised(naive.whole_trajectory)),
        "aipw": naive.augmented(naive.inverse),
        "gformula": naive.augmented(None),
    }
    models = {"propensity": PROPENSITY, "censoring": CENSORING, "outcome_model": OUTCOME}
    found = estimates(sample, regime, method=list(expected), **models)
    np.testing.assert_allclose(found, list(expected.values()), rtol=1e-5)


@each_case
def test_balancing_equals_quadratic_programs_written_out(features, arms, regime, policy):
    # Two steps and constant chances keep the anchor far below any cap.
    sample = cohort(*features, n=70, steps=2, arms=arms, loss=0.06, seed=3)
    naive = Naive(sample, policy, penalty=0.5, slopes=())
    fit = evaluate(
        sample, regime, method=["stepwise", "stepwise_dr", "balanced", "balanced_dr"],
        kernel=PAPERS_KERNEL, penalty=0.5, propensity="~ 1", censoring="~ 1",
        outcome_model=bd.linear(OUTCOME),
    )  # fmt: skip
    naive.is_risk = False
    (population,) = fit._analysis.populations.values()
    fits = dict(zip(naive.gates, population.run.fits(METHODS["balanced_dr"]), strict=True))
    expected = [
        naive.weighted_mean(naive.stepwise),
        naive.augmented(naive.stepwise),
        naive.weighted_mean(naive.carried),
        naive.augmented(
            naive.carried,
            lambda gate, _: (sum(f.fitted for f in fits[gate].fits), fits[gate].value),
        ),
    ]
    np.testing.assert_allclose(fit.tidy()["estimate"], expected, rtol=1e-5)


def written(shape, columns, matched=(), gamma=None, standardize=True):
    """A kernel on named columns. Two-valued columns are coded 2 apart when standardised."""

    def kernel(gate, action, other):
        x = gate.rows[list(columns)].dropna(axis=1).astype(float)
        if standardize:
            x = (x - x.mean()) / x.std(ddof=0).where(x.nunique() > 2, 0.5)
        x = x.to_numpy() * np.sqrt(gamma or 1 / (2 * x.var(ddof=0).sum()))
        keys = gate.rows[list(matched)].fillna(0).to_numpy()
        same = (action[:, None] == other) & (keys[:, None] == keys).all(axis=2)
        return same * shape(cdist(x, x), x @ x.T)

    return kernel


def gaussian(r, _):
    return np.exp(-(r**2))


def linear(_, inner):
    return 1 + inner


NOW = ("z", "x")
LAST = (*NOW, "x_lag1", "R_lag1")
WHOLE = (*LAST, "A_lag1", "x_lag2", "A_lag2", "R_lag2")
WIDE, NARROW = written(linear, WHOLE), written(gaussian, NOW, ["A_lag1"], 1, False)
KERNELS = {
    "default": (Gaussian(), written(gaussian, WHOLE)),
    "history": (Gaussian(0.3, history=1), written(gaussian, (*LAST, "A_lag1"), gamma=0.3)),
    "action history": (
        Gaussian(history=1, action_history=2),
        written(gaussian, LAST, ["A_lag1", "A_lag2"]),
    ),
    "Matern 1/2": (Matern(nu=0.5, history=0), written(lambda r, _: np.exp(-r), NOW)),
    "Matern 3/2": (
        Matern(nu=1.5),
        written(lambda r, _: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r), WHOLE),
    ),
    "Matern 5/2": (
        Matern(),
        written(lambda r, _: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r), WHOLE),
    ),
    "linear": (Linear(), WIDE),
    "polynomial": (Polynomial(3, history=0), written(lambda _, inner: (1 + inner) ** 3, NOW)),
    "sum": (2 * Linear() + PAPERS_KERNEL, lambda *at: 2 * WIDE(*at) + NARROW(*at)),
    "product": (Linear() * PAPERS_KERNEL, lambda *at: WIDE(*at) * NARROW(*at)),
}


@pytest.mark.parametrize(("kernel", "rewrite"), KERNELS.values(), ids=KERNELS)
def test_each_kernel_gives_the_weights_and_imbalance_of_its_formula(kernel, rewrite):
    sample = cohort(n=40)
    naive = Naive(sample, treat_high, rewrite)
    fit = evaluate(sample, method="stepwise", kernel=kernel)
    expected = np.concatenate([naive.stepwise[gate] for gate in naive.gates])
    np.testing.assert_allclose(fit.weights()["weight"], expected, atol=2e-4)
    last = naive.gates[-1]
    alone = naive.balance(last, naive.start, np.zeros(40))
    imbalance = naive.imbalance(last, naive.start, alone)
    assert fit.diagnostics()["imbalance"].iloc[-1] == pytest.approx(imbalance, rel=1e-4)


def test_the_imbalance_of_other_weights_is_against_the_step_before():
    sample = cohort(n=60, steps=2)
    naive = Naive(sample, treat_high, slopes=())
    fit = evaluate(sample, method=["balanced", "ipw"], kernel=PAPERS_KERNEL, propensity="~ 1")
    expected = [
        naive.imbalance(gate, weights[gate.parent], weights[gate].to_numpy())
        for weights in (naive.carried, naive.inverse)
        for gate in naive.gates
    ]
    np.testing.assert_allclose(fit.diagnostics()["imbalance"], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("regime", "dose"),
    [(bd.shift(lambda h: h.A + 0.3), lambda a: a + 0.3), (bd.static(0.2), lambda a: 0 * a + 0.2)],
)
def test_a_dose_is_a_smooth_coordinate_of_the_kernel_even_for_missing_rewards(regime, dose):
    sample = cohort("unreported", n=50, steps=1, arms=None, loss=0.2)
    rows, ones = sample.frame, np.ones(50)
    given = rows[["x", "z", "A"]].to_numpy()
    wanted = rows[["x", "z"]].assign(A=dose(rows.A)).to_numpy()
    gram, seen = np.exp(-(cdist(given, given) ** 2)), rows.R.notna().to_numpy()
    deciding = solve(gram, np.exp(-(cdist(given, wanted) ** 2)).sum(axis=1), 50, ones, 0, 1)
    reporting = solve(gram[np.ix_(seen, seen)], gram[seen].sum(axis=1), 50, ones[seen], 0, 1)
    expected = np.average(rows.R[seen], weights=deciding[seen] * reporting)
    found = estimates(sample, regime, method="stepwise", kernel=PAPERS_KERNEL)
    assert found == pytest.approx(expected, rel=1e-5)


def test_every_method_finds_the_value_of_a_shifted_dose():
    sample = cohort(n=1500, steps=1, arms=None)
    x = sample.frame.x
    truth = sample.frame.R.mean() + 0.5 * (1 + x).mean()
    methods = ["balanced_dr", "balanced", "aipw", "ipw", "nipw", "gformula"]
    found = estimates(sample, bd.shift(lambda h: h.A + 0.5), method=methods)
    np.testing.assert_allclose(found, truth, atol=0.15)


def test_a_fixed_dose_has_no_inverse_probability_weight():
    with pytest.raises(bd.RegimeError, match="fixed dose"):
        evaluate(cohort(arms=None, steps=1), bd.static(0.2), method="ipw")


@pytest.mark.parametrize("features", [("after",), ("late", "competing"), ("before", "competing")])
def test_usual_care_without_covariates_is_the_product_limit_curve(features):
    """Kaplan–Meier, or Aalen–Johansen with a competing event."""
    sample = cohort("event", *features, n=200, steps=5)
    seen = sample.frame[~sample.frame.lost].groupby("t")
    hazard, other = seen.R.mean(), seen.ended.mean()
    expected = (hazard * (1 - hazard - other).cumprod().shift(fill_value=1)).cumsum()
    data = sample.read(covariates=[], baseline=[])
    fit = evaluate(data, bd.observed(), method="nipw", propensity="~ 1", censoring="~ 1")
    np.testing.assert_allclose(fit.tidy(by="step")["estimate"], expected, rtol=1e-8)
    assert fit.tidy(quantity="rmst")["estimate"].item() == pytest.approx((1 - expected).sum())


def test_the_error_of_the_product_limit_curve_is_greenwoods():
    sample = cohort("event", "after", n=600, steps=4)
    seen = sample.frame[~sample.frame.lost].groupby("t").R
    survival = (1 - seen.mean()).cumprod()
    expected = survival * np.sqrt((seen.sum() / seen.size() / (seen.size() - seen.sum())).cumsum())
    fit = evaluate(sample, bd.observed(), method="nipw", censoring="~ 1")
    np.testing.assert_allclose(fit.tidy(by="step")["std_error"], expected, rtol=0.01)


def test_whole_sampling_weights_give_the_estimate_of_repeated_rows():
    sample = cohort(*LOSSES, "ended", "weights", n=300)
    repeated = sample.frame.loc[sample.frame.index.repeat(sample.frame.s)]
    repeated = repeated.assign(id=10 * repeated.id + repeated.groupby(level=0).cumcount())
    options = {
        "method": ["nipw", "ipw", "nipw_trajectory", "aipw", "gformula"],
        "propensity": PROPENSITY, "censoring": CENSORING, "outcome_model": OUTCOME,
    }  # fmt: skip
    copies = sample.read(repeated, sampling_weight=None)
    np.testing.assert_allclose(estimates(sample, **options), estimates(copies, **options), 1e-7)
