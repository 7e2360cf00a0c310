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

A sparse scaffold makes the exact search cheaper, because it allows fewer partitions. For the same
reason it may rule out the best one. Which scaffolds save the most work for the least risk? And is an
exact search on a scaffold any better than running k-means many times?

**This chapter assumes** that you know [the graphs that serve as scaffolds](graphs),
[the recurrence](recurrence) that searches them, and how its work is counted as [support](support).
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

We measure what a scaffold loses, what it saves, and how near its fit comes to the true groups.

**The loss.** Let $\mathrm{OPT}(K)$ be the least sum of squared errors (SSE) of any partition of $n$ points
into $K$ blocks. Let $\mathrm{OPT}(H, K)$ be the least SSE among the partitions whose blocks are connected
in a [scaffold](graphs) $H$. The scaffold's loss is the *relative gap*

$$
\frac{\mathrm{OPT}(H, K)}{\mathrm{OPT}(K)} - 1.
$$ (scaffolds-coverage-gap)

We say that the scaffold *covers* the sample's optimum if this gap is zero. (To allow for rounding, we
accept a gap of up to $10^{-9}$.) Its *coverage* is the chance of that for a random sample. To judge a
heuristic in the same way, we put the SSE of its fit in the numerator of {eq}`scaffolds-coverage-gap`.

**The saving.** We count the recurrence's [support](support), and do not time it, so that the results
are the same on every machine. There are three counts.

- The *blocks* are the sets of points that are connected in the scaffold.
- The *states* are the subproblems that the recurrence reaches. Each is a remaining set $S$, together with
  a number $k \ge 2$ of blocks to make of it.
- The *transitions* are the feasible first blocks, added up over all those states. The recurrence tries
  each one once, so this count is our measure of work.

We divide each count by the same count for the complete graph, which allows every partition. Here are
the gap and the work of five scaffolds on our [eight points](introduction), with $K = 3$.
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

# %% tags=["hide-cell"]
assert gaps["MST"] > 0.2 and gaps["2-NN-MST"] < 1e-9

# %% [markdown]
r"""
The minimum spanning tree (MST) needs the least work, but it misses the optimum. If we also join each
point to its two nearest neighbours, we get the scaffold 2-NN-MST, which covers the optimum. So does
the Gabriel graph, and with less work. The denser graphs cost more and have nothing left to gain.

```{index} ! variation of information
```

**The distance from the true groups.** Simulated points come from known groups, so we can also ask how
near a fit comes to those. Pick one of the points at random. Let $p_{ab}$ be the chance that it lies in
block $a$ of the fit and in true group $b$. Let $p_{a\cdot}$ be the chance that it lies in block $a$, and
$p_{\cdot b}$ the chance that it lies in group $b$.

If we are told the point's block, it takes $\log_2(p_{a\cdot}/p_{ab})$ more bits of information to name
its group. If we are told its group, it takes $\log_2(p_{\cdot b}/p_{ab})$ bits to name its block. The
*variation of information* is the expected sum of the two:

$$
\mathrm{VI} = \sum_{a, b} p_{ab} \Bigl( \log_2 \frac{p_{a\cdot}}{p_{ab}} + \log_2 \frac{p_{\cdot b}}{p_{ab}} \Bigr).
$$ (scaffolds-coverage-vi)

Terms with $p_{ab} = 0$ are left out. The variation of information is zero only when the two partitions are
the same, and it does not depend on how their blocks are numbered. The code computes
{eq}`scaffolds-coverage-vi` from a table of counts, and we use it to compare two of the fits above.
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
    products = np.outer(p.sum(axis=1), p.sum(axis=0))
    full = p > 0
    return (p[full] * np.log2(products[full] / p[full] ** 2)).sum()


# %%
on_tree, best = (
    designs.optimum_on(points, designs.scaffold(points, name), 3).labels
    for name in ("MST", "complete")
)
apart = variation_of_information(on_tree, best)
print(f"The tree's fit is {apart:.3f} bits from the optimum.")

# %% tags=["hide-cell"]
assert np.isclose(apart, measures.variation_of_information(on_tree, best))

# %% [markdown]
r"""
## The experiment

