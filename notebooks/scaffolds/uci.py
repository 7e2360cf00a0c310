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
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import math

import pandas as pd
from eesp import ExactKMeans
from eesp.book.chapter import Chapter
from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies import datasets
from eesp.studies.raykov import uci
from scipy.special import stirling2

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Each column is standardised, and $K$ is the number of classes. The summary does not mention standardising, but its
figures for Vehicle appear only then.
"""

# %%
soybean = datasets.uci("Soybean")
fit = ExactKMeans(4, scaffold="mst").fit(soybean.X)
pd.crosstab(
    fit.labels_, soybean.labels, rownames=["cluster"], colnames=["disease"]
)

# %%
runs = uci.full_results(book.runner)

# %% tags=["hide-input"]
means = runs.groupby(["data", "method"], sort=False)[
    ["sse", "ari", "nmi"]
].mean()
book.table(
    means.drop("single linkage", level="method")
    .rename(columns=str.upper)
    .reset_index(),
    "scaffold_table02",
    "The full data. Lloyd and k-means++ are means over 20 single starts; ×20 is the best of 20. ARI and NMI measure agreement with the classes.",
    {"SSE": ".2f"},
)
sse = means["sse"].unstack()
gain = 1 - sse["k-means++ ×20"] / sse["exact on the MST"]
book.glue(
    vehicle=gain["Vehicle"],
    beaten=(gain > 1e-9).sum(),
    single=(sse["exact on the MST"] < sse["k-means++"]).sum(),
)

# %% [markdown]
r"""
The exact fit on the tree beats an average single start on {glue:text}`single` of the five data sets. The summary reports gains over
single starts on Soybean and Vehicle. But nobody need stop at one start: **restarted k-means beats the tree on {glue:text}`beaten` of the
five, by {glue:text}`vehicle:.1%` on Vehicle.** What the tree loses by its restriction outweighs what exactness gains.

## How far is the tree from the optimum?

Beating the tree does not show how much better one could do. For that we need a lower bound on *every* partition, and the
semidefinite relaxation of {cite:t}`peng2007` gives one. Write a partition as the matrix $Z$ with $Z_{ij} = 1/n_c$ when $i$ and $j$ share
a cluster of $n_c$ points, and 0 otherwise. If $W$ is the Gram matrix of the centred points, the SSE is $\operatorname{tr} W - \langle W, Z \rangle$.
Every such $Z$ projects on $K$ directions, one of them $\mathbf 1$, and satisfies

$$
Z_{ij} \ge 0, \qquad Z_{ij} \le Z_{ii}, \qquad Z_{ij} + Z_{ik} \le Z_{ii} + Z_{jk}.
$$

Add up any non-negative multiples of these inequalities as $\langle P, Z \rangle \ge 0$. Then the SSE is at least $\operatorname{tr} W - \langle W + P, Z \rangle$,
and over all projections the last term is largest on the leading eigenvectors:

$$
\text{SSE} \;\ge\; \operatorname{tr} W - \tfrac1n \mathbf 1' P \mathbf 1 - \sum_{k=1}^{K-1} \lambda_k\bigl(H (W + P) H\bigr),
$$

where $H$ centres. Any $P$ gives a true bound, so the search for a good one may stop at any time. `ExactKMeans` reports it as `lower_bound_`
when its exact searches do not finish.
"""

# %%
ranges = uci.range_results(book.runner).set_index("data")
tree = sse["exact on the MST"][ranges.index]
assert (ranges["bound"] <= ranges["best"]).all() and (
    ranges["bound"] <= tree
).all()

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
On all five data sets the unrestricted optimum is now known to within {glue:text}`widest:.2%`.

## The work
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
            found.value, sse["exact on the MST"][name]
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

# %% tags=["hide-input"]
restarted = runs[runs["method"] == "k-means++ ×20"].set_index("data")
linkage = means.xs("single linkage", level="method")
columns = {
    "single linkage SSE": linkage["sse"],
    "its ARI": linkage["ari"],
    "pieces on the MST": restarted["MST"].astype(int),
    "pieces on Gabriel": restarted["Gabriel"].astype(int),
    "q needed": restarted["rank"].astype(int),
}
book.table(
    pd.DataFrame(columns).reset_index(),
    "scaffold_table07",
    "Single linkage; and the connected pieces into which the restarted fit falls on two scaffolds, with the least $q$-NN graph that admits it.",
    ".2f",
)

# %% [markdown]
r"""
The better partitions are shattered on the tree, so no search there could find them.

## True coverage, on samples

A bound does not say which partition is optimal, so coverage is measured on class-stratified samples of 15.
"""

# %%
samples = uci.sample_results(book.runner)

# %% tags=["hide-input"]
counts = samples.groupby("data", sort=False)[list(uci.SAMPLE_SCAFFOLDS)].sum()
counts.insert(0, "samples", samples.groupby("data").size())
counts.loc["all"] = counts.sum()
book.table(
    counts.reset_index(),
    "scaffold_table08",
    "Samples whose optimum is covered. The summary gives 75, 94 and 100 of 100 for the MST, 2-NN and 5-NN, on its own samples.",
)

# %% [markdown]
r"""
## Exercise

The tree covers most samples of 15 points, and not the full data. Why should coverage fall with $n$?

:::{admonition} Solution
:class: dropdown
More points lie near the boundaries between clusters, and the tree crosses back and forth among them. A single
extra crossing cuts a cluster in two.
:::
"""
