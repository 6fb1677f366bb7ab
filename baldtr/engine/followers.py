"""Who follows a regime, and what must be allowed for where hardly anyone does."""

from collections.abc import Hashable, Sequence

import numpy as np

from baldtr.arrays import Bools, Floats
from baldtr.engine.backward import StageFit
from baldtr.nuisance.stages import Stage
from baldtr.spec.target import Target

# In units of the last reward's noise: a large effect, as clinical effects go.
BORROWING_DEVIATION = 0.7


def followers(stages: Sequence[Stage], targets: Sequence[Target]) -> list[Bools]:
    """At each stage, the subjects whose every action so far the regime could have given."""
    following = np.ones(len(stages[0].subjects), dtype=bool)
    result = []
    for stage, target in zip(stages, targets, strict=True):
        following = following.copy()
        following[stage.subjects] &= target.followed(stage.action)
        result.append(following)
    return result


def borrowing_allowance(
    fits: Sequence[StageFit], start: Floats, effective: Sequence[Floats], is_risk: bool
) -> dict[Hashable, Floats]:
    """The bias if following the whole regime has an effect that no feature captures.

    For a risk, its deviation is about twice the last step's hazard. Each follower narrows it, and
    it counts only for the weight on those who did not follow.
    """
    last = fits[-1]
    if last.stage.decision.space.continuous:
        return {}
    stages = [fit.stage for fit in fits]
    following = followers(stages, [fit.fits[0].regime for fit in fits])[-1][last.stage.subjects]
    borrowed = effective[-1] @ ~following / start.sum()
    scale = 2 * last.noise if is_risk else BORROWING_DEVIATION * np.sqrt(last.noise)
    deviation = scale / (1 + np.count_nonzero(following & last.stage.stays))
    # Regimes share this part of their error only if they ask for the same actions.
    regime = hash(tuple(fit.fits[0].regime.actions.tobytes() for fit in fits))
    return {("borrowing", regime): np.array([borrowed * deviation])}
