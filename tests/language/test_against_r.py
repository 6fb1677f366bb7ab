"""Live R is the oracle for the meaning of every accepted construct."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from language.samples import cohort

from baldtr.spec.language.condition import Condition
from baldtr.spec.language.formula import Formula

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript on PATH")

TRAIN = cohort(52, seed=1)
NEW = cohort(26, seed=2, spread=2.5)  # reaches well outside the training range


def lines(block):
    return [line.strip() for line in block.strip().splitlines()]


FORMULAS = lines("""
    ~ 1
    ~ x + g + b + o
    ~ x * g * h
    ~ g:h + x:g
    ~ x:z + x:g
    ~ 0 + g + h
    ~ x + b + g - 1
    ~ -1 + x:g + h:z
    ~ 0 + x + 1
    ~ x - 0
    ~ x - (z - 1)
    ~ (x + z + g + h)^3 - x:z
    ~ (x + g - 1)**2
    ~ x^2 + z
    ~ g/x + h %in% b
    ~ (g + h)/(x + z)
    ~ z:x + x + (x)
    ~ factor(k) * x + as.factor(b)
    ~ factor(odd)
    ~ factor(k, levels = c(10, 2, 1, 7))
    ~ factor(g, c('c', 'a', 'b'), labels = c('one', 'two', 'one'))
    ~ factor(k, levels = c(2, 1, 10), ordered = TRUE)
    ~ relevel(g, ref = "b") + relevel(factor(k), "10") + relevel(h, 2)
    ~ I(x^2) + I(x**3) + I(-x^2) + I(2^-z) + I(x/2-z*3) + I((x+1)*z)
    ~ I(age %% 7) + I(x %/% 2) + I(x %% -3) + I(1e-3 * x) + I(100000 * z) + I(.5*x)
    ~ I(x * 5L) + I(x * 100000L)
    ~ I(x > 2 & x < 6) + (z > 0) + I(!b) + I(g %in% c("a", "c")):x
    ~ I(b + b) + I(b * x) + as.numeric(b) + as.integer(x) + as.numeric(o)
    ~ as.numeric(as.character(factor(k))) + as.numeric(factor(g, levels = c("c", "b", "a")))
    ~ log(t) + log(t, 3) + log(base = 2, t) + log2(C) + log10(C) + log1p(I) + exp(z) + sqrt(c)
    ~ abs(z) + sign(z) + floor(x) + ceiling(x) + round(x) + round(x, 1) + round(age, -1)
    ~ round(z, digits = 2) + pmin(x, 3) + pmax(x, z, 0) + pmax(log(z), 0, na.rm = TRUE)
    ~ ifelse(b, x, 0) + ifelse(x > 3, "high", "Low") + ifelse(z > 0, b, FALSE)
    ~ is.na(log(z)) + xor(b, z > 0)
    ~ cd4.count + âge + `viral load` + log(`viral load`) + `x`
    ~ C + I + c + t + log + log(log) + I(I^2)
    ~ cut(age, c(-Inf, 40, 50, Inf))
    ~ cut(dose, c(0, 2, 8), include.lowest = TRUE)
    ~ cut(dose, breaks = c(8, 0, 2), right = FALSE, include.lowest = T)
    ~ cut(odd, c(0, 0.01, 1000, 1001, 1e6)) + cut(odd, c(0, 1234, 1e6), dig.lab = 5)
    ~ cut(k, c(0, 1, 5, 10), labels = c("s", "m", "l")) + cut(k, 0:10, labels = FALSE)
    ~ scale(x) + scale(z, scale = FALSE) + scale(age, FALSE) + scale(x):g
    ~ scale(t, center = 1, scale = 2)
    ~ poly(x, 3) + poly(z) + poly(age, degree = 2, raw = TRUE) + poly(log(t), 2):h
    ~ poly(age, 6) + poly(z, 2, raw = T)
    ~ ns(x) + ns(z, 2) + ns(age, df = 5) * h
    ~ splines::ns(x, 4, intercept = TRUE)
    ~ ns(x, 3, intercept = TRUE) + ns(z, 2, intercept = TRUE)
    ~ ns(age, knots = c(55, 40))
    ~ ns(age, knots = 50, Boundary.knots = c(35, 65))
    ~ ns(age, df = 4, Boundary.knots = c(35, 65))
    ~ ns(dose, 5)
    ~ ns(dose, 9)
    ~ bs(x) + bs(z, df = 6) + splines::bs(age, 5, degree = 2)
    ~ bs(x, degree = 1, knots = c(2, 4)) + bs(z, df = 5, intercept = TRUE)
    ~ bs(age, df = 5, Boundary.knots = c(35, 65))
    ~ bs(dose, 7)
