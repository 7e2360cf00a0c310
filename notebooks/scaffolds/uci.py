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

On a tree the exact search reaches hundreds of points. Is the exact answer on a tree better than a heuristic answer
without one?

The summary's own answer is mixed. The tree beats single starts of k-means on Soybean and Vehicle, and **loses to them on Iris, Wine and Breast Cancer**.
We repeat that comparison, and then ask how far all these fits are from the optimum.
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

Soybean has 47 plants, 35 measurements and four diseases. We centre each column and divide it by its standard deviation (with divisor $n$), leaving a constant column at zero. The summary does not mention
this. We chose it because its figures for Vehicle appear only then. The number of clusters $K$ is always the number of classes. The scaffold is the minimum spanning tree (MST).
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

Each cluster is one disease, as the summary reports. We score such a table in two ways. One is the [adjusted Rand index](moons). For the other, let $p_{ab}$ be the share of the points in cluster $a$ and class $b$,
with margins $p_{a\cdot}$ and $p_{\cdot b}$. The *normalised mutual information* is what one partition tells us of the other, over the mean of their entropies:

$$
\mathrm{NMI} = \frac{2 \sum_{a, b} p_{ab} \log \dfrac{p_{ab}}{p_{a\cdot}\, p_{\cdot b}}}{-\sum_a p_{a\cdot} \log p_{a\cdot} - \sum_b p_{\cdot b} \log p_{\cdot b}}.
$$

It is 0 for independent partitions and 1 for equal ones. Neither score need improve as the sum of squared errors (SSE) falls.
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
assert np.allclose(X, datasets.uci("Soybean").X)
assert np.isclose(normalised_mutual_information(fit.labels_, disease), 1)

three = ExactKMeans(3, scaffold="mst").fit(X).labels_
score = normalised_mutual_information(three, disease)
print(f"With three clusters, two diseases merge and the score is {score:.3f}.")
assert np.isclose(score, normalized_mutual_info_score(disease, three))

# %% [markdown]
r"""
## All five

The rivals are [Lloyd's algorithm and k-means++](coverage). We run 20 single starts of each, and then the best of 20 further starts of k-means++.
"""

# %% tags=["remove-input"]
book.source(uci.full_data, uci._scores)

# %%
runs = uci.full_results(book.runner)
sse = runs.pivot_table("sse", "data", "method")  # means over the starts

# %% tags=["hide-input"]
TREE, ONE, RESTARTED = "exact on the MST", "k-means++", "k-means++ ×20"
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
On a tree nothing is random, so our scores for it can equal the paper's. The summary gives those for Soybean and Vehicle, and they do. A single start is random. We set the tree against each one.
"""

# %% tags=["hide-input"]
published = {"Soybean": 5.192, "Vehicle": 3.0}
starts = dict(
    list(runs[runs["method"] == ONE].groupby("data", sort=False)["sse"])
)
figure, ax = plt.subplots(figsize=(7, 2.9))
rows = []
for row, (name, values) in enumerate(starts.items()):
    gains = 100 * (1 - sse[TREE][name] / values)
    mean, low, high, _ = directions.verdict(gains).values()
    theirs = f"gains {published[name]:.3f}" if name in published else "loses"
    rows.append(
        (
            name,
            theirs,
            mean,
            low,
            high,
            (gains > 1e-7).sum(),
            (gains < -1e-7).sum(),
        )
    )
    spots = row + np.linspace(-0.25, 0.25, len(gains))
    dots = ax.scatter(gains, spots, s=9, color="C0")
diamonds = ax.scatter(
    published.values(),
    [list(starts).index(name) for name in published],
    marker="D",
    facecolors="none",
    edgecolors="k",
)
ax.axvline(0, color="0.5", lw=0.8)
ax.set_yticks(range(len(starts)), starts)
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
    "The tree wins to the right of the line. The summary does not say which kind of single start its Soybean figure is over.",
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
    "The tree against 20 single starts of k-means++, with a 95% interval for the mean gain.",
    ".2f",
)
iris = versus.set_index("data").loc["Iris"]
book.glue(
    iris_mean=starts["Iris"].mean(),
    iris_median=starts["Iris"].median(),
    iris_worst=starts["Iris"].max(),
    iris_tree=sse[TREE]["Iris"],
    iris_losses=iris["starts it loses to"],
    iris_sign="above the tree's, which is the opposite of the summary's sign"
    if starts["Iris"].mean() > sse[TREE]["Iris"]
    else "below the tree's, which is the summary's sign",
)

# %% [markdown]
r"""
Iris needs care. The tree's SSE is {glue:text}`iris_tree:.2f`. It loses to {glue:text}`iris_losses:d` of the 20 starts, whose median is {glue:text}`iris_median:.2f`, and that agrees with the summary.
But now and then a start ends in a far worse local minimum, and one such start can outweigh all the rest. Here the worst is {glue:text}`iris_worst:.2f`. The mean, {glue:text}`iris_mean:.2f`, is {glue:text}`iris_sign`.
So the sign of a comparison of means depends on the starts that happen to be drawn. The same goes for Vehicle, where some starts end well below the tree and others above it.

The summary reports no restarts on these data, but nobody need stop at one start. **Restarted k-means++ beats the tree on {glue:text}`beaten` of the five, by {glue:text}`vehicle:.1%` on Vehicle.**
There, what the tree loses by its restriction outweighs what exactness gains.

## A richer scaffold for Iris

