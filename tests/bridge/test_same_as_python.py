"""The R package offers all that Python does, and gives the same numbers."""

import inspect
import tomllib
from pathlib import Path

import numpy as np
import pytest

import baldtr as bd
from baldtr.bridge.arguments import SIMULATORS
from baldtr.engine.methods import METHODS

REGIMES = ("static", "rule", "dynamic", "stochastic", "shift", "grace", "observed")
KERNELS = [name for name in bd.kernels.__all__ if name != "Kernel"]
SAME_NAME = ("regular_grid", "simulation_study", "pool_imputations", "known", "pooled", "linear")
SAME_TABLE = ("balance", "diagnostics", "support", "propensities", "global_test")
COUNTERPARTS = {
    bd.Trajectories: "trajectories",
    bd.Trajectories.from_wide: "trajectories_from_wide",
    bd.evaluate: "evaluate_regimes",
    bd.Evaluation.contrast: "contrast_regimes",
    bd.Evaluation.coefficients: "model_coefficients",
    bd.datasets.cohort: "baldtr_cohort",
    bd.datasets.Simulation: "simulator_custom",
    bd.datasets.Simulation.sample: "simulate_visits",
    bd.datasets.Simulation.trajectories: "simulate_trajectories",
    bd.datasets.Simulation.true_value: "true_value",
    **{getattr(bd, name): name for name in SAME_NAME},
    **{getattr(bd, name): f"regime_{name}" for name in REGIMES},
    **{getattr(bd.kernels, name): f"kernel_{name.lower()}" for name in KERNELS},
    **{getattr(bd.Evaluation, name): name for name in SAME_TABLE},
    **{
        getattr(bd.Evaluation, name): f"{name}.baldtr_evaluation"
        for name in ("tidy", "vcov", "weights", "summary")
    },
}


def test_every_public_function_and_table_has_a_counterpart():
    public = [value for name in bd.__all__ if inspect.isfunction(value := getattr(bd, name))]
    methods = inspect.getmembers(bd.Evaluation, inspect.isfunction)
    public += [method for name, method in methods if name[0] != "_" and name != "joints"]
    assert [one.__name__ for one in public if one not in COUNTERPARTS] == []
    others = set(bd.datasets.__all__) - set(SIMULATORS)
    assert others == {"Simulation", "cohort", "generate_cohort"}


@pytest.mark.parametrize(("python", "name"), COUNTERPARTS.items(), ids=COUNTERPARTS.values())
def test_every_argument_has_a_counterpart_with_the_same_default(r_package, python, name):
    formals = f"formals(baldtr:::{name})"
    offered = list(r_package(f"as.character(names({formals}))"))
    for parameter in inspect.signature(python).parameters.values():
        if parameter.name == "self":
            continue
        assert ("..." if parameter.kind is parameter.VAR_KEYWORD else parameter.name) in offered
        default = f"{formals}[['{parameter.name}']]"
        if parameter.default in (None, ()):
            assert r_package(f"is.null({default})")[0], parameter.name
        elif parameter.default is not parameter.empty:
            assert r_package(default)[0] == parameter.default, parameter.name


def test_r_asks_for_the_version_and_dependencies_of_the_python_package(r_package):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert list(r_package("baldtr:::python_packages")) == project["dependencies"]
    assert ">=" + r_package("baldtr:::python_version")[0] == project["requires-python"]
    assert r_package("format(packageVersion('baldtr'))")[0] == project["version"] == bd.__version__


@pytest.mark.filterwarnings("ignore::baldtr.BaldtrWarning")
@pytest.mark.parametrize("method", METHODS)
def test_r_and_python_give_the_same_estimates(r_package, method):
    visits = bd.datasets.cohort().query("patient <= 400")
    data = bd.Trajectories(
        visits, id="patient", time="visit", action="art", event="died", horizon=3,
        covariates=["cd4", "viral_load"], baseline=["age", "sex"], censored="dropout",
        absorbing=1, initial_action=0,
    )  # fmt: skip
    regimes = {"late": bd.rule("cd4 < 350.5"), "old": lambda h: h["age"] > 45}
    fit = bd.evaluate(data, regimes, method=method, propensity="art ~ log(cd4) + sex")
    r_package(f"""
        data <- trajectories(
          subset(baldtr_cohort(), patient <= 400), id = "patient", time = "visit", action = "art",
          event = "died", horizon = 3, covariates = c("cd4", "viral_load"),
          baseline = c("age", "sex"), censored = "dropout", absorbing = 1, initial_action = 0
        )
        regimes <- list(late = regime_rule(~ cd4 < 350.5), old = function(h) h$age > 45)
        fit <- suppressWarnings(evaluate_regimes(data, regimes, "{method}", art ~ log(cd4) + sex))
    """)
    tables = {
        "tidy(fit)": fit.tidy(),
        "tidy(fit, by = 'step')": fit.tidy("step"),
        "contrast_regimes(fit)": fit.contrast(),
        "weights(fit)": fit.weights(),
    }
    for call, table in tables.items():
        in_r = r_package(f"unlist(Filter(is.numeric, {call}))")
        expected = table.select_dtypes("number").to_numpy().T.ravel()
        np.testing.assert_allclose(list(in_r), expected, rtol=0, atol=1e-10, err_msg=call)
