"""Fit the chance of each outcome of a choice, be it an action or a loss, by any kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.history import History
from baldtr.errors import LimitError
from baldtr.nuisance.blocks import join
from baldtr.nuisance.inputs import StageInputs
from baldtr.nuisance.learners import Folds, cross_fit, learner_tables
from baldtr.nuisance.stages import Stage
from baldtr.nuisance.terms import Terms
from baldtr.numerics.linalg import ColumnSpace, contrasts
from baldtr.numerics.multinomial import Multinomial, fit_multinomial
from baldtr.spec.models import Default, Learner, Regression

# With this many subjects a cell, raw frequencies beat any smoothing of a discrete history.
SUBJECTS_PER_CELL = 10
MOST_PARAMETERS = 5000


@dataclass(frozen=True)
class Choice:
    """What those at risk did at one stage."""

    stage: Stage
    inputs: StageInputs
    """For all who enter the stage."""
    rows: Ints
    taken: Ints
    n_classes: int
    allowed: Bools | None = None

    @property
    def history(self) -> History:
        return self.inputs.history.take(self.rows)

    @property
    def subjects(self) -> Ints:
        return self.stage.subjects[self.rows]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A fitted regression, as much of it as the variance of a weighted mean needs."""

    x: Floats
    classes: Ints
    """Those that occur."""
    shares: Floats
    weights: Floats
    fit: Multinomial
    names: tuple[str, ...] = ()
    space: ColumnSpace | None = None

    def _scores(self, wanted: Floats) -> Floats:
        """Each row's gradient of log(Σ wanted · probability / probability of the class taken)."""
        difference = (wanted - self.shares) @ contrasts(len(self.classes))
        return (difference[:, :, None] * self.x[:, None, :]).reshape(len(self.x), -1)

    @cached_property
    def whitened_scores(self) -> Floats:
        """Each row's score, in coordinates in which the information is the identity."""
        return -self._scores(self.fit.probabilities) @ self.fit.information.inverse_root().T

    def influence(self, sensitivity: Floats, origin: Floats) -> Floats:
        """How each row moves an estimate through the coefficients.

        `sensitivity` is the estimate's derivative in each row's log ratio, and `origin` the chance
        of each natural class, given that the regime led to the one taken.
        """
        gradient = self.fit.information.inverse_root() @ (sensitivity @ self._scores(origin))
        return self.weights * (self.whitened_scores @ gradient)

    @property
    def leverage(self) -> Floats:
        """How far each row lowers its own log weight."""
        return self.weights * (self.whitened_scores**2).sum(axis=1)


@dataclass(frozen=True, eq=False)
class ChoiceFit:
    choices: Sequence[Choice]
    probabilities: Floats
    """The choices' rows, stacked, × classes."""
    likelihood: Likelihood | None = None

    @property
    def subjects(self) -> Ints:
        return np.concatenate([choice.subjects for choice in self.choices])

    def split(self, stacked: Floats) -> list[Floats]:
        return np.split(stacked, np.cumsum([len(choice.rows) for choice in self.choices])[:-1])


def fit_choices(
    model: Default | Regression | Learner, choices: Sequence[Choice], folds: Folds
) -> ChoiceFit:
    """One model for all the choices. Only a pooled formula has more than one."""
    first = choices[0]
    taken = np.concatenate([choice.taken for choice in choices])
    classes, position = np.unique(taken, return_inverse=True)
    shares = np.eye(len(classes))[position]
    weights = np.concatenate([c.stage.sampling_weight[c.rows] for c in choices])
    allowed = None
    if first.allowed is not None:
        allowed = np.vstack([c.allowed for c in choices if c.allowed is not None])[:, classes]
    likelihood = None
    if len(classes) == 1:
        chances = shares
    elif isinstance(model, Learner):
        (table,) = learner_tables([first.history], doses=first.inputs.doses)
        (chances,) = cross_fit(model, folds, first.subjects, (table, shares, weights), [table])
        # Trees can give an action that was taken a chance of exactly zero.
        chances = np.maximum(chances, 0.5 / len(table)) * (True if allowed is None else allowed)
        chances /= chances.sum(axis=1, keepdims=True)
    else:
        names: tuple[str, ...] = ()
        prior = space = None
        if isinstance(model, Regression):
            histories = [choice.history for choice in choices]
            basis = model.formula.learn(histories)
            names, x = basis.names, np.vstack([basis.matrix(history) for history in histories])
            space = ColumnSpace.of(x, weights)
            x = x @ space.transform
        elif (cells := _saturated(first)) is not None:
            x = np.eye(cells.max() + 1)[cells]
            names = _cell_names(first.history.take(np.unique(cells, return_index=True)[1]))
        else:
            signals = np.zeros((first.inputs.history.size, len(classes) - 1))
            signals[first.rows] = (shares - shares.mean(axis=0)) @ contrasts(len(classes))
            blocks = Terms(first.inputs, signals).for_choices()
            x, prior = join(len(signals), blocks)
            x, names = x[first.rows], ("(Intercept)", *(n for b in blocks for n in b.names))
        _require_size(x.shape[1], len(classes), first.stage)
        fit = fit_multinomial(x, shares, weights, allowed, prior)
        chances = fit.probabilities
        likelihood = Likelihood(x, classes, shares, weights, fit, names, space)
    probabilities = np.zeros((len(taken), first.n_classes))
    probabilities[:, classes] = chances
    return ChoiceFit(choices, probabilities, likelihood)


def _saturated(choice: Choice) -> Ints | None:
    if choice.inputs.cells is None:
        return None
    seen, cells = np.unique(choice.inputs.cells[choice.rows], return_inverse=True)
    roomy = len(seen) * SUBJECTS_PER_CELL * (choice.n_classes - 1) <= len(cells)
    return cells if roomy and len(seen) * (choice.n_classes - 1) <= MOST_PARAMETERS / 10 else None


def _cell_names(examples: History) -> tuple[str, ...]:
    columns = {v.name: examples[v.name] for v in examples.variables}
    return tuple(
        ", ".join(f"{name}={values[row]}" for name, values in columns.items()) or "(Intercept)"
        for row in range(examples.size)
    )


def _require_size(n_columns: int, n_classes: int, stage: Stage) -> None:
    if n_columns * (n_classes - 1) > MOST_PARAMETERS:
        raise LimitError(
            f"The model at step {stage.step.number} has {n_columns:,} columns for each of "
            f"{n_classes} classes, and the limit is {MOST_PARAMETERS:,} coefficients. Give a "
            "shorter formula, or group the actions."
        )
