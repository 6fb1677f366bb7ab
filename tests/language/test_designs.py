import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from language.samples import History, cohort, design

from baldtr.errors import FormulaError
from baldtr.spec.language.formula import Formula

FIRST = History(step=[1, 1, 1], x=[1, 2, 3], g=["a", "b", "a"])
SECOND = History(
    step=[2, 2, 2], x=[4, 5, 9], g=["a", "b", "c"], x_lag1=[1, 2, 3], g_lag1=["a", "b", "a"]
)


def test_a_formula_knows_the_variables_on_each_side():
    formula = Formula("I(A==1) ~ poly(x, 2, raw = T) + `a b`:g - typo")
    assert formula.response == {"A"}
    assert formula.response_text == "I(A == 1)"
    assert formula.variables == {"x", "a b", "g", "typo"}
    assert Formula("~ x").response == frozenset()


def test_a_term_that_no_sample_has_is_left_out():
    assert list(design("~ x * g_lag1 + I(g_lag1 %in% 'a')", FIRST)) == ["(Intercept)", "x"]


def test_the_terms_that_remain_are_coded_afresh():
    assert list(design("~ 0 + g_lag1 + g", FIRST)) == ["ga", "gb"]


def test_a_term_that_some_samples_have_is_learned_from_them_and_zero_elsewhere():
    text = "~ 0 + scale(x_lag1) + scale(x):x_lag1"
    assert list(design(text, FIRST, SECOND).values()) == [[0, 0, 0], [0, 0, 0]]
    assert design(text, FIRST, SECOND, on=SECOND) == design(text, SECOND)


@pytest.mark.parametrize("test", ["is.na(x_lag1)", "step == 1"])
def test_a_term_that_provides_for_a_missing_lag_keeps_its_value(test):
    text = f"~ 0 + ifelse({test}, x, x_lag1)"
    assert list(design(text, FIRST).values()) == [[1, 2, 3]]
    assert list(design(text, FIRST, SECOND).values()) == [[1, 2, 3]]


def test_a_label_can_stand_in_for_a_missing_lag():
    columns = design("~ ifelse(is.na(g_lag1), 'none', g_lag1)", FIRST, FIRST, SECOND)
    assert list(columns.values()) == [[1, 1, 1], [0, 0, 0], [1, 1, 1]]


def test_a_column_that_every_sample_had_is_required():
    with pytest.raises(FormulaError, match="needs 'x_lag1'"):
        design("~ x_lag1", SECOND, on=FIRST)


def test_pooled_samples_share_their_levels():
    assert design("~ factor(step) + g + I(g == 'c')", FIRST, SECOND) == {
        "(Intercept)": [1, 1, 1],
        "factor(step)2": [0, 0, 0],
        "gb": [0, 1, 0],
        "gc": [0, 0, 0],
        'I(g == "c")TRUE': [0, 0, 0],
    }


def test_a_column_cannot_change_from_numbers_to_labels():
    with pytest.raises(FormulaError, match="numbers at some steps"):
        design("~ g", FIRST, History(g=[1, 2]))


@pytest.mark.parametrize(
    "term",
    ["scale(x)", "I(scale(x)^2)", "poly(x, 3)", "ns(x, 3)", "bs(x, 5)", "relevel(factor(k), '2')"],
)
def test_a_row_of_the_design_does_not_depend_on_the_other_rows(term):
    rows = cohort(30, seed=0)
    basis = pickle.loads(pickle.dumps(Formula(f"~ g * {term}").learn([rows])))
    for row in range(5):
        alone = History(**{name: np.asarray(rows[name])[[row]] for name in ("x", "k", "g")})
        np.testing.assert_allclose(basis.matrix(alone)[0], basis.matrix(rows)[row], atol=1e-12)


def test_levels_are_matched_by_label_and_not_by_position():
    reordered = History(g=pd.Categorical(["B", "a"], categories=["z", "B", "a"]))
    assert design("~ g", FIRST, on=reordered)["gb"] == [1, 0]


