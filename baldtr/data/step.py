"""One step of follow-up, as the estimators see it."""

from dataclasses import dataclass
from typing import Any

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.history import History


@dataclass(frozen=True)
class Step:
    """The rows of one step. Every array has one entry per subject present, in subject order.

    Within a row: covariates are measured, the subject is lost before the decision or not, acts,
    is lost after the decision or not, earns the reward, and then ends, is lost or goes on.
    """

    number: int
    """From 1."""
    time: Any
    """The value of the time column, or `number` where steps go by order."""
    subjects: Ints
    """Positions among all subjects, ascending."""
    rows: Ints
    """Positions in the user's frame."""
    history: History
    action: Floats
    """A position in the list of actions, or a dose. NaN where lost before the decision."""
    decides: Bools
    """False where no regime may change the action, or where there is none."""
    allowed: Bools | None
    """Subjects × actions, where the choice is restricted."""
    reward: Floats
    """NaN where it is unknown, through loss or as `missing_reward="weight"` allows."""
    competing: Bools
    lost_before_decision: Ints
    """0 for those who stay; otherwise the position of the cause in `censored`, from 1."""
    lost_after_decision: Ints
    lost_after_reward: Bools
    continues: Bools
    """True for exactly the subjects who are in the next step."""