The paper uses 120 samples in the plane, which the summary does not describe. **Our design** also has 120
samples, 30 from each of four families. Each sample has 12 points, which is few enough for us to count
every state even on the complete graph, and we ask for $K = 3$ clusters.

Each point comes from one of three normal groups, picked at random. The means of the groups are the
corners of an equilateral triangle. The families differ as follows.

| Family | Side of the triangle | Mixing proportions | Standard deviations |
|---|---|---|---|
| separated | 5 | equal | 1 |
| overlapping | 2 | equal | 1 |
| unequal | 3.5 | 0.6, 0.3, 0.1 | 1.5, 0.7, 0.4 |
| elongated | 3 | equal | 2 across, 0.4 up |

With so few points, a group may get none. The smallest of the unequal groups is absent with probability
$0.9^{12}$, or {glue:text}`absent:.0%`. We keep such samples in the study, and still ask for three clusters.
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
We solve each sample exactly on eleven scaffolds. (For the radius graph, we take the least radius that
connects all the points.) We also run four heuristics, which use no scaffold and guarantee nothing.

- **Lloyd's algorithm** {cite:p}`lloyd1982` takes $K$ of the points, drawn at random, as its initial centres.
  It sends each point to its nearest centre and moves each centre to the mean of its points, until
  nothing changes.
- **k-means++** {cite:p}`arthur2007` is Lloyd's algorithm with initial centres that are better spread. After
  the first, each centre is a point drawn with probability proportional to its squared distance from the
  nearest centre so far. We use scikit-learn's version, which draws $2 + \lfloor \log K \rfloor$ such points
  each time, and keeps the one that leaves the least sum of squares.
- **k-means++ ×20** is the best of 20 such starts. We call it the *restarts*.
- **Single linkage** cuts the $K - 1$ longest edges of the MST {cite:p}`gower1969`.
"""

# %% tags=["remove-input"]
book.source(designs.blobs, planar.sample, planar.fixed_k)

# %%
runs = planar.fixed_k_results(book.runner)
means = runs.groupby("method", sort=False).mean(numeric_only=True)

# %% tags=["hide-input"]
RESTARTED = planar.RESTARTED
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
work = 100 * scaffolds["transitions"]
covered = 100 * scaffolds["covered"]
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
    distances from the true groups. Diamonds are the summary's figures, which come from another design. In the upper panel, their horizontal positions are our own counts of transitions.""",
    "Coverage climbs with the fraction of transitions kept. The SSE gaps differ widely between methods, and their distances from the true groups much less.",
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

In the upper panel, a good scaffold lies high and to the left: it usually covers the optimum, and it
needs little work. Notice that the horizontal axis is logarithmic.

| Scaffold | Samples covered | Work, against the complete graph's |
|---|---|---|
| MST | {glue:text}`tree_covered:.0%` | {glue:text}`tree_transitions:.2%` |
| 2-NN-MST | {glue:text}`two_covered:.0%` | {glue:text}`two_transitions:.1%` |
| Gabriel {cite:p}`gabriel1969` | {glue:text}`gabriel_covered:.0%` | {glue:text}`gabriel_transitions:.1%` |
| Delaunay | {glue:text}`delaunay_covered:.0%` | {glue:text}`delaunay_transitions:.0%` |

So most of the search can be thrown away at little risk. The number of edges is a poor guide to the
work that remains. The path and the tree have the same number of edges, for example, and yet different
numbers of blocks.

### Is it better than restarting?

Twenty starts of k-means++ reach the optimum in {glue:text}`restart_covered:.0%` of our samples. In the
summary, they reach it less often than each of three scaffolds does. The table sets our figures beside
the summary's.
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
truer = directions.interval(vi["MST"] - vi["complete"])
book.glue(truer=truer.value, truer_low=truer.low, truer_high=truer.high)
missed = (vi["MST"] - vi["complete"])[hit["MST"] == 0]
book.glue(
    missed=len(missed),
    nearer=(missed < -1e-9).sum(),
    further=(missed > 1e-9).sum(),
    all_vi=means["vi"]["complete"],
)
if book.runner.full_size:
    assert (missed < -1e-9).any()

