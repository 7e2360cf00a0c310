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
# Scorecard

Do we get the published numbers? This page sets each number of Orujov's that the book recomputes beside our own, gives it
a verdict, and lists every one on which we disagree.

**This chapter assumes** only the idea of [replaying a simulation](streams) from the author's own random numbers.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.exhibits import number_of
from eesp.studies import catalogue, scoring
from eesp.studies.orujov import contamination, contenders, replicate_law

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Orujov

We draw the author's own data sets and, as far as we can follow them, [his random numbers](streams). So most of our cells
should be the same as his, and not merely close. How much we can expect of a cell depends on how it was
computed, and there are four cases.

Replayed
: We have his data sets and his random numbers. Chance plays no part.

Another stream
: We have his data sets, but the method draws other random numbers than his did.

Inferred start count
: He ran the method for a fixed time, and we run it from a fixed number of starts. We chose that number to fit his
  published cells, so agreement here is weaker evidence.

Other data sets
: We draw data of our own from his model.

A cell that is not replayed may differ from his by chance, so it has a *tolerance*. That is half a unit in the last printed
digit, plus three standard deviations of the difference between two runs. We measure this deviation by running the method
a second time on the same data sets, with other random numbers. For a percentage, we compute the deviation as if the two runs
had disagreed on one more data set than they did, since runs that happened to agree everywhere could still disagree. Each distinct number then gets one of four verdicts.

Equal to the printed digit
: Our value rounds to his. An exact half may round either way.

Within chance
: The cell could not be replayed, and our value lies within its tolerance.

Uninformative
: Our value lies within the tolerance, but the tolerance is more than half of his value. The cell is too noisy to tell us
  much.

Different
: Anything else. A replayed cell has no allowance for chance at all.

We do not score running times or standard errors. Most cells of Table 3 are repeated in Table 8, and we score them once,
under Table 8.

:::{admonition} At another seed or profile
:class: dropdown
The data sets are then not the author's, so nothing is replayed. The tolerance comes from the sampling errors of his study
and of ours. The quick profile, which builds the book from only a handful of data sets, estimates those errors poorly. It
therefore shows many false differences.
:::
"""

# %%
tables = catalogue.reproductions(book.runner)
cells = pd.concat([table.cells for table in tables.values()], ignore_index=True)
scored = cells[cells["verdict"].isin(scoring.VERDICTS)]
counts = (
    scored["verdict"].value_counts().reindex(scoring.VERDICTS, fill_value=0)
)

# %% tags=["hide-input"]
book.data(
    cells,
    "scorecard",
    [[row, None] for row in cells.index[cells["verdict"] == scoring.TIMING]],
)
names = ("equal", "chance", "uninformative", "different")
book.glue(scored=len(scored), **dict(zip(names, counts, strict=True)))
is_equal = scored["verdict"] == scoring.EQUAL
is_replayed = scored["basis"] == scoring.REPLAYED
is_inferred = scored["basis"] == scoring.INFERRED
book.glue(
    share=is_equal.mean(),
    replayed=is_replayed.sum(),
    replayed_equal=(is_replayed & is_equal).sum(),
    inferred=is_inferred.sum(),
    inferred_equal=(is_inferred & is_equal).sum(),
)
scored = scored.assign(
    place=[number_of(name) or "the text" for name in scored["table"]]
)


def tally(by):
    table = pd.crosstab(scored[by], scored["verdict"])
    return table.reindex(
        scored[by].unique(), columns=counts.index, fill_value=0
    )


# %% [markdown]
r"""
**Of {glue:text}`scored:,` numbers, we find {glue:text}`equal:,` equal to the printed digit
({glue:text}`share:.1%`), {glue:text}`chance:d` within chance, {glue:text}`uninformative:d` uninformative
and {glue:text}`different:d` different.**

Not all of these are replays. We replay {glue:text}`replayed:,` of the numbers, and find {glue:text}`replayed_equal:,` of
those equal. Another {glue:text}`inferred:,` depend on an inferred start count, and they supply
{glue:text}`inferred_equal:,` of the equal numbers. The figure divides the verdicts by the paper's tables, and the table
below it divides them by the four cases.
"""

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.8))
tally("place")[::-1].plot.barh(
    stacked=True, ax=ax, width=0.75, color=["C0", "C2", "0.7", "C1"]
)
ax.set(xlabel="numbers", ylabel="")
ax.legend(loc="upper right")
book.figure(
    figure,
    "agreement",
    "The verdicts, table by table.",
    "A bar for each table. In every one most of the numbers are equal or within chance.",
)
book.table(
    tally("basis").reset_index(names="random numbers"),
    "verdicts_by_basis",
    """The verdicts in each of the four cases. An inferred start count was
    fitted to the published cells, so those cells are weaker evidence, and are not called replayed.""",
)

# %% [markdown]
r"""
### The differences

