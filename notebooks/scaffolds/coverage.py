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
# Coverage against support

*Raykov and Little, section 5.1.*

Each scaffold throws away part of the search, and risks throwing away the optimum. Which give the most for the least?
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import itertools

import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.contents import taught
from eesp.scaffold import coverage
from eesp.scaffold.plot import draw_scaffold
from eesp.studies import measures
from eesp.studies.raykov import designs, directions, planar

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## What we measure

Let $\mathrm{OPT}(K)$ be the least sum of squared errors (SSE) of any partition of $n$ points into $K$ blocks. Let $\mathrm{OPT}(H, K)$ be the least of those that a [scaffold](graphs) $H$ admits.
The loss is the *relative gap*

$$
\frac{\mathrm{OPT}(H, K)}{\mathrm{OPT}(K)} - 1.
$$

The scaffold *covers* if that is zero, which in floating point we take to mean at most $10^{-9}$. For a heuristic we put its own SSE in the numerator.

The saving is in [support](support), which we count and do not time. The *blocks* are the connected sets. The *states* are the pairs of a remaining set $S$ and a number of blocks $k \ge 2$ that the
recurrence reaches. The *transitions* are the feasible first blocks of all those states, and they measure the work. Each count is divided by the complete graph's.

Here is the whole comparison on our [eight points](introduction), with $K = 3$.
"""

# %%
points = taught("scaffolds/introduction").points
complete = designs.scaffold(points, "complete")
least = designs.optimum_on(points, complete, 3).value
all_work = coverage.support(complete, 3).transitions

gaps = {}
for name in ("MST", "2-NN-MST", "Gabriel", "Delaunay", "complete"):
    graph = designs.scaffold(points, name)
    gaps[name] = designs.optimum_on(points, graph, 3).value / least - 1
    work = coverage.support(graph, 3).transitions / all_work
    print(f"{name:9} gap {abs(gaps[name]):6.1%}   transitions {work:6.1%}")

assert gaps["MST"] > 0.2 and gaps["2-NN-MST"] < 1e-9

# %% [markdown]
r"""
The minimum spanning tree (MST) is cheapest, and misses. Adding each point's two nearest neighbours, which gives 2-NN-MST, recovers the optimum. So does the Gabriel graph, for less work. The denser graphs can do no better.

```{index} ! variation of information
```

Simulated points also have true groups, and we can ask how near a fit comes to them. Pick a point at random. Let $p_{ab}$ be the chance that it lies in block $a$ of the fit and in group $b$, with
margins $p_{a\cdot}$ and $p_{\cdot b}$. Once we know its block, naming its group takes $\log_2(p_{a\cdot}/p_{ab})$ bits, and likewise the other way. The *variation of information* is the mean of the two together:

$$
\mathrm{VI} = \sum_{a, b} p_{ab} \Bigl( \log_2 \frac{p_{a\cdot}}{p_{ab}} + \log_2 \frac{p_{\cdot b}}{p_{ab}} \Bigr).
$$

Empty cells add nothing. The sum is zero only when the partitions are the same, and it does not depend on how their blocks are numbered.
"""

# %% tags=["twin"]
import numpy as np


def contingency(labels, others):
    """How many points are in each block of one partition and of another."""
    a, b = (np.unique(z, return_inverse=True)[1] for z in (labels, others))
    counts = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(counts, (a, b), 1)
    return counts


def variation_of_information(labels, others):
    p = contingency(labels, others) / len(labels)
    margins, full = np.outer(p.sum(axis=1), p.sum(axis=0)), p > 0
    return (p[full] * np.log2(margins[full] / p[full] ** 2)).sum()


# %%
on_tree, best = (
    designs.optimum_on(points, designs.scaffold(points, name), 3).labels
    for name in ("MST", "complete")
)
apart = variation_of_information(on_tree, best)
print(f"The tree's fit is {apart:.3f} bits from the optimum.")
assert np.isclose(apart, measures.variation_of_information(on_tree, best))

# %% [markdown]
r"""
## The experiment

The paper uses 120 planar samples, which the summary does not describe. **Our design** has 120 samples of 12 points, 30 from each of four families, and $K = 3$. That is small enough to count every
state on the complete graph. Each point picks one of three normal groups at random. Their means are the corners of an equilateral triangle.

| Family | Side of the triangle | Weights | Standard deviations |
|---|---|---|---|
| separated | 5 | equal | 1 |
| overlapping | 2 | equal | 1 |
| unequal | 3.5 | 0.6, 0.3, 0.1 | 1.5, 0.7, 0.4 |
| elongated | 3 | equal | 2 across, 0.4 up |

