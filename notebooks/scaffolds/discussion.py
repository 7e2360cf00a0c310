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

An exact search on a covering scaffold gives the best partition of the sample. What does that say about the population? And do the paper's conclusions hold in our reconstruction?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp._core.geometry import sse
from eesp.book.chapter import Chapter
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

A fit to the points $x_1, \dots, x_n$ gives a list $C$ of $K$ centres, the means of its blocks. A new point $x$ from the population goes to the nearest. We judge the centres by the mean squared distance,
in the population and in the sample:

$$
\begin{aligned}
W(C) &= \mathrm E \min_{c \in C} \|x - c\|^2, \\
W_n(C) &= \frac1n \sum_{i=1}^n \min_{c \in C} \|x_i - c\|^2.
\end{aligned}
$$

Let $W^*_K$ be the least *population risk* $W$ of any $K$ centres. As before, $\mathrm{OPT}(H, K)$ is the least sum of squared errors (SSE) of the partitions that a scaffold $H$ admits, and $\mathrm{OPT}(K)$ the least of all.

The summary gives appendix J in one sentence: exact optimisation removes a search term, coverage removes a scaffold term, and neither identifies the clusters with a mixture's components. The formula is our reconstruction.

:::{admonition} The gaps in population risk (appendix J)
:class: result
Let the population have a finite second moment, and its mass in a closed convex set $B$ that holds the sample. Let $H$ be any graph on the sample, which may depend on it. Let $\mathcal P$ be a partition into $K$ blocks that $H$ admits,
with means $\hat C$. Then

$$
\begin{aligned}
W(\hat C) &- W^*_K \\
={}& [\mathrm{SSE}(\mathcal P) - \mathrm{OPT}(H, K)]/n && \text{search} \\
+{}& [\mathrm{OPT}(H, K) - \mathrm{OPT}(K)]/n && \text{scaffold} \\
+{}& W_n(\hat C) - \mathrm{SSE}(\mathcal P)/n && \text{reassignment} \\
+{}& W(\hat C) - W_n(\hat C) && \text{sampling} \\
+{}& \mathrm{OPT}(K)/n - W^*_K && \text{sampling}.
\end{aligned}
$$

The search and scaffold terms are never negative, and the reassignment term is never positive. If $|W_n(C) - W(C)| \le D_n$ for all lists of $K$ centres in $B$, each sampling term is at most $D_n$. So

$$
W(\hat C) - W^*_K \le \text{search} + \text{scaffold} + 2 D_n.
$$
:::

:::{admonition} Proof
:class: dropdown
The right side telescopes to the left. The first term is not negative because $H$ admits $\mathcal P$, and the second because a minimum over fewer partitions cannot be lower. In the third, $\mathrm{SSE}(\mathcal P)$ measures each point from its own
block's mean, and $nW_n(\hat C)$ from the nearest mean, which is no further.

The means lie in the convex set $B$, so the fourth term is at most $D_n$. For the fifth, take any $K$ centres $C$ in $B$, and send each sample point to its nearest. Replacing the centres by the blocks' means, and splitting blocks until there are $K$,
cannot raise the sum of squares. So

$$
\mathrm{OPT}(K)/n \le W_n(C) \le W(C) + D_n.
$$

Moving a centre to its nearest point of $B$ takes it no further from any point of $B$. So the infimum of $W(C)$ over centres in $B$ is $W^*_K$, and the fifth term is at most $D_n$.
:::

Each part of the bound has its own remedy. [The recurrence](recurrence) removes the search term, and [coverage](coverage_theory) the scaffold term. More data shrink $D_n$: for independent points in a ball it tends to zero, by the argument of
[Lemma C.1](scaffolds-lemma-c-1). When the first two terms vanish, so does the third, and we are back at the consistency of k-means {cite:p}`pollard1981`.

### An example

To know $W^*_K$ exactly we take a finite population: 300 fixed points from three long, flat normal groups. Its optimum can be certified. The sample is the first 24 of them, a size at which every term shows, and $K = 3$.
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
X, n = population[:24], 24

ideal, best = designs.optimum(population, 3), designs.optimum(X, 3)
least_risk = risk(population, block_means(population, ideal.labels))
assert np.isclose(least_risk, ideal.value / 300)