# %% [markdown]
r"""
These methods all reach the optimum in most samples, so a handful of samples decides how they rank. The
summary's lead for 2-NN-MST is 4 samples in 120, or 3.3 percentage points, and our 120 samples cannot tell
a lead of that size from none. So we run a larger experiment, with 1,000 fresh samples from the same
families. It fits only the methods in this comparison, and does not count their work.
"""

# %% tags=["remove-input"]
book.source(planar.against_restarts)

# %%
larger = planar.restart_results(book.runner)
reached = larger.pivot(
    index=["family", "replication"], columns="method", values="covered"
).astype(float)

leads = {}
for name in ("2-NN-MST", "Gabriel", "Delaunay"):
    differences = 100 * (reached[name] - reached[planar.RESTARTED])
    leads[name] = directions.interval(differences)
    print("{:9} {:+.1f} points ({:+.1f} to {:+.1f})".format(name, *leads[name]))

# %% tags=["hide-cell"]
if book.runner.full_size:
    assert leads["Gabriel"].low > 0
    assert leads["Delaunay"].low > 0
    assert leads["2-NN-MST"].high < 100 * 4 / 120
book.glue(
    lead=leads["2-NN-MST"].value,
    lead_low=leads["2-NN-MST"].low,
    lead_high=leads["2-NN-MST"].high,
)

# %% [markdown]
r"""
Each line gives a difference, with its 95% interval: the scaffold's coverage minus the rate at which
the restarts reach the optimum. Both methods see the same samples, so we take the difference sample by sample, which makes the
interval narrower.

The Gabriel and Delaunay graphs do beat the restarts, as in the summary. For 2-NN-MST the difference is
{glue:text}`lead:+.1f` points, and its interval, from {glue:text}`lead_low:+.1f` to {glue:text}`lead_high:+.1f`,
excludes the summary's +3.3. So that lead does not carry over to our design.
[The discussion](directions) sets these comparisons among all the others.

### Is a lower SSE nearer the truth?

Not in every sample. Among our first 120 samples, the tree misses the optimum in {glue:text}`missed:d`. In each
of those, the tree's fit has a higher SSE than the optimum. Yet it is nearer to the true groups in
{glue:text}`nearer:d` of them, and further in {glue:text}`further:d`.

In each sample, we subtract the optimum's distance from the true groups from that of the tree's fit. The mean difference over all the samples is
{glue:text}`truer:+.3f` bits, with a 95% interval from {glue:text}`truer_low:+.3f` to {glue:text}`truer_high:+.3f`.
Compare that with the {glue:text}`all_vi:.2f` bits by which the optimum itself misses the groups. Most of the
distance is there whichever method we use, and no better search can remove it. The summary's figures
make the same point: they are 0.825 bits for the optimum, and 0.813 for the restarts.

## What this chapter showed

- On small samples in the plane, sparse scaffolds usually cover the optimum, for a small fraction of the
  complete graph's work.
- Exact fits on the Gabriel and Delaunay graphs reach the optimum more often than twenty starts of
  k-means++. On our design, 2-NN-MST does not have the lead that the summary reports.
- A fit with a lower SSE need not be nearer to the true groups.

## Exercises

**1.** You solve exactly on the Gabriel graph. What may you claim?

:::{admonition} Solution
:class: dropdown
You may claim that no partition whose blocks are connected in that graph has a lower SSE. For samples
like these the fit is probably the unrestricted optimum too, but you have not proved that.
:::

**2.** The MST lies within 2-NN-MST, and that within 3-NN-MST and 5-NN-MST. What must then hold of their gaps and their transitions in each sample? Check it in `runs`.
"""

# %% tags=["solution"]
nested = ["MST", "2-NN-MST", "3-NN-MST", "5-NN-MST", "complete"]
wide = runs.pivot(index=["family", "replication"], columns="method")
assert (np.diff(wide["gap"][nested]) <= 1e-9).all()
assert (np.diff(wide["transitions"][nested]) >= 0).all()
print(f"In all {len(wide)} samples the gap never rises, nor the work falls.")