If the tree is too sparse, we can add edges. The summary mentions an enriched scaffold for Iris, called "H2", whose optimum stayed above the SSE of one start of k-means++. It neither defines H2 nor gives that SSE.
**Our reading** is the tree with each point joined to its two nearest neighbours, which we call 2-NN-MST elsewhere. The recurrence can still solve that exactly. And Iris is small enough for us to certify the unrestricted optimum.
"""

# %% tags=["remove-input"]
book.source(uci.enriched_iris)

# %%
enriched = uci.enriched_results(book.runner).iloc[0]

flowers, species = datasets.uci("Iris")
free = designs.optimum(flowers, 3)
print(f"2-NN-MST {enriched['sse']:.2f}, certified optimum {free.value:.2f}")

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
            (starts["Iris"] < value * (1 - 1e-9)).sum(),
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
            "starts that do better, of 20",
        ],
    ),
    "enriched_iris",
    "Iris on three nested scaffolds. The last admits the certified optimum, and so needs no search.",
    ".2f",
)
book.glue(
    closed=(sse[TREE]["Iris"] - enriched["sse"])
    / (sse[TREE]["Iris"] - free.value),
    inspected=enriched["transitions"],
)

# %% [markdown]
r"""
Two neighbours close {glue:text}`closed:.0%` of the tree's gap, at the price of {glue:text}`inspected:,` blocks inspected. They do not cover, so a good single start still wins, which fits the summary. Three neighbours cover.

## How far is the tree from the optimum?

Beating the tree does not show how much better one could do. For that we need a lower bound on *every* partition. The summary mentions none, but the
semidefinite relaxation of {cite:t}`peng2007` gives one.

Write a partition as the matrix $Z$ with $Z_{ij} = 1/|A|$ when $i$ and $j$ share a block $A$, and 0 otherwise. It replaces each point by its block's mean. Let $G$ be the matrix of inner products of the centred points, and
$\langle G, Z \rangle = \sum_{ij} G_{ij} Z_{ij}$. The SSE is the total sum of squares less that of the means, or $\operatorname{tr} G - \langle G, Z \rangle$. Every such $Z$ satisfies

$$
\begin{gathered}
0 \le Z_{ij} \le Z_{ii}, \\
Z_{ij} + Z_{ik} \le Z_{ii} + Z_{jk}.
\end{gathered}
$$

The last says that if $i$ is with both $j$ and $k$, those two are together. Any sum of non-negative multiples of these inequalities can be written $\langle P, Z \rangle \ge 0$, with $P$ symmetric.

:::{admonition} A bound on every partition (after Peng and Wei)
:class: result
Let $P$ be symmetric, with $\langle P, Z \rangle \ge 0$ for every partition into $K$ blocks. Let $J = I - \mathbf 1 \mathbf 1'/n$, and let $\lambda_1 \ge \lambda_2 \ge \dots$ be the eigenvalues of $J (G + P) J$. Then every such partition has

$$
\mathrm{SSE} \ge \operatorname{tr} G - \frac{\mathbf 1' P \mathbf 1}{n} - \sum_{k=1}^{K-1} \lambda_k.
$$
:::

:::{admonition} Proof
:class: dropdown
The SSE is at least $\operatorname{tr} G - \langle G + P, Z \rangle$. The matrix $Z$ projects on the span of the $K$ blocks' indicators, which holds $\mathbf 1$. So $Z = \mathbf 1 \mathbf 1'/n + Y$, where $Y = JYJ$ is an orthogonal projection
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
print(f"Soybean, with P = 0: from {plain:.1f} to {fit.inertia_:.1f}")
assert np.isclose(plain, semidefinite.spectral_bound(X, np.ones(47), 4))

# %% [markdown]
r"""
With $P = 0$ the bound is what $K - 1$ principal components leave unexplained. The package searches for a better $P$, in rounds, each adding the inequalities that are most violated. Any $P$ gives a true bound, so it may stop at any time.
We stop after {glue:text}`rounds:d` rounds. `ExactKMeans` reports the same bound as `lower_bound_` when its exact searches do not finish.
"""

# %% tags=["remove-input"]
book.glue(rounds=uci.N_BOUND_ROUNDS)
book.source(uci.unrestricted_range)

# %%
ranges = uci.range_results(book.runner).set_index("data")
tree = sse["exact on the MST"][ranges.index]
assert (ranges["bound"] <= np.minimum(ranges["best"], tree)).all()

# %% tags=["hide-input"]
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
On all five data sets the unrestricted optimum is now known to within {glue:text}`widest:.1%`.

## The work

A partition of a tree into $K$ connected blocks is a choice of $K - 1$ of its $n - 1$ edges. The table sets that count beside the number of all partitions of $n$ points in $d$ dimensions.
"""

# %% tags=["hide-input"]
rows = []
for name in datasets.UCI:
    data = datasets.uci(name)
    (n, d), K = data.X.shape, data.n_classes
    cuts, work = math.comb(n - 1, K - 1), ("", "")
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
    "scaffold_table06",
    "The size of each search. Vehicle is solved by trying every set of cuts, each in a few operations, and not by the recurrence.",
    ".0f",
)

# %% [markdown]
r"""
What did the tree throw away? Take the restarted fit, and count the connected pieces into which its clusters fall on a scaffold. The scaffold admits it only if there are $K$.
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
    "scaffold_table07",
    "Single linkage; and the connected pieces into which the restarted fit falls on two scaffolds, with the least $q$-NN graph that admits it.",
    ".2f",
)

# %% [markdown]
r"""
The better partitions are shattered on the tree, so no search there could find them. Single linkage also cuts the tree, but at its longest edges. Its SSE shows how much the exact choice of cuts is worth.

## True coverage, on samples

A bound does not say which partition is optimal. So the paper measures coverage on 100 samples of 15 rows, with the classes in their proportions. We draw 20 from each standardised data set.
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
## Exercises

**1.** The tree covers most samples of 15 points, and of the full data only Soybean. Why should coverage fall with $n$?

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
