"""A compiled expression, and its evaluation on rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from baldtr.arrays import Columns
from baldtr.spec.language import logic
from baldtr.spec.language.refusals import located
from baldtr.spec.language.rows import Rows
from baldtr.spec.language.smooth import Transform
from baldtr.spec.language.values import Labels, Numbers, Order, Value, as_numbers, repeated

# What the first evaluation learned, by position in the program. Later evaluations reuse it.
Memory: TypeAlias = dict[int, Any]
_GUARDS = (logic.if_else, logic.is_na, logic.either)


@dataclass(frozen=True)
class Read:
    name: str


@dataclass(frozen=True)
class Apply:
    run: Callable[..., Value]
    operand_count: int
    options: dict[str, Any]


@dataclass(frozen=True)
class Learn:
    name: str
    run: Callable[..., Transform]
    options: dict[str, Any]
    basis: bool


Instruction: TypeAlias = Numbers | Labels | Read | Apply | Learn


class Expression:
    """A program in postfix order, so that neither evaluating nor pickling it recurses."""

    def __init__(self, text: str, program: tuple[Instruction, ...]) -> None:
        self.text = text
        self.program = program
        self.variables = frozenset(step.name for step in program if isinstance(step, Read))

    def exists_in(self, columns: Columns) -> bool:
        """Whether the variables are there, or the expression itself provides for their absence.

        ifelse(is.na(x_lag1), x, x_lag1) is x at step 1, and taking it for zero would be wrong.
        """
        if all(name in columns for name in self.variables):
            return True
        guarded = any(isinstance(step, Apply) and step.run in _GUARDS for step in self.program)
        return guarded and not self.evaluate(Rows(columns), {}).missing.any()

    def evaluate(self, rows: Rows, memory: Memory) -> Value:
        """One entry per row."""
        stack: list[Value] = []
        with located(self.text), np.errstate(all="ignore"):
            for position, step in enumerate(self.program):
                if isinstance(step, Read):
                    stack.append(_with_known_levels(rows.column(step.name), memory, position))
                elif isinstance(step, Apply):
                    count = step.operand_count
                    stack[-count:] = [step.run(*stack[-count:], **step.options)]
                elif isinstance(step, Learn):
                    stack.append(_transformed(stack.pop(), step, memory, position))
                else:
                    stack.append(step)
        return repeated(stack.pop(), rows.size)


def _with_known_levels(column: Value, memory: Memory, position: int) -> Value:
    """New rows may list fewer categories, or list them in another order."""
    if not isinstance(column, Labels):
        return column
    known = memory.setdefault(position, column.levels)
    if known == column.levels:
        return column
    if column.order is Order.RANKED:  # a new category has no known rank, so it is NA
        return column.with_levels(known)
    unknown = replace(column, codes=np.arange(len(column.levels))).recoded(known) < 0
    return column.with_levels([*known, *compress(column.levels, unknown)])


def _transformed(operand: Value, step: Learn, memory: Memory, position: int) -> Value:
    x = as_numbers(operand)
    finite = np.isfinite(x)
    if position not in memory:
        memory[position] = step.run(x[finite] if finite.any() else np.zeros(1), **step.options)
    result = memory[position](x)
    if not finite.all():
        # A column of NaN reports these rows even where the basis has no columns.
        result = np.where(finite, 0.0, np.nan) if result.size == 0 else result
        result[~finite] = np.nan
    return Numbers(result)
