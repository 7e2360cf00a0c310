"""The headline claims of the abstract and of section 7, each judged by a stated test."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from eesp.studies import scoring
from eesp.studies.designs import CLEAN
from eesp.studies.orujov import contamination, location, optimisers, real_data, replicate_law
from eesp.studies.orujov.quoted import by_dataset
from eesp.studies.runner import Runner

Claim = tuple[str, str, bool]


def _agrees(printed: str, ours: scoring.Estimate) -> bool:
    return scoring.score(printed, ours)["verdict"] == scoring.AGREES


def _about_outliers(runs: pd.DataFrame) -> Iterator[Claim]:
    methods = ("ad_3", "ta_eps", "ta_25", "ta_40")
    worst = {method: contamination.worst_accuracy(runs, method, 0.2) for method in methods}
    yield (
        "Up to 20% of outliers in the response, Algorithm 2 is never below 0.89",
        f"worst cell {worst['ad_3'].value:.3f}",
        _agrees("0.89", worst["ad_3"]),
    )
    fixed = max(worst["ta_25"].value, worst["ta_40"].value)
    yield (
        "Trimming the true fraction reaches 0.80, and every fixed level less",
        f"{worst['ta_eps'].value:.3f}; best fixed level {fixed:.3f}",
        _agrees("0.80", worst["ta_eps"]) and fixed < worst["ta_eps"].value,
    )
    means = runs.pivot_table("accuracy", ["design", "epsilon"], "method")
    response = means.loc[contamination.RESPONSE_ONLY].query("epsilon > 0")
    level = response["ad_inf"] >= response[["ta_eps", "ta_25", "ta_40", "st_25"]].max(axis=1) - 0.01
    yield (
        "Algorithm 2 matches the best trimmed method almost always",
        f"within 0.01 in {level.sum()} of {len(level)} cells",
        level.mean() > 0.75,
    )
    broken = (response[["ha", "em"]] < 0.75).mean()
    yield (
        "Outliers break alternation, and EM in most designs",
        f"below 0.75 in {broken['ha']:.0%} and {broken['em']:.0%} of cells",
        broken["ha"] > 0.9 and broken["em"] > 0.5,
    )
    three, leverage = means["ad_3"]["K3-par", 0.3], means["ad_3"]["K2-cross-leverage", 0.2]
    yield (
        "Algorithm 2 fails for three groups at 30%, and under leverage",
        f"{three:.2f} and {leverage:.2f}",
        max(three, leverage) < 0.8,
    )


def _about_the_vote(runs: pd.DataFrame, real: pd.DataFrame) -> Iterator[Claim]:
    exact = runs[runs["solver"] == "exact"]
    ratio = by_dataset(exact, "variance_ratio")
    yield (
        "Given the data, replicates are independent",
        f"variance ratio {ratio.value:.3f} ± {ratio.error:.3f}",
        abs(ratio.value - 1) <= scoring.STANDARD_ERRORS * ratio.error,
    )
    observed, bound = (np.mean([*exact[curve]], axis=0) for curve in ("observed", "hoeffding"))
    yield (
        "The vote converges exponentially fast in B",
        f"error at most {(observed / bound).max():.2f} of the bound",
        bool((observed <= bound).all()),
    )
    sizes = runs.pivot_table("boundary", ["geometry", "m"], "solver")
    small, large = (sizes["exact"].xs(m, level="m") for m in (6, 24))
    factor = sizes["local"] / sizes["exact"]
    yield (
        "The boundary set shrinks with m, and is smaller with exact solves",
        f"{small.mean():.1%} to {large.mean():.1%}; local {factor.min():.1f} to "
        f"{factor.max():.1f} times larger",
        bool((large < small).all() and (factor > 1).all()),
    )
    gnp = real.loc[real["data"] == "GNP", "boundary"].mean()
    yield "On the GNP series it holds a third of the quarters", f"{gnp:.0%}", 0.28 < gnp < 0.39


def _about_clean_data(runs: pd.DataFrame) -> Iterator[Claim]:
    attained = runs.pivot_table("attained", "design", "method")
    ensembles = attained.filter(like="polish")
    wins = attained["ha_time"] >= ensembles.max(axis=1)
    yield (
        "On clean data alternation, with the paper's starts, beats every ensemble",
        f"in {wins.sum()} of {len(wins)} designs",
        bool(wins.all()),
    )
    overall = ensembles.mean()
    yield (
        "Selection is the best use of the replicates",
        f"attains {overall['select_polish']:.0%}; next best "
        f"{overall.drop('select_polish').max():.0%}",
        overall.idxmax() == "select_polish",
    )
    accuracy = runs.pivot_table("accuracy", "design", "method")
    loss = accuracy["ha_time"] - accuracy["vote"]
    two = np.array([CLEAN[name].n_groups == 2 for name in loss.index])
    yield (
        "The vote is as accurate as the minimiser for two groups, but not for more",
        f"it loses {loss[two].mean():.3f} and {loss[~two].mean():.3f}",
        loss[two].mean() < 0.005 < loss[~two].min(),
    )


def _about_the_theory(locations: pd.DataFrame, clean: pd.DataFrame) -> Iterator[Claim]:
    lowest = locations.groupby(["share", "m"])["accuracy"].mean().min()
    yield (
        "Subsamples of order 1/π make a replicate right more often than wrong",
        f"lowest accuracy {lowest:.2f}",
        lowest > 0.5,
    )
    gaps = clean.loc[
        [CLEAN[d].n_groups + CLEAN[d].n_covariates == 3 for d in clean["design"]], "gap"
    ]
    yield (
        "Splits and separating lines contain the two-line minimiser",
        f"{(gaps < 0).sum()} of {len(gaps):,} heuristic fits beat it",
        bool((gaps >= 0).all()),
    )


def judge(runner: Runner) -> pd.DataFrame:
    clean = optimisers.results(runner)
    claims = (
        *_about_outliers(contamination.results(runner)),
        *_about_the_vote(replicate_law.results(runner), real_data.boundary_runs(runner)),
        *_about_clean_data(clean),
        *_about_the_theory(location.accuracies(runner), clean),
    )
    rows = [(claim, ours, "yes" if holds else "**no**") for claim, ours, holds in claims]
    return pd.DataFrame(rows, columns=["claim", "ours", "reproduced"])
