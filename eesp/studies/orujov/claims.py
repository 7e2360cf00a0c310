"""The paper's headline claims, each as a quantity and the threshold that the paper puts on it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eesp.studies import scoring
from eesp.studies.designs import CLEAN
from eesp.studies.orujov import contamination, optimisers, quoted
from eesp.studies.scoring import Estimate, of_means

AT_LEAST, AT_MOST = "at least", "at most"


class Claim(NamedTuple):
    """A threshold that is ``exact`` is no rounded figure, so it is allowed no rounding."""

    section: str
    quantity: str
    side: str
    threshold: str
    ours: Estimate
    exact: bool = False

    def allowance(self, same_data: bool) -> float:
        allowed = scoring.tolerance(self.threshold, self.ours, same_data)
        return allowed - self.exact * scoring.rounding(self.threshold)

    def holds(self, same_data: bool) -> bool:
        excess = self.ours.value - float(self.threshold)
        return (excess if self.side == AT_MOST else -excess) <= self.allowance(same_data)


def _largest(difference: Callable[[pd.DataFrame], Any]) -> Callable[[pd.DataFrame], Any]:
    return lambda means: np.max(np.asarray(difference(means)), axis=1)


def _about_outliers(runs: pd.DataFrame) -> Iterator[Claim]:
    keys = ["method", "epsilon", "design"]
    response = runs[runs["design"].isin(contamination.RESPONSE_ONLY)]

    def worst(method: str) -> Estimate:
        return contamination.worst_accuracy(runs, method, 0.2)

    what = "Worst accuracy up to 20% of outliers in the response"
    yield Claim("Abstract", f"{what}: Algorithm 2", AT_LEAST, "0.89", worst("ad_3"))
    yield Claim("Abstract", "The same, trimming the true share", AT_MOST, "0.80", worst("ta_eps"))
    fixed = max(map(worst, ("ta_25", "ta_40", "st_25")))
    yield Claim("Abstract", "The same, at the best fixed level", AT_MOST, "0.80", fixed)
    contested = response.query("epsilon > 0 and (design != 'K3-par' or epsilon < 0.2)")
    behind = _largest(
        lambda t: t.sub(t["ad_inf"].reindex(columns=t.columns.droplevel()).to_numpy())
    )
    yield Claim(
        "5.4",
        "How far Algorithm 2 with selection trails the best method, but for three groups from 20%",
        AT_MOST,
        "0.005",
        of_means(behind, contested, "accuracy", keys),
    )
    adaptive = response.query("method in ('ad_3', 'ad_inf') and epsilon <= 0.2")
    apart = of_means(_largest(lambda t: abs(t["ad_inf"] - t["ad_3"])), adaptive, "accuracy", keys)
    yield Claim("5.4", "Its weighted vote against selection, up to 20%", AT_MOST, "0.01", apart)
    off = _largest(lambda t: abs(t["ad_3"] - t["ad_3"].columns.get_level_values(0).to_numpy()))
    share = of_means(off, adaptive.query("epsilon > 0"), "flagged", keys)
    yield Claim("5.4", "Its flagged share against the true one, up to 20%", AT_MOST, "0.03", share)
    three = runs.query("method == 'ad_3' and design == 'K3-par' and epsilon == 0.3")["accuracy"]
    yield Claim("5.4", "Its accuracy for three groups at 30%", AT_MOST, "0.69", scoring.mean(three))


def _about_the_vote(runs: pd.DataFrame, real: pd.DataFrame) -> Iterator[Claim]:
    exact, keys = runs[runs["solver"] == "exact"], ["m", "geometry"]
    ratio = of_means(lambda t: t.max(axis=1), exact, "variance_ratio", keys)
    yield Claim(
        "5.2", "Batch variance over that of independence, in any cell", AT_MOST, "1.03", ratio
    )
    what = "Errors of the vote that pass their binomial bound by 0.02 (%)"
    yield Claim("5.2", what, AT_MOST, "0.2", quoted.beyond_binomial(runs))
    large = of_means(_largest(lambda t: 100 * t[24]), exact, "boundary", keys)
    yield Claim("5.2", "The boundary set at m = 24 (%)", AT_MOST, "0.5", large)
    factor = quoted.local_factor(runs, "min")
    yield Claim("1.3", "How many times larger it is with local solves", AT_LEAST, "1.5", factor)
    gnp = of_means(lambda t: 100 * t.min(axis=1), real.query("data == 'GNP'"), "boundary", ["m"])
    yield Claim("6", "The boundary set of the GNP series (%)", AT_LEAST, "33", gnp)


def _about_clean_data(runs: pd.DataFrame) -> Iterator[Claim]:
    keys = ["method", "design"]
    lead = _largest(lambda t: np.hstack([100 * (t[m] - t["ha_time"]) for m in quoted.ENSEMBLES]))
    what = "The lead of any ensemble over alternation in equal time (points)"
    yield Claim("Abstract", what, AT_MOST, "0", of_means(lead, runs, "attained", keys), exact=True)
    what = "Designs of 18 in which selection leads the ensembles"
    yield Claim("5.3", what, AT_LEAST, "13", quoted.selection_leads(runs), exact=True)
    few = runs[runs["design"].map(lambda name: CLEAN[name].n_groups <= 3)]
    loss = of_means(_largest(lambda t: t["ha_time"] - t["vote_polish"]), few, "accuracy", keys)
    what = "The accuracy that the polished vote loses to alternation, up to three groups"
    yield Claim("5.3", what, AT_MOST, "0.003", loss)
    beaten = (runs.loc[runs["design"].map(optimisers.has_certificate), "gap"] < 0).sum()
    what = "Fits that beat the enumeration's minimum for two lines"
    yield Claim("3.1", what, AT_MOST, "0", Estimate(float(beaten)), exact=True)


def claims(evidence: quoted.Evidence) -> list[Claim]:
    lowest = of_means(lambda t: t.min(axis=1), evidence.locations, "accuracy", ["share", "m"])
    what = "A replicate's accuracy in the location model, from m = 1/π on"
    return [
        *_about_outliers(evidence.spoilt),
        *_about_the_vote(evidence.law, evidence.boundaries),
        *_about_clean_data(evidence.clean),
        Claim("4.4", what, AT_LEAST, "0.5", lowest._replace(basis=scoring.OTHER_DATA), exact=True),
    ]


def judge(evidence: quoted.Evidence, same_data: bool) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "section": claim.section,
            "quantity": claim.quantity,
            "the paper says": f"{claim.side} {claim.threshold}",
            "ours": claim.ours.value,
            "allowance": claim.allowance(same_data),
            "holds": "yes" if claim.holds(same_data) else "no",
        }
        for claim in claims(evidence)
    )
