"""CVXPY solves the same problems as the native solvers, and takes extra constraints."""

import numpy as np
import pytest

import baldtr as bd
from tests.cohorts import cohort, evaluate

SAMPLE = cohort("before", "after", "ended", n=90, steps=2)


@pytest.mark.parametrize("kernel", [None, bd.kernels.Matern()])
def test_both_solvers_give_the_same_weights(kernel):
    native, other = (
        evaluate(SAMPLE, method=["balanced", "stepwise"], kernel=kernel, solver=solver).weights()
        for solver in ("native", "cvxpy")
    )
    np.testing.assert_allclose(native["weight"], other["weight"], atol=1e-3)


@pytest.mark.parametrize("method", ["balanced", "balanced_dr", "ipw", "ipw_trajectory"])
def test_no_weight_passes_the_maximum(method):
    assert evaluate(SAMPLE, method=method).weights()["weight"].max() > 3.5
    weights = evaluate(SAMPLE, method=method, max_weight=3).weights()["weight"]
    assert weights.max() == pytest.approx(3, abs=1e-6)


def test_inverse_weights_are_truncated_and_not_otherwise_changed():
    free, bound = (evaluate(SAMPLE, method="ipw", max_weight=most).weights() for most in (None, 3))
    np.testing.assert_allclose(bound["weight"], free["weight"].clip(upper=3))


@pytest.mark.parametrize("terms", ["~ x + z", "x + z", ["x", "z"]])
def test_named_terms_are_balanced_exactly_within_each_action(terms):
    table = evaluate(SAMPLE, exact_balance=terms).balance(by="action")
    named = table["term"].isin(["x", "z"])
    assert table.loc[named, "smd_after"].abs().max() < 1e-5
    assert table.loc[~named, "smd_after"].abs().max() > 1e-3


def test_a_shifted_dose_is_balanced_exactly_on_the_named_terms():
    fit = evaluate(cohort(arms=None, steps=2), bd.shift(lambda h: h.A + 0.5), exact_balance="~ x")
    assert fit.balance().query("term == 'x'")["smd_after"].abs().max() < 1e-5


def test_constraints_that_cannot_be_met_are_refused():
    with pytest.raises(bd.SolverError, match="Raise `max_weight`"):
        evaluate(SAMPLE, max_weight=0.9)
