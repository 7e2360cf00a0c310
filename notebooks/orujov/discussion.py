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
# What holds

*Orujov, section 7.*

What should a reader take from the paper? It recommends its ensemble for data with an unknown number of outliers, and
as a check on the stability of a partition. It does not recommend the ensemble as an optimiser. In this chapter we turn
the paper's headline claims into tests, and we run each test twice. The first run uses the author's own data sets, and
shows whether he computed his figures correctly. The second uses fresh data sets, and shows whether he was lucky.

**This chapter assumes** the four chapters of experiments, on [the replicate law](replicate_law),
[the ensemble as an optimiser](optimisers), [contamination](contamination) and [real data](real_data). It also uses
[standard errors and the idea of a replay](design).
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.studies import scoring
from eesp.studies.orujov import claims, contamination, quoted

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## From a sentence to a test

A claim can be tested once it names a quantity, a direction and a threshold. Take the main claim of the abstract: with
up to 20% of outliers in the response, the worst accuracy of Algorithm 2 is 0.89. The quantity is the lowest of 16 mean
accuracies in [Table 3](contamination), which come from four designs at four levels of contamination. The direction is
"at least", and the threshold is 0.89.

We should not reject the claim if we find 0.887, because the paper rounds to two digits. Nor should we reject it for a
difference that chance could explain. So if our value is $v$ and the published threshold is $t$, we accept
"at least $t$" when

$$
v \ge t - (r + 3s).
$$ (orujov-discussion-allowance)

Here $r$ is half a unit in the last printed digit, and $s$ is the standard deviation that chance gives to the difference
between his study and ours. We call $r + 3s$ the *allowance*. For a [replayed](streams) cell we have both his data and
his random numbers, so $s = 0$. If you run the book at another seed, each study has its own sampling error, and we take
$s$ to be $\sqrt 2$ times our standard error.
"""

# %%
runs = contamination.results(book.runner)
cells = runs.query(
    "method == 'ad_3' and epsilon <= 0.2 and design != 'K2-cross-leverage'"
)
summary = cells.groupby(["design", "epsilon"])["accuracy"].agg(["mean", "sem"])
worst_cell = summary["mean"].idxmin()
worst = summary.loc[worst_cell, "mean"]
error = summary.loc[worst_cell, "sem"]

allowance = 0.005 + (0 if book.runner.same_data else 3 * 2**0.5 * error)
print(f"the worst cell is {worst_cell[0]} at ε = {worst_cell[1]}")
print(f"its accuracy is {worst:.4f}; the claim needs {0.89 - allowance:.4f}")

# %% [markdown]
r"""
## On the author's data sets

We judge the other claims by {eq}`orujov-discussion-allowance` too, with the signs reversed for a claim of "at most".
"""

# %% [markdown]
r"""
In the table, "Algorithm 2" is the adaptive ensemble, and "Algorithm 2 with selection" is its variant in which only the best
replicate votes. The fraction of the units that are outliers is $\varepsilon$. The claims about Algorithm 2 leave out the
leverage design, and the comparison with the best method also leaves out data without outliers.
"""

# %% tags=["remove-input"]
book.source(
    scoring.tolerance,
    claims.Claim,
    claims.in_all_cells,
    claims.judge,
    title="The code that judges the claims",
)

# %%
evidence = quoted.gather(book.runner)
fresh = claims.fresh_records(book.runner)
verdicts = claims.judge(evidence, fresh, book.runner.same_data)

# %% tags=["hide-input"]
first = verdicts.loc["adaptive"]
assert abs(first["ours"] - worst) < 1e-9
assert abs(first["allowance"] - allowance) < 1e-9
claim_columns = ["quantity", "the paper says"]
book.table(
    verdicts[["section", *claim_columns, "ours", "allowance", "holds"]],
    "orujov_claims",
    """The headline claims, on the whole of each study. Each threshold is the paper's. The allowance is half its last
    digit, if it is a rounded figure, plus three standard deviations of any difference due to chance, as in the
    [scorecard](../scorecard).""",
    ".4g",
)
book.glue(held=(verdicts["holds"] == "yes").sum(), total=len(verdicts))

# %% [markdown]
r"""
We find that {glue:text}`held` of the {glue:text}`total` claims hold. A "yes" says only that our figure does not
contradict the paper's. That means little where the allowance is large, so read each verdict together with its allowance.

