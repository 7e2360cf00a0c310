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

[A guided move](split_merge) leaves the posterior as it is. Does it help a chain to explore that posterior
any sooner? On one simulated data set, the paper found that a scaffold gets more split-merge proposals
accepted, but gives no clear gain in accuracy. We repeat that experiment on many data sets. The answer
turns out to depend on a detail that the summary leaves open.

**This chapter assumes** that you have read [the previous chapter](split_merge), and in particular that you
know its three priors, the anchors of a move, and the guidance $\kappa$.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp import sample_partitions
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.book.toolbox import GREY, look
from eesp.mixture import DirichletProcess
from eesp.studies.raykov import designs, directions, posterior, readings

book = Chapter(profile, seed, n_datasets)
in_full = book.runner.full_size

# %% [markdown]
r"""
## How to judge a sampler

We use four measures.

**The acceptance rate** is the number of splits and merges that are accepted, divided by the number
proposed. It says how often a move does anything, but not whether what it does is useful.

**The error** says how well a run estimates something that we want to know. A cluster's label means nothing
from one sweep to the next, but the event "points $i$ and $j$ are in the same cluster" does. Let $\hat P_{ij}$
be the fraction of the sweeps in which that event occurs. These fractions form an estimate of the
*posterior similarity matrix* $P$. Its root mean square error (RMSE), over the pairs of $n$ points, is

$$
\Big\{\frac{2}{n(n-1)} \sum_{i<j} (\hat P_{ij} - P_{ij})^2\Big\}^{1/2}.
$$ (scaffolds-posterior-rmse)

```{index} ! R-hat, ! effective sample size
```

**R-hat** asks whether chains from different starts agree with each other {cite:p}`vehtari2021`. We follow one
number along each chain, such as the number $K$ of clusters, and prepare it in two steps.

1. Cut each chain in half, so that a chain that is still drifting will disagree with itself. That gives $C$
   sequences of length $N$.
2. Replace each value by its *normal score*, $\Phi^{-1}\{(r - 3/8)/(CN + 1/4)\}$. Here $r$ is the value's rank
   among all $CN$ values, with ties given their mean rank, and $\Phi$ is the normal distribution function.
   This keeps a few extreme values from deciding the result.

Let $W$ be the mean of the sequences' variances, and $B$ the variance of their means. Then

$$
\begin{gathered}
V = \frac{N-1}{N}\, W + B, \\
\hat R = \sqrt{V/W}.
\end{gathered}
$$ (scaffolds-posterior-rhat)

If every chain has explored the whole posterior, $V$ and $W$ estimate the same variance, and $\hat R$ is near 1.
A chain that is stuck sees only a part of the posterior. That makes $W$ too small, and $\hat R$ larger than 1.
Chains may also agree in their centres and differ in their spreads. To detect that, we compute
{eq}`scaffolds-posterior-rhat` again for the distances of the values from their median, and keep the larger
$\hat R$.

**The effective sample size (ESS)** asks how many independent draws the run is worth. Successive draws of a
chain are correlated. Let $\rho_s$ be the correlation of draws that are $s$ sweeps apart. The mean of a long
chain then has $1 + 2\sum_{s \ge 1} \rho_s$ times the variance that independent draws would give. So we define

$$
\text{ESS} = \frac{CN}{1 + 2\sum_{s \ge 1} \rho_s}.
$$ (scaffolds-posterior-ess)

We estimate $\rho_s$ by $\hat\rho_s = 1 - (W - \bar c_s)/V$, where $\bar c_s$ is the mean of the sequences'
autocovariances at lag $s$. At long lags these estimates are only noise, so the sum in
{eq}`scaffolds-posterior-ess` must be cut off. We add the estimates in pairs, $\hat\rho_0 + \hat\rho_1$, then
$\hat\rho_2 + \hat\rho_3$, and so on, with $\hat\rho_0 = 1$. We stop before the first pair that is not positive,
and we let no pair count for more than the one before.
"""

# %% tags=["twin"]
import numpy as np
from scipy.stats import norm, rankdata


