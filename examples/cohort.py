"""When should antiretroviral therapy start? A worked analysis of a simulated cohort."""

import baldtr as bd

visits = bd.datasets.cohort()
data = bd.Trajectories(
    visits,
    id="patient",
    time="visit",
    action="art",
    event="died",
    covariates=["cd4", "viral_load"],
    baseline=["age", "sex"],
    censored="dropout",
    absorbing=1,
    initial_action=0,
)
print(data, end="\n\n")

regimes = {
    "never": bd.static(0),
    "late": bd.rule("cd4 < 350", then=1, otherwise=0),
    "early": bd.rule("cd4 < 500", then=1, otherwise=0),
}
fit = bd.evaluate(data, regimes, propensity="art ~ cd4 + viral_load + age")
print(fit.summary(), end="\n\n")

balance = fit.balance()
worst = balance[["smd_before", "smd_after"]].abs().groupby(balance["regime"], sort=False).max()
print("Largest standardised difference at any step", worst.round(2), sep="\n", end="\n\n")

truth = bd.datasets.cohort_simulation()
print("The cohort is simulated, so the true risks are known:")
for name, regime in regimes.items():
    print(f"{name:>6} {truth.true_value(regime, n=200_000):.3f}")
