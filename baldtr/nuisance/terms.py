"""The functions of history that the default models use, in groups that share a prior variance."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baldtr.arrays import Bools, Floats
from baldtr.nuisance.blocks import Block, Role
from baldtr.nuisance.inputs import StageInputs
from baldtr.nuisance.smooth import bends, without_line

# How many columns get each kind of term before the least relevant ones are passed over.
MOST_CURVED = 6
MOST_IN_WHOLE_HISTORY = 10
MOST_LINES = 24
MOST_LAGS = 60
MOST_PRODUCTS = 60
MOST_PAIRED = 5

QUARTILES = np.array([-0.67, 0, 0.67])


@dataclass(frozen=True, eq=False)
class Terms:
    inputs: StageInputs
    signals: Floats
    """What the terms are to predict; used only to rank columns where there are too many."""

    def for_choices(self) -> list[Block]:
        """Terms that grow no faster than a line, since an overshoot becomes a huge weight."""
        blocks = [*self._lines(), *self._action_products()]
        return [*blocks, *self._curves(), *self._state_surface(0.5)]

    def for_outcome(self) -> list[Block]:
        """The large blocks that seldom enter come last, where a fit without them skips them."""
        pairs = self._products(self._state, self._state, Role.CORE)
        blocks = [*self._lines(), *self._squares(), *self._action_products(), pairs]
        blocks += [*self._curves(), *self._state_surface(1), *self._corners()]
        own = self._kept & (self.inputs.lag >= 0) & self.inputs.individual
        whole = self._leading(own, MOST_IN_WHOLE_HISTORY, True)
        if (cells := self.inputs.cells) is not None:
            indicators = np.eye(cells.max() + 1)[cells]
            blocks.append(Block.one_group(indicators - indicators.mean(axis=0), Role.MODIFIER))
        elif (whole & ~self._state).any():
            blocks.append(self._surface(whole, 0.75, Role.CANDIDATE))
        return blocks

    def _curves(self) -> list[Block]:
        blocks = []
        for j in np.flatnonzero(self._curved & self.inputs.columns.continuous):
            values, name = self._x[:, j], self._names[j]
            role = Role.CORE if self._state[j] else Role.CANDIDATE
            pieces = bends(values, 3 if len(values) < 3000 else 5)
            blocks.append(Block.one_group(pieces, role, _numbered(f"bend in {name}", pieces)))
            if self._state[j]:
                ranks = without_line(self.inputs.scores(j)[:, None], values)
                blocks.append(Block.one_group(ranks, Role.CORE, [f"rank of {name}"]))
        return blocks

    def _corners(self) -> list[Block]:
        """For each pair of continuous state variables, products of soft steps at the quartiles."""
        columns = np.flatnonzero(
            self._leading(self._state & self.inputs.columns.continuous, MOST_PAIRED)
        )
        steps = [np.tanh(3 * (self.inputs.scores(j)[:, None] - QUARTILES)) for j in columns]
        steps = [one - one.mean(axis=0) for one in steps]
        blocks = []
        for first, second in combinations(steps, 2):
            products = (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)
            blocks.append(Block.one_group(products - products.mean(axis=0), Role.OPTIONAL))
        return blocks

    def _state_surface(self, detail: float) -> list[Block]:
        if not (self._state & self.inputs.columns.continuous).any():
            return []
        return [self._surface(self._state, detail, Role.CORE)]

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
        return ends | self._leading(~ends, MOST_LINES // 2, True)

    @cached_property
    def _state(self) -> Bools:
        """The leading baseline and current covariates."""
        return self._leading((self.inputs.lag == 0) & self.inputs.individual, MOST_CURVED, True)

    @cached_property
    def _curved(self) -> Bools:
        """The state, and the share of past steps on each action."""
        shares = self._leading((self.inputs.lag == -1) & self.inputs.is_action, 3)
        return self._state | shares

    def _actions(self, lag: int) -> Bools:
        return self.inputs.is_action & (self.inputs.lag == lag)

    def _columns(self, chosen: Bools, role: Role, *, apart: bool, squared: bool = False) -> Block:
        """With a variance for each variable if `apart`, and otherwise one for all."""
        values, names = self._x[:, chosen], self._names[chosen]
        if squared:
            values, names = (values**2 - 1) / np.sqrt(2), names + "^2"
        return Block(values, pd.factorize(names)[0] * apart, role, list(names))

    def _lines(self) -> list[Block]:
        current, last = self.inputs.lag == 0, self._actions(1)
        earlier = self._kept & ~current & ~last
        present = self._leading(current, MOST_LINES, True) & ~self._state
        past = self._leading(earlier, MOST_LINES, True)
        return [
            self._columns(self._state, Role.MODIFIER, apart=True),
            self._columns(last, Role.PAST, apart=True),
            self._columns(present, Role.CORE, apart=True),
            self._columns(past, Role.PAST, apart=True),
            self._columns(current & ~present & ~self._state, Role.ADDITIVE, apart=False),
            self._columns(earlier & ~past, Role.ADDITIVE, apart=False),
        ]

    def _squares(self) -> list[Block]:
        continuous = self.inputs.columns.continuous & self._kept & self.inputs.individual
        others = self._leading(continuous & ~self._state, MOST_LINES // 2)
        return [
            self._columns(continuous & self._state, Role.CORE, apart=True, squared=True),
            self._columns(others, Role.ADDITIVE, apart=True, squared=True),
        ]

    def _products(self, left: Bools, right: Bools, role: Role) -> Block:
        """Each product of two different variables, once."""
        wanted = np.outer(left, right)
        first, second = np.nonzero(np.triu(wanted | wanted.T))
        apart = self._names[first] != self._names[second]
        first, second = first[apart], second[apart]
        products = self._x[:, first] * self._x[:, second]
        names = list(self._names[first] + ":" + self._names[second])
        return Block.one_group(products - products.mean(axis=0), role, names)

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
                role = Role.CANDIDATE if position < 3 else Role.ADDITIVE
                blocks.append(self._products(actions, partners, role))
                room -= cost
        return blocks

    def _surface(self, chosen: Bools, detail: float, role: Role) -> Block:
        features = self.inputs.surface(chosen).features(detail)
        return Block.one_group(features, role, _numbered("smooth", features))


def _numbered(name: str, values: Floats) -> list[str]:
    return [f"{name} {number}" for number in range(1, values.shape[1] + 1)]
