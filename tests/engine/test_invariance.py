"""The default estimate depends on what the data say, and not on how they are written."""

import numpy as np
import pandas as pd
import pytest

import baldtr as bd
from tests.cohorts import cohort, evaluate, numbers

METHODS = ["balanced_dr", "stepwise", "aipw"]
NAMES = ("x", "z", "arm", "count")


class Case:
    def __init__(self, arms, steps, n):
        self.sample = cohort("before", "after", arms=arms, steps=steps, n=n, loss=0.05)
        rng, frame = np.random.default_rng(1), self.sample.frame
        self.frame = frame.assign(
            arm=np.array(["north", "south", "west"])[frame.id % 3],
            count=rng.poisson(2, len(frame)),
        )
        self.expected = self.table(self.frame)

    def table(self, frame, names=NAMES, labels=(0, 1), threshold=0.0, **arguments):
        x, z, arm, count = names
        roles = {"covariates": [x, count], "baseline": [z, arm]} | arguments
        regime = bd.rule(f"`{x}` > {threshold}", then=labels[1], otherwise=labels[0])
        return numbers(evaluate(self.sample.read(frame, **roles), regime, method=METHODS).tidy())

    def assert_same(self, frame, **arguments):
        np.testing.assert_allclose(self.table(frame, **arguments), self.expected, rtol=1e-5)


@pytest.fixture(scope="module", params=[(2, 4, 150), (3, 3, 200), (4, 2, 150)], ids=str)
def case(request):
    return Case(*request.param)


def test_row_order_and_index_do_not_matter(case):
    case.assert_same(case.frame.sample(frac=1, random_state=0).set_axis([7] * len(case.frame)))


def test_units_do_not_matter(case):
    frame = case.frame
    changed = frame.assign(x=1e4 * frame.x + 32, z=3 - 0.01 * frame.z, count=frame["count"] / -7)
    case.assert_same(changed, threshold=32)


def test_column_names_and_their_order_do_not_matter(case):
    names = ("âge (ans)", "weight", "C", "a.b")
    renamed = case.frame.rename(columns=dict(zip(NAMES, names, strict=True)))
    case.assert_same(renamed, names=names, covariates=["a.b", names[0]], baseline=["C", "weight"])


@pytest.mark.parametrize("labels", [("zinc", "aspirin", "none", "both"), (10, -1, 300, 2)])
def test_action_labels_do_not_matter(case, labels):
    case.assert_same(case.frame.assign(A=case.frame.A.map(dict(enumerate(labels)))), labels=labels)


def test_an_accent_is_the_same_whether_composed_or_not(case):
    spellings = np.array(["Z\u00fcrich", "Zu\u0308rich"])[case.frame.id % 2]
    case.assert_same(
        case.frame.assign(arm=case.frame.arm.where(case.frame.arm != "west", spellings))
    )


def test_covariate_labels_do_not_matter(case):
    arm = case.frame.arm.map({"north": "c", "south": "a", "west": "b"})
    case.assert_same(case.frame.assign(arm=arm, z=case.frame.z.map({0: "woman", 1: "man"})))


def test_ids_and_times_do_not_matter(case):
    scrambled = [f"P-{7919 * one % 1009}" for one in case.frame.id]
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(30 * case.frame.t, "D")
    case.assert_same(case.frame.assign(id=scrambled, t=dates))


def test_dtypes_do_not_matter(case):
    frame = case.frame.astype({"arm": "category", "z": bool, "lost": int, "count": "uint8"})
    case.assert_same(frame.convert_dtypes(dtype_backend="pyarrow"))
