"""The directions of the findings that the summary reports. Its designs are not ours, so its
numbers cannot be scored."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import t

from eesp.studies import scoring
from eesp.studies.raykov import planar, posterior, uci
from eesp.studies.runner import Runner

HOLDS, REVERSED, UNCLEAR = "holds", "reversed", "no clear difference"
# A finding, its figures in the summary, and our differences: positive where they go its way.
Findings = Iterator[tuple[str, str, pd.Series]]
_RESTARTED = "k-means++ ×20"


def _in_the_plane(runner: Runner) -> Findings:
    runs = planar.fixed_k_results(runner)
    covered, gap, vi = (
        runs.pivot(index=["family", "replication"], columns="method", values=measure).astype(float)
        for measure in ("covered", "gap", "vi")
    )
    for scaffold, theirs in (("Delaunay", 120), ("Gabriel", 120), ("2-NN-MST", 117)):
        finding = f"{scaffold} reaches the optimum more often than restarted k-means++ (points)"
        yield (
            finding,
            f"{theirs} against 113 of 120",
            100 * (covered[scaffold] - covered[_RESTARTED]),
        )
    finding = "2-NN-MST has a smaller SSE gap than restarted k-means++ (points)"
    yield finding, "0.032% against 0.065%", 100 * (gap[_RESTARTED] - gap["2-NN-MST"])
    finding = "The optimum is further from the true groups than restarted k-means++ (bits)"
    yield finding, "0.825 against 0.813", vi["complete"] - vi[_RESTARTED]


def _on_real_data(runner: Runner) -> Findings:
    full = uci.full_results(runner).set_index(["data", "method"])["sse"].sort_index()
    for data, theirs in (
        ("Soybean", "by 5.192%"),
        ("Vehicle", "by 3.000%"),
        *((data, "") for data in ("Iris", "Wine", "Breast Cancer")),
    ):
        gains = 100 * (1 - full[data, "exact on the MST"].item() / full[data, "k-means++"])
        verb, sign = ("beats", 1) if theirs else ("loses to", -1)
        finding = f"On {data} the MST {verb} one start of k-means++ (% of SSE)"
        yield finding, theirs or "no figure", sign * gains
    samples = 100 * uci.sample_results(runner)[list(uci.SAMPLE_SCAFFOLDS)]
    for more, fewer, theirs in (
        ("2-NN", "MST", "94 against 75"),
        ("5-NN", "2-NN", "100 against 94"),
    ):
        finding = f"{more} covers more small samples than {fewer} (points)"
        yield finding, theirs, samples[more] - samples[fewer]


def _of_the_samplers(runner: Runner) -> Findings:
    runs = posterior.results(runner)
    accepted, error = (
        runs.pivot(index=["target", "replication"], columns="sampler", values=measure)
        for measure in ("acceptance", "rmse")
    )
    for target, theirs in (
        ("finite", "2.54% against 1.95%"),
        ("DP", "1.86% against 1.09%"),
        ("NGGP", "4.33% against 2.25%"),
    ):
        rates = 100 * accepted.loc[target]
        finding = f"3-NN guidance raises acceptance, {target} (points)"
        yield finding, theirs, rates["3-NN"] - rates["generic"]
        finding = f"A permuted scaffold lowers acceptance, {target} (points)"
        yield finding, "no figure", rates["generic"] - rates["permuted"]
    gains = 1e3 * (error["2-NN"] - error["3-NN"])
    yield "3-NN errs less than 2-NN, DP (thousandths)", "0.81 against 1.04", gains["DP"]
    yield "3-NN errs more than 2-NN, finite (thousandths)", "5.80 against 1.77", -gains["finite"]


def verdict(differences: pd.Series) -> dict[str, float | str]:
    """The mean difference, its 95% interval, and on which side of zero that lies."""
    ours = scoring.mean(differences)
    reach = ours.error * t.ppf(0.975, len(differences) - 1)
    low, high = ours.value - reach, ours.value + reach
    here = HOLDS if low > 0 else REVERSED if high < 0 else UNCLEAR
    return {"our difference": ours.value, "from": low, "to": high, "here": here}


def compare(runner: Runner) -> pd.DataFrame:
    findings = (*_in_the_plane(runner), *_on_real_data(runner), *_of_the_samplers(runner))
    return pd.DataFrame(
        {"finding": finding, "the summary's figures": theirs} | verdict(differences)
        for finding, theirs, differences in findings
    )
