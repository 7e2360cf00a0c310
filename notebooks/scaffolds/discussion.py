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
# What scaffolds are for

*Raykov and Little, section 6 and appendix J.*

An exact search on a scaffold that covers the optimum gives the best partition of the sample. What does that tell us
about the population from which the sample came? And, looking back over this part of the book, which of the paper's
findings held in our reconstruction?

**This chapter assumes** that you know [the recurrence](recurrence) and [coverage](coverage). Its second half gathers
results from the chapters on [coverage](coverage), [real data](uci) and [the sampler](posterior).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.toolbox import sse
from eesp.scaffold import graphs
from eesp.scaffold.plot import draw_scaffold
from eesp.studies.measures import variation_of_information
from eesp.studies.raykov import baselines, designs, directions, planar, shapes

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
```{index} ! population risk
```

## From the sample to the population

A fit to the points $x_1, \dots, x_n$ gives a list $C$ of $K$ centres, which are the means of its blocks. We can use those
centres on a new point $x$ from the population, by sending it to the nearest one. So we judge the centres by the mean
squared distance to the nearest centre. That mean is $W(C)$ in the population, and $W_n(C)$ in the sample:

$$
\begin{aligned}
W(C) &= \mathrm E \min_{c \in C} \|x - c\|^2, \\
W_n(C) &= \frac1n \sum_{i=1}^n \min_{c \in C} \|x_i - c\|^2.
\end{aligned}
$$

We call $W(C)$ the *population risk* of the centres, and write $W^*_K$ for the least risk that any $K$ centres can have.
The *excess risk* of a fit is the amount by which its risk exceeds $W^*_K$. Where does it come from? The search may miss
the best partition on the scaffold, the scaffold may rule out the best partition of the sample, and the sample is not
the population. The next result gives each of these causes its own term.

As before, $\mathrm{OPT}(H, K)$ is the least sum of squared errors (SSE) among the partitions that a scaffold $H$ allows, and
$\mathrm{OPT}(K)$ is the least among all partitions. The summary gives appendix J in one sentence. It says that exact
optimisation removes a search term, that coverage removes a scaffold term, and that neither makes the clusters the
components of a mixture. The formula is our reconstruction.

:::{admonition} The gaps in population risk (appendix J)
:class: result
Let the population have a finite second moment, and its mass in a closed convex set $B$ that holds the sample. Let $H$ be any graph on the sample, which may depend on it. Let $\mathcal P$ be a partition into $K$ blocks that $H$ allows,
with means $\hat C$. Then the excess risk is the sum of five terms:

$$
\begin{aligned}
W&(\hat C) - W^*_K \\
={}& [\mathrm{SSE}(\mathcal P) - \mathrm{OPT}(H, K)]/n \\
&+ [\mathrm{OPT}(H, K) - \mathrm{OPT}(K)]/n \\
&+ [W_n(\hat C) - \mathrm{SSE}(\mathcal P)/n] \\
&+ [W(\hat C) - W_n(\hat C)] \\
&+ [\mathrm{OPT}(K)/n - W^*_K].
\end{aligned}
$$ (scaffolds-discussion-terms)

We call the first the *search* term, the second the *scaffold* term, the third the *reassignment* term, and the last two the
*sampling* terms.

The search and scaffold terms are never negative, and the reassignment term is never positive. If $|W_n(C) - W(C)| \le D_n$ for all lists of $K$ centres in $B$, each sampling term is at most $D_n$. So

$$
\begin{aligned}
W&(\hat C) - W^*_K \\
&\le \text{search} + \text{scaffold} + 2 D_n.
\end{aligned}
$$ (scaffolds-discussion-bound)
:::

:::{admonition} Proof
:class: dropdown
On the right of {eq}`scaffolds-discussion-terms`, everything cancels except the two quantities on the left. The first term is not negative because $H$ allows $\mathcal P$, and the second because a minimum over fewer partitions cannot be lower. In the third, $\mathrm{SSE}(\mathcal P)$ measures each point from its own
block's mean, and $nW_n(\hat C)$ from the nearest mean, which is no further.

