"""Judge how well the data support each regime."""

from dataclasses import dataclass

import numpy as np

from baldtr.arrays import Bools
from baldtr.engine.augmented import effective_weights
from baldtr.engine.methods import Method
from baldtr.engine.run import Population, Run
from baldtr.errors import some
from baldtr.nuisance.stages import Kind, Stage

FEW_FOLLOWERS = 20
FEW_FOLLOWERS_SHARE = 0.12
FEW_ON_AN_ACTION = 5
TINY_PROPENSITY = 0.01
NOTABLE_SHARE = 0.1


@dataclass(frozen=True)
class Support:
    judgement: str
    """"good", "weak" or "none"."""
    n_following: int
    """Subjects who followed the regime to the horizon, or until their trajectory ended."""
    extrapolated: float
    """The largest share of any step's weight that lies on subjects who did not follow it."""
    reason: str


def followers(run: Run) -> list[Bools]:
    """At each stage, the subjects whose every action so far the regime could have given."""
    following = np.ones(run.study.data.n_subjects, dtype=bool)
    result = []
    for stage, target in zip(run.study.stages, run.targets, strict=True):
        following = following.copy()
        following[stage.subjects] &= target.followed(stage.action)
        result.append(following)
    return result


def judge(population: Population, methods: list[Method]) -> Support:
    run = population.run
    following = followers(run)
    decisions = [stage for stage in run.study.stages if stage.decides]
    kept = np.ones(run.study.data.n_subjects, dtype=bool)
    counts = {}
    for stage in run.study.stages:
        kept[stage.subjects] &= stage.stays | (stage.kind is Kind.REPORT)
        counts[stage] = int((following[stage.index] & kept).sum())
    extrapolated = max(_extrapolated(population, method, following) for method in methods)
    last = counts[decisions[-1]]
    few = min(FEW_FOLLOWERS, FEW_FOLLOWERS_SHARE * len(kept))
    if last < few:
        stage = next(s for s in decisions if counts[s] < (few if last else 1))
        reason = (
            f"Only {last:,} of {len(kept):,} subjects follow it to the end"
            if last
            else f"Nobody follows it from step {stage.step.number}"
        )
        reason += f". {_by_action(run, stage, following)}"
        return Support("weak" if last else "none", last, extrapolated, reason.strip())
    reason = next(filter(None, (_thin_spot(run, s, following) for s in decisions)), "")
    reason = reason or _poor_overlap(run)
    return Support("weak" if reason else "good", last, extrapolated, reason)


def _extrapolated(population: Population, method: Method, following: list[Bools]) -> float:
    stages = population.run.study.stages
    weights = population.stage_weights(method, population.run.study.data.n_steps)
    if method.augmented:
        weights = effective_weights(population.run.fits(method), population.start, weights)[0]
    borrowed = max(
        1 - own @ following[stage.index][stage.subjects] / own.sum() if own.sum() > 0 else 0
        for stage, own in zip(stages, weights, strict=True)
    )
    return float(np.clip(borrowed, 0, 1))


def _action_counts(run: Run, stage: Stage, following: list[Bools]) -> list[tuple[str, int, int]]:
    """Among followers so far: for each action, how many it is recommended to, and how many took it."""
    so_far = stage.decision.free
    if stage.index:
        so_far = so_far & following[stage.index - 1][stage.subjects]
    counts = []
    for code, label in enumerate(stage.decision.space.labels):
        advised = so_far & (run.targets[stage.index].chance_of(code) > 0)
        if advised.any():
            counts.append(
                (some([label]), int(advised.sum()), int((stage.action[advised] == code).sum()))
            )
    return counts


def _by_action(run: Run, stage: Stage, following: list[Bools]) -> str:
    counts = "; ".join(
        f"action {label} to {advised:,}, of whom {took:,} took it"
        for label, advised, took in _action_counts(run, stage, following)
    )
    if not counts:
        return ""
    among = ", among its followers so far," if stage.step.number > 1 else ""
    return f"At step {stage.step.number}{among} it recommends {counts}."


def _thin_spot(run: Run, stage: Stage, following: list[Bools]) -> str:
    target = run.targets[stage.index]
    if stage.decision.space.continuous:
        outside = (target.actions < stage.action.min()) | (target.actions > stage.action.max())
        share = (outside * target.probabilities).sum(axis=1).mean()
        if share < NOTABLE_SHARE:
            return ""
        return f"At step {stage.step.number}, {share:.0%} of its doses lie outside the range given."
    counts = [] if target.natural else _action_counts(run, stage, following)
    everyone = sum(advised for _, advised, _ in counts)
    for _, advised, took in counts:
        if took < min(FEW_ON_AN_ACTION, advised / 5) and advised >= NOTABLE_SHARE * everyone:
            return _by_action(run, stage, following)
    return ""


def _poor_overlap(run: Run) -> str:
    """Followers may be many, and yet all of one kind."""
    for cause, fit in run.study.probabilities.fitted():
        if cause is not None:
            continue
        for choice, chances in zip(fit.choices, fit.split(fit.probabilities), strict=True):
            target = run.targets[choice.stage.index]
            wanted = target.actions[choice.rows].astype(int)
            tiny = np.take_along_axis(chances, wanted, axis=1) < TINY_PROPENSITY
            tiny &= wanted != choice.taken[:, None]
            index = choice.stage.index
            so_far = followers(run)[index - 1][choice.subjects] | (index == 0)
            shares = (tiny * target.probabilities[choice.rows]).sum(axis=1)[so_far]
            if shares.size and shares.mean() >= NOTABLE_SHARE:
                return (
                    f"At step {choice.stage.step.number}, {round(shares.sum()):,} of its "
                    f"{shares.size:,} followers so far had under a {TINY_PROPENSITY:.0%} chance of "
                    "the action that it recommends."
                )
    return ""