The table leaves out the paper's theorems, since an experiment cannot confirm a proof. In particular,
[Theorem 4.17](orujov-theorem-4-17) asks for far larger subsamples than any that we simulate.
[Its chapter](subsample_size) shows what happens at the small sizes that are used in practice.

## On fresh data sets

At the paper's seed the table above uses the very data sets from which the author drew his claims. It would therefore
agree with him even if those data sets happened to flatter his method. To find out whether they did, we draw new data
sets from the same designs, with the next seed.

We need not repeat every study in full. Most claims concern the worst of many cells, and we know which cell was the worst
on the author's data. Call it the *deciding cell*. We run only that cell, with only the methods that the claim compares.
Because the cell is chosen before the fresh data are drawn, its fresh mean is an unbiased estimate, and the usual 95%
interval applies. We then compare the interval with the threshold, again allowing for the threshold's rounding:

- The claim is *confirmed* if the whole interval lies on the side that the paper claims.
- It is *contradicted* if the whole interval lies on the other side.
- Otherwise the interval contains the threshold, and the fresh data are *compatible* with the claim.

Most thresholds are simply the values that the author measured. If such a value is close to the truth, a fresh interval will
usually contain it, so "compatible" is the verdict that we should expect.
"""

# %% tags=["remove-input"]
book.source(
    claims.fresh_records,
    claims.fresh_spoilt,
    claims.fresh_law,
    claims.fresh_clean,
)

# %% tags=["hide-input"]
if book.runner.same_data:
    # The cells that we rerun are indeed those that decide the claims.
    for name, found in claims.in_deciding_cells(evidence).items():
        assert abs(found.estimate.value - verdicts.loc[name, "ours"]) < 1e-9

shown = ["ours", "fresh", "±", "verdict", "cell", "data sets"]
book.table(
    verdicts[claim_columns + shown].rename(
        columns={"ours": "first run", "cell": "deciding cell"}
    ),
    "fresh_claims",
    """Each claim beside its value on fresh data sets, with the half-width of a 95% interval. The column "first run" repeats our value from
    the previous table. The GNP series is real, so for it only the subsamples are new, and the last column counts runs.""",
    {"first run": ".4g", "fresh": ".4g", "±": ".2g", "data sets": ".0f"},
)
counts = verdicts["verdict"].value_counts()
three = claims.by_method(fresh.spoilt, "design == 'K3-par' and epsilon == 0.2")
lead = scoring.mean(three["ad_3"] - three["ta_eps"])
book.glue(
    rerun=verdicts["fresh"].count(),
    confirmed=counts.get(claims.CONFIRMED, 0),
    compatible=counts.get(claims.COMPATIBLE, 0),
    contradicted=counts.get(claims.CONTRADICTED, 0),
    fresh_worst=verdicts.loc["adaptive", "fresh"],
    fresh_worst_error=verdicts.loc["adaptive", "±"],
    lead=lead.value,
    lead_error=claims.Z_95 * lead.error,
    n_fresh=len(three),
)

# %% [markdown]
r"""
We reran {glue:text}`rerun` claims. The fresh data confirm {glue:text}`confirmed`, are compatible with
{glue:text}`compatible` and contradict {glue:text}`contradicted`.

Look first at the two top rows, which hold the paper's main result. On {glue:text}`n_fresh` fresh data sets of three lines
with 20% of outliers, Algorithm 2 has an accuracy of {glue:text}`fresh_worst:.3f` ± {glue:text}`fresh_worst_error:.3f`.
Its lead over trimming at the true level, on the same data sets, is {glue:text}`lead:.3f` ± {glue:text}`lead_error:.3f`.

