"""Small frames, and a plain view of what was read from them."""

from dataclasses import fields

import numpy as np
import pandas as pd

from baldtr.data.trajectories import Trajectories

NAN = np.nan


def visits(**columns):
    """Three subjects with three steps each."""
    frame = pd.DataFrame(
        {
            "id": [1, 1, 1, 2, 2, 2, 10, 10, 10],
            "t": [1, 2, 3] * 3,
            "age": [50] * 3 + [60] * 3 + [70] * 3,
            "x": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5],
            "A": [0, 0, 1, 1, 1, 1, 0, 1, 1],
            "R": [1.0, 2, 3, 4, 5, 6, 7, 8, 9],
        }
    )
    return frame.assign(**columns)


def flag(*rows):
    """A column for `visits` that is 1 on the given rows."""
    return [int(row in rows) for row in range(9)]


def changed(frame, name, values):
    """The frame with some cells of one column replaced: {row: value}."""
    column = [values.get(row, old) for row, old in frame[name].items()]
    return frame.assign(**{name: column})


def read(frame, **arguments):
    return Trajectories(frame, **{"covariates": "x", **arguments})


def by_step(data, field):
    """A field of every step as lists, with None for NaN."""
    return [[None if v != v else v for v in getattr(s, field).tolist()] for s in data.steps]


def seen(data, step, name):
    return list(data.steps[step - 1].history[name])


def assert_same(data, clean):
    """Everything that an estimator reads is equal, apart from names and row positions."""
    assert (data.n_subjects, data.n_steps) == (clean.n_subjects, clean.n_steps)
    for step, expected in zip(data.steps, clean.steps, strict=True):
        for name in {field.name for field in fields(step)} - {"rows", "time", "history"}:
            np.testing.assert_array_equal(getattr(step, name), getattr(expected, name), name)
        for one, other in zip(step.history.variables, expected.history.variables, strict=True):
            assert (one.role, one.lag) == (other.role, other.lag)
            assert list(step.history[one.name]) == list(expected.history[other.name])
