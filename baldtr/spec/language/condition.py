"""Conditions, which say yes, no or NA for each row."""

import numpy as np

from baldtr.arrays import Columns, Floats
from baldtr.errors import FormulaError
from baldtr.spec.language.compiler import compile_expression
from baldtr.spec.language.expression import Learn
from baldtr.spec.language.parser import parse_condition
from baldtr.spec.language.refusals import located
from baldtr.spec.language.rows import Rows
from baldtr.spec.language.values import as_numbers


class Condition:
    """A test on each row, such as `cd4 < 500 & sex == "F"`."""

    def __init__(self, text: str) -> None:
        tree = parse_condition(text)
        with located(text):
            self._expression = compile_expression(tree)
            for step in self._expression.program:
                if isinstance(step, Learn):
                    raise FormulaError(
                        f"`{step.name}` is not accepted in a condition, since it depends on other"
                        " subjects' rows. Write the threshold in the column's own units."
                    )
        self.text = text
        self.variables = self._expression.variables

    def __repr__(self) -> str:
        return f"Condition({self.text!r})"

    def evaluate(self, columns: Columns) -> Floats:
        """1, 0 or NaN for each row. A variable that `columns` lacks is NA."""
        rows = Rows(columns)
        value = self._expression.evaluate(rows, {})
        with located(self.text):
            truth = as_numbers(value)
            other = (truth != 0) & (truth != 1) & ~value.missing
            if other.any():
                raise FormulaError(
                    f"A condition must be true or false, but this is {truth[other][0]:g} or another"
                    f" number for {rows.describe(other)}. Compare it with something, as in x > 0."
                )
        return np.array(truth)
