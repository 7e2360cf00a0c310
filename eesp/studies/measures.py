"""How close a fit is to the truth or to another fit, and how long it took."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.replicates import align

Result = TypeVar("Result")
# A method attains a reference criterion when it is within this share of it.
ATTAINED = 1e-9


def _contingency(labels: Ints, others: Ints) -> Ints:
    """The square table of how many units have each pair of labels."""
    size = max(labels.max(), others.max()) + 1
    return np.bincount(labels * size + others, minlength=size * size).reshape(size, size)


def relabel(labels: Ints, target: Ints) -> Ints:
    """The same partition, with its groups numbered to agree most with ``target``."""
    _, new_numbers = linear_sum_assignment(_contingency(labels, target), maximize=True)
    return new_numbers[labels]


def agreement(labels: Ints, others: Ints, among: Flags | None = None) -> float:
    """The share of units on which two partitions agree, at the best matching of their groups."""
    if among is not None:
        labels = labels[among]
        others = others[among]
    return float((relabel(labels, others) == others).mean())


def variation_of_information(labels: Ints, others: Ints) -> float:
    """The distance 2 H(A, B) - H(A) - H(B) between two partitions, in bits."""
    joint = _contingency(labels, others) / len(labels)

    def entropy(shares: Floats) -> float:
        return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())

    return max(2 * entropy(joint) - entropy(joint.sum(axis=0)) - entropy(joint.sum(axis=1)), 0.0)


def parameter_error(theta: Floats, truth: Floats) -> float:
    """The largest error in any coefficient, once the groups are matched."""
    return float(np.abs(align(theta[None], truth)[0] - truth).max())


def area_under_roc(scores: Floats, positive: Flags) -> float:
    """The chance that a positive unit outscores a negative one; a tie counts half."""
    differences = scores[positive, None] - scores[~positive]
    return float((np.sign(differences).mean() + 1) / 2)


def timed(function: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """A call's result, and the processor seconds that this thread spent on it."""
    start = time.thread_time()
    result = function(*arguments)
    return result, time.thread_time() - start