The means lie in the convex set $B$, so the fourth term is at most $D_n$. For the fifth, take any $K$ centres $C$ in $B$, and send each sample point to its nearest. Replacing the centres by the blocks' means, and splitting blocks until there are $K$,
cannot raise the sum of squares. So

$$
\mathrm{OPT}(K)/n \le W_n(C) \le W(C) + D_n.
$$

Moving a centre to its nearest point of $B$ takes it no further from any point of $B$. So the infimum of $W(C)$ over centres in $B$ is $W^*_K$, and the fifth term is at most $D_n$.
:::

Each part of the bound {eq}`scaffolds-discussion-bound` has its own remedy. An exact search, such as
[the recurrence](recurrence), removes the search term. A scaffold that [covers the optimum](coverage_theory) removes the
scaffold term. And more data shrink $D_n$: for independent points in a ball it tends to zero, by the argument of
[a lemma in the chapter on coverage theory](scaffolds-lemma-c-1). When the first two terms vanish, the fit is an optimum of
the sample. Every point is then already at its nearest centre, so the reassignment term vanishes too. What remains is the
classical result that k-means is consistent {cite:p}`pollard1981`.

### An example

To see the terms, we need to know $W^*_K$ exactly. So we take a finite population, of 300 fixed points from three long, flat
normal groups, whose optimum we can certify. The sample is the first 24 of those points, and $K = 3$. We chose that size so
that every term would show.
"""

# %% tags=["twin"]
import numpy as np
from scipy.spatial.distance import cdist


def block_means(X, labels):
    return np.array([X[labels == k].mean(axis=0) for k in np.unique(labels)])


def risk(X, centres):
    """The mean squared distance from a row of X to its nearest centre."""
    return cdist(X, centres, "sqeuclidean").min(axis=1).mean()


# %%
rng = np.random.default_rng(0)
population, groups = designs.blobs(rng, 300, **designs.FAMILIES["elongated"])
X = population[:24]
n = 24

ideal = designs.optimum(population, 3)
best = designs.optimum(X, 3)
least_risk = risk(population, block_means(population, ideal.labels))


def gaps(labels, graph):
    centres = block_means(X, labels)
    value = sse(X, labels)
    on_graph = designs.optimum_on(X, graph, 3).value
    return {
        "search": (value - on_graph) / n,
        "scaffold": (on_graph - best.value) / n,
        "reassignment": risk(X, centres) - value / n,
        "sampling": (risk(population, centres) - risk(X, centres))
        + (best.value / n - least_risk),
        "excess risk": risk(population, centres) - least_risk,
    }


# %% [markdown]
r"""
We compare three fits. The first is single linkage, which cuts the minimum spanning tree (MST) at its two longest edges
without looking at the SSE. We can think of it as a poor search on that scaffold. The second is the exact fit on the same
tree, and the third is the exact fit on the denser Gabriel graph.
"""

# %%
tree, mesh = (designs.scaffold(X, name) for name in ("MST", "Gabriel"))
fits = {
    "single linkage": (baselines.single_linkage(X, 3), tree),
    "exact on the MST": (designs.optimum_on(X, tree, 3).labels, tree),
    "exact on Gabriel": (designs.optimum_on(X, mesh, 3).labels, mesh),
}
terms = pd.DataFrame({name: gaps(*fit) for name, fit in fits.items()}).T

# %% tags=["hide-input"]
assert np.isclose(least_risk, ideal.value / 300)
assert np.allclose(terms.iloc[:, :4].sum(axis=1), terms["excess risk"])
assert (terms["search"] > 1e-9).tolist() == [True, False, False]
assert (terms["scaffold"] > 1e-9).tolist() == [True, True, False]
assert (terms["reassignment"] < 1e-9).all() and terms["excess risk"].min() > 0
book.table(
    (terms.round(9) + 0.0).reset_index(names="fit"),
    "risk_gaps",
    "The excess population risk of three fits to one sample, and its terms. The two sampling terms are added together.",
)
figure, axes = plt.subplots(1, 3, figsize=(7, 1.7), sharex=True, sharey=True)
for ax, (points, labels, title) in zip(
    axes,
    (
        (X, best.labels, "The sample's optimum"),
        (population, ideal.labels, "The population's optimum"),
        (population, groups, "The groups"),
    ),
    strict=True,
):
    nothing = graphs.build(points, np.zeros((len(points), len(points))))
    draw_scaffold(ax, points, nothing, labels, title)
book.figure(
    figure,
    "remaining_gaps",
    "The sample's optimum differs from the population's, and that differs from the true groups. No search and no scaffold can mend either difference.",
    "A sample of 24 points in three clusters, the best three clusters of its population, and the population's three long groups, which differ from those clusters.",
)
book.glue(
    least_risk=least_risk,
    group_risk=risk(population, block_means(population, groups)),
    bits=variation_of_information(ideal.labels, groups),
)

# %% [markdown]
r"""
Read down the table. Going from single linkage to the exact fit removes the search term. Going to the denser scaffold then
removes the scaffold term. What is left in the last row is due to sampling alone. Do not read the terms as separate savings,
however. The reassignment term can be negative and cancel a part of the first two, and the sampling term changes with the fit.

