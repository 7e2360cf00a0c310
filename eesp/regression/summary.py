"""A clusterwise regression in words and tables."""

import math
from typing import Any

import numpy as np

from eesp._core.jit import Floats
from eesp._core.text import Report, printable, table
from eesp.regression.likelihood.criterion import penalised_bic
from eesp.regression.likelihood.density import Variant
from eesp.regression.likelihood.model import Model
from eesp.regression.methods import SWITCHES

_STATUS = {
    "heuristic": "",
    "optimal": "Least-squares criterion {0:.9g}: optimal, with a certificate.",
    "incomplete": "Least-squares criterion {0:.9g}: incomplete. The minimum is at least {1:.6g}.",
}


def variant_in_words(variant: Variant) -> dict[str, str]:
    outliers = ("none", "scattered", "in bands", "in bands")[variant.outliers]
    outliers = "uniform" if variant.flat_background and outliers == "scattered" else outliers
    words = {name: choices[getattr(variant, part)] for name, (part, choices) in SWITCHES.items()}
    return words | {"outliers": outliers + " by covariates" * variant.outliers_by_x}


def figures(model: Model, n: int, log_certainty: float, unit: float) -> dict[str, Any]:
    """For a model of ``n`` rows, whose response was divided by ``unit``."""
    likelihood = model.log_likelihood - n * math.log(unit)
    bic = model.n_parameters * math.log(n) - 2 * likelihood
    return {
        "n_clusters": model.n_groups,
        **variant_in_words(model.variant),
        "rows": n,
        "n_parameters": model.n_parameters,
        "log_likelihood": likelihood,
        "bic": bic,
        "icl": bic - 2 * log_certainty,
        "criterion": penalised_bic(model, n) + 2 * n * math.log(unit),
        "converged": model.converged,
        "n_iter": model.n_steps,
    }


def candidates(chosen: tuple[Model, int, float], others: list[Any], unit: float) -> Any:
    import pandas as pd

    rows = [figures(model, n, certainty, unit) for model, n, certainty in others]
    rows.sort(key=lambda row: (-row["rows"], row["criterion"]))
    table = pd.DataFrame([figures(*chosen, unit), *rows])
    return table.assign(chosen=table.index == 0)


def coefficients(fit: Any, errors: Floats, limits: Floats) -> Any:
    import pandas as pd

    index = pd.MultiIndex.from_product([range(fit.n_clusters_), ["intercept", *fit.terms_]])
    columns = np.dstack([np.column_stack([fit.intercept_, fit.coef_]), errors, limits])
    names = ["estimate", "std_error", "lower", "upper"]
    table = pd.DataFrame(columns.reshape(-1, 4), index.set_names(["group", "term"]), names)
    is_shown = np.tile([bool(fit.fit_intercept)] + [True] * len(fit.terms_), fit.n_clusters_)
    return table[is_shown].reset_index()


def group_sizes(fit: Any) -> list[int]:
    """Without the outliers."""
    return np.bincount(fit.labels_[~fit.outliers_], minlength=fit.n_clusters_).tolist()


def _verdict(diagnosis: dict[str, Any]) -> str:
    figures = (
        f"In the least sure group, refits to random halves agree on {diagnosis['stability']:.0%} "
        f"of the rows,\nand the mean membership is {diagnosis['separation']:.2f}."
    )
    if diagnosis["evidence"] > 0:
        figures += f" BIC favours these over fewer groups by {diagnosis['evidence']:.0f}."
    else:
        figures += " Nothing shows that there are so many distinct groups."
    if diagnosis["stable"]:
        return f"The groups are stable.\n{figures}"
    advice = "There may be fewer groups, or none; do not rely on the intervals."
    return f"The groups are unstable. {advice}\n{figures}"


def summarise(fit: Any, response: str) -> Report:
    n, K, outliers = len(fit.labels_), fit.n_clusters_, int(fit.outliers_.sum())
    title = f"Clusterwise regression of {printable(response)}: {n:,} rows, method {fit.method}"
    counts = f"Groups: {K}{' (chosen)' * (fit.n_clusters == 'auto')}. Outliers: {outliers:,}"
    head = [title, f"{counts} (estimated contamination {outliers / n:.1%})."]
    head.append(_STATUS[fit.status_].format(fit.criterion_, fit.lower_bound_))
    if fit.method in ("auto", "em"):
        model = ", ".join(f"{name} {choice}" for name, choice in fit.variant_.items())
        likelihood = f"Log likelihood {fit.log_likelihood_:.7g}, BIC {fit.bic_:.7g}"
        head += [
            f"Model: {model}.",
            f"{likelihood}{'; EM did not converge' * (not fit.converged_)}.",
        ]
    parts, names = ["\n".join(filter(None, head))], ["intercept", *fit.terms_]
    values, limits = np.column_stack([fit.intercept_, fit.coef_]), fit.intervals()
    for k, size in enumerate(group_sizes(fit)):
        rows = [
            [name, "not estimable", "", ""] if np.isnan(low) else [name, value, low, high]
            for name, value, (low, high) in zip(names, values[k], limits[k], strict=True)
        ]
        body = table(["", "estimate", "2.5%", "97.5%"], rows[not fit.fit_intercept :])
        share, scale = fit.weights_[k], fit.scales_[k]
        parts.append(f"Group {k}: {size:,} rows, weight {share:.2f}, scale {scale:.4g}\n{body}")
    return Report("\n\n".join(parts + ([_verdict(fit.diagnosis())] if K > 1 else [])))


def as_record(fit: Any) -> dict[str, Any]:
    """What ``eesp fit --json`` prints. A coefficient that cannot be estimated has no interval."""
    names, limits = fit.terms_, fit.intervals()
    pairs = [
        [None if np.isnan(pair).any() else pair.tolist() for pair in group] for group in limits
    ]
    groups = [
        {
            "size": size,
            "intercept": fit.intercept_[k],
            "coef": dict(zip(names, fit.coef_[k], strict=True)),
            "scale": fit.scales_[k],
            "weight": fit.weights_[k],
            "intercept_interval": pairs[k][0],
            "coef_intervals": dict(zip(names, pairs[k][1:], strict=True)),
        }
        for k, size in enumerate(group_sizes(fit))
    ]
    facts = {"method": fit.method, "status": fit.status_, "criterion": fit.criterion_}
    facts |= {"lower_bound": fit.lower_bound_, **fit.diagnosis(), "model": fit.variant_}
    facts |= {
        name: getattr(fit, f"{name}_") for name in ("log_likelihood", "bic", "icl", "converged")
    }
    return {"n_outliers": int(fit.outliers_.sum()), "groups": groups} | facts
