"""Simulators with complete follow-up, each built around one way in which estimators fail.

Each has a binary baseline column `group`, which changes the effect of treatment.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from baldtr.arrays import Floats
from baldtr.datasets.simulation import Simulation
from baldtr.datasets.world import World
from baldtr.spec.models import known
from baldtr.spec.regimes import Regime, rule, static


def draw_group(world: World, share: float = 0.5) -> Floats:
    group = world.flip(share)
    world.baseline(group=group.astype(int))
    return group


def design(
    name: str,
    process: Callable[[World], None],
    n: int,
    n_steps: int,
    propensity: Any,
    regimes: dict[str, Regime] | None = None,
    **options: Any,
) -> Simulation:
    """Unless told otherwise: one covariate `x`, and "treat when x > 0" against "never treat"."""
    regimes = regimes or {"never": static(0), "when_high": rule("x > 0")}
    options = {"covariates": ["x"], "baseline": ["group"]} | options
    return Simulation(name, process, n, n_steps, regimes, options, propensity)


def early_outcome() -> Simulation:
    """A final outcome that depends on the first step's covariate and action."""

    def process(world: World) -> None:
        group, x, past = draw_group(world), world.normal(), []
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(expit(0.8 * x - 0.3))
            past.append((x, action))
            x = 0.5 * x - 0.4 * action + world.normal(0.9)
        (x1, a1), (x2, a2) = past[:2]
        early = 1.5 * x1 + a1 * (1 + x1) + 0.5 * x1**2 - a2 * x2
        world.earn(early + x + action * (0.5 + group) + world.normal(), "Y")

    return design("early_outcome", process, 1000, 4, "A ~ x", outcome="Y")


def early_treatment() -> Simulation:
    """Treatment that keeps depending on the first step's covariate and action."""

    def process(world: World) -> None:
        group, x, habit = draw_group(world), world.normal(), np.zeros(world.n)
        first = x
        for step in world.steps:
            world.measure(x=x)
            action = world.choose(expit(0.4 * x + 0.6 * first + 0.6 * habit - 0.4))
            habit = action if step == 1 else habit
            world.earn(first + 0.5 * x + action * (0.4 + 0.4 * group + 0.5 * x) + world.normal())
            x = 0.3 * x - 0.3 * action + world.normal()

    propensity = ["A ~ x", *(f"A ~ x + x_lag{k} + A_lag{k}" for k in (1, 2, 3))]
    return design("early_treatment", process, 1000, 4, propensity)


def distorted() -> Simulation:
    """Confounders seen only through non-linear transforms, so that every model is wrong.

    The transforms are those of Kang and Schafer (2007), applied at each of three steps.
    """

    def process(world: World) -> None:
        group, z = draw_group(world), world.rng.standard_normal((4, world.n))
        for _ in world.steps:
            world.measure(
                x1=np.exp(z[0] / 2),
                x2=z[1] / (1 + np.exp(z[0])) + 10,
                x3=(z[0] * z[2] / 25 + 0.6) ** 3,
                x4=(z[1] + z[3] + 20) ** 2,
            )
            action = world.choose(expit(-0.7 * z[0] + 0.35 * z[1] - 0.2 * z[2] - 0.1 * z[3]))
            world.earn(2 * z[0] + z[1] + z[2] + z[3] + action * (1 + group) + world.normal())
            z = 0.5 * z + 0.2 * action + 0.85 * world.rng.standard_normal((4, world.n))

    regimes = {"never": static(0), "when_low": rule("x1 < 1")}
    return design("distorted", process, 1000, 3, None, regimes, covariates=["x1", "x2", "x3", "x4"])


