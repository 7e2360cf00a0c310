"""The public estimator for clusterwise regression."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from eesp import validation
from eesp.jit import Floats
from eesp.regression.groups import Fit, criterion
from eesp.regression.methods import METHODS, Settings, run_method
from eesp.regression.scaling import estimable, standardise


class ClusterwiseRegression(RegressorMixin, BaseEstimator):
    """Split rows into groups that each follow their own linear regression."""

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        method: str = "auto",
        subsample_size: int | None = None,
        n_replicates: int = 100,
        n_pilots: int = 10,
        micro_solver: str = "auto",
        polish: bool = False,
        max_passes: int = 1,
        n_stages: int = 10,
        sharpness: float = 3.0,
        trim: float = 0.25,
        reweight: bool = True,
        n_starts: int | None = None,
        time_limit: float | None = 60.0,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.subsample_size = subsample_size
        self.n_replicates = n_replicates
        self.n_pilots = n_pilots
        self.micro_solver = micro_solver
        self.polish = polish
        self.max_passes = max_passes
        self.n_stages = n_stages
        self.sharpness = sharpness
        self.trim = trim
        self.reweight = reweight
        self.n_starts = n_starts
        self.time_limit = time_limit
        self.random_state = random_state

    def _settings(self) -> Settings:
        validation.require_choice("method", self.method, METHODS)
        validation.require_choice("micro_solver", self.micro_solver, ("auto", "exact", "local"))
        for name in ("n_clusters", "n_replicates", "n_pilots", "max_passes", "n_stages"):
            validation.require_count(name, getattr(self, name))
        for name in ("subsample_size", "n_starts"):
            if getattr(self, name) is not None:
                validation.require_count(name, getattr(self, name))
        validation.require_number("sharpness", self.sharpness)
        validation.require_number("trim", self.trim, 0, 0.5)
        if self.time_limit is not None:
            validation.require_number("time_limit", self.time_limit)
        return Settings(*(getattr(self, name) for name in Settings._fields))

    def fit(self, X: Any, y: Any) -> Self:
        settings, K = self._settings(), int(self.n_clusters)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_all_finite=False)
        names = validation.column_names(self)
        validation.require_finite(X, names)
        needed = K * (X.shape[1] + 2)
        if len(y) < needed:
            raise ValueError(f"{K} groups need at least {needed} rows; got n_samples={len(y)}.")
        scaling, data = standardise(X, y, True)
        for j in np.flatnonzero(~scaling.kept):
            warnings.warn(f"Column {names[j]!r} is redundant and was left out.", stacklevel=2)
        needed = K * (len(data) - 1) + 1
        if (distinct := validation.count_distinct(data.T, needed)) < needed:
            raise ValueError(f"Too few distinct points: {distinct}, where {needed} are needed.")
        rng = validation.generator(self.random_state)
        fit, solution = run_method(data, None, K, settings, rng)
        order = np.lexsort(np.round(fit.theta, 6).T[::-1])
        fit = Fit(
            np.argsort(order)[fit.labels],
            fit.theta[order],
            fit.flagged,
            None if fit.shares is None else fit.shares[:, order],
        )
        self.n_clusters_, self.labels_, self.shares_ = K, fit.labels, fit.shares
        self.outliers_ = np.zeros(len(y), bool) if fit.flagged is None else fit.flagged
        self.intercept_, self.coef_ = scaling.coefficients(fit.theta)
        members = (self.labels_ == np.arange(K)[:, None]) & ~self.outliers_
        squares = (data[-1] - fit.theta @ data[:-1]) ** 2
        freedom = members.sum(1) - [estimable(data, row * 1.0).sum() for row in members]
        self.scales_ = scaling.scales[-1] * np.sqrt((squares * members).sum(1) / freedom.clip(1))
        self.weights_ = members.sum(1) / members.sum()
        self.criterion_ = scaling.scales[-1] ** 2 * criterion(data, fit.labels)
        self.status_ = "heuristic"
        if solution is not None:
            self.status_ = "optimal" if solution.complete else "incomplete"
        return self

    def predict_groups(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_

    def predict(self, X: Any) -> Floats:
        return self.predict_groups(X) @ self.weights_

    def plot(self, X: Any, y: Any, ax: Any = None) -> Any:
        from eesp.plots.regression import Picture, draw

        picture = Picture(X, y, self.predict_groups(X), self.labels_, self.outliers_)
        return draw(picture, "x" if X.shape[1] == 1 else None, "y", ax)
