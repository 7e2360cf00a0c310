"""Standard errors and Student's t intervals, from the bootstrap of ``uncertainty``."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from eesp._core import validation
from eesp._core.jit import Flags, Floats
from eesp.regression.description import Facts


class Estimates(NamedTuple):
    """Coefficients in the user's units, shape (K, 1 + terms), with the intercept first."""

    terms: Sequence[str]
    values: Floats
    errors: Floats  # NaN where there is no interval
    freedom: Floats | float  # the degrees of freedom of each error

    def limits(self, level: float) -> Floats:
        """The lower and upper limits, shape (K, 1 + terms, 2), at this confidence level."""
        validation.require_between("level", level, 0, 1)
        half_width = self.errors * stdtrit(self.freedom, (1 + level) / 2)
        return np.stack([self.values - half_width, self.values + half_width], axis=-1)

    def table(self, level: float) -> pd.DataFrame:
        """A row for each group and term, with its estimate, standard error and limits."""
        index = pd.MultiIndex.from_product(
            [range(len(self.values)), ["intercept", *self.terms]], names=["group", "term"]
        )
        names = ["estimate", "std_error", "lower", "upper"]
        cells = np.dstack([self.values, self.errors, self.limits(level)]).reshape(-1, len(names))
        return pd.DataFrame(cells, index, names).reset_index()


def coefficient_errors(
    deviations: Floats, is_shared: Flags, n_coefficients: int, facts: Facts
) -> tuple[Floats, Floats]:
    """Standard errors of the groups' coefficients, and their degrees of freedom.

    ``deviations`` are the bootstrap's, shape (B, K, 1 + terms). A coefficient rests on the units of
    its own group or, if it ``is_shared``, on those of all groups. The bootstrap's spread is too
    small when those are few, so it is widened. Each group has fitted ``n_coefficients``.
    """
    own_sizes = facts.effective_sizes[:, None]
    sizes = np.where(is_shared, own_sizes.sum(), own_sizes)
    # A subject brings several rows, and so uses up less of a small sample's freedom.
    n_spent = n_coefficients if facts.n_subjects is None else 1
    freedom = np.maximum(sizes - n_spent, 1)
    errors = deviations.std(axis=0, ddof=1) * np.sqrt(np.maximum(sizes + 1, 2) / freedom)
    return errors, freedom


def without_meaningless_errors(
    errors: Floats, scales: Floats, estimable: Flags, is_shared: Flags, facts: Facts
) -> Floats:
    """The errors, with 0 in a group that is fitted perfectly and NaN where the data give none."""
    errors = errors * (scales[:, None] > 0)
    slopes = errors[:, 1:]
    slopes[~estimable] = np.nan
    has_no_interval = facts.is_one_subject | facts.is_separated
    errors[has_no_interval[:, None] & ~is_shared] = np.nan
    return errors


def log_odds(
    logits: Floats, deviations: Floats, terms: Sequence[str], to_user_units: Floats, facts: Facts
) -> Estimates:
    """The coefficients of each group's log odds against group 0.

    ``logits`` has shape (K, 1 + terms) and the bootstrap's ``deviations`` (B, K, 1 + terms). Both
    are in standard units.
    """
    n_free = logits[1:].size
    return Estimates(
        terms=terms,
        values=(logits - logits[0]) @ to_user_units,
        errors=(deviations @ to_user_units).std(axis=0, ddof=1),
        freedom=max(facts.effective_sizes.sum() - n_free, 1),
    )
