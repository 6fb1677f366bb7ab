"""Simulated long frames with any mix of the things that make follow-up ragged."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

import baldtr as bd

WEIGHTS_ONLY = ["balanced", "stepwise", "ipw", "nipw", "ipw_trajectory", "nipw_trajectory"]
WITH_OUTCOME_MODEL = ["balanced_dr", "stepwise_dr", "aipw", "gformula"]
METHODS = WITH_OUTCOME_MODEL + WEIGHTS_ONLY
LOSSES = ("before", "after", "late", "causes", "unreported")
TREAT_HIGH = bd.rule("x > 0")


@dataclass(frozen=True)
class Cohort:
    frame: pd.DataFrame
    arguments: dict

    def read(self, frame=None, **arguments):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", bd.DataWarning)
            return bd.Trajectories(
                self.frame if frame is None else frame, **self.arguments | arguments
            )


def cohort(*features, n=120, steps=3, arms=2, seed=0, loss=0.1):
    """Covariates `x` and baseline `z`. `arms=None` gives doses. The features are:

    before, after, late: loss before the decision, after it, and after the reward
    causes: a second cause of loss; unreported: rewards that are missing at random
    ended, event, competing, outcome, decision, absorbing, allowed, weights, clusters
    """
    rng, has = np.random.default_rng(seed), set(features).__contains__
    z, x, previous = rng.integers(0, 2, n), np.zeros(n), np.zeros(n)
    fixed = {"id": np.arange(n), "z": z, "s": rng.integers(1, 4, n), "site": np.arange(n) % 12}
    present, parts = np.ones(n, dtype=bool), []

    def befalls(feature, chance=loss):
        return has(feature) & (rng.random(n) < 2 * chance * expit(x))

    for t in range(1, steps + 1):
        x = 0.4 * x - 0.3 * previous + rng.normal(size=n)
        action = 0.4 * x + rng.normal(size=n)
        if arms:
            scores = 0.5 * x[:, None] * np.linspace(0, 1, arms) + rng.gumbel(size=(n, arms))
            scores[has("allowed") & (z == 0), -1] = -np.inf
            scores[:, 0] += has("absorbing")
            action = scores.argmax(axis=1).astype(float)
        decides = ~befalls("decision", 0.3) | (t == 1)
        action = np.where(decides & ~(has("absorbing") & (previous == 1)), action, previous)
        reward = 1 + x + action * (1 + x) + 0.5 * z + rng.normal(size=n)
        if has("event"):
            reward = 1.0 * (reward > 3)
        before = befalls("before") & (t > 1)
        lost, second = before | befalls("after"), has("causes") & (rng.random(n) < 0.5)
        event = has("event") & (reward == 1) & ~lost
        ended = (befalls("ended") | befalls("competing")) & ~lost & ~event
        goes_on = ~(lost | event | ended | befalls("late"))
        unknown = lost | befalls("unreported") | (has("outcome") & goes_on & (t < steps))
        columns = {
            "t": t, "x": x, "A": np.where(before, np.nan, action),
            "R": np.where(unknown, np.nan, reward), "lost": lost & ~second, "moved": lost & second,
            "ended": ended, "decides": decides, "eligible": z == 1,
        }  # fmt: skip
        parts.append(pd.DataFrame(fixed | columns)[present])
        present, previous = present & goes_on, action
    by_feature = {
        "before": {"censored": "lost"},
        "after": {"censored": "lost"},
        "causes": {"censored": ["lost", "moved"]},
        "late": {"early_end": "censored"},
        "unreported": {"missing_reward": "weight"},
        "ended": {"ended": "ended"},
        "event": {"event": "R"},
        "competing": {"competing": "ended"},
        "outcome": {"outcome": "R"},
        "decision": {"decision": "decides"},
        "absorbing": {"absorbing": 1},
        "allowed": {"allowed": {(arms or 0) - 1: "eligible"}},
        "weights": {"sampling_weight": "s"},
        "clusters": {"cluster": "site"},
    }
    arguments = {"covariates": ["x"], "baseline": ["z"]}
    for feature in filter(has, by_feature):
        arguments |= by_feature[feature]
    if not arms:
        arguments["action_type"] = "continuous"
    return Cohort(pd.concat(parts, ignore_index=True), arguments)


def evaluate(data, regimes=TREAT_HIGH, **options):
    """Doubts stay on the result, where the tests that care for them look."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bd.BaldtrWarning)
        warnings.simplefilter("error", RuntimeWarning)
        return bd.evaluate(data.read() if isinstance(data, Cohort) else data, regimes, **options)


def estimates(data, regimes=TREAT_HIGH, **options):
    return evaluate(data, regimes, **options).tidy()["estimate"].to_numpy()


def numbers(table):
    return table[["estimate", "std_error", "conf_low", "conf_high"]].to_numpy()


def one_step(baseline=(), **columns):
    """Subjects with one decision each."""
    frame = pd.DataFrame(columns).assign(t=1).reset_index(names="id")
    covariates = [name for name in columns if name not in ("A", "R", *baseline)]
    return Cohort(frame, {"covariates": covariates, "baseline": list(baseline)})
