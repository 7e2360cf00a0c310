"""Refusals and warnings for what a user asks of a clusterwise regression."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from eesp._core import validation
from eesp._core.jit import Flags, Floats
from eesp.regression.likelihood.families import FAMILIES
from eesp.regression.likelihood.fitting import MOST_GROUPS
from eesp.regression.likelihood.rows import Rows
from eesp.regression.methods import (
    LEAST_SQUARES,
    LIKELIHOOD,
    METHODS,
    SWITCHES,
    Settings,
    switched,
)

MAX_CLUSTERS = 20
_MOST_REPEATS = 1_000_000  # replicates, pilots, passes or stages


def checked_settings(estimator: Any) -> Settings:
    """The estimator's parameters, each of which is valid by itself."""
    validation.require_choice("method", estimator.method, METHODS)
    validation.require_choice("family", estimator.family, FAMILIES)
    validation.require_choice("micro_solver", estimator.micro_solver, ("auto", "exact", "local"))
    if not _is_auto(estimator.n_clusters):
        validation.require_count("n_clusters", estimator.n_clusters, 1, MAX_CLUSTERS)
    for name in ("n_replicates", "n_pilots", "max_passes", "n_stages"):
        validation.require_count(name, getattr(estimator, name), 1, _MOST_REPEATS)
    for name in ("subsample_size", "n_starts"):
        if getattr(estimator, name) is not None:
            validation.require_count(name, getattr(estimator, name))
    for name, switch in SWITCHES.items():
        validation.require_choice(name, getattr(estimator, name), ("auto", *switch.words))
    if not isinstance(estimator.outliers, bool | np.bool_):
        raise ValueError(f"outliers must be True or False; got {estimator.outliers!r}.")
    intercept = estimator.random_intercept
    if not (_is_auto(intercept) or isinstance(intercept, bool | np.bool_)):
        raise ValueError(f"random_intercept must be 'auto', True or False; got {intercept!r}.")
    validation.require_number("sharpness", estimator.sharpness)
    validation.require_number("trim", estimator.trim, 0, 0.5)
    if estimator.time_limit is not None:
        validation.require_number("time_limit", estimator.time_limit)
    return Settings(**{name: getattr(estimator, name) for name in Settings._fields})


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def shared_columns(shared: Any, terms: Sequence[str], kept: Flags, has_intercept: bool) -> Any:
    """The columns of the design that ``shared`` names, or "auto".

    ``kept`` marks the terms that are in the design.
    """
    if _is_auto(shared):
        return shared
    is_shared = np.full(len(terms), isinstance(shared, str) and shared == "all")
    if shared is not None and not is_shared.any():
        for name in [shared] if np.isscalar(shared) else shared:
            is_shared |= _terms_called(name, terms)
    first_slope = 1 if has_intercept else 0
    return tuple((first_slope + np.flatnonzero(is_shared[kept])).tolist())


def _loosely_spelt(name: Any) -> str:
    return str(name).casefold().replace(" ", "")


def _terms_called(name: Any, terms: Sequence[str]) -> Flags:
    """The terms that a name or a place stands for. A categorical column's name means its levels.

    Case and spaces are ignored only if nothing matches the name as it is spelt.
    """
    if isinstance(name, int | np.integer) and 0 <= name < len(terms):
        return np.arange(len(terms)) == name
    for spelling in (str, _loosely_spelt):
        wanted = {spelling(name), f"C({spelling(name)})"}
        found = np.zeros(len(terms), bool)
        for j, term in enumerate(terms):
            column, _, _ = spelling(term).partition("[")  # a level's term is "column[level]"
            found[j] = spelling(term) in wanted or column in wanted
        if found.any():
            return found
    raise ValueError(f"shared names {name!r}, which is not among the covariates {[*terms]}.")


def require_suitable(settings: Settings, rows: Rows, n_groups: int | None) -> None:
    """Refuse what the method or the family cannot use, so that nothing is ignored in silence."""
    _require_method_can(settings, rows, n_groups)
    _require_consistent_model(settings, rows)
    if n_groups and n_groups > rows.n_units:
        raise ValueError(f"{n_groups} groups need as many subjects; there are {rows.n_units}.")


def _require_method_can(settings: Settings, rows: Rows, n_groups: int | None) -> None:
    """Refuse a setting or a column that only other methods take."""
    method = settings.method
    if method != "auto" and n_groups is None:
        raise ValueError("Only method='auto' can choose n_clusters.")
    if method != "auto" and switched(settings):
        raise ValueError(f"Only method='auto' takes outliers, {', '.join(SWITCHES)}.")
    needs_likelihood = {
        "groups of rows": rows.subjects is not None,
        f"family={settings.family!r}": settings.family != "gaussian",
        "shared coefficients": settings.shared not in ("auto", ()),
        "concomitant covariates": rows.concomitant is not None,
    }
    for what, is_asked in needs_likelihood.items():
        if is_asked and method not in LIKELIHOOD:
            raise ValueError(
                f"method={method!r} takes no {what}. These do: {', '.join(LIKELIHOOD)}."
            )
    weighing = (*LIKELIHOOD, *LEAST_SQUARES)
    if (rows.weights is not None or rows.counts is not None) and method not in weighing:
        raise ValueError(
            f"method={method!r} takes no sample weights or counts. These do: {', '.join(weighing)}."
        )