A group may get no point. The smallest of the unequal groups is absent with probability $0.9^{12}$, or {glue:text}`absent:.0%`. Such samples stay in the study, and still get three clusters.
"""

# %% tags=["hide-input"]
book.glue(absent=0.9**planar.N)
figure, axes = plt.subplots(1, 4, figsize=(7, 2.1))
for ax, family in zip(axes, designs.FAMILIES, strict=True):
    samples = (planar.sample(family, r, seed) for r in itertools.count())
    X, truth = next(s for s in samples if len(set(s.labels)) == 3)
    draw_scaffold(ax, X, designs.scaffold(X, "Gabriel"), truth, family)
    ax.margins(0.08)
    ax.set_adjustable("datalim")
book.figure(
    figure,
    "families",
    "From each family, the first sample in which all three groups appear, with its true groups and its Gabriel graph.",
    "Four sets of twelve points, each marked as three groups and joined by a sparse graph.",
)

# %% [markdown]
r"""
We solve each sample exactly on eleven scaffolds. The radius graph takes the least radius that connects the points. Four heuristics run beside them.

- **Lloyd's algorithm** {cite:p}`lloyd1982` starts from $K$ of the points, drawn at random. It sends each point to its nearest centre and moves each centre to its mean, until nothing changes.
- **k-means++** {cite:p}`arthur2007` starts it better. After the first, each centre is drawn with probability proportional to the squared distance from the centres so far. We use scikit-learn's version,
  which draws $2 + \lfloor \log K \rfloor$ candidates each time and keeps the one that leaves the least sum of squares.
- **k-means++ ×20** is the best of 20 such starts.
- **Single linkage** cuts the $K - 1$ longest edges of the MST {cite:p}`gower1969`.
"""

# %% tags=["remove-input"]
book.source(designs.blobs, planar.sample, planar.fixed_k)

# %%
runs = planar.fixed_k_results(book.runner)
means = runs.groupby("method", sort=False).mean(numeric_only=True)

# %% tags=["hide-input"]
RESTARTED = "k-means++ ×20"
published = pd.DataFrame(
    {
        "covered": {
            "2-NN-MST": 117,
            "Gabriel": 120,
            "Delaunay": 120,
            RESTARTED: 113,
        },
        "gap": {
            "2-NN-MST": 0.032,
            "Gabriel": 0,
            "Delaunay": 0,
            RESTARTED: 0.065,
        },
        "vi": {"complete": 0.825, RESTARTED: 0.813},
    }
)
scaffolds = means.loc[list(designs.SCAFFOLDS)]
figure, panels = plt.subplot_mosaic(
    "tt;lr", figsize=(7, 7), height_ratios=(1.1, 1)
)
top, left, right = panels.values()
work, covered = 100 * scaffolds["transitions"], 100 * scaffolds["covered"]
top.scatter(work, covered, s=24, label="ours")
theirs = published["covered"].drop(RESTARTED).dropna() / 1.2
hollow = {"marker": "D", "facecolors": "none", "edgecolors": "k", "zorder": 3}
top.scatter(
    work[theirs.index],
    theirs,
    s=45,
    label="published coverage, on another design",
    **hollow,
)
offsets = {
    "2-NN": -13,
    "2-NN-MST": -13,
    "3-NN-MST": -13,
    "radius": -13,
    "5-NN": -13,
}
for name in scaffolds.index.drop("5-NN-MST"):
    top.annotate(
        name,
        (work[name], covered[name]),
        xytext=(0, offsets.get(name, 7)),
        textcoords="offset points",
        ha="center",
        size=8,
    )
top.axhline(
    100 * means["covered"][RESTARTED],
    color="C1",
    ls="--",
    lw=1,
    label="k-means++, 20 starts (ours)",
)
top.set(
    xscale="log",
    xlabel="transitions (% of the complete graph's)",
    ylabel="samples covered (%)",
)
top.margins(0.08, 0.12)
top.legend(loc="lower right")
colours = ["C0" if name in designs.SCAFFOLDS else "C1" for name in means.index]
for ax, column, scale, label in (
    (left, "gap", 100, "mean SSE gap (%)"),
    (right, "vi", 1, "variation of information (bits)"),
):
    ax.barh(means.index, scale * means[column], color=colours)
    ax.scatter(
        published[column].dropna(),
        published[column].dropna().index,
        s=20,
        clip_on=False,
        **hollow,
    )
    ax.set_xlabel(label)
    ax.invert_yaxis()
right.tick_params(labelleft=False)
book.figure(
    figure,
    "scaffold_figure1",
    """Above, coverage against work. Below, exact fits on each scaffold and then four heuristics: their gaps, and their mean
    distances from the true groups. Diamonds are the summary's figures, on another design; above, they are placed at our count of transitions.""",
    "Coverage climbs with the share of transitions kept. The SSE gaps differ widely between methods, and their distances from the true groups much less.",
)
table = (
    100
    * scaffolds[["covered", "gap", "edges", "blocks", "states", "transitions"]]
)
book.table(
    table.rename_axis("scaffold").reset_index(),
    "scaffold_table01",
    """Our design, in per cent: samples covered, the mean SSE gap, and support relative to the complete graph.
    A graph with too many pieces counts as not covering, and has no gap.""",
    ".2f",
)
for key, name in {
    "tree": "MST",
    "two": "2-NN-MST",
    "gabriel": "Gabriel",
    "delaunay": "Delaunay",
    "restart": RESTARTED,
}.items():
    book.glue(
        **{
            f"{key}_{column}": means[column][name]
            for column in ("covered", "transitions")
        }
    )