def halves(chains):
    N = chains.shape[1] // 2
    return np.vstack([chains[:, :N], chains[:, -N:]])


def scores_and_variances(values):
    """The normal scores, W and V."""
    ranks = rankdata(values).reshape(values.shape)
    N = values.shape[1]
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
    z = z - z.mean(axis=1, keepdims=True)
    N = z.shape[1]

    def rho(s):
        return 1 - (W - (z[:, s:] * z[:, :-s]).sum() / z.size) / V if s else 1.0

    total = 0.0
    pair = np.inf
    for s in range(0, N - 1, 2):
        pair = min(pair, rho(s) + rho(s + 1))
        if pair <= 0:
            break
        total += pair
    return z.size / (2 * total - 1)


# %% [markdown]
r"""
The package follows two numbers, $K$ and the log posterior. It reports the larger of their two values of
$\hat R$, and the smaller of their two effective sample sizes. It calls a run *mixed* if $\hat R \le 1.05$ and the
ESS is at least 100.

Here are both measures for a run on [the eight points](introduction). The package cuts off the sum for the
ESS a little differently, so its value need not be exactly ours.
"""

# %%
points = taught("scaffolds/introduction").points
small = sample_partitions(
    points, DirichletProcess(1.0), designs.narrow_base(points)
)
traces = small.n_clusters, small.log_posterior.round(7)
worst_r_hat = max(map(r_hat, traces))
least_size = min(map(effective_size, traces))
print(f"{small.n_clusters.size} draws")
print(f"ours:          R-hat {worst_r_hat:.4f}, ESS {least_size:.0f}")
print(f"the package's: R-hat {small.rhat:.4f}, ESS {small.ess:.0f}")

# %% tags=["hide-cell"]
assert np.isclose(worst_r_hat, small.rhat, rtol=1e-9)
assert np.isclose(least_size, small.ess, rtol=0.02)

# %% [markdown]
r"""
## The data and the priors

The summary does not describe its data. In **our design**, a data set has 40 points from three normal groups,
whose means are 4 standard deviations apart. We use three priors on partitions:

- a finite mixture with five components and $\gamma = 1$;
- a Dirichlet process (DP) with $\alpha = 1$;
- a normalised generalised gamma process (NGGP) with $a = \tau = 1$ and $\sigma = 1/4$.

The base measure is narrow: it expects a cluster to have a quarter of the standard deviation of each column.

Before we compare samplers, here is what a run on such data looks like. This one run uses the package's
default prior, and not those above.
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
## Four readings of the move

The paper compares a generic split-merge move with moves that are guided by the 2-NN or the 3-NN graph. It also
has a control, the *permuted* scaffold, which is the 3-NN graph with its vertices shuffled. That graph has the
same shape, but its edges no longer join points that are near each other.

**The summary does not say exactly how a move chooses its two anchors.** It says only that they are a pair that
is "eligible" by partition membership. We have tried four readings, in this order.

| Reading | How the anchors are drawn |
|---|---|
| any pair | Uniformly from all pairs, whatever the partition |
| edges | From the scaffold's edges nine times in ten, and otherwise from all pairs. This is [the package's move](split_merge) |
| membership | A coin chooses a split or a merge. The anchors are then uniform on the pairs within blocks, or on the pairs between blocks |
| edges by membership | The same coin. The draw of "edges" is then repeated until it gives a pair of the chosen kind |

The reading "membership" is the closest to the summary's words, and it needs the Hastings ratio
{eq}`scaffolds-split-merge-membership`. In all four readings, the scaffold also sets the order of the points and
draws each point towards its neighbours.

We tried "edges" only after "any pair" had gone against the summary, so that reading was chosen with the
result in view. The last two were added together, and the experiment below was fixed before we ran them. We
report all four.

## Which readings raise acceptance?

We do not need a separate chain for each move. All the moves have the same posterior, so in the long run they
all make their proposals from the same distribution of partitions. We therefore run one chain for each data
set and prior, and keep 50 of its states. From each state, every move makes five proposals, and we record
their probabilities of acceptance. The mean of those probabilities estimates the move's long-run acceptance
rate. This is cheap enough to do for 200 data sets.

We divide each guided move's rate by that of the generic move *of the same reading*, which is that reading on a
graph with no edges. The summary does not give its guidance $\kappa$, so we try four values.
"""

