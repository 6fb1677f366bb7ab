"""The simulators' true values, and the study that measures estimators against them."""

import numpy as np
import pandas as pd
import pytest

import baldtr as bd


@pytest.mark.parametrize(("n_steps", "truth"), [(3, -5.5), (5, -15.2), (7, -28.4)])
def test_the_papers_example_has_its_true_values(n_steps, truth):
    simulation = bd.datasets.kallus_dtr(n_steps)
    assert simulation.true_value("contrary", n=100_000) == pytest.approx(truth, abs=0.4)


def test_true_values_match_a_closed_form():
    # Always treating lowers x by 0.4 at step 2 and by 0.64 at step 3.
    expected = 3 * np.array([1, 1.5]) - 1.04
    simulation = bd.datasets.rough_treatment()
    np.testing.assert_allclose(
        simulation.true_value("always", "group", 200_000), expected, atol=0.04
    )
    coin = bd.stochastic(lambda history: {0: 0.5, 1: 0.5})
    assert simulation.true_value(coin, n=200_000) == pytest.approx(expected.mean() / 2, abs=0.03)


def test_a_surveys_truth_is_that_of_its_population():
    # A fifth of the population is frail, against half of a sample: E x is 0.2, 0.12 and 0.072.
    assert bd.datasets.survey().true_value("never", n=200_000) == pytest.approx(-0.992, abs=0.03)


def test_the_shipped_cohort_comes_from_its_generator():
    pd.testing.assert_frame_equal(bd.datasets.cohort(), bd.datasets.generate_cohort())


def test_a_study_summarises_its_own_samples_whatever_the_number_of_jobs():
    simulation, options = bd.datasets.four_arms(), {"method": "nipw", "propensity": "A ~ x"}
    size = {"n": 500, "replications": 6, "truth_size": 5000, "seed": 3}
    study = bd.simulation_study(simulation, **size, **options)
    fits = pd.concat(
        bd.evaluate(simulation.trajectories(500, [3, k]), simulation.regimes, **options).contrast()
        for k in range(6)
    )
    row = study.set_index("quantity").loc["contrast"]
    truth = simulation.true_value("stepped", n=5000) - simulation.true_value("none", n=5000)
    error = fits["estimate"] - truth
    assert row["bias"] == pytest.approx(error.mean())
    assert row["bias_mcse"] == pytest.approx(error.std() / np.sqrt(6))
    assert row["rmse"] == pytest.approx(np.sqrt((error**2).mean()))
    assert row["width"] == pytest.approx((fits["conf_high"] - fits["conf_low"]).mean())
    assert row["coverage"] == ((fits["conf_low"] < truth) & (truth < fits["conf_high"])).mean()
    pd.testing.assert_frame_equal(
        study, bd.simulation_study(simulation, n_jobs=2, **size, **options)
    )


def test_samples_with_no_estimate_are_counted():
    study = bd.simulation_study(
        bd.datasets.kallus_dtr(3), method="nipw", n=400, replications=12, truth_size=1000
    )
    assert 0 < study["failures"].item() == 12 - study["replications"].item() < 12
