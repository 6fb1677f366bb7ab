"""Regimes that call the analyst's own function."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from baldtr.arrays import Floats
from baldtr.data.history import History
from baldtr.errors import (
    ArgumentError,
    BaldtrError,
    RegimeError,
    SupportError,
    some,
)
from baldtr.spec.regimes.base import HistoryFunction, Regime, from_natural
from baldtr.spec.target import Decision, Target


@dataclass(frozen=True, repr=False)
class _Function(Regime):
    f: HistoryFunction

    def __post_init__(self) -> None:
        if not callable(self.f):
            raise ArgumentError(f"`f` must be a function of the history frame, not {self.f!r}.")

    def call(self, history: History, decision: Decision) -> Any:
        try:
            return self.f(history.frame())
        except BaldtrError:
            raise
        except Exception as error:
            raise RegimeError(
                f"its function failed at step {decision.step.number} with "
                f"{type(error).__name__}: {str(error).rstrip('.')}. It is given all of a step's "
                f"rows at once, and that step's history frame has the columns {some(history, 20)}."
            ) from error

    def __str__(self) -> str:
        name = getattr(self.f, "__name__", "")
        kind = type(self).__name__.lower()
        return f"{kind} regime" + (f" {name}" if name.isidentifier() else "")


class Dynamic(_Function):
    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.read(self.call(decision.history, decision)))


class Shift(_Function):
    def target(self, decision: Decision) -> Target:
        def change(natural: Floats) -> Floats:
            labels = self.call(decision.with_action(natural), decision)
            # An action that this subject did not take may lead outside the list; that is no fault.
            return decision.read(labels) if natural is decision.action else decision.encode(labels)

        return from_natural(decision, change)


class Stochastic(_Function):
    def target(self, decision: Decision) -> Target:
        table = self.call(decision.history, decision)
        n_rows = len(decision.rows)
        if isinstance(table, Mapping):
            with suppress(ValueError):  # columns of the wrong length are refused below
                table = pd.DataFrame(dict(table), index=pd.RangeIndex(n_rows))
        if not isinstance(table, pd.DataFrame) or len(table) != n_rows:
            raise RegimeError(
                f"it must return a frame with one column per action and {n_rows:,} rows at step "
                f"{decision.step.number}."
            )
        chances = decision.aligned_table(table).apply(pd.to_numeric, errors="coerce")
        probabilities = chances.to_numpy(dtype=float, na_value=np.nan, copy=True)
        probabilities[~decision.free] = np.eye(1, table.shape[1])
        valid = (probabilities >= 0).all(axis=1) & (np.abs(probabilities.sum(axis=1) - 1) < 1e-6)
        if not valid.all():
            raise decision.error(
                "gives invalid probabilities", ~valid, "Each row must be non-negative and sum to 1."
            )
        codes = decision.space.encode(np.array(list(table.columns), dtype=object))
        unknown = np.isnan(codes) & probabilities[decision.free].any(axis=0)
        if unknown.any():
            raise SupportError(
                f"it needs action {some(table.columns[unknown])} at step {decision.step.number}, "
                f"which nobody took. Name the columns by action: {some(decision.space.labels)}."
            )
        actions = np.where(
            decision.free[:, None] & ~np.isnan(codes), codes, decision.action[:, None]
        )
        return Target(actions, probabilities / probabilities.sum(axis=1, keepdims=True))
