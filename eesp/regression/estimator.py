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
from eesp._core.columns import frames
from eesp._core.jit import Flags, Floats, Ints
from eesp.regression import checks, estimability, inputs, rank, summary
from eesp.regression.inputs import Columns
from eesp.regression.likelihood import weighting
from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.rows import Rows
from eesp.regression.methods import METHODS, Outcome, Problem
from eesp.regression.uncertainty import Resampler

MAX_ROWS = 20_000_000
MAX_COVARIATES = 100


class ClusterwiseRegression(RegressorMixin, BaseEstimator):
    """Split rows into groups that each follow their own linear regression.

    The result does not depend on the units of any column nor, with an intercept, on its origin.
    Every method takes ``X``, ``y`` and the other columns as ``fit`` does.
    Without ``y``, a missing ``offset`` is 0 and missing ``trials`` are 1, so that predictions are
    rates and probabilities.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of groups. "auto" chooses it, up to 10, and needs the default method.
    method : str
        "auto" is robust to outliers and needs no tuning; it ignores the parameters from
        ``subsample_size`` to ``reweight``, and ``time_limit``. "exact" minimises the least-squares
        criterion with a certificate. The rest are those of Orujov's paper: "vote", "mean",
        "median" and "select" (Algorithm 1), "adaptive" (Algorithm 2), and the competitors
        "alternation", "em", "trimmed" and "trimmed-select".
    family : "gaussian", "poisson" or "binomial"
        The law of the response in a group, with the identity, log or logit link. The last two are
        for the methods "auto" and "em", and have no outliers.
    shared : "auto", None, "all" or list
        The covariates whose coefficients every group shares, by name or by place in ``terms_``.
        "all" is every slope. With "auto", the default method chooses by BIC among none, all and
        those with two values, such as a factor's levels; "em" then shares none.
    random_intercept : "auto" or bool
        Whether each subject has a normal intercept of its own, in a Gaussian fit with ``groups``.
        Such a fit has normal errors and no outliers. With "auto", the default method chooses by
        BIC, and "em" has none.
    fit_intercept : bool
        Whether each group has an intercept. Without, its surface passes through the origin.
    outliers : bool
        Whether the default's model has outliers. Without, every row belongs to a group.
    scales : "auto", "equal" or "own"
        Whether the groups share one scale. This and the next three are for the default, which
        chooses each that is "auto" by BIC.
    mixing : "auto", "constant" or "covariates"
        Whether the groups' probabilities depend on the covariates. If so, those with ten or more
        values have a law of their own in each group; without any, the mixing stays constant.
    errors : "auto", "normal" or "t"
        The law of the errors about a group's surface. "t" has four degrees of freedom.
    noise : "auto", "constant", "growing" or "weights"
        Whether the noise grows along the covariates, or has the sample weights as its precision.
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
        Random starts. By default 3 of each kind for "auto", 100 for "alternation", 10 for "em",
        200 for "trimmed" and 5 for a local micro-solve.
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
        Residual standard deviations, at the median covariates. They are 1 for the other families.
    subject_scale_ : float
        The standard deviation of the random intercepts; 0 without them.
    weights_ : (K,) floats
        The groups' shares of the rows that are no outliers or, with ``groups``, of the subjects.
    variant_ : dict
        What the model has for ``outliers``, ``scales``, ``mixing``, ``errors``, ``noise``,
        ``shared`` and ``random_intercept``.
    log_likelihood_ : float
        The log likelihood of y given x. For a method without a likelihood, this and the next three
        are those of normal groups with its surfaces, scales and sizes.
    n_parameters_ : int
        How many free parameters that likelihood has.
    bic_ : float
        The Bayesian information criterion, which counts subjects if there are any. Lower is better.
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
        family: str = "gaussian",
        shared: Any = "auto",
        random_intercept: bool | str = "auto",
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
        self.family = family
        self.shared = shared
        self.random_intercept = random_intercept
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the score is a log likelihood, and not R²
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        counts: Any = None,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Self:
        """Find the groups and their regressions. Returns the estimator.

        Parameters
        ----------
        X : array or DataFrame of n rows
            The covariates, with no missing cell and no column for the intercept. A DataFrame may
            have text and categorical columns, which are factors, and dates and times, in days.
        y : (n,) floats
            The response. For the binomial family, it counts the successes.
        sample_weight : (n,) floats or None
            The rows' weights in the coefficients. A heavy row is still one observation, and only
            ratios matter. A row of weight 0 gets a group and has no influence. "adaptive" and the
            trimmed methods refuse unequal ones.
        groups : (n,) names or None
            Each row's subject, for repeated measures: the rows of one subject share a label. Only
            the methods "auto" and "em" fit with it.
        counts : (n,) whole numbers or None
            How many equal observations each row stands for.
        offset : (n,) floats or None
            A known term of the linear predictor, such as the logarithm of an exposure.
        trials : (n,) whole numbers or None
            For the binomial family, each row's number of trials. By default it is 1.
        concomitant : array or DataFrame of n rows, or None
            Covariates for membership alone, which enter a multinomial logit.
        """
        settings = checks.checked_settings(self)
        K = None if self.n_clusters == "auto" else int(self.n_clusters)
        X = self._covariates(
            X, reset=True, may_be_empty=groups is not None or self.family != "gaussian"
        )
        self._response = str(getattr(y, "name", None) or "y")
        self._concomitants = (
            None if concomitant is None else inputs.Concomitants(concomitant, len(X))
        )
        self._has_offset = offset is not None
        self._has_trials = trials is not None
        columns = self._columns(
            X, _required(y), groups, offset=offset, trials=trials, concomitant=concomitant
        )._replace(
            weights=validation.checked_weights(sample_weight, len(X)),
            counts=_checked_counts(counts, len(X)),
        )
        used = columns.arrangement()
        kept = columns.take(used)
        has_intercept = bool(self.fit_intercept)
        names = [*self.terms_, self._response]
        self._scaling, data = inputs.standard_data(kept, K or 1, has_intercept, self.family, names)
        rows = inputs.as_rows(data, kept, has_intercept, self.family)
        shared = checks.shared_columns(self.shared, self.terms_, self._scaling.kept, has_intercept)
        settings = settings._replace(shared=shared)
        checks.require_suitable(settings, rows, K)
        products = _product(kept.weights, kept.counts)
        problem = Problem(
            rows=rows,
            n_groups=K,
            settings=settings,
            rng=validation.generator(self.random_state),
            verbose=sys.stderr.isatty() if self.verbose is None else self.verbose,
            most_groups=checks.most_identifiable(rows, self.family, K),
            originals=(
                data,
                products,
                self._scaling.source(kept.X, inputs.linear_part(kept, self.family)),
            ),
        )
        outcome = METHODS[self.method](problem)
        rows = outcome.model.prepared(rows)
        order = _by_height(outcome.model.theta, rows)
        self._model = outcome.model.reordered(order)
        self._resampler = Resampler(rows, self._model, outcome, settings)
        if outcome.partition is None and weighting.are_pending(rows, self._model.variant):
            parameters = weighting.weighted(rows, self._model.parameters, self._model.variant)
            self._model = self._model._replace(parameters=parameters)
        self._label_rows(rows, outcome, order)
        self._inspect(rows, data, products)
        self._describe_groups(self._model, rows)
        self._facts = summary.Facts.of(
            rows, kept.y, self.labels_, self._model.n_groups, problem.most_groups
        )
        self._report_search(outcome)
        self._checksum = rows.response.sum() + rows.design.sum()
        if not isinstance(used, slice):
            self._label_unused(columns, used)
        self.outliers_ = self.outlier_probability_ > 0.5
        return self

    def _covariates(self, X: Any, reset: bool = False, may_be_empty: bool = True) -> Floats:
        if reset:
            self._levels = frames.find_levels(X, MAX_COVARIATES)
            width = sum(len(levels) - 2 for levels in self._levels.values())
            if self._levels:
                validation.require_size((len(X), X.shape[1] + width), MAX_ROWS, MAX_COVARIATES)
        if may_be_empty and getattr(X, "shape", ())[1:] == (0,) and (reset or not self.terms_):
            self.terms_: list[str] = []
            self.n_features_in_ = 0
            return np.empty(X.shape)
        if hasattr(X, "columns"):  # a frame's names are compared before its cells are read
            validation.check_columns(self, X, reset)
        array = validation.checked_array(frames.encode(X, self._levels), "X", estimator=self)
        if not hasattr(X, "columns"):
            validation.check_columns(self, X, reset)
        if reset:
            validation.require_size(array.shape, MAX_ROWS, MAX_COVARIATES)
            self.terms_ = frames.terms(validation.column_names(self), self._levels)
        validation.require_finite(array, self.terms_)
        return array

    def _columns(
        self, X: Floats, y: Any, groups: Any, offset: Any, trials: Any, concomitant: Any
    ) -> Columns:
        """The other columns, checked against ``X`` and against what the fit was given."""
        n = len(X)
        if y is not None:
            for name, value, is_needed in (
                ("offset", offset, self._has_offset),
                ("trials", trials, self._has_trials),
            ):
                if is_needed and value is None:
                    raise ValueError(f"The model was fitted with {name}, so give {name}= with y.")
        if concomitant is not None and self._concomitants is None:
            raise ValueError("The model was fitted without concomitant covariates.")
        columns = Columns(
            X,
            y=None if y is None else validation.checked_response(y, n, self._response),
            offset=inputs.checked_column(offset, n, "offset"),
            trials=inputs.checked_column(trials, n, "trials"),
            subjects=None if groups is None else validation.checked_subjects(groups, n),
        )
        if columns.y is not None:
            checks.require_valid_response(columns.y, self._response, self.family, columns.trials)
        if concomitant is not None and self._concomitants is not None:
            columns = columns._replace(concomitant=self._concomitants.standardised(concomitant, n))
        return columns

    def _label_rows(self, rows: Rows, outcome: Outcome, order: Ints) -> None:
        verdicts = self._model.classify(rows)
        self.labels_ = verdicts.labels
        self.outlier_probability_ = verdicts.outlying
        self.shares_ = None
        if (fit := outcome.partition) is not None:
            order.argsort().take(fit.labels, out=self.labels_)
            self.outlier_probability_[:] = False if fit.flagged is None else fit.flagged
            self.shares_ = None if fit.shares is None else fit.shares[:, order]
        self._chosen = summary.Chosen(
            self._model,
            rows.n_observations,
            rows.sample_size,
            verdicts.log_likelihood,
            verdicts.log_certainty,
        )
        figures = summary.figures(self._chosen, self._scaling.scales[-1])
        self.log_likelihood_ = figures["log_likelihood"]
        self.n_parameters_ = figures["n_parameters"]
        self.bic_ = figures["bic"]
        self.icl_ = figures["icl"]

    def _label_unused(self, columns: Columns, used: Ints) -> None:
        """Put the rows back in the user's order. One of weight 0 follows its subject, if it can."""
        rows, back = self._standard_rows(columns._replace(weights=None, counts=None))
        verdicts = self._model.classify(rows)
        labels = verdicts.labels[back]
        outlying = verdicts.outlying[back]
        if columns.subjects is not None:
            by_subject = np.empty(columns.subjects.max() + 1, np.int64)
            by_subject[columns.subjects] = labels
            by_subject[columns.subjects[used]] = self.labels_
            labels = by_subject[columns.subjects]
        labels[used] = self.labels_
        outlying[used] = self.outlier_probability_
        self.labels_ = labels
        self.outlier_probability_ = outlying
        self.shares_ = None

    def _inspect(self, rows: Rows, data: Floats, weights: Floats | None) -> None:
        """Find the least-squares criterion, and what each group's rows cannot determine."""
        model = self._model
        K = model.n_groups
        unit = 1.0 if weights is None else float(weights.max())
        weights = None if weights is None else weights / unit
        rss, ranks = rank.by_group(data, self.labels_, K, weights)
        scale = float(self._scaling.scales[-1])
        self.criterion_ = unit * rss * scale * scale
        inliers = np.where(self.outlier_probability_ > 0.5, -1, self.labels_)
        if len(data) > 3 and inliers.min() < 0:
            ranks = rank.by_group(data, inliers, K, weights)[1]
        estimable = estimability.settle_columns(
            model, data, inliers if len(data) > 3 else self.labels_, ranks, self._design_names
        )
        self.estimable_ = np.zeros((K, len(self.terms_)), dtype=bool)
        self.estimable_[:, self._scaling.kept] = estimable[:, int(self._scaling.intercept) :]
        self._is_separated = estimability.separated_groups(model, rows, self.labels_)
        for k in np.flatnonzero(np.bincount(self.labels_, minlength=K) == 0):
            warnings.warn(f"Group {k} has no rows: the data may hold fewer groups.", stacklevel=3)

    @property
    def _design_names(self) -> list[str]:
        kept = [
            term for term, is_kept in zip(self.terms_, self._scaling.kept, strict=True) if is_kept
        ]
        return ["intercept", *kept] if self._scaling.intercept else kept

    def _describe_groups(self, model: Model, rows: Rows) -> None:
        self.n_clusters_ = model.n_groups
        self.n_iter_ = model.n_steps
        self.variant_ = summary.variant_in_words(model.variant, self._design_names)
        is_constant = model.variant.mixing == "constant" and rows.concomitant is None
        shares = np.exp(model.parameters.logits[0, :, 0]) if is_constant else model.unit_sizes
        self.weights_ = shares / shares.sum()
        self.intercept_, self.coef_ = self._scaling.coefficients(model.theta)
        middle = np.median(rows.design[:, :: 1 + len(rows) // 1000], axis=1, keepdims=True)
        self._typical_factor = model.noise_factors(
            Rows(middle, np.zeros(1), rows.reference, rows.has_intercept)
        )[0]
        scales = model.scales * self._typical_factor
        self.scales_ = self._scaling.scales[-1] * np.where(scales > 1e-8, scales, 0.0)
        self.subject_scale_ = float(
            self._scaling.scales[-1] * math.sqrt(model.parameters.subject_variance[0])
        )

    def _report_search(self, outcome: Outcome) -> None:
        self.status_ = "heuristic"
        self.lower_bound_ = 0.0
        if (solution := outcome.solution) is not None:
            self.status_ = "optimal" if solution.complete else "incomplete"
            self.criterion_ = solution.value
            self.lower_bound_ = solution.lower_bound
        self.converged_ = bool(self._model.converged) and self.status_ != "incomplete"

    @property
    def candidates_(self) -> Any:
        """A DataFrame of the models tried, with the chosen one first and then by ``joint_bic``.

        That chooses among variants, and ``refusal`` says why a model could not be chosen. Large
        data are searched on a sample, so compare only models with the same ``rows``.
        """
        check_is_fitted(self)
        return summary.candidates(
            self._chosen, self._resampler.tried, self._scaling.scales[-1], self._design_names
        )

    def _standard_rows(self, columns: Columns) -> tuple[Rows, Any]:
        """The model's rows, and the index that puts their results in the user's order."""
        order = columns.arrangement()
        columns = columns.take(order)
        y = inputs.linear_part(columns, self.family)
        rows = inputs.as_rows(
            self._scaling.design(columns.X, y), columns, self._scaling.intercept, self.family
        )
        return self._model.prepared(rows), order if isinstance(order, slice) else order.argsort()

    def _rows(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> tuple[Rows, Any]:
        """New rows whose membership is needed."""
        check_is_fitted(self)
        if concomitant is None and self._concomitants is not None:
            raise ValueError("The model was fitted with concomitant covariates, so give them too.")
        columns = self._columns(self._covariates(X), y, groups, offset, trials, concomitant)
        if y is not None and groups is None and self._model.variant.random_intercept:
            columns = columns._replace(subjects=np.arange(len(columns.X)))  # each is a new subject
        return self._standard_rows(columns)

    def predict_groups(self, X: Any, *, offset: Any = None, trials: Any = None) -> Floats:
        """What each group predicts for each row on the response's scale, shape (n, K)."""
        check_is_fitted(self)
        columns = self._columns(self._covariates(X), None, None, offset, trials, None)
        fitted = self._model.fitted(self._standard_rows(columns)[0]).T
        fitted = fitted * self._scaling.scales[-1] + self._scaling.centres[-1]
        is_added = self.family == "gaussian" and columns.offset is not None
        return fitted + columns.offset[:, None] if is_added else fitted  # type: ignore[index]

    def predict(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Floats:
        """Without ``y``, the mean of the groups' predictions, weighted by ``membership(X)``. With
        ``y``, the prediction of each row's most probable group."""
        rows, back = self._rows(X, y, groups, offset, trials, concomitant)
        fitted = self.predict_groups(X, offset=offset, trials=trials)
        if y is None:
            return (fitted * self._model.priors(rows).T[back]).sum(axis=1)
        return fitted[np.arange(len(rows)), self._model.classify(rows).labels[back]]

    def membership(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Floats:
        """The probability of each group for each row, shape (n, K), supposing it is no outlier.

        Without ``y`` that is ``weights_``, unless the mixing depends on covariates. With ``y``
        it uses the groups' scales too. The least-squares methods use neither, so their ``labels_``
        can differ from the most probable group.
        """
        rows, back = self._rows(X, y, groups, offset, trials, concomitant)
        return (self._model.priors(rows) if y is None else self._model.memberships(rows)).T[back]

    def outlier_probability(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Floats:
        """The probability that each row is an outlier."""
        rows, back = self._rows(X, _required(y), groups, offset, trials, concomitant)
        return self._model.classify(rows).outlying[back]

    def score_samples(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Floats:
        """The log density of each y given its covariates; without ``y``, that of ``predict(X)``.

        A subject's is shared equally among its rows.
        """
        if y is None:
            y = self.predict(X, offset=offset, trials=trials, concomitant=concomitant)
            y = y if self.family == "gaussian" else y.round()
        rows, back = self._rows(X, y, groups, offset, trials, concomitant)
        return self._model.log_densities(rows)[back] - math.log(self._scaling.scales[-1])

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> float:
        """The mean of ``score_samples``: higher is better."""
        scores = self.score_samples(
            X, _required(y), groups, offset=offset, trials=trials, concomitant=concomitant
        )
        weights = validation.checked_weights(sample_weight, len(scores))
        return float(np.average(scores, weights=weights))

    def noise_factors(self, X: Any) -> Floats:
        """What multiplies ``scales_`` at each row: 1, unless the noise grows."""
        check_is_fitted(self)
        rows = self._standard_rows(Columns(self._covariates(X)))[0]
        return self._model.noise_factors(rows) / self._typical_factor

    def stability(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Floats:
        """For each row, the share of refits to random halves that agree on its group."""
        rows, back = self._rows(X, _required(y), groups, offset, trials, concomitant)
        return self._resampler.stability(rows)[back]

    def _errors(self) -> tuple[Floats, Floats]:
        """Standard errors, shape (K, p + 1), and the degrees of freedom of each."""
        check_is_fitted(self)
        deviations = self._resampler.deviations.coefficients @ self._scaling.to_user_units
        is_shared = np.isin(
            ["intercept", *self.terms_],
            np.array(self._design_names)[list(self._model.variant.shared)],
        )
        own_sizes = self._facts.effective_sizes[:, None]
        sizes = np.where(is_shared, own_sizes.sum(), own_sizes)
        # A subject brings several rows, and so uses up less of a small sample's freedom.
        n_spent = 1 if self._facts.subjects is not None else self._model.theta.shape[1]
        freedom = np.maximum(sizes - n_spent, 1)
        errors = deviations.std(axis=0, ddof=1) * np.sqrt(np.maximum(sizes + 1, 2) / freedom)
        errors *= self.scales_[:, None] > 0
        errors[:, 1:][~self.estimable_] = np.nan
        errors[(self._facts.is_one_subject | self._is_separated)[:, None] & ~is_shared] = np.nan
        return errors, freedom

    def intervals(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, shape (K, p + 1, 2), for the intercept and then each slope.

        They come from a bootstrap that regroups the rows, so they allow for the uncertain grouping.
        After a fit with ``groups`` it draws whole subjects, and a group of one subject has none.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        errors, freedom = self._errors()
        return _limits(np.column_stack([self.intercept_, self.coef_]), errors, freedom, level)

    def coefficients(self, level: float = 0.95) -> Any:
        """A DataFrame of ``group``, ``term``, ``estimate``, ``std_error``, ``lower``, ``upper``.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        limits = self.intervals(level)
        estimates = np.column_stack([self.intercept_, self.coef_])
        table = summary.coefficients(self.terms_, estimates, self._errors()[0], limits)
        is_shown = np.tile([bool(self.fit_intercept)] + [True] * len(self.terms_), self.n_clusters_)
        return table[is_shown].reset_index(drop=True)

    def membership_coefficients(self, level: float = 0.95) -> Any:
        """The log odds of each group against group 0, in the form of ``coefficients``.

        The terms are an intercept and the concomitant covariates.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        check_is_fitted(self)
        given = self._concomitants
        to_user_units = np.eye(1) if given is None else given.to_user_units
        logits = self._model.parameters.logits[0]
        estimates = (logits - logits[0]) @ to_user_units
        errors = (self._resampler.deviations.logits @ to_user_units).std(axis=0, ddof=1)
        freedom = max(self._facts.effective_sizes.sum() - logits[1:].size, 1)
        limits = _limits(estimates, errors, freedom, level)
        table = summary.coefficients(
            [] if given is None else given.terms, estimates, errors, limits
        )
        return table[table["group"] > 0].reset_index(drop=True)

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

    def _notes(self) -> summary.Notes:
        return summary.Notes(
            by_k=summary.by_k(self._resampler.by_k, self._scaling.scales[-1]),
            flags_a_group=self._resampler.flags_a_group,
            is_separated=self._is_separated,
            has_concomitants=self._concomitants is not None,
        )

    def summary(self) -> str:
        """The model, coefficients with 95% intervals, sizes, scales, outliers and the diagnosis."""
        check_is_fitted(self)
        return summary.summarise(self, self._response, self._facts, self._notes())

    def plot(
        self,
        X: Any,
        y: Any,
        ax: Any = None,
        against: Any = None,
        groups: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
        concomitant: Any = None,
    ) -> Any:
        """Draw rows with their groups and outliers: the lines, or with several covariates the
        residuals. With an offset or trials it draws rates or proportions. Returns the axes.

        Parameters
        ----------
        ax : matplotlib Axes or None
            Where to draw. ``None`` makes a new figure.
        against : (n,) floats or None
            If the covariates are all functions of one variable, pass it here to see curves.
        """
        from eesp.regression.plot import Picture, draw

        rows, back = self._rows(X, _required(y), groups, offset, trials, concomitant)
        verdicts = self._model.classify(rows)
        labels = verdicts.labels[back]
        outlying = verdicts.outlying[back]
        if (
            len(rows) == len(self.labels_)
            and rows.response.sum() + rows.design.sum() == self._checksum
        ):
            labels = self.labels_
            outlying = self.outlier_probability_
        fitted = self.predict_groups(X)
        # Each row is moved to where it would lie with no offset and one trial.
        own = (np.arange(len(rows)), labels)
        as_given = self.predict_groups(X, offset=offset, trials=trials)[own]
        y = validation.checked_response(y, len(rows))
        y = (
            y + (fitted[own] - as_given)
            if self.family == "gaussian"
            else y * (fitted[own] / as_given)
        )
        y_name = self._response
        if offset is not None or trials is not None:
            y_name += " per trial" if trials is not None else " at an offset of 0"
        x_name = self.terms_[0] if hasattr(self, "feature_names_in_") else "x"
        if against is None:
            X = self._covariates(X)
        else:
            X = np.asarray(frames.quantities(against), float).reshape(len(labels), 1)
            x_name = str(getattr(against, "name", "x"))
        picture = Picture(X, y, fitted, labels, outlying > 0.5)
        return draw(picture, x_name if X.shape[1] == 1 else None, y_name, ax)


def _by_height(theta: Floats, rows: Rows) -> Ints:
    """The groups in order of their height at the median covariates, and then of their slopes."""
    keys = theta.copy()
    # The standard coordinates are centred at the median of the rows, whatever their counts.
    if rows.counts is not None and rows.has_intercept:
        middle = np.quantile(rows.design, 0.5, axis=1, weights=rows.counts, method="inverted_cdf")
        keys[:, 0] = theta @ middle
    return np.lexsort(keys.round(6).T[::-1])


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return y


def _checked_counts(counts: Any, n: int) -> Floats | None:
    """``None`` if they are all 1."""
    counts = inputs.checked_column(counts, n, "counts")
    if counts is not None:
        checks.require_counts(counts, "counts")
    return None if counts is None or (counts == 1).all() else counts


def _product(weights: Floats | None, counts: Floats | None) -> Floats | None:
    if weights is None or counts is None:
        return counts if weights is None else weights
    return weights * counts


def _limits(estimates: Floats, errors: Floats, freedom: Any, level: float) -> Floats:
    validation.require_between("level", level, 0, 1)
    reach = errors * stdtrit(freedom, (1 + level) / 2)
    return np.stack([estimates - reach, estimates + reach], axis=-1)