def _require_consistent_model(settings: Settings, rows: Rows) -> None:
    """Refuse settings that contradict each other, or that lack a column which they need."""
    has_intercepts = settings.asks_for_random_intercept
    gaussian_parts = switched(settings).keys() - {"outliers"}
    if settings.family != "gaussian" and (has_intercepts or gaussian_parts):
        raise ValueError(f"Only the Gaussian family takes random_intercept, {', '.join(SWITCHES)}.")
    if has_intercepts and (rows.subjects is None or settings.errors == "t"):
        raise ValueError(
            "A random intercept needs groups= to name the subjects, and normal errors."
        )
    if settings.noise == "weights" and rows.weights is None:
        raise ValueError("noise='weights' needs sample weights that differ.")
    if rows.concomitant is None:
        return
    if settings.mixing == "covariates":
        raise ValueError(
            "With concomitant covariates, those alone set the membership: drop mixing."
        )
    as_in_first_row = rows.by_row(rows.of_units(rows.concomitant))
    if (rows.concomitant != as_in_first_row).any():
        raise ValueError("A concomitant covariate must be the same in all the rows of a subject.")


def require_response(y: Any) -> None:
    """Refuse a missing ``y``, in the words that scikit-learn's checks look for."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def require_counts(values: Floats, name: str, least: int = 0) -> None:
    """Refuse all but whole numbers from ``least`` up, naming the first row that is wrong."""
    wrong = np.flatnonzero((values < least) | (values != values.round()))
    if len(wrong):
        raise ValueError(
            f"{name} must hold whole numbers from {least} up, "
            f"but has {values[wrong[0]]:g} in row {wrong[0]} (counting from 0)."
        )


def require_valid_response(y: Floats, name: str, family: str, trials: Floats | None) -> None:
    """Refuse a response, or trials, that the family cannot have."""
    if trials is not None and family != "binomial":
        raise ValueError("trials are for family='binomial'.")
    if family == "gaussian":
        return
    require_counts(y, f"For the {family} family, {name!r}")
    if family == "binomial":
        most = np.ones(len(y)) if trials is None else trials
        require_counts(most, "trials", 1)
        wrong = np.flatnonzero(y > most)
        if len(wrong):
            raise ValueError(
                f"Row {wrong[0]} (counting from 0) has more successes than trials: "
                f"{y[wrong[0]]:g} of {most[wrong[0]]:g}. Give each row's trials."
            )


def warn_if_binary(y: Any, name: str) -> None:
    if y.min() == 0 and y.max() == 1 and (y == y.round()).all():
        warnings.warn(
            f"{name!r} is 0 or 1, which is not Gaussian. Use the binomial family.",
            stacklevel=4,
        )


def most_identifiable(rows: Rows, family: str, n_groups: int | None) -> int:
    """How many groups the data could tell apart; more than that are refused.

    K binomial laws are identified by 2 K - 1 trials on one unit (Teicher, 1961). With fewer, the
    covariates must have enough distinct values to give a figure for each parameter.
    """
    if family != "binomial":
        return MOST_GROUPS
    trials = np.ones(len(rows)) if rows.trials is None else rows.trials
    unit_trials = trials if rows.subjects is None else rows.by_subject(trials)
    longest = int(unit_trials.max())
    by_trials = (longest + 1) // 2
    d = len(rows.design)
    enough_for_any = (MAX_CLUSTERS + 2) ** 2 * d
    n_patterns = validation.count_distinct(rows.design.T, enough_for_any)
    n_figures = n_patterns * longest
    # For single trials, Follmann and Lambert (1991) ask for K² + 2 K - 1 distinct values.
    by_patterns = math.isqrt(n_figures + 2) - 1
    by_parameters = (n_figures + 1) // (d + 1)  # K groups have K (d + 1) - 1 parameters
    most = max(by_trials, min(by_patterns, by_parameters))
    if n_groups and n_groups > most:
        raise ValueError(
            f"A mixture of {n_groups} binomial groups cannot be identified from {longest} trial(s) "
            f"on each unit and {n_patterns} distinct value(s) of the covariates: other "
            "mixtures give the same probabilities. Give trials, subjects or more covariates."
        )
    return min(most, MOST_GROUPS)
