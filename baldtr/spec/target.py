"""What a regime asks for at one step, in a form that does not depend on the kind of regime."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.actions import ActionSpace
from baldtr.data.history import History
from baldtr.data.step import Step
from baldtr.errors import RegimeError, SupportError, some


@dataclass(frozen=True)
class Target:
    actions: Floats
    """Rows × k: positions in the list of actions, or doses."""
    probabilities: Floats
    natural: bool = False
    """Whether the actions depend on the action that would have been given."""
    arrival: Floats | None = None
    """If so, for discrete actions: whether each natural action would lead to the observed one."""
    probes: tuple[Floats, Floats] | None = None
    """If so, for doses: a few ascending doses, and rows × those: how far each would be moved."""

    @classmethod
    def certain(cls, actions: Floats, **others: Any) -> "Target":
        return cls(actions[:, None], np.ones((len(actions), 1)), **others)

    def chance_of(self, action: Floats | float) -> Floats:
        return (self.probabilities * (self.actions == np.reshape(action, (-1, 1)))).sum(axis=1)

    def keeps(self, action: Floats) -> bool:
        """Whether this is usual care: every action stays, and no other would have led to it."""
        unmoved = self.natural and np.array_equal(self.actions[:, 0], action)
        return unmoved and (self.arrival is None or bool((self.arrival.sum(axis=1) == 1).all()))

    def local_shift(self, rows: Bools, doses: Floats) -> tuple[Floats, Floats]:
        """Roughly how far each row's dose would move if it were `doses`, and the slope of that."""
        if self.probes is None or len(self.probes[0]) < 2:
            return np.zeros(len(doses)), np.zeros(len(doses))
        grid, moves = self.probes
        left = np.searchsorted(grid[1:-1], doses)
        low, high = np.take_along_axis(moves[rows], np.column_stack([left, left + 1]), axis=1).T
        slope = (high - low) / np.diff(grid)[left]
        return low + slope * (doses.clip(grid[0], grid[-1]) - grid[left]), slope

    def followed(self, action: Floats) -> Bools:
        """Whether the regime could have given each row the action that it took."""
        if self.arrival is not None:
            return np.asarray(self.arrival.any(axis=1))
        return (self.chance_of(action) > 0) | self.natural


@dataclass(frozen=True)
class Decision:
    """The subjects who took an action at one step."""

    step: Step
    n_steps: int
    space: ActionSpace
    action_name: str

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.step.lost_before_decision == 0)

    @cached_property
    def history(self) -> History:
        whole = self.step.history
        return whole if len(self.rows) == whole.size else whole.take(self.rows)

    @cached_property
    def action(self) -> Floats:
        return self.step.action[self.rows]

    @cached_property
    def allowed(self) -> Bools | None:
        return None if self.step.allowed is None else self.step.allowed[self.rows]

    @cached_property
    def free(self) -> Bools:
        """Rows with a real choice. The others keep their action under every regime."""
        decides = self.step.decides[self.rows]
        return decides if self.allowed is None else decides & (self.allowed.sum(axis=1) > 1)

    def with_action(self, action: Floats) -> History:
        return self.history.extended(self.action_name, self.space.decode(action), "action")

    def read(self, labels: Any) -> Floats:
        """A regime's answer as one action per row. Rows without a choice keep their own."""
        codes = np.where(self.free, self.encode(labels), self.action)
        unknown = ~np.isfinite(codes)
        if unknown.any():
            given = np.broadcast_to(np.asarray(self._aligned(labels), dtype=object), codes.shape)
            empty = unknown & pd.isna(given)
            if empty.any():
                raise self.error("gives no action", empty, "Return an action for every row.")
            if self.space.continuous:
                raise self.error(f"gives {some(given[unknown])}", unknown, "A dose is a number.")
            raise SupportError(
                f"it needs action {some(given[unknown])} at step {self.step.number}, which nobody "
                f"took. The actions in {self.action_name!r} are {some(self.space.labels, 12)}."
            )
        return codes

    def encode(self, labels: Any) -> Floats:
        """Positions or doses, one per row, with NaN for whatever is not an action."""
        labels = self._aligned(labels)
        try:
            codes = self.space.encode(labels)
        except TypeError:  # a cell holds a list or a dict
            given = f"a {type(labels).__name__} like this"
        else:
            if codes.shape in ((), self.rows.shape):
                return np.broadcast_to(codes, self.rows.shape)
            given = f"a result of shape {codes.shape}"
        raise RegimeError(
            f"it must give one action for each of the {len(self.rows):,} rows of step "
            f"{self.step.number}, not {given}."
        )

    def aligned_table(self, table: Any) -> Any:
        """A series or frame in the order of the history frame, if it has that frame's index."""
        order = pd.RangeIndex(len(self.rows))
        return table.reindex(order) if table.index.sort_values().equals(order) else table

    def _aligned(self, labels: Any) -> Any:
        if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
            labels = labels.iloc[:, 0]
        return self.aligned_table(labels) if isinstance(labels, pd.Series) else labels

    def error(self, fault: str, rows: Bools, remedy: str) -> RegimeError:
        ids = some(self.history.ids[rows])
        return RegimeError(f"it {fault} at step {self.step.number}, for ids {ids}. {remedy}")

    def require_possible(self, target: Target) -> Target:
        """Refuse an action that is not allowed, or that nobody took and stayed to be seen."""
        wanted = (target.probabilities > 0) & self.free[:, None]
        seen = self.action[self.step.lost_after_decision[self.rows] == 0]
        if self.space.continuous:
            low, high = seen.min(), seen.max()
            if (
                wanted.any()
                and not ((target.actions >= low) & (target.actions <= high))[wanted].any()
            ):
                raise SupportError(
                    f"every dose that it needs at step {self.step.number} is outside the range "
                    f"that was given, {low:g} to {high:g}."
                )
            return target
        if self.allowed is not None:
            permitted = np.take_along_axis(self.allowed, target.actions.astype(int), axis=1)
            barred = np.asarray((wanted & ~permitted).any(axis=1))
            if barred.any():
                raise self.error(
                    "gives an action that `allowed` rules out",
                    barred,
                    "Make the regime choose among the allowed actions.",
                )
        untaken = np.setdiff1d(target.actions[wanted], seen)
        if untaken.size:
            labels = some(self.space.labels[int(code)] for code in untaken)
            number = self.step.number
            raise SupportError(
                f"it needs action {labels} at step {number}, which nobody took there among the "
                f"{len(seen):,} who stayed in follow-up. Change the regime"
                + (f", or stop earlier with `horizon={number - 1}`." if number > 1 else ".")
            )
        return target