One gap does not appear in {eq}`scaffolds-discussion-terms` at all, and the figure shows it. Even the population's best
partition is not the true groups. The best centres have a risk of {glue:text}`least_risk:.2f`, while the means of the true
groups have a risk of {glue:text}`group_risk:.2f`. By the [variation of information](coverage), the two partitions are
{glue:text}`bits:.2f` bits apart. That gap is due to the k-means criterion itself, and no amount of data closes it.

(directions)=
## Which of the paper's findings hold?

We had only a summary of the paper, which leaves out most of its designs. Our experiments are reconstructions **on designs of
our own**, so we cannot expect their numbers to equal the summary's. But most of its findings are comparisons, which say that
one method does better than another. We can ask whether each comparison goes the same way for us.

We turn each comparison into an *effect*, which is a difference between two methods on the same data. Its sign is chosen so that
a positive effect goes the summary's way. Then we find a 95% interval for it, and give one of four verdicts.

- The finding *holds* if the whole interval is above zero.
- It is *reversed* if the whole interval is below zero.
- If the interval includes zero but lies below the summary's value, *the summary's effect is excluded*. There may be a small
  effect on our design, but not one as large as that.
- Otherwise there is *no clear difference*.

A first, smaller round of these experiments left many comparisons open. We used it to choose the numbers of samples and starts,
and then drew fresh ones. There are two exceptions: the small samples of real data, and the data sets on which we compare the samplers' errors,
are still those of the first round.
"""

# %%
compared = directions.compare(book.runner)

# %% tags=["hide-input"]
looks = {
    directions.HOLDS: {"color": "C0", "marker": "o"},
    directions.REVERSED: {"color": "C1", "marker": "s"},
    directions.EXCLUDED: {"color": "C2", "marker": "^"},
    directions.UNCLEAR: {"color": "0.45", "marker": "v"},
    directions.NOT_COUNTED: {"color": "0.45", "marker": "x"},
}
claims = compared.groupby("claim", sort=False)
figure, axes = plt.subplots(
    claims.ngroups, figsize=(7, 12), height_ratios=claims.size() + 0.4
)
keys = {}
for ax, (claim, effects) in zip(axes, claims, strict=True):
    effects = effects.reset_index()
    for row, effect in effects.iterrows():
        look = looks[effect["here"]]
        ax.hlines(row, effect["from"], effect["to"], color=look["color"])
        keys[effect["here"]] = ax.scatter(
            effect["our difference"], row, s=18, **look
        )
    diamonds = ax.scatter(
        effects["theirs"],
        effects.index,
        marker="D",
        facecolors="none",
        edgecolors="k",
    )
    ax.axvline(0, color="0.5", lw=0.8)
    ax.set_yticks(effects.index, effects["case"], size="small")
    ax.set_ylim(len(effects) - 0.3, -0.7)
    ax.tick_params("x", labelsize="small")
    ax.set_title(claim, loc="right", size="small", weight="bold")
keys["the summary's value, on another design"] = diamonds
figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=3)
book.figure(
    figure,
    "scaffold_effects",
    """The summary's comparisons on our designs, with 95% intervals. An effect to the right of the vertical line goes the summary's way. A diamond marks
    the summary's own value, where it gives one in these units. The 3-NN move has κ = 0.5, and the permuted move uses the reading "membership".""",
    """Eight panels of effects with intervals. Those for Delaunay, Gabriel, the real data, anchors on edges and strong guidance on a permuted scaffold are
    positive. Those for 2-NN-MST and for anchors that ignore the scaffold are negative. The others lie near zero.""",
)

