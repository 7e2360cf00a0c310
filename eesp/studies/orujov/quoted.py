"""The figures that the paper quotes in its running text."""

import math
from collections.abc import Iterator

import pandas as pd

from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES
from eesp.studies.orujov import contamination, location, real_data, replicate_law
from eesp.studies.runner import Runner
from eesp.studies.scoring import Estimate

_GNP_RUNS = 5  # that the paper averages


def by_dataset(runs: pd.DataFrame, measure: str, factor: float = 1.0) -> Estimate:
    """A mean whose error allows for rows that share a data set."""
    return scoring.mean(runs.groupby(["geometry", "replication"])[measure].mean(), factor)


def of_replicate_law(runs: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    exact = runs[runs["solver"] == "exact"]
    crossing = exact[exact["geometry"] == "cross"]
    yield "batch variance ratio", by_dataset(exact, "variance_ratio")
    for m in (6, 24):
        found = crossing.loc[crossing["m"] == m, "boundary"] > 0
        name = f"data sets with a boundary set (%), crossing, m = {m}"
        yield name, scoring.percentage(found, replicate_law.N_DATASETS)
    for curve in ("observed", "binomial", "hoeffding"):
        errors = crossing.loc[crossing["m"] == 8, curve].str[
            replicate_law.ENSEMBLE_SIZES.index(100)
        ]
        yield f"error at B = 100, m = 8, crossing: {curve}", scoring.mean(errors)
    for name, solver, measure, factor in (
        ("minimiser against quantizer (%)", "exact", "minimiser_floor", 100),
        ("accuracy of the minimiser", "exact", "minimiser_accuracy", 1),
        ("Bayes accuracy", "exact", "bayes_accuracy", 1),
        ("AUC of exact shares", "exact", "share_auc", 1),
        ("AUC of local shares", "local", "share_auc", 1),
        ("AUC of the margin", "exact", "margin_auc", 1),
    ):
        for geometry, design in GEOMETRIES.items():
            chosen = runs[(runs["geometry"] == geometry) & (runs["solver"] == solver)]
            yield f"{name}, {design.label}", by_dataset(chosen, measure, factor)
    yield "correlation of share and margin", by_dataset(exact, "margin_correlation")


def _of_the_rest(runner: Runner) -> Iterator[tuple[str, Estimate]]:
    for m, means in location.example_means(runner).groupby("m")["upper_mean"]:
        yield f"upper fitted mean, m = {m}", scoring.mean(means)
    votes = contamination.window(runner).query("method == 'vote' and epsilon == 0.1")
    for m, accuracy in votes.groupby("m")["accuracy"]:
        yield f"accuracy of the vote, ε = 0.1, m = {m}", scoring.mean(accuracy)
    for m, sizes in real_data.boundary_runs(runner).query("data == 'GNP'").groupby("m")["boundary"]:
        theirs = 100 * sizes.std() / math.sqrt(_GNP_RUNS)
        yield (
            f"GNP boundary set (%), m = {m}",
            scoring.mean(sizes, 100)._replace(their_error=theirs),
        )
    for name, value in real_data.gnp_regimes().items():
        yield f"GNP {name.replace('_', ' ')}", Estimate(value)
    adaptive = real_data.planted_patterns(runner).query("method == 'adaptive'")
    before = adaptive["flagged_before"]  # the paper has one draw of it
    yield "tone data flagged before", scoring.mean(before)._replace(their_error=before.std())
    yield "tone data flagged after", scoring.mean(adaptive["flagged_after"])


def figures(runner: Runner) -> scoring.Reproduction:
    ours = dict(of_replicate_law(replicate_law.results(runner))) | dict(_of_the_rest(runner))
    keys = ["section", "quantity"]
    return scoring.reproduce("orujov_text", keys, lambda row, _: ours[row["quantity"]])
