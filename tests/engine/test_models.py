"""Known probabilities, formulas that the data cannot fit, and scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import baldtr as bd
from tests.cohorts import TREAT_HIGH, cohort, estimates, evaluate, one_step


def trial(chances, n=600, seed=0):
    rng = np.random.default_rng(seed)
    action = rng.choice(len(chances), n, p=chances)
    sample = one_step(x=rng.normal(size=n), A=action, R=action + rng.normal(size=n))
    sample.frame["p"] = np.array(chances)[action]
    return sample


@pytest.mark.parametrize(
    ("chances", "p"),
    [
        ([0.5, 0.5], 0.5),
        ([1 / 3] * 3, 1 / 3),
        ([0.2, 0.8], {0: 0.2, 1: 0.8}),
        ([0.2, 0.7, 0.1], {2: 0.1, "1": 0.7, 0: 0.2}),
        ([0.2, 0.7, 0.1], "p"),
    ],
)
@pytest.mark.parametrize("n", [40, 3000])
def test_true_probabilities_pass_and_are_used_as_given(chances, p, n):
    sample = trial(chances, n)
    expected = (sample.frame.R * (sample.frame.A == 1)).mean() / chances[1]
    found = estimates(sample, bd.static(1), method="ipw", propensity=bd.known(p))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("chances", "p"),
    [
        ([0.2, 0.8], 0.5),
        ([0.2, 0.8], 0.8),
        ([0.5, 0.5], 1 / 3),
        ([0.5, 0.5], 1),
        ([1 / 3] * 3, 0.5),
        ([0.2, 0.8], {0: 0.8, 1: 0.2}),
        ([1 / 3] * 3, {0: 0.5, 1: 0.5}),
    ],
)
def test_contradicted_probabilities_are_refused(chances, p):
    with pytest.raises(bd.ModelError):
        evaluate(trial(chances), bd.static(1), propensity=bd.known(p))


def test_the_chance_of_treatment_is_not_taken_for_that_of_the_action_received():
    sample = trial([0.75, 0.25])
    sample.frame["p"] = 0.25
    with pytest.raises(bd.ModelError, match="contradict"):
        evaluate(sample, bd.static(1), propensity=bd.known("p"))


@pytest.mark.parametrize("features", [(), ("weights",), ("clusters",)])
def test_one_randomisation_is_not_taken_for_one_at_every_visit(features):
    sample = cohort(*features, n=300, steps=4)
    frame = sample.frame.assign(A=sample.frame.id // 12 % 2, decides=sample.frame.t == 1)
    options = {"method": "ipw", "propensity": bd.known(0.5)}
    with pytest.raises(bd.ModelError, match=r"contradict.*`decision`"):
        evaluate(sample.read(frame.assign(site=frame.id // 3)), bd.static(1), **options)
    weights = evaluate(sample.read(frame, decision="decides"), bd.static(1), **options).weights()
    scale = frame.s / frame.s.mean() if "weights" in features else 1
    np.testing.assert_allclose(weights["weight"], 2 * frame.A * scale)


def test_randomising_clusters_or_oversampling_an_arm_is_no_contradiction():
    sample, options = trial([0.25, 0.75], n=1200), {"propensity": bd.known(0.5), "method": "nipw"}
    frame = sample.frame.sort_values("A").assign(site=np.arange(1200) // 100)
    frame["s"] = np.where(frame.A == 1, 1, 3)
    for design in ({"cluster": "site"}, {"sampling_weight": "s"}):
        found = estimates(sample.read(frame, **design), bd.static(1), **options)
        assert found == pytest.approx(frame.R[frame.A == 1].mean())


def test_a_smart_may_offer_each_stratum_its_own_pair_of_options():
    rng = np.random.default_rng(0)
    first, responded, coin = rng.integers(0, 2, (3, 800))
    second = np.array(["stay", "stop", "add", "switch"])[2 * (1 - responded) + coin]
    frame = pd.DataFrame(
        {
            "A1": np.array(["drug", "talk"])[first],
            "O": responded,
            "A2": second,
            "Y": rng.random(800),
        }
    )
    data = bd.Trajectories.from_wide(
        frame, action=["A1", "A2"], covariates=[[], ["O"]], outcome="Y"
    )
    regime = bd.rule("step == 2 & O == 1", then=["drug", "stay"], otherwise=["drug", "add"])
    found = estimates(data, regime, method=["ipw", "balanced_dr"], propensity=bd.known(0.5))
    assert found[0] == pytest.approx(4 * (frame.Y * (first == 0) * (coin == 0)).mean())
    assert found[1] == pytest.approx(frame.Y[(first == 0) & (coin == 0)].mean(), abs=0.01)


def test_a_known_chance_of_staying_is_used_or_refused():
    sample = trial([0.5, 0.5])
    frame = sample.frame.assign(lost=sample.frame.id % 5 == 0)
    data = sample.read(frame, censored="lost")
    found = estimates(data, bd.observed(), method="ipw", censoring=bd.known(0.75))
    assert found == pytest.approx((frame.R * ~frame.lost).mean() / 0.75)
    for wrong in (0.2, 1):
        with pytest.raises(bd.ModelError, match="chance of staying"):
            evaluate(data, bd.observed(), censoring=bd.known(wrong))


def test_each_cause_of_loss_may_have_its_own_model():
    sample = cohort("after", "causes", n=300, steps=2)
    for censoring in ({"lost": "~ x", "moved": "~ z"}, ["moved ~ z", "lost ~ x"]):
        table = evaluate(sample, propensity="~ 1", censoring=censoring).coefficients()
        slopes = table.query("term != '(Intercept)'")
        assert set(zip(slopes.response.str.split().str[0], slopes.term, strict=True)) == {
            ("lost", "x"),
            ("moved", "z"),
        }


def test_separation_is_flagged_and_gives_the_limiting_weights():
    sample = trial([0.5, 0.5])
    frame = sample.frame.assign(x=1 * (sample.frame.x > 1))
    frame["A"] |= frame.x
    with pytest.warns(bd.ModelWarning, match="separation"):
        fit = bd.evaluate(sample.read(frame), bd.static(1), method="ipw", propensity="A ~ x")
    expected = frame[frame.A == 1].groupby("x").R.mean() @ frame.x.value_counts(normalize=True)
    assert fit.tidy()["estimate"].item() == pytest.approx(expected)


def test_redundant_terms_change_nothing():
    sample, methods = cohort("after"), ["nipw", "aipw", "gformula"]
    plain, redundant = (
        evaluate(sample, method=methods, propensity=f"~ {x}", outcome_model=f"~ A * ({x})")
        for x in ("x + z", "x + z + I(2 * x - z) + I(z^2)")
    )
    pd.testing.assert_frame_equal(plain.tidy(), redundant.tidy())
    assert not redundant.warnings


@pytest.fixture(scope="module")
def empty_cell():
    """At step 2, nobody with z = 1 is treated."""
    sample = cohort(n=300, steps=2)
    frame = sample.frame
    return sample.read(frame.assign(A=frame.A.mask((frame.t == 2) & (frame.z == 1), 0)))


def test_a_value_that_rests_on_an_aliased_term_is_refused_or_doubted(empty_cell):
    with pytest.raises(bd.ModelError, match=r"'always 1'.*step 2.*'A:z'"):
        evaluate(empty_cell, bd.static(1), method="gformula", outcome_model="~ A * z")
    for method in ("aipw", "balanced_dr", "stepwise_dr"):
        fit = evaluate(empty_cell, bd.static(1), method=method, outcome_model="~ A * z")
        assert any(isinstance(w, bd.ModelWarning) and "'A:z'" in str(w) for w in fit.warnings)


def test_an_aliased_term_that_the_regime_does_not_need_is_harmless(empty_cell):
    fit = evaluate(empty_cell, bd.rule("z == 0"), method="gformula", outcome_model="~ A * z")
    assert not fit.warnings


def test_an_empty_cell_that_only_other_regimes_reach_is_harmless():
    sample = cohort("outcome", n=300, steps=2)
    frame = sample.frame
    first = frame.groupby("id").A.transform("first")
    data = sample.read(frame.assign(A=frame.A * first))
    found = estimates(data, bd.static(1), method="gformula", outcome_model="~ A * A_lag1")
    assert found == pytest.approx(frame.R[(first == 1) & (frame.A == 1)].mean())


def test_a_g_formula_without_the_action_is_doubted():
    with pytest.warns(bd.ModelWarning, match="leaves out 'A' at step 1, 2, 3"):
        bd.evaluate(cohort(n=300).read(), TREAT_HIGH, method="gformula", outcome_model="R ~ x")


class Spy(RegressorMixin, BaseEstimator):
    """Predicts the number of training rows that share a row's `tag`."""

    def fit(self, x, y):
        self.counts_ = x["tag"].value_counts()
        return self

    def predict(self, x):
        return x["tag"].map(self.counts_).fillna(0).to_numpy()