# %% tags=["hide-input"]
book.table(
    compared[directions.COLUMNS],
    "scaffold_directions",
    "The same effects in numbers. The summary does not say which kind of single start it compares with the tree on Soybean.",
    ".3f",
)
verdicts = compared.groupby("case")["here"].first()
with_value = compared[compared["here"] == directions.HOLDS].dropna()
# How many data sets would make an interval as narrow as the summary's effect?
spread = directions.error_gains(book.runner)["DP"].std()
effect = compared.set_index("case")["theirs"]["less, DP"]
book.glue(
    valued=len(with_value),
    smaller=(with_value["to"] < with_value["theirs"]).sum(),
    larger=(with_value["from"] > with_value["theirs"]).sum(),
    error_spread=spread,
    error_effect=effect,
    needed=int(round((1.96 * spread / effect) ** 2, -3)),
)
if book.runner.full_size:
    on_real_data = verdicts.filter(regex="^(wins|loses) on")
    assert (on_real_data == directions.HOLDS).all()
    assert (verdicts[["Delaunay", "Gabriel"]] == directions.HOLDS).all()
    denied = compared[compared["case"].isin(["2-NN-MST", "the optimum"])]
    assert (denied["to"] < denied["theirs"]).all()
plane = (
    planar.fixed_k_results(book.runner)
    .groupby("method")
    .mean(numeric_only=True)
)
moons = shapes.moons_results(book.runner).pivot_table("ari", "noise", "method")
book.glue(
    covered=plane["covered"]["2-NN-MST"],
    work=plane["transitions"]["2-NN-MST"],
    free=moons["unrestricted"].iloc[0],
    clean=moons["pruned MST"].iloc[0],
    noisy=moons["pruned MST"].iloc[-1],
)

