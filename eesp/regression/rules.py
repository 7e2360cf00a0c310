"""The design rules of Orujov's section 4.7, as functions."""

import math
from typing import Any

from eesp._core.validation import require_between, require_choice, require_count, require_number
from eesp.regression.replicates import is_affordable


def smallest_subsample(smallest_share: float, n_covariates: int = 1) -> int:
    """The subsample size at which the smallest group expects enough rows to be admissible.

    >>> smallest_subsample(0.3)
    10
    """
    require_between("smallest_share", smallest_share, 0, 1)
    require_count("n_covariates", n_covariates, 0)
    return math.ceil(round((n_covariates + 2) / smallest_share, 9))


def largest_subsample(contamination: float, accuracy: float = 1.0, n: int | None = None) -> int:
    """The largest subsample for which Proposition 4.24 guarantees the vote; 0 if there is none.

    ``accuracy`` is that of a replicate on clean data. With ``n``, the chance of a clean subsample
    is exact; without, it is its limit for many rows.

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
    outliers, chance = math.ceil(round(contamination * n, 9)), accuracy
    m = 0
    while (chance := chance * (n - outliers - m) / (n - m)) > 0.5:
        m += 1
    return m


def subsample_window(
    smallest_share: float, contamination: float, accuracy: float = 1.0, n_covariates: int = 1
) -> range:
    """The subsample sizes that are both large enough and clean enough. It may be empty.

    >>> list(subsample_window(0.5, 0.05, accuracy=0.8))
    [6, 7, 8, 9]
    """
    smallest = smallest_subsample(smallest_share, n_covariates)
    return range(smallest, largest_subsample(contamination, accuracy) + 1)


def ensemble_size(n_units: int, margin: float = 0.1, risk: float = 0.05) -> int:
    """Replicates enough to get, except with probability ``risk``, every unit right at which a
    replicate is right with probability at least 1/2 + ``margin`` (Corollary 4.5).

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

    ``goal`` is "minimum" (the least-squares optimum), "stability" (vote shares) or "outliers".
    ``smallest_share`` defaults to equal groups.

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
