"""Small sets of columns for the language's tests."""

import numpy as np
import pandas as pd

from baldtr.spec.language.formula import Formula


class History(dict):
    """Columns with a size and ids, from lists of numbers, flags or text."""

    def __init__(self, size=None, /, **columns):
        super().__init__({name: _column(values) for name, values in columns.items()})
        self.size = len(next(iter(self.values()))) if size is None else size
        self.ids = np.array([f"p{row}" for row in range(self.size)])


def _column(values):
    if isinstance(values, pd.Categorical):
        return values
    array = np.asarray(values)
    if array.dtype.kind in "UO":
        return pd.Categorical(array)
    return array if array.dtype == bool else array.astype(float)


def cohort(size, seed, spread=1.0):
    rng = np.random.default_rng(seed)

    def balanced(values):
        return rng.permutation(np.resize(values, size))

    return History(
        x=(3 + 2 * spread * rng.normal(size=size)).round(2),
        z=rng.normal(size=size).round(3),
        age=(50 + spread * rng.uniform(-25, 25, size)).round(),
        dose=balanced([0, 0, 0, 0, 0, 1, 2, 3, 5, 8, 8, 8, 8]),
        k=balanced([1, 2, 10]),
        odd=balanced([0.1, 0.00001, 100000, 123456.7]),
        b=balanced([True, False]),
        g=balanced(["a", "b", "c"]),
        h=balanced(["u", "v"]),
        o=pd.Categorical(balanced(["lo", "mid", "hi"]), ["lo", "mid", "hi"], ordered=True),
        **{name: rng.uniform(1, 2, size).round(2) for name in ODD_NAMES},
    )


ODD_NAMES = ("cd4.count", "âge", "viral load", "C", "I", "c", "t", "log")


def design(text, *samples, on=None):
    """The design of `on`, or of the first sample, as lists by column name."""
    basis = Formula(text).learn(samples)
    matrix = basis.matrix(samples[0] if on is None else on)
    return dict(zip(basis.names, matrix.T.tolist(), strict=True))