# %% [markdown]
r"""
Read the figure from the top. Each panel has its own unit, and "points" are percentage points.

**Scaffolds against restarts.** Exact fits on the Delaunay and Gabriel graphs reach the optimum more often than restarted
k-means++ does. The sparser 2-NN-MST has neither of the advantages that the summary reports: both its intervals exclude the
summary's values. The optimum and the restarts hardly differ in their distance from the true groups, and that interval also excludes the summary's value.

**Real data.** All five comparisons of the tree with single starts go the summary's way. The summary reports what one start did,
so we [count the starts](uci) that the tree beats and those that it loses to, and leave out ties. On small samples, more
neighbours cover the optimum more often.

**Guidance.** Whether the scaffold raises acceptance depends on [how we read the summary's move](posterior). The finding holds
in the two readings whose anchors are edges of the scaffold. It is reversed in the other two, which are our first reading and
the one that is closest to the summary's words. A permuted scaffold lowers acceptance when the guidance $\kappa$ is strong, and
makes little difference when it is weak. The summary does not give its $\kappa$, so we show every value that we tried.

**Errors.** We give no verdict on the last two comparisons. Each of the summary's figures is the Monte Carlo error of one run on
one data set, and such errors vary greatly from run to run. For the DP, the summary's difference is {glue:text}`error_effect:.2f`
thousandths, while our differences have a standard deviation of {glue:text}`error_spread:.0f` thousandths. An interval as narrow as
that effect would need some {glue:text}`needed:,d` data sets.

A finding can hold in direction and still differ in size. Of the effects that hold, {glue:text}`valued:d` have a value in the summary.
Our interval lies wholly below that value for {glue:text}`smaller:d` of them, and wholly above it for {glue:text}`larger:d`. That is no
surprise, since the designs differ and the summary's values have sampling errors of their own. Remember too that one 95% interval in
twenty misses its true value. With this many intervals, do not rely on a verdict whose interval only just clears zero.

Three more of the paper's conclusions are not comparisons of this kind.

- *A sparse scaffold usually covers the optimum, for a small part of the work.* The scaffold 2-NN-MST [covers](coverage) the optimum in
  {glue:text}`covered:.0%` of our samples, with {glue:text}`work:.1%` of the complete graph's transitions.
- *Minimising the SSE is not the same as recovering the groups.* Even on the cleanest [moons](moons), the optimum's adjusted Rand index is
  only {glue:text}`free:.2f`.
- *Pruning recovers the moons until noise closes the gap between them.* From the least noise to the most, its index goes from
  {glue:text}`clean:.2f` to {glue:text}`noisy:.2f`.

## When to use a scaffold

If you want the plain k-means optimum, our advice is to use no scaffold. `ExactKMeans()` then
[certifies the optimum directly](../guide/true_coverage), for far more points than the recurrence can handle.

Use a scaffold when connected clusters are a part of the question, as they are for [regions on a map](../guide/maps). A map soon has too
many connected sets for the recurrence, so `ExactKMeans` does not rely on it alone. It also looks for good partitions by simulated
annealing, and bounds the optimum by branch and cut. If it stops before the two meet, it reports the fit as incomplete. The search term
of {eq}`scaffolds-discussion-terms` is then not known to be zero, but it is at most `(inertia_ - lower_bound_) / n`.

## What this chapter showed

- The excess risk of a fit is at most a search term, plus a scaffold term, plus a term for sampling. An exact search removes the first,
  coverage removes the second, and more data shrink the third.
- Even the population's optimum need not be the true groups.
- On our designs, the summary's findings hold for the Delaunay and Gabriel graphs and for the real data. Its advantages for 2-NN-MST do
  not carry over. Its findings on the sampler depend on how the anchors are chosen, and on the strength of the guidance.

## Exercises

**1.** Which gaps can more data close: search, scaffold, sampling, or the criterion's?

:::{admonition} Solution
:class: dropdown
More data close the sampling gap. They close the scaffold gap too, if the scaffold is a $q$-NN graph whose $q$ grows like $\log n$ and the
assumptions of [the coverage theorem](scaffolds-theorem-2) hold. The search only gets harder, and the criterion's gap does not depend on the sample.
:::

**2.** Draw 20 samples each of 10, 30 and 100 points from the population, without replacement. How does the mean excess risk of the sample's optimum fall?
"""

# %% tags=["solution"]
rng = np.random.default_rng(1)
excess = {}
for size in (10, 30, 100):
    samples = [rng.permutation(population)[:size] for _ in range(20)]
    centres = [block_means(S, designs.optimum(S, 3).labels) for S in samples]
    excess[size] = np.mean([risk(population, C) for C in centres]) - least_risk
    print(f"n = {size:3}: {excess[size]:.3f}")
assert excess[10] > excess[30] > excess[100] > 0
