"""What a result says of itself."""

import pytest

import baldtr as bd
from tests.cohorts import TREAT_HIGH, cohort, evaluate


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ((), "The expected sum of 'R' over 3 steps, had everyone followed the regime."),
        (("outcome",), "The mean of 'R' after 3 steps"),
        (
            ("event", "after"),
            "The risk of 'R' within 3 steps, had everyone followed the regime and",
        ),
        (("event", "competing"), "'ended' competes"),
        (("ended",), "Nothing is earned after a trajectory ends."),
        (("weights",), "in the population that 's' represents"),
    ],
)
def test_the_estimand_is_stated_in_words(features, words):
    assert words in evaluate(cohort(*features), method="nipw").estimand


def test_the_printout_has_each_regime_and_each_doubt():
    with pytest.warns(bd.SupportWarning) as raised:
        fit = bd.evaluate(cohort(n=24).read(), {"high": TREAT_HIGH, "all": bd.static(1)}, level=0.9)
    printed = " ".join(str(fit).split())
    assert [one.message for one in raised] == list(fit.warnings)
    assert all(str(doubt) in printed for doubt in fit.warnings)
    assert "high balanced_dr" in printed
    assert "90% interval" in printed


def test_the_summary_names_the_models_that_were_used():
    sample, models = cohort("event", "after"), {"propensity": "A ~ x", "outcome_model": "~ A"}
    text = str(evaluate(sample, [TREAT_HIGH, bd.static(0)], method="nipw", **models).summary())
    for words in ("Propensity: A ~ x", "Censoring by lost", "Differences from", "Restricted mean"):
        assert words in text
    assert "Outcome model" not in text


def test_html_escapes_whatever_the_user_named():
    sample, name = cohort(n=24), "<b>bold</b>"
    data = sample.read(sample.frame.rename(columns={"R": "<i>R"}), reward="<i>R")
    fit = evaluate(data, {name: TREAT_HIGH, "<u>": bd.static(1)})
    for html in (fit._repr_html_(), fit.summary()._repr_html_()):
        assert "&lt;b&gt;bold" in html
        assert not any(tag in html for tag in (name, "<i>", "<u>"))
