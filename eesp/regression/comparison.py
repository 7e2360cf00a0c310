"""The likelihood figures of the chosen model and of those that were tried, in the user's units.

A model is fitted to the response divided by ``unit``. Undoing that lowers the log density of each
observation by log(unit).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from eesp.regression.likelihood.model import Model
from eesp.regression.likelihood.parameters import Variant
from eesp.regression.methods import SWITCHES
from eesp.regression.uncertainty import Trial

_OUTLIERS = {"none": "none", "scattered": "scattered", "bands": "in bands"}


class Chosen(NamedTuple):
    """The final model, with its figures on all the rows."""

    model: Model
    n_rows: float
    sample_size: float
    log_likelihood: float
    log_certainty: float


def variant_in_words(variant: Variant, design_names: Sequence[str]) -> dict[str, str]:
    """The estimator's ``variant_``: each choice that the model makes, in the user's words."""
    words = {}
    for name, switch in SWITCHES.items():
        for word, values in switch.words.items():
            if getattr(variant, switch.part) in values:
                words[name] = word
    words["outliers"] = _OUTLIERS[variant.outliers]
    if variant.outliers_by_x:
        words["outliers"] += " by covariates"
    words["shared"] = " and ".join(design_names[j] for j in variant.shared) or "none"
    words["random_intercept"] = "yes" if variant.random_intercept else "no"
    return words


def figures(fit: Chosen | Trial, unit: float) -> dict[str, Any]:
    """A model's size, log likelihood, BIC and ICL, and how its EM ended."""
    log_likelihood = fit.log_likelihood - fit.n_rows * math.log(unit)
    bic = fit.model.n_parameters * math.log(fit.sample_size) - 2 * log_likelihood
    return {
        "rows": int(fit.n_rows),
        "n_parameters": int(fit.model.n_parameters),
        "log_likelihood": log_likelihood,
        "bic": bic,
        "icl": bic - 2 * fit.log_certainty,
        "converged": fit.model.converged,
        "n_iter": fit.model.n_steps,
    }


def _in_user_units(bic: float, trial: Trial, unit: float) -> float:
    return bic + 2 * trial.n_rows * math.log(unit)


def _is_chosen(trial: Trial, chosen: Chosen) -> bool:
    return (
        trial.model.n_groups == chosen.model.n_groups
        and trial.model.variant == chosen.model.variant
        and trial.n_rows == chosen.n_rows
    )


def candidates(
    chosen: Chosen, tried: list[Trial], unit: float, design_names: Sequence[str]
) -> pd.DataFrame:
    """The estimator's ``candidates_``: the chosen model, and then the others from the best down."""

    def record(fit: Chosen | Trial) -> dict[str, Any]:
        words = variant_in_words(fit.model.variant, design_names)
        return {"n_clusters": fit.model.n_groups, **words, **figures(fit, unit)}

    first = record(chosen) | {"joint_bic": math.nan, "refusal": ""}
    others = []
    for trial in sorted(tried, key=lambda trial: (-trial.n_rows, trial.joint_bic)):
        verdict = {
            "joint_bic": _in_user_units(trial.joint_bic, trial, unit),
            "refusal": trial.refusal,
        }
        if _is_chosen(trial, chosen):
            first |= verdict
        else:
            others.append(record(trial) | verdict)
    frame = pd.DataFrame([first, *others])
    return frame.assign(chosen=frame.index == 0)


def by_k(trials: list[Trial], unit: float) -> list[dict[str, Any]]:
    """What the number of groups was chosen from. This BIC has the correction for small samples."""
    records = []
    for trial in trials:
        record = figures(trial, unit)
        record["k"] = trial.model.n_groups
        record["refusal"] = trial.refusal
        record["bic"] = _in_user_units(trial.conditional_bic, trial, unit)
        records.append(record)
    return records