# %% tags=["remove-input"]
book.source(readings.acceptance, readings.expected_moves, readings.results)

# %%
proposals = readings.results(book.runner)
cells = proposals.groupby(
    ["scaffold", "reading", "target", "guidance"], sort=False
)
sweep = pd.DataFrame(
    [directions.interval(cell["ratio"]) for _, cell in cells],
    index=cells.size().index,
)

# %% tags=["hide-input"]
published = directions.PUBLISHED_RATES
figure, axes = plt.subplots(
    len(readings.READINGS), 2, figsize=(7, 8), sharex=True, sharey="col"
)
ordered = sweep.sort_index()
for row, reading in zip(axes, readings.READINGS, strict=True):
    for ax, scaffold in zip(row, ("3-NN", "permuted"), strict=True):
        for k, target in enumerate(readings.TARGETS):
            curve = ordered.loc[scaffold, reading, target]
            reach = curve["high"] - curve["value"]
            ax.errorbar(
                curve.index, curve["value"], reach, label=target, **look(k)
            )
        ax.axhline(1, color=GREY, lw=0.8)
        ax.set_title(f"{scaffold}: {reading}")
        ax.set_xscale("log")
        ax.set_xticks(readings.GUIDANCES, map("{:g}".format, curve.index))
        ax.minorticks_off()
figure.supxlabel("guidance κ", size="medium")
figure.supylabel("acceptance, as a ratio to the generic move's", size="medium")
figure.legend(
    *ax.get_legend_handles_labels(), loc="outside upper center", ncols=3
)
book.figure(
    figure,
    "guidance_sweep",
    "Acceptance against the guidance, for each reading and prior, with 95% intervals over data sets. The summary has the 3-NN move above the grey line, and the permuted move below it.",
    "Eight panels of falling curves. With the 3-NN graph, the two readings that use edges lie above 1, and the other two lie below 1. With the permuted graph, all start near 1 and fall below it as the guidance grows.",
)
book.data(sweep.reset_index(), "sampler_readings", [])

at_default = proposals.query("scaffold == '3-NN' and guidance == 0.5")
table = at_default.pivot_table("ratio", "reading", "target", sort=False)
table.loc["published, on another design"] = (
    published["3-NN"] / published["generic"]
)
book.table(
    table.reset_index(),
    "sampler_reading_ratios",
    "The acceptance rate of the 3-NN move over that of the generic move, at the package's guidance of 0.5.",
    ".2f",
)


def over_priors(scaffold, reading, guidance):
    """The mean ratio over the three priors, with its interval over data sets."""
    is_cell = proposals[["scaffold", "reading", "guidance"]].eq(
        [scaffold, reading, guidance]
    )
    part = proposals[is_cell.all(axis=1)]
    return directions.interval(part.groupby("replication")["ratio"].mean())


IN_WORDS = "{:.2f} ({:.2f} to {:.2f})"
for key, cell in {
    "any_seeds": ("3-NN", "any pair", 0.5),
    "guided": ("3-NN", "edges", 0.5),
    "membership": ("3-NN", "membership", 0.5),
    "both": ("3-NN", "edges by membership", 0.5),
    "permuted": ("permuted", "membership", 0.5),
    "permuted_strong": ("permuted", "membership", 2.0),
}.items():
    book.glue(**{key: IN_WORDS.format(*over_priors(*cell))})
if in_full:
    for reading, rule in readings.READINGS.items():
        guided = ordered.loc["3-NN", reading]
        if rule.edge_share:
            assert (guided["low"].xs(0.5, level="guidance") > 1).all()
        else:
            assert (guided["high"] < 1).all()
        assert abs(over_priors("permuted", reading, 0.5).value - 1) < 0.05
        assert (
            ordered.loc["permuted", reading].query("guidance >= 2")["high"] < 1
        ).all()
    assert (ordered["value"].unstack().diff(axis=1)[[2.0, 4.0]] < 0).all(
        axis=None
    )