def curved() -> Simulation:
    """Treatment and reward that both bend in two covariates, so that linear models are wrong."""

    def process(world: World) -> None:
        group, x, w = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=x, w=w)
            action = world.choose(expit(0.9 * np.cos(1.5 * x) + 0.7 * np.tanh(x * w) - 0.3))
            bend = 2 * np.cos(1.5 * x) + x * w + (w > 0.5)
            world.earn(bend + action * (np.sin(x) + 0.5 * group) + world.normal())
            x, w = 0.5 * x + 0.3 * action + world.normal(0.85), 0.5 * w + world.normal(0.85)

    return design("curved", process, 1000, 3, None, covariates=["x", "w"])


def rough_outcome() -> Simulation:
    """A simple propensity, and a reward with jumps and ripples that no smooth model fits."""

    def process(world: World) -> None:
        group, x, w = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=x, w=w)
            action = world.choose(expit(0.7 * x - 0.5 * w))
            rough = 2 * (x > 0.8) * (w < 0) + np.sin(4 * x) + np.exp(0.6 * (x - w))
            world.earn(rough + action * (np.abs(w) - group) + world.normal(0.5 + 0.5 * np.abs(x)))
            x, w = 0.6 * x - 0.4 * action + world.normal(0.8), 0.4 * w + world.normal(0.9)

    return design("rough_outcome", process, 1000, 3, "A ~ x + w", covariates=["x", "w"])


def rough_treatment() -> Simulation:
    """A linear reward, and treatment by thresholds that no logistic line fits."""

    def process(world: World) -> None:
        group, x, w = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=x, w=w)
            action = world.choose(0.2 + 0.45 * (x + w > 0.5) + 0.2 * (x < -1))
            world.earn(x + w + action * (1 + 0.5 * group) + world.normal())
            x, w = 0.6 * x - 0.4 * action + world.normal(0.8), 0.4 * w + world.normal(0.9)

    regimes = {"never": static(0), "always": static(1)}
    return design("rough_treatment", process, 1000, 3, None, regimes, covariates=["x", "w"])


def small_smart() -> Simulation:
    """A two-stage trial of 60 patients, randomised evenly at both stages."""

    def process(world: World) -> None:
        group, severity = draw_group(world), world.normal()
        world.baseline(severity=severity)
        world.measure(response=np.nan)
        first = world.choose(0.5)
        response = world.flip(expit(0.8 * first - 0.6 * severity - 0.3))
        world.measure(response=response)
        second = world.choose(0.5)
        gain = first * (0.5 + 0.5 * group) + second * (1 - 1.5 * response + 0.7 * first)
        world.earn(gain + 1.5 * response - severity + world.normal(), "Y")

    regimes = {"never": static(0), "adaptive": rule("step == 1 | response == 0")}
    options = {"covariates": ["response"], "baseline": ["group", "severity"], "outcome": "Y"}
    return design("small_smart", process, 60, 2, known(0.5), regimes, **options)


def thin_cells() -> Simulation:
    """A wholly discrete history with an unrelated mean in every cell, and few subjects in some."""
    means = np.random.default_rng(7).normal(0, 1.5, (2,) * 5)

    def process(world: World) -> None:
        cell, action = [draw_group(world)], np.zeros(world.n)
        for _ in world.steps:
            x = world.flip(0.35 + 0.3 * action)
            world.measure(x=x)
            action = world.choose(0.2 + 0.35 * x + 0.25 * action)
            cell += [x, action]
        world.earn(means[tuple(np.array(cell, dtype=int))] + world.normal(), "Y")

    regimes = {"never": static(0), "when_low": rule("x == 0")}
    return design("thin_cells", process, 400, 2, "A ~ x * A_lag1", regimes, outcome="Y")


def rare_outcome() -> Simulation:
    """A binary outcome with a risk of about 2%."""

    def process(world: World) -> None:
        group, x = draw_group(world), world.normal()
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(expit(0.7 * x - 0.2))
            x = 0.7 * x - 0.3 * action + world.normal(0.7)
        world.earn(world.flip(expit(-4 + 0.7 * x - 0.3 * action + 0.3 * group)), "Y")

    return design("rare_outcome", process, 2000, 3, "A ~ x", outcome="Y")


