# ---
# jupyter:
#   jupytext:
#     cell_markers: '"""'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
r"""
# Does guidance pay?

*Raykov and Little, section 5.4 and appendix E.6.*

[A guided move](split_merge) leaves the posterior as it is. Does it get there any sooner? On one simulated data set, the paper found that a scaffold gets more split-merge proposals accepted, without a clear gain in
accuracy. We repeat that on twenty, and count the cost.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import sample_partitions
from eesp._core.style import GREY, look
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.mixture import DirichletProcess
from eesp.studies.raykov import designs, posterior
from scipy.stats import t

book = Chapter(profile, seed, n_datasets)
in_full = profile == "paper" and n_datasets is None

# %% [markdown]
r"""
## How to judge a sampler

We use four measures. The first is the **acceptance rate**: accepted splits and merges over those proposed. It says how often a move does anything, and not whether that helps.

**Error.** Labels mean nothing from one sweep to the next, but "points $i$ and $j$ share a cluster" does. Let $\hat P_{ij}$ be the share of sweeps in which that is so. These shares form the
*posterior similarity matrix*. Against a reference $P$, their root mean square error (RMSE) over the pairs of $n$ points is

$$
\text{RMSE} = \Big\{\frac{2}{n(n-1)} \sum_{i<j} (\hat P_{ij} - P_{ij})^2\Big\}^{1/2}.
$$

```{index} ! R-hat, ! effective sample size
```

**R-hat** asks whether chains from different starts agree. Follow one number, such as the count $K$ of clusters. Cut each chain in half, so that a drift shows as a disagreement too. That gives $C$ sequences of length $N$.
Replace each value by the normal score $\Phi^{-1}\{(r - 3/8)/(CN + 1/4)\}$, where $r$ is its rank among all, ties share their mean rank, and $\Phi$ is the normal distribution function. This tames heavy tails.
Let $W$ be the mean of the sequences' variances, and $B$ the variance of their means. Then

$$
V = \frac{N-1}{N}\, W + B, \qquad \hat R = \sqrt{V/W}.
$$

Both $V$ and $W$ estimate the posterior variance. But a stuck chain sees only part of the posterior, which makes $W$ too small and $\hat R$ larger than 1. Chains may also agree in centre and differ in spread. So we repeat the sum for the
distances from the median, and keep the larger $\hat R$.

**The effective sample size (ESS)** asks what the draws are worth. If draws $s$ sweeps apart have the correlation $\rho_s$, the mean of a long chain has $1 + 2\sum_{s \ge 1} \rho_s$ times the variance that independent draws would give. So

$$
\text{ESS} = \frac{CN}{1 + 2\sum_{s \ge 1} \rho_s}, \qquad \hat\rho_s = 1 - \frac{W - \bar c_s}{V},
$$

where $\bar c_s$ is the sequences' mean autocovariance at lag $s$. At long lags the estimates are only noise. So we add them in pairs, $\hat\rho_0 + \hat\rho_1$, $\hat\rho_2 + \hat\rho_3$ and so on, with $\hat\rho_0 = 1$.
We stop before the first pair that is not positive, and let no pair exceed the one before.
"""

# %% tags=["twin"]
import numpy as np
from scipy.stats import norm, rankdata


def halves(chains):
    N = chains.shape[1] // 2
    return np.vstack([chains[:, :N], chains[:, -N:]])


def scores_and_variances(values):
    """The normal scores, W and V."""
    ranks, N = rankdata(values).reshape(values.shape), values.shape[1]
    z = norm.ppf((ranks - 3 / 8) / (values.size + 1 / 4))
    W = z.var(axis=1, ddof=1).mean()
    return z, W, (N - 1) / N * W + z.mean(axis=1).var(ddof=1)


def r_hat(chains):
    values = halves(chains)
    both = map(
        scores_and_variances, (values, np.abs(values - np.median(values)))
    )
    return max(np.sqrt(V / W) for _, W, V in both)


def effective_size(chains):
    z, W, V = scores_and_variances(halves(chains))
    z, N = z - z.mean(axis=1, keepdims=True), z.shape[1]

    def rho(s):
        return 1 - (W - (z[:, s:] * z[:, :-s]).sum() / z.size) / V if s else 1.0

    total, pair = 0.0, np.inf
    for s in range(0, N - 1, 2):
        pair = min(pair, rho(s) + rho(s + 1))
        if pair <= 0:
            break
        total += pair
    return z.size / (2 * total - 1)


# %% [markdown]
r"""
The package follows two numbers, $K$ and the log posterior, and reports the worse of each measure. It calls a run *mixed* if $\hat R \le 1.05$ and the ESS is at least 100.
We check on [the eight points](introduction). Its ESS ends the sum a little differently, so that agreement is close and not exact.
"""

# %%
points = taught("scaffolds/introduction").points
small = sample_partitions(
    points, DirichletProcess(1.0), designs.narrow_base(points)
)
traces = small.n_clusters, small.log_posterior.round(7)
ours = max(map(r_hat, traces)), min(map(effective_size, traces))
print(
    f"R-hat {ours[0]:.4f}; ESS {ours[1]:.0f} of {small.n_clusters.size} draws"
)
assert np.isclose(ours[0], small.rhat, rtol=1e-9)
assert np.isclose(ours[1], small.ess, rtol=0.02)

# %% [markdown]
r"""
## The experiment

