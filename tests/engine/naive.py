"""The estimators again, slowly, from the frame and the equations. Nothing here uses baldtr.

A regime is `policy(rows, natural action)`, which gives rows × actions probabilities.
"""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

PROPENSITY, CENSORING, OUTCOME = "A ~ x", "~ x", "R ~ z + x * factor(A)"


@dataclass(eq=False)
class Gate:
    """A point at which those who pass must stand in for all who arrive. Rows are indexed by id."""

    kind: str
    rows: pd.DataFrame
    losses: list
    reward: pd.Series | float
    parent: "Gate | None"

    @cached_property
    def passes(self):
        return ~sum(self.losses, np.zeros(len(self.rows))).astype(bool)


def with_lags(frame):
    frame = frame.sort_values(["id", "t"])
    lags = {f"{c}_lag{k}": frame.groupby("id")[c].shift(k) for c in "xAR" for k in (1, 2)}
    return frame.assign(**lags).set_index("id")


def solve(gram, pull, total, mass, anchor, penalty):
    """min w'Kw − 2b'w + λ Σ (w − anchor)² / mass, over w ≥ 0 with the given total."""
    w = cp.Variable(len(pull))
    objective = cp.quad_form(w, cp.psd_wrap(gram)) - 2 * pull @ w
    objective += penalty * cp.sum_squares((w - anchor) / np.sqrt(mass))
    problem = cp.Problem(cp.Minimize(objective), [w >= 0, cp.sum(w) == total])
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-13)
    return w.value.clip(0)


def papers_kernel(gate, action, other):
    """exp(−‖x − x′‖²), between rows that agree on this action and the last."""
    x = gate.rows[["x", "z", *["R"] * (gate.kind == "return")]].fillna(0).to_numpy(float)
    last = gate.rows["A_lag1"].fillna(0).to_numpy()
    same = (action[:, None] == other) & (last[:, None] == last)
    return same * np.exp(-((x[:, None] - x) ** 2).sum(axis=2))


