import contextlib
import pickle
import random

import numpy as np
import pytest
from language.samples import History, cohort

from baldtr.errors import BaldtrError, FormulaError, LimitError
from baldtr.spec.language.condition import Condition
from baldtr.spec.language.formula import Formula
from baldtr.spec.language.functions import INFIX, NAMED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A ~ .", "Name each column"),
        ("A ~ lag(x)", "_lag<k>"),
        ("A ~ offset(x)", "`offset()`"),
        ("A ~ s(x)", "ns(x, df = 4)"),
        ("A ~ C(x)", "factor(x)"),
        ("A ~ np.log(x)", "Did you mean 'log'"),
        ("A ~ x + (1|site)", "random effects"),
        ("A ~ df$x", "`$`"),
        ("A ~ x[1]", "`[`"),
        ("A ~ I(x - mean(x))", "scale(x)"),
        ("A ~ age + x > 2", "inside I()"),
        ("A ~ !b + x", "inside I()"),
        ("A ~ x %in% c(1, 2)", "I(x %in% c(1, 2))"),
        ("A ~ x/10", "I(x/10)"),
        ("A ~ x^0.5", "I(x^0.5)"),
        ("A ~ x*1", "a term on each side"),
        ("A ~ 'x'", "without quotes"),
        ("A ~ I(a and b)", "Write `&`"),
        ("A ~ viral load", "backticks"),
        ("A ~ x ~ z", "one `~`"),
        ("x + z", "needs a `~`"),
        ("A ~ x +", "ends too soon"),
        ("A ~ log(x", "ends too soon"),
        ("cbind(a, b) ~ x", "`cbind()`"),
        ("A ~ poly(x, degre = 2)", "Did you mean 'degree'"),
        ("A ~ poly(x, z)", "`z` depends on a column"),
        ("A ~ poly(x, 2, TRUE)", "too many arguments"),
        ("A ~ poly(x, 1.5)", "whole number"),
        ("A ~ poly(x, 2, raw = 'yes')", "TRUE or FALSE"),
        ("A ~ log(x, T)", "`T` depends on a column"),
        ("A ~ log(x, base = 2, base = 3)", "twice"),
        ("A ~ log(poly(x, 2))", "several columns"),
        ("A ~ ns(x, 0)", "1 or more"),
        ("A ~ ns(x, Boundary.knots = 1)", "two distinct"),
        ("A ~ ns(x, knots = 5, Boundary.knots = c(0, 1))", "strictly between"),
        ("A ~ cut(x, 3)", "cut points"),
        ("A ~ cut(x, 1:3, labels = 'a')", "needs 2 entries"),
        ("A ~ cut(x)", "needs the argument `breaks`"),
        ("A ~ factor(x, labels = c('a', 'b'))", "Give `levels`"),
        ("A ~ factor(x, levels = c('a', 'A'))", "repeats"),
        ("A ~ system('true')", "`system()`"),
        ("A ~ __import__('os')", "`__import__()`"),
        ("A ~ base::eval(x)", "`base::eval()`"),
        ("A ~ (function() 1)()", "not a program"),
        (None, "is text"),
    ],
)
def test_a_formula_outside_the_language_is_refused_with_advice(text, words):
    with pytest.raises(FormulaError) as caught:
        Formula(text)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x<-1", "`x < -1`"),
        ("x = 1", "`==`"),
        ("ifelse(x = 1, 1, 0)", "`==`"),
        ("x => 1", "`>=`"),
        ("x > 1 && z > 1", "Write `&`"),
        ("x > 1 || z > 1", "Write `|`"),
        ("1 < x < 3", "1 < x & x < 3"),
        ("x > mean(x)", "`mean()`"),
        ("scale(x) > 0", "`scale()` is not accepted in a condition"),
        ("x == c(1, 2)", "%in%"),
        ("c(TRUE, FALSE)", "%in%"),
        ("x %in% z", "must be written out"),
        ("g %in% c(a, b)", "in quotes"),
        ("x in (1, 2)", "%in%"),
        ("x not in (1, 2)", "!(x %in%"),
        ("x %*% z", "`%*%`"),
        ("x > 0x10", "`x10`"),
        ("g == 'a", "Close the quotation"),
        ("g == “a”", "straight"),
        (r"g == '\n'", "escape"),
        ("A ~ x > 1", "`~`"),
        ("", "ends too soon"),
    ],
)
def test_a_condition_outside_the_language_is_refused_with_advice(text, words):
    with pytest.raises(FormulaError) as caught:
        Condition(text)
    assert words in str(caught.value)


