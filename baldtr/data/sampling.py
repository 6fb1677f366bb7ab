"""How subjects came into the sample: their weights and their clusters."""

import numpy as np
import pandas as pd

from baldtr.arrays import Floats, Ints
from baldtr.data.layout import Layout, per_subject
from baldtr.data.ordering import rank_ids
from baldtr.data.table import Table
from baldtr.errors import DataError


def read_sampling_weights(table: Table, layout: Layout, name: str | None) -> Floats:
    """One weight per subject, with mean 1."""
    if name is None:
        return np.ones(len(layout.first))
    values = table.numbers(name, "sampling_weight")
    weights = per_subject(table, layout, values, name, "sampling_weight")
    unusable = layout.rows[layout.first[~(weights > 0)]]
    if len(unusable):
        raise DataError(
            f"Column {name!r} (`sampling_weight`) must be positive, but is empty, zero or negative "
            f"for {table.who(unusable)}. Correct it, or drop those subjects."
        )
    return weights / weights.mean()


def read_clusters(table: Table, layout: Layout, name: str | None) -> Ints | None:
    """One code per subject, in the order in which clusters first appear among subjects."""
    if name is None:
        return None
    cells = table.cells(name)
    # Labels are merged across spellings. Long numbers would lose digits as floats.
    values = cells.values if cells.kind == "label" else rank_ids(table.frame[name])
    codes, clusters = pd.factorize(per_subject(table, layout, values, name, "cluster"))
    if (codes < 0).any():
        raise DataError(
            f"Column {name!r} (`cluster`) is empty for "
            f"{table.who(layout.rows[layout.first[codes < 0]])}. Give every subject a cluster."
        )
    if len(clusters) < 2:
        raise DataError(
            f"Column {name!r} (`cluster`) has one value, and a variance needs at least 2 clusters. "
            "Leave `cluster` out if subjects are independent."
        )
    return codes