""")

CONDITIONS = lines("""
    TRUE
    b
    -2^2 == -4 & 2^3^2 == 512 & 2^-1 * 4 == 2 & 2**3 == 8
    !k == 1
    !b & x > 2 | z < 0
    b | x > 2 & z < 0
    (1 + !k == 1) > 1 | b
    x > 2 & x < 6
    x < -1 | z >= +0.5
    k %in% c(1, 2) + 1 == 2
    k %in% 1:3
    -k %in% -2:1 < 0
    !k %in% (0:4 * 2)
    k %in% 10:2
    k * 2 %in% 2 > 1
    age %% 2 == 0
    -age %/% 7 * 2 < -14
    age - 10 - 5 / 5 / 2 > 40
    k <= 2L & z > 1e-3
    log(z) > -1
    log(z) > -1 | b
    log(z) > -1 & b
    !(sqrt(z) < 0.5)
    xor(log(z) > -1, b)
    is.na(log(z))
    log(z) %in% 0
    NA & b
    NA | b
    ifelse(log(z) > -1, b, NA)
    ifelse(b, "y", "n") == "y"
    pmin(log(z), 0) < 0
    x / 0 > 1e300
    log10(odd) == 5 | log(odd, 10) == -1
    k & dose
    b * (x > 2)
    g == "a" | h != 'u'
    g %in% c("a", "b")
    factor(k) == 10
    k == "10"
    k %in% c("1", "2")
    o >= "mid"
    "hi" > o
    cut(age, c(30, 50, 70)) == "(30,50]"
    cut(k, c(0, 1, 5, 10), c("s", "m", "l"), ordered_result = TRUE) < "l"
    round(0.15, 1) == 0.1 & round(0.45, 1) == 0.5 & round(2.5) == 2 & round(-0.65, 1) == -0.7
    `viral load` > cd4.count
""")


def random_algebra(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["x", "z", "g", "h", "b"])
    left, right = random_algebra(rng, depth - 1), random_algebra(rng, depth - 1)
    if rng.random() < 0.1:
        return f"({left} + {right})^{rng.choice('23')}"
    text = f"{left} {rng.choice(['+', '+', '*', ':', '/', '%in%'])} {right}"
    return f"({text})" if rng.random() < 0.5 else text


_rng = random.Random(0)
ALGEBRA = [
    f"~ {random_algebra(_rng, 3)}{_rng.choice(['', '', ' - 1', ' - g', ' - x + 0'])}"
    for _ in range(150)
]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oracle")
    cases = FORMULAS + ALGEBRA + CONDITIONS
    pd.DataFrame(TRAIN).to_csv(folder / "train.csv", index=False)
    pd.DataFrame(NEW).to_csv(folder / "new.csv", index=False)
    (folder / "cases.txt").write_text("\n".join(cases) + "\n", encoding="utf-8")
    script = Path(__file__).with_name("oracle.R")
    locale = {**os.environ, "LC_ALL": "C.UTF-8"}
    subprocess.run(["Rscript", "--vanilla", script, folder], check=True, env=locale, timeout=120)
    written = (folder / "answers.txt").read_text(encoding="utf-8").splitlines()
    return {case: written[3 * k : 3 * k + 3] for k, case in enumerate(cases)}


def numbers(line):
    return np.array(line.replace("NA", "nan").split(), dtype=float)


def assert_same_design(text, answers):
    names, fitted, predicted = answers[text]
    basis = Formula(text).learn([TRAIN])
    assert "\t".join(basis.names) == names, text
    for rows, expected in ((TRAIN, fitted), (NEW, predicted)):
        actual = basis.matrix(rows).ravel(order="F")
        np.testing.assert_allclose(actual, numbers(expected), rtol=1e-9, atol=1e-10, err_msg=text)


@pytest.mark.parametrize("text", FORMULAS)
def test_a_design_has_rs_names_and_values_on_old_and_new_rows(text, answers):
    assert_same_design(text, answers)


def test_random_term_algebra_expands_and_codes_as_in_r(answers):
    for text in ALGEBRA:
        assert_same_design(text, answers)


@pytest.mark.parametrize("text", CONDITIONS)
def test_a_condition_gives_rs_logical_vector(text, answers):
    error, expected, _ = answers[text]
    assert not error
    np.testing.assert_array_equal(Condition(text).evaluate(TRAIN), numbers(expected))
