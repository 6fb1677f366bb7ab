"""Regimes that are declared: by their actions, or by a condition on the history."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from baldtr.arrays import Bools, Floats
from baldtr.errors import (
    RegimeError,
    some,
)
from baldtr.spec.language.condition import Condition
from baldtr.spec.regimes.base import Policy, Regime, from_natural
from baldtr.spec.target import Decision, Target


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
class Static(Regime):
    action: Any

    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.read(_at_step(self.action, decision)))

    def __str__(self) -> str:
        return ("in turn " if np.ndim(self.action) else "always ") + _spell(self.action)


class Observed(Regime):
    def target(self, decision: Decision) -> Target:
        return Target.certain(decision.action, natural=True)

    def __str__(self) -> str:
        return "usual care"


@dataclass(frozen=True, repr=False)
class Rule(Regime):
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
class Grace(Rule):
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
        return from_natural(decision, lambda a: np.where(a == earliest, earliest, latest))

    def __str__(self) -> str:
        return (
            f"start {_spell(self.then)} within {self.within} step{'s' * (self.within != 1)} of "
            f"{self.condition.text} ({self.start} timing), else {_spell(self.otherwise)}"
        )
