import pickle

import numpy as np
import pandas as pd
import pytest
from language.samples import History

from baldtr.errors import FormulaError
from baldtr.spec.language.condition import Condition

NA = np.nan
ROWS = History(
    step=[1, 1, 2],
    x=[1, 2, 3],
    arm=["Drug", "Placebo", "Drug"],
    before=["drug ", "drug ", "other"],
    code=["0", "1", "10"],
    number=pd.Categorical([0, 1, 1], categories=[0, 1, 2]),
    flag=pd.Categorical([True, False, True]),
    stage=pd.Categorical(["I", "III", "II"], ["I", "II", "III"], ordered=True),
    day=pd.Categorical(pd.to_datetime(["2020-01-01", "2020-02-01", "2020-03-01"]), ordered=True),
    T=[0, 1, 0],
)


def assert_gives(text, expected):
    np.testing.assert_array_equal(Condition(text).evaluate(ROWS), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x > 1 and x < 3", [0, 1, 0]),
        ("not x == 1 and not x == 2 or False", [0, 0, 1]),
        ("not(x > 1) == True", [1, 0, 0]),
        ("~ x > 1", [0, 1, 1]),
        ("x > 1 &\n x < 3", [0, 1, 0]),
    ],
)
def test_words_and_a_leading_tilde_are_accepted(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("step == 1 | A_lag1 == 1", [1, 1, NA]),
        ("step > 1 & A_lag1 == 'drug'", [0, 0, NA]),
        ("A_lag1 > 'mild'", [NA, NA, NA]),
        ("factor(A_lag1) == 'drug'", [NA, NA, NA]),
        ("A_lag1 %in% c('a', 'b')", [0, 0, 0]),
        ("is.na(A_lag1)", [1, 1, 1]),
        ("ifelse(is.na(A_lag1), 'none', A_lag1) == 'drug'", [0, 0, 0]),
        ("ifelse(step == 1, x, x_lag1) > 1", [0, 1, NA]),
    ],
)
def test_a_variable_that_does_not_exist_is_na(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("arm == ' DRUG '", [1, 0, 1]),
        ("arm %in% c('placebo')", [0, 1, 0]),
        ("arm == before", [1, 0, 0]),
        ("code == 1", [0, 1, 0]),
        ("code %in% c(0, 10)", [1, 0, 1]),
        ("number == '1'", [0, 1, 1]),
        ("number == TRUE", [0, 1, 1]),
        ("number == 2", [0, 0, 0]),
        ("factor(x) == 7", [0, 0, 0]),
        ("x < '10'", [1, 1, 1]),
        ("!flag", [0, 1, 0]),
        ("flag == 1", [1, 0, 1]),
        ("stage > 'i'", [0, 1, 1]),
        ("day >= '2020-02-01'", [0, 1, 1]),
        ("as.numeric(as.character(code)) > 2", [0, 0, 1]),
    ],
)
def test_labels_compare_by_what_they_say(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arm == 'durg'", "'Drug', 'Placebo'. Did you mean 'Drug'"),
        ("'durg' != arm", "none of the categories"),
        ("arm %in% c('Drug', 'none')", "'none' is none of the categories"),
        ("code == 2", "'2' is none of the categories"),
        ("stage < 'IV'", "'IV' is none of the categories"),
        ("factor(x) == 'high'", "'high' is none of the categories"),
        ("ifelse(x > 1, 'a', 'b') == 'c'", "'c' is none of the categories"),
        ("arm == 1", "cannot be read as numbers"),
        ("x == 'high'", "cannot be read as numbers"),
        ("arm < 'Placebo'", "without an order"),
        ("code > 0", "without an order"),
        ("stage < day", "levels are the same"),
        ("code + 1 > 2", "as.numeric.as.character"),
        ("as.numeric(code) > 2", "no one meaning"),
        ("as.numeric(factor(x)) > 2", "no one meaning"),
        ("arm", "flag is needed"),
        ("x", "must be true or false.*ids 'p1', 'p2'"),
    ],
)
def test_a_doubtful_comparison_is_an_error_and_never_false(text, message):
    with pytest.raises(FormulaError, match=message):
        Condition(text).evaluate(ROWS)


def test_a_name_is_a_column_unless_it_is_called():
    assert Condition("log(log) > c(1) & `a b` | T").variables == {"log", "a b", "T"}
    assert_gives("T", [0, 1, 0])


def test_the_result_does_not_share_memory_with_a_column():
    assert not np.shares_memory(Condition("T").evaluate(ROWS), ROWS["T"])


def test_a_condition_survives_pickling_and_no_rows():
    condition = pickle.loads(pickle.dumps(Condition("x > 1 | TRUE")))
    assert condition.evaluate(History(x=[])).shape == (0,)
    assert condition.evaluate({"x": np.zeros(2)}).tolist() == [1, 1]