# %% [markdown]
r"""
Look first at the left column of the figure, where the scaffold is the true 3-NN graph. The ratios that we quote
are means over the three priors at $\kappa = 0.5$, with 95% intervals in brackets.

**If the anchors ignore the scaffold, the summary's finding is reversed.** With "any pair", guidance multiplies the
acceptance rate by {glue:text}`any_seeds`, so it gets *fewer* proposals accepted. With "membership", the reading that
is closest to the summary's words, the factor is {glue:text}`membership`.

**If the anchors are mostly edges of the scaffold, the finding holds.** The factor is {glue:text}`guided` with "edges",
and {glue:text}`both` with "edges by membership". So the gain comes from the choice of anchors, and not from drawing
points towards their neighbours. That makes sense for merges: two clusters that hold neighbouring points are often
worth merging, and two clusters picked at random seldom are.

Of the four readings, "edges by membership" both uses membership and goes the summary's way. The paper's eligible
pairs may therefore be edges of its scaffold. But that is a guess from the outcome, and only the paper can settle it.

Now look at the right column, where the scaffold is permuted. The summary says that this lowers acceptance below the
generic move's. **Whether it does depends on $\kappa$.** With "membership", the factor is {glue:text}`permuted` at
$\kappa = 0.5$, and {glue:text}`permuted_strong` at $\kappa = 2$. The other readings behave alike. A weak pull towards the
wrong neighbours changes little, and a strong one spoils the allocation. Notice that the curves on the left fall too:
on these data, a stronger pull lowers acceptance even when the neighbours are the right ones.

## Does more acceptance give better estimates?

For that question we need whole chains. We run eight samplers on each of 20 data sets, with $\kappa = 0.5$. The first
five are the paper's: Gibbs scans alone, and Gibbs scans with one split-merge proposal in each sweep, which is generic,
or guided by the 2-NN, the 3-NN or the permuted graph. The guided moves among these use the package's reading, "edges". The other three are the
3-NN sampler under our other readings.

Each sampler runs two chains of 2,500 sweeps, and discards the first 500 sweeps of each. One chain starts with all the
points in one cluster, and the other starts from up to ten scattered clusters.

The error {eq}`scaffolds-posterior-rmse` needs the true matrix $P$, and forty points have too many partitions for us to
compute it. In its place we use the mean of the other seven samplers' estimates. That reference has a small error of its
own, which pulls ratios of errors a little towards 1.
"""

# %% tags=["remove-input"]
book.source(posterior.two_chains, posterior.samplers, posterior.ratios)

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
The table shows one data set, as the paper's does. Notice the number of clusters. The data come from three groups, yet
over all our data sets the DP posterior has {glue:text}`dp:.1f` clusters on average, and the NGGP posterior has
{glue:text}`nggp:.1f`. Even if we count only the *sizeable* clusters, which have at least three points, the DP has
{glue:text}`sizeable:.1f`.

That is no fault of the samplers. Our narrow base measure expects clusters that are smaller than the true groups, so the
posterior cuts each group into pieces. This gives a sampler many splits and merges to try, which suits our experiment.
It also gives a poor estimate of $K$, and for that purpose you should use the package's default prior.

The summary says that mixing was checked at three stages of the run, but it names only the last stage. The two earlier
checkpoints in the next table are our choice.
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
### Against the generic move

The summary gives the acceptance rates of its generic and 3-NN samplers, and the next table sets ours beside them. The
published rates come from **another design**, so we can compare only the direction of the change, and not the rates
themselves.

