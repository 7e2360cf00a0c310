"""The public estimator for clusterwise regression."""

import math
import sys
import warnings
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from eesp._core import validation
from eesp._core.jit import Flags, Floats, Ints
from eesp.regression import factors, summary
from eesp.regression.groups import fit_partition
from eesp.regression.likelihood.density import Rows
from eesp.regression.likelihood.model import Model, as_rows
from eesp.regression.methods import METHODS, SWITCHES, Outcome, Settings, fit_model
from eesp.regression.scaling import group_factors, standardise
from eesp.regression.uncertainty import Resampler

MAX_ROWS, MAX_COVARIATES, MAX_CLUSTERS = 20_000_000, 100, 20


def _arrangement(groups: Any, weights: Floats | None, n: int) -> tuple[Ints | None, Any]:
    """The subjects of the rows that count, and an index that puts each subject's rows together."""
    used = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
    if groups is None:
        return None, used
    subjects, rows = validation.checked_subjects(groups, n), np.arange(n)[used]
    rows = rows[subjects[rows].argsort(kind="stable")]
    return subjects[rows], rows


class ClusterwiseRegression(RegressorMixin, BaseEstimator):
    """Split rows into groups that each follow their own linear regression.

    The result does not depend on the units of any column nor, with an intercept, on its origin.
    Every method that takes ``X``, ``y``, ``sample_weight`` or ``groups`` takes it as ``fit`` does.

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
        Whether each group has an intercept. Without, its surface passes through the origin.
    outliers : bool
        Whether the default's model has outliers. Without, every row belongs to a group.
    scales : "auto", "equal" or "own"
        Whether the groups share one scale. This and the next three are for the default, which
        chooses each that is "auto" by BIC.
    mixing : "auto", "constant" or "covariates"
        Whether the groups' probabilities depend on the covariates.
    errors : "auto", "normal" or "t"
        The law of the errors about a group's surface. "t" has four degrees of freedom.
    noise : "auto", "constant" or "growing"
        Whether the noise grows along the covariates.
    subsample_size : int or None
        Rows in a replicate; by default two more for each group than it has coefficients.
    n_replicates : int
        How many replicates Algorithms 1 and 2 combine, and "trimmed-select" chooses among.
    n_pilots : int
        How many further replicates compete to be the reference for aligning the groups' labels.
    micro_solver : "auto", "exact" or "local"
        How a subsample is solved: to optimality, or by ``n_starts`` alternations. "auto" is exact
        unless the default subsample is too large for that.
    polish : bool
        Finish Algorithm 1 by alternation.
    max_passes : int
        The most runs of Algorithm 1. Each is aligned to the last one's result, and they stop when
        one fails to lower the criterion.
    n_stages : int
        The stages among which Algorithm 2 divides its replicates. After each it flags outliers,
        and the next stage does not draw them.
    sharpness : float
        λ in Algorithm 2's weights: 0 is a plain vote, and ``np.inf`` takes the best replicate.
    trim : float
        The share of rows that the trimmed methods leave out, from 0 to 0.5.
    reweight : bool
        Follow "trimmed" by two cycles of reweighting.
    n_starts : int or None
        Random starts. By default 100 for "alternation", 10 for "em", 200 for "trimmed" and 5 for
        a local micro-solve.
    time_limit : float or None
        Seconds, after which "exact" returns its best partition as "incomplete". ``None`` is no
        limit.
    verbose : bool or None
        Whether "auto" and "exact" report progress every two seconds. By default, only on a
        terminal.
    random_state : int, Generator or None
        The seed of the random starts and subsamples. The same number gives the same fit, unless
        ``time_limit`` cuts it short; ``None`` takes a new seed each time.

    Attributes
    ----------
    terms_ : list of p names
        The covariates. A text or categorical column has one for each level but the first.
    intercept_ : (K,) floats
        The intercept of each of the K groups.
    coef_ : (K, p) floats
        The slopes. Groups are in order of their height at the median covariates. A coefficient
        that a group's rows cannot determine is 0, and is named in a warning.
    estimable_ : (K, p) bools
        Whether the group's rows determine the coefficient.
    labels_ : (n,) ints
        The group of every row, outliers included.
    outliers_ : (n,) bools
        Whether each row is an outlier.
    outlier_probability_ : (n,) floats
        The probability that each row is an outlier; ``outliers_`` is where it is above a half. It
        is 0 or 1 for the paper's methods.
    scales_ : (K,) floats
        Residual standard deviations, at the median covariates.
    weights_ : (K,) floats
        The groups' probabilities. Where those depend on the covariates, their shares of the rows.
    variant_ : dict
        What the model has for ``outliers``, ``scales``, ``mixing``, ``errors`` and ``noise``.
    log_likelihood_ : float
        The log likelihood of the rows. For a method without a likelihood, this and the next two
        are those of normal groups with its surfaces, scales and sizes.
    bic_ : float
        The Bayesian information criterion. Lower is better.
    icl_ : float
        The integrated completed likelihood: BIC with a penalty for overlap. Lower is better.
    converged_ : bool
        False if EM ran out of steps, or "exact" out of time.
    n_iter_ : int
        Steps in the last run of EM; 0 for the methods that have none.
    shares_ : (n, K) floats or None
        The replicates' votes, for the methods that have them.
    n_clusters_ : int
        K, the number of groups that were fitted. Read this one after ``n_clusters="auto"``.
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
    >>> fit.variant_["scales"], fit.coefficients().shape
    ('equal', (4, 6))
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
        outliers: bool = True,
        scales: str = "auto",
        mixing: str = "auto",
        errors: str = "auto",
        noise: str = "auto",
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
        verbose: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.fit_intercept = fit_intercept
        self.outliers = outliers
        self.scales = scales
        self.mixing = mixing
        self.errors = errors
        self.noise = noise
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
        self.verbose = verbose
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
        for name, (_, words) in SWITCHES.items():
            validation.require_choice(name, getattr(self, name), ("auto", *words))
        if not isinstance(self.outliers, bool | np.bool_):
            raise ValueError(f"outliers must be True or False; got {self.outliers!r}.")
        validation.require_number("sharpness", self.sharpness)
        validation.require_number("trim", self.trim, 0, 0.5)
        if self.time_limit is not None:
            validation.require_number("time_limit", self.time_limit)
        return Settings(*(getattr(self, name) for name in Settings._fields))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the score is a log likelihood, and not R²
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the groups and their regressions. Returns the estimator.

        Parameters
        ----------
        X : array or DataFrame of n rows
            The covariates, with no missing cell and no column for the intercept. A DataFrame may
            have text and categorical columns.
        y : (n,) floats
            The response.
        sample_weight : (n,) floats or None
            The rows' weights. Only their ratios matter; a row of weight 0 gets a group and has no
            influence. "adaptive" and the trimmed methods refuse unequal ones.
        groups : (n,) names or None
            Each row's subject, for repeated measures: the rows of one subject share a label. Only
            the methods "auto" and "em" fit with it.
        """
        settings, K = self._settings(), None if self.n_clusters == "auto" else int(self.n_clusters)
        X = self._covariates(X, reset=True)
        self._response = str(getattr(y, "name", None) or "y")
        y = validation.checked_response(y, len(X), self._response)
        weights = validation.checked_weights(sample_weight, len(X))
        subjects, used = _arrangement(groups, weights, len(X))
        masses = None if weights is None else weights[used] / weights[used].max()
        unit = 1.0 if masses is None else weights[used].max() * masses.mean()  # type: ignore[index]
        masses = None if masses is None else masses / masses.mean()
        rows = as_rows(self._standardised(X[used], y[used], K or 1), masses, subjects)
        verbose = sys.stderr.isatty() if self.verbose is None else self.verbose
        originals = (
            weights if weights is None else weights[used],
            self._scaling.source(X[used], y[used]),
        )
        rng = validation.generator(self.random_state)
        outcome = fit_model(rows, K, settings, rng, verbose, originals)

        middle = np.median(rows.data[:, :: 1 + len(X) // 1000], axis=1, keepdims=True)
        order = np.lexsort(np.round(outcome.model.theta, 6).T[::-1])
        self._model = outcome.model.reordered(order)
        self._label_rows(rows, outcome, order)
        scale = float(self._scaling.scales[-1])
        self.criterion_ = float(unit) * self._inspect(rows) * scale * scale
        self._describe_groups(self._model, as_rows(middle))
        self._resampler = Resampler(rows, self._model, outcome, settings)
        self.status_, self.lower_bound_ = "heuristic", 0.0
        if (solution := outcome.solution) is not None:
            self.status_ = "optimal" if solution.complete else "incomplete"
            self.criterion_, self.lower_bound_ = solution.value, solution.lower_bound
        self.converged_ = bool(self._model.converged) and self.status_ != "incomplete"
        if not isinstance(used, slice):
            self._label_unused(X, y, groups, used)
        self.outliers_ = self.outlier_probability_ > 0.5
        return self

    def _covariates(self, X: Any, reset: bool = False) -> Floats:
        if reset:
            self._levels = factors.find_levels(X, MAX_COVARIATES)
            width = sum(len(levels) - 2 for levels in self._levels.values())
            if self._levels:
                validation.require_size((len(X), X.shape[1] + width), MAX_ROWS, MAX_COVARIATES)
        if hasattr(X, "columns"):  # a frame's names are compared before its cells are read
            validation.check_columns(self, X, reset)
        array = validation.checked_array(factors.encode(X, self._levels), "X", estimator=self)
        if not hasattr(X, "columns"):
            validation.check_columns(self, X, reset)
        if reset:
            validation.require_size(array.shape, MAX_ROWS, MAX_COVARIATES)
            self.terms_ = factors.terms(validation.column_names(self), self._levels)
        validation.require_finite(array, self.terms_)
        return array

    def _standardised(self, X: Floats, y: Floats, K: int) -> Floats:
        d = X.shape[1] + bool(self.fit_intercept)
        if len(y) < K * (d + 1):
            raise ValueError(
                f"{K} group(s) with {d} coefficient(s) each need at least {K * (d + 1)} rows; "
                f"got n_samples={len(y)}."
            )
        self._scaling, data = standardise(
            X, y, bool(self.fit_intercept), [*self.terms_, self._response]
        )
        if len(data) == 1:
            raise ValueError("Every covariate is zero and there is no intercept: nothing to fit.")
        needed = K * (len(data) - 1) + (K > 1)
        if (distinct := validation.count_distinct(data.T, needed)) < needed:
            raise ValueError(
                f"Too few distinct points: {distinct}, where {K} groups need {needed}."
            )
        for name in np.array(self.terms_, dtype=object)[~self._scaling.kept]:
            reason = "it is constant, or follows from the columns before it"
            warnings.warn(f"Column {name!r} is redundant and was left out: {reason}.", stacklevel=3)
        return data

    def _label_rows(self, rows: Rows, outcome: Outcome, order: Ints) -> None:
        verdicts, self.shares_ = self._model.classify(rows), None
        self.labels_, self.outlier_probability_ = verdicts.labels, verdicts.outlying
        if (fit := outcome.partition) is not None:
            order.argsort().take(fit.labels, out=self.labels_)
            self.outlier_probability_[:] = False if fit.flagged is None else fit.flagged
            self.shares_ = None if fit.shares is None else fit.shares[:, order]
        self._model = self._model._replace(log_likelihood=verdicts.log_likelihood)
        self._chosen = self._model, len(rows.masses), verdicts.log_certainty
        self._checksum = rows.data.sum()
        figures = summary.figures(*self._chosen, self._scaling.scales[-1])
        self.log_likelihood_, self.bic_, self.icl_ = (
            figures[name] for name in ("log_likelihood", "bic", "icl")
        )

    def _label_unused(self, X: Floats, y: Floats, groups: Any, used: Ints) -> None:
        """Put the rows back in the user's order. One of weight 0 follows its subject, if it can."""
        labels, outlying, *_ = self._model.classify(as_rows(self._scaling.design(X, y)))
        if groups is not None:
            subjects = validation.checked_subjects(groups, len(X))
            by_subject = np.empty(subjects.max() + 1, np.int64)
            by_subject[subjects], by_subject[subjects[used]] = labels, self.labels_
            labels = by_subject[subjects]
        labels[used], outlying[used] = self.labels_, self.outlier_probability_
        self.labels_, self.outlier_probability_, self.shares_ = labels, outlying, None

    def _inspect(self, rows: Rows) -> float:
        """Find, and set to zero, what each group's rows cannot determine. Returns the criterion."""
        data, theta, K = rows.data, self._model.theta, self._model.n_groups
        rss, ranks = group_factors(data, self.labels_, K, rows.masses)
        kept = self.labels_
        if len(data) > 3 and (outliers := self.outlier_probability_ > 0.5).any():
            ranks = group_factors(data, kept := np.where(outliers, -1, kept), K, rows.masses)[1]
        self.estimable_ = np.zeros((K, len(self.terms_)), dtype=bool)
        self.estimable_[:, self._scaling.kept] = ranks[:, int(self._scaling.intercept) :]
        for k in np.flatnonzero(~ranks.all(axis=1) & ranks.any(axis=1)):
            own = data.compress(kept == k, axis=1)
            own[-1] = theta[k] @ own[:-1]
            theta[k] = fit_partition(own, np.zeros(own.shape[1], np.int64), 1).theta
            for j in np.flatnonzero(self._scaling.kept & ~self.estimable_[k]):
                reason = "it does not vary there, apart from the other columns"
                message = f"{self.terms_[j]!r} cannot be estimated in group {k}: {reason}."
                warnings.warn(message, stacklevel=3)
        for k in np.flatnonzero(np.bincount(self.labels_, minlength=K) == 0):
            warnings.warn(f"Group {k} has no rows: the data may hold fewer groups.", stacklevel=3)
        return rss

    def _describe_groups(self, model: Model, middle: Rows) -> None:
        typical = model.expectation(middle)
        self.n_clusters_, self.n_iter_ = model.n_groups, model.n_steps
        self.variant_ = summary.variant_in_words(model.variant)
        shares = model.sizes if model.variant.groups_by_x else typical.priors[:, 0]
        self.weights_, self._typical_precision = shares / shares.sum(), typical.precision[0]
        self.intercept_, self.coef_ = self._scaling.coefficients(model.theta)
        scales = model.scales / math.sqrt(self._typical_precision)
        self.scales_ = self._scaling.scales[-1] * np.where(scales > 1e-8, scales, 0.0)

    @property
    def candidates_(self) -> Any:
        """A DataFrame of the models tried, with the chosen one first and then by ``criterion``.

        That is BIC on the penalised likelihood. Large data are searched on a sample, so compare
        only models with the same ``rows``.
        """
        check_is_fitted(self)
        return summary.candidates(self._chosen, self._resampler.tried, self._scaling.scales[-1])

    def _rows(self, X: Any, y: Any, groups: Any = None) -> tuple[Rows, Any]:
        """Kernel rows, and the index that puts their results in the user's order."""
        check_is_fitted(self)
        X = self._covariates(X)
        data = self._scaling.design(
            X, None if y is None else validation.checked_response(y, len(X))
        )
        if groups is None:
            return as_rows(data), slice(None)
        subjects, order = _arrangement(groups, None, len(X))
        return as_rows(data.take(order, axis=1), None, subjects), order.argsort()

    def _fitted(self, rows: Rows) -> Floats:
        scaling = self._scaling
        return (self._model.theta @ rows.data[:-1]).T * scaling.scales[-1] + scaling.centres[-1]

    def predict_groups(self, X: Any) -> Floats:
        """What each group predicts for each row, shape (n, K)."""
        return self._fitted(self._rows(X, None)[0])

    def predict(self, X: Any, y: Any = None, groups: Any = None) -> Floats:
        """Without ``y``, the mean of the groups' predictions, weighted by ``membership(X)``. With
        ``y``, the prediction of each row's most probable group."""
        rows, back = self._rows(X, y, groups)
        if y is None:
            return (self._fitted(rows) * self._model.gather(rows, "priors")).sum(axis=1)[back]
        labels = self._model.classify(rows).labels
        return self._fitted(rows)[np.arange(len(labels)), labels][back]

    def membership(self, X: Any, y: Any = None, groups: Any = None) -> Floats:
        """The probability of each group for each row, shape (n, K), supposing it is no outlier.

        Without ``y`` that is ``weights_``, unless the mixing depends on the covariates. With ``y``
        it uses the groups' scales too. The least-squares methods use neither, so their ``labels_``
        can differ from the most probable group.
        """
        rows, back = self._rows(X, y, groups)
        model = self._model
        return (model.gather(rows, "priors") if y is None else model.memberships(rows))[back]

    def outlier_probability(self, X: Any, y: Any, groups: Any = None) -> Floats:
        """The probability that each row is an outlier."""
        rows, back = self._rows(X, _required(y), groups)
        return self._model.classify(rows).outlying[back]

    def score_samples(self, X: Any, y: Any = None, groups: Any = None) -> Floats:
        """The log density of each y given its covariates; without ``y``, that of ``predict(X)``.

        A subject's is shared equally among its rows.
        """
        rows, back = self._rows(X, self.predict(X) if y is None else y, groups)
        return self._model.gather(rows, "log_densities")[back] - math.log(self._scaling.scales[-1])

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """The mean of ``score_samples``: higher is better."""
        scores = self.score_samples(X, _required(y), groups)
        weights = validation.checked_weights(sample_weight, len(scores))
        return float(np.average(scores, weights=weights))

    def noise_factors(self, X: Any) -> Floats:
        """What multiplies ``scales_`` at each row: 1, unless the noise grows."""
        rows = self._rows(X, None)[0]
        return np.sqrt(self._typical_precision / self._model.gather(rows, "precision"))

    def stability(self, X: Any, y: Any, groups: Any = None) -> Floats:
        """For each row, the share of refits to random halves that agree on its group."""
        rows, back = self._rows(X, _required(y), groups)
        return self._resampler.stability(rows)[back]

    def _errors(self) -> tuple[Floats, Floats]:
        """Standard errors, shape (K, p + 1), and each group's degrees of freedom."""
        check_is_fitted(self)
        errors = (self._resampler.deviations @ self._scaling.to_user_units).std(axis=0, ddof=1)
        sizes = self._model.sizes[:, None]
        freedom = np.maximum(sizes - self._model.theta.shape[1], 1)
        errors *= np.sqrt(sizes / freedom) * (self.scales_[:, None] > 0)
        errors[:, 1:][~self.estimable_] = np.nan
        return errors, freedom

    def intervals(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, shape (K, p + 1, 2), for the intercept and then each slope.

        They come from a bootstrap that regroups the rows, so they allow for the uncertain grouping.
        After a fit with ``groups`` it draws whole subjects.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        validation.require_between("level", level, 0, 1)
        errors, freedom = self._errors()
        reach = errors * stdtrit(freedom, (1 + level) / 2)
        estimates = np.column_stack([self.intercept_, self.coef_])
        return np.stack([estimates - reach, estimates + reach], axis=-1)

    def coefficients(self, level: float = 0.95) -> Any:
        """A DataFrame of ``group``, ``term``, ``estimate``, ``std_error``, ``lower``, ``upper``.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        return summary.coefficients(self, self._errors()[0], self.intervals(level))

    def diagnosis(self) -> dict[str, Any]:
        """How far to trust the groups.

        "evidence" is how far BIC favours them over fewer groups, and is at most 0 if two of them
        have no valley between them. For the least sure group, "stability" is its rows' mean
        ``stability`` and "separation" their mean ``membership``. The fit is "stable" if there is
        evidence, and those reach 0.75 and 0.7. One group needs no evidence, and has ``None``.
        """
        check_is_fitted(self)
        if self.n_clusters_ == 1:
            return {"stable": True, "evidence": None, "stability": 1.0, "separation": 1.0}
        (stable, sure), evidence = self._resampler.overall, float(self._resampler.evidence)
        figures = {"evidence": evidence, "stability": stable, "separation": sure}
        return {"stable": evidence > 0 and stable >= 0.75 and sure >= 0.7} | figures

    def summary(self) -> str:
        """The model, coefficients with 95% intervals, sizes, scales, outliers and the diagnosis."""
        check_is_fitted(self)
        return summary.summarise(self, self._response)

    def plot(self, X: Any, y: Any, ax: Any = None, against: Any = None, groups: Any = None) -> Any:
        """Draw rows with their groups and outliers: the lines, or with several covariates the
        residuals. Returns the matplotlib axes.

        Parameters
        ----------
        ax : matplotlib Axes or None
            Where to draw. ``None`` makes a new figure.
        against : (n,) floats or None
            If the covariates are all functions of one variable, pass it here to see curves.
        """
        from eesp.regression.plot import Picture, draw

        rows, back = self._rows(X, _required(y), groups)
        labels, outlying = (part[back] for part in self._model.classify(rows)[:2])
        if len(labels) == len(self.labels_) and rows.data.sum() == self._checksum:
            labels, outlying = self.labels_, self.outlier_probability_
        x_name = self.terms_[0] if hasattr(self, "feature_names_in_") else "x"
        if against is None:
            X = self._covariates(X)
        else:
            X = np.asarray(against, float).reshape(len(labels), 1)
            x_name = str(getattr(against, "name", "x"))
        fitted = self._fitted(rows)[back]
        picture = Picture(X, np.asarray(y, float).ravel(), fitted, labels, outlying > 0.5)
        return draw(picture, x_name if X.shape[1] == 1 else None, self._response, ax)


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    return y
