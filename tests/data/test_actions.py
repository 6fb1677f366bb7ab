"""The set of actions, and the rows on which there is a choice."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from baldtr.errors import ArgumentError, DataError
from tests.data.frames import NAN, by_step, changed, flag, read, seen, visits

pytestmark = pytest.mark.filterwarnings("error")

ARMS = visits(A=["b", "b", "C", "a", "a", "C", "b", "C", "C"])


def space(actions, **arguments):
    n = np.arange(len(actions))
    frame = pd.DataFrame({"id": n, "t": 1, "A": actions, "R": n})
    return read(frame, covariates=[], **arguments).actions


@pytest.mark.parametrize(
    ("actions", "labels", "ordered"),
    [
        ([10, 2, 2], (2, 10), True),
        ([0.5, 0.25], (0.25, 0.5), True),
        ([True, False], (False, True), False),
        (["b", "C", "a"], ("a", "b", "C"), False),
        (["none", 10, 5], (5, 10, "none"), False),
        (pd.Categorical(["hi", "lo"], ["lo", "mid", "hi"], True), ("lo", "hi"), True),
        (pd.Categorical([2, 1]), (1, 2), True),
        (pd.Categorical([2, 1], [2, 1]), (2, 1), False),
    ],
)
def test_labels_are_the_observed_actions_in_their_natural_order(actions, labels, ordered):
    found = space(actions)
    assert repr(found.labels) == repr(labels)
    assert (found.ordered, found.continuous) == (ordered, False)
    assert list(found.decode(found.encode(actions))) == list(actions)


def test_encoding_is_as_tolerant_as_reading():
    codes = space([0, 1]).encode([1, 1.0, "1", True, " 0", 2, None, "x", pd.NA])
    np.testing.assert_array_equal(codes, [1, 1, 1, 1, 0, NAN, NAN, NAN, NAN])
    assert space(["Drug", "none"]).encode(np.array(["drug ", "NONE"])).tolist() == [0, 1]
    assert space(["Drug", "none"]).encode("none") == 1
    assert space([0.1, 0.3]).encode(0.1 + 0.2) == 1


def test_decoding_gives_the_types_that_formulas_expect():
    codes = np.array([1.0, 0.0])
    assert space([5, 7]).decode(codes).dtype == float
    assert space([True, False]).decode(codes).dtype == bool
    assert isinstance(space(["a", "b"]).decode(codes), pd.Categorical)


def test_doses_are_inferred_only_where_that_is_plain():
    assert not space(np.arange(10) / 4).continuous
    assert space(np.arange(11) / 4).continuous
    doses = space(np.arange(21))
    assert (doses.continuous, doses.labels) == (True, ())
    np.testing.assert_array_equal(doses.encode([2.5, "3", "x", np.inf]), [2.5, 3, NAN, NAN])
    with pytest.raises(DataError, match="`action_type"):
        space(np.arange(11))
    assert len(space(np.arange(11), action_type="discrete").labels) == 11
    assert space([0, 1], action_type="continuous").continuous
    with pytest.raises(DataError, match="must hold numbers"):
        space(["a", "b"], action_type="continuous")


def test_there_is_no_decision_after_an_absorbing_action():
    data = read(visits(), absorbing="1")
    assert data.absorbing == 1
    assert by_step(data, "decides") == [[1, 1, 1], [1, 0, 1], [1, 0, 0]]
    data = read(
        visits(before=flag(3, 4, 5)), absorbing=1, initial_action="before", baseline="before"
    )
    assert by_step(data, "decides")[0] == [1, 0, 1]


def test_an_absorbing_action_cannot_be_left():
    with pytest.raises(DataError, match=r"`absorbing`.*ids 1, 10"):
        read(visits(), absorbing=0)
    with pytest.raises(DataError, match=r"ids 1, 10.*`initial_action`"):
        read(visits(), absorbing=1, initial_action=1)
    with pytest.raises(ArgumentError, match="`absorbing` names 2"):
        read(visits(), absorbing=2)


def test_an_initial_action_gives_one_more_lag():
    assert "A_lag1" not in read(visits()).steps[0].history
    data = read(ARMS, initial_action="none")
    assert data.actions.labels == ("a", "b", "C")
    assert seen(data, 1, "A_lag1") == seen(data, 2, "A_lag2") == ["none"] * 3
    assert seen(data, 2, "A_lag1") == ["b", "a", "b"]
    assert "A_lag3" not in data.steps[1].history
    assert seen(read(visits(), initial_action=-1), 1, "A_lag1") == [-1] * 3
    with pytest.raises(ArgumentError, match="Did you mean 'age'"):
        read(visits(), initial_action="agee")


def test_an_empty_action_with_no_decision_keeps_the_previous_one():
    frame = changed(ARMS.assign(chose=flag(0, 3, 4, 6, 7, 8)), "A", {1: None, 2: None})
    data = read(frame, decision="chose")
    assert by_step(data, "action") == [[1, 0, 1], [1, 0, 2], [1, 2, 2]]
    assert by_step(data, "decides") == [[1, 1, 1], [0, 1, 1], [0, 0, 1]]
    never = changed(changed(frame, "A", {0: None}), "chose", {0: 0})
    with pytest.raises(DataError, match=r"id 1.*no earlier action"):
        read(never, decision="chose")
    assert read(never, decision="chose", initial_action="none").actions.labels[0] == "none"


def test_allowed_actions_may_be_flags_or_sets():
    frame = visits(fit=flag(2, 3, 4, 5, 7, 8))
    expected = [[True, False], [True, True], [True, False]]
    assert read(frame, allowed={"1": "fit"}).steps[0].allowed.tolist() == expected
    sets = frame.assign(open=[{0, 1, 9} if fit else [0] for fit in frame.fit])
    assert read(sets, allowed="open").steps[0].allowed.tolist() == expected
    lists = pl.from_pandas(sets.assign(open=sets.open.map(list)))
    assert read(lists, allowed="open").steps[0].allowed.tolist() == expected
    assert read(frame).steps[0].allowed is None
    with pytest.raises(DataError, match=r"holds 1 \(id 1\).*`allowed`"):
        read(changed(frame, "fit", {2: 0}), allowed={1: "fit"})
    with pytest.raises(DataError, match=r"`allowed`.*empty for id 1"):
        read(changed(frame, "fit", {2: NAN}), allowed={1: "fit"})