# %% [markdown]
r"""
## Reading the result

A good scaffold is high and to the left. The tree keeps {glue:text}`tree_transitions:.2%` of the transitions and covers {glue:text}`tree_covered:.0%` of the samples. Adding two
neighbours raises that to {glue:text}`two_covered:.0%`, for {glue:text}`two_transitions:.1%`. The Gabriel graph {cite:p}`gabriel1969` covers {glue:text}`gabriel_covered:.0%` for
{glue:text}`gabriel_transitions:.1%`, and Delaunay {glue:text}`delaunay_covered:.0%` for {glue:text}`delaunay_transitions:.0%`. So most of the search can go, at little risk.
Edges are a poor guide to work: the path and the tree have the same number, and different numbers of blocks.

### Is it better than restarting?

Twenty starts of k-means++ reach the optimum in {glue:text}`restart_covered:.0%` of our samples. The summary has them behind 2-NN-MST.
"""

# %% tags=["hide-input"]
names = ["2-NN-MST", "Gabriel", "Delaunay", RESTARTED]
columns = {
    "optimal (%), ours": 100 * means["covered"],
    "optimal (%), published": published["covered"] / 1.2,
    "mean gap (%), ours": 100 * means["gap"],
    "mean gap (%), published": published["gap"],
}
book.table(
    pd.DataFrame(columns).loc[names].reset_index(names="method"),
    "coverage_beside_published",
    "Ours beside the summary's figures, which come from another design.",
    dict(zip(columns, [".1f", ".1f", ".3f", ".3f"], strict=True)),
)
hit, vi = (
    runs.pivot(
        index=["family", "replication"], columns="method", values=m
    ).astype(float)
    for m in ("covered", "vi")
)
for key, differences in (
    ("lead", 100 * (hit["2-NN-MST"] - hit[RESTARTED])),
    ("truer", vi["MST"] - vi["complete"]),
):
    mean, low, high, _ = directions.verdict(differences).values()
    book.glue(**{key: mean, f"{key}_low": low, f"{key}_high": high})
missed = (vi["MST"] - vi["complete"])[hit["MST"] == 0]
book.glue(
    missed=len(missed),
    nearer=(missed < -1e-9).sum(),
    further=(missed > 1e-9).sum(),
    all_vi=means["vi"]["complete"],
)
if profile == "paper" and n_datasets is None:
    assert (missed < -1e-9).any()

# %% [markdown]
r"""
Both methods see the same samples, so we take their difference sample by sample. The coverage of 2-NN-MST less that of the restarts is {glue:text}`lead:+.1f` points, with a 95% interval from
{glue:text}`lead_low:+.1f` to {glue:text}`lead_high:+.1f`. The published difference is 4 samples in 120, or +3.3 points. A few samples decide this comparison, so its sign can change with the seed. The
[scorecard](directions) sets it among the others.

### Is a lower SSE nearer the truth?

Not in every sample. The tree misses the optimum in {glue:text}`missed:d` samples. Its fit, which has the higher SSE, is nearer to the true groups in {glue:text}`nearer:d` of those and further in {glue:text}`further:d`.
Over all the samples, the tree's distance less the optimum's is {glue:text}`truer:+.3f` bits, with a 95% interval from {glue:text}`truer_low:+.3f` to {glue:text}`truer_high:+.3f`. Set that against the
{glue:text}`all_vi:.2f` bits by which the optimum itself misses the groups. No better search can remove those. The summary's figures make the same point: 0.825 bits for the optimum, and 0.813 for the restarts.

## Exercises

**1.** You solve exactly on the Gabriel graph. What may you claim?

:::{admonition} Solution
:class: dropdown
That no partition which the graph admits is better. That the fit is an unrestricted optimum is likely for samples like these, and not proved.
:::

**2.** The MST lies within 2-NN-MST, and that within 3-NN-MST and 5-NN-MST. What must then hold of their gaps and their transitions in each sample? Check it in `runs`.
"""

# %% tags=["solution"]
nested = ["MST", "2-NN-MST", "3-NN-MST", "5-NN-MST", "complete"]
wide = runs.pivot(index=["family", "replication"], columns="method")
assert (np.diff(wide["gap"][nested]) <= 1e-9).all()
assert (np.diff(wide["transitions"][nested]) >= 0).all()
print(f"In all {len(wide)} samples the gap never rises, nor the work falls.")
