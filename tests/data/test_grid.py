"""Visits at irregular times."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from baldtr.data.grid import regular_grid
from baldtr.data.trajectories import Trajectories
from baldtr.errors import BaldtrError
from tests.data.frames import NAN, by_step, flag, visits

pytestmark = pytest.mark.filterwarnings("error")

DAYS = np.array([0, 10, 25, 5, 9, 41, 0, 19, 20])
START = pd.Timestamp("2021-03-20")
DATES = START + pd.to_timedelta(DAYS, unit="D")
LENIENT = {"every": 10, "covariates": "x", "several": "first", "gaps": "carry"}


@pytest.mark.parametrize(
    ("times", "every"),
    [
        (DAYS, 10),
        (DAYS / 100, 0.1),
        (DATES, pd.Timedelta(days=10)),
        (DATES + pd.to_timedelta([23, 1, 1] * 3, unit="h"), 10),
        (DATES.tz_localize("Europe/Paris"), 10),
        (DATES.strftime("%d/%m/%Y"), 10),
    ],
)
def test_visits_fall_in_intervals_from_the_first(times, every):
    frame = visits(t=times, A=[0, 0, 1, 0, 1, 0, 0, 1, 1]).sample(frac=1, random_state=0)
    grid = regular_grid(frame, baseline="age", **LENIENT | {"every": every})
    assert grid.groupby("id").n_visits.agg(list).tolist() == [[1, 1, 1], [2, 0, 0, 1], [1, 1, 1]]
    expected = {
        "t": [1, 2, 3, 4],
        "age": 60,
        "x": [4.5, NAN, NAN, 6.5],
        "A": [0, 1, 1, 0],
        "R": [9, NAN, NAN, 6],
        "visited": [True, False, False, True],
    }
    second = grid[grid.id == 2].reset_index(drop=True)[list(expected)]
    pd.testing.assert_frame_equal(second, pd.DataFrame(expected))


def test_a_dated_death_or_loss_reaches_the_trajectories():
    frame = visits(t=DAYS, A=[0, 1, NAN, 0, 1, NAN, 0, 1, 1], died=flag(5), lost=flag(2))
    roles = {"covariates": "x", "event": "died", "censored": "lost"}
    grid = regular_grid(frame, **LENIENT | roles)
    data = Trajectories(grid, decision="visited", missing="carry", early_end="censored", **roles)
    assert by_step(data, "reward") == [[0, 0, 0], [0, 0, 0], [None, 0, 0], [1]]
    assert by_step(data, "action")[2:] == [[None, 1, 1], [1]]
    assert by_step(data, "decides")[2:] == [[False, False, True], [False]]


def test_a_clock_change_does_not_move_a_visit_in_a_polars_frame():
    frame = visits(t=DATES.tz_localize("Europe/Paris"))
    grid = regular_grid(pl.from_pandas(frame), **LENIENT)
    assert grid.n_visits.tolist() == regular_grid(visits(t=DAYS), **LENIENT).n_visits.tolist()


def test_intervals_may_start_at_an_origin():
    grid = regular_grid(visits(t=DATES, start=START), origin="start", **LENIENT)
    assert grid.query("id == 2").n_visits.tolist() == [2, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({}, {"several": "error"}, 'id 2.*`several="first"`'),
        ({}, {"gaps": "error"}, 'id 2.*`gaps="carry"`'),
        ({"start": 3}, {"origin": "start"}, "comes after a visit for ids 1, 10"),
        ({"start": -5}, {"origin": "start"}, "no visit for id 2"),
        ({"start": NAN}, {"origin": "start"}, "is empty"),
        ({"start": START}, {"origin": "start"}, "both be dates or numbers"),
        ({"died": flag(3)}, {"event": "died"}, "visits after 'died'.*id 2"),
        ({"t": [NAN, *DAYS[1:]]}, {}, "'t'.*empty on 1 row of id 1"),
        ({}, {"every": 0}, "`every` must be a positive number"),
        ({}, {"every": 1e-9}, "the limit is 1,000"),
    ],
)
def test_ambiguous_visits_need_an_argument(columns, arguments, message):
    with pytest.raises(BaldtrError, match=message):
        regular_grid(visits(t=DAYS).assign(**columns), **LENIENT | arguments)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_is_lost_and_nothing_comes_from_the_future(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": rng.integers(8, size=60), "t": rng.uniform(0, 100, 60)})
    frame = frame.assign(x=frame.t, A=frame.t, R=rng.normal(size=60))
    frame["lost"] = (frame.t == frame.groupby("id").t.transform("max")) & (frame.id % 2 == 0)
    grid = regular_grid(frame, censored="lost", **LENIENT)
    assert (grid.n_visits.sum(), grid.lost.sum()) == (60, frame.lost.sum())
    np.testing.assert_allclose(grid.groupby("id").R.sum(), frame.groupby("id").R.sum())
    interval_end = grid.id.map(frame.groupby("id").t.min()) + 10 * grid.t
    assert (interval_end > grid.A).all()
    assert (grid.x == grid.A)[grid.visited].all()
