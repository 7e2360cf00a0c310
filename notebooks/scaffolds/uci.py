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
# Five real data sets

*Raykov and Little, section 5.3 and appendix E.5.*

When the scaffold is a tree, the exact search can handle hundreds of points, so we can try it on real
data. But a tree rules out a great deal. Is the exact answer on a tree better than a heuristic answer
with no scaffold?

**This chapter assumes** that you know the [minimum spanning tree and the neighbour graphs](graphs),
[k-means++](coverage) and the [adjusted Rand index](moons). The section on lower bounds also uses
eigenvalues and orthogonal projections.

The summary's own answer is mixed. It uses five data sets from the UCI repository. The tree beats single
starts of k-means on Soybean and Vehicle, and **loses to them on Iris, Wine and Breast Cancer**. We repeat
that comparison, and then ask how far all these fits are from the optimum.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import math

import matplotlib.pyplot as plt
import pandas as pd
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.kmeans import semidefinite
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies import datasets
from eesp.studies.raykov import designs, directions, uci
from scipy.special import stirling2
from sklearn.metrics import normalized_mutual_info_score

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## One data set

The Soybean data have 35 measurements on each of 47 plants, and each plant has one of four diseases. We
hide the diseases from the fit, and use them afterwards to judge it. For every data set in this chapter,
the number of clusters $K$ is the number of such known classes.

We first standardise the data. That is, we centre each column and divide it by its standard deviation
(with divisor $n$), leaving a constant column at zero. The summary does not mention this step. We chose it
because we get the summary's figures for Vehicle only if we standardise. The scaffold is the minimum
spanning tree (MST).
"""

# %%
raw, disease = datasets.uci("Soybean", standardised=False)
spread = raw.std(axis=0)
X = (raw - raw.mean(axis=0)) / (spread + (spread == 0))

fit = ExactKMeans(4, scaffold="mst").fit(X)
print(
    pd.crosstab(fit.labels_, disease, rownames=["cluster"], colnames=["class"])
)

# %% [markdown]
r"""
```{index} ! normalised mutual information
```

Each cluster is exactly one disease, as the summary reports. For the other data sets we shall need to sum
up such a table in one number, and the paper uses two. One is the [adjusted Rand index](moons). The other
measures how much the clusters tell us about the classes.

Let $p_{ab}$ be the fraction of all points that lie in cluster $a$ and class $b$. Let $p_{a\cdot}$ be the
fraction in cluster $a$, and $p_{\cdot b}$ the fraction in class $b$. The *mutual information* $I$ of the two
partitions, and their *entropies* $E_1$ and $E_2$, are

$$
\begin{gathered}
I = \sum_{a, b} p_{ab} \log \frac{p_{ab}}{p_{a\cdot}\, p_{\cdot b}}, \\
E_1 = -\sum_a p_{a\cdot} \log p_{a\cdot}, \\
E_2 = -\sum_b p_{\cdot b} \log p_{\cdot b}.
\end{gathered}
$$

The *normalised mutual information* is $2I/(E_1 + E_2)$. It is 0 for independent partitions and 1 for equal
ones. Neither score need improve as the sum of squared errors (SSE) falls.
"""

# %% tags=["twin"]
import numpy as np
from eesp.book.contents import taught
from scipy.special import entr  # -p log p, and 0 at 0


def normalised_mutual_information(labels, others):
    p = taught("scaffolds/coverage").contingency(labels, others) / len(labels)
    apart = entr(p.sum(axis=0)).sum() + entr(p.sum(axis=1)).sum()
    return 2 * (apart - entr(p).sum()) / apart


# %%
three = ExactKMeans(3, scaffold="mst").fit(X).labels_
score = normalised_mutual_information(three, disease)
perfect = normalised_mutual_information(fit.labels_, disease)
print(f"With four clusters the score is {perfect:.3f}.")
print(f"With three, two diseases merge and it is {score:.3f}.")

# %% tags=["hide-cell"]
assert np.allclose(X, datasets.uci("Soybean").X)
assert np.isclose(perfect, 1)
assert np.isclose(score, normalized_mutual_info_score(disease, three))

# %% [markdown]
r"""
## All five