The next table lists every number that is different, with its likely cause. A cell that is marked † in one of the book's
tables appears here.
"""

# %% tags=["hide-input"]
TIED = "Tied covariates"
BAD_RUN = "One bad run"
FEWER = "Fewer starts"
WIDENED = "A widened range"
CAUSES = {
    ("Table 1", "parallel; 8", "boundary_local_pct"): TIED,
    ("Table 4", "Tone; 150; 20", "multistart_vote_polish"): TIED,
    ("Table 6", "4, cross", "emem"): BAD_RUN,
    ("Table 7", "4, cross", "emem"): BAD_RUN,
    ("Table 8", "K=2, sigma=(.5,1.5); 0.00", "ta_40"): FEWER,
    ("Table 9", "K=2, pi=(.7,.3); 0.05", "ta_40"): FEWER,
    ("Table 10", "K=2, leverage; 0.30", "ta_40"): FEWER,
    (
        "the text",
        "1.3; local over exact boundary set, lowest",
        "value",
    ): WIDENED,
    (
        "the text",
        "1.3; local over exact boundary set, highest",
        "value",
    ): WIDENED,
}
HEADERS = contenders.HEADERS | contamination.HEADERS | replicate_law.HEADERS
repeats = cells[cells["verdict"] == scoring.REPEAT]
in_table_3 = set(zip(repeats["row"], repeats["column"], strict=True))


def described(cell):
    """Where a cell is printed, with the published value and ours."""
    repeated = cell.place == "Table 8" and (cell.row, cell.column) in in_table_3
    return {
        "where": "Tables 3 and 8" if repeated else cell.place,
        "row": cell.row,
        "column": HEADERS.get(cell.column, cell.column),
        "published": cell.published,
        "ours": f"{cell.ours:.{scoring.decimals(cell.published) + 1}f}",
    }


columns = ["where", "row", "column", "published", "ours"]
causes = CAUSES if book.runner.same_data else {}
rows = [
    described(cell)
    | {"cause": causes.get((cell.place, cell.row, cell.column), "Open")}
    for cell in scored[scored["verdict"] == scoring.DIFFERENT].itertuples()
]
book.table(
    pd.DataFrame(rows, columns=[*columns, "cause"]),
    "disagreements",
    "Every number that is different.",
)
book.glue(open=sum(row["cause"] == "Open" for row in rows))

# %% [markdown]
r"""
Tied covariates
: When all the units of a group have the same covariate, many lines fit them equally well. The author's code and ours
  [choose different ones](streams). This affects a cell of [Table 1](orujov-table01) and a cell of
  [Table 4](orujov-table04).

One bad run
: A cell of [Table 6](orujov-table06) is a mean of 200 runs, and [one run that ends far from the minimum](one-bad-run) is
  enough to explain the difference. The same run would explain the difference in [Table 7](orujov-table07).

Fewer starts
: For [Table 8](orujov-table08), [Table 9](orujov-table09) and [Table 10](orujov-table10) the author
  [may have had fewer starts](fewer-starts) than we use.

A widened range
: The paper's text quotes a range that is a little wider than the one in its own [Table 1](orujov-table01). We replay that
  table, and get the narrower range.

Open
: We have found no cause. This applies to {glue:text}`open:d` of the differences.

### The uninformative cells

These cells are marked ? in the book's tables. Compare the tolerance with the published value: a second run of the same
method on the same data could move the cell by more than half its size. They count neither for the paper nor against it.
"""

# %% tags=["hide-input"]
noisy = scored[scored["verdict"] == scoring.UNINFORMATIVE]
rows = [
    described(cell) | {"tolerance": cell.tolerance}
    for cell in noisy.itertuples()
]
book.table(
    pd.DataFrame(rows, columns=[*columns, "tolerance"]),
    "uninformative_cells",
    "Every number that is too noisy to judge.",
    ".3g",
)

# %% [markdown]
r"""
### Numbers in the running text

The paper also quotes numbers that appear in none of its tables. Each row below begins with the section that quotes it.
The "margin" in these rows is the paper's word for what we call the [residual gap](orujov/replicate_law).
"""

# %% tags=["hide-input"]
book.reproduction(
    tables["orujov_text"],
    "Numbers that the paper quotes, other than single cells of its tables.",
    {},
)

# %% [markdown]
r"""
## Raykov and Little

We had only a summary of this paper, without its sample sizes or priors. Our experiments are reconstructions
**on designs of our own**, so their numbers cannot be scored against the summary's. We can still ask whether each
effect points the same way, and [the discussion of that paper](scaffolds/discussion) does so.

## What this chapter showed

- We find {glue:text}`share:.1%` of Orujov's numbers equal to the printed digit, and {glue:text}`different:d` of them
  different.
- A replay shows that the published numbers follow from the methods as described. It cannot show that they would recur
  on other data. For that, see his [headline claims on fresh data sets](fresh-claims).
"""
