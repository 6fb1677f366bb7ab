"""The density ratio of a shifted dose, as the odds of a classifier that tells it from the given."""

import numpy as np
import pandas as pd

from baldtr.arrays import Floats, Ints
from baldtr.errors import ModelError
from baldtr.nuisance.blocks import Block, Role, join
from baldtr.nuisance.inputs import StageInputs
from baldtr.nuisance.learners import Folds, cross_fit, learner_tables
from baldtr.nuisance.smooth import bends
from baldtr.nuisance.stages import Stage
from baldtr.nuisance.terms import Terms
from baldtr.numerics.design import Design
from baldtr.numerics.linalg import ColumnSpace
from baldtr.numerics.multinomial import fit_multinomial
from baldtr.numerics.ridge import fit_ridge
from baldtr.spec.models import Known, Learner, Model, Regression


def dose_ratio(
    model: Model, stage: Stage, inputs: StageInputs, shifted: Floats, folds: Folds
) -> Floats:
    """For the rows with a choice: the density of the shifted dose over that of the given one."""
    if isinstance(model, Known) or (isinstance(model, Regression) and model.pooled):
        raise ModelError(
            "For doses, `propensity` must be a formula, a list of formulas, a scikit-learn "
            "classifier, or left out."
        )
    rows = np.flatnonzero(stage.decision.free)
    weights = stage.sampling_weight[rows]
    is_shifted = np.repeat(np.eye(2), len(rows), axis=0)
    if isinstance(model, Learner):
        histories = [stage.seen_at(dose).take(rows) for dose in (stage.action, shifted)]
        tables = learner_tables(histories, doses=True)
        training = (pd.concat(tables, ignore_index=True), is_shifted, np.tile(weights, 2))
        (chances,) = cross_fit(model, folds, stage.subjects[rows], training, tables[:1])
    else:
        doses = np.concatenate([stage.action[rows], shifted[rows]])
        expected = np.tile(_expected_dose(model, stage, inputs, rows), 2)
        x, prior = join(len(doses), _dose_terms(doses, expected))
        chances = fit_multinomial(x, is_shifted, np.tile(weights, 2), prior=prior).probabilities
    return chances[: len(rows), 1] / np.maximum(chances[: len(rows), 0], 0.5 / len(rows))


def _expected_dose(model: Model, stage: Stage, inputs: StageInputs, rows: Ints) -> Floats:
    dose, weights = stage.action[rows], stage.sampling_weight[rows]
    if isinstance(model, Regression):
        history = stage.history.take(rows)
        x = model.formula.learn([history]).matrix(history)
        basis = x @ ColumnSpace.of(x, weights).transform
        return basis @ (basis.T @ (weights * dose)) / weights.sum()
    x, prior = join(len(stage.rows), Terms(inputs, stage.action[:, None]).for_choices())
    design = Design.dense(x[rows])
    ridge = fit_ridge(design, design.gram(weights), weights, dose, prior)
    return ridge.design.times(ridge.solve(dose))


def _dose_terms(doses: Floats, expected: Floats) -> list[Block]:
    """Curves in the dose, in its expected value and in their difference.

    Under a normal model for the dose, a shift's log ratio is linear in that difference, and a
    scaling's is quadratic in the three.
    """
    blocks = []
    for values in (doses - expected, doses, expected):
        if values.std() > 1e-9 * doses.std():
            z = (values - values.mean()) / values.std()
            curves = (z[:, None], (z[:, None] ** 2 - 1) / np.sqrt(2), bends(z, 5))
            blocks += [Block.one_group(curve, Role.CORE) for curve in curves]
    return blocks