We now fit all five data sets. The tree's rivals are [Lloyd's algorithm and k-means++](coverage). We run 20
single starts of each and average their scores. We also take the best of 20 further starts of k-means++,
which we call the restarted fit.
"""

# %% tags=["remove-input"]
book.source(uci.full_data, uci._scores)

# %%
runs = uci.full_results(book.runner)
sse = runs.pivot_table("sse", "data", "method")  # means over the starts

# %% tags=["hide-input"]
TREE = "exact on the MST"
ONE = "k-means++"
RESTARTED = "k-means++ ×20"
means = runs.groupby(["data", "method"], sort=False)[
    ["sse", "ari", "nmi"]
].mean()
book.table(
    means.drop("single linkage", level="method")
    .set_axis(
        ["SSE", "adjusted Rand index", "normalised mutual information"], axis=1
    )
    .reset_index(),
    "scaffold_table02",
    """The full data. Lloyd and k-means++ are means over 20 single starts; ×20 is the best of 20. The last two columns measure agreement with the classes.
    For the tree the summary gives perfect agreement on Soybean, and 0.106 and 0.141 on Vehicle.""",
    {"SSE": ".2f"},
)
gain = 1 - sse[RESTARTED] / sse[TREE]
book.glue(vehicle=gain["Vehicle"], beaten=(gain > 1e-9).sum())

# %% [markdown]
r"""
The fit on a tree involves nothing random, so its scores should equal the paper's. The summary gives them
for Soybean and Vehicle, and ours agree.

### The tree against single starts

The summary compares the tree with one start of k-means, and the result of one start is random. The mean
over several starts is a poor stand-in for it, because a rare and very bad start can outweigh all the
others. So we ask how *often* the tree wins. We run 200 fresh starts of k-means++ on each data set, and
set the tree against each one.
"""

# %% tags=["remove-input"]
book.source(uci.single_start, uci.start_results)

# %%
starts = uci.start_results(book.runner)

# %% tags=["hide-input"]
published = {"Soybean": 5.192, "Vehicle": 3.0}
figure, ax = plt.subplots(figsize=(7, 2.9))
rows = []
for row, (name, part) in enumerate(starts.groupby("data", sort=False)):
    gains = 100 * part["gain"]
    mean = directions.interval(gains)
    theirs = f"gains {published[name]:.3f}" if name in published else "loses"
    counts = part[["tree_wins", "tree_loses"]].sum()
    rows.append((name, theirs, *mean, *counts))
    spots = row + np.linspace(-0.3, 0.3, len(gains))
    dots = ax.scatter(gains, spots, s=4, color="C0")
names = list(starts["data"].unique())
diamonds = ax.scatter(
    published.values(),
    [names.index(name) for name in published],
    marker="D",
    facecolors="none",
    edgecolors="k",
)
ax.axvline(0, color="0.5", lw=0.8)
ax.set_yticks(range(len(names)), names)
ax.invert_yaxis()
ax.set_xlabel("the tree's gain over one start (% of that start's SSE)")
figure.legend(
    [dots, diamonds],
    ["one start of k-means++", "published, from other starts"],
    loc="outside upper right",
    ncols=2,
)
book.figure(
    figure,
    "uci_single_starts",
    "Each dot is one start, and the tree beats the starts to the right of the line. The summary does not say which kind of single start it compares with the tree on Soybean.",
    "A row of dots for each data set. For Iris, Wine and Breast Cancer most lie left of zero, where the tree loses.",
)
columns = [
    "data",
    "published (%)",
    "our mean gain (%)",
    "from",
    "to",
    "starts it beats",
    "starts it loses to",
]
versus = pd.DataFrame(rows, columns=columns)
book.table(
    versus,
    "uci_gains",
    f"The tree against {len(gains)} single starts of k-means++, with a 95% interval for its mean gain. The starts that are not counted tie with it.",
    ".2f",
)
rates = starts.groupby("data")[["tree_wins", "tree_loses"]].mean()
iris = starts.query("data == 'Iris'")["sse"]
book.glue(
    iris_mean=iris.mean(),
    iris_median=iris.median(),
    iris_worst=iris.max(),
    iris_tree=sse[TREE]["Iris"],
    iris_losses=rates["tree_loses"]["Iris"],
    vehicle_wins=rates["tree_wins"]["Vehicle"],
    soybean_wins=rates["tree_wins"]["Soybean"],
    soybean_losses=rates["tree_loses"]["Soybean"],
)
if book.runner.full_size:
    wins_more = rates["tree_wins"] > rates["tree_loses"]
    assert set(rates.index[wins_more]) == set(published)

# %% [markdown]
r"""
Counted in this way, all five data sets go the summary's way. On Vehicle the tree beats
{glue:text}`vehicle_wins:.0%` of the starts. On Soybean it beats {glue:text}`soybean_wins:.0%` and loses to
{glue:text}`soybean_losses:.0%`, and the rest tie with it. On Iris, Wine and Breast Cancer it loses to most starts.