Some data sets are harder than others, so the figure compares samplers within each data set. We divide a sampler's measure
by the generic sampler's, and take the logarithm. We then find the mean of these logarithms over the data sets, with its
Student $t$ interval, and take the exponential to get back to a ratio. In this figure every sampler is compared with the
*same* generic sampler, whose anchors are any pair. So the last two rows include the effect of the coin, as well as that of
the scaffold.
"""

# %% tags=["hide-input"]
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
    return np.exp(directions.interval(paired))


def in_words(measure, sampler):
    return IN_WORDS.format(*overall(measure, sampler))


figure, axes = plt.subplots(1, 3, figsize=(7, 4), sharey=True)
titles = {
    "acceptance": "Acceptance",
    "rmse": "Error",
    "ess": "ESS",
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
    "Each sampler against generic split-merge on the same data, with 95% intervals over data sets. A lower error is better, and so is a higher ESS. The crosses are the summary's ratios, each drawn at the same height as our result for that prior.",
    "Three panels of ratios with intervals, for acceptance, error and effective samples. Acceptance is "
    "highest for the samplers whose anchors are edges. Three crosses in the 3-NN row mark published ratios above 1.",
)
if in_full:
    assert (ratios["acceptance"].xs("3-NN", level="sampler")["low"] > 1).all()
    gain = overall("acceptance", "3-NN")[0]
    assert gain > 1.3 * overall("acceptance", "3-NN, any pair")[0]
    assert gain > 1.3 * overall("acceptance", "permuted")[0]
    assert gain > max(overall("ess", "3-NN")[0], 1 / overall("rmse", "3-NN")[0])
book.glue(
    chain_gain=in_words("acceptance", "3-NN"),
    error=in_words("rmse", "3-NN"),
    ess=in_words("ess", "3-NN"),
    gibbs_ess=in_words("ess", "Gibbs"),
)

# %% [markdown]
r"""
In the left panel, the gains of the samplers that start from edges agree with the cheaper experiment above. Over the three priors, the 3-NN sampler multiplies the acceptance
rate by {glue:text}`chain_gain`.

The other two panels show that accuracy does not keep pace. The same sampler multiplies the error by {glue:text}`error`, and
the effective sample size by {glue:text}`ess`. The summary likewise reports no uniform gain in accuracy.

## Counting the cost

A sweep that does more takes longer, so the fairest measure is the effective sample size for each second of computing. The
next table gives it. Unlike the other tables, this one depends on the machine.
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
The 2-NN and 3-NN samplers under three priors make six comparisons with the generic sampler. Guidance is clearly faster in
{glue:text}`wins` of them, and clearly slower in {glue:text}`losses`. Gibbs scans alone give {glue:text}`gibbs_ess` times the
generic sampler's effective sample size for the same number of sweeps. For the same time they give {glue:text}`gibbs:.2f` times
as much.

## What this chapter showed

- Guidance raises the acceptance rate only in the readings whose anchors are edges of the scaffold. In the other two, one of
  which is the closest to the summary's words, it lowers the rate.
- A permuted scaffold lowers acceptance when the guidance is strong, and makes little difference when it is weak.
- A higher acceptance rate did not bring a matching gain in accuracy, which is also what the summary reports.

## Exercises

**1.** The sequence $y_{s+1} = \phi y_s + \text{noise}$ has $\rho_s = \phi^s$. By {eq}`scaffolds-posterior-ess`, what fraction of its draws is effective? Check with `effective_size` at $\phi = 0.8$. Then shift one of four chains by two standard deviations, and see whether `r_hat` notices.
"""

# %% tags=["solution"]
from scipy.signal import lfilter

# The geometric series gives 1 + 2 Σ φ^s = (1 + φ) / (1 - φ), which is 9.
chains = lfilter(
    [1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 5000))
)
fraction = effective_size(chains) / chains.size
shifted = chains + 2 * chains.std() * np.array([[1], [0], [0], [0]])
print(f"fraction {fraction:.3f}, against {1 / 9:.3f}")
print(f"R-hat {r_hat(chains):.3f}, and {r_hat(shifted):.3f} with the shift")
assert abs(fraction - 1 / 9) < 0.02
assert r_hat(chains) < 1.05 < r_hat(shifted)

# %% [markdown]
r"""
**2.** Why is the acceptance rate a poor guide to accuracy?

:::{admonition} Solution
:class: dropdown
An accepted move helps only if it goes where the chain would not soon have gone anyway. A split that takes off two or three
points is easily accepted, but Gibbs steps make such small changes just as well.
:::
"""
