"""Probabilities that are known by design, and the test of whether the data contradict them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from baldtr.arrays import Bools, Floats, Ints
from baldtr.data.trajectories import Trajectories
from baldtr.errors import ModelError, some
from baldtr.nuisance.choices import Choice, ChoiceFit
from baldtr.spec.encoding import named_columns
from baldtr.spec.models import Known

# Correct probabilities are refused at most this often, whatever the design or sample size.
FALSE_ALARM = 1e-5
STAKES = (0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
REMEDY = (
    "Correct the probabilities, mark the rows that were randomised with `decision`, or give a "
    "formula."
)


def known_treatment(model: Known, choices: Sequence[Choice], data: Trajectories) -> ChoiceFit:
    tables = [_table(model, choice, data) for choice in choices]
    _require_consistent(choices, tables, data)
    return ChoiceFit(choices, np.vstack(tables))


def known_staying(model: Known, choices: Sequence[Choice], data: Trajectories) -> ChoiceFit:
    if isinstance(model.probability, Mapping):
        raise ModelError("For `censoring`, `known` takes the probability of staying, not a table.")
    chances = [_given(model.probability, choice, data) for choice in choices]
    stayed, left = [], []
    for choice, chance in zip(choices, chances, strict=True):
        stayed.append(_excess((1 - choice.taken) / chance, choice.subjects, data))
        left.append(_excess(choice.taken / np.maximum(1 - chance, 1e-100), choice.subjects, data))
    staying, lost = np.concatenate(chances), np.concatenate([choice.taken for choice in choices])
    if max(_evidence(stayed), _evidence(left)) > np.log(2 / FALSE_ALARM):
        raise ModelError(
            f"The known chance of staying averages {staying.mean():.2f}, but {1 - lost.mean():.2f} "
            "stayed. Correct it, or give `censoring` a formula."
        )
    return ChoiceFit(choices, np.column_stack([staying, 1 - staying]))


def _given(probability: float | str, choice: Choice, data: Trajectories) -> Floats:
    stage = choice.stage
    if isinstance(probability, str):
        values = data.row_values(probability, stage.step)[stage.rows[choice.rows]]
    else:
        values = np.full(len(choice.rows), float(probability))
    invalid = ~((values > 0) & (values <= 1))
    if invalid.any():
        raise ModelError(
            f"`known({probability!r})` must be above 0 and at most 1, but at step "
            f"{stage.step.number} it is {some(values[invalid])} for ids "
            f"{some(choice.history.ids[invalid])}."
        )
    return values


def _table(model: Known, choice: Choice, data: Trajectories) -> Floats:
    """Rows × actions. The chance of an action that was not taken is NaN where it is not implied."""
    own = (np.arange(len(choice.rows)), choice.taken)
    number, labels = choice.stage.step.number, data.actions.labels
    if not isinstance(model.probability, Mapping):
        received = _given(model.probability, choice, data)
        seen = np.unique(choice.taken)
        table = np.zeros((len(received), choice.n_classes))
        table[:, seen] = (1 - received)[:, None] if len(seen) == 2 else np.nan
        table[own] = received
        if np.ptp(received) == 0:
            arms = 1 / received[0]
            if abs(arms - round(arms)) > 0.04 or (round(arms) == 1 and len(seen) > 1):
                raise ModelError(
                    f"The action received cannot always have had probability {received[0]:g} at "
                    f"step {number}. For unequal arms, give `known` each action's probability."
                )
            if round(arms) < len(seen) and not _options_differ(choice):
                raise ModelError(
                    f"A probability of {received[0]:g} means {round(arms)} options, but all kinds "
                    f"of subject took {len(seen)} actions at step {number}. Correct it, or say "
                    "who had which options with `allowed`."
                )
            if round(arms) == len(seen):
                table[:, seen] = received[0]
        return table
    codes = data.actions.encode(np.array(list(model.probability), dtype=object))
    chances = np.array(list(model.probability.values()), dtype=float)
    table = np.zeros((len(choice.rows), choice.n_classes))
    table[:, codes[~np.isnan(codes)].astype(int)] = chances[~np.isnan(codes)]
    if choice.allowed is not None:
        barred = (table * ~choice.allowed).sum(axis=1, keepdims=True)
        table = table * choice.allowed / np.maximum(1 - barred, 1e-300)
    impossible = table[own] == 0
    if impossible.any():
        actions = some(labels[code] for code in choice.taken[impossible])
        raise ModelError(
            f"`known` gives no chance to action {actions}, which ids "
            f"{some(choice.history.ids[impossible])} took at step {number}. {REMEDY}"
        )
    return table


def _excess(ratios: Floats, subjects: Ints, data: Trajectories) -> Floats:
    """By how much each independent unit's ratios pass 1, scaled so that it is never under −1."""
    # The design holds in the population that the weights represent, and may randomise clusters.
    weights = data.sampling_weight[subjects]
    units = subjects if data.cluster is None else data.cluster[subjects]
    return np.bincount(units, weights * (ratios - 1)) / np.bincount(units, weights).max()


def _evidence(excesses: Sequence[Floats]) -> float:
    """The log winnings of a bet against a mean of at most 0. They pass c with chance under e^−c."""
    excess = np.concatenate(excesses)
    return max(np.log1p(stake * excess).sum() for stake in STAKES) - np.log(len(STAKES))


def _strata(choice: Choice) -> Iterator[tuple[str, Bools]]:
    yield "", np.ones(len(choice.rows), dtype=bool)
    for name, values in named_columns(choice.history, doses=False, lags=1).items():
        high = values > values.mean()
        if high.any() and not high.all():
            yield f" with high {name}", high
            yield f" with low {name}", ~high


def _options_differ(choice: Choice) -> bool:
    """Whether some stratum may have had fewer options than were seen over all."""
    n_seen = len(np.unique(choice.taken))
    return choice.allowed is not None or any(
        len(np.unique(choice.taken[inside])) < n_seen for _, inside in _strata(choice)
    )


def _require_consistent(
    choices: Sequence[Choice], tables: Sequence[Floats], data: Trajectories
) -> None:
    """In any stratum, 1{A = a} / P(a) has a mean of at most 1, at each step and over all steps."""
    ratios: dict[tuple[str, str, int], list[Floats]] = defaultdict(list)
    excesses: dict[tuple[str, str, int], list[Floats]] = defaultdict(list)
    for choice, table in zip(choices, tables, strict=True):
        inverse = 1 / table[np.arange(len(table)), choice.taken]
        for stratum, inside in _strata(choice):
            for action in np.unique(choice.taken):
                values = (inverse * (choice.taken == action))[inside]
                excess = _excess(values, choice.subjects[inside], data)
                for where in (f"at step {choice.stage.step.number}", "over all steps"):
                    ratios[where, stratum, action].append(values)
                    excesses[where, stratum, action].append(excess)
    evidence = {key: _evidence(parts) for key, parts in excesses.items()}
    worst = max(evidence, key=lambda key: evidence[key])
    if evidence[worst] > np.log(len(evidence) / FALSE_ALARM):
        where, stratum, action = worst
        values = np.concatenate(ratios[worst])
        raise ModelError(
            f"The data contradict the known probabilities: {where}, action "
            f"{some([data.actions.labels[action]])} was taken on {np.count_nonzero(values):,} of "
            f"{len(values):,} rows{stratum}, {values.mean():.1f} times as often as they imply. "
            + REMEDY
        )