Iris shows why we count starts and do not average them. The tree's SSE is {glue:text}`iris_tree:.2f`, and it
loses to {glue:text}`iris_losses:.0%` of the starts, whose median is {glue:text}`iris_median:.2f`. But now and then
a start ends in a poor local minimum, and the worst has an SSE of {glue:text}`iris_worst:.2f`. Such starts
bring the mean to {glue:text}`iris_mean:.2f`, which says little about a typical start.

The summary reports no restarts on these data, but nobody need stop at one start. **Restarted k-means++
beats the tree on {glue:text}`beaten` of the five data sets, and on Vehicle it does so by
{glue:text}`vehicle:.1%`.** On those data sets, the tree loses more by ruling out partitions than it gains by
searching the rest exactly.

## A richer scaffold for Iris

If the tree is too sparse, we can add edges to it. The summary mentions an enriched scaffold for Iris,
called "H2", whose optimum was still worse than one start of k-means++. It neither defines H2 nor gives
that SSE. **Our reading** is that H2 is the tree with each point also joined to its two nearest neighbours,
which we call 2-NN-MST elsewhere.

The recurrence can still solve that scaffold exactly. Iris is also small enough for the package to
certify the unrestricted optimum, so we can see how much is left to gain.
"""

# %% tags=["remove-input"]
book.source(uci.enriched_iris)

# %%
enriched = uci.enriched_results(book.runner).iloc[0]

flowers, species = datasets.uci("Iris")
free = designs.optimum(flowers, 3)
print(f"2-NN-MST {enriched['sse']:.2f}, certified optimum {free.value:.2f}")

# %% tags=["hide-cell"]
richer = designs.scaffold(flowers, "3-NN-MST")
assert free.value < enriched["sse"] < sse["exact on the MST"]["Iris"]
assert graphs.admits(richer, free.labels)

# %% tags=["hide-input"]
rows = []
for name, value in (
    ("MST", sse[TREE]["Iris"]),
    ("2-NN-MST", enriched["sse"]),
    ("3-NN-MST", free.value),
):
    graph = designs.scaffold(flowers, name)
    pieces = graphs.pieces(graph, free.labels).max() + 1
    rows.append(
        (
            name,
            graph.nnz // 2,
            value,
            pieces,
            (iris < value * (1 - 1e-9)).sum(),
        )
    )
book.table(
    pd.DataFrame(
        rows,
        columns=[
            "scaffold",
            "edges",
            "least SSE",
            "pieces of the optimum",
            f"starts that do better, of {len(iris)}",
        ],
    ),
    "enriched_iris",
    "Iris on three nested scaffolds. The last allows the certified optimum, and so needs no search.",
    ".2f",
)
book.glue(
    closed=(sse[TREE]["Iris"] - enriched["sse"])
    / (sse[TREE]["Iris"] - free.value),
    inspected=enriched["transitions"],
)

# %% [markdown]
r"""
Adding two neighbours closes {glue:text}`closed:.0%` of the gap between the tree and the optimum, and the
recurrence inspects {glue:text}`inspected:,` blocks to do so. This scaffold still does not cover the optimum,
so a good single start still beats it, which fits the summary. With three neighbours, the scaffold does
cover the optimum.

