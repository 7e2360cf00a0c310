"""The paper's headline claims, judged on the author's data sets and again on fresh ones.

A claim is a quantity and the threshold that the paper puts on it. Most quantities are the worst of
many cells of a study. On fresh data we run only the cell that is worst on the author's data, the
*deciding* cell. It is chosen before the fresh data are drawn, so its fresh mean has no bias from
the choice, and an ordinary interval applies.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp._core.seeds import named_rng
from eesp.regression.adaptive import conclude, run_stages
from eesp.regression.exact.solver import solve_exactly
from eesp.regression.groups import Fit, criterion
from eesp.regression.replicates import Replicates
from eesp.regression.trimming import trimmed_alternation, trimmed_selection
from eesp.studies import scoring
from eesp.studies.designs import (
    CLEAN,
    CONTAMINATED,
    clean_sample,
    contaminated_sample,
    geometry_sample,
)
from eesp.studies.measures import ATTAINED, agreement
from eesp.studies.orujov import contamination, optimisers, quoted, real_data, replicate_law
from eesp.studies.orujov.contenders import run_contenders
from eesp.studies.orujov.stream import AuthorStream
from eesp.studies.runner import Cell, Record, Runner, study
from eesp.studies.scoring import Estimate, of_means

AT_LEAST = "at least"
AT_MOST = "at most"

CONFIRMED = "confirmed"
COMPATIBLE = "compatible"
CONTRADICTED = "contradicted"
NOT_RERUN = "not rerun"
Z_95 = 1.96


class Claim(NamedTuple):
    """A threshold that is ``exact`` is no rounded figure, so it is allowed no rounding."""

    section: str
    quantity: str
    side: str
    threshold: str
    exact: bool = False

    def excess(self, value: float) -> float:
        """How far a value lies on the wrong side of the threshold; negative on the right side."""
        above = value - float(self.threshold)
        return above if self.side == AT_MOST else -above

    def allowance(self, ours: Estimate, same_data: bool) -> float:
        allowed = scoring.tolerance(self.threshold, ours, same_data)
        return allowed - self.exact * scoring.rounding(self.threshold)

    def holds(self, ours: Estimate, same_data: bool) -> bool:
        return self.excess(ours.value) <= self.allowance(ours, same_data)

    def verdict(self, fresh: Estimate) -> str:
        """Whether a 95% interval lies on the claimed side, on the other, or on both."""
        rounding = 0.0 if self.exact else scoring.rounding(self.threshold)
        excess = self.excess(fresh.value) - rounding
        half_width = Z_95 * fresh.error
        if excess + half_width <= 0:
            return CONFIRMED
        return CONTRADICTED if excess - half_width > 0 else COMPATIBLE


CLAIMS = {
    "adaptive": Claim(
        "Abstract",
        "Worst accuracy of Algorithm 2, with up to 20% of outliers in the response",
        AT_LEAST,
        "0.89",
    ),
    "true level": Claim(
        "Abstract", "Worst accuracy of trimming at the true level", AT_MOST, "0.80"
    ),
    "fixed level": Claim(
        "Abstract", "Worst accuracy of trimming at the best fixed level tried", AT_MOST, "0.80"
    ),
    "behind": Claim(
        "5.4",
        "How far Algorithm 2 with selection trails the best method, except on three lines from 20%",
        AT_MOST,
        "0.005",
    ),
    "selection": Claim(
        "5.4", "How far its weighted vote is from selection, up to 20%", AT_MOST, "0.01"
    ),
    "flagged": Claim(
        "5.4", "How far the fraction that it flags is from ε, up to 20%", AT_MOST, "0.03"
    ),
    "three lines": Claim("5.4", "Its accuracy on three lines at 30%", AT_MOST, "0.69"),
    "variance": Claim(
        "5.2", "Variance between batches of votes, over that under independence", AT_MOST, "1.03"
    ),
    "binomial": Claim(
        "5.2", "Error rates of the vote that pass their binomial bound by 0.02 (%)", AT_MOST, "0.2"
    ),
    "boundary": Claim("5.2", "The boundary set at m = 24 (% of units)", AT_MOST, "0.5"),
    "local": Claim("1.3", "Boundary set of local solves, over that of exact ones", AT_LEAST, "1.5"),
    "gnp": Claim("6", "The boundary set of the GNP series (% of units)", AT_LEAST, "33"),
    "optimiser": Claim(
        "Abstract",
        "Lead of any ensemble over alternation in attaining the minimum (points)",
        AT_MOST,
        "0",
        exact=True,
    ),
    "designs": Claim(
        "5.3", "Designs of 18 in which selection leads the ensembles", AT_LEAST, "13", exact=True
    ),
    "polish": Claim(
        "5.3",
        "Accuracy that the polished vote loses to alternation, up to three lines",
        AT_MOST,
        "0.003",
    ),
}


def _largest(*tables: pd.DataFrame) -> Any:
    """The largest cell in each row of the tables."""
    return np.hstack(tables).max(axis=1)


def _about_outliers(runs: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    keys = ["method", "epsilon", "design"]
    response = runs[runs["design"].isin(contamination.RESPONSE_ONLY)]
    contested = response.query("epsilon > 0 and (design != 'K3-par' or epsilon < 0.2)")
    adaptive = response.query("method in ('ad_3', 'ad_inf') and epsilon <= 0.2")
    three = runs.query("method == 'ad_3' and design == 'K3-par' and epsilon == 0.3")

    def worst(method: str) -> Estimate:
        return contamination.worst_accuracy(runs, method, 0.2)

    def behind(means: pd.DataFrame) -> Any:
        return _largest(*(means[method] - means["ad_inf"] for method in means.columns.unique(0)))

    def apart(means: pd.DataFrame) -> Any:
        return _largest(abs(means["ad_inf"] - means["ad_3"]))

    def from_epsilon(means: pd.DataFrame) -> Any:
        flagged = means["ad_3"]
        return _largest(abs(flagged - flagged.columns.get_level_values("epsilon").to_numpy()))

    yield "adaptive", worst("ad_3")
    yield "true level", worst("ta_eps")
    yield "fixed level", max(map(worst, ("ta_25", "ta_40", "st_25")))
    yield "behind", of_means(behind, contested, "accuracy", keys)
    yield "selection", of_means(apart, adaptive, "accuracy", keys)
    yield "flagged", of_means(from_epsilon, adaptive.query("epsilon > 0"), "flagged", keys)
    yield "three lines", scoring.mean(three["accuracy"])


def _about_the_vote(runs: pd.DataFrame, real: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    exact = runs[runs["solver"] == "exact"]
    keys = ["m", "geometry"]
    gnp = real.query("data == 'GNP'")
    yield "variance", of_means(_largest, exact, "variance_ratio", keys)
    yield "binomial", quoted.beyond_binomial(runs)
    yield "boundary", of_means(lambda means: 100 * _largest(means[24]), exact, "boundary", keys)
    yield "local", quoted.local_factor(runs, "min")
    yield "gnp", of_means(lambda means: 100 * means.min(axis=1), gnp, "boundary", ["m"])


def _about_clean_data(runs: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    keys = ["method", "design"]
    few_lines = runs[runs["design"].map(lambda name: CLEAN[name].n_groups <= 3)]

    def lead(means: pd.DataFrame) -> Any:
        return 100 * _largest(*(means[method] - means["ha_time"] for method in quoted.ENSEMBLES))

    def loss(means: pd.DataFrame) -> Any:
        return _largest(means["ha_time"] - means["vote_polish"])

    yield "optimiser", of_means(lead, runs, "attained", keys)
    yield "designs", quoted.selection_leads(runs)
    yield "polish", of_means(loss, few_lines, "accuracy", keys)


def in_all_cells(evidence: quoted.Evidence) -> dict[str, Estimate]:
    """Each claim's quantity, from the whole of the paper's studies."""
    return {
        **dict(_about_outliers(evidence.spoilt)),
        **dict(_about_the_vote(evidence.law, evidence.boundaries)),
        **dict(_about_clean_data(evidence.clean)),
    }


# The deciding cells, and the methods that are compared in each.
_SPOILT_CELLS = {
    ("K3-par", 0.2): ("ad_3", "ta_eps"),
    ("K3-par", 0.3): ("ad_3",),
    ("K2-cross-unequal", 0.0): ("st_25",),
    ("K2-cross-unequal", 0.05): ("ad_3", "ad_inf"),
    ("K2-cross-unequal", 0.3): ("ad_inf", "ta_40"),
    ("K2-cross-hetero", 0.05): ("ad_3",),
}
_LAW_CELLS = (("par", 24, "exact"), ("cross", 8, "exact"), ("cross", 8, "local"))
_CLEAN_CELLS = {
    "K2-cross-m16": ("select_polish", "ha_time"),
    "K3-cross": ("vote", "vote_polish", "ha_time"),
}


@study(batch=20)
def fresh_spoilt(replication: int, seed: int, design: str, epsilon: float) -> Iterator[Record]:
    """A data set of Table 3, with only the methods that a claim needs."""
    plan = CONTAMINATED[design]
    sample = contaminated_sample(design, epsilon, replication, seed)
    data = sample.data
    stream = AuthorStream("fresh", design, epsilon, replication, seed=seed)
    replicates = Replicates(data, plan.n_groups, plan.m, stream)
    stages = run_stages(replicates, contamination.N_REPLICATES)

    def run(method: str) -> Fit:
        match method:
            case "ad_3":
                return conclude(replicates, stages, 3.0)
            case "ad_inf":
                return conclude(replicates, stages, np.inf)
            case "st_25":
                return trimmed_selection(data, replicates.draw(contamination.N_REPLICATES), 0.25)
            case _:
                level = {"ta_eps": epsilon, "ta_40": 0.4}[method]
                return trimmed_alternation(data, plan.n_groups, level, plan.starts, stream)

    for method in _SPOILT_CELLS[design, epsilon]:
        yield {"method": method} | contamination.measures_of(run(method), sample, plan)


@study(batch=10)
def fresh_law(replication: int, seed: int, geometry: str, m: int, solver: str) -> Iterator[Record]:
    """A data set of Table 1, at one subsample size and with one solver."""
    data = geometry_sample(geometry, replication, seed).data
    rng = named_rng("fresh minimiser", geometry, replication, seed=seed)
    minimiser = solve_exactly(data, 2, rng)[1]
    stream = AuthorStream("fresh", geometry, m, solver, replication, seed=seed)
    local_starts = 1 if solver == "local" else 0
    replicates = Replicates(data, 2, m, stream, local_starts)
    law = replicate_law.replicate_law(replicates, minimiser.labels)
    record: Record = {
        "boundary": (law.agrees.mean(axis=0) < 0.5).mean(),
        "variance_ratio": replicate_law.batch_variance_ratio(law.agrees),
    }
    if solver == "exact":
        record |= replicate_law.error_curves(law, stream.rng)
    yield record


@study(batch=20)
def fresh_clean(replication: int, seed: int, design: str) -> Iterator[Record]:
    """A data set of Table 2, with only the methods that a claim needs."""
    plan = CLEAN[design]
    sample = clean_sample(design, replication, seed)
    data = sample.data
    stream = AuthorStream("fresh", design, replication, seed=seed)
    outcomes = run_contenders(
        data,
        plan.n_groups,
        plan.m,
        optimisers.N_REPLICATES,
        plan.starts,
        stream,
        _CLEAN_CELLS[design],
    )
    records = {
        method: {"method": method, "accuracy": agreement(outcome.fit.labels, sample.labels)}
        for method, outcome in outcomes.items()
    }
    if optimisers.has_certificate(design):
        minimum = solve_exactly(data, plan.n_groups, stream.rng)[1].value
        for method, outcome in outcomes.items():
            value = criterion(data, outcome.fit.labels)
            records[method]["attained"] = value <= minimum * (1 + ATTAINED)
    yield from records.values()


class Records(NamedTuple):
    """The records that the claims need, under the names that ``quoted.Evidence`` gives them."""

    spoilt: pd.DataFrame
    law: pd.DataFrame
    boundaries: pd.DataFrame
    clean: pd.DataFrame


def fresh_records(runner: Runner) -> Records:
    """The deciding cells, at the seed after the runner's. The real GNP series stays as it is."""
    fresh = replace(runner, seed=runner.seed + 1)
    spoilt = [Cell({"design": name, "epsilon": level}, 200) for name, level in _SPOILT_CELLS]
    law = [Cell({"geometry": name, "m": m, "solver": how}, 40) for name, m, how in _LAW_CELLS]
    return Records(
        spoilt=fresh.run(fresh_spoilt, spoilt),
        law=fresh.run(fresh_law, law),
        boundaries=fresh.run(real_data.boundary_run, [Cell({"data": "GNP", "m": 16}, 50)]),
        clean=fresh.run(fresh_clean, [Cell({"design": name}, 200) for name in _CLEAN_CELLS]),
    )


