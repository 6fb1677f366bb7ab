"""Claims that hold over random ragged frames."""

import numpy as np
import pandas as pd
import pytest

from baldtr.data.grid import regular_grid
from baldtr.data.trajectories import Trajectories
from baldtr.errors import BaldtrError
from tests.data.frames import NAN, assert_same

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::baldtr.errors.DataWarning"),
]

ARGUMENTS = {
    "covariates": ["x", "z"],
    "baseline": "site",
    "censored": "lost",
    "ended": "end",
    "early_end": "censored",
    "missing": "carry",
    "missing_reward": "weight",
}


def ragged(rng, n=12):
    lengths = rng.integers(1, 5, n)
    subject = np.repeat(np.arange(n), lengths)
    size = len(subject)
    last = np.diff(subject, append=n) != 0
    fate = rng.integers(4, size=n)[subject]
    frame = pd.DataFrame(
        {
            "id": subject,
            "t": np.concatenate([np.arange(length) for length in lengths]),
            "site": rng.choice(["a", "b"], n)[subject],
            "x": rng.normal(size=size),
            "z": rng.choice(["u", "v", "w"], size),
            "A": rng.integers(3, size=size),
            "R": rng.normal(size=size),
            "lost": last & (fate < 2),
            "end": last & (fate == 2),
        }
    )
    gaps = {name: frame[name].mask(rng.random(size) < 0.2) for name in ("x", "z", "R")}
    return frame.assign(A=frame.A.mask(last & (fate == 0)), **gaps)


def assert_coherent(data):
    assert data.steps[0].subjects.tolist() == list(range(data.n_subjects))
    following = [step.subjects.tolist() for step in data.steps[1:]]
    for step, expected in zip(data.steps, [*following, []], strict=True):
        assert step.subjects[step.continues].tolist() == expected
        before, after = step.lost_before_decision > 0, step.lost_after_decision > 0
        assert (np.isnan(step.action) == before).all()
        assert np.isnan(step.reward[before | after]).all()
        assert not (step.continues & (before | after | step.lost_after_reward)).any()
        assert not any(pd.isna(values).any() for values in step.history.values())
    assert data.steps[-1].history.frame().notna().all(axis=None)
    assert str(data)


@pytest.mark.parametrize("seed", range(15))
def test_lags_equal_those_of_pandas_in_any_row_order(seed):
    frame = ragged(np.random.default_rng(seed))
    data = Trajectories(frame, **ARGUMENTS)
    assert_coherent(data)
    assert_same(Trajectories(frame.sample(frac=1, random_state=seed), **ARGUMENTS), data)
    filled = frame.assign(x=frame.groupby("id").x.ffill(), R=frame.R.fillna(0))
    for step in data.steps:
        for variable in step.history.variables:
            if variable.column in ("x", "A", "R"):
                expected = filled.groupby("id")[variable.column].shift(variable.lag).iloc[step.rows]
                known = expected.notna().to_numpy()
                assert step.history[variable.name][known].tolist() == expected[known].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_later_values_never_change_a_history(seed):
    frame = ragged(np.random.default_rng(seed))
    altered = frame.assign(
        x=frame.x + 100 * (frame.t > 1), R=frame.R + (frame.t >= 1), A=frame.A + (frame.t >= 1)
    )
    one, other = (Trajectories(f, **ARGUMENTS).steps[1].history for f in (frame, altered))
    pd.testing.assert_frame_equal(one.frame(), other.frame())


JUNK = [NAN, None, "", "n/a", " 1", b"1", True, 0, 1, -1, 2.5, np.inf, "yes", pd.Timestamp(0), [1]]
OPTIONS = [
    {},
    {"steps": "order"},
    {"horizon": 2},
    {"outcome": "Y"},
    {"event": "end", "ended": None},
    {"initial_action": 0},
    {"initial_action": "site"},
    {"action_type": "continuous"},
    {"action_type": "discrete", "decision": "yes"},
    {"allowed": {1: "yes"}},
    {"allowed": "A"},
    {"cluster": "site", "sampling_weight": "yes"},
    {"id": ["site", "id"]},
]


def damaged(rng):
    frame = ragged(rng, n=int(rng.integers(1, 8))).assign(yes=1, Y=lambda f: f.id % 2)
    for name in rng.choice(frame.columns, rng.integers(3), replace=False):
        values = frame[name].tolist()
        junk = JUNK[rng.integers(len(JUNK))]
        for row in rng.choice(len(frame), rng.choice([1, len(frame)]), replace=False):
            values[row] = junk
        frame[name] = values
        if rng.random() < 0.2 and not isinstance(junk, list):
            frame[name] = frame[name].astype("category")
    return frame


@pytest.mark.parametrize("seed", range(200))
def test_a_damaged_frame_gives_coherent_steps_or_one_of_our_errors(seed):
    rng = np.random.default_rng(seed)
    frame = damaged(rng)
    try:
        if seed % 5 == 0:
            roles = {
                name: ARGUMENTS[name] for name in ("covariates", "baseline", "censored", "ended")
            }
            frame = regular_grid(frame, every=1.5, several="first", gaps="carry", **roles)
        data = Trajectories(frame, **ARGUMENTS | OPTIONS[rng.integers(len(OPTIONS))])
    except BaldtrError:
        return
    assert_coherent(data)
