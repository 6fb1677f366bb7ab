"""Treatment regimes: what each subject would be given at each step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar

from baldtr.arrays import Bools, Floats
from baldtr.data.history import History
from baldtr.errors import (
    ArgumentError,
    BaldtrError,
    RegimeError,
    SupportError,
    require_choice,
    require_count,
    some,
)
from baldtr.spec.language.condition import Condition
from baldtr.spec.target import Decision, Target

HistoryFunction = Callable[[pd.DataFrame], Any]
Policy = Callable[[Decision], Target]


class Regime(ABC):
    """Made by `static`, `rule`, `dynamic`, `stochastic`, `shift`, `grace` or `observed`."""

    variables: frozenset[str] = frozenset()
    """The history columns that the regime is known to read."""

    def policy(self) -> Policy:
        """A function to be given each step's decision in turn, from the first."""
        return lambda d: self.target(d) if d.free.any() else Target.certain(d.action)

    @abstractmethod
    def target(self, decision: Decision) -> Target: ...

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return f"<regime: {self}>"


def static(action: Any) -> Regime:
    """One action throughout, or a list with one action per step."""
    return _Static(_actions("action", action))


def rule(condition: str, then: Any = 1, otherwise: Any = 0) -> Regime:
    """Give `then` where a condition on the history holds, such as `"cd4 < 500"`."""
    return _Rule(_condition(condition), _actions("then", then), _actions("otherwise", otherwise))


def dynamic(f: HistoryFunction) -> Regime:
    """`f(history)` returns one action per row of a step's history frame."""
    return _Dynamic(f)


def stochastic(f: HistoryFunction) -> Regime:
    """`f(history)` returns a frame of probabilities, with one column per action."""
    return _Stochastic(f)


def shift(f: HistoryFunction) -> Regime:
    """Like `dynamic`, but the frame also holds the action that would have been given."""
    return _Shift(f)


def observed() -> Regime:
    """Usual care, had nobody been lost to follow-up."""
    return _Observed()


def grace(
    condition: str, within: int, then: Any = 1, otherwise: Any = 0, start: str = "natural"
) -> Regime:
    """Start `then` at most `within` steps after a condition first holds, and keep it.

    Until then give `otherwise`. Inside the grace period, subjects start when they would have under
    usual care (`start="natural"`), or at each step with equal chance (`start="uniform"`).
    """
    require_count("`within`", within, 0)
    require_choice("start", start, ["natural", "uniform"])
    if not (is_scalar(then) and is_scalar(otherwise)):
        raise ArgumentError("In `grace`, `then` and `otherwise` must each be one action.")
    return _Grace(_condition(condition), then, otherwise, within, start)


def as_regime(regime: Any) -> Regime:
    if isinstance(regime, Regime):
        return regime
    if regime is observed:
        return observed()
    if callable(regime):
        return dynamic(regime)
    raise ArgumentError(
        "A regime is made by `static`, `rule`, `dynamic`, `stochastic`, `shift`, `grace` or "
        f"`observed`, or is a function; {regime!r} is none of these."
    )


def _condition(text: Any) -> Condition:
    if not isinstance(text, str):
        raise ArgumentError(f"`condition` must be text, such as 'cd4 < 500', not {text!r}.")
    return Condition(text)


def _actions(argument: str, given: Any) -> Any:
    if is_scalar(given):
        return given
    in_order = is_list_like(given, allow_sets=False) and not isinstance(given, Mapping)
    actions = list(given) if in_order else []
    if not (actions and all(map(is_scalar, actions))):
        raise ArgumentError(
            f"`{argument}` must be an action, or a list with one per step, not {given!r}."
        )
    return actions


def _at_step(action: Any, decision: Decision) -> Any:
    if np.ndim(action) == 0:
        return action
    if len(action) != decision.n_steps:
        raise RegimeError(
            f"it lists {len(action)} actions, but the data have {decision.n_steps} steps."
        )
    return action[decision.step.number - 1]


def _spell(action: Any) -> str:
    return ", ".join(some([one]) for one in (action if np.ndim(action) else [action]))


@dataclass(frozen=True, repr=False)
class _Static(Regime):
    action: Any

    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.read(_at_step(self.action, decision)))

    def __str__(self) -> str:
        return ("in turn " if np.ndim(self.action) else "always ") + _spell(self.action)


class _Observed(Regime):
    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.action, natural=True)

    def __str__(self) -> str:
        return "usual care"