class InCell(NamedTuple):
    """A claim's quantity in its deciding cell."""

    cell: str
    n_datasets: int
    estimate: Estimate


def by_method(runs: pd.DataFrame, condition: str, measure: str = "accuracy") -> pd.DataFrame:
    """One cell of a study, with a row for each data set and a column for each method."""
    cell = runs.query(condition)
    return cell.pivot(index="replication", columns="method", values=measure).astype(float)


def _mean_in(cell: str, values: pd.Series) -> InCell:
    return InCell(cell, len(values), scoring.mean(values))


def _outliers_in_cells(runs: pd.DataFrame) -> Iterator[tuple[str, InCell]]:
    three = by_method(runs, "design == 'K3-par' and epsilon == 0.2")
    yield "adaptive", _mean_in("three lines, ε = 0.2", three["ad_3"])
    yield "true level", _mean_in("three lines, ε = 0.2", three["ta_eps"])

    clean = by_method(runs, "design == 'K2-cross-unequal' and epsilon == 0")
    yield "fixed level", _mean_in("unequal groups, ε = 0; select, trim 25%", clean["st_25"])

    heavy = by_method(runs, "design == 'K2-cross-unequal' and epsilon == 0.3")
    behind = heavy["ta_40"] - heavy["ad_inf"]
    yield "behind", _mean_in("unequal groups, ε = 0.3; against trim 40%", behind)

    light = by_method(runs, "design == 'K2-cross-unequal' and epsilon == 0.05")
    yield "selection", _mean_in("unequal groups, ε = 0.05", light["ad_inf"] - light["ad_3"])

    flagged = by_method(runs, "design == 'K2-cross-hetero' and epsilon == 0.05", "flagged")
    yield "flagged", _mean_in("unequal noise, ε = 0.05", flagged["ad_3"] - 0.05)

    broken = by_method(runs, "design == 'K3-par' and epsilon == 0.3")
    yield "three lines", _mean_in("three lines, ε = 0.3", broken["ad_3"])