@pytest.mark.parametrize(
    ("tag", "features", "leaks"),
    [("id", (), False), ("site", ("clusters",), False), ("site", (), True)],
)
def test_folds_keep_subjects_and_clusters_whole(tag, features, leaks):
    sample = cohort(*features, steps=2)
    data = sample.read(sample.frame.assign(tag=sample.frame[tag]), baseline="tag")
    assert (estimates(data, method="gformula", outcome_model=Spy()).item() > 0) == leaks


@pytest.mark.parametrize("features", [("after", "before"), ("after", "weights", "clusters")])
def test_cross_fitted_pipelines_land_near_the_same_models_as_formulas(features):
    sample = cohort(*features, n=1000, steps=2)
    classifier = make_pipeline(StandardScaler(), LogisticRegression())
    options = {"propensity": classifier, "censoring": classifier}
    learned = evaluate(sample, method="aipw", outcome_model=LinearRegression(), **options).tidy()
    written = evaluate(sample, method="aipw", propensity="~ x", censoring="~ x").tidy()
    assert abs(learned.estimate - written.estimate).item() < written.std_error.item()
    assert not hasattr(classifier[-1], "coef_")


def test_a_classifier_can_model_a_risk():
    sample = cohort("event", "after", n=1000)
    learned = evaluate(sample, method=["gformula", "aipw"], outcome_model=LogisticRegression())
    default = evaluate(sample).tidy()
    gaps = abs(learned.tidy().estimate - default.estimate.item())
    np.testing.assert_array_less(gaps, 2 * learned.tidy().std_error)


def test_the_seed_settles_a_random_learner():
    data = cohort(steps=1).read()
    options = {"method": "nipw", "propensity": RandomForestClassifier(3)}
    assert estimates(data, **options) == estimates(data, **options)
    assert estimates(data, **options) != estimates(data, seed=1, **options)


@pytest.mark.parametrize(
    ("features", "options"),
    [
        ((), {"propensity": LinearRegression()}),
        ((), {"outcome_model": LogisticRegression()}),
        (("event",), {"outcome_model": SVC()}),
    ],
)
def test_an_estimator_of_the_wrong_kind_is_refused(features, options):
    with pytest.raises(bd.BaldtrError, match="classifier"):
        evaluate(cohort(*features), **options)
