"""Maximum likelihood by a general optimiser, which owes nothing to EM."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp


def maximise(log_likelihood, start):
    """The maximum and where it is, climbing from ``start``."""
    found = minimize(lambda p: -log_likelihood(p), start, method="BFGS", options={"gtol": 1e-4})
    return -found.fun, found.x


def standard_errors(log_likelihood, estimates, step=1e-3):
    """From the observed information, by central differences."""
    steps = step * np.eye(len(estimates))

    def curvature(a, b):
        same = log_likelihood(estimates + a + b) + log_likelihood(estimates - a - b)
        opposite = log_likelihood(estimates + a - b) + log_likelihood(estimates - a + b)
        return (same - opposite) / (4 * step**2)

    hessian = np.array([[curvature(a, b) for a in steps] for b in steps])
    return np.sqrt(np.diag(np.linalg.inv(-hessian)))


def mix(first, second, log_odds):
    """The log density of each unit, from those in two groups and the log odds of the second."""
    return logsumexp([first, second + log_odds], axis=0) - np.logaddexp(0, log_odds)
