"""Designs in which an estimate looks well founded and is not."""

import numpy as np
import pandas as pd
import pytest

import baldtr as bd
from baldtr.engine.methods import METHODS


@pytest.mark.parametrize("method", METHODS)
def test_a_kind_of_subject_who_is_never_treated_is_reported_by_every_method(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(1000), "t": 1, "g": np.arange(1000) % 2})
    frame["A"] = rng.integers(2, size=1000) * (1 - frame["g"])
    frame["R"] = frame["A"] + rng.normal(size=1000)
    with pytest.warns(bd.SupportWarning, match="500 of its 1,000 followers"):
        fit = bd.evaluate(bd.Trajectories(frame, covariates="g"), bd.static(1), method=method)
    assert fit.support()["extrapolated"].item() >= 0.5


def test_the_default_g_formula_carries_its_gap_to_the_corrected_estimate():
    simulation = bd.datasets.competing_events()
    fit = bd.evaluate(simulation.trajectories(), bd.static(0), method=["gformula", "balanced_dr"])
    plain, corrected = fit.tidy().itertuples()
    gap = plain.estimate - corrected.estimate
    assert plain.std_error == pytest.approx(np.hypot(corrected.std_error, gap))


def test_stages_with_different_actions_are_not_pooled():
    rng = np.random.default_rng(1)
    options = np.tile([["therapy", "drug"], ["augment", "switch"]], (300, 1))
    frame = pd.DataFrame({"id": np.arange(600) // 2, "t": np.arange(600) % 2})
    frame["A"] = options[np.arange(600), rng.integers(2, size=600)]
    frame["x"], frame["R"] = rng.normal(size=(2, 600))
    data, regime = bd.Trajectories(frame, covariates="x"), bd.static(["drug", "switch"])
    pooled, apart = (
        bd.evaluate(data, regime, method="ipw", propensity=model).tidy()
        for model in (bd.pooled("A ~ x"), "A ~ x")
    )
    pd.testing.assert_frame_equal(pooled, apart)
