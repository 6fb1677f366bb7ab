"""Terms to a design matrix, through a basis that is learned once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from baldtr.arrays import Columns, Floats
from baldtr.errors import FormulaError, some
from baldtr.spec.language import limits
from baldtr.spec.language.expression import Expression, Memory
from baldtr.spec.language.refusals import located
from baldtr.spec.language.rows import Rows, size_of
from baldtr.spec.language.terms import Term, Terms
from baldtr.spec.language.values import FLAG_LEVELS, Labels, Numbers, Value, as_labels, as_numbers


class _Component:
    """An expression, with the levels, knots and scales of the rows that it was learned from."""

    def __init__(self, expression: Expression, rows: Rows) -> None:
        self.expression = expression
        self._memory: Memory = {}
        value = self._evaluate(rows)
        self.is_factor = isinstance(value, Labels) or value.logical
        self._is_flag = isinstance(value, Numbers) and value.logical
        if isinstance(value, Labels):
            self.suffixes = tuple(value.levels[code] for code in np.unique(value.codes))
        elif value.logical:
            self.suffixes = FLAG_LEVELS
        else:
            width = value.data.size // rows.size
            self.suffixes = ("",) if width == 1 else tuple(str(k + 1) for k in range(width))

    def _evaluate(self, rows: Rows) -> Value:
        value = self.expression.evaluate(rows, self._memory)
        if isinstance(value, Numbers):
            _require_finite(value.data, self.expression.text, rows)
        elif value.missing.any():
            raise FormulaError(
                f"`{self.expression.text}` is NA for {rows.describe(value.missing)}. Make its"
                " levels or breaks cover every value."
            )
        return value

    def block(self, rows: Rows) -> Floats:
        """One row per column of the design. A factor has a row for every level."""
        value = self._evaluate(rows)
        with located(self.expression.text):
            if not self.is_factor:
                return np.atleast_2d(as_numbers(value).T)
            if self._is_flag and isinstance(value, Numbers) and np.isin(value.data, (0, 1)).all():
                return np.stack([1 - value.data, value.data])
            labels = as_labels(value)
            codes = labels.recoded(self.suffixes)
            if (unseen := codes < 0).any():
                raise FormulaError(
                    f"The level {some(labels.levels[code] for code in labels.codes[unseen])}"
                    f" ({rows.describe(unseen)}) is not in the rows that the model was fitted to,"
                    f" which have {some(self.suffixes, 20)}. Merge rare levels, or pool the steps."
                )
        return (codes == np.arange(len(self.suffixes))[:, None]).astype(float)


def _require_finite(data: Floats, text: str, rows: Rows) -> None:
    finite = np.isfinite(data)
    if not finite.all():
        bad = np.count_nonzero(~finite.reshape(rows.size, -1), axis=1) > 0
        raise FormulaError(
            f"`{text}` is infinite or undefined for {rows.describe(bad)}. No row is dropped:"
            " change the term so that it is defined for all, as log(x + 1) is for a count."
        )


@dataclass(frozen=True)
class _CodedTerm:
    # Each component's position, and how many of its leading columns are skipped (0 or 1).
    parts: tuple[tuple[int, int], ...]
    # Whether some samples lack the term, so that it is zero wherever it is lacking.
    optional: bool


class Basis:
    """The columns of a design, as functions of a row."""

    def __init__(self, formula: Terms, samples: Sequence[Columns]) -> None:
        present = [
            frozenset(k for k, part in enumerate(formula.components) if part.exists_in(sample))
            for sample in samples
        ]
        filled = [(s, has) for s, has in zip(samples, present, strict=True) if size_of(s)]
        terms = [term for term in formula.terms if any(term <= has for _, has in filled)]
        used = [(s, frozenset().union(*(t for t in terms if t <= has))) for s, has in filled]
        self._intercept = formula.intercept
        self._components: dict[int, _Component] = {}
        fewest_columns = 0
        for k in sorted(frozenset().union(*terms)):
            rows = Rows(*(sample for sample, uses in used if k in uses))
            self._components[k] = _Component(formula.components[k], rows)
            # Stop before learning hundreds of splines for a design that will be refused.
            fewest_columns += len(self._components[k].suffixes[1:])
            limits.COLUMNS.check(fewest_columns)
        self._terms = [
            _CodedTerm(parts, optional=not all(term <= has for has in present))
            for term, parts in zip(terms, self._coded(terms), strict=True)
        ]
        limits.COLUMNS.check(self._intercept + sum(map(self._width, self._terms)))
        names = (name for term in self._terms for name in self._names(term))
        self.names: tuple[str, ...] = ("(Intercept)",) * self._intercept + tuple(names)

    def _coded(self, terms: list[Term]) -> Iterator[tuple[tuple[int, int], ...]]:
        """R's rule: a factor skips its first level if an earlier term holds the rest of its own.

        Without an intercept, the first factor keeps all its levels to stand in for one.
        """
        has_constant = self._intercept
        for index, term in enumerate(terms):
            parts = []
            for k in sorted(term):
                skips = False
                if self._components[k].is_factor:
                    rest = term - {k}
                    skips = has_constant and (not rest or any(rest <= t for t in terms[:index]))
                    has_constant = True
                parts.append((k, int(skips)))
            yield tuple(parts)

    def _width(self, term: _CodedTerm) -> int:
        return prod(len(self._components[k].suffixes) - skipped for k, skipped in term.parts)

    def _names(self, term: _CodedTerm) -> list[str]:
        parts = [(self._components[k], skipped) for k, skipped in term.parts]
        names = [[c.expression.text + end for end in c.suffixes[skipped:]] for c, skipped in parts]
        # The first component varies fastest.
        return [":".join(reversed(chosen)) for chosen in product(*reversed(names))]

    def matrix(self, columns: Columns) -> Floats:
        """One row for each row of `columns`, and one column for each name."""
        rows = Rows(columns)
        transposed = np.zeros((len(self.names), rows.size))
        if not rows.size:
            return transposed.T
        present = {k for k, part in self._components.items() if part.expression.exists_in(columns)}
        blocks: dict[int, Floats] = {}
        start = int(self._intercept)
        transposed[:start] = 1
        for term in self._terms:
            width = self._width(term)
            lacking = [self._components[k].expression for k, _ in term.parts if k not in present]
            if lacking and not term.optional:
                absent = sorted(name for name in lacking[0].variables if name not in columns)
                raise FormulaError(f"The model needs {some(absent)}, which these rows lack.")
            if not lacking:
                for k, _ in term.parts:
                    if k not in blocks:
                        blocks[k] = self._components[k].block(rows)
                if width:
                    block = _interaction([blocks[k][skipped:] for k, skipped in term.parts])
                    if len(term.parts) > 1:
                        _require_finite(block.T, self.names[start], rows)
                    transposed[start : start + width] = block
            start += width
        return transposed.T


def _interaction(blocks: list[Floats]) -> Floats:
    result, *rest = blocks
    for block in rest:
        with np.errstate(all="ignore"):
            result = (block[:, None] * result).reshape(-1, block.shape[1])
    return result
