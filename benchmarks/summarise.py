"""Print the saved accuracy studies as the tables of docs/benchmarks.md.

Usage: python benchmarks/summarise.py
"""

import pandas as pd
from timing import RESULTS

GROUPS = ("one_model_right", "both_wrong", "weak_overlap", "large", "follow_up")


def span(values: pd.Series) -> str:
    low, high = f"{values.min():.3f}", f"{values.max():.3f}"
    return low if low == high else f"{low}–{high}"


def design_row(study: pd.DataFrame) -> dict[str, object]:
    """Over values, contrasts and subgroups: the range of coverage, and each worst ratio."""
    by_method = study.set_index(["quantity", "regime", "subgroup"]).groupby("method")
    ours = by_method.get_group("balanced_dr")
    row = {"samples": ours["replications"].min(), "coverage": span(ours["coverage"])}
    row["SE / RMSE"] = f"{(ours['mean_se'] / ours['rmse']).max():.2f}"
    row["bias / SE"] = f"{(ours['bias'].abs() / ours['mean_se']).max():.2f}"
    for rival in (name for name in ("aipw", "nipw") if name in by_method.groups):
        row[f"RMSE / {rival}"] = f"{(ours['rmse'] / by_method.get_group(rival)['rmse']).max():.2f}"
    return row


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


if __name__ == "__main__":
    for path in (p for g in GROUPS if (p := RESULTS / f"accuracy_{g}.csv").exists()):
        studies = pd.read_csv(path, keep_default_na=False)
        rows = (
            {"design": f"`{design}`" + f", {models}" * bool(models), **design_row(study)}
            for (design, models), study in studies.groupby(["design", "models"], sort=False)
        )
        print(path.stem, markdown(pd.DataFrame(rows)), "", sep="\n")
