"""Who follows a regime, and what must be allowed for where hardly anyone does."""

from collections.abc import Hashable, Sequence

import numpy as np

from baldtr.arrays import Bools, Floats
from baldtr.engine.backward import StageFit
from baldtr.nuisance.stages import Stage
from baldtr.spec.target import Target

# Nearly every long regime runs out of followers, so this effect is taken as less than large.
REGIME_EFFECT = 0.7


def followers(stages: Sequence[Stage], targets: Sequence[Target]) -> list[Bools]:
    """At each stage, the subjects whose every action so far the regime could have given."""
    following = np.ones(len(stages[0].subjects), dtype=bool)
    result = []
    for stage, target in zip(stages, targets, strict=True):
        following = following.copy()
        following[stage.subjects] &= target.followed(stage.action)
        result.append(following)
    return result


def allowances(
    fits: Sequence[StageFit], start: Floats, effective: Sequence[Floats], is_risk: bool
) -> dict[Hashable, Floats]:
    """The biases from effects that no feature captures, and that too few subjects could reveal."""
    if fits[0].stage.decision.space.continuous:
        return {}
    following = followers([fit.stage for fit in fits], [fit.regime for fit in fits])
    # Regimes share the first of these only if they ask for the same actions.
    regime = hash(tuple(fit.regime.actions.tobytes() for fit in fits))
    parts: dict[Hashable, Floats] = {
        ("regime", regime): _of_regime(fits[-1], effective[-1], following[-1], is_risk)
    }
    on_course = [own * following[j][fits[j].stage.subjects] for j, own in enumerate(effective)]
    for fit in (fit for fit in fits if fit.stage.decides):
        incoming = fit.stage.incoming(start, on_course)
        parts["sequence", fit.stage.index] = _of_sequences(fit, incoming, is_risk)
    return {key: part / start.sum() for key, part in parts.items()}


def _large_effect(variance: float, is_risk: bool) -> float:
    """One standard deviation, or for a risk about twice the risk."""
    return 2 * variance if is_risk else float(np.sqrt(variance))


def _of_regime(last: StageFit, weights: Floats, following: Bools, is_risk: bool) -> Floats:
    """An effect of following the whole regime on the last reward, which each follower narrows."""
    following = following[last.stage.subjects]
    deviation = REGIME_EFFECT * _large_effect(last.noise, is_risk)
    return np.array([weights @ ~following * deviation / (1 + (following & last.stage.stays).sum())])


def _of_sequences(fit: StageFit, incoming: Floats, is_risk: bool) -> Floats:
    """An effect of each short run of actions that followers need and almost nobody took."""
    stage, n_actions = fit.stage, len(fit.stage.decision.space.labels)
    first = stage.recent_actions * n_actions
    seen = np.bincount(first + stage.action.astype(int), stage.stays, first.max() + n_actions)
    # A follower who took the regime's action speaks for that run, however rare it is.
    unmet = fit.regime.probabilities * (fit.regime.actions != stage.action[:, None])
    wanted = first[:, None] + fit.regime.actions.astype(int)
    needed = np.bincount(wanted.ravel(), (incoming[:, None] * unmet).ravel(), len(seen))
    return needed * _large_effect(fit.variance, is_risk) / (1 + seen) ** 2
