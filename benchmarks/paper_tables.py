"""Tables 1 and 2 of Kallus (2019), with the default method added and the printed figures beside.

Usage: python benchmarks/paper_tables.py [replications]
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from timing import save

import baldtr as bd
from baldtr.numerics.parallel import run_jobs

SETTING = {"gamma": 1, "standardize": False, "history": 0, "action_history": 1}
KERNELS = {"Bal. K_G": bd.kernels.Gaussian(**SETTING), "Bal. K_M": bd.kernels.Matern(**SETTING)}
DEFAULT = "balanced_dr (default)"

# RMSE, bias and SD at T = 3, 5 and 7.
PRINTED_2 = {
    "IPW_T": [(5e2, 0.96, 5e2), (4e4, -42.94, 4e4), (2e2, 28.61, 2e2)],
    "IPW": [(2e2, 0.41, 2e2), (1e4, -11.52, 1e4), (1e4, -2.08, 1e4)],
    "NIPW_T": [(11.82, 8.39, 8.32), (38.07, 38.01, 2.03), (63.10, 63.09, 0.64)],
    "NIPW": [(6.90, 4.64, 5.10), (26.94, 26.27, 5.96), (51.57, 51.22, 5.98)],
    "Bal. K_G": [(6.28, -0.57, 6.26), (11.73, 9.69, 6.61), (18.65, 17.44, 6.61)],
    "Bal. K_M": [(6.87, -0.26, 6.87), (12.71, 10.06, 7.78), (19.43, 17.80, 7.78)],
}
# RMSE, bias, SD and the mean count of non-zero weights.
PRINTED_1 = {
    "IPW": (2.209, -0.005, 2.209, 13.6),
    "NIPW": (0.519, -0.181, 0.487, 13.6),
    "Balanced": (0.280, 0.227, 0.163, 90.7),
    "IPW, augmented": (4.196, 0.435, 4.174, 13.6),
    "NIPW, augmented": (0.754, 0.408, 0.634, 13.6),
    "Balanced, augmented": (0.251, -0.006, 0.251, 90.7),
}
PRINTED = ["printed_rmse", "printed_bias", "printed_sd", "printed_non_zero"]


def weighted_value(rewards: np.ndarray, weights: np.ndarray, normalise: bool) -> float:
    """For subjects × steps. Where nobody follows, the paper falls back on uniform weights."""
    if normalise:
        weights = np.where(weights.any(axis=0), weights, 1)
        weights = weights / weights.mean(axis=0)
    return float((weights * rewards).mean(axis=0).sum())


def table_2_sample(n_steps: int, seed: int) -> list[dict[str, object]]:
    warnings.simplefilter("ignore", bd.BaldtrWarning)
    simulation = bd.datasets.kallus_dtr(n_steps)
    frame = simulation.sample(seed=[2, seed])
    x = frame["x1"] + frame["x2"]
    agrees = frame["A"] * frame.groupby("id")["A"].shift(fill_value=1)
    frame["p"] = 1 / (1 + np.exp(-2 * x * agrees))
    data = bd.Trajectories(frame, **simulation.options)
    fit = partial(bd.evaluate, data, simulation.regimes)
    default = fit().tidy().iloc[0]
    rows = [{"weights": DEFAULT, **default[["estimate", "std_error", "conf_low", "conf_high"]]}]
    rewards = frame["R"].to_numpy().reshape(-1, n_steps)

    def weights_of(**options: object) -> np.ndarray:
        return fit(**options).weights()["weight"].to_numpy().reshape(-1, n_steps)

    for name, kernel in KERNELS.items():
        # These are the weights of `stepwise`, without the cost of its standard error.
        weights = weights_of(method="stepwise_dr", outcome_model="~ A", kernel=kernel, penalty=1)
        rows.append({"weights": name, "estimate": weighted_value(rewards, weights, True)})
    by_step = weights_of(method="aipw", outcome_model="~ A", propensity=bd.known("p"))
    for name in ("IPW_T", "IPW", "NIPW_T", "NIPW"):
        weights = by_step[:, -1:] if name.endswith("_T") else by_step
        estimate = weighted_value(rewards, weights, normalise=name.startswith("N"))
        rows.append({"weights": name, "estimate": estimate, "uniform": not by_step[:, -1].any()})
    return rows


def table_1_sample(seed: int) -> list[dict[str, object]]:
    warnings.simplefilter("ignore", bd.BaldtrWarning)
    simulation = bd.datasets.kallus_itr(fixed_covariates=0)
    frame = simulation.sample(seed=[1, seed])
    x = frame[["x1", "x2"]].to_numpy()
    white = (x - x.mean(axis=0)) @ np.linalg.cholesky(np.linalg.inv(np.cov(x.T)))
    frame[["u", "v"]] = white
    frame["wanted"] = simulation.regimes["cheapest"].f(frame)
    regime = bd.dynamic(lambda history: frame["wanted"].to_numpy())
    data = bd.Trajectories(frame, covariates=["u", "v"])
    # The paper's outcome model is XGBoost; scikit-learn's boosted trees stand in for it.
    trees = GradientBoostingRegressor(n_estimators=15, learning_rate=0.3)
    methods = ["ipw", "nipw", "stepwise", "aipw", "gformula", "stepwise_dr"]
    models = {"propensity": bd.known("p"), "outcome_model": trees, "kernel": KERNELS["Bal. K_G"]}
    fit = bd.evaluate(data, regime, method=methods, **models)
    value = fit.tidy().set_index("method")["estimate"]
    weights = fit.weights().groupby("method", sort=False)["weight"]
    # Normalised augmented IPW is no method of ours, but follows from two that are.
    value["gformula"] += (value["aipw"] - value["gformula"]) / weights.mean()["ipw"]
    counts = weights.agg(lambda w: (w > 1e-8).sum())[methods[:3] * 2]
    rows = [
        {"weights": name, "estimate": estimate, "non_zero": count}
        for name, estimate, count in zip(PRINTED_1, value, counts, strict=True)
    ]
    default = bd.evaluate(data, regime)
    non_zero = (default.weights()["weight"] > 1e-8).sum()
    return [*rows, {"weights": DEFAULT, "non_zero": non_zero, **default.tidy().iloc[0]}]


def summarise(samples: list[list[dict[str, object]]], truth: float, printed: dict) -> pd.DataFrame:
    fits = pd.DataFrame([row for sample in samples for row in sample])
    fits["bias"] = fits["estimate"] - truth
    fits["rmse"] = fits["bias"] ** 2
    covers = (fits["conf_low"] <= truth) & (truth <= fits["conf_high"])
    fits["coverage"] = covers.astype(float).where(fits["conf_low"].notna())
    groups = fits.groupby("weights")
    extra = [name for name in ("non_zero", "uniform") if name in fits]
    table = groups[["rmse", "bias", "coverage", "std_error", *extra]].mean().astype(float)
    table["rmse"] **= 0.5
    table.insert(2, "sd", groups["estimate"].std())
    beside = pd.DataFrame(printed).T.rename(columns=lambda position: PRINTED[position])
    return table.join(beside).loc[[*printed, DEFAULT]].reset_index()


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 2000)
    truth = bd.datasets.kallus_itr(fixed_covariates=0).true_value("cheapest", n=4_000_000)
    save(summarise(run_jobs(table_1_sample, seeds, -1, "Table 1"), truth, PRINTED_1), "table_1")
    tables = []
    for position, n_steps in enumerate((3, 5, 7)):
        truth = bd.datasets.kallus_dtr(n_steps).true_value("contrary", n=4_000_000)
        samples = run_jobs(partial(table_2_sample, n_steps), seeds, -1, f"T = {n_steps}")
        printed = {name: figures[position] for name, figures in PRINTED_2.items()}
        tables.append(summarise(samples, truth, printed).assign(T=n_steps, truth=truth))
    save(pd.concat(tables), "table_2")