This check has three limits.

- It looks at one cell for each claim, so a verdict is about that cell alone. Where several cells are nearly tied, the
  deciding one was the worst partly by chance. It will tend to look better on fresh data, while another cell may be worse.
- It leaves out the count of designs in which selection leads, because that needs all 18 designs.
- It keeps the author's designs and his rivals. It cannot tell us how the method fares on other kinds of data, or against
  a stronger rival.

To lift the first two limits, [run the book at another seed](../building). The first table then judges every cell of
every study on new data.

## What follows for practice

- **On clean data, use alternation from many starts.** It [finds the minimum more often](optimisers) than any ensemble.
  For two lines in one covariate, you can [solve the problem exactly](targets).
- **If you have no idea how many responses are outliers, Algorithm 2 is a reasonable choice.** With up to 20% of outliers,
  its [worst case](contamination) is better than that of trimmed alternation at any level tried in the paper. But this
  does not show that it beats trimming in general. The author [later found](later) that a stronger trimming method at a
  fixed level is as accurate on average, and that high levels are more accurate when there are more outliers.
- **Do not rely on Algorithm 2 if the outliers may lie far out in the covariates.** It
  [breaks down there](contamination), as the paper itself reports.
- **Look at how the replicates vote.** A large boundary set warns that the groups [may not be real](real_data).

## Limits of the method

- The theorem on subsample size covers only two groups without covariates, and it rests on an assumption that the paper
  does not prove.
- Exact solves are affordable only for subsamples of a few tens of units, with few groups and few covariates.
- Combining aligned replicates [loses accuracy at four groups](optimiser_tables). Selection needs no alignment, and loses
  little.
- Algorithm 2 has no theorem behind it, and it fails when the outliers look like a group.
- Least squares takes no account of unequal group sizes or unequal variances. EM does, so it
  [labels such data better](contamination) when they are clean.

## Beyond regression

Nothing in [Proposition 2.1](orujov-proposition-2-1) or in the theory of the vote requires the loss to be a squared error.
Those results hold for any method that gives each unit to the group that fits it best. They therefore apply to
$k$-medians, to mixtures of generalised linear models fitted by hard assignment, and to subspace clustering. In each case
one needs a solver that is exact on small subsamples.

The paper leaves one question open. We saw that [a vote can be right when no single replicate is](selection). Can that
happen when the groups are too close for Theorem 4.17? If so, an ensemble could recover groups that none of its members
can see.

## What this chapter showed

- A claim becomes a test when it names a quantity, a direction and a threshold, and when we say how much to allow for
  rounding and for chance.
- In the full studies, {glue:text}`held` of the {glue:text}`total` claims hold. At the paper's seed this
  checks the author's computation, and nothing more.
- Fresh data sets test whether he was lucky. They contradict {glue:text}`contradicted` of the {glue:text}`rerun` claims
  that we reran.
- Neither test reaches beyond the paper's designs and rivals. [The next chapter](later) tells what the author found when
  he went beyond them.

## Exercises

**1.** The lowest of many noisy means is biased downwards. Suppose that all 16 cells of the first claim had the same true
mean, and that each had the standard error of the worst one. Simulate the bias of their minimum. Does the bias work for
the paper's claim, or against it?
"""

# %% tags=["solution"]
import numpy as np

bias = np.random.default_rng(0).normal(size=(10_000, 16)).min(axis=1).mean()
print(f"{bias:.2f} standard errors, or {bias * error:.4f} in accuracy")
# Against it: on average a worst cell looks worse than it is. The bias is
# smaller when one cell is truly far below the others.
assert -1.85 < bias < -1.7

# %% [markdown]
r"""
**2.**
Which step of Algorithm 1 would you change to obtain a $k$-medians ensemble?

:::{admonition} Solution
:class: dropdown
The loss becomes a distance in place of a squared distance. So the solver of the subsamples, and the final refit, take
medians in place of means. Drawing, aligning and voting stay as they are, and Theorem 4.4 still applies.
:::
"""