def names(count, joiner):
    return joiner.join(f"v{k}" for k in range(count))


PAST_A_LIMIT = {
    "length": "~ " + "x + " * 3000 + "x",
    "parentheses": "~ " + "(" * 1000 + "x" + ")" * 1000,
    "signs": "~ I(" + "-" * 1000 + "x)",
    "powers": "~ I(" + "x^" * 1000 + "x)",
    "crossing": "~ " + names(40, "*"),
    "expansion": f"~ ({names(40, '+')})^1000000000",
    "pairs": f"~ ({names(500, '+')}):({names(500, '+')})",
    "degree": "~ poly(x, 1e9, raw = TRUE)",
    "spline degree": "~ bs(x, degree = 21)",
    "df": "~ ns(x, 1e9)",
    "knots": "~ bs(x, knots = 1:500)",
    "range": "~ I(x %in% 1:1e15)",
    "list": "~ I(x %in% c(1:9000, 1:9000))",
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_formula_past_a_limit_is_refused_before_any_data(limit):
    with pytest.raises(LimitError, match="The limit is"):
        Formula(PAST_A_LIMIT[limit])


@pytest.mark.parametrize("text", ["~ factor(x)", "~ g", "~ ns(x, 50):bs(x, 50)"])
def test_a_design_past_2000_columns_is_refused(text):
    rows = History(x=np.arange(3000), g=np.arange(3000).astype(str))
    with pytest.raises(LimitError, match="2,000"):
        Formula(text).learn([rows])


@pytest.mark.parametrize(
    "text",
    ["x" + "+x" * 4000 + ">0", "(" * 48 + "x" + "^1%%2*1+1>0&x|x)" * 48],
    ids=["long", "deep"],
)
def test_the_largest_expressions_within_the_limits_work(text):
    assert pickle.loads(pickle.dumps(Condition(text))).evaluate(History(x=[1])).tolist() == [1]


LEAVES = ["x", "k", "b", "g", "o", "absent", "0", "1", "2", "-1", "2.5", "1e308", "Inf", "NA"]
LEAVES += ["TRUE", "'a'", "'mid'", "'1'", "c(1, 5)", "c('a', 'b')", "1:3", "c(-Inf, 2, Inf)"]


def random_expression(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(LEAVES)
    if rng.random() < 0.4:
        left, right = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
        return f"({rng.choice(['', '', '!', '-'])}{left} {rng.choice(list(INFIX))} {right})"
    name = rng.choice(list(NAMED))
    arguments = [random_expression(rng, depth - 1) for _ in NAMED[name].operands or "xy"]
    arguments += [
        f"{o} = {rng.choice(LEAVES[6:])}" for o in NAMED[name].options if rng.random() < 0.3
    ]
    return f"{name}({', '.join(arguments)})"


def random_text(rng):
    text = random_expression(rng, rng.randint(1, 3))
    if rng.random() < 0.3:
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice("()`'\",=~.%\\é \0") + text[place + rng.randint(0, 3) :]
    return text


@pytest.mark.filterwarnings("error")
def test_random_text_ends_in_a_result_or_an_error_of_ours():
    rng, rows, new = random.Random(0), cohort(12, seed=0), cohort(1, seed=1)
    designs = 0
    for _ in range(3000):
        text = random_text(rng)
        with contextlib.suppress(BaldtrError):
            truth = Condition(text).evaluate(rows)
            assert truth.shape == (12,), text
            assert np.isin(truth[~np.isnan(truth)], (0, 1)).all(), text
        with contextlib.suppress(BaldtrError):
            basis = Formula(f"~ {text}").learn([rows, History(x=[1, 2])])
            for sample in (rows, new):
                matrix = basis.matrix(sample)
                assert matrix.shape == (sample.size, len(basis.names)), text
                assert np.isfinite(matrix).all(), text
            designs += 1
    assert designs > 200
