"""Functions from numbers to numbers, where R's differ from NumPy's."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from baldtr.arrays import Floats
from baldtr.errors import FormulaError
from baldtr.spec.language import limits
from baldtr.spec.language.values import Numbers, Value, as_numbers, joined


def elementwise(function: Callable[..., Floats], *operands: Value, **options: float) -> Value:
    return Numbers(function(*map(as_numbers, operands), **options))


def logarithm(x: Floats, base: float = np.e) -> Floats:
    # The dedicated functions are exact at powers of their base, where a quotient is not.
    exact = {np.e: np.log, 2.0: np.log2, 10.0: np.log10}.get(base)
    return exact(x) if exact else np.log(x) / np.log(base)


def rounded(x: Floats, digits: int = 0) -> Floats:
    """The nearer of the two candidates as doubles, and the even one in a tie."""
    unit = np.float64(10) ** digits
    steps = np.floor(np.abs(x) * unit)
    down, up = steps / unit, np.ceil(np.abs(x) * unit) / unit
    below, above = np.abs(x) - down, up - np.abs(x)
    nearer = np.where((below < above) | ((below == above) & (steps % 2 == 0)), down, up)
    return np.where(steps < 1e15, np.copysign(nearer, x), x)


def smallest(*operands: Floats, na_rm: bool = False) -> Floats:
    return reduce(np.fmin if na_rm else np.minimum, operands)


def largest(*operands: Floats, na_rm: bool = False) -> Floats:
    return reduce(np.fmax if na_rm else np.maximum, operands)


def combine(*values: Value) -> Value:
    limits.VECTOR.check(sum(map(len, values)))
    return joined(values)


def sequence(first: Value, last: Value) -> Value:
    ends = np.concatenate([as_numbers(first), as_numbers(last)])
    if len(ends) != 2 or not np.isfinite(ends).all():
        raise FormulaError("A range a:b takes two finite numbers.")
    count = np.floor(abs(ends[1] - ends[0]) + 1e-7) + 1
    limits.VECTOR.check(count)
    return Numbers(ends[0] + np.sign(ends[1] - ends[0]) * np.arange(count))