**Our design** draws 40 points from three normal groups, 4 standard deviations apart. The priors are a five-component mixture
with $\gamma = 1$, a Dirichlet process (DP) with $\alpha = 1$, and a normalised generalised gamma process (NGGP) with $a = \tau = 1$ and $\sigma = 1/4$. The base measure is narrow: it expects a cluster to have a quarter of each column's spread.
Each sampler runs two chains of 2,500 sweeps and discards the first 500. One chain starts with all points together, and the other from up to ten scattered clusters.

First, here is what a posterior for such data looks like, under the package's default prior.
"""

# %%
draws = sample_partitions(
    posterior.sample(0, seed).X, scaffold="knn", random_state=seed
)
draws

# %% tags=["hide-input"]
book.figure(
    draws.plot(),
    "one_posterior",
    "The first data set under the package's default, whose prior is learned from the data.",
    "A scatter plot of the estimated clusters, a bar chart of the number of clusters, and the traces of four chains.",
)

# %% [markdown]
r"""
The paper's five samplers are Gibbs alone, and Gibbs with one split-merge proposal a sweep: generic, guided by 2-NN or by 3-NN, or guided by
the 3-NN graph with its vertices shuffled. The last is a control: it has the graph's shape and none of its geometry.

**The summary does not say how a guided move chooses its two seeds**, only that they are a pair "eligible" by their membership of the partition. We first read that as any two points, and
guidance then did not help. Only after that failure did we try seeds that are an edge of the scaffold, which is now [the package's move](split_merge).
So the reading was chosen with the result in view, and we show both: "3-NN, any seeds" is the first. Nothing was tuned towards the summary's numbers.

Forty points have too many partitions to list. So a sampler's reference $P$ is the mean over the other samplers' ten chains. That has an error of its own, which draws ratios of RMSE a little towards 1.
"""

# %% tags=["remove-input"]
book.source(posterior.sample, posterior.samplers, posterior.ratios)

# %%
stages = posterior.checkpoint_results(book.runner)
runs = posterior.results(book.runner)
runs["speed"] = runs["ess"] / runs["seconds"]

# %% tags=["hide-input"]
first = runs[runs["replication"] == 0]
columns = {
    "target": first["target"],
    "sampler": first["sampler"],
    "accepted (%)": 100 * first["acceptance"],
    "RMSE ×1000": 1000 * first["rmse"],
    "mean K": first["clusters"],
    "of them sizeable": first["sizeable"],
    "R-hat": first["rhat"],
    "ESS": first["ess"],
}
book.table(
    pd.DataFrame(columns),
    "scaffold_table09",
    "Our design: the first data set, after 2,500 sweeps. R-hat and the effective sample size (ESS) are the worse of those for $K$ and the log posterior.",
    {
        "accepted (%)": ".1f",
        "RMSE ×1000": ".1f",
        "mean K": ".2f",
        "of them sizeable": ".2f",
        "ESS": ".0f",
    },
)
counts = runs.groupby("target")[["clusters", "sizeable"]].mean()
assert not in_full or (counts["clusters"] > 3).all()
book.glue(
    dp=counts["clusters"]["DP"],
    nggp=counts["clusters"]["NGGP"],
    sizeable=counts["sizeable"]["DP"],
)

# %% [markdown]
r"""
The data come from three groups, yet on average the DP posterior holds {glue:text}`dp:.1f` clusters and the NGGP's {glue:text}`nggp:.1f`. That is the prior, and no
fault of the samplers: the narrow base expects clusters smaller than the true ones, and so cuts each in pieces. Even counting only clusters of three points or more, the
DP has {glue:text}`sizeable:.1f`. It makes a posterior with many splits and merges to try, and a poor estimate of $K$; the learned default above is for that.

The summary checks its chains at three points, of which it names only the last. The other two are our choice.
"""

# %% tags=["hide-input"]
by_stage = stages.groupby(["sampler", "sweeps"], sort=False)
table = pd.concat(
    {
        "mixed (%)": 100 * by_stage["mixed"].mean().unstack(),
        "RMSE ×1000": 1000 * by_stage["rmse"].mean().unstack(),
    },
    axis=1,
)
table.columns = [f"{measure}, {sweeps:,}" for measure, sweeps in table]
book.table(
    table.reset_index(),
    "sampler_checkpoints",
    "After so many sweeps, over all data sets and priors: the runs with R-hat at most 1.05 and an ESS of at least 100, and the mean error.",
    ".1f",
)

# %% [markdown]
r"""
## Against the generic move

Some data sets are harder than others, so we compare within each. For every data set we take the logarithm of a sampler's measure over the generic sampler's. The mean of these logarithms has a Student $t$ interval,
and we take the exponential of both. The summary gives acceptance rates for the generic and 3-NN moves. They come from **another design**, so they are a guide to direction and no more.
"""

# %% tags=["hide-input"]
published = pd.DataFrame(
    {"generic": [1.95, 1.09, 2.25], "3-NN": [2.54, 1.86, 4.33]},
    [*posterior.TARGETS],
)
rates = 100 * runs.pivot_table("acceptance", "target", "sampler")
table = pd.concat(
    [
        rates.loc[published.index, [*published]].add_prefix("ours, "),
        published.add_prefix("published, "),
    ],
    axis=1,
)
book.table(
    table.rename_axis("prior").reset_index(),
    "sampler_acceptance",
    "Proposals accepted, in per cent. Ours are means over our data sets. The published rates are for one data set of another design.",
    ".2f",
)


# %% tags=["hide-input"]
def draw_ratios(ax, measure, title):
    ratios = posterior.ratios(runs, measure)
    names = [name for name in posterior.SAMPLERS if name != "generic"]
    for k, target in enumerate(posterior.TARGETS):
        part = ratios.loc[target].reindex(names)
        reach = part["ratio"] - part["low"], part["high"] - part["ratio"]
        ax.errorbar(
            part["ratio"],
            np.arange(len(names)) + 0.2 * (k - 1),
            xerr=reach,
            ls="",
            label=target,
            **look(k),
        )
    ax.axvline(1, color=GREY, lw=0.8)
    ax.set(
        title=title,
        xlabel="ratio to generic",
        yticks=range(len(names)),
        yticklabels=names,
        ylim=(len(names) - 0.4, -0.6),
    )
    return ratios


def overall(measure, sampler):
    """The ratio to generic over all three priors, with its interval over data sets."""
    logs = np.log(
        runs.pivot(
            index=["replication", "target"], columns="sampler", values=measure
        )
    )
    paired = (logs[sampler] - logs["generic"]).groupby("replication").mean()
    reach = paired.sem() * t.ppf(0.975, len(paired) - 1)
    return np.exp(paired.mean() + np.array([0, -reach, reach]))


def in_words(measure, sampler):
    return "{:.2f} ({:.2f} to {:.2f})".format(*overall(measure, sampler))


figure, axes = plt.subplots(1, 3, sharey=True)
titles = {
    "acceptance": "Acceptance",
    "rmse": "Error (lower is better)",
    "ess": "Effective samples",
}
ratios = {
    measure: draw_ratios(ax, measure, titles[measure])
    for ax, measure in zip(axes, titles, strict=True)
}
row = [name for name in posterior.SAMPLERS if name != "generic"].index("3-NN")
axes[0].scatter(
    published["3-NN"] / published["generic"],
    row + 0.2 * np.arange(-1, 2),
    marker="x",
    s=24,
    color="black",
    label="published, another design",
)
figure.legend(
    *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4
)
book.figure(
    figure,
    "scaffold_figure3",
    "Each sampler against generic split-merge on the same data, with 95% intervals over data sets. The crosses are the summary's ratios, each level with its prior.",
    "Three panels of ratios with intervals, for acceptance, error and effective samples. Acceptance is "
    "highest for the 2-NN and 3-NN samplers. Three crosses in the 3-NN row mark published ratios above 1.",
)
if in_full:
    assert (ratios["acceptance"].xs("3-NN", level="sampler")["low"] > 1).all()
    gain = overall("acceptance", "3-NN")[0]
    assert gain > 1.3 * overall("acceptance", "3-NN, any seeds")[0]
    assert gain > 1.3 * overall("acceptance", "permuted")[0]
    assert gain > max(overall("ess", "3-NN")[0], 1 / overall("rmse", "3-NN")[0])
book.glue(
    guided=in_words("acceptance", "3-NN"),
    any_seeds=in_words("acceptance", "3-NN, any seeds"),
    permuted=in_words("acceptance", "permuted"),
    error=in_words("rmse", "3-NN"),
    ess=in_words("ess", "3-NN"),
    gibbs_ess=in_words("ess", "Gibbs"),
)

# %% [markdown]
r"""
**With seeds on the scaffold's edges, guidance raises acceptance, as the paper found.** Over the three priors, 3-NN multiplies it by {glue:text}`guided`. The brackets hold 95% intervals.
The gain is the seeds' doing: with any two points as seeds the factor is {glue:text}`any_seeds`. Two neighbours in different clusters are a likely merge, and two points
taken at random seldom are. And it is the geometry's: with the shuffled graph the factor is {glue:text}`permuted`. In the summary, shuffling lowers acceptance for every prior.

Accuracy does not keep pace. The error changes by a factor of {glue:text}`error`, and the effective sample size by {glue:text}`ess`. The summary likewise reports no uniform gain in accuracy.

## Counting the cost

A sweep that does more takes longer, so the fair measure is effective samples for each second. This table depends on the machine.
"""

# %% tags=["hide-input"]
speed = posterior.ratios(runs, "speed")
table = (
    runs.groupby(["target", "sampler"], sort=False)["speed"]
    .median()
    .rename("ESS a second")
    .to_frame()
    .join(speed)
)
book.table(
    table.reset_index(),
    "sampler_speed",
    "Effective samples for each second of one core: the median, and the ratio to generic split-merge with its 95% interval.",
    {"ESS a second": ".0f", "ratio": ".2f", "low": ".2f", "high": ".2f"},
    timed=True,
)
guided = speed.query("sampler in ('2-NN', '3-NN')")
wins = (guided["low"] > 1).sum()
book.glue(
    wins=wins,
    losses=(guided["high"] < 1).sum(),
    gibbs=speed.xs("Gibbs", level="sampler")["ratio"].mean(),
)

# %% [markdown]
r"""
Of the six comparisons with the generic move, guidance is clearly faster in {glue:text}`wins` and clearly slower in {glue:text}`losses`. Plain Gibbs has
{glue:text}`gibbs_ess` times the generic sampler's effective samples for each sweep. For each second it has {glue:text}`gibbs:.2f` times as many.

## Exercises

**1.** The sequence $y_{s+1} = \phi y_s + \text{noise}$ has $\rho_s = \phi^s$. What share of its draws is effective? Check with `effective_size` at $\phi = 0.8$. Then shift one of four chains by two standard deviations, and see whether `r_hat` notices.
"""

# %% tags=["solution"]
from scipy.signal import lfilter

# The geometric series gives 1 + 2 Σ φ^s = (1 + φ) / (1 - φ), which is 9.
chains = lfilter(
    [1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 5000))
)
share = effective_size(chains) / chains.size
shifted = chains + 2 * chains.std() * np.array([[1], [0], [0], [0]])
print(f"share {share:.3f}, against {1 / 9:.3f}")
print(f"R-hat {r_hat(chains):.3f}, and {r_hat(shifted):.3f} with the shift")
assert abs(share - 1 / 9) < 0.02
assert r_hat(chains) < 1.05 < r_hat(shifted)

# %% [markdown]
r"""
**2.** Why is the acceptance rate a poor guide to accuracy?

:::{admonition} Solution
:class: dropdown
An accepted move helps only if it goes where the chain would not soon have gone anyway. Splitting off two or three points is
easy to accept, and Gibbs does it as well.
:::
"""