def _vote_in_cells(runs: pd.DataFrame, real: pd.DataFrame) -> Iterator[tuple[str, InCell]]:
    large = runs.query("geometry == 'par' and m == 24 and solver == 'exact'")
    yield "variance", _mean_in("parallel, m = 24", large["variance_ratio"])
    yield "boundary", _mean_in("parallel, m = 24", 100 * large["boundary"])

    # This claim pools its cells. None seen is not none possible, so one more case is counted.
    n_curves = int(runs["observed"].count())
    pooled = quoted.beyond_binomial(runs)
    one_case = 100 / (n_curves * len(replicate_law.ENSEMBLE_SIZES))
    pooled = pooled._replace(error=math.hypot(pooled.error, one_case))
    yield "binomial", InCell("parallel, m = 24, and crossing, m = 8", n_curves, pooled)

    small = runs.query("geometry == 'cross' and m == 8")
    factor = quoted.local_factor(small, "min")
    yield "local", InCell("crossing, m = 8", small["replication"].nunique(), factor)

    gnp = real.query("data == 'GNP' and m == 16")
    yield "gnp", _mean_in("the same series, m = 16; new subsamples", 100 * gnp["boundary"])


def _clean_data_in_cells(runs: pd.DataFrame) -> Iterator[tuple[str, InCell]]:
    attained = by_method(runs, "design == 'K2-cross-m16'", "attained")
    lead = 100 * (attained["select_polish"] - attained["ha_time"])
    yield "optimiser", _mean_in("crossing, m = 16; selection", lead)

    three = by_method(runs, "design == 'K3-cross'")
    yield "polish", _mean_in("three crossing lines", three["ha_time"] - three["vote_polish"])