def gaps(labels, graph):
    centres, value = block_means(X, labels), sse(X, labels)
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
We compare three fits. Single linkage cuts the minimum spanning tree (MST) at its two longest edges, so it is a poor search on that scaffold. Then come the exact fits on the tree and on the Gabriel graph.
"""

# %%
tree, mesh = (designs.scaffold(X, name) for name in ("MST", "Gabriel"))
fits = {
    "single linkage": (baselines.single_linkage(X, 3), tree),
    "exact on the MST": (designs.optimum_on(X, tree, 3).labels, tree),
    "exact on Gabriel": (designs.optimum_on(X, mesh, 3).labels, mesh),
}
terms = pd.DataFrame({name: gaps(*fit) for name, fit in fits.items()}).T

assert np.allclose(terms.iloc[:, :4].sum(axis=1), terms["excess risk"])
assert (terms["search"] > 1e-9).tolist() == [True, False, False]
assert (terms["scaffold"] > 1e-9).tolist() == [True, True, False]
assert (terms["reassignment"] < 1e-9).all() and terms["excess risk"].min() > 0

# %% tags=["hide-input"]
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
    "What no search and no scaffold can mend.",
    "A sample of 24 points in three clusters, the best three clusters of its population, and the population's three long groups, which differ from those clusters.",
)
book.glue(
    least_risk=least_risk,
    group_risk=risk(population, block_means(population, groups)),
    bits=variation_of_information(ideal.labels, groups),
)

# %% [markdown]
r"""
Read down the table. Exactness removes the search term, and the denser scaffold then removes the scaffold term. What is left is due to sampling. The terms are not separate savings: reassignment can give back part of the first two,
and the sampling term changes with the fit.

One gap is not in the formula at all. The population's best centres have risk {glue:text}`least_risk:.2f`, and the means of its true groups {glue:text}`group_risk:.2f`. The best partition is {glue:text}`bits:.2f` bits from the groups, by the
[variation of information](coverage). That gap belongs to the criterion, and no amount of data closes it.

## The paper's claims

Most of the summary's experimental findings are comparisons. The [scorecard](directions) tests the direction of each on our designs, with a 95% interval. Here are the same verdicts, gathered by claim.
"""

# %%
compared = directions.compare(book.runner)

# %% tags=["hide-input"]
claims = {
    "Exact fits on sparse scaffolds reach the optimum more reliably than restarted k-means++": "reaches the optimum|smaller SSE gap",
    "The optimum is further from the true groups than restarted k-means++ is": "further from the true groups",
    "The tree beats a single start on Soybean and Vehicle": "MST beats",
    "It loses to a single start on Iris, Wine and Breast Cancer": "MST loses",
    "More neighbours cover more small samples of real data": "covers more",
    "Guidance raises the acceptance of split-merge moves": "raises acceptance",
    "A permuted scaffold lowers it": "lowers acceptance",
    "More guidance helps accuracy for one prior and harms it for another": "errs",
}
belongs = pd.DataFrame(
    {
        claim: compared["finding"].str.contains(words)
        for claim, words in claims.items()
    }
)
assert (belongs.sum(axis=1) == 1).all()
verdicts = {
    "hold": directions.HOLDS,
    "reversed": directions.REVERSED,
    "no clear difference": directions.UNCLEAR,
}
tally = pd.DataFrame(
    {
        name: belongs[compared["here"] == verdict].sum()
        for name, verdict in verdicts.items()
    }
)
tally.loc["All"] = tally.sum()
book.table(
    tally.reset_index(names="claim"),
    "scaffold_claims",
    """How many of the comparisons behind each claim go the summary's way, on our designs. The guided sampler
    is the second of [two readings that we tried](posterior).""",
)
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
"No clear difference" does not refute a claim. It says that our samples do not settle it. Three more conclusions are not comparisons of that kind.

- *A sparse scaffold usually covers, for a small part of the work.* The tree with two neighbours [covers](coverage) {glue:text}`covered:.0%` of our samples with {glue:text}`work:.1%` of the transitions.
- *Minimising SSE is not recovering the groups.* On the cleanest [moons](moons), the optimum's adjusted Rand index is {glue:text}`free:.2f`.
- *Pruning recovers the moons until noise closes the gap.* Its index goes from {glue:text}`clean:.2f` to {glue:text}`noisy:.2f`.

Our own advice is to use a scaffold when connectedness is part of the question, as with [regions on a map](../guide/maps). If you want the plain k-means
optimum, `ExactKMeans()` without one [certifies it directly](../guide/true_coverage), for far more points than the recurrence can take.

## Exercises

**1.** Which gaps can more data close: search, scaffold, sampling, or the criterion's?

:::{admonition} Solution
:class: dropdown
Sampling. The scaffold gap too, for a $q$-NN graph whose $q$ grows like $\log n$, under the assumptions of [Theorem 2](scaffolds-theorem-2). The search only gets harder, and the criterion's gap does not depend on the sample.
:::

**2.** Draw 20 samples each of 10, 30 and 100 points from the population, without replacement. How does the mean excess risk of the sample's optimum fall?
"""

# %% tags=["solution"]
rng, excess = np.random.default_rng(1), {}
for size in (10, 30, 100):
    samples = [rng.permutation(population)[:size] for _ in range(20)]
    centres = [block_means(S, designs.optimum(S, 3).labels) for S in samples]
    excess[size] = np.mean([risk(population, C) for C in centres]) - least_risk
    print(f"n = {size:3}: {excess[size]:.3f}")
assert excess[10] > excess[30] > excess[100] > 0
