"""The figures that the paper quotes in its running text, other than single cells of its tables."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from eesp.studies import scoring
from eesp.studies.designs import GEOMETRIES
from eesp.studies.orujov import contamination, location, optimisers, real_data, replicate_law
from eesp.studies.orujov.contenders import ORDER
from eesp.studies.runner import Runner
from eesp.studies.scoring import Estimate, of_means

Figures = Iterator[tuple[str, Estimate]]  # each under its name in the file of published figures
ENSEMBLES = [method for method in ORDER if method.endswith("polish")]


class Evidence(NamedTuple):
    """The records of every study of Orujov's paper."""

    law: pd.DataFrame
    clean: pd.DataFrame
    spoilt: pd.DataFrame
    window: pd.DataFrame
    real: pd.DataFrame
    boundaries: pd.DataFrame
    patterns: pd.DataFrame
    example: pd.DataFrame


def gather(runner: Runner) -> Evidence:
    """Run every study, or read it from the cache."""
    return Evidence(
        law=replicate_law.results(runner),
        clean=optimisers.results(runner),
        spoilt=contamination.results(runner),
        window=contamination.window(runner),
        real=real_data.optimiser_runs(runner),
        boundaries=real_data.boundary_runs(runner),
        patterns=real_data.planted_patterns(runner),
        example=location.example_means(runner),
    )


def by_dataset(runs: pd.DataFrame, measure: str, factor: float = 1.0) -> Estimate:
    """A mean whose error allows for rows that share a data set."""
    return scoring.mean(runs.groupby(["geometry", "replication"])[measure].mean(), factor)


def extremes(
    name: str, runs: pd.DataFrame, measure: str, keys: list[str], factor: int = 1
) -> Figures:
    """The lowest and the highest of the cell means."""
    yield f"{name}, lowest", of_means(lambda t: factor * t.min(axis=1), runs, measure, keys)
    yield f"{name}, highest", of_means(lambda t: factor * t.max(axis=1), runs, measure, keys)


def local_factor(runs: pd.DataFrame, end: str) -> Estimate:
    """The boundary set of local solves over that of exact ones, at its ``min`` or ``max``."""
    keys = ["solver", "geometry", "m"]
    return of_means(lambda t: (t["local"] / t["exact"]).agg(end, axis=1), runs, "boundary", keys)


def selection_leads(runs: pd.DataFrame) -> Estimate:
    """In how many designs no ensemble attains the reference more often than selection."""

    def count(means: pd.DataFrame) -> pd.Series:
        best = np.max([means[method] for method in ENSEMBLES], axis=0)
        return (means["select_polish"] >= best - 1e-9).sum(axis=1)

    return of_means(count, runs[runs["method"].isin(ENSEMBLES)], "attained", ["method", "design"])


def beyond_binomial(runs: pd.DataFrame) -> Estimate:
    """The percentage of observed errors that exceed their binomial bound by more than 0.02."""
    curves = runs.dropna(subset="observed")
    excess = np.array([*curves["observed"]]) - np.array([*curves["binomial"]])
    return scoring.mean((excess > 0.02).mean(axis=1), 100)