class Naive:
    def __init__(self, cohort, policy, kernel=papers_kernel, penalty=1.0, slopes=("x",)):
        arguments, frame = cohort.arguments, with_lags(cohort.frame)
        weight = frame["s"] if "sampling_weight" in arguments else 1.0
        frame["s"] = weight
        frame["s"] /= frame.loc[frame.t == 1, "s"].mean()
        frame["free"] = frame.decides & ~((frame.A_lag1 == 1) & ("absorbing" in arguments))
        self.start, self.arms = frame.loc[frame.t == 1, "s"], int(frame.A.max()) + 1
        self.restricted, self.is_risk = "allowed" in arguments, "event" in arguments
        self.policy, self.kernel, self.penalty, self.slopes = policy, kernel, penalty, list(slopes)
        self.gates = []
        last = None
        for t, rows in frame.groupby("t"):
            early = rows.A.isna()
            if early.any():
                last = self._add("attend", rows, [rows.lost & early, rows.moved & early], 0.0, last)
            rows = rows[~early]
            kept = rows[~(rows.lost | rows.moved)]
            gaps = kept.R.isna()
            reward = 0.0 if gaps.any() else rows.R.fillna(0)
            last = self._add("decide", rows, [rows.lost, rows.moved], reward, last)
            if gaps.any():
                self._add("report", kept, [gaps], kept.R.fillna(0), last)
            alive = kept[~kept.ended & ~(self.is_risk & (kept.R == 1))]
            gone = pd.Series(~alive.index.isin(frame.index[frame.t == t + 1]), alive.index)
            if t < frame.t.max() and gone.any():
                last = self._add("return", alive, [gone], 0.0, last)

    def _add(self, kind, rows, losses, reward, parent):
        self.gates.append(Gate(kind, rows, [one.to_numpy() for one in losses], reward, parent))
        return self.gates[-1]

    def taken(self, gate):
        return gate.rows.A.to_numpy(int) if gate.kind != "attend" else np.zeros(len(gate.rows), int)

    def wanted(self, gate, natural=None):
        own = np.eye(self.arms)[self.taken(gate)]
        if gate.kind != "decide":
            return own
        given = self.policy(gate.rows, self.taken(gate) if natural is None else natural)
        return np.where(gate.rows.free.to_numpy()[:, None], given, own)

    def _columns(self, rows):
        return np.column_stack([np.ones(len(rows)), rows[self.slopes]])

    def _propensities(self, rows):
        x, taken = self._columns(rows), rows.A.to_numpy(int)
        if self.arms == 2:
            p = sm.GLM(taken, x, sm.families.Binomial(), freq_weights=rows.s).fit().predict(x)
            return np.column_stack([1 - p, p])
        barred = np.outer(self.restricted & ~rows.eligible, np.arange(self.arms) == self.arms - 1)

        def scores(beta):
            free = np.column_stack([np.zeros(len(x)), x @ beta.reshape(x.shape[1], -1)])
            return np.where(barred, -np.inf, free)

        def loss(beta):
            return -rows.s.to_numpy() @ log_softmax(scores(beta), 1)[np.arange(len(x)), taken]

        start = np.zeros(x.shape[1] * (self.arms - 1))
        return softmax(scores(minimize(loss, start, jac="3-point", tol=1e-9).x), 1)

    @cached_property
    def ratios(self):
        ratios = {}
        for gate in self.gates:
            rows, ratio = gate.rows, 1.0 * gate.passes
            at_risk = np.ones(len(rows), dtype=bool)
            for lost in filter(np.any, gate.losses):
                x, family = self._columns(rows[at_risk]), sm.families.Binomial()
                fit = sm.GLM(1.0 * lost[at_risk], x, family, freq_weights=rows.s[at_risk]).fit()
                ratio[at_risk] /= 1 - fit.predict(x)
                at_risk &= ~lost
            if gate.kind == "decide":
                free, taken = rows.free.to_numpy(), self.taken(gate)
                chances = np.eye(self.arms)[taken]
                chances[free] = self._propensities(rows[free])
                under_regime = sum(
                    chances[:, [a]] * self.wanted(gate, np.full(len(rows), a))
                    for a in range(self.arms)
                )
                own = (np.arange(len(rows)), taken)
                ratio *= under_regime[own] / chances[own]
            ratios[gate] = pd.Series(ratio, rows.index)
        return ratios

    def forward(self, weigh):
        """Everyone's weight at each gate. Those who no longer arrive keep their last."""
        weights = {None: self.start}
        for gate in self.gates:
            before = weights[gate.parent]
            weights[gate] = before.copy()
            weights[gate].loc[gate.rows.index] = weigh(gate, before[gate.rows.index])
        return weights

    def _kernel_terms(self, gate, incoming):
        taken, target = self.taken(gate), incoming.to_numpy()[:, None] * self.wanted(gate)
        each = [np.full(len(taken), a) for a in range(self.arms)]
        pull = sum(self.kernel(gate, taken, a) @ target[:, a[0]] for a in each)
        constant = sum(target[:, a[0]] @ self.kernel(gate, a, a) @ target[:, a[0]] for a in each)
        return self.kernel(gate, taken, taken), pull, constant

    def balance(self, gate, incoming, anchor):
        (gram, pull, _), on = self._kernel_terms(gate, incoming), gate.passes
        weights, mass = np.zeros(len(on)), gate.rows.s.to_numpy()
        weights[on] = solve(
            gram[np.ix_(on, on)], pull[on], incoming.sum(), mass[on], anchor[on], self.penalty
        )
        return weights

    def imbalance(self, gate, incoming, weights):
        gram, pull, constant = self._kernel_terms(gate, incoming)
        return np.sqrt(weights @ gram @ weights - 2 * pull @ weights + constant) / len(self.start)

    @cached_property
    def inverse(self):
        return self.forward(lambda gate, incoming: incoming * self.ratios[gate])

    @cached_property
    def stepwise(self):
        def weigh(gate, incoming):
            sampling = gate.rows.s
            return incoming * self.balance(gate, sampling, np.zeros(len(sampling))) / sampling

        return self.normalised(self.forward(weigh))

    @cached_property
    def carried(self):
        def weigh(gate, incoming):
            return self.balance(gate, incoming, self.inverse[gate][gate.rows.index].to_numpy())

        return self.forward(weigh)

    @cached_property
    def whole_trajectory(self):
        product = pd.concat([self.start, *self.ratios.values()], axis=1).prod(axis=1)
        return dict.fromkeys(self.gates, product)

    @staticmethod
    def normalised(weights):
        return {gate: one / one.mean() for gate, one in weights.items()}

    def weighted_mean(self, weights):
        return sum((weights[gate] * gate.reward).sum() for gate in self.gates) / len(self.start)

    def regress(self, gate, response):
        """Q̂ at the action taken, and averaged over the regime's."""
        x, z = gate.rows.x.to_numpy(), gate.rows.z.to_numpy()

        def design(action):
            arm = np.eye(self.arms)[action] if gate.kind != "attend" else np.ones((len(x), 1))
            return np.column_stack([z, arm, arm * x[:, None]])

        family = sm.families.Binomial() if self.is_risk else sm.families.Gaussian()
        on, observed = gate.passes, design(self.taken(gate))
        if not response.any():
            return response, response
        fit = sm.GLM(response[on], observed[on], family, freq_weights=gate.rows.s[on]).fit()
        each = np.column_stack([fit.predict(design(np.full(len(x), a))) for a in range(self.arms)])
        return fit.predict(observed), (each * self.wanted(gate)).sum(axis=1)

    def augmented(self, weights, regress=None):
        """The g-formula, plus the weighted residuals if there are weights."""
        to_go = {gate: pd.Series(gate.reward, gate.rows.index) for gate in self.gates}
        to_go[None], correction = 0 * self.start, 0.0
        for gate in reversed(self.gates):
            fitted, value = (regress or self.regress)(gate, to_go[gate].to_numpy())
            if weights:
                correction += (weights[gate] * (to_go[gate] - fitted)).sum()
            to_go[gate.parent].loc[gate.rows.index] += value
        return (self.start @ to_go[None] + correction) / len(self.start)