def in_deciding_cells(records: Records | quoted.Evidence) -> dict[str, InCell]:
    """Every claim but the count of designs, which no single cell decides."""
    return {
        **dict(_outliers_in_cells(records.spoilt)),
        **dict(_vote_in_cells(records.law, records.boundaries)),
        **dict(_clean_data_in_cells(records.clean)),
    }


def judge(evidence: quoted.Evidence, fresh: Records, same_data: bool) -> pd.DataFrame:
    """A row for each claim, under its name in ``CLAIMS``."""
    ours = in_all_cells(evidence)
    again = in_deciding_cells(fresh)
    rows = {}
    for name, claim in CLAIMS.items():
        rows[name] = {
            "section": claim.section,
            "quantity": claim.quantity,
            "the paper says": f"{claim.side} {claim.threshold}",
            "ours": ours[name].value,
            "allowance": claim.allowance(ours[name], same_data),
            "holds": "yes" if claim.holds(ours[name], same_data) else "no",
            "cell": "none",
            "verdict": NOT_RERUN,
        }
        if name in again:
            estimate = again[name].estimate
            rows[name] |= {
                "cell": again[name].cell,
                "data sets": again[name].n_datasets,
                "fresh": estimate.value,
                "±": Z_95 * estimate.error,
                "verdict": claim.verdict(estimate),
            }
    return pd.DataFrame(rows.values(), index=list(rows))