@dataclass(frozen=True, repr=False)
class _Rule(Regime):
    condition: Condition
    then: Any
    otherwise: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "variables", self.condition.variables)

    def target(self, decision: Decision) -> Target:
        return Target.certain(self.choose(decision, self.holds(decision, decision.free)))

    def holds(self, decision: Decision, needed: Bools) -> Bools:
        truth = self.condition.evaluate(decision.history)
        missing = np.isnan(truth) & needed
        if missing.any():
            absent = sorted(name for name in self.variables if name not in decision.history)
            remedy = (
                f"{some(absent)} does not exist at that step: guard the condition with `step`, "
                "or give `initial_action`."
                if absent
                else "Check the condition for undefined values, such as the log of a negative."
            )
            raise decision.error("comes out as missing", missing, remedy)
        return truth == 1

    def choose(self, decision: Decision, holds: Bools) -> Floats:
        labels = np.array([_at_step(a, decision) for a in (self.otherwise, self.then)], object)
        codes = decision.space.encode(labels)[holds.astype(int)]
        if np.isfinite(codes).all():
            return np.where(decision.free, codes, decision.action)
        return decision.read(labels[holds.astype(int)])

    def __str__(self) -> str:
        return f"{_spell(self.then)} if {self.condition.text}, else {_spell(self.otherwise)}"


@dataclass(frozen=True, repr=False)
class _Grace(_Rule):
    within: int
    start: str

    def policy(self) -> Policy:
        deadline = np.empty(0)

        def decide(decision: Decision) -> Target:
            nonlocal deadline
            subjects, number = decision.step.subjects[decision.rows], decision.step.number
            if number == 1:
                deadline = np.full(len(decision.step.subjects), np.inf)
            waiting = np.isinf(deadline[subjects])
            if number > 1:
                previous = decision.encode(decision.history[f"{decision.action_name}_lag1"])
                started = ~waiting & (previous == decision.encode(self.then))
                deadline[subjects[started]] = number
            triggered = waiting & self.holds(decision, waiting & decision.free)
            deadline[subjects[triggered]] = number + self.within
            return self._in_grace(decision, np.maximum(deadline[subjects] - number, 0))

        return decide

    def _in_grace(self, decision: Decision, steps_left: Floats) -> Target:
        if decision.space.continuous:
            raise RegimeError("a grace period needs discrete actions.")
        earliest = self.choose(decision, np.isfinite(steps_left))
        latest = self.choose(decision, steps_left == 0)
        if self.start == "uniform":
            chance = 1 / (steps_left + 1)
            return Target(
                np.column_stack([earliest, latest]), np.column_stack([chance, 1 - chance])
            )
        return _from_natural(decision, lambda a: np.where(a == earliest, earliest, latest))

    def __str__(self) -> str:
        return (
            f"start {_spell(self.then)} within {self.within} step{'s' * (self.within != 1)} of "
            f"{self.condition.text} ({self.start} timing), else {_spell(self.otherwise)}"
        )


def _from_natural(decision: Decision, change: Callable[[Floats], Floats]) -> Target:
    """The target of a regime that maps each natural action to another."""
    actions = change(decision.action)
    if decision.space.continuous:
        return Target.certain(actions, natural=True)
    n_rows, codes = len(actions), np.arange(len(decision.space.labels), dtype=float)
    table = np.column_stack([change(np.full(n_rows, code)) for code in codes])
    table[~decision.free] = codes
    unsteady = decision.free & (table[np.arange(n_rows), decision.action.astype(int)] != actions)
    if unsteady.any():
        raise decision.error(
            "gives two answers for the same history and action",
            unsteady,
            "The function must not be random, nor read other rows' actions.",
        )
    return Target.certain(actions, natural=True, arrival=1.0 * (table == decision.action[:, None]))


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
        kind = type(self).__name__.strip("_").lower()
        return f"{kind} regime" + (f" {name}" if name.isidentifier() else "")


class _Dynamic(_Function):
    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.read(self.call(decision.history, decision)))


class _Shift(_Function):
    def target(self, decision: Decision) -> Target:
        def change(natural: Floats) -> Floats:
            labels = self.call(decision.with_action(natural), decision)
            # An action that this subject did not take may lead outside the list; that is no fault.
            return decision.read(labels) if natural is decision.action else decision.encode(labels)

        return _from_natural(decision, change)


class _Stochastic(_Function):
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
