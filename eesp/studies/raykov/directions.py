"""The directions of the findings that the summary reports.

Its designs are not ours, so its numbers cannot be scored. Each finding becomes an effect with a 95%
interval, signed so that a positive one goes the summary's way.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
from scipy.stats import binomtest, t

from eesp.studies import scoring
from eesp.studies.raykov import planar, posterior, readings, uci
from eesp.studies.raykov.planar import RESTARTED
from eesp.studies.runner import Runner

HOLDS = "holds"
REVERSED = "reversed"
EXCLUDED = "the summary's effect is excluded"
UNCLEAR = "no clear difference"
NOT_COUNTED = "not counted"
COLUMNS = ["finding", "the summary's figures", "our difference", "from", "to", "here"]
# The summary's acceptance rates, in per cent.
PUBLISHED_RATES = pd.DataFrame(
    {"generic": [1.95, 1.09, 2.25], "3-NN": [2.54, 1.86, 4.33]}, index=[*readings.TARGETS]
)


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Effect(NamedTuple):
    claim: str  # with the unit; its effects share an axis
    case: str
    ours: Interval
    figures: str = "no figure"  # the summary's, in words
    theirs: float = math.nan  # the effect that those amount to
    counted: bool = True


def interval(values: pd.Series) -> Interval:
    """The mean, with Student's 95% interval."""
    mean = scoring.mean(values)
    reach = mean.error * t.ppf(0.975, len(values) - 1)
    return Interval(mean.value, mean.value - reach, mean.value + reach)


def lead_over_half(wins: int, losses: int) -> Interval:
    """The percentage of wins less 50, with Clopper and Pearson's 95% interval: a sign test."""
    if wins + losses == 0:
        return Interval(0.0, -50.0, 50.0)
    test = binomtest(wins, wins + losses)
    ends = test.proportion_ci()
    return Interval(100 * test.statistic - 50, 100 * ends.low - 50, 100 * ends.high - 50)


def judge(ours: Interval, theirs: float = math.nan) -> str:
    """On which side of zero an interval lies; or, if on both, whether it rules out ``theirs``."""
    if ours.low > 0:
        return HOLDS
    if ours.high < 0:
        return REVERSED
    # Differences that are all zero give an interval of no width, which rules out nothing.
    return EXCLUDED if ours.low < ours.high < theirs else UNCLEAR


def verdict(differences: pd.Series) -> dict[str, float | str]:
    """The mean difference, its 95% interval, and on which side of zero that lies."""
    ours = interval(differences)
    return {"our difference": ours.value, "from": ours.low, "to": ours.high, "here": judge(ours)}


def _in_the_plane(runner: Runner) -> Iterator[Effect]:
    runs = planar.restart_results(runner)
    wide = runs.pivot(index=["family", "replication"], columns="method").astype(float)
    for scaffold, count in (("Delaunay", 120), ("Gabriel", 120), ("2-NN-MST", 117)):
        yield Effect(
            "A scaffold reaches the optimum more often than restarts (points)",
            scaffold,
            interval(100 * (wide["covered", scaffold] - wide["covered", RESTARTED])),
            f"{count} against 113 of 120",
            100 * (count - 113) / 120,
        )
    yield Effect(
        "A scaffold has a smaller SSE gap than restarts (points)",
        "2-NN-MST",
        interval(100 * (wide["gap", RESTARTED] - wide["gap", "2-NN-MST"])),
        "0.032% against 0.065%",
        0.065 - 0.032,
    )
    yield Effect(
        "An exact fit is further from the true groups than restarts (bits)",
        "the optimum",
        interval(wide["vi", "complete"] - wide["vi", RESTARTED]),
        "0.825 against 0.813",
        0.825 - 0.813,
    )


def _on_real_data(runner: Runner) -> Iterator[Effect]:
    counts = uci.start_results(runner).groupby("data")[["tree_wins", "tree_loses"]].sum()
    claim = "The MST against single starts (% of untied starts, less 50)"
    for data, figures in (("Soybean", "by 5.192% of SSE"), ("Vehicle", "by 3.000% of SSE")):
        wins, losses = counts.loc[data]
        yield Effect(claim, f"wins on {data}", lead_over_half(wins, losses), figures)
    for data in ("Iris", "Wine", "Breast Cancer"):
        wins, losses = counts.loc[data]
        yield Effect(claim, f"loses on {data}", lead_over_half(losses, wins))
    covered = 100 * uci.sample_results(runner)[list(uci.SAMPLE_SCAFFOLDS)]
    published = {"MST": 75, "2-NN": 94, "5-NN": 100}
    for more, fewer in (("2-NN", "MST"), ("5-NN", "2-NN")):
        yield Effect(
            "More neighbours cover more small samples (points)",
            f"{more} over {fewer}",
            interval(covered[more] - covered[fewer]),
            f"{published[more]} against {published[fewer]}",
            published[more] - published[fewer],
        )


def _of_acceptance(runner: Runner) -> Iterator[Effect]:
    runs = readings.results(runner)
    ratios = runs.set_index(["scaffold", "reading", "guidance", "target"])["ratio"].sort_index()
    for reading in readings.READINGS:
        for target, rates in PUBLISHED_RATES.iterrows():
            yield Effect(
                "3-NN guidance raises acceptance (% of the generic rate)",
                f"{reading}, {target}",
                interval(100 * (ratios["3-NN", reading, readings.DEFAULT_GUIDANCE, target] - 1)),
                f"{rates['3-NN']}% against {rates['generic']}%",
                100 * (rates["3-NN"] / rates["generic"] - 1),
            )
    for guidance in readings.GUIDANCES:
        for target in readings.TARGETS:
            yield Effect(
                "A permuted scaffold lowers acceptance (% of the generic rate)",
                f"κ = {guidance:g}, {target}",
                interval(100 * (1 - ratios["permuted", readings.CLOSEST, guidance, target])),
            )


def error_gains(runner: Runner) -> pd.DataFrame:
    """The 2-NN sampler's error less the 3-NN sampler's, in thousandths: data sets by priors."""
    runs = posterior.results(runner)
    error = runs.pivot(index="replication", columns=["sampler", "target"], values="rmse")
    return 1000 * (error["2-NN"] - error["3-NN"])


def _of_error(runner: Runner) -> Iterator[Effect]:
    """Not counted: each figure of the summary is the Monte Carlo error of a single run."""
    gains = error_gains(runner)
    claim = "The error of 3-NN against that of 2-NN (thousandths)"
    for case, differences, figures, theirs in (
        ("less, DP", gains["DP"], "0.81 against 1.04", 1.038 - 0.8104),
        ("more, finite", -gains["finite"], "5.80 against 1.77", 5.798 - 1.771),
    ):
        yield Effect(claim, case, interval(differences), figures, theirs, counted=False)


def compare(runner: Runner) -> pd.DataFrame:
    """A row for each effect: `COLUMNS`, and then its claim, its case and the summary's effect."""
    sources = _in_the_plane, _on_real_data, _of_acceptance, _of_error
    return pd.DataFrame(
        {
            "finding": f"{effect.claim}: {effect.case}",
            "the summary's figures": effect.figures,
            "our difference": effect.ours.value,
            "from": effect.ours.low,
            "to": effect.ours.high,
            "here": judge(effect.ours, effect.theirs) if effect.counted else NOT_COUNTED,
            "claim": effect.claim,
            "case": effect.case,
            "theirs": effect.theirs,
        }
        for source in sources
        for effect in source(runner)
    )
