"""The public estimator for clusterwise regression."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from eesp._core import validation
from eesp._core.jit import Flags, Floats, Ints
from eesp.regression.groups import Fit
from eesp.regression.methods import METHODS, Settings, fit_model
from eesp.regression.model import Model
from eesp.regression.scaling import group_factors, standardise
from eesp.regression.uncertainty import Resampler

MAX_ROWS, MAX_COVARIATES, MAX_CLUSTERS = 20_000_000, 100, 20


class ClusterwiseRegression(RegressorMixin, BaseEstimator):
    """Split rows into groups that each follow their own linear regression.

    The result does not depend on the units of any column nor, with an intercept, on its origin.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of groups. "auto" chooses it, up to 10, and needs the default method.
    method : str
        "auto" is robust to outliers and needs no tuning; it ignores the parameters from
        ``subsample_size`` to ``time_limit``. "exact" minimises the least-squares criterion with
        a certificate. The rest are those of Orujov's paper: "vote", "mean", "median" and "select"
        (Algorithm 1), "adaptive" (Algorithm 2), and the competitors "alternation", "em",
        "trimmed" and "trimmed-select".
    fit_intercept : bool
    subsample_size : int
        Rows in a replicate; by default two more for each group than it has coefficients.
    n_replicates, n_pilots : int
        Replicates that are combined, and that compete to be the reference for alignment.
    micro_solver : "auto", "exact" or "local"
        "auto" is exact unless the default subsample is too large for that.
    polish : bool
        Finish Algorithm 1 by alternation.
    max_passes : int
        Repeat Algorithm 1 from its own result while that lowers the criterion.
    n_stages : int
        Of Algorithm 2.
    sharpness : float
        λ in Algorithm 2's weights: 0 is a plain vote, and ``np.inf`` takes the best replicate.
    trim : float
        The share of rows that the trimmed methods leave out.
    reweight : bool
        Follow "trimmed" by two cycles of reweighting.
    n_starts : int
        For "alternation" (100), "em" (10), "trimmed" (200) and local micro-solves (5).
    time_limit : float or None
        Seconds, after which "exact" returns its best partition as "incomplete".
    random_state : int, Generator or None

    Attributes
    ----------
    intercept_ : (K,) floats
    coef_ : (K, p) floats
        Groups are in order of their height at the median covariates. A coefficient that a
        group's rows cannot determine is 0, and is named in a warning.
    estimable_ : (K, p) bools
    labels_ : (n,) ints
        The group of every row, outliers included.
    outliers_ : (n,) bools
    scales_ : (K,) floats
        Residual standard deviations.
    weights_ : (K,) floats
        The groups' shares of the rows that are not outliers.
    shares_ : (n, K) floats or None
        The replicates' votes, for the methods that have them.
    n_clusters_ : int
    criterion_ : float
        The residual sum of squares of least squares in each group of ``labels_``.
    status_ : "optimal", "incomplete" or "heuristic"
        "optimal" certifies that no partition's criterion is lower by one part in 10¹⁰.
    lower_bound_ : float
        No partition has a lower criterion. It is 0 for the heuristics.

    Examples
    --------
    >>> import numpy as np
    >>> from eesp import ClusterwiseRegression
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 200)
    >>> y = np.where(np.arange(200) % 2, 2 * x, 30 - x) + rng.normal(0, 0.3, 200)
    >>> y[:10] += 100
    >>> fit = ClusterwiseRegression(2).fit(x[:, None], y)
    >>> fit.coef_.round(1).tolist(), int(fit.outliers_.sum())
    ([[2.0], [-1.0]], 10)
    """

    labels_: Ints
    outliers_: Flags
    shares_: Floats | None

    def __init__(
        self,
        n_clusters: int | str = 2,
        *,
        method: str = "auto",
        fit_intercept: bool = True,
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
        self.fit_intercept = fit_intercept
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
        if not (isinstance(self.n_clusters, str) and self.n_clusters == "auto"):
            validation.require_count("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        for name in ("n_replicates", "n_pilots", "max_passes", "n_stages"):
            validation.require_count(name, getattr(self, name), 1, 1_000_000)
        for name in ("subsample_size", "n_starts"):
            if getattr(self, name) is not None:
                validation.require_count(name, getattr(self, name))
        validation.require_number("sharpness", self.sharpness)
        validation.require_number("trim", self.trim, 0, 0.5)
        if self.time_limit is not None:
            validation.require_number("time_limit", self.time_limit)
        return Settings(*(getattr(self, name) for name in Settings._fields))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit covariates ``X``, shape (n, p), and a response ``y``.

        Only the ratios of the weights matter. A row of weight 0 gets a group and has no influence.
        """
        settings, K = self._settings(), None if self.n_clusters == "auto" else int(self.n_clusters)
        X = validation.checked_matrix(self, X, reset=True)
        validation.require_size(X.shape, MAX_ROWS, MAX_COVARIATES)
        self._response = str(getattr(y, "name", None) or "y")
        y = validation.checked_response(y, len(X), self._response)
        weights = validation.checked_weights(sample_weight, len(X))
        used = slice(None) if weights is None or weights.all() else weights > 0
        unit = 1.0 if weights is None else weights[used].mean()
        weights = None if weights is None or not np.ptp(weights[used]) else weights[used] / unit

        data = self._standardised(X[used], y[used], K or 1)
        fit, model, solution = fit_model(
            data, weights, K, settings, validation.generator(self.random_state)
        )
        order = np.lexsort(np.round(fit.theta, 6).T[::-1])
        self._model = model = model._replace(groups=model.groups[order])
        self._resampler = Resampler(data, weights, model, settings)
        self._describe_groups(model)
        self._label_rows(fit, order)
        self.criterion_ = float(unit * self._scaling.scales[-1] ** 2 * self._inspect(data, weights))
        self.status_, self.lower_bound_ = "heuristic", 0.0
        if solution is not None:
            self.status_ = "optimal" if solution.complete else "incomplete"
            self.lower_bound_ = self.criterion_ * (solution.lower_bound / (solution.value or 1))
        if not isinstance(used, slice):
            everyone = model.classify(self._scaling.design(X, y))
            assert everyone.flagged is not None
            everyone.labels[used], everyone.flagged[used] = self.labels_, self.outliers_
            self.labels_, self.outliers_, self.shares_ = everyone.labels, everyone.flagged, None
        return self

    def _standardised(self, X: Floats, y: Floats, K: int) -> Floats:
        d = X.shape[1] + bool(self.fit_intercept)
        if len(y) < K * (d + 1):
            raise ValueError(
                f"{K} group(s) with {d} coefficient(s) each need at least {K * (d + 1)} rows; "
                f"got n_samples={len(y)}."
            )
        self._scaling, data = standardise(X, y, bool(self.fit_intercept))
        if len(data) == 1:
            raise ValueError("Every covariate is zero and there is no intercept: nothing to fit.")
        needed = K * (len(data) - 1) + (K > 1)
        if (distinct := validation.count_distinct(data.T, needed)) < needed:
            raise ValueError(
                f"Too few distinct points: {distinct}, where {K} groups need {needed}."
            )
        for name in np.array(validation.column_names(self), dtype=object)[~self._scaling.kept]:
            reason = "it is constant, or follows from the columns before it"
            warnings.warn(f"Column {name!r} is redundant and was left out: {reason}.", stacklevel=3)
        return data

    def _describe_groups(self, model: Model) -> None:
        self.n_clusters_, self.weights_ = len(model.groups), model.sizes / model.sizes.sum()
        self.intercept_, self.coef_ = self._scaling.coefficients(model.theta)
        self.scales_ = self._scaling.scales[-1] * np.where(model.scales > 1e-8, model.scales, 0.0)

    def noise_factors(self, X: Any) -> Floats:
        """What multiplies ``scales_`` at each row: 1, unless the default found growing noise."""
        data, fan = self._data(X, None), self._model.fan
        return fan.factors(data) if fan else np.ones(data.shape[1])

    def _label_rows(self, fit: Fit, order: Any) -> None:
        self.labels_ = order.argsort().take(fit.labels, out=fit.labels)
        self.outliers_ = np.zeros(len(fit.labels), bool) if fit.flagged is None else fit.flagged
        self.shares_ = None if fit.shares is None else fit.shares[:, order]

    def _inspect(self, data: Floats, weights: Floats | None) -> float:
        """Find what each group's rows cannot determine. Returns the criterion."""
        rss, ranks = group_factors(data, self.labels_, self.n_clusters_, weights)
        if self.outliers_.any() and len(data) > 3:
            kept = np.where(self.outliers_, -1, self.labels_)
            ranks = group_factors(data, kept, self.n_clusters_, weights)[1]
        self.estimable_ = np.zeros(self.coef_.shape, dtype=bool)
        self.estimable_[:, self._scaling.kept] = ranks[:, int(self._scaling.intercept) :]
        names = validation.column_names(self)
        for k in np.flatnonzero(np.bincount(self.labels_, minlength=self.n_clusters_) == 0):
            warnings.warn(f"Group {k} has no rows: the data may hold fewer groups.", stacklevel=3)
        for k, j in np.argwhere(
            self._scaling.kept & ~self.estimable_ & ranks.any(axis=1, keepdims=True)
        ):
            reason = "it does not vary there, apart from the other columns"
            warnings.warn(f"{names[j]!r} cannot be estimated in group {k}: {reason}.", stacklevel=3)
        return rss

    def _data(self, X: Any, y: Any) -> Floats:
        check_is_fitted(self)
        X = validation.checked_matrix(self, X)
        return self._scaling.design(
            X, None if y is None else validation.checked_response(y, len(X))
        )

    def _fitted(self, data: Floats) -> Floats:
        return (self._model.theta @ data[:-1]).T * self._scaling.scales[-1] + self._scaling.centres[
            -1
        ]

    def predict_groups(self, X: Any) -> Floats:
        """What each group predicts for each row, shape (n, K)."""
        return self._fitted(self._data(X, None))

    def predict(self, X: Any, y: Any = None) -> Floats:
        """Without ``y``, the mean of the groups' predictions, weighted by their probabilities at
        those covariates. With ``y``, the prediction of each row's most probable group."""
        data = self._data(X, y)
        if y is None:
            return (self._fitted(data) * self._model.prior_shares(data)).sum(axis=1)
        return self._fitted(data)[np.arange(data.shape[1]), self._model.classify(data).labels]

    def membership(self, X: Any, y: Any) -> Floats:
        """The probability of each group for each row, shape (n, K), supposing it is no outlier.

        It uses the groups' weights and scales. The least-squares methods do not, so their
        ``labels_`` can differ from the most probable group.
        """
        data = self._data(X, y)
        return self._model.memberships(data)

    def stability(self, X: Any, y: Any) -> Floats:
        """For each row, the share of refits to random halves of the data that agree on its
        group."""
        data = self._data(X, y)
        return self._resampler.stability(data)

    def intervals(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, shape (K, p + 1, 2), for the intercept and then each slope.

        They come from a bootstrap that regroups the rows, so they allow for the uncertain grouping.
        """
        check_is_fitted(self)
        validation.require_between("level", level, 0, 1)
        errors = (self._resampler.deviations @ self._scaling.to_user_units).std(axis=0, ddof=1)
        sizes = self._model.sizes[:, None]
        freedom = np.maximum(sizes - self._model.theta.shape[1], 1)
        reach = errors * np.sqrt(sizes / freedom) * stdtrit(freedom, (1 + level) / 2)
        reach[self.scales_ == 0] = 0.0
        reach[:, 1:][~self.estimable_] = np.nan
        return np.column_stack([self.intercept_, self.coef_])[..., None] + reach[..., None] * [
            -1,
            1,
        ]

    def diagnosis(self) -> dict[str, Any]:
        """How far to trust the groups.

        For the least sure group, "stability" is its rows' mean ``stability`` and "separation" their
        mean ``membership``. The fit is "stable" if these reach 0.75 and 0.7.
        """
        check_is_fitted(self)
        stable, sure = self._resampler.overall if self.n_clusters_ > 1 else (1.0, 1.0)
        return {"stable": stable >= 0.75 and sure >= 0.7, "stability": stable, "separation": sure}

    def summary(self) -> str:
        """Coefficients with 95% intervals, sizes, scales, the outliers and the diagnosis."""
        from eesp.regression.summary import summarise

        check_is_fitted(self)
        return summarise(self, self._response, self._model.fan is not None)

    def plot(self, X: Any, y: Any, ax: Any = None, against: Any = None) -> Any:
        """Draw rows with their groups and outliers: the lines, or with several covariates the
        residuals. If they are all functions of one variable, pass it as ``against`` to see curves.
        Returns the matplotlib axes."""
        from eesp.regression.plot import Picture, draw

        data, names = self._data(X, y), validation.column_names(self)
        labels, _, outliers, _ = self._model.classify(data)
        if self.method != "auto" and np.array_equal(data, self._resampler.data):
            labels, outliers = self.labels_, self.outliers_
        assert outliers is not None
        x_name = names[0] if hasattr(self, "feature_names_in_") else "x"
        if against is not None:
            X, x_name = (
                np.reshape(np.asarray(against), (len(labels), 1)),
                str(getattr(against, "name", "x")),
            )
        X = np.asarray(X, float)
        picture = Picture(X, np.asarray(y, float).ravel(), self._fitted(data), labels, outliers)
        return draw(picture, x_name if X.shape[1] == 1 else None, self._response, ax)
