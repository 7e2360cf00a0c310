"""The design rules of Orujov's section 4.7, as functions."""

import math
from typing import Any

from eesp._core.validation import require_between, require_choice, require_count, require_number
from eesp.regression.replicates import is_affordable


def smallest_subsample(smallest_share: float, n_covariates: int = 1) -> int:
    """The subsample size at which the smallest group expects enough rows to be admissible.

    Parameters
    ----------
    smallest_share : float
        The smallest group's share of the rows, between 0 and 1.
    n_covariates : int
        The number of covariates, not counting the intercept.

    Examples
    --------
    >>> from eesp.regression.rules import smallest_subsample
    >>> smallest_subsample(0.3)
    10
    """
    require_between("smallest_share", smallest_share, 0, 1)
    require_count("n_covariates", n_covariates, 0)
    return math.ceil(round((n_covariates + 2) / smallest_share, 9))


def largest_subsample(contamination: float, accuracy: float = 1.0, n: int | None = None) -> int:
    """The largest subsample for which Proposition 4.24 guarantees the vote; 0 if there is none.

    Parameters
    ----------
    contamination : float
        The share of the rows that are outliers, between 0 and 1.
    accuracy : float
        The probability that a replicate from a subsample with no outlier labels a row rightly.
    n : int or None
        The number of rows. With it, the chance of a subsample with no outlier is exact; without,
        it is its limit for many rows.

    Examples
    --------
    >>> from eesp.regression.rules import largest_subsample
    >>> largest_subsample(0.05, accuracy=0.9)
    11
    """
    require_between("contamination", contamination, 0, 1)
    require_number("accuracy", accuracy, 0, 1)
    if accuracy <= 0.5:
        return 0
    if n is None:
        return math.ceil(math.log(2 * accuracy) / -math.log1p(-contamination)) - 1
    require_count("n", n)
    n_clean = n - math.ceil(round(contamination * n, 9))
    m = 0
    chance = accuracy * n_clean / n  # that m + 1 rows are all clean, and their replicate is right
    while chance > 0.5:
        m += 1
        chance = chance * (n_clean - m) / (n - m)
    return m


def subsample_window(
    smallest_share: float, contamination: float, accuracy: float = 1.0, n_covariates: int = 1
) -> range:
    """The subsample sizes that are both large enough and clean enough. It may be empty.

    Parameters
    ----------
    smallest_share : float
        The smallest group's share of the rows, between 0 and 1.
    contamination : float
        The share of the rows that are outliers, between 0 and 1.
    accuracy : float
        The probability that a replicate from a subsample with no outlier labels a row rightly.
    n_covariates : int
        The number of covariates, not counting the intercept.

    Examples
    --------
    >>> from eesp.regression.rules import subsample_window
    >>> list(subsample_window(0.5, 0.05, accuracy=0.8))
    [6, 7, 8, 9]
    """
    smallest = smallest_subsample(smallest_share, n_covariates)
    return range(smallest, largest_subsample(contamination, accuracy) + 1)


def ensemble_size(n_units: int, margin: float = 0.1, risk: float = 0.05) -> int:
    """Replicates enough to get, except with probability ``risk``, every unit right at which a
    replicate is right with probability at least 1/2 + ``margin`` (Corollary 4.5).

    Parameters
    ----------
    n_units : int
        The number of units, or rows, that must all be right.
    margin : float
        How much better than a half a replicate's chance is at each, between 0 and 0.5.
    risk : float
        The accepted probability that the vote gets any of them wrong, between 0 and 1.

    Examples
    --------
    >>> from eesp.regression.rules import ensemble_size
    >>> ensemble_size(200)
    415
    """
    require_count("n_units", n_units)
    require_between("margin", margin, 0, 0.5)
    require_between("risk", risk, 0, 1)
    return math.ceil(math.log(n_units / risk) / (2 * margin**2))


def recommend(
    goal: str, n: int, n_clusters: int = 2, n_covariates: int = 1, smallest_share: float = 0.0
) -> dict[str, Any]:
    """Arguments for ``ClusterwiseRegression`` that follow the paper's six rules.

    Parameters
    ----------
    goal : "minimum", "stability" or "outliers"
        What is wanted: a low least-squares criterion, vote shares, or a fit that resists outliers.
    n : int
        The number of rows.
    n_clusters : int
        The number of groups, at least 2.
    n_covariates : int
        The number of covariates, not counting the intercept.
    smallest_share : float
        The smallest group's share of the rows. 0 stands for groups of equal size.

    Examples
    --------
    >>> from eesp.regression.rules import recommend
    >>> recommend("outliers", n=300)["method"]
    'adaptive'
    """
    methods: dict[str, dict[str, Any]] = {
        "minimum": {"method": "select", "polish": True},
        "stability": {"method": "vote"},
        "outliers": {"method": "adaptive", "sharpness": math.inf},
    }
    require_choice("goal", goal, methods)
    require_count("n_clusters", n_clusters, 2)
    require_number("smallest_share", smallest_share, 0, 1 / n_clusters)
    m = smallest_subsample(smallest_share or 1 / n_clusters, n_covariates)
    require_count("n", n, m)
    return methods[goal] | {
        "n_clusters": n_clusters,
        "subsample_size": m,
        "micro_solver": "exact" if is_affordable(n_clusters, n_covariates + 1, m) else "local",
        "n_replicates": ensemble_size(n),
    }