def skewed() -> Simulation:
    """Log-normal covariates, which act through their logarithms."""

    def process(world: World) -> None:
        group, u, v = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=np.exp(1.2 * u), w=np.exp(1.5 * v))
            action = world.choose(expit(0.7 * u + 0.4 * v))
            world.earn(u + 0.7 * v + action * (0.5 + 0.5 * u + 0.5 * group) + world.normal())
            u, v = 0.6 * u - 0.3 * action + world.normal(0.8), 0.6 * v + world.normal(0.8)

    regimes = {"never": static(0), "when_high": rule("x > 1")}
    return design("skewed", process, 1000, 3, "A ~ log(x) + log(w)", regimes, covariates=["x", "w"])


def noise_covariates(n_noise: int = 50) -> Simulation:
    """Two confounders among many covariates that mean nothing."""
    names = [f"z{j}" for j in range(1, n_noise + 1)]

    def process(world: World) -> None:
        group, x, w = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=x, w=w, **{name: world.normal() for name in names})
            action = world.choose(expit(0.7 * x + 0.4 * w))
            world.earn(x + 0.5 * w + action * (0.5 + 0.5 * x + 0.5 * group) + world.normal())
            x, w = 0.6 * x - 0.3 * action + world.normal(0.8), 0.5 * w + world.normal(0.85)

    return design("noise_covariates", process, 800, 3, "A ~ x + w", covariates=["x", "w", *names])


def four_arms() -> Simulation:
    """Four treatments with text labels, at each of two steps."""
    labels = ("diet", "insulin", "metformin", "none")

    def process(world: World) -> None:
        group, x = draw_group(world), world.normal()
        for _ in world.steps:
            world.measure(x=x)
            chances = softmax(np.outer(x, [0, 0.7, 0.3, -0.5]), axis=1)
            arm = np.searchsorted(labels, world.choose(chances, labels))
            effect = np.array([0.3, 0.2, 0.8, 0])[arm] + np.array([0, 0.9, 0.2, 0])[arm] * x
            world.earn(effect * (1 + 0.5 * group) - x + world.normal())
            x = 0.7 * x - 0.4 * effect + world.normal(0.7)

    regimes = {"none": static("none"), "stepped": rule("x > 0.5", "insulin", "metformin")}
    return design("four_arms", process, 1200, 2, "A ~ x", regimes)


def weak_overlap() -> Simulation:
    """Six steps of strongly confounded treatment, and regimes that few patients follow."""

    def process(world: World) -> None:
        group, x, w = draw_group(world), world.normal(), world.normal()
        for _ in world.steps:
            world.measure(x=x, w=w)
            action = world.choose(expit(1.5 * x + 0.5 * w))
            world.earn(
                x + 0.3 * x**2 + 0.5 * w + action * (1 + 0.5 * group - 0.4 * x) + world.normal()
            )
            x, w = 0.6 * x + 0.3 * action - 0.15 + world.normal(0.8), 0.5 * w + world.normal(0.85)

    regimes = {"never": static(0), "when_low": rule("x < 0.5")}
    return design("weak_overlap", process, 1000, 6, "A ~ x + w", regimes, covariates=["x", "w"])


def long_horizon(n_steps: int = 20) -> Simulation:
    """Many steps, so that hardly anyone follows a regime to the end."""

    def process(world: World) -> None:
        group, x, action = draw_group(world), world.normal(), np.zeros(world.n)
        for _ in world.steps:
            world.measure(x=x)
            action = world.choose(expit(1.2 * x + 1.5 * action - 1.2))
            world.earn(action * (0.3 + 0.3 * x + 0.2 * group) - 0.5 * x + world.normal())
            x = 0.7 * x - 0.3 * action + world.normal(0.7)

    return design(f"long_horizon({n_steps})", process, 1000, n_steps, "A ~ x + A_lag1")
