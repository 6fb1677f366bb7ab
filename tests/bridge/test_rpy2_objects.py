"""R's data frames and fitted models, used from Python."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import baldtr as bd
from baldtr.data.table import as_pandas
from baldtr.spec.language.formula import Formula

pytestmark = pytest.mark.filterwarnings("ignore::baldtr.SupportWarning")


@pytest.fixture
def visits(r):
    return r("""
        set.seed(1)
        visits <- data.frame(id = rep(1:200, each = 2), t = 1:2, x = rnorm(400), z = runif(400))
        visits$g <- factor(sample(c("u", "v", "w"), 400, TRUE), c("w", "u", "v"))
        visits$A <- factor(ifelse(runif(400) < plogis(visits$x), "drug", "none"), c("none", "drug"))
        visits$arm <- cut(visits$x + 2 * rlogis(400), c(-Inf, -1, 1, Inf), c("c", "a", "b"))
        visits$R <- visits$x + rnorm(400)
        visits
    """)


def propensities(visits, model, action="A"):
    data = bd.Trajectories(visits, covariates=["x", "z", "g"], action=action)
    fit = bd.evaluate(data, bd.static(data.actions.labels[0]), method="ipw", propensity=model)
    return fit.propensities()["propensity"].to_numpy()


def chance_received(r, model):
    return list(r(f"p <- fitted({model}); ifelse(visits$A == 'drug', p, 1 - p)"))


def test_importing_baldtr_does_not_load_rpy2():
    code = "import sys, baldtr.bridge.calls; assert 'rpy2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_r_frame_keeps_its_values_and_its_missing_values(r):
    frame = as_pandas(
        r("""tibble::tibble(
          whole = c(5L, NA), flag = c(FALSE, NA), text = c("NA", NA), "\\u00e2ge" = c(0.1, NA),
          stage = ordered(c("hi", NA), c("lo", "hi")), day = as.Date(c("2020-02-29", NA)),
          big = bit64::as.integer64(c("9007199254740993", NA)), scaled = cbind(c(2, NA)),
          coded = haven::labelled_spss(c(1, 99), c(refused = 99), na_values = 99)
        )""")
    )
    expected = [5, False, "NA", 0.1, "hi", pd.Timestamp("2020-02-29"), 2**53 + 1, 2, 1]
    assert [column.iloc[0] for _, column in frame.items()] == expected
    assert frame.iloc[1].isna().all()
    assert "âge" in frame
    assert frame["stage"].cat.ordered


@pytest.mark.parametrize(
    "model",
    [
        "glm(A ~ x + g, binomial, visits)",
        "glm(A ~ splines::ns(x, 3), binomial('probit'), visits)",
        "mgcv::gam(A ~ s(x) + g, binomial, visits)",
    ],
)
def test_a_model_fitted_in_r_gives_its_own_probabilities(r, visits, model):
    np.testing.assert_allclose(propensities(visits, r(model)), chance_received(r, model), 1e-10)


@pytest.mark.parametrize("left", ["relevel(A, 'drug')", "I(A == 'none')", "A != 'none'"])
def test_it_does_not_matter_which_class_r_calls_success(r, visits, left):
    expected = chance_received(r, "glm(A ~ x, binomial, visits)")
    model = r(f"glm({left} ~ x, binomial, visits)")
    np.testing.assert_allclose(propensities(visits, model), expected, 1e-10)
    np.testing.assert_allclose(propensities(as_pandas(visits), [model, model]), expected, 1e-10)


def test_an_active_pandas_converter_changes_nothing(r, visits):
    from rpy2.robjects import default_converter, pandas2ri

    model = r("glm(A ~ x, binomial, visits)")
    with (default_converter + pandas2ri.converter).context():
        inside = propensities(visits, model)
    np.testing.assert_array_equal(inside, propensities(visits, model))


def test_a_formula_gives_the_propensities_of_glm_at_each_step(r, visits):
    models = r(
        "lapply(1:2, function(k) glm(A ~ poly(x, 2) + g, binomial, visits[visits$t == k, ]))"
    )
    ours = propensities(visits, "A ~ poly(x, 2) + g")
    np.testing.assert_allclose(ours, propensities(visits, models), atol=1e-7)


def test_three_arms_get_the_propensities_of_multinom(r, visits):
    model = r("model <- nnet::multinom(arm ~ x + g, visits, trace = FALSE, reltol = 1e-14); model")
    expected = list(r("fitted(model)[cbind(1:400, as.integer(visits$arm))]"))
    ours = propensities(visits, bd.pooled("arm ~ x + g"), "arm")
    np.testing.assert_allclose(ours, expected, atol=1e-5)
    np.testing.assert_allclose(propensities(visits, model, "arm"), expected, atol=1e-10)


def test_a_binomial_model_of_three_arms_is_refused(r, visits):
    with pytest.raises(bd.ModelError, match="3 levels"):
        propensities(visits, r("glm(arm ~ x, binomial, visits)"), "arm")
    with pytest.raises(bd.ArgumentError, match="not a lm"):
        propensities(visits, r("lm(x ~ z, visits)"))


@pytest.mark.parametrize(
    "terms",
    [
        "x * g", "0 + g:z", "g / x", "(x + z + g)^2", "I(x^2) + I(x > 0 & z < 0.5)",
        "log(z) + sqrt(z) + exp(x) + abs(x)", "factor(round(z))", "relevel(g, 'u')",
        "cut(x, c(-Inf, 0, 1, Inf))", "scale(x)", "poly(x, 3)", "splines::ns(x, df = 4)",
        "splines::bs(z, df = 5)", "ifelse(g %in% c('u', 'w'), x, 0)", "pmax(x, z)",
    ],
)  # fmt: skip
def test_a_term_spans_the_columns_of_model_matrix(r, visits, terms):
    columns = {name: column.values for name, column in as_pandas(visits).items()}
    ours = Formula(f"~ {terms}").learn([columns]).matrix(columns)
    theirs = np.reshape(list(r(f"c(model.matrix(~ {terms}, visits))")), (-1, 400)).T
    ranks = {np.linalg.matrix_rank(x, 1e-8) for x in (ours, theirs, np.hstack([ours, theirs]))}
    assert ranks == {theirs.shape[1]}