def test_a_rank_is_never_guessed_for_a_category_that_the_learned_order_lacks():
    short = History(o=pd.Categorical(["lo", "hi"], ["lo", "hi"], ordered=True))
    full = History(o=pd.Categorical(["lo", "mid"], ["lo", "mid", "hi"], ordered=True))
    with pytest.raises(FormulaError, match="ids 'p1'"):
        design("~ I(o >= 'hi')", short, on=full)
    with pytest.raises(FormulaError, match="without an order"):
        design("~ I(o >= 'hi')", short, full)


def test_unused_levels_are_dropped():
    rows = History(g=pd.Categorical(["c", "b"], categories=["a", "b", "c"]))
    assert list(design("~ g", rows)) == ["(Intercept)", "gc"]


@pytest.mark.parametrize("text", ["~ g", "~ factor(x)", "~ factor(step)", "~ x:factor(step)"])
def test_an_unseen_level_is_an_error(text):
    with pytest.raises(FormulaError, match=r"'p2'.*not in the rows that the model was fitted to"):
        design(text, FIRST, on=SECOND)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("term", ["factor(x)", "poly(x, 2)", "ns(x, 3)", "bs(x)", "g", "g:ns(x)"])
def test_a_constant_gives_no_columns(term, size):
    rows = History(x=[0.1] * size, g=["a"] * size)
    assert design(f"~ {term}", rows) == {"(Intercept)": [1] * size}


def test_a_scaled_constant_is_zero():
    assert design("~ scale(x)", History(x=[0.1] * 3))["scale(x)"] == [0, 0, 0]


@pytest.mark.parametrize("x", [[0, 0, 0, 0, 0, 1], [1, 2], [0, 1, 1, 1, 1, 1, 2], [0, 1, 1, 1, 1]])
@pytest.mark.parametrize("term", ["poly(x, 4)", "ns(x, 6)", "bs(x, 8)", "ns(x, knots = c(1, 7))"])
def test_few_distinct_values_give_all_the_columns_that_can_be_had(term, x):
    columns = design(f"~ {term}", History(x=x))
    assert np.linalg.matrix_rank(list(columns.values())) == len(set(x))


def test_a_polynomial_is_orthonormal_at_the_highest_degree_and_any_location():
    rows = History(x=1e9 + np.random.default_rng(0).lognormal(size=200))
    matrix = Formula("~ 0 + poly(x, 20)").learn([rows]).matrix(rows)
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(20), atol=1e-3)


@pytest.mark.parametrize(
    "term",
    ["log(x - 1)", "sqrt(x - 2)", "ns(log(x - 1), 2)", "I(log(x - 2) > 0)", "cut(x, c(1, 3))"],
)
def test_an_undefined_value_names_the_term_and_the_ids(term):
    with pytest.raises(FormulaError, match="ids 'p0'") as caught:
        design(f"~ {term}", FIRST)
    assert term in str(caught.value)


def test_undefined_values_are_caught_on_new_rows_and_in_products():
    with pytest.raises(FormulaError, match=r"`log\(4 - x\)` is infinite"):
        design("~ log(4 - x)", FIRST, on=SECOND)
    with pytest.raises(FormulaError, match="`x:z` is infinite"):
        design("~ x:z", History(x=[1e200], z=[1e200]))


def test_no_rows_and_no_columns_still_have_a_shape():
    empty = History(x=[], g=pd.Categorical([]))
    assert Formula("~ ns(x) + g").learn([FIRST, empty]).matrix(empty).shape == (0, 3)
    assert Formula("~ ns(x) + g").learn([empty]).names == ("(Intercept)",)
    assert Formula("~ 1").learn([History(4)]).matrix(History(4)).shape == (4, 1)
    assert Formula("~ 0").learn([FIRST]).matrix(FIRST).shape == (3, 0)


def test_only_the_columns_that_are_named_are_fetched():
    class Watched(History):
        def __getitem__(self, name):
            assert name == "x"
            return super().__getitem__(name)

    assert design("~ x + x_lag1", Watched(x=[1], other=[2])) == {"(Intercept)": [1], "x": [1]}


def test_splines_are_not_imported_until_they_are_used():
    code = (
        "import sys; from baldtr.spec.language.formula import Formula; Formula('~ poly(x, 2)');"
        "sys.exit('scipy.interpolate' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