def of_replicate_law(runs: pd.DataFrame) -> Figures:
    """The figures of section 5.2."""
    exact = runs[runs["solver"] == "exact"]
    crossing = exact[exact["geometry"] == "cross"]
    yield "batch variance ratio", by_dataset(runs, "variance_ratio")
    yield from extremes("batch variance ratio", runs, "variance_ratio", ["geometry", "m", "solver"])
    yield "local over exact boundary set, lowest", local_factor(runs, "min")
    yield "local over exact boundary set, highest", local_factor(runs, "max")
    for m in (6, 24):
        found = crossing.loc[crossing["m"] == m, "boundary"] > 0
        yield f"data sets with a boundary set (%), crossing, m = {m}", scoring.percentage(found)
    curves = crossing[crossing["m"] == 8]
    at = replicate_law.ENSEMBLE_SIZES.index(100)
    for curve in ("observed", "binomial", "hoeffding"):
        yield f"error at B = 100, m = 8, crossing: {curve}", scoring.mean(curves[curve].str[at])
    yield "errors 0.02 above the binomial bound (%)", beyond_binomial(runs)
    for geometry, design in GEOMETRIES.items():
        own = runs[runs["geometry"] == geometry]
        for name, solver, measure, factor in (
            ("minimiser against quantizer (%)", "exact", "minimiser_floor", 100),
            ("accuracy of the minimiser", "exact", "minimiser_accuracy", 1),
            ("Bayes accuracy", "exact", "bayes_accuracy", 1),
            ("AUC of exact shares", "exact", "share_auc", 1),
            ("AUC of local shares", "local", "share_auc", 1),
            ("AUC of the margin", "exact", "margin_auc", 1),
        ):
            estimate = by_dataset(own[own["solver"] == solver], measure, factor)
            yield f"{name}, {design.label}", estimate
        name = f"accuracy of the vote, {design.label}"
        yield from extremes(name, own[own["solver"] == "exact"], "vote_accuracy", ["m"])
    yield "correlation of share and margin", by_dataset(exact, "margin_correlation")


def _of_real_data(evidence: Evidence) -> Figures:
    """The figures of section 6."""
    boundaries = evidence.boundaries
    for m, sizes in boundaries.query("data == 'GNP'").groupby("m")["boundary"]:
        yield f"GNP boundary set (%), m = {m}", scoring.mean(sizes, 100)
    empty = (boundaries["data"] == "CO2") & (boundaries["m"] == 20)
    yield "CO2 boundary set (%), m = 20", scoring.mean(boundaries.loc[empty, "boundary"], 100)
    others = boundaries[~empty].query("data != 'GNP'")
    yield from extremes("other boundary sets (%)", others, "boundary", ["data", "m"], 100)
    votes = evidence.real.query("data == 'GNP' and method == 'vote'")
    yield "GNP vote against the minimiser (%)", scoring.mean(votes["agreement"], 100)
    for name, value in real_data.gnp_regimes().items():
        yield f"GNP {name.replace('_', ' ')}", Estimate(value)
    adaptive = evidence.patterns.query("method == 'adaptive'")
    after = adaptive["flagged_after"]
    yield "tone data flagged before", real_data.first_run(adaptive["flagged_before"])
    yield "tone data flagged after", scoring.mean(after)
    yield "tone data flagged after, lowest", scoring.resampled(lambda s: s.min(axis=1), after)
    yield "tone data flagged after, highest", scoring.resampled(lambda s: s.max(axis=1), after)
    caught = scoring.percentage(adaptive["caught"] == real_data.N_PLANTED)
    yield "patterns with every outlier flagged (%)", caught


def _of_the_rest(evidence: Evidence) -> Figures:
    """The figures of Example 4.22 and of sections 5.3 and 5.4."""
    for m, means in evidence.example.groupby("m")["upper_mean"]:
        yield f"upper fitted mean, m = {m}", scoring.mean(means, basis=scoring.OTHER_DATA)
    yield "designs of 18 in which selection leads", selection_leads(evidence.clean)
    votes = evidence.window.query("method == 'vote' and epsilon == 0.1")
    for m, accuracy in votes.groupby("m")["accuracy"]:
        yield f"accuracy of the vote, ε = 0.1, m = {m}", scoring.mean(accuracy)


def figures(runner: Runner) -> scoring.Reproduction:
    """The published figures, each scored against ours."""
    evidence = gather(runner)
    ours = dict(
        [*of_replicate_law(evidence.law), *_of_real_data(evidence), *_of_the_rest(evidence)]
    )
    return scoring.reproduce(
        "orujov_text",
        ["section", "quantity"],
        lambda row, _: ours[row["quantity"]],
        runner.same_data,
    )
