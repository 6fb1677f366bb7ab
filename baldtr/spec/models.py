"""The kinds of model that users may give for the propensity, for censoring and for the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from baldtr.arrays import Floats
from baldtr.data.table import is_r_object
from baldtr.errors import ArgumentError
from baldtr.spec.language.formula import Formula


@dataclass(frozen=True, eq=False)
class Default:
    def __str__(self) -> str:
        return "ridge regression on the whole history"


@dataclass(frozen=True, eq=False)
class Regression:
    formula: Formula
    pooled: bool = False
    least_squares: bool = False

    def __str__(self) -> str:
        return self.formula.text + (", pooled over steps" if self.pooled else "")


@dataclass(frozen=True, eq=False)
class Known:
    probability: Mapping[Any, float] | float | str

    def __str__(self) -> str:
        return f"known, {self.probability!r}"


@dataclass(frozen=True, eq=False)
class Learner:
    estimator: Any
    folds: int = 5

    def __str__(self) -> str:
        return f"{type(self.estimator).__name__}, cross-fitted in {self.folds} folds"


@runtime_checkable
class Predictor(Protocol):
    """A model that was fitted elsewhere."""

    def predict_history(
        self, history: pd.DataFrame, response: str, classes: Sequence[Any]
    ) -> Floats:
        """Rows × classes: the chance that column `response` takes each of `classes`."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """A `Predictor` within one analysis. Its probabilities count as known."""

    predictor: Predictor | None
    text: str
    predictions: dict[tuple[str, int], Floats] = field(default_factory=dict)
    """By response and stage."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Bootstrap workers need only the predictions, and a model in R cannot be sent to them.
        return Fitted, (None, self.text, self.predictions)

    def __str__(self) -> str:
        return f"{self.text}, already fitted"


Model = Default | Regression | Known | Learner | Fitted


def pooled(formula: str) -> Regression:
    """One model for all steps together. The formula may use `step`."""
    return Regression(_formula(formula), pooled=True)


def linear(formula: str) -> Regression:
    """An outcome model fitted by least squares, even where the value is a risk."""
    return Regression(_formula(formula), least_squares=True)


def known(p: Mapping[Any, float] | float | str) -> Known:
    """Probabilities fixed by design.

    `p` is `{action: probability}`, or a number or column with the probability of the action
    received. For censoring, it is the probability of staying.
    """
    if not isinstance(p, str):
        chances = list(p.values()) if isinstance(p, Mapping) else [p]
        try:
            valid = all(0 <= float(chance) <= 1 for chance in chances)
        except (TypeError, ValueError):
            valid = False
        if not valid:
            raise ArgumentError(f"`known` takes probabilities from 0 to 1, or a column, not {p!r}.")
        if isinstance(p, Mapping) and abs(sum(map(float, chances)) - 1) > 1e-6:
            raise ArgumentError(f"The probabilities in `known` must sum to 1, unlike {p!r}.")
    return Known(p)


def per_step(argument: str, given: Any, n_steps: int) -> list[Model]:
    """One model per step. Steps that share a pooled model share one object."""
    given = _from_r(argument, given)
    if isinstance(given, Sequence) and not isinstance(given, str):
        if len(given) != n_steps:
            raise ArgumentError(
                f"`{argument}` lists {len(given)} models, but the data have {n_steps} steps."
            )
        return [_model(argument, one) for one in given]
    return [_model(argument, given)] * n_steps


def describe(models: Sequence[Model]) -> str:
    texts = [str(model) for model in models]
    if len(set(texts)) == 1:
        return texts[0]
    return "; ".join(f"step {number}: {text}" for number, text in enumerate(texts, 1))


def _from_r(argument: str, given: Any) -> Any:
    if not is_r_object(given):
        return given
    from baldtr.bridge.rpy2_objects import models_from_r

    return models_from_r(argument, given)


def _model(argument: str, given: Any) -> Model:
    given = _from_r(argument, given)
    if given is None:
        return Default()
    if isinstance(given, Model):
        return given
    if isinstance(given, str):
        return Regression(Formula(given))
    if isinstance(given, Predictor):
        if argument == "outcome_model":
            raise ArgumentError(
                "`outcome_model` cannot be fitted already: its response, what is left to earn, "
                "depends on the regime. Give its formula."
            )
        return Fitted(given, str(given))
    if hasattr(given, "fit") and hasattr(given, "get_params") and not isinstance(given, type):
        return Learner(given)
    raise ArgumentError(
        f"`{argument}` must be a formula, a list with one per step, `pooled(...)`, `known(...)` or "
        f"a scikit-learn estimator, not {given!r}."
    )


def _formula(text: Any) -> Formula:
    if not isinstance(text, str):
        raise ArgumentError(f"`formula` must be text, such as 'A ~ x', not {text!r}.")
    return Formula(text)
