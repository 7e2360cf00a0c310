"""Robust clusterwise regression and exact k-means."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eesp.kmeans.estimator import ExactKMeans
    from eesp.mixture.sampling import sample_partitions
    from eesp.regression.estimator import ClusterwiseRegression

__version__ = "0.2.0.dev0"
__all__ = ["ClusterwiseRegression", "ExactKMeans", "sample_partitions"]

_HOMES = {
    "ClusterwiseRegression": "eesp.regression.estimator",
    "ExactKMeans": "eesp.kmeans.estimator",
    "sample_partitions": "eesp.mixture.sampling",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `eesp --help` does not wait for numba and scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'eesp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
