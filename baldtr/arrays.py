"""Names for the kinds of array that pass between modules."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# Numbers are float64, flags are bool, and everything else is categorical.
Column: TypeAlias = NDArray[Any] | pd.Categorical
Columns: TypeAlias = Mapping[str, Column]
