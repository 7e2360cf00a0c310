"""The public estimator for clusterwise regression.

It documents the interface, and hands each job to a module. ``reader`` checks the arguments,
``inputs`` puts them in standard coordinates, and ``methods`` fits them. ``description``,
``estimability`` and ``comparison`` find the fitted attributes. ``uncertainty`` resamples,
``intervals`` turns that into limits, and ``summary`` and ``plot`` show the result.
"""

import math
import sys
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from eesp._core import validation
from eesp._core.columns import frames
from eesp._core.jit import Floats
from eesp._core.search import Solution
from eesp.regression import (
    checks,
    comparison,
    description,
    estimability,
    inputs,
    intervals,
    summary,
)
from eesp.regression.description import Labelling
from eesp.regression.inputs import Columns
from eesp.regression.likelihood import weighting
from eesp.regression.likelihood.model import Verdicts
from eesp.regression.likelihood.rows import Rows
from eesp.regression.methods import METHODS, Originals, Outcome, Problem, Settings
from eesp.regression.reader import MAX_COVARIATES as MAX_COVARIATES
from eesp.regression.reader import Given, read_for_fit
from eesp.regression.uncertainty import Resampler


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
        those with two values, such as the levels of a category; "em" then shares none.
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
        that a group's rows cannot determine is 0 unless it is shared, and is named in a warning.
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
            have text and categorical columns, and also dates and times, which are read in days.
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
        given = Given(X, y, groups, offset, trials, concomitant)
        self._reader, all_columns = read_for_fit(self, given, sample_weight, counts)
        self.terms_ = self._reader.terms
        used = all_columns.arrangement()
        columns = all_columns.take(used)
        K = None if self.n_clusters == "auto" else int(self.n_clusters)
        names = [*self.terms_, self._reader.response]
        self._scaling, data = inputs.standard_data(
            columns, K or 1, bool(self.fit_intercept), self.family, names
        )

        problem = self._problem(settings, K, columns, data)
        outcome = METHODS[self.method](problem)
        rows = outcome.model.prepared(problem.rows)
        labelling = self._keep_model(outcome, rows, problem.settings)

        inspection = estimability.inspect(
            self._model,
            rows,
            data,
            columns.total_weights,
            labelling,
            self._design_names,
            is_sharing_given=problem.settings.shared != "auto",
        )
        self._describe_groups(rows, inspection)
        self._describe_search(outcome.solution, inspection.criterion)
        self._facts = description.find_facts(
            rows, columns.y, labelling.labels, inspection.is_separated, problem.most_groups
        )
        self._checksum = _checksum(rows)

        if not isinstance(used, slice):  # some rows were left out, or moved to their subject
            unweighted = all_columns._replace(weights=None, counts=None)
            classified = self._classify(*self._standard_rows(unweighted))
            labelling = description.with_unused_rows(
                labelling, used, classified, all_columns.subjects
            )
        self.labels_ = labelling.labels
        self.outlier_probability_ = labelling.outlying
        self.outliers_ = labelling.outliers
        self.shares_ = labelling.shares
        return self

    def _problem(
        self, settings: Settings, n_groups: int | None, columns: Columns, data: Floats
    ) -> Problem:
        """What the method is given, once it is known to suit these rows."""
        scaling = self._scaling
        rows = inputs.as_rows(data, columns, scaling.intercept, self.family)
        shared = checks.shared_columns(self.shared, self.terms_, scaling.kept, scaling.intercept)
        settings = settings._replace(shared=shared)
        checks.require_suitable(settings, rows, n_groups)
        source = scaling.source(columns.X, inputs.linear_part(columns, self.family))
        return Problem(
            rows=rows,
            n_groups=n_groups,
            settings=settings,
            rng=validation.generator(self.random_state),
            verbose=sys.stderr.isatty() if self.verbose is None else self.verbose,
            most_groups=checks.most_identifiable(rows, self.family, n_groups),
            originals=Originals(data, columns.total_weights, source),
        )

    def _keep_model(self, outcome: Outcome, rows: Rows, settings: Settings) -> Labelling:
        """Keep the method's model, with its groups in order and the sample weights applied.

        Returns the labels of the rows that it was fitted to.
        """
        order = description.order_by_height(outcome.model.theta, rows)
        model = outcome.model.reordered(order)
        # Each resample applies the weights for itself, so it starts from the model without them.
        self._resampler = Resampler(rows, model, outcome, settings)
        if outcome.partition is None and weighting.are_pending(rows, model.variant):
            parameters = weighting.weighted(rows, model.parameters, model.variant)
            model = model._replace(parameters=parameters)
        self._model = model
        verdicts = model.classify(rows)
        self._describe_likelihood(rows, verdicts)
        return description.label_rows(verdicts, outcome.partition, order)

    def _describe_likelihood(self, rows: Rows, verdicts: Verdicts) -> None:
        self._chosen = comparison.Chosen(
            model=self._model,
            n_rows=rows.n_observations,
            sample_size=rows.sample_size,
            log_likelihood=verdicts.log_likelihood,
            log_certainty=verdicts.log_certainty,
        )
        figures = comparison.figures(self._chosen, self._scaling.response_scale)
        self.log_likelihood_ = figures["log_likelihood"]
        self.n_parameters_ = figures["n_parameters"]
        self.bic_ = figures["bic"]
        self.icl_ = figures["icl"]

    def _describe_groups(self, rows: Rows, inspection: estimability.Inspection) -> None:
        model = self._model
        unit = self._scaling.response_scale
        self.n_clusters_ = model.n_groups
        self.variant_ = comparison.variant_in_words(model.variant, self._design_names)
        self.weights_ = description.group_weights(model, rows)
        self.intercept_, self.coef_ = self._scaling.coefficients(model.theta)
        first_slope = 1 if self._scaling.intercept else 0
        self.estimable_ = np.zeros(self.coef_.shape, dtype=bool)
        self.estimable_[:, self._scaling.kept] = inspection.estimable[:, first_slope:]
        self._typical_noise = description.typical_noise(model, rows)
        self.scales_ = unit * description.residual_scales(model, self._typical_noise)
        self.subject_scale_ = float(unit * math.sqrt(model.parameters.subject_variance[0]))

    def _describe_search(self, solution: Solution | None, standard_criterion: float) -> None:
        if solution is None:
            unit = float(self._scaling.response_scale)
            self.status_ = "heuristic"
            self.criterion_ = standard_criterion * unit * unit
            self.lower_bound_ = 0.0
        else:
            self.status_ = "optimal" if solution.complete else "incomplete"
            self.criterion_ = solution.value
            self.lower_bound_ = solution.lower_bound
        self.n_iter_ = self._model.n_steps
        self.converged_ = bool(self._model.converged) and self.status_ != "incomplete"

    @property
    def _design_names(self) -> list[str]:
        """The name of each column of the design, which leaves out the redundant terms."""
        kept = [self.terms_[j] for j in np.flatnonzero(self._scaling.kept)]
        return ["intercept", *kept] if self._scaling.intercept else kept

    @property
    def candidates_(self) -> Any:
        """A DataFrame of the models tried, with the chosen one first and then by ``joint_bic``.

        That chooses among variants, and ``refusal`` says why a model could not be chosen. Large
        data are searched on a sample, so compare only models with the same ``rows``.
        """
        check_is_fitted(self)
        return comparison.candidates(
            self._chosen, self._resampler.tried, self._scaling.response_scale, self._design_names
        )

    def _standard_rows(self, columns: Columns) -> tuple[Rows, Any]:
        """The model's rows, and the index that puts their results in the user's order."""
        order = columns.arrangement()
        columns = columns.take(order)
        data = self._scaling.design(columns.X, inputs.linear_part(columns, self.family))
        rows = inputs.as_rows(data, columns, self._scaling.intercept, self.family)
        back = order if isinstance(order, slice) else order.argsort()
        return self._model.prepared(rows), back

    def _new_rows(self, given: Given) -> tuple[Rows, Any]:
        """The `_standard_rows` of new data whose membership is needed."""
        check_is_fitted(self)
        if given.concomitant is None and self._reader.concomitants is not None:
            raise ValueError("The model was fitted with concomitant covariates, so give them too.")
        columns = self._reader.read(self, given)
        if given.y is not None and given.groups is None and self._model.variant.random_intercept:
            columns = columns._replace(subjects=np.arange(len(columns.X)))  # each is a new subject
        return self._standard_rows(columns)

    def _classify(self, rows: Rows, back: Any) -> Labelling:
        """The model's labelling of some `_standard_rows`, in the user's order."""
        verdicts = self._model.classify(rows)
        return Labelling(verdicts.labels[back], verdicts.outlying[back])

    def predict_groups(self, X: Any, *, offset: Any = None, trials: Any = None) -> Floats:
        """What each group predicts for each row on the response's scale, shape (n, K)."""
        check_is_fitted(self)
        columns = self._reader.read(self, Given(X, offset=offset, trials=trials))
        rows, _ = self._standard_rows(columns)
        fitted = self._model.fitted(rows).T
        fitted = fitted * self._scaling.response_scale + self._scaling.response_centre
        if self.family == "gaussian" and columns.offset is not None:
            return fitted + columns.offset[:, None]
        return fitted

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
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        fitted = self.predict_groups(X, offset=offset, trials=trials)
        if y is None:
            return (fitted * self._model.priors(rows).T[back]).sum(axis=1)
        return fitted[np.arange(len(rows)), self._classify(rows, back).labels]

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
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        if y is None:
            return self._model.priors(rows).T[back]
        return self._model.memberships(rows).T[back]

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
        checks.require_response(y)
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        return self._classify(rows, back).outlying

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
            if self.family != "gaussian":
                y = y.round()
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        return self._model.log_densities(rows)[back] - math.log(self._scaling.response_scale)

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
        checks.require_response(y)
        scores = self.score_samples(
            X, y, groups, offset=offset, trials=trials, concomitant=concomitant
        )
        weights = validation.checked_weights(sample_weight, len(scores))
        return float(np.average(scores, weights=weights))

    def noise_factors(self, X: Any) -> Floats:
        """What multiplies ``scales_`` at each row: 1, unless the noise grows."""
        check_is_fitted(self)
        rows, _ = self._standard_rows(self._reader.read(self, Given(X)))
        return self._model.noise_factors(rows) / self._typical_noise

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
        checks.require_response(y)
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        return self._resampler.stability(rows)[back]

    def _estimates(self) -> intervals.Estimates:
        """The intercepts and slopes, with their standard errors."""
        check_is_fitted(self)
        deviations = self._resampler.deviations.coefficients @ self._scaling.to_user_units
        shared_names = [self._design_names[j] for j in self._model.variant.shared]
        is_shared = np.array([name in shared_names for name in ("intercept", *self.terms_)])
        errors, freedom = intervals.coefficient_errors(
            deviations, is_shared, len(self._design_names), self._facts
        )
        errors = intervals.without_meaningless_errors(
            errors, self.scales_, self.estimable_, is_shared, self._facts
        )
        values = np.column_stack([self.intercept_, self.coef_])
        return intervals.Estimates(self.terms_, values, errors, freedom)

    def intervals(self, level: float = 0.95) -> Floats:
        """Lower and upper limits, shape (K, p + 1, 2), for the intercept and then each slope.

        They come from a bootstrap that regroups the rows, so they allow for the uncertain grouping.
        After a fit with ``groups`` it draws whole subjects, and a group of one subject has none.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        return self._estimates().limits(level)

    def coefficients(self, level: float = 0.95) -> Any:
        """A DataFrame of ``group``, ``term``, ``estimate``, ``std_error``, ``lower``, ``upper``.

        Parameters
        ----------
        level : float
            The intervals' confidence level, between 0 and 1.
        """
        table = self._estimates().table(level)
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
        concomitants = self._reader.concomitants
        table = intervals.log_odds(
            logits=self._model.parameters.logits[0],
            deviations=self._resampler.deviations.logits,
            terms=[] if concomitants is None else concomitants.terms,
            to_user_units=np.eye(1) if concomitants is None else concomitants.to_user_units,
            facts=self._facts,
        ).table(level)
        return table[table["group"] > 0].reset_index(drop=True)

    def diagnosis(self) -> dict[str, Any]:
        """How far to trust the groups.

        "evidence" is how far BIC favours them over fewer groups, and is at most 0 if two of them
        have no valley between them. For the least sure group, "stability" is its rows' mean
        ``stability`` and "separation" their mean ``membership``. The fit is "stable" if there is
        evidence, and those reach 0.75 and 0.7. One group needs no evidence, and has ``None``.
        """
        check_is_fitted(self)
        return description.diagnose(self._resampler, self.n_clusters_)

    def _notes(self) -> summary.Notes:
        return summary.Notes(
            response=self._reader.response,
            facts=self._facts,
            by_k=comparison.by_k(self._resampler.by_k, self._scaling.response_scale),
            flags_a_group=self._resampler.flags_a_group,
            has_concomitants=self._reader.concomitants is not None,
        )

    def summary(self) -> str:
        """The model, coefficients with 95% intervals, sizes, scales, outliers and the diagnosis."""
        check_is_fitted(self)
        return summary.summarise(self, self._notes())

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
        from eesp.regression.plot import Picture, draw, without_exposure  # matplotlib loads slowly

        checks.require_response(y)
        rows, back = self._new_rows(Given(X, y, groups, offset, trials, concomitant))
        n = len(rows)
        if n == len(self.labels_) and _checksum(rows) == self._checksum:
            # These are the rows of the fit, whose own labels can differ from the most probable.
            labelling = Labelling(self.labels_, self.outlier_probability_)
        else:
            labelling = self._classify(rows, back)

        fitted = self.predict_groups(X)
        own = (np.arange(n), labelling.labels)
        as_given = self.predict_groups(X, offset=offset, trials=trials)[own]
        y = without_exposure(validation.checked_response(y, n), as_given, fitted[own], self.family)
        y_name = self._reader.response
        if trials is not None:
            y_name += " per trial"
        elif offset is not None:
            y_name += " at an offset of 0"

        if against is None:
            X = self._reader.covariates(self, X)
            x_name = self.terms_[0] if hasattr(self, "feature_names_in_") else "x"
        else:
            X = np.asarray(frames.quantities(against), float).reshape(n, 1)
            x_name = str(getattr(against, "name", "x"))
        picture = Picture(X, y, fitted, labelling.labels, labelling.outliers)
        return draw(picture, x_name if X.shape[1] == 1 else None, y_name, ax)


def _checksum(rows: Rows) -> float:
    """A number by which a fit can recognise its own rows without keeping them."""
    return rows.response.sum() + rows.design.sum()