## How far is the tree from the optimum?

A heuristic that beats the tree shows that the tree is not optimal. It does not show how much better one
could do. For that we need a lower bound on the SSE of *every* partition. The summary mentions none, but
the semidefinite relaxation of {cite:t}`peng2007` gives one. The idea is to write the SSE as a linear
function of a matrix, and then to minimise it over a larger set of matrices that is easier to search.

Write a partition as an $n \times n$ matrix $Z$. Its entry $Z_{ij}$ is $1/|A|$ if points $i$ and $j$ are in the
same block $A$, and 0 otherwise. Multiplying the data by $Z$ replaces each point by the mean of its block.
Let $G$ be the matrix of inner products of the centred points, and write
$\langle G, Z \rangle = \sum_{ij} G_{ij} Z_{ij}$. The SSE is the total sum of squares less the sum of squares
of those means, which is

$$
\mathrm{SSE} = \operatorname{tr} G - \langle G, Z \rangle.
$$ (scaffolds-uci-linear)

The matrix of any partition satisfies some simple inequalities:

$$
\begin{gathered}
0 \le Z_{ij} \le Z_{ii}, \\
Z_{ij} + Z_{ik} \le Z_{ii} + Z_{jk}.
\end{gathered}
$$ (scaffolds-uci-inequalities)

The last one says that if $i$ is in a block with both $j$ and $k$, then $j$ and $k$ are in a block with each
other. If we multiply the inequalities {eq}`scaffolds-uci-inequalities` by non-negative numbers and add them
up, we get one inequality of the form $\langle P, Z \rangle \ge 0$, with $P$ symmetric. Each such $P$ gives a
lower bound, which takes only one eigenvalue computation.

:::{admonition} A bound on every partition (after Peng and Wei)
:class: result
Let $P$ be symmetric, with $\langle P, Z \rangle \ge 0$ for every partition into $K$ blocks. Let $J = I - \mathbf 1 \mathbf 1'/n$, and let $\lambda_1 \ge \lambda_2 \ge \dots$ be the eigenvalues of $J (G + P) J$. Then every such partition has

