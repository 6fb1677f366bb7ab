"""The functions of history that the default models use, in groups that share a prior variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baldtr.arrays import Bools, Floats, Ints
from baldtr.nuisance.inputs import StageInputs
from baldtr.nuisance.smooth import bends, normal_scores, nystrom, without_line
from baldtr.numerics.ridge import P

# How many columns get each kind of term before the least relevant ones are passed over.
MOST_CURVED = 6
MOST_IN_WHOLE_HISTORY = 10
MOST_INTERACTING = 24
MOST_LAGS = 60
MOST_PRODUCTS = 60


@dataclass(frozen=True)
class Block:
    values: Floats
    groups: Ints
    """Numbered from 0 within the block."""
    interacts: bool
    """Whether its effect may differ between actions."""
    names: Sequence[str] = ()
    least: float = 0.0
    """The smallest prior variance, relative to that of the response."""

    @classmethod
    def one_group(
        cls, values: Floats, interacts: bool, names: Sequence[str] = (), least: float = 0.0
    ) -> "Block":
        return cls(values, np.zeros(values.shape[1], dtype=int), interacts, names, least)


@dataclass(frozen=True, eq=False)
class Terms:
    inputs: StageInputs
    signals: Floats
    """What the terms are to predict; used only to rank columns where there are too many."""

    def parametric(self) -> list[Block]:
        """Lines, squares and products: few enough to refit many times."""
        pairs = self._products(self._state, self._state, True)
        return [*self._lines(), *self._squares(), *self._action_products(), pairs]

    def flexible(self) -> list[Block]:
        n_rows, continuous = len(self._x), self.inputs.columns.continuous
        blocks = []
        for j in np.flatnonzero(self._curved & continuous):
            values = self._x[:, j]
            blocks.append(Block.one_group(bends(values, 3 if n_rows < 3000 else 5), True))
            if P.get("ns", 1):
                ranks = without_line(normal_scores(values)[:, None], values)
                blocks.append(Block.one_group(ranks, True))
        n_landmarks = int(min(P.get("L", 7) * n_rows**0.26, n_rows / 4 + 1, 100))
        if (self._state & continuous).any():
            blocks.append(self._surface(self._state, n_landmarks))
        whole = self._leading(self._kept & (self.inputs.lag >= 0), MOST_IN_WHOLE_HISTORY, True)
        if (cells := self.inputs.cells) is not None:
            indicators = np.eye(cells.max() + 1)[cells]
            blocks.append(
                Block.one_group(
                    indicators - indicators.mean(axis=0), True, least=P.get("cell", 0.0)
                )
            )
        elif (whole & ~self._state).any():
            blocks.append(self._surface(whole, int(n_landmarks * P.get("W", 0.75)) + 1))
        return blocks

    @property
    def _x(self) -> Floats:
        return self.inputs.columns.values

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array([variable.name for variable in self.inputs.columns.variables], dtype=object)

    @cached_property
    def _relevance(self) -> Floats:
        return self.inputs.relevance(self.signals)

    def _leading(self, among: Bools, most: int, clear_only: bool = False) -> Bools:
        """All of `among` if they are few, else the most relevant; variables are never split."""
        if among.sum() <= most:
            return among
        ranked = np.sort(self._relevance[among])[::-1]
        bar = ranked[most]
        if clear_only:
            by_chance = 2 * np.log(among.sum()) + 4 * self.signals.shape[1]
            bar = max(bar, min(by_chance, ranked[2]))
        return among & (self._relevance > bar)

    @cached_property
    def _kept(self) -> Bools:
        """A long history keeps its last and first steps, running means and the relevant lags."""
        lag, variables = self.inputs.lag, self.inputs.columns.variables
        if (lag > 1).sum() <= MOST_LAGS:
            return np.ones(len(lag), dtype=bool)
        first = {variable.column: variable.lag for variable in variables if variable.lag > 0}
        ends = (lag <= 1) | np.array([first.get(v.column) == v.lag for v in variables])
        ends |= (lag <= 3) & ((lag <= 3).sum() <= MOST_LAGS)
        return ends | self._leading(~ends, MOST_INTERACTING // 2, True)

    @cached_property
    def _state(self) -> Bools:
        """The leading baseline and current covariates."""
        return self._leading(self.inputs.lag == 0, MOST_CURVED, True)

    @cached_property
    def _curved(self) -> Bools:
        """The state, and the share of past steps on each action."""
        shares = self._leading((self.inputs.lag == -1) & self.inputs.is_action, 3)
        return self._state | (shares & bool(P.get("sh", 1)))

    def _actions(self, lag: int) -> Bools:
        return self.inputs.is_action & (self.inputs.lag == lag)

    def _per_variable(self, chosen: Bools, interacts: bool, squared: bool = False) -> Block:
        values, names = self._x[:, chosen], self._names[chosen]
        if squared:
            values, names = (values**2 - 1) / np.sqrt(2), names + "^2"
        return Block(values, pd.factorize(names)[0], interacts, list(names))

    def _lines(self) -> list[Block]:
        last = self._actions(1)
        covariates = self._kept & ~last
        interacting = self._leading(covariates, MOST_INTERACTING) | self._curved
        return [
            Block.one_group(self._x[:, last], True, list(self._names[last]), P.get("la", 0.01)),
            self._per_variable(interacting, True),
            self._per_variable(covariates & ~interacting, False),
        ]

    def _squares(self) -> list[Block]:
        continuous = self.inputs.columns.continuous & self._kept & bool(P.get("sq", 1))
        own = continuous & self._curved
        others = self._leading(continuous & ~own & (self.inputs.lag >= 0), MOST_INTERACTING // 2)
        return [self._per_variable(own, True, True), self._per_variable(others, False, True)]

    def _products(self, left: Bools, right: Bools, interacts: bool) -> Block:
        """Each product of two different variables, once."""
        wanted = np.outer(left, right)
        first, second = np.nonzero(np.triu(wanted | wanted.T))
        apart = self._names[first] != self._names[second]
        first, second = first[apart], second[apart]
        products = self._x[:, first] * self._x[:, second]
        names = list(self._names[first] + ":" + self._names[second])
        return Block.one_group(products - products.mean(axis=0), interacts, names)

    def _action_products(self) -> list[Block]:
        """The last action times the state, and each action times what it was based on."""
        lag, variables = self.inputs.lag, self.inputs.columns.variables
        leading = {variables[j].column for j in np.flatnonzero(self._state)}
        sought = np.array([v.column in leading for v in variables], dtype=bool)
        fixed = self._state & np.array([v.role == "baseline" for v in variables], dtype=bool)
        lags = np.unique(lag[self.inputs.is_action & self._kept & (lag > 0)])
        pairs = [(self._actions(1), self._state)]
        # The first step comes early in the queue, since early treatment often has lasting effects.
        for k in dict.fromkeys([*lags[:1], *lags[-1:], *lags[:3]]):
            partners = (sought & (lag == k)) | self._actions(k + 1) | (fixed & (k > 1))
            pairs.append((self._actions(k), partners))
        blocks, room = [], MOST_PRODUCTS
        for position, (actions, partners) in enumerate(pairs):
            if (cost := actions.sum() * partners.sum()) <= room:
                blocks.append(self._products(actions, partners, position < 3))
                room -= cost
        return blocks

    def _surface(self, chosen: Bools, n_landmarks: int) -> Block:
        features = nystrom(self._x[:, chosen], self.inputs.columns.continuous[chosen], n_landmarks)
        return Block.one_group(features, True)
