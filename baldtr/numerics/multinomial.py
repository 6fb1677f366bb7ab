"""Logistic and multinomial regression by Newton's method, plain or with a learned ridge prior."""

from dataclasses import dataclass

import numpy as np

from baldtr.arrays import Bools, Floats
from baldtr.numerics.linalg import Cholesky, contrasts
from baldtr.numerics.prior import Prior

MAX_STEPS = 60
PRIOR_UPDATES = 8
# Keeps the information matrix invertible once separated rows no longer contribute to it.
DAMPING = 1e-13


@dataclass(frozen=True)
class Multinomial:
    """The log-odds of the classes are x · coefficients' · contrasts', up to a constant."""

    coefficients: Floats
    """Contrasts × columns."""
    probabilities: Floats
    information: Cholesky
    separated: bool


def class_probabilities(x: Floats, coefficients: Floats, allowed: Bools | None = None) -> Floats:
    # Classes run down the first axis, along which NumPy reduces quickly.
    scores = contrasts(len(coefficients) + 1) @ coefficients @ x.T
    if allowed is not None:
        scores = np.where(allowed.T, scores, -np.inf)
    odds = np.exp(scores - scores.max(axis=0))
    return (odds / odds.sum(axis=0)).T


def fit_multinomial(
    x: Floats,
    shares: Floats,
    weights: Floats,
    allowed: Bools | None = None,
    prior: Prior | None = None,
) -> Multinomial:
    """Fit to `shares`, rows × classes, which are indicators or fractions.

    Without a prior, `x` must have full rank. Under separation the probabilities go to their limits.
    """
    codes = contrasts(shares.shape[1])
    n_contrasts = codes.shape[1]
    coefficients = np.zeros((n_contrasts, x.shape[1]))
    probabilities = class_probabilities(x, coefficients, allowed)
    precision = prior.precision(prior.start()) if prior else np.zeros(x.shape[1])
    counts = shares * weights[:, None]

    def loss(probabilities: Floats, coefficients: Floats) -> float:
        log_likelihood = np.vdot(counts, np.log(np.maximum(probabilities, 1e-300)))
        return float(-log_likelihood + (precision * coefficients**2).sum() / 2)

    for iteration in range(MAX_STEPS):
        score = ((counts - probabilities * weights[:, None]) @ codes).T @ x
        score -= precision * coefficients
        information = Cholesky(
            _information(x, probabilities, weights, codes),
            np.tile(precision, n_contrasts) + DAMPING,
        )
        step = information.solve(score.ravel()).reshape(coefficients.shape)
        before, gain = loss(probabilities, coefficients), float(np.vdot(step, score))
        for _ in range(30):
            probabilities = class_probabilities(x, coefficients + step, allowed)
            if loss(probabilities, coefficients + step) <= before + 1e-9 * (before + 1):
                break
            step /= 2
        coefficients = coefficients + step
        if prior and iteration < PRIOR_UPDATES:
            root = information.inverse_root()
            spread = np.einsum("ij,ij->j", root, root).reshape(coefficients.shape)
            determined = np.maximum(1 - precision * spread, 0).sum(axis=0)
            precision = prior.precision(prior.update((coefficients**2).sum(axis=0), determined))
        elif gain < (1e-4 if prior else 1e-10):
            break
    # At a finite maximum the steps vanish; under separation they stay of order one.
    separated = prior is None and bool(np.abs(x @ step.T)[weights > 0].max(initial=0) > 0.05)
    return Multinomial(coefficients, probabilities, information, separated)


def _information(x: Floats, probabilities: Floats, weights: Floats, codes: Floats) -> Floats:
    n_contrasts, width = codes.shape[1], x.shape[1]
    if n_contrasts == 1:
        scaled = x * np.sqrt(4 * weights * probabilities[:, 0] * probabilities[:, 1])[:, None]
        return scaled.T @ scaled
    mean = probabilities @ codes
    matrix = np.empty((n_contrasts, width, n_contrasts, width))
    for j in range(n_contrasts):
        for k in range(j + 1):
            covariance = probabilities @ (codes[:, j] * codes[:, k]) - mean[:, j] * mean[:, k]
            matrix[j, :, k] = matrix[k, :, j] = x.T @ (x * (weights * covariance)[:, None])
    return matrix.reshape(n_contrasts * width, -1)
