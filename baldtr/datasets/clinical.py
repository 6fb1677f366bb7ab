"""Simulators with what real follow-up brings: loss, death, doses, surveys and clusters."""

import numpy as np
from scipy.special import expit

from baldtr.datasets.complete import design, draw_group
from baldtr.datasets.simulation import Simulation
from baldtr.datasets.world import World
from baldtr.spec.regimes import grace, observed, rule, shift, static


def informative_dropout() -> Simulation:
    """Sicker and untreated patients leave, before the decision, after it, and after the reward."""

    def process(world: World) -> None:
        group, x = draw_group(world), world.normal()
        for step in world.steps:
            world.measure(x=x)
            world.lose("moved", expit(-3.2 + 0.6 * x) * (step > 1), before_decision=True)
            action = world.choose(expit(0.7 * x - 0.2))
            world.lose("withdrew", expit(-2.5 + 0.7 * x - 0.5 * action))
            reward = world.earn(action * (0.6 + 0.4 * x + 0.4 * group) - x + world.normal())
            world.close(expit(-3 - 0.4 * reward))
            x = 0.6 * x - 0.3 * action - 0.15 * reward + world.normal(0.7)

    options = {"censored": ["moved", "withdrew"], "early_end": "censored"}
    return design("informative_dropout", process, 1500, 3, "A ~ x", None, **options)


def competing_events() -> Simulation:
    """Relapse, with death as a competing event, dropout, and a treatment that is never stopped."""

    def process(world: World) -> None:
        group, x, action = draw_group(world), world.normal(), np.zeros(world.n)
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(np.maximum(action, expit(0.8 * x - 1.3)), free=action == 0)
            world.lose("dropout", expit(-3 + 0.5 * x))
            world.stop("died", expit(-3.3 + 0.4 * x + 0.3 * action))
            world.stop("relapse", expit(-2.6 + 0.7 * x - (0.5 + 0.4 * group) * action), counts=True)
            x = 0.8 * x + 0.1 - 0.4 * action + world.normal(0.6)

    regimes = {"never": static(0), "when_high": rule("x > 0.5"), "grace": grace("x > 0.5", 2)}
    options = {"event": "relapse", "competing": "died", "censored": "dropout", "absorbing": 1}
    return design("competing_events", process, 2000, 5, "A ~ x", regimes, **options)


def shifted_dose() -> Simulation:
    """A continuous dose with diminishing returns, raised or lowered from what was given."""

    def process(world: World) -> None:
        group, x, dose = draw_group(world), world.normal(), np.full(world.n, 10.0)
        for _ in world.steps:
            world.measure(x=x)
            dose = world.dose(7 + 0.3 * dose + 1.2 * x + world.normal(2))
            benefit = (2 + group) * np.tanh((dose - 9) / 4) + 0.1 * x * (dose - 10)
            world.earn(benefit - x + world.normal())
            x = 0.6 * x - 0.1 * (dose - 10) + world.normal(0.8)

    regimes = {
        "usual": observed(),
        "one_more": shift(lambda history: history["A"] + 1),
        "tenth_less": shift(lambda history: history["A"] * 0.9),
    }
    return design("shifted_dose", process, 1000, 3, "A ~ x + A_lag1", regimes)


def survey() -> Simulation:
    """Frail patients are oversampled, and frailty is known only through the sampling weight."""

    def process(world: World) -> None:
        group, frail = draw_group(world), world.flip(0.5)
        world.baseline(weight=np.where(frail == 1, 1.0, 4.0))
        x = frail + world.normal()
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(expit(0.6 * x - 0.3))
            world.earn(action * (0.3 + frail + 0.4 * group) - x - frail + world.normal())
            x = 0.6 * x - 0.3 * action + world.normal(0.8)

    return design("survey", process, 1000, 3, "A ~ x", sampling_weight="weight")


def clustered(cluster_size: int = 60) -> Simulation:
    """Sites differ in their patients, their outcomes and the effect of treatment."""

    def process(world: World) -> None:
        group, site = draw_group(world), np.arange(world.n) // cluster_size
        world.baseline(site=site + 1)
        mix, level, effect = world.rng.normal(0, 0.4, (3, site.max() + 1))[:, site]
        x = mix + world.normal()
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(expit(0.6 * x - 0.2))
            world.earn(level + action * (0.5 + effect + 0.4 * group) - x + world.normal())
            x = 0.6 * x - 0.3 * action + world.normal(0.8)

    return design("clustered", process, 900, 3, "A ~ x", cluster="site")