$$
\mathrm{SSE} \ge \operatorname{tr} G - \frac{\mathbf 1' P \mathbf 1}{n} - \sum_{k=1}^{K-1} \lambda_k.
$$ (scaffolds-uci-bound)
:::

:::{admonition} Proof
:class: dropdown
By {eq}`scaffolds-uci-linear`, the SSE is at least $\operatorname{tr} G - \langle G + P, Z \rangle$. The matrix $Z$ is the orthogonal projection on the span of the $K$ blocks' indicators, which holds $\mathbf 1$. So $Z = \mathbf 1 \mathbf 1'/n + Y$, where $Y = JYJ$ is an orthogonal projection
of rank $K - 1$. As $G \mathbf 1 = 0$,

$$
\langle G + P, Z \rangle = \frac{\mathbf 1' P \mathbf 1}{n} + \langle J (G + P) J, Y \rangle.
$$

With unit eigenvectors $e_k$, the last term is $\sum_k \lambda_k\, e_k' Y e_k$. The weights $e_k' Y e_k$ lie in $[0, 1]$ and sum to $K - 1$. So it is at most the sum of the $K - 1$ largest eigenvalues.
:::
"""


# %% tags=["twin"]
def partition_bound(X, k, P):
    """No partition into k blocks has a lower SSE, if <P, Z> ≥ 0 for all."""
    n = len(X)
    J = np.eye(n) - 1 / n
    G = J @ X @ X.T @ J
    values = np.linalg.eigvalsh(J @ (G + P) @ J)[::-1]
    return G.trace() - P.sum() / n - values[: k - 1].sum()


# %%
plain = partition_bound(X, 4, np.zeros((47, 47)))
print(f"Soybean's optimum is between {plain:.1f} and {fit.inertia_:.1f}.")

# %% tags=["hide-cell"]
assert np.isclose(plain, semidefinite.spectral_bound(X, np.ones(47), 4))

# %% [markdown]
r"""
That was the simplest choice, $P = 0$. The bound {eq}`scaffolds-uci-bound` is then the sum of squares that the
first $K - 1$ principal components leave unexplained.

The package searches for a better $P$ in rounds. Each round adds those of the inequalities
{eq}`scaffolds-uci-inequalities` that the present solution violates most. Every $P$ gives a true bound, so the
search may stop at any time, and here we stop after {glue:text}`rounds:d` rounds. `ExactKMeans` can go further.
When the rounds stop helping, it splits the problem in two, according to whether a pair of points is
together or apart, and bounds each half. That method is [branch and cut](../guide/maps). If the fit runs
out of time, `lower_bound_` holds the best bound that any of its searches has proved.
"""

# %% tags=["remove-input"]
book.source(uci.unrestricted_range)

# %%
ranges = uci.range_results(book.runner).set_index("data")
tree = sse["exact on the MST"][ranges.index]

# %% tags=["hide-input"]
assert (ranges["bound"] <= np.minimum(ranges["best"], tree)).all()
book.glue(rounds=uci.N_BOUND_ROUNDS)
columns = {
    "optimum, at least": ranges["bound"],
    "at most": ranges["best"],
    "MST optimum": tree,
    "its excess, at least": (tree / ranges["best"] - 1).clip(0),
    "and at most": tree / ranges["bound"] - 1,
}
book.table(
    pd.DataFrame(columns).reset_index(),
    "uci_bounds",
    "The unrestricted optimum lies between the relaxation's bound and the best of 100 starts. The bound's last digits depend on the machine.",
    dict(zip(columns, [".1f"] * 3 + [".1%"] * 2, strict=True)),
    timed=True,
)
book.glue(widest=(1 - ranges["bound"] / ranges["best"]).max())

# %% [markdown]
r"""
The first two columns of numbers are lower and upper bounds on the least SSE of any partition. On all five data sets they are within
{glue:text}`widest:.1%` of each other. The last two columns are lower and upper bounds on the percentage by which the tree's SSE exceeds that least SSE.

## The work

Why is the search on a tree so quick? To divide a tree into $K$ connected blocks, we cut $K - 1$ of its
$n - 1$ edges, so the tree allows only $\binom{n-1}{K-1}$ partitions. The table sets that number beside the
number of all partitions, for each data set of $n$ points in $d$ dimensions. Its last two columns give the
work that the recurrence does. (`ExactKMeans` does not need the recurrence on these trees: it tries the
sets of cuts directly.)
"""

# %% tags=["hide-input"]
rows = []
for name in datasets.UCI:
    data = datasets.uci(name)
    n, d = data.X.shape
    K = data.n_classes
    cuts = math.comb(n - 1, K - 1)
    work = ("", "")
    if cuts < 10**6:
        found = recurrence.solve(
            squared_error(data.X), graphs.build(data.X, "mst"), K, count=True
        )
        assert found.partitions == cuts and math.isclose(
            found.value, sse[TREE][name]
        )
        work = found.states, found.transitions
    rows.append(
        (name, n, d, K, math.log10(stirling2(n, K, exact=True)), cuts, *work)
    )
columns = [
    "data",
    "n",
    "d",
    "K",
    "log₁₀ of all partitions",
    "on the MST",
    "states",
    "blocks inspected",
]
book.table(
    pd.DataFrame(rows, columns=columns),
    "uci_search_sizes",
    "The size of each search. Vehicle is solved by trying every set of cuts, each in a few operations, and not by the recurrence.",
    ".0f",
)

# %% [markdown]
r"""
What did the tree throw away? Take the restarted fit, and keep only the edges of the scaffold that lie
within its clusters. Then count the connected pieces. The scaffold allows the fit only if there are just
$K$ pieces, one for each cluster.
"""

# %% tags=["hide-input"]
restarted = runs[runs["method"] == RESTARTED].set_index("data")
linkage = means.xs("single linkage", level="method")
columns = {
    "single linkage SSE": linkage["sse"],
    "its adjusted Rand index": linkage["ari"],
    "pieces on the MST": restarted["MST"].astype(int),
    "pieces on Gabriel": restarted["Gabriel"].astype(int),
    "neighbours needed": restarted["rank"].astype(int),
}
book.table(
    pd.DataFrame(columns).reset_index(),
    "uci_pieces",
    "Single linkage; and the connected pieces into which the restarted fit falls on two scaffolds, with the least $q$-NN graph that allows it.",
    ".2f",
)

# %% [markdown]
r"""
Where the restarted fit beats the tree, its clusters fall into more than $K$ pieces on the tree, so no search
on the tree could have found it. The table also shows single linkage, which cuts the same tree at its
longest edges. Compare its SSE with that of the exact fit in the first table, to see how much we gain by choosing
the cuts well.

## True coverage, on samples

To measure coverage we must know the optimal partition, and a bound does not tell us that. So the paper
turns to samples that are small enough to solve without a scaffold. It uses 100 samples of 15 rows, each with
the classes in the same proportions as in the full data. We draw 20 such samples from each standardised
data set.
"""

# %% tags=["remove-input"]
book.source(uci.small_sample)

# %%
samples = uci.sample_results(book.runner)

# %% tags=["hide-input"]
counts = samples.groupby("data", sort=False)[list(uci.SAMPLE_SCAFFOLDS)].sum()
counts.insert(0, "samples", samples.groupby("data").size())
counts.loc["all"] = counts.sum()
counts = counts.astype(str)
counts.loc["published, on other samples"] = ["100", "75", "94", "", "100"]
book.table(
    counts.reset_index(),
    "scaffold_table08",
    """Samples whose optimum is covered. The summary's "union 2-NN" is read as the graph that joins two points if either chooses the other.
    If it means the union with the tree, its 94 belongs in the next column.""",
)

# %% [markdown]
r"""
Read along the row "all". Coverage rises as the scaffold gets denser, as it does in the summary.

## What this chapter showed

- The exact fit on a tree usually beats or ties with one start of k-means++ on Soybean and Vehicle, and
  usually loses to it on Iris, Wine and Breast Cancer. That is what the summary reports.
- Restarted k-means++ beats the tree on most of these data sets, because their best partitions are not
  connected in the tree.
- A semidefinite bound shows how far any fit can be from the optimum, even when we cannot find the optimum.
- The tree covers the optimum of most small samples, but that does not carry over to the full data.

## Exercises

**1.** The tree covers the optimum of most samples of 15 points. On the full data, the restarts beat it everywhere but on Soybean. Why should coverage fall with $n$?

:::{admonition} Solution
:class: dropdown
More points lie near the boundaries between clusters, and the tree crosses back and forth among them. A single
extra crossing cuts a cluster in two.
:::

**2.** Any $P$ with no negative entry is allowed, since $Z \ge 0$. On Soybean, try $P_{ij} = t \max(-G_{ij}, 0)$, which shrinks the negative entries of $G$. Does some $t$ improve on $P = 0$?
"""

# %% tags=["solution"]
negative = np.maximum(-X @ X.T, 0)  # X is centred already
bounds = {t: partition_bound(X, 4, t * negative) for t in (0, 0.25, 0.5, 1)}
print({t: round(float(bound), 1) for t, bound in bounds.items()})
assert bounds[0] < max(bounds.values()) <= fit.inertia_
